"""Each order's evidence and likelihood, and the tables that test it against the order below."""

from __future__ import annotations

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Csr, Floats, sums_by
from trailwise.core.runtime import parallel
from trailwise.methods.select_order.chains import Band, Chain
from trailwise.stats.contingency import ContingencyTables
from trailwise.stats.rising import log_rising


def scores_of(bands: list[Band]) -> tuple[pd.DataFrame, dict[int, ContingencyTables]]:
    """By order. `start_evidence` is what one earns by telling the trails' starts apart.

    An order has a contingency table for each context of the order below.
    """
    sums, tables = zip(*parallel(_of_band, bands, "Scoring"), strict=True)
    steps, log_evidence, log_likelihood, contexts, parameters, apart = np.sum(sums, axis=0).T
    columns = {
        "log_evidence": log_evidence,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": np.log(steps) * parameters - 2 * log_likelihood,
        "log_likelihood": log_likelihood,
        "contexts": contexts.astype(np.int64),
        "parameters": parameters.astype(np.int64),
        "start_evidence": np.append(0, np.maximum(apart[1:] - log_evidence[:-1], 0).cumsum()),
    }
    tests = map(ContingencyTables.joined, zip(*tables, strict=True))
    return (pd.DataFrame(columns, pd.RangeIndex(1, len(steps) + 1, name="order")), dict(enumerate(tests, 2)))


def _of_band(band: Band) -> tuple[list[list[float]], list[ContingencyTables]]:
    """For each order, its sums, the last of which is the evidence of the order below if the steps that lack
    a full context had a chain of their own; and its tables, which leave those steps out."""
    chains = band.chains()
    below = next(chains)
    sums, tables = [[*_sums(below), 0.0]], []
    for chain in chains:
        complete = sums_by(chain.below, chain.counts.values * chain.complete, 0)
        early, later = (
            below.counts.with_values(x).select(x > 0) for x in (below.counts.values - complete, complete)
        )
        sums.append(
            [*_sums(chain), _log_evidence(early, below.choices) + _log_evidence(later, below.choices)]
        )
        tables.append(ContingencyTables.of(chain.counts.select(chain.complete), chain.parent, later))
        below = chain
    return sums, tables


def _sums(chain: Chain) -> list[float]:
    t, n = chain.counts.values, chain.counts.row_sums()
    log_likelihood = (t * np.log(t)).sum() - (n * np.log(n)).sum()
    parameters = chain.choices.sum() - len(n)
    return [n.sum(), _log_evidence(chain.counts, chain.choices), log_likelihood, len(n), parameters]


def _log_evidence(counts: Csr, choices: Codes) -> float:
    """With t steps along an edge, n from a context and m choices there, the evidence under a flat Dirichlet
    prior is the product of t! over edges, divided by that of m (m + 1) ... (m + n - 1) over contexts."""

    def total_log_rising(base: Floats | float, factors: Floats) -> float:
        return float(log_rising(base, np.zeros(len(factors)), factors, np.zeros(1))[0])

    used = np.flatnonzero(counts.lengths)
    return total_log_rising(1.0, counts.values) - total_log_rising(
        choices[used].astype(float), counts.row_sums()[used]
    )
