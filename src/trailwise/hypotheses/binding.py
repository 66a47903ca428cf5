"""What a recipe may read of a network while it binds, checked and with what is missing noted."""

from __future__ import annotations

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from trailwise.core.arrays import Csr, Floats, Mask
from trailwise.core.errors import TrailwiseError, counted, examples, unknown
from trailwise.hypotheses.scope import Scope, percent
from trailwise.network import graph
from trailwise.network.attribute import Attribute
from trailwise.network.network import Network

FROM_LINKS = {
    f.__name__: f for f in (graph.degree, graph.in_degree, graph.out_degree, graph.pagerank, graph.core)
}
# The parts of a split share their links.
_measured: WeakKeyDictionary[Csr, dict[str, Floats]] = WeakKeyDictionary()


def missing_for(nodes: int, share: float) -> str:
    """What a note says of an attribute that some nodes lack, after its name."""
    touch = f"which {percent(share)} of the steps touch"
    return f"is missing for {counted(nodes, 'node')}, {touch}; a missing value gives weight 0."


@dataclass(eq=False)
class Binding:
    scope: Scope
    notes: list[str] = field(default_factory=list)
    reference: bool = False  # made from the steps being scored, so it confirms itself
    incomplete: set[str] = field(default_factory=set)  # the attributes read that some node lacks
    _facts: dict[str, tuple[int, list[str]]] = field(default_factory=dict)  # the note's place and attributes

    @property
    def network(self) -> Network:
        return self.scope.network

    def links(self, user: str) -> Csr:
        if self.network.links is None:
            raise TrailwiseError(
                f"{user} needs links: attach them with with_links (--links). The steps cannot stand in, "
                "since what is derived from the steps being scored confirms itself: pure noise follows its "
                "own degrees. To allow for popularity, use the baseline toward(visits)."
            )
        return self.network.links

    def attribute(self, name: str) -> Attribute:
        """The network's attribute of this name, or else the derived one."""
        found = self.network.find_attribute(name)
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

    def numbers(self, name: str, low: float = -np.inf, high: float = np.inf, fix: str = "") -> Floats:
        """One number a node, from `low` to `high`, or NaN."""
        if self.network.find_attribute(name) is None:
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
                several = counted(np.count_nonzero(attribute.members.lengths > 1), "node")
                self._note(name, f"has several values for {several}; their median serves.")
            numbers = attribute.numbers
        if len(bad := np.flatnonzero((numbers < low) | (numbers > high) | np.isinf(numbers))):
            span = f"from {low:g} to {high:g}" if high < np.inf else f"finite and at least {low:g}"
            raise TrailwiseError(
                f"The attribute {name!r} must be {span if low > -np.inf else 'finite'}, but node "
                f"{self.network.labels[bad[0]].as_py()!r} has {numbers[bad[0]]:g}. {fix}".strip()
            )
        return numbers

    def _note_missing(self, name: str, known: Mask) -> None:
        if known.all():
            return
        self.incomplete.add(name)
        if self.scope.whole is not None:  # the nodes without it are left out already
            return
        counts = self.scope.counts
        touched = counts.values[~(known[self.scope.node][counts.rows] & known[counts.columns])].sum()
        if touched:
            self._note(name, missing_for(int((~known).sum()), touched / counts.values.sum()))

    def _note(self, name: str, fact: str) -> None:
        """Attributes such as latitude and longitude share a note, since they share the fact."""
        place, names = self._facts.setdefault(fact, (len(self.notes), []))
        names += [name] * (name not in names)
        also = f" (and {examples(names[1:], 9)})" * (len(names) > 1)
        self.notes[place : place + 1] = [f"{names[0]!r}{also} {fact}"]

    def _derived(self, name: str) -> Floats:
        key = name.strip().casefold()
        if key == "visits":
            self.reference = True
            return self.scope.counts.column_sums()
        if key not in FROM_LINKS:
            if key in map(str.casefold, self.network.stored_steps.columns):
                raise TrailwiseError(
                    f"{name!r} is a column of the steps, not a node attribute. If it describes the node, "
                    "read it with attributes=. If it describes who is moving, split by it and compare."
                )
            known = ["label", *self.network.attributes, *FROM_LINKS, "visits"]
            raise unknown("node attribute", name, known, "Attach more with with_nodes (--node-table).")
        links = self.links(f"The attribute {name!r}")
        measured = _measured.setdefault(links, {})
        if key not in measured:
            measured[key] = FROM_LINKS[key](links)
        return measured[key]
