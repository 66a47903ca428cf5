"""Which columns play which role, when the user does not say: ends, counts, paths and trails."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Mask
from trailwise.core.columns import Column, as_mask, as_text, is_list, is_number, is_text
from trailwise.core.errors import TrailwiseError, examples
from trailwise.core.notes import Note
from trailwise.io.header import NUMBERED, is_cross_table
from trailwise.io.numbers import is_numeric, numbers_in
from trailwise.io.table import Table, name_key
from trailwise.io.typed import typed
from trailwise.io.words import COUNTS, ENDS, FLOWS, PATHS, TIMES, TRIPS, USERS, WEIGHTS
from trailwise.network.labels import encode, locate

_SAMPLE = 5000
_DIRECTIONS = ("directed", "undirected", "mutual")
_NO_NODE = r"time|date|day|year|lat$|latitude|lon$|lng$|longitude|edat$"  # "edat" as in started_at
_NO_COUNT = r"(?<!pa)id$|^(t|ts)$|month|week|hour|minute|second|duration|stamp|epoch"
_TIME = r"^\d+[-./]\d+[-./]\d+([ T]|$)|^\d\d?:\d\d(:|$| [AP])"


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
    names = {name_key(name): name for name in table.names if table[name].null_count < table.size}
    pairs = [
        (key.replace(start, "", 1), name, names[key.replace(start, end, 1)])
        for start, end in ENDS
        for key, name in names.items()
        if (key.startswith(start) or key.endswith(start)) and key.replace(start, end, 1) in names
        if not re.search(_NO_NODE, key) and not _holds_times(table[name])
    ]
    # The bare words come first, then those that go on with "id".
    best = min(pairs, key=lambda pair: (pair[0] != "", not pair[0].endswith("id")), default=None)
    return best and best[1:]


def holds_values(table: Table, name: str) -> bool:
    return not pa.types.is_nested(table[name].type) and table[name].null_count < table.size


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


def find_ends(
    table: Table, source: Any, target: Any, used: Sequence[str] = ()
) -> tuple[Any, Any, list[Note]]:
    """The source and the target, as given or found among the columns not `used`, and a note on a choice."""
    if (source is None) != (target is None):
        raise TrailwiseError("Give both source= and target=, or neither.")
    if is_bipartite(table) and all(isinstance(end, int | None) for end in (source, target)):
        raise TrailwiseError(
            f"{table.title} declares two kinds of node, each with its own ids. Read it with "
            "read_memberships, with group=1 and node=0 or the other way round."
        )
    if source is not None:
        return source, target, []
    names = [name for name in data_columns(table) if name not in used]
    found = named_ends(table) or (table.index if len(table.index) == 2 else None)
    if found is None:
        if is_matrix(table):
            raise TrailwiseError(
                f"The rows and columns of {table.title} have the same labels, as in a matrix. "
                "Read it with read_matrix, or name the columns of an edge's ends with source= and target=."
            )
        names = [name for name in names if name not in table.index] if len(names) > 2 else names
        if len(names) < 2 or (len(names) == 2 and name_key(names[1]) in (*WEIGHTS, "frequency", "freq")):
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
    plain = len(names) == 2 or not table.headed or (name_key(found[0]), name_key(found[1])) in ENDS
    return *found, [] if plain else [Note("ends_chosen", source=found[0], target=found[1])]


def declared_undirected(table: Table) -> Mask:
    """The rows that Gephi's column Type, or a comment such as KONECT's or SNAP's, calls undirected."""
    if any(re.match(r"%\s*sym\b|[#%]\s*undirected\b", line, re.I) for line in table.preamble):
        return np.ones(table.size, bool)
    for name in table.called(("type", "edgetype", "direction")):
        if (first := as_text(table[name][:100]).drop_null()) and first[0].as_py().lower() in _DIRECTIONS:
            return as_mask(pc.is_in(pc.utf8_lower(as_text(table[name])), pa.array(_DIRECTIONS[1:])))
    return np.zeros(table.size, bool)


def is_bipartite(table: Table) -> bool:
    """Whether KONECT's comment says that each column numbers its own kind of node."""
    return any(re.match(r"%\s*bip\b", line) for line in table.preamble)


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


