"""From a study's files to its networks: read, attach, filter, split, abstract."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trailwise.core.errors import TrailwiseError, counted
from trailwise.io.files import find_files, suffix_of
from trailwise.io.table import listed
from trailwise.network.network import Network
from trailwise.network.query import MAX_GROUPS
from trailwise.study import patterns
from trailwise.study.errors import in_section
from trailwise.study.options import READERS
from trailwise.study.places import Call
from trailwise.study.reading import reading_of, rows_and_steps
from trailwise.study.study import Entries, Study
from trailwise.study.values import column_range, is_call

ONLY = ""  # the name of a network that is not one of several


@dataclass(frozen=True)
class Source:
    """The files of one network, and what fills the blanks in the names of its other tables."""

    name: str
    files: list[str]
    entries: Entries
    blanks: dict[str, str] = field(default_factory=dict)

    def file(self, name: str) -> str:
        return patterns.filled(name, {"name": self.name} | self.blanks if self.name else {})

    def table_of(self, table: Entries) -> tuple[list[str], Entries]:
        """The files of a node or link table, and its options."""
        options = dict(table)
        return [self.file(name) for name in listed(options.pop("file"))], options


def sources_of(study: Study) -> list[Source]:
    sources = [source for entries in study.data for source in _sources(entries, len(study.data) > 1)]
    names = [source.name for source in sources]
    for name in names:
        if names.count(name) > 1:
            raise TrailwiseError(
                f"Two networks are called {name!r}. Give each file once, or each its own name."
            )
    return sources


def input_files(study: Study, sources: list[Source]) -> list[Path]:
    """Every data file, node table and link table, so that a missing one is told before any is read."""
    tables = [table for table in (*study.nodes, study.links) if table]
    groups = [files for s in sources for files in (s.files, *(s.table_of(t)[0] for t in tables))]
    return find_files([file for files in groups for file in files])


def networks_of(study: Study, sources: list[Source], tell: Callable[[str], None]) -> dict[str, Network]:
    networks: dict[str, Network] = {}
    for source in sources:
        with in_section("data", subject_of(source.name)):
            reader, network, conditions = _read(source, study)
            facts = f"{counted(network.size, 'node')}, {counted(network.total, 'step')}"
            files = find_files(source.files)
            what = files[0].name if len(files) == 1 else f"{len(files)} files together"
            shape = f"a {reader}" if reader in ("matrix", "graph") else reader
            tell(f"Read {what} as {shape}: {facts}.")
            for name, part in _parts(network, study.networks, conditions).items():
                networks[_joined(source.name, name)] = part
    return networks


def subject_of(name: str) -> str:
    """What an error says first, if the network is one of several."""
    return f"Network {name!r}" if name else ""


def _sources(entries: Entries, several: bool) -> Iterator[Source]:
    files = listed(entries["files"])
    name = entries.get("name", ONLY)
    if not any(map(patterns.is_pattern, files)) and not entries.get("separate"):
        yield Source(name or (stem_of(files[0]) if several else ONLY), files, entries)
        return
    found = [pair for file in files for pair in _matches(file)]
    if entries.get("separate") is False:
        yield Source(name, [file for _, group in found for file in group], entries)
        return
    plain = [group[0] for blanks, group in found if not blanks]
    short = len(set(map(stem_of, plain))) == len(plain)
    for blanks, group in found:
        own = _joined(*blanks.values()) or (stem_of(group[0]) if short else _relative(group[0], plain))
        yield Source(_joined(name, own), group, entries, blanks)


def _matches(file: str) -> list[tuple[dict[str, str], list[str]]]:
    if patterns.is_pattern(file):
        return patterns.matches(file)
    found = [os.path.abspath(file)] if os.path.isdir(file) else find_files(file)
    return [({}, [str(one)]) for one in found]


def _relative(file: str, files: list[str]) -> str:
    """From the folder that holds all the files. Files on several drives of Windows have none."""
    if len({os.path.splitdrive(one)[0].lower() for one in files}) > 1:
        return file
    return os.path.relpath(file, os.path.commonpath([os.path.dirname(one) for one in files]))


def stem_of(file: str) -> str:
    path = Path(os.path.abspath(file))
    end = path.name.lower().rfind(suffix_of(path))
    return path.name[:end] or path.name


def _read(source: Source, study: Study) -> tuple[str, Network, list[str]]:
    """The reader, the network, and the conditions that are left for its steps."""
    reader, options = reading_of(source.files, source.entries)
    on_rows, on_steps = rows_and_steps(source.files, reader, options, source.entries.get("where"))
    if on_rows:
        options = options | {"where": on_rows}
    network = READERS[reader](source.files, **{key: _argument(key, v, source) for key, v in options.items()})
    if study.links:  # first, so that the nodes which they add get their attributes too
        files, options = source.table_of(study.links)
        with in_section("links", "Link table"):
            network = network.with_links(files, **options)
    for table in study.nodes:
        files, options = source.table_of(table)
        with in_section("nodes", "Node table"):
            network = network.with_nodes(files, **options)
    return reader, network, on_steps


def _argument(key: str, value: Any, source: Source) -> Any:
    """An option as Python takes it."""
    if key in ("node", "source", "target") and is_call(value):
        return Call.parse(value).with_file(source.file).locator()
    if key == "columns" and len(listed(value)) == 1:
        return column_range(str(listed(value)[0])) or value
    if key == "skip" and len(listed(value)) == 1:
        return listed(value)[0]
    return listed(value) if key == "labels" else value


def _parts(network: Network, entries: Entries, conditions: list[str]) -> dict[str, Network]:
    for condition in listed(entries.get("where_nodes")):
        network = network.where_nodes(condition)
    for condition in (*conditions, *listed(entries.get("where"))):
        network = network.where(condition)
        if not network.counts.size:
            raise TrailwiseError(
                f"No step meets the condition {condition!r}. `trailwise inspect` shows the columns."
            )
    splits = [*listed(entries.get("by")), *([entries["parts"]] if entries.get("parts") else [])]
    if "nodes" in entries and not splits:
        raise TrailwiseError(
            "nodes= says which nodes the parts of a split keep. Split with by=, or leave it out."
        )
    parts = {ONLY: network}
    for by in splits:
        parts = {
            _joined(outer, _part_name(by, value)): part
            for outer, whole in parts.items()
            for value, part in whole.split(by, nodes=entries.get("nodes", "all")).items()
        }
        if len(parts) > MAX_GROUPS:
            raise TrailwiseError(f"That makes over {MAX_GROUPS:,} networks. Split by fewer values.")
    if "abstract" in entries:
        parts = {name: part.abstract(entries["abstract"]) for name, part in parts.items()}
    if not entries.get("loops", True):
        parts = {name: part.without_loops() for name, part in parts.items()}
    return parts


def _part_name(by: Any, value: Any) -> str:
    """A part called True or yes would say nothing."""
    if isinstance(by, str) and str(value).casefold() in ("yes", "no"):
        return f"{by} = {value}"
    return (by if value else f"not ({by})") if isinstance(value, bool) else str(value) or '""'


def _joined(*names: str) -> str:
    return " / ".join(filter(None, names))
