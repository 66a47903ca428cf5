"""The wording of notes about data as it was read, attached, filtered and split.

`title` is a file's name in quotes, or a phrase such as "the table".
"""

WORDING: dict[str, str] = {
    # Files and tables
    "encoding": "Read {title} as {encoding}; {option:encoding=} names another encoding.",
    "lines_skipped": "Skipped {lines:count line} above the {content} in {title}.",
    "first_row_is_header": "Took the first row of {title} for a header; {option:header=False} makes it data.",
    "first_row_is_data": "Took the first row of {title} for data; {option:header=True} makes it a header.",
    "repeated_header": "Left out rows that repeat the header.",
    "total_row": "Left out the last row, {label!r}.",
    "short_rows": "Filled {rows:count short row} of {title} with empty cells.",
    "sheet_chosen": "Read the sheet {sheet!r} of {title}, not {others:examples}; {option:sheet=} chooses.",
    "quotes_kept": "The quotes in {title} are part of its values.",
    "files_empty": "Passed over {files:count empty file}: {names:examples}.",
    "folders_skipped": "Did not read the subfolders {folders:examples}. A glob with ** would.",
    "rows_chosen": "Kept {kept:,} of {rows:count row} before making steps.",
    "column_renamed": "The input's column {column!r} is {name!r} on the steps.",
    "nodes_seen_once": "Nearly every node is seen once ({nodes:count node} in {mentions:count mention}). "
    "Is an id or a time given as the node?",
    # Edges
    "ends_chosen": "Took {source!r} for the source, {target!r} for the target.",
    "counts_chosen": "Took {column!r} for the counts; {option:count=False} counts each {row} once.",
    "third_column_counts": "Took the third column for the counts; {option:count=False} counts each row once.",
    "counts_unused": "Each row counts once; {option:count=} would take the counts from {columns:examples}.",
    "edges_dropped": "Dropped {edges:count edge} with an empty end.",
    "edges_dropped_from": "Dropped {edges:count edge} with {fault}, first in {place}.",
    "edges_without_time": "Dropped {edges:count edge} without a time.",
    "contacts_joined": "Joined {rows:count row} into {contacts:count contact}.",
    "edges_added_up": "Added up {rows:count row} with the same ends as an earlier one.",
    "undirected_edges_added_up": "Added up {rows:count row} with the same ends as an earlier one, "
    "either way round.",
    "declared_undirected": "{title} declares {rows:count edge} undirected, so each is a step each way; "
    "{option:directed=True} would make it one.",
    "labels_renamed": "The nodes' own labels are the attribute 'input_label'.",
    # Events
    "one_trail": "The whole log is one trail, so steps cross from one {column!r} to another. "
    "Give {option:trail={column!r}} to keep them apart.",
    "only_completions": "An activity is one visit, when its {column!r} ends it, or else starts it. "
    "A {option:where=} on that column chooses other rows.",
    "events_without_trail": "Dropped {events:count event} without a trail id.",
    "events_without_time": "Dropped {events:count event} without a time.",
    "events_near_no_place": "Skipped {events:count event} near no place.",
    "ties_in_file_order": "Kept file order for {events:count event} at the same time as the one before "
    "in the trail.",
    "ties_reversed": "The log runs newest first, so file order was reversed for {events:count event} "
    "at the same time as the one before in the trail.",
    "ties_by_columns": "Spark's rows have no order here, so the other columns, from the left, ordered "
    "{events:count event} at the same time as the one before in the trail.",
    "trails_broken": "Trails break at {cells:count empty node cell}; no step crosses one.",
    "dates_either_way": "The dates in {column!r} read both day-first and month-first, with the same steps.",
    "zone_assumed": "Took {zone} in {column!r} for North America's, UTC{hours}. If another zone is meant, "
    "replace it with its UTC offset, such as +01:00.",
    "places_unusable": "Left out {places:count place} without an id or coordinates.",
    "places_hidden": "Of several places at one point, the first gets all the visits; "
    "that leaves {places:count place} without.",
    # Paths
    "path_counts_unused": "Each path counts once; {option:count={position}} would take the other column's "
    "numbers.",
    "visits_skipped": "Deleted {visits:count visit} to {skip!r}.",
    "back_label_is_node": "The label '<' is a node. If it is the back button, give {option:back='<'} or "
    "{option:skip='<'}.",
    "back_clicks": "Followed {clicks:count back click}; they are no steps.",
    # Memberships
    "memberships_dropped": "Dropped {rows:count row} without a group or a node.",
    "memberships_repeated": "{rows:count repeated membership} counted once.",
    "groups_of_one": "No step comes from {groups:count group} of one.",
    # Matrices
    "empty_cells": "Took {cells:count empty cell} of the matrix for 0.",
    "text_column": "Left out the column {column!r}, which holds text.",
    "columns_may_be_sources": "Rows were taken for sources, though the axes are titled {axes!r}; "
    "{option:transpose=True} takes the columns.",
    "margin": "Left out {label!r}, which holds totals.",
    "one_sided_labels": "Only one side of the matrix has {size:count label}: {labels:examples}.",
    # Attributes and links
    "ids_found": "Found {found:,} of {total} ({share:g}%) in {title}; not {absent:examples}.",
    "values_of": "{values:count value} of {attribute!r}",
    "ids_chosen": "Took {column!r} for the ids in {title}.",
    "rows_without_id": "Left out {rows:count row} of {title} without an id.",
    "ids_are_no_nodes": "{ids:count id} in {title} matched nothing; {option:complete=True} would make them "
    "nodes.",
    "ids_are_no_values": "{ids:count id} in {title} matched nothing.",
    "attribute_renamed": "The column {column!r} is the attribute {attribute!r}.",
    "attribute_replaced": "The attribute {attribute!r} now comes from {title}.",
    "set_attributes": "Some nodes have several values, kept as a set, of {attributes:list}.",
    "attribute_and_nodes": "{attribute!r} ({nodes:count node})",
    "links_add_nodes": "The links add {nodes:count node} that no step visits.",
    "links_repeated": "{links:count repeated link} in {title} counted once.",
    "links_of_zero": "Left out {links:count link} with a {column!r} of 0.",
    "links_dropped": "Dropped {links:count link} with an empty end.",
    "steps_unlinked": "No link lies under {steps:,.0f} of {total:count step}.",
    # Networks made from others
    "walks_ended_early": "{walks:count walk} ended early, at a node with no possible target.",
    "self_steps_dropped": "Dropped {steps:count self-step}.",
    "nodes_dropped": "Dropped {nodes:count node}, and {steps:count step} from or to them.",
    "steps_by_source_row": "A step has the {columns:examples} of the row that it leaves, so the steps kept "
    "may end at rows that fail the condition. To drop rows before steps are made, read with {option:where=}.",
    "steps_in_no_part": "The split puts {rows:count row} of steps in no part.",
    "abstraction_dropped": "Abstraction dropped {steps:count step} from or to a node without {attribute!r}.",
    "several_categories": "{nodes:count node} with several values of {attribute!r} count in each.",
}
