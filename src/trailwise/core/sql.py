"""A user's DuckDB expression: what it names, what it may cost, and its values on a table."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from math import inf, prod
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.columns import as_arrow, decoded, is_number, is_text
from trailwise.core.database import connect
from trailwise.core.errors import TrailwiseError, counted, examples

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_EXPRESSION = 100_000
MAX_BUILT = 1000  # items or characters that an expression may build for each row
QUOTING = "Write text in 'single quotes', and a column with spaces in \"double quotes\"."

_ROW = "__row"
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|(\$\w*\$).*?\1|\d+\.?\d*(?:e[-+]?\d+)?
    |(?:\w+|"(?:[^"]|"")*")(?:\.(?:\w+|"(?:[^"]|"")*")(?!\w|\s*\())*|\S""",
    re.VERBOSE | re.DOTALL,
)
# Functions whose cost is set by an argument, and the place of that argument. DuckDB's memory limit
# does not count what they build.
_SIZED = dict.fromkeys(["repeat", "lpad", "rpad", "list_resize", "array_resize", "bitstring"], slice(1, 2))
_SIZED |= dict.fromkeys(["range", "generate_series", "sleep_ms", "pg_sleep"], slice(None))
_SIZED |= {"bar": slice(3, 4)}
# In DuckDB's syntax tree: what compares its operands by order, and what hands one of them on.
_ORDERS = re.compile(
    r"COMPARE_(LESS|GREATER|(NOT_)?BETWEEN).*|ORDER_DEFAULT|(A|DE)SCENDING|greatest|least|min|max"
)
_PASSES = re.compile(
    r"None|OPERATOR_COALESCE|CASE_EXPR|if|nullif|lag|lead|first_value|last_value|greatest|least|min|max"
)
_TIME = r"^((19|20)\d\d[-/]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d?:\d\d)"
_SHORT_DATE = re.compile(r"'\d\d?[-/]\d\d?[-/]\d\d?( [^']*)?'")
_SORTABLE_TIMES = [rf"^(\d{{4}}({mark}\d\d({mark}\d\d([T ]\d\d(:.*)?)?)?)?)?$" for mark in "-/."]
_SORTABLE_TIMES += [r"^(\d\d:\d\d[\d:.]*)?$"]
_URL = r"^(?:(?:[A-Za-z][\w+.-]*:)?//(?:[^/?#@]*@)?([^/?#]*))?([^?#]*)"  # the host and the path; RFC 3986
_MACROS = rf"""
    CREATE MACRO url_host(url) AS nullif(lower(regexp_extract(url, '{_URL}', 1)), '');
    CREATE MACRO url_path(url) AS
        CASE WHEN url <> '' THEN coalesce(nullif(regexp_extract(url, '{_URL}', 2), ''), '/') END;
    CREATE MACRO url_unescaped(text) AS coalesce(try(url_decode(replace(text, '+', ' '))), text);
    CREATE MACRO url_param(url, name) AS url_unescaped(
        nullif(regexp_extract(split_part(url, '#', 1), '[?&]' || regexp_escape(name) || '=([^&]*)', 1), '')
    );
"""


class UnknownColumn(TrailwiseError):
    """Its one argument is the name."""


def _matches(text: str) -> list[re.Match[str]]:
    return [found for found in _TOKEN.finditer(text) if not found[0].startswith(("--", "/*"))]


def tokens(text: str) -> list[str]:
    """Words, literals and signs in lower case, without comments. `geo.country` is one."""
    return [found[0].casefold() for found in _matches(text)]


def statement(query: str) -> str:
    """Without the semicolons at its end, and the comments after them."""
    ending = list(takewhile(lambda found: found[0] == ";", reversed(_matches(query))))
    return query[: ending[-1].start() if ending else None].strip()


def names_in(text: str) -> set[str]:
    """The words that may be columns, in lower case and without their quotes."""
    words = tokens(text)
    pairs = zip(words, [*words[1:], ""], strict=False)
    return {_unquoted(word) for word, after in pairs if after != "(" and re.match(r'[^\W\d]|"', word)}


