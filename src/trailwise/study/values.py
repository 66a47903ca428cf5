"""The kinds of value that an option takes: as a study file holds one, and as a flag spells it."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from trailwise.core.errors import check_choice


@dataclass(frozen=True)
class Kind:
    wanted: str  # completes "... must be"
    metavar: str
    accepts: Callable[[Any], bool]
    read: Callable[[str], Any] = str  # raises ValueError; a list or a table grows if the flag is repeated
    switch: bool | None = None  # what a flag without a value stands for
    quotable: bool = False  # an entry that `read` would split, or take for a position, goes in double quotes


def cells(text: str) -> list[str]:
    """The entries between commas. One that holds a comma goes in double quotes."""
    return [cell.strip() for cell in next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])]


def column(text: str) -> str | int:
    """A small number is a position. A year is a name, and so is anything in double quotes."""
    return int(text) if re.fullmatch(r"-?[0-9]{1,3}", text) else re.sub(r'^"([^"]*)"$', r"\1", text)


def column_range(text: str) -> slice | None:
    """Columns from one to another, such as 1: or Jul.93:Jun.99."""
    ends = re.fullmatch(r'("[^"]*"|[^:"]*):("[^"]*"|[^:"]*)', text)
    return slice(*(column(end.strip()) if end else None for end in ends.groups())) if ends else None


def spelled_range(names: slice) -> str:
    return ":".join(f'"{n}"' if column(n) != n or ":" in n else n for n in (names.start, names.stop))


def is_call(value: Any) -> bool:
    return isinstance(value, str) and bool(re.match(r"\s*(nearest|grid)\s*\(", value))


def choice(*words: str) -> Kind:
    def read(text: str) -> str:
        check_choice("value", text, words)
        return text

    return Kind(f"one of {', '.join(words)}", "|".join(words), lambda value: value in words, read)


def _of(*types: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in types


def _some(*types: type) -> Callable[[Any], bool]:
    """One value, or a list of them."""
    return lambda value: all(map(_of(*types), value if isinstance(value, list) else [value]))


def _table(accepts: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(accepts, value.values()))


def _number(text: str) -> float:
    return int(text) if re.fullmatch(r"\s*-?[0-9_]+\s*", text) else float(text)


def _truth(text: str) -> bool:
    if text.lower() not in ("yes", "true", "no", "false"):
        raise ValueError(text)
    return text.lower() in ("yes", "true")


def _columns(text: str) -> list[str | int]:
    if re.search(r"\w\(.*,.*\)", text):  # a comma within a call, as in url_param(page, 'q')
        return [column(cell) for cell in _expressions(text)]
    return [column(cell.strip()) for cell in re.findall(r'\s*"[^"]*"\s*(?=,|$)|[^,]+', text)]


def _node(text: str) -> Any:
    found = [text] if is_call(text) else _columns(text)
    return found[0] if len(found) == 1 else found


def _expressions(text: str) -> list[str]:
    """The entries between the commas that are outside brackets and quotes."""
    found, depth = [""], 0
    for piece in re.findall(r"""'[^']*'|"[^"]*"|.""", text, re.DOTALL):
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if piece == "," and not depth:
            found.append("")
        else:
            found[-1] += piece
    return [entry.strip() for entry in found]


def _attributes(text: str) -> Any:
    name, equals, ends = text.partition("=")
    return {name.strip(): _columns(ends)} if equals else _columns(text)


def _hypothesis(text: str) -> dict[str, str]:
    """`name=text`, or a text that is its own name. A text has no = outside its brackets."""
    named = re.fullmatch(r"((?:[^=()]|\([^()]*\))+)=(.*)", text, re.DOTALL)
    return {named[1].strip(): named[2].strip()} if named else {text.strip(): text.strip()}


def _model(text: str) -> dict[str, list[str]]:
    """`name=a,b`, or the names of hypotheses that are also the model's."""
    return {name: _expressions(names) for name, names in _hypothesis(text).items()}


def _part(text: str) -> dict[str, str]:
    named = re.fullmatch(r"([^=<>!]+)=([^=].*)", text, re.DOTALL)
    if not named:
        raise ValueError(text)
    return {named[1].strip(): named[2].strip()}


TEXT = Kind("text", "TEXT", _of(str))
NAME = replace(TEXT, metavar="NAME")
LABEL = Kind("text or a whole number", "LABEL", _of(str, int))
LABELS = Kind("a list of labels", "LABELS", _some(str, int), cells, quotable=True)
NAMES = Kind("a list of names", "NAMES", _some(str), cells, quotable=True)
CONDITIONS = Kind("an expression, or a list of them", "SQL", _some(str), lambda text: [text])
EXPRESSIONS = replace(CONDITIONS, metavar="COLUMN|SQL", read=_expressions)
FILE = Kind("the name of a file", "FILE", lambda value: isinstance(value, str) and bool(value))
FILES = Kind("the name of a file, or a list of them", "FILE", lambda value: _some(str)(value) and bool(value))
STREAM = replace(FILE, wanted='the name of a file, or "-" for standard output')
ON = Kind("true or false", "", _of(bool), switch=True)
OFF = replace(ON, switch=False)
WHOLE = Kind("a whole number", "N", _of(int), int)
NUMBER = Kind("a number", "X", _of(int, float), _number)
NUMBERS = Kind("numbers, split by commas", "X,X", _some(int, float), lambda t: [_number(c) for c in cells(t)])
COLUMN = Kind("a column's name or position", "COLUMN", _of(str, int), column, quotable=True)
COLUMNS = Kind("names or positions of columns", "COLUMNS", _some(str, int), _columns, quotable=True)
NODE = Kind("a column, several, nearest(...) or grid(...)", "COLUMN", _some(str, int), _node, quotable=True)
GAP = Kind('a length of time, such as "30min"', "TIME", _of(str, int, float))
ATTRIBUTES = Kind(
    "columns, or a table of name = [source's column, target's column]",
    "COLUMNS",
    lambda value: _some(str, int)(value) or _table(_some(str, int))(value),
    _attributes,
    quotable=True,
)
HEADER = Kind(
    "true, false, or the header's line counted from 0",
    "yes|no|LINE",
    _of(bool, int),
    lambda text: int(text) if text.isdigit() else _truth(text),
)
SAMPLE = Kind(
    'a count, a fraction, "auto" or "none"',
    "N|auto|none",
    lambda value: _of(int, float)(value) or value in ("auto", "none"),
    lambda text: text.lower() if text.lower() in ("auto", "none") else _number(text),
)
LOOPS = Kind(
    'true, false or "auto"',
    "auto|yes|no",
    lambda value: isinstance(value, bool) or value == "auto",
    lambda text: text if text == "auto" else _truth(text),
)
HYPOTHESES = Kind('a table of name = "text"', "[NAME=]TEXT", _table(_of(str)), _hypothesis)
MODELS = Kind('a table of name = ["hypothesis", ...]', "[NAME=]NAMES", _table(_some(str)), _model)
PARTS = Kind("named conditions, such as early=position <= 3", "NAME=SQL", _table(_of(str)), _part)
COUNT = replace(COLUMN, wanted="a column, or false", accepts=lambda v: v is False or COLUMN.accepts(v))
