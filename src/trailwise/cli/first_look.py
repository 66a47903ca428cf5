"""The files of `trailwise analyze`: their names, and the study to edit."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from trailwise.methods.analyze.result import Overview
from trailwise.methods.result import Result
from trailwise.output.files import write_whole
from trailwise.study.networks import stem_of
from trailwise.study.options import METHODS
from trailwise.study.study import Study

_COMMENTS = {".html": "<!-- {} -->\n", ".toml": "\n# {}\n"}
CAUTION = (
    "# These hypotheses were proposed from the data. Keep those that you mean to test: the verdicts of\n"
    "# `trailwise run` do not allow for how many were tried.\n"
)


@dataclass(frozen=True)
class OwnFiles:
    """Named after the data. Each ends in its own checksum, and is replaced only while that still holds."""

    stem: str

    @classmethod
    def of(cls, study: Study) -> OwnFiles:
        stem = re.sub(r"[{}*?]", "", stem_of(study.data[0]["files"][0])).strip("-_. ") or "trailwise"
        choices = (cls(stem if number == 1 else f"{stem}-{number}") for number in count(1))
        return next(one for one in choices if _is_free(Path(one.report)) and _is_free(Path(one.study)))

    @property
    def report(self) -> str:
        return f"{self.stem}.html"

    @property
    def study(self) -> str:
        return f"{self.stem}.toml"

    def sign(self, written: Collection[str]) -> None:
        for path in (Path(name) for name in (self.report, self.study) if name in written):
            content = path.read_bytes()
            write_whole(path, content + _signature(content, path))


def _signature(content: bytes, path: Path) -> bytes:
    digest = hashlib.sha256(content).hexdigest()[:12]
    return (
        _COMMENTS[path.suffix]
        .format(f"trailwise analyze replaces this file unless it is edited ({digest})")
        .encode()
    )


def _is_free(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return not path.is_symlink() and not path.exists()
    whole = path.read_bytes()
    content = whole[: -len(_signature(b"", path))]
    return whole == content + _signature(content, path)


def to_edit(study: Study, overview: Result, own: OwnFiles) -> Study:
    """With the hypotheses written out, and the verbs that ran. Of several networks, those that all share."""
    assert isinstance(overview, Overview)
    (given,), networks = study.analysis, len(overview.sizes)
    parts = [part.settings for part in overview.parts.values()]
    ran = Counter(part["method"] for part in parts)
    fitted = Counter(item for part in parts if part["method"] == "fit" for item in part["hypotheses"].items())
    hypotheses = dict(item for item, times in fitted.items() if times == networks)
    analysis = [
        {"method": method} | {key: value for key, value in given.items() if key in METHODS[method].options}
        for method, times in ran.items()
        if times == networks and (hypotheses or not METHODS[method].needs_hypotheses)
    ]
    output = {"report": f"{own.stem}-study.html"}
    return replace(study, hypotheses=hypotheses, analysis=analysis or [given], output=output)