def _unquoted(word: str) -> str:
    return re.sub(r'"((?:[^"]|"")*)"', lambda found: found[1].replace('""', '"'), word)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def renamed(text: str, names: Mapping[str, str]) -> str:
    """With other columns for those whose lower-case names are the keys."""
    spelled = {old: quoted(new) for old, new in names.items()}
    return _TOKEN.sub(lambda word: spelled.get(_unquoted(word[0].casefold()), word[0]), text)


def columns_in(text: str, columns: Iterable[str]) -> list[str]:
    """Those of the columns that an expression names, or names a field of."""
    names = names_in(text)
    return [c for c in columns if any(f"{name}.".startswith(f"{c.casefold()}.") for name in names)]


def is_expression(text: object) -> bool:
    """Whether text that is no column's name may be SQL."""
    return isinstance(text, str) and bool(
        re.search(r"(?i)[(\[|'<>=*/+]|::| - |^case\s.*\send$", text) and names_in(text)
    )


def conjuncts(condition: str) -> list[str]:
    """The conditions that AND joins at the top level."""
    cuts, depth, between = [0], 0, False
    for found in _matches(condition):
        word = found[0].casefold()
        depth += (word in ("(", "[", "{", "case")) - (word in (")", "]", "}", "end"))
        if not depth and word == "or":
            return [condition]
        if not depth and word in ("and", "between"):
            if word == "and" and not between:
                cuts += found.span()
            between = word == "between"
    return [condition[a:b].strip() for a, b in zip(cuts[::2], [*cuts[1::2], None], strict=True)]


def check_cost(text: str) -> None:
    if len(text) > MAX_EXPRESSION:
        raise TrailwiseError(f"The expression has {len(text):,} characters; the limit is {MAX_EXPRESSION:,}.")
    words = [_unquoted(word) for word in tokens(text)]
    sizes = []
    for place, word in enumerate(words[:-1]):
        if word in _SIZED and words[place + 1] == "(":
            chained = place > 0 and words[place - 1] == "."  # x.repeat(2) is repeat(x, 2)
            given = [*(["x"] if chained else []), *_arguments(words[place + 2 :])][_SIZED[word]]
            sizes.append(max([1, *(abs(float(x)) if re.fullmatch(r"-?[0-9]+", x) else inf for x in given)]))
    padded = {"printf", "format"} & set(words) and re.search(r"[%{][^ ']*?(\d{4}|[*{])", text)
    if prod(sizes) > MAX_BUILT or padded or "recursive" in words:
        raise TrailwiseError(
            f"{text[:200]!r} may build more than {MAX_BUILT:,} values for each row. Give range, repeat and "
            "the like small fixed sizes, or compare with BETWEEN."
        )


def _arguments(words: Sequence[str]) -> Iterator[str]:
    """Of the call whose opening bracket came just before these words."""
    depth, argument = 0, ""
    for word in words:
        if not depth and word in (",", ")"):
            yield argument
            if word == ")":
                return
            argument = ""
        else:
            depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
            argument += word


def evaluate(text: str, versions: Iterable[dict[str, pa.Array]], size: int, known: Sequence[str]) -> pa.Array:
    """One value a row. `versions` hold the named columns in other types; the first that suits is taken."""
    import duckdb

    check_cost(text)
    errors: list[str] = []
    for columns in versions:
        try:
            return _values(text, columns, size)
        except TrailwiseError:
            if not errors:
                raise
        except (duckdb.Error, pa.ArrowException, RecursionError) as error:
            errors.append(str(error).splitlines()[0].rstrip(".!"))
    reason = errors[0]
    if found := re.search(r'Referenced (column|table) "(.*?)"', reason):
        dotted = (name for name in sorted(names_in(text)) if name.startswith(f"{found[2].casefold()}."))
        raise UnknownColumn(found[2] if found[1] == "column" else next(dotted, found[2]))
    fix = f"The columns are {examples(known, 25)}."
    if re.search(r"type VARCHAR and type (INT|DEC|DOU)|type (INT|DEC|DOU)\S* and type VARCHAR", reason):
        fix = "Some cell there is no number. Name such cells with missing=, or use try_cast(x AS DOUBLE)."
    timely = r"(year|month|day|week|hour|minute|quarter|date|epoch|strftime|dow|time)\w*\(.*(INT|DOUBLE)"
    if re.search(
        rf"{timely}|(INT|DOUBLE)\w* (->|and type) (DATE|TIME)|'\d{{4}}-\d\d.*' to (INT|DOU)", reason
    ):
        fix = (
            "If those numbers are times, read the log with time_unit='s' or the like, or use to_timestamp()."
        )
    raise TrailwiseError(f"Cannot evaluate {text[:200]!r}: {reason}. {fix}")


