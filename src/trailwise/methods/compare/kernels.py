"""Sampling nodes and drawing steps. Each kernel does many runs of one network.

The inner loops index with unsigned numbers, which spares Numba a test for a negative index at every access.
"""

from math import log

import numpy as np
from numpy import uint64

from trailwise.core.arrays import Codes, Floats, Offsets
from trailwise.core.runtime import kernel
from trailwise.stats.draws import binomial, hypergeometric
from trailwise.stats.logarithm import log_ratio

_ROWS = 256  # that are scored at a time, in the cache
_URN = 4096  # the most steps of a row that are ever laid out one by one
_VECTOR = 16  # entries of the urn that one instruction writes


@kernel
def sample_nodes(
    offsets: Offsets, columns: Codes, hops: int, runs: int, size: int, rng: np.random.Generator
) -> Codes:
    """Distinct nodes for each run: a random seed, `hops` layers of its out-neighbours, then a new seed."""
    nodes = len(offsets) - 1
    chosen, taken = np.empty((runs, size), np.int32), np.zeros(nodes, np.bool_)
    found = np.empty(nodes + 1, np.int32)
    for run in range(runs):
        end = 0
        while end < size:
            seed = int(rng.random() * nodes)
            if taken[seed]:
                continue
            found[end], taken[seed] = seed, True
            start, end = end, end + 1
            for _ in range(hops):
                if end >= size:
                    break
                layer, start = start, end
                for node in found[layer:start]:
                    for p in range(uint64(offsets[node]), uint64(offsets[node + 1])):
                        found[end] = columns[p]  # without a branch: the next write replaces one already taken
                        end += not taken[uint64(columns[p])]
                        taken[uint64(columns[p])] = True
            for p in range(start, size if end > size else 0):  # a uniform subset of a layer that does not fit
                other = p + int(rng.random() * (end - p))
                found[p], found[other] = found[other], found[p]
        for p in range(end):
            taken[found[p]] = False
        for p in range(size):
            chosen[run, p] = found[p]
    return chosen


@kernel
def cut_out(
    offsets: Offsets, columns: Codes, counts: Floats, chosen: Codes
) -> tuple[Floats, Floats, Offsets, Offsets, Floats]:
    """The edges among each run's nodes, one row for each place in `chosen`.

    Returns each place's steps, its mass (how often its node was drawn; 0 for a repeat), and the rows as
    offsets into a list of edges and their counts. An edge to a node that was drawn twice is listed twice.
    """
    runs, size = chosen.shape
    copies, room = np.zeros(len(offsets) - 1, np.int16), 1
    steps, mass = np.empty((runs, size), np.float64), np.empty((runs, size), np.float64)
    most = np.zeros(runs, np.int64)
    for run in range(runs):
        cells = 0
        for node in chosen[run]:
            copies[node] += 1
            cells += offsets[node + 1] - offsets[node]
        for p in range(size):
            mass[run, p], most[run] = copies[chosen[run, p]], max(most[run], copies[chosen[run, p]])
            copies[chosen[run, p]] = 0
        room += min(cells * most[run], size * size)
    starts, edges, end = np.zeros(runs * size + 1, np.int64), np.empty(room, np.int64), 0
    for run in range(runs):
        for node in chosen[run]:
            copies[node] += 1
        for p in range(size):
            node, total = chosen[run, p], 0.0
            if most[run] == 1:
                for place in range(uint64(offsets[node]), uint64(offsets[node + 1])):
                    edges[uint64(end)] = place
                    end += copies[uint64(columns[place])]
                    total += counts[place] * copies[uint64(columns[place])]
            else:
                for edge in range(offsets[node], offsets[node + 1]):
                    for _ in range(copies[columns[edge]]):
                        edges[end] = edge
                        end += 1
                        total += counts[edge]
            steps[run, p], starts[run * size + p + 1] = total, end
        for node in chosen[run]:
            copies[node] = 0
    kept = np.empty(end, np.float64)
    for cell in range(uint64(end)):
        kept[cell] = counts[uint64(edges[cell])]
    return steps, mass, starts, edges[:end], kept


