"""From evidence curves to the grid of k, the summary and the partial order."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats

DECISIVE = 3.0  # a log Bayes factor that counts as a lead
_LAST_K = 1e15
GRID = np.array([0, *(digit * 10.0**power for power in range(17) for digit in (1, 3))])
ByHypothesis = Mapping[
    str, Floats
]  # a row of log evidence and one of standard errors, with a column for each k


def grow_grid(evaluate: Callable[[Floats], ByHypothesis], outweighs: float) -> tuple[Floats, ByHypothesis]:
    """0, then 1, 3, 10, 30, ... past the k that outweighs the smoothing, until no curve still rises."""
    size = max(5, 1 + int(np.searchsorted(GRID, min(10 * outweighs, _LAST_K))))
    curves = evaluate(GRID[:size])
    while GRID[size - 1] < _LAST_K and any(map(_still_rising, curves.values())):
        added = evaluate(GRID[size : size + 2])
        size, curves = size + 2, {name: np.hstack([curve, added[name]]) for name, curve in curves.items()}
    return GRID[:size], curves


def _still_rising(curve: Floats) -> bool:
    values, errors = curve
    return bool(values[-1] - values[-2] > max(0.1, 0.003 * np.ptp(values), 2 * np.hypot(*errors[-2:])))


def average(curve: Floats, ks: Floats) -> tuple[float, float]:
    """The log mean evidence over positive k, and its error. A mean of logs would follow the grid's end."""
    values, errors = curve[:, ks > 0] if (ks > 0).any() else curve
    mean = float(np.logaddexp.reduce(values) - np.log(len(values)))
    return mean, float(errors[values.argmax()])


def partial_order(curves: ByHypothesis) -> list[tuple[str, str]]:
    """A is above B if it leads decisively at some k and trails so at none, allowing two standard errors."""

    def above(a: Floats, b: Floats) -> bool:
        margin = 2 * np.hypot(a[1], b[1])
        leads, trails = a[0] >= b[0] + DECISIVE + margin, b[0] >= a[0] + DECISIVE - margin
        differ = a[0] != b[0]
        return bool((leads & differ).any() and not (trails & differ & (b[0] > a[0])).any())

    return [(a, b) for a in curves for b in curves if above(curves[a], curves[b])]


class Standing(NamedTuple):
    hypothesis: str
    log_evidence: float
    log_bayes_factor: float
    best_k: float
    se: float
    reference: bool
    gain: float  # of the best k over k = 0, if that was asked for
    # The rest are known only to the default summary.
    best_share: float = np.nan
    best_concentration: float = np.nan
    beyond_popularity: float = np.nan
    coverage: float = 1.0  # the share of the network's steps that judged it
    pools: str | None = None  # the mixed hypothesis of which this is the pooled mixture


def standings(curves: ByHypothesis, chance: ByHypothesis, references: set[str], ks: Floats) -> list[Standing]:
    """By the mean of each curve."""
    found = []
    for name, curve in curves.items():
        mean, error = average(curve, ks)
        factor = mean - average(chance[name], ks)[0]
        gain = curve[0].max() - curve[0, 0] if ks[0] == 0 else np.inf
        found.append(Standing(name, mean, factor, ks[curve[0].argmax()], error, name in references, gain))
    return best_first(found)


def best_first(found: list[Standing]) -> list[Standing]:
    """And references last."""
    return sorted(found, key=lambda one: (one.reference, -one.log_evidence))


def summary(found: list[Standing]) -> pd.DataFrame:
    columns: dict[str, Any] = dict(
        zip(Standing._fields, map(np.array, zip(*found, strict=True)), strict=True)
    )
    unshown = ["gain", "coverage", "pools"]
    if np.isnan(found[0].best_share):
        unshown += ["best_share", "best_concentration", "beyond_popularity"]
    columns = {name: column for name, column in columns.items() if name not in unshown}
    values, unranked = columns["log_evidence"], columns["reference"]
    rank = 1 + ((values > values[:, None] + 1e-9) & ~unranked).sum(axis=1)
    gaps = np.array([np.nan if one.reference else behind(one, found[0]) for one in found])
    first = {name: columns.pop(name) for name in Standing._fields[:3]}
    return pd.DataFrame(
        {"rank": pd.arrays.IntegerArray(rank, unranked), **first, "behind": gaps, **columns}, copy=False
    )


def behind(one: Standing, best: Standing) -> float:
    return 0.0 if one.log_evidence == best.log_evidence else best.log_evidence - one.log_evidence
