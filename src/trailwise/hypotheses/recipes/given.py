"""Recipes whose weights the user brings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trailwise.core.arrays import Csr, Floats, Index
from trailwise.core.errors import TrailwiseError, counted, examples
from trailwise.core.notes import Note
from trailwise.hypotheses.binding import Binding, link_measure
from trailwise.hypotheses.hypothesis import Shown, shown
from trailwise.hypotheses.recipe import Recipe
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.forms import Listed
from trailwise.io.readers.edges import read_edges
from trailwise.io.readers.matrices import read_matrix
from trailwise.network.labels import locate
from trailwise.network.network import Network


@dataclass(frozen=True, repr=False)
class WeightTable(Shown):
    """A table as it was when the recipe was made. It appears in the text form as its file's name."""

    table: Network = field(compare=False)
    name: str
    key: object  # tables from one file are equal; others only to themselves

    @classmethod
    def read(cls, data: Any, reader: Callable[[Any], Network]) -> WeightTable:
        if isinstance(data, WeightTable):
            return data
        table = reader(data)
        if isinstance(data, str | PathLike):
            return cls(table, shown(fspath(data)), table.files)
        if isinstance(data, Mapping):
            return cls(table, shown(data), None)
        return cls(table, "<table>", table)

    def over(self, labels: pa.Array, what: str, to: Binding) -> Csr:
        """The weights among these labels."""
        table = self.table
        if table.labels.equals(labels):
            return table.counts
        places = locate(labels, table.labels)
        found = np.flatnonzero(places >= 0)
        if not len(found):
            raise TrailwiseError(
                f"No label of the weights ({examples(table.labels[:4].to_pylist())}) is among the {what} "
                f"({examples(labels[:4].to_pylist())}). Use the same ids in both."
            )
        if len(found) < len(labels):
            absent = labels.filter(places < 0)[:4].to_pylist()
            to.notes.append(
                Note("weights_lack", named=len(found), size=len(labels), what=what, absent=absent)
            )
        if extra := table.size - len(found):
            to.notes.append(Note("weights_extra", labels=extra, what=what))
        codes = np.full(table.size, -1, np.int32)
        codes[places[found]] = found
        return table.counts.recode(codes, len(labels))

    def __repr__(self) -> str:
        return self.name


class FromTable(Recipe):
    def own_files(self) -> tuple[str, ...]:
        return tuple(
            f for value in vars(self).values() if isinstance(value, WeightTable) for f in value.table.files
        )


class from_edges(FromTable):
    """Weights from rows of source, target and weight, read as `read_edges` reads counts.

    Parameters
    ----------
    data : table, path or Network
        The rows, or another network, whose counts are the weights.
    source, target, weight : str or int, optional
        Their columns, by name or position. By default as `read_edges` finds them.
    directed : bool
        False gives each weight to both directions.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> beliefs = tw.from_edges([("a", "b", 1), ("a", "c", 3)], weight=2).preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'c': 0.75, 'b': 0.25}
    """

    data: Any
    source: str | int | None = None
    target: str | int | None = None
    weight: str | int | None = None
    directed: bool = True

    def check(self) -> None:
        def reader(data: Any) -> Network:
            if isinstance(data, Network):
                counts = data.counts if self.directed else data.counts + data.counts.transpose()
                return Network.from_counts(data.labels, counts, files=data.files)
            return read_edges(
                data, source=self.source, target=self.target, count=self.weight, directed=self.directed
            )

        self.settle(data=WeightTable.read(self.data, reader))

    def weigh(self, to: Binding) -> Weights:
        weights, counts = self.data.over(to.network.labels, "nodes", to), to.network.counts
        if weights.size == counts.size and np.array_equal(weights.on(counts), counts.values):
            to.reference = True
        return Listed(weights)


