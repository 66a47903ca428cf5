"""What `inspect` adds on the command line: a guess at the flags, and what to run next."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd
from rich.console import RenderableType

from trailwise.cli import usage
from trailwise.cli.flags import groups_of, words_of
from trailwise.core.arrays import is_whole
from trailwise.core.errors import counted
from trailwise.hypotheses.hypothesis import shown
from trailwise.io.sources import read_table
from trailwise.io.table import Request
from trailwise.io.typed import typed
from trailwise.methods.result import Result
from trailwise.network.steps import TRAIL_COLUMNS
from trailwise.output.cells import printable
from trailwise.output.text import table_view
from trailwise.study.diagnostics import DESCRIPTION, Inspection, described
from trailwise.study.networks import sources_of
from trailwise.study.reading import NoNetwork, reading_of, table_options
from trailwise.study.study import Study

_LINE_WIDTH = 96
_MAX_PARTS = 8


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


def about_table(study: Study) -> Iterator[RenderableType]:
    source = sources_of(study)[0]
    table = read_table(source.files, Request.of(table_options(source.entries)))
    rows = [(name, *described(typed(table[name], table))) for name in table.names]
    yield f"A table of {counted(table.size, 'row')}, with no columns that look like steps.\n"
    yield table_view(pd.DataFrame(rows, columns=["column", *DESCRIPTION]))
    yield "".join(f"\n- {printable(note)}" for note in table.notes)
    yield _as_node_table(study)
    yield (
        "If it holds steps, name their columns: --trail and --node, --source and --target, "
        "--column for whole paths, or --columns FIRST:LAST for one node each."
    )


def next_steps(study: Study, results: Sequence[Result]) -> str:
    found = [result for result in results if isinstance(result, Inspection)]
    first = found[0]
    suggested = _attribute_hypotheses(found)
    hypotheses = [f"-H {shlex.quote(text)}" for text in suggested or _basic_hypotheses(first)]
    commands = {"rank": hypotheses}
    if all(is_whole(one.network.counts.values) for one in found):
        if len(found) > 1:
            commands["compare"] = hypotheses[:2]
        elif by := _split_column(first):
            commands["compare"] = [f"--by {shlex.quote(by)}", *hypotheses[:2]]
    lines = ["", f"Read as {study.data[0]['as']}. If these flags fit the data, go on with:"]
    for name, words in commands.items():
        lines.append(usage.command_line(name, _wrapped([*_words(study, name), *words])))
    if not suggested:
        lines.append(
            "For more to test, add --node-table FILE with -H 'same(COLUMN)', "
            "or --links FILE with -H 'toward(degree)'."
        )
    counts = first.network.counts
    if study.data[0]["as"] == "edges" and not counts.lengths[counts.columns].any():
        lines.append(f"No target is ever a source. {_as_node_table(study)}")
    return "\n".join(printable(line) for text in lines for line in text.split("\n"))


def _as_node_table(study: Study) -> str:
    file = shlex.quote(study.data[0]["files"][0])
    return f"If it describes nodes, add it to a command with --node-table {file}"


def _attribute_hypotheses(found: list[Inspection]) -> list[str]:
    """Hypotheses that every network can be asked about."""

    def own(one: Inspection) -> list[str]:
        kinds = one.columns.query("of == 'nodes' and distinct > 1")
        kinds = kinds.sort_values("type", ascending=False, kind="stable")
        names = kinds["column"][kinds["distinct"] <= one.network.size / 2]
        return [f"same({shown(name)})" for name in names]

    shared = [text for text in own(found[0]) if all(text in own(one) for one in found[1:20])]
    return shared[:2] if found[0].network.links is None else [*shared[:2], "hubs=toward(degree)"]


def _basic_hypotheses(found: Inspection) -> list[str]:
    staying = ["stay=self_loop()"] if found.facts["self_steps"] else []
    return ["chance=uniform()", *staying, "popular=toward(visits)"]


def _split_column(found: Inspection) -> str | None:
    """A step column that splits the network into a few parts."""
    columns = found.columns.query(f"of == 'steps' and type == 'text' and 1 < distinct <= {_MAX_PARTS}")
    return next((name for name in columns["column"] if name not in TRAIL_COLUMNS and "," not in name), None)


def _words(study: Study, command: str) -> Iterator[str]:
    (data,) = study.data
    yield from map(shlex.quote, data["files"])
    if data.keys() & {"node", "source", "column", "columns"}:  # these choose the reader
        data = {key: value for key, value in data.items() if key != "as"}
    if command == "compare" and len(data["files"]) > 1:
        data = {"separate": False} | data
    sections = {"data": [data], "nodes": study.nodes, "links": [study.links], "networks": [study.networks]}
    for group in groups_of(command):
        for entries in sections.get(group.section, ()):
            yield from words_of(group, entries)


def _wrapped(words: list[str]) -> list[str]:
    lines = [words[0]]
    for word in words[1:]:
        command_width = 14 if len(lines) == 1 else 0
        if command_width + len(lines[-1]) + len(word) < _LINE_WIDTH:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
