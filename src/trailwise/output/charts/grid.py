"""A heat map, for what has too many rows to draw one by one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.output.cells import printable
from trailwise.output.charts import style
from trailwise.output.charts.style import BLUE, INK, MUTED, RED, Spec, layer

MAX_SIDE = 60
_LEGEND = {
    "orient": "bottom",
    "gradientLength": 200,
    "gradientThickness": 8,
    "titleLimit": 0,
    "titleFontWeight": "normal",
    "titleFontSize": style.SIZE,
    "titleColor": INK,
    "labelColor": MUTED,
    "tickCount": 4,
}


def grid_view(
    rows: Sequence[object],
    columns: Sequence[object],
    values: Floats,
    legend: str,
    width: int,
    *,
    counts: bool = False,
    limit: float | None = None,
) -> Spec:
    """`counts` are on a root scale, so that small ones show. A `limit` gives two colours, around 0."""
    rows, columns, values = rows[:MAX_SIDE], columns[:MAX_SIDE], values[:MAX_SIDE, :MAX_SIDE]
    names = [style.wrap(row, 0.26 * width, 1) for row in rows]
    across = float(np.clip((width - 70 - style.widest(names)) / len(columns), 12, 64))
    down = 22 if len(rows) <= 20 else 16
    known = np.isfinite(values)
    written = np.reshape(style.typeset(values.ravel()), values.shape)
    low, high = (0, np.max(values[known], initial=1e-9)) if counts else style.span(values, 0)
    scale: Spec = {"type": "sqrt" if counts else "linear", "domain": [low, high], "range": ["#eaf2f8", BLUE]}
    scale["interpolate"] = "lab"
    strengths = ((values - low) / (high - low)) ** (0.5 if counts else 1)
    if limit:
        scale |= {"domain": [-limit, 0, limit], "range": [RED, "#f7f7f7", BLUE], "clamp": True}
        strengths = np.abs(values) / limit
    cells, gaps, numbers = list[Spec](), list[Spec](), list[Spec]()
    for (row, column), value in np.ndenumerate(values):
        x, y = column * across, row * down
        text = str(written[row, column])
        middle = {"x": x + across / 2, "y": y + down / 2}
        if not known[row, column]:
            gaps.append({**middle, "text": "\N{MIDDLE DOT}"})
            continue
        tip = printable(f"{rows[row]}{' to' if counts else ','} {columns[column]}: {text}")
        box = {"x": x, "x2": x + across - 1, "y": y, "y2": y + down - 1}
        cells.append({**box, "fill": value, "tooltip": tip})
        numbers.append({**middle, "text": text, "color": "white" if strengths[row, column] > 0.7 else INK})
    fits = 0.85 * style.widest([number["text"]] for number in numbers) < across - 3
    titles = [style.wrap(name, 150, 1) for name in columns]
    heads = [{"x": (place + 0.5) * across, "y": -6, "text": text} for place, (text,) in enumerate(titles)]
    labels = [{"x": -8, "y": (place + 0.5) * down, "text": text} for place, (text,) in enumerate(names)]
    slant: Spec = {"angle": 270 if across < 18 else 305}
    if style.widest(titles) < across - 4:
        slant = {"align": "center", "dy": -4}
    heat = layer("rect", cells)
    key = {"title": legend, **_LEGEND}
    heat["encoding"]["fill"] = {"field": "fill", "type": "quantitative", "scale": scale, "legend": key}
    layers = [
        heat,
        layer("text", gaps, align="center", color=style.GREY),
        layer("text", numbers if fits else [], align="center", fontSize=10),
        layer("text", labels, align="right"),
        layer("text", heads, **slant),
    ]
    return style.panel(layers, across * len(columns), down * len(rows))
