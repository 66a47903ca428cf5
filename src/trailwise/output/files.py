"""Writing a file whole or not at all, and never over an input."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trailwise.core.errors import TrailwiseError

PathLike = str | os.PathLike[str]
FIGURE_ENDINGS = (".svg", ".pdf", ".png")


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """The file that `path` names, if it can be written and is none of `inputs`. Nothing is left behind."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise TrailwiseError(f"An output is the path of a file, such as 'report.html', not {path!r}.")
    with writing(path):
        target = Path(os.path.expanduser(path))
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise _refusal(path, "it is a folder. Add a file name")
        if _is_stream(target):
            return target
        target = Path(os.path.realpath(target))  # write through a link, and keep the link
        if not target.parent.is_dir():
            raise _refusal(path, f"there is no folder {str(target.parent)!r}. Make it first")
        if target.exists():
            given = map(os.path.expanduser, inputs)
            if any(os.path.exists(file) and target.samefile(file) for file in given):
                raise _refusal(path, "it is one of the inputs. Choose another name")
            if not os.access(target, os.W_OK):
                raise _refusal(path, "it is read-only. Choose another name")
        with _draft(target):
            return target


def check_text(path: PathLike) -> None:
    """Refuse an ending that promises more than plain text, since no program would open the file."""
    if (ending := os.path.splitext(str(path))[1].lower()) in (".xlsx", ".xls", ".ods", ".parquet", ".gz"):
        raise _refusal(path, f"this output is plain text, not {ending}. End the name in .csv, .json or .tex")


def write_whole(path: PathLike, content: str | bytes, inputs: Iterable[PathLike] = ()) -> None:
    """Write text as UTF-8, or bytes. If that fails, whatever was at `path` stays as it was."""
    target = check_output(path, inputs)
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with writing(path):
        if _is_stream(target):
            target.write_bytes(data)
            return
        with _draft(target) as draft:
            if target.exists():
                shutil.copymode(target, draft)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)


def _is_stream(path: Path) -> bool:
    """A pipe or a device takes bytes, and must not be replaced by a file."""
    return path.is_fifo() or path.is_char_device()


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """An empty file beside the target, since only a rename within one file system is atomic."""
    draft = target.with_name(f".trailwise-{secrets.token_hex(6)}.part")
    draft.touch(exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn a refusal of the system into an error that names the path."""
    try:
        yield
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise _refusal(path, f"{reason}. Choose another place") from None


def _refusal(path: PathLike, reason: str) -> TrailwiseError:
    return TrailwiseError(f"Cannot write {os.fspath(path)[:300]!r}: {reason}.")
