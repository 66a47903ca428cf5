"""Which reader takes a study's files, and with which options."""

from __future__ import annotations

import inspect

from trailwise.core.errors import TrailwiseError, examples
from trailwise.io.formats import xes
from trailwise.io.sniff import sniff
from trailwise.io.table import keywords, listed
from trailwise.study.options import READERS, TABLE
from trailwise.study.study import Entries
from trailwise.study.values import spelled_range

_STUDY_KEYS = ("files", "name", "as", "separate")  # of [[data]], which no reader takes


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
    if guess or (reader == "paths" and not sniffed.guessed):
        taken = [one for value in options.values() for one in listed(value)]
        return reader, _checked(reader, {k: v for k, v in found.items() if v not in taken} | options)
    if reader in ("events", "memberships", "paths") and found.get("node") != xes.ACTIVITY and found:
        named = " ".join(f"{key}={value!r}" for key, value in found.items())
        raise TrailwiseError(f"The data looks like {sniffed.holds}. Name its columns, perhaps {named}.")
    return reader, _checked(reader, options)


def table_options(entries: Entries) -> Entries:
    return {key: value for key, value in entries.items() if key in TABLE}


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
