"""Labelled rows with a dot or a bar and an interval each, in one panel or several."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.output.cells import printable
from trailwise.output.charts import style
from trailwise.output.charts.style import BLUE, FAINT, GREY, INK, LINE, MUTED, RED, Key, Range, Spec, layer

MAX_ROWS = 90
INTERVAL = Key("95% interval", INK, "line")
_GAP = 26


@dataclass(frozen=True)
class Measure:
    """One panel. `marks` has a row for each label: value, color, and optionally low, high and hollow."""

    name: str
    direction: str
    marks: pd.DataFrame
    column: str = ""  # of the result's table, which decides how the numbers are rounded
    guides: Mapping[float, str] = field(default_factory=dict)
    key: Sequence[Key] = ()
    spread: str = "95% interval"  # what low and high are
    bars: bool = False
    percent: bool = False
    asides: Sequence[str] = ()  # a word on each row, after its value
    reach: float = np.inf  # how far past the values an interval may stretch the axis
    # For an axis that is labelled in other units than the marks: their value, low and high in those units,
    # and the labels by place for a range and a number of ticks.
    written: pd.DataFrame | None = None
    ticks: Callable[[Range, int], Mapping[float, str]] | None = None


@dataclass
class _Layout:
    """Where the rows and the headings of their groups stand, from the top down."""

    names: list[str]
    margin: float
    height: float = 0
    centres: list[float] = field(default_factory=list)
    labels: list[Spec] = field(default_factory=list)
    bands: list[Spec] = field(default_factory=list)
    headings: list[Spec] = field(default_factory=list)

    def add_heading(self, lines: list[str]) -> None:
        top = self.height + 12 if self.bands else self.height
        height = LINE * len(lines) + 8
        self.bands.append({"y": top, "y2": top + height})
        self.headings += style.text_rows(lines, 6 - self.margin, top + height / 2)
        self.height = top + height + 3

    def add_row(self, lines: list[str], pitch: float) -> None:
        height = max(pitch, LINE * len(lines) + 8)
        self.centres.append(self.height + height / 2)
        self.labels += style.text_rows(lines, -10, self.centres[-1])
        self.height += height


def first_rows(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """As many rows as a figure can hold, and a sentence for the caption if there are more."""
    if len(table) <= MAX_ROWS:
        return table, ""
    return table.head(MAX_ROWS), f" These are the first {MAX_ROWS} of {len(table):,}."


def signed_colors(marks: pd.DataFrame) -> list[str]:
    """Blue for an interval above 0, orange for one below it, and else grey."""
    return list(np.select([marks["low"] > 0, marks["high"] < 0], [BLUE, RED], MUTED).tolist())


def signed_key(above: str, below: str) -> list[Key]:
    """The key to `signed_colors`."""
    return [Key(above, BLUE), Key(below, RED), Key("not clear", MUTED), INTERVAL]


def wrapped_labels(labels: Sequence[object], measures: int, width: int) -> tuple[list[list[str]], float]:
    """The lines of each label, and the margin that they take."""
    stacked = width < style.NARROW
    room = (0.36 if stacked or measures == 1 else 0.27) * width
    wrapped = [style.wrap(label, room, 3 if stacked else 2) for label in labels]
    return wrapped, style.widest(wrapped) + 12


def rows_view(
    labels: Sequence[object], measures: Sequence[Measure], width: int, groups: Sequence[str] | None = None
) -> Spec:
    """Panels stand side by side and share their labels, or above each other where the figure is narrow."""
    stacked = width < style.NARROW
    across = 1 if stacked else len(measures)
    wrapped, margin = wrapped_labels(labels, len(measures), width)
    room = (width - 16 - margin - _GAP * (across - 1)) / across
    names = [f"{label}, {groups[place]}" if groups else label for place, label in enumerate(labels)]
    layout = _Layout([printable(name).removeprefix(", ") for name in names], margin)
    for place, lines in enumerate(wrapped):
        if groups and (not place or groups[place] != groups[place - 1]):
            layout.add_heading(style.wrap(groups[place], 0.88 * (margin + room), 3))
        layout.add_row(lines, 28 if len(labels) <= 12 else 20)
    panels = [_panel(measure, layout, room, stacked or not place) for place, measure in enumerate(measures)]
    view = panels[0] if len(panels) == 1 else {"vconcat" if stacked else "hconcat": panels, "spacing": _GAP}
    return style.with_key(view, [key for measure in measures for key in measure.key], width, margin - 4)


def _panel(measure: Measure, layout: _Layout, room: float, labelled: bool) -> Spec:
    marks, xs = _marks(measure, layout)
    known = marks[np.isfinite(marks["x"])]
    asides = pd.DataFrame(
        {"x": room - 4, "y": layout.centres, "text": measure.asides} if measure.asides else {}
    )
    edge = room - 4 - (style.widest([text] for text in measure.asides) + 14 if measure.asides else 0)
    width = max(60, edge - style.widest([text] for text in marks["text"]) - 12)
    tall = layout.height > 450
    guides = pd.DataFrame(measure.guides.items(), columns=["x", "text"])
    crowded = np.ptp([*measure.guides] or [0]) / np.ptp(xs) * width <= 50
    above: Spec = {"y": -26 if tall else -9, "align": "center", "color": MUTED, "fontSize": 11}
    bands = [{**band, "x": -layout.margin if labelled else 0, "x2": room} for band in layout.bands]
    layers = [
        *_axes(measure, xs, width, tall),
        layer("rule", [] if measure.bars else known[["y"]], color=FAINT),
        layer("rule", guides[["x"]], xs, color=GREY),
        layer("text", guides[:1] if crowded else guides, xs, **above),
        *(_bars(known, xs) if measure.bars else _dots(marks, xs)),
        layer("text", marks[["y", "text"]].assign(x=edge), align="right"),
        layer("text", asides, align="right", color=MUTED),
        layer("rect", bands, color="#f1f3f5"),
        layer("text", layout.headings if labelled else [], fontWeight="bold"),
        layer("text", layout.labels if labelled else [], align="right"),
    ]
    return style.panel(layers, width, layout.height)


def _axes(measure: Measure, xs: Range, width: float, tall: bool) -> Iterator[Spec]:
    """The axis below, and above too if the panel is tall."""
    large = max(map(abs, xs)) >= (1e4 if width < 400 else 1e7)
    form = "%" if measure.percent else "~s" if large else ",~f"
    count = int(np.clip(width // 55, 2, 7))
    ticks: Spec = {"tickCount": count, "format": form}
    if measure.ticks:
        ticks |= style.labelled_ticks(measure.ticks(xs, count))
    lines = [*style.wrap(measure.name, width + 50), measure.direction]
    title = lines if width < 400 else f"{measure.name} ({measure.direction})"
    yield style.axes(xs, (0, 1), {**ticks, "title": title})
    if tall:
        yield style.axes(xs, (0, 1), {**ticks, "title": None, "orient": "top", "grid": False})


def described(measure: Measure, names: Sequence[str]) -> pd.DataFrame:
    """The marks with a value, low and high each, and with their text and tooltip."""
    marks, columns = measure.marks.reset_index(drop=True), ["value", "low", "high"]
    marks[columns] = marks.reindex(columns=columns).astype(float)

    def written(values: Floats) -> pd.Series[str]:
        texts = style.typeset(values, measure.column)
        if measure.percent:
            texts = [f"{value:z.1%}".replace("-", "\N{MINUS SIGN}") for value in values]
        return pd.Series(texts).mask(np.isnan(values))

    numbers = marks[columns] if measure.written is None else measure.written
    value, low, high = map(written, numbers.to_numpy(float).T)
    marks["text"] = value.fillna("no value")
    interval = (f" ({measure.spread}: " + low + " to " + high + ")").fillna("")
    subjects = pd.Series([f"{name}. " if name else "" for name in names])
    marks["tooltip"] = subjects + f"{printable(measure.name)}: " + marks["text"] + interval
    return marks


def _marks(measure: Measure, layout: _Layout) -> tuple[pd.DataFrame, Range]:
    """The marks with their place and colours, and the axis's range, to which intervals are cut."""
    marks = described(measure, layout.names)
    value, low, high = marks["value"], marks["low"], marks["high"]
    anchors = [*value, *measure.guides, *([0] if measure.bars else [])]
    least, most = style.span(anchors, 0)
    ends = np.clip([*low, *high], least - measure.reach, most + measure.reach)
    xs = style.span([*anchors, *ends])
    if measure.bars and np.nanmin([*anchors, *ends]) >= 0:
        xs = (0.0, xs[1])
    marks = marks.assign(x=value, y=layout.centres, low=low.clip(*xs), high=high.clip(*xs))
    marks["stroke"] = marks["color"]
    marks["fill"] = marks["color"].mask(marks["hollow"], "white") if "hollow" in marks else marks["color"]
    return marks, xs


