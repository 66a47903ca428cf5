"""`select_order`, against exact enumeration and a slow twin, and the random counts that it draws."""

from collections import Counter, defaultdict
from itertools import permutations, product
from math import log

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import trailwise as tw
from studies.search.worlds import remembering, returning
from trailwise.methods.select_order import chains, within_units
from trailwise.methods.select_order.verdict import verdict
from trailwise.stats import contingency, draws


def random_paths(seed, count=40, nodes=4, longest=8):
    rng = np.random.default_rng(seed)
    return [rng.integers(nodes, size=rng.integers(2, longest + 1)).tolist() for _ in range(count)]


def steps_of(paths, order):
    """(context, next node). Early steps have the context that there is."""
    return [(tuple(path[max(0, at - order) : at]), path[at]) for path in paths for at in range(1, len(path))]


def log_likelihood(steps):
    totals = Counter(context for context, _ in steps)
    return sum(t * log(t / totals[context]) for (context, _), t in Counter(steps).items())


def twin(paths, order):
    successors = Counter(source for (source,), _ in set(steps_of(paths, 1)))
    steps, seen, totals, evidence = steps_of(paths, order), Counter(), Counter(), 0.0
    for context, node in steps:  # the evidence is the product of each step's chance, given those before
        evidence += log((1 + seen[context, node]) / (successors[context[-1]] + totals[context]))
        seen[context, node] += 1
        totals[context] += 1
    parameters, misfit = sum(successors[context[-1]] - 1 for context in totals), -2 * log_likelihood(steps)
    return evidence, misfit + 2 * parameters, misfit + log(len(steps)) * parameters


def enumerated_p(paths):
    """Of order 2, over every arrangement of each source's next nodes, first steps apart."""
    steps, by_source = [step for step in steps_of(paths, 2) if len(step[0]) == 2], defaultdict(list)
    for context, node in steps:
        by_source[context[-1]].append((context, node))
    ways = [
        [
            log_likelihood([(context, node) for (context, _), node in zip(own, nodes, strict=True)])
            for nodes in set(permutations(node for _, node in own))
        ]
        for own in by_source.values()
    ]
    return np.mean([sum(way) >= log_likelihood(steps) - 1e-9 for way in product(*ways)])


@pytest.mark.parametrize(("times", "p", "best"), [(3, 1 / 10, 1), (4, 1 / 35, 2)])
def test_exact_p_of_two_crossing_paths(times, p, best):
    result = tw.select_order(tw.read_paths([list("acd"), list("bce")] * times))
    assert_allclose(result.table["p"], [np.nan, p, 1])
    assert result.best == best


@pytest.mark.parametrize("seed", range(5))
def test_evidence_aic_and_bic_match_the_twin(seed):
    paths = random_paths(seed)
    table = tw.select_order(tw.read_paths(paths), 4, permutations=99).table
    assert_allclose(table[["log_evidence", "aic", "bic"]], [twin(paths, order) for order in (1, 2, 3, 4)])


@pytest.mark.parametrize("seed", range(3))
def test_listed_and_drawn_p_match_enumeration(seed, monkeypatch):
    paths = np.random.default_rng(seed).integers(3, size=(4, 5)).tolist()
    paths += paths[:1]
    network, truth = tw.read_paths(paths), enumerated_p(paths)
    assert truth < 1
    assert_allclose(tw.select_order(network, 2).table["p"][1], truth)
    monkeypatch.setattr(contingency, "MAX_ENUMERATED", -1)
    assert_allclose(tw.select_order(network, 2, permutations=4000).table["p"][1], truth, atol=0.03)


def test_bands_of_sources_add_up_to_the_whole(monkeypatch):
    network = returning(np.random.default_rng(0), 0.3, nodes=40, degree=6, trails=500)
    whole = tw.select_order(network, permutations=40)
    monkeypatch.setattr(chains, "_BAND", 200)
    banded = tw.select_order(network, permutations=40)
    pd.testing.assert_frame_equal(whole.table.drop(columns="p"), banded.table.drop(columns="p"))
    assert (whole.verdict, whole.notes) == (banded.verdict, banded.notes)


@pytest.fixture
def approximating(monkeypatch):
    monkeypatch.setattr(contingency, "_NORMAL_COST", 0)
    monkeypatch.setattr(contingency, "_RUN", 50)


