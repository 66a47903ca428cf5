"""`find_subgroups`, against enumeration, `where` and planted truth."""

from datetime import date, time, timedelta
from decimal import Decimal
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import trailwise as tw
from studies.search.checks import BY, PLANTED
from studies.search.worlds import visitors
from trailwise.methods.find_subgroups import units


def search(network, by, **options):
    return tw.find_subgroups(network, by, **{"permutations": 20, **options}).table


def edges(sources, targets, **columns):
    return tw.read_edges(pa.table({"source": sources, "target": targets, **columns}))


@pytest.fixture(scope="module")
def planted():
    return visitors(np.random.default_rng(0), trails=1500, planted=0.6, habit=0.2)


def distance(targets, shares):
    return np.abs(np.bincount(targets, minlength=len(shares)) - len(targets) * shares).sum()


def enumerated(sources, targets, inside, belief=None):
    """A subgroup's distance, and its mean and variance over all subsets with as many steps in each row."""
    found = np.zeros(3)
    for source in set(sources):
        own, taken = targets[sources == source], targets[(sources == source) & inside]
        shares = np.bincount(own) / len(own) if belief is None else belief[source]
        every = [distance(np.array(subset, int), shares) for subset in combinations(own, len(taken))]
        found += distance(taken, shares), np.mean(every), np.var(every)
    return found


@pytest.mark.parametrize("believing", [False, True])
@pytest.mark.parametrize(("width", "tolerance"), [(2, 1e-9), (4, 0.1)])
@pytest.mark.parametrize("seed", range(4))
def test_distance_and_quality_match_enumeration(seed, width, tolerance, believing):
    """The mean is exact. So is the variance for two targets a row; for more it is an approximation."""
    rng = np.random.default_rng(seed)
    sources, targets = np.repeat(range(width), 12), rng.integers(width, size=12 * width)
    group = rng.choice(list("abc"), len(sources))
    belief = rng.dirichlet(np.full(width, 5), width) if believing else None
    hypothesis = tw.from_matrix(belief) if believing else None
    table = search(edges(sources, targets, group=group), "group", hypothesis=hypothesis)
    assert len(table) == 3
    for row in table.itertuples():
        inside = group == row.subgroup[-2]
        found, mean, variance = enumerated(sources, targets, inside, belief)
        assert row.steps == inside.sum()
        assert_allclose([row.distance, row.chance], np.array([found, mean]) / inside.sum() / 2)
        assert_allclose(row.quality, (found - mean) / np.sqrt(variance), rtol=tolerance, atol=1e-9)


@pytest.mark.parametrize(("width", "steps"), [(3, 100_000), (20, 2000), (300, 600)])
def test_quality_matches_random_subsets_of_large_rows(width, steps):
    rng = np.random.default_rng(0)
    targets, inside = rng.zipf(1.5, steps) % width, rng.random(steps) < 0.3
    targets[inside & (rng.random(steps) < 0.1)] = 0
    counts = np.bincount(targets)
    subsets = rng.multivariate_hypergeometric(counts, inside.sum(), 20_000)
    every = np.abs(subsets - inside.sum() * counts / steps).sum(axis=1)
    row = search(edges(np.zeros(steps, int), targets, inside=inside), "inside").iloc[0]
    assert_allclose(row["chance"], every.mean() / inside.sum() / 2, rtol=0.01)
    truth = (distance(targets[inside], counts / steps) - every.mean()) / every.std()
    assert_allclose(row["quality"], truth, rtol=0.05)


def test_p_of_single_steps_is_that_of_a_two_by_two_table():
    network = edges([0] * 4, [0, 1, 0, 1], count=[12, 8, 6, 14], phone=[True, True, False, False])
    p = search(network, "phone", permutations=4000)["p"][0]
    assert_allclose(p, stats.fisher_exact([[12, 8], [6, 14]]).pvalue, atol=0.015)


def test_p_counts_trails_and_not_their_steps():
    """Of the 20 ways to give three of six trails a phone, two set the stayers apart."""
    paths = pd.DataFrame(
        {"path": ["a " * 40 + "a"] * 3 + ["a b " * 40 + "a"] * 3, "phone": [1] * 3 + [0] * 3}
    )
    best = search(tw.read_paths(paths, column="path", sep=" "), "phone", permutations=2000).iloc[0]
    assert best["quality"] > 10
    assert_allclose(best["p"], 2 / 20, atol=0.02)