@kernel
def draw_steps(
    starts: Offsets,
    ends: Offsets,
    counts: Floats,
    steps: Floats,
    quotas: Floats,
    replace: bool,
    rng: np.random.Generator,
) -> None:
    """Draw `quotas[r]` of the `steps[r]` steps in `counts[starts[r]:ends[r]]`, and leave those there."""
    urn = np.empty(_URN + _VECTOR, np.uint16)
    for r in range(len(quotas)):
        left, wanted = steps[r], quotas[r]
        if wanted == left and not replace:
            continue
        low, high = uint64(starts[r]), uint64(ends[r])
        if not replace and left <= min(_URN, 24 * (ends[r] - starts[r])):
            # Small counts: lay the steps out, and pick those that stay or those that go, whichever are fewer.
            size, stay = 0, wanted < left / 2
            for cell in range(low, high):
                filled, size = size, size + int(counts[cell])
                while filled < size:
                    for m in range(uint64(_VECTOR)):  # perhaps too many: the next cell overwrites them
                        urn[uint64(filled) + m] = cell - low
                    filled += _VECTOR
                counts[cell] *= not stay
            for last in range(size - 1, size - 1 - int(min(wanted, left - wanted)), -1):
                pick = uint64(int(rng.random() * (last + 1)))
                counts[low + urn[pick]] += 2 * stay - 1
                urn[pick] = urn[uint64(last)]
            continue
        for cell in range(low, high):
            count = counts[cell]
            if wanted == 0 or cell == high - uint64(1):
                got = wanted
            elif replace:
                got = binomial(wanted, count / max(left, count), rng)
            elif min(count, wanted) <= 8:
                got, many = 0.0, max(count, wanted)
                for m in range(int(min(count, wanted))):
                    got += rng.random() * (left - m) < many - got
            else:
                got = hypergeometric(count, wanted, left, rng)
            counts[cell] = got
            left, wanted = left - count, wanted - got


@kernel
def divergences(
    starts: Offsets,
    ends: Offsets,
    edges: Offsets,
    drawn: Floats,
    quotas: Floats,
    beliefs: Floats,
    mass: Floats,
) -> Floats:
    """Each row's Jensen-Shannon divergence in bits, between the shares p of its draws and its belief q.

    That is 1 - sum(p log2((p + q) / p) + q log2((p + q) / q)) / 2, over the cells with both p and q.
    """
    found, bounds = np.empty(len(quotas), np.float64), np.zeros(_ROWS + 1, np.uint64)
    ps, qs = np.empty(0, np.float64), np.empty(0, np.float64)
    for first in range(0, len(quotas), _ROWS):
        end, height = uint64(0), min(_ROWS, len(quotas) - first)
        cells = 1
        for r in range(first, first + height):
            cells += ends[r] - starts[r]
        if cells > len(ps):
            ps, qs = np.empty(2 * cells, np.float64), np.empty(2 * cells, np.float64)
        for r in range(first, first + height):
            per_step, per_mass = 1 / quotas[r], 1 / mass[r] if mass[r] > 1e-300 else 0.0
            for cell in range(uint64(starts[r]), uint64(ends[r])):
                p, q = drawn[cell] * per_step, beliefs[uint64(edges[cell])] * per_mass
                ps[end], qs[end] = p, q
                end += uint64((p > 0) & (q > 1e-300))
            bounds[r - first + 1] = end
        for cell in range(end):  # a loop of its own, in vector instructions
            p, q = ps[cell], qs[cell]
            ps[cell] = p * log_ratio(p, p, q) + q * log_ratio(q, q, p)
        qs[0] = total = 0.0
        for cell in range(end):  # running sums spare each short row a loop, whose end would be mispredicted
            total += ps[cell]
            qs[cell + uint64(1)] = total
        for r in range(height):
            common = qs[bounds[r + 1]] - qs[bounds[r]]
            found[first + r] = min(max(1 - common / log(4.0), 0.0), 1.0)
    return found
