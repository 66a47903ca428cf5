"""What `inspect` adds on the command line: a guess at the flags, and what to run next."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from rich.console import RenderableType

from trailwise.cli import usage
from trailwise.cli.flags import groups_of, words_of
from trailwise.core.arrays import is_whole
from trailwise.core.errors import TrailwiseError, counted
from trailwise.hypotheses.hypothesis import shown
from trailwise.io.roles import best_named
from trailwise.io.sources import read_batches
from trailwise.io.table import Request, Table, stack
from trailwise.io.typed import typed
from trailwise.io.words import TRAILS
from trailwise.methods.result import Result
from trailwise.network.network import Network
from trailwise.network.steps import TRAIL_COLUMNS
from trailwise.output.cells import printable
from trailwise.output.text import table_view
from trailwise.study.diagnostics import DESCRIPTION, Inspection, described
from trailwise.study.networks import sources_of
from trailwise.study.reading import NoNetwork, reading_of, table_options
from trailwise.study.study import Study
from trailwise.study.suggestions import coordinates

NAME_THE_COLUMNS = (
    "If it holds steps, name their columns: --trail and --node, --source and --target, "
    "--column for whole paths, or --columns FIRST:LAST for one node each."
)
_MAX_PARTS = 8
_POPULAR = "popular=toward(visits)"


def completed(study: Study) -> Study | None:
    """The study with the likeliest reader and columns, or None for a table that holds no steps."""
    (data,) = study.data
    try:
        reader, options = reading_of(sources_of(study)[0].files, data, guess=True)
    except NoNetwork:
        if study.output:
            raise
        return None
    return replace(study, data=[{"files": data["files"], "as": reader, **options, **data}])


def quoted(word: str) -> str:
    """For sh and cmd.exe alike, which share only double quotes. Where they part, for this system's."""
    if re.fullmatch(r"[\w@+=:,./-]+", word):
        return word
    if os.name != "nt" and re.search(r"[$`\\]|![^=]", word):
        return shlex.quote(word)
    return '"' + re.sub(r'(\\*)("|$)', lambda end: 2 * end[1] + (end[2] and '\\"'), word) + '"'


def columns_of(study: Study) -> Iterator[RenderableType]:
    """What can be shown of a table that could not be read as steps."""
    try:
        table = _table(study, head_only=True)
    except TrailwiseError:
        return
    yield f"The columns of {printable(table.title)}, from its first {counted(table.size, 'row')}:\n"
    yield _described(table)


def _table(study: Study, head_only: bool = False) -> Table:
    source = sources_of(study)[0]
    batches = read_batches(source.files, Request.of(table_options(source.entries), head_only=head_only))
    return next(batches) if head_only else stack(list(batches))


def _described(table: Table) -> RenderableType:
    rows = [(name, *described(typed(table[name], table))) for name in table.names]
    return table_view(pd.DataFrame(rows, columns=["column", *DESCRIPTION]))


def about_table(study: Study) -> Iterator[RenderableType]:
    table = _table(study)
    yield f"A table of {counted(table.size, 'row')}, with no columns that look like steps.\n"
    yield _described(table)
    yield "".join(f"\n- {printable(note)}" for note in table.notes)
    yield _as_node_table(study)
    yield NAME_THE_COLUMNS


