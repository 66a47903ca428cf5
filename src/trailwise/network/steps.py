"""The steps behind a network's counts: a lazy table in parts, since it may not fit in memory.

A part gives one column at a time, on demand, and never cuts a trail or a group in two. Every part has
`source`, `target` and `count`. Columns that name a node hold its code, or null.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, as_codes, as_floats
from trailwise.core.columns import as_arrow, decoded
from trailwise.network.counting import Sum, count_pairs

EDGE_COLUMNS = ("source", "target", "count")
TRAIL_COLUMNS = ("trail", "position", "length", "first", "last")
TIME = "\0time"  # the hidden column of a log's times: that of the source's visit
TARGET_TIME = "\0target time"
EXIT = "\0exit"  # of visits: whether the trail ended there, or null if it was cut off
PERSON = re.compile(
    r"(user|visitor|customer|person|participant|respondent|patient|student|player|rider|listener)"
    r"[\W_]*(id|name|hash|key)?|(client|member|account|subject|reader)[\W_]*id|uid",
    re.IGNORECASE,
)


def before(lag: int) -> str:
    """The hidden column of the node `lag` visits before the source, null early in the trail."""
    return f"\0before {lag}"


def lag_of(column: str) -> int | None:
    return int(column.split()[1]) if column.startswith("\0before ") else None


class PastStays(str):
    """`before(lag)`, where a stay (a run of visits to one node) counts as one visit.

    Node i counts as `kinds[i]`, since the network that asks may have merged nodes.
    """

    kinds: Codes | None = None

    def through(self, codes: Codes) -> PastStays:
        asked = PastStays(self)
        asked.kinds = codes if self.kinds is None else np.append(self.kinds, np.int32(-1))[codes]
        return asked


class Part(Protocol):
    @property
    def size(self) -> int: ...

    def column(self, name: str) -> pa.Array: ...


def codes_in(part: Part, name: str) -> Codes:
    """A column of node codes, with -1 for null."""
    column = part.column(name)
    return as_codes((column.fill_null(-1) if column.null_count else column).to_numpy())


def counts_in(part: Part) -> Floats:
    return as_floats(part.column("count").to_numpy())


def ticks_a_second(kind: pa.DataType) -> int:
    """Of instants or durations. Bare numbers have no unit, and stay as they are."""
    return {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit] if pa.types.is_temporal(kind) else 1


def times_in(part: Part, name: str) -> Floats:
    """A column of times: dates in seconds since 1970, durations in seconds, and bare numbers as they are."""
    column = part.column(name)
    ticks = column.view(pa.int64()) if pa.types.is_temporal(column.type) else column
    return as_floats(ticks.to_numpy() / ticks_a_second(column.type))


@dataclass(frozen=True, eq=False)
class Columns:
    """A part held in memory, as NumPy or Arrow arrays."""

    arrays: Mapping[str, Any]

    @property
    def size(self) -> int:
        return len(self.arrays["source"])

    def column(self, name: str) -> pa.Array:
        return as_arrow(self.arrays[name])


@dataclass(frozen=True, eq=False)
class Covariates:
    """The input's other columns. Visit or edge i came from the input's row `rows[i]`."""

    columns: Mapping[str, Any] = field(default_factory=dict)
    rows: Index | None = None

    def column(self, name: str, items: Index | Mask) -> pa.Array:
        rows = items if self.rows is None else self.rows[items]
        values = as_arrow(self.columns[name])
        return decoded(values.filter(rows) if rows.dtype == bool else values.take(rows))


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of a count matrix as steps."""

    counts: Csr

    @property
    def size(self) -> int:
        return self.counts.size

    def column(self, name: str) -> pa.Array:
        array = {"source": "rows", "target": "columns", "count": "values"}[name]
        return pa.array(getattr(self.counts, array))


@dataclass(frozen=True, eq=False)
class Taken:
    """Some rows of a part, by position or by mask. Arrow keeps a mask in one bit a row."""

    part: Part
    rows: pa.Array

    @property
    def size(self) -> int:
        return int(self.rows.true_count) if self.rows.type == pa.bool_() else len(self.rows)

    def column(self, name: str) -> pa.Array:
        whole = self.part.column(name)
        return whole.filter(self.rows) if self.rows.type == pa.bool_() else whole.take(self.rows)


class Chosen(Taken):
    """The steps that a condition keeps. The others are still their history."""


@dataclass(frozen=True, eq=False)
class View:
    """The rows of another part. A subclass changes some of the columns."""

    part: Part

    @property
    def size(self) -> int:
        return self.part.size


@dataclass(frozen=True, eq=False)
class Recoded(View):
    """A part whose node i is now `codes[i]`, or null where that is negative."""

    codes: Codes
    node_columns: tuple[str, ...]

    def column(self, name: str) -> pa.Array:
        column = self.part.column(name.through(self.codes) if isinstance(name, PastStays) else name)
        if name in self.node_columns or lag_of(name):
            return pa.array(self.codes, mask=self.codes < 0).take(column)
        return column


