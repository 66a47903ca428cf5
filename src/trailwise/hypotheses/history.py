"""What came before each step: the visits in order, and when each pair of nodes occurred.

In trails the history is the person's, and in timed edges everyone's. It is that of all the steps that were
read, whichever of them `where` or `split` has chosen.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, Offsets, as_codes
from trailwise.core.errors import TrailwiseError
from trailwise.core.ordering import group_rows
from trailwise.network.labels import encode
from trailwise.network.network import Network
from trailwise.network.steps import Part, Steps, counts_in
from trailwise.network.unfiltered import unfiltered

# The parts of a split share their history, and so do the folds of `evaluate`.
_known: WeakKeyDictionary[Part, dict[tuple[bool, int], History]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Owner o has the pairs `offsets[o]:offsets[o + 1]`, sorted by their `nodes`. Pair p occurred at the
    ranks `ranks[starts[p]:starts[p + 1]]`, which ascend."""

    offsets: Offsets
    nodes: Codes
    starts: Offsets
    ranks: Codes
    counts: Floats | None  # of each occurrence, unless each is one

    @classmethod
    def of(cls, history: History, owners: Codes, nodes: Codes, height: int) -> Occurrences:
        """Of all visits but those whose owner or node is -1."""
        visits = history.in_order[group_rows(nodes[history.in_order], history.size)[0]]
        by_owner, bounds = group_rows(owners[visits], height)
        visits = visits[by_owner]
        opens = np.diff(nodes[visits], prepend=np.int32(-1)) != 0
        opens[bounds[bounds < len(visits)]] = True
        starts = np.flatnonzero(opens)
        offsets = np.searchsorted(starts, bounds)
        distinct = nodes[visits[starts]]
        counts = None if history.counts is None else history.counts[visits]
        return cls(offsets, distinct, np.append(starts, len(visits)), history.rank[visits], counts)

    @cached_property
    def firsts(self) -> tuple[Offsets, Codes, Codes]:
        """The pairs, with the rank at which each first occurred."""
        return self.offsets, self.nodes, self.ranks[self.starts[:-1]]


