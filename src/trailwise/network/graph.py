"""Measures of the link graph."""

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Offsets, as_codes, as_floats, ratio
from trailwise.core.runtime import kernel, parallel, spans

_DAMPING = 0.85


def out_degree(links: Csr) -> Floats:
    return links.lengths.astype(float)


def in_degree(links: Csr) -> Floats:
    return np.bincount(links.columns, minlength=links.width).astype(float)


def degree(links: Csr) -> Floats:
    return in_degree(links) + out_degree(links)


def pagerank(links: Csr) -> Floats:
    """A node without links jumps anywhere."""
    size, inward = links.height, links.to_scipy().T.tocsr()
    share, rank = ratio(_DAMPING, out_degree(links)), np.full(size, 1 / size)
    while True:
        passed = inward @ (rank * share)
        last, rank = rank, passed + (1 - passed.sum()) / size
        if np.abs(rank - last).sum() < 1e-12:
            return as_floats(rank)


def core(links: Csr) -> Floats:
    """The k-core number, with links taken as undirected and loops left out."""
    both = links + links.transpose()
    both = both.without_loops()
    return _peel(both.offsets, both.columns).astype(float)


def distances(links: Csr, starts: Codes, goals: Codes) -> Codes:
    """The fewest links from each start to its goal, or -1."""
    pairs, inverse = np.unique(starts.astype(np.int64) << 32 | goals.astype(np.uint32), return_inverse=True)
    known = (pairs >= 0) & (pairs.astype(np.int32) >= 0)
    origins, origin_of = np.unique(pairs[known] >> 32, return_inverse=True)
    ends = pairs[known].astype(np.int32)

    def search(batch: slice) -> Codes:
        asked = slice(*np.searchsorted(origin_of, [batch.start, batch.stop]))
        bits = np.int64(1) << (origin_of[asked] - batch.start)
        return _search(links.offsets, links.columns, as_codes(origins[batch]), bits, ends[asked])

    hops = np.full(len(pairs), -1, np.int32)
    hops[known] = np.concatenate(list(parallel(search, spans(len(origins), 64), "Shortest routes")))
    return hops[inverse]


@kernel
def _search(offsets: Offsets, targets: Codes, origins: Codes, bits: Offsets, goals: Codes) -> Codes:
    """Breadth-first from up to 64 origins at once, one bit each, until every goal is reached."""
    size = len(offsets) - 1
    seen, fresh, coming = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    layer, following = np.empty(size, np.int32), np.empty(size, np.int32)
    hops = np.empty(len(goals), np.int32)
    hops[:] = -1
    for bit in range(len(origins)):
        layer[bit] = origins[bit]
        seen[origins[bit]] = fresh[origins[bit]] = 1 << bit
    width, depth, left = len(origins), 0, len(goals)
    while width:
        for q in range(len(goals)):
            if hops[q] < 0 and seen[goals[q]] & bits[q]:
                hops[q] = depth
                left -= 1
        if not left:
            break
        added = 0
        for node in layer[:width]:
            for target in targets[offsets[node] : offsets[node + 1]]:
                new = fresh[node] & ~seen[target]
                if new:
                    if not coming[target]:
                        following[added] = target
                        added += 1
                    coming[target] |= new
                    seen[target] |= new
            fresh[node] = 0
        layer, following, fresh, coming = following, layer, coming, fresh
        width, depth = added, depth + 1
    return hops


@kernel
def _peel(offsets: Offsets, neighbours: Codes) -> Offsets:
    """Remove the nodes with at most k neighbours left, for k = 0, 1, ...; a node's core is its k."""
    size = len(offsets) - 1
    left, queue = np.empty(size, np.int64), np.empty(size, np.int64)
    for node in range(size):
        left[node] = offsets[node + 1] - offsets[node]
    head = tail = k = 0
    while tail < size:
        for node in range(size):
            if left[node] == k:
                queue[tail] = node
                tail += 1
        while head < tail:
            for other in neighbours[offsets[queue[head]] : offsets[queue[head] + 1]]:
                if left[other] > k:
                    left[other] -= 1
                    if left[other] == k:
                        queue[tail] = other
                        tail += 1
            head += 1
        k += 1
    return left
