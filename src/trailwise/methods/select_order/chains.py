"""Markov chains of each order on the same steps: their scores, and the tables that test them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask
from trailwise.hypotheses.observations import Observations
from trailwise.stats.contingency import ContingencyTables
from trailwise.stats.rising import log_rising


@dataclass(frozen=True, eq=False)
class Chain:
    order: int
    scores: dict[str, float]
    context: Codes  # of each row of the observations
    complete: Mask  # the rows whose trail began early enough to fill it
    start_evidence: float = 0.0  # the part of its log evidence that comes from telling trails' starts apart
    tables: ContingencyTables | None = None  # against the order below; None if no permutation changes them


def fit_chains(observations: Observations, successors: Index) -> Iterator[Chain]:
    """From order 1 up. `successors` is the number of possible targets of each node.

    The rows are sorted by node and then by each lag, so a shorter context is a run of them.
    """
    context = observations.choices.sources  # of each row of the observations, at the current order
    scores = _scores(_pooled(observations.counts, context, observations.choices.size), successors)
    chain = Chain(1, scores, context, np.ones(len(context), bool))
    yield chain
    for order, earlier in enumerate(observations.context.values(), 2):
        first = np.append(True, (context[1:] != context[:-1]) | (earlier[1:] != earlier[:-1]))
        parent = context[first]  # of each context, at the order below
        context = np.cumsum(first, dtype=np.int32) - 1
        counts = _pooled(observations.counts, context)
        choices = successors[observations.choices.sources[first]]

        # A context is incomplete if its trail began too late to fill it. That is no memory.
        incomplete = (earlier[first] < 0)[counts.rows]
        complete = counts.select(~incomplete)
        early, later = _pooled(counts.select(incomplete), parent), _pooled(complete, parent)
        parent_choices = np.zeros(later.height, np.int64)
        parent_choices[parent] = choices
        apart = sum(_scores(part, parent_choices)["log_evidence"] for part in (early, later) if part.size)
        start_evidence = chain.start_evidence + max(0.0, apart - chain.scores["log_evidence"])

        tables = ContingencyTables.of(complete, parent, later)
        testable = tables if len(tables.row_totals) else None
        chain = Chain(order, _scores(counts, choices), context, earlier >= 0, start_evidence, testable)
        yield chain


def _pooled(counts: Csr, into: Index, height: int = 0) -> Csr:
    """Row r added to row `into[r]`."""
    shape = height or into[-1] + 1, counts.width
    return Csr.from_pairs(into[counts.rows], counts.columns, counts.values, shape)


def _scores(counts: Csr, choices: Index) -> dict[str, float]:
    """With t steps along an edge, n from a context and m choices there, the evidence under a flat Dirichlet
    prior is the product of t! over edges, divided by that of m (m + 1) ... (m + n - 1) over contexts."""
    used = counts.lengths > 0
    t, n, m = counts.values, counts.row_sums()[used], choices[used]

    def total_log_rising(base: Floats | float, factors: Floats) -> float:
        return float(log_rising(base, np.zeros(len(factors)), factors, np.zeros(1))[0])

    log_likelihood = float(t @ np.log(t) - n @ np.log(n))
    parameters = int((m - 1).sum())
    return {
        "log_evidence": total_log_rising(1.0, t) - total_log_rising(m.astype(float), n),
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": np.log(n.sum()) * parameters - 2 * log_likelihood,
        "log_likelihood": log_likelihood,
        "contexts": len(n),
        "parameters": parameters,
    }
