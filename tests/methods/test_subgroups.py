"""`find_subgroups`, against enumeration, `where` and planted truth."""

import tracemalloc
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
from studies.search.checks import BY, PLANTED, SHOP_BY
from studies.search.worlds import shoppers, visitors
from trailwise.hypotheses.observations import Observations
from trailwise.methods.find_subgroups import design_effect, selection, units, verb
from trailwise.methods.find_subgroups.conditions import column_of


def search(network, by, **options):
    return tw.find_subgroups(network, by, **{"permutations": 20, **options}).table


def edges(sources, targets, **columns):
    return tw.read_edges(pa.table({"source": sources, "target": targets, **columns}))


@pytest.fixture(scope="module")
def planted():
    return visitors(np.random.default_rng(0), trails=1500, planted=0.6, habit=0.2)


@pytest.fixture
def none_clear(monkeypatch):
    """No subgroup then explains others away, and all are listed."""
    monkeypatch.setattr(selection, "LEVEL", 0)


@pytest.fixture(params=["single steps", "counts"])
def either_shuffle(request, monkeypatch):
    monkeypatch.setattr(units, "_FEW_STEPS", 0 if request.param == "counts" else 10**9)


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
def test_distance_and_quality_match_enumeration(seed, width, tolerance, believing, none_clear):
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


def test_a_counted_path_is_that_many_trails(either_shuffle):
    paths = pd.DataFrame({"path": ["a a a", "a b a b"], "phone": [True, False], "n": [4, 4]})
    network = tw.read_paths(paths, column="path", sep=" ", count="n")
    assert_allclose(search(network, "phone", ends=False, permutations=3000)["p"][0], 2 / 70, atol=0.01)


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
    assert result.verdict.startswith("Where device is phone and country is a, behaviour clearly differs")
    assert (result.table["p"][1:] > 0.05).all()  # neither phones, nor country a, nor the others echo it
    assert result.table["quality"][1:].is_monotonic_decreasing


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
    assert phones["quality"] < table["quality"].max() / 3
    assert phones["p"] < 0.05


def test_near_duplicates_and_complements_are_left_out(planted, none_clear):
    by = [*BY, "upper(device)", "age + 1"]
    found = search(planted, by, top=15)["subgroup"]
    keys = [planted.where(text).steps[["trail", "position"]] for text in found]
    members = [set(map(tuple, key.to_numpy().tolist())) for key in keys]
    assert len(members) == 15
    for a, b in combinations(members, 2):
        assert len(a & b) / len(a | b) < 0.5
        assert a & b or len(a | b) < planted.total
    assert search(planted, "device = 'phone'")["subgroup"].tolist() == ["(device = 'phone')"]


def test_a_tie_is_one_finding_only_if_it_is_a_complement_where_it_matters(none_clear):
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
def test_a_description_is_a_where_condition(kind, none_clear):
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


def test_steps_that_follow_no_link_are_set_aside(none_clear):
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


def two_by_two(**counts):
    """For each kind of step, how many go from home to pay and to help."""
    kinds = np.repeat(list(counts), 2)
    return edges(
        ["home"] * len(kinds), ["pay", "help"] * len(counts), count=np.ravel([*counts.values()]), kind=kinds
    )


def test_a_second_subgroup_must_stand_out_beside_the_first():
    one = search(two_by_two(a=(900, 100), b=(500, 500), c=(1000, 1000), d=(1500, 1500)), "kind")
    assert one["subgroup"].tolist() == ["kind = 'a'"]
    assert one["difference"][0] == "at home, 90% go on to pay, against 50% of the rest"
    two = search(two_by_two(a=(900, 100), b=(350, 650), c=(1000, 1000), d=(1500, 1500)), "kind")
    assert two["subgroup"].tolist() == ["kind = 'a'", "kind = 'b'"] and (two["p"] < 0.05).all()


def test_a_refinement_is_listed_if_it_differs_from_its_parent():
    rng = np.random.default_rng(0)
    kind, size = rng.choice(list("abcd"), 20_000), rng.choice(list("stuvw"), 20_000)
    pays = rng.random(20_000) < 0.2 + 0.5 * (kind == "a") + 0.2 * ((kind == "a") & (size == "s"))
    table = search(edges(np.zeros(20_000, int), pays.astype(int), kind=kind, size=size), ["kind", "size"])
    assert table["subgroup"][table["p"] < 0.05].tolist() == ["kind = 'a'", "kind = 'a' AND size = 's'"]


