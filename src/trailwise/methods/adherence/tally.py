"""All that adherence needs of the steps, as sums. They add up over any blocks of source nodes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.belief import Belief, Even, Favour
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.methods.adherence.estimate import TERMS
from trailwise.methods.adherence.known import room_sums
from trailwise.methods.adherence.leaning import favoured, favoured_reweighted
from trailwise.methods.adherence.misfit import misfit_sums
from trailwise.methods.adherence.unseen import Unseen
from trailwise.stats.units import Sums, Term, sums_of

AT_ONCE = 4  # hypotheses that share one pass over the steps


@dataclass(frozen=True, eq=False)
class Order:
    """What to tally. Whatever rests on all the steps is settled here, so every block is asked the same."""

    hypotheses: Mapping[str, Hypothesis]
    unit: str
    unseen: Unseen | None
    alone: bool  # with the figures of adherence's own table
    visits: Floats | None  # the arrivals, for the figure against them


@dataclass(frozen=True, eq=False)
class Tally:
    """Of one hypothesis. What was not ordered, or is 0 throughout, may be None."""

    notes: tuple[str, ...]
    reference: bool
    spoken: Floats
    favoured: Floats
    room: Floats
    spread: float  # summed over the steps, where nodes are left out
    misfit: Floats | None = None
    against_visits: Floats | None = None
    with_unseen: Floats | None = None
    units: Sums | None = None
    pairs: Sums | None = None

    def __add__(self, other: Tally) -> Tally:
        sums = {}
        for field in fields(self)[2:]:
            a, b = getattr(self, field.name), getattr(other, field.name)
            sums[field.name] = b if a is None else a if b is None else a + b
        return replace(self, **sums)


Tallies = dict[str, Tally | TrailwiseError]  # one hypothesis may fail without the others


def tally(order: Order, chance: Belief) -> Tallies:
    """Of the rows of the scope of `chance`, which is the baseline's belief."""
    found: Tallies = {}
    summed: dict[str, tuple[Tally, list[Term]]] = {}
    for name, hypothesis in order.hypotheses.items():
        try:
            own, terms = _by_row(order, hypothesis, chance)
        except TrailwiseError as error:
            found[name] = error
            continue
        found[name] = own
        summed |= {name: (own, terms)} if terms else {}
    if summed:
        units, pairs = sums_of(chance.scope, order.unit, [t for _, terms in summed.values() for t in terms])
        for place, (name, (own, _)) in enumerate(summed.items()):
            span = slice(place * TERMS, (place + 1) * TERMS)
            found[name] = replace(own, units=units.only(span), pairs=pairs and pairs.only(span))
    return found


def spoken(belief: Belief) -> Floats:
    """The steps from the rows that have weight, and from the silent ones."""
    steps = belief.scope.steps
    silent = steps[belief.silent].sum()
    return np.array([steps[~belief.silent].sum() if silent else steps.sum(), silent])


def coverage(spoken: Floats) -> float:
    return float(spoken[0] / spoken.sum()) if spoken[1] else 1.0


def terms_of(favour: Favour) -> list[Term]:
    """What `estimate` needs summed by unit."""
    rows = [Term(favour.chance), Term(favour.predicted), Term(favour.predicted > 0)]
    return [Term(favour.edges, by_edge=True), *rows]


def _by_row(order: Order, hypothesis: Hypothesis, chance: Belief) -> tuple[Tally, list[Term]]:
    scope, unseen = chance.scope, order.unseen
    belief = hypothesis.belief(scope, chance)
    if order.alone:
        _ = belief.edges  # misfit needs them all, and `favour` then finds them ready
    favour = belief.favour()
    spread = 0.0 if scope.targets is None else float((scope.steps * favour.spread).sum())
    sums = spoken(belief), favoured(scope, favour), room_sums(scope, favour), spread
    own = Tally(belief.notes, belief.reference, *sums)
    if order.alone:
        own = replace(own, misfit=misfit_sums(belief, chance, favour.spread))
    if order.visits is not None:
        plain = belief if isinstance(chance, Even) else replace(belief, baseline=Even.on(scope))
        own = replace(own, against_visits=favoured_reweighted(plain, order.visits))
    if not own.favoured.any() or (unseen and unseen.thin):
        return own, []
    if unseen:
        own = replace(own, with_unseen=favoured_reweighted(belief, unseen.stands_for))
    return own, terms_of(favour)
