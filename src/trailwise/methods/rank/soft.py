"""MixedTrails with membership probabilities: the evidence is an expectation over assignments to groups.

It factorises over rows, each of which is summed exactly or estimated, whichever is quicker.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Floats, Offsets, is_whole, offsets_of
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import parallel
from trailwise.hypotheses.observations import Observations
from trailwise.methods.rank import assignments
from trailwise.network.steps import counts_in

MAX_STEPS = 20_000_000
EXACT_WORK = 10_000  # pairs of terms a step and squared group at which the exact sum is still the quicker
_REPEATS = 16


@dataclass(frozen=True, eq=False)
class SoftGroups:
    observations: Observations
    memberships: Floats  # steps, in the order of their edges, by groups
    beliefs: Floats  # edges by groups
    concentrations: Floats
    smoothing: float
    seed: int

    @classmethod
    def of(
        cls,
        observations: Observations,
        memberships: Floats,
        beliefs: list[Floats],
        concentrations: Floats,
        smoothing: float,
        seed: int,
    ) -> SoftGroups:
        found = [(edges, counts_in(part)) for part, edges in observations.edges_of_steps()]
        edges, counts = map(np.concatenate, zip(*found, strict=True))
        if not is_whole(counts) or counts.sum() > MAX_STEPS:
            raise TrailwiseError(
                f"Groups given as probabilities need whole counts and at most {MAX_STEPS:,} steps. "
                "Put each step in its likeliest group instead."
            )
        order = np.argsort(edges, kind="stable")[np.count_nonzero(edges < 0) :]
        g = np.repeat(memberships[order], counts[order].astype(np.int64), axis=0)
        overlap = g.T @ g + np.diag(g.sum(axis=0) == 0)  # a group without steps keeps its own belief
        mixing = overlap / overlap.sum(axis=1, keepdims=True)
        return cls(observations, g, np.column_stack(beliefs) @ mixing.T, concentrations, smoothing, seed)

    def __call__(self, ks: Floats) -> tuple[Floats, Floats]:
        observations, finite = self.observations, np.isfinite(ks)
        counts = observations.counts.values.astype(np.int64)
        starts, sums = offsets_of(counts), np.zeros((2, len(ks)))

        def chunk(rows: slice) -> Floats:
            rng, found = np.random.default_rng([self.seed, rows.start]), np.zeros((2, finite.sum()))
            for row in rows.start + np.flatnonzero(observations.counts.lengths[rows]):
                low, high = observations.counts.offsets[row : row + 2]
                strengths = ks[finite] * self.concentrations[row]
                priors = self.smoothing + strengths[:, None, None] * self.beliefs[low:high]
                totals = self.smoothing * observations.choices.sizes[row] + strengths
                found += _row(
                    self.memberships[starts[low] : starts[high]], counts[low:high], priors, totals, rng
                )
            return found

        chunks = observations.counts.row_spans(max(1, 5000 * len(counts) // starts[-1]))
        sums[:, finite] = np.sum(list(parallel(chunk, chunks, "Summing over assignments")), axis=0)
        if not finite.all():
            with np.errstate(divide="ignore"):
                sums[0, ~finite] = np.log(
                    (self.memberships * np.repeat(self.beliefs, counts, 0)).sum(1)
                ).sum()
        return sums[0], np.sqrt(sums[1])


def _row(
    g: Floats, counts: Offsets, priors: Floats, totals: Floats, rng: np.random.Generator
) -> list[Floats]:
    """One row's log evidence at each k, and its variance."""
    steps, groups = g.shape
    if (steps + 1) ** (2 * groups - 2) <= EXACT_WORK * steps * max(1, groups - 1) ** 2:
        return [assignments.exact(g, counts, priors, totals), np.zeros(len(totals))]
    edges = np.repeat(np.arange(len(counts)), counts)
    g, logs = g[np.argsort(edges + rng.random(len(edges)) / 2)], np.empty((_REPEATS, len(totals)))
    for q, total in enumerate(totals):
        expected = assignments.expected(g, edges, priors[q], total)
        logs[:, q] = [
            assignments.sampled(g, expected, counts, priors[q], total, rng) for _ in range(_REPEATS)
        ]
    mean = np.logaddexp.reduce(logs) - np.log(_REPEATS)
    return [mean, logs.var(axis=0, ddof=1) / _REPEATS]
