"""Numbers as a verdict gives them."""

from collections.abc import Mapping, Sequence
from math import ceil, isinf, isnan, log10

ONLY_REFERENCES = "No verdict: every hypothesis is made from the steps being scored."
INTERVAL = "95% interval "  # before the first bounds that a sentence gives
SECOND_MODEL = "a second model, in which the drivers multiply,"  # that of fit
NEARLY_ALL = 0.95  # of the steps; a verdict that rests on fewer says so


def digits_for(low: float, high: float) -> int:
    """Two decimals, or enough to tell the bounds apart, and from 0."""
    least = min((gap for gap in (high - low, 2 * abs(low), 2 * abs(high)) if gap > 1e-9), default=1)
    return min(4, max(2, ceil(-log10(least))))


def rounded(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}"


def with_interval(value: float, low: float, high: float, label: str = "") -> str:
    if isnan(low):
        return f"{rounded(value)} (no interval)"
    digits = digits_for(low, high)
    return f"{rounded(value, digits)} ({label}{rounded(low, digits)} to {rounded(high, digits)})"


def quoted(name: str) -> str:
    """The name of a hypothesis. A plain word gets quotes, which set it off from the sentence."""
    return name if name.endswith(")") else f'"{name}"'


def listed(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else items[0]


def node_in_words(label: object, names: Mapping[str, str]) -> str:
    """Its name, if it has one. A bare number would read as one of the figures."""
    return names.get(str(label)) or (label if isinstance(label, str) else f"node {label}")


def percents(*shares: float) -> list[str]:
    """Whole percents, or with the decimals that keep them from reading as 0 or 100."""
    edges = [edge for share in shares for edge in (abs(share), 1 - share) if edge > 1e-9]
    digits = min(3, max(0, ceil(-log10(min(edges, default=1)) - 2)))
    return [f"{share:z.{digits}%}" for share in shares]


def coefficient(value: float, low: float, high: float) -> str:
    """It has units of its own, and under separation it is infinite."""
    if isinf(low) and isinf(high):
        return "any size"
    if isinf(low) or isinf(high):
        return f"at least {low:.3g}" if isinf(high) else f"at most {high:.3g}"
    return f"{value:.3g} ({low:.3g} to {high:.3g})"


def rests_on(judged: Mapping[str, float]) -> list[str]:
    """A line for the hypotheses that too small a share of the steps could judge."""
    few = {name: f"{100 * share:.2g}%" for name, share in judged.items() if share < NEARLY_ALL}
    if not few:
        return []
    if len(few) == len(judged) and max(judged.values()) - min(judged.values()) < 0.01:
        least = few[min(few, key=judged.__getitem__)]
        return [f"This rests on {least} of the steps; the notes say which are left out."]
    (name, share), *others = few.items()
    rest = "".join(f", on {text} for {quoted(other)}" for other, text in others)
    return [f"This rests on {share} of the steps for {quoted(name)}{rest}; the notes say which are left out."]
