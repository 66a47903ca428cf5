"""Every question that a belief answers, against the dense twin."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from twin import Case, normalised

import trailwise as tw
from trailwise.core.runtime import working
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.weights import base
from trailwise.hypotheses.weights.base import Samples
from trailwise.methods.favoured import Favoured


def check(case, structure, loops, depth):
    possible = case.possible(structure, loops)
    observations = Observations.of(case.network, links=structure == "links", loops=loops)
    hypothesis, weights = case.recipe(possible, depth)
    belief, rows = hypothesis.belief(observations), observations.rows
    expected, silent = normalised(weights, possible)
    close = {"rtol": 1e-7, "atol": 1e-13, "err_msg": repr(hypothesis)}
    assert belief.zero_weight[rows].tolist() == silent[rows].tolist(), hypothesis
    assert_allclose(belief.edges, expected[observations.counts.rows, observations.counts.columns], **close)
    assert_allclose(belief.matrix(rows, 10**6).to_scipy().toarray()[rows], expected[rows], **close)

    targets = np.int32(case.rng.permutation(observations.choices.size)[: observations.choices.size // 2])
    mass = case.rng.integers(1, 3, len(targets)) * 1.0
    ask = Samples.one(rows, observations.choices.excluded[rows], targets, mass)
    assert_allclose(belief.probabilities.totals(ask), expected[np.ix_(rows, targets)] @ mass, **close)

    other, other_weights = case.recipe(possible, 0) if case.rng.random() < 0.5 else (tw.uniform(), 1.0)
    u = normalised(other_weights, possible)[0]
    b, silent = normalised(weights * u, possible)
    b[silent] = u[silent]
    on_top = hypothesis.belief(observations, other.belief(observations))
    favour, favoured = Favoured.of(on_top), b > u * (1 + 1e-9)
    close["err_msg"] += f" over {other!r}"
    assert_allclose(on_top.edges, b[observations.counts.rows, observations.counts.columns], **close)
    assert_allclose(favour.chance[rows], (u * favoured).sum(1)[rows], **close)
    assert_allclose(favour.predicted[rows], (b * favoured).sum(1)[rows], **close)
    spread = ((b - u) ** 2 / np.where(u > 0, u, 1)).sum(1)
    assert_allclose(favour.chi_square[rows], spread[rows], **close | {"atol": 1e-11})
    assert favour.edges.tolist() == favoured[observations.counts.rows, observations.counts.columns].tolist()
    if "<" not in repr(hypothesis):
        assert tw.parse(repr(hypothesis)) == hypothesis


@pytest.mark.parametrize("loops", [True, False])
@pytest.mark.parametrize("structure", ["none", "links"])
def test_random_recipes_equal_the_twin(structure, loops):
    for seed in range(40):
        case = Case.random(seed)
        for depth in (0, 0, 1, 2, 3):
            check(case, structure, loops, depth)


@pytest.mark.parametrize("loops", [True, False])
def test_sweeps_over_many_small_tiles_equal_the_twin(monkeypatch, loops):
    monkeypatch.setattr(base, "_TILE", 4)
    monkeypatch.setattr(base, "_TILE_ROWS", 2)
    monkeypatch.setattr(base, "_SMALL_SAMPLE", 0)
    for seed in range(100, 112):
        case = Case.random(seed, n=24)
        for depth in (0, 0, 0, 1, 1, 2):
            with working(threads=1):
                check(case, "none", loops, depth)


@pytest.mark.parametrize("kernel", ["within", "gaussian"])
def test_the_spatial_index_loses_no_pair(kernel):
    rng, n = np.random.default_rng(0), 2500
    lat, lon = np.radians(rng.uniform(-20, 20, n)), np.radians(rng.uniform(160, 200, n))
    table = pd.DataFrame({"id": range(n), "lat": np.degrees(lat), "lon": np.degrees(lon)})
    table.loc[7, "lat"] = np.nan
    network = tw.read_paths([range(n)]).with_nodes(table)
    km = {"within": 150, "gaussian": 20}[kernel]
    belief = tw.near("lat", "lon", km, kernel).belief(Observations.of(network, links=False, loops=False))
    assert belief.weights.locality() is not None
    h = (
        np.sin((lat - lat[:, None]) / 2) ** 2
        + np.outer(np.cos(lat), np.cos(lat)) * np.sin((lon - lon[:, None]) / 2) ** 2
    )
    x = 2 * 6371.0088 * np.arcsin(np.sqrt(h)) / km
    weights = (x <= 1) * 1.0 if kernel == "within" else np.exp(-x * x / 2)
    weights[7] = weights[:, 7] = weights[np.diag_indices(n)] = 0
    assert_allclose(belief.totals[:-1], weights.sum(1)[:-1], rtol=1e-8)


def test_a_sweep_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(base, "MAX_CELLS", 1000)
    with pytest.raises(tw.TrailwiseError, match="pairs of nodes; the limit"):
        tw.rank(tw.read_paths([range(100)]), tw.from_function(lambda s, t: t["label"]))
