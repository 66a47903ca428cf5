"""Does the past count, or does everyone just have favourites? Those look like returning in any order of the
steps, so an effect of history is tested against refits to shuffles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import nan, sqrt
from typing import Any

import numpy as np

from trailwise.core.arrays import Codes, Floats
from trailwise.core.notes import Note
from trailwise.hypotheses.fitted import Fitted
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.recipes.history import Remembering, revisit
from trailwise.hypotheses.weights.spells import TooManySpells
from trailwise.methods.fit.effects import is_clear
from trailwise.methods.fit.estimation import Estimates
from trailwise.methods.fit.history import about_history
from trailwise.methods.fit.refit import Refit
from trailwise.methods.fit.shuffled import Log, Prior
from trailwise.methods.fit.uncertainty import Coefficient
from trailwise.methods.phrases import listed, quoted
from trailwise.network.network import Network

MOST_SHUFFLES = 19
MOST_STEPS = 100_000  # that the test scores
_MOST_WORK = 1_500_000  # of one product with its weights
_DECISIVE = 6  # standard errors from the shuffles, which more of them would not undo
_FUTILE = 3  # shuffles that go as far as the steps do (Besag and Clifford 1991)
_HALF_LIVES = 3  # an estimated half-life is the best of about so many independent tries
_FEW_MOVED = 0.25
_EDGES_DIFFER = 0.1  # the bits a step that a chain saves over popularity and the hypotheses


@dataclass(frozen=True)
class Shuffles:
    """What shuffles say about one coefficient."""

    excess: float  # the estimate less its mean over the shuffles
    p: float  # that it lies so far beyond them, on its own side of 0

    @property
    def passed(self) -> bool:
        return self.p < 0.05


UNTESTED = Shuffles(nan, 1.0)


def cautions(shuffles: Mapping[str, Shuffles | None], where: str = "") -> list[str]:
    """For a verdict that has found these hypotheses about history. None stands for no test."""
    lines = []
    if failed := [quoted(name) for name, one in shuffles.items() if one and not one.passed]:
        lines.append(
            f"For {listed(failed)}{where}, this is no sign that the past counts: popular nodes or "
            "stable favourites would give it too, as the same steps in a random order do."
        )
    if untested := [quoted(name) for name, one in shuffles.items() if one is None]:
        lines.append(
            f"Popular nodes and stable favourites also look like {listed(untested)}, and this verdict "
            f"does not allow for them{where}."
        )
    return lines


def cautions_across(name: str, found: Mapping[Any, tuple[Coefficient | None, Shuffles | None]]) -> list[str]:
    """Of one hypothesis in several networks, which also differ if their favourites differ in strength."""
    failed = [
        str(network)
        for network, (coefficient, shuffles) in found.items()
        if coefficient and is_clear(coefficient.columns()) and shuffles and not shuffles.passed
    ]
    where = f" in {' and '.join(failed)}" if len(failed) <= 3 else f" in {len(failed):,} of the networks"
    return cautions({name: UNTESTED}, where) if failed else []


def against_shuffles(
    network: Network, estimates: Estimates, coefficients: Mapping[str, Coefficient], seed: int
) -> tuple[dict[str, Shuffles], list[Note]]:
    """For each hypothesis about history with a coefficient."""
    problem = estimates.problem
    stage = estimates.stages[0]
    choices = problem.observations.choices
    order = list(problem.hypotheses)
    names = [name for name in about_history(problem.hypotheses) if name in coefficients]
    if not names:
        return {}, []
    terms = np.union1d(stage.terms, [order.index(name) for name in names])
    links = choices.links is not None
    theta = estimates.theta
    offset: Floats | float = 0.0
    if stage.whole.point.model.popularity != "none":
        # The fitted popularity is tuned to the true order of the steps. The arrivals are the same in any.
        offset = np.log(network.counts.column_sums() + 0.5)
        theta = theta * np.isin(np.arange(len(theta)), terms)
    refit = Refit(problem.hypotheses, links, choices.loops, offset, start=theta, terms=terms)
    signs = {name: 1.0 if coefficients[name].value > 0 else -1.0 for name in names}
    test = _Test(refit, signs, seed)
    most = min(
        MOST_STEPS, _MOST_WORK * problem.observations.counts.size // problem.likelihood.alternatives.work
    )
    while True:
        try:
            return test.run(Log.of(network, choices.loops, max(most, 1000)))
        except TooManySpells:
            if most <= 1000:
                return dict.fromkeys(names, UNTESTED), []
            most //= 4


@dataclass(frozen=True, eq=False)
class _Test:
    refit: Refit
    signs: dict[str, float]
    seed: int

    def run(self, log: Log) -> tuple[dict[str, Shuffles], list[Note]]:
        """Visits may be swapped only for a hypothesis about nodes: favourite steps explain any other."""
        of_nodes = {
            name: sign for name, sign in self.signs.items() if _is_about_nodes(self.refit.hypotheses[name])
        }
        prior = _prior(log, self.refit) if of_nodes and log.steps.trails and not self.refit.links else None
        swapped = of_nodes if prior else {}
        others = {name: sign for name, sign in self.signs.items() if name not in swapped}
        found, notes = dict[str, Shuffles](), list[Note]()
        for signs, own_prior in ((swapped, prior), (others, None)):
            if signs:
                own, own_notes = replace(self, signs=signs)._run(log, own_prior)
                found |= own
                notes += own_notes
        return {name: found[name] for name in self.signs}, notes

    def _run(self, log: Log, prior: Prior | None) -> tuple[dict[str, Shuffles], list[Note]]:
        observed, errors = self._estimates(log.as_it_was)
        rng = np.random.default_rng([self.seed, 4])
        signs = np.array(list(self.signs.values()))
        leads = np.empty((0, len(signs)))
        moved = 1.0
        while len(leads) < MOST_SHUFFLES and not (len(leads) > 1 and _settled(leads, errors).all()):
            shuffled, moved = log.with_visits_swapped(prior, rng) if prior else log.with_steps_permuted(rng)
            leads = np.vstack([leads, signs * (observed - self._estimates(shuffled)[0])])
        found = {}
        for name, sign, own, error in zip(self.signs, signs, leads.T, errors, strict=True):
            own, tries = own[~np.isnan(own)], _tries(self.refit.hypotheses[name])
            found[name] = (
                Shuffles(sign * own.mean(), min(tries * _p(own, error), 1)) if len(own) > 1 else UNTESTED
            )
        stuck = [name for name in found if moved < _FEW_MOVED and not found[name].passed]
        return found, [Note("few_shuffles", share=moved).about(*stuck)] if stuck else []

    def _estimates(self, network: Network) -> tuple[Floats, Floats]:
        """With their standard errors if the steps were independent. NaN if the fit fails."""
        terms = [list(self.refit.hypotheses).index(name) for name in self.signs]
        optimum = self.refit(network)
        if optimum is None:
            return np.full(len(terms), nan), np.full(len(terms), nan)
        places = np.searchsorted(optimum.terms, terms)
        # Under separation the estimate stops at some large value, and its variance says nothing.
        errors = np.where(optimum.running[places], 0, np.sqrt(optimum.covariance.diagonal()[places]))
        return optimum.theta[terms], errors


def _settled(leads: Floats, errors: Floats) -> np.typing.NDArray[np.bool_]:
    decisive = (errors > 0) & (leads.mean(axis=0) > _DECISIVE * np.maximum(leads.std(axis=0, ddof=1), errors))
    return np.asarray(decisive | (np.count_nonzero(~(leads > 0), axis=0) >= _FUTILE))


def _p(leads: Floats, error: float) -> float:
    """Twice the chance that one more shuffle would lie as far from the others as the steps do."""
    from scipy.special import ndtr, stdtr

    if np.count_nonzero(leads <= 1e-6) >= min(_FUTILE, len(leads)):
        return min(2 * float(np.mean(leads <= 1e-6)), 1.0)
    lead = leads.mean() / sqrt(1 + 1 / len(leads))
    if _settled(leads[:, None], np.array([error]))[0]:
        return float(2 * ndtr(-lead / max(leads.std(ddof=1), error)))
    return float(2 * stdtr(len(leads) - 1, -lead / max(leads.std(ddof=1), 1e-6)))


def _tries(hypothesis: Hypothesis) -> int:
    estimated = any(isinstance(part, Remembering) and part.estimated for part in hypothesis.walk())
    return _HALF_LIVES if estimated else 1


def _is_about_nodes(hypothesis: Hypothesis) -> bool:
    return all(isinstance(part, revisit) for part in hypothesis.walk() if isinstance(part, Remembering))


def _prior(log: Log, refit: Refit) -> Prior | None:
    """From popularity, and the fitted hypotheses that look at nothing but a step's ends. None if the edges
    differ too much beyond that."""
    assert refit.start is not None
    network = log.whole
    terms = zip(refit.start.tolist(), refit.hypotheses.values(), strict=True)
    static = tuple((b, one) for b, one in terms if not one.contexts and not one.target_only)
    by_node = refit.observations(network)
    popularity = np.log(network.counts.column_sums() + 0.5)
    belief = Fitted(static, network.labels, popularity, refit.loops, None).belief(by_node)

    def chances(sources: Codes, targets: Codes) -> Floats:
        return np.asarray(belief.probabilities.at(sources, targets) * ((sources != targets) | refit.loops))

    concentration, bits = log.concentration(chances)
    if bits > _EDGES_DIFFER:
        return None
    return lambda sources, targets: concentration * chances(sources, targets)
