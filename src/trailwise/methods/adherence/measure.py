"""One network's adherence to each hypothesis, or the reason that there is none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from math import isnan, nan, sqrt

from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.belief import coverage
from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.hypothesis import Bound, Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.methods import inputs
from trailwise.methods.adherence.estimate import estimate
from trailwise.methods.adherence.misfit import misfit
from trailwise.methods.adherence.statistics import Block, Pass, Statistics, Totals
from trailwise.methods.adjust.findings import Finding
from trailwise.methods.favoured import Proportions
from trailwise.methods.missing import Missing
from trailwise.methods.specification import Selection, Specification, complete_cases
from trailwise.methods.unseen import Unseen
from trailwise.stats.intervals import Estimate

_HYPOTHESES_A_PASS = 4  # each holds four numbers a unit


@dataclass(eq=False)
class Measurement:
    """Without an `estimate`, `reason` says why. `details` has the other columns of adherence's table."""

    estimate: Estimate | None = None
    reason: Note | None = None
    reference: bool = False
    judged: float = 1.0  # the share of all the network's steps that had a say
    details: dict[str, float] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    @property
    def all_notes(self) -> list[Note]:
        return [Note("no_adherence", reason=self.reason), *self.notes] if self.reason else self.notes

    def judged_beside(self, finding: Finding | Note | None) -> float:
        """The share of the steps that the verdict rests on."""
        return min(self.judged, finding.judged) if isinstance(finding, Finding) else self.judged

    @property
    def units(self) -> int:
        return self.estimate.jackknife.units if self.estimate else 0

    @property
    def columns(self) -> dict[str, float]:
        found = self.estimate
        values = (found.value, found.low, found.high) if found else (nan, nan, nan)
        return dict(zip(("adherence", "adherence_low", "adherence_high"), values, strict=True))

    def withhold(self, reason: Note) -> None:
        self.reason = reason
        self.withhold_misfit()

    def withhold_misfit(self) -> None:
        if not isnan(self.details.get("misfit", nan)):
            self.details["misfit"] = nan
            self.notes.append(Note("misfit_withheld"))


def measure(
    specification: Specification, hypotheses: Mapping[str, Hypothesis], *, detailed: bool
) -> dict[str, Measurement]:
    """Adherence's own table is `detailed`, and fails on a hypothesis that it cannot take.

    Beside another method there is only the estimate, and a failure is given as the reason for none.
    """
    run = _Run(specification, detailed, {name: Measurement() for name in hypotheses})
    alike: dict[Selection, dict[str, Hypothesis]] = {}
    for name, hypothesis in hypotheses.items():
        alike.setdefault(specification.selection(hypothesis), {})[name] = hypothesis
    for selection, some in alike.items():
        with run.attempt(*some):
            run.measure(selection, some)
    return run.found


def judgeable(
    hypotheses: Mapping[str, Hypothesis], found: Mapping[str, Measurement]
) -> dict[str, Hypothesis]:
    """For the adjusted verdict: those with an adherence, or that lack it only for the nodes never seen."""
    return {
        name: hypotheses[name]
        for name, one in found.items()
        if not one.reference and (one.reason is None or one.reason.code == "unseen_bias")
    }


