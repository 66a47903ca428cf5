"""A place on disk for what does not fit in memory."""

from __future__ import annotations

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from trailwise.core.errors import TrailwiseError

T = TypeVar("T")


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TrailwiseError(
            f"Cannot write a temporary file in {tempfile.tempdir!r}: {error.strerror}. "
            "Set TMPDIR to a folder with room."
        ) from None


class SpillFile:
    """One temporary file that has no name, so the system removes it however the process ends."""

    def __init__(self) -> None:
        with _writing():
            self.file = tempfile.TemporaryFile(prefix="trailwise-")  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def put(self, value: T) -> Spilled[T]:
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        with _writing():
            start = self._pad(mmap.ALLOCATIONGRANULARITY)
            places = [(self._pad(64) - start, self.file.write(buffer.raw())) for buffer in buffers]
            self.file.write(b"\0")  # an empty stretch cannot be mapped
            self.file.flush()
        return Spilled(self, pickled, start, self.file.tell() - start, places)

    def _pad(self, multiple: int) -> int:
        self.file.write(bytes(-self.file.tell() % multiple))
        return self.file.tell()

    def __reduce__(self) -> str:
        raise TrailwiseError(
            "This network keeps its steps on disk and cannot be pickled. Save its edges instead."
        )


@dataclass(frozen=True, eq=False)
class Spilled(Generic[T]):
    spill_file: SpillFile
    pickled: bytes
    start: int
    length: int
    places: list[tuple[int, int]]

    def get(self) -> T:
        """The value, with its arrays mapped: only those that are used take memory, and only while in use."""
        descriptor = self.spill_file.file.fileno()
        view = memoryview(mmap.mmap(descriptor, self.length, access=mmap.ACCESS_COPY, offset=self.start))
        value: T = pickle.loads(self.pickled, buffers=[view[at : at + size] for at, size in self.places])
        return value
