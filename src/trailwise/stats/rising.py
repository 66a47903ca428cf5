"""Logarithms of rising factorials a (a + 1) ... (a + t - 1), of which all evidence is made.

As lgamma(a + t) - lgamma(a) they cancel badly for large a, and they are slow. So the factors of small counts
are multiplied, with no logarithm at all, and other counts take Stirling's series in vector instructions.
"""

from math import lgamma, log, log1p

import numpy as np

from trailwise.core.arrays import CHUNK, Floats, Offsets, as_floats
from trailwise.core.runtime import kernel, parallel, spans, vector_kernel
from trailwise.stats.logarithm import FRACTION_BITS, log_ratio

_LANES, _DEPTH = 32, 8  # running products side by side, and the factors each takes between rescalings
_ROUND = _LANES * _DEPTH
_BLOCK = 2048  # items that are sorted by kind at a time, in the cache
_SMALL_COUNT = 8
_TALLIED = 2048  # whole counts below this are tallied, where items differ in nothing else
_RANGE = 1e35  # no product of _DEPTH factors within this of 1 overflows
_ONE = 1023 << FRACTION_BITS  # the bits of 1.0


def log_rising(base: Floats | float, scale: Floats, counts: Floats, ks: Floats) -> Floats:
    """For each finite k, the sum over items of log rising(base + k scale, count)."""
    bases, counts, ks = map(as_floats, (np.atleast_1d(base), counts, ks))
    sums = np.zeros(len(ks))
    if len(counts) > _ROUND and _constant(bases) and _constant(scale):  # then equal counts are equal items
        times, counts = _tally(counts)
        distinct = np.flatnonzero(times)
        logs = each_log_rising(np.repeat(bases[0] + ks * scale[0], len(distinct)), np.tile(distinct, len(ks)))
        sums += (logs.reshape(len(ks), len(distinct)) * times[distinct]).sum(axis=1)

    def chunk(span: slice) -> Floats:
        return _sums(bases[span] if len(bases) > 1 else bases, as_floats(scale[span]), counts[span], ks)

    return as_floats(sum(parallel(chunk, spans(len(counts), CHUNK), "Evidence"), sums))


def _constant(values: Floats) -> bool:
    return bool(values.strides == (0,) or ((values[:64] == values[0]).all() and values.min() == values.max()))


def each_log_rising(a: Floats, counts: Floats) -> Floats:
    return _each(as_floats(a), as_floats(counts))


@kernel
def _tally(counts: Floats) -> tuple[Offsets, Floats]:
    """How often each small whole count occurs, and the other counts."""
    times, others, size = np.zeros(_TALLIED, np.int64), np.empty(len(counts), np.float64), np.uint64(0)
    for count in counts:
        whole = np.int64(min(count, _TALLIED - 1))
        times[np.uint64(whole)] += whole == count
        others[size] = count
        size += np.uint64(whole != count)
    return times, others[:size]


@kernel
def _one(a: float, t: float) -> float:
    if a < 16:
        return lgamma(a + t) - lgamma(a)
    return _stirling(a, t, log1p(t / a), log(a + t))


@kernel
def _stirling(a: float, t: float, log_growth: float, log_end: float) -> float:
    """For a >= 8, from log((a + t) / a) and log(a + t), with the large terms cancelled by hand."""
    both = 1 / (a * (a + t))
    return (a - 0.5) * log_growth - t + t * log_end + (_tail(a * both) - _tail((a + t) * both))


@kernel
def _tail(x: float) -> float:
    """Stirling's series for lgamma(1 / x), after its leading terms."""
    y = x * x
    return x * (
        1 / 12 - y * (1 / 360 - y * (1 / 1260 - y * (1 / 1680 - y * (1 / 1188 - y * (691 / 360360)))))
    )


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
    products, exponents = np.ones(len(ks) * _LANES, np.float64), np.zeros(len(ks) * _LANES, np.int64)
    room = _BLOCK * _SMALL_COUNT + _ROUND
    starts, slopes = np.empty(room, np.float64), np.empty(room, np.float64)
    listed, scratch = np.empty((3, 2 * _BLOCK), np.float64), np.empty(_BLOCK, np.float64)
    each = np.uint64(len(bases) > 1)  # indices are unsigned, so that they need no test for a negative
    for first in range(0, len(counts), _BLOCK):
        factors, varying, fixed = np.uint64(0), np.uint64(0), np.uint64(_BLOCK)
        for item in range(np.uint64(first), np.uint64(min(first + _BLOCK, len(counts)))):
            base, scale, count = bases[item * each], scales[item], counts[item]
            whole = np.uint64(min(count, _SMALL_COUNT))
            if base < 1 / _RANGE or base + top * scale + count > _RANGE:
                for q in range(len(ks)):
                    sums[q] += _one(base + ks[q] * scale, count)
            elif whole == count:
                done = np.uint64(0)
                while done < whole:  # four at a time, perhaps too many: the next item overwrites them
                    for m in range(4):
                        starts[factors + done + np.uint64(m)] = base + float(np.int64(done) + m)
                        slopes[factors + done + np.uint64(m)] = scale
                    done += np.uint64(4)
                factors += whole
            else:
                place = varying if scale else fixed  # without a scale, one k serves for all
                listed[0, place], listed[1, place], listed[2, place] = base, scale, count
                varying, fixed = varying + np.uint64(scale != 0), fixed + np.uint64(scale == 0)
        end = (np.int64(factors) + _ROUND - 1) // _ROUND * _ROUND
        for p in range(np.int64(factors), end):
            starts[p], slopes[p] = 1.0, 0.0
        for p in range(0, end, _ROUND):
            _multiply(starts[p:], slopes[p:], ks, products, exponents)
        common = _series(listed, _BLOCK, int(fixed), 0.0, scratch)
        for q in range(len(ks)):
            sums[q] += common + _series(listed, 0, int(varying), ks[q], scratch)
    for p in range(len(products)):
        sums[p // _LANES] += log(products[p]) + exponents[p] * log(2.0)
    return sums


@kernel
def _series(listed: Floats, start: int, stop: int, k: float, scratch: Floats) -> float:
    """The sum over some listed items, by rising(a, t) = rising(a + 8, t) rising(a, 8) / rising(a + t, 8)."""
    bases, scales, counts = listed[0, start:stop], listed[1, start:stop], listed[2, start:stop]
    terms = scratch[: stop - start]
    for i in range(len(terms)):
        a, t = bases[i] + k * scales[i], counts[i]
        shift = log_ratio(_rising_8(a), _rising_8(a + t), 0.0)
        terms[i] = shift + _stirling(a + 8, t, log_ratio(a + 8, a + 8, t), log_ratio(a + 8, 1.0, t))
    return _total(terms)


@kernel
def _rising_8(a: float) -> float:
    x = a * (a + 7)  # the factors in pairs, from the outside in
    return x * (x + 6) * (x + 10) * (x + 12)


@vector_kernel
def _total(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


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
        exponents[p] += (bits[p] - _ONE) >> FRACTION_BITS
        bits[p] = bits[p] & ((1 << FRACTION_BITS) - 1) | _ONE
