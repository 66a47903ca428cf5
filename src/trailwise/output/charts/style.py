"""The style that all figures share, and the pieces that they are built from."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from unicodedata import east_asian_width

import numpy as np
import pandas as pd

from trailwise.output.cells import numerals, printable

Spec = dict[str, Any]
Range = tuple[float, float]

INK, MUTED, GREY, FAINT = "#1f2933", "#5b6773", "#9aa5b1", "#e8ebee"
# Okabe and Ito's colours, which stay apart under the common forms of colour blindness.
BLUE, RED = "#0072b2", "#d55e00"
PALETTE = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
SIZE, LINE = 12, 14  # of text, in pixels
NARROW = 560  # pixels: below this width, panels stand above each other
# The channels to which Vega-Lite would give a scale of its own.
_SCALED = dict.fromkeys(("x", "y", "size"), "quantitative")
_SCALED |= dict.fromkeys(("color", "fill", "stroke", "shape"), "nominal")

# These three share their letter widths, so a figure laid out with one fits in the others.
_FONT = "Arial, Helvetica, Liberation Sans, sans-serif"
CONFIG: Spec = {
    "font": _FONT,
    "view": {"stroke": None},
    "text": {"fontSize": SIZE, "color": INK, "lineHeight": LINE, "baseline": "middle", "align": "left"},
    "point": {"filled": True, "opacity": 1},
    "axis": {
        "domain": False,
        "ticks": False,
        "gridColor": FAINT,
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelPadding": 6,
        "labelFlush": False,
        "labelSeparation": 6,
        "titleColor": INK,
        "titleFontSize": SIZE,
        "titleFontWeight": "normal",
        "titlePadding": 10,
    },
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 15,
        "offset": 16,
        "subtitleColor": MUTED,
        "subtitleFontSize": SIZE,
        "subtitleLineHeight": 16,
        "subtitlePadding": 6,
    },
}


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    view: Spec


@dataclass(frozen=True)
class Key:
    """What one kind of mark stands for."""

    text: str
    color: str
    mark: Literal["dot", "bar", "line", "dashed"] = "dot"
    hollow: bool = False
    size: float = 2  # a line's thickness


def layer(
    mark: str,
    rows: Sequence[Spec] | pd.DataFrame,
    xs: Range | None = None,
    ys: Range | None = None,
    **properties: Any,
) -> Spec:
    """One mark for each row. Each field of a row is named after the channel that it sets.

    Values are taken as given (pixels, colours, text), but x and y are scaled if `xs` and `ys` give a range.
    """
    values: Sequence[Any] = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows
    encoding: Spec = {channel: {"field": channel} for channel in (values[0] if values else ())}
    for channel in encoding.keys() & _SCALED.keys():
        encoding[channel] |= {"type": _SCALED[channel], "scale": None}
    for channel, domain in (("x", xs), ("y", ys)):
        if domain and channel in encoding:
            encoding[channel] |= {
                "scale": {"domain": list(domain), "nice": False, "zero": False},
                "axis": None,
            }
    if "tooltip" in encoding:
        encoding["description"] = encoding["tooltip"]
    properties |= {"type": mark, "aria": "tooltip" in encoding}
    return {"data": {"values": list(values)}, "mark": properties, "encoding": encoding}


def axes(xs: Range, ys: Range, x_axis: Spec, y_axis: Spec | None = None) -> Spec:
    """A layer that draws only its axes, which the other layers leave out."""
    invisible = layer("point", [{"x": xs[0], "y": ys[0]}], xs, ys, opacity=0)
    invisible["encoding"]["x"]["axis"] = x_axis
    invisible["encoding"]["y"]["axis"] = y_axis
    return invisible


def labelled_ticks(ticks: Mapping[float, str]) -> Spec:
    """The properties of an axis that has these labels at these places."""
    labels = f"{json.dumps(list(ticks.values()))}[indexof({json.dumps(list(ticks))}, datum.value)]"
    return {"values": list(ticks), "labelExpr": labels, "labelOverlap": "greedy"}


def panel(layers: Iterable[Spec], width: float, height: float) -> Spec:
    return {
        "width": round(width),
        "height": round(height),
        "layer": [one for one in layers if one["data"]["values"]],
        "resolve": {"axis": {"x": "independent", "y": "independent"}},
    }


def with_key(view: Spec, keys: Iterable[Key], width: int, margin: float) -> Spec:
    """The view above its key, which thus stays with a figure that has no caption.

    `margin` is how far the view's labels reach to the left of its first panel.
    """
    layers, x, y = list[Spec](), 0.0, 0.0
    for key in dict.fromkeys(keys):
        (text,) = wrap(key.text, width - 60, 1)
        lead = 24 if key.mark in ("line", "dashed") else 14
        if x and x + lead + text_width(text) > width - 24:
            x, y = 0, y + LINE + 4
        left = x - margin
        if key.mark in ("dot", "bar"):
            look: Spec = {"fill": "white" if key.hollow else key.color, "stroke": key.color, "size": 56}
            shape = "circle" if key.mark == "dot" else "square"
            layers.append(layer("point", [{"x": left + 5, "y": y}], shape=shape, strokeWidth=1.5, **look))
        else:
            look = {"strokeWidth": key.size, "strokeDash": [5, 3] if key.mark == "dashed" else []}
            layers.append(layer("rule", [{"x": left, "x2": left + 19, "y": y}], color=key.color, **look))
        layers.append(layer("text", [{"x": left + lead, "y": y, "text": text}], color=MUTED))
        x += lead + text_width(text) + 14
    return {"vconcat": [view, panel(layers, 1, y + 1)], "spacing": 14} if layers else view


def message(text: str, width: int) -> Spec:
    """What stands in for a figure that has nothing to show."""
    return panel([layer("text", [{"x": 0, "y": 20}], text=text, color=MUTED)], width - 24, 40)


def span(values: Any, margin: float = 0.05) -> Range:
    """The range of the finite values, with a margin, and never of length 0."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    room = margin * (high - low) if high - low > 1e-9 * max(1, abs(low)) else max(0.05 * abs(low), 0.5)
    return low - room, high + room


