"""Findings in plain sentences."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import ceil, isnan, log10

from trailwise.methods.adherence.measure import Measure

ONLY_REFERENCES = "No verdict: every hypothesis is made from the steps being scored."


def digits_for(low: float, high: float) -> int:
    """Two decimals, or enough to tell the bounds apart, and from 0."""
    least = min((gap for gap in (high - low, 2 * abs(low), 2 * abs(high)) if gap > 1e-9), default=1)
    return min(4, max(2, ceil(-log10(least))))


def figure(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}"


def with_interval(value: float, low: float, high: float) -> str:
    if isnan(low):
        return f"{figure(value)} (no interval)"
    digits = digits_for(low, high)
    return f"{figure(value, digits)} ({figure(low, digits)} to {figure(high, digits)})"


def once_each(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """The notes of each hypothesis, after the names of all that have the same to say."""
    owners: dict[str, dict[str, None]] = {}
    for name, own in notes.items():
        for note in own:
            owners.setdefault(note, {})[name] = None
    return [f"{', '.join(names)}: {note}" for note, names in owners.items()]


def of_adherence(measures: Mapping[str, Measure]) -> str:
    lines, withheld = [], dict[str, list[str]]()
    for name, measure in measures.items():
        if measure.reference:
            continue
        if (found := measure.estimate) is None:
            withheld.setdefault(measure.reason, []).append(name)
            continue
        amount = f"adherence {with_interval(found.value, found.low, found.high)}"
        if isnan(found.low):
            lines.append(f"Too few units for a verdict on {name}: {amount}.")
        elif found.low > 1 + 1e-9:
            lines.append(f"The steps follow {name}, even more than it predicts: {amount}.")
        elif found.low > 0 or found.high < 0:
            lines.append(f"The steps {'follow' if found.low > 0 else 'go against'} {name}: {amount}.")
        else:
            lines.append(f"No clear difference from chance for {name}: {amount}.")
    lines += [
        f"Cannot estimate adherence to {' or '.join(names)}. {reason}" for reason, names in withheld.items()
    ]
    return "\n".join(lines) or ONLY_REFERENCES
