"""Seeded walkers that follow a hypothesis."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from trailwise.core.arguments import checked
from trailwise.core.arrays import CHUNK, Codes, Csr, Floats, Offsets, as_codes, offsets_of
from trailwise.core.errors import TrailwiseError, check_whole, counted
from trailwise.core.notes import Note
from trailwise.core.runtime import kernel, parallel, spans, working
from trailwise.hypotheses.contexts import STEP, Before
from trailwise.hypotheses.hypothesis import Hypothesis, Mixture
from trailwise.hypotheses.observations import Observations, Structure, resolve_structure
from trailwise.hypotheses.recipes.basic import uniform
from trailwise.hypotheses.recipes.by_step import back
from trailwise.hypotheses.recipes.numbers import toward
from trailwise.hypotheses.text import as_hypothesis
from trailwise.io.readers.trails import from_codes
from trailwise.methods import inputs
from trailwise.network.network import Network
from trailwise.simulate.draw_tables import DrawTable
from trailwise.simulate.with_history import walk_with_history

MAX_VISITS = 500_000_000
_STREAM = 0x77616C6B  # or the walks would repeat the numbers that others draw from the same seed


@checked
def even_odd(p: float) -> Hypothesis:
    """The CompTrails paper's walker, who wants an even node with some probability, and else an odd one.

    It takes any neighbour of that `type`, or any neighbour at all if there is none.

    Parameters
    ----------
    p : float
        The probability of an even node.

    Returns
    -------
    Hypothesis

    Examples
    --------
    >>> tw.simulate.even_odd(0.75)
    0.75 * toward(type, even) + 0.25 * toward(type, odd)
    """
    if not isinstance(p, Real) or not 0 <= p <= 1:
        raise TrailwiseError(f"p is the probability of an even node, from 0 to 1, not {p!r}.")
    return p * toward("type", "even") + (1 - p) * toward("type", "odd")


@checked
def walk(
    graph: Network,
    hypothesis: Hypothesis | str = "uniform()",
    *,
    visits: int = 5,
    starts: int | None = None,
    walks: int | None = None,
    structure: Structure = "auto",
    loops: bool = True,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Network:
    """Let walkers follow a hypothesis.

    Parameters
    ----------
    graph : Network
        The nodes, attributes and links. Its own steps are ignored.
    hypothesis : Hypothesis or str
        Where the walkers go. Each walk has a history of its own, with half-lives in steps.
    visits : int
        The nodes that a walk visits, one more than its steps. It stops at a dead end.
    starts : int, optional
        The walks from each node; 5 by default.
    walks : int, optional
        Instead of `starts`, this many walks in all, each from a random node.
    structure : {"auto", "none", "links"}
        The possible targets: all nodes, or the links. "auto" takes links if there are any.
    loops : bool
        False rules out self-steps.
    seed : int or None
        None draws one.
    threads : int, optional
        By default, all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, in a terminal or a notebook.

    Returns
    -------
    Network
        The nodes, attributes and links of `graph`, with the walks as its trails.

    Notes
    -----
    Each step is drawn from the belief that the methods score. Where a hypothesis is silent, the walker takes
    any possible target. A mixture chooses a part at each step. As such a part, `back()` takes any target on a
    first step, or where no link leads back. Walkers cannot follow `mixed` or `scent(goal=)`. With history, a
    walk has at most 20,000 visits, and its time grows with their square.

    A call makes at most 500 million visits, on a graph of at most 200 million links. Without links, each part
    of a hypothesis may give weight to at most 50 million pairs of nodes. Nodes that look alike to it count
    once, so `same` and `toward` work on large networks, while a wide `near` stops at about 7,000 nodes.

    Examples
    --------
    >>> tw.simulate.walk(tw.simulate.nodes(10), walks=100, visits=3).total
    200
    """
    if not isinstance(graph, Network):
        raise TrailwiseError(
            f"The graph is a {type(graph).__name__}, not a Network. Make one with simulate.barabasi_albert, "
            "simulate.nodes or a reader."
        )
    hypothesis, seed = as_hypothesis(hypothesis), inputs.resolve_seed(seed)
    visits = check_whole("visits", visits, 2)
    if starts is not None and walks is not None:
        raise TrailwiseError("Give starts (walks from each node) or walks (in all), not both.")
    each = check_whole("starts", 5 if starts is None else starts, 1)
    count = each * graph.size if walks is None else check_whole("walks", walks, 1)
    if count * visits > MAX_VISITS:
        raise TrailwiseError(
            f"That makes {counted(count * visits, 'visit')}; the limit is {MAX_VISITS:,}. Take fewer walks."
        )
    linked = resolve_structure(structure, {"graph": graph}) == "links"
    observations = Observations.of(graph, links=linked, loops=bool(loops))
    with working(threads, progress):
        observations = observations.for_rows(observations.choices.sources)
        walker = _walker(hypothesis, observations, visits)

        def chunk(span: slice) -> tuple[Codes, Offsets]:
            rng, numbers = (
                np.random.default_rng([seed, _STREAM, span.start]),
                np.arange(span.start, span.stop),
            )
            firsts = numbers // each if walks is None else rng.integers(graph.size, size=len(numbers))
            return walker(as_codes(firsts), rng)

        chunks = parallel(chunk, spans(count, 1 + CHUNK // visits), "Walking")
        nodes, lengths = map(np.concatenate, zip(*chunks, strict=True))
        kept = {"attributes": graph.attributes, "links": graph.links, "files": graph.files}
        network = from_codes(
            nodes, offsets_of(lengths), graph.labels, loops=observations.choices.loops, complete=True, **kept
        )
    if not network.counts.size:
        raise TrailwiseError("No walk could take a step. Check the links, or use structure='none'.")
    if short := int(np.count_nonzero(lengths < visits)):
        return network.with_notes(Note("walks_ended_early", walks=short))
    return network


def _walker(
    hypothesis: Hypothesis, observations: Observations, visits: int
) -> Callable[[Codes, np.random.Generator], tuple[Codes, Offsets]]:
    """From the first nodes of some walks to their visits and lengths."""
    loops, parts = observations.choices.loops, list(_parts(hypothesis))
    for _, part in parts:
        if not set(part.contexts) <= {STEP, Before(1)}:
            raise TrailwiseError(
                f"Walkers cannot follow {part!r}, since they have no goals or groups. Walk each group apart."
            )
    if all(part == back() or not part.contexts for _, part in parts):
        tables = _tables(hypothesis, observations)
        return lambda firsts, rng: _walk(firsts, visits, loops, rng, *tables)
    remembering = [(share, part.bind(observations)) for share, part in parts if part.contexts]
    others = Mixture(
        tuple((share, part) for share, part in parts if not part.contexts) or ((1.0, uniform()),)
    )
    both = [_tables(one, observations) for one in (others, uniform())]

    def step(rng: np.random.Generator, tables: Any, sources: Codes) -> Codes:
        nodes, lengths = _walk(sources, 2, loops, rng, *tables)
        return np.where(lengths == 2, nodes[np.cumsum(lengths) - 1], np.int32(-1))

    def with_history(firsts: Codes, rng: np.random.Generator) -> tuple[Codes, Offsets]:
        by_others, by_chance = (partial(step, rng, tables) for tables in both)
        return walk_with_history(observations, firsts, visits, remembering, by_others, by_chance, rng)

    return with_history


def _parts(hypothesis: Hypothesis, share: float = 1.0) -> Iterator[tuple[float, Hypothesis]]:
    if not isinstance(hypothesis, Mixture):
        yield share, hypothesis
    elif whole := sum(weight for weight, _ in hypothesis.terms):
        for weight, part in hypothesis.terms:
            yield from _parts(part, share * weight / whole) if weight else ()
    else:
        raise TrailwiseError(f"The shares of {hypothesis!r} sum to 0. Give some part a share above 0.")


def _tables(
    hypothesis: Hypothesis, observations: Observations
) -> tuple[Floats, Codes, Offsets, Codes, Codes, Floats, Offsets, Codes]:
    """The last arguments of `_walk`. Each part of a mixture keeps a table of its own, and so stays sparse."""
    parts = [(share, part) for share, part in _parts(hypothesis) if part != back()]
    tables = []
    for _, part in parts:
        tables.append(DrawTable.of(part.belief(observations)))
        if not tables[-1].weights.size and part != uniform():
            raise TrailwiseError(
                f"{part!r} gives no weight to any possible target. Check its attributes, and whether "
                "loops or links rule out what it favours."
            )
    tables.append(DrawTable.of(uniform().belief(observations)))
    bounds = np.cumsum([0.0, *(share for share, _ in parts)])[1:]
    if len(parts) == len(list(_parts(hypothesis))):
        bounds[-1] = 1.0  # rounding must leave nothing over for back()
    rows, pools = (offsets_of([getattr(t, name).height for t in tables]) for name in ("weights", "pools"))
    row_of = as_codes([table.row_of + first for table, first in zip(tables, rows, strict=False)])
    cells, members = (Csr.stacked([getattr(t, name) for t in tables]) for name in ("weights", "pools"))
    pool = as_codes(cells.columns + np.repeat(pools[:-1], [table.weights.size for table in tables]))
    if observations.choices.links is not None:  # every pool is one node
        pool, members = cells.columns, Csr.from_codes(np.empty(0, np.int32), 0)
    aliases = _alias(cells.offsets, pool, cells.values)
    return bounds, row_of, cells.offsets, pool, aliases, cells.values, members.offsets, members.columns


@kernel
def _alias(offsets: Offsets, pools: Codes, values: Floats) -> Codes:
    """Walker's alias method: a draw takes any cell of a row, and its alias unless it passes a test.

    Each weight in `values` is replaced by the chance of passing.
    """
    aliases = pools.copy()
    for row in range(len(offsets) - 1):
        low, end, total = offsets[row], offsets[row + 1], 0.0
        for p in range(low, end):
            total += values[p]
        for p in range(low, end):
            values[p] = values[p] / total * (end - low)
        donor = low
        for p in range(low, end):
            short = p if aliases[p] == pools[p] else end
            while short < end and values[short] < 1:
                while donor < end and values[donor] < 1:
                    donor += 1
                if donor == end:  # only rounding is left
                    break
                aliases[short] = pools[donor]
                values[donor] -= 1 - values[short]
                short = donor
    return aliases


@kernel
def _walk(
    firsts: Codes,
    visits: int,
    loops: bool,
    rng: np.random.Generator,
    bounds: Floats,
    row_of: Codes,
    offsets: Offsets,
    pools: Codes,
    aliases: Codes,
    passing: Floats,
    member_offsets: Offsets,
    members: Codes,
) -> tuple[Codes, Offsets]:
    """Each step draws a part of the mixture, then a pool, then one of its members.

    The share above the last of `bounds` goes back. The last table is uniform, for rows without weight.
    """
    nodes, lengths = np.empty(len(firsts) * visits, np.int32), np.empty(len(firsts), np.int64)
    size, last = 0, len(bounds)
    for w in range(len(firsts)):
        start, node = size, firsts[w]
        nodes[size] = node
        size += 1
        while size - start < visits:
            part, drawn = 0, rng.random()
            for bound in bounds:
                part += bound <= drawn
            target = nodes[size - 2] if part == last and size - start > 1 else -1
            row = row_of[part, node]
            if offsets[row] == offsets[row + 1]:
                row = row_of[last, node]
            low, length = offsets[row], offsets[row + 1] - offsets[row]
            if not length:
                break
            if target >= 0 and not len(members):  # the way back must be a link
                found = False
                for p in range(low, low + length):
                    found |= pools[p] == target
                target = target if found else -1
            if target < 0:
                drawn = rng.random() * length
                cell = low + int(drawn)
                target = pools[cell] if drawn - int(drawn) < passing[cell] else aliases[cell]
                if len(members):
                    first, count = member_offsets[target], member_offsets[target + 1] - member_offsets[target]
                    target = members[first + int(rng.random() * count)]
                    while target == node and not loops:
                        target = members[first + int(rng.random() * count)]
            nodes[size] = node = target
            size += 1
        lengths[w] = size - start
    return nodes[:size], lengths
