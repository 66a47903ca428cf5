"""Edge lists and origin-destination tables."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Floats
from trailwise.core.columns import as_text, is_number
from trailwise.core.errors import TrailwiseError, examples
from trailwise.core.notes import Note
from trailwise.io.ends import data_columns, find_ends, joined, only_used
from trailwise.io.numbers import amounts_in, is_figure, numbers_in
from trailwise.io.readers.covariates import step_names, with_types
from trailwise.io.readers.nodes import Descriptions, Found, NodeColumns, locator, naming, node_notes
from trailwise.io.sources import read_table
from trailwise.io.table import Name, Request, Table, TableOptions, listed, loose
from trailwise.io.typed import typed
from trailwise.io.words import COUNTS, FLOWS
from trailwise.network.labels import encode
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, Carried, Steps


def read_edges(
    data: Any,
    *,
    source: NodeColumns | None = None,
    target: NodeColumns | None = None,
    count: Name | None = None,
    directed: bool = True,
    attributes: Mapping[str, Sequence[Name | None]] | None = None,
    **table: Unpack[TableOptions],
) -> Network:
    """Read a table with one row an edge. Repeated rows add, and an undirected row is a step each way.

    `source` and `target` default to columns named so (or from and to, ...), else the first two. `count`
    defaults to a column named count, weight or the like; `count=False` counts each row once. `attributes`
    names the columns that describe the two ends: `{"lat": ("start_lat", "end_lat")}`.
    """
    if (source is None) != (target is None):
        raise TrailwiseError("Give both source= and target=, or neither.")
    described = checked_attributes(attributes)
    rules = [] if source is None else [locator(source, "source"), locator(target, "target")]
    needed = [
        *(c for rule in rules for c in rule.columns),
        count,
        *(c for p in described.values() for c in p),
    ]
    rows = _with_weights(read_table(data, Request.of(table, needed, read_edges)))
    notes = list(rows.notes)
    if not rules:
        source, target, chosen = find_ends(rows)
        rules, notes = [locator(source, "source"), locator(target, "target")], notes + chosen
    if [rows.name(c) for c in rules[0].columns] == [rows.name(c) for c in rules[1].columns]:
        raise TrailwiseError(
            f"source and target are both {rows.name(rules[0].columns[0])!r}. Name two columns."
        )
    found = [Found(*encode(rows[r.columns[0]])) if len(r.columns) == 1 else r.find(rows) for r in rules]
    ends, labels = joined([(one.codes, one.labels) for one in found], rows)

    kept = None
    if min(end.min() for end in ends) < 0:
        whole = (ends[0] >= 0) & (ends[1] >= 0)
        lacking = "an empty end" if found[0].outside is None else "an end that is empty or near no place"
        if not whole.any():
            raise TrailwiseError(f"Every row of {rows.title} has {lacking}. Check source= and target=.")
        first = rows.where(int(np.argmin(whole)))
        notes.append(Note("edges_dropped_from", edges=np.count_nonzero(~whole), fault=lacking, place=first))
        kept = np.flatnonzero(whole)
        ends, labels = only_used([end[kept] for end in ends], labels)
    used = [name for rule in rules for name in naming(rule, rows)]
    if count is None:
        count, chosen = find_count(rows, [rows.name(c) for rule in rules for c in rule.columns], ends)
        notes += chosen
    amounts = None
    if count is not None and count is not False:
        amounts = amounts_in(rows, count, kept)
        used.append(rows.name(count))

    descriptions = Descriptions()
    for name, pair in described.items():
        for codes, column in zip(ends, pair, strict=True):
            if column is not None:
                descriptions.add(name, codes, rows[column] if kept is None else rows[column].take(kept))
    known = rules[0].describe(labels) | descriptions.attributes(len(labels), rows)
    names, renamed = step_names(rows.others(used), EDGE_COLUMNS)
    part = _Edges(ends[0], ends[1], amounts, directed, Carried({n: rows[c] for c, n in names.items()}, kept))
    steps = Steps(with_types([part], names.values(), rows), (*EDGE_COLUMNS, *names.values()))
    files = tuple(dict.fromkeys((*rows.files, *rules[0].files, *rules[1].files)))
    network = Network.from_steps(labels, steps, attributes=known, directed=directed, files=files)
    notes += [*renamed, *rules[0].notes, *node_notes(len(labels), 2 * len(ends[0]), known)]
    filled = len(ends[0]) if amounts is None else int(np.count_nonzero(amounts))
    return network.with_notes(*notes, *repeat_notes(filled, edges_in(network), directed))


@dataclass(frozen=True, eq=False)
class _Edges:
    """The rows as steps and then, if undirected, the same rows backward."""

    sources: Codes
    targets: Codes
    amounts: Floats | None
    directed: bool
    carried: Carried

    @property
    def size(self) -> int:
        return len(self.sources) * (1 if self.directed else 2)

    def column(self, name: str) -> pa.Array:
        if name in ("source", "target"):
            ends = [self.sources, self.targets][:: 1 if name == "source" else -1]
            return pa.array(ends[0] if self.directed else np.concatenate(ends))
        if name == "count":
            values = pa.array(np.ones(len(self.sources)) if self.amounts is None else self.amounts)
        else:
            values = self.carried.column(name, np.ones(len(self.sources), bool))
        return values if self.directed else pa.concat_arrays([values, values])


def _with_weights(table: Table) -> Table:
    """NetworkX ends each line of an edge list with a dict, which spaces cut into pieces."""
    if table.headed or len(table.names) < 3 or not str(table[2][0].as_py()).startswith("{'"):
        return table
    pieces = (as_text(table[name]).fill_null("") for name in table.names[2:])
    dicts = pc.binary_join_element_wise(*pieces, pa.scalar(" ", pa.large_string()))
    weights = pc.struct_field(pc.extract_regex(dicts, r"'weight': (?:np\.\w+\()?(?P<w>[^ ,)}]+)"), "w")
    return replace(
        table, columns=table.columns.select([0, 1]).append_column("weight", weights.fill_null("1"))
    )


def checked_attributes(attributes: Any) -> Mapping[str, Sequence[Name | None]]:
    if attributes is None:
        return {}
    if not isinstance(attributes, Mapping) or any(len(listed(pair)) != 2 for pair in attributes.values()):
        raise TrailwiseError(
            "attributes must give each name two columns, as in {'lat': ('start_lat', 'end_lat')}, "
            f"not {attributes!r}."
        )
    return attributes


def find_count(table: Table, used: list[str], ends: list[Codes]) -> tuple[str | None, list[Note]]:
    """The column of counts when the user names none, and a note on the choice."""
    others = [name for name in data_columns(table) if name not in used and name not in table.index]
    numeric = [name for name in others if is_number(typed(table[name][:1000], table))]
    named = [n for n in others if loose(n) in COUNTS] or [n for n in numeric if loose(n) in FLOWS]
    if len(named) > 1:
        raise TrailwiseError(f"Choose the counts among {examples(named)} with count=, or give count=False.")
    if named:
        some = typed(table[named[0]][:1000], table)
        fractional = pa.types.is_floating(some.type) and pc.any(pc.not_equal(some, pc.floor(some))).as_py()
        plain = loose(named[0]) in ("count", "weight") and not fractional  # perhaps a survey's weights
        return named[0], [] if plain else [Note("counts_chosen", column=named[0], row="row")]
    third = table.filled[2:]
    if len(third) == 1 and third == others and table.is_nameless(third[0]):
        cells = [cell for cell in as_text(table[third[0]][:100]).to_pylist() if cell]
        figures = sum(is_figure(cell) and not re.search(r"\d[-/:]\d", cell) for cell in cells)
        if figures > len(cells) / 2 and _holds_counts(table, third[0], ends):
            return third[0], [Note("third_column_counts")]
    return None, [Note("counts_unused", columns=numeric)] if numeric else []


def _holds_counts(table: Table, name: str, ends: list[Codes]) -> bool:
    """Whether the nameless third column of an edge list holds counts. Times are as common there."""
    values = numbers_in(table, name)
    values = values[~np.isnan(values)]
    if values.min() >= 1e8:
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


def edges_in(network: Network) -> int:
    """An undirected edge is one, not two."""
    counts = network.counts
    if network.directed:
        return counts.size
    return (counts.size + int(np.count_nonzero(counts.rows == counts.columns))) // 2


def repeat_notes(rows: int, edges: int, directed: bool) -> list[Note]:
    if rows == edges:
        return []
    if directed:
        return [Note("edges_added_up", rows=rows - edges)]
    return [Note("undirected_edges_added_up", rows=rows - edges)]
