"""The search: score every candidate, choose the best, and ask how often permuted columns do as well."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import isclose

import numpy as np

from trailwise.core.arrays import Floats, Mask, sums_by
from trailwise.methods.find_subgroups.candidates import Candidates
from trailwise.methods.find_subgroups.clustering import inflation
from trailwise.methods.find_subgroups.quality import Scorer, Scores, Tally
from trailwise.methods.find_subgroups.shuffles import BetweenUnits, Shuffle, patterns
from trailwise.stats import permutation

OVERLAP = 0.5  # near-duplicates have this share of their joint steps in common
_MAD_TO_SD = 1.4826


@dataclass(frozen=True, eq=False)
class Search:
    candidates: Candidates
    shuffle: Shuffle
    scorer: Scorer
    least: int  # steps in a subgroup
    sign: int  # -1 to look for the smallest distances

    @cached_property
    def tally(self) -> Tally:
        return self.shuffle.tally()

    @cached_property
    def scores(self) -> Scores:
        return self.scorer(self.tally, self.candidates)

    @cached_property
    def quality(self) -> Floats:
        return self.scores.quality(self.least, self.sign)

    @cached_property
    def cost(self) -> float:
        """Of one permutation."""
        return self.shuffle.cost + self.candidates.cost(len(self.tally.amounts), self.scorer.counts.size)

    def best(self, top: int) -> list[int]:
        """Without near-duplicates. A subgroup that ties with its complement is one finding: the smaller."""
        steps, worthwhile = self.scores.steps, np.flatnonzero(self.candidates.worthwhile(self.quality))
        order = np.lexsort((steps[worthwhile], -self.quality[worthwhile].astype(np.float32)))
        codes, bins = patterns(self.tally.bins)
        amounts = sums_by(codes, self.tally.amounts, bins.shape[1])
        distinct: dict[int, Mask] = {}
        chosen: list[int] = []
        for index in worthwhile[order].tolist():
            inside = self.candidates[index].meets(bins)
            shared = ((other, amounts[inside & theirs].sum()) for other, theirs in distinct.items())
            if any(both >= OVERLAP * (steps[index] + steps[other] - both) for other, both in shared):
                continue
            if not any(self._mirror(index, other) for other in chosen):
                chosen.append(index)
            distinct[index] = inside
            if len(chosen) == top:
                break
        return chosen

    def taken(self, index: int) -> Floats:
        """A subgroup's steps along each edge."""
        tally = self.tally
        return np.add.reduceat(tally.amounts * self.candidates[index].meets(tally.bins), tally.offsets[:-1])

    def _mirror(self, one: int, other: int) -> bool:
        """Whether two subgroups tie because each has the rest of every row that the other divides."""
        if not self.scorer.own_shares or not isclose(self.quality[one], self.quality[other], rel_tol=1e-6):
            return False
        counts, taken = self.scorer.counts, self.taken(one)
        steps = counts.row_sums(taken)
        divided = (steps > 0) & (steps < counts.row_sums()) & (counts.lengths > 1)
        return bool((taken + self.taken(other) == counts.values)[divided[counts.rows]].all())

    def p_values(self, chosen: list[int], permutations: int, seed: int) -> Floats:
        """Against the best quality of each permutation, standardised by what is usual for its family.

        Families differ in that: a shuffled `position` still tells short trails from long ones, and one would
        set the bar for all. The data count as one of the permutations, which keeps p valid.
        """
        if not chosen:
            return np.zeros(0)
        candidates = self.candidates

        def bests(rng: np.random.Generator) -> Floats:
            scores = self.scorer(self.shuffle.tally(rng), candidates)
            return candidates.best_by_family(scores.quality(self.least, self.sign))

        drawn = permutation.draw(bests, permutations, self.cost, seed, 0)
        every = np.nan_to_num([candidates.best_by_family(self.quality), *drawn], neginf=0)
        usual = np.median(every, axis=0)
        scale = np.maximum(_MAD_TO_SD * np.median(np.abs(every - usual), axis=0), 1)
        highest, own = ((drawn - usual) / scale).max(axis=1), [candidates.family_of(at) for at in chosen]
        tested = (self._discounted(chosen, seed) - usual[own]) / scale[own]
        return np.array([permutation.p_value(value, highest) for value in tested])

    def _discounted(self, chosen: list[int], seed: int) -> Floats:
        """The quality, less what a subgroup gains from having larger or smaller units than its copies."""
        quality, counts = self.quality[chosen], self.scorer.counts
        if not isinstance(self.shuffle, BetweenUnits):
            return quality
        # Only the chance part of a distance is inflated, and not the part by which a hypothesis is wrong.
        own = self.scores if self.scorer.own_shares else Scorer(counts)(self.tally, self.candidates)
        noise = own.mean[chosen] / np.sqrt(self.scores.variance[chosen])
        factor = inflation(counts, self.shuffle, [self.candidates[index] for index in chosen], seed)
        return np.asarray(np.minimum(quality, quality / factor - self.sign * (1 - 1 / factor) * noise))
