import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytrails.hyptrails import MarkovChain
from scipy import sparse
from twin import Case, log_evidence, normalised

import trailwise as tw
from trailwise.core.arrays import Csr
from trailwise.methods.rank.roulette import chips


def symmetric(upper):
    matrix = np.zeros((4, 4))
    matrix[np.triu_indices(4, 1)] = upper
    return matrix + matrix.T


def evidence(network, hypothesis, **options):
    table = tw.rank(network, {"h": hypothesis}, **options).table
    return table.loc[table["hypothesis"] == "h", "log_evidence"].to_numpy()


@pytest.mark.parametrize(
    ("model", "expected", "digits"),
    [
        ("local", [-68.810, -102.930, -72.728, -77.512], 3),
        ("global", [-56.914818, -87.722518, -59.801201, -65.015654], 6),
    ],
)
def test_janus_values(model, expected, digits):
    network = tw.read_matrix(symmetric([1, 2, 2, 6, 7, 26]), directed=False)
    given = [tw.from_matrix(symmetric(w)) for w in ([0.1] * 5 + [0.9], [2, 2, 3, 4, 6, 6])]
    result = tw.rank(network, [tw.observed(), tw.uniform(), *given], k=10, scale="cell", model=model)
    assert_allclose(result.table["log_evidence"], expected, atol=0.6 * 10**-digits, rtol=0)
    assert result.summary["reference"].tolist() == [False, False, False, True]
    assert "observed" not in result.verdict + str(result.order)


def test_published_roulette():
    weights = np.array([[0, 70, 30], [70, 0, 50], [30, 50, 0]])
    shares = Csr.from_matrix(weights / weights.sum(1, keepdims=True))
    placed = shares.with_values(chips(shares, np.full(3, 10.0), np.arange(6)))
    assert placed.to_scipy().toarray().tolist() == [[0, 7, 3], [6, 0, 4], [4, 6, 0]]
    network, hypothesis = (
        tw.read_matrix(np.array([[0, 15, 3], [11, 0, 5], [7, 3, 0]])),
        tw.from_matrix(weights),
    )
    assert_allclose(
        evidence(network, hypothesis, k=[0, 10], chips=True), [-34.341083, -29.227579], atol=1e-6, rtol=0
    )
    assert_allclose(evidence(network, hypothesis, k=10), -29.416358, atol=1e-6, rtol=0)


@pytest.mark.parametrize("scale", ["row", "cell", "matrix"])
def test_chips_equal_a_sort_by_remainder(scale):
    rng = np.random.default_rng(1)
    counts, weights = rng.poisson(2, (9, 9)), rng.random((9, 9))
    shares = weights.reshape(1, -1) if scale == "matrix" else weights
    pot = 3 * {"row": 1, "cell": 9, "matrix": 81}[scale]
    exact = pot * shares / shares.sum(1, keepdims=True)
    place = np.argsort(np.argsort(-(exact % 1), axis=1), axis=1)
    placed = np.floor(exact) + (place < pot - np.floor(exact).sum(1, keepdims=True))
    found = evidence(tw.read_matrix(counts), tw.from_matrix(weights), k=3, chips=True, scale=scale)
    assert_allclose(found, log_evidence(counts, 1 + placed.reshape(9, 9)))


def test_tied_chips_are_placed_by_the_seed():
    network = tw.read_matrix(np.random.default_rng(0).poisson(1, (30, 30)))
    found = [evidence(network, "uniform", k=10, chips=True, seed=seed)[0] for seed in (0, 0, 1)]
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize("seed", range(4))
def test_equals_pytrails(seed):
    rng = np.random.default_rng(seed)
    counts = sparse.random_array((300, 300), density=0.05, random_state=rng, format="csr")
    counts.data = np.ceil(1 / counts.data)
    weights = sparse.random_array((300, 300), density=0.2, random_state=rng, format="csr")
    belief, ks = sparse.csr_matrix(weights / weights.sum(1)[:, None]), [0, 1, 30, 1e4]
    expected = [MarkovChain.marginal_likelihood(sparse.csr_matrix(counts), belief * k) for k in ks]
    assert_allclose(evidence(tw.read_matrix(counts), tw.from_matrix(weights), k=ks), expected, rtol=1e-9)