def test_the_normal_approximation_matches_the_permutations(approximating, monkeypatch):
    monkeypatch.setattr(contingency, "_MOMENT_DRAWS", (200,))
    network = remembering(np.random.default_rng(3), 1, nodes=200, degree=6, trails=2000)
    approximate, drawn = (tw.select_order(network, 2, permutations=count) for count in (None, 1000))
    assert 0.05 < drawn.table["p"][1] < 0.95
    assert_allclose(approximate.table["p"], drawn.table["p"], atol=0.06)
    assert "orders_approximated" in [note.code for note in approximate.notes]
    assert (approximate.settings["permutations"], drawn.settings["permutations"]) == (None, 1000)


def test_the_normal_approximation_finds_memory_at_a_single_node(approximating):
    paths = np.random.default_rng(0).integers(50, size=(3000, 10)).tolist()
    result = tw.select_order(tw.read_paths(paths + [[50, 52, 53], [51, 52, 54]] * 400), 2)
    assert result.table["p"][1] == 1e-4


def test_a_statistic_of_few_terms_is_not_taken_as_normal(approximating):
    assert tw.select_order(tw.read_paths(random_paths(0, count=200)), 2).settings["permutations"]


@pytest.mark.parametrize(("p", "said"), [(0.01, True), (0.4, False)])
def test_a_held_out_gain_is_put_forward_only_for_an_order_that_passes(p, said):
    columns = {"log_evidence": [0, -9], "p": [np.nan, p], "gain": [0, 0.002], "gain_error": 1e-4}
    table = pd.DataFrame(columns | {"p_within": np.nan, "parameters": 9}, index=[1, 2])
    assert ("order 2 predicts" in verdict(table, 1, [2] if said else [], None, "trail")) == said


def test_stepping_back_shows_within_few_short_trails():
    worlds = (
        returning(np.random.default_rng(seed), 0.2, nodes=30, degree=6, trails=150) for seed in range(10)
    )
    assert (
        sum(tw.select_order(network, 2, permutations=20).table["p_within"][1] < 0.05 for network in worlds)
        >= 8
    )


def test_p_is_adjusted_over_the_orders():
    network = remembering(np.random.default_rng(0), 2, nodes=4, trails=500)
    alone, among = (tw.select_order(network, most, permutations=199).table["p"][1] for most in (2, 4))
    assert_allclose([alone, among], [1 / 200, 3 / 200])


def test_a_counted_path_is_that_many_paths():
    paths, counts = random_paths(0, count=10), np.arange(1, 11)
    table = pd.DataFrame({"path": [" ".join(map(str, path)) for path in paths], "n": counts})
    counted = tw.read_paths(table, column="path", sep=" ", count="n")
    repeated = tw.read_paths([path for path, n in zip(paths, counts, strict=True) for _ in range(n)])
    tables = [tw.select_order(network, permutations=99).table for network in (counted, repeated)]
    pd.testing.assert_frame_equal(*(t.drop(columns=["p_within", "held_out_bits"]) for t in tables))
    # The halves are drawn at random, so their bits agree only where the paths are many.
    many = pd.DataFrame({"path": ["a c d", "b c e", "a c e"], "count": [900, 800, 100]})
    repeated = many.loc[many.index.repeat(many["count"]), ["path"]].reset_index(drop=True)
    results = (tw.select_order(tw.read_paths(t, column="path", sep=" "), 2) for t in (many, repeated))
    assert_allclose(*(result.table["held_out_bits"] for result in results), atol=0.01)


def test_a_habit_of_stepping_back_is_found_and_named():
    habit, none = (
        tw.select_order(returning(np.random.default_rng(0), back, nodes=8, trails=1000), permutations=99)
        for back in (0.3, 0)
    )
    assert (habit.best, none.best) == (2, 1)
    assert "go straight back" in str(habit.notes)
    assert "go straight back" not in str(none.notes)


