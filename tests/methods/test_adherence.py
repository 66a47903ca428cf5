"""Adherence and misfit against a dense twin, known shares and published values."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from twin import Case, normalised

import trailwise as tw
from studies.calibrate.worlds import IDEAS, World, hidden, only_seen, trails

FIGURES = ["observed", "chance", "predicted", "adherence", "misfit", "coverage"]
BOUNDED = ["adherence", "adherence_low", "adherence_high"]


def row(network, hypothesis, **options):
    return tw.adherence(network, hypothesis, **options).table.iloc[0]


def dense(counts, weights, baseline, possible):
    """The figures, from their definitions."""
    t, u = counts * possible, normalised(baseline, possible)[0]
    b, silent = normalised(weights * u, possible)
    b[silent] = u[silent]
    n, favoured = t.sum(1), b > u * (1 + 1e-9)
    observed, chance, predicted = (
        (x * favoured).sum() / n.sum() for x in (t, n[:, None] * u, n[:, None] * b)
    )
    t, b, u, m = t[n > 1], b[n > 1], u[n > 1], n[n > 1, None]
    over = (m - 1) / np.where(u > 0, u, np.inf)
    distance = ((t * (t - 1) / (m * (m - 1)) - 2 * b * t / m + b * b) * over).sum()
    scale = ((b - u) ** 2 * over).sum()
    misfit = distance / (scale if scale > 1e-9 else (m - 1).sum())
    measurable = (t[t > 0] - 1).sum() >= 20 and not (counts * possible)[
        normalised(baseline, possible)[0] == 0
    ].any()
    adherence = (observed - chance) / (predicted - chance) if favoured[n > 0].any() else np.nan
    return [
        observed,
        chance,
        predicted,
        adherence,
        misfit if measurable else np.nan,
        n[~silent].sum() / n.sum(),
    ]


def complete(case):
    """The case with every missing value filled in."""
    values = {k: [own[0] if v is None else v for v in own] for k, own in case.values.items()}
    table = pd.DataFrame({"id": range(len(case.counts)), **values})
    network = tw.read_matrix(case.counts).with_links(case.network.links.to_scipy()).with_nodes(table)
    return Case(network, case.counts, case.links, values, case.rng)


@pytest.mark.parametrize("loops", [True, False])
@pytest.mark.parametrize("structure", ["none", "links"])
def test_random_hypotheses_equal_the_twin(structure, loops):
    for seed in range(30):
        case = complete(Case.random(seed))
        possible = case.possible(structure, loops)
        hypothesis, weights = case.recipe(possible, seed % 3)
        baseline, chance = case.recipe(possible, 0) if seed % 2 else (None, 1.0)
        options = {"baseline": baseline, "structure": structure, "loops": loops}
        u = normalised(chance, possible)
        if any(
            x[1][(case.counts * possible).any(1)].all() for x in (u, normalised(weights * u[0], possible))
        ):
            with pytest.raises(tw.TrailwiseError, match="gives no weight"):
                row(case.network, hypothesis, **options)
            continue
        found = row(case.network, hypothesis, **options)[FIGURES].to_numpy(float)
        expected = dense(case.counts, weights, chance, possible)
        expected[-1] *= case.counts[possible].sum() / case.counts[case.possible("none", loops)].sum()
        assert_allclose(found, expected, 1e-6, 1e-9, err_msg=repr(options))


@pytest.mark.parametrize("loops", [True, False])
@pytest.mark.parametrize("structure", ["none", "links"])
@pytest.mark.parametrize("name", ["same", "tags", "toward", "mixture", "on a baseline"])
def test_unknown_nodes_are_left_out_as_in_the_twin(name, structure, loops):
    case = Case.random(1, n=40)
    known = {key: np.array([v is not None for v in own]) for key, own in case.values.items()}
    alike = case.pairs(case.values["kind"], lambda a, b: a == b)
    size = case.targets(case.values["size"], lambda a: 1 / (1 + a))
    sources, targets = {
        "same": (known["kind"], known["kind"]),
        "tags": (known["tags"], known["tags"]),
        "toward": (np.ones(40, bool), known["size"]),  # the source's size does not matter
        "mixture": (known["kind"], known["kind"]),
        "on a baseline": (known["kind"], known["kind"] & known["size"]),
    }[name]
    whole = case.possible(structure, loops)
    possible = whole & np.outer(sources, targets)
    hypothesis, weights = {
        "tags": ("same(tags)", case.pairs(case.sets("tags"), lambda a, b: len(a & b))),
        "toward": ("away_from(size)", size),
        "mixture": ("same(kind) + uniform()", normalised(alike, possible)[0] + normalised(1.0, possible)[0]),
    }.get(name, ("same(kind)", alike))
    baseline, chance = ("away_from(size)", size) if name == "on a baseline" else (None, 1.0)
    result = tw.adherence(case.network, hypothesis, baseline=baseline, structure=structure, loops=loops)
    expected, kept = (
        dense(case.counts, weights, chance, possible),
        case.counts[possible].sum() / case.counts[whole].sum(),
    )
    expected[-1] *= case.counts[possible].sum() / case.counts[case.possible("none", loops)].sum()
    assert_allclose(result.table[FIGURES].iloc[0], expected, 1e-7, 1e-10)
    assert sum(f"leaves out {1 - kept:.1%} of the steps" in note for note in result.notes) == 1
    assert not any("weight 0" in note for note in result.notes)


def test_hidden_values_leave_the_share_as_it_was():
    rng = np.random.default_rng(0)
    network = trails(rng, World("none", 1000), {"same": 0.7}, 20_000)
    found = row(hidden(rng, network, 0.9), IDEAS["same"])
    assert found.adherence_low < 0.7 < found.adherence_high < found.adherence_low + 0.1
    assert 0.005 < found.coverage < 0.02


def test_hidden_values_among_few_favoured_targets_are_corrected_for():
    rng = np.random.default_rng(0)
    network = hidden(rng, trails(rng, World("random", 1000, 4), {"same": 0.5}, 50_000), 0.5)
    result = tw.adherence(network, IDEAS["same"])
    found = result.table.iloc[0]
    assert (found.observed - found.chance) / (found.predicted - found.chance) > 0.55
    shares = [found.adherence, found.share, *tw.explain(network, IDEAS["same"]).table["share"]]
    assert_allclose(shares, 0.5, atol=0.025)
    assert np.isnan(found.misfit)
    assert any("Corrected by -0.0" in note for note in result.notes)


def test_a_product_needs_of_the_source_only_what_its_factors_read():
    rng = np.random.default_rng(0)
    network = hidden(rng, trails(rng, World("scale-free", 200, 10), {"large": 0.5}, 500), 0.5)
    alone, product = (row(network, text)[FIGURES] for text in ("toward(size)", "linked() * toward(size)"))
    assert_allclose(alone.to_numpy(float), product.to_numpy(float))


@pytest.mark.parametrize("verb", [tw.adherence, tw.explain, tw.rank])
def test_a_verdict_on_few_of_the_steps_says_so(verb):
    rng = np.random.default_rng(0)
    network = trails(rng, World("none", 50), {"same": 0.5}, 2000)
    linked = rng.random((50, 50)) < 0.3
    share = network.counts.to_scipy().toarray()[linked].sum() / network.total
    result = verb(network.with_links(linked.astype(int)), "toward(size)")
    assert f"This rests on {share:.0%} of the steps" in result.verdict
    assert "rests on" not in verb(network, "toward(size)").verdict


@pytest.mark.parametrize("by", ["source_kind", ["source_kind", "late"], "an array"])
def test_parts_by_the_sources_role_keep_the_visits_of_the_whole(by):
    network = trails(np.random.default_rng(0), World("none", 50, kinds=2), {"same": 0.7}, 2000)
    roles = network.step_table(["source_kind"])["source_kind"].to_numpy()
    for part in network.split(roles if by == "an array" else by).values():
        assert row(part, "same(kind)", baseline="toward(visits)").adherence == pytest.approx(0.7, abs=0.03)
        assert row(part, "same(kind)").adherence_visits == pytest.approx(0.7, abs=0.03)


def test_a_flag_that_is_blank_for_no_is_not_taken_for_chance():
    network = tw.read_matrix(np.ones((6, 6))).with_nodes(pd.DataFrame({"id": [0, 1, 2], "star": "yes"}))
    assert "If a blank stands for 0 or 'no'" in tw.adherence(network, "toward(star, yes)").verdict


def test_hypotheses_that_vary_by_step_use_the_belief_of_each():
    rng = np.random.default_rng(0)
    network = hidden(rng, trails(rng, World("none", 60), {"same": 0.5}, 500), 0.2)
    ideas = {True: IDEAS["same"], False: tw.different("kind")}
    parts = [row(part, ideas[late]) for late, part in network.split("late").items()]
    columns = ["observed", "chance", "predicted"]
    expected = np.average([p[columns] for p in parts], axis=0, weights=[p.coverage for p in parts])
    assert_allclose(row(network, tw.mixed("late", ideas))[columns].to_numpy(float), expected.astype(float))


def test_assortativity():
    graph = nx.Graph(nx.karate_club_graph().edges)
    nx.set_node_attributes(graph, dict(nx.karate_club_graph().nodes(data="club")), "club")
    network, expected = tw.read_graph(graph), nx.attribute_assortativity_coefficient(graph, "club")
    assert expected == pytest.approx(0.717531, abs=1e-6)
    assert row(network, "same(club)", baseline="toward(visits)", loops=True).adherence == pytest.approx(
        expected
    )
    assert row(network, "same(club)", loops=True).adherence_visits == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_the_column_against_visits_is_that_baseline(seed):
    case = Case.random(seed, n=20)
    hypothesis = case.pick("same(kind)", "toward(size)", "near(lat, lon, 4)", "same(tags) * toward(size)")
    expected = row(case.network, hypothesis, structure="none", baseline="toward(visits)")
    visits = row(case.network, hypothesis, structure="none").adherence_visits
    assert visits == pytest.approx(
        (expected.observed - expected.chance) / (expected.predicted - expected.chance)
    )


@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("world", "idea"), [(World("scale-free", 300, 10), "hubs"), (World("none", 100), "near")]
)
def test_a_known_share_is_found(world, idea, share):
    found = row(trails(np.random.default_rng(1), world, {idea: share}, 10_000), IDEAS[idea])
    assert found.adherence == pytest.approx(share, abs=0.02)
    assert found.misfit == pytest.approx((1 - share) ** 2, abs=0.04)


def test_the_interval_equals_a_plain_jackknife_with_korn_and_graubard():
    network = trails(np.random.default_rng(2), World("none", 50), {"even": 0.4}, 40)
    steps = network.steps.assign(hit=lambda t: t.target % 2 == 0, chance=lambda t: (24 + t.source % 2) / 49)

    def value(t):
        return (t.hit.mean() - t.chance.mean()) / (1 - t.chance.mean())

    p, chance = steps.hit.mean(), steps.chance.mean()
    error = np.sqrt(39 * np.var([value(steps[steps.trail != trail]) for trail in range(40)])) * (1 - chance)
    freedom = [40 * 4 * p * (1 - p), 39]  # fewer on the side that faces a half
    n = p * (1 - p) / error**2 * (stats.norm.ppf(0.975) / stats.t.ppf(0.975, freedom)) ** 2
    bounds = stats.beta.ppf([0.025, 0.975], n * p + [0, 1], n * (1 - p) + [1, 0])
    found = row(network, IDEAS["even"])[BOUNDED].to_numpy(float)
    assert_allclose(found, (np.append(p, bounds) - chance) / (1 - chance), atol=1e-4)


def test_repeating_every_trail_adds_no_certainty():
    steps = trails(np.random.default_rng(3), World("none", 20), {"even": 0.4}, 60).steps
    nodes = pd.DataFrame({"id": range(20), "parity": np.arange(20) % 2})

    def width(times):
        network = tw.read_edges(pd.concat([steps] * times), source="source", target="target").with_nodes(
            nodes
        )
        found = row(network, IDEAS["even"], unit="trail")
        return found.adherence_high - found.adherence_low

    assert width(25) == pytest.approx(width(1), rel=0.02)


def test_threads_change_nothing():
    network = trails(np.random.default_rng(4), World("none", 2000), {"large": 0.3}, 80_000)
    one, many = (tw.adherence(network, [IDEAS["large"], IDEAS["same"]], threads=n).table for n in (1, 3))
    pd.testing.assert_frame_equal(one, many, check_exact=True)


@pytest.fixture
def kinds():
    def make(counts):
        table = pd.DataFrame({"id": range(len(counts)), "kind": np.arange(len(counts)) % 2})
        return tw.read_matrix(counts).with_nodes(table)

    return make


def test_staying_counts_only_if_asked_about(kinds):
    network = kinds(np.ones((8, 8)) + 50 * np.eye(8))
    result = tw.adherence(network, ["same(kind)", "self_loop()"])
    assert_allclose(result.table["adherence"], [0, 50 / 58], atol=1e-12)
    assert any("408 self-steps (87.9%)" in note for note in result.notes)
    assert row(network, "same(kind)", loops=True).adherence == pytest.approx(50 / 58)
    assert tw.adherence(network.abstract("kind"), "same(label)").settings["loops"] is True


def test_thin_data_is_withheld_until_a_cure_is_taken():
    whole = trails(np.random.default_rng(5), World("none", 20_000), {"even": 0.5}, 1000)
    thin = only_seen(whole)
    result = tw.adherence(thin, IDEAS["even"])
    assert result.table[BOUNDED].isna().all(axis=None)
    assert result.table["adherence_visits"].notna().all()
    assert all(cure in result.verdict for cure in ("links", "complete=True", "toward(visits)"))
    cured = thin.with_nodes(whole.nodes, complete=True)
    assert row(cured, IDEAS["even"]).adherence == pytest.approx(0.5, abs=0.03)
    assert np.isfinite(row(thin, IDEAS["same"], baseline="toward(visits)").adherence)


@pytest.mark.parametrize(
    ("counts", "hypothesis", "column", "reason"),
    [
        (np.full((8, 8), 3), "uniform()", "adherence", "equals the baseline"),
        (np.full((4, 4), 9), "same(kind)", "adherence_low", "it takes 5 units, not 4"),
        (np.ones((8, 8)) * np.array([[1000], *[[1]] * 7]), "same(kind)", "adherence_low", "outweighs"),
        (np.ones((8, 8)), "same(kind)", "misfit", "20 steps that repeat an edge"),
        (np.full((8, 8), 2.5), "same(kind)", "misfit", "whole counts"),
    ],
)
def test_a_reason_stands_for_a_missing_number(kinds, counts, hypothesis, column, reason):
    result = tw.adherence(kinds(counts), hypothesis)
    assert result.table[column].isna().all()
    assert any(reason in note for note in result.notes)


def test_verdicts(kinds):
    network = kinds(np.tile([[30, 10], [10, 30]], (5, 5)))
    ideas = {"like": "same(kind)", "unlike": "different(kind)", "even": "toward(kind, 0)"}
    ideas |= {"mild": "0.1 * same(kind) + 0.9 * uniform()", "itself": "observed()"}
    starts = [line.split(":")[0] for line in tw.adherence(network, ideas).verdict.splitlines()]
    assert starts == [
        'The steps follow "like"',
        'The steps go against "unlike"',
        'The steps follow "mild", even more than it predicts',
        'Other things equal, there is no clear sign that the steps follow "even".',
        "This rests on 85% of the steps; the notes say which are left out.",  # the others are self-steps
    ]
    assert tw.adherence(network, "toward(visits) * same(kind)").verdict.startswith("No verdict")


def test_hypotheses_share_a_note(kinds):
    notes = tw.adherence(kinds(1 - np.eye(8)), {"a": "same(kind)", "b": "different(kind)"}).notes
    assert notes == ("a, b: No misfit: it needs 20 steps that repeat an edge.",)


@pytest.mark.parametrize("verb", [tw.adherence, tw.explain])
@pytest.mark.parametrize(
    ("hypothesis", "options", "message"),
    [
        ("same(kin)", {}, "Did you mean 'kind'"),
        ("toward(degree)", {}, "needs links"),
        ([], {}, "No hypothesis"),
        ("same(kind)", {"structure": "observed"}, "Unknown structure 'observed'"),
        ("same(kind)", {"structure": "links"}, "needs links"),
        ("same(kind)", {"loops": "no"}, "loops must be"),
        ("same(kind)", {"unit": "person"}, "'person'"),
        ("same(kind)", {"baseline": "toward(age)"}, "The baseline: Unknown node attribute 'age'"),
        ("self_loop()", {"loops": False}, "gives no weight"),
        ("same(rare)", {}, "Every step goes from or to a node without 'rare'"),
    ],
)
def test_bad_input_is_named(kinds, verb, hypothesis, options, message):
    network = kinds(np.ones((8, 8))).with_nodes(pd.DataFrame({"id": [0], "rare": "x"}))
    with pytest.raises(tw.TrailwiseError, match=message):
        verb(network, hypothesis, **options)


def test_the_plain_version_agrees(baseline):
    case = complete(Case.random(7, n=30))
    b, u = (normalised(w, case.links)[0] for w in (case.targets(case.values["size"], float), 1.0))
    expected = baseline.adherence(case.counts * case.links, b, u)
    assert row(case.network, "toward(size)", loops=True).adherence == pytest.approx(expected)


def test_wikispeedia(data):
    folder = data / "wikispeedia"
    games = tw.read_paths(folder / "paths_finished.tsv.gz", column=3, sep=";", skip="<")
    games = games.with_links(folder / "links.tsv.gz").where("shortest = 3 and length between 3 and 8")
    parts = games.split("position <= (length + 1) // 2")
    out, back = (row(parts[half], "toward(degree)") for half in (True, False))
    assert_allclose([out.adherence, back.adherence], [0.569, -0.169], atol=0.0005)
    few = row(parts[True].where(np.random.default_rng(0).random(parts[True].total) < 0.05), "toward(degree)")
    assert few.adherence_low < out.adherence < few.adherence_high


CITIES = {"Buda": 0.120, "Delh": 0.141, "Edin": -0.122, "Glas": 0.031}
CITIES |= {"Osak": 0.275, "Pert": 0.026, "Toro": -0.066, "Vien": 0.111}


@pytest.mark.parametrize(("city", "expected"), CITIES.items())
def test_photo_trails(data, city, expected):
    file = data / "flickr" / f"userVisits-{city}.csv.gz"
    photos = tw.read_events(file, trail="seqID", node="poiID", time="dateTaken")
    photos = photos.with_nodes(data / "flickr" / f"POI-{city}.csv")
    assert row(photos, "same(theme)").adherence == pytest.approx(expected, abs=0.0005)
    if city == "Edin":
        assert row(photos, "same(theme)", loops=True).adherence == pytest.approx(0.86, abs=0.005)


def test_coauthors(data):
    file = data / "coauthors" / "authorships.csv"
    authors = tw.read_memberships(file, group="paper", node="author", attributes="country")
    found = {
        k: row(n, "same(country)").adherence for k, n in authors.split("conference", nodes="own").items()
    }
    expected = {"InfoVis": 0.7840, "SciVis": 0.7347, "VAST": 0.8219, "VIS": 0.7640, "Vis": 0.7983}
    assert found == pytest.approx(expected, abs=0.00005)
    rng = np.random.default_rng(0)
    partly = [row(hidden(rng, authors, 0.9), "same(country)").adherence for _ in range(20)]
    assert np.mean(partly) == pytest.approx(row(authors, "same(country)").adherence, abs=0.03)


@pytest.mark.parametrize(
    ("site", "ending", "expected"),
    [
        ("highschool_2011", ".csv.gz", 0.8850),
        ("highschool_2012", ".csv.gz", 0.8957),
        ("primaryschool", ".csv.gz", 0.6979),
        ("workplace_InVS15", "_tij.dat.gz", 0.7254),
    ],
)
def test_contacts(data, site, ending, expected):
    network = tw.read_edges(data / "contacts" / (site + ending), source=1, target=2, directed=False)
    names = ["id", "group", *["gender"] * ("school" in site)]
    network = network.with_nodes(data / "contacts" / f"{site}_metadata.txt", names=names)
    assert row(network, "same(group)").adherence == pytest.approx(expected, abs=0.0001)


def test_a_unit_may_be_an_expression():
    rng = np.random.default_rng(0)
    steps = pd.DataFrame(rng.integers(40, size=(900, 3)), columns=["source", "target", "day"])
    network = tw.read_edges(steps.assign(week=steps["day"] // 7), count=False)
    network = network.with_nodes({"id": range(40), "kind": np.arange(40) % 2})
    by_column, by_expression = (
        tw.adherence(network, "same(kind)", unit=u).table for u in ("week", "day // 7")
    )
    assert by_column["adherence_low"].notna().all()
    pd.testing.assert_frame_equal(by_expression, by_column)
    with pytest.raises(tw.TrailwiseError, match="dya"):
        tw.adherence(network, "same(kind)", unit="dya // 7")
    with pytest.raises(tw.TrailwiseError, match="use compare"):
        tw.adherence(network.split("week"), "same(kind)")
