"""Half-lives that were left as "auto".

The likelihood is profiled over a grid. Then the term's derivative in ln(half-life) joins the model as one
more term (Box and Tidwell 1962): its coefficient, over the term's own, is the step to the maximum, and the
same ratio of its bounds is the interval, which so allows for the units as any other does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import exp, inf, isfinite, log, nan

import numpy as np

from trailwise.core.arrays import Floats, Index
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.history import History
from trailwise.hypotheses.hypothesis import Hypothesis, substituted
from trailwise.hypotheses.recipes.history import Remembering
from trailwise.hypotheses.terms import Scorer, Term
from trailwise.hypotheses.weights.algebra import Combined
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.spells import TooManySpells
from trailwise.methods.fit.refit import Refit
from trailwise.methods.fit.source_sample import sample_of_steps
from trailwise.methods.fit.uncertainty import Coefficient
from trailwise.network.network import Network

_GRID = 3.0  # the ratio of neighbouring half-lives
_MOST_STEPS = 20_000  # that the grid scores
_DECISIVE = 3.0  # in log likelihood
_NUDGE = 0.02  # of ln(half-life), either way
_MOST_ROUNDS = 5
_SHORTEST = 0.5  # steps; below this only the node before counts, and the half-life merely rescales its term
_SETTLED = 0.15  # a step in ln(half-life) over which the term is as good as linear


def open_parts(hypotheses: Mapping[str, Hypothesis]) -> list[Remembering]:
    parts = (part for hypothesis in hypotheses.values() for part in hypothesis.walk())
    return [part for part in parts if isinstance(part, Remembering) and part.needs_estimate]


def with_half_lives(
    hypotheses: Mapping[str, Hypothesis],
    networks: Sequence[Network],
    links: bool,
    loops: bool,
    popularity: bool,
) -> dict[str, Hypothesis]:
    """Each in turn, beside the hypotheses that are settled. Several networks share one half-life."""
    found = dict(hypotheses)
    while parts := open_parts(found):
        others = {name: h for name, h in found.items() if not open_parts({name: h}) and not h.target_only}
        best = likeliest(parts[0], others, networks, links, loops, popularity)
        found = substituted(found, {id(part): best for part in parts if part == parts[0]})
    return found


def likeliest(
    part: Remembering,
    others: Mapping[str, Hypothesis],
    networks: Sequence[Network],
    links: bool,
    loops: bool,
    popularity: bool,
) -> Remembering:
    """A duration if the steps have times, unless a number of steps fits clearly better."""
    samples = []
    for network in networks:
        share = _MOST_STEPS / network.stored_steps.size
        offset = np.log(network.counts.column_sums() + 0.5) if popularity else 0.0
        samples.append((sample_of_steps(network, share) if share < 1 else network, offset))

    def profile(length: float, in_time: bool) -> float:
        terms = {**others, "\0": part.with_half_life(length, in_time)}
        optima = (Refit(terms, links, loops, offset)(sample) for sample, offset in samples)
        return sum(optimum.point.log_likelihood if optimum else -inf for optimum in optima)

    histories = [History.of(network, loops)[0] for network in networks]
    value, length = _peak(lambda length: profile(length, False), _grid(histories, False))
    if all(history.dated for history in histories):
        timed, seconds = _peak(lambda length: profile(length, True), _grid(histories, True))
        if timed > value - _DECISIVE:
            return part.with_half_life(seconds, True)
    return part.with_half_life(length, False)


def _grid(histories: Sequence[History], in_time: bool) -> Iterator[float]:
    """From a short pause between two visits of a person, to beyond the longest past."""
    pauses, spans = zip(*(history.pause_and_span(in_time) for history in histories), strict=True)
    length = min(pauses)
    while length <= _GRID * max(spans):
        yield length
        length *= _GRID


def _peak(profile: Callable[[float], float], grid: Iterator[float]) -> tuple[float, float]:
    """The highest value, and its place by a parabola. It stops once the profile has clearly fallen."""
    lengths = []
    values = list[float]()
    for length in grid:
        try:
            values.append(profile(length))
        except TooManySpells:
            if not values:
                raise
            break
        lengths.append(length)
        if len(values) > 2 and max(values[-2:]) < max(values) - _DECISIVE:
            break
    top = int(np.argmax(values))
    if (
        0 < top < len(values) - 1
        and isfinite(bend := values[top - 1] - 2 * values[top] + values[top + 1])
        and bend
    ):
        return values[top], lengths[top] * _GRID ** ((values[top - 1] - values[top + 1]) / bend / 2)
    return values[top], lengths[top]


@dataclass(frozen=True, eq=False)
class HalfLife:
    """The bounds are NaN where the steps do not fix it."""

    recipe: Remembering
    low: float = nan
    high: float = nan
    coefficient: Coefficient | None = None  # of its term, with a variance that allows for the half-life


def refined(
    hypotheses: Mapping[str, Hypothesis],
    names: Sequence[str],
    coefficients: Callable[[Mapping[str, Hypothesis]], Mapping[str, Coefficient]],
) -> dict[str, HalfLife]:
    """The half-lives of the named recipes, from their values on the grid."""
    recipes = {name: one for name in names if isinstance(one := hypotheses[name], Remembering)}
    found = {name: HalfLife(recipe) for name, recipe in recipes.items()}
    moving = dict(recipes)
    for _ in range(_MOST_ROUNDS):
        if not moving:
            break
        slopes = {f"\0{name}": _Slope(recipe) for name, recipe in moving.items()}
        fitted = coefficients({**hypotheses, **recipes, **moving, **slopes})
        largest = 0.0
        for name, recipe in list(moving.items()):
            steps = _steps(fitted.get(name), fitted.get(f"\0{name}"))
            if steps is None or (not recipe.in_time and recipe.length * exp(steps[1]) < _SHORTEST):
                found[name] = HalfLife(recipes[name])
                del moving[name]
                continue
            moving[name] = recipe.with_half_life(
                recipe.length * exp(np.clip(steps[1], -1, 1)), recipe.in_time
            )
            low, high = recipe.length * np.exp(steps[::2])
            found[name] = HalfLife(moving[name], low, high, fitted[name])
            largest = max(largest, abs(steps[1]))
        if largest < _SETTLED:
            return found
    return found | {name: HalfLife(recipes[name]) for name in moving}


def _steps(own: Coefficient | None, slope: Coefficient | None) -> Floats | None:
    """In ln(half-life): to the lower bound, the estimate and the upper bound. None if they mean nothing."""
    if own is None or slope is None or not isfinite(own.value) or not own.columns()["p"] < 0.05:
        return None
    row = slope.columns()
    steps = np.sort([row[column] / own.value for column in ("low", "estimate", "high")])
    return steps if steps[2] - steps[0] < log(1000) else None


@dataclass(frozen=True, eq=False)
class _Slope(Hypothesis):
    """The derivative of a fading recipe's term in ln(half-life)."""

    recipe: Remembering
    target_only = False

    def parts(self) -> tuple[Hypothesis, ...]:
        return (self.recipe,)

    def learn(self, to: Binding) -> Scorer:
        rates = (exp(-_NUDGE) / self.recipe.length, exp(_NUDGE) / self.recipe.length)
        return lambda scored: _Difference(*(self.recipe.at_rate(rate, scored) for rate in rates))

    def term(self, to: Binding) -> Term:
        return Term(self.learn(to), "ratio")


@dataclass(frozen=True, eq=False)
class _Difference(Combined):
    longer: Weights
    shorter: Weights

    @property
    def parts(self) -> tuple[Weights, ...]:
        return self.longer, self.shorter

    def at(self, rows: Index, targets: Index) -> Floats:
        longer, shorter = (np.log1p(part.at(rows, targets)) for part in self.parts)
        return np.asarray((longer - shorter) / (2 * _NUDGE))
