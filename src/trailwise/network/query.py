"""Step columns as the user sees them, and the SQL expressions over them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Mask, as_codes
from trailwise.core.database import connect
from trailwise.core.distinct import distinct, move
from trailwise.core.errors import TrailwiseError, counted, examples, unknown
from trailwise.core.ordering import group_rows
from trailwise.network.graph import distances
from trailwise.network.labels import as_arrow
from trailwise.network.steps import Part, codes_in

if TYPE_CHECKING:
    from trailwise.network.network import Network

MAX_EXPRESSION = 100_000
MAX_GROUPS = 10_000
_ROW = "__step"

Outcome = Literal["target", "ending"]


def column_names(network: Network, ends: bool = False) -> tuple[str, ...]:
    """With `ends`, also the node attributes of the source and the target."""
    steps = network.stored_steps
    hops = ["shortest"] if steps.trails and "shortest" not in steps.columns else []
    return (*steps.columns, *hops, *(_end_columns(network) if ends else ()))


def _end_columns(network: Network) -> dict[str, tuple[str, str]]:
    """The end and the node attribute behind each column such as `target_topic`. The input's columns win."""
    taken = {name.casefold() for name in network.stored_steps.columns}
    found = {f"{end}_{name}": (end, name) for name in network.attributes for end in ("source", "target")}
    return {name: pair for name, pair in found.items() if name.casefold() not in taken}


def _no_column(network: Network, name: Any, fix: str = "", ends: bool = True) -> TrailwiseError:
    source, target = (find_column(network, f"{end}_{name}", ends) for end in ("source", "target"))
    if source and target and network.find_attribute(name) is not None:
        return TrailwiseError(f"{name!r} is a node attribute. On the steps it is {source!r} or {target!r}.")
    renamed = "The columns that named the nodes are now 'source' and 'target'."
    return unknown("step column", name, column_names(network, ends), f"{renamed} {fix}".strip())


def find_column(network: Network, name: str, ends: bool = False) -> str | None:
    """The step column of this name, forgiving letter case and padding."""
    names = column_names(network, ends)
    return name if name in names else {n.casefold(): n for n in names}.get(name.strip().casefold())


def need_column(network: Network, name: str, ends: bool = False) -> str:
    found = find_column(network, name, ends) if isinstance(name, str) else None
    if found is None:
        raise _no_column(network, name, ends=ends)
    return found


def column(network: Network, part: Part, name: str) -> pa.Array:
    """One column of one part, with labels in place of node codes."""
    if name in network.stored_steps.node_columns:
        return network.labels.take(part.column(name))
    if name in network.stored_steps.columns:
        return part.column(name)
    if name != "shortest":
        end, attribute = _end_columns(network)[name]
        return network.attributes[attribute].to_arrow().take(part.column(end))
    if network.links is None:
        raise TrailwiseError(
            "The column 'shortest' counts links from first to last: attach them with with_links."
        )
    hops = distances(network.links, codes_in(part, "first"), codes_in(part, "last"))
    return pa.array(hops, mask=hops < 0)


