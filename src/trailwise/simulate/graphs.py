"""Networks without steps, for walkers to fill."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa

from trailwise.core.arguments import checked
from trailwise.core.arrays import Codes, Csr
from trailwise.core.errors import TrailwiseError, check_whole, counted
from trailwise.core.runtime import kernel
from trailwise.io.sources import read_table
from trailwise.io.table import Request
from trailwise.io.typed import labels_in
from trailwise.methods.inputs import resolve_seed
from trailwise.network.attribute import Attribute
from trailwise.network.network import Network

MAX_NODES = 100_000_000
MAX_LINKS = 200_000_000


@checked
def nodes(data: Any, *, id: str | int = 0, **table: Any) -> Network:
    """Make nodes without steps or links, for walkers to fill.

    Parameters
    ----------
    data : int, table or path
        A number of nodes, labelled from 0, or a node table.
    id : str or int
        The column of labels.
    **table
        The options of every table, such as `header`.

    Returns
    -------
    Network

    Examples
    --------
    >>> tw.simulate.nodes({"id": ["a", "b"], "size": [2, 1]}).nodes["size"].to_dict()
    {'a': 2, 'b': 1}
    """
    if isinstance(data, Number):
        return _blank(pa.array(np.arange(check_whole("The number of nodes", data, 1, MAX_NODES))))
    rows = read_table(data, Request.of(table, [id]))
    return _blank(labels_in(rows, rows.name(id))[1]).with_nodes(data, id=id, **table)


@checked
def barabasi_albert(
    n: int, m: int, *, types: Sequence[Any] = ("even", "odd"), seed: int | None = 0
) -> Network:
    """Grow a scale-free graph, with links both ways and no steps.

    It starts as a star of `m + 1` nodes. Each later node links to `m` earlier ones, chosen in proportion to
    their degree.

    Parameters
    ----------
    n : int
        The number of nodes.
    m : int
        The links that each new node makes.
    types : list
        The nodes take these in turn, as the attribute `type`.
    seed : int or None
        None draws one.

    Returns
    -------
    Network

    Examples
    --------
    >>> tw.simulate.barabasi_albert(10, 2)
    <Network: 10 nodes, 0 edges, 0 steps, 32 links, attributes 'type'>
    """
    n = check_whole("n", n, 2, MAX_NODES)
    m = check_whole("m", m, 1, n - 1)
    if (links := 2 * m * (n - m)) > MAX_LINKS:
        raise TrailwiseError(
            f"That makes {counted(links, 'link')}; the limit is {MAX_LINKS:,}. Lower n or m."
        )
    if isinstance(types, str) or not np.iterable(types) or not len(types):
        raise TrailwiseError(f"types must be a list of names, such as ['even', 'odd'], not {types!r}.")
    ends = _attach(n, m, np.random.default_rng([resolve_seed(seed), 1]))
    types = list(types)
    kinds = Attribute.from_rows(np.arange(len(types)), types, len(types))
    return replace(
        nodes(n),
        links=Csr.from_pairs(ends, ends.reshape(-1, 2)[:, ::-1].ravel(), None, (n, n)),
        attributes={"type": kinds.take(np.arange(n) % len(types))},
    )


def _blank(labels: pa.Array) -> Network:
    return Network.from_counts(labels, Csr.from_codes(np.full(len(labels), -1), len(labels)), complete=True)


@kernel
def _attach(n: int, m: int, rng: np.random.Generator) -> Codes:
    """Both ends of each link in turn. A node occurs as often as its degree, so any end is a fair pick."""
    ends, picked_by = np.zeros(2 * m * (n - m), np.int32), np.zeros(n, np.int32)
    for leaf in range(m):
        ends[2 * leaf] = leaf + 1
    size = 2 * m
    for node in range(m + 1, n):
        earlier = size
        while size < earlier + 2 * m:
            other = ends[int(rng.random() * earlier)]
            if picked_by[other] != node:
                picked_by[other] = node
                ends[size], ends[size + 1] = node, other
                size += 2
    return ends