def next_steps(study: Study, results: Sequence[Result]) -> str:
    found = [result for result in results if isinstance(result, Inspection)]
    first = found[0]
    suggested = _attribute_hypotheses(found)
    hypotheses = [f"-H {quoted(text)}" for text in suggested or _basic_hypotheses(first)]
    if len(hypotheses) == 1:  # a rival to beat
        hypotheses.insert(0, f"-H {quoted(_POPULAR)}")
    commands = {"rank": hypotheses}
    by = None if len(found) > 1 else _split_column(first, study.data[0].get("attributes"))
    if len(found) > 1:
        commands["compare"] = hypotheses[-2:]
    elif by:
        commands["compare"] = [f"--by {quoted(by)}", *hypotheses[-2:]]
    if suggested:
        commands["fit"] = [f"-H {quoted(text)}" for text in suggested]
    if not suggested and first.facts.get("trails") and is_whole(first.network.counts.values):
        commands["select-order"] = []
    if first.facts.get("trails") and by:
        commands["differences"] = [f"--by {quoted(by)}"]
    lines = ["", f"Read as {study.data[0]['as']}. If these flags fit the data, go on with:"]
    for name, words in commands.items():  # on one line, since no two shells continue one alike
        lines.append(usage.QUESTIONS[name])
        lines.append(usage.command_line(name, [" ".join([*_words(study, name), *words])]))
    if not suggested:
        lines.append(
            'For more to test, add --node-table FILE with -H "same(COLUMN)", '
            'or --links FILE with -H "toward(degree)".'
        )
    counts = first.network.counts
    if study.data[0]["as"] == "edges" and not counts.lengths[counts.columns].any():
        lines.append(f"No target is ever a source. {_as_node_table(study)}")
    return "\n".join(printable(line) for text in lines for line in text.split("\n"))


def _as_node_table(study: Study) -> str:
    file = quoted(study.data[0]["files"][0])
    return f"If it describes nodes, add it to a command with --node-table {file}"


def _attribute_hypotheses(found: list[Inspection]) -> list[str]:
    """Hypotheses that every network can be asked about."""

    def own(one: Inspection) -> list[str]:
        kinds = one.columns.query("of == 'nodes' and distinct > 1")
        kinds = kinds.sort_values("type", ascending=False, kind="stable")
        names = kinds["column"][kinds["distinct"] <= one.network.size / 2]
        drawn = ("viz.", "graphics.", *(place or ()))
        return [f"same({shown(name)})" for name in names if not name.startswith(drawn)]

    place = coordinates(list(found[0].network.attributes))

    shared = [text for text in own(found[0]) if all(text in own(one) for one in found[1:20])]
    texts = shared[:2]
    everywhere = all(set(place or ()) <= set(one.network.attributes) for one in found)
    if place and everywhere and _are_degrees(found[0].network, *place):
        texts.append(f"nearby=near({shown(place[0])}, {shown(place[1])})")
    return texts if found[0].network.links is None else [*texts, "hubs=toward(degree)"]


def _are_degrees(network: Network, lat: str, lon: str) -> bool:
    """Of more than one place."""
    places = np.column_stack([network.attribute(name).numbers for name in (lat, lon)])
    places = places[~np.isnan(places).any(axis=1)]
    return len(np.unique(places, axis=0)) > 1 and bool((np.abs(places) <= (90, 180)).all())


def _basic_hypotheses(found: Inspection) -> list[str]:
    staying = ["stay=self_loop()"] if found.facts["self_steps"] else []
    return ["chance=uniform()", *staying, _POPULAR]


def _split_column(found: Inspection, attributes: Any) -> str | None:
    """A step column that splits the network into a few parts, and describes no node."""
    columns = found.columns.query(f"of == 'steps' and type == 'text' and 1 < distinct <= {_MAX_PARTS}")
    steps = found.network.stored_steps
    of_ends = chain(*attributes.values()) if isinstance(attributes, dict) else ()
    ids = (*TRAIL_COLUMNS, steps.unit, steps.uncut_trail, *found.network.attributes, *of_ends)
    names = (name for name in columns["column"] if name not in ids and not re.search(r"(?i)[,(']|id$", name))
    return next((name for name in names if not best_named([name], TRAILS)), None)


def reading_flags(study: Study) -> str:
    (group,) = (group for group in groups_of("analyze") if group.section == "data")
    return " ".join(words_of(group, study.data[0], quoted))


def _words(study: Study, command: str) -> Iterator[str]:
    (data,) = study.data
    yield from map(quoted, data["files"])
    if data.keys() & {"node", "source", "column", "columns"}:  # these choose the reader
        data = {key: value for key, value in data.items() if key != "as"}
    if command in ("compare", "differences") and len(data["files"]) > 1:
        data = {"separate": False} | data
    sections = {"data": [data], "nodes": study.nodes, "links": [study.links], "networks": [study.networks]}
    for group in groups_of(command):
        for entries in sections.get(group.section, ()):
            yield from words_of(group, entries, quoted)
