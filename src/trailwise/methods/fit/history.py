"""The coefficients of history, less the bias that comes from learning popularity from the same steps.

A node that someone has visited is, for that very visit, taken to be popular, so their not returning counts
against history (Nickell 1981). That bias falls as 1 / the number of persons, so twice the estimate less the
mean of those of two halves of the persons is free of it (Dhaene and Jochmans 2015). With a few persons the
halves are those of time, if the past fades soon. If it lasts, the bias is too large to correct, and
popularity is left out.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from trailwise.core.arrays import Codes, Floats, Mask, sums_by
from trailwise.core.notes import Note
from trailwise.hypotheses.contexts import STEP
from trailwise.hypotheses.fitted import Arrivals, Fitted
from trailwise.hypotheses.history import History
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.recipes.history import Remembering
from trailwise.methods.fit.estimation import Estimates
from trailwise.methods.fit.refit import Refit
from trailwise.methods.fit.uncertainty import BIAS_ERROR, Coefficient, SumByUnit, coefficients
from trailwise.network.network import Network

LEAST_PERSONS = 5  # of equal weight, for a popularity beside history
SOON = 0.03  # a half-life below this part of the history leaves a bias that halves of time can correct


def about_history(hypotheses: Mapping[str, Hypothesis]) -> list[str]:
    return [name for name, hypothesis in hypotheses.items() if STEP in hypothesis.contexts]


def persons_of(network: Network, loops: bool) -> Codes:
    """Whose choice each step is. In timed edges, its source's."""
    history, visits = History.of(network, loops)
    return np.maximum((history.sources if history.persons is None else history.persons)[visits], 0)


def has_few_persons(network: Network, loops: bool) -> bool:
    steps = sums_by(persons_of(network, loops), None, 0)
    return bool(steps.sum() ** 2 < LEAST_PERSONS * np.square(steps).sum())


def scored_steps(scored: Observations) -> Mask:
    return np.concatenate([edges >= 0 for _, edges in scored.edges_of_steps()])


@dataclass(frozen=True, eq=False)
class Corrected:
    """Without a hypothesis about history, these are just the estimates that were asked for."""

    asked: Estimates
    estimates: Estimates  # the same, or those without popularity
    corrections: Floats  # to add to each
    notes: list[Note]

    @classmethod
    def of(cls, estimates: Estimates) -> Corrected:
        problem = estimates.problem
        first = estimates.stages[0]
        scored = problem.observations
        names = about_history(problem.hypotheses)
        none = np.zeros(len(problem.terms))
        if not names or first.whole.point.model.popularity == "none":
            return cls(estimates, estimates, none, [])
        network, loops = scored.network, scored.choices.loops
        few = has_few_persons(network, loops)
        if few and not _fades_soon(problem.hypotheses, network, loops):
            note = Note("too_few_persons", least=LEAST_PERSONS).about(*names)
            return cls(estimates, Estimates.of(problem, popularity=False), none, [note])
        if not first.converged or first.optimum.running.any():
            return cls(estimates, estimates, none, [])
        theta = first.optimum.theta
        links = scored.choices.links is not None
        refit = Refit(problem.hypotheses, links, loops, popularity="free", start=theta, terms=first.terms)
        halves = []
        kept = scored_steps(scored)
        second = _later_halves(network, loops) if few else _other_persons(network, loops, kept)
        for half in (kept & ~second, kept & second):
            optimum = refit(network.with_some_steps(half))
            if optimum is None or optimum.running.any():
                return cls(estimates, estimates, none, [Note("history_uncorrected").about(*names)])
            halves.append(optimum.theta)
            del optimum  # it holds the alternatives
        return cls(
            estimates,
            estimates,
            (theta - np.mean(halves, axis=0)) * np.isin(list(problem.hypotheses), names),
            [],
        )

    def coefficients(self, sum_by_unit: SumByUnit) -> tuple[dict[str, Coefficient], list[Note]]:
        """By name. The other hypotheses keep their popularity, even where history has none."""
        names = list(self.asked.problem.hypotheses)
        history = about_history(self.asked.problem.hypotheses)
        own, own_notes = coefficients(self.estimates, sum_by_unit)
        found, notes = (
            (own, own_notes) if self.estimates is self.asked else coefficients(self.asked, sum_by_unit)
        )
        merged = {}
        for term, name in enumerate(names):
            if name in history and term in own:
                one = own[term]
                correction = float(self.corrections[term])
                variance = one.unit_variance + (BIAS_ERROR * correction) ** 2
                merged[name] = replace(one, value=one.value + correction, unit_variance=variance, bias=0.0)
            elif name not in history and term in found:
                merged[name] = found[term]
        notes = [note for note in notes if note.values["subjects"][0] not in history]
        for note in own_notes:
            if note.values["subjects"][0] in history and note.values["note"].code != "incidental_bias":
                notes.append(note)
        return merged, [*notes, *self.notes]

    def gains(self) -> dict[int, float]:
        gains = self.estimates.gains()
        if self.estimates is not self.asked:
            of_history = [STEP in one.contexts for one in self.asked.problem.hypotheses.values()]
            gains |= {term: gain for term, gain in self.asked.gains().items() if not of_history[term]}
        return gains

    def hypothesis(self, training: Arrivals | None) -> Fitted:
        model = self.estimates.hypothesis(training)
        each = zip(model.terms, self.corrections.tolist(), strict=True)
        return replace(model, terms=tuple((value + correction, part) for (value, part), correction in each))


def _fades_soon(hypotheses: Mapping[str, Hypothesis], network: Network, loops: bool) -> bool:
    history = History.of(network, loops)[0]
    parts = (part for one in hypotheses.values() for part in one.walk() if isinstance(part, Remembering))
    return all(part.length < SOON * history.pause_and_span(part.in_time)[1] for part in parts)


def _other_persons(network: Network, loops: bool, scored: Mask) -> Mask:
    """About half of the steps: from the busiest down, the persons go to A, B, B, A, A, B, ..."""
    persons = persons_of(network, loops)
    steps = np.bincount(persons[scored], minlength=persons.max() + 1)
    second = np.empty(len(steps), bool)
    second[np.argsort(-steps, kind="stable")] = (np.arange(len(steps)) + 1) // 2 % 2
    return second[persons]


def _later_halves(network: Network, loops: bool) -> Mask:
    """Of each person's steps."""
    history, visits = History.of(network, loops)
    return is_late(persons_of(network, loops), history.rank[visits])


def is_late(persons: Codes, ranks: Codes) -> Mask:
    """Whether each step comes after its person's mean rank."""
    return np.asarray(ranks > (np.bincount(persons, ranks) / np.maximum(np.bincount(persons), 1))[persons])
