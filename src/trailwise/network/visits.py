"""What became of each visit: a step, an exit, or a move that is no step of the network.

Few analyses ask, so what is done to a network reaches its visits only when they are first used.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from trailwise.core import sql
from trailwise.core.arrays import Codes
from trailwise.core.columns import as_mask, text_of
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.network import query
from trailwise.network.steps import EXIT, Steps, View, codes_in

if TYPE_CHECKING:
    from trailwise.network.network import Network


@dataclass(frozen=True, eq=False)
class Visits:
    """One row a visit, with the columns of the steps and `EXIT`. A visit that made no step has no target."""

    origin: Steps | Callable[[], Steps] | None  # None if endings are unknown, and then `notes` say why
    notes: tuple[Note, ...] = ()
    until: float | None = None  # a later visit is within `gap` of the log's end

    @classmethod
    def unknown(cls, reason: Note) -> Visits:
        return cls(None, (reason,))

    @cached_property
    def rows(self) -> Steps:
        assert self.origin is not None
        return self.origin if isinstance(self.origin, Steps) else self.origin()

    def then(self, change: Callable[[Steps], Steps]) -> Visits:
        return self if self.origin is None else replace(self, origin=partial(self._changed, change))

    def _changed(self, change: Callable[[Steps], Steps]) -> Steps:
        return change(self.rows)

    def recode(self, codes: Codes) -> Visits:
        """Visits to a dropped node go, and those before them lose their target."""
        return self.then(partial(_recoded, codes))


NO_TRAILS = Visits.unknown(Note("no_endings"))


def _recoded(codes: Codes, rows: Steps) -> Steps:
    if codes.min() < 0:
        rows = rows.take(np.concatenate([codes[codes_in(part, "source")] >= 0 for part in rows.parts]))
    return rows.recode(codes)


def meeting(network: Network, condition: Any) -> Visits:
    """The visits of `network.where(condition)`."""
    return _unknown_after(network, condition) or network.visits.then(partial(_meeting, network, condition))


def _meeting(network: Network, condition: str, rows: Steps) -> Steps:
    return rows.take(query.mask(replace(network, stored_steps=rows), condition))


def in_parts(network: Network, by: Any, names: Iterable[Any]) -> dict[Any, Visits]:
    """The visits of the parts of `network.split(by)`."""
    if isinstance(by, Mapping):
        return {name: meeting(network, by[name]) for name in names}
    unknown, groups = _unknown_after(network, by), _Groups(network, by)
    return {name: unknown or network.visits.then(partial(groups.take, name)) for name in names}


def _unknown_after(network: Network, by: Any) -> Visits | None:
    """Visits without endings, if `by` cannot tell where an exit belongs."""
    if network.visits.origin is None:
        return network.visits
    keys = by if isinstance(by, query.Keys) else [by]
    if not all(isinstance(key, str) and "over" not in sql.tokens(key) for key in keys):
        return Visits.unknown(Note("endings_lost_to_array"))
    if query.outcome_read(network, by) == "target":
        return Visits.unknown(Note("endings_lost_to_target"))
    return None


@dataclass(frozen=True, eq=False)
class _Groups:
    """One grouping for all the parts of a split."""

    network: Network
    by: Any

    @cached_property
    def members(self) -> dict[Any, Any]:
        found = query.members(replace(self.network, stored_steps=self.network.visits.rows), self.by)
        return {_as_text(name): rows for name, rows in found.items()}

    def take(self, name: Any, rows: Steps) -> Steps:
        if _as_text(name) not in self.members:
            raise TrailwiseError(
                f"Cannot tell which exits belong to the part {name!r}: the last rows of trails hold another "
                "type of value than the others. Name those values with missing= when reading."
            )
        return rows.take(self.members[_as_text(name)])


def _as_text(name: Any) -> Any:
    """A word in a trail's last row makes a column text on the visits that holds numbers on the steps."""
    return tuple(map(text_of, name)) if isinstance(name, tuple) else text_of(name)


def with_exits(network: Network) -> Network:
    visits, size = network.visits, network.size
    rows, notes = visits.rows, list(visits.notes)
    known = np.concatenate([as_mask(part.column(EXIT).is_valid()) for part in rows.parts])
    if visits.until is not None and (late := rows.times() > visits.until).any():
        # Only those that went on would count otherwise, and nobody would seem to leave near the end.
        known &= ~late
        notes.append(Note("visits_near_log_end", visits=np.count_nonzero(late), share=late.mean()))
    if not known.all():
        rows = rows.take(known)
    steps = replace(rows, parts=tuple(_Outcomes(part, size) for part in rows.parts))
    origins = np.append(np.arange(size), [-1, -1])
    return replace(
        network,
        labels=pa.concat_arrays([network.labels, pa.nulls(2, network.labels.type)]),
        counts=steps.count(size + 2),
        stored_steps=steps,
        visits=NO_TRAILS,
        attributes={name: attribute.take(origins) for name, attribute in network.attributes.items()},
        links=None,
        unfiltered_counts=None,
    ).with_notes(*notes)


@dataclass(frozen=True, eq=False)
class _Outcomes(View):
    """Visits that all have a target: `end` for an exit, and the node after it for a move that is no step."""

    end: int

    def column(self, name: str) -> pa.Array:
        if name != "target":
            return self.part.column(name)
        targets = codes_in(self.part, "target")
        others = np.int32(self.end) + ~as_mask(self.part.column(EXIT))
        return pa.array(np.where(targets < 0, others, targets))
