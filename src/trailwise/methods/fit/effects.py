"""What a coefficient means: as a number in the data's own units, and in words."""

from __future__ import annotations

from collections.abc import Mapping
from math import floor, inf, isinf, isnan, log, log10, nan
from typing import NamedTuple

import numpy as np

from trailwise.hypotheses.terms import Effect, Term
from trailwise.methods.phrases import INTERVAL, quoted

_NO_INTERVAL = "no interval"


def effect_columns(kind: Effect, row: Mapping[str, float]) -> dict[str, float]:
    """A scale falls as its coefficient rises, and one of 0 or less gives no scale."""
    effect, low, high = (effect_of(kind, row[column]) for column in ("estimate", "low", "high"))
    if kind in ("exponential", "gaussian"):
        effect, low, high = (effect, high, low) if row["estimate"] > 0 else (nan, nan, nan)
    return {"effect": effect, "effect_low": low, "effect_high": high}


def effect_of(kind: Effect, coefficient: float) -> float:
    if kind == "none" or isnan(coefficient):
        return nan
    if kind in ("exponential", "gaussian"):
        return float(coefficient ** (-1 if kind == "exponential" else -0.5)) if coefficient > 0 else inf
    with np.errstate(over="ignore"):
        logs = {"ratio": coefficient, "tenth": coefficient / 10, "doubling": coefficient * log(2)}
        return float(np.exp(logs[kind])) if kind in logs else coefficient


def is_clear(row: Mapping[str, float]) -> bool:
    return row["low"] > 0 or row["high"] < 0


class Clause(NamedTuple):
    """Such as "a node with the same zone is", "1.3", " times as likely" and "1.1 to 1.6"."""

    head: str
    value: str = ""
    tail: str = ""
    interval: str = ""

    def said(self, label: str = "") -> str:
        if not self.value:
            return self.head
        interval = self.interval if self.interval == _NO_INTERVAL else f"{label}{self.interval}"
        return f"{self.head} {self.value}{self.tail} ({interval})"

    def against(self, other: Clause) -> str:
        if self.value and (self.head, self.tail) == (other.head, other.tail):
            return f"{self.said(INTERVAL)}, against {other.value} ({other.interval})"
        return f"in the first, {self.said(INTERVAL)}, and in the second, {other.said()}"


def in_words(name: str, term: Term, row: Mapping[str, float]) -> Clause:
    estimate, unit = row["estimate"], f" {term.unit}".rstrip()
    if isinf(estimate):
        return Clause(_separated(quoted(name), term, row))
    if term.effect in ("ratio", "tenth", "doubling"):
        value, interval = figures(row["effect"], row["effect_low"], row["effect_high"], 1.0)
        return Clause(f"{term.favoured} is", value, " times as likely", interval)
    if term.effect == "exponential" and (is_clear(row) or (isnan(row["low"]) and estimate)):
        half, low, high = (log(2) / abs(row[column]) for column in ("estimate", "low", "high"))
        value, interval = figures(half, low, high, inf)
        measure, change = term.favoured.removeprefix("a "), "halves" if estimate > 0 else "doubles"
        if not unit:
            return Clause(f"a node's pull {change} as the {measure} grows by", value, "", interval)
        tail = "" if measure == "distance" else f" of {measure}"
        return Clause(f"a node's pull {change} every", f"{value}{unit}", tail, interval)
    if term.effect == "gaussian" and row["low"] > 0:
        value, interval = figures(row["effect"], row["effect_low"], row["effect_high"], inf)
        head = f"a node's pull falls with {term.favoured} on a Gaussian scale of"
        return Clause(head, f"{value}{unit}", "", interval)
    if term.effect == "power":  # an exponent says little to a newcomer, and can have either sign
        ratio, low, high = (effect_of("doubling", -row[column]) for column in ("estimate", "high", "low"))
        value, interval = figures(ratio, low, high, 1.0)
        head = f"a node at twice the {term.favoured.removeprefix('a ')} is"
        return Clause(head, value, " times as likely", interval)
    value, interval = figures(estimate, row["low"], row["high"], 0.0)
    if is_clear(row):
        way = "follow" if estimate > 0 else "go against"
        return Clause(f"the steps {way} {quoted(name)}, with a coefficient of", value, "", interval)
    return Clause("its coefficient is", value, "", interval)


def _separated(name: str, term: Term, row: Mapping[str, float]) -> str:
    up = row["estimate"] > 0
    bound = row["low" if up else "high"]
    said = f"the steps {'follow' if up else 'avoid'} {name} as far as they can"
    if isinf(bound):
        return f"{said}, but are too few to bound its effect"
    side = "at least" if up else "at most"
    if term.effect in ("ratio", "tenth", "doubling"):
        return f"{said}: {term.favoured} is {side} {digits(effect_of(term.effect, bound), 2)} times as likely"
    return f"{said}: its coefficient is {side} {digits(bound, 2)}"


def figures(value: float, low: float, high: float, null: float) -> tuple[str, str]:
    """The value and its interval, with the fewest digits that tell the bounds apart, and from no effect."""
    if isnan(low):
        return digits(value, 2), _NO_INTERVAL
    low, high = sorted((low, high))
    marks = [x for x in (low, high, null) if not isinf(x)]
    needed = next((n for n in (2, 3) if len({digits(x, n) for x in marks}) == len(marks)), 4)
    return digits(value, needed), f"{digits(low, needed)} to {digits(high, needed)}"


def digits(value: float, significant: int) -> str:
    if not 1e-6 < abs(value) < 1e12:
        return f"{value:.{significant}g}"
    decimals = significant - 1 - floor(log10(abs(float(f"{value:.{significant}g}"))))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"
