"""Evidence against the strength of belief."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats, Mask
from trailwise.methods.rank.result import Ranking
from trailwise.output.cells import names_of, printable
from trailwise.output.charts import style
from trailwise.output.charts.rows import Measure, first_rows, rows_view
from trailwise.output.charts.style import BLUE, GREY, INK, LINE, MUTED, PALETTE, Figure, Range, Spec, layer

MAX_CURVES = 40
_WORDS = {  # of each column: its name on the axis, and the figure's title
    "log_evidence": ("Log evidence", "Evidence for each hypothesis"),
    "log_bayes_factor": ("Log Bayes factor", "Evidence beyond chance"),
}
# Shapes tell the curves apart in print without colour.
_SHAPES = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-right")


@dataclass(frozen=True)
class _Series:
    label: str
    color: str
    shape: str
    reference: bool


def against_k(result: Ranking, width: int, column: str) -> Figure:
    name, title = _WORDS[column]
    if result.table["k"].nunique() == 1:
        return _at_one_k(result, width, column, name, title)
    drawn = result.summary[result.summary["hypothesis"].isin(result.table["hypothesis"])]
    series = _series(drawn.head(MAX_CURVES))
    table = result.table[result.table["hypothesis"].isin(list(series))].sort_values("k", kind="stable")
    table = table.assign(value=table[column])
    caption = "Compare the curves at the same k. Numbers are ranks, by the evidence averaged over k."
    if "best_share" in drawn:
        caption = (
            "A curve has every step follow its hypothesis. Numbers are the summary's ranks, which let any "
            "share of the steps follow it, so a low curve can rank high."
        )
    if len(drawn) > MAX_CURVES:
        caption += f" These are the best {MAX_CURVES} of {len(drawn):,}."
    if not np.isfinite(table["value"]).all():
        caption += " A curve that ends on the lower edge falls to a likelihood of 0."
    leaders = {hypothesis: one for hypothesis, one in series.items() if one.color in PALETTE}
    peaks = _peaks(table[table["hypothesis"].isin(list(leaders))], np.ptp(style.span(table["value"])))
    if peaks is None:
        return Figure(title, caption, _curves(table, series, name, width, 330))
    panels = [
        _curves(table, series, name, width, 240) | _heading("All values of k"),
        _curves(peaks, leaders, name, width, 200) | _heading("Close-up of the peaks"),
    ]
    return Figure(title, caption, {"vconcat": panels, "spacing": 24})


def _at_one_k(result: Ranking, width: int, column: str, name: str, title: str) -> Figure:
    """One point makes no curve, so each hypothesis gets a row."""
    table, omitted = first_rows(result.summary)
    marks = pd.DataFrame({"value": table[column], "color": BLUE, "hollow": table["reference"]})
    view = rows_view(names_of(table), [Measure(name, "better →", marks)], width)
    k = style.typeset(result.table["k"], "k")[0]
    return Figure(title, f"At a strength of belief of k = {k}.{omitted}", view)


def _peaks(table: pd.DataFrame, whole: float) -> pd.DataFrame | None:
    """The curves up to where they plunge, if that plunge flattens their peaks beyond telling apart."""
    finite = table[np.isfinite(table["value"])]
    if finite["hypothesis"].nunique() < 2:
        return None
    tops = finite.loc[finite.groupby("hypothesis")["log_evidence"].idxmax()]
    best = tops.loc[tops["log_evidence"].idxmax(), "k"]
    by_k = finite.groupby("k")["value"]
    reach = by_k.max().cummax() - by_k.min().cummin()
    near = reach[(reach <= 6 * np.ptp(tops["value"])) | (reach.index <= best)]
    return table[table["k"] <= near.index[-1]] if len(near) > 1 and 0 < near.iloc[-1] < 0.15 * whole else None


def _heading(text: str) -> Spec:
    return {"title": {"text": text, "fontSize": style.SIZE, "offset": 6, "frame": "bounds"}}


def _curves(table: pd.DataFrame, series: dict[str, _Series], name: str, width: int, height: int) -> Spec:
    narrow = width < style.NARROW
    max_lines = 3 if len(series) <= 6 else 2 if len(series) <= 14 else 1
    labels = [style.wrap(one.label, 0.3 * width, max_lines) for one in series.values()]
    heights = [LINE * len(lines) + 3 for lines in labels]
    lead = 56 if len(series) > 12 and not narrow else 24  # room for the lines from curves to labels
    across = max(100, width - (84 if narrow else 100) - lead - style.widest(labels))
    down = max(min(height, 240) if narrow else height, sum(heights))
    ks = np.unique(table["k"].to_numpy(float))
    places, ticks = _k_axis(ks, across)
    xs, ys = style.span(places, 0.03), style.span(table["value"], 0.06)
    position = np.searchsorted(ks, table["k"])
    points = table.assign(x=places[position], y=table["value"], on_scale=_on_scale(ks)[position])
    names = table["hypothesis"].map(printable) + ", k = " + style.typeset(table["k"], "k")
    points["tooltip"] = names + ": " + style.typeset(table["value"])
    x_axis: Spec = {"title": "Strength of belief k, stronger →", "ticks": True, "tickColor": GREY}
    x_axis |= style.labelled_ticks(ticks)
    layers = [evidence_axes(xs, ys, x_axis, name, narrow)]
    ends = []  # where each curve ends, in pixels from the top
    for hypothesis, one in series.items():
        own = points[points["hypothesis"] == hypothesis]
        layers[1:1] = _curve(own, one, xs, ys, len(ks) <= 30)  # the best is drawn last
        end = max(ys[0], np.nan_to_num(own["y"].iloc[-1], nan=-np.inf))
        ends.append(down * (ys[1] - end) / (ys[1] - ys[0]))
    left = across * (places[-1] - xs[0]) / (xs[1] - xs[0]) + 7
    right = across + lead - 6
    leader_lines, keys, words = [], [], []
    centres = style.spread(ends, heights, down)
    for one, lines, end, y in zip(series.values(), labels, ends, centres, strict=True):
        leader_lines.append({"x": left, "y": end, "x2": right, "y2": y, "color": one.color})
        keys.append({"x": right, "y": y, "color": one.color, "shape": one.shape})
        words += style.text_rows(lines, across + lead + 4, y, color=INK if one.color in PALETTE else MUTED)
    layers.append(layer("rule", leader_lines, strokeWidth=0.7, opacity=0.6))
    return style.panel([*layers, layer("point", keys, size=50), layer("text", words)], across, down)


def _series(summary: pd.DataFrame) -> dict[str, _Series]:
    """The leaders get a colour and a shape of their own, and the rest are grey."""
    series = {}
    for place, (row, name) in enumerate(zip(summary.to_dict("records"), names_of(summary), strict=True)):
        own = place < len(PALETTE) and not row["reference"]
        label = name if row["reference"] else f"{row['rank']}. {name}"
        color, shape = (PALETTE[place], _SHAPES[place]) if own else (GREY, _SHAPES[0])
        series[row["hypothesis"]] = _Series(label, color, shape, row["reference"])
    return series


def _is_wide(ks: Floats) -> bool:
    positive = ks[np.isfinite(ks) & (ks > 0)]
    return len(positive) > 1 and positive[-1] > 25 * positive[0]


def _on_scale(ks: Floats) -> Mask:
    """Infinity stands apart from the axis's scale, and so does 0 if that is logarithmic."""
    return np.isfinite(ks) & ((ks > 0) | (not _is_wide(ks)))