@pytest.mark.parametrize(
    ("values", "name", "words"),
    [
        (range(25), "hour", {"hour is 4 or earlier", "hour is from 5 to 9", "hour is 20 or later"}),
        (
            np.arange(50) / 10,
            "price",
            {"price is under 1", "price is from 1 to just under 2", "price is 4 or more"},
        ),
        ([True, False, None], "member", {"member is true", "member is false", "member is missing"}),
        (
            [date(2024, 1, 1), date(2024, 3, 1)],
            "day",
            {"day is before 2024-03-01", "day is 2024-03-01 or later"},
        ),
    ],
)
def test_conditions_in_words(values, name, words):
    values = list(values) * 2
    network = edges([0] * len(values), [0] * len(values), **{name: values})
    assert words <= {one.words for one in column_of(network, name, np.ones(len(values)), 5, 1).conditions}


def test_the_named_transition_is_not_one_heavy_users_habit():
    rng = np.random.default_rng(0)
    user = np.append(np.arange(400).repeat(5), np.zeros(600, int))
    phone, habit = user % 2 == 0, np.arange(2600) >= 2000
    source = np.where(habit, "news", rng.choice(["cart", "news"], 2600))
    target = np.where(rng.random(2600) < np.where(phone & (source == "cart"), 0.9, 0.1), "pay", "home")
    network = edges(source, np.where(habit, "sport", target), user=user, phone=phone)
    said = search(network, "phone")["difference"][0]
    pays = pd.Series(target == "pay")[source == "cart"].groupby(phone[source == "cart"]).mean()
    assert said.startswith("at cart") and (f"{pays[True]:.0%}" in said or f"{1 - pays[False]:.0%}" in said)


def funnel(phone=(440, 560), desktop=(1620, 380)):
    """How many pay, and how many leave at once."""
    table = {"path": ["cart pay", "cart"] * 2, "count": [*phone, *desktop]}
    table["device"] = ["phone", "phone", "desktop", "desktop"]
    return tw.read_paths(pd.DataFrame(table), column="path", sep=" ")


def test_a_subgroup_that_only_leaves_more_often_is_found(either_shuffle):
    result = tw.find_subgroups(funnel(), "device", permutations=99)
    assert result.verdict.startswith(
        "Where device is phone, behaviour clearly differs (440 steps, p = 0.01): at cart, 56% leave, against "
        "19% of the rest."
    )
    assert result.table[["subgroup", "outcome", "p"]].to_numpy().tolist() == [
        ["device = 'phone'", "exit", 0.01]
    ]
    assert search(funnel(), "device", ends=False).empty
    assert search(funnel(), "device", hypothesis="uniform()").empty
    assert tw.find_subgroups(funnel(phone=(810, 190)), "device").verdict.startswith("No subgroup clearly")


def test_a_subgroup_whose_trails_all_have_one_visit_is_found():
    assert search(funnel(phone=(0, 100)), "device")["difference"][0].startswith("at cart, 100% leave")


def test_a_subgroup_that_differs_in_both_outcomes_has_one_row():
    paths = {"path": ["cart pay", "cart help", "cart"] * 2, "count": [80, 20, 100, 200, 600, 200]}
    network = tw.read_paths(pd.DataFrame(paths | {"new": [True] * 3 + [False] * 3}), column="path", sep=" ")
    assert search(network, "new")["difference"].tolist() == [
        "at cart, 80% go on to pay, against 25% of the rest; at cart, 50% leave, against 20% of the rest"
    ]


def test_leaving_everywhere_is_told_of_all_nodes():
    best = search(shoppers(np.random.default_rng(0), leave=0.15, everywhere=True), SHOP_BY).iloc[0]
    assert best["subgroup"] == "device = 'phone' AND hour >= 18"
    assert best["difference"] == "34% of visits end the trail, against 20% of the rest at the same nodes"


@pytest.mark.parametrize("by", ["position", "length", "last", "length - position", "time"])
def test_columns_that_give_endings_away_do_not_search_them(by):
    result = tw.find_subgroups(visitors(np.random.default_rng(0)), [by, "device"], permutations=20)
    assert result.settings["ends"] and "exit" not in result.table["outcome"].tolist()
    assert [note.values["columns"] for note in result.notes if note.code == "columns_tell_exits"] == [[by]]


def test_the_end_of_a_log_is_no_subgroup_of_leavers():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"user": rng.integers(200, size=4000), "node": rng.integers(3, size=4000)})
    log["time"] = np.datetime64("2024-01-01", "s") + rng.integers(365 * 86_400, size=4000)
    network = tw.read_events(log, trail="user", node="node", time="time")
    assert "exit" not in search(network, "month(time)")["outcome"].tolist()


