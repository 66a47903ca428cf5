"""Sums over pairs that share tags or words, beside the dense matrix."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import trailwise as tw
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.weights import base, forms, overlap
from trailwise.methods.favoured import Favoured


def tagged(size, seed):
    """Three tags are common, and may repeat as words. Some nodes have none, and some dwarf the others."""
    rng = np.random.default_rng(seed)
    tags = [
        [f"common{n}" for n, share in enumerate([0.95, 0.5, 0.3]) if rng.random() < share]
        * rng.integers(1, 3)
        + [f"rare{n}" for n in rng.integers(size // 2, size=rng.integers(3))]
        for _ in range(size)
    ]
    table = {"id": range(size), "tags": tags, "text": map(" ".join, tags), "size": rng.lognormal(0, 4, size)}
    return tw.read_paths([[*range(size), 0]]).with_nodes(pd.DataFrame(table))


@pytest.mark.parametrize("pattern_cost", [0, 0.5, 1e9], ids=["all common", "some", "none"])
@pytest.mark.parametrize("baseline", ["uniform()", "toward(size)"])
@pytest.mark.parametrize("text", ["same(tags)", "similar(text)", "different(tags)"])
@pytest.mark.parametrize("loops", [True, False])
def test_the_sums_equal_those_of_the_dense_matrix(monkeypatch, pattern_cost, baseline, text, loops):
    monkeypatch.setattr(overlap, "_PATTERN_COST", pattern_cost)
    monkeypatch.setattr(overlap, "_WORK", 500)
    planned = []

    def always(self, samples):
        planned.append(overlap.Overlap.of(self.left, self.holders, samples.rows))
        return planned[-1]

    monkeypatch.setattr(forms.Factored, "overlap", always)
    for seed in range(3):
        observations, nodes = Observations.of(tagged(80, seed), links=False, loops=loops), np.arange(80)
        chance, hypothesis = tw.parse(baseline).belief(observations), tw.parse(text)
        u = chance.probabilities.at(nodes[:, None], nodes[None, :]) * (loops | (nodes[:, None] != nodes))
        weights = hypothesis.belief(observations).weights.at(nodes[:, None], nodes[None, :]) * u
        belief, rows = hypothesis.belief(observations, chance), weights.any(axis=1)
        assert belief.zero_weight.tolist() == (~rows).tolist()
        b, u = weights[rows] / weights[rows].sum(axis=1, keepdims=True), u[rows]
        found, favoured = Favoured.of(belief), b > u * (1 + 1e-9)
        assert_allclose(found.chance[rows], (u * favoured).sum(axis=1), rtol=1e-9)
        assert_allclose(found.predicted[rows], (b * favoured).sum(axis=1), rtol=1e-9)
        assert_allclose(
            found.chi_square[rows], (b * b / np.where(u, u, 1)).sum(axis=1) - 1, rtol=1e-9, atol=1e-11
        )
    assert planned


@pytest.mark.parametrize("text", ["same(tags)", "similar(text)", "different(tags)"])
def test_a_tag_that_nearly_all_share_needs_no_sweep(monkeypatch, text):
    monkeypatch.setattr(base, "MAX_CELLS", 100_000)  # a sweep has millions
    assert tw.adherence(tagged(3000, 0), text).table["chance"].between(0, 1).all()
