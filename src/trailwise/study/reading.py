"""Which reader takes a study's files, and with which options."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping

from trailwise.core.errors import TrailwiseError, examples
from trailwise.io.formats import xes
from trailwise.io.readers.edges import read_edges
from trailwise.io.readers.events import read_events
from trailwise.io.readers.graphs import read_graph
from trailwise.io.readers.matrices import read_matrix
from trailwise.io.readers.memberships import read_memberships
from trailwise.io.readers.paths import read_paths
from trailwise.io.sniff import peek
from trailwise.io.table import keywords, listed
from trailwise.network.network import Network
from trailwise.study.options import READERS, TABLE
from trailwise.study.study import Entries
from trailwise.study.values import spelled_range

READ: Mapping[str, Callable[..., Network]] = {
    "events": read_events,
    "paths": read_paths,
    "edges": read_edges,
    "memberships": read_memberships,
    "matrix": read_matrix,
    "graph": read_graph,
}
_OURS = ("files", "name", "as", "separate")


def keywords_of(reader: str) -> list[str]:
    parameters = inspect.signature(READ[reader]).parameters.values()
    return keywords(READ[reader]) + list(TABLE) * any(p.kind is p.VAR_KEYWORD for p in parameters)


def reading_of(files: list[str], entries: Entries, *, guess: bool = False) -> tuple[str, Entries]:
    """The one reader that takes all the options given or, of several, the one that suits the file.

    A wrong guess at a trail, a node or a group would give a wrong answer, so those need `guess`.
    """
    options = {key: value for key, value in entries.items() if key not in _OURS}
    fitting = _fitting(options, entries.get("as"))
    reader = fitting[0]
    settled = len(fitting) == 1 and (reader != "paths" or options.keys() & {"column", "columns"})
    if (settled or "node" in options) and not (guess and reader == "events"):
        return reader, _whole(reader, options)
    seen = peek(files, **table_options(options))
    if seen.reader in fitting and "node" not in options:
        reader = seen.reader
    elif (
        len(fitting) > 1 and "node" not in options and (seen.reader is None or options.keys() <= TABLE.keys())
    ):
        raise NoNetwork(
            f"Cannot tell how the columns {examples(seen.columns, 25)} make steps. Name them with trail= and "
            "node= for a log, source= and target= for edges, column= or columns= for paths, "
            "or group= and node= for members. Or say what it holds with as='matrix', 'edges' or 'paths'."
        )
    found = seen.options if seen.reader == reader else {}
    found = {key: spelled_range(one) if isinstance(one, slice) else one for key, one in found.items()}
    if guess or (reader == "paths" and not seen.guessed):
        taken = [one for value in options.values() for one in listed(value)]
        return reader, _whole(reader, {k: v for k, v in found.items() if v not in taken} | options)
    if reader in ("events", "memberships", "paths") and found.get("node") != xes.ACTIVITY and found:
        named = " ".join(f"{key}={value!r}" for key, value in found.items())
        raise TrailwiseError(f"The data looks like {seen.holds}. Name its columns, perhaps {named}.")
    return reader, _whole(reader, options)


def table_options(entries: Entries) -> Entries:
    return {key: value for key, value in entries.items() if key in TABLE}


def _fitting(options: Entries, chosen: str | None) -> list[str]:
    fitting, because = [chosen] if chosen else list(READERS), f"as={chosen!r}"
    for key in options:
        readers = [reader for reader in READERS if key in keywords_of(reader)]
        left = [reader for reader in fitting if reader in readers]
        if not left:
            raise TrailwiseError(
                f"{key}= is for {' and '.join(readers)}, so it does not go with {because}. Leave one out."
            )
        fitting, because = left, because if left == fitting else f"{key}="
    return fitting


def _whole(reader: str, options: Entries) -> Entries:
    if reader == "memberships" and not options.keys() >= {"group", "node"}:
        raise TrailwiseError("Memberships need the columns of both: give group= and node=.")
    return options


class NoNetwork(TrailwiseError):
    """A table whose rows do not look like steps."""
