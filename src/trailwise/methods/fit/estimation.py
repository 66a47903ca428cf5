"""The estimates: the one or two maximisations that give them.

A free popularity would absorb a term of the target alone. So the terms of pairs are estimated beside a free
one, and then the others, with those held, beside one that is drawn from a gamma distribution.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log

import numpy as np

from trailwise.core.arrays import Floats, Index, Mask
from trailwise.core.notes import Note
from trailwise.hypotheses.fitted import Arrivals, Fitted
from trailwise.methods.fit.likelihood import Likelihood, Quadratic, maximise
from trailwise.methods.fit.problem import Problem
from trailwise.methods.fit.sampling import Conditional, with_sampled_rivals, with_swapped_targets
from trailwise.methods.fit.screening import Screening

_LEAST_NODES = 4  # beyond the terms, for a distribution of popularity


@dataclass(frozen=True, eq=False)
class Stage:
    """One maximisation. With sampled alternatives, its estimates come from a `conditional` likelihood."""

    whole: Quadratic
    optimum: Quadratic
    converged: bool
    conditional: Conditional | None = None

    @classmethod
    def of(
        cls, model: Likelihood, start: Floats, terms: Index, sample: Callable[[], Conditional] | None = None
    ) -> Stage:
        whole, converged = maximise(model.at(start), terms)
        if sample is None or not len(terms) or not len((conditional := sample()).chosen.T):
            return cls(whole, whole, converged)
        return cls(whole, *maximise(conditional.likelihood.at(start), terms), conditional)

    @property
    def terms(self) -> Index:
        return self.optimum.terms

    @property
    def undetermined(self) -> Mask:
        """The terms without an estimate: all, or several that run off together, with no bound for any one."""
        if not self.converged:
            return np.ones(len(self.terms), bool)
        running = self.optimum.running
        return np.asarray(running & (np.count_nonzero(running) > 1))

    @cached_property
    def finite_theta(self) -> Floats:
        """To predict with. Under separation, it leaves about one step in all to the other side."""
        if not self.converged:
            theta = self.whole.point.theta.copy()
            theta[self.terms] = 0
            return theta
        theta, running = self.optimum.theta, self.terms[self.optimum.running]
        while (np.abs(theta) * self.whole.point.model.ranges)[running].max(initial=0) > 0.1:
            if (loss := loss_at(self.whole, running, theta[running])) >= 1:
                break
            theta[running] *= 0.8 if loss > 1e-3 else 0.6
        return theta

    def losses(self) -> dict[int, float]:
        """For each term, the log likelihood that is lost when the others are fitted without it."""
        return {term: loss_at(self.whole, term, 0.0) for term in self.terms[~self.undetermined].tolist()}


def loss_at(optimum: Quadratic, held: int | Index, values: float | Floats) -> float:
    """The profile log likelihood with some coefficients held at these values, below its maximum."""
    point, theta = optimum.point, optimum.theta
    theta[held], best = values, point.marginal_likelihood + optimum.gain
    others = np.setdiff1d(optimum.terms, held)
    start = point.model.at(theta, point.eta, point.shape, point)
    if optimum.running.any() or not np.isfinite(start.objective):  # the rest may have run off to match
        theta[others] = 0
        start = point.model.at(theta, None, point.shape)
    refit, _ = maximise(start, others, below=best)
    return max(0.0, best - refit.point.marginal_likelihood - min(refit.gain, -refit.point.log_likelihood))


@dataclass(eq=False)
class Estimates:
    problem: Problem
    stages: list[Stage] = field(default_factory=list)
    hidden: set[int] = field(default_factory=set)  # terms that are in the model, but stand for others too
    borrowed_variance: dict[int, float] = field(default_factory=dict)  # from the whole network's popularity
    notes: list[Note] = field(default_factory=list)
    step_notes: list[Note] = field(default_factory=list)  # on the steps that were set aside

    @classmethod
    def of(
        cls, problem: Problem, popularity: bool, whole: Callable[[], Estimates | None] = lambda: None
    ) -> Estimates:
        """`whole` fits the network that this one is a part of."""
        screening, model = Screening.of(problem, popularity), problem.likelihood
        found = cls(problem, hidden=screening.hidden, notes=screening.notes)
        zero = np.zeros(len(problem.terms))
        if popularity:
            free = replace(model, popularity="free")
            found.stages.append(Stage.of(free, zero, screening.first, found._sampler(with_swapped_targets)))
            second = found._second_model(screening, whole)
            found.stages.append(Stage.of(second, found.theta, screening.second))
        else:
            found.stages.append(Stage.of(model, zero, screening.first, found._sampler(with_sampled_rivals)))
        for stage in found.stages:
            if names := problem.names(stage.terms[stage.undetermined]):
                note = Note("joint_separation") if stage.converged else Note("not_converged")
                found.notes.append(note.about(*names))
        if problem.sampled:
            found.notes.append(Note("alternatives_sampled"))
        return found

    def _second_model(self, screening: Screening, whole: Callable[[], Estimates | None]) -> Likelihood:
        model, terms = self.problem.likelihood, screening.second
        if len(screening.absorbed):
            model = self._beside_whole(model, screening.absorbed, whole())
        if len(terms) and screening.reachable < len(terms) + _LEAST_NODES:
            self.notes.append(Note("too_few_nodes_for_popularity").about(*self.problem.names(terms)))
            return model
        return replace(model, popularity="gamma")

    def _beside_whole(self, model: Likelihood, absorbed: Index, whole: Estimates | None) -> Likelihood:
        """A term that this part's popularity absorbs is set against the popularity in the whole network."""
        if whole is None or not np.isin(absorbed, whole.stages[0].terms).all():
            self.notes.append(Note("absorbed_term").about(*self.problem.names(absorbed)))
            return model
        self.notes.append(Note("popularity_of_whole").about(*self.problem.names(absorbed)))
        variances = dict(
            zip(whole.stages[0].terms.tolist(), whole.stages[0].optimum.covariance.diagonal(), strict=True)
        )
        self.borrowed_variance = {term: variances[term] for term in absorbed.tolist()}
        return replace(model, offset=whole.log_popularity)

    def _sampler(self, sample: Callable[..., Conditional]) -> Callable[[], Conditional] | None:
        p = self.problem
        return (
            (lambda: sample(p.observations, p.likelihood, p.pair_values, p.edge_values, p.seed))
            if p.sampled
            else None
        )

    @property
    def theta(self) -> Floats:
        """To predict with: each is finite."""
        return self.stages[-1].finite_theta

    @property
    def log_popularity(self) -> Floats:
        """The log of each node's posterior mean."""
        last = self.stages[-1].whole
        return np.asarray(last.point.eta + last.point.model.offset)

    @property
    def log_likelihood(self) -> float:
        first = self.stages[0].whole
        return (
            first.point.log_likelihood + (first.gain if self.stages[0].converged else 0)
        ) / self.problem.weight

    def gains(self) -> dict[int, float]:
        """The bits a step that are lost without each term."""
        per_step = 1 / (self.problem.steps * log(2))
        return {term: loss * per_step for stage in self.stages for term, loss in stage.losses().items()}

    def hypothesis(self, training: Arrivals | None) -> Fitted:
        observations, coefficients = self.problem.observations, self.theta
        terms = tuple(zip(coefficients.tolist(), self.problem.hypotheses.values(), strict=True))
        return Fitted(
            terms, observations.network.labels, self.log_popularity, observations.choices.loops, training
        )
