"""Times as people write them, as instants in UTC."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Floats
from trailwise.core.columns import Column, as_arrow, as_mask, by_piece, indices_of
from trailwise.core.database import connect
from trailwise.core.errors import TrailwiseError
from trailwise.io.numbers import without_missing

INSTANT = pa.timestamp("us")

# Arrow splits each cell by this pattern. Python parses only the distinct days and zones, which are few.
_PARTS = (
    r"^(?P<day>.*?)(?:(?:^|[T\s,_]+|(?P<year>/\d{4}):)(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,:](?P<fraction>\d{1,6})\d*)?)?(?P<rest>.*))?$"
)
_VARIANTS = {
    r"^(\d{8})T(\d\d)(\d\d)(\d\d)": r"\1 \2:\3:\4",  # ISO 8601 without its marks
    r"^(\d{4}[-/]\d\d)$": r"\1-01",
    r"^([A-Za-z]{3,9} \d{4})$": r"1 \1",
    r"^(\d+\.\d+\.\d{4} \d\d?)\.(\d\d)$": r"\1:\2",
    r"^(\d+\.\d+\.\d{4} \d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
    r"(^| )(\d\d?) ?([AaPp][Mm])$": r"\1\2:00 \3",
}
_REST = re.compile(r"(?:([ap])\.?m\.?)?\s*([a-z]*)\s*(?:([-+])(\d\d?):?(\d\d)?)?\s*(?:\(.*\)|\[.*\])?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
ZONES = {"": 0, "z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}


def iso_instants(text: Column) -> Column | None:
    """The quick way, for a column that is all ISO 8601."""
    found = zoned_instants(text)
    return None if found is None else found.cast(pa.timestamp(found.type.unit))


def zoned_instants(text: Column) -> Column | None:
    """`iso_instants`, with the zone UTC if they have offsets."""
    for kind in (INSTANT, pa.timestamp("us", "UTC"), pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        with suppress(pa.ArrowInvalid):
            text[:100].cast(kind)
            return by_piece(lambda piece: piece.cast(kind), text)  # noqa: B023
    return None


def formatted_instants(text: Column, pattern: str) -> pa.Array:
    """By a strptime pattern; null where a cell does not follow it."""
    import duckdb

    with connect(files=False) as database:
        database.register("cells", pa.table({"cell": text}))
        try:
            found = database.sql("SELECT try_strptime(cell, ?)::TIMESTAMP FROM cells", params=[pattern])
            return as_arrow(found.to_arrow_table().column(0))
        except duckdb.Error as error:
            reason = str(error).splitlines()[0]
            raise TrailwiseError(f"time_format={pattern!r} is no pattern like '%d.%m.%Y': {reason}") from None


class TimeText:
    """Times as text, split into fields once, to be read day-first or month-first."""

    def __init__(self, text: Column) -> None:
        self.text = without_missing(text)
        text = self.text.cast(pa.string())
        for pattern, usual in _VARIANTS.items():
            if pc.any(pc.match_substring_regex(text[:100], pattern)).as_py():
                text = pc.replace_substring_regex(text, pattern, usual)
        parts = as_arrow(by_piece(lambda piece: pc.extract_regex(piece, _PARTS), text))
        day, year, hour, minute, second, fraction, rest = parts.flatten()
        late_year = pc.replace_substring_regex(rest, r"^.*?( \d{4})?$", r"\1") if _has_letters(day) else ""
        self._days = pc.binary_join_element_wise(day, year, late_year, "").dictionary_encode()
        rests = rest.dictionary_encode()
        words = re.findall(
            r"^(?: ?[AP]M)? ?([A-Z]{3,5})(?: \d{4})?$", "\n".join(rests.dictionary.to_pylist()), re.M
        )
        self.zones = sorted(set(words))  # the abbreviations
        shift, half, zoned = (_map_distinct(rests, lambda cell, i=i: _read_rest(cell)[i]) for i in range(3))  # type: ignore[misc]
        hours, minutes, seconds = map(_digits, (hour, minute, second))
        self._dated = any(self._days.dictionary.to_pylist())
        latest = 24 if self._dated else 99  # timetables and stopwatches run past midnight
        valid = (hours <= np.where(half >= 0, 12, latest)) & (minutes < 60) & (seconds <= 60)
        hours = np.where(half >= 0, hours % 12 + half, hours)
        micros = (hours * 3600 + (minutes - shift) * 60 + seconds) * 1e6 + _digits(
            pc.utf8_rpad(fraction, 6, "0")
        )
        self._micros = np.where(valid, micros, np.nan)
        clocked = as_mask(pc.not_equal(hour, ""))
        self.mixes_zones = bool((zoned[clocked] == 1).any() and (zoned[clocked] == 0).any())

    @property
    def may_start_with_year(self) -> bool:
        """Whether dates such as 20-01-02 all fit the order year, month, day."""
        pattern = r"\d\d-(0\d|1[012])-([012]\d|3[01])"
        return all(re.fullmatch(pattern, day) for day in self._days.dictionary.to_pylist())

    def instants(self, day_first: bool) -> pa.Array:
        """Null where a cell is no time."""
        days = _map_distinct(self._days, lambda cell: _read_day(cell, day_first) if self._dated else 0)
        unknown = np.isnan(days + self._micros)
        micros = np.where(unknown, 0, days).astype(np.int64) * 86_400_000_000
        return pa.array(micros + np.where(unknown, 0, self._micros).astype(np.int64), INSTANT, mask=unknown)


def _has_letters(text: pa.Array) -> bool:
    return any(re.search("[a-z]", cell or "") for cell in text[:100].to_pylist())


def _map_distinct(encoded: pa.DictionaryArray, read: Callable[[str], float]) -> Floats:
    return np.array([*map(read, encoded.dictionary.to_pylist()), np.nan])[indices_of(encoded)]


def _digits(text: pa.Array) -> Floats:
    return np.asarray(pc.utf8_lpad(text, 1, "0").cast(pa.int32()).fill_null(0).to_numpy(), float)


def _read_rest(text: str) -> tuple[float, float, float]:
    """After the clock: minutes ahead of UTC, the hours that AM or PM add (else -1), and if it has a zone."""
    found = _REST.fullmatch(re.sub(r" \d{4}$", "", text).strip().lower())
    if not found or found[2] not in ZONES:
        return np.nan, -1, np.nan
    half, zone, sign, hours, minutes = found.groups()
    offset = int(f"{sign}1") * (60 * int(hours) + int(minutes or 0)) if sign else 60 * ZONES[zone]
    return offset, {"a": 0, "p": 12, None: -1}[half], bool(zone or sign)


def _read_day(text: str, day_first: bool) -> float:
    """Days since 1970, or NaN."""
    plain = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bat\b|[年月日]", " ", _WEEKDAY.sub("", text.lower()))
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", plain):
        plain = " ".join(compact.groups())
    fields = re.findall(r"[^\W_]+", plain)
    named = [field for field in fields if field[:3] in _MONTHS]
    numbers = [field for field in fields if field.isdecimal()]
    if len(fields) != 3 or len(numbers) < 2 or len(named) + len(numbers) != 3:
        return np.nan
    if named:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        month = str(_MONTHS.index(named[0][:3]) + 1)
    elif len(numbers[0]) == 4:
        year, month, day = numbers
    else:
        day, month, year = numbers if day_first else (numbers[1], numbers[0], numbers[2])
    century = 0 if len(year) == 4 else 2000 if int(year[-2:]) < 69 else 1900
    with suppress(ValueError, OverflowError):
        if len(year) in (2, 4):
            return (date(century + int(year), int(month), int(day)) - date(1970, 1, 1)).days
    return np.nan
