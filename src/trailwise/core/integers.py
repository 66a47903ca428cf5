"""Text that is a column of integers, found and parsed in one pass."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trailwise.core.arrays import Codes, Offsets
from trailwise.core.columns import Column, as_mask, fill, text_buffers
from trailwise.core.runtime import kernel


def plain_integers(text: Column) -> pa.Array | None:
    """The column as int64, if that gives back each text exactly: no "007", "+7" or "1e5"."""

    def parse(piece: pa.Array, out: Offsets) -> bool:
        offsets, data = text_buffers(piece)
        if offsets.dtype != np.int32:
            offsets, data = (offsets - offsets[0]).astype(np.int32), data[offsets[0] :]
        offsets.flags.writeable = data.flags.writeable = False  # one signature to compile
        return _integers(offsets, data, out) == int(piece.null_count)

    if len(text) > 1000 and plain_integers(text[:1000]) is None:
        return None
    numbers = np.empty(len(text), np.int64)
    if len(text) and not all(fill(parse, text, numbers)):
        return None
    return pa.array(numbers, mask=as_mask(text.is_null()) if text.null_count else None)


@kernel
def _integers(offsets: Codes, data: NDArray[np.uint8], out: Offsets) -> int:
    """The number of empty cells, or -1 at the first that is not a plain integer."""
    empty = 0
    for row in range(len(out)):
        start, end = np.int64(offsets[row]), np.int64(offsets[row + 1])
        if start == end:
            empty += 1
            out[row] = 0
            continue
        negative = data[start] == 45  # "-"
        start += negative
        if not 0 < end - start <= 19 or (data[start] == 48 and (negative or end - start > 1)):
            return -1
        value = 0
        for place in range(start, end):
            digit = np.int64(data[np.uint64(place)]) - 48  # "0"
            if not 0 <= digit <= 9:
                return -1
            value = value * 10 + int(digit)
        if value < 0:  # past int64
            return -1
        out[row] = -value if negative else value
    return empty
