"""What a result rests on: the size of each network, and the line under the verdict."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Sized
from typing import Any, TypedDict

from trailwise.core.errors import counted
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.rivals import CHANCE
from trailwise.network.network import Network
from trailwise.stats.units import POOLS, counted_units


class Size(TypedDict):
    network: str
    definition: str  # the conditions of `where` and `split` that made it
    steps: float
    nodes: int
    units: int | None


def size_of(network: Network, name: Any = "", units: Iterable[int] = ()) -> Size:
    """`units` has those behind each of its intervals."""
    return Size(
        network=str(name),
        definition=" and ".join(network.conditions),
        steps=network.total,
        nodes=network.size,
        units=max(units, default=0) or None,
    )


def basis(
    sizes: Sequence[Size], units: Iterable[str | None] = (), allowed: str = "", exact: bool = False
) -> str:
    """Such as "40,000 steps among 90 nodes. Intervals allow for 2,500 users; each node has ...".

    Unless the numbers of units are `exact`, large ones are of pools.
    """
    steps, nodes = sum(size["steps"] for size in sizes), [size["nodes"] for size in sizes]
    said = f"{counted(round(steps, 2), 'step')} among {_from(nodes)}{counted(max(nodes), 'node')}"
    said += f", in {len(sizes):,} networks." if len(sizes) > 1 else "."
    clauses = [allowed] if allowed else []
    if (counts := [size["units"] for size in sizes if size["units"]]) and (kinds := set(units)):
        many = counted_units(max(counts), kinds.pop() if len(kinds) == 1 else None)
        many = f"over {many}" if max(counts) >= 0.6 * POOLS and not exact else f"{_from(counts)}{many}"
        each = " in each" if len(sizes) > 1 else ""
        clauses.insert(0, f"the 95% intervals treat {many}{each} as independent")
    text = "; ".join(clauses)
    return f"{said} {text[0].upper()}{text[1:]}." if text else said


def allowed_for(popularity: bool, hypotheses: Sized, baseline: Hypothesis = CHANCE) -> str:
    if not baseline.is_uniform:
        return f"only the baseline {baseline!r} is allowed for"
    if not popularity:
        return "the popularity of nodes is not allowed for"
    others = " and the other hypotheses are" if len(hypotheses) > 1 else " is"
    return f"each node's own popularity{others} allowed for"


def _from(counts: Sequence[int]) -> str:
    return f"{min(counts):,} to " if min(counts) < max(counts) else ""
