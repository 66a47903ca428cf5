"""Adherence across the networks of a comparison: its columns, its pairs, and the verdict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.recipes.basic import uniform
from trailwise.hypotheses.scope import Scope
from trailwise.methods import inputs
from trailwise.methods.adherence.estimate import differences
from trailwise.methods.adherence.measure import Measure, measure
from trailwise.methods.adherence.question import Question
from trailwise.methods.adherence.verdicts import ONLY_REFERENCES, digits_for, figure, once_each, with_interval

_MANY_STAYS = 0.1
_SMALL_D, _LARGE_D = 0.2, 0.8


def check_baseline(question: Question, scope: Scope) -> None:
    """A faulty option is an error, where a hypothesis that adherence cannot take only gets a reason."""
    if question.baseline != uniform():
        with inputs.about("The baseline"):
            question.baseline.belief(scope.given(question.baseline.contexts))


@dataclass(frozen=True, eq=False)
class Between:
    questions: Mapping[Any, Question]
    measures: Mapping[str, Mapping[Any, Measure]]  # by hypothesis, then network
    pairs: Mapping[str, Mapping[str, Floats]]  # by hypothesis, then column
    stays: Mapping[Any, float]  # the share of self-steps that the score counts and adherence does not

    @classmethod
    def of(
        cls, questions: Mapping[Any, Question], staying: Mapping[Any, float], named: Mapping[str, Hypothesis]
    ) -> Between:
        """`staying` is the share of self-steps among those that the score counted."""
        found, stays = {}, {}
        for name, question in questions.items():
            found[name] = measure(question, named, alone=False)
            question.forget()
            stays[name] = 0.0 if all(map(question.stays, named.values())) else staying[name]
        measures = {h: {name: found[name][h] for name in questions} for h in named}
        units = [question.unit for question in questions.values()]
        pairs = {h: differences([m.estimate for m in own.values()], units) for h, own in measures.items()}
        return cls(questions, measures, pairs, stays)

    def joined(self, table: pd.DataFrame, pairs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The score's tables, by hypothesis and then by network or pair, with adherence's columns."""
        rows = [m.columns for own in self.measures.values() for m in own.values()]
        own = list(self.pairs.values())
        scores = {name: table[name].array for name in table.columns}
        reference = {"reference": scores.pop("reference")}
        adherence = {column: np.array([row[column] for row in rows]) for column in rows[0]}
        gaps = {column: np.concatenate([found[column] for found in own]) for column in own[0]}
        effects = {name: pairs[name].array for name in pairs.columns}
        return pd.DataFrame(scores | adherence | reference), pd.DataFrame(effects | gaps)

    def settings(self) -> dict[str, Any]:
        first, units = next(iter(self.questions.values())), {q.unit for q in self.questions.values()}
        loops = "auto" if first.loops is None else first.loops
        return {
            "baseline": repr(first.baseline),
            "loops": loops,
            "unit": first.unit if len(units) == 1 else None,
        }

    def notes(self, network: Any) -> list[str]:
        notes = [note for note in self.questions[network].notes if note.startswith("The baseline")]
        return notes + once_each({h: own[network].remarks for h, own in self.measures.items()})

    def stay_notes(self) -> list[str]:
        least, most = (f"{pick(self.stays.values()):.0%}" for pick in (min, max))
        share = most if least == most else f"from {least} to {most}"
        note = (
            f"Self-steps are {share} of the steps. The score counts them and adherence does not; "
            "loops=False (--no-loops) drops them from both."
        )
        return [note] if max(self.stays.values()) > _MANY_STAYS else []

    def verdict(self, table: pd.DataFrame, pairs: pd.DataFrame, closer: int) -> str:
        """`closer` is 1 if a higher score is closer, -1 if a lower is, and 0 if that is not known."""
        size, lines = len(self.questions), list[str]()
        columns = table["score"], table["reference"], pairs["cohens_d"]
        scores, references, effects = (c.to_numpy().reshape(len(self.measures), -1) for c in columns)
        for place, name in enumerate(self.measures):
            if not references[place].any():
                values = np.array([m.columns["adherence"] for m in self.measures[name].values()])
                a, b = np.triu_indices(size, 1)
                finding = _Finding(self, name, list(self.questions), values, a, b, scores[place], closer)
                lines += filter(None, [finding.headline(), finding.dissent(effects[place])])
        return "\n".join(lines) or ONLY_REFERENCES