def test_a_counted_path_is_that_many_trails():
    paths = pd.DataFrame({"path": ["a a a", "a b a b"], "phone": [True, False], "n": [4, 4]})
    network = tw.read_paths(paths, column="path", sep=" ", count="n")
    assert_allclose(search(network, "phone", permutations=3000)["p"][0], 2 / 70, atol=0.01)


def test_a_wider_unit_takes_away_the_evidence_of_its_trails():
    paths = pd.DataFrame({"path": ["a a a", "a b a b"] * 40, "team": [0, 1, 2, 3] * 20, "phone": [1, 0] * 40})
    network = tw.read_paths(paths, column="path", sep=" ")
    assert search(network, "phone", permutations=500)["p"][0] < 0.01
    assert_allclose(search(network, "phone", unit="team", permutations=1000)["p"][0], 2 / 6, atol=0.05)


def test_the_two_steps_of_an_undirected_edge_are_one_observation(monkeypatch):
    table = pd.DataFrame({"source": [0] * 6 + [2] * 6, "target": [1, 3] * 3 + [3, 1] * 3, "old": [1, 0] * 6})
    network = tw.read_edges(table, directed=False)
    assert search(network, "old", permutations=6000)["p"][0] > 0.01  # edges that meet may be of one trail
    monkeypatch.setattr(units, "_BUNDLE", 1)
    assert_allclose(search(network, "old", permutations=6000)["p"][0], 2 / 924, atol=0.0025)


def test_the_planted_subgroup_is_first(planted):
    result = tw.find_subgroups(planted, BY, permutations=99)
    assert result.table.iloc[0][["subgroup", "p"]].tolist() == [PLANTED, 0.01]
    assert PLANTED in result.verdict
    assert result.table["quality"].is_monotonic_decreasing


def test_a_group_that_only_starts_elsewhere_is_not_unusual():
    network = visitors(np.random.default_rng(0), trails=3000, elsewhere=True)
    result = tw.find_subgroups(network, ["device", "country"], permutations=99)
    assert result.table["quality"].max() < 3
    assert result.verdict.startswith("No subgroup clearly")


def test_long_trails_with_habits_are_not_unusual():
    worlds = (visitors(np.random.default_rng(seed), habit=0.8, longer=True) for seed in range(15))
    tables = [search(network, "length") for network in worlds]
    assert min(table["quality"][0] for table in tables) > 20
    assert sum((table["p"] < 0.05).any() for table in tables) <= 1


def test_a_strong_effect_of_length_does_not_hide_another_from_a_search_by_position():
    rng, rows = np.random.default_rng(0), []
    for long, phone in rng.random((3000, 2)) < 0.5:
        chance = (0.8 if long else 0.1) + 0.05 * phone
        rows.append((" ".join(np.where(rng.random(12 if long else 3) < chance, "a", "b")), phone))
    network = tw.read_paths(pd.DataFrame(rows, columns=["path", "phone"]), column="path", sep=" ")
    table = search(network, ["position", "phone"], depth=1, top=30, permutations=99)
    phones = table[table["subgroup"].str.contains("phone")].iloc[0]
    assert phones["quality"] < table["quality"][0] / 3
    assert phones["p"] < 0.05


def test_near_duplicates_and_complements_are_left_out(planted):
    by = [*BY, "upper(device)", "age + 1"]
    found = search(planted, by, top=15)["subgroup"]
    keys = [planted.where(text).steps[["trail", "position"]] for text in found]
    members = [set(map(tuple, key.to_numpy().tolist())) for key in keys]
    assert len(members) == 15
    for a, b in combinations(members, 2):
        assert len(a & b) / len(a | b) < 0.5
        assert a & b or len(a | b) < planted.total
    assert search(planted, "device = 'phone'")["subgroup"].tolist() == ["(device = 'phone')"]


def test_a_tie_is_one_finding_only_if_it_is_a_complement_where_it_matters():
    kinds, counts = list("aabbcc"), [20, 5, 9, 30, 7, 7]
    mirrored = edges([0, 0, 0, 0, 1, 1], [0, 1] * 3, count=counts, kind=kinds)
    assert search(mirrored, "kind")["subgroup"].tolist() == ["kind = 'a'"]
    alike = edges([0] * 3, [0, 1, 2], count=[20] * 3, kind=list("abc"))
    assert len(search(alike, "kind")) == 3


def test_a_condition_that_adds_nothing_is_not_added():
    rng = np.random.default_rng(0)
    kind, coin = rng.choice(list("abcde"), 4000), rng.choice(list("xyz"), 4000)
    targets = np.where(kind == "a", 0, rng.integers(4, size=4000))
    found = search(edges(np.zeros(4000, int), targets, kind=kind, coin=coin), ["kind", "coin"])["subgroup"]
    assert [text for text in found if "'a'" in text] == ["kind = 'a'"]


