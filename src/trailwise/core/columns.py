"""Any column as Arrow, and the few conversions that every reader makes on one."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import CHUNK, Codes, Mask, as_codes
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import parallel, spans

T = TypeVar("T")
Column: TypeAlias = pa.Array | pa.ChunkedArray

_UUID = pa.binary(16)  # as Parquet stores one


def text_of(value: Any) -> str | None:
    """The text that one Python value matches by: 7, 7.0 and "7" share one. None if it is missing."""
    if value is None or (not isinstance(value, str) and pd.isna(value) is True):
        return None
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace") or None
    return str(value) or None


def as_column(values: Any) -> Column:
    """Any column as Arrow, in chunks if it comes so. Mixed Python values become their text."""
    if type(values).__module__.startswith("polars"):
        foreign = re.search(r"Int128|Object", str(values.dtype))  # Arrow has no such types
        values = values.to_list() if foreign else values.to_arrow()
    if isinstance(getattr(values, "dtype", None), pd.SparseDtype):
        values = np.asarray(values)
    if isinstance(values, pd.DataFrame):
        raise TrailwiseError("One column of values is needed, not a whole table. Choose one of its columns.")
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            values = _texts(values)
    if values.type == pa.time64("ns"):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.time64("us"))
        return values.cast(pa.int64()).cast(pa.duration("ns"))  # Python's time of day has no nanoseconds
    return values if _usual(values.type) == values.type else _in_usual_type(values)


def _texts(values: Any) -> pa.Array:
    return pa.array([text_of(value) for value in values], pa.large_string())


def _usual(kind: pa.DataType) -> pa.DataType:
    """The type for these values that Arrow's kernels and DuckDB both take."""
    types = pa.types
    if isinstance(kind, pa.BaseExtensionType):
        named = kind.extension_name in ("arrow.uuid", "pandas.period", "pandas.interval")
        return pa.large_string() if named else _usual(kind.storage_type)
    if types.is_dictionary(kind):
        return kind if (inner := _usual(kind.value_type)) == kind.value_type else inner
    if types.is_run_end_encoded(kind):
        return _usual(kind.value_type)
    if types.is_struct(kind):
        return pa.struct([field.with_type(_usual(field.type)) for field in kind])
    if types.is_map(kind):
        inner = _usual(kind.key_type), _usual(kind.item_type)
        return kind if inner == (kind.key_type, kind.item_type) else pa.map_(*inner)
    if hasattr(kind, "value_type"):  # a list
        view = types.is_list_view(kind) or types.is_large_list_view(kind)
        same = (inner := _usual(kind.value_type)) == kind.value_type
        return kind if same and not view else pa.large_list(inner)
    if types.is_decimal(kind):
        return pa.decimal128(kind.precision, kind.scale) if kind.precision <= 38 else pa.large_string()
    if types.is_string_view(kind) or types.is_union(kind) or kind == _UUID:
        return pa.large_string()
    return (
        pa.large_binary() if types.is_binary_view(kind) else pa.float32() if types.is_float16(kind) else kind
    )


def _in_usual_type(values: Column) -> Column:
    kind, usual = values.type, _usual(values.type)
    if isinstance(values, pa.ChunkedArray):
        return pa.chunked_array([_in_usual_type(chunk) for chunk in values.chunks], usual)
    if pa.types.is_dictionary(kind):
        return as_column(values.dictionary).take(values.indices)
    if isinstance(kind, pa.BaseExtensionType):
        if not kind.extension_name.startswith("pandas."):
            return as_column(values.storage)
        codes, found = pd.factorize(kind.to_pandas_dtype().__from_arrow__(values))
        return _texts(found).take(pa.array(codes, mask=codes < 0))
    if kind == _UUID:
        raw = values.buffers()[1][16 * values.offset : 16 * (values.offset + len(values))]
        digits = np.frombuffer(raw.hex().lower(), np.uint8).reshape(-1, 32)
        text = np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1).ravel().view("S36")
        return pa.array(text, mask=as_mask(values.is_null())).cast(usual)
    if not (pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind)):  # whose casts are unsound
        with suppress(pa.ArrowException):
            return values.cast(usual)
    with suppress(pa.ArrowException, TypeError):
        return pa.array(values.to_pylist(), usual)
    return _texts(values.to_pylist())


