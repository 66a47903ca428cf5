"""Ordered networks: which names have an order, the course that is told, and the line that is drawn."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trailwise as tw
from studies.calibrate import claims, trends
from trailwise.methods.trends.order import Order
from trailwise.methods.trends.verdict import Trend
from trailwise.stats.permutation import holm
from trailwise.stats.trend import Series, course_of


def series(values, errors=0.01):
    variances = np.broadcast_to(np.square(errors), len(values))
    return Series(np.array(values, float), [np.diag(variances)], np.full(len(values), 1000.0))


def told(values, by="year", names=None, errors=0.01, second=None):
    one, (a, b) = series(values, errors), np.triu_indices(len(values), 1)
    difference = one.values[a] - one.values[b]
    p = holm(2 * stats.norm.sf(np.abs(difference) / np.sqrt(one.variances[a] + one.variances[b])))
    measures = {"one": [one]} | ({} if second is None else {"other": [series(second, errors)]})
    order = Order.of_names(names or range(len(values)), by)
    return Trend(order, measures, {"difference": difference, "p": p}, lambda v: ("It", v, "")).sentences()


@pytest.mark.parametrize(
    ("names", "by", "said"),
    [
        ([2010, 2008, 2020], "year(time)", "in year 2008"),
        (["10", "9", "11"], "", "in 9"),
        ([0.5, 0.0, 1.0], "price", "at price 0"),
        ([2, 1, 3], "age // 10", "where age // 10 is 1"),
        (["2020-03", "2019-12", "2020-04"], "strftime(time, '%Y-%m')", "in 2019-12"),
        ([dt.datetime(2020, month, 1) for month in (5, 3, 9)], "", "in 2020-03"),
        ([dt.date(2020, 1, day) for day in (2, 1, 3)], "day", "on 2020-01-01"),
        (["Friday", "Monday", "Wednesday", "Tuesday"], "dayname(time)", "on Monday"),
        ([0, 22, 23, 1], "time // 3600 % 24", "at hour 22"),
        ([23, 0, 24, 47], "hour", "at hour 0"),
    ],
)
def test_the_second_of_these_names_comes_first(names, by, said):
    order = Order.of_names(names, by)
    assert order.sequence(np.ones(len(names), bool))[0][0] == 1
    assert order.at([1]) == said


@pytest.mark.parametrize(
    ("names", "by"),
    [
        ([2019, 2020], "year"),
        ([False, True, 2], ""),
        ([1, 2, "other"], ""),
        (["1", "01", "2"], ""),
        (["2019-20", "2020-21", "2021-22"], "season"),
        ([(2020, 1), (2020, 2), (2020, 3)], ""),
        *(([0, 1, 2], by) for by in ("shop_id", "shopID", "zipcode", "cluster", "trail % 3")),
    ],
)
def test_these_names_have_no_order(names, by):
    assert Order.of_names(names, by) is None


def test_a_part_under_another_name_does_not_pass_on_its_column():
    parts = tw.read_paths([list("abcd")]).split("position")
    assert Order.of({name: part.without_loops() for name, part in parts.items()}).by == "position"
    assert Order.of({2000 + name: part for name, part in parts.items()}).by == ""


def test_the_test_is_that_of_least_squares_where_parts_differ_far_beyond_their_errors():
    values = np.arange(12) + np.random.default_rng(0).normal(size=12)
    three_shapes = 3 * stats.linregress(np.arange(12), values).pvalue
    assert course_of([series(values, 1e-4)], cyclic=False).p == pytest.approx(three_shapes, rel=1e-4)


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (np.linspace(0.55, 0.15, 9), "It falls from 0.55 in year 0 to 0.15 in year 8."),
        ([0.9, 0.3, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1], "It falls from 0.90 in year 0 to 0.10 in year 7."),
        ([1, 2, 3, 5, 4, 6, 7, 8], "It rises from 1.00 in year 0 to 8.00 in year 7, though not steadily."),
        (
            [4, 3, 2, 1, 2, 3, 4, 5],
            "It falls from 4.00 in year 0 to 1.00 in year 3, and then rises to 5.00 in year 7.",
        ),
        (
            [np.nan, 1, 2, np.nan, 3, 4, 5],
            "It rises from 1.00 in year 1 to 5.00 in year 6. This leaves out 2 networks without an interval.",
        ),
        (
            [0.1, 0.4, 0.5],
            "It is higher each time, from 0.10 in year 0 to 0.50 in year 2, but 3 networks are too few to "
            "call that a trend.",
        ),
        (
            [3, 5, 2, 4, 1, 4],
            "It varies, but no steady course is clear. The largest clear difference is between 5.00 in "
            "year 1 and 1.00 in year 4.",
        ),
        ([0.3] * 5, "It shows no clear change: it averages 0.30 in years 0 through 4."),
        ([1, 2, np.nan], None),
    ],
)
def test_the_course_is_told(values, said):
    assert told(values) == said


def test_hours_wrap_round_and_years_do_not():
    wave = 0.4 + 0.2 * np.cos((np.arange(24) - 3) * np.pi / 12)
    assert told(wave, "hour") == "It rises from 0.20 at hour 15 to 0.60 at hour 3, and then falls back."
    assert "back" not in told(wave, "year")


def test_a_long_rise_does_not_hide_a_last_fall():
    said = told([*np.linspace(0.2, 0.6, 30), 0.1])
    assert said == "It rises from 0.20 in year 0 to 0.60 in year 29, and then falls to 0.10 in year 30."


def test_both_measures_must_show_the_course():
    rise = np.linspace(0.3, 0.335, 20)
    assert told(rise, second=rise).startswith("It rises")
    assert told(rise, second=np.full(20, 0.3)).endswith("A course is clear only in one.")
    assert told(rise, second=-rise).endswith("Its course depends on the measure: one or other.")


def test_noisy_ends_are_averaged():
    truth = np.linspace(0.2, 0.4, 365)
    said = told(truth + np.random.default_rng(0).normal(0, 0.1, 365), "day", errors=0.1)
    ends = re.fullmatch(r"It rises from (\S+) on days 0 through \d+ to (\S+) on days \d+ through 364\.", said)
    assert [float(end) for end in ends.groups()] == pytest.approx([0.2, 0.4], abs=0.06)


def test_errors_that_the_parts_share_are_no_course():
    """The same users, who happen to drift, give each part an error that grows with its place."""
    drift = np.linspace(-0.1, 0.1, 12)
    shared = Series(drift, [np.outer(drift, drift) + 1e-6 * np.eye(12)], np.full(12, 30.0))
    assert course_of([shared], cyclic=False) is None
    assert course_of([series(drift, np.sqrt(shared.variances))], cyclic=False)


@pytest.mark.slow
@pytest.mark.parametrize("errors", [np.full(12, 0.01), np.repeat([0.005, 0.3], [3, 17])])
def test_parts_that_differ_at_random_seldom_have_a_course(errors):
    draws = np.random.default_rng(0).normal(0, np.hypot(errors, 0.1), (1000, len(errors)))
    assert np.mean([bool(course_of([series(one, errors)], cyclic=False)) for one in draws]) <= 0.06


@pytest.fixture(scope="module")
def years():
    site = claims.Site.of(np.random.default_rng(0), next(iter(claims.SIZES)))
    return trends.walkers(site, 0.1 + 0.7 * trends.YEARS)


def marks(result):
    spec = result.plot().to_dict()["vconcat"][0]["vconcat"][0]  # above the key, the first hypothesis
    panel = next(iter(spec.get("hconcat") or spec["vconcat"]))
    return [layer["mark"]["type"] for layer in panel["layer"]]


@pytest.mark.parametrize(("adjust", "column"), [(True, "share"), (False, "adherence")])
def test_compare_quotes_its_table_and_draws_a_line(years, adjust, column, tmp_path):
    result = tw.compare(dict(reversed(years.items())), "same(topic)", runs=2, adjust=adjust)
    last, *_, first = result.table[column]
    assert result.verdict.endswith(f" rises from {first:.2f} in year 0 to {last:.2f} in year 11.")
    assert [first, last] == pytest.approx([0.1, 0.8], abs=0.08)
    result.to_json(tmp_path / "result.json")
    assert {"area", "line"} <= set(marks(result))
    assert tw.load(tmp_path / "result.json").plot().to_dict() == result.plot().to_dict()


def test_a_scale_falls_as_its_coefficient_rises():
    people = tw.simulate.nodes({"id": range(60), "age": range(60)})
    days = {
        dt.date(2020, 1, day): tw.simulate.walk(
            people, tw.close("age", 12 / day, kernel="exponential"), seed=day
        )
        for day in range(1, 7)
    }
    result = tw.fit(days, {"age": "close(age)"})
    said = re.search(
        r'scale of "age" falls from (\S+) on 2020-01-01 to (\S+) on 2020-01-06\.', result.verdict
    )
    assert [float(scale) for scale in said.groups()] == pytest.approx([12, 2], rel=0.1)
    assert {"area", "line"} <= set(marks(result))


def test_a_study_tells_the_course_and_reports_it(years, tmp_path):
    pd.concat(part.steps for part in years.values()).to_csv(tmp_path / "steps.csv", index=False)
    years[0].nodes[["topic"]].to_csv(tmp_path / "nodes.csv")
    (tmp_path / "study.toml").write_text(
        "format = 1\ndata = [{files = 'steps.csv'}]\nnodes = [{file = 'nodes.csv'}]\n"
        "networks = {by = 'year'}\nhypotheses = {topic = 'same(topic)'}\n"
        "analysis = [{method = 'fit', report = 'report.html'}]"
    )
    assert re.search("rises from .* to .* 11", tw.run_study(tmp_path / "study.toml")["fit"].verdict)
    assert "The course by year was tested" in (tmp_path / "report.html").read_text("utf-8")
