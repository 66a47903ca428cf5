"""Results as HTML: one file that works offline, and the form that a notebook shows."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, FunctionLoader, StrictUndefined, Template

from trailwise.core.arguments import checked
from trailwise.core.errors import TrailwiseError
from trailwise.core.version import __version__
from trailwise.methods.compare.result import Comparison
from trailwise.methods.fit.result import Fit
from trailwise.methods.rank.result import Ranking
from trailwise.methods.result import Result
from trailwise.output import figures, prose
from trailwise.output.cells import Column, headline, printable, readable
from trailwise.output.data import plain
from trailwise.output.files import PathLike, check_output, write_whole
from trailwise.output.glossary import QUESTIONS, TERMS, TERMS_BY_METHOD
from trailwise.output.provenance import checksums, without_paths

MAX_ROWS = 1000
MAX_RESIDUALS = 24  # for each hypothesis
_WIDTHS = {"wide": 800, "narrow": 346}


@dataclass(frozen=True)
class _Table:
    title: str
    columns: list[Column]
    hidden: int  # rows that are counted, not shown

    @classmethod
    def of(cls, frame: pd.DataFrame, title: str = "", most: int = MAX_ROWS) -> _Table:
        return cls(title, readable(frame.head(most)), len(frame) - most)


@checked
def write_report(
    results: Mapping[str, Result], path: PathLike, title: str | None = None, *, edges: bool = True
) -> None:
    """Write several results as one HTML page that works offline.

    Parameters
    ----------
    results : dict of Result
        By the heading that each gets.
    path : str or path
        The file to write.
    title : str, optional
        By default "Results" or, for one result, the question that it answers.
    edges : bool, default True
        Whether to list the edges that are explained worst, which names nodes.

    Examples
    --------
    >>> from trailwise.output.report import write_report
    >>> walks = tw.read_paths([list("aabbcca")] * 20)
    >>> results = {"Staying": tw.adherence(walks, "self_loop()"), "Memory": tw.select_order(walks)}
    >>> write_report(results, "both.html", title="How the walkers move")
    """
    given = results.values() if isinstance(results, Mapping) else ()
    if not given or not all(isinstance(result, Result) for result in given):
        raise TrailwiseError("A report takes a dict of results by name, such as {'ranking': rank(...)}.")
    inputs = [file for result in results.values() for file in result.files]
    check_output(path, inputs)
    sections = [_section(name, without_paths(result), edges) for name, result in results.items()]
    script = _asset("report.js")
    page = _template("report.html").render(
        title=title or (sections[0]["question"] if len(sections) == 1 else "Results"),
        sections=sections,
        inputs=checksums(results.values()),
        version=__version__,
        styles=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_whole(path, _numbered_gradients(page), inputs)


def notebook_html(result: Result) -> str:
    table = _Table.of(headline(result), most=100)
    return _template("notebook.html").render(result=result, table=table)


def _section(name: str, result: Result, edges: bool) -> dict[str, Any]:
    tables = _tables(result)
    question = QUESTIONS[result.settings["method"]]
    terms = TERMS | TERMS_BY_METHOD.get(result.settings["method"], {})
    paragraph, sources = prose.methods(result)
    settings = plain(result.settings)
    return {
        "name": name or question,
        "question": question,
        "verdict": result.verdict.splitlines(),
        "figures": [_figure(result, kind) for kind in _kinds(result)],
        "tables": tables,
        "terms": [(c.heading, terms[c.name]) for c in tables[0].columns if c.name in terms],
        "residuals": _worst_edges(result) if edges else [],
        "both_ways": isinstance(result, Fit),
        "notes": result.notes,
        "paragraph": paragraph,
        "sources": sources,
        "hypotheses": settings.pop("hypotheses", {}).items(),
        "settings": [(key, _setting(value)) for key, value in settings.items()],
    }


def _kinds(result: Result) -> list[str | None]:
    if isinstance(result, Fit) and len(result.decay):
        return ["effects", "decay"]
    return ["ranking", "evidence"] if isinstance(result, Ranking) else [None]


def _figure(result: Result, kind: str | None) -> dict[str, Any]:
    """Drawn in advance, so that it shows without a script, and twice, so that a phone gets full-size text."""
    drawings = {}
    for size, width in _WIDTHS.items():
        figure = figures.result_figure(result, kind, width)
        svg = figures.svg(figures.spec_of(figure, width, ""))
        min_width = 0.8 * float(re.findall(r'width="([\d.]+)"', svg[:500])[0])  # below this it scrolls
        drawings[size] = {"svg": svg, "min_width": round(min_width)}
    return {"title": figure.title, "caption": figure.caption, "drawings": drawings}


def _numbered_gradients(page: str) -> str:
    """Each drawing counts its gradients from 0, but ids must be unique in a page."""
    drawings = page.split("<svg ")
    return "<svg ".join(
        re.sub(r'(id="|url\(#)gradient_', rf"\1gradient{n}_", part) for n, part in enumerate(drawings)
    )


def _tables(result: Result) -> list[_Table]:
    tables = [_Table.of(headline(result))]
    if isinstance(result, Ranking):
        tables.append(_Table.of(result.table, "The evidence at each k"))
        if result.order:
            order = pd.DataFrame(result.order, columns=["above", "below"])
            title = "Pairs in which one curve leads clearly at some k, and trails so at none"
            tables.append(_Table.of(order, title))
    if isinstance(result, Comparison):
        tables.append(_Table.of(result.pairs, "Differences between networks, as a minus b"))
    if isinstance(result, Fit) and result.of_several:
        names = {name: f"estimate_{name}" for name in ("difference", "low", "high")}
        title = "Differences between the networks' estimates, as a minus b"
        tables.append(_Table.of(result.pairs.rename(columns=names), title))
    return tables


def _worst_edges(result: Result) -> list[_Table]:
    if isinstance(result, Fit) and "residuals" in result.deferred:
        worst = result.residuals.head(MAX_RESIDUALS).rename(columns={"count": "steps"})
        return [_Table.of(worst, "The fitted model")]
    return _residuals(result.worst_residuals()) if result.worst_residuals else []


def _residuals(found: pd.DataFrame) -> list[_Table]:
    """A table for each hypothesis. Each network gets a quota of its rows, or the largest would fill it."""
    found = found.assign(excess=found["count"] - found["expected"]).rename(columns={"count": "steps"})
    redundant = ["hypothesis", "network"] if (found["network"] == "").all() else ["hypothesis"]
    quota = max(1, MAX_RESIDUALS // max(1, found["network"].nunique()))
    shown = found.groupby(["hypothesis", "network"], sort=False).head(quota)
    groups = list(shown.groupby("hypothesis", sort=False))[:100]
    return [_Table.of(own.head(MAX_RESIDUALS).drop(columns=redundant), str(name)) for name, own in groups]


def _setting(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_setting, value))
    if isinstance(value, dict):
        nested = any(isinstance(item, dict) for item in value.values())
        return ("; " if nested else ", ").join(f"{key}: {_setting(item)}" for key, item in value.items())
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _asset(name: str) -> str:
    return (files("trailwise.output") / "page" / name).read_text("utf-8")


@cache
def _template(name: str) -> Template:
    loader = FunctionLoader(_asset)
    pages = Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    pages.filters["printable"] = printable
    return pages.get_template(name)
