"""A study, checked, and its TOML file."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trailwise.core.errors import TrailwiseError, check_choice, examples, unknown
from trailwise.io.files import one_file, read_text
from trailwise.study import options, values
from trailwise.study.options import METHODS, Option, Options

FORMAT = 1
MAX_BYTES = 10_000_000

Entries = dict[str, Any]

ANALYSIS: Options = {
    "method": Option(values.NAME, "one of the commands that analyse"),
    "name": Option(values.NAME, "its heading; the method by default"),
    "hypotheses": Option(values.NAMES, "the names of those to use; all by default"),
    **options.OUTPUT,
}
_SECTIONS: Mapping[str, Options] = {
    "data": options.DATA,
    "nodes": options.NODES,
    "links": options.LINKS,
    "networks": options.NETWORKS,
    "output": options.OUTPUT,
}
_REPEATED = ("data", "nodes", "analysis")
_REQUIRED = {"data": "files", "nodes": "file", "links": "file", "analysis": "method"}
_KEYS = ("format", "data", "nodes", "links", "networks", "hypotheses", "analysis", "output")


@dataclass(frozen=True)
class Study:
    """The sections of a study file. Its paths are relative to `folder`."""

    data: list[Entries]
    analysis: list[Entries]
    nodes: list[Entries] = field(default_factory=list)
    links: Entries = field(default_factory=dict)
    networks: Entries = field(default_factory=dict)
    hypotheses: dict[str, str] = field(default_factory=dict)
    output: Entries = field(default_factory=dict)
    folder: Path = Path()
    file: Path | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Study:
        file = one_file(path, "A study")
        try:
            if file.stat().st_size > MAX_BYTES:
                raise TrailwiseError(f"It has over {MAX_BYTES:,} bytes. Give a study, not its data.")
            return cls(**_sections(tomllib.loads(read_text(file))), folder=file.parent, file=file)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise TrailwiseError(
                f"{file.name!r} is not valid TOML: {error}. Text goes in quotes, and a path with backslashes "
                "in 'single quotes'."
            ) from None
        except TrailwiseError as error:
            raise TrailwiseError(f"{file.name}: {error}") from None

    def to_toml(self) -> str:
        import tomli_w

        blocks = [f"format = {FORMAT}\n"]
        for key in _KEYS[1:]:
            section = getattr(self, key)
            heading = f"[[{key}]]" if key in _REPEATED else f"[{key}]"
            for entries in filter(None, section if key in _REPEATED else [section]):
                plain = {k: v for k, v in entries.items() if not isinstance(v, dict)}
                blocks.append(f"{heading}\n{tomli_w.dumps(plain)}")
                blocks += [f"[{key}.{k}]\n{tomli_w.dumps(entries[k])}" for k in entries if k not in plain]
        return "\n".join(blocks)


def _sections(document: Entries) -> Entries:
    found = document.pop("format", None)
    if type(found) is not int or found != FORMAT:
        said = "It does not say its format" if found is None else f"Its format is {found!r}"
        raise TrailwiseError(f"{said}. This version reads studies that start with: format = {FORMAT}")
    _check_keys(document, _KEYS, "at the top")
    for key, section in document.items():
        tables = section if key in _REPEATED and isinstance(section, list) else [section]
        if not all(isinstance(table, dict) for table in tables):
            raise TrailwiseError(f"{key} must be one section, headed [{key}], not {str(section)[:80]}.")
        for table in tables:
            _check_entries(key, table)
        document[key] = tables if key in _REPEATED else section
    for key in ("data", "analysis"):
        if not document.get(key):
            raise TrailwiseError(f"It has no [[{key}]] section. Add one.")
    return document


def _check_entries(section: str, entries: Entries) -> None:
    known: Options
    if section == "analysis":
        _require(entries, section)
        entries["method"] = str(entries["method"]).replace("-", "_")
        check_choice("method", entries["method"], list(METHODS))
        known = {**ANALYSIS, **METHODS[entries["method"]].options}
    elif section == "hypotheses":
        known = dict.fromkeys(entries, Option(values.TEXT, ""))
    else:
        known = _SECTIONS[section]
    _check_keys(entries, known, f"in [{section}]")
    _require(entries, section)
    for key, value in entries.items():
        if not known[key].kind.accepts(value):
            raise TrailwiseError(
                f"{key} in [{section}] must be {known[key].kind.wanted}, not {repr(value)[:200]}."
            )


def _check_keys(entries: Entries, known: Iterable[str], place: str) -> None:
    for key in entries:
        if key not in known:
            homes = [f"[{name}]" for name, section in _SECTIONS.items() if key in section]
            methods = [name for name, method in METHODS.items() if key in method.options]
            if methods:
                homes.append(f"an [[analysis]] by {examples(methods)}")
            fix = f"It belongs in {' or '.join(homes)}." if homes else ""
            raise unknown(f"key {place}:", key, known, fix)


def _require(entries: Entries, section: str) -> None:
    if (key := _REQUIRED.get(section)) and key not in entries:
        raise TrailwiseError(f"[{section}] lacks the key {key!r}. Add it.")
