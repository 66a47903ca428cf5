"""A hypothesis knows no particular network. Here are what it declares, and the operators that combine it."""

from __future__ import annotations

import json
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import reduce
from math import inf
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from trailwise.core.errors import TrailwiseError, check_positive
from trailwise.core.interface import Public
from trailwise.core.notes import Note
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.contexts import Context
from trailwise.hypotheses.observations import Observations, Structure
from trailwise.hypotheses.preview import preview
from trailwise.hypotheses.terms import Scorer, Term
from trailwise.hypotheses.weights import algebra
from trailwise.hypotheses.weights.base import Weights
from trailwise.network.network import Network


@dataclass(frozen=True, eq=False)
class Bound:
    """A hypothesis with what it has learned from some steps. It can score any steps among the same nodes."""

    hypothesis: Hypothesis
    scorer: Scorer
    reference: bool  # it is made from the steps themselves
    notes: tuple[Note, ...]

    def belief(self, scored: Observations, baseline: Belief | None = None) -> Belief:
        """The observations must have been `given` the hypothesis's contexts."""
        with np.errstate(over="ignore", invalid="ignore"):  # the row totals report it
            weights = self.scorer(scored)
        notes = list(self.notes)
        for context in self.hypothesis.contexts:
            notes += context.notes(scored.context[context], scored.row_totals)
        return Belief(scored, weights, baseline, tuple(notes))


