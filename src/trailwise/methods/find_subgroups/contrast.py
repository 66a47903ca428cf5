"""How a subgroup differs from the rest, in words: the transition or exit that is clearest."""

from __future__ import annotations

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, Offsets, as_codes, ratio, sums_by
from trailwise.core.runtime import kernel
from trailwise.hypotheses.observations import Observations
from trailwise.methods.find_subgroups.search import Search
from trailwise.methods.phrases import node_in_words, percents
from trailwise.network.names import names_of_labels
from trailwise.stats.permutation import LEVEL
from trailwise.stats.shuffles import StepsByUnit


class _Contrast:
    """A subgroup against the other steps from the same node. Each array has a value for each edge."""

    def __init__(self, counts: Csr, steps: StepsByUnit, inside: Mask) -> None:
        self._counts, self._steps, totals = counts, steps, steps.totals
        self.taken, every = (sums_by(steps.edges, x, counts.size) for x in (totals * inside, totals))
        self.own, from_node = (counts.row_sums(x)[counts.rows] for x in (self.taken, every))
        self.rest = ratio(every - self.taken, from_node - self.own)
        self._share, part = ratio(every, from_node), ratio(self.own, from_node)
        self.excess = self.taken - self.own * self._share
        self.variance = self.own * (1 - part) * self._share * (1 - self._share)  # if steps are independent
        self._weights = steps.amounts * (inside - part[steps.edges])

    def z(self) -> Floats:
        """The excess in standard errors: of independent steps or of units, whichever is larger."""
        steps, counts = self._steps, self._counts
        by_units = _variances(
            steps.offsets, steps.copies, steps.edges, self._weights, counts.rows, self._share
        )
        return ratio(self.excess, np.sqrt(np.maximum(self.variance, by_units)) * (self.variance > 0))

    def pooled_z(self, edges: Mask) -> float:
        """The same for the sum over these edges, of which a node has at most one."""
        steps, counts = self._steps, self._counts
        residuals = edges - counts.row_sums(self._share * edges)[counts.rows]
        by_unit = np.add.reduceat(self._weights * residuals[steps.edges], steps.offsets[:-1])
        variance = max(self.variance[edges].sum(), (steps.copies * by_unit**2).sum())
        return float(ratio(self.excess[edges].sum(), np.sqrt(variance)))

    def exit_rates(self) -> tuple[float, float]:
        """Of the subgroup, and of the rest if it had the same visits, over the nodes that both visit."""
        counts = self._counts
        shared = self.own < counts.row_sums()[counts.rows]
        exits, visits = shared & (counts.columns == 0), self.taken[shared].sum()
        return self.taken[exits].sum() / visits, (self.own * self.rest)[exits].sum() / visits


def difference(search: Search, observations: Observations, index: int, given: list[int], exits: bool) -> str:
    """Of the candidate `index`. It must hold against all the rest, and apart from the subgroups `given`."""
    counts, steps = observations.by_node().counts, search.shuffle.observed
    if observations.context:
        cells = observations.counts
        edges = counts.find(observations.choices.sources[cells.rows], cells.columns)
        steps = replace(steps, edges=as_codes(edges)[steps.edges])
    inside = search.candidates[index].covers(steps.bins)[steps.patterns]
    contrasts = [whole := _Contrast(counts, steps, inside)]
    if given:  # in the stratum that has most of the subgroup
        strata = search.strata(given)[steps.patterns]
        main = strata == sums_by(strata, steps.totals * inside, 0).argmax()
        contrasts.append(_Contrast(counts, replace(steps, amounts=steps.amounts * main), inside))
    named = (whole.variance > 0) & (counts.columns == 0 if exits else True)
    z = _agreed([one.z() for one in contrasts]) * named
    edge = int((np.abs(z) + 1e-6 * z).argmax())  # of two targets that mirror each other, the one that gains
    if exits:
        pooled = abs(_agreed([one.pooled_z(named) for one in contrasts]))
        if pooled > max(abs(z[edge]) + 1e-6, _bar(1)):
            own, rest = percents(*whole.exit_rates())
            return f"{own} of visits end the trail, against {rest} of the rest at the same nodes"
    if not z[edge]:
        return "no single transition stands out"
    source, target = observations.network.labels.take([counts.rows[edge], counts.columns[edge]]).to_pylist()
    names = names_of_labels([observations.network], [source, target])
    what = (
        "leave" if exits else "stay put" if source == target else f"go on to {node_in_words(target, names)}"
    )
    own, rest = percents(whole.taken[edge] / whole.own[edge], whole.rest[edge])
    doubt = "" if abs(z[edge]) > _bar(named.sum()) else ", though that alone could be chance"
    return f"at {node_in_words(source, names)}, {own} {what}, against {rest} of the rest{doubt}"


def _bar(tests: int) -> float:
    """Bonferroni's, for a two-sided z."""
    return NormalDist().inv_cdf(1 - LEVEL / 2 / tests)


def _agreed(z: list[Floats] | list[float]) -> Floats:
    """The value nearest 0 where all have one sign, and otherwise 0."""
    return np.asarray(np.clip(0, np.min(z, axis=0), np.max(z, axis=0)))


@kernel
def _variances(
    units: Offsets, copies: Floats, edges: Codes, weights: Floats, rows: Codes, shares: Floats
) -> Floats:
    """The sum over units of (a - share b)^2, for the unit's weight a on an edge and b on its row."""
    on_edge, on_row = np.zeros(len(rows), np.float64), np.zeros(rows[-1] + 1, np.float64)
    variances, row_squares = np.zeros_like(on_edge), np.zeros_like(on_row)
    for unit in range(len(copies)):
        for entry in range(units[unit], units[unit + 1]):
            on_edge[edges[entry]] += weights[entry]
            on_row[rows[edges[entry]]] += weights[entry]
        for edge in edges[units[unit] : units[unit + 1]]:
            a, on_edge[edge] = on_edge[edge], 0
            variances[edge] += copies[unit] * a * (a - 2 * shares[edge] * on_row[rows[edge]])
        for edge in edges[units[unit] : units[unit + 1]]:
            row_squares[rows[edge]] += copies[unit] * on_row[rows[edge]] ** 2
            on_row[rows[edge]] = 0
    for edge in range(len(rows)):
        variances[edge] += shares[edge] ** 2 * row_squares[rows[edge]]
    return variances
