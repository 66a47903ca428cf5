"""Recipes about what came before a step: the person's own past in trails, and everyone's in timed edges."""

from __future__ import annotations

import re
from abc import abstractmethod
from dataclasses import field, replace
from datetime import timedelta
from functools import partial
from math import inf
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Floats
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.contexts import STEP, Context
from trailwise.hypotheses.history import History
from trailwise.hypotheses.hypothesis import shown
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.recipe import ByRow, Recipe
from trailwise.hypotheses.terms import Term, Transformed
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.past import Occurred, TwoPaths

_SECONDS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}


def unit_for(seconds: float) -> tuple[str, int]:
    """The largest unit of time that is no longer, and its seconds."""
    return next((unit for unit in _SECONDS.items() if seconds >= unit[1]), ("s", 1))


class Remembering(Recipe):
    """A recipe about history, plain or fading."""

    half_life: str | float | timedelta | None = field(default=None, metadata={"positional": True})
    words: ClassVar[tuple[str, str]]  # whom it favours: plain, and when that has just occurred
    estimated = False  # whether the half-life was estimated from the steps

    @abstractmethod
    def weights(self, history: History, visits: Codes, rate: float, clock: Floats) -> Weights: ...

    def check(self) -> None:
        given: Any = self.half_life
        if isinstance(given, timedelta | np.timedelta64):
            self.settle(half_life=f"{pd.Timedelta(given).total_seconds():f}".rstrip("0").rstrip(".") + "s")
        if self.half_life is not None and not self.needs_estimate and not 0 < self.length < inf:
            raise TrailwiseError(
                f"half_life must be a number of steps, a duration like '2h', or 'auto', not {shown(given)}."
            )

    @property
    def needs_estimate(self) -> bool:
        return isinstance(self.half_life, str) and self.half_life == "auto"

    @property
    def in_time(self) -> bool:
        """Whether the half-life is a duration."""
        return isinstance(self.half_life, str) and not self.needs_estimate

    @property
    def length(self) -> float:
        """The half-life in steps or in seconds; NaN if it is neither."""
        given = self.half_life
        if isinstance(given, str) and re.search("[a-z]", given, re.IGNORECASE):
            try:
                return float(
                    pd.Timedelta(re.sub(r"(?<=\d)\s*[dw]\b", lambda m: m[0].upper(), given)).total_seconds()
                )
            except ValueError:
                return np.nan
        return float(given) if isinstance(given, Real) and not isinstance(given, bool) else np.nan

    def with_half_life(self, length: float, in_time: bool) -> Remembering:
        """To four digits, in seconds or in steps."""
        unit, seconds = unit_for(length) if in_time else ("", 1)
        number = np.format_float_positional(length / seconds, 4, fractional=False, trim="-")
        recipe = type(self)(number + unit if in_time else float(number))
        recipe.settle(estimated=True)
        return recipe

    def context(self) -> Context:
        return STEP

    def weigh(self, to: Binding) -> ByRow:
        if self.needs_estimate:
            raise TrailwiseError(
                f"{self!r} needs its half_life here, where it is not estimated from steps. Give one, or use "
                "the hypothesis of a fit."
            )
        return ByRow(partial(self.at_rate, 0.0 if self.half_life is None else 1 / self.length))

    def at_rate(self, rate: float, scored: Observations) -> Weights:
        """The weights if the half-life were 1 / rate."""
        history, visits = History.of(scored.network, scored.choices.loops)
        if self.in_time and not history.dated:
            raise TrailwiseError(
                f"The half-life of {self!r} is a duration, but the steps have no times with a unit. Read "
                "them with time=, and with time_unit= if they are bare numbers; or give a number of steps."
            )
        clock = history.clock(self.in_time) if rate else np.empty(0)
        return self.weights(history, visits[scored.context[STEP]], rate, clock)

    def term(self, to: Binding) -> Term:
        scorer = self.learn(to)
        if self.half_life is None:
            return Term(scorer, "ratio", self.words[0])
        return Term(lambda scored: Transformed(scorer(scored), np.log1p), "doubling", self.words[1])


