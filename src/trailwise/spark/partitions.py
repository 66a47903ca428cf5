"""Python objects that stay in the cluster, one a partition. Spark moves, keeps and schedules them."""

from __future__ import annotations

import gc
import pickle
import secrets
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyspark import RDD, StorageLevel, TaskContext, cloudpickle
from pyspark.sql import DataFrame

from trailwise.core.database import seeded
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import spans, working

T = TypeVar("T")
U = TypeVar("U")
Batches = Iterator[pa.RecordBatch]
Deal = Callable[[T], Iterable[tuple[int, U]]]  # cuts an item into pieces, each with the place that it goes to
_Chunk = tuple[int, int, bytes]  # a number for the item, and an offset into its pickle with the bytes there

_CHUNK = 1 << 18  # bytes. Spark holds some dozens of chunks at a time in its heap
_FAN_IN = 8


@dataclass(frozen=True, eq=False)
class Partitions(Generic[T]):
    """What `work` makes of each partition of `rdd`. Nothing runs until `reduce`, and maps run as one.

    A pass over an RDD costs less than half of one over a DataFrame, which would convert each chunk twice.
    """

    rdd: RDD[_Chunk]
    width: int  # the number of partitions
    work: Callable[[Iterable[_Chunk]], Iterable[T]]
    held: tuple[_Cache, ...] = ()

    @staticmethod
    def of(frame: DataFrame, deal: Deal[Batches, U], width: int) -> Partitions[list[U]]:
        """As `regroup`, of the rows in each partition of a frame."""

        def task(batches: Batches) -> Batches:
            for place, (origin, start, chunk) in _chunks(lambda: deal(batches)):
                row = {"origin": [origin], "start": [start], "chunk": [chunk]}
                yield pa.record_batch({"place": pa.array([place], pa.int32()), **row})

        dealt = frame.mapInArrow(task, "place int, origin long, start long, chunk binary")
        return Partitions(dealt.repartitionById(width, "place").drop("place").rdd, width, _together)

    def map(self, function: Callable[[T], U | None]) -> Partitions[U]:
        """An item that becomes None is dropped."""
        work = self.work

        def mapped(chunks: Iterable[_Chunk]) -> Iterator[U]:
            return (new for item in work(chunks) if (new := function(item)) is not None)

        return Partitions(self.rdd, self.width, mapped, self.held)

    def regroup(self, deal: Deal[T, U], width: int) -> Partitions[list[U]]:
        """Send each piece that `deal` gives to its place, where they arrive in one order on every run."""
        return Partitions(self._dealt(deal).partitionBy(width, int).values(), width, _together, self.held)

    def keep(self) -> Partitions[T]:
        """Have the executors store the items for as long as anything made from them lives.

        Spark makes a lost partition again, so `random()` in SQL gets a seed.
        """
        work, seed = self.work, secrets.randbits(128)

        def repeatable(chunks: Iterable[_Chunk]) -> Iterator[T]:
            with seeded(seed, _partition()):
                yield from work(chunks)

        rdd = replace(self, work=repeatable)._dealt(_alone).values().persist(StorageLevel.DISK_ONLY)
        return Partitions(rdd, self.width, _loaded, (*self.held, _Cache(rdd)))

    def reduce(self, merge: Callable[[list[T]], T]) -> T:
        """All items as one. Many are merged in the cluster until two at most are left. There must be some."""
        if self.rdd.context._jsc is None:
            raise TrailwiseError(
                "The Spark session has stopped, and the steps went with it. Call methods and write reports "
                "before spark.stop(), or use report(edges=False)."
            )
        partitions = self
        while self.width > _FAN_IN and partitions.width > 2:
            width = -(-partitions.width // _FAN_IN)
            partitions = partitions.regroup(lambda item: [(_partition() // _FAN_IN, item)], width).map(merge)
        return merge(_loaded(partitions._dealt(_alone).values().collect()))

    def _dealt(self, deal: Deal[T, Any]) -> RDD[tuple[int, _Chunk]]:
        work = self.work

        def task(chunks: Iterable[_Chunk]) -> Iterator[tuple[int, _Chunk]]:
            return _chunks(lambda: (piece for item in work(chunks) for piece in deal(item)))

        return self.rdd.mapPartitions(task)


def joined(lists: list[list[T]]) -> list[T]:
    return [item for some in lists for item in some]


class _Cache:
    def __init__(self, rdd: RDD[_Chunk]) -> None:
        weakref.finalize(self, _release, rdd).atexit = False


def _release(rdd: RDD[_Chunk]) -> None:
    if rdd.context._jsc is not None:
        rdd.unpersist()


def _task() -> TaskContext:
    task = TaskContext.get()
    assert task is not None
    return task


def _partition() -> int:
    return _task().partitionId()


def _alone(item: T) -> list[tuple[int, T]]:
    return [(0, item)]


def _chunks(pieces: Callable[[], Iterable[tuple[int, object]]]) -> Iterator[tuple[int, _Chunk]]:
    """A task's output, with the place of each chunk."""
    origin = _partition() << 32
    try:
        with working(_task().cpus(), False):
            for place, piece in pieces():
                yield from ((place, chunk) for chunk in _cut(origin, piece))
                origin += 1
    except TrailwiseError as error:  # as an item, or Spark would retry it and bury it in a trace
        yield from ((0, chunk) for chunk in _cut(origin, TrailwiseError(str(error))))
    _spare_the_collector()


@cache
def _spare_the_collector() -> None:
    """A worker collects garbage after every task. To look through the libraries takes longer than most."""
    gc.freeze()


def _cut(origin: int, item: object) -> Iterator[_Chunk]:
    pickled = cloudpickle.dumps(item)  # type: ignore[no-untyped-call]
    return ((origin, span.start, pickled[span]) for span in spans(len(pickled), _CHUNK))


def _together(chunks: Iterable[_Chunk]) -> list[list[Any]]:
    return [items] if (items := _loaded(chunks)) else []


def _loaded(arriving: Iterable[_Chunk]) -> list[Any]:
    chunks: dict[int, dict[int, bytes]] = {}
    for origin, start, chunk in arriving:
        chunks.setdefault(origin, {})[start] = chunk
    items = []
    for origin in sorted(chunks):
        items.append(pickle.loads(b"".join(chunk for _, chunk in sorted(chunks.pop(origin).items()))))
    for item in items:
        if isinstance(item, TrailwiseError):
            raise item
    return items
