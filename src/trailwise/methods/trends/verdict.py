"""The course of an estimate, in sentences."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import floor, log10

import numpy as np
from numpy.typing import NDArray

from trailwise.core.arrays import Floats
from trailwise.core.errors import counted
from trailwise.methods.trends.order import Order
from trailwise.stats.permutation import LEVEL
from trailwise.stats.trend import LEAST_PARTS, Course, Index, Series, course_of

# For some estimates: what to call them, their values in the terms to quote, and the unit of those.
Quote = Callable[[Floats], tuple[str, Floats, str]]


@dataclass(frozen=True, eq=False)
class Trend:
    order: Order
    measures: Mapping[str, Sequence[Series]]  # by name; all must show a course, and the first is quoted
    pairs: Mapping[str, Floats]  # the `difference` and `p` of each two parts
    quote: Quote

    def sentences(self) -> str | None:
        """None if too few parts have an interval, or if only those without one differ."""
        if len(self._parts) < LEAST_PARTS:
            return None
        if course := self._course(*self.measures):
            said = self._tell(course)
        elif self._above.any():
            said = self._differs()
        elif (self.pairs["p"] < LEVEL).any():
            return None
        else:
            said = self._unclear()
        if left := len(self.order.labels) - len(self._parts):
            said += f" This leaves out {counted(left, 'network')} without an interval."
        return said

    @cached_property
    def _sequence(self) -> tuple[Index, bool]:
        values = [series.values for own in self.measures.values() for series in own]
        return self.order.sequence(~np.isnan(np.sum(values, axis=0)))

    @property
    def _parts(self) -> Index:
        return self._sequence[0]

    @cached_property
    def _quoted(self) -> Series:
        return next(iter(self.measures.values()))[0].take(self._parts)

    @cached_property
    def _above(self) -> NDArray[np.bool_]:
        """Whether the row's part is clearly above the column's."""
        size = len(self.order.labels)
        signs = np.zeros((size, size))
        signs[np.triu_indices(size, 1)] = np.where(self.pairs["p"] < LEVEL, self.pairs["difference"], 0)
        return np.asarray(signs - signs.T > 0)[np.ix_(self._parts, self._parts)]

    def _course(self, *names: str) -> Course | None:
        series = [one.take(self._parts) for name in names for one in self.measures[name]]
        return course_of(series, cyclic=self._sequence[1])

    def _figures(self, windows: Sequence[Index]) -> tuple[str, Floats, list[str]]:
        """The subject, the value of each window, and the words for it."""
        subject, values, unit = self.quote(np.array([self._quoted.mean(window) for window in windows]))
        places = [self.order.at(self._parts[window]) for window in windows]
        return subject, values, [f"{n}{unit} {at}" for n, at in zip(_numerals(values), places, strict=True)]

    def _tell(self, course: Course) -> str:
        subject, values, figures = self._figures(course.windows)
        ways = ["rises" if change > 0 else "falls" for change in np.diff(values)]
        said = f"{subject} {ways[0]} from {figures[0]} to {figures[1]}"
        if self._sequence[1]:
            return f"{said}, and then {'falls' if ways == ['rises'] else 'rises'} back."
        if len(ways) > 1:
            said += f", and then {ways[1]} to {figures[2]}"
        return f"{said}, though not steadily." if self._has_setback(course) else f"{said}."

    def _has_setback(self, course: Course) -> bool:
        """Whether two parts of one leg clearly differ the other way."""
        changes = np.diff([self._quoted.mean(window) for window in course.windows])
        legs = (self._above[start : end + 1, start : end + 1] for start, end in pairwise(course.stops))
        return any(np.triu(leg if up else leg.T).any() for leg, up in zip(legs, changes > 0, strict=True))

    def _differs(self) -> str:
        gaps = np.where(self._above, np.subtract.outer(self._quoted.values, self._quoted.values), 0)
        ends = sorted(np.unravel_index(np.argmax(gaps), gaps.shape))
        subject, values, figures = self._figures([np.array([end]) for end in ends])
        if self._above.diagonal(1).all() or self._above.diagonal(-1).all():
            way = "higher" if values[1] > values[0] else "lower"
            return (
                f"{subject} is {way} each time, from {figures[0]} to {figures[1]}, but {len(self._parts)} "
                "networks are too few to call that a trend."
            )
        return (
            f"{subject} varies, but no steady course is clear. The largest clear difference is between "
            f"{figures[0]} and {figures[1]}."
        )

    def _unclear(self) -> str:
        subject, values, unit = self.quote(np.array([self._quoted.mean(np.arange(len(self._parts)))]))
        said = f"{subject} shows no clear change: it averages {_numerals(values)[0]}{unit} "
        said += f"{self.order.at(self._parts)}."
        alone = [name for name in self.measures if len(self.measures) > 1 and self._course(name)]
        if len(alone) > 1:
            return f"{said} Its course depends on the measure: {' or '.join(alone)}."
        return f"{said} A course is clear only in {alone[0]}." if alone else said


def _numerals(values: Floats) -> list[str]:
    """Two decimals, fewer for large values and more for tiny ones, and enough to tell each from the next."""
    sizes, least = np.abs(values), 2
    if sizes.min() >= 10:
        least = 0
    elif 1e-9 < sizes.max() < 0.01:
        least = 1 - floor(log10(sizes.max()))
    for digits in range(least, least + 8):
        texts = [f"{value:z,.{digits}f}" for value in values]
        if all(one != other for one, other in pairwise(texts)):
            break
    return texts
