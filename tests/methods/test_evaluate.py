"""`evaluate` against scores worked out by hand, and against leaks from the test steps."""

import numpy as np
import pytest
from choices import IDEAS, World
from scipy.special import gammaln

import trailwise as tw
from trailwise.methods.evaluate.folds import Folds


def scores(result):
    return result.table.set_index("model")


def test_the_scores_are_those_of_the_predictions():
    world = World(0, steps=9000)
    training, test = world.counts, world.rng.multinomial(100, world.p)
    found = scores(tw.evaluate(world.network(), {"gravity": IDEAS}, test=world.network(test)))
    model, p = tw.fit(world.network(), IDEAS), np.zeros((30, 30))
    for node in range(30):
        predicted = model.predict(node)
        p[node, predicted["target"]] = predicted["probability"]

    def chain(prior):
        def evidence(c):
            cells = gammaln(training + c * prior + 1e-30) - gammaln(c * prior + 1e-30)
            return cells.sum() + (gammaln(c) - gammaln(c + training.sum(1))).sum()

        c = max(10 ** np.arange(-2, 8.1, 0.25), key=evidence)
        return (training + c * prior) / (training.sum(1, keepdims=True) + c)

    chance = world.possible / 29
    for name, q in {
        "gravity": p,
        "chance": chance,
        "Markov chain": chain(chance),
        "chain with gravity": chain(p),
    }.items():
        best = q >= q.max(1, keepdims=True) * (1 - 1e-9)
        assert found.loc[name, "bits"] == pytest.approx(-(test * np.log2(q + np.eye(30))).sum() / 3000)
        assert found.loc[name, "cpc"] == pytest.approx(np.minimum(test, 100 * q).sum() / 3000)
        assert found.loc[name, "hit_rate"] == pytest.approx(((test * best).sum(1) / best.sum(1)).sum() / 3000)
    assert found.loc["chance", "behind"] == pytest.approx(np.log2(29) - found["bits"].min())


@pytest.mark.parametrize("shape", ["users", "one trail", "counts", "undirected"])
def test_on_noise_nothing_beats_chance(shape):
    """Thin data on many nodes, where any leak would help."""
    nodes = tw.simulate.nodes({"id": range(200), "kind": np.arange(200) % 7})
    walks = tw.simulate.walk(
        nodes, loops=False, **({"walks": 1, "visits": 1500} if shape == "one trail" else {"walks": 400})
    )
    if shape in ("counts", "undirected"):
        pairs = np.random.default_rng(0).integers(200, size=(1500, 2)).tolist()
        walks = tw.read_edges(pairs, directed=shape == "counts").with_nodes(nodes.nodes, complete=True)
    result = tw.evaluate(walks, {"kind": "same(kind)"})
    assert result.settings["split"] == {"users": "units", "one trail": "time"}.get(shape, "steps")
    assert scores(result).loc["chance", "behind"] < 0.003 and "better than" not in result.verdict


@pytest.mark.parametrize("directed", [True, False])
def test_random_folds_share_out_every_step(directed):
    network = tw.read_edges(
        [("a", "b", 7.5), ("b", "c", 0.25), ("c", "c", 3), ("c", "a", 40)], count=2, directed=directed
    )
    tests = []
    for training, test in Folds.of(network, "source", 3, 0).pairs:
        assert np.allclose((training.counts + test.counts).values, network.counts.values)
        tests.append(test.counts.to_scipy().toarray())
        assert directed or (tests[-1] == tests[-1].T).all()
    assert np.allclose(sum(tests), network.counts.to_scipy().toarray())


def test_the_true_model_wins_and_the_verdict_says_so():
    result = tw.evaluate(World(1, steps=6000).network(), {"kind": "same(kind)", "gravity": IDEAS})
    assert result.table["model"][0].endswith("gravity") and scores(result).loc["kind", "behind_low"] > 0
    assert '"gravity", the best' in result.verdict and 'better than "kind"' in result.verdict
    assert "guessing needs 4.86:" in result.verdict  # log2(29)


def test_a_test_network_may_have_new_nodes():
    world = World(2, steps=9000)
    edges = world.table().query("y > 0")[["i", "j", "y"]]
    training = tw.read_edges(edges.query("i > 0 and j > 0"), count="y").with_nodes(world.nodes)
    test = tw.read_edges(edges.query("j == 0"), count="y").with_nodes(world.nodes)
    result = tw.evaluate(training, {"gravity": IDEAS}, test=test)
    assert np.isfinite(result.table["bits"]).all() and f"{test.total:,} steps were held out" in result.basis
    assert "The test network: It has 1 node more" in " ".join(result.notes)


def test_what_could_leak_is_refused():
    network = World(3).network()
    with pytest.raises(tw.TrailwiseError, match="seen the test steps"):
        tw.evaluate(network, {"m": tw.fit(network, IDEAS).hypothesis})
    with pytest.raises(tw.TrailwiseError, match="built-in rival"):
        tw.evaluate(network, {"chance": IDEAS})
