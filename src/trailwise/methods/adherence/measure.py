"""One network's adherence to each hypothesis, or the reason that there is none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from math import isnan, nan, sqrt

from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.scope import Scope
from trailwise.methods import inputs
from trailwise.methods.adherence.estimate import Estimate, estimate
from trailwise.methods.adherence.known import FILL_IN, Needs, drift_of, known_share, luck
from trailwise.methods.adherence.leaning import Leaning
from trailwise.methods.adherence.misfit import misfit
from trailwise.methods.adherence.question import Question, Shifts
from trailwise.methods.adherence.tally import Order, Tally, coverage
from trailwise.stats.units import possible_pairs

_NO_ROOM = "It equals the baseline on every step, so there is nothing to adhere to."


@dataclass(eq=False)
class Measure:
    """Without an `estimate`, `reason` says why. `figures` has the other columns of adherence's table."""

    estimate: Estimate | None = None
    reason: str = ""
    reference: bool = False
    figures: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    needs: Needs = field(default_factory=Needs)

    @property
    def remarks(self) -> list[str]:
        return [f"Adherence cannot be estimated. {self.reason}", *self.notes] if self.reason else self.notes

    @property
    def columns(self) -> dict[str, float]:
        found = self.estimate
        values = (found.value, found.low, found.high) if found else (nan, nan, nan)
        return dict(zip(("adherence", "adherence_low", "adherence_high"), values, strict=True))


def measure(question: Question, hypotheses: Mapping[str, Hypothesis], *, alone: bool) -> dict[str, Measure]:
    """Adherence asked for `alone` has all its figures, and fails on a hypothesis that it cannot take.

    Beside another method it has only the estimate, and gives the failure as its reason.
    """
    found = {name: Measure() for name in hypotheses}

    @contextmanager
    def attempt(*names: str) -> Iterator[None]:
        try:
            yield
        except TrailwiseError as error:
            if alone:
                raise
            for name in names:
                found[name] = Measure(reason=str(error))

    alike: dict[tuple[Scope, Needs], list[str]] = {}
    for name, hypothesis in hypotheses.items():
        with attempt(name):
            scope = question.scope(question.stays(hypothesis), hypothesis.contexts)
            alike.setdefault((scope, question.needs(scope, name, hypothesis)), []).append(name)
    for (scope, needs), names in alike.items():
        with attempt(*names):
            for known, order, tallies in question.tallies(
                scope, needs, {n: hypotheses[n] for n in names}, alone
            ):
                for name, tally in tallies.items():
                    found[name].needs = needs
                    with attempt(name), inputs.about(f"Hypothesis {name!r}"):
                        if isinstance(tally, TrailwiseError):
                            raise tally
                        _conclude(question, known, order, hypotheses[name], tally, found[name])
    return found


def _conclude(
    question: Question, scope: Scope, order: Order, hypothesis: Hypothesis, tally: Tally, into: Measure
) -> None:
    steps, spoken, known = tally.spoken.sum(), coverage(tally.spoken), known_share(scope)
    notes = inputs.remarks(hypothesis, scope, tally.notes, spoken, tally.reference)
    leaning, into.reference = Leaning.of(tally.favoured, steps), tally.reference
    into.notes += into.needs.left_out(known, "Adherence")
    if tally.misfit is not None:
        distance, why = misfit(tally.misfit)
        into.figures = asdict(leaning) | {"misfit": distance, "coverage": spoken * known}
        into.notes += [*notes, why] if why else notes
    if tally.against_visits is not None:
        into.figures["adherence_visits"] = Leaning.of(tally.against_visits, steps).adherence
        if isnan(into.figures["adherence_visits"]):
            into.notes.append("Adherence against visits is undefined: on top of them it favours no target.")
    if order.unseen and order.unseen.thin:
        _withhold(into, order.unseen.thin)
    elif tally.units is None or isnan(value := leaning.adherence):
        into.reason = _NO_ROOM + f" Steps {into.needs} are left out. {FILL_IN}" * bool(into.needs)
    else:
        wider = leaning if tally.with_unseen is None else Leaning.of(tally.with_unseen, steps)
        noise = 0.0 if into.needs.source else luck(scope, tally.spread / steps, value)
        shifts = Shifts(wider.adherence - value, drift_of(tally.room, value), noise)
        _settle(question, estimate(tally.units, tally.pairs, possible_pairs(scope)), shifts, into)


def _settle(question: Question, result: Estimate, shifts: Shifts, into: Measure) -> None:
    error = 0 if result.knife.shortage else sqrt(result.knife.variance)
    if why := shifts.too_far(error, into.needs):
        _withhold(into, why)
        return
    into.estimate = result.with_noise(shifts.luck).allowing(shifts.unseen).allowing(shifts.unknown)
    if result.knife.shortage:
        into.notes.append(question.no_interval(result.knife))


def _withhold(measure: Measure, why: str) -> None:
    measure.reason = why
    if not isnan(measure.figures.get("misfit", nan)):
        measure.figures["misfit"] = nan
        measure.notes.append("No misfit: it would be off for the same reason.")
