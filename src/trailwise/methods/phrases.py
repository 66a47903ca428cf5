"""Numbers as a verdict gives them."""

from math import ceil, isnan, log10

ONLY_REFERENCES = "No verdict: every hypothesis is made from the steps being scored."


def digits_for(low: float, high: float) -> int:
    """Two decimals, or enough to tell the bounds apart, and from 0."""
    least = min((gap for gap in (high - low, 2 * abs(low), 2 * abs(high)) if gap > 1e-9), default=1)
    return min(4, max(2, ceil(-log10(least))))


def rounded(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}"


def with_interval(value: float, low: float, high: float) -> str:
    if isnan(low):
        return f"{rounded(value)} (no interval)"
    digits = digits_for(low, high)
    return f"{rounded(value, digits)} ({rounded(low, digits)} to {rounded(high, digits)})"