def find_count(table: Table, used: list[str], ends: list[Codes]) -> tuple[str | None, list[Note]]:
    """The column of counts when the user names none, and a note on the choice."""
    others = [name for name in data_columns(table) if name not in used and name not in table.index]
    numeric = [name for name in others if is_number(typed(table[name][:1000], table, measured=True))]
    named = [n for n in others if name_key(n) in COUNTS] or [n for n in numeric if name_key(n) in FLOWS]
    if len(named) > 1:
        raise TrailwiseError(f"Choose the counts among {examples(named)} with count=, or give count=False.")
    if named:
        some = typed(table[named[0]][:1000], table, measured=True)
        fractional = pa.types.is_floating(some.type) and pc.any(pc.not_equal(some, pc.floor(some))).as_py()
        plain = name_key(named[0]) in ("count", "weight") and not fractional  # as survey weights are
        return named[0], [] if plain else [Note("counts_chosen", column=named[0], row="row")]
    third = table.filled[2:]
    if len(third) == 1 and third == others and table.is_nameless(third[0]):
        cells = [cell for cell in as_text(table[third[0]][:100]).to_pylist() if cell]
        numbers = sum(is_numeric(cell) and not re.search(r"\d[-/:]\d", cell) for cell in cells)
        if numbers > len(cells) / 2 and _holds_counts(table, third[0], ends):
            return third[0], [Note("third_column_counts")]
    numeric = [name for name in numeric if may_count(table, name)]
    return None, [Note("counts_unused", columns=numeric)] if numeric else []


def may_count(table: Table, name: str) -> bool:
    """Whether a column has numbers that are no times, ids or coordinates, by its name and its values."""
    values = typed(table[name][:1000], table, measured=True).drop_null()
    if not (is_number(values) and len(values)) or re.search(f"{_NO_NODE}|{_NO_COUNT}", name_key(name)):
        return False
    x = np.nan_to_num(values.cast(pa.float64(), safe=False).to_numpy(), posinf=0, neginf=-1)
    rising = len(x) >= 8 and x[0] < x[-1] and bool((x[1:] >= x[:-1]).all()) and table.is_nameless(name)
    years = 1800 <= x.min() <= x.max() <= 2100
    return bool(x.min() >= 0 and np.median(x) < 1e7 and not rising and not years)  # nor epochs, nor 20240131


def _holds_counts(table: Table, name: str, ends: list[Codes]) -> bool:
    """Whether the nameless third column of an edge list holds counts. Times are as common there."""
    values = numbers_in(table, name)
    values = values[~np.isnan(values)]
    if values.min() >= 1e8:  # epoch seconds
        return False
    pairs = np.sort(ends[0].astype(np.int64) << 32 | ends[1])
    repeated = np.count_nonzero(pairs[1:] == pairs[:-1]) > 0.05 * len(pairs)
    rising = values[0] < values[-1] and bool((np.diff(values) >= 0).all()) and len(values) >= 8
    years = 1800 <= values.min() <= values.max() <= 2100
    if values.max() > 1 and (repeated or rising or years):
        raise TrailwiseError(
            f"The third column of {table.title} has no name, and may hold counts or times. "
            f"Give count={table.names.index(name)} for counts, or count=False to count each row once."
        )
    return True


def lists_nodes(column: Column) -> bool:
    return is_list(column) and not pa.types.is_nested(column.type.value_type)


def path_columns(table: Table, others: Sequence[str]) -> list[str]:
    """The column of whole paths, or the columns of a wide table, when the user names none."""
    names = [name for name in table.filled if name not in others and name not in table.index]
    whole = [name for name in names if lists_nodes(table[name])]
    whole = whole or [name for name in names if name_key(name) in PATHS and is_text(table[name])]
    if len(whole) == 1 or len(names) == 1:
        return whole or names
    numbered = {name: found for name in names if (found := NUMBERED.fullmatch(name))}
    if names and table.headed and table.is_nameless(names[0]):  # row numbers
        numbered.pop(names[0])
    common = Counter(found[1] for found in numbered.values()).most_common(2)
    if common and common[0][1] > 1 and (len(common) == 1 or common[1][1] == 1):
        steps = [name for name, found in numbered.items() if found[1] == common[0][0]]
        return sorted(steps, key=lambda name: int(numbered[name][2]))
    raise TrailwiseError(
        f"Say where the paths are in {table.title}: column= for whole paths, or columns= for one node each. "
        f"It has {examples(table.names, 25)}."
    )


def likely_trail(table: Table, names: list[str]) -> str | None:
    """The one of these columns that is named like a trip, else a user, else an id, if its values repeat."""
    for name in filter(None, (best_named(names, known) for known in (TRIPS, USERS, ("id",)))):
        ids = as_text(table[name][:50_000]).drop_null()
        if 1 < pc.count_distinct(ids).as_py() < len(ids):
            return name
    return None


def best_named(names: list[str], known: tuple[str, ...]) -> str | None:
    """The column named by the earliest of these words, alone or as in session_id and event_time."""
    keys = {name: name_key(name) for name in names[:100]}
    long = [word for word in known if len(word) > 2]  # "ts" and "id" are part of too many words
    patterns = [f"{word}(id|name|no|nr|number|key)?" for word in known] + [f".+{word}(id)?" for word in long]
    if known is TIMES:
        patterns += [f"{word}.+" for word in long]
    return next((name for p in patterns for name, key in keys.items() if re.fullmatch(p, key)), None)
