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
from trailwise.output.cells import names_of
from trailwise.output.charts import grid, rows, style
from trailwise.output.charts.rows import Measure, first_rows, rows_view
from trailwise.output.charts.style import BLUE, GREY, INK, MUTED, RED, Figure

_ADHERENCE = "Adherence has 95% intervals: blue is above chance, orange is below it, and grey may be either."
_SCORES = "Scores are the mean and standard deviation over runs."
_PALE = "#7db7d8"  # light enough for an interval to show on it


def ranking(result: Ranking, width: int) -> Figure:
    table, cut = first_rows(result.summary)
    value = table["log_bayes_factor"]
    marks = pd.DataFrame(
        {"value": value, "colour": np.where(value < 0, RED, BLUE), "hollow": table["reference"]}
    )
    measure = Measure("Log Bayes factor", "better →", marks, {0: "chance"}, bars=True)
    caption = (
        "The evidence for each hypothesis, averaged over k, against that for chance. A lead of 3 is "
        f"strong.{cut}"
    )
    return Figure("The hypotheses, best first", caption, rows_view(names_of(table), [measure], width))


def adherence(result: Adherence, width: int) -> Figure:
    table, cut = first_rows(result.table.sort_values("adherence", ascending=False, kind="stable"))
    view = rows_view(names_of(table), [_adherence(table)], width)
    return Figure("Adherence to each hypothesis", _ADHERENCE + cut, view)


def shares(result: Explanation, width: int) -> Figure:
    table = result.table.assign(
        baseline=~result.table["hypothesis"].isin(list(result.settings["hypotheses"]))
    )
    table, cut = first_rows(table.sort_values(["baseline", "share"], ascending=[True, False], kind="stable"))
    marks = _interval(table, "share").assign(colour=np.where(table["baseline"], "#c5ccd3", _PALE))
    measure = Measure("Share of the steps", "explains more →", marks, bars=True, percent=True)
    caption = (
        "The mixture that fits best, with 95% intervals. Grey is the baseline: what no hypothesis "
        f"explains.{cut}"
    )
    return Figure("Shares of the steps, by hypothesis", caption, rows_view(names_of(table), [measure], width))


def subgroups(result: Subgroups, width: int) -> Figure:
    table, cut = first_rows(result.table)
    title = "The most unusual groups of steps"
    if table.empty:
        return Figure(title, "", style.nothing("No subgroup was found.", width))
    clear = table["p"] < 0.05
    marks = pd.DataFrame({"value": table["quality"], "colour": np.where(clear, BLUE, GREY), "hollow": ~clear})
    sizes = [counted(steps, "step") for steps in table["steps"]] if width >= style.NARROW else []
    measure = Measure("Quality (z-score)", "more unusual →", marks, bars=True, asides=sizes)
    caption = f"A filled bar has p < 0.05, allowing for the search.{cut}"
    return Figure(title, caption, rows_view(table["subgroup"].tolist(), [measure], width))


def comparison(result: Comparison, width: int) -> Figure:
    both = "adherence" in result.table and result.table["adherence"].notna().any()
    return _networks(result, width, ["score", "adherence"] if both else ["score"])


def network_scores(result: Comparison, width: int) -> Figure:
    return _networks(result, width, ["score"])


def network_adherence(result: Comparison, width: int) -> Figure:
    return _networks(result, width, ["adherence"])


def _networks(result: Comparison, width: int, columns: Sequence[str]) -> Figure:
    table = result.table.assign(name=names_of(result.table))
    metric = result.settings["metric"]
    title = f"{' and '.join(columns).capitalize()} by network"
    if len(table) > rows.MOST and table["name"].nunique() > 1:
        return _heat_map(table, columns[-1], metric, title, width)
    # Networks that are numbered, such as years, keep their order.
    by = [] if table["network"].dtype.kind in "iuf" and len(table) <= rows.MOST else list(columns[::-1])
    table["group"] = pd.factorize(table["name"])[0]
    rising = [True, *(column == "score" and metric == "js" for column in by)]
    table, cut = first_rows(table.sort_values(["group", *by], ascending=rising, kind="stable"))
    measures = [_score(table, metric) if column == "score" else _adherence(table) for column in columns]
    caption = " ".join(_SCORES if column == "score" else _ADHERENCE for column in columns) + cut
    return Figure(
        title, caption, rows_view(table["network"].tolist(), measures, width, table["name"].tolist())
    )


def _heat_map(table: pd.DataFrame, column: str, metric: str, title: str, width: int) -> Figure:
    (down, networks), (across, names) = pd.factorize(table["network"]), pd.factorize(table["name"])
    values = np.full((len(networks), len(names)), np.nan)
    values[down, across] = table[column].to_numpy(float, na_value=np.nan)
    legend = (
        "Adherence: 0 is chance; colours stop at \N{PLUS-MINUS SIGN}1"
        if column == "adherence"
        else ", ".join(_score_words(metric))
    )
    caption = "A dot has no value. The table has each value with its uncertainty."
    if max(values.shape) > grid.MOST:
        caption += f" At most the first {grid.MOST} networks and hypotheses are drawn."
    first = slice(grid.MOST)
    return Figure(
        title,
        caption,
        grid.grid_view(
            list(networks[first]),
            list(names[first]),
            values[first, first],
            legend,
            width,
            limit=1 if column == "adherence" else None,
        ),
    )


def _interval(table: pd.DataFrame, name: str) -> pd.DataFrame:
    marks = table.reindex(columns=[name, f"{name}_low", f"{name}_high"]).astype(float)
    return marks.set_axis(["value", "low", "high"], axis=1).assign(hollow=table.get("reference", False))


def _adherence(table: pd.DataFrame) -> Measure:
    marks = _interval(table, "adherence")
    marks["colour"] = np.select([marks["low"] > 0, marks["high"] < 0], [BLUE, RED], MUTED)
    return Measure("Adherence", "follows it more →", marks, {0: "chance", 1: "hypothesis"}, reach=1)


def _score(table: pd.DataFrame, metric: str) -> Measure:
    value, sd = table["score"], table["score_sd"]
    marks = pd.DataFrame(
        {"value": value, "low": value - sd, "high": value + sd, "colour": INK, "hollow": table["reference"]}
    )
    if metric == "js":
        marks[["low", "high"]] = marks[["low", "high"]].clip(0, 1)
    return Measure(*_score_words(metric), marks)


def _score_words(metric: str) -> tuple[str, str]:
    known = {"js": ("Score (Jensen-Shannon)", "← closer"), "hyptrails": ("Score (log evidence)", "closer →")}
    return known.get(metric, ("Score", "by the given function"))
