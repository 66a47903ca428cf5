"""What a fit finds, in sentences."""

from __future__ import annotations

from collections.abc import Mapping
from math import isnan
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import counted
from trailwise.methods.fit.effects import in_words, is_clear
from trailwise.methods.fit.network_fit import NetworkFit
from trailwise.stats.units import BLOCKS, NODE


def of_one(fit: NetworkFit, popularity: bool) -> str:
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


def of_several(
    fits: Mapping[Any, NetworkFit], pairs: Mapping[str, Mapping[str, Floats]], popularity: bool
) -> str:
    networks, lines = list(fits), []
    a, b = np.triu_indices(len(networks), 1)
    for name, own in pairs.items():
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


def _basis(fits: list[NetworkFit], popularity: bool) -> str:
    steps, kinds = counted(round(sum(fit.steps for fit in fits), 2), "step"), {fit.unit for fit in fits}
    size = f"among {counted(fits[0].nodes, 'node')}" if len(fits) == 1 else f"in {len(fits):,} networks"
    names = " or ".join(sorted({NODE: "node", BLOCKS: "block of time"}.get(kind, kind) for kind in kinds))
    if len(fits) == 1 and fits[0].units:
        names += f" ({counted(fits[0].units, 'unit')})"
    if popularity:
        own = "each node has its own popularity"
    else:
        own = "no node is more popular than its terms make it"
    return f"{steps} {size}. The 95% intervals are clustered by {names}; {own}."
