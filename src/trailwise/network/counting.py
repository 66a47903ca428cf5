"""Steps into a matrix of counts, on all threads and in little memory."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats
from trailwise.core.runtime import parallel, spans, thread_count

_FEW = 1 << 19  # pairs that are not worth a thread


def count_pairs(sources: Codes, targets: Codes, amounts: Floats | None, nodes: int) -> Csr:
    """Repeated pairs add; without `amounts` each counts 1."""
    if amounts is None:
        return count_spans(lambda span: (sources[span], targets[span]), len(sources), nodes)
    bits, row_bits = max(nodes - 1, 1).bit_length(), len(sources).bit_length()
    if len(sources) > _FEW and 2 * bits + row_bits <= 64:  # packed keys sort far faster than argsort
        keys = sources.astype(np.uint64)
        keys <<= bits
        keys |= targets.view(np.uint32)
        if (keys[1:] < keys[:-1]).any():
            keys <<= row_bits
            keys |= np.arange(len(keys), dtype=np.uint32)
            keys.sort()
            amounts = amounts[(keys & ((1 << row_bits) - 1)).view(np.int64)]
            keys >>= row_bits
            sources, targets = (keys >> bits).view(np.int64), (keys & ((1 << bits) - 1)).view(np.int64)
    return Csr.from_pairs(sources, targets, amounts, (nodes, nodes))


def count_spans(pairs: Callable[[slice], tuple[Codes, Codes]], length: int, nodes: int) -> Csr:
    """Count the pairs that each share of `length` items gives. Whole numbers add up the same in any order."""
    tasks = 64 if nodes <= 1024 else min(thread_count(), 8)  # small matrices cost nothing to add
    shares = spans(length, max(-(-length // tasks), _FEW))
    total = Sum()
    for counts in parallel(
        lambda span: Csr.from_pairs(*pairs(span), None, (nodes, nodes)), shares, "Counting"
    ):
        total.add(counts)
    return total.result()


class Sum:
    """A running sum of matrices. Small ones are added to each other first, so that few sums are large."""

    def __init__(self) -> None:
        self._waiting: list[Csr] = []

    def add(self, matrix: Csr) -> None:
        self._waiting.append(matrix)
        while len(self._waiting) > 1 and 2 * self._waiting[-1].size >= self._waiting[-2].size:
            self._fold()

    def result(self) -> Csr:
        while len(self._waiting) > 1:
            self._fold()
        return self._waiting[0]

    def _fold(self) -> None:
        self._waiting.append(self._waiting.pop() + self._waiting.pop())