START = np.datetime64("2024-03-30T00:00:00", "us")
COLUMNS = {
    "quotes": lambda x: np.array(["it's", 'a "b"', "", "NULL", "é\\%", "two\nlines", "x' OR '1'='1"])[x % 7],
    "booleans": lambda x: x % 2 == 0,
    "categories": lambda x: pa.array((x % 4).astype(str)).dictionary_encode(),
    "many values": lambda x: (x % 120).astype(str),
    "few integers": lambda x: x % 5 - 2,
    "integers": lambda x: x * 7 - 1000,
    "large integers": lambda x: x + 2**62,
    "floats": lambda x: x / 7 - 20,
    "tenths": lambda x: x % 8 * 0.1,
    "single floats": lambda x: (x % 8 * 0.1).astype(np.float32),
    "tiny floats": lambda x: x * 1e-30,
    "not finite": lambda x: np.select([x % 9 == 0, x % 9 == 1, x % 9 == 2], [np.nan, np.inf, -np.inf], x / 3),
    "decimals": lambda x: [Decimal(int(v)) / 100 for v in x],
    "times": lambda x: START + x * 1_234_567_891,
    "nanoseconds": lambda x: START.astype("M8[ns]") + x * 777,
    "zoned times": lambda x: pa.array(START + x * 600_000_000).cast(pa.timestamp("us", "Europe/Berlin")),
    "dates": lambda x: [date(2023, 12, 1) + timedelta(int(v)) for v in x],
    "clock times": lambda x: [time(v % 24, v % 60) for v in x.tolist()],
    "durations": lambda x: x.astype("m8[s]"),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_description_is_a_where_condition(kind):
    rng = np.random.default_rng(0)
    x, missing = rng.integers(400, size=1200), rng.random(1200) < 0.1
    values = pa.array(COLUMNS[kind](x)).take(pa.array(np.arange(1200), mask=missing))
    name = ['my "odd" column', "order", "plain"][len(kind) % 3]
    sources, targets = rng.integers(2, size=1200), np.where(missing, 0, rng.integers(3, size=1200))
    network = edges(sources, targets, **{name: values})
    table = search(network, name, top=8, min_steps=3)
    assert len(table) >= 3
    assert "IS NULL" in table["subgroup"][0]
    shares = pd.crosstab(sources, targets, normalize="index")
    for row in table.itertuples():
        part = network.where(row.subgroup).steps
        taken = pd.crosstab(part["source"], part["target"]).reindex_like(shares).fillna(0)
        assert len(part) == row.steps
        assert_allclose(
            (taken - shares.mul(taken.sum(axis=1), axis=0)).abs().sum().sum(), 2 * row.distance * row.steps
        )


def test_expressions_and_trail_columns_give_where_conditions(planted):
    by = ["age < 30 OR age > 70", "hour(time)", "first", "position % 2 -- odd", "country"]
    table = search(planted, by, top=12)
    assert table["subgroup"].str.contains(" AND ").any()
    assert [planted.where(text).total for text in table["subgroup"]] == table["steps"].tolist()


def test_against_a_hypothesis():
    """Most stay, so the stayers are usual in the network, and furthest from uniform()."""
    rng = np.random.default_rng(0)
    kind, sources = (
        rng.choice(["stay", "mostly", "roam"], 3000, p=[0.45, 0.45, 0.1]),
        rng.integers(5, size=3000),
    )
    stays = rng.random(3000) < np.select([kind == "stay", kind == "mostly"], [1, 0.7], 0)
    network = edges(sources, np.where(stays, sources, rng.integers(5, size=3000)), kind=kind)
    for options, first in [
        ({}, "roam"),
        ({"hypothesis": "uniform()"}, "stay"),
        ({"hypothesis": tw.uniform(), "follow": True}, "roam"),
        ({"hypothesis": tw.self_loop(), "follow": True}, "stay"),
    ]:
        best = search(network, "kind", **options).iloc[0]
        assert (best["subgroup"], best["p"] < 0.05) == (f"kind = '{first}'", True)


def test_against_a_hypothesis_with_memory():
    paths = pd.DataFrame({"path": ["a b a b a b", "a b c a b c"] * 20, "kind": ["back", "on"] * 20})
    paths.loc[::10, "path"] = "a b a c a b"
    network = tw.read_paths(paths, column="path", sep=" ")
    best = search(network, "kind", hypothesis=tw.back(), follow=True).iloc[0]
    assert best["subgroup"] == "kind = 'back'"


def test_steps_that_follow_no_link_are_set_aside():
    network = edges([0] * 6, [1, 2, 3] * 2, count=[30, 10, 5, 10, 30, 50], kind=list("aaabbb"))
    linked = network.with_links(pd.DataFrame({"source": [0, 0], "target": [1, 2]}))
    result = tw.find_subgroups(linked, "kind", hypothesis="uniform()", permutations=20)
    assert_allclose(result.table["distance"], [0.25, 0.25])
    assert "Set aside 55 steps" in str(result.notes)


@pytest.mark.parametrize("trails", [True, False])
def test_the_seed_and_not_the_threads_decides(trails):
    network = visitors(np.random.default_rng(1), habit=0.3 * trails)
    network = network if trails else tw.read_edges(network.steps.drop(columns="trail"))
    one, two, other = (
        search(network, BY[:5], permutations=60, threads=threads, seed=seed)
        for threads, seed in [(1, 5), (2, 5), (2, 6)]
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert not one["p"].equals(other["p"])


def test_groups_that_share_no_source_give_an_empty_table():
    result = tw.find_subgroups(edges([0, 0, 1, 1], [0, 1, 0, 1], count=[9] * 4, kind=list("aabb")), "kind")
    assert result.table.empty
    assert "no subgroup" in str(result)


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        ("devise", {}, "device"),
        ([], {}, "by takes"),
        ([3], {}, "by takes"),
        ("target", {}, "compared on"),
        ("trail", {}, "looks like an id"),
        ("[age, 1]", {}, "not categories"),
        ("age > 0", {}, "nothing to search"),
        ("device", {"min_steps": 10**6}, "lower min_steps"),
        ("device", {"depth": 5}, "depth.*4"),
        ("device", {"top": 0}, "top"),
        ("device", {"bins": 51}, "bins.*50"),
        ("device", {"permutations": 5}, "permutations"),
        ("device", {"follow": True}, "Give one"),
        ("device", {"hypothesis": ["uniform()", "self_loop()"]}, "one hypothesis"),
        ("device", {"unit": "team"}, "team"),
        ([f"age + {n}" for n in range(101)], {}, "the limit is 100"),
        ([f"age + {n}" for n in range(10)], {"depth": 4}, "subgroups over"),
        (BY, {"depth": 3, "permutations": 1_000_000}, "operations"),
    ],
)
def test_bad_input(planted, by, options, message):
    with pytest.raises(tw.TrailwiseError, match=message):
        tw.find_subgroups(planted, by, **options)


