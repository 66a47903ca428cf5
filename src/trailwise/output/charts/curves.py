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


_DASH = "M-1.6,-0.2H1.6V0.2H-1.6Z"
_CHANCE = "\0chance"  # a name that no hypothesis has


@dataclass(frozen=True)
class _Series:
    label: str
    color: str
    shape: str
    dashed: bool
    first: bool = False  # in the ranking


def against_k(result: Ranking, width: int, column: str, whole: bool = True) -> Figure:
    """Unless `whole`, a close-up stands for the curves, and not above them."""
    name, title = _WORDS[column]
    if result.table["k"].nunique() == 1:
        return _at_one_k(result, width, column, name, title)
    drawn = result.summary[result.summary["hypothesis"].isin(result.table["hypothesis"])]
    table = result.table[result.table["hypothesis"].isin(drawn["hypothesis"].head(MAX_CURVES))]
    table = _with_chance(table).sort_values("k", kind="stable")
    table = table.assign(value=table[column])
    series = _series(drawn.head(MAX_CURVES), _at_chance(table))
    caption = "Compare the curves at the same k. Numbers are ranks, by the evidence averaged over k."
    if "best_share" in drawn:
        caption = (
            "A curve has every step follow its hypothesis, and so falls at a high k if only some do. The "
            "ranks let any share of the steps follow it."
        )
    if len(drawn) > MAX_CURVES:
        caption += f" These are the best {MAX_CURVES} of {len(drawn):,}."
    if not np.isfinite(table["value"]).all():
        caption += " A curve that ends on the lower edge falls to a likelihood of 0."
    leaders = {hypothesis: one for hypothesis, one in series.items() if one.color != GREY}
    peaks = _peaks(table[table["hypothesis"].isin(list(leaders))], np.ptp(style.span(table["value"])))
    if peaks is None:
        return Figure(title, caption, _curves(table, series, name, width, 330))
    panels = [_curves(peaks, leaders, name, width, 240) | _heading("Close-up of the peaks")]
    if whole:
        panels.append(_curves(table, series, name, width, 200) | _heading("All values of k"))
    return Figure(title, caption, {"vconcat": panels, "spacing": 24})


def _at_chance(table: pd.DataFrame) -> list[str]:
    """The hypotheses whose curve is that of chance, overall or within groups."""
    leads = table["log_bayes_factor"].abs().groupby(table["hypothesis"], sort=False).max()
    return leads.index[leads < 1e-6].tolist()


def _with_chance(table: pd.DataFrame) -> pd.DataFrame:
    """The curves, and what their Bayes factors are against if that is not among them."""
    against = table.assign(chance=table["log_evidence"] - table["log_bayes_factor"])
    chances = against.pivot_table("chance", "hypothesis", "k")
    for name in _at_chance(table):
        own = table[table["hypothesis"] == name].set_index("k")["log_evidence"][chances.columns]
        alike = chances.isna() | np.isclose(chances, own, rtol=1e-12)
        chances = chances.loc[~alike.all(axis=1)]
    if chances.empty:
        return table
    chance = chances.median().dropna().rename("log_evidence").reset_index()
    return pd.concat([table, chance.assign(hypothesis=_CHANCE, log_bayes_factor=0.0)], ignore_index=True)


def _at_one_k(result: Ranking, width: int, column: str, name: str, title: str) -> Figure:
    """One point makes no curve, so each hypothesis gets a row."""
    table, omitted = first_rows(result.summary)
    marks = pd.DataFrame({"value": table[column], "color": BLUE, "hollow": table["reference"]})
    chance = (table["log_evidence"] - table["log_bayes_factor"]).median() if column == "log_evidence" else 0
    guides = {chance: "chance"} if np.isfinite(chance) else {}
    view = rows_view(names_of(table), [Measure(name, "better →", marks, guides=guides)], width)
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
    across = max(100, width - (84 if narrow else 100) - lead - 1.06 * style.widest(labels))
    down = max(min(height, 240) if narrow else height, sum(heights))
    ks = np.unique(table["k"].to_numpy(float))
    places, ticks = _k_axis(ks, across)
    xs, ys = style.span(places, 0.03), style.span(table["value"], 0.06)
    position = np.searchsorted(ks, table["k"])
    points = table.assign(x=places[position], y=table["value"], on_scale=_on_scale(ks)[position])
    names = table["hypothesis"].replace(_CHANCE, "chance").map(printable)
    at = pd.Series(style.typeset(table["k"], "k"), table.index)
    points["tooltip"] = names + f". {name} at k = " + at + ": " + style.typeset(table["value"])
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
    # The names stand in the order of the ranking. Lines lead to those that have no colour of their own.
    leader_lines, keys, words = list[Spec](), list[Spec](), (list[Spec](), list[Spec]())
    centres = np.cumsum(heights) - np.divide(heights, 2)
    alike = sum(one.color == GREY for one in series.values()) > 1
    for one, lines, end, y in zip(series.values(), labels, ends, centres.tolist(), strict=True):
        if alike and one.color == GREY:
            leader_lines.append({"x": left, "y": end, "x2": right, "y2": y, "color": one.color})
        keys.append({"x": right, "y": y, "color": one.color, "shape": one.shape})
        color = MUTED if one.color == GREY else INK
        words[one.first].extend(style.text_rows(lines, across + lead + 4, y, color=color))
    layers += [layer("rule", leader_lines, strokeWidth=0.7, opacity=0.6), layer("point", keys, size=50)]
    layers += [layer("text", words[0]), layer("text", words[1], fontWeight="bold")]
    return style.panel(layers, across, down)


def _series(summary: pd.DataFrame, at_chance: list[str]) -> dict[str, _Series]:
    """The leaders get a colour and a shape of their own, chance is dark and dashed, and the rest are grey."""
    series = {}
    for place, (row, name) in enumerate(zip(summary.to_dict("records"), names_of(summary), strict=True)):
        label = name if row["reference"] else f"{row['rank']}. {name}"
        if row["hypothesis"] in at_chance:
            one = _Series(label if name == "chance" else f"{label} (chance)", INK, _DASH, True)
        elif place < len(PALETTE) and not row["reference"]:
            one = _Series(label, PALETTE[place], _SHAPES[place], False, first=row["rank"] == 1)
        else:
            one = _Series(label, GREY, _SHAPES[0], row["reference"])
        series[row["hypothesis"]] = one
    if _CHANCE in at_chance:
        series[_CHANCE] = _Series("chance", INK, _DASH, True)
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
    dashes: Spec = {"strokeDash": [6, 3]} if one.dashed else {}
    yield layer(
        "line",
        path[on_scale],
        xs,
        ys,
        strokeWidth=3.2 if one.first else 1.6 if leading else 1.2,
        **line,
        **dashes,
    )
    for end, segment in ((0, path[:2]), (-1, path[-2:])):
        if not on_scale[end]:
            yield layer("line", segment, xs, ys, strokeWidth=1.2, strokeDash=[2, 3], **line)
    yield layer("point", points if every_point else points[~on_scale], xs, ys)
