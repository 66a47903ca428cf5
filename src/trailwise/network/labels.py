"""Node labels: they match by their text, sort in one order, and are integers when all are plain integers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, as_codes
from trailwise.core.columns import as_arrow as as_arrow
from trailwise.core.columns import as_column, as_text, decoded, indices_of, is_text, normalized, null_where
from trailwise.core.columns import text_of as text_of
from trailwise.core.distinct import distinct, move, sort_order
from trailwise.core.errors import TrailwiseError
from trailwise.core.integers import plain_integers


def encode(values: Any) -> tuple[Codes, pa.Array]:
    """The code of each value (-1 if missing or empty) and the sorted distinct labels that the codes index."""
    column = as_column(values)
    if pa.types.is_null(column.type) or not len(column):
        return np.full(len(column), -1, np.int32), pa.array([], pa.int64())
    if is_text(column) and (numbers := plain_integers(column)) is not None:
        column = numbers
    codes, raw = distinct(_canonical(as_arrow(column)) if pa.types.is_nested(column.type) else column)
    found = _canonical(raw)
    if found.null_count or not (pa.types.is_integer(raw.type) or found.equals(as_text(raw))):
        merged = found.dictionary_encode()  # several values may be one label
        codes, found = move(codes, indices_of(merged)), merged.dictionary
    if pa.types.is_integer(found.type) and (found.to_numpy()[1:] > found.to_numpy()[:-1]).all():
        return codes, found
    order = sort_order(found)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return move(codes, ranks), found.take(order)


def without_points(label_sets: Sequence[pa.Array]) -> list[pa.Array]:
    """Labels from columns of a file. A column of "7.0", "8.0" is integers that were saved as floats."""
    texts = [labels for labels in label_sets if is_text(labels)]
    saved = r"^(0|-?[1-9][0-9]{0,14})\.0$"
    if not all(pc.all(pc.match_substring_regex(x, saved)).as_py() for t in texts for x in (t[:9], t)):
        return list(label_sets)
    return [pc.utf8_slice_codeunits(x, 0, -2).cast(pa.int64()) if is_text(x) else x for x in label_sets]


def locate(wanted: Any, labels: pa.Array) -> Codes:
    """The code of each wanted label among `labels`, or -1."""
    wanted, labels = _alike([_canonical(as_arrow(wanted)), labels])
    return as_codes(pc.index_in(wanted, value_set=labels).fill_null(-1).to_numpy())


def unite(label_sets: Sequence[pa.Array]) -> tuple[list[Codes], pa.Array]:
    """The union of several sets of labels, and each set's codes in it."""
    first = label_sets[0]
    if len(label_sets) > 1 and all(first.equals(other) for other in label_sets[1:]):
        codes, labels = encode(first)
        return [codes] * len(label_sets), labels
    codes, labels = encode(pa.concat_arrays(_alike(label_sets)))
    return np.split(codes, np.cumsum([len(one) for one in label_sets[:-1]], dtype=int)), labels


def _alike(arrays: Sequence[pa.Array]) -> list[pa.Array]:
    same = len({array.type for array in arrays}) == 1
    return [array if same else array.cast(pa.large_string()) for array in arrays]


def _canonical(values: pa.Array) -> pa.Array:
    """int64 if every value is a plain integer, else text, with null for what is missing."""
    values = decoded(values)
    if pa.types.is_signed_integer(values.type):
        return values.cast(pa.int64())
    if pa.types.is_floating(values.type):
        numbers = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
        known = numbers[~np.isnan(numbers)]
        if ((known == np.rint(known)) & np.isfinite(known)).all():
            if (largest := np.abs(known).max(initial=0)) > 2**53:
                raise TrailwiseError(
                    f"Ids such as {largest:.0f} are stored as floats, which lose their last digits. "
                    "Load that column as text or as integers."
                )
            return pa.array(numbers, from_pandas=True).cast(pa.int64(), safe=False)
    text = as_text(values)
    if pa.types.is_decimal(values.type):
        text = pc.replace_substring_regex(text, r"\.0+$", "")
    text = null_where(pc.equal(text, ""), text)
    if (numbers := plain_integers(text)) is not None:
        return numbers
    return normalized(text)


def recoded(codes: Codes, mapping: Codes) -> Codes:
    """`mapping[codes]`, with -1 staying -1."""
    if np.array_equal(mapping, np.arange(len(mapping))):
        return codes
    return np.append(mapping, np.int32(-1))[codes]


def only_used(columns: Sequence[Codes], labels: pa.Array) -> tuple[list[Codes], pa.Array]:
    """Without the labels that only dropped rows had."""
    used = np.zeros(len(labels) + 1, bool)
    for codes in columns:
        used[codes] = True
    kept, labels = encode(null_where(~used[:-1], labels))
    return [recoded(codes, kept) for codes in columns], labels