@dataclass(frozen=True, eq=False)
class _Finding:
    """What the pairs (a, b) of networks show about one hypothesis."""

    between: Between
    hypothesis: str
    names: list[Any]
    values: Floats
    a: np.typing.NDArray[np.intp]
    b: np.typing.NDArray[np.intp]
    scores: Floats
    closer: int

    @property
    def pairs(self) -> Mapping[str, Floats]:
        return self.between.pairs[self.hypothesis]

    def headline(self) -> str:
        p, gap, idea = self.pairs["p"], np.abs(self.pairs["difference"]), self.hypothesis
        tested, clear = ~np.isnan(p), p < 0.05
        if not tested.any():
            return self._untested()
        left = "" if tested.all() else " Networks without an interval are left out; the notes say why."
        if not clear.any():
            pair = int(np.argmax(np.where(tested, gap, -1)))
            high, low, figures = self._pair(pair)
            if len(p) == 1:
                return f"No clear difference between {high} and {low} in following {idea}: {figures}."
            furthest = f"{high} and {low} are furthest apart: {figures}."
            if self.pairs["low"][pair] * self.pairs["high"][pair] > 0:
                furthest += (
                    f" One of {tested.sum():,} pairs can differ so by chance (adjusted p {p[pair]:.2f})."
                )
            return f"No clear difference in following {idea}; {furthest}{left}"
        best = np.nanargmax(self.values)
        own = (self.a == best) | (self.b == best)
        if len(p) > 1 and clear[own].all():
            high, low, figures = self._pair(int(np.argmin(np.where(own, gap, np.inf))))
            return f"{high} follows {idea} most, ahead of {low}: {figures}."
        high, low, figures = self._pair(int(np.argmax(np.where(clear, gap, -1))))
        count = f" Clear differences: {clear.sum():,} of {tested.sum():,} pairs." if len(p) > 1 else ""
        return f"{high} follows {idea} more than {low}: {figures}.{count}{left}"

    def dissent(self, effects: Floats) -> str:
        """Where the score orders two networks against adherence, or splits two that adherence does not."""
        p, lead = self.pairs["p"], self.closer * (self.scores[self.a] - self.scores[self.b])
        against = (lead * self.pairs["difference"] < 0) & ~(np.abs(effects) < _SMALL_D)
        reversal, apart = against & (p < 0.05), (p >= 0.05) & (lead != 0) & (np.abs(effects) >= _LARGE_D)
        if not (reversal | apart).any():
            return ""
        pair = int(np.argmax(np.where(reversal if reversal.any() else apart, np.abs(lead), -1)))
        ends = (self.a[pair], self.b[pair])[:: 1 if lead[pair] > 0 else -1]
        first, second = (self.names[end] for end in ends)
        digits = digits_for(0, abs(lead[pair]))
        scores = " against ".join(figure(self.scores[end], digits) for end in ends)
        said = "The score orders them the other way" if reversal.any() else "The score differs all the same"
        if len(p) > 1:
            said = "The score reverses a clear pair" if reversal.any() else "The score splits an unclear pair"
        return f"{said}, {first} closer than {second} ({scores}): {self._causes(first, second)}."

    def _causes(self, *names: Any) -> str:
        networks = [self.between.questions[name].network for name in names]
        density = " against ".join(f"{n.counts.size / n.size:,.1f}" for n in networks)
        volume = " against ".join(f"{n.total / n.size:,.1f}" for n in networks)
        stays = [self.between.stays[name] for name in names]
        causes = f"density ({density} edges a node) and volume ({volume} steps a node)"
        if max(stays) > _MANY_STAYS:
            causes += f", and counts self-steps ({stays[0]:.0%} against {stays[1]:.0%})"
        return f"unlike adherence, it moves with {causes}"

    def _untested(self) -> str:
        known = np.flatnonzero(~np.isnan(self.values))
        if len(known) > 1:
            high, low = known[np.argsort(-self.values[known], kind="stable")[[0, -1]]]
            return (
                f"Too few units for a verdict on {self.hypothesis}: adherence {figure(self.values[high])} "
                f"for {self.names[high]} against {figure(self.values[low])} for {self.names[low]}, with no "
                "interval."
            )
        name, found = next(item for item in self.between.measures[self.hypothesis].items() if item[1].reason)
        return f"No verdict on {self.hypothesis}, as there is no estimate for {name}. {found.reason}"

    def _pair(self, pair: int) -> tuple[Any, Any, str]:
        """The network that adheres more, the other, and their figures."""
        high, low = self.a[pair], self.b[pair]
        gap, *bounds = (float(self.pairs[column][pair]) for column in ("difference", "low", "high"))
        if gap < 0:
            high, low, gap, bounds = low, high, -gap, [-bounds[1], -bounds[0]]
        values = " against ".join(figure(self.values[end], digits_for(*bounds)) for end in (high, low))
        return self.names[high], self.names[low], f"{values}, difference {with_interval(gap, *bounds)}"
