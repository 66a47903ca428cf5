"""Cost tables as people keep them, and the text of the recipes that `fit` brought."""

import numpy as np
import pandas as pd
import pytest

import trailwise as tw

MINUTES = {(0, 1): 5.0, (0, 2): 7.5, (1, 2): 3.0}
ROWS = pd.DataFrame(
    [(*pair, minutes) for pair, minutes in MINUTES.items()], columns=["from", "to", "minutes"]
)
MATRIX = ROWS.pivot(index="from", columns="to", values="minutes").reindex(index=range(3), columns=range(3))


def costs(table, **options):
    """By pair, as the weights exp(-cost) show them beside that of staying, which is 1."""
    network = tw.read_matrix(np.ones((3, 3)))
    found = {}
    for source in range(3):
        beliefs = tw.cost(table, 1, kernel="exponential", **options).preview(network, source)
        beliefs = beliefs[beliefs["belief"] > 0].set_index("target")["belief"]
        found |= {(source, to): -np.log(p / beliefs[source]) for to, p in beliefs.items() if to != source}
    return found


@pytest.mark.parametrize(
    "table",
    [
        ROWS,  # three rows of three numbers are no matrix
        list(ROWS.itertuples(index=False, name=None)),
        ROWS.rename(columns={"minutes": "count"}),
        pd.concat([ROWS, pd.DataFrame({"from": [2, 2], "to": [0, 1], "minutes": [np.nan, np.inf]})]),
        pd.concat([ROWS.assign(minutes=ROWS["minutes"] + shift) for shift in (-1, 1)]),
        MATRIX.to_numpy(),
        MATRIX.fillna(0).rename(index=str, columns=str),
        MATRIX.rename(index=str, columns=str),
    ],
)
def test_every_shape_of_table_gives_the_same_costs(table):
    assert costs(table) == pytest.approx(MINUTES)
    both_ways = MINUTES | {pair[::-1]: minutes for pair, minutes in MINUTES.items()}
    assert costs(table, directed=False) == pytest.approx(both_ways)


@pytest.mark.parametrize("gap", ["", "NA", "Inf"])
def test_a_matrix_in_a_file_may_have_gaps(gap, tmp_path):
    MATRIX.fillna({0: 0}).to_csv(tmp_path / "minutes.csv", na_rep=gap)
    assert costs(tmp_path / "minutes.csv") == pytest.approx(MINUTES)


def test_costs_for_some_pairs_alone_are_noted():
    network = tw.read_matrix(np.ones((3, 3)))

    def noted(network, **options):
        return [n for n in tw.rank(network, tw.cost(ROWS, 5, **options)).notes if "has a cost for" in n]

    assert "50.0% of the pairs" in noted(network)[0]
    assert not noted(network, directed=False) and not noted(network.with_links(list(MINUTES)))


def test_a_row_may_cost_nothing():
    assert costs(ROWS.assign(minutes=[0, 1, 2])) == pytest.approx({(0, 1): 0, (0, 2): 1, (1, 2): 2})


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (ROWS.assign(km=1), "'minutes', 'km'.*column="),
        (ROWS[["from", "to"]], "no column"),
        (ROWS.assign(minutes=[1, -1, 2]), "row 2 is negative"),
        (ROWS.assign(minutes=np.nan), "No row"),
    ],
)
def test_a_bad_table_is_refused(table, said):
    with pytest.raises(tw.TrailwiseError, match=said):
        tw.cost(table)


@pytest.mark.parametrize(
    ("text", "make"),
    [
        ("cost('my costs.csv', column=km)", lambda: tw.cost("my costs.csv", column="km")),
        (
            "cost('my costs.csv', 2, kernel=within, column=2, directed=false)",
            lambda: tw.cost("my costs.csv", 2, kernel="within", column=2, directed=False),
        ),
        ("hops", tw.hops),
        ("hops(2, kernel=exponential)", lambda: tw.hops(2, kernel="exponential")),
        ("radiation(people, lat, lon)", lambda: tw.radiation("people", "lat", "lon")),
        ("near(lat, lon, kernel=power, exponent=1.5)", lambda: tw.near("lat", "lon", None, "power", 1.5)),
        ("close(age, kernel=gaussian)", lambda: tw.close("age", kernel="gaussian")),
        ("toward(kind, [b, 'a, c', 3])", lambda: tw.toward("kind", {"a, c", 3, "b"})),
    ],
)
def test_text_means_what_python_does(text, make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.assign(km=1).to_csv("my costs.csv", index=False)
    assert tw.parse(text) == make() == tw.parse(repr(make()))


def test_the_network_itself_as_weights_is_a_reference():
    walks = tw.read_paths([list("abcabd"), list("adcbda")] * 5)
    other = walks.where("position < 3")
    summary = tw.rank(walks, {"own": tw.from_edges(walks), "other": tw.from_edges(other)}).summary
    assert summary.set_index("hypothesis")["reference"].to_dict() == {"own": True, "other": False}
