"""A step column as bins, and the conditions on it: runs of bins, each in SQL and in words."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import count, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trailwise.core.arrays import Floats, Index, sums_by
from trailwise.core.database import connect
from trailwise.core.errors import TrailwiseError
from trailwise.network import query
from trailwise.network.network import Network
from trailwise.stats.shuffles import Bins

MAX_VALUES = 100  # of a category, the commonest
FEW_NUMBERS = 12  # up to here every number is a bin of its own
_TIME_UNITS = ("Y", "M", "D", "h", "m", "s", "ms", "us")
_PERIOD = re.compile(r"(minute|hour|day|week|month|quarter|year)(\(\w+\))?", re.IGNORECASE)
_OF_TRAILS = {"first": "the first node", "last": "the last node", "length": "the trail's length"}
_ORDERED = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_temporal)


@dataclass(frozen=True)
class Condition:
    text: str  # in SQL
    words: str
    low: int
    high: int  # the last bin that meets it


@dataclass(frozen=True, eq=False)
class Column:
    """The last of the `width` bins is for missing values, and the one before for what no condition names."""

    name: str
    bins: Bins  # of each row of `network.steps`
    width: int
    conditions: list[Condition]
    distinct: int  # values, if it is a category


def column_of(network: Network, by: str, amounts: Floats, bins: int, min_steps: int) -> Column:
    """From a name or an expression. Conditions with under `min_steps` steps, or with all, are left out."""
    name = query.find_column(network, by)
    term = identifier(name) if name else _bracketed(by)
    values = query.evaluate(network, by)
    if pa.types.is_duration(values.type) or pa.types.is_interval(values.type):
        values = query.evaluate(network, term := f"epoch({term})")
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    kind = values.type
    if pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        raise TrailwiseError(
            f"{by!r} holds {kind}, not categories, numbers or times. Use an expression on it."
        )
    missing = np.asarray(values.is_null(nan_is_null=True))
    has_nan = int(missing.sum()) > values.null_count  # which SQL takes for the largest number
    ordered = any(test(kind) for test in _ORDERED) and name not in network.stored_steps.node_columns
    subject = _subject(network, name or by.strip())
    distinct = 0
    codes: Index
    conditions: list[Condition]
    if missing.all():
        codes, width, conditions = np.zeros(len(values), np.uint8), 0, []
    elif ordered:
        known_steps = np.where(missing, 0, amounts)
        codes, width, conditions = _ranges(network, term, subject, values, known_steps, bins, has_nan)
    else:
        codes, conditions, distinct = _categories(term, subject, values, amounts)
        width = len(conditions)
    binned = np.where(missing, width + 1, codes).astype(np.uint8)
    unknown = f"({term} IS NULL OR isnan({term}))" if has_nan else f"{term} IS NULL"
    conditions.append(Condition(unknown, f"{subject} is missing", width + 1, width + 1))
    steps = sums_by(binned, amounts, width + 2)
    useful = [c for c in conditions if min_steps <= steps[c.low : c.high + 1].sum() <= steps.sum() - 0.5]
    return Column(name or by, binned, width + 2, useful, distinct)


def _subject(network: Network, by: str) -> str:
    """What a condition is about, in words: `hour(time)` is the hour."""
    if period := _PERIOD.fullmatch(by):
        return period[1]
    if network.stored_steps.trails and by in _OF_TRAILS:
        return _OF_TRAILS[by]
    return by if query.find_column(network, by, ends=True) else _bracketed(by)


def _categories(
    term: str, subject: str, values: pa.Array, amounts: Floats
) -> tuple[Index, list[Condition], int]:
    encoded = values.dictionary_encode()
    levels = encoded.dictionary
    codes = encoded.indices.fill_null(len(levels)).to_numpy()
    steps = sums_by(codes, amounts, len(levels) + 1)[:-1]
    by_value = pc.sort_indices(levels).to_numpy()
    common = by_value[np.sort(np.argsort(-steps[by_value], kind="stable")[:MAX_VALUES])]
    place = np.full(len(levels) + 1, len(common), np.uint8)
    place[common] = np.arange(len(common))
    conditions = []
    for at, value in enumerate(levels.take(common).to_pylist()):
        if isinstance(value, bool):
            text, words = (term, "true") if value else (f"NOT {term}", "false")
        else:
            text, words = f"{term} = {_literal(value)}", str(value).strip() or "blank"
        conditions.append(Condition(text, f"{subject} is {words}", at, at))
    return place[codes], conditions, len(levels)


def _ranges(
    network: Network, term: str, subject: str, values: pa.Array, amounts: Floats, bins: int, has_nan: bool
) -> tuple[Index, int, list[Condition]]:
    """Bins of about equal steps. The conditions are each bin, and all below or all from each cut."""
    numbers, roundest, sql = _number_line(values)
    known = (amounts > 0) & np.isfinite(numbers)
    sample = np.flatnonzero(known)[:: 1 + np.count_nonzero(known) // 1_000_000]
    levels = np.sort(pc.unique(pa.array(numbers[known])).to_numpy())
    shares = np.cumsum(sums_by(np.searchsorted(levels, numbers[sample]), amounts[sample], len(levels)))
    brackets = []  # for each cut, the two levels that it lies between
    if len(levels) <= max(bins, FEW_NUMBERS):
        brackets = list(pairwise(range(len(levels))))
    else:
        shares = shares[:-1] / shares[-1]
        for wanted in np.arange(1, bins) / bins:  # to be round, a cut may miss by a tenth of a bin
            nearest = shares[np.abs(shares - wanted).argmin()]
            low, high = np.searchsorted(shares, [nearest - 0.1 / bins, nearest + 0.1 / bins])
            brackets.append((low, high))
    cuts = sorted({roundest(levels[low].item(), levels[high].item()) for low, high in brackets})
    if not cuts:
        return np.zeros(len(values), np.uint8), 1, []
    whole = pa.types.is_integer(values.type)
    if numbers.dtype.kind != "f" and not getattr(values.type, "tz", None):
        codes = np.searchsorted(np.array(cuts, numbers.dtype), numbers, "right")
    else:  # SQL draws the bins, so that they agree with the descriptions in rounding and time zone
        passed = " + ".join(f"({term} >= {sql(cut)})::UTINYINT" for cut in cuts)
        codes = query.evaluate(network, passed).fill_null(0).to_numpy()

    in_time = pa.types.is_temporal(values.type) or _PERIOD.fullmatch(subject)
    more, less, under = ("later", "earlier", "before") if in_time else ("more", "less", "under")

    def condition(low: int, high: int) -> tuple[str, str]:
        """In SQL, and in the words that follow "is"."""
        first = sql(cuts[low - 1]) if low else str(levels[0])
        if high == len(cuts):
            if whole and cuts[-1] == levels[-1] and low == high:
                return f"{term} = {first}", first
            return f"{term} >= {first}" + (f" AND NOT isnan({term})" if has_nan else ""), f"{first} or {more}"
        end = sql(cuts[high] - 1 if whole else cuts[high])
        if not whole and low:
            return f"{term} >= {first} AND {term} < {end}", f"from {first} to just {under} {end}"
        if not whole:
            return f"{term} < {end}", f"{under} {end}"
        if first == end:
            return f"{term} = {end}", end
        if low:
            return f"{term} BETWEEN {first} AND {end}", f"from {first} to {end}"
        return f"{term} <= {end}", f"{end} or {less}"

    conditions = []
    for run in sorted({run for at in range(len(cuts)) for run in ((0, at), (at, at), (at + 1, len(cuts)))}):
        text, words = condition(*run)
        conditions.append(Condition(text, f"{subject} is " + words.replace("'", ""), *run))
    return codes, len(cuts) + 1, conditions


def _number_line(values: pa.Array) -> tuple[NDArray[Any], Callable[[Any, Any], Any], Callable[[Any], str]]:
    """The values as numbers, the roundest cut above one and up to another, and a cut as SQL."""
    kind = values.type
    if pa.types.is_integer(kind):
        return values.fill_null(0).to_numpy(), lambda low, high: int(_roundest(low, high)), str
    if not pa.types.is_temporal(kind):
        numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return numbers, _roundest, lambda cut: f"{cut:f}" if -9 < cut.adjusted() < 16 else f"{cut:e}"
    clock = pa.types.is_time(kind)
    micros = values.cast(pa.time64("us") if clock else pa.timestamp("us"), safe=False).cast(pa.int64())

    def roundest(low: int, high: int) -> int:
        floors = (np.datetime64(high, "us").astype(f"M8[{unit}]") for unit in _TIME_UNITS)
        return next(cut for floor in floors if (cut := int(floor.astype("M8[us]").astype(np.int64))) > low)

    def sql(cut: int) -> str:
        day, time = str(np.datetime64(cut, "us")).removesuffix(".000000").split("T")
        return f"'{time}'" if clock else f"'{day}'" if time == "00:00:00" else f"'{day} {time}'"

    return micros.fill_null(0).to_numpy(), roundest, sql


def _roundest(low: float, high: float) -> Decimal:
    """The number with the fewest digits that is above `low` and at most `high`."""
    above, top = Decimal(repr(low)), Decimal(repr(high))
    powers = count(max(above.adjusted(), top.adjusted()) + 1, -1)
    cuts = (top.scaleb(-power).to_integral_value("ROUND_FLOOR").scaleb(power) for power in powers)
    return next(cut for cut in cuts if cut > above) or Decimal(0)


def _literal(value: str | int) -> str:
    if not isinstance(value, str):
        return str(value)
    quoted = "'" + value.replace("'", "''") + "'"
    plain = re.sub(r"[\x00-\x1f\x7f]", lambda found: f"' || chr({ord(found[0])}) || '", quoted)
    return quoted if plain == quoted else f"({plain})"


def _bracketed(expression: str) -> str:
    if re.fullmatch(r"\w*\([^()\n]*\)", expression) and not re.match(r"not\b", expression, re.IGNORECASE):
        return expression
    return f"({expression}\n)" if "--" in expression else f"({expression})"


def identifier(name: str) -> str:
    bare = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in _reserved()
    return name if bare else '"' + name.replace('"', '""') + '"'


@cache
def _reserved() -> frozenset[str]:
    with connect(files=False) as database:
        words = database.sql("FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')")
        return frozenset(word for word, _ in words.fetchall())
