"""The options that `inspect` proposes beyond the main columns: counts, attributes, rows and places."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

from trailwise.core import sql
from trailwise.core.columns import as_text
from trailwise.io import words
from trailwise.io.roles import best_named, data_columns, holds_values, may_count, overlaps
from trailwise.io.sniff import Suggestion
from trailwise.io.table import Table, listed, name_key

_PAGES = ("pagelocation", "pagepath", "pageurl", "currenturl", "page", "url", "screen")
_EVENT_KINDS = ("event", "eventname", "eventtype", "type", "hittype", "action")
_VIEWS = ("page_view", "pageview", "$pageview", "PageView", "Page Viewed", "page", "PAGE", "screen_view")
_COUNTING = r"count(?!r|y)|^n_|(^|_)num|number.?of|total|volume|freq|flow|trips|passengers|riders|migrants"
_MEASURING = r"dist|km|miles|length|price|cost|fare|age|rating|score"


def in_full(sniffed: Suggestion) -> Suggestion:
    table, options = sniffed.rows, sniffed.options
    if table is None:
        return sniffed
    names = [name for name in data_columns(table)[:100] if holds_values(table, name)]
    if sniffed.reader is None and "time" in options and (place := coordinates(names)):
        track = _trail(table, names, options) | {"node": f"grid({place[0]}, {place[1]}, km=1)"}
        return replace(sniffed, holds="a track", reader="events", options=track)
    if sniffed.reader == "edges":
        ends = table.name(options["source"]), table.name(options["target"])
        rest = [name for name in names if name not in ends]
        options = options | _count(table, rest, ends) | _of_ends(table, rest, ends)
        return replace(sniffed, options=options | _time(table, options))
    if sniffed.reader == "memberships" and table.headed:
        return replace(sniffed, options=options | _of_members(table, names, options))
    if sniffed.reader == "events" and isinstance(options["node"], str):
        return replace(sniffed, options=_node(table, names, _trail(table, names, options)))
    return sniffed


def coordinates(names: Sequence[str]) -> tuple[str, str] | None:
    """Columns such as lat, poiLat or gps_latitude, but not flat."""
    patterns = (
        rf"(^|[\W_]|(?<=[a-z])(?=L))(?i:{'|'.join(known)})$" for known in (words.LATITUDES, words.LONGITUDES)
    )
    lat, lon = (next(filter(re.compile(pattern).search, names), None) for pattern in patterns)
    return (lat, lon) if lat and lon else None


def _trail(table: Table, names: list[str], log: dict[str, Any]) -> dict[str, Any]:
    """With the user too, where each user's trips are numbered afresh; without a number that counts visits."""
    trail, user = log.get("trail"), best_named(names, words.USERS)
    if not (trail and user) or _determines(table, trail, user):
        return log
    return log | {"trail": [user, trail] if len(_distinct(table, user, trail)) < table.size else user}


def _node(table: Table, names: list[str], log: dict[str, Any]) -> dict[str, Any]:
    """Only the page views of a mixed log, URLs without their queries, and what describes a node."""
    for kind in (name for name in names if name_key(name) in _EVENT_KINDS):
        views = set(product(_VIEWS)) & _distinct(table, kind)
        if views and (page := best_named([name for name in names if name != kind], _PAGES)):
            log = log | {"node": page, "where": f"{_term(kind)} = '{min(views)[0]}'"}
    if any(re.match(r"(https?:/)?/\S*\?\S+=", url) for (url,) in _distinct(table, log["node"])):
        return log | {"node": f"url_path({_term(log['node'])})"}
    taken = {name for role in log.values() for name in listed(role)}
    described = [name for name in names if name not in taken and _describes(table, log["node"], name)]
    return log | {"attributes": described[:8]} if described else log


def _count(table: Table, names: list[str], ends: tuple[str, str]) -> dict[str, Any]:
    """The column named like counts or, where each pair has one row, the only whole numbers about the pair."""
    if table.called(words.COUNTS + words.FLOWS) or (not table.headed and len(table.filled) == 3):
        return {}  # the reader sees to these
    numbers = [n for n in names if may_count(table, n) and not any(_describes(table, end, n) for end in ends)]
    counts = [name for name in numbers if re.search(_COUNTING, name, re.I)]
    enough = table.size > 8 or not table.headed  # a few named rows may hold any numbers
    if not counts and enough and len(_distinct(table, *ends)) > 0.95 * table.size:
        whole = [name for name in numbers if all(cell.isdigit() for (cell,) in _distinct(table, name))]
        counts = [name for name in whole if not re.search(_MEASURING, name, re.I)]
    if len(counts) != 1:
        return {}
    return {"count": counts[0] if table.headed else table.names.index(counts[0])}


def _time(table: Table, edges: dict[str, Any]) -> dict[str, Any]:
    """Of single events, such as calls. Where each pair has about one row, it is rather a travel time."""
    times = [name for name in table.called(words.TIMES) if not table[name].null_count]
    counted = "count" in edges or table.called(words.COUNTS + words.FLOWS)
    pairs = _distinct(table, table.name(edges["source"]), table.name(edges["target"]))
    return {"time": times[0]} if times and not counted and len(pairs) < 0.9 * table.size else {}


def _of_members(table: Table, names: list[str], roles: dict[str, Any]) -> dict[str, Any]:
    """The columns that mostly stay the same for a member who recurs, and are not about the group."""
    group, node = table.name(roles["group"]), table.name(roles["node"])
    members, described = len(_distinct(table, node)), []
    for name in names:
        changes = len(_distinct(table, node, name)) - members
        if name != node and changes < 0.2 * (table.size - members) and not _determines(table, group, name):
            described.append(name)
    return {"attributes": described[:8]} if described else {}


def _of_ends(table: Table, names: list[str], ends: tuple[str, str]) -> dict[str, Any]:
    """Pairs of columns such as start_lat and end_lat, or the roles of two people who meet."""
    found: dict[str, list[str]] = {}
    for about, pair in _pairs(table, names).items():
        if re.search(words.COORDINATE, about) or all(map(_describes, [table] * 2, ends, pair)):
            found[about] = pair
    return {"attributes": found} if found else {}


def _pairs(table: Table, names: list[str]) -> dict[str, list[str]]:
    """By what they are about. Without a header, neighbours that share their values."""
    if not table.headed:
        alike = [list(pair) for pair in pairwise(names) if overlaps(table, pair)[0] > 0.5]
        return {"group": alike[0]} if alike else {}
    by_key = {name_key(name): name for name in names}
    found = {}
    for (start, end), (key, name) in product(
        (*words.ENDS, ("1", "2"), ("i", "j"), ("a", "b")), by_key.items()
    ):
        before, after = key.removesuffix(start), key.removeprefix(start)
        for about, other in ((after, end + after), (before, before + end)):
            if about not in (key, "", "id") and other in by_key:
                found[about.removeprefix("station") or about] = [name, by_key[other]]
    return found


def _describes(table: Table, node: str, name: str) -> bool:
    """Whether a column follows from the node, over enough rows to tell."""
    enough = table.size >= 2 * len(_distinct(table, node))
    return enough and len(_distinct(table, name)) > 1 and _determines(table, node, name)


def _determines(table: Table, key: str, name: str) -> bool:
    pairs = _distinct(table, key, name)
    return len(pairs) == len({first for first, _ in pairs})


def _distinct(table: Table, *names: str) -> set[tuple[str, ...]]:
    """The rows of these columns that have no gap."""
    return set(filter(all, zip(*(as_text(table[name]).to_pylist() for name in names), strict=True)))


def _term(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][\w.]*", name) else sql.quoted(name)
