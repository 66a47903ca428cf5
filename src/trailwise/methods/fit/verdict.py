"""What a fit finds, in sentences."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from math import isnan
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import counted, percent
from trailwise.methods.by_construction import qualified
from trailwise.methods.fit.effects import effect_of, in_words, is_clear
from trailwise.methods.fit.network_fit import NetworkFit
from trailwise.methods.fit.series import series_of
from trailwise.methods.trends.order import Order
from trailwise.methods.trends.verdict import Trend
from trailwise.network.network import Network
from trailwise.stats.units import BLOCKS, NODE

Pairs = Mapping[str, Mapping[str, Floats]]  # for each hypothesis, the columns of `differences`


def of(
    fits: Mapping[Any, NetworkFit],
    pairs: Pairs,
    networks: Collection[Network],
    popularity: bool,
    order: Order | None,
) -> str:
    if conditions := sorted({text for one in networks for kind, text in one.chosen_by if kind == "target"}):
        return (
            f"No verdict: the steps were chosen by their own target ({conditions[0]}), so the estimates show "
            "that choice too. Choose them by what is known before a step, or limit the targets with links."
        )
    if pairs:
        return qualified(_of_several(fits, pairs, popularity, order), networks)
    return _of_one(next(iter(fits.values())), popularity)


def _of_one(fit: NetworkFit, popularity: bool) -> str:
    lines, opened = [], False
    for name, row in fit.rows.items():
        if isnan(row["estimate"]):
            lines.append(f"No estimate for {name}; the notes say why.")
            continue
        clause = in_words(name, fit.terms[name], row)
        if is_clear(row):
            lines.append(f"{clause[0].upper()}{clause[1:]}." if opened else f"Other things equal, {clause}.")
            opened = True
        else:
            opening = "Too few units for a verdict on" if isnan(row["low"]) else "No clear effect of"
            lines.append(f"{opening} {name}: {clause}.")
    return "\n".join([*lines, _basis([fit], popularity)])


def _of_several(fits: Mapping[Any, NetworkFit], pairs: Pairs, popularity: bool, order: Order | None) -> str:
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
    return "\n".join([*lines, _basis(list(fits.values()), popularity)])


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


def _basis(fits: list[NetworkFit], popularity: bool) -> str:
    used, given = sum(fit.steps for fit in fits), sum(fit.all_steps for fit in fits)
    steps, kinds = counted(round(used, 2), "step"), {fit.unit for fit in fits}
    size = f"among {counted(fits[0].nodes, 'node')}" if len(fits) == 1 else f"in {len(fits):,} networks"
    if used < 0.999 * given:
        size += f"; the notes say why {percent(1 - used / given)} of all steps are left out"
    names = " or ".join(sorted({NODE: "node", BLOCKS: "block of time"}.get(kind, kind) for kind in kinds))
    if len(fits) == 1 and fits[0].units:
        names += f" ({counted(fits[0].units, 'unit')})"
    if kinds != {NODE} and any(one.by_node for fit in fits for one in fit.coefficients.values()):
        names += " and by node"
    if popularity:
        own = "each node has its own popularity"
    else:
        own = "nodes are taken to have no popularity of their own"
    return f"{steps} {size}. The 95% intervals are clustered by {names}; {own}."
