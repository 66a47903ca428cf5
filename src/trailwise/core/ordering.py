"""Rows in order: by group, then by time, then as in the file."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from trailwise.core.arrays import CHUNK, Codes, Index, Mask, Offsets, offsets_of
from trailwise.core.runtime import kernel, parallel, spans, thread_count

_SAMPLE = 20_000
_LONG = 32  # rows a trail, from which NumPy's vectorised sort beats a merge sort of each


def group_rows(groups: Codes, count: int) -> tuple[Codes, Offsets]:
    """The rows by group and in file order, and each group's offset among them. Group -1 is left out."""
    threads = max(1, min(thread_count(), 8, len(groups) // max(2 * count, CHUNK)))
    shares = spans(len(groups), max(-(-len(groups) // threads), 1))
    places = np.zeros((len(shares), count), np.int32)  # a counting sort: counts, then write positions

    def scatter(rows: Codes) -> None:
        for _ in parallel(
            lambda s: _scatter(groups[shares[s]], shares[s].start, places[s], rows), range(len(shares))
        ):
            pass

    scatter(np.empty(0, np.int32))  # only counts
    offsets = offsets_of(places.sum(axis=0))
    free = offsets[:-1]
    for counts in places:
        counts[:], free = free, free + counts
    rows = np.empty(offsets[-1], np.int32)
    scatter(rows)
    return rows, offsets


def sorted_by(keys: Sequence[Index]) -> Index:
    """The rows by the first key, then the second, and so on, and then in file order. Keys are from -1 up."""
    size, sizes = len(keys[0]), [int(key.max(initial=0)) + 2 for key in keys]
    bits = size.bit_length()
    if math.prod(sizes) << bits >= 2**63:
        order = sorted_by(keys[1:])
        return order[sorted_by([keys[0][order]])]
    packed = np.zeros(size, np.int64)  # sorting numbers is several times as quick as finding their order
    for key, width in zip(keys, sizes, strict=True):
        packed *= width
        packed += key
    packed <<= bits
    packed += np.arange(size)
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def first_of_runs(keys: Sequence[Index], order: Index) -> Mask:
    """By place in the order, whether some key differs from that of the row before."""
    firsts: Mask = np.arange(len(order)) == 0
    for key in keys:
        ordered = key.take(order)
        firsts[1:] |= ordered[1:] != ordered[:-1]
    return firsts


def combinations_of(keys: Sequence[Index]) -> tuple[Codes, Index]:
    """A number for each row's combination of keys, in their order; and one row with each."""
    order = sorted_by(keys)
    firsts, codes = first_of_runs(keys, order), np.empty(len(order), np.int32)
    codes[order] = np.cumsum(firsts, dtype=np.int32) - 1
    return codes, order[firsts]


def runs_backward(rows: Codes, groups: Codes, times: Offsets) -> bool:
    """Whether the trails of these grouped rows are listed newest first. One fall may be a stray row."""
    stride = len(rows) // _SAMPLE | 1
    earlier, later = rows[:-1:stride], rows[1::stride]
    within = groups[earlier] == groups[later]
    before, after = times[earlier[within]], times[later[within]]
    return int((after < before).sum()) > max(9 * int((after > before).sum()), 1)


def order_in_time(rows: Codes, offsets: Offsets, times: Offsets | None, nodes: Codes) -> tuple[Codes, int]:
    """Sort each trail's rows by time, in place. Gives their nodes, and the number of ties."""
    ordered = np.empty(len(rows), np.int32)
    if times is not None and (times[1:] > times[:-1]).all():
        times = None
    bounds = np.unique([0, *np.searchsorted(offsets, np.arange(CHUNK, len(rows), CHUNK)), len(offsets) - 1])

    def order(b: int) -> int:
        run = offsets[bounds[b] : bounds[b + 1] + 1]
        own = rows[run[0] : run[-1]]
        ties = 0 if times is None else _sort_trails(own, run - run[0], times.take(own))
        nodes.take(own, out=ordered[run[0] : run[-1]], mode="clip")
        return ties

    return ordered, sum(parallel(order, range(len(bounds) - 1), "Ordering"))


def _sort_trails(rows: Codes, offsets: Offsets, keys: Offsets) -> int:
    """Long trails in disorder are first sorted roughly, which leaves the merge sort little to do."""
    if len(rows) > _LONG * len(offsets) and 8 * np.count_nonzero(keys[1:] < keys[:-1]) > len(rows):
        row_bits = len(rows).bit_length()
        order = _packed(offsets, keys, min(63 - row_bits - len(offsets).bit_length(), 32), row_bits)
        order.sort()
        order &= (1 << row_bits) - 1
        rows[:], keys = rows.take(order), keys.take(order)
    return _sort(rows, offsets, keys)


@kernel
def _packed(offsets: Offsets, keys: Offsets, key_bits: int, row_bits: int) -> Offsets:
    """One number of three fields: the trail, the key scaled to the trail's range, and the row."""
    packed = np.empty(len(keys), np.int64)
    for trail in range(len(offsets) - 1):
        low, high = np.inf, -np.inf
        for row in range(offsets[trail], offsets[trail + 1]):
            low, high = min(low, float(keys[row])), max(high, float(keys[row]))
        scale = ((1 << key_bits) - 1) / max(high - low, 1.0)
        for row in range(offsets[trail], offsets[trail + 1]):
            packed[row] = ((trail << key_bits | int((keys[row] - low) * scale)) << row_bits) | row
    return packed


@kernel
def _scatter(groups: Codes, first: int, places: Codes, rows: Codes) -> None:
    for row in range(len(groups)):
        if groups[row] >= 0:
            group = np.uint32(groups[row])
            if len(rows):
                rows[np.uint32(places[group])] = first + row
            places[group] += 1


@kernel
def _sort(rows: Codes, offsets: Offsets, keys: Offsets) -> int:
    """A stable merge sort of each trail's rows, from runs of 16 that are sorted by insertion."""
    spare_keys, spare_rows, ties = np.empty(len(rows), np.int64), np.empty(len(rows), np.int32), 0
    for trail in range(len(offsets) - 1):
        start, end = offsets[trail], offsets[trail + 1]
        for p in range(start + 1, end):
            key, row, q = keys[p], rows[p], p
            while (q - start) & 15 and keys[q - 1] > key:
                keys[q], rows[q] = keys[q - 1], rows[q - 1]
                q -= 1
            keys[q], rows[q] = key, row
        width = 16
        while width < end - start:
            for middle in range(start + width, end, 2 * width):
                if keys[middle - 1] > keys[middle]:
                    for p in range(width):
                        spare_keys[p], spare_rows[p] = keys[middle - width + p], rows[middle - width + p]
                    left, right, stop = 0, middle, min(middle + width, end)
                    while left < width and right < stop:  # without a branch to mispredict
                        later, p = keys[right] < spare_keys[left], right - width + left
                        own, other = spare_rows[left], rows[right]
                        keys[p], rows[p] = min(keys[right], spare_keys[left]), own + (other - own) * later
                        left, right = left + 1 - later, right + later
                    for q in range(left, width):
                        keys[right - width + q], rows[right - width + q] = spare_keys[q], spare_rows[q]
            width *= 2
        for p in range(start + 1, end):
            ties += keys[p] == keys[p - 1]
    return ties
