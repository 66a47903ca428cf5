"""Compiled kernels, and the thread pool and progress bar that they run under.

Work is cut into chunks that do not depend on the number of threads, and results come back in order, so sums
are the same on any machine. Numba's own `parallel=True` gives neither, and does not survive a fork.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from time import monotonic
from typing import Any, TypeVar, cast

import numba

from trailwise.core.errors import check_whole
from trailwise.core.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

_QUIET_SECONDS = 1.0
_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_progress: ContextVar[bool | None] = ContextVar("progress", default=None)

# The modules that were loaded before this process was forked. Their threads did not come along.
inherited: set[str] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: inherited.update(sys.modules))


def kernel(function: F, *, reorder: bool = False) -> F:
    """Compile with Numba. Keep a kernel's callees in its file: the cache misses edits elsewhere."""
    flags = {"reassoc", "nsz", "contract"} if reorder else False
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=flags)(function)
    with suppress(RuntimeError, OSError):  # nowhere to write: compile in every process
        compiled._cache = KernelCache(function)  # as enable_caching() sets Numba's own
    return cast(F, compiled)


def vector_kernel(function: F) -> F:
    """A kernel whose sums and products may be reordered, so that they use vector instructions."""
    return kernel(function, reorder=True)


@contextmanager
def working(threads: int | None = None, progress: bool | None = None) -> Iterator[None]:
    """Set the threads and the progress bar for the work inside. `None` keeps the outer choice."""
    with ExitStack() as stack:
        if threads is not None:
            stack.callback(_threads.reset, _threads.set(check_whole("threads", threads, 1, 1024)))
        if progress is not None:
            stack.callback(_progress.reset, _progress.set(progress))
        yield


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _threads.get() or cores or 1


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`; one empty slice if that is 0."""
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]


def parallel(function: Callable[[T], R], items: Sequence[T], label: str = "Working") -> Iterator[R]:
    """Map over `items` on all threads, in order. Keep items short: Ctrl-C waits for those under way."""
    threads = min(thread_count(), len(items))
    results = _pooled(function, items, threads) if threads > 1 else map(function, items)
    shown = _progress.get()
    if shown is None:
        shown = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    return _with_bar(results, len(items), label) if shown and len(items) > 1 else results


def parallel_if(worthwhile: bool, function: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """`parallel`, if an item takes longer than starting the threads."""
    return list(parallel(function, items, label) if worthwhile else map(function, items))


def _pooled(function: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    def work_alone() -> None:
        _threads.set(1)
        _progress.set(False)

    pool = ThreadPoolExecutor(threads, initializer=work_alone)
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * threads:  # bounds the results held in memory
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _with_bar(results: Iterator[R], total: int, label: str) -> Iterator[R]:
    start = monotonic()
    for done, result in enumerate(results, 1):
        yield result
        if monotonic() - start > _QUIET_SECONDS and done < total:
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
                yield from bar.track(results, total, completed=done, description=label)
