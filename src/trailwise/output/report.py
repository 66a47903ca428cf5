"""Results as HTML: one file that works offline, and the form that a notebook shows."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FunctionLoader, StrictUndefined, Template

from trailwise.core.arguments import checked
from trailwise.core.errors import TrailwiseError, examples
from trailwise.core.version import __version__
from trailwise.methods.analyze.result import Overview
from trailwise.methods.fit.result import Fit
from trailwise.methods.rank.result import Ranking
from trailwise.methods.result import Result
from trailwise.network.names import node_names
from trailwise.network.network import Network
from trailwise.output import figures, prose
from trailwise.output.cells import Column, displayed, key_count, printable, readable
from trailwise.output.charts import flows, maps, style
from trailwise.output.data import plain
from trailwise.output.files import PathLike, check_output, write_whole
from trailwise.output.glossary import QUESTIONS, meanings
from trailwise.output.provenance import checksums, without_paths

MAX_ROWS = 1000
MAX_RESIDUALS = 24  # for each hypothesis
_WIDTHS = {"wide": 800, "narrow": 346}
_PHONE = 332  # pixels for a table on a screen of 360


@dataclass(frozen=True)
class _Table:
    title: str
    columns: list[Column]
    intervals: dict[str, list[str]]  # by the name of the column whose cells they share
    hidden: int  # rows that are counted, not shown
    terms: list[tuple[str, str]]  # each heading, and what it means

    @classmethod
    def of(
        cls, frame: pd.DataFrame, title: str = "", terms: Mapping[str, str] = {}, most: int = MAX_ROWS
    ) -> _Table:
        found = readable(frame.head(most))
        columns = [column for column in found if not column.is_interval]
        intervals = {value.name: bounds.cells for value, bounds in pairwise(found) if bounds.is_interval}
        known = [(column.heading, terms[column.name]) for column in columns if column.name in terms]
        return cls(title, columns, intervals, len(frame) - most, known)

    @property
    def keys(self) -> int:
        return key_count(self.columns)

    @property
    def is_broad(self) -> bool:
        """Whether it is too wide for a phone, even with its labels wrapped. Each row is then a block."""
        needed = 0.0
        for column in self.columns:
            texts = [*(f"{word} ↕" for word in column.heading.split()), *column.cells]
            if column.name in self.intervals:
                texts += ["(95% interval)", *(f"({cell})" for cell in self.intervals[column.name])]
            widest = 1.15 * max(map(style.text_width, texts))  # in the widest usual font
            needed += 10 + (min(widest, 100) if column.numbers is None else widest)
        return needed > _PHONE


@checked
def write_report(
    results: Mapping[str, Result], path: PathLike, title: str | None = None, *, edges: bool = True
) -> None:
    """Write several results as one HTML page that works offline.

    Parameters
    ----------
    results : dict of Result
        By the heading that each gets. One that is called by its verb gets the verb's question.
    path : str or path
        The file to write.
    title : str, optional
        By default "Results" or, for one result, the question that it answers.
    edges : bool, default True
        Whether to list and map the edges that are explained worst, which names nodes.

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
    each = [pair for name, result in results.items() for pair in _with_parts(name, result)]
    sections = [_section(name, without_paths(result), edges) for name, result in each]
    script = _asset("report.js")
    page = _template("report.html").render(
        title=title or _title(sections),
        sections=sections,
        inputs=checksums(results.values()),
        version=__version__,
        styles=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_whole(path, _numbered_gradients(page), inputs)


def _title(sections: list[dict[str, Any]]) -> str:
    question: str = sections[0]["question"]
    if question == QUESTIONS["analyze"]:
        return "A first look"
    return question if len(sections) == 1 else "Results"


def _with_parts(name: str, result: Result) -> list[tuple[str, Result]]:
    return [(name, result), *(result.parts.items() if isinstance(result, Overview) else ())]


def notebook_html(result: Result) -> str:
    method = result.settings["method"]
    terms = meanings(method, "table") if method in QUESTIONS else {}
    table = _Table.of(displayed(result), terms=terms, most=100)
    page = _template("notebook.html")
    return page.render(lines=result.verdict.splitlines(), basis=result.basis, table=table, **_notes(result))


def network_html(network: Network) -> str:
    """Its size, what is known of its steps and nodes, its busiest edges and its notes."""
    edges = flows.heaviest(network.distinct_edges(network.counts), 5).rename(columns={"count": "steps"})
    codes = np.union1d(edges["source"], edges["target"])
    names = dict(zip(codes.tolist(), node_names(network, codes), strict=True))
    facts = ["Directed." if network.directed else "Undirected."]
    if network.conditions:
        facts.append(f"The steps where {' and '.join(network.conditions)}.")
    facts.append(f"Step columns: {examples(network.stored_steps.columns, 20)}.")
    if len(edges):
        facts.append("The busiest edges:")
    return _template("notebook.html").render(
        lines=[repr(network)[1:-1]],
        basis=" ".join(facts),
        table=_Table.of(edges.assign(source=edges["source"].map(names), target=edges["target"].map(names))),
        notes=[(note, None) for note in network.notes if not note.is_routine],
        routine=[(note, None) for note in network.notes if note.is_routine],
    )


def _section(name: str, result: Result, edges: bool) -> dict[str, Any]:
    method = result.settings["method"]
    paragraph, sources = prose.methods(result)
    settings = plain(result.settings)
    heading, subheading = _headings(name, method)
    return {
        "heading": heading,
        "subheading": subheading,
        "question": QUESTIONS[method],
        "verdict": result.verdict.splitlines(),
        "basis": result.basis,
        "figures": [_figure(result, kind) for kind in _kinds(result, edges)],
        "tables": _tables(result),
        "sizes": _sizes(result),
        "residuals": _worst_edges(result) if edges else [],
        "both_ways": isinstance(result, Fit),
        **_notes(result),
        "paragraph": paragraph,
        "sources": sources,
        "hypotheses": settings.pop("hypotheses", {}).items(),
        "settings": [(key, _setting(value)) for key, value in settings.items() if value not in ([], None)],
    }


def _headings(name: str, method: str) -> tuple[str, str]:
    """A study calls an unnamed analysis by its verb, as in "rank #2: mobile". A reader gets its question."""
    if by_verb := re.fullmatch(rf"(?s)(?:{method}(?: #\d+)?(?:: (.*))?)?", name):
        return QUESTIONS[method], by_verb[1] or ""
    return name, QUESTIONS[method]


def _notes(result: Result) -> dict[str, list[tuple[str, _Table | None]]]:
    """Each note with its table, if it has one: those that change the reading, and the routine ones."""
    notes = []
    for place, note in enumerate(result.notes):
        rows = result.note_tables.get(str(place))
        notes.append((note, _Table.of(pd.DataFrame(rows)) if rows else None))
    first_routine = len(notes) - result.routine_notes
    return {"notes": notes[:first_routine], "routine": notes[first_routine:]}


def _sizes(result: Result) -> _Table | None:
    if not result.sizes:
        return None
    table = pd.DataFrame(result.sizes).rename(columns={"definition": "defined by"})
    table = table.loc[:, table.fillna("").ne("").any()]
    if len(table) == 1:
        table = table.drop(columns="network", errors="ignore")
    return _Table.of(table, terms=meanings("", "sizes"))


def _kinds(result: Result, edges: bool) -> list[str | None]:
    if isinstance(result, Overview):  # its parts have the figures
        return []
    if not isinstance(result, Fit):
        return ["ranking", "evidence"] if isinstance(result, Ranking) else [None]
    drawn = {"effects": True, "decay": len(result.decay), "map": edges and maps.has_map(result)}
    return [kind for kind, wanted in drawn.items() if wanted]


def _figure(result: Result, kind: str | None) -> dict[str, Any]:
    """Drawn in advance, so that it shows without a script, and twice, so that a phone gets full-size text."""
    drawings = {}
    for size, width in _WIDTHS.items():
        figure = figures.result_figure(result, kind, width)
        svg = figures.svg(figures.spec_of(figure, width, ""))
        min_width = 0.8 * float(re.findall(r'width="([\d.]+)"', svg[:500])[0])  # below this it scrolls
        drawings[size] = {"svg": svg, "min_width": round(min_width)}
    lines = style.wrap(figure.caption, _WIDTHS["wide"] - 24, 12)  # for the saved file
    return {"title": figure.title, "caption": figure.caption, "lines": lines, "drawings": drawings}


def _numbered_gradients(page: str) -> str:
    """Each drawing counts its gradients from 0, but ids must be unique in a page."""
    drawings = page.split("<svg ")
    return "<svg ".join(
        re.sub(r'(id="|url\(#)gradient_', rf"\1gradient{n}_", part) for n, part in enumerate(drawings)
    )


def _tables(result: Result) -> list[_Table]:
    """The table to read first, and then those that fold away."""
    method = result.settings["method"]
    tables = [_Table.of(displayed(result), terms=meanings(method, "table"))]
    titles = {
        "pairs": "Differences between networks, as a minus b",
        "history": "History, against what stable favourites give",
    }
    if isinstance(result, Ranking):
        titles = {"table": "The evidence at each k"}
    for name, title in titles.items():
        if len(result.tables.get(name, ())):
            tables.append(_Table.of(displayed(result, name), title, meanings(method, name)))
    if isinstance(result, Ranking) and result.order:
        order = pd.DataFrame(result.order, columns=["above", "below"])
        tables.append(
            _Table.of(order, "Pairs in which one curve leads clearly at some k, and trails so at none")
        )
    return tables


def _worst_edges(result: Result) -> list[_Table]:
    if isinstance(result, Fit) and "residuals" in result.deferred:
        worst = displayed(result, "residuals").head(MAX_RESIDUALS)
        return [_Table.of(worst, "The fitted model", meanings("fit", "residuals"))]
    return _residuals(result.worst_residuals()) if result.worst_residuals else []


def _residuals(found: pd.DataFrame) -> list[_Table]:
    """A table for each hypothesis. Each network gets a quota of its rows, or the largest would fill it."""
    found = found.assign(excess=found["count"] - found["expected"]).rename(columns={"count": "steps"})
    redundant = ["hypothesis", "network"] if (found["network"] == "").all() else ["hypothesis"]
    quota = max(1, MAX_RESIDUALS // max(1, found["network"].nunique()))
    chosen = found.groupby(["hypothesis", "network"], sort=False).head(quota)
    return [
        _Table.of(own.head(MAX_RESIDUALS).drop(columns=redundant), str(name), meanings("", "residuals"))
        for name, own in list(chosen.groupby("hypothesis", sort=False))[:100]
    ]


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