class Moves(View):
    """A part without self-steps. The history of a step leaves them out too."""

    part: Taken

    def column(self, name: str) -> pa.Array:
        return self.part.column(PastStays(name) if lag_of(name) and type(name) is str else name)


@dataclass(frozen=True, eq=False)
class Steps:
    """All parts, and what they offer.

    `unit` names the column whose values behave independently of each other: the trail or the membership
    group. With `trails`, the parts have `TRAIL_COLUMNS` and `before(lag)`, and a trail's steps are in order.

    `time` names the column of each step's time, which is never null. In a trail it is that of the source's
    visit. It is not among `columns` if `keep=` left it out, or if it was joined from several.
    """

    parts: tuple[Part, ...]
    columns: tuple[str, ...] = EDGE_COLUMNS
    unit: str | None = None
    trails: bool = False
    uncut_trail: str | None = None  # the column of the trail as it was before pauses cut it, if any did
    one_person: bool = False  # pauses cut a log that names no trail, such as one listener's
    time: str | None = None
    reading: object = field(default_factory=object)  # equal where trail ids mean the same trails

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def node_columns(self) -> tuple[str, ...]:
        return ("source", "target", "first", "last") if self.trails else ("source", "target")

    @property
    def persons(self) -> list[str]:
        """The columns that may say whose step it is. In a membership group, the persons are the nodes."""
        if self.unit and not self.trails:
            return []
        return [*filter(PERSON.fullmatch, self.columns), *filter(None, [self.uncut_trail])]

    @property
    def dated(self) -> bool:
        """Whether `times` are seconds, and not bare numbers of an unknown unit."""
        return self.time is not None and pa.types.is_temporal(self.parts[0].column(self.time).type)

    def times(self, end: Literal["source", "target"] = "source") -> Floats:
        """When each step was at that end, as in `times_in`. Both ends of a timed edge have the same time."""
        assert self.time is not None
        name = TARGET_TIME if self.trails and end == "target" else self.time
        return np.concatenate([times_in(part, name) for part in self.parts])

    def codes(self, name: str) -> Codes:
        """`codes_in` all the parts."""
        return np.concatenate([codes_in(part, name) for part in self.parts])

    def placed(self) -> Iterator[tuple[Part, slice]]:
        """Each part, with its place in an array that has one entry a step."""
        start = 0
        for part in self.parts:
            yield part, slice(start, start + part.size)
            start += part.size

    def take(self, rows: Index | Mask) -> Steps:
        """The steps marked in a mask, or at ascending positions."""
        parts = (Chosen(part, pa.array(_within(rows, place))) for part, place in self.placed())
        return replace(self, parts=tuple(parts))

    def without_loops(self) -> Steps:
        parts = (Taken(p, pa.array(codes_in(p, "source") != codes_in(p, "target"))) for p in self.parts)
        return replace(self, parts=tuple(map(Moves, parts)))

    def among(self, nodes: Mask) -> Steps:
        """The steps with both ends among these nodes."""
        inside = [nodes[codes_in(part, "source")] & nodes[codes_in(part, "target")] for part in self.parts]
        return self.take(np.concatenate(inside))

    def recode(self, codes: Codes) -> Steps:
        return replace(self, parts=tuple(Recoded(part, codes, self.node_columns) for part in self.parts))

    def count(self, nodes: int) -> Csr:
        """The matrix of steps from node to node."""
        total = Sum()
        for part in self.parts:
            total.add(count_pairs(*_edges_in(part), nodes))
        return total.result()

    def count_each(self, choices: Sequence[Index | Mask], nodes: int) -> list[Csr]:
        """`take(rows).count(nodes)` for each choice of rows, with each part read once."""
        totals = [Sum() for _ in choices]
        for part, place in self.placed():
            sources, targets, counts = _edges_in(part)
            for total, chosen in zip(totals, choices, strict=True):
                rows = _within(chosen, place)
                rows = np.flatnonzero(rows) if rows.dtype == bool else rows
                amounts = None if counts is None else counts[rows]
                total.add(count_pairs(sources[rows], targets[rows], amounts, nodes))
        return [total.result() for total in totals]


def _edges_in(part: Part) -> tuple[Codes, Codes, Floats | None]:
    counts = counts_in(part)
    return codes_in(part, "source"), codes_in(part, "target"), None if (counts == 1).all() else counts


def _within(rows: Index | Mask, place: slice) -> Index | Mask:
    if rows.dtype == bool:
        return rows[place]
    low, high = np.searchsorted(rows, np.array([place.start, place.stop], rows.dtype))
    return np.asarray(rows[low:high] - place.start)
