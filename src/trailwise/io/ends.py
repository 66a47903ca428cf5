"""Which columns of an edge table are its ends, and the nodes that a table's columns name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes
from trailwise.core.columns import Column, as_text, null_where
from trailwise.core.errors import TrailwiseError, examples
from trailwise.core.notes import Note
from trailwise.io.header import is_cross_table
from trailwise.io.table import Name, Table, loose
from trailwise.io.words import COUNTS, ENDS
from trailwise.network.labels import encode, locate, unite, without_points

_SAMPLE = 5000
_TIME = r"^\d+[-./]\d+[-./]\d+([ T]|$)|^\d\d?:\d\d(:|$| [AP])"


def joined(encoded: Sequence[tuple[Codes, pa.Array]], table: Table) -> tuple[list[Codes], pa.Array]:
    """Several encoded columns of a table, in one set of labels."""
    sets = [labels for _, labels in encoded]
    saved = without_points(sets) if table.untyped else sets
    if len(sets) == 1 and saved[0] is sets[0]:
        return [encoded[0][0]], sets[0]
    moves, labels = unite(saved)
    return [recoded(codes, move) for (codes, _), move in zip(encoded, moves, strict=True)], labels


def labels_in(table: Table, column: Name) -> tuple[Codes, pa.Array]:
    (codes,), labels = joined([encode(table[column])], table)
    return codes, labels


def recoded(codes: Codes, moves: Codes) -> Codes:
    """`moves[codes]`, with -1 staying -1."""
    if np.array_equal(moves, np.arange(len(moves))):
        return codes
    return np.append(moves, np.int32(-1))[codes]


def only_used(columns: Sequence[Codes], labels: pa.Array) -> tuple[list[Codes], pa.Array]:
    """Without the labels that only dropped rows had."""
    used = np.zeros(len(labels) + 1, bool)
    for codes in columns:
        used[codes] = True
    kept, labels = encode(null_where(~used[:-1], labels))
    return [recoded(codes, kept) for codes in columns], labels


def data_columns(table: Table) -> list[str]:
    """The columns, but for the row numbers that pandas and R save in front."""
    names = table.filled
    if len(names) > 1 and table.headed and table.is_nameless(names[0]):
        numbers = as_text(table[names[0]][:_SAMPLE]).to_pylist()
        if any(numbers == [str(n) for n in range(first, first + len(numbers))] for first in (0, 1)):
            return names[1:]
    return names


def named_ends(table: Table) -> tuple[str, str] | None:
    """Columns called source and target, from_id and to_id, "start station" and "end station" or the like."""
    names = {loose(name): name for name in table.names}
    pairs = [
        (
            len(rest := key.replace(start, "", 1)),
            not rest.endswith("id"),
            name,
            names[key.replace(start, end, 1)],
        )
        for start, end in ENDS
        for key, name in names.items()
        if (key.startswith(start) or key.endswith(start)) and key.replace(start, end, 1) in names
        if not re.search(r"time|date|day|year|lat$|latitude|lon$|lng$|longitude|edat$", key)
    ]
    pairs = [pair for pair in pairs if not _holds_times(table[pair[2]])]
    best = min(pairs, key=lambda pair: (pair[0] > 0, pair[1]), default=None)
    return best and (best[2], best[3])


def _holds_times(column: Column) -> bool:
    return bool(pc.all(pc.match_substring_regex(as_text(column[:20]), _TIME)).as_py())


def is_matrix(table: Table) -> bool:
    """Whether the table has the same labels across and down."""
    names = list(dict.fromkeys([*table.index[:1], *table.filled]))
    if not table.headed or len(names) < 3:
        return False
    some = names if len(names) <= 20 else [*names[:10], *names[-10:]]
    columns = [as_text(table[name][:_SAMPLE]).to_pylist() for name in some]
    return is_cross_table(names, [[cell or "" for cell in row] for row in zip(*columns, strict=True)])


def find_ends(table: Table) -> tuple[str, str, list[Note]]:
    """The source and the target when the user names neither, and a note where that is a choice."""
    names = data_columns(table)
    found = named_ends(table) or (table.index if len(table.index) == 2 else None)
    if found is None:
        if is_matrix(table):
            raise TrailwiseError(
                f"The rows and columns of {table.title} have the same labels, as in a matrix. "
                "Read it with read_matrix, or name the columns of an edge's ends with source= and target=."
            )
        names = [name for name in names if name not in table.index] if len(names) > 2 else names
        if len(names) < 2 or (len(names) == 2 and loose(names[1]) in COUNTS[:6]):
            raise TrailwiseError(
                f"Edges need a source and a target, but {table.title} has only {examples(names)}. "
                "Check its columns and its delimiter."
            )
        found = names[0], names[1]
        if (likelier := likelier_ends(table, names)) is not None:
            source, target = (name if table.headed else table.names.index(name) for name in likelier)
            raise TrailwiseError(
                f"The first two columns of {table.title} share few values, so they may not be an edge's "
                f"ends. Name them, for example source={source!r}, target={target!r}."
            )
    plain = len(names) == 2 or not table.headed or (loose(found[0]), loose(found[1])) in ENDS
    return *found, [] if plain else [Note("ends_chosen", source=found[0], target=found[1])]


def overlaps(table: Table, names: Sequence[str]) -> list[float]:
    """The share of their values that each column has in common with the next."""
    rows = np.unique(np.linspace(0, table.size - 1, _SAMPLE).astype(int))
    sets = [encode(table[name].take(rows))[1] for name in names]
    return [np.count_nonzero(locate(a, b) >= 0) / max(len(a), len(b), 1) for a, b in pairwise(sets)]


def likelier_ends(table: Table, names: Sequence[str]) -> tuple[str, str] | None:
    """Two neighbouring columns that share their values, where the first two hardly do."""
    if len(names) < 3:
        return None
    shares = overlaps(table, names[:6])
    later = next((c for c, share in enumerate(shares) if c and share >= 0.3), None)
    return (names[later], names[later + 1]) if later and shares[0] < 0.1 * shares[later] else None
