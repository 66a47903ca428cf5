"""What is known about the nodes: for each, a set of values or a vector."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask
from trailwise.core.columns import as_arrow, as_text, is_list, is_number


class Numeral(float):
    """A number that keeps its spelling: 3.10 counts and sorts as 3.1 does, but is another category."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Numeral | str):
            return self.text == str(other)
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


@dataclass(frozen=True, eq=False)
class Attribute:
    """Row i of `members` marks which of the sorted `levels` node i has. A level may be a whole vector."""

    members: Csr
    levels: pa.Array
    numerals: bool = False  # a file's numbers, kept as text since two are equal, as 3.1 and 3.10 are

    @classmethod
    def from_rows(cls, nodes: Index, values: Any, size: int) -> Attribute:
        """`values[r]` describes node `nodes[r]`; a negative node or a missing value is passed over.

        A cell may hold a list: numbers, all lists of one length, are a vector, and anything else is a set.
        """
        values = as_arrow(values)
        if is_list(values):
            lengths = pc.unique(pc.list_value_length(values)).drop_null()
            if len(lengths) == 1 and pa.types.is_floating(values.type.value_type):
                rows = np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False) & (nodes >= 0))
                members = Csr.from_pairs(nodes[rows], np.arange(len(rows)), None, (size, len(rows)))
                return cls(members, values.take(rows).cast(pa.list_(pa.float64(), lengths[0].as_py())))
            lengths = pc.list_value_length(values).fill_null(0).to_numpy()
            nodes, values = np.repeat(nodes, lengths), values.flatten()
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if (
            pa.types.is_null(values.type)
            or pa.types.is_nested(values.type)
            or pa.types.is_interval(values.type)
        ):
            values = as_text(values)
        known = (nodes >= 0) & ~values.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
        encoded = values.filter(known).dictionary_encode()
        order = pc.sort_indices(encoded.dictionary).to_numpy()
        codes = np.empty(len(order), np.int32)
        codes[order] = np.arange(len(order))
        members = Csr.from_pairs(nodes[known], codes[encoded.indices.to_numpy()], None, (size, len(order)))
        return cls(members.with_values(np.ones(members.size)), encoded.dictionary.take(order))

    @classmethod
    def from_levels(cls, levels: pa.Array) -> Attribute:
        """Node i has level i, and no other."""
        return cls(Csr.from_codes(np.arange(len(levels)), len(levels)), levels)

    @property
    def known(self) -> Mask:
        return self.members.lengths > 0

    @cached_property
    def is_set(self) -> bool:
        return bool((self.members.lengths > 1).any())

    @property
    def is_vector(self) -> bool:
        return bool(pa.types.is_fixed_size_list(self.levels.type))

    @cached_property
    def codes(self) -> Codes:
        """Each node's first level, or -1."""
        return np.where(
            self.known, np.append(self.members.columns, np.int32(-1))[self.members.offsets[:-1]], -1
        )

    @cached_property
    def level_numbers(self) -> Floats:
        """The levels as numbers, NaN for one that is not. Times count in days since 1970."""
        levels = self.levels
        if pa.types.is_timestamp(levels.type) or pa.types.is_date(levels.type):
            return np.asarray(
                levels.to_numpy(zero_copy_only=False).astype("M8[ms]").astype(float) / 86_400_000
            )
        if self.is_vector:
            return np.full(len(levels), np.nan)
        return np.array(pd.to_numeric(levels.to_pandas(), errors="coerce"), dtype=float)

    @cached_property
    def numbers(self) -> Floats:
        """One number a node: the median of a set, NaN where there is none."""
        if not self.is_set:
            return np.append(self.level_numbers, np.nan)[self.codes]
        medians = pd.Series(self.level_numbers[self.members.columns]).groupby(self.members.rows).median()
        return np.array(medians.reindex(range(self.members.height)), dtype=float)

    def take(self, nodes: Index) -> Attribute:
        """The attribute of these nodes, in this order; a negative one has no value."""
        return Attribute(self.members.take(nodes), self.levels, self.numerals)

    def to_arrow(self) -> pa.Array:
        """One cell a node: a value, or a list for a set."""
        if self.is_set and not self.is_vector:
            return pa.LargeListArray.from_arrays(self.members.offsets, self.levels.take(self.members.columns))
        return self.levels.take(pa.array(self.codes, mask=self.codes < 0))

    def measured(self, whole: bool = False) -> Attribute:
        """With its median for each set of floats, such as a moved station's latitudes, or of any numbers."""
        numeric = is_number(self.levels) if whole else pa.types.is_floating(self.levels.type)
        if not (self.is_set and (numeric or self.numerals)):
            return self
        return Attribute.from_rows(np.arange(self.members.height), self.numbers, self.members.height)

    def to_series(self) -> pd.Series[Any]:
        """One cell a node: a value, a tuple for a set, or an array for a vector."""
        if self.numerals:
            cells = self.to_arrow().to_pylist()
            if self.is_set:
                return pd.Series([tuple(map(Numeral, cell)) for cell in cells], dtype=object)
            return pd.Series([np.nan if cell is None else Numeral(cell) for cell in cells], dtype=object)
        if self.is_set and not self.is_vector:
            return pd.Series(list(map(tuple, self.to_arrow().to_pylist())), dtype=object)
        return pd.Series(self.to_arrow().to_pandas())
