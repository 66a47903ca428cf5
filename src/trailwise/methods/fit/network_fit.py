"""The fit of one network: its rows of the table, and its model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import nan
from operator import add

from trailwise.core.arrays import Csr
from trailwise.core.notes import Note
from trailwise.hypotheses.contexts import STEP
from trailwise.hypotheses.fitted import Arrivals, Fitted
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.terms import Term
from trailwise.hypotheses.weights.spells import TooManySpells
from trailwise.methods.blocks import observations_of
from trailwise.methods.fit.effects import effect_columns
from trailwise.methods.fit.estimation import Estimates
from trailwise.methods.fit.favourites import Shuffles, against_shuffles
from trailwise.methods.fit.half_lives import HalfLife, open_parts, refined, with_half_lives
from trailwise.methods.fit.history import Corrected
from trailwise.methods.fit.problem import Problem
from trailwise.methods.fit.source_sample import sample_of_steps, sampled
from trailwise.methods.fit.uncertainty import Coefficient
from trailwise.methods.specification import Selection, Specification, complete_cases
from trailwise.network.network import Network
from trailwise.stats.units import UnitSums, Variable, sums_by_unit

MOST_STEPS = 1_000_000  # that are scored where each has a history of its own
_NO_ESTIMATE = dict.fromkeys(["estimate", "se", "low", "high", "p"], nan)


def selected_steps(network: Network, links: bool, selection: Selection) -> tuple[Observations, list[Note]]:
    everything = observations_of(network, links, selection.loops).given(selection.contexts)
    complete, kept = complete_cases(everything, selection.cases)
    complete, notes = sampled(complete, selection.effort) if selection.effort else (complete, [])
    return complete, [*everything.notes, *selection.cases.notes(kept, "The fit"), *notes]


def estimate(
    network: Network,
    hypotheses: Mapping[str, Hypothesis],
    links: bool,
    selection: Selection,
    popularity: bool,
    seed: int,
) -> Estimates:
    def of_whole() -> Estimates | None:
        if network.unfiltered_counts is None or selection.contexts:
            return None
        whole = replace(network, counts=network.unfiltered_counts, unfiltered_counts=None)
        return estimate(whole, hypotheses, links, selection, popularity, seed)

    share = MOST_STEPS / network.stored_steps.size if STEP in selection.contexts else 1.0
    while True:
        some = sample_of_steps(network, share) if share < 1 else network
        observations, notes = selected_steps(some, links, selection)
        try:
            problem = Problem.of(observations, hypotheses, seed)
            break
        except TooManySpells as error:
            share = min(share, 1) * min(max(0.8 * error.share, 0.05), 0.7)
    found = Estimates.of(problem, popularity, of_whole)
    found.step_notes = notes
    if some is not network:
        found.step_notes = [
            *observations_of(network, links, selection.loops).notes,
            *notes[len(observations.notes) :],
        ]
        found.notes.append(Note("steps_sampled", share=some.total / network.total))
    return found


@dataclass(frozen=True, eq=False)
class NetworkFit:
    """It does not keep the alternatives, which may be as large as all pairs."""

    rows: dict[str, dict[str, float]]  # by hypothesis
    coefficients: dict[str, Coefficient]
    terms: dict[str, Term]
    hypothesis: Fitted
    log_likelihood: float
    steps: float
    all_steps: float  # with those that are set aside
    unit: str
    units: int
    notes: list[Note]
    shuffles: dict[str, Shuffles]  # of the hypotheses about history
    half_lives: dict[str, HalfLife]  # those that were estimated
    few_persons: bool  # so that history has no popularity beside it

    @classmethod
    def of(
        cls, specification: Specification, hypotheses: Mapping[str, Hypothesis], popularity: bool, seed: int
    ) -> NetworkFit:
        network, selection = specification.blocks.summary, specification.selection(*hypotheses.values())
        links = specification.structure == "links"

        def fitted(some: Mapping[str, Hypothesis]) -> tuple[Corrected, dict[str, Coefficient], list[Note]]:
            model = Corrected.of(estimate(network, some, links, selection, popularity, seed))
            return model, *model.coefficients(
                partial(_sum_by_unit, specification, model.asked.problem.observations)
            )

        given = hypotheses
        hypotheses = with_half_lives(given, [network], links, selection.loops, popularity)
        to_refine = [name for name, one in given.items() if open_parts({name: one})]
        half_lives = refined(hypotheses, to_refine, lambda some: fitted(some)[1])
        model, found, notes = fitted(hypotheses | {name: one.recipe for name, one in half_lives.items()})
        estimates, problem, gains = model.asked, model.asked.problem, model.gains()
        terms = dict(zip(problem.hypotheses, problem.terms, strict=True))
        for name in to_refine:
            notes.append(
                Note("half_life_estimated", given=repr(given[name]), estimated=repr(problem.hypotheses[name]))
            )
        for name, half_life in half_lives.items():
            if half_life.coefficient and name in found:
                found[name] = replace(half_life.coefficient, value=found[name].value)
            else:
                notes.append(Note("half_life_unclear").about(name))
        shuffles, shuffle_notes = against_shuffles(network, model.estimates, found, seed)

        rows = {}
        for name in hypotheses:
            row, kind = found[name].columns() if name in found else _NO_ESTIMATE, terms[name].effect
            gain = gains.get(list(terms).index(name), nan) if name in found else nan
            rows[name] = row | effect_columns(kind, row) | {"gain": gain}
            if name in found and found[name].jackknife.no_interval:
                notes.append(specification.no_interval(found[name].jackknife).about(name))
            if kind == "none" and name in found:
                notes.append(Note("no_effect_size").about(name))
            elif kind in ("exponential", "gaussian") and row["estimate"] <= 0:
                notes.append(Note("no_scale").about(name))
        return cls(
            rows,
            found,
            terms,
            model.hypothesis(Arrivals.of(network)),
            model.estimates.log_likelihood,
            problem.steps / problem.weight,
            network.total,
            specification.unit,
            max((coefficient.jackknife.units for coefficient in found.values()), default=0),
            [
                *network.notes,
                *specification.unit_notes,
                *estimates.step_notes,
                *problem.notes,
                *estimates.notes,
                *notes,
                *shuffle_notes,
            ],
            shuffles,
            half_lives,
            model.estimates is not model.asked,
        )


def _sum_by_unit(
    specification: Specification, fitted: Observations, variables: Sequence[Variable]
) -> UnitSums:
    blocks, unit = specification.blocks, specification.unit
    if not blocks.in_cluster:
        return sums_by_unit(fitted, unit, variables)
    each = blocks.observe(fitted.choices.links is not None, fitted.choices.loops, unit=unit)[1]
    return each.map(partial(_of_block, fitted.counts, unit, variables)).reduce(partial(reduce, add))


def _of_block(edges: Csr, unit: str, variables: Sequence[Variable], block: Observations) -> UnitSums | None:
    """The variables are by edge of the whole network."""
    places = edges.find(block.counts.rows, block.counts.columns)
    if not (fitted := places >= 0).any():
        return None
    own = [Variable(variable.values[places[fitted]], by_edge=True) for variable in variables]
    return sums_by_unit(replace(block, counts=block.counts.select(fitted)), unit, own)
