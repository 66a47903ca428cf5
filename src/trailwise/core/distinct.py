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
    """The order that sorts distinct values without nulls. Most texts are told apart by their first eight bytes."""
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
    keys = np.empty(len(values), np.uint64)
    exact = all(fill(_hash, values, keys))
    codes, firsts = _numbered(keys)
    del keys
    found = _rows(values, firsts)
    if not exact and not all(fill(partial(_confirm, found), values, codes)):
        return None
    if found.null_count:
        valid = as_mask(found.is_valid())
        return move(codes, np.where(valid, np.cumsum(valid, dtype=np.int32) - 1, -1)), found.drop_null()
    return codes, found


def _numbered(keys: Words) -> tuple[Codes, Offsets]:
    """Each key's number, and the first row with each number: a share on each thread, then merged."""
    codes = np.empty(len(keys), np.int32)
    shares = spans(len(keys), -(-len(keys) // min(thread_count(), 4)))
    own = list(parallel(lambda span: span.start + _number(keys[span], codes[span]), shares))
    firsts = np.concatenate(own)
    merged = np.empty(len(firsts), np.int32)
    firsts = firsts[_number(keys[firsts], merged)]
    for span, mapping in zip(shares, np.split(merged, np.cumsum([len(one) for one in own])), strict=False):
        move(codes[span], mapping)
    return codes, firsts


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


def _number(keys: Words, codes: Codes) -> Offsets:
    """Number the keys by first appearance, in a linear-probing hash table. Gives each one's first row.

    The arrays are NumPy's, which asks for huge pages where Numba does not: random access is much quicker.
    """
    firsts, known = np.empty(len(keys), np.int64), np.empty(len(keys), np.uint64)
    row, size, bits = 0, 0, 14
    while row < len(keys):
        bits += 2
        row, size = _fill_table(np.zeros(1 << bits, np.int32), bits, known, firsts, size, keys, codes, row)
    return firsts[:size]


@kernel
def _fill_table(
    slots: Codes, bits: int, known: Words, firsts: Offsets, size: int, keys: Words, codes: Codes, start: int
) -> tuple[int, int]:
    """Enter the `size` known keys, then those from `start` until a third is full. A slot has a code plus 1.

    Gives the next row, and the number of keys known.
    """
    mask, shift = np.uint64(len(slots) - 1), np.uint64(64 - bits)

    def home(key: np.uint64) -> np.uint64:
        return ((key ^ (key >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)) >> shift

    def slot_of(key: np.uint64) -> np.uint64:
        slot = home(key)
        while slots[slot] and known[np.uint32(slots[slot] - 1)] != key:
            slot = (slot + np.uint64(1)) & mask
        return slot

    for code in range(size):
        slots[slot_of(known[code])] = code + 1
    while start < len(keys) and 3 * size <= len(slots):
        end = min(start + _BLOCK, len(keys))
        # Most keys are in their home slot. Loops without a branch wait for many cache misses at once.
        for row in range(np.uint64(start), np.uint64(end)):
            codes[row] = slots[home(keys[row])] - 1
        for row in range(np.uint64(start), np.uint64(end)):
            codes[row] |= -np.int32(known[np.uint32(max(codes[row], 0))] != keys[row])
        for row in range(np.uint64(start), np.uint64(end)):
            if codes[row] < 0:
                slot = slot_of(keys[row])
                if not slots[slot]:
                    firsts[size], known[size] = row, keys[row]
                    size += 1
                    slots[slot] = size
                codes[row] = slots[slot] - 1
        start = end
    return start, size
