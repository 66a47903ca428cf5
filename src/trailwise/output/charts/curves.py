"""Evidence against the strength of belief."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.methods.rank.result import Ranking
from trailwise.output.cells import names_of, printable
from trailwise.output.charts import style
from trailwise.output.charts.rows import Measure, first_rows, rows_view
from trailwise.output.charts.style import (
    BLUE,
    GREY,
    INK,
    LINE,
    MUTED,
    PALETTE,
    Figure,
    Spec,
    layer,
    scaled,
    texts,
)

MOST = 40
_SHAPES = (
    "circle",
    "square",
    "diamond",
    "triangle-up",
    "cross",
    "triangle-right",
)  # for print without colour


@dataclass(frozen=True)
class _Look:
    label: str
    colour: str
    shape: str
    reference: bool


def evidence(result: Ranking, width: int) -> Figure:
    return _against_k(result, width, "log_evidence", "Log evidence", "Evidence for each hypothesis")


def bayes_factors(result: Ranking, width: int) -> Figure:
    return _against_k(result, width, "log_bayes_factor", "Log Bayes factor", "Evidence beyond chance")


def _against_k(result: Ranking, width: int, column: str, name: str, title: str) -> Figure:
    if result.table["k"].nunique() == 1:
        return _at_one_k(result, width, column, name, title)
    looks = _looks(result.summary.head(MOST))
    table = result.table[result.table["hypothesis"].isin(list(looks))].sort_values("k", kind="stable")
    table = table.assign(value=table[column])
    caption = "Compare the curves at the same k. Numbers are ranks, by the evidence averaged over k."
    if len(result.summary) > MOST:
        caption += f" These are the best {MOST} of {len(result.summary):,}."
    if not np.isfinite(table["value"]).all():
        caption += " A curve that ends on the lower edge falls to a likelihood of 0."
    leaders = {hypothesis: look for hypothesis, look in looks.items() if look.colour in PALETTE}
    peaks = _peaks(table[table["hypothesis"].isin(list(leaders))], np.ptp(style.span(table["value"])))
    if peaks is None:
        return Figure(title, caption, _curves(table, looks, name, width, 330))
    panels = [
        _curves(table, looks, name, width, 240) | _heading("All values of k"),
        _curves(peaks, leaders, name, width, 200) | _heading("Close-up, where the ranks are decided"),
    ]
    return Figure(title, caption, {"vconcat": panels, "spacing": 24})


def _at_one_k(result: Ranking, width: int, column: str, name: str, title: str) -> Figure:
    """One point makes no curve, so each hypothesis gets a row."""
    table, cut = first_rows(result.summary)
    marks = pd.DataFrame({"value": table[column], "colour": BLUE, "hollow": table["reference"]})
    view = rows_view(names_of(table), [Measure(name, "better →", marks)], width)
    return Figure(
        title, f"At a strength of belief of k = {style.typeset(result.table['k'], 'k')[0]}.{cut}", view
    )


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


def _curves(table: pd.DataFrame, looks: dict[str, _Look], name: str, width: int, height: int) -> Spec:
    narrow = width < style.NARROW
    labels = [
        style.wrap(look.label, 0.3 * width, 3 if len(looks) <= 6 else 2 if len(looks) <= 14 else 1)
        for look in looks.values()
    ]
    heights = [LINE * len(lines) + 3 for lines in labels]
    lead = 56 if len(looks) > 12 and not narrow else 24  # room for the lines from curves to labels
    across = max(100, width - (84 if narrow else 100) - lead - style.widest(labels))
    down = max(min(height, 240) if narrow else height, sum(heights))
    ks = np.unique(table["k"].to_numpy(float))
    places, ticks = _k_axis(ks, across)
    xs, ys = style.span(places, 0.03), style.span(table["value"], 0.06)
    points = pd.DataFrame({"hypothesis": table["hypothesis"], "k": table["k"], "value": table["value"]})
    points["at"] = places[np.searchsorted(ks, table["k"])]
    points["tip"] = [
        printable(f"{hypothesis}, k = {k}: {value}")
        for hypothesis, k, value in zip(
            table["hypothesis"], style.typeset(table["k"], "k"), style.typeset(table["value"]), strict=True
        )
    ]
    # A step off the axis's scale, from 0 or to infinity, is dotted.
    on_scale = np.isfinite(ks) & ((ks > 0) | (not _is_wide(ks)))
    x_axis = {
        "title": "Strength of belief k, stronger →",
        "grid": False,
        "domain": True,
        "domainColor": GREY,
        "ticks": True,
        "tickColor": GREY,
    }
    x_axis |= {
        "values": list(ticks),
        "labelExpr": f"{json.dumps(list(ticks.values()))}[indexof({json.dumps(list(ticks))}, datum.value)]",
        "labelOverlap": "greedy",
    }
    layers = [evidence_axes(xs, ys, x_axis, name, narrow)]
    ends = []
    for hypothesis, look in looks.items():
        own = points[points["hypothesis"] == hypothesis]
        layers[1:1] = _curve(own, look, ks[on_scale], xs, ys, len(ks) <= 30)  # the best is drawn last
        ends.append(
            down * (ys[1] - max(ys[0], np.nan_to_num(own["value"].iloc[-1], nan=-np.inf))) / (ys[1] - ys[0])
        )
    last = across * (places[-1] - xs[0]) / (xs[1] - xs[0])
    leaders, words = [], []
    for look, lines, end, y in zip(
        looks.values(), labels, ends, style.spread(ends, heights, down), strict=True
    ):
        leaders.append(
            {
                "x": last + 7,
                "y": end,
                "right": across + lead - 6,
                "to": y,
                "colour": look.colour,
                "shape": look.shape,
            }
        )
        words += style.text_rows(lines, across + lead + 4, y, colour=INK if look.colour in PALETTE else MUTED)
    layers += [
        layer(
            "rule",
            leaders,
            {"strokeWidth": 0.7, "opacity": 0.6},
            x="x",
            y="y",
            x2="right",
            y2="to",
            color="colour",
        ),
        layer("point", leaders, {"size": 50}, x="right", y="to", color="colour", shape="shape"),
        texts(words),
    ]
    return style.panel(layers, across, down)


def _looks(summary: pd.DataFrame) -> dict[str, _Look]:
    """The leaders get a colour and a shape of their own, and the rest are grey."""
    looks = {}
    for place, (row, name) in enumerate(zip(summary.to_dict("records"), names_of(summary), strict=True)):
        own = place < len(PALETTE) and not row["reference"]
        label = name if row["reference"] else f"{row['rank']}. {name}"
        looks[row["hypothesis"]] = _Look(
            label, PALETTE[place] if own else GREY, _SHAPES[place if own else 0], row["reference"]
        )
    return looks


def _is_wide(ks: Floats) -> bool:
    positive = ks[np.isfinite(ks) & (ks > 0)]
    return len(positive) > 1 and positive[-1] > 25 * positive[0]


def _k_axis(ks: Floats, across: float) -> tuple[Floats, dict[float, str]]:
    """Where each k stands, and the ticks. Over a wide range the scale is logarithmic, with 0 apart."""
    wide = _is_wide(ks)
    inner = np.isfinite(ks) & ((ks > 0) | (not wide))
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


def evidence_axes(
    xs: tuple[float, float], ys: tuple[float, float], x_axis: Spec, name: str, narrow: bool
) -> Spec:
    y_axis = {
        "title": f"{name}, better →",
        "tickCount": 6,
        "format": "~s" if narrow and max(map(abs, ys)) >= 1e4 else ",~f",
    }
    return style.frame(scaled("at", xs, x_axis), scaled("value", ys, y_axis))


def _curve(
    own: pd.DataFrame,
    look: _Look,
    inner: Floats,
    xs: tuple[float, float],
    ys: tuple[float, float],
    dotted: bool,
) -> list[Spec]:
    size = 34 if look.colour in PALETTE else 14
    rows: list[Spec] = [
        {**row, "colour": look.colour, "shape": look.shape, "size": size} for row in style.records(own)
    ]
    for row in rows:
        if not np.isfinite(row["value"]):
            row |= {"value": ys[0], "shape": "triangle-down", "size": 110}
    x, y = scaled("at", xs), scaled("value", ys)
    line: Spec = {
        "color": look.colour,
        "strokeWidth": 2 if look.colour in PALETTE else 1.2,
        "strokeJoin": "round",
    }
    path = [{"at": row["at"], "value": row["value"], "k": row["k"]} for row in rows]
    solid = [row for row in path if row["k"] in inner]
    apart = [path[:2]] * (path[0]["k"] not in inner) + [path[-2:]] * (path[-1]["k"] not in inner)
    return [
        layer("line", solid, line | ({"strokeDash": [6, 3]} if look.reference else {}), x=x, y=y),
        *(layer("line", part, line | {"strokeDash": [2, 3], "strokeWidth": 1.2}, x=x, y=y) for part in apart),
        layer(
            "point",
            [r for r in rows if dotted or r["k"] not in inner],
            x=x,
            y=y,
            size="size",
            color="colour",
            shape="shape",
        ),
    ]
