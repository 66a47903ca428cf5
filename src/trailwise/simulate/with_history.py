"""Walkers that remember. All take their next step together, each by the belief of its own past."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Offsets, as_codes, offsets_of
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.contexts import STEP
from trailwise.hypotheses.hypothesis import Bound
from trailwise.hypotheses.observations import Observations
from trailwise.io.readers.trails import trail_steps
from trailwise.network.trails import Trails

MAX_VISITS = 20_000  # of a walk, since every step looks at its history anew

Step = Callable[[Codes], Codes]  # from these nodes to the next, or to -1 at a dead end


def walk_with_history(
    graph: Observations,
    firsts: Codes,
    visits: int,
    remembering: Sequence[tuple[float, Bound]],
    others: Step,
    uniform: Step,
    rng: np.random.Generator,
) -> tuple[Codes, Offsets]:
    """The visits and the length of each walk. The `others` take the steps that no part remembering does."""
    if visits > MAX_VISITS:
        raise TrailwiseError(
            f"A walk with history has at most {MAX_VISITS:,} visits. Take more, shorter ones."
        )
    paths = np.full((len(firsts), visits), -1, np.int32)
    going = np.arange(len(firsts))
    paths[:, 0] = firsts
    bounds = np.cumsum([share for share, _ in remembering])
    for step in range(1, visits):
        here = paths[going, step - 1]
        parts = np.searchsorted(bounds, rng.random(len(going)), "right")
        targets = np.where(parts < len(bounds), uniform(here), others(here))
        for number, (_, part) in enumerate(remembering):
            if len(own := np.flatnonzero((parts == number) & (targets >= 0))):
                targets[own] = _drawn(graph, part, paths[going[own], :step], targets[own], rng)
        paths[going, step] = targets
        going = going[targets >= 0]
    return paths[paths >= 0], np.count_nonzero(paths >= 0, axis=1)


def _drawn(
    graph: Observations, part: Bound, paths: Codes, by_chance: Codes, rng: np.random.Generator
) -> Codes:
    """Each path's next node. It is scored as if it went on `by_chance`, as it does if none has weight."""
    count, length = paths.shape
    nodes = np.column_stack([paths, by_chance]).ravel()
    steps = trail_steps([Trails(nodes, offsets_of(np.full(count, length + 1)), pa.array(np.arange(count)))])
    network = replace(graph.network, stored_steps=steps).with_some_steps(
        np.arange(steps.size) % length == length - 1
    )
    contexts = dict.fromkeys([STEP, *part.hypothesis.contexts])
    scored = replace(graph, network=network, counts=network.counts, wanted_rows=None).given(list(contexts))
    belief = part.belief(scored)
    targets = by_chance.copy()
    if not len(rows := scored.rows[~belief.zero_weight[scored.rows]]):
        return targets
    for found, cells in belief.blocks(rows):
        ends = np.append(0, np.cumsum(cells.values))
        low, high = ends[cells.offsets[:-1]], ends[cells.offsets[1:]]
        places = np.searchsorted(ends, low + rng.random(len(found)) * (high - low), "right") - 1
        targets[scored.context[STEP][found]] = cells.columns[np.minimum(places, cells.offsets[1:] - 1)]
    return as_codes(targets)
