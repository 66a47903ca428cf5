"""`rank` with groups of steps, goals and memory."""

from itertools import groupby, product

import numpy as np
import pandas as pd
import pytest
from history_twin import Log
from numpy.testing import assert_allclose
from twin import log_evidence

import trailwise as tw
from trailwise.methods.rank import soft

STAY_OR_SWITCH = {0: tw.self_loop(), 1: tw.different("label")}


def steps(sources, targets, **columns):
    return tw.read_edges(pd.DataFrame({"source": sources, "target": targets, **columns}))


def first(network, hypothesis, **options):
    return tw.rank(network, hypothesis, **options).table.iloc[0]


def test_check_values():
    g = np.array([0.9, 0.8, 0.3, 0.1, 0.4, 0.7])
    network = steps([0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 0, 1], stay=g, switch=1 - g)
    found = first(network, tw.mixed(np.column_stack([g, 1 - g]), STAY_OR_SWITCH), k=10)
    assert_allclose(found["log_evidence"], -3.365633, atol=1e-6)
    text = "mixed([stay, switch], {switch: different(label), stay: self_loop()})"
    assert_allclose(first(network, text, k=10)["log_evidence"], -3.365633, atol=1e-6)


@pytest.mark.parametrize("exact", [True, False])
def test_a_thousand_soft_steps(monkeypatch, exact):
    if not exact:
        monkeypatch.setattr(soft, "EXACT_WORK", 0)
    g = np.repeat([0.8, 0.2], 500)
    hypothesis = tw.mixed(pd.DataFrame({0: g, 1: 1 - g}), STAY_OR_SWITCH)
    found = first(steps([0] * 1000, np.repeat([0, 1], 500)), hypothesis, k=100)
    assert abs(found["log_evidence"] + 334.52) < (0.005 if exact else 3 * found["se"])
    assert (found["se"] == 0) == exact and found["se"] < 0.1