def _intervals(marks: pd.DataFrame) -> pd.DataFrame:
    return marks[["low", "high", "y", "color", "tooltip"]].dropna().rename(columns={"low": "x", "high": "x2"})


def _dots(marks: pd.DataFrame, xs: Range) -> Iterator[Spec]:
    """An infinite value has only its interval."""
    intervals = _intervals(marks[marks["x"].notna()])
    marks = marks[np.isfinite(marks["x"])]
    yield layer("rule", intervals, xs, strokeWidth=2)
    arrows = [
        intervals.loc[intervals[end] == edge, ["y", "color"]].assign(x=edge, shape=f"triangle-{side}")
        for end, edge, side in zip(("x", "x2"), xs, ("left", "right"), strict=True)
    ]
    yield layer("point", pd.concat(arrows), xs, size=50)
    yield layer("point", marks[["x", "y", "fill", "stroke", "tooltip"]], xs, size=56, strokeWidth=1.5)


def _bars(marks: pd.DataFrame, xs: Range) -> Iterator[Spec]:
    bars = marks[["x", "fill", "stroke", "tooltip"]].assign(x2=0, y=marks["y"] - 6.5, y2=marks["y"] + 6.5)
    yield layer("rect", bars, xs, strokeWidth=1)
    yield layer("rule", _intervals(marks).drop(columns="color"), xs, color=INK, strokeWidth=1.5)