def as_arrow(values: Any) -> pa.Array:
    """Any column as one Arrow array."""
    values = as_column(values)
    if not isinstance(values, pa.ChunkedArray):
        return values
    if values.num_chunks == 1:
        return values.chunk(0)
    too_long = pa.types.is_string(values.type) and values.nbytes >= 2**31 - 1
    return (values.cast(pa.large_string()) if too_long else values).combine_chunks()


def is_text(values: Column) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def is_list(values: Column) -> bool:
    kind = values.type
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def is_number(values: Column) -> bool:
    kind = values.type
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def decoded(values: Column) -> Column:
    return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values


def as_text(values: Column) -> Column:
    values = decoded(values)
    if pa.types.is_float32(values.type):  # 1.1, not 1.100000023841858
        values = values.cast(pa.string()).cast(pa.float64())
    if not (pa.types.is_floating(values.type) or pa.types.is_nested(values.type)):
        with suppress(pa.ArrowException):
            return values.cast(pa.large_string())
    return _texts(values.to_pylist())


def as_mask(values: Column) -> Mask:
    return np.asarray(as_arrow(values).fill_null(False).to_numpy(zero_copy_only=False))


def null_where(mask: Any, values: Column) -> pa.Array:
    values = as_arrow(values)
    unsliced = (
        pa.concat_arrays([values]) if values.offset else values
    )  # Arrow 18's if_else garbles sliced text
    return as_arrow(pc.if_else(mask, None, unsliced))


def indices_of(encoded: pa.DictionaryArray) -> Codes:
    return as_codes(encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy())


def pieces(values: Column) -> list[pa.Array]:
    """The column in slices that each make one task."""
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    found = [chunk[span] for chunk in chunks if len(chunk) for span in spans(len(chunk), CHUNK)]
    return found or [pa.array([], values.type)]


def by_piece(function: Callable[[pa.Array], pa.Array], values: Column) -> pa.ChunkedArray:
    return pa.chunked_array(list(parallel(function, pieces(values), "Reading")))


def fill(function: Callable[[pa.Array, Any], T], values: Column, out: Any) -> list[T]:
    """Call `function(piece, its place in out)` on all threads."""
    parts = pieces(values)
    places = np.split(out, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
    return list(parallel(lambda pair: function(*pair), list(zip(parts, places, strict=True)), "Reading"))


def joined_numbers(values: Column) -> pa.Array:
    """`as_arrow` for 64-bit integers or times, on all threads."""
    if isinstance(values, pa.Array) or values.num_chunks < 2 or values.null_count:
        return as_arrow(values)
    numbers = np.empty(len(values), np.int64)
    fill(lambda piece, out: np.copyto(out, piece.view(pa.int64()).to_numpy()), values, numbers)
    return pa.array(numbers).view(values.type)


def normalized(text: pa.Array) -> pa.Array:
    """Unicode NFC, with no-break spaces as spaces, so that labels that look the same are equal."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    offsets, data = text_buffers(text)
    if not unicodedata.is_normalized("NFC", str(data[offsets[0] : offsets[-1]].data, "utf-8", "replace")):
        # Not pc.utf8_normalize: in Arrow 18 its NFC decomposes accents and does not compose them again.
        text = pa.array([cell and unicodedata.normalize("NFC", cell) for cell in text.to_pylist()], text.type)
    return pc.replace_substring(text, "\xa0", " ")


def text_buffers(text: pa.Array) -> tuple[Any, Any]:
    """The offsets and the bytes behind a text array."""
    _, offsets, data = text.buffers()
    kind = np.int32 if pa.types.is_string(text.type) else np.int64
    return (
        np.frombuffer(offsets, kind)[text.offset : text.offset + len(text) + 1],
        np.frombuffer(data or b"", np.uint8),
    )


def trimmed(text: pa.Array) -> pa.Array:
    """Text without padding, and null where nothing else is left."""
    if not is_text(text) or not len(text):
        return text
    offsets, data = text_buffers(text)
    signed = data.view(np.int8)  # the bytes of a no-break space are negative here
    padded = signed.min(initial=127) <= 32 and any(
        signed.take(ends, mode="clip").min() <= 32 for ends in (offsets[:-1], offsets[1:] - 1)
    )
    if padded:
        text = pc.utf8_trim(text, " \t\r\n\0\xa0\u3000\ufeff")
    elif np.count_nonzero(offsets[1:] == offsets[:-1]) <= text.null_count:
        return text
    return null_where(pc.equal(text, ""), text)
