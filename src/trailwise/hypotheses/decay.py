"""What the recipes that fall with a distance have in common: their kernels, their scale, and their term."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np

from trailwise.core.arrays import Floats, Index
from trailwise.core.errors import TrailwiseError, check_choice, check_positive
from trailwise.core.runtime import spans
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.recipe import Recipe, from_sources
from trailwise.hypotheses.terms import Term, Transformed, target_values
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.forms import Grouped

Kernel = Literal["gaussian", "exponential", "power", "inverse", "within"]
# The distance, in scales, beyond which the weight is exactly 0 in floating point.
_ENDS = {"gaussian": 38.7, "exponential": 746.0, "within": 1.0}


class Distances(Weights):
    """`at` gives a new array, with NaN where there is no distance."""

    @abstractmethod
    def least(self) -> float:
        """The smallest distance above 0."""

    def locality_within(self, reach: float) -> Index | None:
        """As `locality`, for weights that end at this distance."""
        return None

    def support_within(self, rows: Index, reach: float) -> Index:
        raise NotImplementedError


class Decay(Recipe):
    """A subclass has the fields `kernel` and `exponent`, and one for its scale."""

    scale_field: ClassVar[str] = "scale"
    unit: ClassVar[str] = ""

    @abstractmethod
    def distances(self, to: Binding) -> Distances: ...

    @abstractmethod
    def distance_name(self) -> str:
        """Such as "the difference in age"."""

    def _arguments(self) -> tuple[float | None, Kernel, float | None]:
        """The scale, the kernel and the exponent."""
        given: dict[str, Any] = vars(self)
        scale = given[self.scale_field]
        if (kernel := given["kernel"]) is None:
            kernel = "exponential" if scale is None else "gaussian"
        return scale, kernel, given["exponent"]

    def check(self) -> None:
        scale, kernel, exponent = self._arguments()
        check_choice("kernel", kernel, get_args(Kernel))
        if scale is not None:
            check_positive(self.scale_field, scale)
        if exponent is not None and (check_positive("exponent", exponent) and kernel != "power"):
            raise TrailwiseError("exponent belongs to kernel='power'. Choose that kernel, or leave it out.")
        if self.needs_estimate and kernel in ("inverse", "within"):
            raise TrailwiseError(
                f"The scale of kernel={kernel!r} cannot be estimated: give {self.scale_field}."
            )
        if kernel == "gaussian" and scale is not None:
            self.settle(kernel=None)

    @property
    def needs_estimate(self) -> bool:
        scale, kernel, exponent = self._arguments()
        return (exponent if kernel == "power" else scale) is None

    def with_coefficient(self, coefficient: float) -> Self:
        """With the scale or exponent that its term's coefficient, which is above 0, stands for."""
        kernel = self._arguments()[1]
        if kernel == "power":
            changes: dict[str, Any] = {"exponent": float(f"{coefficient:.4g}")}
        else:
            scale = coefficient ** (-0.5 if kernel == "gaussian" else -1)
            changes = {self.scale_field: float(f"{scale:.4g}"), "kernel": kernel}
        return replace(self, **changes)

    def weigh(self, to: Binding) -> Weights:
        scale, kernel, exponent = self._arguments()
        if self.needs_estimate:
            raise TrailwiseError(
                f"{self!r} needs its {'exponent' if kernel == 'power' else self.scale_field} here, where it "
                "is not estimated from steps. Give one, or use the hypothesis of a fit."
            )
        return decayed(self.distances(to), scale, kernel, exponent, self.target_only, to.network.size)

    def term(self, to: Binding) -> Term:
        scale, kernel, _ = self._arguments()
        if kernel == "within":
            reach = "" if scale is None else f" of at most {scale:g} {self.unit}".rstrip()
            return Term(self.learn(to), "ratio", f"a node with {self.distance_name()}{reach}")
        if kernel == "inverse" or (kernel == "gaussian" and scale is not None):
            return super().term(to)
        to.declared = self.attributes
        distances = self.distances(to)
        if kernel == "power":
            function: Callable[[Floats], Floats] = partial(_negative_log, distances.least() / 2)
        else:
            function = np.negative if kernel == "exponential" else _negative_half_square
        values = partial(from_sources, Transformed(distances, function))
        return Term(values, kernel, self.distance_name(), self.unit, partial(from_sources, distances))


