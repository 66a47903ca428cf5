"""Step columns as the user sees them, and the SQL expressions over them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core import sql
from trailwise.core.arrays import Codes, Mask, as_codes
from trailwise.core.columns import as_arrow, as_mask, as_text
from trailwise.core.distinct import distinct, move
from trailwise.core.errors import TrailwiseError, counted, unknown
from trailwise.core.ordering import group_rows
from trailwise.network.geography import coordinate_names, kilometres
from trailwise.network.graph import distances
from trailwise.network.labels import locate
from trailwise.network.steps import EDGE_COLUMNS, TRAIL_COLUMNS, Part, codes_in

if TYPE_CHECKING:
    from trailwise.network.network import Network

MAX_GROUPS = 10_000
_MAX_KEYS = 20
_ROW = "__step"

Outcome = Literal["target", "ending"]


class Keys(tuple[str, ...]):
    """Several columns or expressions to group by, as opposed to one value for each step."""


def column_names(network: Network, ends: bool = False) -> tuple[str, ...]:
    """With `ends`, also the node attributes of the source and the target."""
    steps = network.stored_steps
    hops = ["shortest"] if steps.trails and "shortest" not in steps.columns else []
    km = ["distance"] if _coordinates(network) else []
    return (*steps.columns, *hops, *km, *(_end_columns(network) if ends else ()))


def _coordinates(network: Network) -> tuple[str, str] | None:
    """The attributes behind the column `distance`. An input column of that name wins."""
    taken = "distance" in map(str.casefold, network.stored_steps.columns)
    return None if taken else coordinate_names(network.attributes)


def _end_columns(network: Network) -> dict[str, tuple[str, str]]:
    """The end and the node attribute behind each column such as `target_topic`. The input's columns win."""
    taken = {name.casefold() for name in network.stored_steps.columns}
    found = {f"{end}_{name}": (end, name) for name in network.attributes for end in ("source", "target")}
    return {name: pair for name, pair in found.items() if name.casefold() not in taken}


def _no_column(network: Network, name: Any, fix: str = "", ends: bool = True) -> TrailwiseError:
    source, target = (find_column(network, f"{end}_{name}", ends) for end in ("source", "target"))
    if source and target and network.find_attribute(name) is not None:
        return TrailwiseError(f"{name!r} is a node attribute. On the steps it is {source!r} or {target!r}.")
    if name == "distance":
        fix = "It needs one node attribute named like lat, and one like lon."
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


def column(network: Network, part: Part, name: str, medians: bool = False) -> pa.Array:
    """One column of one part, with labels for node codes. With `medians`, no set of numbers is a list."""
    if name in network.stored_steps.node_columns:
        return network.labels.take(part.column(name))
    if name in network.stored_steps.columns:
        return part.column(name)
    if name == "distance" and (names := _coordinates(network)):
        lat, lon = (network.attributes[one].numbers for one in names)
        km = kilometres(lat, lon, codes_in(part, "source"), codes_in(part, "target"))
        return pa.array(km, from_pandas=True)
    if name != "shortest":
        end, attribute = _end_columns(network)[name]
        return network.attributes[attribute].measured(medians).to_arrow().take(part.column(end))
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
    return set(sql.columns_in(by, column_names(network, ends=True)))


def reads_source(network: Network, by: Any) -> bool:
    read, ends = columns_read(network, by), _end_columns(network)
    return "source" in read or any(ends[name][0] == "source" for name in read if name in ends)


def outcome_read(network: Network, by: Any) -> Outcome | None:
    """Whether `by` tells steps apart by their own target or, failing that, by how their trail ends."""
    read, ends = columns_read(network, by), _end_columns(network)
    if "target" in read or any(ends[name][0] == "target" for name in read if name in ends):
        return "target"
    if "distance" in read and _coordinates(network):
        return "target"
    return "ending" if network.stored_steps.trails and read & {"length", "last", "shortest"} else None


def mask(network: Network, condition: Any) -> Mask:
    """Which steps meet a condition. One for which it is unknown does not."""
    return as_mask(sql.as_condition(evaluate(network, condition), condition, "position <= 3"))


def node_mask(network: Network, condition: Any) -> Mask:
    """Which nodes meet a condition on their label and attributes."""
    if not isinstance(condition, str):
        values = as_arrow(condition if hasattr(condition, "__len__") else [condition])
        if values.type != pa.bool_():
            return np.isin(np.arange(network.size), locate(values, network.labels))
        if len(values) != network.size:
            raise TrailwiseError(f"Give one true or false for each of the {counted(network.size, 'node')}.")
        return as_mask(values)
    known = ["label", *network.attributes]
    named = {name: network.attribute(name) for name in sql.columns_in(condition, known)}
    versions = (
        {name: one.measured().to_arrow() for name, one in named.items()},
        {name: sql.as_numbers(one.measured(whole=True).to_arrow()) for name, one in named.items()},
    )
    try:
        values = sql.evaluate(condition, versions, network.size, known)
    except sql.UnknownColumn as error:
        raise unknown("node attribute", error, known, sql.QUOTING) from None
    return as_mask(sql.as_condition(values, condition, "topic = 'art'"))


