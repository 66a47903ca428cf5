"""The sufficient statistics of adherence. They are sums, and so add up over blocks of steps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import reduce
from operator import add

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.belief import Belief, UniformBelief
from trailwise.hypotheses.hypothesis import Bound
from trailwise.hypotheses.observations import Observations
from trailwise.methods.adherence.estimate import variables_of
from trailwise.methods.adherence.misfit import misfit_sums
from trailwise.methods.favoured import Favoured, steps_reweighted
from trailwise.methods.missing import Missing
from trailwise.methods.specification import Selection, baseline_belief
from trailwise.methods.unseen import Unseen
from trailwise.stats.units import UnitSums, Variable, sums_by_unit


@dataclass(frozen=True, eq=False)
class Statistics:
    """Of one hypothesis. What was not asked for, or is 0 throughout, may be None."""

    notes: tuple[Note, ...]
    covered_steps: Floats
    favoured_steps: Floats
    missing: Floats
    misfit: Floats | None = None
    favoured_against_visits: Floats | None = None
    favoured_with_unseen: Floats | None = None
    by_unit: UnitSums | None = None

    def __add__(self, other: Statistics) -> Statistics:
        sums = {}
        for field in fields(self)[1:]:
            present = [x for x in (getattr(self, field.name), getattr(other, field.name)) if x is not None]
            sums[field.name] = reduce(add, present) if present else None
        return replace(self, **sums)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Totals:
    """What a pass over some blocks gives. One hypothesis may fail without the others."""

    baseline_notes: tuple[Note, ...]
    baseline_steps: Floats
    statistics: dict[str, Statistics | TrailwiseError]

    @classmethod
    def merged(cls, some: list[Totals]) -> Totals:
        def total(name: str) -> Statistics | TrailwiseError:
            found = [one.statistics[name] for one in some]
            return next((x for x in found if isinstance(x, TrailwiseError)), None) or reduce(add, found)

        steps = np.sum([one.baseline_steps for one in some], axis=0)
        return cls(some[0].baseline_notes, steps, {name: total(name) for name in some[0].statistics})


@dataclass(frozen=True, eq=False)
class Block:
    """The baseline's belief about a block's selected steps."""

    baseline: Belief
    baseline_steps: Floats

    @classmethod
    def of(cls, selection: Selection, baseline: Bound, by_node: Observations) -> Block | None:
        complete = selection.cases.of_observations(by_node.given(selection.contexts))
        return cls(*baseline_belief(baseline, complete)) if len(complete.rows) else None


@dataclass(frozen=True, eq=False)
class Pass:
    """One pass over the steps. Whatever rests on all of them is settled here, so all blocks do the same."""

    hypotheses: Mapping[str, Bound]
    unit: str
    unseen: Unseen | None
    with_misfit: bool
    visits: Floats | None  # each node's arrivals, if adherence against them is wanted

    def __call__(self, block: Block) -> Totals:
        found: dict[str, Statistics | TrailwiseError] = {}
        variables: list[Variable] = []
        unsummed: dict[str, tuple[Statistics, slice]] = {}
        for name, bound in self.hypotheses.items():
            try:
                statistics, own = self._by_row(bound, block)
            except TrailwiseError as error:
                found[name] = error
                continue
            found[name] = statistics
            if own:
                unsummed[name] = statistics, slice(len(variables), len(variables) + len(own))
                variables += own
        if variables:
            sums = sums_by_unit(block.baseline.observations, self.unit, variables)
            for name, (statistics, span) in unsummed.items():
                found[name] = replace(statistics, by_unit=sums.select(span))
        return Totals(block.baseline.notes, block.baseline_steps, found)

    def _by_row(self, bound: Bound, block: Block) -> tuple[Statistics, list[Variable]]:
        """All but the sums by unit, and the variables for those if they are of use."""
        scored = block.baseline.observations
        belief = bound.belief(scored, block.baseline)
        edges = belief.edges if self.with_misfit else None
        favoured = Favoured.of(belief, edges)
        found = Statistics(
            belief.notes,
            belief.covered_steps,
            favoured.steps(scored),
            Missing.sums(scored, favoured),
        )
        if self.with_misfit:
            found = replace(found, misfit=misfit_sums(belief, favoured.chi_square))
        if self.visits is not None:
            plain = belief if isinstance(block.baseline, UniformBelief) else replace(belief, baseline=None)
            steps = steps_reweighted(plain, self.visits, edges if plain is belief else None)
            found = replace(found, favoured_against_visits=steps)
        if not found.favoured_steps.any() or (self.unseen and self.unseen.too_thin):
            return found, []
        if self.unseen:
            found = replace(found, favoured_with_unseen=steps_reweighted(belief, self.unseen.weights, edges))
        return found, variables_of(favoured)
