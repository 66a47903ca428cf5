"""Recipes about the way between two nodes: its cost, or its number of links."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from trailwise.core.arrays import Csr, Floats, Index
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.decay import Decay, Distances, Kernel, WholeRows
from trailwise.hypotheses.recipes.given import FromTable, WeightTable
from trailwise.io.readers.edges import read_edges
from trailwise.io.readers.matrices import read_matrix
from trailwise.network.network import Network
from trailwise.network.steps import codes_in, counts_in

_ZERO = 1e-300  # stands for a cost of 0, which a sparse matrix would not store


class cost(FromTable, Decay):
    """Decay with a given cost of each pair of nodes, such as minutes. A pair without one cannot be a step.

    Parameters
    ----------
    table : table, matrix or path
        Rows of source, target and cost, of which repeated ones take their mean; or a labelled matrix, in
        which 0 or an empty cell is no cost.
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
        False gives each row's cost to both directions.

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
        if (self.source, self.target, self.column) == (None, None, None):
            try:
                return read_matrix(data)
            except TrailwiseError:
                pass  # then it has rows, whose reader says what is wrong
        read = partial(read_edges, data, source=self.source, target=self.target, directed=self.directed)
        column = self.column
        if column is None:
            others = read(count=False).stored_steps.columns[3:]
            if len(others) != 1:
                raise TrailwiseError(f"Name the column of costs with column=. The table has {list(others)}.")
            column = others[0].removeprefix("input_")
        rows = read(count=column)
        parts = rows.stored_steps.parts
        sources, targets = (np.concatenate([codes_in(p, end) for p in parts]) for end in ("source", "target"))
        costs = np.maximum(np.concatenate([counts_in(part) for part in parts]), _ZERO)
        sums, times = (Csr.from_pairs(sources, targets, x, rows.counts.shape) for x in (costs, None))
        return Network.from_counts(
            rows.labels, sums.with_values(sums.values / times.values), files=rows.files
        )

    def distance_name(self) -> str:
        return "cost"

    def distances(self, to: Binding) -> Distances:
        return _Costs(self.table.over(to.network.labels, "nodes", to))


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
        graph.indptr = graph.indptr.astype(np.int32)  # csgraph takes no other
        search = partial(shortest_path, graph, method="D", unweighted=True)
        super().__init__(links.width, lambda rows: np.nan_to_num(search(indices=rows), posinf=np.nan))

    def least(self) -> float:
        return 1.0