def as_keys(network: Network, by: Any) -> Any:
    """`Keys` for a list of columns and expressions. A list as long as the steps may hold their values."""
    if not isinstance(by, list | tuple) or not by or not all(isinstance(key, str) for key in by):
        return by
    known = column_names(network, ends=True)
    named = (key in known or bool(sql.is_expression(key) and sql.columns_in(key, known)) for key in by)
    listed = len(by) <= _MAX_KEYS and (all if len(by) == network.stored_steps.size else any)(named)
    return Keys(by) if listed else by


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
        if pa.types.is_nested(values.type) or pa.types.is_interval(values.type):
            values = as_text(values)
        place = slice(start, start := start + len(values))
        codes[place], own = distinct(values.cast(pa.string()) if pa.types.is_null(values.type) else values)
        found.append((place, _limited(own)))
    names = pc.unique(pa.chunked_array([own for _, own in found]))
    names = _limited(names.filter(pc.invert(names.is_null(nan_is_null=True))).sort())
    for place, own in found:
        move(codes[place], pc.index_in(own, value_set=names).fill_null(-1).to_numpy())
    return codes, names


def _combinations(network: Network, keys: Keys) -> tuple[Codes, list[Any]]:
    """Groups named by a tuple of values. A step that lacks one of them is in none."""
    codes = np.zeros(network.stored_steps.size, np.int32)
    names: list[Any] = [()]
    for key in keys:
        own, found = _groups(network, key)
        values, width = found.to_pylist(), len(found)
        pairs = pa.array(codes * width + own, mask=(codes < 0) | (own < 0))
        used = _limited(pc.unique(pairs).drop_null().sort())
        codes = as_codes(pc.index_in(pairs, value_set=used).fill_null(-1).to_numpy())
        names = [(*names[pair // width], values[pair % width]) for pair in used.to_pylist()]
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
    if isinstance(by, Keys):
        codes, names = _combinations(network, by)
    else:
        codes, found = _groups(network, by)
        names = found.to_pylist()
    if len(names) <= 4:
        return {name: codes == code for code, name in enumerate(names)}
    rows, offsets = group_rows(as_codes(codes), len(names))
    return {name: rows[offsets[code] : offsets[code + 1]] for code, name in enumerate(names)}


def left_out(members: Mapping[Any, Any], size: int) -> int:
    """How many rows of steps are in no group."""
    covered = np.zeros(size, bool)
    for rows in members.values():
        covered[rows] = True
    return size - int(np.count_nonzero(covered))


def _expression(network: Network, text: str) -> Iterator[pa.Array]:
    """Evaluated part by part, unless it has a window function, which needs all the steps at once."""
    known, parts = column_names(network, ends=True), network.stored_steps.parts
    named = sql.columns_in(text, known)

    def versions(parts: Sequence[Part]) -> Iterator[dict[str, pa.Array]]:
        for numbers in (False, True):
            pieces = {name: [column(network, part, name, numbers) for part in parts] for name in named}
            whole = {name: as_arrow(pa.chunked_array(own)) for name, own in pieces.items()}
            yield {name: sql.as_numbers(values) for name, values in whole.items()} if numbers else whole

    try:
        for some in [parts] if "over" in sql.tokens(text) else [[part] for part in parts]:
            yield sql.evaluate(text, versions(some), sum(part.size for part in some), known)
    except TrailwiseError as error:
        if text.isidentifier():
            raise _no_column(network, text) from None
        for end, _, attribute in (name.partition(".") for name in sorted(sql.names_in(text))):
            if end in ("source", "target") and attribute:
                raise TrailwiseError(
                    f"Write '{end}.{attribute}' as '{end}_{attribute}', for a node attribute of the {end}."
                ) from None
        if isinstance(error, sql.UnknownColumn):
            raise _no_column(network, str(error), sql.QUOTING) from None
        raise


def cuts_trails(network: Network, condition: Any, chosen: Mask) -> list[str]:
    """The input's columns in a condition that takes some steps of a trail and leaves others."""
    steps = network.stored_steps
    own = [name for name in steps.columns if name not in (*EDGE_COLUMNS, *TRAIL_COLUMNS)]
    named = sql.columns_in(condition, own) if steps.trails and isinstance(condition, str) else []
    for part, place in steps.placed() if named else ():
        changes = np.flatnonzero(np.diff(chosen[place])) + 1
        if (part.column("position").to_numpy()[changes] > 1).any():
            return [name for name in named if _varies(part, name)]
    return []


def _varies(part: Part, name: str) -> bool:
    """Whether a column other than a time changes within a trail."""
    values = part.column(name)
    if pa.types.is_nested(values.type) or pa.types.is_temporal(values.type):
        return False
    return bool((np.diff(distinct(values)[0]) != 0)[part.column("position").to_numpy()[1:] > 1].any())


def _one_per_step(values: pa.Array, steps: int, shown: str) -> pa.Array:
    if len(values) != steps:
        raise TrailwiseError(
            f"{shown} has {counted(len(values), 'value')}, but network.steps has {counted(steps, 'row')}. "
            "Give one value a row."
        )
    return values


def in_words(by: Any, value: Any = None) -> str:
    """A condition, or that a column or an expression has a value, such as "device is mobile"."""
    if isinstance(by, Keys):
        return " and ".join(map(in_words, by, value))
    if not isinstance(by, str):
        return "an array marks the step" if value is None else f"an array has {value}"
    if value is None or (value is True and not by.isidentifier()):
        return by
    if value is False and not by.isidentifier():
        return f"not ({by})"
    return f"{by} is {str(value).lower() if isinstance(value, bool) else value}"
