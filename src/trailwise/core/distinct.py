"""The distinct values of a column, and which one each row has."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trailwise.core.arrays import CHUNK, Codes, Index, Offsets
from trailwise.core.columns import Column, as_arrow, as_mask, fill, indices_of, is_text, pieces, text_buffers
from trailwise.core.runtime import kernel, parallel, spans, thread_count

Words = NDArray[np.uint64]

MANY = 200_000  # up to this many rows, Arrow's own hashing and sorting are as fast
_BLOCK = 512  # keys that are looked up together


def distinct(values: Column) -> tuple[Codes, pa.Array]:
    """Each row's place among the values that occur, or -1 for null."""
    if pa.types.is_dictionary(values.type):  # it may list values that no row has
        values = as_arrow(values)
        codes, used = distinct(values.indices)
        return codes, values.dictionary.take(used)
    if pa.types.is_integer(values.type) and values.null_count < len(values):
        ends = [end.as_py() for pair in parallel(pc.min_max, pieces(values)) for end in pair.values()]
        low, high = (extreme(end for end in ends if end is not None) for extreme in (min, max))
        if high - low < min(4 * len(values) + 1000, 2**31 - 2) and -(2**63) < low <= high < 2**63:
            return _close_integers(values, low, high)
    if len(values) > MANY and (is_text(values) or values.type == pa.int64()) and (found := _hashed(values)):
        return found
    encoded = as_arrow(values).dictionary_encode()
    return indices_of(encoded), encoded.dictionary


def move(codes: Codes, mapping: Codes) -> Codes:
    """Replace each code by `mapping[code]`, in place. -1 stays."""
    if not np.array_equal(mapping, np.arange(len(mapping))):
        table = np.append(mapping, np.int32(-1))
        for _ in parallel(
            lambda span: np.copyto(codes[span], table.take(codes[span])), spans(len(codes), CHUNK)
        ):
            pass
    return codes


