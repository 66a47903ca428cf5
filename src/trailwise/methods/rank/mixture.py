"""The evidence under the prior c (s b + (1 - s) u), over a grid of shares s and concentrations c.

b is the belief and u is chance. A step has the probability (earlier steps along its edge + c m) / (earlier
steps from its row + c), with m = s b + (1 - s) u. Where m is the same for all the steps along an edge, the
product is the usual Dirichlet evidence.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trailwise.core.arrays import CHUNK, Floats, Mask, as_floats
from trailwise.core.runtime import parallel, spans
from trailwise.stats.rising import each_log_rising, log_rising

SHARES = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1])
CONCENTRATIONS = np.array([*(digit * 10.0**power for power in range(6) for digit in (1, 3)), 1e6, 1e9])
_NEGLIGIBLE = 40  # so far below the highest log evidence, a point adds nothing to the mean
_FEW_REPEATS = 20_000  # up to here, working out the whole grid is quicker than searching it


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs of steps along one edge that share a belief, in rows with `row_totals` steps."""

    counts: Floats
    row_totals: Floats
    earlier: Floats | None = None  # the steps before each along its edge, unless there is one run an edge

    def chance(self, u: Floats) -> Floats:
        """The log evidence at s = 0, for each concentration."""
        first, u = np.log(self._at_openings(u)).sum(), u[self._repeats]
        return np.asarray(first + self._common + self._later(u, u, 0, CONCENTRATIONS))

    def grid(self, b: Floats, u: Floats, chance: Floats, *, whole: bool) -> Floats:
        """The log evidence by share and concentration, given `chance(u)`.

        Unless the grid must be `whole`, it is searched outward from its peak, and negligible points are left
        at minus infinity.
        """
        first = self._first(self._at_openings(b), self._at_openings(u))
        b, u = b[self._repeats], u[self._repeats]
        values = np.full((len(SHARES) - 1, len(CONCENTRATIONS)), -np.inf)
        wanted = np.full(values.shape, whole or len(b) <= _FEW_REPEATS)
        wanted[first.argmax(), chance.argmax()] = True
        known = np.zeros_like(wanted)
        while wanted.any():
            for row in np.flatnonzero(wanted.any(axis=1) & np.isfinite(first)):
                share, asked = SHARES[row + 1], wanted[row]
                later = self._later(b, u, share, CONCENTRATIONS[asked])
                values[row, asked] = first[row] + self._common[asked] + later
            known |= wanted
            wanted = _around(values >= values.max() - _NEGLIGIBLE) & ~known
        return np.vstack([chance, values])

    @cached_property
    def _opens(self) -> Mask:
        """The runs with an edge's first whole step. Its factor c m splits, so the grid needs no pass a c."""
        whole = self.counts >= 1
        return whole if self.earlier is None else whole & (self.earlier == 0)

    def _at_openings(self, values: Floats) -> Floats:
        return values if self._opens.all() else values[self._opens]

    @cached_property
    def _repeats(self) -> Mask:
        """The runs with any other steps."""
        return np.asarray(self.counts > self._opens)

    @cached_property
    def _rest(self) -> tuple[Floats | float, Floats]:
        """For each of those, the steps that came before the others, and how many the others are."""
        if self._opens.all():
            return 1.0, self.counts[self._repeats] - 1
        opens = self._opens[self._repeats]
        earlier = 0.0 if self.earlier is None else self.earlier[self._repeats]
        return as_floats(earlier + opens), self.counts[self._repeats] - opens

    @cached_property
    def _common(self) -> Floats:
        """What depends on c alone: its power in the first factors, and the rows' denominators."""
        totals, times = np.unique(self.row_totals[self.row_totals > 0], return_counts=True)
        rows = each_log_rising(np.repeat(CONCENTRATIONS, len(totals)), np.tile(totals, len(CONCENTRATIONS)))
        denominators = (rows.reshape(len(CONCENTRATIONS), -1) * times).sum(axis=1)
        return np.asarray(np.count_nonzero(self._opens) * np.log(CONCENTRATIONS) - denominators)

    def _later(self, b: Floats, u: Floats, share: float, concentrations: Floats) -> Floats:
        """The log evidence of the steps after the first along their edge, for each concentration."""
        earlier, counts = self._rest

        def of_some(span: slice) -> Floats:
            base = earlier if isinstance(earlier, float) else earlier[span]
            return log_rising(base, share * b[span] + (1 - share) * u[span], counts[span], concentrations)

        if not len(b):
            return np.zeros(len(concentrations))
        return np.asarray(np.sum(list(parallel(of_some, spans(len(b), CHUNK), "Evidence")), axis=0))

    def _first(self, b: Floats, u: Floats) -> Floats:
        """The sum of log m for each share above 0, by m = (1 - s) (u + b s / (1 - s)) for those below 1."""
        if not len(b):
            return np.zeros(len(SHARES) - 1)
        inner = SHARES[1:-1]
        sums = log_rising(u, b, np.ones(len(b)), inner / (1 - inner)) + len(b) * np.log1p(-inner)
        return np.append(sums, np.log(b).sum() if b.all() else -np.inf)


def _around(points: Mask) -> Mask:
    """The points and their eight neighbours."""
    return np.asarray(np.lib.stride_tricks.sliding_window_view(np.pad(points, 1), (3, 3)).any(axis=(2, 3)))


def log_mean(values: Floats) -> float:
    return float(np.logaddexp.reduce(values, axis=None) - np.log(values.size))


def log_bayes_factor(grid: Floats) -> float:
    """The mean evidence over the shares above 0, against that of chance."""
    return round(log_mean(grid[1:] - grid[0].max()) - log_mean(grid[0] - grid[0].max()), 9) + 0.0


def best_point(grid: Floats) -> tuple[float, float]:
    """The share and concentration with the most evidence; of points that tie up to rounding, the least."""
    row, column = np.argwhere(grid >= grid.max() - 1e-6)[0]
    return SHARES[row], CONCENTRATIONS[column]