@pytest.mark.parametrize("smoothing", [1, 1e-40])
@pytest.mark.parametrize("size", [1, 0.37, 50, 1e7])
def test_equals_mpmath_at_any_k(size, smoothing):
    rng = np.random.default_rng(2)
    counts, weights = rng.poisson(1.5, (7, 7)) * size, rng.random((7, 7)) * (rng.random((7, 7)) < 0.8)

    def exact(k):
        total = 0
        for t, w in zip(counts.tolist(), weights.tolist(), strict=True):
            a = [smoothing + mpmath.mpf(k) * x / mpmath.fsum(w) for x in w]
            total += sum(mpmath.log(mpmath.rf(*cell)) for cell in zip(a, t, strict=True))
            total -= mpmath.log(mpmath.rf(sum(a), mpmath.fsum(t)))
        return float(total)

    for ks in ([0, 0.5, 20, 1e3, 1e6, 1e9, 1e12, 1e15], [1e60]):
        with mpmath.workdps(120):
            expected = [exact(k) for k in ks]
        found = evidence(tw.read_matrix(counts), tw.from_matrix(weights), k=ks, smoothing=smoothing)
        assert_allclose(found, expected, rtol=1e-11)


@pytest.mark.parametrize("structure", ["none", "links"])
@pytest.mark.parametrize("scale", ["row", "cell", "matrix", "global"])
def test_every_scale_equals_the_twin(scale, structure):
    for seed in range(20):
        case, loops = Case.random(seed), bool(seed % 2)
        possible = case.possible(structure, loops)
        hypothesis, weights = case.recipe(possible, 1)
        (belief, silent), counts = normalised(weights, possible), case.counts * possible
        if silent[counts.any(1)].all():
            continue
        stake = belief * (possible.sum(1, keepdims=True) if scale == "cell" else 1)
        if scale in ("matrix", "global"):
            stake = possible.sum() * weights * possible / (weights * possible).sum()
        shape = (1, -1) if scale == "global" else counts.shape
        expected = log_evidence(counts.reshape(shape), ((0.5 + 7 * stake) * possible).reshape(shape))
        options = {"scale": "cell", "model": "global"} if scale == "global" else {"scale": scale}
        network = case.network if loops else case.network.without_loops()
        found = evidence(network, hypothesis, k=7, smoothing=0.5, structure=structure, **options)
        assert_allclose(found, expected, rtol=1e-9, err_msg=repr(hypothesis))


def test_an_undirected_loop_is_one_event_of_the_global_model():
    edges = pd.DataFrame({"source": [0, 0, 1], "target": [0, 1, 2], "count": [2, 3, 1]})
    network = tw.read_edges(edges, count="count", directed=False)
    expected = log_evidence(np.array([[2, 3, 0, 0, 1, 0]]), np.full((1, 6), 1 + 12 / 6))
    assert_allclose(evidence(network, "uniform", k=12, model="global"), expected)


@pytest.mark.parametrize("options", [{}, {"scale": "matrix"}, {"chips": True}])
def test_infinite_k_is_the_likelihood(options):
    network, weights = tw.read_matrix(np.array([[0, 3], [1, 1]])), np.array([[1, 3], [1, 1]])
    result = tw.rank(network, {"h": tw.from_matrix(weights), "stay": "self_loop"}, k=np.inf, **options)
    assert_allclose(result.table["log_evidence"], [3 * np.log(0.75) + 2 * np.log(0.5), -np.inf])
    assert any("rules out" in note for note in result.notes)
    assert not result.summary.isna().any(axis=None)


