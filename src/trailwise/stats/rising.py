"""Logarithms of rising factorials a (a + 1) ... (a + t - 1), of which all evidence is made.

As lgamma(a + t) - lgamma(a) they cancel badly for large a. They are also slow: most counts are small, and
then multiplying the factors needs no logarithm at all.
"""

from math import lgamma, log, log1p

import numpy as np

from trailwise.core.arrays import CHUNK, Floats, Offsets, as_floats
from trailwise.core.runtime import kernel, parallel, spans

_LANES, _DEPTH = 32, 8  # running products side by side, and the factors each takes between rescalings
_ROUND = _LANES * _DEPTH
_BUFFER = 4 * _ROUND
_SMALL_COUNT = 96
_RANGE = 1e35  # no product of _DEPTH factors within this of 1 overflows


def log_rising(base: Floats | float, scale: Floats, counts: Floats, ks: Floats) -> Floats:
    """For each finite k, the sum over items of log rising(base + k scale, count)."""
    bases, counts, ks = map(as_floats, (np.atleast_1d(base), counts, ks))

    if len(counts) > _ROUND and _constant(bases) and _constant(scale):  # then equal counts are equal items
        small = counts.astype(np.int64)
        if small.max() <= len(counts) and (small == counts).all():
            distinct = np.flatnonzero(times := np.bincount(small))
            logs = each_log_rising(
                np.repeat(bases[0] + ks * scale[0], len(distinct)), np.tile(distinct, len(ks))
            )
            return np.asarray((logs.reshape(len(ks), len(distinct)) * times[distinct]).sum(axis=1))

    def chunk(span: slice) -> Floats:
        return _sums(bases[span] if len(bases) > 1 else bases, as_floats(scale[span]), counts[span], ks)

    return as_floats(np.sum(list(parallel(chunk, spans(len(counts), CHUNK), "Evidence")), axis=0))


def _constant(values: Floats) -> bool:
    return bool(values.strides == (0,) or ((values[:64] == values[0]).all() and values.min() == values.max()))


def each_log_rising(a: Floats, counts: Floats) -> Floats:
    return _each(as_floats(a), as_floats(counts))


@kernel
def _one(a: float, t: float) -> float:
    if a < 16:
        return lgamma(a + t) - lgamma(a)
    x, y = 1 / a, 1 / (a + t)  # Stirling's series, with the large terms cancelled by hand
    tail_x = x * (1 / 12 - x * x * (1 / 360 - x * x * (1 / 1260 - x * x / 1680)))
    tail_y = y * (1 / 12 - y * y * (1 / 360 - y * y * (1 / 1260 - y * y / 1680)))
    return (a - 0.5) * log1p(t * x) - t + t * log(a + t) + (tail_y - tail_x)


@kernel
def _each(a: Floats, counts: Floats) -> Floats:
    logs = np.empty(len(a), np.float64)
    for i in range(len(a)):
        logs[i] = _one(a[i], counts[i])
    return logs


@kernel
def _sums(bases: Floats, scales: Floats, counts: Floats, ks: Floats) -> Floats:
    sums, top = np.zeros(len(ks), np.float64), 0.0
    for k in ks:
        top = max(top, k)
    products, exponents = np.empty(len(ks) * _LANES, np.float64), np.zeros(len(ks) * _LANES, np.int64)
    products[:] = 1.0
    starts, slopes = np.empty(_BUFFER + _ROUND, np.float64), np.empty(_BUFFER + _ROUND, np.float64)
    item, each = 0, 1 if len(bases) > 1 else 0
    while item < len(counts):
        size = np.uint64(0)  # unsigned, so that indexing needs no test for a negative
        while item < len(counts) and size < _BUFFER - _SMALL_COUNT:
            base, scale, count = bases[item * each], scales[item], counts[item]
            item += 1
            whole = np.uint64(min(count, _SMALL_COUNT))
            if whole != count or base < 1 / _RANGE or base + top * scale > _RANGE:
                for q in range(len(ks)):
                    sums[q] += _one(base + ks[q] * scale, count)
                continue
            done = np.uint64(0)
            while done < whole:  # four at a time, perhaps too many: the next item overwrites them
                for m in range(4):
                    starts[size + done + np.uint64(m)] = base + float(np.int64(done) + m)
                    slopes[size + done + np.uint64(m)] = scale
                done += np.uint64(4)
            size += whole
        rounds = (np.int64(size) + _ROUND - 1) // _ROUND
        for p in range(np.int64(size), rounds * _ROUND):
            starts[p], slopes[p] = 1.0, 0.0
        for r in range(rounds):
            _multiply(starts[r * _ROUND :], slopes[r * _ROUND :], ks, products, exponents)
    for p in range(len(products)):
        sums[p // _LANES] += log(products[p]) + exponents[p] * log(2.0)
    return sums


@kernel
def _multiply(starts: Floats, slopes: Floats, ks: Floats, products: Floats, exponents: Offsets) -> None:
    """Take one round of factors into the products, and move their powers of two to `exponents`."""
    for q in range(len(ks)):
        k, lanes = ks[q], products[q * _LANES :]
        for lane in range(_LANES):
            product = lanes[lane]
            for d in range(_DEPTH):
                product *= starts[d * _LANES + lane] + k * slopes[d * _LANES + lane]
            lanes[lane] = product
    bits = products.view(np.int64)
    for p in range(len(bits)):
        exponents[p] += (bits[p] >> 52) - 1023
        bits[p] = bits[p] & ((1 << 52) - 1) | (1023 << 52)
