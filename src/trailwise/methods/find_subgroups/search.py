"""One search: every candidate's quality, on the steps as they are and with their columns permuted."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import isclose

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, sums_by
from trailwise.core.ordering import group_rows
from trailwise.methods.find_subgroups.candidates import Candidates
from trailwise.methods.find_subgroups.design_effect import DesignEffect
from trailwise.methods.find_subgroups.quality import Distances, QualityMeasure
from trailwise.stats.shuffles import Shuffle, StepsByEdge, WithinRows, patterns_of

MAX_JACCARD = 0.5  # subgroups that overlap this much are near-duplicates


@dataclass(frozen=True, eq=False)
class Search:
    candidates: Candidates
    shuffle: Shuffle
    counts: Csr
    shares: Floats | None  # that a hypothesis expects of each edge
    min_steps: int
    follow: bool  # look for the smallest distances, not the largest
    seed: int

    @property
    def sign(self) -> int:
        return -1 if self.follow else 1

    @property
    def size(self) -> int:
        """The number of subgroups that have a quality."""
        return int(np.isfinite(self.quality).sum())

    @cached_property
    def observed(self) -> StepsByEdge:
        steps = self.shuffle.observed
        return StepsByEdge.of(steps.edges, steps.totals, steps.patterns, steps.bins, self.counts.size)

    @cached_property
    def distances(self) -> Distances:
        return self._measure.distances(self.observed, self.candidates)

    @cached_property
    def quality(self) -> Floats:
        return self.distances.quality(self.min_steps, self.sign)

    @cached_property
    def cost(self) -> float:
        """Of one permutation."""
        return self.shuffle.cost + self.candidates.cost(len(self.observed.amounts), self.counts.size)

    def permuted_maxima(self, rng: np.random.Generator) -> Floats:
        """The best quality in each family, after one permutation."""
        distances = self._measure.distances(self.shuffle.by_edge(rng), self.candidates)
        return self.candidates.best_by_family(distances.quality(self.min_steps, self.sign))

    def strata(self, given: list[int]) -> Codes:
        """For each pattern, a number for which of these subgroups it is in."""
        inside = [self.candidates[index].covers(self.observed.bins) for index in given]
        return patterns_of(np.array(inside, np.uint8).reshape(len(given), self.observed.bins.shape[1]))[0]

    def quality_given(self, given: list[int]) -> Floats:
        """Among steps that are in the same of these subgroups, so that those explain none of it."""
        steps, counts, strata = self.observed, self.counts, self.strata(given)
        edges = np.repeat(np.arange(counts.size, dtype=np.int32), np.diff(steps.offsets))
        order = group_rows(strata[steps.patterns], int(strata.max()) + 1)[0]
        edges, patterns, amounts = edges[order], steps.patterns[order], steps.amounts[order]
        new_stratum = np.diff(strata[patterns], prepend=-1) != 0
        firsts = np.flatnonzero(new_stratum | (np.diff(edges, prepend=-1) != 0))
        edges = edges[firsts]
        rows = np.flatnonzero(new_stratum[firsts] | (np.diff(counts.rows[edges], prepend=-1) != 0))
        split = Csr(
            np.append(rows, len(edges)), counts.columns[edges], np.add.reduceat(amounts, firsts), counts.width
        )
        measure = QualityMeasure(split, None if self.shares is None else self.shares[edges], len(amounts))
        entries = StepsByEdge(np.append(firsts, len(amounts)), amounts, patterns, steps.bins)
        return measure.distances(entries, self.candidates).quality(self.min_steps, self.sign)

    def best(self, quality: Floats, top: int, listed: list[int]) -> list[int]:
        """Without near-duplicates of each other or of those `listed`.

        A subgroup that ties with its complement is one finding: the smaller.
        """
        steps, bins = self.distances.steps, self.observed.bins
        productive = np.flatnonzero(self.candidates.productive(quality))
        order = np.lexsort((steps[productive], -quality[productive].astype(np.float32)))
        amounts = sums_by(self.observed.patterns, self.observed.amounts, bins.shape[1])
        distinct = [self.candidates[index].covers(bins) for index in listed]
        chosen: list[int] = []
        for index in productive[order].tolist():
            inside = self.candidates[index].covers(bins)
            if any(overlap(inside, other, amounts) for other in distinct):
                continue
            if not any(self._complements(index, other) for other in chosen):
                chosen.append(index)
            distinct.append(inside)
            if len(chosen) == top:
                break
        return chosen

    def discounted(self, index: int, quality: float) -> float:
        """A subgroup's quality, less what it gains from having larger or smaller units than its copies."""
        if self._design_effect is None:
            return quality
        # Only the chance part of a distance is inflated, and not the part by which a hypothesis is wrong.
        noise = self._empirical.mean[index] / np.sqrt(self.distances.variance[index])
        factor = self._design_effect.inflation(self.candidates[index])
        return float(min(quality, quality / factor - self.sign * (1 - 1 / factor) * noise))

    @cached_property
    def _measure(self) -> QualityMeasure:
        return QualityMeasure(self.counts, self.shares, len(self.shuffle.observed.edges))

    @cached_property
    def _empirical(self) -> Distances:
        if self.shares is None:
            return self.distances
        return QualityMeasure(self.counts, None, 0).distances(self.observed, self.candidates)

    @cached_property
    def _design_effect(self) -> DesignEffect | None:
        return (
            None
            if isinstance(self.shuffle, WithinRows)
            else DesignEffect(self.counts, self.shuffle, self.seed)
        )

    def _edge_counts(self, index: int) -> Floats:
        """A subgroup's steps along each edge."""
        steps = self.observed
        inside = self.candidates[index].covers(steps.bins)[steps.patterns]
        return np.add.reduceat(steps.amounts * inside, steps.offsets[:-1])

    def _complements(self, one: int, other: int) -> bool:
        """Whether two subgroups tie because each has the rest of every row that the other divides."""
        if self.shares is not None or not isclose(self.quality[one], self.quality[other], rel_tol=1e-6):
            return False
        counts, inside = self.counts, self._edge_counts(one)
        steps = counts.row_sums(inside)
        divided = (steps > 0) & (steps < counts.row_sums()) & (counts.lengths > 1)
        return bool((inside + self._edge_counts(other) == counts.values)[divided[counts.rows]].all())


def overlap(one: Mask, other: Mask, amounts: Floats) -> bool:
    """Whether two subgroups are nearly the same steps."""
    return bool(amounts[one & other].sum() >= MAX_JACCARD * amounts[one | other].sum() > 0)