def batches(network: Network, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
    for part, place in network.stored_steps.placed():
        rows = np.arange(place.start, place.stop)
        yield pa.record_batch({_ROW: rows} | {name: column(network, part, name) for name in names})


def evaluate(network: Network, what: Any) -> pa.Array:
    """One value a step, from a column name, a DuckDB SQL expression or an array."""
    return as_arrow(pa.chunked_array(list(_in_parts(network, what))))


def _in_parts(network: Network, what: Any) -> Iterator[pa.Array]:
    if isinstance(what, str):
        name = find_column(network, what, ends=True)
        if name is None:
            return _expression(network, what)
        return (column(network, part, name) for part in network.stored_steps.parts)
    if not hasattr(what, "__len__") or getattr(what, "ndim", 1) != 1 or isinstance(what, Mapping | Set):
        raise TrailwiseError(f"Give a column, an expression or one value a step, not {type(what).__name__}.")
    return iter([_one_per_step(as_arrow(what), network.stored_steps.size, "The array")])


def columns_read(network: Network, by: Any) -> set[str]:
    """The step columns that a name, an expression, or a dict or tuple of them reads. An array reads none."""
    if isinstance(by, Mapping | tuple):
        each = by.values() if isinstance(by, Mapping) else by
        return {name for one in each if isinstance(one, str) for name in columns_read(network, one)}
    if not isinstance(by, str):
        return set()
    if name := find_column(network, by, ends=True):
        return {name}
    # Text in 'single quotes' is no column, nor is a function such as length(title).
    words = re.findall(r"""'(?:[^']|'')*'|"((?:[^"]|"")*)"|\b(\w+)\b(?!\s*\()""", by)
    found = (find_column(network, quoted.replace('""', '"') or bare, ends=True) for quoted, bare in words)
    return set(filter(None, found))


def outcome_read(network: Network, by: Any) -> Outcome | None:
    """Whether `by` tells steps apart by their own target or, failing that, by how their trail ends."""
    read, ends = columns_read(network, by), _end_columns(network)
    if "target" in read or any(ends[name][0] == "target" for name in read if name in ends):
        return "target"
    return "ending" if network.stored_steps.trails and read & {"length", "last", "shortest"} else None


def mask(network: Network, condition: Any) -> Mask:
    """Which steps meet a condition. One for which it is unknown does not."""
    values = evaluate(network, condition)
    if len(values) and not pa.types.is_boolean(values.type):
        shown = f"The condition {condition!r}" if isinstance(condition, str) else "The condition"
        raise TrailwiseError(f"{shown} gives {values.type}, not true or false. Compare it: position <= 3.")
    return np.asarray(values.cast(pa.bool_()).fill_null(False).to_numpy(zero_copy_only=False))


def groups(network: Network, by: Any) -> tuple[Codes, list[Any]]:
    """Each step's group (-1 for none) and the groups' sorted names, by a column, an expression or array."""
    codes, names = _groups(network, by)
    if not len(names):
        raise TrailwiseError("No step has a value to group by. Choose another column or expression.")
    return as_codes(codes), names.to_pylist()


def _groups(network: Network, by: Any) -> tuple[Any, pa.Array]:
    codes: Any = np.empty(network.stored_steps.size, np.int16)  # enough for MAX_GROUPS
    found, start = [], 0
    for values in _in_parts(network, by):
        if pa.types.is_nested(values.type):
            raise TrailwiseError(
                "Cannot group by lists. Choose a column or an expression with single values."
            )
        place = slice(start, start := start + len(values))
        codes[place], own = distinct(values.cast(pa.string()) if pa.types.is_null(values.type) else values)
        found.append((place, _limited(own)))
    names = pc.unique(pa.chunked_array([own for _, own in found]))
    names = _limited(names.filter(pc.invert(names.is_null(nan_is_null=True))).sort())
    for place, own in found:
        move(codes[place], pc.index_in(own, value_set=names).fill_null(-1).to_numpy())
    return codes, names


def _limited(names: pa.Array) -> pa.Array:
    if len(names) > MAX_GROUPS:
        raise TrailwiseError(
            f"That makes at least {counted(len(names), 'group')}; the limit is {MAX_GROUPS:,}. "
            "Choose a column with a few values, or bin it in an expression."
        )
    return names


def members(network: Network, by: Any) -> dict[Any, Any]:
    """The steps of each group, as a mask or as positions. Groups given as conditions may overlap."""
    if isinstance(by, Mapping):
        return {name: mask(network, condition) for name, condition in by.items()}
    codes, found = _groups(network, by)
    names = found.to_pylist()
    if len(names) <= 4:
        return {name: codes == code for code, name in enumerate(names)}
    rows, offsets = group_rows(as_codes(codes), len(names))
    return {name: rows[offsets[code] : offsets[code + 1]] for code, name in enumerate(names)}


def _expression(network: Network, text: str) -> Iterator[pa.Array]:
    """Evaluated part by part, unless it has a window function, which needs all the steps at once."""
    import duckdb

    if len(text) > MAX_EXPRESSION:
        raise TrailwiseError(f"The expression has {len(text):,} characters; the limit is {MAX_EXPRESSION:,}.")
    lower = text.casefold()
    bare = re.sub(r"""("(?:[^"]|"")*")|'(?:[^']|'')*'""", r"\1 ", lower)  # 'shortest' in quotes is no column
    named = [name for name in column_names(network, ends=True) if name.casefold().replace('"', '""') in bare]
    stream = batches(network, named)
    try:
        with connect(files=False) as database:
            value = duckdb.SQLExpression(text).alias("value")
            for steps in [pa.Table.from_batches(stream)] if re.search(r"\bover\b", bare) else stream:
                source = database.from_arrow(pa.table(steps))
                table = source.select(duckdb.ColumnExpression(_ROW), value).to_arrow_table()
                values = _one_per_step(as_arrow(table.column(1)), len(steps), repr(text))
                rows = table.column(0).to_numpy()
                yield values if (rows[1:] > rows[:-1]).all() else values.take(np.argsort(rows))
    except duckdb.Error as error:
        if text.isidentifier():
            raise _no_column(network, text) from None
        reason = str(error).splitlines()[0].rstrip(".!")
        if "Referenced column" in reason:
            raise _no_column(network, reason.split('"')[1], _QUOTING) from None
        if dotted := re.search(r"\b(source|target)\.(\w+)\b(?!\s*\()", bare):
            raise TrailwiseError(
                f"Write {dotted[0]!r} as '{dotted[1]}_{dotted[2]}', for a node attribute of the {dotted[1]}."
            ) from None
        known = examples(column_names(network, ends=True), 25)
        raise TrailwiseError(f"Cannot evaluate {text[:200]!r}: {reason}. The columns are {known}.") from None


_QUOTING = "Write text in 'single quotes', and a column with spaces in \"double quotes\"."


def _one_per_step(values: pa.Array, steps: int, shown: str) -> pa.Array:
    if len(values) != steps:
        raise TrailwiseError(
            f"{shown} has {counted(len(values), 'value')}, but network.steps has {counted(steps, 'row')}. "
            "Give one value a row."
        )
    return values
