"""Which subgroups to list, and their p: how often permuted columns do as well."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.methods.find_subgroups.search import Search
from trailwise.stats import permutation
from trailwise.stats.permutation import LEVEL

_MAD_TO_SD = 1.4826
_ECHO = 2.0  # a subgroup that owes more of its quality than this to clear ones is not listed


@dataclass(frozen=True, eq=False)
class MaxT:
    """The test against each permutation's best quality, standardised by its family's median and MAD.

    Unstandardised, one family would set the bar for all: a permuted `position` still tells short trails from
    long ones. The data count as one of the permutations, which keeps p valid.
    """

    search: Search
    median: Floats
    scale: Floats
    highest: Floats  # of each permutation, over all searches

    @classmethod
    def of(cls, searches: Sequence[Search], permutations: int) -> list[MaxT]:
        """One for each search, with a common bar."""
        standards, highest = [], np.full(permutations, -np.inf)
        for at, search in enumerate(searches):
            null = permutation.null_distribution(
                search.permuted_maxima, permutations, search.cost, search.seed, 0, at
            )
            every = np.nan_to_num([search.candidates.best_by_family(search.quality), *null], neginf=0)
            median = np.median(every, axis=0)
            scale = np.maximum(_MAD_TO_SD * np.median(np.abs(every - median), axis=0), 1)
            highest = np.maximum(highest, ((null - median) / scale).max(axis=1))
            standards.append((search, median, scale))
        return [cls(*own, highest) for own in standards]

    def p(self, index: int, quality: float) -> float:
        family = self.search.candidates.family_of(index)
        return permutation.p_value((quality - self.median[family]) / self.scale[family], self.highest)


def select(test: MaxT, top: int, only_clear: bool) -> dict[int, float]:
    """Candidates with their p: the clear ones in the order found, and then others.

    One clear subgroup makes all that overlap it look unusual, and all outside it too. So each further one
    must also stand out among steps that are in the same of those found before.
    """
    search, alone = test.search, test.search.quality
    quality = alone
    clear: dict[int, float] = {}

    def p(index: int) -> float:
        return test.p(index, search.discounted(index, quality[index]))

    while len(clear) < top:
        # The discount can only raise p, and is dear.
        hopeful = (i for i in search.best(quality, top, list(clear)) if test.p(i, quality[i]) < LEVEL)
        found = next(((index, own) for index in hopeful if (own := p(index)) < LEVEL), None)
        if found is None:
            break
        clear[found[0]] = found[1]
        if len(clear) < top:
            quality = np.minimum(alone, search.quality_given(list(clear)))
    if only_clear or len(clear) == top:
        return clear
    others = search.best(np.where(alone <= quality + _ECHO, alone, -np.inf), top - len(clear), list(clear))
    return clear | {index: p(index) for index in others}
