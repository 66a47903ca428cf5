"""Recipes about the way between two nodes: its cost, or its number of links."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, Floats, Index
from trailwise.core.errors import TrailwiseError, examples
from trailwise.core.notes import Note
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.decay import Decay, Distances, Kernel, WholeRows
from trailwise.hypotheses.recipes.given import FromTable, WeightTable
from trailwise.io.formats.matrices import holds_matrix
from trailwise.io.numbers import numbers_in
from trailwise.io.readers.matrices import read_matrix
from trailwise.io.roles import data_columns, find_ends, is_matrix
from trailwise.io.sources import read_table
from trailwise.io.table import Request, Table
from trailwise.io.typed import with_common_labels
from trailwise.network.labels import encode
from trailwise.network.network import Network

_ZERO = 1e-300  # stands for a cost of 0, which a sparse matrix would not store
_INFINITE = ["Inf", "inf", "Infinity"]
_GAPS = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", *_INFINITE]
_MOST_PAIRS = 0.9  # costs for a smaller share of the pairs are worth a note


class cost(FromTable, Decay):
    """Decay with a given cost of each pair of nodes, such as minutes. A pair without one cannot be a step.

    Parameters
    ----------
    table : table, matrix or path
        Rows of source, target and cost, of which repeated ones take their mean; or a labelled matrix. A
        pair has no cost if that is empty or infinite or, in a matrix, 0. Staying costs 0 unless it is given.
    scale : float, optional
        In the units of the costs. Estimated from the steps if left out.
    kernel : {"gaussian", "exponential", "power", "inverse", "within"}, optional
        As in `near`.
    exponent : float, optional
        Of the power kernel. Estimated from the steps if left out.
    source, target, column : str or int, optional
        The columns of the ends and of the cost. By default the ends are found as by `read_edges`, and the
        cost is the one other column.
    directed : bool
        False gives each cost to both directions.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]]).without_loops()
    >>> minutes = {"from": ["a", "a"], "to": ["b", "c"], "minutes": [10, 20]}
    >>> tw.cost(minutes, kernel="power", exponent=2).preview(walk, "a")["belief"].round(2).tolist()
    [0.8, 0.2]
    """

    table: Any
    scale: float | None = field(default=None, metadata={"positional": True})
    kernel: Kernel | None = None
    exponent: float | None = None
    source: str | int | None = None
    target: str | int | None = None
    column: str | int | None = None
    directed: bool = True

    def check(self) -> None:
        super().check()
        self.settle(table=WeightTable.read(self.table, self._read))

    def _read(self, data: Any) -> Network:
        bare = isinstance(data, np.ndarray) or holds_matrix(data)
        request = Request.of({"missing": _INFINITE}, [self.source, self.target, self.column])
        rows = None if bare else read_table(data, request)
        if rows is None or ((self.source, self.column) == (None, None) and is_matrix(rows)):
            matrix = _read_with_gaps(data, rows)
            labels, files, costs = matrix.labels, matrix.files, matrix.counts.values
            sources, targets = matrix.counts.rows, matrix.counts.columns
        else:
            labels, sources, targets, costs = self._from_rows(rows)
            files = rows.files
        if not self.directed:
            sources, targets = np.append(sources, targets), np.append(targets, sources)
            costs = np.tile(costs, 2)
        shape = (len(labels), len(labels))
        sums, times = (Csr.from_pairs(sources, targets, x, shape) for x in (np.maximum(costs, _ZERO), None))
        return Network.from_counts(labels, sums.with_values(sums.values / times.values), files=files)

    def _from_rows(self, rows: Table) -> tuple[pa.Array, Codes, Codes, Floats]:
        """The labels, and the source, target and cost of each row that has all three."""
        ends = [rows.name(end) for end in find_ends(rows, self.source, self.target)[:2]]
        others = [name for name in data_columns(rows) if name not in ends]
        if self.column is None and len(others) != 1:
            raise TrailwiseError(
                f"Beside its ends, {rows.title} has {examples(others, 8) or 'no column'}. Give it one column "
                "of costs, or name that with column=."
            )
        costs = numbers_in(rows, others[0] if self.column is None else self.column, amounts=True)
        if (costs < 0).any():
            place = rows.where(int(np.argmax(costs < 0)))
            raise TrailwiseError(f"The cost in {place} is negative. Leave it empty if there is no way.")
        (sources, targets), labels = with_common_labels([encode(rows[end]) for end in ends], rows)
        known = np.isfinite(costs) & (sources >= 0) & (targets >= 0)
        if not known.any():
            raise TrailwiseError(f"No row of {rows.title} has both ends and a cost. Check its columns.")
        return labels, sources[known], targets[known], costs[known]

    def distance_name(self) -> str:
        return "cost"

    def distances(self, to: Binding) -> Distances:
        network = to.network
        costs, links = self.table.over(network.labels, "nodes", to), network.links
        if links is None:
            share = float(np.sum(costs.rows != costs.columns)) / max(1, network.size * (network.size - 1))
        else:
            share = float(np.mean((costs.on(links) > 0) | (links.rows == links.columns)))
        if share < _MOST_PAIRS:
            to.notes.append(Note("costs_lack", share=share, what="pairs" if links is None else "links"))
        return _Costs(costs)


def _read_with_gaps(matrix: Any, rows: Table | None) -> Network:
    """NaN and infinity become 0, which a matrix does not store."""
    if isinstance(matrix, pd.DataFrame):
        return read_matrix(matrix.replace(np.inf, 0).fillna(0))
    if rows is not None:
        return read_matrix(matrix, missing=[word for word in _GAPS if word not in rows.names])
    return read_matrix(np.nan_to_num(matrix, posinf=0) if isinstance(matrix, np.ndarray) else matrix)


@dataclass(frozen=True, eq=False)
class _Costs(Distances):
    costs: Csr

    def at(self, rows: Index, targets: Index) -> Floats:
        values = self.costs.at(rows, targets)
        return np.where((values > 0) | (rows == targets), values, np.nan)

    def least(self) -> float:
        return float(
            self.costs.values.min(where=self.costs.values > 1e3 * _ZERO, initial=np.finfo(float).max)
        )


class hops(Decay):
    """Decay with the fewest links from the source to the target. Test it with `structure="none"`.

    Parameters
    ----------
    scale : float, optional
        In links. Estimated from the steps if left out.
    kernel : {"gaussian", "exponential", "power", "inverse", "within"}, optional
        As in `near`.
    exponent : float, optional
        Of the power kernel. Estimated from the steps if left out.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]]).without_loops().with_links([("a", "b"), ("b", "c")])
    >>> tw.hops(kernel="power", exponent=2).preview(walk, "a", structure="none")["belief"].round(2).tolist()
    [0.8, 0.2]
    """

    scale: float | None = field(default=None, metadata={"positional": True})
    kernel: Kernel | None = None
    exponent: float | None = None
    unit = "links"

    def distance_name(self) -> str:
        return "distance"

    def distances(self, to: Binding) -> Distances:
        return _Hops(to.links("hops()"))


class _Hops(WholeRows, Distances):
    def __init__(self, links: Csr) -> None:
        from scipy.sparse.csgraph import shortest_path

        graph = links.to_scipy()
        graph.indptr = graph.indptr.astype(np.int32)  # csgraph takes no other type
        graph.indices = links.columns
        search = partial(shortest_path, graph, method="D", unweighted=True)
        super().__init__(links.width, lambda rows: np.nan_to_num(search(indices=rows), posinf=np.nan))

    def least(self) -> float:
        return 1.0
