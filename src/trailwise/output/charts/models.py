"""Fitted models: their effects, their decay with distance, and their scores on held-out steps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.terms import Effect
from trailwise.methods.analyze.result import Overview
from trailwise.methods.evaluate.result import Evaluation
from trailwise.methods.fit.effects import effect_columns
from trailwise.methods.fit.result import Fit
from trailwise.methods.trends.order import Order
from trailwise.output.cells import effect_unit, printable
from trailwise.output.charts import style, trends
from trailwise.output.charts.rows import INTERVAL, Measure, first_rows, rows_view, signed_colors, signed_key
from trailwise.output.charts.style import BLUE, INK, MUTED, Figure, Key, Range, Spec, layer
from trailwise.stats.permutation import LEVEL

MAX_PANELS = 24
_DECAYS = ("exponential", "gaussian", "power")
_COEFFICIENT_OF: dict[str, Callable[[float], float]] = {  # an effect
    "ratio": np.log,
    "tenth": lambda effect: 10 * np.log(effect),
    "doubling": np.log2,
    "exponential": lambda scale: 1 / scale,
    "gaussian": lambda scale: scale**-2,
}


def effects(result: Fit, width: int) -> Figure:
    terms, panels = result.terms.set_index("hypothesis"), []
    if order := trends.order_of(result):
        return _course(result.table, terms, order, width)
    table, omitted = first_rows(result.table)
    for name, own in table.groupby("hypothesis", sort=False):
        heading, measure = _effect(own, terms.loc[[name]].iloc[0])
        if len(history := result.history):
            failed = history[(history["hypothesis"] == name) & ~(history["p"] < LEVEL)]
            doubtful = own["network"].isin(failed["network"])
            measure.marks["color"] = measure.marks["color"].mask(doubtful, MUTED)
        if name == table["hypothesis"].iloc[-1]:
            measure = replace(measure, key=signed_key("followed", "avoided"))
        labels = own["network"].tolist() if result.of_several else [""]
        panels.append(rows_view(labels, [measure], width, [heading] * len(own)))
    caption = "Each effect is in its own units, with a 95% interval."
    if len(result.history):
        caption += " An effect of history is clear only if it goes beyond stable favourites."
    if terms["kind"].eq("exponential").any():
        caption += " Over one scale, a node's pull falls to 37%."
    if np.isinf(table["estimate"].astype(float)).any():
        caption += " An arrow without a dot is an infinite estimate, which has only one bound."
    view = {"vconcat": panels, "spacing": 18}
    return Figure("The effect of each hypothesis, other things equal", caption + omitted, view)


def of_overview(result: Overview, width: int) -> Figure:
    if not isinstance(fit := result.parts.get("fit"), Fit):
        raise TrailwiseError("This first look has no single fit to draw. Write its report, or draw a part.")
    return effects(fit, width)


def _effect(table: pd.DataFrame, term: Any) -> tuple[str, Measure]:
    """Marks stand at their coefficient, so that no effect has a place although its scale is infinite."""
    kind, subject, unit = term[["kind", "subject", "unit"]]
    marks = table[["estimate", "low", "high"]].astype(float).rename(columns={"estimate": "value"})
    marks["color"] = signed_colors(marks)
    written = marks if kind == "none" else table[["effect", "effect_low", "effect_high"]]
    measure = Measure(
        _capital(effect_unit(kind, unit) or "coefficient"),
        "falls faster →" if kind in _DECAYS else "follows it more →",
        marks,
        "effect",
        {0: "no effect"},
        written=written.iloc[:, :3],
        ticks=partial(_effect_ticks, kind) if kind in _COEFFICIENT_OF else None,
    )
    return f"{term.name}: {subject}" if subject and subject != term.name else str(term.name), measure


def _course(table: pd.DataFrame, terms: pd.DataFrame, order: Order, width: int) -> Figure:
    groups, omitted = trends.first_lines(table, "hypothesis")
    views = []
    for name, own in groups:
        term = terms.loc[[name]].iloc[0]
        heading, measure = _effect(own, term)
        # A scale falls as its coefficient rises, and the line should go the way of the axis's labels.
        flipped = term["kind"] in ("exponential", "gaussian")
        views.append(trends.lines_view(order, heading, [measure], width, flipped))
    title = f"The effect of each hypothesis by {order.by or 'network'}, other things equal"
    return Figure(title, trends.BAND + omitted, trends.stacked_lines(views, width, ["95% interval"]))


def _effect_ticks(kind: Effect, xs: Range, count: int) -> dict[float, str]:
    """Round effects, at about equal distances from each other and from no effect."""
    gap = (xs[1] - xs[0]) / max(count, 3)
    ticks = {}
    for wanted in gap * np.arange(np.ceil(xs[0] / gap), xs[1] / gap):
        effect = effect_columns(kind, dict.fromkeys(["estimate", "low", "high"], wanted))["effect"]
        for digits in range(1, 8) if 0 < effect < np.inf else ():
            rounded = float(f"{effect:.{digits}g}")
            place = float(_COEFFICIENT_OF[kind](rounded))
            if abs(place - wanted) < gap / 3 and xs[0] <= place <= xs[1]:
                ticks[place] = f"{rounded:,.7g}"
                break
    return ticks


def decay(result: Fit, width: int) -> Figure:
    if result.decay.empty:
        raise TrailwiseError(
            "The fit has no decay to draw. That needs an estimate for near, central, close, cost or hops."
        )
    across = max(1, min(width // 230, result.decay["network"].nunique()))
    room = (width - 16) / across - 72
    terms, rows, left = result.terms.set_index("hypothesis"), [], MAX_PANELS
    for name, table in result.decay.groupby("hypothesis", sort=False):
        pulls = table[["observed", "fitted"]].to_numpy(float)
        ys = style.span(np.log10([*pulls[pulls > 0], 0.5]), 0.08)
        panels = []
        for network, own in list(table.groupby("network", sort=False))[:left]:
            heading = f"{network}: {name}" if result.of_several else name
            panels.append(_decay_panel(own, heading, terms.loc[[name]].iloc[0], ys, room))
        rows += [{"hconcat": panels[i : i + across], "spacing": 14} for i in range(0, len(panels), across)]
        left -= len(panels)
    caption = (
        "A node's pull, other things equal, as a multiple of that fitted for the nearest steps. The line is "
        "fitted. Each dot is observed, for about equally many steps. Dots that bend away from the line call "
        "for another kernel."
    )
    if (count := result.decay.groupby(["hypothesis", "network"], sort=False).ngroups) > MAX_PANELS:
        caption += f" These are the first {MAX_PANELS} of {count:,}."
    key = [Key("observed", BLUE), Key("fitted", INK, "line")]
    return Figure(
        "Observed and fitted decay", caption, style.with_key({"vconcat": rows, "spacing": 20}, key, width, 40)
    )


def _decay_panel(table: pd.DataFrame, heading: object, term: Any, ys: Range, room: float) -> Spec:
    """The pull is on a logarithmic axis, and under the power kernel so is the distance: a fit is straight."""
    logarithmic = term["kind"] == "power" and bool((table["distance"] > 0).all())
    x = np.log10(table["distance"]) if logarithmic else table["distance"]
    observed, fitted = (np.log10(table[name].clip(10 ** ys[0])) for name in ("observed", "fitted"))
    distances, seen, due = (style.typeset(table[n], "effect") for n in ("distance", "observed", "fitted"))
    tips = [
        printable(f"{heading}. Pull at a distance of {d}: observed {o}, fitted {f}")
        for d, o, f in zip(distances, seen, due, strict=True)
    ]
    xs, ticks = style.span(x), int(np.clip(room // 55, 3, 7))
    name = _capital(term["subject"].removeprefix("a ")) + (f" in {term['unit']}" if term["unit"] else "")
    x_axis: Spec = {"title": style.wrap(f"{name} →", room + 20), "tickCount": ticks}
    x_axis["format"] = "~s" if x.max() >= 1e4 else ",~f"
    if logarithmic:
        x_axis |= style.labelled_ticks(_log_ticks(xs, ticks))
    y_axis = {"title": "Pull", "minExtent": 32, **style.labelled_ticks(_log_ticks(ys, 5))}
    layers = [
        style.axes(xs, ys, x_axis, y_axis),
        layer("line", pd.DataFrame({"x": x, "y": fitted}), xs, ys, color=INK, strokeWidth=1.5),
        layer("point", pd.DataFrame({"x": x, "y": observed, "tooltip": tips}), xs, ys, color=BLUE, size=40),
    ]
    title = {"text": style.wrap(heading, 0.9 * room), "fontSize": style.SIZE, "offset": 6, "frame": "group"}
    return style.panel(layers, room, np.clip(0.6 * room, 120, 280)) | {"title": title}


def _log_ticks(logs: Range, most: int) -> dict[float, str]:
    """The finest set of round numbers that leaves room for their labels, by their decimal logarithm."""
    powers = np.arange(np.floor(logs[0]), logs[1] + 1)
    for leads in (np.arange(1, 10, 0.1), np.arange(1, 10), [1, 2, 5], [1, 3], [1]):
        places = np.add.outer(powers, np.log10(leads)).ravel()
        places = places[(places >= logs[0]) & (places <= logs[1])]
        if len(places) <= most + 1:
            break
    return {float(place): f"{10**place:,.6g}" for place in places[:: 1 + len(places) // (most + 2)]}


def held_out(result: Evaluation, width: int) -> Figure:
    table, omitted = first_rows(result.table)
    own = table["model"].isin(list(result.settings["models"]))
    marks = pd.DataFrame({"color": np.where(own, BLUE, MUTED), "hollow": ~own})
    gaps = marks.assign(value=table["behind"], low=table["behind_low"], high=table["behind_high"])
    key = [Key("your model", BLUE), Key("built-in rival", MUTED, hollow=True), INTERVAL]
    measures = [
        Measure("Bits a step", "← better", marks.assign(value=table["bits"]), "score"),
        Measure("Bits behind the best", "← better", gaps, "score", {0: "best"}, key),
    ]
    caption = (
        f"Bits are the surprise of a step. The gap to the best has a 95% interval, paired by unit.{omitted}"
    )
    view = rows_view(table["model"].tolist(), measures, width)
    return Figure("How well each model predicts held-out steps", caption, view)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
