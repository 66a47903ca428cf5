"""What a recipe may read of a network while it learns: checked, and with a note on what is missing."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from trailwise.core.arrays import Csr, Floats, Mask
from trailwise.core.errors import TrailwiseError, examples, unknown
from trailwise.core.notes import Note
from trailwise.hypotheses.observations import Observations
from trailwise.network import graph
from trailwise.network.attribute import Attribute
from trailwise.network.network import Network

FROM_LINKS = {
    f.__name__: f for f in (graph.degree, graph.in_degree, graph.out_degree, graph.pagerank, graph.core)
}
# The parts of a split share their links.
_measured: WeakKeyDictionary[Csr, dict[str, Floats]] = WeakKeyDictionary()


def link_measure(links: Csr, name: str) -> Floats:
    measured = _measured.setdefault(links, {})
    if name not in measured:
        measured[name] = FROM_LINKS[name](links)
    return measured[name]


@dataclass(eq=False)
class Binding:
    training: Observations
    notes: list[Note] = field(default_factory=list)
    reference: bool = False  # made from the steps being scored, so it confirms itself
    declared: tuple[str, ...] = ()  # the attributes of the recipe that is learning
    # Attributes such as latitude and longitude share a note where they share its numbers.
    _missing: dict[tuple[int, float], list[str]] = field(default_factory=dict)
    _several: dict[int, list[str]] = field(default_factory=dict)

    @property
    def network(self) -> Network:
        return self.training.network

    def all_notes(self) -> tuple[Note, ...]:
        notes = [
            Note("values_missing", attributes=list(dict.fromkeys(names)), nodes=nodes, share=share)
            for (nodes, share), names in self._missing.items()
        ]
        for nodes, names in self._several.items():
            notes.append(Note("median_of_several", attributes=list(dict.fromkeys(names)), nodes=nodes))
        return tuple(dict.fromkeys([*notes, *self.notes]))

    def links(self, user: str) -> Csr:
        if self.network.links is None:
            raise TrailwiseError(
                f"{user} needs links: attach them with with_links. The steps cannot stand in, "
                "since what is derived from the steps being scored confirms itself: pure noise follows its "
                "own degrees. To allow for popularity, use the baseline toward(visits)."
            )
        return self.network.links

    def attribute(self, name: str) -> Attribute:
        """The network's attribute of this name, or else the derived one."""
        found = self._find(name)
        if found is None:
            return Attribute.from_rows(np.arange(self.network.size), self._derived(name), self.network.size)
        if not found.members.size:
            raise TrailwiseError(
                f"No node has a value for the attribute {name!r}. Check the node table's ids."
            )
        self._note_missing(name, found.known)
        return found

    def categories(self, name: str) -> Attribute:
        attribute = self.attribute(name)
        if attribute.is_vector:
            raise TrailwiseError(
                f"The attribute {name!r} holds vectors, not categories. Use similar({name})."
            )
        return attribute

    def values(self, name: str) -> NDArray[Any]:
        """One value a node, as in the column of `Network.nodes`."""
        return self.attribute(name).to_series().to_numpy()

    def numbers(self, name: str, low: float = -np.inf, high: float = np.inf, fix: str = "") -> Floats:
        """One number a node, from `low` to `high`, or NaN."""
        if self._find(name) is None:
            numbers = self._derived(name)
        else:
            attribute = self.attribute(name)
            if np.isnan(attribute.level_numbers).any():
                used = np.unique(attribute.members.columns)
                if len(text := used[np.isnan(attribute.level_numbers[used])]):
                    shown = examples(attribute.levels.take(text[:4]).to_pylist())
                    raise TrailwiseError(
                        f"The attribute {name!r} must hold numbers, but has {shown}. {fix}".strip()
                    )
            if attribute.is_set:
                several = int(np.count_nonzero(attribute.members.lengths > 1))
                self._several.setdefault(several, []).append(name)
            numbers = attribute.numbers
        if len(bad := np.flatnonzero((numbers < low) | (numbers > high) | np.isinf(numbers))):
            span = f"from {low:g} to {high:g}" if high < np.inf else f"finite and at least {low:g}"
            raise TrailwiseError(
                f"The attribute {name!r} must be {span if low > -np.inf else 'finite'}, but node "
                f"{self.network.labels[bad[0]].as_py()!r} has {numbers[bad[0]]:g}. {fix}".strip()
            )
        return numbers

    def _find(self, name: str) -> Attribute | None:
        if name not in self.declared:  # or methods would not know which nodes lack it
            raise TrailwiseError(
                f"The recipe reads the attribute {name!r} without declaring it. Make it an argument, such as "
                f"`a: str = {name!r}`, and list that in `reads`."
            )
        return self.network.find_attribute(name)

    def _note_missing(self, name: str, known: Mask) -> None:
        counts, choices = self.training.counts, self.training.choices
        if known.all() or choices.targets is not None:  # then the nodes without it are left out already
            return
        if touched := counts.values[~(known[choices.sources][counts.rows] & known[counts.columns])].sum():
            self._missing.setdefault((int((~known).sum()), touched / counts.values.sum()), []).append(name)

    def _derived(self, name: str) -> Floats:
        key = name.strip().casefold()
        if key == "visits":
            self.reference = True
            return self.training.visits
        if key not in FROM_LINKS:
            if key in map(str.casefold, self.network.stored_steps.columns):
                raise TrailwiseError(
                    f"{name!r} is a column of the steps, not a node attribute. If it describes the node, "
                    "read it with attributes=. If it describes who is moving, split by it and compare."
                )
            known = ["label", *self.network.attributes, *FROM_LINKS, "visits"]
            raise unknown("node attribute", name, known, "Attach more with with_nodes.")
        return link_measure(self.links(f"The attribute {name!r}"), key)
