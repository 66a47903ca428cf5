"""The wording of notes about where trails end, and of `differences`."""

WORDING: dict[str, str] = {
    "no_endings": "Where trails end is unknown: only event logs and paths have endings.",
    "endings_on_spark": "Where trails end is not kept on Spark. Read a sample of whole trails locally.",
    "endings_need_dates": "Which trails ended depends on whether the dates are day-first. "
    "Give {option:day_first=True} or {option:day_first=False}.",
    "endings_lost_to_array": "Where trails end is unknown, since steps were chosen by an array or a window "
    "(OVER), which says nothing of a trail's last visit. Choose by a column or a plain expression.",
    "endings_lost_to_target": "Where trails end is unknown, since steps were chosen by their target, and an "
    "exit has none. Choose by the source, or drop nodes with {option:where_nodes}.",
    "trails_end_at_kept_rows": "A trail ends at the last row that {option:where=} kept, even if later rows "
    "were dropped.",
    "visits_near_log_end": "Left out {visits:count visit} ({share:percent}) within {option:gap=} of the "
    "log's end, where it is too early to tell who left.",
    "paths_fill_width": "No exit is counted for {paths:count path} that may go on past the last column.",
    "trails_outlast_log": "Trails last {share:percent} of the log's span on average, so many may go on after "
    "its end and yet count as exits. Read with {option:gap=} to tell those apart.",
    "exits_without_interval": "No interval for {nodes:count node} visited by fewer than {least} units.",
    # differences
    "exits_not_compared": "Exits are not compared, and shares are of the steps that go on. {reason}",
    "exits_chosen": "The networks were told apart by how their trails end.",
    "no_outcome_known": "All its visits are too near the log's end to tell who left.",
    "periods_not_independent": "The verdict does not use p, which is too small if what happens in one period "
    "carries on into the next. Name independent units, such as days, with {option:unit=}.",
    "wholes_sampled": "p rests on a random {share:percent} of the units. The table rests on all.",
    "cells_untested": "The table leaves out {share:percent} of the steps. A row needs {least} units that "
    "take its transition, and {least} at its source in both networks.",
}
