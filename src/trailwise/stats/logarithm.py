"""A logarithm for kernels: a loop that calls the C library's is not vectorised."""

from math import log

import numpy as np

from trailwise.core.runtime import kernel

FRACTION_BITS = 52  # of a float64


@kernel
def log_ratio(a: float, b: float, more: float) -> float:
    """log((a + more) / b), precise even near 0.

    With 2^e the power of two nearest the ratio, it is e log 2 + 2 atanh(s), where |s| < 0.21.
    """
    above, below = np.float64(a + more).view(np.int64), np.float64(b).view(np.int64)
    e = (above - below + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS
    b = np.int64(below + (e << FRACTION_BITS)).view(np.float64)
    s = ((a - b) + more) / (a + b + more)
    y = s * s
    high = 1 / 11 + y * (1 / 13 + y * (1 / 15 + y * (1 / 17 + y * (1 / 19))))
    atanh = s + s * y * (1 / 3 + y * (1 / 5 + y * (1 / 7 + y * (1 / 9 + y * high))))
    return float(e * log(2.0) + 2 * atanh)
