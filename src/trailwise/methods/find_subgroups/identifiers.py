"""Columns that a search refuses: those that hold the answer, and ids, which a result must not repeat."""

from __future__ import annotations

import re

import pyarrow as pa

from trailwise.core.errors import TrailwiseError
from trailwise.methods.find_subgroups.conditions import identifier
from trailwise.network import query
from trailwise.network.labels import text_of
from trailwise.network.network import Network

_PERSONAL = re.compile(
    r"((user|visitor|customer|client|member|player|person|patient|student|session|account)[\W_]*(id|name)?"
    r"|(uu?)?id|e?[\W_]?mail|ip)([\W_]*(address|hash))?",
    re.IGNORECASE,
)
_SAMPLE_SIZE = 2000


def check_searchable(network: Network, by: str, unit: str | None) -> None:
    """Only bare columns are checked: an expression is the way to search one all the same."""
    name = query.find_column(network, by)
    if name == "count" or query.outcome_read(network, query.find_column(network, by, ends=True)) == "target":
        raise TrailwiseError(
            f"{by!r} is what subgroups are compared on, so it cannot describe one. Leave it out."
        )
    if name and (
        name in (unit, network.stored_steps.unit) or _PERSONAL.fullmatch(name) or _names_trails(network, name)
    ):
        raise TrailwiseError(
            f"{name!r} looks like an id, and a subgroup's description would give it away. Search by columns "
            "that describe many trails, such as a device or a country. If it is no id, put it in brackets: "
            f"({identifier(name)})."
        )


def _names_trails(network: Network, name: str) -> bool:
    """Whether the trails were made from this column: their labels read "ann", "ann#2" or "ann | Monday"."""
    steps = network.stored_steps
    if not steps.trails or name in ("position", "length", "shortest", *steps.node_columns):
        return False
    part = max(steps.parts, key=lambda part: part.size)
    rows = pa.array(range(0, part.size, 1 + part.size // _SAMPLE_SIZE))
    values, trails = (map(text_of, part.column(column).take(rows).to_pylist()) for column in (name, "trail"))
    pairs = zip(values, trails, strict=True)
    return all(any(f" | {value}{end}" in f" | {trail}#" for end in ("#", " | ")) for value, trail in pairs)