def test_exits_without_a_unit_are_left_out_with_a_note():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"trail": np.arange(60).repeat(3), "node": rng.integers(3, size=180)})
    log = log.assign(team=(log["trail"] % 20).where(log.index % 3 < 2), odd=log["trail"] % 2)
    result = tw.find_subgroups(
        tw.read_events(log, trail="trail", node="node"), "odd", unit="team", permutations=20
    )
    assert len(result.table) and not result.settings["ends"]
    assert "exits_not_compared" in [note.code for note in result.notes]


def counted_steps(kind, scale):
    """Paths with counts, rows of users with counts, or undirected edges with counts."""
    rng = np.random.default_rng(0)
    if kind == "paths":
        paths = [" ".join(rng.choice(list("abc"), rng.integers(3, 6))) for _ in range(12)]
        table = pd.DataFrame({"path": paths, "count": scale * rng.integers(1, 4, 12), "kind": [0, 1] * 6})
        return tw.read_paths(table, column="path", sep=" "), ["kind", "position"]
    columns = {
        "source": rng.integers(3, size=60),
        "target": rng.integers(3, size=60),
        "kind": rng.integers(2, size=60),
    }
    table = pd.DataFrame(columns | {"count": scale * rng.integers(1, 4, 60)})
    if kind == "users":
        return tw.read_edges(table.assign(user=np.arange(60) % 12, odd=np.arange(60) % 2)), ["kind", "odd"]
    return tw.read_edges(table, directed=False), ["kind"]


@pytest.mark.parametrize("kind", ["paths", "users", "undirected"])
def test_memory_is_by_rows_and_not_by_counts(kind):
    search(*counted_steps(kind, 10**5))  # compiles
    network, by = counted_steps(kind, 10**9 + 7)
    tracemalloc.start()
    try:
        table = search(network, by)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    assert [network.where(text).total for text in table["subgroup"]] == table["steps"].tolist() != []


@pytest.mark.parametrize("kind", ["paths", "users"])
def test_counts_are_permuted_as_their_single_steps_are(kind, monkeypatch):
    """The mean and deviation of each pattern's steps on each edge, against those of one shuffle a step."""
    network, by = counted_steps(kind, 20)
    amounts = network.steps["count"].to_numpy(float)
    bins = np.array([column_of(network, name, amounts, 5, 1).bins for name in by])
    observations = Observations.of(network, links=False)
    places = np.concatenate([own for _, own in observations.edges_of_steps()]).astype(np.int32)
    moments = []
    for few in (10**9, 0):
        monkeypatch.setattr(units, "_FEW_STEPS", few)
        shuffle = units.shuffle_of(observations, places, units.unit_of(network, None)[0], amounts, bins)
        tables, rng = (
            np.zeros((1500, observations.counts.size, *bins.max(axis=1) + 1)),
            np.random.default_rng(0),
        )
        for table in tables:
            steps = shuffle.by_edge(rng)
            on = np.arange(len(table)).repeat(np.diff(steps.offsets))
            np.add.at(table, (on, *steps.bins[:, steps.patterns]), steps.amounts)
        assert (tables.sum(axis=(2, 3)) == observations.counts.values).all()
        moments.append(
            [(x.mean(axis=0), x.std(axis=0)) for x in (tables, tables.sum(axis=2), tables.sum(axis=3))]
        )
    for (mean, sd), (counted_mean, counted_sd) in zip(*moments, strict=True):
        assert (np.abs(counted_mean - mean) <= 0.15 * sd).all()
        assert_allclose(counted_sd, sd, rtol=0.12)


def test_a_sample_of_rows_gives_the_same_discount(monkeypatch):
    network = visitors(np.random.default_rng(0), nodes=300, degree=4, trails=2000, habit=0.8, longer=True)
    factors, inflation = [], design_effect.DesignEffect.inflation
    monkeypatch.setattr(
        design_effect.DesignEffect,
        "inflation",
        lambda *given: factors.append(inflation(*given)) or factors[-1],
    )
    for sample in (10**9, 10_000):
        monkeypatch.setattr(design_effect, "_SAMPLE", sample)
        search(network, "length", top=1)
    assert factors[0] > 1.1
    assert_allclose(factors[-1], factors[0], rtol=0.05)


def test_very_large_searches_draw_fewer_permutations(planted, monkeypatch):
    monkeypatch.setattr(verb, "_BUDGET", 0)
    assert tw.find_subgroups(planted, BY).settings["permutations"] == 60
