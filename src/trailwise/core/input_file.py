"""The path of an input, which remembers how the file stood when it was read."""

from __future__ import annotations

import os


class InputFile(str):
    """Make one just before reading. Two readings of a file that changed in between are not equal."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.stamp = _stamp(path)

    @property
    def changed(self) -> bool:
        return self.stamp is None or self.stamp != _stamp(self)

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and self.stamp == getattr(other, "stamp", self.stamp)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def _stamp(path: str | os.PathLike[str]) -> tuple[int, ...] | None:
    """A copy can keep the size and the time of modification, but not the time of the change of status."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
