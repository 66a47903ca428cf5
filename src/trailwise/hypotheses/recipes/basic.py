"""Recipes that read no attribute."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from trailwise.core.notes import Note
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.hypothesis import Bound
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.recipe import ByRow, Recipe
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.forms import Grouped, Listed


class uniform(Recipe):
    """Every possible target is as likely as any other.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> beliefs = tw.uniform().preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'b': 0.33, 'a': 0.33, 'c': 0.33}
    """

    is_uniform = True
    target_only = True

    def weigh(self, to: Binding) -> Weights:
        return Grouped.toward(np.ones(to.network.size))


class self_loop(Recipe):
    """A step stays where it is.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> beliefs = tw.self_loop().preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'a': 1.0, 'b': 0.0}
    """

    is_about_loops = True

    def favoured(self) -> str:
        return "staying at the same node"

    def weigh(self, to: Binding) -> Weights:
        nodes = np.arange(to.network.size, dtype=np.int32)
        return Grouped(nodes, nodes, np.ones(len(nodes)))


class linked(Recipe):
    """A step follows a link. Within links this equals `uniform()`: test it with `structure="none"`.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]]).with_links([("a", "b"), ("a", "c")])
    >>> beliefs = tw.linked().preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'b': 0.5, 'c': 0.5}
    """

    def favoured(self) -> str:
        return "a linked node"

    def weigh(self, to: Binding) -> Weights:
        links = to.links("linked()")
        return Listed(links.with_values(np.ones(links.size)))

    def bind(self, training: Observations) -> Bound:
        bound = super().bind(training)
        return bound if training.choices.links is None else replace(bound, notes=(Note("linked_is_uniform"),))


class observed(Recipe):
    """The counts themselves: an upper bound, which results mark as a reference.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> beliefs = tw.observed().preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'b': 1.0}
    """

    def weigh(self, to: Binding) -> ByRow:
        to.reference = True
        return ByRow(lambda scored: Listed(scored.counts))
