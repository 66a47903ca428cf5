"""What a belief may depend on besides a step's source: an earlier node, a goal, a group, or all its past."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Floats, as_codes, as_floats
from trailwise.core.errors import TrailwiseError, counted, examples
from trailwise.core.notes import Note
from trailwise.network import query
from trailwise.network.labels import encode, locate, text_of
from trailwise.network.network import Network
from trailwise.network.steps import before


class Context(ABC):
    """Hashable, so that hypotheses with the same context share their rows."""

    @abstractmethod
    def codes(self, network: Network) -> Codes:
        """A number from -1 up for each step."""

    def notes(self, codes: Codes, steps: Floats) -> list[Note]:
        """What to say, given each row's code and its number of steps."""
        return []


@dataclass(frozen=True)
class Before(Context):
    """The node visited `lag` steps before the source."""

    lag: int

    def codes(self, network: Network) -> Codes:
        if not network.stored_steps.trails:
            raise TrailwiseError(
                "Memory (back(), or an order above 1) needs trails, and this network has single steps only. "
                "Read the data with read_events or read_paths."
            )
        return network.stored_steps.codes(before(self.lag))


@dataclass(frozen=True)
class Step(Context):
    """The step itself, since no two have the same history."""

    def codes(self, network: Network) -> Codes:
        return np.arange(network.stored_steps.size, dtype=np.int32)


STEP = Step()


@dataclass(frozen=True)
class Goal(Context):
    """The node that a step column names. A trail's final step has no `last` to seek: it defines it."""

    column: str

    def codes(self, network: Network) -> Codes:
        column = query.need_column(network, self.column)
        codes, named = encode(query.evaluate(network, column))
        nodes = locate(named, network.labels)
        if (nodes < 0).all():
            raise TrailwiseError(
                f"The column {self.column!r} ({examples(named[:4].to_pylist())}) names no node "
                f"({examples(network.labels[:4].to_pylist())}). Choose one with labels, such as last."
            )
        goals = np.append(nodes, np.int32(-1))[codes]
        if column == "last" and network.stored_steps.trails:
            goals[np.equal(query.evaluate(network, "position"), query.evaluate(network, "length"))] = -1
        return goals

    def notes(self, codes: Codes, steps: Floats) -> list[Note]:
        without = steps[codes < 0].sum()
        if not without:
            return []
        if self.column.strip().casefold() == "last":
            return [Note("final_steps_unscored")]
        return [Note("goal_missing", column=self.column, share=without / steps.sum())]


@dataclass(frozen=True)
class Groups(Context):
    """Which of the groups `names` each step is in: for certain, or with a probability if `soft`."""

    key: object  # equal for equal groupings
    names: tuple[str, ...]
    by: Any = field(compare=False)

    @property
    def soft(self) -> bool:
        if isinstance(self.by, Mapping):
            return any(not isinstance(v, str) and np.asarray(v).dtype != bool for v in self.by.values())
        return isinstance(self.by, tuple) or getattr(self.by, "ndim", 1) == 2

    def by_target(self, network: Network) -> bool:
        """Whether a step's group depends on its own target, and so gives that away."""
        return query.outcome_read(network, self.by) == "target"

    def codes(self, network: Network) -> Codes:
        if self.soft:
            raise TrailwiseError(
                "Groups given as probabilities work in rank only, with mixed(...) as the whole hypothesis. "
                "Put each step in its likeliest group instead."
            )
        if isinstance(self.by, Mapping):
            masks = np.array(list(query.members(network, self.by).values()))
            if twice := np.count_nonzero(masks.sum(axis=0) > 1):
                raise TrailwiseError(
                    f"The conditions put {counted(twice, 'step')} in several groups. Use one each."
                )
            codes, found = np.where(masks.any(axis=0), masks.argmax(axis=0), -1), list(self.by)
        else:
            codes, found = query.groups(network, self.by)
        if lost := np.count_nonzero(codes < 0):
            raise TrailwiseError(
                f"There is no group for {counted(lost, 'step')}. Drop them with where, or add one."
            )
        return as_codes(self._places(found))[codes]

    def probabilities(self, network: Network) -> Floats:
        """A row for each step and a column for each of `names`."""
        columns = {name: name for name in self.by} if isinstance(self.by, tuple) else self.by
        table = np.zeros((network.stored_steps.size, len(self.names)))
        for place, name in zip(self._places(list(columns)), columns, strict=True):
            values = query.evaluate(network, columns[name]).to_numpy(zero_copy_only=False)
            table[:, place] = pd.to_numeric(values, errors="coerce")
        if len(bad := np.flatnonzero(~(np.abs(table.sum(axis=1) - 1) < 1e-6) | (table < 0).any(axis=1))):
            raise TrailwiseError(
                f"The probabilities of step {bad[0]} are {table[bad[0]].tolist()}. Each step's must be "
                f"from 0 to 1 and sum to 1; those of {counted(len(bad), 'step')} do not."
            )
        return as_floats(table / table.sum(axis=1, keepdims=True))

    def _places(self, found: list[Any]) -> list[int]:
        if missing := [name for name in found if group_name(name) not in self.names]:
            raise TrailwiseError(
                f"No hypothesis is given for the group {examples(missing)}, only for "
                f"{examples(self.names, 10)}. Add one; uniform() will do."
            )
        return [self.names.index(group_name(name)) for name in found]


def group_name(group: Any) -> str:
    return text_of(group) or ""
