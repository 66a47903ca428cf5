"""Notes and errors name options as Python writes them. Someone who typed flags reads them as flags."""

from __future__ import annotations

import ast
import re
from functools import partial

from trailwise.cli.flags import groups_of, words_of
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.study.errors import SectionError
from trailwise.study.options import METHODS, READERS

_CALLS = {
    "with_nodes(complete=True)": "--node-table and --complete",
    "with_nodes": "--node-table",
    "with_links": "--links",
    "without_loops()": "--no-loops",
    **{method: method.replace("_", "-") for method in METHODS if "_" in method},
    **{f"read_{reader}": f"--as {reader}" for reader in READERS},
}
_TOKEN = re.compile(
    rf"""(?P<option>\b(?:{"|".join(map(re.escape, _CALLS))})(?![\w(])
        | \b[a-z_]+=(?:\['[\w', ]*'\]|'[^']*'|"[^"]*"|-?\w+(?:\.\d+)?|(?=[\s.,;:)]|$)))
    | ^\ \ .* | (?<!\w)'[^']*' | "[^"]*" | \w+\([^()]*\)  # the user's own text, which stays as it is
    """,
    re.VERBOSE | re.MULTILINE,
)


def spell(option: str, command: str, section: str = "data") -> str:
    """`structure='none'` as `--structure none`. Of several flags for a key, that of `section` is taken."""
    if option in _CALLS:
        return _CALLS[option]
    key, _, text = option.partition("=")
    if section == "hypotheses" or (section, key) == ("analysis", "labels"):  # a keyword of a recipe
        return option
    for group in sorted(groups_of(command), key=lambda group: group.section != section):
        try:
            words = list(words_of(group, {key: ast.literal_eval(text)}))
        except (SyntaxError, ValueError):  # no value, or a bare word
            words = [f"{flag} {text}".strip() for flag, own, _ in group.flags() if own == key][:1]
        if words:
            return " ".join(words)
    return option


def note_text(note: str, command: str) -> str:
    return note.worded(partial(spell, command=command)) if isinstance(note, Note) else note


def error_text(error: TrailwiseError, command: str) -> str:
    section = error.section if isinstance(error, SectionError) else "data"
    return _TOKEN.sub(lambda one: spell(one[0], command, section) if one["option"] else one[0], str(error))
