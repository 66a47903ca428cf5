"""What a study file may do, since its author need not be the person who runs it."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from trailwise.core.errors import TrailwiseError, examples
from trailwise.output.files import FIGURE_ENDINGS, PathLike, writing
from trailwise.study.errors import SectionError
from trailwise.study.outputs import STDOUT, Output

ENDINGS = {
    "json": (".json",),
    "csv": (".csv",),
    "latex": (".tex",),
    "plot": FIGURE_ENDINGS,
    "report": (".html", ".htm"),
}
_TRUST = "if you trust the study, run it with --trust (in Python, trust=True)"


@dataclass(frozen=True)
class Guard:
    """The limits of a study whose folder is the working directory."""

    trusted: bool
    typed: Collection[str]  # outputs that the person who runs it has chosen
    found: Collection[Path]  # the files that it has come to read so far

    def check(self, outputs: Iterable[Output]) -> None:
        """Name every refused output at once, so that nobody trusts a study for its first one alone."""
        refused = [
            f"\n  {key} = {path[:300]!r} {reason}"
            for output in outputs
            for key, path in output.paths()
            if not self.trusted and output.entries[key] not in self.typed
            if (reason := objection(key, path, os.curdir))
        ]
        if refused:
            raise TrailwiseError(
                f"A study writes only its own kinds of file, in its own folder. Change these or, {_TRUST}:"
                + "".join(refused)
            )

    @contextmanager
    def discreet(self) -> Iterator[None]:
        """Any error may quote a cell, so none is shown once a file from outside the folder is involved."""
        try:
            yield
        except TrailwiseError as error:
            outside = [file.name for file in dict.fromkeys(self.found) if _inside(file, os.curdir) is None]
            if self.trusted or not outside:
                raise
            where = f" in [{error.section}]" if isinstance(error, SectionError) else ""
            raise TrailwiseError(
                f"The study failed{where}. The reason is withheld, as it could quote {examples(outside)} "
                f"from outside the study's folder. To see it, {_TRUST}."
            ) from None


@contextmanager
def working_in(folder: PathLike) -> Iterator[None]:
    """Change the working directory, but import nothing from there, although `sys.path` may hold ''."""
    before, sys.path = sys.path, list(map(os.path.abspath, sys.path))
    try:
        with chdir(folder):
            yield
    finally:
        sys.path = before


def objection(key: str, path: str, folder: PathLike) -> str | None:
    """Why a study in this folder may not write this output."""
    if path == STDOUT:
        return None
    with writing(path):
        place = _inside(path, folder)
    if place is None:
        return "leads out of the folder"
    if any(part.startswith(".") for part in place.parts):  # where programs keep their settings
        return "leads to a hidden file"
    if place.suffix.lower() not in ENDINGS[key]:
        return f"does not lead to a file that ends in {' or '.join(ENDINGS[key])}"
    return None


def _inside(path: PathLike, folder: PathLike) -> Path | None:
    """The path from the folder, with links resolved, or None if it leads elsewhere."""
    real, root = (Path(os.path.realpath(os.path.expanduser(one))) for one in (path, folder))
    return real.relative_to(root) if real.is_relative_to(root) else None
