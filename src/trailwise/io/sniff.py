"""Sniffs the start of a file: what it holds, and which reader suits it."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Unpack

import pyarrow.compute as pc

from trailwise.core.columns import as_text, decoded, is_text
from trailwise.core.errors import TrailwiseError
from trailwise.io import words
from trailwise.io.files import TextFile, find_files, format_of
from trailwise.io.formats import xes
from trailwise.io.formats.matrices import holds_matrix
from trailwise.io.layout import find_separator
from trailwise.io.numbers import is_numeric_or_missing
from trailwise.io.roles import (
    best_named,
    data_columns,
    holds_values,
    is_bipartite,
    is_matrix,
    likelier_ends,
    likely_trail,
    lists_nodes,
    named_ends,
    overlaps,
    path_columns,
)
from trailwise.io.sources import read_batches
from trailwise.io.table import Request, Table, TableOptions, name_key

_ROWS = 2000


@dataclass(frozen=True)
class Suggestion:
    """A suggestion, not a finding: `read_<reader>(file, **options)` is the likeliest way to read the file."""

    holds: str  # such as "an edge list"
    reader: str | None  # "events", "paths", "edges", "memberships", "matrix", "graph"; None if unclear
    options: dict[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    headed: bool = False
    guessed: bool = False  # the values alone suggest the columns
    rows: Table | None = None  # the first ones


_UNCLEAR = Suggestion("a table", None)
_MATRIX = Suggestion("a matrix", "matrix")
_PATH_LINES = Suggestion("paths", "paths")


def sniff(data: Any, **table: Unpack[TableOptions]) -> Suggestion:
    """Say what a file holds, from its extension and its first rows."""
    path = find_files(data)[0]
    kind = format_of(path)
    if kind == "graph":
        return Suggestion("a graph", "graph")
    if holds_matrix(path):
        return _MATRIX
    request = Request.of(table, head_only=True)
    try:
        rows = next(read_batches(data, request))
    except TrailwiseError:
        if kind != "text":
            raise
        rows = next(read_batches(data, replace(request, ragged=True)))
        if rows.headed:
            raise
        empty = [column.null_count / rows.size for column in rows.columns.columns]
        if all(share == 0 or share > 0.9 for share in empty) and empty.count(0) > 1:  # a few broken rows
            rows = replace(rows, columns=rows.columns.select(range(empty.count(0))))
    height = rows.size
    if kind == "text" and len(rows.names) > height:  # perhaps the top of a large matrix
        height = sum(
            len(re.findall(rb"(?m)^ *[-\d.]", block)) for block in TextFile(path, request.encoding).blocks()
        )
    rows = replace(rows, columns=rows.columns[:_ROWS])
    found = _suggest(rows, kind == "text", _is_square(rows, height))
    lines = found.reader == "paths" and not rows.headed and not found.options
    return replace(found, columns=() if lines else tuple(rows.names), headed=rows.headed, rows=rows)


def _suggest(table: Table, text: bool, square: bool) -> Suggestion:
    """A reader only on clear evidence, since a wrong one would still give a network, without an error."""
    names = data_columns(table)
    if is_bipartite(table):
        return Suggestion("memberships", "memberships", {"group": 1, "node": 0})
    if xes.CASE in names and xes.ACTIVITY in names:
        options = {"trail": xes.CASE, "node": xes.ACTIVITY, "time": xes.TIME}
        log = {role: name for role, name in options.items() if name in names}
        return Suggestion("an XES event log", "events", log)
    ends = named_ends(table)
    others = [n for n in names if table.headed and n not in (ends or ()) and holds_values(table, n)]
    trail = likely_trail(table, [name for name in others if name_key(name) != "id"])
    roles = {"trail": trail or best_named(others, words.USERS) or best_named(others, words.TRIPS)}
    roles |= {"node": best_named(others, words.NODES), "time": best_named(others, words.TIMES)}
    found = {role: name for role, name in roles.items() if name}
    if not ends and is_matrix(table):
        return _MATRIX
    if ends and not ("trail" in found and "node" in found):
        return Suggestion("an edge list", "edges", {"source": ends[0], "target": ends[1]})
    whole = [name for name in names[:100] if _holds_paths(table, name)]
    whole = [name for name in whole if name_key(name) in words.PATHS] or whole
    if not table.headed:
        if square:  # a small square may as well be a few edges
            return _MATRIX if len(names) > 3 else _UNCLEAR
        return _without_header(table, names, whole, text)
    if len(whole) == 1 and (name_key(whole[0]) in words.PATHS or "node" not in found):
        return Suggestion("paths", "paths", {"column": whole[0]})
    group, member = best_named(names, words.GROUPS), best_named(names, words.MEMBERS)
    if group and member:
        return Suggestion("memberships", "memberships", {"group": group, "node": member})
    if "node" in found and len(log := _log_columns(table, found)) > 1:
        return Suggestion("an event log", "events", log)
    if square:
        return _UNCLEAR
    pair = [name for name in names if name not in table.called(words.COUNTS + words.FLOWS)]
    if len(pair) == 2 and pair == names[:2] and overlaps(table, pair)[0]:
        return Suggestion("an edge list", "edges", {"source": pair[0], "target": pair[1]})
    if len(names) > 1:
        with suppress(TrailwiseError):
            wide = path_columns(table, [])
            if len(wide) > 1 and overlaps(table, wide[:2])[0]:
                first = table.names.index(wide[0])
                long = len(wide) > 6 and wide == table.names[first : first + len(wide)]
                return Suggestion("paths", "paths", {"columns": slice(wide[0], wide[-1]) if long else wide})
    if run := _run_of_states(table, names[:2000]):
        return Suggestion("paths", "paths", {"columns": slice(run[0], run[-1])}, guessed=True)
    return Suggestion("a table", None, found)


def _log_columns(table: Table, found: dict[str, str]) -> dict[str, Any]:
    log: dict[str, Any] = dict(found)
    if "trail" not in found and (owner := likely_trail(table, table.called(["id"]))):
        log = {"trail": owner} | log
    if seconds := table.called(words.UNIX_TIMES):  # finer than the date that is written beside them
        log["time"] = seconds[0]
    if "track" in name_key(found["node"]) and (artist := best_named(table.names, ("artist",))):
        log["node"] = [artist, found["node"]]  # titles recur among artists
    return log


def _run_of_states(table: Table, names: list[str]) -> list[str]:
    """The longest run of columns that share their words. Columns of just two values are taken for flags."""
    longest: list[str] = []
    shares = overlaps(table, names)
    for alike, places in groupby(range(len(shares)), lambda place: shares[place] >= 0.5):
        pairs = list(places)
        run = names[pairs[0] : pairs[-1] + 2]
        if alike and len(run) > max(3, len(longest)) and not _holds_numbers(table, run[0]):
            longest = run if any(pc.count_distinct(as_text(table[n])).as_py() > 2 for n in run) else longest
    return longest


def _without_header(table: Table, names: list[str], whole: list[str], text: bool) -> Suggestion:
    if len(names) == 1:
        return _PATH_LINES if text or whole else _UNCLEAR
    if whole:
        options = {"column": table.names.index(whole[0])}
        return Suggestion("paths", "paths", options) if len(whole) == 1 else _UNCLEAR
    shares, numbers = overlaps(table, names[:6]), [_holds_numbers(table, name) for name in names[:6]]
    ends = likelier_ends(table, names)
    ragged = table[names[-1]].null_count > 0.2 * table.size
    if len(names) > 2 and len(set(numbers)) == 1 and text:
        if ragged:
            return _PATH_LINES
        if min(shares) >= 0.3 and (len(names) > 3 or not numbers[0]):  # nodes all along the line
            return _UNCLEAR if numbers[0] else _PATH_LINES
    if ragged and len(names) > 2 and not numbers[2] and not numbers[0]:
        return _PATH_LINES
    if len(names) > 4 and all(numbers) and not ends:
        return _UNCLEAR
    if ends or shares[0] or (table.size < 3 and numbers[0] == numbers[1]):
        source, target = (table.names.index(name) for name in ends or names[:2])
        return Suggestion("an edge list", "edges", {"source": source, "target": target})
    return _UNCLEAR


def _is_square(table: Table, height: int) -> bool:
    """Whether there are only numbers, in as many rows as columns."""
    names = data_columns(table)
    return 1 < len(names) == height and all(
        _holds_numbers(table, name) and not table[name].null_count for name in names[:20]
    )


def _holds_numbers(table: Table, name: str) -> bool:
    cells = as_text(table[name][:200]).drop_null().to_pylist()
    return all(map(is_numeric_or_missing, cells))


def _holds_paths(table: Table, name: str) -> bool:
    column = decoded(table[name])
    if not is_text(column):
        return lists_nodes(column)
    cells = column.drop_null()[:200].to_pylist()
    mark = find_separator(cells)
    split = sum(mark in cell for cell in cells) > 0.3 * len(cells)
    return split and (name_key(name) in words.PATHS or mark not in " ,")
