"""Every way to a log rising factorial, beside 150 digits of mpmath."""

import mpmath
import numpy as np
import pytest

from trailwise.stats.rising import log_rising

KS = np.array([0, 1, 300, 1e12, 1e100])
COUNTS = {
    "small": lambda rng, size: rng.integers(0, 12, size).astype(float),
    "heavy": lambda rng, size: np.floor(10 * (1 + rng.pareto(0.3, size))),
    "fractional": lambda rng, size: rng.lognormal(0, 4, size),
}


def exact(base, scales, counts, k):
    with mpmath.workdps(150):
        starts = [mpmath.mpf(base) + mpmath.mpf(k) * mpmath.mpf(scale) for scale in scales]
        return float(
            sum(mpmath.loggamma(a + t) - mpmath.loggamma(a) for a, t in zip(starts, counts, strict=True))
        )


@pytest.mark.parametrize("kind", COUNTS)
@pytest.mark.parametrize("base", [1e-40, 1e-30, 0.01, 1, 7.9, 1e6, 1e30])
def test_one_item(kind, base):
    rng = np.random.default_rng(0)
    for scale, count in zip(rng.random((12, 1)), COUNTS[kind](rng, (12, 1)), strict=True):
        expected = [exact(base, scale, count, k) for k in KS[:4]]
        assert log_rising(base, scale, count, KS[:4]) == pytest.approx(expected, rel=1e-13, abs=1e-13)


@pytest.mark.parametrize("ks", [KS[:3], KS[3:]])
@pytest.mark.parametrize("equal", [True, False])
def test_many_items_of_all_kinds(equal, ks):
    rng = np.random.default_rng(1)
    counts = np.concatenate([np.minimum(draw(rng, 100), 1e4) for draw in COUNTS.values()])
    scales = np.full(300, 0.1) if equal else rng.random(300) * (rng.random(300) < 0.6)
    order = rng.permutation(9000) % 300  # several blocks
    expected = [30 * exact(1, scales, counts, k) for k in ks]
    assert log_rising(1.0, scales[order], counts[order], ks) == pytest.approx(expected, rel=1e-13)
