"""How labels, numbers and tables read, the same in a terminal, a notebook, a figure and the report."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trailwise.methods.differences.result import Differences
from trailwise.methods.fit.result import Fit
from trailwise.methods.result import Result

MISSING = "\N{EN DASH}"

# Control codes steer a terminal and are illegal in SVG; direction overrides reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
LABELS = {"network", "hypothesis", "model", "subgroup", "a", "b", "label", "node", "source", "target"}
_HEADINGS = {
    "log_bayes_factor": "log Bayes factor",
    "score_sd": "sd",
    "cohens_d": "Cohen's d",
    "adherence_visits": "against visits",
    "aic": "AIC",
    "bic": "BIC",
    "cpc": "CPC",
}
_OF_ESTIMATE = {"low": "estimate_low", "high": "estimate_high"}


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    cells: list[str]
    numbers: list[float] | None = None  # what the cells sort by, unless they are text


def printable(value: object) -> str:
    """Text on one line, with the codes that cannot be shown spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def numerals(values: Any, name: str = "") -> list[str]:
    """Numbers to one precision, so that they line up."""
    numbers = np.asarray(pd.Series(values).to_numpy(float, na_value=np.nan))
    if name.startswith(("estimate", "effect")):  # each row has units of its own
        return [_significant(x) for x in numbers]
    finite = np.abs(numbers[np.isfinite(numbers)])
    largest = finite.max(initial=0)
    is_p = name in ("p", "p_within", "q")
    fixed = is_p or name.startswith(("adherence", "share", "score"))
    if name in ("k", "best_k", "best_concentration") or largest >= 1e15:
        form = ",.10g"
    elif not fixed and not (finite % 1).any():
        form = "z,.0f"
    elif not fixed and 1e-9 < largest < 0.01:
        form = "z.3g"
    else:
        form = "z,.1f" if largest >= 100 else "z.2f" if largest >= 10 else "z.3f"
    tiny = (numbers >= (0 if is_p else 1e-9)) & (numbers < 0.0005) & (form == "z.3f")
    texts = ["<0.001" if small else format(x, form) for x, small in zip(numbers, tiny, strict=True)]
    return [MISSING if np.isnan(x) else text for x, text in zip(numbers, texts, strict=True)]


def _significant(x: float) -> str:
    if np.isnan(x):
        return MISSING
    if abs(x) >= 1e9 or 0 < abs(x) < 0.01:
        return f"{x:.3g}"
    return format(x, "z,.0f" if abs(x) >= 1000 else "z.1f" if abs(x) >= 100 else "z.3f")


def columns_of(frame: pd.DataFrame) -> list[Column]:
    """Any table as text, under its own column names."""
    columns = []
    for key, values in frame.items():
        name = printable(key)
        if values.dtype.kind in "iuf" and name not in LABELS:
            numbers = values.to_numpy(float, na_value=np.nan).tolist()
            columns.append(Column(name, name, numerals(values, name), numbers))
        else:
            cells = [MISSING if gone else printable(v) for v, gone in zip(values, values.isna(), strict=True)]
            columns.append(Column(name, name, cells))
    return columns


def readable(frame: pd.DataFrame) -> list[Column]:
    """A result's table for people: plain headings, an interval in one cell, and no `se` if it is all 0."""
    frame = frame.copy()
    if "reference" in frame:
        frame["hypothesis"] = names_of(frame)
    hidden = ["reference"] if "se" in frame and frame["se"].any() else ["reference", "se"]
    found = {c.name: c for c in columns_of(frame.drop(columns=hidden, errors="ignore"))}
    uppers = {name: name[:-3] + "high" for name in found if name.endswith("low")}
    uppers = {name: upper for name, upper in uppers.items() if upper in found}
    columns = []
    for name, column in found.items():
        if upper := uppers.get(name):
            ends = numerals(pd.concat([frame[name], frame[upper]]), name)
            spans = zip(ends[: len(frame)], ends[len(frame) :], strict=True)
            cells = [MISSING if MISSING in span else " to ".join(span) for span in spans]
            heading = f"95% interval of {name[:-4]}" if len(uppers) > 1 and name != "low" else "95% interval"
            columns.append(replace(column, heading=heading, cells=cells))
        elif name not in uppers.values():
            columns.append(replace(column, heading=_HEADINGS.get(name, name.replace("_", " "))))
    return columns


def names_of(frame: pd.DataFrame) -> list[str]:
    """The hypothesis of each row, marked if it is a reference."""
    marks = frame["reference"] if "reference" in frame else [False] * len(frame)
    pairs = zip(frame["hypothesis"], marks, strict=True)
    return [f"{name} (reference)" if reference else str(name) for name, reference in pairs]


def headline(result: Result) -> pd.DataFrame:
    """The table to read first."""
    if isinstance(result, Fit):
        return _effects(result)
    if isinstance(result, Differences) and len(result.table):
        return with_end(result.table)

    if "difference" in result.table and "subgroup" in result.table:
        return _subgroups(result.table)
    table = result.tables.get("summary", result.table)
    return table.rename(columns=_OF_ESTIMATE) if "estimate" in table else table


def with_end(table: pd.DataFrame) -> pd.DataFrame:
    """A table of `differences`, with a word for the target that is missing."""
    return table.assign(target=table["target"].astype(object).where(table["target"].notna(), "(end)"))


def _subgroups(table: pd.DataFrame) -> pd.DataFrame:
    """Each is described once, and a column that says nothing is left out."""
    idle = {
        "description": True,
        "outcome": (table["outcome"] == "target").all(),
        "difference": not any(table["difference"]),
    }
    return table.drop(columns=[name for name, hidden in idle.items() if hidden])


def _effects(fit: Fit) -> pd.DataFrame:
    """The effect with its unit comes before the coefficient."""
    units = {
        name: effect_unit(kind, unit)
        for name, kind, unit in fit.terms[["hypothesis", "kind", "unit"]].to_numpy()
    }
    table = fit.table.assign(unit=fit.table["hypothesis"].map(units))
    table = table.rename(columns=_OF_ESTIMATE)
    effect = ["effect", "unit", "effect_low", "effect_high"]
    estimate = ["estimate", "estimate_low", "estimate_high"]
    keys = ["network", "hypothesis"] if fit.of_several else ["hypothesis"]
    return table[[*keys, *effect, *estimate, "p", "gain"]]


def effect_unit(kind: str, unit: str) -> str:
    """What the `effect` of a term of this kind counts, if it has one."""
    scale = f"scale in {unit}" if unit else "scale"
    special = {"exponential": scale, "gaussian": f"Gaussian {scale}", "power": "exponent", "none": ""}
    return special.get(kind, "times as likely")
