"""Python objects that stay in the cluster, one a partition. Spark moves, keeps and schedules them."""

from __future__ import annotations

import pickle
import secrets
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyspark import StorageLevel, TaskContext, cloudpickle
from pyspark.sql import DataFrame

from trailwise.core.database import seeded
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import spans, working

T = TypeVar("T")
U = TypeVar("U")
Batches = Iterator[pa.RecordBatch]

_SCHEMA = "place int, origin long, start long, chunk binary"
_CHUNK = 1 << 20  # bytes of a pickle in one row. Spark holds several copies of a row in its heap
_FAN_IN = 8


@dataclass(frozen=True, eq=False)
class Partitions(Generic[T]):
    """What `work` makes of each partition of `frame`. Nothing runs until `reduce`, and maps run as one."""

    frame: DataFrame
    width: int  # the number of partitions
    work: Callable[[Batches], Iterable[T]]
    held: tuple[_Cache, ...] = ()

    def map(self, function: Callable[[T], U | None]) -> Partitions[U]:
        """An item that becomes None is dropped."""
        work = self.work

        def mapped(batches: Batches) -> Iterator[U]:
            return (new for item in work(batches) if (new := function(item)) is not None)

        return Partitions(self.frame, self.width, mapped, self.held)

    def regroup(self, deal: Callable[[T], Iterable[tuple[int, U]]], width: int) -> Partitions[list[U]]:
        """Send each piece that `deal` gives to its place, where they arrive in one order on every run."""
        frame = self._dealt(deal).repartitionById(width, "place")
        return Partitions(frame, width, lambda batches: filter(None, [_loaded(batches)]), self.held)

    def keep(self) -> Partitions[T]:
        """Have the executors store the items for as long as anything made from them lives.

        Spark makes a lost partition again, so `random()` in SQL gets a seed. That also sets this plan apart
        from equal ones, with which it would share one cache and one `unpersist`.
        """
        work, seed = self.work, secrets.randbits(128)

        def repeatable(batches: Batches) -> Iterator[T]:
            with seeded(seed, _partition()):
                yield from work(batches)

        frame = replace(self, work=repeatable)._dealt(_alone).persist(StorageLevel.DISK_ONLY)
        return Partitions(frame, self.width, _loaded, (*self.held, _Cache(frame)))

    def reduce(self, merge: Callable[[list[T]], T]) -> T:
        """All items as one, merged in the cluster until two at most are left. There must be some."""
        partitions = self
        while partitions.width > 2:
            width = -(-partitions.width // _FAN_IN)
            partitions = partitions.regroup(lambda item: [(_partition() // _FAN_IN, item)], width).map(merge)
        if self.frame.sparkSession.sparkContext._jsc is None:
            raise TrailwiseError(
                "The Spark session has stopped, and the steps went with it. Call methods and write reports "
                "before spark.stop(), or use report(edges=False)."
            )
        return merge(_loaded(partitions._dealt(_alone).toArrow().to_batches()))

    def _dealt(self, deal: Callable[[T], Iterable[tuple[int, Any]]]) -> DataFrame:
        work = self.work

        def task(batches: Batches) -> Batches:
            origin = _partition() << 32
            try:
                with working(_task().cpus(), False):
                    pieces = (piece for item in work(batches) for piece in deal(item))
                    for number, (place, piece) in enumerate(pieces):
                        yield from _rows(place, origin + number, piece)
            except TrailwiseError as error:  # as an item, or Spark would retry it and bury it in a trace
                yield from _rows(0, origin, TrailwiseError(str(error)))

        return self.frame.mapInArrow(task, _SCHEMA)


class _Cache:
    def __init__(self, frame: DataFrame) -> None:
        weakref.finalize(self, _release, frame).atexit = False


def _release(frame: DataFrame) -> None:
    if frame.sparkSession.sparkContext._jsc is not None:
        frame.unpersist()


def _task() -> TaskContext:
    task = TaskContext.get()
    assert task is not None
    return task


def _partition() -> int:
    return _task().partitionId()


def _alone(item: T) -> list[tuple[int, T]]:
    return [(0, item)]


def _rows(place: int, origin: int, item: object) -> Batches:
    pickled = cloudpickle.dumps(item)  # type: ignore[no-untyped-call]
    for span in spans(len(pickled), _CHUNK):
        row = {"origin": [origin], "start": [span.start], "chunk": [pickled[span]]}
        yield pa.record_batch({"place": pa.array([place], pa.int32()), **row})


def _loaded(batches: Iterable[pa.RecordBatch]) -> list[Any]:
    chunks: dict[int, dict[int, bytes]] = {}
    for batch in batches:
        for row in batch.to_pylist():
            chunks.setdefault(row["origin"], {})[row["start"]] = row["chunk"]
    items = []
    for origin in sorted(chunks):
        items.append(pickle.loads(b"".join(chunk for _, chunk in sorted(chunks.pop(origin).items()))))
    for item in items:
        if isinstance(item, TrailwiseError):
            raise item
    return items
