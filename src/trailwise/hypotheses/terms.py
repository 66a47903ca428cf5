"""A hypothesis as a term x(i, j) of a log-linear model, in which a coefficient above 0 means "follows"."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, ratio
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.weights.base import Weights, joint_classes
from trailwise.hypotheses.weights.forms import Grouped

Scorer = Callable[[Observations], Weights]  # gives the weights, or a term's values, from each row

# What a coefficient b says:
#   ratio         e^b times as likely
#   tenth         e^(b / 10) times as likely for 0.1 more
#   doubling      2^b times as likely
#   exponential   a decay with the scale 1 / b
#   gaussian      a decay with the scale 1 / sqrt(b)
#   power         a decay with distance to the power -b
Effect = Literal["ratio", "tenth", "doubling", "exponential", "gaussian", "power", "none"]


@dataclass(frozen=True, eq=False)
class Term:
    """Its values may be negative, and are NaN for a pair that cannot be a step."""

    scorer: Scorer
    effect: Effect = "none"
    favoured: str = ""  # such as "a node with the same zone"; for a decay, its distance: "distance"
    unit: str = ""  # of a decay's distance
    distances: Scorer | None = None

    @classmethod
    def of_belief(cls, scorer: Scorer, target_only: bool) -> Term:
        """ln(1 + b / u), with b the belief of these weights and u uniform."""

        def of_pairs(scored: Observations) -> Weights:
            belief = Belief(scored, scorer(scored))
            if scored.context and belief.weights.sparse:  # 0 throughout a row is as good as ln 2
                return Transformed(belief.weights, np.log1p, ratio(scored.choices.sizes, belief.totals))
            return Transformed(belief.probabilities, np.log1p, scored.choices.sizes)

        def of_targets(scored: Observations) -> Weights:
            weights, possible = target_values(scorer(scored), scored.choices.size), scored.choices.ones.value
            mean = max(float((weights * possible).sum() / possible.sum()), 1e-300)
            return Grouped.toward(np.log1p(weights / mean)).lift(scored.choices.sources)

        return cls(of_targets if target_only else of_pairs)


def target_values(values: Weights, size: int) -> Floats:
    """By node, of values that are the same from every row."""
    return np.asarray(values.at(np.zeros(size, np.int32), np.arange(size, dtype=np.int32)))


@dataclass(frozen=True, eq=False)
class Transformed(Weights):
    """A function of other values, each times a factor for its row if there are such.

    Of sparse values, it must keep 0 at 0.
    """

    inner: Weights
    function: Callable[[Floats], Floats]
    factors: Floats | None = None

    @property
    def sparse(self) -> bool:  # type: ignore[override]
        return self.inner.sparse

    def at(self, rows: Index, targets: Index) -> Floats:
        values = self.inner.at(rows, targets)
        return self.function(values if self.factors is None else values * self.factors[rows])

    def blocks(self, rows: Codes, excluded: Codes, size: int) -> Iterator[tuple[Codes, Csr]]:
        if not self.sparse:
            yield from super().blocks(rows, excluded, size)
            return
        for found, cells in self.inner.blocks(rows, excluded, size):
            values = cells.values if self.factors is None else cells.values * self.factors[found][cells.rows]
            yield found, cells.with_values(self.function(values))

    def row_classes(self) -> Index | None:
        own = self.inner.row_classes()
        return own if self.factors is None else joint_classes([own, self.factors])

    def target_classes(self) -> Index | None:
        return self.inner.target_classes()

    def node_order(self) -> Index | None:
        return self.inner.node_order()
