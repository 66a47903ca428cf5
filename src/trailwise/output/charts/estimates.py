"""Each result's estimates as labelled rows: ranks, scores, adherence, shares and subgroups."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trailwise.core.errors import counted
from trailwise.methods.adherence.result import Adherence
from trailwise.methods.compare.result import Comparison
from trailwise.methods.explain.result import Explanation
from trailwise.methods.find_subgroups.result import Subgroups
from trailwise.methods.rank.result import Ranking
from trailwise.methods.trends.order import Order
from trailwise.output.cells import names_of
from trailwise.output.charts import grid, rows, style, trends
from trailwise.output.charts.rows import Measure, first_rows, rows_view
from trailwise.output.charts.style import BLUE, GREY, INK, RED, Figure
from trailwise.stats.permutation import LEVEL

_ADHERENCE = "Adherence has 95% intervals: blue is above chance, orange is below it, and grey may be either."
_SCORES = "Scores are the mean and standard deviation over runs."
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


def adherence(result: Adherence, width: int) -> Figure:
    table, omitted = first_rows(result.table.sort_values("adherence", ascending=False, kind="stable"))
    view = rows_view(names_of(table), [_adherence(table)], width)
    return Figure("Adherence to each hypothesis", _ADHERENCE + omitted, view)


def shares(result: Explanation, width: int) -> Figure:
    given = result.table["hypothesis"].isin(list(result.settings["hypotheses"]))
    table = result.table.assign(baseline=~given)
    table, omitted = first_rows(
        table.sort_values(["baseline", "share"], ascending=[True, False], kind="stable")
    )
    marks = _interval(table, "share").assign(color=np.where(table["baseline"], "#c5ccd3", _PALE))
    measure = Measure("Share of the steps", "explains more →", marks, bars=True, percent=True)
    caption = (
        "The mixture that fits best, with 95% intervals. Grey is the baseline: what no hypothesis "
        f"explains.{omitted}"
    )
    return Figure("Shares of the steps, by hypothesis", caption, rows_view(names_of(table), [measure], width))


def subgroups(result: Subgroups, width: int) -> Figure:
    table, omitted = first_rows(result.table)
    title = "The most unusual groups of steps"
    if table.empty:
        return Figure(title, "", style.message("No subgroup was found.", width))
    clear = table["p"] < LEVEL
    marks = table.assign(value=table["quality"], color=np.where(clear, BLUE, GREY), hollow=~clear)
    sizes = [counted(steps, "step") for steps in table["steps"]] if width >= style.NARROW else []
    measure = Measure("Quality (z-score)", "more unusual →", marks, bars=True, asides=sizes)
    caption = f"A filled bar has p < {LEVEL}, allowing for the search.{omitted}"
    names = table["description" if "description" in table else "subgroup"]
    return Figure(title, caption, rows_view(names.tolist(), [measure], width))


def comparison(result: Comparison, width: int) -> Figure:
    both = "adherence" in result.table and result.table["adherence"].notna().any()
    return by_network(result, width, ["score", "adherence"] if both else ["score"])


def by_network(result: Comparison, width: int, columns: Sequence[str]) -> Figure:
    table = result.table.assign(name=names_of(result.table))
    metric = result.settings["metric"]
    if order := trends.order_of(result):
        return _course(table, order, metric, width, columns)
    title = f"{' and '.join(columns).capitalize()} by network"
    if len(table) > rows.MAX_ROWS and table["name"].nunique() > 1:
        return _heat_map(table, columns[-1], metric, title, width)
    # Networks that are numbered, such as years, keep their order.
    by = [] if table["network"].dtype.kind in "iuf" and len(table) <= rows.MAX_ROWS else list(columns[::-1])
    table["group"] = pd.factorize(table["name"])[0]
    rising = [True, *(column == "score" and metric == "js" for column in by)]
    table, omitted = first_rows(table.sort_values(["group", *by], ascending=rising, kind="stable"))
    measures = [_score(table, metric) if column == "score" else _adherence(table) for column in columns]
    caption = " ".join(_SCORES if column == "score" else _ADHERENCE for column in columns) + omitted
    view = rows_view(table["network"].tolist(), measures, width, table["name"].tolist())
    return Figure(title, caption, view)


def _course(table: pd.DataFrame, order: Order, metric: str, width: int, columns: Sequence[str]) -> Figure:
    """Beside the score stands what the verdict quotes: the share, where there is one."""
    groups, caption = trends.first_lines(table, "name")
    views = []
    for name, own in groups:
        measures = []
        if len(columns) > 1 and "share" in own and own["share"].count() > 1:
            marks = _interval(own, "share")
            measures.append(Measure("Share, other things equal", "", marks, "share", {0: "chance"}))
        elif "adherence" in columns:
            measures.append(_adherence(own))
        if "score" in columns:
            measures.append(_score(own, metric))
        views.append(trends.lines_view(order, name, measures, width))
    if "score" in columns:
        closer = {"js": " Lower is closer.", "hyptrails": " Higher is closer."}.get(metric, "")
        caption = f" {_SCORES}{closer} They also move with a network's density and volume.{caption}"
    if "adherence" in columns:
        caption = f"{trends.BAND}{caption}"
    title = f"How far the steps follow each hypothesis, by {order.by or 'network'}"
    return Figure(title, caption.strip(), {"vconcat": views, "spacing": 20})


def _heat_map(table: pd.DataFrame, column: str, metric: str, title: str, width: int) -> Figure:
    (down, networks), (across, names) = pd.factorize(table["network"]), pd.factorize(table["name"])
    values = np.full((len(networks), len(names)), np.nan)
    values[down, across] = table[column].to_numpy(float, na_value=np.nan)
    limit = 1 if column == "adherence" else None
    legend = "Adherence: 0 is chance; colours stop at ±1" if limit else ", ".join(_score_words(metric))
    caption = "A dot has no value. The table has each value with its uncertainty."
    if max(values.shape) > grid.MAX_SIDE:
        caption += f" At most the first {grid.MAX_SIDE} networks and hypotheses are drawn."
    view = grid.grid_view(list(networks), list(names), values, legend, width, limit=limit)
    return Figure(title, caption, view)


def _interval(table: pd.DataFrame, name: str) -> pd.DataFrame:
    marks = table.reindex(columns=[name, f"{name}_low", f"{name}_high"]).astype(float)
    return marks.set_axis(["value", "low", "high"], axis=1).assign(hollow=table.get("reference", False))


def _adherence(table: pd.DataFrame) -> Measure:
    marks = _interval(table, "adherence")
    marks["color"] = rows.signed_colors(marks)
    return Measure(
        "Adherence", "follows it more →", marks, "adherence", {0: "chance", 1: "hypothesis"}, reach=1
    )


def _score(table: pd.DataFrame, metric: str) -> Measure:
    value, sd = table["score"], table["score_sd"]
    marks = table.assign(value=value, low=value - sd, high=value + sd, color=INK, hollow=table["reference"])
    if metric == "js":
        marks[["low", "high"]] = marks[["low", "high"]].clip(0, 1)
    return Measure(*_score_words(metric), marks, "score")


def _score_words(metric: str) -> tuple[str, str]:
    known = {"js": ("Score (Jensen-Shannon)", "← closer"), "hyptrails": ("Score (log evidence)", "closer →")}
    return known.get(metric, ("Score", "by the given function"))
