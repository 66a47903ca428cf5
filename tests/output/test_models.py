"""How fits and held-out scores print, draw and keep."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trailwise as tw
from tests.output.test_figures import drawn, marks, words
from trailwise.output import figures

IDEAS = {"group": "same(group)", "income": "close(income)", "flat": "uniform()"}


@pytest.fixture(scope="module")
def walks():
    """No step leaves its group, and incomes are so large that their coefficient is near 1e-5."""
    incomes = np.random.default_rng(0).uniform(0, 5e5, 40)
    people = tw.simulate.nodes({"id": range(40), "income": incomes, "group": np.arange(40) % 4})
    return tw.simulate.walk(people, "same(group) * close(income, 100000, kernel=exponential)", walks=3000)


@pytest.fixture(scope="module")
def model(walks):
    return tw.fit(walks, IDEAS)


def test_each_row_prints_in_its_own_units(model):
    rows = {line.split()[0]: line.split() for line in str(model).splitlines() if line}
    assert "network" not in rows and rows["hypothesis"][1] == "effect"
    income = model.table.iloc[1]
    assert [rows["income"][1], rows["income"][5]] == [f"{income['effect']:,.0f}", "scale"]
    assert f"{income['estimate']:.2e}" in rows["income"]
    assert rows["group"][1] == "inf" and set(rows["flat"][1:]) == {"\N{EN DASH}"}
    page = model._repr_html_()
    assert all(f">{name} <small>(95% interval)<" in page for name in ("effect", "estimate"))


@pytest.mark.parametrize("kind", ["ratio", "tenth", "doubling", "exponential", "gaussian", "power"])
def test_an_effect_stands_at_the_tick_of_that_value(kind, model):
    """Two networks have the round effects 2 and 4, which must lie where the axis says so."""
    coefficient = {
        "ratio": np.log,
        "tenth": lambda x: 10 * np.log(x),
        "doubling": np.log2,
        "exponential": lambda x: 1 / x,
        "gaussian": lambda x: 1 / x**2,
        "power": lambda x: x,
    }[kind]
    effects = np.array([2.0, 4.0])
    table = pd.DataFrame({"network": ["a", "b"], "hypothesis": "h", "effect": effects})
    table = table.assign(estimate=coefficient(effects)).reindex(columns=model.table.columns)
    terms = pd.DataFrame([{"hypothesis": "h", "kind": kind, "subject": "", "unit": ""}])
    fit = replace(model, table=table, terms=terms, settings={"method": "fit", "networks": ["a", "b"]})
    picture = drawn(figures.result_spec(fit))
    at = [place[0] for place in marks(picture, "point").values()]
    labels = picture.findall(".//*[@class='mark-text role-axis-label']/{*}text")
    assert len(labels) >= 3 and "no effect" in words(picture)
    for label in labels:
        share = (coefficient(float(label.text)) - coefficient(2.0)) / (coefficient(4.0) - coefficient(2.0))
        place = float(label.get("transform").removeprefix("translate(").split(",")[0])
        assert place == pytest.approx(at[0] + share * (at[1] - at[0]), abs=1.5)


def test_an_infinite_estimate_is_drawn_as_its_bound(model):
    picture = drawn(figures.result_spec(model))
    assert [tip.split(":")[0] for tip in marks(picture, "point")] == ["income"]
    assert {"\N{INFINITY}", "no value"} <= set(words(picture))
    bound = f"{model.table['effect_low'][0]:,.0f} to \N{INFINITY}"
    assert any(bound in tip for tip in marks(picture, "rule mark"))


def test_the_decay_has_a_dot_for_each_bin(model, walks):
    dots = list(marks(drawn(figures.result_spec(model, "decay")), "point").values())
    x, y = np.transpose(dots)
    assert np.corrcoef(x, model.decay["distance"])[0, 1] == pytest.approx(1)
    assert np.corrcoef(y, np.log(model.decay["observed"]))[0, 1] == pytest.approx(-1)
    with pytest.raises(tw.TrailwiseError, match="no decay to draw"):
        tw.fit(walks, "same(group)").plot("decay")


def test_json_keeps_the_decay_and_names_no_node(model, tmp_path):
    def refused():
        raise AssertionError("The residuals were made.")

    lazy = replace(model, deferred={**model.deferred, "residuals": refused})
    assert '"target"' not in lazy.to_json(tmp_path / "fit.json") and str(lazy)
    lazy.report(tmp_path / "fit.html", edges=False)
    loaded = tw.load(tmp_path / "fit.json")
    assert loaded.to_csv(table="decay") == model.to_csv(table="decay")
    assert loaded.plot("decay").to_dict() == model.plot("decay").to_dict()
    loaded.report(tmp_path / "loaded.html")
    for ask in (lambda: loaded.residuals, lambda: loaded.hypothesis, lambda: loaded.predict(0)):
        with pytest.raises(tw.TrailwiseError, match="stored without"):
            ask()


def test_a_fit_without_any_estimate_comes_back_and_reports(walks, tmp_path):
    tw.fit({"a": walks, "b": walks}, "uniform()").to_json(tmp_path / "fit.json")
    loaded = tw.load(tmp_path / "fit.json")
    loaded.report(tmp_path / "fit.html")
    assert "no value" in (tmp_path / "fit.html").read_text() and "uniform()" in str(loaded)


def test_a_pickle_predicts_as_the_fit_does(model):
    again = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(again.predict(3), model.predict(3))
    pd.testing.assert_frame_equal(again.residuals, model.residuals)


def test_the_report_has_both_figures_the_residuals_and_the_source(model, tmp_path):
    model.report(tmp_path / "fit.html")
    page = (tmp_path / "fit.html").read_text()
    assert page.count("<figure ") == 2 and "McFadden, D. (1974)" in page
    assert f'data-value="{model.residuals["expected"][0]}"' in page