class Hypothesis(Public):
    """An idea about where steps go, made by a recipe such as `same` or by `parse`.

    Hypotheses combine: `a * b` is both at once, `a ** p` is sharper or softer, and `0.7 * a + 0.3 * b` is one
    or the other.

    Notes
    -----
    The shares of a mixture are scaled to sum to 1. A silent part counts as uniform, and the mixture is silent
    only where all parts are. A row whose weights sum to less than 1e-300 is silent too, as a place is that
    lies more than 37 times `km` from all others under a Gaussian. A hypothesis that is silent on every step
    is an error. A missing value gives weight 0 in the curves of `rank` and in CompTrails' score; elsewhere
    such nodes are left out.

    Of the derived attributes, `degree` counts links in and out, `pagerank` has damping 0.85, and `core` takes
    links as undirected. If `where` or `split` chose steps by their source, `visits` are those of the whole
    network.

    Examples
    --------
    >>> 0.7 * tw.same("topic") * tw.toward("degree") + 0.3 * tw.uniform()
    0.7 * same(topic) * toward(degree) + 0.3 * uniform()
    """

    _interface = ("preview",)
    __array_ufunc__ = None  # so that a NumPy number times a hypothesis comes here

    is_uniform: ClassVar[bool] = False
    is_fitted: ClassVar[bool] = False
    is_about_loops: ClassVar[bool] = False  # then self-steps count by default

    @abstractmethod
    def learn(self, to: Binding) -> Scorer:
        """Read the attributes, and settle whatever depends on the data."""

    def term(self, to: Binding) -> Term:
        """The same, for its place in a fitted model."""
        return Term.of_belief(self.learn(to), self.target_only)

    @property
    def needs_estimate(self) -> bool:
        """Whether this part leaves a scale to be estimated from the steps."""
        return False

    def parts(self) -> tuple[Hypothesis, ...]:
        return ()

    def context(self) -> Context | None:
        """What this part needs to know about a step besides its source."""
        return None

    def own_files(self) -> tuple[str, ...]:
        return ()

    def walk(self) -> Iterator[Hypothesis]:
        yield self
        for part in self.parts():
            yield from part.walk()

    @property
    def attributes(self) -> tuple[str, ...]:
        """The node attributes that it reads."""
        return tuple(name for part in self.parts() for name in part.attributes)

    @property
    def target_only(self) -> bool:
        """Whether its weights are the same from every source."""
        return all(part.target_only for part in self.parts())

    @property
    def contexts(self) -> tuple[Context, ...]:
        """Empty unless it varies by step."""
        return tuple(dict.fromkeys(c for part in self.walk() if (c := part.context()) is not None))

    @property
    def files(self) -> tuple[str, ...]:
        """The files that its tables came from."""
        return tuple(dict.fromkeys(file for part in self.walk() for file in part.own_files()))

    def bind(self, training: Observations) -> Bound:
        binding = Binding(training)
        with np.errstate(over="ignore", invalid="ignore"):  # the row totals report it
            scorer = self.learn(binding)
        return Bound(self, scorer, binding.reference, binding.all_notes())

    def belief(self, observations: Observations, baseline: Belief | None = None) -> Belief:
        """Bind to these steps, and score the same."""
        return self.bind(observations).belief(observations, baseline)

    def preview(
        self, network: Network, node: Any, *, top: int = 10, structure: Structure = "auto"
    ) -> pd.DataFrame:
        """Show the likeliest targets of one node beside those that were taken.

        Parameters
        ----------
        network : Network
            The nodes and steps.
        node : str or int
            The label of the source.
        top : int
            How many of the likeliest targets to show, and how many of the most taken.
        structure : {"auto", "none", "links"}
            The possible targets: all nodes, or the links. "auto" takes links if there are any.

        Returns
        -------
        pandas.DataFrame
            `target`, `belief`, `observed` (the share of the node's steps) and `count`. `attrs["notes"]` has
            the notes.

        Examples
        --------
        >>> clicks = tw.read_paths([["a", "b", "a", "b", "a", "c"]]).without_loops()
        >>> tw.uniform().preview(clicks, "a").round(2)
          target  belief  observed  count
        0      b     0.5      0.67      2
        1      c     0.5      0.33      1
        """
        return preview(self, network, node, top, structure)

    def __mul__(self, other: Hypothesis | float) -> Hypothesis:
        share, part = _split(self)
        if not isinstance(other, Hypothesis):
            if not isinstance(other, Real) or not 0 <= float(other) < inf:
                raise TrailwiseError(
                    f"A share in a mixture must be a finite number from 0 up, not {other!r}."
                )
            return Mixture(((float(other) * (1.0 if share is None else share), part),))
        other_share, other_part = _split(other)
        whole: Hypothesis = Product((*_factors(part), *_factors(other_part)))
        for factor in (share, other_share):  # `0.7 * a * b` is 0.7 of the product
            whole = whole if factor is None else whole * factor
        return whole

    def __rmul__(self, other: float) -> Hypothesis:
        return self * other

    def __pow__(self, exponent: float) -> Hypothesis:
        try:
            return Power(self, check_positive("A power", exponent))
        except TrailwiseError as error:
            raise TrailwiseError(f"{error} For the opposite of toward, use away_from.") from None

    def __add__(self, other: Hypothesis) -> Hypothesis:
        if not isinstance(other, Hypothesis):
            raise TrailwiseError(
                f"Only hypotheses can be mixed, not {other!r}. For chance, add 0.1 * uniform()."
            )
        return Mixture((*_terms(self), *_terms(other)))

    def __radd__(self, other: Any) -> Hypothesis:
        return self if isinstance(other, int) and other == 0 else self + other  # `sum` starts from 0

    def __sub__(self, other: Any) -> Hypothesis:
        raise TrailwiseError("A mixture cannot have a negative share. Add the opposite hypothesis instead.")

    __rsub__ = __sub__

    def __and__(self, other: Any) -> Hypothesis:
        raise TrailwiseError("Hypotheses combine by * (both at once), + (one or the other) and ** only.")

    __or__ = __truediv__ = __rtruediv__ = __and__


@dataclass(frozen=True, repr=False)
class Product(Hypothesis):
    factors: tuple[Hypothesis, ...]

    def parts(self) -> tuple[Hypothesis, ...]:
        return self.factors

    def learn(self, to: Binding) -> Scorer:
        scorers = [factor.learn(to) for factor in self.factors]
        return lambda scored: reduce(algebra.product, (scorer(scored) for scorer in scorers))

    def __repr__(self) -> str:
        return " * ".join(f"({f!r})" if isinstance(f, Mixture) else repr(f) for f in self.factors)


@dataclass(frozen=True, repr=False)
class Power(Hypothesis):
    base: Hypothesis
    exponent: float

    def parts(self) -> tuple[Hypothesis, ...]:
        return (self.base,)

    def learn(self, to: Binding) -> Scorer:
        scorer = self.base.learn(to)
        return lambda scored: algebra.power(scorer(scored), self.exponent)

    def __repr__(self) -> str:
        base = f"({self.base!r})" if isinstance(self.base, Product | Power | Mixture) else repr(self.base)
        return f"{base} ** {shown(self.exponent)}"


