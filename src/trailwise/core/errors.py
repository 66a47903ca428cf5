"""The one error root, and the checks and phrases that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from math import inf
from numbers import Integral, Real
from typing import SupportsFloat


class TrailwiseError(Exception):
    """Any error that a user can cause. The message names the value and the fix.

    Examples
    --------
    >>> try:
    ...     tw.select_order(tw.read_paths([list("abcab")]), max_order=1)
    ... except tw.TrailwiseError as error:
    ...     print(error)
    max_order must be a whole number from 2 to 20, not 1.
    """


def examples(values: Iterable[object], most: int = 3) -> str:
    """The first few values, quoted, for a message or a note."""
    first = list(islice(values, most + 1))
    return ", ".join(repr(str(value)[:60]) for value in first[:most]) + (
        " and more" if len(first) > most else ""
    )


def counted(amount: SupportsFloat, noun: str) -> str:
    """A number with its noun: "1 step", "2,500 steps"."""
    number = float(amount)
    digits = f"{number:,.0f}" if number == round(number) else f"{number:,.2f}"
    return f"{digits} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """A share that never reads as none or all unless it is."""
    return "under 0.1%" if 0 < share < 0.001 else "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def unknown(kind: str, name: object, known: Iterable[str], fix: str = "") -> TrailwiseError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_lower = {option.lower(): option for option in known}
    nearest = get_close_matches(str(name).lower()[:200], by_lower, n=1)
    sentences = [
        f"Unknown {kind} {str(name)[:200]!r}.",
        f"Did you mean {by_lower[nearest[0]]!r}?" if nearest else "",
        f"Choose from {examples(by_lower.values(), 25)}." if by_lower else "",
        fix,
    ]
    return TrailwiseError(" ".join(filter(None, sentences)))


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise unknown(option, value, choices)


def check_whole(option: str, value: object, least: int = 0, most: float = inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"from {least:,} up" if most == inf else f"from {least:,} to {most:,.0f}"
        raise TrailwiseError(f"{option} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_positive(option: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < inf:
        raise TrailwiseError(f"{option} must be a finite number above 0, not {value!r}.")
    return float(value)