def typeset(values: Any, name: str = "") -> list[str]:
    """Numbers with a true minus sign, as on the axes."""
    texts = numerals(values, name)
    return [text.replace("-", "\N{MINUS SIGN}").replace("inf", "\N{INFINITY}") for text in texts]


def text_width(text: str) -> float:
    """About how many pixels wide a text is."""
    return SIZE * sum(map(_ems, text))


def _ems(letter: str) -> float:
    if letter in " fijlrtI.,:;!|'()[]/-*":
        return 0.3
    if letter in "mwMW@%" or east_asian_width(letter) in "WF":
        return 0.95
    return 0.7 if letter.isupper() else 0.56


def wrap(label: object, room: float, max_lines: int = 2) -> list[str]:
    """Lines that fit the room. The last is cut in the middle, as labels often differ at the end."""
    rest = printable(label)
    lines: list[str] = []
    while text_width(rest) > room and len(lines) < max_lines - 1:
        fits = _fitting(rest, room)
        breaks = [found.end() for found in re.finditer(r"[ _/]|(?=\()", rest[: fits + 1])]
        cut = breaks[-1] if breaks and breaks[-1] > fits / 2 else fits
        lines.append(rest[:cut].rstrip())
        rest = rest[cut:].lstrip()
    if text_width(rest) > room:
        head, tail = _fitting(rest, 0.55 * (room - SIZE)), _fitting(rest[::-1], 0.45 * (room - SIZE))
        rest = f"{rest[:head].rstrip()}\N{HORIZONTAL ELLIPSIS}{rest[-tail:].lstrip()}"
    return [*lines, rest]


def _fitting(text: str, room: float) -> int:
    widths = np.cumsum([SIZE * _ems(letter) for letter in text[:1000]])
    return max(1, int(np.searchsorted(widths, room, "right")))


def widest(labels: Iterable[list[str]]) -> float:
    return max((text_width(line) for lines in labels for line in lines), default=0.0)


def text_rows(lines: list[str], x: float, y: float, **more: Any) -> list[Spec]:
    """The lines of one label, centred on y."""
    top = y - LINE * (len(lines) - 1) / 2
    return [{"x": x, "y": top + LINE * place, "text": line, **more} for place, line in enumerate(lines)]
