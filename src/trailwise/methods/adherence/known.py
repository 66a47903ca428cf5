"""Missing attributes. A step says nothing about a hypothesis unless the values that it reads are known."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Floats, Mask, as_codes, ratio
from trailwise.core.errors import TrailwiseError, examples
from trailwise.hypotheses.belief import Favour
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.scope import Scope, percent
from trailwise.hypotheses.weights.forms import Grouped

FILL_IN = "If a blank stands for 0 or 'no', fill that in."


@dataclass(frozen=True)
class Needs:
    """The attributes with missing values that a step's source, and its target, must have."""

    source: frozenset[str] = frozenset()
    target: frozenset[str] = frozenset()

    @classmethod
    def of(cls, hypothesis: Hypothesis, scope: Scope) -> Needs:
        if all(attribute.known.all() for attribute in scope.network.attributes.values()):
            return cls()
        binding = Binding(scope.for_rows(scope.rows[:1]))  # one row shows what it reads
        with np.errstate(over="ignore", invalid="ignore"):
            weights = hypothesis.bind(binding)
        names, by_target = frozenset(binding.incomplete), isinstance(weights, Grouped) and weights.flat
        return cls(frozenset() if by_target else names, names)

    def __or__(self, other: Needs) -> Needs:
        return Needs(self.source | other.source, self.target | other.target)

    def __bool__(self) -> bool:
        return bool(self.target)

    def __str__(self) -> str:
        return f"{'from or to' if self.source else 'to'} a node without {self._names}"

    @property
    def _names(self) -> str:
        return examples(sorted(self.target), 5)

    def left_out(self, known: float, subject: str) -> list[str]:
        """The note, given the share of the steps that is kept."""
        if known == 1:
            return [f"{subject} takes no node without {self._names} for a possible target."] if self else []
        return [f"{subject} leaves out {percent(1 - known)} of the steps: those {self}."]

    def too_sparse(self, shift: float) -> str:
        return (
            f"Too few of each node's targets have {self._names}: the steps left out may move it by "
            f"{abs(shift):.2f}. Fill in more values."
        )

    def narrow(self, scope: Scope) -> Scope:
        """The scope without the steps, and the possible targets, that lack these."""
        narrowed = self.cut(scope)
        if not narrowed.counts.size:
            raise TrailwiseError(f"Every step goes {self}. Check the node table. {FILL_IN}")
        return narrowed

    def cut(self, scope: Scope) -> Scope:
        """`narrow`, even if no step is left."""
        if not self:
            return scope

        def known(names: frozenset[str]) -> Mask:
            masks = [scope.network.attribute(name).known for name in names]
            return np.asarray(np.all([np.ones(scope.size, bool), *masks], axis=0))

        speaking = known(self.source)[scope.node]
        narrowed = scope.among(speaking, known(self.target))
        # `drift` also asks about the rows whose steps all went to unknown nodes.
        return narrowed.for_rows(as_codes(scope.rows[speaking[scope.rows]]))


def known_share(scope: Scope) -> float:
    return 1.0 if scope.whole is None else float(scope.steps.sum() / scope.whole.steps.sum())


def luck(scope: Scope, spread: float, share: float) -> float:
    """The standard error that comes from which nodes are known, for a hypothesis about targets alone.

    All rows favour the same nodes, so it does not average out. `spread` is the mean over the steps.
    """
    if scope.targets is None:
        return 0.0
    known = np.count_nonzero(scope.targets)
    return float(abs(share * (1 - share)) * np.sqrt(spread * (1 / known - 1 / scope.size)))


def room_sums(scope: Scope, favour: Favour) -> Floats:
    """For `drift`: the room above chance and the steps, as they were taken and as known targets are due."""
    if scope.whole is None:
        return np.zeros((2, 2))
    rows, room = scope.rows, favour.predicted - favour.chance
    expected = scope.whole.steps * ratio(scope.choices, scope.whole.choices)
    return np.array([[(room * steps)[rows].sum(), steps[rows].sum()] for steps in (scope.steps, expected)])


def drift(scope: Scope, favour: Favour, share: float) -> float:
    return drift_of(room_sums(scope, favour), share)


def drift_of(room: Floats, share: float) -> float:
    """How far the share of all steps that follow a hypothesis may lie from their `share` of the known ones.

    A row with few favoured targets has a say only if one of them is known, and then steps that follow the
    hypothesis end at known nodes more often than others do. Such rows have a surplus of known steps.
    """
    if not room.any():
        return 0.0
    taken, due = room[:, 0] / room[:, 1]
    return float(np.clip((1 - share) * (1 - ratio(taken, due)), -abs(share), abs(share)))