@dataclass(frozen=True, repr=False)
class Mixture(Hypothesis):
    """The parts' beliefs, in proportion to their shares. A part counts as uniform where it has no weight."""

    terms: tuple[tuple[float, Hypothesis], ...]

    def parts(self) -> tuple[Hypothesis, ...]:
        return tuple(part for _, part in self.terms)

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(name for share, part in self.terms if share for name in part.attributes)

    @property
    def target_only(self) -> bool:
        """Each part is normalised over the source's own targets, so the weights depend on the source."""
        return len(self.terms) == 1 and super().target_only

    def learn(self, to: Binding) -> Scorer:
        whole = sum(share for share, _ in self.terms)
        if not 0 < whole < inf:
            raise TrailwiseError(f"The shares of {self!r} sum to {whole:g}. Give some part a share above 0.")
        scorers = [(share / whole, part.learn(to)) for share, part in self.terms if share]
        if len(self.terms) == 1:
            return scorers[0][1]
        return lambda scored: _mix([(share, Belief(scored, scorer(scored))) for share, scorer in scorers])

    def __repr__(self) -> str:
        def term(share: float, part: Hypothesis) -> str:
            if isinstance(part, Mixture):
                return f"{shown(share)} * ({part!r})"
            return repr(part) if share == 1 and len(self.terms) > 1 else f"{shown(share)} * {part!r}"

        return " + ".join(term(share, part) for share, part in self.terms)


def _mix(beliefs: list[tuple[float, Belief]]) -> Weights:
    """The sum of share times belief, in the rows where some belief has weight."""
    terms = [(b.weights, np.where(b.zero_weight, inf, b.totals / share)) for share, b in beliefs]
    uniform_share = np.sum([share * belief.zero_weight for share, belief in beliefs], axis=0)
    uniform_share[np.all([belief.zero_weight for _, belief in beliefs], axis=0)] = 0
    if uniform_share.any():
        choices, divisors = beliefs[0][1].choices, np.full(len(uniform_share), inf)
        terms.append(
            (choices.ones, np.divide(choices.sizes, uniform_share, divisors, where=uniform_share > 0))
        )
    return algebra.Sum(tuple(terms))


def _terms(hypothesis: Hypothesis) -> tuple[tuple[float, Hypothesis], ...]:
    return hypothesis.terms if isinstance(hypothesis, Mixture) else ((1.0, hypothesis),)


def _factors(hypothesis: Hypothesis) -> tuple[Hypothesis, ...]:
    return hypothesis.factors if isinstance(hypothesis, Product) else (hypothesis,)


def _split(hypothesis: Hypothesis) -> tuple[float | None, Hypothesis]:
    """The share of `0.7 * a`, and a."""
    alone = isinstance(hypothesis, Mixture) and len(hypothesis.terms) == 1
    return _terms(hypothesis)[0] if alone else (None, hypothesis)


def substituted(value: Any, parts: Mapping[int, Hypothesis]) -> Any:
    """A hypothesis with some of its parts, given by their `id`, replaced."""
    if isinstance(value, Hypothesis) and any(id(part) in parts for part in value.walk()):
        if id(value) in parts:
            return parts[id(value)]
        changed = copy(value)
        vars(changed).update(substituted(vars(value), parts))
        return changed
    if isinstance(value, dict):
        return {key: substituted(item, parts) for key, item in value.items()}
    return tuple(substituted(item, parts) for item in value) if isinstance(value, tuple) else value


class Shown:
    """An argument whose `repr` is its text form."""


CONSTANTS = {"None": None, "True": True, "False": False, "true": True, "false": False}


def shown(value: Any) -> str:
    """An argument in the text form. Data that is not a file has none, and appears as `<table>`."""
    if isinstance(value, str):
        bare = re.fullmatch(r"[^\W\d]\w*", value) and value not in CONSTANTS
        return value if bare else json.dumps(value, ensure_ascii=False)
    if value is None or isinstance(value, bool | Hypothesis | Shown):
        return repr(value)
    if isinstance(value, Real):
        whole = isinstance(value, Integral) or (float(value).is_integer() and abs(float(value)) < 1e15)
        return str(int(value) if whole else float(value))  # type: ignore[call-overload]
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{shown(key)}: {shown(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return "[" + ", ".join(map(shown, value)) + "]"
    return "<function>" if callable(value) else "<table>"