def sort_order(values: pa.Array) -> Index:
    """The order that sorts distinct values. Most texts are told apart by their first eight bytes."""
    if values.type == pa.int64() and len(values) > MANY:
        return np.argsort(values.to_numpy())
    if not is_text(values) or len(values) <= MANY:
        return np.asarray(pc.sort_indices(values).to_numpy(), np.int64)
    keys = np.empty(len(values), np.uint64)

    def first_word(piece: pa.Array, out: Words) -> None:
        offsets, words = _words(piece)
        spare = (8 * np.maximum(8 - np.diff(offsets), 0)).astype(np.uint64)
        out[:] = words[offsets[:-1]].byteswap() >> spare << spare

    fill(first_word, values, keys)
    order = np.argsort(keys)
    same = np.diff(keys[order]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    order[tied] = order[tied][pc.sort_indices(values.take(order[tied])).to_numpy()]
    return order


def text_hashes(text: pa.Array) -> Words:
    """A number for each text, which is the same in every column and on every run."""
    hashes = np.empty(len(text), np.uint64)
    fill(_hash, text, hashes)
    return hashes


def _close_integers(values: Column, low: int, high: int) -> tuple[Codes, pa.Array]:
    """Numbers from a short range need no hashing."""
    seen, codes = np.zeros(high - low + 2, bool), np.empty(len(values), np.int32)

    def mark(piece: pa.Array, out: Codes) -> None:
        piece = piece.cast(pa.int64())
        places = (piece.fill_null(low - 1) if piece.null_count else piece).to_numpy() - low
        seen[places] = True
        out[:] = places

    fill(mark, values, codes)
    return move(codes, np.cumsum(seen[:-1], dtype=np.int32) - 1), pa.array(np.flatnonzero(seen[:-1]) + low)


def _hashed(values: Column) -> tuple[Codes, pa.Array] | None:
    """`distinct` by the rows' hashes. None if two values share one."""
    codes, firsts, exact = _numbered(values)
    found = _rows(values, firsts)
    if not exact and not all(fill(partial(_confirm, found), values, codes)):
        return None
    if found.null_count:
        valid = as_mask(found.is_valid())
        return move(codes, np.where(valid, np.cumsum(valid, dtype=np.int32) - 1, -1)), found.drop_null()
    return codes, found


def _numbered(values: Column) -> tuple[Codes, Offsets, bool]:
    """The number of each row's hash, the first row with each number, and whether the hashes are exact.

    Each thread numbers a share of the pieces, and then their keys are numbered together.
    """
    codes, parts = np.empty(len(values), np.int32), pieces(values)
    starts = np.cumsum([0, *map(len, parts)])
    shares = spans(len(parts), -(-len(parts) // min(thread_count(), 4)))

    def number(share: slice) -> tuple[Words, Offsets, bool]:
        numbering, exact = _Numbering(starts[share.stop] - starts[share.start]), True
        for part, start in zip(parts[share], starts[share], strict=True):
            keys = np.empty(len(part), np.uint64)
            exact &= bool(_hash(part, keys))
            numbering.add(keys, codes[start : start + len(part)])
        return numbering.keys[: numbering.size], starts[share.start] + numbering.first_rows, exact

    keys, firsts, exact = zip(*parallel(number, shares), strict=True)
    merged = _Numbering(sum(map(len, keys)))
    for share, own in zip(shares, keys, strict=True):
        mapping = np.empty(len(own), np.int32)
        merged.add(own, mapping)
        move(codes[starts[share.start] : starts[share.stop]], mapping)
    return codes, np.concatenate(firsts)[merged.first_rows], all(exact)


class _Numbering:
    """Numbers keys by first appearance, in a linear-probing hash table.

    The arrays are NumPy's, which asks for huge pages where Numba does not: random access is much quicker.
    """

    def __init__(self, most: int) -> None:
        self.keys, self._firsts = np.empty(most, np.uint64), np.empty(most, np.int64)
        self.size = 0
        self._rows = 0
        self._bits = 16
        self._slots = np.zeros(1 << self._bits, np.int32)

    @property
    def first_rows(self) -> Offsets:
        return self._firsts[: self.size]

    def add(self, keys: Words, codes: Codes) -> None:
        """Write the numbers of the next rows into `codes`."""
        while len(keys):
            if 3 * self.size > len(self._slots):
                self._bits += 2
                self._slots = np.zeros(1 << self._bits, np.int32)
                _enter(self._slots, self._bits, self.keys[: self.size])
            table = self._slots, self._bits, self.keys, self._firsts
            done, self.size = _look_up(*table, self.size, keys, codes, self._rows)
            keys, codes = keys[done:], codes[done:]
            self._rows += done


def _rows(values: Column, rows: Offsets) -> pa.Array:
    """Ascending rows, without joining the chunks first."""
    parts = pieces(values)
    starts = np.cumsum([0, *map(len, parts)])
    cuts = np.searchsorted(rows, starts)
    return as_arrow(
        pa.chunked_array([p.take(rows[cuts[i] : cuts[i + 1]] - starts[i]) for i, p in enumerate(parts)])
    )


def _confirm(found: pa.Array, piece: pa.Array, codes: Codes) -> bool:
    return bool(found.take(codes).equals(piece))


def _hash(piece: pa.Array, out: Words) -> bool:
    """Fill `out`, and say whether equal hashes are sure to be equal values."""
    if is_text(piece):
        exact = _hash_texts(*_words(piece), out) < 8
    else:
        exact, out[:] = True, (piece.fill_null(0) if piece.null_count else piece).to_numpy().view(np.uint64)
    if piece.null_count:
        out[as_mask(piece.is_null())] = 0x9E3779B97F4A7C15
    return exact and not piece.null_count


def _words(text: pa.Array) -> tuple[Offsets, Any]:
    """Offsets from 0, and a view whose item i is the eight bytes from byte i on."""
    offsets, data = text_buffers(text)
    padded = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(16, np.uint8)])
    return np.subtract(offsets, offsets[0], dtype=np.int64), np.ndarray(
        len(padded) - 7, "<u8", padded, strides=1
    )


@kernel
def _hash_texts(offsets: Offsets, words: Words, out: Words) -> int:
    """A text of up to seven bytes is its own hash. Gives the greatest length."""
    longest = 0
    for row in range(len(out)):
        place, end = offsets[row], offsets[row + 1]
        longest = max(longest, end - place)
        value = np.uint64(end - place) << np.uint64(56)
        while place + 8 <= end:
            value = (value ^ words[place]) * np.uint64(0xD6E8FEB86659FD93)
            value = (value ^ (value >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
            value ^= value >> np.uint64(29)
            place += 8
        out[row] = value ^ (words[place] & ((np.uint64(1) << np.uint64(8 * (end - place))) - np.uint64(1)))
    return longest


@kernel
def _home(key: np.uint64, bits: int) -> np.uint64:
    return ((key ^ (key >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits)


@kernel
def _enter(slots: Codes, bits: int, known: Words) -> None:
    """Put distinct keys in an empty table. A slot holds its key's number plus 1."""
    for code in range(len(known)):
        slot = _home(known[code], bits)
        while slots[slot]:
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        slots[slot] = code + 1


@kernel
def _look_up(
    slots: Codes, bits: int, known: Words, firsts: Offsets, size: int, keys: Words, codes: Codes, first: int
) -> tuple[int, int]:
    """Number the keys, from row `first`, until the table is a third full. Gives how many, and its size."""
    start = 0
    while start < len(keys) and 3 * size <= len(slots):
        end = min(start + _BLOCK, len(keys))
        # Most keys are in their home slot. Loops without a branch wait for many cache misses at once.
        for row in range(np.uint64(start), np.uint64(end)):
            codes[row] = slots[_home(keys[row], bits)] - 1
        for row in range(np.uint64(start), np.uint64(end)):
            codes[row] |= -np.int32(known[np.uint32(max(codes[row], 0))] != keys[row])
        for row in range(start, end):
            if codes[row] < 0:
                slot = _home(keys[row], bits)
                while slots[slot] and known[np.uint32(slots[slot] - 1)] != keys[row]:
                    slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
                if not slots[slot]:
                    firsts[size], known[size] = first + row, keys[row]
                    size += 1
                    slots[slot] = size
                codes[row] = slots[slot] - 1
        start = end
    return start, size
