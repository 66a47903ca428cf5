"""Recipes that depend on more of a step than its source: its group, or where it came from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Csr
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.contexts import Before, Context, Groups, group_name
from trailwise.hypotheses.hypothesis import Hypothesis, shown
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.recipe import ByRow, Recipe
from trailwise.hypotheses.text import as_hypothesis
from trailwise.hypotheses.weights.algebra import Sum
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.forms import Listed


class back(Recipe):
    """A return to the previous node.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> beliefs = tw.back().preview(walk, "b")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'a': 1.0, 'c': 0.0}
    """

    def context(self) -> Context:
        return Before(1)

    def favoured(self) -> str:
        return "the node just left"

    def weigh(self, to: Binding) -> ByRow:
        def score(scored: Observations) -> Weights:
            previous = scored.context[Before(1)]
            if scored.network.abstracted:  # three visits within one category are a stay, and no return
                previous = np.where(previous == scored.choices.sources, np.int32(-1), previous)
            return Listed(Csr.from_codes(previous, scored.choices.size))

        return ByRow(score)


class mixed(Recipe):
    """A hypothesis for each group of steps (MixedTrails).

    Parameters
    ----------
    groups : str, dict, array, table or list
        As given to `Network.split`; or probabilities, as a table with a row for each step and a column for
        each group, or as a list of step columns.
    hypotheses : dict
        The hypothesis of each group.

    Notes
    -----
    Splitting alone earns evidence, so `rank` takes the Bayes factor against `uniform()` in the same groups.
    Groups that read the step's own target give it away, and make the hypothesis a reference.

    Probabilities work in `rank` only, with whole counts, up to 20 million steps. With memberships g_tc, the
    prior of group c has the belief sum_d W_cd b^d, where W_cd = sum_t g_tc g_td / sum_t g_tc. The evidence is
    the expectation over assignments. It is exact for a source with up to about 10,000 steps in two groups (33
    in three, 8 in four). Larger ones are estimated by sequential Monte Carlo, with a standard error in `se`,
    of which `order` and the verdict allow two. The summary samples nothing: it gives each step the belief
    sum_c g_tc b^c, on one chain.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> beliefs = tw.mixed("position", {1: "self_loop()", 2: "uniform()"}).preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'a': 1.0, 'b': 0.0}
    """

    groups: Any
    hypotheses: Mapping[Any, Any]

    def check(self) -> None:
        if not isinstance(self.hypotheses, Mapping) or not self.hypotheses:
            raise TrailwiseError(f"mixed takes {{group: hypothesis}}, not {shown(self.hypotheses)}.")
        by = self.groups
        if isinstance(by, list | tuple):
            columns = {group_name(name) for name in self.hypotheses}
            names = len(by) == len(columns) and {x if isinstance(x, str) else None for x in by} == columns
            by = tuple(by) if names else np.array(by, dtype=object)
        if isinstance(by, np.ndarray) and by.ndim == 2:
            if by.shape[1] != len(self.hypotheses):
                raise TrailwiseError(
                    f"There are {by.shape[1]} columns of probabilities; give a hypothesis for each."
                )
            by = pd.DataFrame(by, columns=list(self.hypotheses))
        self.settle(groups=by, hypotheses={name: as_hypothesis(h) for name, h in self.hypotheses.items()})

    def context(self) -> Groups:
        text = shown(self.groups)
        key = id(self.groups) if "<table>" in text else text
        return Groups(key, tuple(sorted(map(group_name, self.hypotheses))), self.groups)

    def parts(self) -> tuple[Hypothesis, ...]:
        """In the order of the context's names."""
        return tuple(self.hypotheses[name] for name in sorted(self.hypotheses, key=group_name))

    def weigh(self, to: Binding) -> ByRow:
        scorers, context = [part.learn(to) for part in self.parts()], self.context()
        if context.by_target(to.network):
            to.reference = True
            to.notes.append(Note("groups_by_target"))

        def score(scored: Observations) -> Weights:
            groups = scored.context[context]
            return Sum(tuple((f(scored), np.where(groups == g, 1.0, np.inf)) for g, f in enumerate(scorers)))

        return ByRow(score)
