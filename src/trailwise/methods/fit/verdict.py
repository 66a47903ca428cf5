"""What a fit finds, in sentences."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from math import inf, isfinite, isnan
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import counted
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.recipes.history import Remembering, unit_for
from trailwise.methods.by_construction import on_own_target, qualified
from trailwise.methods.contrast import Contrast, told
from trailwise.methods.fit.effects import digits, effect_of, figures, in_words, is_clear
from trailwise.methods.fit.favourites import cautions_across
from trailwise.methods.fit.half_lives import HalfLife
from trailwise.methods.fit.network_fit import NetworkFit
from trailwise.methods.fit.series import series_of
from trailwise.methods.phrases import INTERVAL, listed, quoted, rests_on
from trailwise.methods.trends.order import Order
from trailwise.methods.trends.verdict import Trend
from trailwise.network.network import Network

Pairs = Mapping[str, Mapping[str, Floats]]  # for each hypothesis, the columns of `differences`


def of(
    fits: Mapping[Any, NetworkFit],
    hypotheses: Mapping[str, Hypothesis],
    pairs: Pairs,
    networks: Mapping[Any, Network],
    order: Order | None,
) -> str:
    if (condition := on_own_target(networks.values())) is not None:
        return (
            f"No verdict: the steps were chosen by their own target ({condition}), so the estimates show "
            "that choice too. Choose them by what is known before a step, or limit the targets with links."
        )
    if pairs:
        return qualified(_of_several(fits, pairs, networks, order), networks.values())
    return _of_one(next(iter(fits.values())), hypotheses)


def _of_one(fit: NetworkFit, hypotheses: Mapping[str, Hypothesis]) -> str:
    clear, others, idle = list[str](), [], []
    for name, row in fit.rows.items():
        if isnan(row["estimate"]):
            others.append(f"No estimate for {quoted(name)}; the notes say why.")
            continue
        clause = in_words(name, fit.terms[name], row)
        if is_clear(row):
            said = clause.said("" if clear else INTERVAL) + _fading(
                hypotheses[name], fit.half_lives.get(name)
            )
            said = f"{said[0].upper()}{said[1:]}." if clear else f"Other things equal, {said}."
            clear.append(f"{said} {_beside_shuffles(fit, name)}" if name in fit.shuffles else said)
        elif isnan(row["low"]):
            others.append(f"Too few units for a verdict on {quoted(name)}: {clause.said()}.")
        else:
            idle.append(name)
    if idle:
        said = f"No clear effect of {listed(list(map(quoted, idle)), 'or')}"
        if len(idle) == 1 and np.isfinite(fit.rows[idle[0]]["effect_low"]):
            said += f": {in_words(idle[0], fit.terms[idle[0]], fit.rows[idle[0]]).said(INTERVAL)}"
        others.insert(0, f"{said}.")
    return "\n".join([*clear, *others, *share_fitted([fit])])


def _fading(hypothesis: Hypothesis, estimated: HalfLife | None) -> str:
    recipe = estimated.recipe if estimated else hypothesis
    if not isinstance(recipe, Remembering) or recipe.half_life is None:
        return ""
    if estimated is None:
        given = recipe.half_life if recipe.in_time else counted(recipe.length, "step")
        return f", given a half-life of {given}"
    if isnan(estimated.low):
        return ""
    unit, size = unit_for(recipe.length) if recipe.in_time else ("steps", 1)
    unit = "days" if unit == "d" else unit
    value, interval = figures(recipe.length / size, estimated.low / size, estimated.high / size, inf)
    return f", which fades with a half-life of {value} {unit} ({interval})"


def _beside_shuffles(fit: NetworkFit, name: str) -> str:
    shuffles, kind, estimate = fit.shuffles[name], fit.terms[name].effect, fit.rows[name]["estimate"]
    shuffled = estimate - shuffles.excess
    if isnan(shuffles.excess):
        return "Whether stable favourites would give that too could not be tested."
    figure = "less" if shuffles.excess > 0 else "more"
    if isfinite(shuffled):
        figure = digits(shuffled if kind == "none" else effect_of(kind, shuffled), 2)
    if estimate < 0:
        said = "The past counts against it" if shuffles.passed else "The past may play no part in that"
    elif shuffles.passed:
        said = f"{'What is recent' if kind == 'doubling' else 'The past'} counts, beyond stable favourites"
    else:
        said = "That may be just stable favourites"
    return f"{said}: the same steps in a random order give {figure}."


def _of_several(
    fits: Mapping[Any, NetworkFit], pairs: Pairs, networks: Mapping[Any, Network], order: Order | None
) -> str:
    each, lines = list(fits.values()), list[str | Contrast]()
    for name, own in pairs.items():
        if order and (course := _trend(name, each, own, order).sentences()):
            lines.append(course)
        elif np.isnan(own["p"]).all():
            lines.append(f"No verdict on {quoted(name)}, for lack of intervals. The notes say why.")
        else:
            contrast = Contrast(quoted(name), networks, own, partial(_figures, name, each), True)
            # An effect that all share is told with its size, or "no difference" would read as "no effect".
            lines.append(contrast.sentences() if all(is_clear(f.rows[name]) for f in each) else contrast)
    for name in pairs:
        lines += cautions_across(
            name, {n: (f.coefficients.get(name), f.shuffles.get(name)) for n, f in fits.items()}
        )
    return "\n".join([*told(lines), *share_fitted(fits.values())])


def _figures(name: str, fits: list[NetworkFit], high: int, low: int) -> str:
    one, other = (in_words(name, fits[end].terms[name], fits[end].rows[name]) for end in (high, low))
    return one.against(other)


def _trend(name: str, fits: list[NetworkFit], pairs: Mapping[str, Floats], order: Order) -> Trend:
    term, idea = fits[0].terms[name], quoted(name)

    def quote(estimates: Floats) -> tuple[str, Floats, str]:
        effects = np.array([effect_of(term.effect, estimate) for estimate in estimates])
        if not np.isfinite(effects).all():
            return f"Other things equal, the coefficient of {idea}", estimates, ""
        if term.effect in ("exponential", "gaussian"):
            return f"Other things equal, the scale of {idea}", effects, f" {term.unit}".rstrip()
        if term.effect == "power":
            return f"Other things equal, the exponent of {idea}", effects, ""
        ratio = f"how many times as likely {term.favoured} is"
        return f"Other things equal, the effect of {idea} ({ratio})", effects, ""

    measure = series_of([fit.coefficients.get(name) for fit in fits], [fit.unit for fit in fits])
    return Trend(order, {"the coefficient": measure}, pairs, quote)


def share_fitted(fits: Collection[NetworkFit]) -> list[str]:
    return rests_on({"": sum(fit.steps for fit in fits) / sum(fit.all_steps for fit in fits)})
