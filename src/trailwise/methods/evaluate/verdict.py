"""The table of held-out scores, and what it shows."""

from __future__ import annotations

from collections.abc import Sequence
from math import nan, sqrt

import numpy as np
import pandas as pd

from trailwise.methods.evaluate.scoring import Scores, chain_name
from trailwise.methods.phrases import INTERVAL, listed, quoted, rounded, with_interval
from trailwise.stats.intervals import t_quantile
from trailwise.stats.jackknife import Jackknife

UNNAMED = "model"  # the name of hypotheses that are not given in a dict


def _gap(scores: Scores, model: str, other: str) -> tuple[float, float, float]:
    """The bits a step that a model needs beyond another, paired by unit, with the 95% interval."""
    a, b = scores.names.index(model), scores.names.index(other)
    jackknife = Jackknife.of(scores.bits.transform(lambda s: np.array([s[a] - s[b], s[-1]])), np.inf)
    margin = nan if jackknife.no_interval else float(t_quantile(jackknife.df)) * sqrt(jackknife.variance)
    return jackknife.value, jackknife.value - margin, jackknife.value + margin


def table_of(scores: Scores) -> pd.DataFrame:
    *totals, steps = scores.bits.totals
    order, rows = np.argsort(totals, kind="stable").tolist(), []
    for place in order:
        behind = _gap(scores, scores.names[place], scores.names[order[0]])
        shares = scores.hits[place] / scores.hit_steps, scores.common[place] / (steps + scores.unscored)
        rows.append((scores.names[place], totals[place] / steps, *behind, *shares))
    columns = ["model", "bits", "behind", "behind_low", "behind_high", "hit_rate", "cpc"]
    return pd.DataFrame(rows, columns=columns)


def verdict(table: pd.DataFrame, scores: Scores, models: Sequence[str]) -> str:
    """Of the user's best model: how it stands to the rivals, the next model, and its own chain."""
    bits = table.set_index("model")["bits"]
    best, *others = sorted(models, key=lambda name: bits[name])

    def against(rival: str, words: str, label: str = "") -> str:
        value, low, high = _gap(scores, rival, best)
        if high < 0:
            return f"worse than {words} by {with_interval(-value, -high, -low, label)}"
        if low > 0:
            return f"better than {words} by {with_interval(value, low, high, label)}"
        return f"not clearly different from {words}"

    rivals = [
        *((name, quoted(name)) for name in others[:1]),
        ("popularity", "popularity alone"),
        ("Markov chain", "each node's own past steps (a Markov chain)"),
    ]
    subject = "the model" if best == UNNAMED else quoted(best)
    among = f", the best of the {len(models):,} models," if others else ""
    gaps = [against(*rivals[0], INTERVAL), *(against(*rival) for rival in rivals[1:])]
    lines = [
        f"To predict steps that it has not seen, {subject}{among} needs {rounded(bits[best])} bits a step, "
        f"where guessing needs {rounded(bits['chance'])}: fewer is better.",
        f"In bits a step it is {listed(gaps)}.",
    ]
    value, low, high = _gap(scores, chain_name(best), best)
    if high < -0.005:
        lines.append(
            f"Remembering each edge's own steps saves {with_interval(-value, -high, -low)} more, "
            f"so something is missing from {subject}."
        )
    return "\n".join(lines)