@dataclass(frozen=True, eq=False)
class _Run:
    specification: Specification
    detailed: bool
    found: dict[str, Measurement]

    @contextmanager
    def attempt(self, *names: str) -> Iterator[None]:
        try:
            yield
        except TrailwiseError as error:
            if self.detailed:
                raise
            self.found.update({name: Measurement(reason=Note("failed", error=str(error))) for name in names})

    def measure(self, selection: Selection, hypotheses: Mapping[str, Hypothesis]) -> None:
        spec, links = self.specification, self.specification.structure == "links"
        summary, observations = spec.blocks.observe(links, selection.loops, selection.contexts, spec.unit)
        spec.step_notes += summary.notes
        summary, kept = complete_cases(summary, selection.cases)
        baseline, bound = spec.bind_baseline(summary), []
        for name, hypothesis in hypotheses.items():
            with self.attempt(name), inputs.about(f"Hypothesis {name!r}"):
                bound.append((name, hypothesis.bind(summary)))
        if len(bound) > _HYPOTHESES_A_PASS:
            observations = observations.keep()
        blocks, unseen = observations.map(partial(Block.of, selection, baseline)), spec.unseen(baseline)
        visits = summary.visits if self.detailed and not links else None
        conclusion = _Conclusion(spec, summary, selection.cases, kept, unseen)
        for start in range(0, len(bound), _HYPOTHESES_A_PASS):
            batch = dict(bound[start : start + _HYPOTHESES_A_PASS])
            totals = blocks.map(Pass(batch, spec.unit, unseen, self.detailed, visits)).reduce(Totals.merged)
            spec.note_baseline(totals.baseline_notes, totals.baseline_steps)
            for name, statistics in totals.statistics.items():
                with self.attempt(name), inputs.about(f"Hypothesis {name!r}"):
                    if isinstance(statistics, TrailwiseError):
                        raise statistics
                    self.found[name] = conclusion.of(batch[name], statistics)


@dataclass(frozen=True, eq=False)
class _Conclusion:
    """From sufficient statistics to a measurement."""

    specification: Specification
    summary: Observations
    cases: CompleteCases
    kept: float  # the share of the steps that is complete
    unseen: Unseen | None

    def of(self, bound: Bound, sums: Statistics) -> Measurement:
        found = Measurement(reference=bound.reference, notes=self.cases.notes(self.kept, "Adherence"))
        belief_notes = inputs.belief_notes(bound, sums.notes, sums.covered_steps)
        steps = sums.covered_steps.sum()
        found.judged = sums.covered_steps[0] / self.summary.network.total
        proportions = Proportions.of(sums.favoured_steps, steps)
        if sums.misfit is not None:
            distance, no_misfit = misfit(sums.misfit)
            found.details = asdict(proportions)
            covered = coverage(sums.covered_steps) * self.kept * self.summary.linked_share
            found.details |= {"misfit": distance, "coverage": covered}
            found.notes += [*belief_notes, *no_misfit]
        if sums.favoured_against_visits is not None:
            found.details["adherence_visits"] = Proportions.of(sums.favoured_against_visits, steps).adherence
            if isnan(found.details["adherence_visits"]):
                found.notes.append(Note("undefined_against_visits"))

        if self.unseen and self.unseen.too_thin:
            found.withhold(self.unseen.too_thin)
        elif sums.by_unit is not None and not isnan(proportions.adherence):
            self._settle(estimate(sums.by_unit, self._possible_pairs), proportions.adherence, sums, found)
        elif self.cases:
            fix = Note("fill_in_blanks")
            found.reason = Note("complete_cases_equal_baseline", which=self.cases.incomplete_steps, fix=fix)
        else:
            found.reason = Note("equals_baseline")
        return found

    @property
    def _possible_pairs(self) -> float:
        """How many pairs of nodes an undirected edge could join."""
        return float(self.summary.choices.sizes.sum() / 2)

    def _settle(self, result: Estimate, adherence: float, sums: Statistics, into: Measurement) -> None:
        """Allow for what unseen nodes and missing values might do, or withhold the estimate."""
        steps, jackknife = sums.covered_steps.sum(), result.jackknife
        with_unseen = sums.favoured_steps if sums.favoured_with_unseen is None else sums.favoured_with_unseen
        bias = Proportions.of(with_unseen, steps).adherence - adherence
        if reason := Unseen.too_biased(bias, 0 if jackknife.no_interval else sqrt(jackknife.variance)):
            into.withhold(reason)
            return
        missing = Missing.of(sums.missing, self.summary.choices, adherence, not self.cases.source)
        value, low, high = missing.corrected(result.value, result.low, result.high)
        into.estimate = replace(result, value=value, low=low, high=high).with_bias(bias)
        if missing.correction:
            into.notes += missing.notes
            into.withhold_misfit()
        if jackknife.no_interval:
            into.notes.append(self.specification.no_interval(jackknife))