@pytest.fixture(scope="module")
def walk():
    rng = np.random.default_rng(3)
    kind = np.arange(60) % 3
    counts = rng.poisson(np.where(kind[:, None] == kind, 3, 0.5))
    return tw.read_matrix(counts).with_nodes(pd.DataFrame({"id": range(60), "kind": kind}))


def test_default_grid_summary_and_order(walk):
    result = tw.rank(walk, {"unlike": "different(kind)", "chance": "uniform", "like": "same(kind)"})
    assert result.summary["hypothesis"].tolist() == ["like", "chance", "unlike"]
    assert result.order == [("like", "chance"), ("like", "unlike"), ("chance", "unlike")]
    assert result.verdict.startswith('"like" explains the steps best')
    assert result.verdict.count("over chance") == 1
    curves = result.table.pivot(index="k", columns="hypothesis", values="log_evidence")
    assert curves.index[:4].tolist() == [0, 1, 3, 10]
    assert curves["like"].idxmax() == result.summary["best_k"][0] < curves.index[-1]
    mean = np.logaddexp.reduce(curves.iloc[1:].to_numpy()) - np.log(len(curves) - 1)
    given = tw.rank(walk, "same(kind)", k=result.settings["k"])
    assert_allclose(given.summary["log_bayes_factor"][0], mean[1] - mean[0])


def test_crossing_curves_are_not_ordered():
    network = tw.read_matrix(np.array([[0, 40, 3], [3, 0, 40], [40, 3, 0]]))
    sharp, soft = (tw.from_matrix(np.roll(np.eye(3), 1, 1) + blur) for blur in (0, 0.3))
    assert tw.rank(network, {"sharp": sharp, "soft": soft}, k=10).order == [("sharp", "soft")]
    assert tw.rank(network, {"sharp": sharp, "soft": soft}, k=[10, 1e9]).order == []


def test_many_self_steps_bring_in_self_loop():
    network = tw.read_paths([list("aaabbbcca")])
    assert tw.rank(network, "uniform").summary["hypothesis"].tolist() == ["self_loop()", "uniform()"]
    assert tw.rank(network.without_loops(), "uniform").summary["hypothesis"].tolist() == ["uniform()"]


def test_threads_do_not_change_the_numbers():
    rng = np.random.default_rng(0)
    network = tw.read_matrix(rng.poisson(0.5, (900, 900)))
    one, two = (evidence(network, "toward(label)", k=[1, 100], threads=threads) for threads in (1, 2))
    assert one.tolist() == two.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": -1}, "not -1"),
        ({"k": [1, np.nan]}, "not nan"),
        ({"k": []}, "values of k"),
        ({"scale": "rows"}, "Did you mean 'row'"),
        ({"smoothing": 0}, "smoothing"),
        ({"structure": "links"}, "with_links"),
        ({"structure": "observed"}, "Unknown structure"),
        ({"order": 2}, "needs trails"),
        ({"threads": 0}, "threads"),
        ({"chips": True, "model": "global"}, "chips=False"),
    ],
)
def test_bad_options(walk, options, message):
    with pytest.raises(tw.TrailwiseError, match=message):
        tw.rank(walk, "uniform", **options)


def test_bad_arguments(walk):
    for network, hypotheses, message in [
        (walk.where("count < 0"), "uniform", "no steps"),
        (np.eye(2), "uniform", "not a Network"),
        (walk, [], "No hypothesis"),
        (walk, np.eye(60), "from_matrix"),
        (walk.without_loops(), "self_loop", "no weight to any possible target"),
    ]:
        with pytest.raises(tw.TrailwiseError, match=message):
            tw.rank(network, hypotheses)


def test_a_winner_whose_evidence_only_falls_is_called_a_poor_fit():
    network = tw.read_matrix(500 * np.roll(np.eye(8), 1, 1))
    result = tw.rank(network, tw.from_matrix(1 + 0.2 * np.roll(np.eye(8), 1, 1)), k=[0, 100])
    assert result.summary["log_bayes_factor"][0] > 3
    assert "fits poorly" in result.verdict
