"""Each result's estimates as labelled rows: ranks, scores, adherence, shares and subgroups."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from trailwise.core.errors import TrailwiseError, counted
from trailwise.methods.compare.result import Comparison
from trailwise.methods.explain.result import Explanation
from trailwise.methods.find_subgroups.result import Subgroups
from trailwise.methods.rank.result import Ranking
from trailwise.methods.result import Result
from trailwise.methods.trends.order import Order
from trailwise.output.cells import baseline_of, displayed, has_shares, names_of
from trailwise.output.charts import curves, grid, rows, style, trends
from trailwise.output.charts.rows import INTERVAL, Measure, first_rows, rows_view
from trailwise.output.charts.style import BLUE, GREY, INK, MUTED, RED, Figure, Key
from trailwise.stats.permutation import LEVEL

_CAPTIONS = {
    "share": "The share is that of the steps that follow the hypothesis, beside popularity and any other "
    "hypotheses.{agrees}",
    "adherence": "Adherence takes each hypothesis by itself: 0 is {baseline}, and 1 what it predicts.",
    "score": "The CompTrails score also moves with a network's density and volume.",
}
_CLOSER = {"js": " Lower is closer.", "hyptrails": " Higher is closer."}
_AXIS_ROOM = 66  # pixels left of the curves
_SD = "one sd over runs"
_RANKING = (
    "The evidence for each hypothesis, averaged over k, against that for chance. A lead of 3 is strong."
)
_RANKING_AT_ANY_SHARE = (
    "The evidence that some share of the steps follows each hypothesis, against that for chance, and the "
    "same once busy nodes are allowed for. A lead of 3 is strong."
)
_PALE = "#7db7d8"  # light enough for an interval to show on it


def ranking(result: Ranking, width: int) -> Figure:
    table, omitted = first_rows(result.summary)
    columns, caption = {"log_bayes_factor": "Log Bayes factor"}, _RANKING
    if "beyond_popularity" in table:
        columns, caption = columns | {"beyond_popularity": "Beyond popularity"}, _RANKING_AT_ANY_SHARE
    measures = []
    for column, name in columns.items():
        value = table[column]
        marks = table.assign(value=value, color=np.where(value < 0, RED, BLUE), hollow=table["reference"])
        measures.append(Measure(name, "better →", marks, guides={0: "chance"}, bars=True))
    return Figure(
        "The hypotheses, best first", caption + omitted, rows_view(names_of(table), measures, width)
    )


def ranking_and_curves(result: Ranking, width: int) -> Figure:
    """The summary, on which the verdict rests, above the curves."""
    if result.table["k"].nunique() == 1:
        return ranking(result, width)
    # The plots line up, so the one with the narrower margin gives up the difference.
    measures = 2 if "beyond_popularity" in result.summary else 1
    margin = rows.wrapped_labels(names_of(result.summary), measures, width)[1]
    above = ranking(result, width - max(0, round(_AXIS_ROOM - margin)))
    below = curves.against_k(result, width - max(0, round(margin - _AXIS_ROOM)), "log_evidence", whole=False)
    return Figure(
        above.title, f"{above.caption} {below.caption}", {"vconcat": [above.view, below.view], "spacing": 28}
    )


def by_hypothesis(result: Result, width: int, columns: Sequence[str] | None = None) -> Figure:
    """By default with the share first, if the verdict rests on it."""
    columns = _checked(result, columns or (["share", "adherence"] if has_shares(result) else ["adherence"]))
    table, omitted = first_rows(result.table.sort_values(columns, ascending=False, kind="stable"))
    view = rows_view(names_of(table), [_measure(result, table, column) for column in columns], width)
    return Figure("How far the steps follow each hypothesis", _caption(result, columns) + omitted, view)


def shares(result: Explanation, width: int) -> Figure:
    given = result.table["hypothesis"].isin(list(result.settings["hypotheses"]))
    table = displayed(result).assign(baseline=~given)
    table, omitted = first_rows(
        table.sort_values(["baseline", "share"], ascending=[True, False], kind="stable")
    )
    marks = _interval(table, "share").assign(color=np.where(table["baseline"], "#c5ccd3", _PALE))
    measure = Measure("Share of the steps", "explains more →", marks, key=[INTERVAL], bars=True, percent=True)
    caption = f"The mixture that fits best. The baseline takes what no hypothesis explains.{omitted}"
    return Figure("Shares of the steps, by hypothesis", caption, rows_view(names_of(table), [measure], width))


def subgroups(result: Subgroups, width: int) -> Figure:
    table, omitted = first_rows(result.table)
    title = "The most unusual groups of steps"
    if table.empty:
        return Figure(title, "", style.message("No subgroup was found.", width))
    clear = table["p"] < LEVEL
    marks = table.assign(value=table["quality"], color=np.where(clear, BLUE, GREY), hollow=~clear)
    sizes = [counted(steps, "step") for steps in table["steps"]] if width >= style.NARROW else []
    key = [Key(f"p < {LEVEL}", BLUE, "bar"), Key("may be chance", GREY, "bar", hollow=True)]
    measure = Measure("Quality (z-score)", "more unusual →", marks, key=key, bars=True, asides=sizes)
    caption = (
        f"Quality is how far a group's steps stand out among random groups. p allows for the search.{omitted}"
    )
    names = table["description" if "description" in table else "subgroup"]
    return Figure(title, caption, rows_view(names.tolist(), [measure], width))


def comparison(result: Comparison, width: int) -> Figure:
    """What the verdict rests on, and then the score. Adherence decides where there is no share."""
    known = result.table.reindex(columns=["share", "adherence"])[~result.table["reference"]].notna()
    columns = ["share"] if known["share"].any() else []
    if (known["adherence"] & ~known["share"]).any():
        columns.append("adherence")
    return by_network(result, width, [*columns, "score"])


def by_network(result: Comparison, width: int, columns: Sequence[str]) -> Figure:
    columns = _checked(result, columns)
    table = result.table.assign(name=names_of(result.table))
    if order := trends.order_of(result):
        return _course(result, table, order, width, columns)
    title = "How far each network follows each hypothesis"
    if len(table) > rows.MAX_ROWS and table["name"].nunique() > 1:
        return _heat_map(result, table, columns[0], title, width)
    # Networks that are numbered, such as years, keep their order.
    by = [] if table["network"].dtype.kind in "iuf" and len(table) <= rows.MAX_ROWS else columns
    table["group"] = pd.factorize(table["name"])[0]
    rising = [True, *(column == "score" and result.settings["metric"] == "js" for column in by)]
    table, omitted = first_rows(table.sort_values(["group", *by], ascending=rising, kind="stable"))
    measures = [_measure(result, table, column) for column in columns]
    view = rows_view(table["network"].tolist(), measures, width, table["name"].tolist())
    return Figure(title, _caption(result, columns) + omitted, view)


def _course(result: Comparison, table: pd.DataFrame, order: Order, width: int, columns: list[str]) -> Figure:
    groups, omitted = trends.first_lines(table, "name")
    views, drawn = [], dict[str, Measure]()
    for name, own in groups:
        wanted = columns
        if {"share", "adherence"} <= {*columns}:  # a line is of one measure: that which the verdict quotes
            wanted = ["share" if own["share"].count() > 1 else "adherence", "score"]
        measures = {column: _measure(result, own, column) for column in wanted}
        views.append(trends.lines_view(order, name, list(measures.values()), width))
        drawn |= measures
    bands = [f"score: {_SD}" if column == "score" else "95% interval" for column in drawn]
    title = f"How far the steps follow each hypothesis, by {order.by or 'network'}"
    closer = _CLOSER.get(result.settings["metric"], "") if "score" in drawn else ""
    return Figure(
        title,
        _caption(result, drawn, colored=False) + closer + omitted,
        trends.stacked_lines(views, width, bands),
    )


def _heat_map(result: Comparison, table: pd.DataFrame, column: str, title: str, width: int) -> Figure:
    (down, networks), (across, names) = pd.factorize(table["network"]), pd.factorize(table["name"])
    values = np.full((len(networks), len(names)), np.nan)
    values[down, across] = table[column].to_numpy(float, na_value=np.nan)
    measure, limit = _measure(result, table, column), None if column == "score" else 1
    legend = f"{measure.name}, " + ("with colours that stop at ±1" if limit else measure.direction)
    caption = "A dot has no value. The table has each value with its uncertainty."
    if max(values.shape) > grid.MAX_SIDE:
        caption += f" At most the first {grid.MAX_SIDE} networks and hypotheses are drawn."
    view = grid.grid_view(
        list(networks), list(names), values, measure.name, width, legend=legend, limit=limit
    )
    return Figure(title, caption, view)


def _interval(table: pd.DataFrame, name: str) -> pd.DataFrame:
    marks = table.reindex(columns=[name, f"{name}_low", f"{name}_high"]).astype(float)
    return marks.set_axis(["value", "low", "high"], axis=1).assign(hollow=table.get("reference", False))


def _checked(result: Result, columns: Sequence[str]) -> list[str]:
    if "share" in columns and not has_shares(result):
        raise TrailwiseError("This result is not adjusted, so it has no share to draw. Draw its adherence.")
    return list(columns)


def _caption(result: Result, columns: Iterable[str], colored: bool = True) -> str:
    agrees = " It is clear only if the coefficient in fit agrees." if colored else ""
    return " ".join(
        _CAPTIONS[column].format(baseline=baseline_of(result), agrees=agrees) for column in columns
    )


def _measure(result: Result, table: pd.DataFrame, column: str) -> Measure:
    if column == "score":
        return _score(table, result.settings["metric"])
    marks, key = _interval(table, column), rows.signed_key("followed", "avoided")
    marks["color"] = rows.signed_colors(marks)
    if column == "share":  # as in the verdict, the coefficient must agree
        marks["color"] = marks["color"].where(table["p"] < LEVEL, MUTED)
        name, guides = "Share, other things equal", {0.0: "none"}
    elif baseline_of(result) == "chance":
        name, guides = "Adherence", {0: "chance", 1: "hypothesis"}
    else:
        name, guides = f"Adherence beyond {baseline_of(result)}", {0: "baseline", 1: "hypothesis"}
    return Measure(name, "follows it more →", marks, column, guides, key, reach=1)


def _score(table: pd.DataFrame, metric: str) -> Measure:
    value, sd = table["score"], table["score_sd"]
    marks = table.assign(value=value, low=value - sd, high=value + sd, color=INK, hollow=table["reference"])
    if metric == "js":
        marks[["low", "high"]] = marks[["low", "high"]].clip(0, 1)
    key = [Key(f"score, with {_SD}", INK)]
    return Measure(*_score_words(metric), marks, "score", key=key, spread=_SD)


def _score_words(metric: str) -> tuple[str, str]:
    known = {"js": ("Score (Jensen-Shannon)", "← closer"), "hyptrails": ("Score (log evidence)", "closer →")}
    return known.get(metric, ("Score", "by the given function"))
