"""Which targets a step may take: all nodes, or the links of its source."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trailwise.core.arrays import CHUNK, Codes, Csr, Floats, Mask, as_floats, bands
from trailwise.core.runtime import parallel, spans
from trailwise.hypotheses.weights.algebra import Sum
from trailwise.hypotheses.weights.base import Samples, Weights, equivalents
from trailwise.hypotheses.weights.forms import Grouped, Listed


@dataclass(frozen=True, eq=False)
class ChoiceSets(ABC):
    """Row r leaves the node `sources[r]`. There is a row for each node, or for each node in a context."""

    size: int  # the number of nodes
    sources: Codes
    loops: bool  # whether a node is a target of its own
    targets: Mask | None  # the nodes that can be a target, if not all can
    links: Csr | None

    @staticmethod
    def of(size: int, links: Csr | None, loops: bool) -> ChoiceSets:
        nodes = np.arange(size, dtype=np.int32)
        if links is None:
            return AllNodes(size, nodes, loops, None, None)
        return Links(size, nodes, loops, None, links if loops else links.without_loops())

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(self.sources)

    @cached_property
    def excluded(self) -> Codes:
        """The one target that each row may not take, or -1."""
        return np.full(self.height, -1, np.int32) if self.loops else self.sources

    @cached_property
    def ones(self) -> Grouped:
        """Weight 1 for every node that can be a target."""
        value = np.ones(self.size) if self.targets is None else self.targets.astype(float)
        return Grouped(np.zeros(self.height, np.int32), np.zeros(self.size, np.int32), value)

    def for_sources(self, sources: Codes) -> ChoiceSets:
        """The same choices, with a row for each of these nodes."""
        kind = AllNodes if self.links is None else LinksInContext
        return kind(self.size, sources, self.loops, self.targets, self.links)

    def among(self, targets: Mask) -> ChoiceSets:
        return replace(
            self, targets=targets, links=self.links and self.links.select(targets[self.links.columns])
        )

    def tabulate(self, weights: Weights) -> Weights:
        """The weights, worked out once if there are few enough possible pairs to store them."""
        return weights

    @property
    @abstractmethod
    def sizes(self) -> Floats:
        """The number of possible targets of each row."""

    @abstractmethod
    def totals(self, weights: Weights, rows: Codes) -> Floats:
        """Each row's sum over its possible targets. Only those of `rows` need be right."""

    @abstractmethod
    def samples(self, rows: Codes) -> Samples:
        """These rows, which ascend, each over its possible targets."""

    def blocks(self, weights: Weights, rows: Codes) -> Iterator[tuple[Codes, Csr]]:
        """Every tabulated weight above 0 of these rows, some rows at a time, in bounded memory."""
        return weights.blocks(rows, self.excluded[rows], self.size)


class AllNodes(ChoiceSets):
    @cached_property
    def sizes(self) -> Floats:
        if self.targets is None:
            return np.full(self.height, float(self.size - (not self.loops)))
        return as_floats(self.targets.sum() - (self.targets[self.sources] & (not self.loops)))

    def totals(self, weights: Weights, rows: Codes) -> Floats:
        totals = np.zeros(self.height)
        totals[rows] = weights.totals(self.samples(rows))
        return totals

    def samples(self, rows: Codes) -> Samples:
        return Samples.one(rows, self.excluded.take(rows), *self._each_node_once)

    @cached_property
    def _each_node_once(self) -> tuple[Codes, Floats]:
        return np.arange(self.size, dtype=np.int32), np.ones(self.size)


class Links(ChoiceSets):
    """A row for each node, so that weights can be stored beside the links."""

    links: Csr

    @cached_property
    def sizes(self) -> Floats:
        return as_floats(self.links.lengths[self.sources])

    def samples(self, rows: Codes) -> Samples:
        sources = self.sources[rows]
        nodes = slice(sources[0], sources[-1] + 1) if len(rows) else slice(0, 0)
        links, offsets = (
            self.links.band(nodes),
            np.searchsorted(sources, np.arange(nodes.start, nodes.stop + 1)),
        )
        none = np.full(len(rows), -1, np.int32)
        return Samples(rows, none, offsets, links.columns, np.ones(links.size), links.offsets)

    def tabulate(self, weights: Weights) -> Weights:
        return Listed(self.links.with_values(weights.on(self.links)))

    def totals(self, weights: Weights, rows: Codes) -> Floats:
        return self.links.row_sums(weights.on(self.links))

    def sums(self, terms: Callable[..., list[Floats]], parts: Sequence[Weights], rows: Codes) -> Floats:
        """As `totals`, of each of the `terms` that the values of the `parts` give."""

        def add(span: slice) -> list[Floats]:
            cells = self.links.band(span)
            return [cells.row_sums(term) for term in terms(*(part.on_band(span, cells) for part in parts))]

        return np.hstack(list(parallel(add, self.links.row_spans(CHUNK // 4))))


class LinksInContext(Links):
    """Many rows leave one node. A copy of a hub's links for each of them would not fit in memory."""

    def tabulate(self, weights: Weights) -> Weights:
        return weights

    def totals(self, weights: Weights, rows: Codes) -> Floats:
        totals = np.zeros(self.height)
        if isinstance(weights, Sum):
            for part, divisors in weights.terms:
                used = rows[np.isfinite(divisors[rows])]
                totals[used] += self.totals(part, used)[used] / divisors[used]
        elif isinstance(weights, Listed) and weights.matrix.size < self.sizes[rows].sum():
            cells = weights.matrix.take(rows)
            linked = self.links.at(self.sources[rows][cells.rows], cells.columns)
            totals[rows] = cells.row_sums(cells.values * linked)
        elif weights.direct_totals:
            pieces = [rows[span] for span in spans(len(rows), 8 * CHUNK)]
            totals[rows] = np.concatenate(
                list(parallel(lambda some: weights.totals(self.samples(some)), pieces))
            )
        elif len(rows):
            totals = self.sums(lambda values: [values], [weights], rows)[0]
        return totals

    def sums(self, terms: Callable[..., list[Floats]], parts: Sequence[Weights], rows: Codes) -> Floats:
        class_of, examples = equivalents([part.row_classes() for part in parts], rows, self.sources[rows])

        def add(band: Codes) -> list[Floats]:
            cells = self.links.take(self.sources[band])
            values = (part.at(band[cells.rows], cells.columns) for part in parts)
            return [cells.row_sums(term) for term in terms(*values)]

        by_class = np.hstack(list(parallel(add, self._bands(rows[examples]), "Summing over links")))
        sums = np.zeros((len(by_class), self.height))
        sums[:, rows] = by_class[:, class_of]
        return sums

    def blocks(self, weights: Weights, rows: Codes) -> Iterator[tuple[Codes, Csr]]:
        for band in self._bands(rows):
            cells = self.links.take(self.sources[band])
            values = weights.at(band[cells.rows], cells.columns)
            yield band, cells.with_values(values).select(values > 0)

    def _bands(self, rows: Codes) -> list[Codes]:
        return bands(rows, self.links.lengths[self.sources[rows]])
