"""A few repeats of each world in which a verdict could claim what is false, or miss what is true."""

import numpy as np
import pytest

from studies.calibrate import claims

LARGE = list(claims.SIZES)[-1]


def said(world):
    _, _, trial, linked = world
    return sum(bool(trial(claims.Site.of(np.random.default_rng(seed), LARGE, linked))) for seed in range(5))


def name(world):
    return f"{world[0]}: {world[1]}"


@pytest.mark.parametrize("world", claims.FALSE, ids=name)
def test_a_false_claim_is_rare(world):
    assert said(world) <= 1


@pytest.mark.parametrize("world", claims.TRUE, ids=name)
def test_a_true_claim_is_made(world):
    assert said(world) >= 4
