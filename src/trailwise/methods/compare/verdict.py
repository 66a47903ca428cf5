"""What a comparison finds, in sentences."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.notes import Note
from trailwise.methods.adjust.findings import Finding, columns_of
from trailwise.methods.adjust.pairs import Differences
from trailwise.methods.compare.adherences import Adherences
from trailwise.methods.compare.score import Scores
from trailwise.methods.fit.favourites import cautions, cautions_across
from trailwise.methods.fit.series import series_of
from trailwise.methods.inputs import MANY_SELF_STEPS
from trailwise.methods.phrases import (
    ONLY_REFERENCES,
    UNADJUSTED,
    coefficient,
    digits_for,
    rounded,
    why_unadjusted,
    with_interval,
)
from trailwise.methods.trends.order import Order
from trailwise.methods.trends.verdict import Trend
from trailwise.stats.trend import Series

_SMALL_D, _LARGE_D = 0.2, 0.8  # Cohen's conventions


def verdict(across: Adherences, scores: Scores, order: Order | None, history: list[str]) -> str:
    """`history` names the hypotheses that are about it."""
    names, lines = list(across.specifications), list[str]()
    columns = scores.table["score"], scores.table["reference"], scores.pairs["cohens_d"]
    means, references, effects = (c.to_numpy().reshape(len(across.measurements), -1) for c in columns)
    a, b = np.triu_indices(len(names), 1)
    unadjusted = {}
    for place, hypothesis in enumerate(across.measurements):
        if references[place].any():
            continue
        contrast = _Contrast(across, hypothesis, names, a, b, means[place], scores.options.closer)
        course = order and contrast.trend(order).sentences()
        headline = course or contrast.headline()
        if reason := contrast.why_unadjusted():
            headline, unadjusted[hypothesis] = f"{UNADJUSTED} {headline}", reason
        lines.append(headline)
        if hypothesis in history and (course or (contrast.pairs["p"] < 0.05).any()):
            lines += _cautions(hypothesis, across.findings[hypothesis])
        if not course and (disagreement := contrast.disagreement(effects[place])):
            lines.append(disagreement)
    return "\n".join([*lines, *why_unadjusted(unadjusted)]) or ONLY_REFERENCES


def _cautions(hypothesis: str, findings: Mapping[Any, Finding | Note | None]) -> list[str]:
    """Networks also differ in history if their favourites differ in strength."""
    tested = {name: one for name, one in findings.items() if isinstance(one, Finding)}
    if not tested:
        return cautions({hypothesis: None})
    return cautions_across(
        hypothesis, {name: (one.coefficient, one.shuffles) for name, one in tested.items()}
    )


@dataclass(frozen=True, eq=False)
class _Contrast:
    """What the pairs (a, b) of networks show about one hypothesis."""

    across: Adherences
    hypothesis: str
    names: list[Any]
    a: np.typing.NDArray[np.intp]
    b: np.typing.NDArray[np.intp]
    scores: Floats
    closer: int

    @cached_property
    def adjusted(self) -> Differences | None:
        found = self.across.adjusted_pairs.get(self.hypothesis)
        return found if found and found.tested else None

    @cached_property
    def values(self) -> Floats:
        """Each network's share or, unadjusted, its adherence."""
        if self.adjusted:
            return np.array(
                [columns_of(one)["share"] for one in self.across.findings[self.hypothesis].values()]
            )
        return np.array(
            [one.columns["adherence"] for one in self.across.measurements[self.hypothesis].values()]
        )

    @cached_property
    def pairs(self) -> Mapping[str, Floats]:
        if self.adjusted:
            return self.adjusted.share | {"p": self.adjusted.p}
        return self.across.pairs[self.hypothesis]

    def why_unadjusted(self) -> Note | None:
        """If plain adherence has to decide in place of the two models."""
        if self.adjusted or np.isnan(self.pairs["p"]).all():
            return None
        reasons = (one for one in self.across.findings[self.hypothesis].values() if isinstance(one, Note))
        return next(reasons, None)

    def trend(self, order: Order) -> Trend:
        units = [specification.unit for specification in self.across.specifications.values()]
        if self.adjusted:
            findings = self.across.findings[self.hypothesis].values()
            known = [one if isinstance(one, Finding) else None for one in findings]
            shares = [one.share if one else None for one in known]
            coefficients = [one.coefficient if one else None for one in known]
            measures = {
                "the share": series_of(shares, units),
                "the coefficient in fit": series_of(coefficients, units),
            }
        else:
            estimates = [one.estimate for one in self.across.measurements[self.hypothesis].values()]
            measures = {"adherence": [Series.of(estimates, units)]}
        return Trend(order, measures, self.pairs, self._quote)

    def _quote(self, values: Floats) -> tuple[str, Floats, str]:
        if not self.adjusted:
            return f"Adherence to {self.hypothesis}", values, ""
        aside = " (below 0, they avoid it)" if values.min() < -0.005 else ""
        return f"Other things equal, the share of steps that follow {self.hypothesis}{aside}", values, ""

    def headline(self) -> str:
        p, gap, idea = self.pairs["p"], np.abs(self.pairs["difference"]), self.hypothesis
        tested, clear = ~np.isnan(p), p < 0.05
        if not tested.any():
            return self._untested()
        left = "" if tested.all() else " Networks without an interval are left out; the notes say why."
        if not clear.any() and (disagreement := self._models_disagree()):
            return disagreement + left
        if not clear.any():
            pair = int(np.argmax(np.where(tested, gap, -1)))
            high, low, figures = self._pair(pair)
            if len(p) == 1:
                return f"No clear difference between {high} and {low} in following {idea}: {figures}."
            furthest = f"{high} and {low} are furthest apart: {figures}."
            return f"No clear difference in following {idea}; {furthest}{self._by_chance(pair)}{left}"
        best = np.nanargmax(self.values)
        own = (self.a == best) | (self.b == best)
        if len(p) > 1 and clear[own].all():
            high, low, figures = self._pair(int(np.argmin(np.where(own, gap, np.inf))))
            return f"{high} follows {idea} most, ahead of {low}: {figures}."
        high, low, figures = self._pair(int(np.argmax(np.where(clear, gap, -1))))
        count = f" Clear differences: {clear.sum():,} of {tested.sum():,} pairs." if len(p) > 1 else ""
        return f"{high} follows {idea} more than {low}: {figures}.{count}{left}"

    def _by_chance(self, pair: int) -> str:
        """Intervals, unlike p, are not adjusted for the number of pairs."""
        p = self.pairs["p"]
        measures = [self.adjusted.share, self.adjusted.estimate] if self.adjusted else [self.pairs]
        if not any(
            all(sign * one[end][pair] > 0 for one in measures) for sign, end in ((1, "low"), (-1, "high"))
        ):
            return ""
        tested = np.count_nonzero(~np.isnan(p))
        return f" One of {tested:,} pairs can differ so by chance (adjusted p {p[pair]:.2f})."

    def _models_disagree(self) -> str:
        """Of the furthest pair that both models find clear, or else one of them."""
        if not self.adjusted:
            return ""
        votes = np.sum([one["p"] < 0.05 for one in (self.adjusted.share, self.adjusted.estimate)], axis=0)
        if not votes.any():
            return ""
        pair = int(np.argmax(np.where(votes == votes.max(), np.abs(self.pairs["difference"]), -1)))
        high, low, figures = self._pair(pair)
        sign = -1 if self.pairs["difference"][pair] < 0 else 1
        gap, *bounds = (sign * self.adjusted.estimate[c][pair] for c in ("difference", "low", "high"))
        figures += f"; the coefficients in fit differ by {coefficient(gap, *sorted(bounds))}"
        if votes[pair] == 2:
            return (
                f"Whether {high} or {low} follows {self.hypothesis} more depends on the measure: {figures}."
            )
        unclear = f"No clear difference between {high} and {low} in following {self.hypothesis}"
        return f"{unclear}: {figures}.{self._by_chance(pair)}"

    def disagreement(self, effects: Floats) -> str:
        """Where the score orders two networks against adherence, or splits two that adherence does not."""
        plain = self.across.pairs[self.hypothesis]
        p, lead = plain["p"], self.closer * (self.scores[self.a] - self.scores[self.b])
        against = (lead * plain["difference"] < 0) & ~(np.abs(effects) < _SMALL_D)
        reversal, apart = against & (p < 0.05), (p >= 0.05) & (lead != 0) & (np.abs(effects) >= _LARGE_D)
        reversal &= (self.pairs["p"] < 0.05) & (lead * self.pairs["difference"] < 0)
        apart &= self.pairs["p"] >= 0.05
        if not (reversal | apart).any():
            return ""
        pair = int(np.argmax(np.where(reversal if reversal.any() else apart, np.abs(lead), -1)))
        ends = (self.a[pair], self.b[pair])[:: 1 if lead[pair] > 0 else -1]
        first, second = (self.names[end] for end in ends)
        digits = digits_for(0, abs(lead[pair]))
        scores = " against ".join(rounded(self.scores[end], digits) for end in ends)
        said = "The score orders them the other way" if reversal.any() else "The score differs all the same"
        if len(p) > 1:
            said = "The score reverses a clear pair" if reversal.any() else "The score splits an unclear pair"
        return f"{said}, {first} closer than {second} ({scores}): {self._causes(first, second)}."

    def _causes(self, *names: Any) -> str:
        networks = [self.across.specifications[name].blocks.summary for name in names]
        density = " against ".join(f"{n.counts.size / n.size:,.1f}" for n in networks)
        volume = " against ".join(f"{n.total / n.size:,.1f}" for n in networks)
        stays = [self.across.uncounted_self_steps[name] for name in names]
        causes = f"density ({density} edges a node) and volume ({volume} steps a node)"
        if max(stays) > MANY_SELF_STEPS:
            causes += f", and counts self-steps ({stays[0]:.0%} against {stays[1]:.0%})"
        return f"unlike adherence, it moves with {causes}"

    def _untested(self) -> str:
        known = np.flatnonzero(~np.isnan(self.values))
        if len(known) > 1:
            high, low = known[np.argsort(-self.values[known], kind="stable")[[0, -1]]]
            return (
                f"Too few units for a verdict on {self.hypothesis}: adherence {rounded(self.values[high])} "
                f"for {self.names[high]} against {rounded(self.values[low])} for {self.names[low]}, with no "
                "interval."
            )
        name, found = next(
            item for item in self.across.measurements[self.hypothesis].items() if item[1].reason
        )
        return f"No verdict on {self.hypothesis}, as there is no estimate for {name}. {found.reason}"

    def _pair(self, pair: int) -> tuple[Any, Any, str]:
        """The network that follows more, the other, and their figures."""
        high, low = self.a[pair], self.b[pair]
        gap, *bounds = (float(self.pairs[column][pair]) for column in ("difference", "low", "high"))
        if gap < 0:
            high, low, gap, bounds = low, high, -gap, [-bounds[1], -bounds[0]]
        values = " against ".join(rounded(self.values[end], digits_for(*bounds)) for end in (high, low))
        if self.adjusted:
            values = f"other things equal, a share of {values}"
        return self.names[high], self.names[low], f"{values}, difference {with_interval(gap, *bounds)}"