def _values(text: str, columns: dict[str, pa.Array], size: int) -> pa.Array:
    import duckdb

    plain = renamed(text, {name.casefold(): name for name in columns if "." in name})
    zone, columns = _zone_of(columns)
    with connect(files=False, zone=zone) as database:
        if "url_" in text.casefold():
            database.execute(_MACROS)
        plain = _by_value(plain, columns, database)
        source = database.from_arrow(pa.table({_ROW: np.arange(size)} | columns))
        chosen = source.select(duckdb.ColumnExpression(_ROW), duckdb.SQLExpression(plain).alias("value"))
        table = chosen.to_arrow_table()
    values, rows = as_arrow(table.column(1)), table.column(0).to_numpy()
    if len(values) != size:
        raise TrailwiseError(
            f"{text[:200]!r} has {counted(len(values), 'value')} for {counted(size, 'row')}. "
            "Give one value a row."
        )
    return values if (rows[1:] > rows[:-1]).all() else values.take(np.argsort(rows))


def _by_value(text: str, columns: dict[str, pa.Array], database: DuckDBPyConnection) -> str:
    """DuckDB puts the text 9.5 after 10.25, and rounds it to equal 10. Cast numbers, and refuse dates."""
    named = {name.casefold(): values for name, values in columns.items()}
    if not any(is_text(decoded(values[:0])) for values in named.values()) and not _SHORT_DATE.search(text):
        return text
    words = {found.start(): found[0] for found in _matches(text)}
    casts = set()
    for ordered, places in _comparisons(text, database):
        operands = {place: words.get(place, "").casefold() for place in places}
        literals = [word[1:-1].upper() for word in operands.values() if word.startswith("'")]
        own = {
            at: decoded(named[name]) for at, word in operands.items() if (name := _unquoted(word)) in named
        }
        texts = {place: values for place, values in own.items() if is_text(values)}
        if any(pa.types.is_temporal(values.type) for values in own.values()):
            if short := _SHORT_DATE.search(" ".join(operands.values())):
                raise TrailwiseError(f"SQL reads {short[0]} with the year first. Write it like '2024-02-14'.")
        elif texts and ordered:
            _check_order(list(texts.values()), literals, words[min(texts)])
        numeric = any(map(is_number, own.values())) or any(word[:1].isdigit() for word in operands.values())
        if ordered or numeric:
            casts |= {place for place, values in texts.items() if _holds_numbers(values, bool(literals))}
    return _TOKEN.sub(lambda word: f"CAST({word[0]} AS DOUBLE)" if word.start() in casts else word[0], text)


def _comparisons(text: str, database: DuckDBPyConnection) -> list[tuple[bool, list[int]]]:
    """For each, whether it is by order, and where its columns and constants start in the text."""
    found, start = [], "SELECT "

    def operands(node: dict[str, Any]) -> tuple[int, ...]:
        kind = str(node.get("function_name", node.get("type")))
        if kind in ("COLUMN_REF", "VALUE_CONSTANT"):
            return (node["query_location"] - len(start),)
        children = (one for value in node.values() for one in (value if isinstance(value, list) else [value]))
        places = [place for child in children if isinstance(child, tuple) for place in child]
        if (ordered := bool(_ORDERS.fullmatch(kind))) or kind.startswith("COMPARE_"):
            found.append((ordered, places))
        return tuple(places) if _PASSES.fullmatch(kind) else ()

    query = start + re.sub(r"[^\0-\x7f]", "x", text)  # DuckDB counts bytes
    [(tree,)] = database.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    json.loads(tree, object_hook=operands)
    return found