def _k_axis(ks: Floats, across: float) -> tuple[Floats, dict[float, str]]:
    """Where each k stands, and the ticks. Over a wide range the scale is logarithmic, with 0 apart."""
    wide, inner = _is_wide(ks), _on_scale(ks)
    places = np.zeros(len(ks))
    places[inner] = np.log10(ks[inner]) if wide else ks[inner]
    low, high = (places[inner][0], places[inner][-1]) if inner.any() else (0, 0)
    gap = max((high - low) * max(0.09, 26 / across), 1e-9 if high > low else max(1, high))
    places[~inner] = np.where(ks[~inner] == 0, low - gap, high + gap)
    by_powers = wide and (high - low > 2.5 or len(ks) > 7)
    named = ~inner if by_powers else np.ones(len(ks), bool)
    ticks = dict(zip(places[named].tolist(), style.typeset(ks[named], "k"), strict=True))
    if by_powers:
        powers = range(int(np.ceil(low)), int(high + 1e-9) + 1)
        plain = 5 if high < 6 and across > 60 * len(powers) else 2
        for power in powers[:: int(np.ceil(len(powers) * 38 / across))]:
            ticks[float(power)] = f"{10.0**power:,g}" if -3 < power <= plain else f"1e{power}"
    return places, dict(sorted(ticks.items()))


def evidence_axes(xs: Range, ys: Range, x_axis: Spec, name: str, narrow: bool) -> Spec:
    form = "~s" if narrow and max(map(abs, ys)) >= 1e4 else ",~f"
    y_axis = {"title": f"{name}, better →", "tickCount": 6, "format": form}
    return style.axes(xs, ys, {**x_axis, "grid": False, "domain": True, "domainColor": GREY}, y_axis)


def _curve(own: pd.DataFrame, one: _Series, xs: Range, ys: Range, every_point: bool) -> Iterator[Spec]:
    """A segment off the axis's scale is dotted, and a likelihood of 0 is an arrow on the lower edge."""
    leading = one.color in PALETTE
    points = own[["x", "y", "tooltip"]].assign(color=one.color, shape=one.shape, size=34 if leading else 14)
    for channel, value in {"y": ys[0], "shape": "triangle-down", "size": 110}.items():
        points[channel] = points[channel].where(np.isfinite(own["y"]), value)
    path = points[["x", "y"]]
    on_scale = own["on_scale"].to_numpy()
    line: Spec = {"color": one.color, "strokeJoin": "round"}
    dashes: Spec = {"strokeDash": [6, 3]} if one.reference else {}
    yield layer("line", path[on_scale], xs, ys, strokeWidth=2 if leading else 1.2, **line, **dashes)
    for end, segment in ((0, path[:2]), (-1, path[-2:])):
        if not on_scale[end]:
            yield layer("line", segment, xs, ys, strokeWidth=1.2, strokeDash=[2, 3], **line)
    yield layer("point", points if every_point else points[~on_scale], xs, ys)