class revisit(Remembering):
    """A step goes to a node that the person has been at. In timed edges, to one that its source has chosen.

    Parameters
    ----------
    half_life : float, str or timedelta, optional
        Each earlier visit then adds 2^(-age / half_life). It is a number of steps, a duration such as "2h",
        or "auto" to estimate it.

    Notes
    -----
    This holds for all four recipes about history.

    **Age** in steps is how many visits ago, or how many timed edges of anyone's. The node before the source
    has age 2. For a duration, bare numbers need `time_unit` when they are read. "auto" estimates a duration
    if there are times with a unit, unless a number of steps fits clearly better. It is found on a grid. `fit`
    refines it for each network, and takes its interval from the term's derivative (Box and Tidwell 1962). A
    sum below 2^-20 counts as 0.

    **The past.** Timed edges with one time do not see each other. Within a trail the visits keep their order,
    unless another trail of the person has that time too. Without times, trails count in the order of `steps`.
    Self-steps are part of the past only where they are scored, and a session of one visit never is.

    **Popularity.** In timed edges the persons are the sources. With fewer than 5 persons of equal weight the
    halves are those of time, if every half-life is under 3% of the history. Otherwise history is estimated
    without popularity, and the other hypotheses with it.

    **Shuffles.** The model is refitted to 2 to 19 of them, of up to 100,000 steps. An estimated half-life
    triples `p`. For `revisit` in trails, a shuffle swaps visits within a person, in keeping with the other
    hypotheses. With links, where a Markov chain saves over 0.1 bits a step, and for the other recipes, it
    keeps each person's very steps: each trail takes its own in another order, and trails of equal length
    change places. In timed edges it moves each source's steps among its times, and undirected edges change
    places with any.

    **Cost.** `fit` scores at most 1 million steps and 8 million changes of a target's weight, each step with
    its whole history. A fading recipe changes about 20 targets a step for each step of its half-life, and
    `closure` one for each two-step way, of which a hub has very many. The other verbs score all steps in
    bounded memory, so those cases cost them time. Without links, so does `adherence` to a sum that holds
    history: give the parts to `explain`.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c", "d"]]).without_loops()
    >>> beliefs = tw.revisit(half_life=1).preview(walk, "c")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'b': 0.67, 'a': 0.33, 'd': 0.0}
    """

    words = "a node visited before", "a node just visited"

    def weights(self, history: History, visits: Codes, rate: float, clock: Floats) -> Weights:
        if history.persons is None:
            return Occurred(history, visits, rate, clock, history.forward, by_person=False)
        return Occurred(history, visits, rate, clock, history.visited, by_person=True)


class repeat(Remembering):
    """A step i -> j has occurred before: in the person's own trails, or in timed edges.

    Parameters
    ----------
    half_life : float, str or timedelta, optional
        As in `revisit`.

    Examples
    --------
    >>> calls = tw.read_edges({"from": ["a", "b", "a"], "to": ["b", "c", "c"], "t": [1, 2, 3]}, time="t")
    >>> beliefs = tw.repeat().preview(calls.where("t = 3"), "a")
    >>> beliefs.set_index("target")["belief"].to_dict()
    {'b': 1.0, 'c': 0.0}
    """

    words = "a repeat of any earlier step", "a repeat of a step just taken"

    def weights(self, history: History, visits: Codes, rate: float, clock: Floats) -> Weights:
        return Occurred(history, visits, rate, clock, history.forward, by_person=False)


class reciprocate(Remembering):
    """A step i -> j answers an earlier j -> i: in the person's own trails, or in timed edges.

    Parameters
    ----------
    half_life : float, str or timedelta, optional
        As in `revisit`.

    Examples
    --------
    >>> calls = tw.read_edges({"from": ["a", "b"], "to": ["b", "c"], "t": [1, 2]}, time="t")
    >>> beliefs = tw.reciprocate().preview(calls, "b")
    >>> beliefs.set_index("target")["belief"].to_dict()
    {'a': 1.0, 'c': 0.0}
    """

    words = "the reverse of any earlier step", "the reverse of a step just taken"

    def term(self, to: Binding) -> Term:
        term = super().term(to)
        if to.network.stored_steps.trails:
            return term
        return replace(term, favoured=term.favoured.replace("the reverse of", "a reply to"))

    def weights(self, history: History, visits: Codes, rate: float, clock: Floats) -> Weights:
        return Occurred(history, visits, rate, clock, history.backward, by_person=False)


class closure(Remembering):
    """A step i -> j closes triangles: its weight is the number of nodes k with earlier i -> k and k -> j.

    Parameters
    ----------
    half_life : float, str or timedelta, optional
        As in `revisit`. Each k fades from the time that both its steps had first occurred.

    Examples
    --------
    >>> calls = tw.read_edges({"from": ["a", "b", "a"], "to": ["b", "c", "b"], "t": [1, 2, 3]}, time="t")
    >>> beliefs = tw.closure().preview(calls.where("t = 3"), "a")
    >>> beliefs.set_index("target")["belief"].to_dict()
    {'c': 1.0, 'b': 0.0}
    """

    words = "a node with one more two-step way to it", "a node with a brand-new two-step way to it"

    def weights(self, history: History, visits: Codes, rate: float, clock: Floats) -> Weights:
        return TwoPaths(history, visits, rate, clock)
