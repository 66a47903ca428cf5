"""XES event logs, as one row an event. A trace's attributes get the prefix `case:`, as is usual."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.columns import as_text, trimmed
from trailwise.core.notes import Note
from trailwise.io.files import BLOCK, opened, parsing
from trailwise.io.table import Request, Table
from trailwise.network.labels import encode

CASE, ACTIVITY, TIME = "case:concept:name", "concept:name", "time:timestamp"
LIFECYCLE = "lifecycle:transition"
_ENDINGS = ["complete", "ate_abort", "pi_abort", "withdraw", "autoskip", "manualskip"]
_TRANSITIONS = [*_ENDINGS, "start", "schedule", "assign", "reassign", "resume", "suspend"]  # the standard's


class _Log:
    """Collects the events of finished traces."""

    def __init__(self) -> None:
        self.rows: list[dict[str, str]] = []
        self._open: list[str] = []
        self._case: dict[str, str] = {}
        self._events: list[dict[str, str]] = []
        self._names: set[str] = set()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        inside = self._open[1:]
        self._open.append(tag.rpartition(":")[2])
        if inside == ["trace"] and self._open[-1] == "event":
            self._events.append({})
        elif "key" in attributes and "value" in attributes:
            if inside == ["trace", "event"]:
                self._events[-1][attributes["key"]] = attributes["value"]
            elif inside == ["trace"]:
                self._case["case:" + attributes["key"]] = attributes["value"]

    def end(self, _: str) -> None:
        if self._open.pop() == "trace" and len(self._open) == 1:
            name = self._case.get(CASE, "trace")
            if name in self._names or CASE not in self._case:  # two traces are never one trail
                name = f"{name} ({len(self._names) + 1})"
            self._names.add(name)
            self.rows += [self._case | event | {CASE: name} for event in self._events]
            self._case, self._events = {}, []


def read_xes(path: Path, request: Request) -> Iterator[Table]:
    log, parser = _Log(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = log.start, log.end
    with opened(path) as file:
        while True:
            block = file.read(BLOCK)
            with parsing(path, expat.ExpatError, ValueError, LookupError):
                parser.Parse(block, not block)
            if len(log.rows) > 100_000 or not block:
                rows, log.rows = log.rows, []
                names = dict.fromkeys([CASE, ACTIVITY, TIME, *(name for row in rows for name in row)])
                columns = [trimmed(pa.array([row.get(name) for row in rows], pa.string())) for name in names]
                yield Table(pa.table(columns, request.named(list(names))), untyped=True)
            if not block:
                return


def only_completions(table: Table) -> Table:
    """One row for each activity: its ending or, if it never has one, the first of `_TRANSITIONS` it has."""
    if LIFECYCLE not in table.names:
        return table
    places = pc.index_in(pc.utf8_lower(as_text(table[LIFECYCLE])), pa.array(_TRANSITIONS))
    ranks = places.fill_null(len(_TRANSITIONS)).to_numpy()
    activities = encode(table[ACTIVITY])[0] if ACTIVITY in table.names else np.zeros(table.size, int)
    best = np.full(table.size + 1, len(_TRANSITIONS))
    np.minimum.at(best, activities, ranks)
    other = (ranks > np.maximum(best[activities], len(_ENDINGS) - 1)) & (ranks < len(_TRANSITIONS))
    if not other.any():
        return table
    return table.filter(~other).with_notes(Note("only_completions", column=LIFECYCLE))
