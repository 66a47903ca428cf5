"""What cannot run on Spark is refused by name, with what to do instead."""

import re
from collections.abc import Mapping
from typing import Any

from trailwise.core.errors import TrailwiseError
from trailwise.network.query import Keys

_COLLECT = "collect() brings the counts to the driver, as a local network: use it"
_SAMPLE = "Read a sample of whole trails locally, from frame.where(...).toArrow()"
INSTEAD = {
    **dict.fromkeys(["edges", "plot", "save_plot", "preview"], _COLLECT),
    **dict.fromkeys(["steps", "step_table", "exits", "differences", "find_subgroups", "evaluate"], _SAMPLE),
    **dict.fromkeys(
        ["read_paths", "read_matrix", "read_graph", "read_memberships"],
        "Use read_events or read_edges, or give it frame.toArrow()",
    ),
    "analyze": _SAMPLE,
    "where_nodes": "Use collect().where_nodes(...), or where(...) on the attributes of both ends",
    "abstract": "Use collect().abstract(...), or read the attribute's column as the node",
    "explain": "Give it network.collect(), the counts alone; its unit is then the source node",
    "select_order": f"{_SAMPLE}, or compare the evidence of rank at order=1 and order=2",
}


def refusal(what: str, instead: str) -> TrailwiseError:
    return TrailwiseError(f"{what} does not run on Spark. {instead}.")


def check_expression(user: str, by: Any) -> None:
    """Arrays and windows need all steps in one order, in one place."""
    for text in by.values() if isinstance(by, Mapping) else by if isinstance(by, Keys) else [by]:
        if not isinstance(text, str):
            raise refusal(
                f"{user} with a {type(text).__name__}", "Give a step column or a DuckDB expression, as text"
            )
        if re.search(r"\bover\b", re.sub(r"""'[^']*'|"[^"]*\"""", " ", text), re.IGNORECASE):
            raise refusal(f"{user} with a window (OVER)", "Add its values to the DataFrame as a column")
