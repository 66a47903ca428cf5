"""The base class of named hypotheses: the built-in ones, and a user's own."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from functools import partial
from typing import Any, ClassVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trailwise.core.arguments import check_type
from trailwise.core.arrays import Floats, Index, Mask
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.hypothesis import Hypothesis, shown
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.terms import Effect, Scorer, Term
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.forms import Grouped

PairFunction = Callable[[Index, Index], ArrayLike]


@dataclass(frozen=True)
class ByRow:
    """What `weigh` returns where the weights depend on the rows being scored, not on their source alone."""

    scorer: Scorer


def from_sources(weights: Weights, scored: Observations) -> Weights:
    """Weights by node, as weights by row."""
    return weights.lift(scored.choices.sources) if scored.context else weights


@dataclass_transform(frozen_default=True)
class Recipe(Hypothesis):
    """The base class of a hypothesis of your own, which then works in every method and has a text form.

    A subclass is a frozen dataclass, whose fields are its arguments. It defines `weigh(to)`, in which
    `to.numbers(name)` and `to.values(name)` give an attribute as an array with one entry a node. `weigh`
    returns a function that takes arrays of source and target positions and gives their weights, or an array
    with one weight a target. Nodes that lack an attribute get weight 0. It may also define `check()`, to
    refuse bad arguments.

    Attributes
    ----------
    reads : tuple of str
        The fields that name node attributes.
    target_only : bool
        Whether the weight is the same from every source. By default it is not.

    Examples
    --------
    >>> class doubles(tw.Recipe):
    ...     a: str
    ...     reads = ("a",)
    ...
    ...     def weigh(self, to):
    ...         size = to.numbers(self.a)
    ...         return lambda source, target: size[target] >= 2 * size[source]
    >>> moves = tw.read_paths([["a", "b", "c"]]).with_nodes({"id": ["a", "b", "c"], "size": [2, 3, 4]})
    >>> tw.parse("doubles(size)").preview(moves, "a")[["target", "belief"]].values.tolist()
    [['c', 1.0], ['b', 0.0]]
    """

    named: ClassVar[dict[str, type[Recipe]]] = {}  # by their name in the text form
    reads: ClassVar[tuple[str, ...]] = ()
    target_only: ClassVar[bool] = False
    effect: ClassVar[Effect] = "ratio"

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, repr=False)(cls)
        name = cls.__name__.lower()
        if name in Recipe.named and Recipe.named[name].__module__.startswith("trailwise."):
            raise TrailwiseError(f"{name} is a built-in recipe. Give yours another name.")
        if not any(getattr(getattr(cls, n), "__isabstractmethod__", False) for n in _names_in(cls)):
            Recipe.named[name] = cls

    def __post_init__(self) -> None:
        for field in fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if field.type in ("str", str) and not isinstance(value, str):
                raise TrailwiseError(
                    f"{type(self).__name__} takes a name for {field.name}, not {shown(value)}."
                )
            if field.type in ("bool", bool):
                check_type(field.name, value, field.type)
        self.check()

    def check(self) -> None:
        """Refuse bad arguments, before any network is known."""

    def settle(self, **values: Any) -> None:
        """Replace arguments by their checked form, although the instance is frozen."""
        vars(self).update(values)

    @abstractmethod
    def weigh(self, to: Binding) -> Weights | ByRow | PairFunction | NDArray[Any]:
        """The weights from each node to each other."""

    @property
    def attributes(self) -> tuple[str, ...]:
        names = list(super().attributes)
        for value in (getattr(self, field) for field in self.reads):
            names += [value] if isinstance(value, str) else value
        return tuple(names)

    def learn(self, to: Binding) -> Scorer:
        to.declared = self.attributes
        weights = self.weigh(to)
        if isinstance(weights, ByRow):
            return weights.scorer
        return partial(from_sources, weights if isinstance(weights, Weights) else self._checked(weights, to))

    def favoured(self) -> str:
        """Whom a weight of 1 stands for, if the weight itself is its term: "a node with the same zone"."""
        return ""

    def term(self, to: Binding) -> Term:
        return Term(self.learn(to), self.effect, self.favoured()) if self.favoured() else super().term(to)

    def _checked(self, given: PairFunction | NDArray[Any], to: Binding) -> Weights:
        known = np.ones(to.network.size, bool)
        for name in self.attributes:
            known &= to.attribute(name).known
        if callable(given):
            if self.target_only:
                raise TrailwiseError(f"{self!r} is target_only, so weigh must return one weight a node.")
            return _Pairs(self, given, known)
        return Grouped.toward(_valid(self, given, known))

    def __repr__(self) -> str:
        arguments = []
        for field in fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if field.default is MISSING or (field.metadata.get("positional") and value is not None):
                arguments.append(shown(value))
            elif shown(value) != shown(field.default):
                arguments.append(f"{field.name}={shown(value)}")
        return f"{type(self).__name__}({', '.join(arguments)})"


def _names_in(cls: type) -> set[str]:
    return {name for base in cls.__mro__ for name in vars(base) if not name.startswith("_")}


@dataclass(frozen=True, eq=False)
class _Pairs(Weights):
    recipe: Recipe
    function: PairFunction
    known: Mask

    def at(self, rows: Index, targets: Index) -> Floats:
        known = self.known[rows] & self.known[targets]
        values = np.zeros(known.shape)
        sources, targets = (ends[known] for ends in np.broadcast_arrays(rows, targets))
        values[known] = _valid(self.recipe, self.function(sources, targets), np.ones(len(sources), bool))
        return values


def _valid(recipe: Recipe, given: ArrayLike, known: Mask) -> Floats:
    """The weights as floats, with 0 where they are not known."""
    if np.shape(given) != known.shape:
        raise TrailwiseError(f"{recipe!r} gave weights of shape {np.shape(given)}, not {known.shape}.")
    values = np.where(known, np.asarray(given, float), 0.0)
    if len(bad := values[~(values >= 0) | np.isinf(values)]):
        raise TrailwiseError(f"{recipe!r} gave the weight {bad[0]}. Weights must be finite and not negative.")
    return values
