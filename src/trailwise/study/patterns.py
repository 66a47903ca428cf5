"""File names such as 'visits-{city}.csv', whose matches are one network each."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Mapping

from trailwise.core.errors import TrailwiseError, unknown
from trailwise.io.files import find_files

_BLANK = re.compile(r"\{([^\W\d]\w*)\}")


def is_pattern(name: str) -> bool:
    return bool(_BLANK.search(name)) and not os.path.exists(name)


def relative(path: str, start: str = os.curdir) -> str:
    """The path as seen from `start`, or in full if it is on another drive of Windows."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)


def matches(pattern: str) -> list[tuple[dict[str, str], list[str]]]:
    """What fills the blanks, and the files that it gives: several if the pattern has a * too."""
    form = os.path.abspath if os.path.isabs(os.path.expanduser(pattern)) else relative
    wildcard, regex, seen = "", "", set()
    for piece in re.split(r"(\{[^\W\d]\w*\}|\*)", form(os.path.expanduser(pattern))):
        if blank := _BLANK.fullmatch(piece):
            regex += f"(?P={blank[1]})" if blank[1] in seen else rf"(?P<{blank[1]}>[^/\\]+?)"
            seen.add(blank[1])
        else:
            regex += r"[^/\\]*" if piece == "*" else re.escape(piece)
        wildcard += "*" if blank or piece == "*" else glob.escape(piece)
    groups: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for file in find_files(wildcard) if glob.glob(wildcard) else ():
        if found := re.fullmatch(regex, form(str(file))):
            groups.setdefault(tuple(found.groupdict().items()), []).append(str(file))
    if not groups:
        raise TrailwiseError(f"No file matches the pattern {pattern!r}. Check the folder and the ending.")
    return [(dict(blanks), files) for blanks, files in groups.items()]


def filled(name: str, blanks: Mapping[str, str]) -> str:
    """The name of the file that goes with one network."""

    def fill(blank: re.Match[str]) -> str:
        if blank[1] not in blanks:
            fix = "Use the same one as in the data's pattern."
            raise unknown(f"blank in {name!r}:", blank[1], blanks, fix)
        return blanks[blank[1]]

    return _BLANK.sub(fill, name) if is_pattern(name) else name
