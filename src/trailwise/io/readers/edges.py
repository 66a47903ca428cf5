"""Edge lists and origin-destination tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import chain
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Floats, Index, Mask
from trailwise.core.columns import as_mask, as_text
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.io.numbers import amounts_in
from trailwise.io.readers.covariates import step_names, with_types
from trailwise.io.readers.nodes import (
    AttributeRows,
    NodeCodes,
    NodeColumns,
    columns_of,
    label_column,
    locator,
    node_notes,
)
from trailwise.io.readers.time_column import TimeColumn, Times, TimeUnit
from trailwise.io.roles import declared_undirected, find_count, find_ends
from trailwise.io.sources import read_table
from trailwise.io.table import Name, Request, Table, TableOptions, listed
from trailwise.io.typed import with_common_labels
from trailwise.network.labels import encode, only_used
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, TIME, Covariates, Part, Steps, Taken, counts_in


def read_edges(
    data: Any,
    *,
    source: NodeColumns | None = None,
    target: NodeColumns | None = None,
    count: Name | None = None,
    directed: bool | None = None,
    attributes: Mapping[str, Sequence[Name | None]] | None = None,
    time: Name | Sequence[Name] | None = None,
    gap: str | float | timedelta | None = None,
    time_unit: TimeUnit | None = None,
    time_format: str | None = None,
    day_first: bool | None = None,
    **table: Unpack[TableOptions],
) -> Network:
    """Read a table with one row an edge. Repeated rows add.

    A column is given by name or by position from 0, or as a DuckDB SQL expression over the columns.

    Parameters
    ----------
    data : table or file name
        A pandas, Polars or Arrow table, a dict of columns, a list of rows, or files: a name, a glob, a
        folder or a list of them. Or a database: a SQLite or DuckDB file, or a DB-API connection.
    source, target : column, list of columns, `nearest` or `grid`, optional
        The ends. By default the columns named so (or from and to, or the like), else the first two.
    count : column or False, optional
        The number of steps. By default a column named count, weight or the like. False counts each row once.
    directed : bool, optional
        With False, each row is a step each way. True by default, unless the file declares otherwise.
    attributes : dict, optional
        The columns that describe the two ends, as in `{"lat": ("start_lat", "end_lat")}`.
    time : column or list of columns, optional
        When each edge occurred, as for calls, messages or contacts.
    gap : str, number or timedelta, optional
        A row that comes within this time of its pair's last row continues that contact. Each contact is one
        step, with the time and the other columns of its first row.
    time_unit, time_format, day_first : optional
        How to read the times, as in `read_events`.
    header : bool or int, optional
        Whether there is a header, or its line from 0. Found by default.
    names : list of str, optional
        Names for the columns, from the left.
    sheet : str or int, optional
        A workbook's sheet. By default the first with the named columns, or with a table.
    keep : list of columns, optional
        The other columns to keep on the steps. All by default.
    delimiter : str, optional
        The text between fields. Found by default.
    decimal : {".", ","}, optional
        The decimal mark. Found by default.
    encoding : str, optional
        Any Python codec. By default UTF-8, UTF-16 or Windows-1252.
    where : str or list of str, optional
        The rows to keep before any step is made, as DuckDB SQL.
    missing : value or list of values, optional
        What stands for no value, in any column.
    table, query : str, optional
        What to read from a database: a table or view, or one SELECT.

    Returns
    -------
    Network

    Notes
    -----
    A row with an empty end or without a time is dropped. Counts may be fractional, but not negative, missing
    or infinite. A nameless third column is the count, unless it may hold times: then the reader asks. A file
    declares itself undirected by Gephi's column `Type`, or by a comment such as `% sym` or `# Undirected
    graph`. One marked `% bip` numbers two kinds of node alike, and is for `read_memberships`.

    The rest holds for every reader of tables.

    **Files.** The extension tells the format, or else the first bytes do; the rest is delimited text, parted
    by commas, tabs, `;`, `|`, `::` or spaces. Several files are matched by column name, with `log-2` before
    `log-10`. Folders named like `device=mobile` give a column. Other subfolders are read if no files lie
    beside them, and are otherwise named in a note, as empty files are. Files that start with `_` or `.` are
    passed over. A note names any encoding but UTF-8. Others, such as Windows-1250, cannot be told from
    Windows-1252 and need `encoding`. A line may have 256 MB, and a sheet of an `.xlsx` may span 10,000,000
    cells and 50 more for each that is filled.

    **Databases.** `table` is a name or `schema.name`. SQLite and DuckDB need none if just one table has the
    named columns. `query` runs in the database, in its own SQL, and `where` runs on the rows that arrive.

    **Layout.** Titles, `#` and `%` blocks above the table, blank rows, repeats of the header and a last row
    of totals are left out. Below the header, a line that starts with `#` is data if it has as many fields as
    the table, unless spaces part them. The header is the row that has the names you gave. Otherwise the first
    row is a header if it has usual column names, words above numbers, or evenly rising numbers such as years.
    It is data if its values come again below. In doubt a note says which was taken. A short row is filled
    with empty cells. A row with too many fields, a quote that never closes and a cut-off archive are errors.
    In a tab-separated file, quotes belong to the values if some are stray, or if only a few plain words have
    them.

    **Column names** forgive letter case, padding, `_` and `-`. A number that is the name of one column and
    the position of another is refused: write the name as text. The keys of a map, or of a list of up to 1,000
    keys and values, are columns like nested fields.

    **Ids** match by their text: `007`, `7`, `1e5`, `1.10`, `NA` and `null` are each a node, but `7`, `"7"`
    and `7.0` in a column of floats are one. They come back as integers when all are plain integers. In a
    file, `NA`, `NULL`, `NaN` and the like are gaps where all other ids are numbers, or where they stand bare
    while all text is in quotes, as R writes it; `missing=[]` makes them nodes. A database dump's backslash-N
    and a spreadsheet's errors, such as `#N/A`, are always gaps. Padding is removed, and accents and no-break
    spaces have one spelling. Ids past 2^53 in a column of floats are refused, since they have lost digits.
    UUIDs, periods and intervals become their text, and so do lists and structs that serve as nodes or to
    split by.

    **Other columns** of text become integers, numbers, truth values or times if all their cells are such.
    Numbers may have a decimal comma, marks between thousands, or one currency sign. Among numbers and times,
    `NA`, `null`, `-` and spreadsheet errors are missing values. Codes such as `01067` stay text, and so do
    months such as `2024-01` in a column that is kept on the steps. So does a column in which two texts would
    become one number, as `3.1` and `3.10` would, unless it is a node's latitude or longitude. Such numerals
    differ as categories and are text in `steps`, but are numbers in arithmetic, under `<` and `>`, and in
    recipes that need numbers. In `nodes` they are floats that equal each other only if spelled alike.

    **Decimals.** Where nothing shows whether `1.500` is 1.5 or 1500, a count or a node attribute asks for
    `decimal`. In a column that is only kept on the steps, such a point is the decimal mark. Such a comma is
    one if `;` parts the fields, and otherwise marks thousands.

    Examples
    --------
    >>> tw.read_edges({"from": ["a", "b", "a"], "to": ["b", "c", "b"], "count": [3, 1, 2]})
    <Network: 3 nodes, 2 edges, 6 steps>
    >>> tw.read_edges({"t": [20, 40, 60, 500], "i": ["a"] * 4, "j": ["b"] * 4}, time="t", gap=20)
    <Network: 2 nodes, 1 edge, 2 steps>
    """
    described = checked_attributes(attributes)
    time_column = TimeColumn(listed(time), gap, time_unit, time_format, day_first)
    if gap is not None:
        if count is not None and count is not False:
            raise TrailwiseError("With gap= each contact counts once. Leave out count=, or gap=.")
        count = False
    needed = [*columns_of(source), *columns_of(target), count, *listed(time), *chain(*described.values())]
    request = Request.of(table, needed, read_edges, times=time_column.for_expression)
    rows = _with_weights(read_table(data, request))
    time_names = [rows.name(column) for column in time_column.columns]
    source, target, chosen = find_ends(rows, source, target, time_names)
    rules = [locator(source, "source"), locator(target, "target")]
    notes = [*rows.notes, *chosen]
    end_names = [[rows.name(column) for column in rule.columns] for rule in rules]
    if end_names[0] == end_names[1]:
        raise TrailwiseError(f"source and target are both {end_names[0][0]!r}. Name two columns.")
    found = [NodeCodes(*encode(rows[r.columns[0]])) if len(r.columns) == 1 else r.find(rows) for r in rules]
    ends, labels = with_common_labels([(one.codes, one.labels) for one in found], rows)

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
    both_ways = declared_undirected(rows) if directed is None else np.broadcast_to(not directed, rows.size)
    times = time_column.reading(rows) if time_names else None
    if times is not None:
        kept = np.arange(rows.size) if kept is None else kept
        timed, dropped = _timed_rows(time_column, times, kept, ends, both_ways)
        notes += [*time_column.notes, *dropped]
        kept = kept[timed]
        ends, labels = only_used([end[timed] for end in ends], labels)
    used = [name for rule in rules for name in label_column(rule, rows)]
    if count is None:
        count, chosen = find_count(rows, [*chain(*end_names), *time_names], ends)
        notes += chosen
    amounts = None
    if count is not None and count is not False:
        amounts = amounts_in(rows, count, kept)
        used.append(rows.name(count))

    attribute_rows = AttributeRows()
    for name, pair in described.items():
        for codes, column in zip(ends, pair, strict=True):
            if column is not None:
                attribute_rows.add(name, codes, rows[column] if kept is None else rows[column].take(kept))
    known = rules[0].describe(labels) | attribute_rows.attributes(len(labels), rows)
    names, renamed = step_names(rows.others(used), EDGE_COLUMNS)
    columns = {name: rows[column] for column, name in names.items()}
    step_time = None
    if times is not None:
        step_time = names.get(time_names[0], TIME) if len(time_names) == 1 else TIME
        columns[step_time] = times.values
    covariates = Covariates(columns, kept)
    both_ways = both_ways[slice(None) if kept is None else kept]
    if directed is None:
        directed = not both_ways.all()
        if both_ways.any():
            notes.append(Note("declared_undirected", rows=np.count_nonzero(both_ways), title=rows.title))
    parts: list[Part] = [Edges(ends[0], ends[1], amounts, directed, covariates)]
    if mixed := directed and both_ways.any():
        parts.append(Taken(Edges(ends[1], ends[0], amounts, True, covariates), pa.array(both_ways)))
    steps = Steps(with_types(parts, names.values(), rows), (*EDGE_COLUMNS, *names.values()), time=step_time)
    network = Network.from_steps(labels, steps, attributes=known, directed=directed)
    network = network.with_files(*rows.files, *rules[0].files, *rules[1].files)
    notes += [*renamed, *rules[0].notes, *node_notes(len(labels), 2 * len(ends[0]), known)]
    if times is not None:  # a pair is expected to recur
        return network.with_notes(*notes)
    filled = len(ends[0]) if amounts is None else int(np.count_nonzero(amounts))
    if mixed:
        filled += int(np.count_nonzero(counts_in(parts[1])))
    return network.with_notes(*notes, *repeat_notes(filled, edges_in(network), directed))


def _timed_rows(
    column: TimeColumn, times: Times, rows: Index, ends: Sequence[Codes], both_ways: Mask
) -> tuple[Index, list[Note]]:
    """The places among `rows` of those that have a time and, with a gap, start a contact."""
    places = np.flatnonzero(as_mask(times.values.is_valid())[rows])
    if not len(places):
        raise TrailwiseError("No edge has a time. Check time=.")
    notes = []
    if len(places) < len(rows):
        notes.append(Note("edges_without_time", edges=len(rows) - len(places)))
    if column.gap is None:
        return places, notes
    rows = rows[places]
    sources, targets = (end[places].astype(np.int64) for end in ends)
    turned = both_ways[rows] & (sources > targets)
    pairs = np.where(turned, targets << 31 | sources, sources << 31 | targets) << 1 | both_ways[rows]
    order = np.lexsort((times.keys[rows], pairs))
    starts = (np.diff(pairs[order], prepend=-1) != 0) | column.pauses(times, rows[order])
    contacts = np.sort(places[order[starts]])
    if len(contacts) < len(rows):
        notes.append(Note("contacts_joined", rows=len(rows), contacts=len(contacts)))
    return contacts, notes


@dataclass(frozen=True, eq=False)
class Edges:
    """The rows as steps and then, if undirected, the same rows backward."""

    sources: Codes
    targets: Codes
    amounts: Floats | None
    directed: bool
    covariates: Covariates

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
            values = self.covariates.column(name, np.ones(len(self.sources), bool))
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
