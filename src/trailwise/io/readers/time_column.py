"""The time column of an event log or of timed edges: the order that it gives, and where it pauses."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core import sql
from trailwise.core.arrays import Index, Mask, Offsets
from trailwise.core.columns import (
    Column,
    as_arrow,
    as_mask,
    as_text,
    decoded,
    is_number,
    is_text,
    joined_numbers,
)
from trailwise.core.errors import TrailwiseError, check_choice
from trailwise.core.integers import plain_integers
from trailwise.core.notes import Note
from trailwise.io.numbers import is_numeric, to_numbers, without_missing
from trailwise.io.table import Name, Table, find_name
from trailwise.io.times import INSTANT, ZONES, TimeText, formatted_instants, iso_instants, zoned_instants
from trailwise.network.steps import ticks_a_second

TimeUnit = Literal["s", "ms", "us", "ns", "min", "h", "d", "excel"]

_MICROS = {"s": 10**6, "ms": 10**3, "us": 1, "ns": 1e-3, "min": 60 * 10**6, "h": 3600 * 10**6}
_MICROS |= {"d": 86_400 * 10**6, "excel": 86_400 * 10**6}
_EXCEL_1970 = 25_569
_LIKELY = (("ns", 1e17, 1e19), ("us", 1e14, 1e17), ("ms", 1e11, 1e14), ("excel", 3e4, 5e4))


@dataclass(frozen=True)
class Times:
    """Instants, or bare numbers."""

    values: pa.Array

    @property
    def numbers(self) -> Any:
        values = self.values if is_number(self.values) else self.values.view(pa.int64())
        return (values.fill_null(0) if values.null_count else values).to_numpy()

    @property
    def keys(self) -> Offsets:
        """Integers in the same order."""
        numbers = self.numbers
        if numbers.dtype.kind != "f":
            return np.asarray(numbers)
        bits = (numbers + 0.0).view(np.int64)
        return np.asarray(bits ^ ((bits >> 63) & np.iinfo(np.int64).max))


class TimeColumn:
    """Reads one batch after another, and holds on to the order of day and month once that is settled."""

    def __init__(
        self, columns: Sequence[Name], gap: Any, unit: str | None, pattern: str | None, day_first: bool | None
    ) -> None:
        if unit is not None:
            check_choice("time_unit", unit, list(_MICROS))
        if not columns and gap is not None:
            raise TrailwiseError("gap= measures pauses between times. Name their column with time=.")
        if day_first not in (None, True, False):
            raise TrailwiseError(f"day_first must be True or False, not {day_first!r}.")
        self.columns, self.gap, self.unit = columns, _checked_gap(gap), unit
        self.pattern, self.day_first = pattern, day_first
        self.notes: list[Note] = []
        self._was_text = False

    def parse_early(self, text: Column) -> Column | None:
        """A batch of the one column, if it is all integers or ISO 8601. `readings` then takes that."""
        if self.pattern is not None:
            return None
        self._was_text = True
        return plain_integers(text) or zoned_instants(text)

    def for_expression(self, table: Table, text: str) -> list[dict[str, pa.Array]]:
        """Each reading of the column, by name. Rows that `where` drops still tell day from month here."""
        name = find_name(self.columns[0], table.names) if self.columns else None
        if name is None or pa.types.is_temporal(table[name].type):
            return [{}]
        named = sql.columns_in(text, [name])
        first = "".join(as_text(table[name].drop_null()[:1]).to_pylist())
        if named or (self.day_first is None and not self.pattern and re.match(r"\D*\d\d?[-/. ]", first)):
            with suppress(TrailwiseError):  # the rows at fault may be those to drop
                readings = self.readings(table, joined=False)
                return [{name: times.values} for times in readings] if named else [{}]
        return [{}]

    def readings(self, table: Table, joined: bool = True) -> list[Times]:
        """The times; two readings, day-first and month-first, where both fit."""
        values = decoded(table[self.columns[0]])
        if (
            joined and len(self.columns) > 1
        ):  # a date and a time of day; spreadsheets pad each to a full instant
            day = pc.replace_substring_regex(as_text(values), r" 00:00:00(\.0+)?$", "")
            rest = (
                pc.replace_substring_regex(as_text(table[c]), r"^1899-12-3. ", "") for c in self.columns[1:]
            )
            values = pc.binary_join_element_wise(day, *rest, pa.scalar(" ", pa.large_string()))
        if self.pattern is not None and (is_text(values) or is_number(values)):
            text = without_missing(as_text(values))
            return [Times(self._complete([formatted_instants(text, self.pattern)], text, table)[0])]
        if is_text(values):
            return [Times(self._scaled(found)) for found in self._from_text(values, table)]
        return [Times(self._scaled(self._native(values, table)))]

    def reading(self, table: Table) -> Times:
        """The times, which must have only one reading."""
        times, *others = self.readings(table)
        if others:
            raise self.two_readings(table, "times")
        return times

    def two_readings(self, table: Table, what: str) -> TrailwiseError:
        name = table.name(self.columns[0])
        return TrailwiseError(
            f"The dates in {name!r}, such as {table[name].drop_null()[0].as_py()!r}, read "
            f"both day-first and month-first, with different {what}. "
            "Say which: day_first=True or day_first=False."
        )

    def pauses(self, times: Times, rows: Index) -> Mask | None:
        """Which of the ordered rows come more than `gap` after the row before."""
        if self.gap is None:
            return None
        numbers = times.numbers[rows]
        return np.asarray(np.diff(numbers, prepend=numbers[:1]) > self._gap_in(times))

    def gap_before_end(self, times: Times, rows: Index) -> float:
        """The time `gap` before the latest of these rows, in the unit of `Steps.times`."""
        ticks = times.numbers[rows].max() - self._gap_in(times)
        return float(ticks / ticks_a_second(times.values.type))

    def _gap_in(self, times: Times) -> Any:
        """The gap in the unit of `times.numbers`."""
        bare = is_number(times.values)
        if bare and isinstance(self.gap, timedelta):
            size = abs(float(pc.max(times.values).as_py() or 0))
            guess = next((unit for unit, low, high in _LIKELY if low < size < high), "s")
            raise TrailwiseError(
                f"The times are bare numbers, so gap= needs their unit: add time_unit={guess!r} "
                f"(one of {', '.join(_MICROS)}), or give gap as a number in that unit."
            )
        if bare:
            return self.gap
        if isinstance(self.gap, timedelta):
            return self.gap // pd.Timedelta(1, times.values.type.unit)
        if self.unit is not None:
            return self.gap * _MICROS[self.unit] / _MICROS[times.values.type.unit]
        raise TrailwiseError(f"gap={self.gap:g} needs a unit, as in gap='{self.gap:g}min'.")

    def _native(self, values: Column, table: Table) -> pa.Array:
        kind = values.type
        if pa.types.is_timestamp(kind) and self._was_text:  # written times are in UTC, without a zone
            return joined_numbers(values).view(pa.timestamp(kind.unit))
        if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
            return joined_numbers(values)
        if pa.types.is_date(kind):
            return joined_numbers(values.cast(INSTANT))
        if pa.types.is_time(kind):
            return as_arrow(values).cast(pa.time64("ns")).view(pa.duration("ns"))
        if pa.types.is_integer(kind) or pa.types.is_null(kind):
            return joined_numbers(values.cast(pa.int64(), safe=False))
        return self._floats(values, table)

    def _floats(self, values: Column, table: Table) -> pa.Array:
        numbers = to_numbers(values, table, f"The time column {table.name(self.columns[0])!r}")
        return pa.array(numbers, mask=~np.isfinite(numbers))

    def _from_text(self, text: Column, table: Table) -> list[pa.Array]:
        quick = plain_integers(text) or iso_instants(text)
        if quick is not None:
            return [joined_numbers(quick)]
        text = without_missing(text)
        some = text.drop_null()[:20].to_pylist()
        bare = sum(is_numeric(cell) and not re.search(r"\d[-/:T]|\.\d\d?\.|M$", cell) for cell in some)
        if 2 * bare >= len(some):
            return [plain_integers(text) or self._floats(text, table)]
        written = TimeText(text)
        self._check_zones(written.zones, table.name(self.columns[0]))
        if written.mixes_zones:
            raise TrailwiseError(
                f"Some times in {table.name(self.columns[0])!r} have a UTC offset and some have none, "
                "so their order is unknown. Give all of them one, or none."
            )
        if self.day_first is None and written.may_start_with_year:
            raise TrailwiseError(
                f"A date such as {some[0]!r} may start with its year, its day or its month. "
                "Say which: time_format='%y-%m-%d', day_first=True or day_first=False."
            )
        orders = [True, False] if self.day_first is None else [self.day_first]
        tried = [written.instants(day_first) for day_first in orders]
        fitting = self._complete(tried, text, table)
        if len(fitting) < len(tried):
            self.day_first = fitting[0] is tried[0]
        return fitting[:1] if fitting[0].equals(fitting[-1]) else fitting

    def _check_zones(self, zones: list[str], name: str) -> None:
        fix = "Replace it with its UTC offset, such as +01:00."
        if strange := [zone for zone in zones if zone.lower() not in ZONES]:
            raise TrailwiseError(f"The time zone {strange[0]!r} in {name!r} is not understood. {fix}")
        self.notes = [
            Note("zone_assumed", zone=zone, column=name, hours=ZONES[zone.lower()])
            for zone in zones
            if zone in ("CST", "CDT")
        ]

    def _complete(self, tried: list[pa.Array], text: pa.Array, table: Table) -> list[pa.Array]:
        """The readings that understand every cell."""
        fitting = [instants for instants in tried if instants.null_count == text.null_count]
        if not fitting:
            best = min(tried, key=lambda instants: instants.null_count)
            row = int(np.argmax(as_mask(pc.and_(best.is_null(), text.is_valid()))))
            raise TrailwiseError(
                f"Cannot read the time {text[row].as_py()[:60]!r} in {table.where(row)}. "
                "Write all times alike, or give a pattern such as time_format='%d.%m.%Y %H:%M'."
            )
        return fitting

    def _scaled(self, values: pa.Array) -> pa.Array:
        if is_number(values):
            _check_one_unit(values)
        if self.unit is None or not is_number(values):
            return values
        if pa.types.is_integer(values.type) and self.unit in ("s", "ms", "us", "ns"):
            scaled = values.view(pa.timestamp(self.unit))
            if self.unit == "ns" or (pc.max(pc.abs(values)).as_py() or 0) * _MICROS[self.unit] < 2.5e17:
                return scaled
        days = _EXCEL_1970 * (self.unit == "excel")
        micros = pc.multiply(
            pc.subtract(values.cast(pa.float64(), safe=False), days), float(_MICROS[self.unit])
        )
        if (pc.max(pc.abs(micros)).as_py() or 0) >= 2.5e17:
            raise TrailwiseError(
                f"In time_unit={self.unit!r} the times run past the year 9000. Choose a finer one."
            )
        return pc.round(micros, -3 if days else 0).cast(pa.int64(), safe=False).view(INSTANT)


def _check_one_unit(times: pa.Array) -> None:
    """Refuse epoch times of which some count seconds and the others milliseconds."""
    low, high = (end.as_py() or 0 for end in pc.min_max(times).values())
    if 5e8 < low < 4e9 and 5e11 < high < 4e12:
        numbers = times.drop_null().to_numpy()
        if not ((numbers > 4e9) & (numbers < 5e11)).any():
            raise TrailwiseError(
                f"The times seem to mix seconds ({low}) with milliseconds ({high}). Bring them to one unit."
            )


def _checked_gap(gap: Any) -> Any:
    """None, a number in the unit of the times, or a duration."""
    found = gap
    try:
        if isinstance(gap, str):
            number = re.fullmatch(r"\s*\d+\.?\d*(e\d+)?\s*", gap)
            found = (
                float(gap)
                if number
                else pd.Timedelta(re.sub(r"(?<=\d)\s*[dw]\b", lambda m: m[0].upper(), gap))
            )
        elif isinstance(gap, timedelta | np.timedelta64):
            found = pd.Timedelta(gap)
    except ValueError:
        found = False
    duration = isinstance(found, timedelta) and found >= timedelta(0)
    if (
        gap is None
        or duration
        or (isinstance(found, Real) and not isinstance(found, bool) and float(found) >= 0)
    ):
        return found
    raise TrailwiseError(
        f"gap must be a duration such as '30min' or '8h', or a number from 0 up, not {gap!r}."
    )
