"""Estimates across networks that have an order: a line with a band."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.methods.result import Result
from trailwise.methods.trends.order import Order
from trailwise.output.cells import printable
from trailwise.output.charts import style
from trailwise.output.charts.rows import Measure, described
from trailwise.output.charts.style import BLUE, GREY, MUTED, Key, Range, Spec, layer
from trailwise.stats.trend import Index

MAX_LINES = 12  # hypotheses in one figure
BAND = "The band joins the 95% intervals, from the first to the last. A hollow dot has none."
_PALE = "#d1e6f1"  # the band, on white
_MOST_DOTS = 60
_AXIS_ROOM = 66


def order_of(result: Result) -> Order | None:
    by = result.settings.get("ordered_by")
    return None if by is None else Order.of_names(result.settings["networks"], by)


def first_lines(table: pd.DataFrame, by: str) -> tuple[list[tuple[str, pd.DataFrame]], str]:
    """The rows of as many hypotheses as a figure can hold, and a sentence if there are more."""
    groups = [(str(name), own) for name, own in table.groupby(by, sort=False)]
    omitted = f" These are the first {MAX_LINES} of {len(groups):,}." if len(groups) > MAX_LINES else ""
    return groups[:MAX_LINES], omitted


def stacked_lines(views: Sequence[Spec], width: int, bands: Iterable[str]) -> Spec:
    """The results of `lines_view` above each other, and what their `bands` are."""
    keys = [*(Key(band, _PALE, "bar") for band in bands), Key("no interval", BLUE, hollow=True)]
    return style.with_key({"vconcat": views, "spacing": 20}, keys, width, 40)


def lines_view(
    order: Order, heading: str, measures: Sequence[Measure], width: int, flipped: bool = False
) -> Spec:
    """Panels stand side by side, or above each other where the figure is narrow or the networks are many."""
    stacked = width < style.NARROW or len(order.labels) > _MOST_DOTS
    room = (width - 16) / (1 if stacked else len(measures)) - _AXIS_ROOM
    axis = _Axis.of(order, measures[0].marks, room)
    panels = [_panel(axis, measure, room, flipped) for measure in measures]
    panels[0]["title"] = {"text": style.wrap(heading, 0.9 * room), "fontSize": style.SIZE, "offset": 8}
    return {"vconcat" if stacked else "hconcat": panels, "spacing": 14}


@dataclass(frozen=True, eq=False)
class _Axis:
    order: Order
    parts: Index  # that are drawn, in order
    places: Floats
    properties: Spec

    @classmethod
    def of(cls, order: Order, marks: pd.DataFrame, room: float) -> _Axis:
        """From the first interval to the last, or a few wrong dates would leave no room for the line."""
        parts, places = order.sequence(np.ones(len(order.labels), bool))[0], order.places
        if order.period:  # a night runs on past midnight
            places = (places - places[parts[0]]) % order.period
        bounded = np.flatnonzero(np.isfinite(marks[["value", "low"]].to_numpy(float)[parts]).all(axis=1))
        if len(bounded) > 1:
            parts = parts[bounded[0] : bounded[-1] + 1]
        count = max(2, int(room // (style.widest([label] for label in order.labels) + 24)))
        properties: Spec = {"title": style.wrap(order.by, room) if order.by else None, "grid": False}
        if order.numeric and not order.period and len(parts) > count:
            properties |= {"tickCount": count, "format": "~f"}
        else:
            shown = parts[:: -(-len(parts) // count)]
            properties |= style.labelled_ticks({float(places[part]): order.labels[part] for part in shown})
        return cls(order, parts, places, properties)


def _panel(axis: _Axis, measure: Measure, room: float, flipped: bool) -> Spec:
    marks = described(measure, [printable(axis.order.at([part])) for part in range(len(axis.places))])
    marks = marks.assign(x=axis.places).iloc[axis.parts].copy()
    marks["y"] = marks["value"].where(np.isfinite(marks["value"]))
    xs, ys = style.span(marks["x"], 0.03), _range(marks, measure)
    y_axis: Spec = {"title": style.wrap(measure.name, 190), "tickCount": 5, "minExtent": 32}
    if measure.ticks:
        y_axis |= style.labelled_ticks(measure.ticks(ys, 5))
    guides = pd.DataFrame(
        [(y, text) for y, text in measure.guides.items() if ys[0] < y < ys[1]], columns=["y", "text"]
    )
    if flipped:
        ys = ys[1], ys[0]
    layers = [
        style.axes(xs, ys, axis.properties, y_axis),
        layer("rule", guides[["y"]], ys=ys, color=GREY),
        *_line(marks, xs, ys),
        layer("text", guides.assign(x=room), ys=ys, align="right", dy=-7, color=MUTED, fontSize=11),
    ]
    return style.panel(layers, room, 190)


def _range(marks: pd.DataFrame, measure: Measure) -> Range:
    """That of the values with usual intervals, and their band: a few wild ones must not flatten the line."""
    widths = marks["high"] - marks["low"]
    usual = marks[widths <= 4 * widths.median()] if widths.notna().any() else marks
    return style.span([*usual["y"], *usual["low"], *usual["high"], *([0] if 0 in measure.guides else [])])


def _line(marks: pd.DataFrame, xs: Range, ys: Range) -> Iterator[Spec]:
    """The line and its band break at a network without an interval, which gets a hollow dot."""
    least, most = sorted(ys)
    known = marks["y"].notna() & (marks["low"].notna() | (marks["low"].count() == 0))
    runs = marks.assign(
        detail=(~known).cumsum(), low=marks["low"].clip(least, most), high=marks["high"].clip(least, most)
    )[known]
    band = runs[["x", "low", "high", "detail"]].dropna().rename(columns={"low": "y", "high": "y2"})
    alone = ~band["detail"].duplicated(keep=False)
    yield layer("area", band[~alone], xs, ys, color=BLUE, opacity=0.18)
    yield layer("rule", band[alone], xs, ys, color=BLUE, opacity=0.18, strokeWidth=4)
    many = len(marks) > _MOST_DOTS
    yield layer(
        "line", runs[["x", "y", "detail"]], xs, ys, color=BLUE, strokeWidth=1 if many else 2, clip=True
    )
    dots = marks.assign(fill=np.where(marks["low"].notna(), BLUE, "white"))[marks["y"].between(least, most)]
    yield layer(
        "point",
        dots[["x", "y", "fill", "tooltip"]],
        xs,
        ys,
        stroke=BLUE,
        strokeWidth=1,
        size=4 if many else 28,
    )
