"""Saving a study in another folder, from where its paths must lead to the same files."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from trailwise.hypotheses.hypothesis import shown
from trailwise.hypotheses.recipe import Recipe
from trailwise.hypotheses.recipes.given import WeightTable
from trailwise.hypotheses.text import parse
from trailwise.output.files import write_whole
from trailwise.study.outputs import FILES, STDOUT
from trailwise.study.patterns import relative
from trailwise.study.places import Call
from trailwise.study.run import HYPOTHESIS_KEYS
from trailwise.study.study import Entries, Study
from trailwise.study.values import is_call

Rename = Callable[[str], str]


def save_study(study: Study, path: str, comment: str = "") -> None:
    """Write a study whose paths start from the working directory."""
    rename = partial(_seen_from, os.path.realpath(Path(path).expanduser().parent))
    moved = partial(_moved, rename)
    study = replace(
        study,
        data=list(map(moved, study.data)),
        nodes=list(map(moved, study.nodes)),
        links=moved(study.links),
        hypotheses={name: _with_files(text, rename) for name, text in study.hypotheses.items()},
        analysis=list(map(moved, study.analysis)),
        output=moved(study.output),
    )
    write_whole(path, comment + study.to_toml())


def _seen_from(folder: str, file: str) -> str:
    """An absolute path stays one, unless it leads into the folder. So does a path on another drive."""
    whole = Path(file).expanduser()
    if file == STDOUT or (whole.is_absolute() and not whole.is_relative_to(folder)):
        return file
    whole = whole.parent.resolve() / whole.name
    return Path(relative(str(whole), folder)).as_posix()


def _moved(rename: Rename, entries: Entries) -> Entries:
    def moved(key: str, value: Any) -> Any:
        if key in ("file", "files", *FILES):
            return rename(value) if isinstance(value, str) else list(map(rename, value))
        if key in HYPOTHESIS_KEYS:
            return _with_files(value, rename)
        if is_call(value) and key in ("node", "source", "target"):
            return str(Call.parse(value).with_file(rename))
        return value

    plain = {key: moved(key, value) for key, value in entries.items()}
    return {
        key: value[0] if isinstance(value, list) and len(value) == 1 else value
        for key, value in plain.items()
    }


def _with_files(text: str, rename: Rename) -> str:
    hypothesis = parse(text)
    for part in hypothesis.walk():
        for key, table in list(vars(part).items()):
            if isinstance(part, Recipe) and isinstance(table, WeightTable) and table.table.files:
                file = json.loads(table.name) if table.name.startswith('"') else table.name
                part.settle(**{key: replace(table, name=shown(rename(file)))})
    return repr(hypothesis) if hypothesis.files else text