@dataclass(frozen=True, eq=False)
class History:
    """Each step ends in a visit to its target, and a trail opens with one more, which has no source.

    A visit knows those of its person that have a lower `rank`.
    """

    size: int  # the number of nodes
    sources: Codes  # by visit; -1 for none
    nodes: Codes
    persons: Codes | None  # None in timed edges
    counts: Floats | None  # how many timed edges each stands for, unless each is one
    times: Floats | None
    dated: bool  # whether the times are seconds
    rank: Codes
    in_order: Codes  # the visits by person, and then by rank
    visit_of: Codes  # by step. A self-step that is left out has the visit that it stays at

    @classmethod
    def of(cls, network: Network, loops: bool) -> tuple[History, Codes]:
        """The history, with self-steps or without, and the visit that each of the network's steps ends in."""
        if not network.stored_steps.trails and network.stored_steps.time is None:
            raise TrailwiseError(
                "History needs steps in order, and this network has none. Read trails with read_events or "
                "read_paths, or give read_edges the column of times with time=."
            )
        whole, places = unfiltered(network.stored_steps)
        known = _known.setdefault(whole.parts[0], {})
        key = (loops, network.size)
        if key not in known:
            known[key] = (cls._of_trails if whole.trails else cls._of_edges)(whole, network.size, loops)
        return known[key], known[key].visit_of[places]

    @classmethod
    def _of_edges(cls, steps: Steps, size: int, loops: bool) -> History:
        sources, targets = steps.codes("source"), steps.codes("target")
        counts = np.concatenate([counts_in(part) for part in steps.parts])
        times = steps.times()
        sources = np.where((counts > 0) & (loops | (sources != targets)), sources, np.int32(-1))
        order = as_codes(np.argsort(times, kind="stable"))
        rank = _ranks(order, np.diff(times[order], prepend=np.nan) != 0)
        amounts = None if (counts == 1).all() else counts
        each = np.arange(len(rank), dtype=np.int32)
        return cls(size, sources, targets, None, amounts, times, steps.dated, rank, order, each)

    @classmethod
    def _of_trails(cls, steps: Steps, size: int, loops: bool) -> History:
        sources, targets = steps.codes("source"), steps.codes("target")
        positions = np.concatenate([part.column("position").to_numpy() for part in steps.parts])
        trails = _codes_of(steps, "trail")
        opens = np.diff(trails, prepend=np.int32(-1)) != 0
        # An abstraction has a step once for each pair of categories, and those copies are at one moment.
        copies = ~opens & (np.diff(positions, prepend=0) == 0)
        opens[1:] |= (sources[1:] != targets[:-1]) & ~copies[1:]  # as after the back button
        moves = loops | (sources != targets)
        visit_of = as_codes(np.cumsum(opens.astype(np.int32) + moves) - 1)
        openings, arrivals = (visit_of - moves)[opens], visit_of[moves]

        def by_visit(at_source: NDArray[Any], at_target: NDArray[Any]) -> NDArray[Any]:
            values = np.empty(visit_of[-1] + 1, at_target.dtype)
            values[openings], values[arrivals] = at_source[opens], at_target[moves]
            return values

        persons = np.zeros_like(trails) if steps.one_person else trails
        if steps.persons:
            persons = _codes_of(steps, steps.persons[0])
        persons = np.where(persons < 0, persons.max() + 1 + trails, persons)  # then the trail stands alone
        persons, trails = by_visit(persons, persons), by_visit(trails, trails)
        times = None if steps.time is None else by_visit(steps.times("source"), steps.times("target"))
        order = group_rows(persons, int(persons.max()) + 1)[0]
        later = ~by_visit(np.zeros_like(copies), copies)[order]
        if times is not None:
            another = np.diff(persons[order], prepend=np.int32(-1)) != 0
            if ((np.diff(times[order]) < 0) & ~another[1:]).any():
                resorted = np.lexsort((times[order], persons[order]))
                order, later = order[resorted], later[resorted]
            later &= ~_unordered(another | (np.diff(times[order], prepend=np.nan) != 0), trails[order])
        visits = by_visit(np.full_like(sources, -1), sources), by_visit(sources, targets)
        return cls(size, *visits, persons, None, times, steps.dated, _ranks(order, later), order, visit_of)

    @cached_property
    def visited(self) -> Occurrences:
        """From each person to the nodes that they have been at."""
        assert self.persons is not None
        return Occurrences.of(self, self.persons, self.nodes, int(self.persons.max()) + 1)

    @cached_property
    def forward(self) -> Occurrences:
        """From each place to the targets of its steps."""
        return Occurrences.of(self, self.source_places, self.nodes, self._places)

    @cached_property
    def backward(self) -> Occurrences:
        """From each place to the sources of the steps to it."""
        places = self.nodes if self.persons is None else self.place(self.persons, self.nodes)
        return Occurrences.of(self, places, self.sources, self._places)

    def place(self, persons: Index, nodes: Codes) -> Codes:
        """A place is a node of one person's: a pair of `visited`, or -1. In timed edges it is the node."""
        pairs = Csr(self.visited.offsets, self.visited.nodes, np.empty(0), self.size)
        return as_codes(pairs.find(persons, nodes))

    @cached_property
    def source_places(self) -> Codes:
        return self.sources if self.persons is None else self.place(self.persons, self.sources)

    @cached_property
    def onward(self) -> Codes:
        """The place that each pair of `forward` leads to."""
        if self.persons is None:
            return self.forward.nodes
        persons = np.repeat(np.arange(len(self.visited.offsets) - 1), np.diff(self.visited.offsets))
        return self.place(np.repeat(persons, np.diff(self.forward.offsets)), self.forward.nodes)

    def clock(self, in_time: bool) -> Floats:
        """By rank: the time, or the number of visits so far."""
        if in_time and self.times is not None:
            return self.times[self.in_order]
        return np.arange(len(self.rank), dtype=float)

    def pause_and_span(self, in_time: bool) -> tuple[float, float]:
        """The lower quartile of the pauses between a person's visits, and the longest of their histories."""
        clock = self.clock(in_time)
        persons = np.zeros(len(clock), np.int32) if self.persons is None else self.persons[self.in_order]
        firsts = np.flatnonzero(np.diff(persons, prepend=-1))
        pauses = np.diff(clock)[persons[1:] == persons[:-1]]
        if not pauses.any():
            return 1.0, 1.0
        spans = np.maximum.reduceat(clock, firsts) - clock[firsts]
        return float(np.quantile(pauses[pauses > 0], 0.25)), float(spans.max())

    @property
    def _places(self) -> int:
        return self.size if self.persons is None else len(self.visited.nodes)


def _codes_of(steps: Steps, column: str) -> Codes:
    return encode(pa.chunked_array([part.column(column) for part in steps.parts]))[0]


def _unordered(moments: Mask, trails: Codes) -> Mask:
    """The visits that follow another at one moment, where that moment has visits of several trails.

    Within a trail the order of visits is known, even if their times are tied. Between trails it is not.
    """
    moment_of = np.cumsum(moments) - 1
    several = np.zeros(moment_of[-1] + 1, bool)
    several[moment_of[1:][~moments[1:] & (trails[1:] != trails[:-1])]] = True
    return np.asarray(several[moment_of] & ~moments)


def _ranks(order: Codes, later: Mask) -> Codes:
    """Each visit's place in the order or, unless it is `later` than the one before, the same as that."""
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.maximum.accumulate(np.arange(len(order), dtype=np.int32) * later)
    return ranks
