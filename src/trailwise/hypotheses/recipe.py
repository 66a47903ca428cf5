"""Hypotheses: recipes that know no particular network, and the operators that combine them."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, fields
from functools import reduce
from math import inf
from numbers import Integral, Real
from typing import Any, ClassVar, dataclass_transform

import numpy as np
import pandas as pd

from trailwise.core.errors import TrailwiseError, check_positive
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.scope import Context, Scope
from trailwise.hypotheses.weights import algebra
from trailwise.hypotheses.weights.base import Weights
from trailwise.network.network import Network


class Hypothesis(ABC):
    """An idea about where steps go. Combine with `a * b`, `a ** p` and `0.7 * a + 0.3 * b`."""

    __array_ufunc__ = None  # so that a NumPy number times a hypothesis comes here

    @abstractmethod
    def bind(self, to: Binding) -> Weights:
        """The weights from each row of the scope."""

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
    def contexts(self) -> tuple[Context, ...]:
        return tuple(dict.fromkeys(c for part in self.walk() if (c := part.context()) is not None))

    @property
    def files(self) -> tuple[str, ...]:
        """The files that its tables came from."""
        return tuple(dict.fromkeys(file for part in self.walk() for file in part.own_files()))

    def belief(self, scope: Scope, baseline: Belief | None = None) -> Belief:
        """The scope must have been given this hypothesis's `contexts`."""
        binding = Binding(scope)
        with np.errstate(over="ignore", invalid="ignore"):  # the row totals report it
            weights = self.bind(binding)
        return Belief(scope, weights, baseline, binding.reference, tuple(dict.fromkeys(binding.notes)))

    def preview(self, network: Network, node: Any, *, top: int = 10, structure: str = "auto") -> pd.DataFrame:
        """The likeliest targets of a node beside the observed ones: `target, belief, observed, count`."""
        from trailwise.methods.preview import preview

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


@dataclass_transform(frozen_default=True)
class Recipe(Hypothesis):
    """A named hypothesis: a frozen dataclass whose fields are the arguments of its text form."""

    named: ClassVar[dict[str, type[Recipe]]] = {}
    by_row: ClassVar[bool] = False  # its weights are by the scope's rows, although it names no context

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, repr=False)(cls)
        if cls.__name__.islower():
            Recipe.named[cls.__name__] = cls

    def __post_init__(self) -> None:
        for field in fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if field.type == "str" and not isinstance(value, str):
                raise TrailwiseError(
                    f"{type(self).__name__} takes a name for {field.name}, not {shown(value)}."
                )
        self.check()

    def check(self) -> None:
        """Refuse bad arguments, before any network is known."""

    def settle(self, **values: Any) -> None:
        """Put checked arguments, or what was read for them, in place."""
        vars(self).update(values)

    @abstractmethod
    def weigh(self, to: Binding) -> Weights:
        """The weights from each node or, if it has a context, from each row of the scope."""

    def bind(self, to: Binding) -> Weights:
        weights = self.weigh(to)
        by_row = self.by_row or self.context() is not None or not to.scope.context
        return weights if by_row else weights.lift(to.scope.node)

    def __repr__(self) -> str:
        arguments = []
        for field in fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if field.default is MISSING or (field.name == "value" and value is not None):
                arguments.append(shown(value))
            elif shown(value) != shown(field.default):
                arguments.append(f"{field.name}={shown(value)}")
        return f"{type(self).__name__}({', '.join(arguments)})"


@dataclass(frozen=True, repr=False)
class Product(Hypothesis):
    factors: tuple[Hypothesis, ...]

    def parts(self) -> tuple[Hypothesis, ...]:
        return self.factors

    def bind(self, to: Binding) -> Weights:
        return reduce(algebra.product, (factor.bind(to) for factor in self.factors))

    def __repr__(self) -> str:
        return " * ".join(f"({f!r})" if isinstance(f, Mixture) else repr(f) for f in self.factors)


@dataclass(frozen=True, repr=False)
class Power(Hypothesis):
    base: Hypothesis
    exponent: float

    def parts(self) -> tuple[Hypothesis, ...]:
        return (self.base,)

    def bind(self, to: Binding) -> Weights:
        return algebra.power(self.base.bind(to), self.exponent)

    def __repr__(self) -> str:
        base = repr(self.base) if isinstance(self.base, Recipe) else f"({self.base!r})"
        return f"{base} ** {shown(self.exponent)}"


@dataclass(frozen=True, repr=False)
class Mixture(Hypothesis):
    """The parts' beliefs, in proportion to their shares. It is silent only where all of them are."""

    terms: tuple[tuple[float, Hypothesis], ...]

    def parts(self) -> tuple[Hypothesis, ...]:
        return tuple(part for _, part in self.terms)

    def bind(self, to: Binding) -> Weights:
        whole = sum(share for share, _ in self.terms)
        if not 0 < whole < inf:
            raise TrailwiseError(f"The shares of {self!r} sum to {whole:g}. Give some part a share above 0.")
        if len(self.terms) == 1:
            return self.terms[0][1].bind(to)
        beliefs = [(share / whole, Belief(to.scope, part.bind(to))) for share, part in self.terms if share]
        terms = [(b.weights, np.where(b.silent, inf, b.totals / share)) for share, b in beliefs]
        unspoken = np.sum([share * belief.silent for share, belief in beliefs], axis=0)
        unspoken[np.all([belief.silent for _, belief in beliefs], axis=0)] = 0
        if unspoken.any():
            divisor = np.divide(
                to.scope.choices, unspoken, out=np.full(len(unspoken), inf), where=unspoken > 0
            )
            terms.append((to.scope.ones, divisor))
        return algebra.Sum(tuple(terms))

    def __repr__(self) -> str:
        def term(share: float, part: Hypothesis) -> str:
            if isinstance(part, Mixture):
                return f"{shown(share)} * ({part!r})"
            return repr(part) if share == 1 and len(self.terms) > 1 else f"{shown(share)} * {part!r}"

        return " + ".join(term(share, part) for share, part in self.terms)


def _terms(hypothesis: Hypothesis) -> tuple[tuple[float, Hypothesis], ...]:
    return hypothesis.terms if isinstance(hypothesis, Mixture) else ((1.0, hypothesis),)


def _factors(hypothesis: Hypothesis) -> tuple[Hypothesis, ...]:
    return hypothesis.factors if isinstance(hypothesis, Product) else (hypothesis,)


def _split(hypothesis: Hypothesis) -> tuple[float | None, Hypothesis]:
    """The share of `0.7 * a`, and a."""
    alone = isinstance(hypothesis, Mixture) and len(hypothesis.terms) == 1
    return _terms(hypothesis)[0] if alone else (None, hypothesis)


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
