"""From evidence curves to the grid of k, the summary, the partial order and the verdict."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats

DECISIVE = 3.0  # a log Bayes factor that counts as a lead
_LAST_K = 1e15
Curves = Mapping[str, Floats]  # a row of log evidence and one of standard errors, with a column for each k


def grow_grid(evaluate: Callable[[Floats], Curves], outweighs: float) -> tuple[Floats, Curves]:
    """0, then 1, 3, 10, 30, ... past the k that outweighs the smoothing, until no curve still rises."""
    series = (digit * 10.0**power for power in count() for digit in (1, 3))
    grid = [0.0]
    while len(grid) < 5 or grid[-1] < min(10 * outweighs, _LAST_K):
        grid.append(next(series))
    curves = evaluate(np.array(grid))
    while grid[-1] < _LAST_K and any(map(_still_rising, curves.values())):
        more = list(islice(series, 2))
        grid, added = grid + more, evaluate(np.array(more))
        curves = {name: np.hstack([curve, added[name]]) for name, curve in curves.items()}
    return np.array(grid), curves


def _still_rising(curve: Floats) -> bool:
    values, errors = curve
    return bool(values[-1] - values[-2] > max(0.1, 0.003 * np.ptp(values), 2 * np.hypot(*errors[-2:])))


def average(curve: Floats, ks: Floats) -> tuple[float, float]:
    """The log mean evidence over positive k, and its error. A mean of logs would follow the grid's end."""
    values, errors = curve[:, ks > 0] if (ks > 0).any() else curve
    mean = float(np.logaddexp.reduce(values) - np.log(len(values)))
    return mean, float(errors[values.argmax()])


def partial_order(curves: Curves) -> list[tuple[str, str]]:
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


def standings(curves: Curves, chance: Curves, references: set[str], ks: Floats) -> list[Standing]:
    """The best first, and references last."""
    found = []
    for name, curve in curves.items():
        mean, error = average(curve, ks)
        factor = mean - average(chance[name], ks)[0]
        gain = curve[0].max() - curve[0, 0] if ks[0] == 0 else np.inf
        found.append(Standing(name, mean, factor, ks[curve[0].argmax()], error, name in references, gain))
    return sorted(found, key=lambda one: (one.reference, -one.log_evidence))


def summary(found: list[Standing]) -> pd.DataFrame:
    columns: dict[str, Any] = dict(
        zip(Standing._fields, map(np.array, zip(*found, strict=True)), strict=True)
    )
    del columns["gain"]
    values, unranked = columns["log_evidence"], columns["reference"]
    rank = 1 + ((values > values[:, None] + 1e-9) & ~unranked).sum(axis=1)
    behind = np.array([np.nan if one.reference else _behind(one, found[0]) for one in found])
    first = {name: columns.pop(name) for name in Standing._fields[:3]}
    return pd.DataFrame(
        {"rank": pd.arrays.IntegerArray(rank, unranked), **first, "behind": behind, **columns}, copy=False
    )


def _behind(one: Standing, best: Standing) -> float:
    return 0.0 if one.log_evidence == best.log_evidence else best.log_evidence - one.log_evidence


def verdict(found: list[Standing]) -> str:
    if found[0].reference:
        return "There is no verdict: every hypothesis is a reference, made from the steps themselves."
    best, *rest = (one for one in found if not one.reference)
    if best.gain < DECISIVE <= best.log_bayes_factor:  # it only fails less badly than uniform()
        return (
            f"{best.hypothesis} ranks first, but fits poorly: believing in it gains {best.gain:.1f} in log "
            "evidence over believing nothing (k = 0). See adherence for whether the steps follow it at all."
        )
    name, factor = best.hypothesis, f"a log Bayes factor of {best.log_bayes_factor:,.1f}"
    clear = [one for one in (best, *rest) if one.log_bayes_factor >= DECISIVE + 2 * one.se]
    if not clear:
        return "No hypothesis explains the steps clearly better than chance."
    if best is not clear[0]:
        return (
            f"{name} has the most evidence, but does not beat chance in its own groups: the split explains "
            f"the steps. Of the hypotheses that beat chance, {clear[0].hypothesis} is best."
        )
    if not rest:
        return f"{name} explains the steps better than chance, with {factor}."
    if level := [x.hypothesis for x in rest if _behind(x, best) < DECISIVE + 2 * np.hypot(x.se, best.se)]:
        return f"No clear winner: {name} beats chance, with {factor}, but is level with {', '.join(level)}."
    lead = f"{_behind(rest[0], best):,.1f} over {rest[0].hypothesis}"
    return f"{name} explains the steps best, with {factor} over chance and {lead}."
