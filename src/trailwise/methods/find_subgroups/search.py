"""The search: score every candidate, choose the best, and ask how often permuted columns do as well."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import isclose

import numpy as np

from trailwise.core.arrays import Floats, Mask, sums_by
from trailwise.methods.find_subgroups.candidates import Candidates
from trailwise.methods.find_subgroups.design_effect import inflation
from trailwise.methods.find_subgroups.quality import Distances, QualityMeasure
from trailwise.stats import permutation
from trailwise.stats.shuffles import BetweenUnits, Shuffle, StepsByEdge, patterns

MAX_JACCARD = 0.5  # subgroups that overlap this much are near-duplicates
_MAD_TO_SD = 1.4826


@dataclass(frozen=True, eq=False)
class Search:
    candidates: Candidates
    shuffle: Shuffle
    measure: QualityMeasure
    min_steps: int
    follow: bool  # look for the smallest distances, not the largest

    @property
    def sign(self) -> int:
        return -1 if self.follow else 1

    @property
    def size(self) -> int:
        """The number of subgroups that have a quality."""
        return int(np.isfinite(self.quality).sum())

    @cached_property
    def observed(self) -> StepsByEdge:
        return self.shuffle.by_edge()

    @cached_property
    def distances(self) -> Distances:
        return self.measure.distances(self.observed, self.candidates)

    @cached_property
    def quality(self) -> Floats:
        return self.distances.quality(self.min_steps, self.sign)

    @cached_property
    def cost(self) -> float:
        """Of one permutation."""
        return self.shuffle.cost + self.candidates.cost(len(self.observed.amounts), self.measure.counts.size)

    def best(self, top: int) -> list[int]:
        """Without near-duplicates. A subgroup that ties with its complement is one finding: the smaller."""
        steps = self.distances.steps
        productive = np.flatnonzero(self.candidates.productive(self.quality))
        order = np.lexsort((steps[productive], -self.quality[productive].astype(np.float32)))
        codes, bins = patterns(self.observed.bins)
        amounts = sums_by(codes, self.observed.amounts, bins.shape[1])
        distinct: dict[int, Mask] = {}
        chosen: list[int] = []
        for index in productive[order].tolist():
            inside = self.candidates[index].covers(bins)
            shared = ((other, amounts[inside & theirs].sum()) for other, theirs in distinct.items())
            if any(both >= MAX_JACCARD * (steps[index] + steps[other] - both) for other, both in shared):
                continue
            if not any(self._complements(index, other) for other in chosen):
                chosen.append(index)
            distinct[index] = inside
            if len(chosen) == top:
                break
        return chosen

    def edge_counts(self, index: int) -> Floats:
        """A subgroup's steps along each edge."""
        inside = self.candidates[index].covers(self.observed.bins)
        return np.add.reduceat(self.observed.amounts * inside, self.observed.offsets[:-1])

    def _complements(self, one: int, other: int) -> bool:
        """Whether two subgroups tie because each has the rest of every row that the other divides."""
        if not self.measure.empirical or not isclose(self.quality[one], self.quality[other], rel_tol=1e-6):
            return False
        counts = self.measure.counts
        inside = self.edge_counts(one)
        steps = counts.row_sums(inside)
        divided = (steps > 0) & (steps < counts.row_sums()) & (counts.lengths > 1)
        return bool((inside + self.edge_counts(other) == counts.values)[divided[counts.rows]].all())

    def p_values(self, chosen: list[int], permutations: int, seed: int) -> Floats:
        """Max-T: against each permutation's best quality, standardised by its family's median and MAD.

        Unstandardised, one family would set the bar for all: a permuted `position` still tells short trails
        from long ones. The data count as one of the permutations, which keeps p valid.
        """
        if not chosen:
            return np.zeros(0)
        candidates = self.candidates

        def maxima(rng: np.random.Generator) -> Floats:
            distances = self.measure.distances(self.shuffle.by_edge(rng), candidates)
            return candidates.best_by_family(distances.quality(self.min_steps, self.sign))

        null = permutation.null_distribution(maxima, permutations, self.cost, seed, 0)
        every = np.nan_to_num([candidates.best_by_family(self.quality), *null], neginf=0)
        median = np.median(every, axis=0)
        scale = np.maximum(_MAD_TO_SD * np.median(np.abs(every - median), axis=0), 1)
        highest = ((null - median) / scale).max(axis=1)
        families = [candidates.family_of(index) for index in chosen]
        tested = (self._discounted(chosen, seed) - median[families]) / scale[families]
        return np.array([permutation.p_value(value, highest) for value in tested])

    def _discounted(self, chosen: list[int], seed: int) -> Floats:
        """The quality, less what a subgroup gains from having larger or smaller units than its copies."""
        quality = self.quality[chosen]
        if not isinstance(self.shuffle, BetweenUnits):
            return quality
        # Only the chance part of a distance is inflated, and not the part by which a hypothesis is wrong.
        empirical = self.distances
        if not self.measure.empirical:
            empirical = QualityMeasure(self.measure.counts).distances(self.observed, self.candidates)
        noise = empirical.mean[chosen] / np.sqrt(self.distances.variance[chosen])
        factor = inflation(self.measure.counts, self.shuffle, [self.candidates[i] for i in chosen], seed)
        return np.asarray(np.minimum(quality, quality / factor - self.sign * (1 - 1 / factor) * noise))
