"""What a fit finds, in sentences."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from math import inf, isfinite, isnan
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import counted
from trailwise.hypotheses.recipes.history import unit_for
from trailwise.methods.by_construction import qualified
from trailwise.methods.fit.effects import digits, effect_of, figures, in_words, is_clear
from trailwise.methods.fit.favourites import cautions_across
from trailwise.methods.fit.half_lives import HalfLife
from trailwise.methods.fit.network_fit import NetworkFit
from trailwise.methods.fit.series import series_of
from trailwise.methods.phrases import rests_on
from trailwise.methods.trends.order import Order
from trailwise.methods.trends.verdict import Trend
from trailwise.network.network import Network

Pairs = Mapping[str, Mapping[str, Floats]]  # for each hypothesis, the columns of `differences`


def of(
    fits: Mapping[Any, NetworkFit],
    pairs: Pairs,
    networks: Collection[Network],
    order: Order | None,
) -> str:
    if conditions := sorted({text for one in networks for kind, text in one.chosen_by if kind == "target"}):
        return (
            f"No verdict: the steps were chosen by their own target ({conditions[0]}), so the estimates show "
            "that choice too. Choose them by what is known before a step, or limit the targets with links."
        )
    if pairs:
        return qualified(_of_several(fits, pairs, order), networks)
    return _of_one(next(iter(fits.values())))


def _of_one(fit: NetworkFit) -> str:
    lines, opened = [], False
    for name, row in fit.rows.items():
        if isnan(row["estimate"]):
            lines.append(f"No estimate for {name}; the notes say why.")
            continue
        clause = in_words(name, fit.terms[name], row)
        if is_clear(row):
            clause += _fading(fit.half_lives.get(name))
            lines.append(f"{clause[0].upper()}{clause[1:]}." if opened else f"Other things equal, {clause}.")
            if name in fit.shuffles:
                lines[-1] += f" {_beside_shuffles(fit, name)}"
            opened = True
        else:
            opening = "Too few units for a verdict on" if isnan(row["low"]) else "No clear effect of"
            lines.append(f"{opening} {name}: {clause}.")
    return "\n".join([*lines, *_rests_on([fit])])


def _fading(half_life: HalfLife | None) -> str:
    if half_life is None or isnan(half_life.low):
        return ""
    recipe = half_life.recipe
    unit, size = unit_for(recipe.length) if recipe.in_time else ("steps", 1)
    value, interval = figures(recipe.length / size, half_life.low / size, half_life.high / size, inf)
    return f", which fades with a half-life of {value} {'days' if unit == 'd' else unit} ({interval})"


def _beside_shuffles(fit: NetworkFit, name: str) -> str:
    shuffles, kind, estimate = fit.shuffles[name], fit.terms[name].effect, fit.rows[name]["estimate"]
    shuffled = estimate - shuffles.excess
    if isnan(shuffles.excess):
        return "Whether stable favourites would give that too could not be tested."
    figure = ""
    if isfinite(shuffled):
        figure = f" ({digits(shuffled if kind == 'none' else effect_of(kind, shuffled), 2)})"
    random = f"the same steps in a random order{figure}"
    if not shuffles.passed and estimate < 0:
        return f"That is not clearly less than in {random}, so the past may play no part."
    if not shuffles.passed:
        return f"That may be just stable favourites: it is not clearly more than in {random}."
    if estimate < 0:
        return f"The past counts against it: that is less than in {random}."
    what = "What is recent" if kind == "doubling" else "The past"
    return f"{what} counts, beyond stable favourites: that is more than in {random}."


def _of_several(fits: Mapping[Any, NetworkFit], pairs: Pairs, order: Order | None) -> str:
    networks, lines = list(fits), []
    a, b = np.triu_indices(len(networks), 1)
    for name, own in pairs.items():
        if order and (course := _trend(name, list(fits.values()), own, order).sentences()):
            lines.append(course)
            continue
        tested, clear = ~np.isnan(own["p"]), own["p"] < 0.05
        if not tested.any():
            lines.append(f"No two networks have an interval for {name}; the notes say why.")
            continue
        pair = int(np.argmax(np.where(clear if clear.any() else tested, np.abs(own["difference"]), -1)))
        ends = networks[a[pair]], networks[b[pair]]
        high, low = ends if own["difference"][pair] > 0 else ends[::-1]
        clauses = "; ".join(
            f"in {n}, {in_words(name, fits[n].terms[name], fits[n].rows[name])}" for n in (high, low)
        )
        if clear.any():
            line = f"Other things equal, the steps follow {name} more in {high} than in {low}: {clauses}."
            if len(clear) > 1:
                line += f" It is the largest of {counted(clear.sum(), 'clear difference')}."
        elif len(clear) > 1:
            line = (
                f"No clear difference in {name}, given how many pairs there are. Furthest apart: {clauses}."
            )
        else:
            line = f"No clear difference in {name}: {clauses}."
        lines.append(line if tested.all() else f"{line} Networks without an interval are left out.")
    for name in pairs:
        lines += cautions_across(
            name, {n: (f.coefficients.get(name), f.shuffles.get(name)) for n, f in fits.items()}
        )
    return "\n".join([*lines, *_rests_on(fits.values())])


def _trend(name: str, fits: list[NetworkFit], pairs: Mapping[str, Floats], order: Order) -> Trend:
    term = fits[0].terms[name]

    def quote(estimates: Floats) -> tuple[str, Floats, str]:
        effects = np.array([effect_of(term.effect, estimate) for estimate in estimates])
        if not np.isfinite(effects).all():
            return f"Other things equal, the coefficient of {name}", estimates, ""
        if term.effect in ("exponential", "gaussian"):
            return f"Other things equal, the scale of {name}", effects, f" {term.unit}".rstrip()
        if term.effect == "power":
            return f"Other things equal, the exponent of {name}", effects, ""
        ratio = f"how many times as likely {term.favoured} is"
        return f"Other things equal, the effect of {name} ({ratio})", effects, ""

    measure = series_of([fit.coefficients.get(name) for fit in fits], [fit.unit for fit in fits])
    return Trend(order, {"the coefficient": measure}, pairs, quote)


def _rests_on(fits: Collection[NetworkFit]) -> list[str]:
    return rests_on({"": sum(fit.steps for fit in fits) / sum(fit.all_steps for fit in fits)})
