"""A heat map, for what has too many rows to draw one by one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.output.cells import printable
from trailwise.output.charts import style
from trailwise.output.charts.style import BLUE, INK, MUTED, RED, Spec, layer, texts

MOST = 60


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
    names = [style.wrap(row, 0.26 * width, 1) for row in rows]
    across = float(np.clip((width - 70 - style.widest(names)) / len(columns), 12, 64))
    down, known = 22 if len(rows) <= 20 else 16, np.isfinite(values)
    written = np.reshape(style.typeset(values.ravel()), values.shape)
    low, high = (0, np.max(values[known], initial=1e-9)) if counts else style.span(values, 0)
    scale: Spec = {"type": "sqrt" if counts else "linear", "domain": [low, high], "range": ["#eaf2f8", BLUE]}
    strengths = ((values - low) / (high - low)) ** (0.5 if counts else 1)
    if limit:
        scale |= {"domain": [-limit, 0, limit], "range": [RED, "#f7f7f7", BLUE], "clamp": True}
        strengths = np.abs(values) / limit
    cells, gaps, figures = list[Spec](), list[Spec](), list[Spec]()
    for (row, column), value in np.ndenumerate(values):
        x, y, text = column * across, row * down, str(written[row, column])
        middle = {"x": x + across / 2, "y": y + down / 2}
        if not known[row, column]:
            gaps.append({**middle, "text": "\N{MIDDLE DOT}"})
            continue
        tip = printable(f"{rows[row]}{' to' if counts else ','} {columns[column]}: {text}")
        cells.append(
            {"x": x, "right": x + across - 1, "y": y, "bottom": y + down - 1, "value": value, "tip": tip}
        )
        figures.append({**middle, "text": text, "colour": "white" if strengths[row, column] > 0.7 else INK})
    fits = 0.85 * style.widest([figure["text"]] for figure in figures) < across - 3
    key = {
        "title": legend,
        "orient": "bottom",
        "gradientLength": 200,
        "gradientThickness": 8,
        "titleLimit": 0,
    }
    key |= {
        "titleFontWeight": "normal",
        "titleFontSize": style.SIZE,
        "titleColor": INK,
        "labelColor": MUTED,
        "tickCount": 4,
    }
    heads: list[Spec] = [
        {"x": (place + 0.5) * across, "y": -6, "text": style.wrap(name, 150, 1)[0]}
        for place, name in enumerate(columns)
    ]
    level = style.widest([head["text"]] for head in heads) < across - 4
    colour = {
        "field": "value",
        "type": "quantitative",
        "scale": {**scale, "interpolate": "lab"},
        "legend": key,
    }
    layers = [
        layer("rect", cells, x="x", x2="right", y="y", y2="bottom", fill=colour),
        texts(gaps, align="center", color=style.GREY),
        texts(figures if fits else [], align="center", fontSize=10),
        texts(
            [{"x": -8, "y": (place + 0.5) * down, "text": name} for place, (name,) in enumerate(names)],
            align="right",
        ),
        texts(heads, align="center", dy=-4) if level else texts(heads, angle=270 if across < 18 else 305),
    ]
    return style.panel(layers, across * len(columns), down * len(rows))
