"""What adherence finds, in sentences."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from math import isnan, nan

from trailwise.core.notes import Note
from trailwise.methods.adherence.measure import Measurement
from trailwise.methods.adjust.findings import Finding, Findings
from trailwise.methods.fit.favourites import cautions
from trailwise.methods.phrases import (
    ONLY_REFERENCES,
    UNADJUSTED,
    coefficient,
    rests_on,
    why_unadjusted,
    with_interval,
)
from trailwise.stats.intervals import Estimate


def verdict(measurements: Mapping[str, Measurement], findings: Findings, history: Collection[str]) -> str:
    """`history` names the hypotheses that are about it."""
    lines, withheld, unadjusted = [], dict[object, list[str]](), dict[str, Note]()
    for name, measurement in measurements.items():
        if measurement.reference:
            continue
        found, finding = measurement.estimate, findings.get(name)
        if isinstance(finding, Finding):
            lines.append(_adjusted(name, found, finding))
        elif found is None:
            withheld.setdefault(measurement.reason, []).append(name)
        elif isnan(found.low):
            lines.append(f"Too few units for a verdict on {name}: {_amount(found)}.")
        elif finding is None:
            lines.append(_plain(name, found))
        else:
            lines.append(f"{UNADJUSTED} {_plain(name, found)}")
            unadjusted[name] = finding
    for reason, names in withheld.items():
        lines.append(f"Cannot estimate adherence to {' or '.join(names)}. {reason}")
    lines += cautions({name: None for name in history if not isinstance(findings.get(name), Finding)})
    judged = {
        name: one.judged_beside(findings.get(name))
        for name, one in measurements.items()
        if not one.reference and name not in withheld.get(one.reason, [])
    }
    return "\n".join([*lines, *rests_on(judged), *why_unadjusted(unadjusted)]) or ONLY_REFERENCES


def _amount(found: Estimate) -> str:
    return f"adherence {with_interval(found.value, found.low, found.high)}"


def _claim(name: str, follows: bool, low: float) -> str:
    if not follows:
        return f"The steps go against {name}"
    return f"The steps follow {name}" + (", even more than it predicts" if low > 1 + 1e-9 else "")


def _plain(name: str, found: Estimate) -> str:
    if found.low > 0 or found.high < 0:
        return f"{_claim(name, found.low > 0, found.low)}: {_amount(found)}."
    return f"No clear difference from chance for {name}: {_amount(found)}."


def _adjusted(name: str, found: Estimate | None, finding: Finding) -> str:
    share, fit = finding.share.columns(), finding.coefficient.columns()
    figures = (
        f"other things equal, a share of {with_interval(share['estimate'], share['low'], share['high'])}"
    )
    low, high = (found.low, found.high) if found else (nan, nan)
    if found:
        figures = f"{_amount(found)}; {figures}"
    if finding.columns["p"] < 0.05:
        return f"{_claim(name, share['estimate'] > 0, min(low, share['low']))}: {figures}."
    clear = [one["p"] < 0.05 for one in (share, fit)]
    if all(clear) and share["estimate"] * fit["estimate"] > 0:  # so it is the shuffles that it fails
        return (
            f"No clear sign that the past counts in {name}: {figures}. Stable favourites would give that "
            "too, as the same steps in a random order do."
        )
    if any(clear):
        figures += f", but a coefficient in fit of {coefficient(fit['estimate'], fit['low'], fit['high'])}"
        if all(clear):
            return f"Whether the steps follow {name} depends on the measure: {figures}."
        return f"No clear finding on {name}: {figures}."
    if low > 0 or high < 0:
        return f"No clear effect of {name} beyond popularity and any other hypotheses: {figures}."
    return f"No clear difference from chance for {name}: {figures}."
