"""The network of categories."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, Offsets, offsets_of, sums_by
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.network.attribute import Attribute
from trailwise.network.labels import encode
from trailwise.network.steps import Part, Recoded, Steps, Taken, codes_in, counts_in

if TYPE_CHECKING:
    from trailwise.network.network import Network


def categories(network: Network, name: str) -> tuple[Csr, pa.Array]:
    """Which categories each node is in, and their labels."""
    attribute = network.attribute(name)
    members = attribute.members
    if attribute.is_vector or not members.size:
        raise TrailwiseError(f"The attribute {name!r} has no categories to abstract to. Choose another.")
    codes, labels = encode(attribute.levels.take(members.columns))
    known = codes >= 0
    return Csr.from_pairs(members.rows[known], codes[known], None, (members.height, len(labels))), labels


def abstract(network: Network, name: str) -> Network:
    members, labels = categories(network, name)
    indicator = members.to_scipy()
    counts = network.counts
    lost = counts.values[(members.lengths[counts.rows] == 0) | (members.lengths[counts.columns] == 0)].sum()
    notes = [Note("abstraction_dropped", steps=float(lost), attribute=name)] if lost else []
    if several := np.count_nonzero(members.lengths > 1):
        notes.append(Note("several_categories", nodes=several, attribute=name))
    shared = {key: _shared(attribute, members) for key, attribute in network.attributes.items()}
    return replace(
        network,
        labels=labels,
        counts=Csr.from_matrix(indicator.T @ counts.to_scipy() @ indicator),
        stored_steps=_among_categories(CategorySteps, members, network.stored_steps),
        visits=network.visits.then(partial(_among_categories, _CategoryVisits, members)),
        singletons=None,
        attributes={key: value for key, value in shared.items() if value is not None}
        | {name: Attribute.from_levels(labels)},
        links=None,
        loops=True,
        abstracted=True,
        unfiltered_counts=None,
    ).with_notes(*notes)


def _among_categories(kind: type[CategorySteps], members: Csr, steps: Steps) -> Steps:
    return replace(steps, parts=tuple(kind(part, members, steps.node_columns) for part in steps.parts))


def _shared(attribute: Attribute, members: Csr) -> Attribute | None:
    """The values that all of a category's nodes with any have in common; None if some category has none."""
    holders = Csr.from_matrix(members.to_scipy().T @ attribute.members.to_scipy())
    known = sums_by(members.columns, attribute.known[members.rows], members.width)
    common = holders.select(holders.values == known[holders.rows])
    if not common.size or (common.lengths[known > 0] == 0).any():
        return None
    return Attribute(common.with_values(np.ones(common.size)), attribute.levels, attribute.numerals)


@dataclass(frozen=True, eq=False)
class CategorySteps:
    """Each step once for every pair of a category of its source and a category of its target."""

    part: Part
    members: Csr
    node_columns: tuple[str, ...]

    @cached_property
    def _one_each(self) -> bool:
        """Whether every node has one category, so that no step is copied or dropped."""
        return bool((self.members.lengths == 1).all())

    @cached_property
    def size(self) -> int:
        if self._one_each:
            return self.part.size
        sources, targets = codes_in(self.part, "source"), codes_in(self.part, "target")
        return int(self.members.lengths[sources] @ self._copies(targets))

    def _copies(self, targets: Codes) -> Offsets:
        return self.members.lengths[targets]

    def column(self, name: str) -> pa.Array:
        members = self.members
        if self._one_each:
            return Recoded(self.part, members.columns, self.node_columns).column(name)
        sources, targets = codes_in(self.part, "source"), codes_in(self.part, "target")
        copies = members.lengths[sources] * self._copies(targets)
        rows = np.repeat(np.arange(len(copies)), copies)
        if name in ("source", "target"):
            copy = np.arange(len(rows)) - offsets_of(copies)[rows]
            of_source, of_target = np.divmod(copy, self._copies(targets[rows]))
            ends, choice = (sources, of_source) if name == "source" else (targets, of_target)
            return pa.array(members.columns.take(members.offsets[ends[rows]] + choice, mode="clip"))
        first = np.append(members.columns, np.int32(-1))[members.offsets[:-1]]
        only = np.where(members.lengths == 1, first, -1)
        return Taken(Recoded(self.part, only, self.node_columns), pa.array(rows)).column(name)


class _CategoryVisits(CategorySteps):
    """A visit counts once in each category of its node, so the categories of its target share that count."""

    def _categories(self, targets: Codes) -> Offsets:
        return np.asarray(np.append(self.members.lengths, 0)[targets])

    def _copies(self, targets: Codes) -> Offsets:
        return np.maximum(self._categories(targets), 1)

    def column(self, name: str) -> pa.Array:
        if self._one_each or name not in ("target", "count"):
            return super().column(name)
        sources, targets = codes_in(self.part, "source"), codes_in(self.part, "target")
        copies = self.members.lengths[sources] * self._copies(targets)
        if name == "count":
            return pa.array(np.repeat(counts_in(self.part) / self._copies(targets), copies))
        in_none = np.repeat(self._categories(targets) == 0, copies)
        return pa.array(super().column(name).to_numpy(), mask=in_none)