def _negative_log(floor: float, distances: Floats) -> Floats:
    return np.asarray(-np.log(np.maximum(distances, floor)))


def _negative_half_square(distances: Floats) -> Floats:
    return -0.5 * distances * distances


def decayed(
    distances: Distances,
    scale: float | None,
    kernel: Kernel,
    exponent: float | None,
    target_only: bool,
    size: int,
) -> Weights:
    """Under the power kernel a distance of 0 counts as half the least, and no scale changes the belief."""
    scale = distances.least() / 2 if kernel == "power" or scale is None else scale
    weights = _Decayed(distances, scale, kernel, exponent or 0.0)
    return Grouped.toward(target_values(weights, size)) if target_only else weights


@dataclass(frozen=True, eq=False)
class _Decayed(Weights):
    distances: Distances
    scale: float
    kernel: Kernel
    exponent: float

    @property
    def binary(self) -> bool:  # type: ignore[override]
        return self.kernel == "within"

    def at(self, rows: Index, targets: Index) -> Floats:
        x, scale = self.distances.at(rows, targets), self.scale  # overwritten, to stay in the cache
        if self.kernel == "within":
            return np.asarray(x <= scale, dtype=float)
        with np.errstate(over="ignore"):
            if self.kernel == "gaussian":
                x *= 0.5**0.5 / scale
                np.exp(np.negative(np.square(x, out=x), out=x), out=x)
            elif self.kernel == "exponential":
                np.exp(np.multiply(x, -1 / scale, out=x), out=x)
            elif self.kernel == "power":
                np.power(np.maximum(x / scale, 1.0), -self.exponent, out=x)
            else:
                np.divide(scale, np.add(x, scale, out=x), out=x)
        return np.fmax(x, 0.0, out=x)  # fmax turns the NaN of a missing distance into 0

    def row_classes(self) -> Index | None:
        return self.distances.row_classes()

    def target_classes(self) -> Index | None:
        return self.distances.target_classes()

    def node_order(self) -> Index | None:
        return self.distances.node_order()

    def locality(self) -> Index | None:
        return (
            self.distances.locality_within(_ENDS[self.kernel] * self.scale) if self.kernel in _ENDS else None
        )

    def support(self, rows: Index) -> Index:
        return self.distances.support_within(rows, _ENDS[self.kernel] * self.scale)


class WholeRows(Weights):
    """Values that can only be worked out for a whole row at once, as by a search or a sort."""

    def __init__(self, size: int, rows_of: Callable[[Index], Floats]) -> None:
        self._size, self._rows_of = size, rows_of
        # A sweep asks for one block of rows many times, with some of the targets each time.
        self._block = lru_cache(maxsize=4)(lambda rows: rows_of(np.array(rows, np.int64)))

    def at(self, rows: Index, targets: Index) -> Floats:
        if rows.ndim == 2:
            return np.asarray(self._block(tuple(rows.ravel().tolist()))[:, targets.ravel()])
        order = np.argsort(rows, kind="stable")
        distinct, starts, places = np.unique(rows[order], return_index=True, return_inverse=True)
        values, starts = np.empty(len(rows)), np.append(starts, len(rows))
        for span in spans(len(distinct), max(1, 2**20 // self._size)) if len(rows) else ():
            pairs = slice(starts[span.start], starts[span.stop])
            values[order[pairs]] = self._rows_of(distinct[span])[
                places[pairs] - span.start, targets[order[pairs]]
            ]
        return values
