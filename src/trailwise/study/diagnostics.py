"""Diagnostics before any analysis: of a network, and of a hypothesis from one node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.columns import decoded
from trailwise.core.errors import check_whole, counted, examples
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Structure
from trailwise.io.readers.edges import read_edges
from trailwise.methods import inputs
from trailwise.methods.result import Result
from trailwise.network import query
from trailwise.network.network import Network, check_network
from trailwise.network.steps import EDGE_COLUMNS
from trailwise.output.files import PathLike

if TYPE_CHECKING:
    from rich.console import RenderableType

DESCRIPTION = ("type", "distinct", "empty", "examples")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Inspection(Result):
    """`table` has the busiest edges, and `columns` describes each step column and node attribute."""

    _interface = ("facts", "columns")

    facts: Mapping[str, Any]
    columns: pd.DataFrame
    network: Network = field(repr=False)  # a pickle and JSON leave it out

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"network": None}

    @property
    def _drawn(self) -> Network:
        """One that was stored has only the edges of its table."""
        return self.network or read_edges(self.table)

    def plot(self, kind: Any = None, **style: Any) -> Any:
        return self._drawn.plot(kind or "flows", **style)

    def save_plot(self, path: PathLike, kind: Any = None, **style: Any) -> None:
        self._drawn.save_plot(path, kind or "flows", **style)

    def __rich__(self) -> RenderableType:
        from rich.console import Group

        from trailwise.output.text import table_view

        columns = ["", table_view(self.columns)] if len(self.columns) else []
        return Group(super().__rich__(), *columns)


def inspect(network: Network, *, top: int = 10) -> Inspection:
    counts, steps = check_network(network).counts, network.stored_steps
    distinct = network.distinct_edges(counts)
    busiest = pd.Series(distinct.values).nlargest(check_whole("top", top, 1)).index.to_numpy()
    chosen = np.zeros(distinct.size, bool)
    chosen[busiest] = True
    edges = Network.from_counts(network.labels, distinct.select(chosen)).edges
    possible = network.size * (network.size - (not network.loops))
    sizes = {"node": network.size, "edge": counts.size, "step": network.total}
    if steps.unit is not None:
        units = sum(pc.count_distinct(_plain(part.column(steps.unit))).as_py() for part in steps.parts)
        sizes["trail" if steps.trails else "group"] = units
    if network.links is not None:
        sizes["link"] = network.links.size
    summary = ", ".join(counted(number, noun) for noun, number in sizes.items())
    facts: dict[str, Any] = {f"{noun}s": number for noun, number in sizes.items()}
    stays = float(counts.values[counts.rows == counts.columns].sum() / network.total)
    facts |= {"density": counts.size / possible, "self_steps": stays, "directed": network.directed}
    return Inspection(
        verdict=f"{summary}.\n{'Directed' if network.directed else 'Undirected'}, with density "
        f"{facts['density']:.3g} and {stays:.0%} self-steps. The busiest edges:",
        table=edges.sort_values("count", ascending=False, kind="stable", ignore_index=True),
        facts=facts,
        columns=pd.DataFrame(_columns(network), columns=["column", "of", *DESCRIPTION]),
        network=network,
        settings=inputs.settings_of("inspect", {}, top=top),
        notes=network.notes,
        files=network.files,
    )


def _columns(network: Network) -> Iterator[tuple[Any, ...]]:
    for name in network.stored_steps.columns:
        if name not in EDGE_COLUMNS:
            parts = [_plain(query.column(network, part, name)) for part in network.stored_steps.parts]
            yield name, "steps", *described(pa.chunked_array(parts))
    for name, attribute in network.attributes.items():
        kind = f"set of {_type(attribute.levels.type)}" if attribute.is_set else _type(attribute.levels.type)
        shown = "" if attribute.is_vector else _examples(attribute.levels)
        yield name, "nodes", kind, len(attribute.levels), np.count_nonzero(~attribute.known), shown


def described(values: pa.ChunkedArray) -> tuple[str, int, int, str]:
    """The `DESCRIPTION` of a column."""
    distinct = values[:0] if pa.types.is_nested(values.type) else pc.unique(values).drop_null()
    return _type(values.type), len(distinct), values.null_count, _examples(distinct)


def _plain(values: pa.Array) -> pa.Array:
    return values.cast(pa.large_string()) if pa.types.is_null(values.type) else decoded(values)


def _examples(values: pa.Array) -> str:
    first = ", ".join(str(value)[:24] for value in values[:2].to_pylist())
    return f"{first}, ..." if len(values) > 2 else first


def _type(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "number"
    if pa.types.is_temporal(kind):
        return "time"
    if pa.types.is_struct(kind):
        return "fields"
    return "true/false" if pa.types.is_boolean(kind) else "list" if pa.types.is_nested(kind) else "text"


def preview(
    network: Network,
    hypotheses: Mapping[str, Hypothesis],
    *,
    node: Any = None,
    top: int = 10,
    structure: Structure = "auto",
) -> Result:
    counts = check_network(network).counts
    if node is None:
        node = network.labels[int(np.bincount(counts.rows, counts.values).argmax())].as_py()
    tables, notes = {}, list(network.notes)
    for name, hypothesis in hypotheses.items():
        with inputs.about(f"Hypothesis {name!r}"):
            tables[name] = hypothesis.preview(network, node, top=top, structure=structure)
        notes += [note.about(name) for note in tables[name].attrs.pop("notes", ())]
    return Result(
        verdict=f"The likeliest and the most taken targets from {examples([node])}.",
        table=pd.concat(tables, names=["hypothesis"]).reset_index(level=0).reset_index(drop=True),
        settings=inputs.settings_of("preview", hypotheses, node=node, top=top, structure=structure),
        notes=tuple(notes),
        files=inputs.files_of([network], hypotheses.values()),
    )
