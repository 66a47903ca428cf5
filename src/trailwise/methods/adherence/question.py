"""What adherence and explain ask of one network: its steps, its units, and chance."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError, counted
from trailwise.hypotheses.belief import Belief, Even
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.recipes.basic import self_loop, uniform
from trailwise.hypotheses.scope import Context, Scope
from trailwise.hypotheses.text import as_hypothesis
from trailwise.methods import inputs
from trailwise.methods.adherence.known import Needs
from trailwise.methods.adherence.tally import AT_ONCE, Order, Tallies, coverage, spoken, tally
from trailwise.methods.adherence.unseen import Unseen, sightings, too_many_missed
from trailwise.network.network import Network
from trailwise.network.steps import Steps
from trailwise.stats.jackknife import Jackknife
from trailwise.stats.units import NODE, resolve_unit

_TOLERANCE = 0.02


@dataclass(frozen=True)
class Shifts:
    """How far a figure might move if the nodes that were never seen, and the missing values, were known."""

    unseen: float = 0.0
    unknown: float = 0.0
    luck: float = 0.0  # a standard error, of no direction

    def too_far(self, error: float, needs: Needs) -> str:
        """Why the figure is withheld, if they would move it by a good part of its standard error."""
        if max(abs(self.unseen), abs(self.unknown)) <= max(_TOLERANCE, error / 2):
            return ""
        unseen = abs(self.unseen) > abs(self.unknown)
        return too_many_missed(self.unseen) if unseen else needs.too_sparse(self.unknown)


def check_loops(loops: object) -> bool | None:
    """None for "auto"."""
    if isinstance(loops, bool | np.bool_):
        return bool(loops)
    if not isinstance(loops, str) or loops != "auto":
        raise TrailwiseError(f"loops must be True, False or 'auto', not {loops!r}.")
    return None


@dataclass(frozen=True, eq=False, kw_only=True)
class Elsewhere(Steps):
    """Steps that are not in this process, with the kind of `Question` that knows how to tally them."""

    question: Callable[..., Question]


def baseline_on(baseline: Hypothesis, scope: Scope) -> tuple[Belief, Floats]:
    """Its belief, and the sums of the steps on which it speaks, is silent, and that it rules out."""
    if baseline == uniform():
        return Even.on(scope), np.zeros(3)
    with inputs.about("The baseline"):
        belief = baseline.belief(scope)
        return belief, np.append(spoken(belief), scope.counts.values[belief.edges == 0].sum())


@dataclass(eq=False)
class Question:
    network: Network
    structure: str
    baseline: Hypothesis
    loops: bool | None
    unit: str
    notes: list[str] = field(default_factory=list)
    _scopes: dict[tuple[bool, tuple[Context, ...]], Scope] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        network: Network,
        structure: str,
        baseline: Hypothesis | str | None,
        loops: object,
        unit: str | None,
    ) -> Question:
        with inputs.about("The baseline"):
            chance = uniform() if baseline is None else as_hypothesis(baseline)
        structure = inputs.resolve_structure(structure, {"": network})
        make = network.stored_steps.question if isinstance(network.stored_steps, Elsewhere) else cls
        return make(network, structure, chance, check_loops(loops), resolve_unit(network, unit, make is cls))

    def stays(self, *hypotheses: Hypothesis) -> bool:
        """Whether self-steps count. Staying is a behaviour of its own: by default, only if asked about."""
        if self.loops is not None:
            return self.loops and self.network.loops
        asked = any(isinstance(part, self_loop) for h in (*hypotheses, self.baseline) for part in h.walk())
        return self.network.loops and (asked or self.network.abstracted)

    def scope(self, stays: bool, contexts: Sequence[Context]) -> Scope:
        """One that tells apart these contexts and the baseline's."""
        key = stays, tuple(dict.fromkeys([*contexts, *self.baseline.contexts]))
        if (stays, ()) not in self._scopes:
            self._scopes[stays, ()] = inputs.scope_of(self.network, self.structure, stays)
            self.notes += self._scopes[stays, ()].notes
        if key not in self._scopes:
            self._scopes[key] = self.given(self._scopes[stays, ()], key[1])
        return self._scopes[key]

    def forget(self) -> None:
        """Free the scopes, which may each hold a copy of the counts."""
        self._scopes.clear()

    def given(self, nodes: Scope, contexts: Sequence[Context]) -> Scope:
        return nodes.given(contexts)

    def needs(self, scope: Scope, name: str, hypothesis: Hypothesis) -> Needs:
        """Those of the hypothesis on top of the baseline."""
        with inputs.about("The baseline"):
            needs = Needs.of(self.baseline, scope)
        with inputs.about(f"Hypothesis {name!r}"):
            return needs | Needs.of(hypothesis, scope)

    def chance(self, scope: Scope, needs: Needs) -> Belief:
        """The baseline's belief, among the nodes that have what is needed."""
        belief, sums = baseline_on(self.baseline, needs.narrow(scope))
        self.note_baseline(belief.scope, belief.notes, sums)
        return belief

    def note_baseline(self, scope: Scope, notes: Sequence[str], sums: Floats) -> None:
        with inputs.about("The baseline"):  # it may not be silent on every step
            inputs.remarks(self.baseline, scope, notes, coverage(sums[:2]), False)
        self.notes += [f"The baseline: {note}" for note in notes]
        if sums[2]:
            self.notes.append(
                f"The baseline rules out {counted(sums[2], 'step')}, so it is no full account of chance."
            )

    def tallies(
        self, scope: Scope, needs: Needs, hypotheses: Mapping[str, Hypothesis], alone: bool
    ) -> Iterator[tuple[Scope, Order, Tallies]]:
        """Some hypotheses at a time, with the scope that is left among the nodes that have what is needed."""
        chance = self.chance(scope, needs)
        for order in self.orders(chance.scope, chance.reference, hypotheses, alone):
            yield chance.scope, order, tally(order, chance)

    def orders(
        self, scope: Scope, reference: bool, hypotheses: Mapping[str, Hypothesis], alone: bool
    ) -> Iterator[Order]:
        """`reference` says that the baseline is made from the steps."""
        visits = scope.counts.column_sums() if alone and scope.links is None else None
        unseen, named = None if reference else self._unseen, list(hypotheses.items())
        for start in range(0, len(named), AT_ONCE):
            yield Order(dict(named[start : start + AT_ONCE]), self.unit, unseen, alone, visits)

    def unseen(self, chance: Belief) -> Unseen | None:
        """A baseline made from the steps gives unseen nodes no weight, so they do not matter to it."""
        return None if chance.reference else self._unseen

    @cached_property
    def _unseen(self) -> Unseen | None:
        return Unseen.of(self.network, self.sightings)

    def sightings(self) -> Floats:
        return sightings(self.network.unfiltered_counts or self.network.counts)

    def no_interval(self, knife: Jackknife) -> str:
        kind = "node" if self.unit == NODE else repr(self.unit)
        cure = (
            " If a step column tells independent steps apart, such as a person or a day, name it with unit=."
            if self.unit == NODE
            else f" unit={NODE!r} gives one that holds for these very units, and not for others like them."
        )
        return f"No interval: {knife.shortage} (the unit is the {kind}).{cure}"

    def settings(self, stays: Sequence[bool]) -> dict[str, Any]:
        loops = stays[0] if len(set(stays)) == 1 else "auto"
        return {
            "baseline": repr(self.baseline),
            "structure": self.structure,
            "loops": loops,
            "unit": self.unit,
        }