def test_the_seed_and_not_the_threads_decides():
    network = tw.read_paths(random_paths(0, count=3000, nodes=12))
    one, two, other = (
        tw.select_order(network, permutations=499, threads=threads, seed=seed).table
        for threads, seed in [(1, 5), (2, 5), (2, 6)]
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert not one.equals(other)


def test_trails_of_one_step_have_nothing_to_test():
    result = tw.select_order(tw.read_paths([["a", "b"], ["a", "c"], ["b", "a"]]))
    assert result.best == 1
    assert result.table["p"].tolist()[1:] == [1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_order": 1}, "max_order"),
        ({"max_order": 21}, "max_order.*20"),
        ({"max_order": 2.5}, "max_order"),
        ({"permutations": 19}, "permutations"),
        ({"max_order": 4, "permutations": 59}, "at least 60"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tw.TrailwiseError, match=message):
        tw.select_order(tw.read_paths(random_paths(0, count=200)), **options)


def test_bad_networks():
    halves = tw.read_paths(pd.DataFrame({"path": ["a b c"], "n": [0.5]}), column="path", sep=" ", count="n")
    edges = tw.read_edges(pd.DataFrame({"source": [1, 2], "target": [2, 1]}))
    for network, message in [(halves, "fractional"), (edges, "read_paths"), ([[1, 2]], "Network")]:
        with pytest.raises(tw.TrailwiseError, match=message):
            tw.select_order(network)
    large = tw.read_paths(np.random.default_rng(0).integers(30, size=(30_000, 20)))
    with pytest.raises(tw.TrailwiseError, match=r"the limit is 5e\+11"):
        tw.select_order(large, permutations=1_000_000)


@pytest.mark.parametrize(
    ("draw", "arguments", "truth"),
    [
        (draws.hypergeometric, (5, 12, 30), stats.hypergeom(30, 5, 12)),
        (draws.hypergeometric, (70, 90, 120), stats.hypergeom(120, 70, 90)),
        (draws.hypergeometric, (4000, 900, 50_000), stats.hypergeom(50_000, 4000, 900)),
        (draws.binomial, (40, 0.9), stats.binom(40, 0.9)),
        (draws.binomial, (5000, 0.3), stats.binom(5000, 0.3)),
    ],
)
def test_random_counts_have_their_distribution(draw, arguments, truth):
    rng = np.random.default_rng(0)
    drawn = np.sort([draw(*map(float, arguments), rng) for _ in range(10_000)])
    values = np.unique(drawn)
    assert_allclose(np.searchsorted(drawn, values, "right") / len(drawn), truth.cdf(values), atol=0.017)


def test_random_tables_keep_their_margins_and_are_fair():
    totals, row_totals, rng = np.array([50.0, 30, 20]), np.array([3.0, 60, 37]), np.random.default_rng(0)
    tables = np.zeros((3000, 3, 3))
    for table in tables:
        ends, columns, cells = draws.random_tables(
            np.array([0, 3]), totals, np.array([0, 3]), row_totals, rng
        )
        table[np.repeat(range(3), np.diff(ends)), columns] = cells
    assert (tables.sum(axis=1) == totals).all()
    assert (tables.sum(axis=2) == row_totals).all()
    truth = stats.hypergeom(100, totals, row_totals[:, None])
    assert_allclose(tables.mean(axis=0), truth.mean(), atol=0.15)
    assert_allclose(tables.var(axis=0), truth.var(), rtol=0.1)


def test_msnbc_has_memory(data):
    result = tw.select_order(tw.read_paths(data / "msnbc" / "msnbc990928.seq.gz"), 4, permutations=60)
    assert result.best == 3
    assert result.table["contexts"].tolist()[:2] == [17, 17 + 289]


def test_an_unusual_start_is_no_memory():
    paths = np.random.default_rng(0).integers(0, 4, (2000, 12))
    paths[:1000, 2] = 0
    result = tw.select_order(tw.read_paths(paths), max_order=4)
    assert result.table["log_evidence"].idxmax() > 0
    assert result.best == 1 and any("begin otherwise" in note for note in result.notes)


def test_swaps_are_of_three_visits_in_a_trail_or_of_first_visits_in_two():
    contexts = np.array([0, 1, 0, 0, 0, 1, 0, 0, 1, 0])
    stretches, units = np.array([0, 0, 0, 0, 0, 1, 1, 2, 3, 3]), np.array([0] * 8 + [1] * 2)
    threes, twos = within_units._swaps(contexts, units, stretches)
    assert threes.T.tolist() == [[0, 2, 3], [2, 3, 4]] and twos.T.tolist() == [[0, 6], [1, 5]]


def test_held_out_bits_approach_the_entropy_of_each_order():
    """The next bit is the one before the last with 0.9, and the last tells nothing."""
    flips = np.random.default_rng(0).random((400, 50, 2)) < np.array([0.5] + [0.1] * 49)[:, None]
    table = tw.select_order(
        tw.read_paths((flips.cumsum(axis=1) % 2).reshape(400, 100).tolist()), 2, permutations=20
    ).table
    entropy = stats.entropy([0.1, 0.9], base=2)
    assert_allclose(table["held_out_bits"], [1, (98 * entropy + 1) / 99], atol=0.015)
    assert table["p_within"][1] < 1e-6


def test_trails_too_short_to_tell_memory_from_a_mix_claim_neither():
    result = tw.select_order(tw.read_paths([["a", "c", "d"], ["b", "c", "e"]] * 10))
    assert result.best == 2 and "depends on" not in result.verdict and "could be the cause" in result.verdict
