"""Where a result's data came from, told without the paths of this machine."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import fields, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pandas as pd

from trailwise.core.errors import counted, examples
from trailwise.core.input_file import InputFile
from trailwise.methods.fit.result import Fit
from trailwise.methods.result import Result

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


def checksums(results: Collection[Result]) -> list[tuple[str, str, str]]:
    """The name, size and SHA-256 of each input as it was read."""
    readings: dict[str, list[str]] = {}
    for result in results:
        for file in result.files:
            readings.setdefault(str(file), []).append(file)
    return [(name, *_checksum(file, readings[file])) for file, name in _short_names(readings).items()]


def _checksum(file: str, readings: list[str]) -> tuple[str, str]:
    if os.path.exists(file) and not os.path.isfile(file):
        return "", "No checksum: a pipe can be read only once."
    with suppress(OSError), open(file, "rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
        if all(isinstance(reading, InputFile) and not reading.changed for reading in readings):
            return counted(stream.tell(), "byte"), f"sha256:{digest}"
    return "", "No checksum: the file has changed or gone since it was read."


def without_paths(result: Result) -> Result:
    """The result with short names wherever a hypothesis or a network is called by an input's full path."""
    settings = result.settings
    texts = [*settings.get("hypotheses", {}).values(), str(settings.get("baseline"))]
    given = [json.loads(quoted) for text in texts for quoted in _QUOTED.findall(text)]
    given += map(str, settings.get("networks", ()))
    names = _short_names([*result.files, *(path for path in given if _is_input(path, result.files))])
    if not names:
        return result
    cut = {examples([path])[1:-1]: "\N{HORIZONTAL ELLIPSIS}" for path in names}  # as a note quotes a long one
    names = cut | {spelling: name for path, name in names.items() for spelling in _spellings(path)}
    paths = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))

    def shorten(value: Any) -> Any:
        return _each_text(value, lambda text: paths.sub(lambda found: names[found[0]], text))

    shown = {field.name: shorten(getattr(result, field.name)) for field in fields(result) if field.repr}
    if isinstance(result, Fit):
        shown["deferred"] = {**result.deferred, "decay": shorten(result.decay).copy}
    residuals = result.worst_residuals
    return replace(result, **shown, worst_residuals=residuals and (lambda: shorten(residuals())))


def _spellings(path: str) -> tuple[str, ...]:
    """A path as it is, inside a hypothesis's text, and inside a message's quotes."""
    return path, json.dumps(path, ensure_ascii=False)[1:-1], repr(path)[1:-1]


def _is_input(path: str, files: Iterable[str]) -> bool:
    """Whether this is the full path of an input, of its folder, or a pattern that matches it."""
    full = os.path.normpath(path)
    return os.path.isabs(path) and any(
        full in (file, os.path.dirname(file)) or fnmatch(file, full) for file in files
    )


def _short_names(files: Iterable[str]) -> dict[str, str]:
    """Each file's name, with just the folders that tell it from the others."""
    parts = {file: Path(os.path.normpath(file)).parts[1 if Path(file).anchor else 0 :] for file in files}
    endings = Counter(own[-size:] for own in set(parts.values()) for size in range(1, len(own) + 1))
    return {
        file: "/".join(next((own[-size:] for size in range(1, len(own)) if endings[own[-size:]] == 1), own))
        for file, own in parts.items()
    }


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str | os.PathLike):
        return change(os.fspath(value))
    if isinstance(value, pd.DataFrame):
        named = value.columns.intersection(["network", "hypothesis", "model", "a", "b"])
        changed = {n: value[n].map({v: _each_text(v, change) for v in value[n].unique()}) for n in named}
        return value.assign(**changed)
    if isinstance(value, dict):
        return {_each_text(key, change): _each_text(item, change) for key, item in value.items()}
    if isinstance(value, tuple):  # such as the name of a part of a split, which must stay hashable
        return tuple(_each_text(item, change) for item in value)
    return [_each_text(item, change) for item in value] if isinstance(value, list) else value
