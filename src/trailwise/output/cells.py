"""How labels, numbers and tables read, the same in a terminal, a notebook, a figure and the report."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.errors import check_choice
from trailwise.methods.analyze.result import Overview
from trailwise.methods.differences.result import Differences
from trailwise.methods.exits import Exits
from trailwise.methods.explain.result import Explanation
from trailwise.methods.fit.result import Fit
from trailwise.methods.residuals import once_a_pair
from trailwise.methods.result import Result
from trailwise.network.names import names_of_labels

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
_KEYS = {*LABELS, "rank", "order", "k", "run"}  # columns that say which row it is
_SHARE = ["share", "share_low", "share_high", "p", "estimate", "estimate_low", "estimate_high"]
_ADHERENCE = ["adherence", "adherence_low", "adherence_high"]
# By method and table: the columns that the verdict rests on, which are shown first.
_FIRST = {
    ("rank", "summary"): ["log_bayes_factor", "beyond_popularity", "behind"],
    ("adherence", "table"): [*_SHARE, *_ADHERENCE],
    ("compare", "table"): [*_SHARE, *_ADHERENCE],
    ("compare", "pairs"): [
        *("share_difference", "share_low", "share_high", "p"),
        *("estimate_difference", "estimate_low", "estimate_high"),
        *("adherence_difference", "adherence_low", "adherence_high"),
    ],
    ("select_order", "table"): ["log_evidence", "p", "p_within"],
    ("find_subgroups", "table"): ["quality", "p"],
    ("differences", "table"): ["difference", "low", "high", "q"],
    ("exits", "table"): ["exits", "rate", "low", "high"],
}
# The measure that a table's plain `difference`, `low` and `high` are of, where it has several.
_BOUNDS_OF = {
    ("adherence", "table"): "estimate",
    ("compare", "table"): "estimate",
    ("compare", "pairs"): "adherence",
    ("fit", "table"): "estimate",
    ("fit", "pairs"): "estimate",
    ("fit", "history"): "half_life",
}


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    cells: list[str]
    numbers: list[float] | None = None  # what the cells sort by, unless they are text

    @property
    def is_interval(self) -> bool:
        return self.name.endswith("low")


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


def key_count(columns: list[Column]) -> int:
    """How many of the first columns say which row it is."""
    return next((max(place, 1) for place, c in enumerate(columns) if c.name not in _KEYS), len(columns))


def names_of(frame: pd.DataFrame) -> list[str]:
    """The hypothesis of each row, marked if it is a reference."""
    marks = frame["reference"] if "reference" in frame else [False] * len(frame)
    pairs = zip(frame["hypothesis"], marks, strict=True)
    return [f"{name} (reference)" if reference else str(name) for name, reference in pairs]


def displayed(result: Result, name: str | None = None) -> pd.DataFrame:
    """A table as people see it: the verdict's measure first, nodes by name, and a baseline as what it is.

    By default it is the table to read first.
    """
    name = name or ("summary" if "summary" in result.tables else "table")
    check_choice("table", name, [*result.tables, *result.lazy_tables])
    table: pd.DataFrame = getattr(result, name)
    which = result.settings["method"], name
    if not len(table):
        return table
    if measure := _BOUNDS_OF.get(which):
        table = table.rename(columns={end: f"{measure}_{end}" for end in ("difference", "low", "high")})
    if isinstance(result, Fit):
        return _of_fit(result, name, table)
    if isinstance(result, Overview) and len(result.sizes) == 1:
        return table.drop(columns="network")
    if isinstance(result, Differences | Exits):
        table = _by_name(table, result.node_names)
    if "description" in table:
        table = _subgroups(table)
    if isinstance(result, Explanation):
        given = table["hypothesis"].isin(list(result.settings["hypotheses"]))
        table = table.assign(hypothesis=table["hypothesis"].where(given, f"baseline: {baseline_of(result)}"))
    elif baseline_of(result) != "chance":
        table = table.rename(columns={"chance": "baseline"})
    first = _FIRST.get(which, [])
    if "share_low" in first and not has_shares(result):
        first = ["adherence_difference", *_ADHERENCE, "p"]
    first = [column for column in first if column in table]
    keys = [column for column in table if column in _KEYS]
    return table[list(dict.fromkeys([*keys, *first, *table]))]


def has_shares(result: Result) -> bool:
    """Whether the verdict of `adherence` or `compare` rests on adjusted shares."""
    return "share" in result.table and bool(result.table["share"].notna().any())


def baseline_of(result: Result) -> str:
    """What a share or an adherence of 0 stands for."""
    baseline: str = result.settings.get("baseline", "uniform()")
    if baseline != "uniform()":
        return baseline
    popular = result.settings.get("popularity") and of_pairs(result.settings)
    return "chance and popularity" if popular else "chance"


def of_pairs(settings: Mapping[str, Any]) -> list[str]:
    """The hypotheses that are not about the target alone."""
    return [name for name in settings["hypotheses"] if name not in settings.get("target_only", ())]


def _by_name(table: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """A target that is missing is the end of a trail."""
    return table.assign(
        **{
            column: ["(end)" if pd.isna(label) else names.get(str(label), label) for label in table[column]]
            for column in ("node", "source", "target")
            if column in table
        }
    )


def _subgroups(table: pd.DataFrame) -> pd.DataFrame:
    """Each is described once, and a column that says nothing is left out."""
    idle = {
        "description": True,
        "outcome": (table["outcome"] == "target").all(),
        "difference": not any(table["difference"]),
    }
    return table.drop(columns=[name for name, hidden in idle.items() if hidden])


def _of_fit(fit: Fit, name: str, table: pd.DataFrame) -> pd.DataFrame:
    if name == "residuals" and fit.outline is not None:
        table = table if fit.outline.directed else once_a_pair(table)
        names = names_of_labels([fit.outline], [*table["source"], *table["target"]])
        return _by_name(table, names).rename(columns={"count": "steps"})
    table = _effects(fit.terms, table) if name == "table" else table
    return table if fit.of_several else table.drop(columns="network", errors="ignore")


def _effects(terms: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The effect with its unit comes before the coefficient."""
    units = {
        name: effect_unit(kind, unit) for name, kind, unit in terms[["hypothesis", "kind", "unit"]].to_numpy()
    }
    effect = ["effect", "effect_low", "effect_high", "unit", "p"]
    estimate = ["estimate", "estimate_low", "estimate_high", "gain"]
    return table.assign(unit=table["hypothesis"].map(units))[["network", "hypothesis", *effect, *estimate]]


def effect_unit(kind: str, unit: str) -> str:
    """What the `effect` of a term of this kind counts, if it has one."""
    scale = f"scale in {unit}" if unit else "scale"
    special = {"exponential": scale, "gaussian": f"Gaussian {scale}", "power": "exponent", "none": ""}
    return special.get(kind, "times as likely")