@pytest.mark.parametrize("groups", [1, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_soft_groups_equal_enumeration(monkeypatch, seed, groups):
    rng = np.random.default_rng(seed)
    sources, targets = [0, 0, 0, 0, 1, 2], [*rng.integers(0, 3, 5), 1]
    g, beliefs = rng.dirichlet(np.ones(groups), 6), rng.dirichlet(np.ones(3), (groups, 3))
    g[0] = np.eye(groups)[0]
    priors = 1 + 5 * np.einsum("cd,dij->cij", g.T @ g / g.sum(0)[:, None], beliefs)
    total = 0
    for assignment in product(range(groups), repeat=6):
        counts = np.zeros((groups, 3, 3))
        np.add.at(counts, (assignment, sources, targets), 1)
        total += g[range(6), assignment].prod() * np.exp(sum(map(log_evidence, counts, priors)))
    hypothesis = tw.mixed(g, {c: tw.from_matrix(b) for c, b in enumerate(beliefs)})
    assert_allclose(
        first(steps(sources, targets), hypothesis, k=5)["log_evidence"], np.log(total), rtol=1e-11
    )
    monkeypatch.setattr(soft, "EXACT_WORK", 0)
    sampled = first(steps(sources, targets), hypothesis, k=5)
    assert abs(sampled["log_evidence"] - np.log(total)) <= 4 * sampled["se"] + 1e-9


@pytest.fixture(scope="module")
def trails():
    paths = np.random.default_rng(0).integers(0, 5, (80, 5))
    table = pd.DataFrame(
        {"id": range(5), "size": [1, 2, 3, 4, 5], "text": ["aa", "aa bb", "bb", "cc bb", "cc"]}
    )
    return paths, tw.read_paths(paths).with_nodes(table).where("source != target")


def test_hard_groups_add_and_are_judged_against_the_same_split(trails):
    network, ideas = trails[1], {"early": tw.toward("size"), "late": tw.lower("size")}
    conditions = {"early": "position <= 2", "late": "position > 2"}
    parts = [first(part, ideas[name], k=9) for name, part in network.split(conditions).items()]
    early = (network.steps["position"] <= 2).to_numpy()
    for groups in [
        conditions,
        "case when position <= 2 then 'early' else 'late' end",
        np.where(early, "early", "late"),
        pd.DataFrame({"late": 1.0 - early, "early": early * 1.0}),
    ]:
        table = tw.rank(network, [tw.mixed(groups, ideas), "uniform"], k=9).table
        for column in ("log_evidence", "log_bayes_factor"):
            assert_allclose(table[column][0], parts[0][column] + parts[1][column])
        assert len(table) == 3 and table["hypothesis"][2].startswith("uniform() by")


def in_sequence(rows, targets, beliefs, k, possible=True):
    """The log evidence where each step is scored by its own belief, after the earlier ones of its row."""
    seen, total = {}, 0
    for row, target, belief, mask in zip(
        rows, targets, beliefs, np.broadcast_to(possible, np.shape(beliefs)), strict=True
    ):
        counts = seen.setdefault(row, np.zeros(len(belief)))
        pseudo = (counts + 1 + k * belief) * mask
        total += np.log(pseudo[target] / pseudo.sum())
        counts[target] += 1
    return total


def test_a_goal_gives_each_step_its_own_belief(trails):
    network = trails[1]
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectors = TfidfVectorizer().fit_transform(network.nodes["text"]).toarray()
    toward_goal, table = vectors @ vectors.T, network.steps
    by_step = (toward_goal / toward_goal.sum(1)[:, None])[table["last"]]
    by_step[table["position"] == table["length"]] = 1 / 5
    expected = in_sequence(table["source"], table["target"], by_step, 20)
    assert_allclose(first(network, "scent(text, goal=last)", k=20)["log_evidence"], expected)


@pytest.mark.parametrize("shape", ["trails", "calls"])
def test_history_is_scored_in_order_of_time(shape):
    log = Log.random(5, shape, loops=True)
    order = np.argsort(log.steps["t"].to_numpy(), kind="stable")
    beliefs = 0.6 * log.belief(log.weights("revisit", 4)) + 0.4 / 9
    steps = log.steps.iloc[order]
    found = tw.rank(log.network, "0.6 * revisit(4) + 0.4 * uniform()", k=[7, np.inf]).table["log_evidence"]
    assert_allclose(found[0], in_sequence(steps["source"], steps["target"], beliefs[order], 7))
    assert_allclose(found[1], np.log(beliefs[np.arange(len(order)), log.steps["target"]]).sum())


def test_back_needs_no_higher_order(trails):
    paths = trails[0]
    beliefs = np.concatenate([np.full((80, 1, 5), 0.2), np.eye(5)[paths[:, :-2]]], axis=1).reshape(-1, 5)
    expected = in_sequence(paths[:, :-1].ravel(), paths[:, 1:].ravel(), beliefs, 3)
    assert_allclose(first(tw.read_paths(paths), "back()", k=3)["log_evidence"], expected)


@pytest.mark.parametrize("loops", [True, False])
@pytest.mark.parametrize("order", [2, 3])
def test_higher_orders_equal_a_chain_over_contexts(trails, order, loops):
    paths, network = trails
    rows = {}
    for path in paths.tolist():
        path = path if loops else [node for node, _ in groupby(path)]
        for t in range(1, len(path)):
            if path[t] != path[t - 1]:
                rows.setdefault(tuple(path[max(0, t - order) : t]), np.zeros(5))[path[t]] += 1
    expected = 0
    for context, counts in rows.items():
        possible = (np.arange(5) != context[-1]) | loops
        back = np.eye(5)[context[-2]] * possible if len(context) > 1 else np.zeros(5)
        back, size = back if back.any() else possible, np.arange(1, 6) * possible
        belief = 0.3 * back / back.sum() + 0.7 * size / size.sum()
        expected += log_evidence([counts], [(1 + 6 * belief) * possible])
    network = network if loops else network.without_loops()
    assert_allclose(
        first(network, "0.3 * back() + 0.7 * toward(size)", k=6, order=order)["log_evidence"], expected
    )


def test_bad_input(trails):
    network = trails[1]
    halves = np.full((len(network.steps), 2), 0.5)
    for hypothesis, options, message in [
        (tw.mixed(halves * 1.2, STAY_OR_SWITCH), {}, "sum to 1"),
        (tw.mixed(halves[1:], STAY_OR_SWITCH), {}, "one value a row"),
        (tw.mixed(halves, STAY_OR_SWITCH) * tw.uniform(), {}, "whole hypothesis"),
        (tw.mixed("position", {1: "uniform", 2: "uniform"}), {}, "group '3', '4'"),
        (tw.mixed({0: "position < 3", 1: "position > 1"}, STAY_OR_SWITCH), {}, "several groups"),
        (tw.mixed({0: "position < 2", 1: "position > 2"}, STAY_OR_SWITCH), {}, "no group"),
        ("back()", {"chips": True}, "order=2"),
        ("scent(text, goal=lats)", {}, "Did you mean 'last'"),
        ("scent(text, goal=last)", {"chips": True}, "chips=False"),
        ("uniform", {"order": 2, "model": "global"}, "model='local'"),
    ]:
        with pytest.raises(tw.TrailwiseError, match=message):
            tw.rank(network, hypothesis, **options)


@pytest.mark.parametrize("baseline", [None, "toward(size)"])
@pytest.mark.parametrize("text", ["0.3 * back() + 0.7 * same(kind)", "scent(place, goal=last) * same(kind)"])
def test_steps_in_context_keep_to_the_links(text, baseline):
    rng, n = np.random.default_rng(4), 12
    links = (rng.random((n, n)) < 0.4) & ~np.eye(n, dtype=bool) | np.roll(np.eye(n, dtype=bool), 1, 1)
    paths = [[start] for start in rng.integers(n, size=150)]
    for path in paths * 4:
        path.append(rng.choice(np.flatnonzero(links[path[-1]])))
    kind, size, place = rng.integers(3, size=n), rng.integers(1, 9, n), rng.normal(size=(n, 3))
    nodes = pd.DataFrame({"id": range(n), "kind": kind, "size": size, "place": list(place)})
    network = tw.read_paths(paths).with_nodes(nodes).with_links(pd.DataFrame(np.argwhere(links)))
    place = place / np.linalg.norm(place, axis=1, keepdims=True)

    def shares(weights, otherwise):
        return weights / weights.sum() if weights.any() else otherwise

    rows, sums = {}, np.zeros(3)
    for path, t in product(paths, range(4)):
        i, j, possible = path[t], path[t + 1], links[path[t]]
        even, same = shares(possible, None), (kind == kind[i]) * possible
        if "back" in text:
            parts = np.eye(n)[path[t - 1]] * possible * (t > 0), same
            weights = (0.3 * shares(parts[0], even) + 0.7 * shares(parts[1], even)) * np.any(parts)
        else:
            weights = np.maximum(place @ place[path[-1]], 0) * same * (t < 3)
        rows.setdefault((i, path[t - 1] if t else None), []).append((j, shares(weights, even)))
        u = shares(size * possible, None) if baseline else even
        b = shares(weights * u, u)
        favoured = b > u * (1 + 1e-9)
        sums += favoured[j], u @ favoured, b @ favoured
    found = tw.adherence(network, text, baseline=baseline).table
    assert_allclose(found[["observed", "chance", "predicted"]].iloc[0], sums / 600)
    expected = 0
    for (i, _), seen in rows.items():
        targets, beliefs = zip(*seen, strict=True)
        expected += in_sequence([i] * len(seen), targets, beliefs, 7, links[i])
    assert_allclose(first(network, text, k=7, order=2)["log_evidence"], expected)
    shown = tw.parse(text).preview(network, 0, top=n)
    assert links[0, shown["target"]].all() and shown["belief"].sum() == pytest.approx(1)


@pytest.mark.parametrize("mean", [0.5, 0.9])
@pytest.mark.parametrize("spread", [0.05, 20, 1000])
def test_sampled_evidence_is_within_its_error_where_memberships_are_alike(monkeypatch, mean, spread):
    rng = np.random.default_rng(0)
    targets = rng.choice(30, 1500, p=rng.dirichlet(np.ones(30)))
    first_group = rng.beta(spread * mean, spread * (1 - mean), 1500)
    hypothesis = tw.mixed(
        np.column_stack([first_group, 1 - first_group]), {"a": "toward(label)", "b": "uniform"}
    )
    network, ks = tw.read_edges(pd.DataFrame({"source": 0, "target": targets})), [0, 10, 1000, 1e15]
    exact = tw.rank(network, hypothesis, k=ks).table
    monkeypatch.setattr(soft, "EXACT_WORK", 0)
    sampled = tw.rank(network, hypothesis, k=ks).table
    assert (exact["se"] == 0).all() and sampled["se"].max() < 0.3
    assert ((sampled["log_evidence"] - exact["log_evidence"]).abs() < 4 * sampled["se"] + 1e-6).all()
