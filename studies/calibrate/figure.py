"""Adherence beside CompTrails' score, and the coverage of its intervals."""

import altair as alt
import pandas as pd

from studies.calibrate.checks import LEANS
from studies.gallery import charts

DRAWN = ("spread", "intervals", "misfit")  # the tables that it takes
_SIZE = {"width": 300, "height": 190}


def figure(tables):
    rows = [[_spread(tables["spread"]), _coverage(tables["intervals"])]]
    rows += [[_leaning(tables["misfit"], column) for column in ("misfit", "score")]]
    return charts.figure(rows, "Calibration").resolve_scale(color="independent")


def _rules(*heights):
    rules = alt.Chart(pd.DataFrame({"y": heights})).mark_rule(strokeDash=[4, 3], color="gray")
    return rules.encode(alt.Y("y:Q", scale=alt.Scale(zero=False)))


def _spread(table):
    points = pd.DataFrame(
        {"hypothesis": row.hypothesis, "measure": measure, "y": value}
        for row in table.itertuples()
        for network in row.points
        for measure, value in zip(("adherence", "score"), network, strict=True)
    )
    dots = alt.Chart(points).mark_point(size=45, filled=False)
    dots = dots.encode(
        alt.X("hypothesis:N", sort=None, title=None, axis=alt.Axis(labelAngle=0)),
        alt.Y("y:Q", title="Place from share 0 to share 1"),
        xOffset="measure:N",
        color=charts.colours("measure"),
    )
    return (_rules(0.5) + dots).properties(title=charts.heading("Five networks at share 0.5"), **_SIZE)


def _coverage(table):
    dots = alt.Chart(table.assign(y=table["coverage"])).mark_circle(size=45, color="#444")
    dots = dots.encode(
        alt.X("favoured:Q", title="Steps to a favoured target", axis=alt.Axis(format="%")),
        alt.Y("y:Q", title="Coverage", axis=alt.Axis(format="%"), scale=alt.Scale(zero=False)),
    )
    return (_rules(0.93, 0.98) + dots).properties(title=charts.heading("95% intervals, by setting"), **_SIZE)


def _leaning(table, column):
    points = table.assign(lean=[LEANS] * len(table))[["graph", "lean", column]].explode(["lean", column])
    lines = alt.Chart(points.infer_objects()).mark_line(point=True)
    return lines.encode(
        alt.X("lean:Q", title="Walkers, from all even (-1) to all odd (1)"),
        alt.Y(f"{column}:Q", title=column.capitalize()),
        color=charts.colours("graph"),
    ).properties(title=charts.heading(f"The {column} of uniform()"), **_SIZE)
