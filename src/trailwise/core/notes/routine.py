"""The notes that do not change how a result reads. They come last, and a report folds them away."""

ROUTINE = frozenset(
    {
        # How a file was read, where there was no doubt
        *("encoding", "lines_skipped", "repeated_header", "total_row", "margin", "files_empty"),
        *("column_renamed", "attribute_renamed", "labels_renamed", "ends_chosen", "counts_chosen"),
        *("ids_chosen", "edges_added_up", "undirected_edges_added_up", "contacts_joined", "links_repeated"),
        *("memberships_repeated", "groups_of_one", "empty_cells", "dates_either_way", "ties_in_file_order"),
        *("set_attributes", "links_add_nodes", "ids_are_no_values", "steps_unlinked"),
        # What the user asked for
        *("rows_chosen", "visits_skipped", "back_clicks", "self_steps_dropped", "nodes_dropped"),
        # How a number was computed, or why a side column is empty
        *(
            "centre",
            "median_of_several",
            "sources_sampled",
            "sampled_from_cluster",
            "steps_sampled",
            "alternatives_sampled",
            "wholes_sampled",
        ),
        *("hit_rate_sampled", "orders_approximated", "first_order_untested", "orders_untested"),
        *("incomplete_targets", "no_effect_size", "undefined_against_visits", "misfit_withheld"),
        *("misfit_needs_whole_counts", "misfit_needs_repeats", "misfit_ruled_out"),
        *("rows_not_scored", "empty_runs", "all_nodes_taken", "no_cohens_d_whole", "no_cohens_d_constant"),
    }
)
# These are routine if they concern under `FEW` of the steps.
ROUTINE_IF_FEW = frozenset(
    {
        *("self_steps_set_aside", "unlinked_steps_set_aside", "incomplete_steps", "values_missing"),
        *("zero_weight_rows", "summary_of_moves", "goal_missing", "visits_near_log_end", "cells_untested"),
    }
)
FEW = 0.05
