"""What happened: the steps that took a possible target, counted by row of the choice sets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, Offsets, as_codes
from trailwise.core.errors import TrailwiseError, check_choice, examples
from trailwise.core.notes import Note
from trailwise.core.ordering import combinations_of
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.contexts import Context
from trailwise.network.network import Network
from trailwise.network.steps import Part, codes_in, counts_in

Structure = Literal["auto", "none", "links"]


def resolve_structure(structure: str, networks: Mapping[Any, Network], *, observed: bool = False) -> str:
    """ "auto" is "links" if the networks have links, and else "none"."""
    check_choice("structure", structure, ["auto", "none", "links", *(["observed"] if observed else [])])
    without = [name for name, network in networks.items() if network.links is None]
    if structure in ("auto", "links") and 0 < len(without) < len(networks):
        raise TrailwiseError(
            f"Some networks have links, but not {examples(without)}. Attach links to all, or use "
            "structure='none'."
        )
    if structure == "auto":
        return "none" if without else "links"
    return structure


@dataclass(frozen=True, eq=False)
class Observations:
    """Without contexts there is a row for each node, and with them one for each combination of a source and
    contexts that occurs."""

    network: Network
    choices: ChoiceSets
    counts: Csr  # the steps from each row to each target
    notes: tuple[Note, ...] = ()
    linked_share: float = 1.0  # of the steps that count, if links are the only possible targets
    context: Mapping[Context, Codes] = field(default_factory=dict)  # each context's code, by row
    step_rows: Codes | None = None  # with contexts: the row of each of the network's steps
    wanted_rows: Codes | None = None
    unsampled_steps: float = 0.0  # those that `from_sample` left out
    whole: Observations | None = None  # before `among` left some nodes out

    @classmethod
    def of(cls, network: Network, *, links: bool, loops: bool = True) -> Observations:
        """Self-steps count only if both the network and the caller allow them."""
        if links and network.links is None:
            raise TrailwiseError("structure='links' needs links: attach them with with_links.")
        choices = ChoiceSets.of(network.size, network.links if links else None, loops and network.loops)
        counts, notes = network.counts, []
        if not choices.loops:
            counts = counts.without_loops()
            if counts is not network.counts:
                steps = network.total - counts.values.sum()
                notes.append(Note("self_steps_set_aside", steps=steps, share=steps / network.total))
        linked_share = 1.0
        if choices.links is not None:
            linked = choices.links.on(counts) > 0
            if steps := counts.values[~linked].sum():
                notes.append(Note("unlinked_steps_set_aside", steps=steps, share=steps / network.total))
                linked_share -= steps / counts.values.sum()
            counts = counts.select(linked)
        return cls(network, choices, counts, tuple(notes), linked_share)

    def given(self, contexts: Sequence[Context]) -> Observations:
        """These observations by node, with their rows told apart by the contexts."""
        if not contexts:
            return self
        network, parts = self.network, self.network.stored_steps.parts
        sources, targets = map(network.stored_steps.codes, ("source", "target"))
        codes_of = {context: context.codes(network) for context in contexts}
        rows, example = combinations_of([sources, *codes_of.values()])
        amounts = np.concatenate([counts_in(part) for part in parts])
        shape = len(example), network.size
        counts = Csr.from_pairs(rows, targets, None if (amounts == 1).all() else amounts, shape)
        choices = self.choices.for_sources(sources[example])
        return replace(
            self,
            choices=choices,
            counts=counts.select(self.counts.find(choices.sources[counts.rows], counts.columns) >= 0),
            context={context: codes[example] for context, codes in codes_of.items()},
            step_rows=rows,
        )

    def by_node(self) -> Observations:
        """With the counts of each source's rows added up. The choice sets stay those of the rows."""
        if not self.context:
            return self
        counts, choices = self.counts, self.choices
        pooled = Csr.from_pairs(
            choices.sources[counts.rows], counts.columns, counts.values, (choices.size,) * 2
        )
        return Observations(self.network, choices, pooled)

    def rows_among(self, coarse: Observations) -> Codes:
        """The row that each is a part of, in observations of the same steps with fewer contexts."""
        rows = self.choices.sources.copy()
        if coarse.step_rows is not None:
            rows[self.step_rows] = coarse.step_rows
        return rows

    def among(self, rows: Mask, targets: Mask) -> Observations:
        """Only the steps from these rows, with only these nodes as possible targets."""
        counts = self.counts.select(rows[self.counts.rows] & targets[self.counts.columns])
        wanted = self.rows[rows[self.rows]]
        choices = self.choices.among(targets)
        return replace(self, choices=choices, counts=counts, wanted_rows=wanted, whole=self)

    def from_sample(self, nodes: Mask) -> Observations:
        """Only the steps from these nodes."""
        rows, links = nodes[self.choices.sources], self.choices.links
        return replace(
            self,
            unsampled_steps=self.row_totals[~rows].sum(),
            choices=replace(self.choices, links=links and links.only_rows(nodes)),
            counts=self.counts.only_rows(rows),
            wanted_rows=self.rows[rows[self.rows]],
        )

    def for_rows(self, rows: Codes) -> Observations:
        return replace(self, wanted_rows=rows)

    @cached_property
    def rows(self) -> Codes:
        """The rows for which a belief is worked out: by default, those with steps."""
        return as_codes(np.flatnonzero(self.counts.lengths)) if self.wanted_rows is None else self.wanted_rows

    @cached_property
    def row_totals(self) -> Floats:
        """The number of steps from each row."""
        return self.counts.row_sums()

    @property
    def judged_share(self) -> float:
        """Of all the network's steps: those that are here, or that a sample stands for."""
        return float(self.row_totals.sum() + self.unsampled_steps) / self.network.total

    @property
    def visits(self) -> Floats:
        """Each node's arrivals. A part that was chosen by its sources has those of the whole network, or
        the targets that these sources favour would pass for the popular ones."""
        if (whole := self.network.unfiltered_counts) is None or not self.network.by_source:
            return self.counts.column_sums()
        links = self.choices.links is not None
        found = Observations.of(replace(self.network, counts=whole), links=links, loops=self.choices.loops)
        return found.counts.column_sums()

    def leading_rows(self, rows: Codes, cells: int) -> Codes:
        """The first of these rows that have so many possible targets in all, sorted. At least one."""
        return np.sort(rows[: max(1, np.searchsorted(np.cumsum(self.choices.sizes[rows]), cells, "right"))])

    @property
    def count_weight(self) -> float:
        """The unit of flows is arbitrary. If they are fractions, an edge counts as one step on average."""
        return max(1.0, self.counts.size / float(self.counts.values.sum()))

    @property
    def self_step_share(self) -> float:
        rows = np.arange(self.choices.height, dtype=np.int32)
        return float(self.counts.at(rows, self.choices.sources).sum() / self.row_totals.sum())

    def edges_of_steps(self) -> Iterator[tuple[Part, Offsets]]:
        """Each part of the steps, with every step's place among the cells of `counts`: -1 if set aside."""
        for part, place in self.network.stored_steps.placed():
            rows = codes_in(part, "source") if self.step_rows is None else self.step_rows[place]
            yield part, self.counts.find(rows, codes_in(part, "target"))
