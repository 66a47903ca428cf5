"""What recipes refuse and report. Their weights are checked against the twin in test_belief.py."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer

import trailwise as tw

TITLES = ["The cat sat", "Cat and dog, dog!", "A bird", "Éire: the bird"]


@pytest.fixture(scope="module")
def network():
    table = {
        "id": list("abcd"),
        "kind": ["x", "x", "y", None],
        "change": [1, -2, 3, 4],
        "lat": [10, 95, 0, 0],
        "lon": [179, -179, 178, -178],
        "zero": 0,
        "title": TITLES,
        "day": pd.to_datetime(["2020-01-01", "2020-01-03", "2020-01-02", "2020-03-01"]),
    }
    return tw.read_paths([list("abcd"), list("acab")]).with_nodes(pd.DataFrame(table))


def row(hypothesis, network, node):
    table = hypothesis.preview(network, node).set_index("target")
    return table["belief"].reindex(list("abcd"), fill_value=0).to_numpy()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tw.toward("kind"), "must hold numbers, but has 'x', 'y'.*toward\\(kind, value\\)"),
        (lambda: tw.toward("change"), "node 'b' has -2"),
        (lambda: tw.toward("kind", "z"), "Unknown value of 'kind'"),
        (lambda: tw.same("knid"), "Did you mean 'kind'"),
        (lambda: tw.toward("degree"), "confirms itself"),
        (lambda: tw.near("lat", "lon", 1), "from -90 to 90, but node 'b' has 95"),
        (lambda: tw.similar("change"), "Use close or same"),
        (lambda: tw.scent("title", "zebra"), "No word"),
        (lambda: -1 * tw.uniform() + tw.same("kind"), "from 0 up"),
        (lambda: tw.uniform() - tw.same("kind"), "negative share"),
        (lambda: 0 * tw.uniform() + 0 * tw.same("kind"), "sum to 0"),
        (lambda: tw.toward("day") ** 400, "overflow"),
        (lambda: tw.from_function(lambda s, t: [1, 2]), "length must"),
        (lambda: tw.from_function(lambda s, t: t["change"]), "gave -2.0 for the step"),
        (lambda: tw.from_function(lambda s, t: t["size"]), "KeyError"),
        (lambda: tw.from_matrix(np.ones((3, 3))), "3 x 3.*4 nodes"),
        (lambda: tw.from_matrix(np.ones((2, 2)), labels=["p", "q"]), "'p', 'q'.*'a', 'b'"),
        (lambda: tw.from_matrix(-np.ones((4, 4)), labels=list("abcd")), "-1"),
        (lambda: tw.between("kind", {"p": {"q": 1}}), "values of 'kind'"),
    ],
)
def test_bad_input_is_named(network, make, message):
    with pytest.raises(tw.TrailwiseError, match=message):
        tw.rank(network, make())


def test_missing_values_are_reported_as_a_share_of_steps(network):
    notes = tw.rank(network, {"like": "same(kind)"}).notes
    assert any("of 'kind' is missing for 1 node, which 16.7% of the steps touch" in note for note in notes)


def test_visits_is_a_reference(network):
    assert tw.rank(network, ["toward(visits)", "uniform"]).summary["reference"].tolist() == [False, True]


def test_tf_idf_equals_scikit_learn(network):
    vectors = TfidfVectorizer().fit_transform(TITLES).toarray()
    for node, cosines in zip("abcd", vectors @ vectors.T, strict=True):
        assert_allclose(row(tw.similar("title"), network, node), cosines / cosines.sum())


def test_url_titles_are_read_as_words():
    network = tw.read_paths([["%C3%89ire_map", "%C3%89douard", "Éire"]])
    table = tw.similar("label", top=2).preview(network, "%C3%89ire_map")
    assert table.loc[table["belief"] > 0, "target"].tolist() == ["Éire"]


def test_times_count_in_days(network):
    weights = np.exp(-0.5 * np.array([0, 2, 1, 60]) ** 2)
    assert_allclose(row(tw.close("day", 1), network, "a"), weights / weights.sum())


def test_the_centre_of_places_around_the_date_line_is_among_them(network):
    assert_allclose(row(tw.central("zero", "lon", 150, kernel="within"), network, "a"), [0.5, 0.5, 0, 0])


def test_between_takes_a_matrix_rows_or_a_dict(network):
    rows = pd.DataFrame({"from": ["x", "x"], "to": ["x", "y"], "weight": [1, 6]})
    matrix = pd.DataFrame([[6, 1], [0, 0]], index=["x", "y"], columns=["y", "x"])
    for weights in (rows, matrix, {("x", "x"): 1, ("x", "y"): 6}):
        assert_allclose(row(tw.between("kind", weights), network, "a"), np.array([1, 1, 6, 0]) / 8)


def test_a_recipe_keeps_its_table_as_it_was(network):
    matrix = np.ones((4, 4))
    hypothesis = tw.from_matrix(matrix, labels=list("abcd"))
    matrix[0] = [1, 0, 0, 0]
    assert_allclose(row(hypothesis, network, "a"), 0.25)


def test_preview_shows_belief_beside_the_steps(network):
    table = tw.same("kind").preview(network, "a")
    assert table.to_dict("list") == {
        "target": ["b", "a", "c"],
        "belief": [0.5, 0.5, 0],
        "observed": [2 / 3, 0, 1 / 3],
        "count": [2, 0, 1],
    }
    assert "counts as uniform" in tw.same("kind").preview(network, "d").attrs["notes"][-1]
    with pytest.raises(tw.TrailwiseError, match="Unknown node 'e'"):
        tw.uniform().preview(network, "e")


def test_the_worst_edges_have_the_most_steps_beyond_those_expected(network):
    worst = tw.rank(network, "uniform").worst_residuals().iloc[0]
    assert worst[["source", "target", "count", "expected"]].tolist() == [*TITLES[:2], 2, 1]  # of 3 targets


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda network: tw.rank(network, "near(Longitude, Latitude, 1)"), "Swap them"),
        (lambda network: tw.rank(network, "same(device)"), "column of the steps"),
        (lambda network: tw.rank(network, "stage"), r"try same\(stage\)"),
        (lambda network: tw.adherence("uniform", network), "Swap the arguments"),
        (lambda network: 1 - tw.uniform(), "negative share"),
        (lambda network: tw.uniform() & tw.linked(), "both at once"),
    ],
)
def test_a_newcomers_mistakes_lead_to_the_fix(mistake, said):
    network = tw.read_edges({"source": [0], "target": [1], "device": ["tv"]})
    network = network.with_nodes({"id": [0, 1], "Latitude": [48.1, 48.2], "Longitude": [16.3, 16.4]})
    with pytest.raises(tw.TrailwiseError, match=said):
        mistake(network)