class from_matrix(FromTable):
    """Weights from a square matrix, read as `read_matrix` reads counts.

    Parameters
    ----------
    m : array, sparse matrix, table or path
        Rows are sources, and columns targets.
    labels : list, optional
        The node of each row. By default those in the matrix, or else 0 to n - 1.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> beliefs = tw.from_matrix(np.eye(3)[::-1], labels=["a", "b", "c"]).preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'c': 1.0, 'b': 0.0}
    """

    m: Any
    labels: Any = None

    def check(self) -> None:
        self.settle(m=WeightTable.read(self.m, lambda m: read_matrix(m, labels=self.labels)))
        if self.labels is not None:
            self.settle(labels=tuple(np.asarray(self.labels, dtype=object).tolist()))

    def weigh(self, to: Binding) -> Weights:
        network, table = to.network, self.m.table
        if self.labels is None and table.labels.equals(pa.array(np.arange(table.size))):
            unequal = not table.labels.equals(network.labels)
            if unequal and (network.complete or (locate(network.labels, table.labels) < 0).any()):
                raise TrailwiseError(
                    f"The matrix is {table.size:,} x {table.size:,} and labelled 0..{table.size - 1}, but "
                    f"the network has {counted(network.size, 'node')} "
                    f"({examples(network.labels[:4].to_pylist())}). "
                    "Say which node each row stands for with labels=."
                )
        return Listed(self.m.over(network.labels, "nodes", to))


def read_between(weights: Any) -> Network:
    """Weights between categories: a dict, rows of source, target and weight, or a labelled matrix."""
    if isinstance(weights, Mapping):
        rows: list[tuple[Any, ...]] = []
        for key, value in weights.items():
            if not isinstance(value, Mapping) and not (isinstance(key, tuple) and len(key) == 2):
                raise TrailwiseError(
                    f"Give weights as {{from: {{to: weight}}}}, not {shown(key)}: {shown(value)}."
                )
            rows += (
                [(key, *item) for item in value.items()] if isinstance(value, Mapping) else [(*key, value)]
            )
        return read_edges(pd.DataFrame(rows, columns=["source", "target", "weight"], dtype=object), count=2)
    try:
        return read_matrix(weights)
    except TrailwiseError as as_matrix:
        try:
            return read_edges(weights, count=2)
        except TrailwiseError as as_rows:
            raise TrailwiseError(
                f"As a matrix: {as_matrix} As rows of source, target and weight: {as_rows}"
            ) from None


class from_function(Recipe):
    """Weights from a Python function of two tables of nodes.

    Parameters
    ----------
    f : callable
        `f(source, target)` gets two aligned tables and returns one number a row. They have `label`, the
        attributes and, with links, `degree`, `in_degree` and `out_degree`. It is called on many pieces,
        perhaps from several threads.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "size": [2, 1, 3]})
    >>> beliefs = tw.from_function(lambda s, t: t["size"] > s["size"]).preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'c': 1.0, 'b': 0.0}
    """

    f: Callable[[pd.DataFrame, pd.DataFrame], Any]

    def check(self) -> None:
        if not callable(self.f):
            raise TrailwiseError(f"from_function takes a Python function, not {shown(self.f)}.")

    def weigh(self, to: Binding) -> Weights:
        measured = {name: one.measured() for name, one in to.network.attributes.items()}
        nodes = replace(to.network, attributes=measured).nodes
        nodes = nodes.astype({name: float for name, one in measured.items() if one.numerals})
        nodes = nodes.reset_index(drop="label" in nodes)
        for name in ("degree", "in_degree", "out_degree"):
            if to.network.links is not None and name not in nodes:
                nodes[name] = link_measure(to.network.links, name)
        return _Computed(self.f, nodes)


@dataclass(frozen=True, eq=False)
class _Computed(Weights):
    f: Callable[[pd.DataFrame, pd.DataFrame], Any]
    nodes: pd.DataFrame

    def at(self, rows: Index, targets: Index) -> Floats:
        rows, targets = np.broadcast_arrays(rows, targets)
        if not rows.size:
            return np.zeros(rows.shape)
        source, target = (self.nodes.take(end.ravel()).reset_index(drop=True) for end in (rows, targets))
        try:
            values = np.asarray(self.f(source, target), dtype=float)
        except Exception as error:
            raise TrailwiseError(
                f"The function raised {type(error).__name__}: {error}. It gets two tables with the columns "
                f"{examples(self.nodes.columns, 25)}, and must return numbers."
            ) from error
        if values.shape != (rows.size,):
            raise TrailwiseError(
                f"The function returned shape {values.shape} for {counted(rows.size, 'pair')}; the length "
                "must match. Return one weight a row."
            )
        if len(bad := np.flatnonzero(~(values >= 0) | np.isinf(values))):
            raise TrailwiseError(
                f"The function gave {values[bad[0]]} for the step {source['label'][bad[0]]} -> "
                f"{target['label'][bad[0]]}. Weights must be finite and not negative: use 0 where there is "
                "none."
            )
        return values.reshape(rows.shape)
