"""Tiny and lopsided networks: `fit` and `evaluate` answer or refuse, and explain every empty cell."""

import contextlib

import numpy as np
import pandas as pd
import pytest

import trailwise as tw

IDEAS = ["same(kind)", "different(kind)", "higher(size)", "toward(size)", "toward(kind, 0)", "self_loop()"]
IDEAS += ["close(size)", "close(size, kernel=power)", "near(lat, lon, kernel=gaussian)", "central(lat, lon)"]
IDEAS += ["back()", "same(kind) * toward(size)", "near(lat, lon, 5)", "toward(degree)"]
REASONS = {"constant_term", "collinear_terms", "not_converged", "separation", "joint_separation"}


def case(seed):
    rng = np.random.default_rng(seed)
    n, trails = rng.choice([2, 3, 5, 12, 40]), rng.choice([1, 3, 15, 100])
    nodes = pd.DataFrame({"id": range(n), "kind": rng.integers(2, size=n), "size": rng.lognormal(0, 2, n)})
    nodes = nodes.assign(lat=50 + rng.random(n) ** 4, lon=8 + rng.random(n) / 10)
    if seed % 5 == 0:
        nodes.loc[0, ["size", "lat"]] = np.nan
    paths = rng.choice(
        n, (trails, rng.choice([2, 4, 30])), p=rng.dirichlet(np.full(n, rng.choice([0.3, 50])))
    )
    network = tw.read_paths(paths.tolist())
    if seed % 4 == 0:
        network = tw.read_edges(network.edges, directed=bool(seed % 8))
    network = network.with_nodes(nodes, complete=True)
    if seed % 3 == 0:
        network = network.with_links(pd.DataFrame(np.argwhere(rng.random((n, n)) < 0.6)))
    return network, rng.choice(IDEAS, rng.integers(1, 4), replace=False).tolist(), bool(rng.integers(4))


def codes(result):
    return {note.values["note"].code if note.code == "about" else note.code for note in result.notes}


def check(seed):
    network, ideas, popularity = case(seed)
    result = tw.fit(network, ideas, popularity=popularity)
    table = result.table
    finite = table[np.isfinite(table["estimate"])]
    assert len(finite) == len(table) or codes(result) & REASONS
    assert not ((finite["low"] > finite["estimate"]) | (finite["high"] < finite["estimate"])).any()
    assert finite["low"].notna().all() or any("interval" in note for note in result.notes)
    assert "nan" not in result.verdict
    assert (
        result.residuals["q"].between(0, 1).all()
        and np.isfinite(result.decay["observed"].to_numpy(float)).all()
    )
    assert np.isfinite(tw.evaluate(network, ideas, popularity=popularity, folds=2).table["bits"]).all()


@pytest.mark.slow
def test_every_answer_is_whole():
    answered = 0
    for seed in range(120):
        with contextlib.suppress(tw.TrailwiseError):
            check(seed)
            answered += 1
    assert answered > 50
