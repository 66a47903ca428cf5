"""Which reader takes a study's files, and with which options."""

from __future__ import annotations

import inspect
from contextlib import suppress
from typing import Any

from trailwise.core import sql
from trailwise.core.errors import TrailwiseError, examples
from trailwise.io.formats import xes
from trailwise.io.readers.trails import RESERVED
from trailwise.io.sniff import sniff
from trailwise.io.sources import read_batches
from trailwise.io.table import Request, keywords, listed
from trailwise.network.steps import EDGE_COLUMNS
from trailwise.study.options import READERS, TABLE
from trailwise.study.study import Entries
from trailwise.study.suggestions import in_full
from trailwise.study.values import is_call, spelled_range

_STUDY_KEYS = ("files", "name", "as", "separate", "where")  # of [[data]], which say nothing of the reader


def _keywords(reader: str) -> list[str]:
    parameters = inspect.signature(READERS[reader]).parameters.values()
    takes_table = any(p.kind is p.VAR_KEYWORD for p in parameters)
    return [*keywords(READERS[reader]), *(TABLE if takes_table else ())]


def reading_of(files: list[str], entries: Entries, *, guess: bool = False) -> tuple[str, Entries]:
    """The one reader that takes all the options given or, of several, the one that suits the file.

    A wrong guess at a trail, a node or a group would give a wrong answer, so those need `guess`.
    """
    options = {key: value for key, value in entries.items() if key not in _STUDY_KEYS}
    candidates = _readers_taking(options, entries.get("as"))
    reader = candidates[0]
    settled = len(candidates) == 1 and (reader != "paths" or options.keys() & {"column", "columns"})
    if (settled or "node" in options) and not (guess and reader == "events"):
        return reader, _checked(reader, options)
    sniffed = sniff(files, **table_options(options))
    sniffed = in_full(sniffed) if guess else sniffed
    undecided = len(candidates) > 1 and "node" not in options
    if sniffed.reader in candidates and "node" not in options:
        reader = sniffed.reader
    elif undecided and (sniffed.reader is None or options.keys() <= TABLE.keys()):
        raise NoNetwork(
            f"Cannot tell how the columns {examples(sniffed.columns, 25)} make steps. Name them with trail= "
            "and node= for a log, source= and target= for edges, column= or columns= for paths, "
            "or group= and node= for members. Or say what it holds with as='matrix', 'edges' or 'paths'."
        )
    found = sniffed.options if sniffed.reader == reader else {}
    found = {key: spelled_range(one) if isinstance(one, slice) else one for key, one in found.items()}
    if "node" in options and listed(options["node"]) != listed(found.get("node")):
        found = {key: one for key, one in found.items() if key not in ("attributes", "where")}  # of that node
    if guess or (reader == "paths" and not sniffed.guessed):
        taken = [one for value in options.values() for one in listed(value)]
        return reader, _checked(reader, {k: v for k, v in found.items() if v not in taken} | options)
    if reader in ("events", "memberships", "paths") and found.get("node") != xes.ACTIVITY and found:
        named = " ".join(f"{key}={value!r}" for key, value in found.items())
        raise TrailwiseError(f"The data looks like {sniffed.holds}. Name its columns, perhaps {named}.")
    return reader, _checked(reader, options)


def table_options(entries: Entries) -> Entries:
    return {key: value for key, value in entries.items() if key in TABLE and key != "where"}


def rows_and_steps(
    files: list[str], reader: str, options: Entries, where: Any
) -> tuple[list[str], list[str]]:
    """The parts of a condition that are about the file's rows, and those that only steps can answer."""
    terms = [term for condition in listed(where) for term in sql.conjuncts(condition)]
    names: list[str] = []
    if terms and reader not in ("matrix", "graph"):
        roles = (
            one for key in ("node", "trail", "source", "group", "column") for one in listed(options.get(key))
        )
        request = Request.of(
            table_options(options), [one for one in roles if not is_call(one)], head_only=True
        )
        with suppress(
            TrailwiseError
        ):  # lines of paths have no columns; any other fault is the reader's to tell
            head = next(read_batches(files, request))
            names = (
                head.names
                if head.headed or reader != "paths" or "column" in options or "columns" in options
                else []
            )
    reserved = RESERVED if reader in ("events", "paths") else EDGE_COLUMNS

    # A file's own column `source` is `input_source` on the steps, and goes by that name here too.
    clashing = {f"input_{name.casefold()}": name for name in names if name.casefold() in reserved}
    own = {name.casefold() for name in (*names, *clashing)}

    def is_about_rows(term: str) -> bool:
        named = sql.names_in(term)
        derived = any(name.startswith(("source_", "target_", "input_")) for name in named - own)
        on_steps = derived or named.intersection(reserved) or "over" in sql.tokens(term)
        return bool(sql.columns_in(term, own)) and not on_steps

    rows = list(filter(is_about_rows, terms))
    return [sql.renamed(term, clashing) for term in rows], [term for term in terms if term not in rows]


def _readers_taking(options: Entries, chosen: str | None) -> list[str]:
    candidates = [chosen] if chosen else list(READERS)
    because = f"as={chosen!r}"  # the option that last ruled out a reader
    for key in options:
        readers = [reader for reader in READERS if key in _keywords(reader)]
        left = [reader for reader in candidates if reader in readers]
        if not left:
            raise TrailwiseError(
                f"{key}= is for {' and '.join(readers)}, so it does not go with {because}. Leave one out."
            )
        if left != candidates:
            candidates, because = left, f"{key}="
    return candidates


def _checked(reader: str, options: Entries) -> Entries:
    if reader == "memberships" and not options.keys() >= {"group", "node"}:
        raise TrailwiseError("Memberships need the columns of both: give group= and node=.")
    return options


class NoNetwork(TrailwiseError):
    """A table whose rows do not look like steps."""