def test_bad_networks(planted, monkeypatch):
    with pytest.raises(tw.TrailwiseError, match="fractional"):
        search(edges([0, 0], [0, 1], count=[0.5, 9], kind=["a", "b"]), "kind")
    with pytest.raises(tw.TrailwiseError, match="no value for the unit 'team'"):
        search(edges([0, 0], [0, 1], count=[9, 9], kind=["a", "b"], team=["x", None]), "kind", unit="team")
    monkeypatch.setattr(units, "MAX_STEPS", 1000)
    with pytest.raises(tw.TrailwiseError, match="the limit is 1,000"):
        search(planted, "device")


def test_the_column_that_trails_were_made_from_is_refused_as_an_id():
    visits = pd.DataFrame({"who": ["ann"] * 40 + ["bo"] * 40, "page": list("ab" * 20 + "aa" * 20)})
    network = tw.read_events(visits, trail="who", node="page")
    with pytest.raises(tw.TrailwiseError, match="looks like an id"):
        search(network, "who")
    assert len(search(network, "(who)")) == 1


def test_an_attribute_of_the_target_cannot_describe_a_subgroup():
    network = tw.simulate.walk(tw.simulate.barabasi_albert(30, 3))
    with pytest.raises(tw.TrailwiseError, match="compared on"):
        tw.find_subgroups(network, "target_type")


def test_the_unit_may_be_an_expression(planted):
    steps = planted.steps[["source", "target", "device", "age"]]
    network = tw.read_edges(steps.assign(decade=steps["age"] // 10))
    by_column = search(network, "device", unit="decade", permutations=99)
    pd.testing.assert_frame_equal(search(network, "device", unit="age // 10", permutations=99), by_column)
    assert by_column["p"].tolist() != search(network, "device", permutations=99)["p"].tolist()
