"""From visits in order to trails, and from trails to a network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from trailwise.core.arrays import Codes, Index, Mask, Offsets, as_codes, offsets_of
from trailwise.core.columns import as_text
from trailwise.core.errors import TrailwiseError
from trailwise.network.labels import encode, recoded
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, TRAIL_COLUMNS, Part, Steps
from trailwise.network.trails import Trails

RESERVED = (*EDGE_COLUMNS, *TRAIL_COLUMNS, "shortest")


def from_codes(nodes: ArrayLike, offsets: ArrayLike, labels: Any, **fields: Any) -> Network:
    """The network in which trail t visits `labels[nodes[offsets[t]:offsets[t + 1]]]`. Every label is a node.

    `fields` are those of `Network`. Attributes and links line up only if the labels are in its order already.
    """
    mapping, ordered = encode(labels)
    bounds = np.asarray(offsets, np.int64)
    filled = np.flatnonzero(np.diff(bounds))
    part = Trails(recoded(as_codes(nodes), mapping), np.append(bounds[filled], bounds[-1]), pa.array(filled))
    return Network(ordered, part.count(len(ordered)), trail_steps([part]), **fields)


def trail_steps(parts: Sequence[Part], others: Sequence[str] = ()) -> Steps:
    return Steps(tuple(parts), (*EDGE_COLUMNS, *others, *TRAIL_COLUMNS), unit="trail", trails=True)


def cut(nodes: Codes, offsets: Offsets, pauses: Mask | None = None) -> tuple[Mask | None, Offsets, Index]:
    """Cut trails at each empty visit, and before each that follows a pause.

    Gives the visits that stay (None for all), their trails' offsets, and the trail that each was cut from.
    """
    filled = np.flatnonzero(offsets[1:] > offsets[:-1])
    whole = nodes.min(initial=0) >= 0
    if whole and pauses is None:
        return None, np.append(offsets[filled], offsets[-1]), filled
    starts = np.zeros(len(nodes), bool) if pauses is None else pauses.copy()
    starts[offsets[filled]] = True
    known = nodes >= 0
    starts[1:] |= ~known[:-1]
    firsts = np.flatnonzero(starts & known)
    cut_from = np.searchsorted(offsets, firsts, "right") - 1
    if whole:
        return None, np.append(firsts, len(nodes)), cut_from
    return known, offsets_of(known)[np.append(firsts, len(nodes))], cut_from


def was_cut(cut_from: Index) -> bool:
    return bool((cut_from[1:] == cut_from[:-1]).any())


def session_labels(ids: pa.Array, cut_from: Index) -> pa.Array:
    """Labels such as "ann#2", for the second trail that was cut from "ann"."""
    numbers = np.arange(1, len(cut_from) + 1) - np.searchsorted(cut_from, cut_from)
    mark = pa.scalar("#", pa.large_string())
    return pc.binary_join_element_wise(as_text(ids).take(cut_from), as_text(pa.array(numbers)), mark)


def check_steps(network: Network, fix: str) -> Network:
    if not network.stored_steps.size:
        raise TrailwiseError(
            " ".join(["There are no steps: no trail has two visits in a row.", fix, *network.notes])
        )
    return network
