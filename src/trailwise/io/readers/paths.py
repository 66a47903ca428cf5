"""Paths: each a whole trail."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from trailwise.core.arrays import Codes, Floats, Mask, Offsets, offsets_of
from trailwise.core.columns import as_arrow, as_text
from trailwise.core.errors import TrailwiseError, counted
from trailwise.core.input_file import InputFile
from trailwise.core.notes import Note
from trailwise.core.runtime import kernel
from trailwise.io.expressions import without_values
from trailwise.io.files import files_and_notes, find_files, format_of, names_files
from trailwise.io.formats.databases import is_connection
from trailwise.io.numbers import GAPS, amounts_in, is_numeric
from trailwise.io.readers import sequences
from trailwise.io.readers.covariates import step_names, with_types
from trailwise.io.readers.nodes import node_notes
from trailwise.io.readers.sequences import Sequences
from trailwise.io.readers.trails import RESERVED, check_steps, cut, session_labels, trail_steps, was_cut
from trailwise.io.roles import path_columns
from trailwise.io.sources import read_table
from trailwise.io.table import Name, Request, Table, TableOptions, listed
from trailwise.io.typed import with_common_labels
from trailwise.io.words import COUNTS
from trailwise.network.labels import encode, locate, only_used
from trailwise.network.network import Network
from trailwise.network.steps import Covariates
from trailwise.network.trails import Trails
from trailwise.network.visits import Visits


def read_paths(
    data: Any,
    *,
    column: Name | None = None,
    columns: Sequence[Name] | slice | None = None,
    sep: str | None = None,
    count: Name | Sequence[float] | None = None,
    back: Any = None,
    skip: Any = None,
    **table: Unpack[TableOptions],
) -> Network:
    """Read paths, each a whole trail.

    Parameters
    ----------
    data : sequences, table or file name
        Lists of nodes, a dict of them, a 2-D array, a text file with one path a line, or a table of paths.
    column : column, optional
        In a table, the column of whole paths: lists, or delimited text.
    columns : list or slice of columns, optional
        In a wide table, the columns with one node each. A slice of names includes its end.
    sep : str, optional
        What separates the nodes in text. Found by default; "" makes each character a node.
    count : column, list of numbers or False, optional
        How often each path was taken. In a text file, 0 or -1 is each line's first or last field.
    back : label, optional
        The back button, after which the next step leaves the node before.
    skip : label or list of labels, optional
        Visits to delete.
    **table
        How to read the table, as in `read_edges`.

    Returns
    -------
    Network

    Notes
    -----
    A column called `path`, `sequence` or the like is found by itself, and so are columns numbered like
    `step1`, `step2` or `1800`, `1801`. `sep` is found among tabs, `->`, `→`, `;`, `|`, `>`, commas and
    spaces. An empty cell inside a path breaks it, and empty cells at its end are padding.

    Examples
    --------
    >>> tw.read_paths([["a", "b", "c"], ["b", "c"]], count=[2, 1])
    <Network: 3 nodes, 2 edges, 5 steps>
    >>> tw.read_paths(["a;b;<;c"], back="<").edges.to_numpy().tolist()
    [['a', 'b', 1], ['a', 'c', 1]]
    """
    if column is not None and columns is not None:
        raise TrailwiseError("Give column= for whole paths or columns= for one node each, not both.")
    if not isinstance(sep, str | None):
        raise TrailwiseError(f"sep must be text, such as ';', not {sep!r}.")
    named = count if isinstance(count, str | int) else None
    ends = [columns.start, columns.stop] if isinstance(columns, slice) else listed(columns)
    needed = [column, named, *(end for end in ends if isinstance(end, str) or not isinstance(columns, slice))]
    request = Request.of(table, needed, read_paths, ragged=column is None, lists=True)
    if any(label in GAPS for label in listed(skip)) and request.missing is None:
        request = replace(request, missing=[])
    ids = None
    chosen = column is not None or columns is not None or isinstance(count, str)
    if _is_table(data, request, chosen):
        if not chosen and request.header is None and request.names is None:
            request = replace(request, header=True)
        paths, rows, used, named = _from_table(read_table(data, request), column, columns, sep, count)
    elif _is_files(data):
        replace(request, missing=None).check_no_table_options("lines of paths")
        paths, rows, named = _from_lines(data, sep, count, request)
        used = rows.names
    else:
        if not isinstance(data, Iterable):
            raise TrailwiseError(
                f"Cannot read paths from this {type(data).__name__}. Give a list of lists or a file."
            )
        replace(request, missing=None).check_no_table_options("lists of paths")
        if isinstance(data, Mapping) or (isinstance(data, pd.Series) and data.index.is_unique):
            codes, labels = encode(list(data.keys()))
            ids = labels.take(codes) if len(labels) == len(codes) else None
        paths = sequences.from_python(data.values() if isinstance(data, Mapping) else data, sep)
        rows, used = Table(pa.table({})), []
    if request.missing:
        paths = replace(
            paths, cells=without_values(Table(pa.table({"cell": paths.cells})), request.missing)[0]
        )
    size = len(paths.offsets) - 1
    weights = _weights(rows, count if named is None else named, size)
    return _network(paths, rows, used, weights, pa.array(np.arange(size)) if ids is None else ids, back, skip)


def _is_files(data: Any) -> bool:
    """A list of text is either file names or delimited paths."""
    if not names_files(data):
        return False
    if not isinstance(data, list | tuple) or isinstance(data[0], os.PathLike):
        return True
    like_a_file = re.fullmatch(r"[^;>|,]*\.(txt|[ct]sv|gz|seq|dat|parquet|jsonl?|xlsx)", data[0])
    return os.path.isfile(data[0]) or bool(like_a_file)


def _is_table(data: Any, request: Request, chosen: bool) -> bool:
    arrow_table = hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")
    if chosen or arrow_table or is_connection(data) or isinstance(data, pd.DataFrame):
        return True
    if not _is_files(data):
        return False
    path = max(find_files(data), key=os.path.getsize)  # the first may have nothing but a header
    return format_of(path) != "text" or request.names is not None or sequences.has_header(path, request)


def _from_table(
    table: Table, column: Name | None, columns: Any, sep: str | None, count: Any
) -> tuple[Sequences, Table, list[str], Name | None]:
    """The paths, the table, the columns that are used up, and that of the counts."""
    if count is None and (called := table.called(COUNTS)):
        count = called[0]
        table = table.with_notes(Note("counts_chosen", column=count, row="path"))
    counts = [table.name(count)] if isinstance(count, str | int) and count is not False else []
    if column is not None:
        names = [table.name(column)]
    elif columns is not None:
        names = [name for name in table.chosen(columns) if name not in counts]
    else:
        names = path_columns(table, counts)
    if not names:
        raise TrailwiseError(f"columns={columns!r} chooses no column of {table.title}.")
    if count is None and len(rest := [n for n in table.filled if n not in names]) == 1 and not table.headed:
        place = table.names.index(rest[0])
        if all(map(is_numeric, as_text(table[place][:100]).drop_null().to_pylist())):
            table = table.with_notes(Note("path_counts_unused", position=place))
    paths = (
        sequences.from_column(table[names[0]], sep) if len(names) == 1 else sequences.from_wide(table, names)
    )
    return paths, table, [*names, *counts], counts[0] if counts else None


def _from_lines(
    data: Any, sep: str | None, count: Any, request: Request
) -> tuple[Sequences, Table, Name | None]:
    files, skipped = files_and_notes(data)
    stamped = tuple(map(InputFile, files))
    read = [sequences.from_lines(file, sep, request) for file in files]
    cells = as_arrow(pa.chunked_array([as_text(paths.cells) for paths, _ in read]))
    offsets = offsets_of(np.concatenate([np.diff(paths.offsets) for paths, _ in read]))
    table = Table(
        pa.table({}),
        tuple((file.name, len(paths.offsets) - 1) for file, (paths, _) in zip(files, read, strict=True)),
        untyped=True,
        decimal=request.decimal,
        finds_gaps=request.missing != [],
        notes=(*skipped, *(note for _, notes in read for note in notes)),
        files=stamped,
    )
    if count is None:
        sequences.check_no_counts(Sequences(cells, offsets))
    if type(count) is not int:
        return Sequences(cells, offsets), table, None
    if count not in (0, -1):
        raise TrailwiseError(
            f"A line's count is its first or last field, 0 or -1, not {count}. Or name a column=."
        )
    filled = np.flatnonzero(cells.is_valid())
    places = offsets[:-1] if count == 0 else filled[np.searchsorted(filled, offsets[1:]) - 1]
    rest = np.ones(len(cells), bool)
    rest[places] = False
    counts = replace(table, columns=pa.table({"count": cells.take(places)}))
    return Sequences(cells.filter(rest), offsets_of(rest)[offsets]), counts, "count"


def _weights(table: Table, count: Any, size: int) -> Floats | None:
    if count is None or count is False:
        return None
    if isinstance(count, Iterable) and not isinstance(count, str):
        table, count = Table(pa.table({"count": as_arrow(count)})), "count"
    if table.size != size:
        raise TrailwiseError(f"count must give one number for each of the {counted(size, 'path')}.")
    return amounts_in(table, count)


def _network(
    paths: Sequences,
    table: Table,
    used: list[str],
    weights: Floats | None,
    ids: pa.Array,
    back: Any,
    skip: Any,
) -> Network:
    (nodes,), labels = with_common_labels([encode(paths.cells)], table)
    offsets = paths.offsets
    notes = list(table.notes)
    skipped_codes = [] if skip is None else [code for code in locate(listed(skip), labels) if code >= 0]
    cut_off = _fill_the_width(paths, nodes, skipped_codes)
    if skip is not None:
        skipped = np.isin(nodes, skipped_codes)
        notes.append(Note("visits_skipped", visits=np.count_nonzero(skipped), skip=skip))
        nodes, offsets = nodes[~skipped], offsets_of(~skipped)[offsets]
    if back is None and skip is None and locate(["<"], labels)[0] >= 0:
        notes.append(Note("back_label_is_node"))
    if nodes.min(initial=0) < 0 and (inside := _inner_gaps(nodes, offsets)):
        notes.append(Note("trails_broken", cells=inside))

    kept, offsets, path_codes = cut(nodes, offsets)
    nodes = nodes if kept is None else nodes[kept]
    ended = (np.diff(path_codes, append=-1) != 0) & ~cut_off[path_codes]
    origins = shown = None
    if back is not None and (button := int(locate([back], labels)[0])) >= 0:
        visits = nodes != button
        origins, shown = _follow_back_clicks(visits, offsets)
        notes.append(Note("back_clicks", clicks=np.count_nonzero(~visits)))
        nodes = nodes[visits]
        _, offsets, left = cut(nodes, offsets_of(visits)[offsets])
        path_codes, ended = path_codes[left], ended[left]
    if len(labels) and (skip is not None or origins is not None):
        (nodes,), labels = only_used([nodes], labels)

    names, renamed = step_names(table.others(used) if table.names else [], RESERVED)
    rows = np.repeat(path_codes, np.diff(offsets)) if names else None
    part = Trails(
        nodes,
        offsets,
        session_labels(ids, path_codes) if was_cut(path_codes) else ids.take(path_codes),
        None if weights is None else weights[path_codes],
        origins,
        Covariates({name: table[old] for old, name in names.items()}, rows),
        ended,
        shown,
    )
    steps, each_visit = (
        trail_steps(with_types([one], names.values(), table), list(names.values()))
        for one in (part, part.visits())
    )
    cautions = (Note("paths_fill_width", paths=np.count_nonzero(cut_off)),) if cut_off.any() else ()
    counts = part.count(len(labels))
    network = Network(labels, counts, steps, visits=Visits(each_visit, cautions), files=table.files)
    notes += [*renamed, *node_notes(len(labels), len(nodes), {})]
    return check_steps(network.with_notes(*notes), "Check sep=.")


def _fill_the_width(paths: Sequences, nodes: Codes, skipped_codes: Sequence[int]) -> Mask:
    """The paths that reach the last column of a table. Lists padded to one length are a table too."""
    lengths = np.diff(paths.offsets)
    if len(nodes) and (lengths == lengths[0]).all():
        lasts = nodes[paths.offsets[1:] - 1]
        if paths.wide or lasts.min() < 0:
            return np.asarray((lasts >= 0) & ~np.isin(lasts, skipped_codes))
    return np.zeros(len(lengths), bool)


def _inner_gaps(nodes: Codes, offsets: Offsets) -> int:
    """Empty cells with a node before and after them. The others are padding."""
    filled = np.flatnonzero(nodes >= 0)
    paths = np.searchsorted(offsets, filled, "right")
    return int((np.diff(filled) - 1)[paths[1:] == paths[:-1]].sum())


@kernel
def _follow_back_clicks(visits: Mask, offsets: Offsets) -> tuple[Offsets, Offsets]:
    """`Trails.origins` and `Trails.shown`. What is not a visit is a back click, which stops at the start."""
    origins, size = np.empty(len(visits), np.int64), 0
    shown, moves = np.empty(len(visits), np.int64), 0
    for trail in range(len(offsets) - 1):
        here = -1
        for p in range(offsets[trail], offsets[trail + 1]):
            if visits[p]:
                origins[size], here = here, size
                size += 1
            elif here >= 0 and origins[here] >= 0:
                here = origins[here]
            else:
                continue
            shown[moves] = here
            moves += 1
    return origins[:size], shown[:moves]
