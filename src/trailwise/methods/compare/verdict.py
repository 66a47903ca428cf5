"""What a comparison finds, in sentences."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.notes import Note, by_subject
from trailwise.methods.adjust.findings import Finding, columns_of
from trailwise.methods.adjust.pairs import Differences
from trailwise.methods.compare.adherences import Adherences
from trailwise.methods.compare.score import Scores
from trailwise.methods.contrast import Contrast, told
from trailwise.methods.fit.favourites import cautions, cautions_across
from trailwise.methods.fit.series import series_of
from trailwise.methods.phrases import (
    INTERVAL,
    ONLY_REFERENCES,
    SECOND_MODEL,
    coefficient,
    digits_for,
    quoted,
    rests_on,
    rounded,
    with_interval,
)
from trailwise.methods.trends.order import Order
from trailwise.methods.trends.verdict import Trend
from trailwise.network.network import Network
from trailwise.stats.permutation import LEVEL
from trailwise.stats.trend import Series

_SMALL_D, _LARGE_D = 0.2, 0.8  # Cohen's conventions


def verdict(
    across: Adherences, scores: Scores, order: Order | None, history: list[str]
) -> tuple[str, list[Note]]:
    """With notes on where the score disagrees. `history` names the hypotheses that are about it."""
    networks = {name: one.blocks.summary for name, one in across.specifications.items()}
    columns = scores.table["score"], scores.table["reference"], scores.pairs["cohens_d"]
    means, references, effects = (c.to_numpy().reshape(len(across.measurements), -1) for c in columns)
    lines, judged, notes = list[str | Contrast](), {}, dict[str, list[Note]]()
    for place, hypothesis in enumerate(across.measurements):
        if references[place].any():
            continue
        own = _OfHypothesis(across, hypothesis, networks)
        if np.isnan(own.pairs["p"]).all():
            lines.append(own.untested())
            continue
        judged[hypothesis] = own.judged
        if own.unchecked:
            lines.append(own.without_claim())
            continue
        course = order and own.trend(order).sentences()
        lines.append(course or own.disagreement() or own.contrast)
        if hypothesis in history and (course or (own.pairs["p"] < LEVEL).any()):
            lines += _cautions(hypothesis, across.findings[hypothesis])
        if not course:
            notes[hypothesis] = own.on_score(scores.options.closer, means[place], effects[place])
    return "\n".join([*told(lines), *rests_on(judged)]) or ONLY_REFERENCES, by_subject(notes)


def _cautions(hypothesis: str, findings: Mapping[Any, Finding | Note | None]) -> list[str]:
    """Networks also differ in history if their favourites differ in strength."""
    tested = {name: one for name, one in findings.items() if isinstance(one, Finding)}
    if not tested:
        return cautions({hypothesis: None})
    return cautions_across(
        hypothesis, {name: (one.coefficient, one.shuffles) for name, one in tested.items()}
    )


@dataclass(frozen=True, eq=False)
class _OfHypothesis:
    across: Adherences
    hypothesis: str
    networks: Mapping[Any, Network]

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

    @cached_property
    def contrast(self) -> Contrast:
        return Contrast(
            quoted(self.hypothesis), self.networks, self.pairs, self._figures, bool(self.adjusted)
        )

    @property
    def judged(self) -> float:
        """The share of the steps that had a say, in the networks that are compared."""
        found, measured = self.across.findings[self.hypothesis], self.across.measurements[self.hypothesis]
        names = [list(self.networks)[place] for place in self.contrast.tested]
        shares = [measured[name].judged_beside(found[name]) for name in names]
        return float(np.average(shares, weights=[self.networks[name].total for name in names]))

    @property
    def unchecked(self) -> Note | None:
        """Why popularity could not be allowed for, if that was asked."""
        reasons = (one for one in self.across.findings[self.hypothesis].values() if isinstance(one, Note))
        return None if self.adjusted else next(reasons, None)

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
            return f"Adherence to {quoted(self.hypothesis)}", values, ""
        aside = " (below 0, they avoid it)" if values.min() < -0.005 else ""
        return (
            f"Other things equal, the share of steps that follow {quoted(self.hypothesis)}{aside}",
            values,
            "",
        )

    def disagreement(self) -> str | None:
        """If no pair is clear, but one of the two models finds some."""
        if self.adjusted and not (self.pairs["p"] < LEVEL).any():
            share, fit = self.adjusted.share, self.adjusted.estimate
            votes = (share["p"] < LEVEL).astype(int) + (fit["p"] < LEVEL)
            if votes.any():
                return self._models_disagree(
                    self.contrast.widest(votes == votes.max()), fit, votes.max() == 2
                )
        return None

    def _models_disagree(self, pair: int, fit: Mapping[str, Floats], opposed: bool) -> str:
        contrast, (high, low) = self.contrast, self.contrast.ends(pair)
        gap, *bounds = (np.sign(low - high) * fit[column][pair] for column in ("difference", "low", "high"))
        figures = (
            f"{self._figures(high, low)}, but {SECOND_MODEL} puts the difference in its coefficient at "
            f"{coefficient(gap, *sorted(bounds))}"
        )
        one, other = contrast.places[high], contrast.places[low]
        if opposed:
            said = f"Whether the steps follow {contrast.idea} more {one} or {other} depends on the measure"
        elif len(contrast.tested) == 2:
            said = f"No clear difference in following {contrast.idea} between the steps {one} and {other}"
        else:
            said = f"No clear difference in following {contrast.idea}. Closest come those {one} and {other}"
        return f"{said}: {figures}.{contrast.left_out}"

    def without_claim(self) -> str:
        contrast = self.contrast
        high, low = contrast.ends(contrast.widest(~np.isnan(self.pairs["p"])))
        return (
            f"No verdict on {contrast.idea}. {self.unchecked} Between the steps {contrast.places[high]} and "
            f"{contrast.places[low]}, {self._figures(high, low)}, which may have another cause."
        )

    def untested(self) -> str:
        known, idea, places = np.flatnonzero(~np.isnan(self.values)), self.contrast.idea, self.contrast.places
        if len(known) > 1:
            high, low = known[np.argsort(-self.values[known], kind="stable")[[0, -1]]]
            return (
                f"Too few units for a verdict on {idea}: adherence is {rounded(self.values[high])} "
                f"{places[high]} and {rounded(self.values[low])} {places[low]}, with no interval."
            )
        reasons = [one.reason for one in self.across.measurements[self.hypothesis].values()]
        first = next(place for place, reason in enumerate(reasons) if reason)
        return f"No verdict on {idea}, as there is no estimate {places[first]}. {reasons[first]}"

    def _figures(self, high: int, low: int) -> str:
        a, b = np.triu_indices(len(self.networks), 1)
        pair = np.flatnonzero((a == min(high, low)) & (b == max(high, low)))[0]
        gap, *bounds = (np.sign(low - high) * self.pairs[c][pair] for c in ("difference", "low", "high"))
        bounds.sort()
        values = " against ".join(rounded(self.values[end], digits_for(*bounds)) for end in (high, low))
        measure = "the share that follow it" if self.adjusted else "adherence (0 is chance, 1 the hypothesis)"
        if self.adjusted and self.values[low] < -0.005:
            measure += " (below 0, they avoid it)"
        return f"{measure} is {values}, a difference of {with_interval(gap, bounds[0], bounds[1], INTERVAL)}"

    def on_score(self, closer: int, scores: Floats, effects: Floats) -> list[Note]:
        """Where the score orders two networks against the verdict, or sets apart two that it does not."""
        a, b = np.triu_indices(len(scores), 1)
        lead = closer * (scores[a] - scores[b])
        reversal = ~(np.abs(effects) < _SMALL_D)  # also where the runs do not vary, and there is no d
        apart = (np.abs(effects) >= _LARGE_D) & (lead != 0)
        for pairs in (self.pairs, self.across.pairs[self.hypothesis]):
            reversal &= (pairs["p"] < LEVEL) & (lead * pairs["difference"] < 0)
            apart &= pairs["p"] >= LEVEL
        if not (reversal | apart).any():
            return []
        pair = int(np.argmax(np.where(reversal if reversal.any() else apart, np.abs(lead), -1)))
        ends = (a[pair], b[pair]) if lead[pair] > 0 else (b[pair], a[pair])
        networks, digits = [list(self.networks.values())[end] for end in ends], digits_for(0, abs(lead[pair]))
        note = Note(
            "score_disagrees",
            first=self.contrast.places[ends[0]],
            second=self.contrast.places[ends[1]],
            scores=" against ".join(rounded(scores[end], digits) for end in ends),
            density=" against ".join(f"{one.counts.size / one.size:,.1f}" for one in networks),
            volume=" against ".join(f"{one.total / one.size:,.1f}" for one in networks),
        )
        return [note]