def _matching(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, pattern)


def _check_order(columns: list[pa.Array], literals: list[str], name: str) -> None:
    """Refuse amounts and times whose text sorts otherwise than they do."""
    for values in columns:
        if not _matching(values.drop_null()[:100], r"^[-+]?[$€£¥]? ?\d[\d,.]* ?[$€£¥]?$").false_count and (
            marked := values.filter(_matching(values, "[,$€£¥]"))
        ):
            raise TrailwiseError(
                f"{name} is text here, and {marked[0].as_py()[:60]!r} does not sort as a number does. Spell "
                f"its numbers alike, or convert it, as in replace({name}, ',', '')::DOUBLE."
            )
    operands = [*columns, pa.array(literals, pa.string())]
    samples = (_matching(values.drop_null()[:100], _TIME) for values in operands)
    if not any(timely.true_count > timely.false_count for timely in samples):
        return
    cells = pa.concat_arrays([pc.unique(values).drop_null().cast(pa.large_string()) for values in operands])
    odd = min((cells.filter(pc.invert(_matching(cells, form))) for form in _SORTABLE_TIMES), key=len)
    if len(odd):
        iso = cells.filter(pc.invert(_matching(cells, _SORTABLE_TIMES[0])))
        raise TrailwiseError(
            f"{name} is text here, and {iso[0].as_py()[:60]!r} does not sort as a time does. Write dates as "
            f"'2024-02-14', and convert the column, as in try_strptime({name}, '%d/%m/%Y') or {name}::TIME."
        )


def _holds_numbers(values: pa.Array, beside_text: bool) -> bool:
    """Not codes: 007, long ids, or whole numbers that are compared with text, as in zip < '2'."""
    if is_text(as_numbers(values[:100])) or is_text(as_numbers(values)):
        return False
    if _matching(values, r"^0\d|^\d{16}").true_count:
        return False
    return not beside_text or bool(_matching(values, r"\.").true_count)


def _zone_of(columns: dict[str, pa.Array]) -> tuple[str, dict[str, pa.Array]]:
    """The time zone of the first column that has one. DuckDB knows fixed offsets only in whole hours."""
    zones = {name: zone for name, values in columns.items() if (zone := getattr(values.type, "tz", None))}
    zone = next(iter(zones.values()), "UTC")
    if not (offset := re.fullmatch(r"([-+])(\d\d):?(\d\d)", zone)):
        return zone, columns
    if offset[3] == "00":
        return f"Etc/GMT{-int(offset[1] + offset[2]):+d}", columns  # these names have the opposite sign
    shift = np.timedelta64(int(offset[1] + "1") * (3600 * int(offset[2]) + 60 * int(offset[3])), "s")
    clocks = {
        name: pc.add(columns[name].cast(pa.timestamp(columns[name].type.unit)), shift) for name in zones
    }
    return "UTC", columns | clocks


def as_condition(values: pa.Array, condition: object, example: str) -> pa.Array:
    """Where a condition is unknown, it is not met."""
    if len(values) and values.type not in (pa.bool_(), pa.null()):
        shown = f"The condition {condition!r}" if isinstance(condition, str) else "The condition"
        raise TrailwiseError(f"{shown} gives {values.type}, not true or false. Compare it: {example}.")
    return values.cast(pa.bool_()).fill_null(False)


def as_numbers(values: pa.Array) -> pa.Array:
    """Text as numbers, if it all is: a column with both 3.1 and 3.10 is kept as text."""
    with suppress(pa.ArrowException):
        if values.type in (pa.string(), pa.large_string()):
            return values.cast(pa.float64())
    return values
