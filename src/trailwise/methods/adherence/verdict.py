"""What adherence finds, in sentences."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from math import isnan

from trailwise.core.notes import Note
from trailwise.methods.adherence.measure import Measurement
from trailwise.methods.adjust.findings import Finding, Findings
from trailwise.methods.fit.favourites import cautions
from trailwise.methods.phrases import (
    INTERVAL,
    ONLY_REFERENCES,
    SECOND_MODEL,
    coefficient,
    listed,
    quoted,
    rests_on,
    with_interval,
)
from trailwise.stats.intervals import Estimate
from trailwise.stats.permutation import LEVEL


def verdict(measurements: Mapping[str, Measurement], findings: Findings, history: Collection[str]) -> str:
    """`history` names the hypotheses that are about it."""
    lines, idle, withheld, judged = [], [], dict[object, list[str]](), {}
    for name, measurement in measurements.items():
        if measurement.reference:
            continue
        found, finding = measurement.estimate, findings.get(name)
        if isinstance(finding, Finding):
            if line := _adjusted(quoted(name), found, finding):
                lines.append(line)
            else:
                idle.append(quoted(name))
        elif found is None:
            withheld.setdefault(measurement.reason, []).append(quoted(name))
            continue
        else:
            lines.append(_plain(quoted(name), found, finding))
        judged[name] = measurement.judged_beside(finding)
    if idle:
        lines.append(
            f"Other things equal, there is no clear sign that the steps follow {listed(idle, 'or')}."
        )
    lines += [f"Cannot estimate adherence to {listed(names, 'or')}. {why}" for why, names in withheld.items()]
    lines += cautions({name: None for name in history if name in judged and not findings})
    return "\n".join([*lines, *rests_on(judged)]) or ONLY_REFERENCES


def _plain(idea: str, found: Estimate, unchecked: Note | None) -> str:
    """`unchecked` says why popularity could not be allowed for, if that was asked."""
    amount = with_interval(found.value, found.low, found.high, INTERVAL)
    amount = f"adherence is {amount}, where 0 is chance and 1 is the hypothesis"
    if isnan(found.low):
        return f"Too few units for a verdict on {idea}: {amount}."
    if found.low <= 0 <= found.high:
        return f"No clear difference from chance for {idea}: {amount}."
    if unchecked:
        return f"No verdict on {idea}: {amount}, but something else may be the cause. {unchecked}"
    if found.high < 0:
        return f"The steps go against {idea}: {amount}."
    return f"The steps follow {idea}{_beyond(found.low)}: {amount}."


def _beyond(low: float) -> str:
    return ", even more than it predicts" if low > 1 + 1e-9 else ""


def _adjusted(idea: str, found: Estimate | None, finding: Finding) -> str | None:
    """None if neither model finds anything."""
    share, fit = finding.share.columns(), finding.coefficient.columns()
    amount = with_interval(share["estimate"], share["low"], share["high"], INTERVAL)
    if finding.columns["p"] < LEVEL and share["estimate"] < 0:
        return (
            f"The steps go against {idea}: other things equal, its share of them is {amount}, where 0 would "
            "be chance."
        )
    if finding.columns["p"] < LEVEL:
        beyond = _beyond(min(found.low, share["low"])) if found else ""
        return f"The steps follow {idea}{beyond}: other things equal, the share of them that do is {amount}."
    clear = [one["p"] < LEVEL for one in (share, fit)]
    if not any(clear):
        return None
    if all(clear) and share["estimate"] * fit["estimate"] > 0:  # so it is the shuffles that it fails
        return (
            f"No clear sign that the past counts in {idea}. Its share of the steps is {amount}, but stable "
            "favourites would give that too, as the same steps in a random order do."
        )
    opening = (
        f"Whether the steps follow {idea} depends on the measure"
        if all(clear)
        else f"No clear finding on {idea}"
    )
    return (
        f"{opening}: its share of the steps is {amount}, but {SECOND_MODEL} puts its coefficient "
        f"at {_coefficient(fit)}."
    )


def _coefficient(row: Mapping[str, float]) -> str:
    return coefficient(row["estimate"], row["low"], row["high"])
