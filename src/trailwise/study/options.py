"""Every option, declared once: its key in a study file, which is the Python keyword, and its flag."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

from trailwise.io.readers import edges, events, graphs, matrices, memberships, paths
from trailwise.io.table import TableOptions
from trailwise.methods.adherence.verb import adherence
from trailwise.methods.analyze.verb import analyze
from trailwise.methods.compare.verb import compare
from trailwise.methods.differences.verb import differences
from trailwise.methods.evaluate.verb import evaluate
from trailwise.methods.exits import exits
from trailwise.methods.explain.verb import explain
from trailwise.methods.find_subgroups.verb import find_subgroups
from trailwise.methods.fit.verb import fit
from trailwise.methods.rank.verb import rank
from trailwise.methods.result import Result
from trailwise.methods.select_order.verb import select_order
from trailwise.network.network import Network
from trailwise.study import diagnostics
from trailwise.study import values as v
from trailwise.study.values import Kind, choice


@dataclass(frozen=True)
class Option:
    kind: Kind
    help: str
    flag: str | None = None  # by default the key with hyphens, after its section's prefix; "" for none
    no: str | None = None  # the help of a second flag, --no-FLAG, that stands for false
    no_flag: str | None = None  # another name for that one


Options = Mapping[str, Option]


def _choices(function: Callable[..., Any], keyword: str) -> Kind:
    """The words of the `Literal` in a keyword's annotation."""
    hint = get_type_hints(function)[keyword]
    return choice(*get_args(next(part for part in (hint, *get_args(hint)) if get_origin(part) is Literal)))


# Where options fit several readers and the file suits none of them, the first is taken.
READERS: Mapping[str, Callable[..., Network]] = {
    "edges": edges.read_edges,
    "events": events.read_events,
    "paths": paths.read_paths,
    "memberships": memberships.read_memberships,
    "matrix": matrices.read_matrix,
    "graph": graphs.read_graph,
}

TABLE: Options = {
    "header": Option(
        v.HEADER, "whether there is a header, or its line from 0; found by default", no="there is no header"
    ),
    "names": Option(v.NAMES, "names for the columns, from the left"),
    "sheet": Option(v.COLUMN, "the sheet of a workbook"),
    "keep": Option(v.COLUMNS, "the other columns to carry along; all by default"),
    "delimiter": Option(v.TEXT, "the text between fields; found by default"),
    "decimal": Option(_choices(TableOptions, "decimal"), "the decimal mark; found by default"),
    "encoding": Option(v.NAME, "the text encoding, if not UTF-8, UTF-16 or Windows-1252"),
    "where": Option(v.CONDITIONS, "keep the rows that meet a DuckDB SQL condition"),
    "missing": Option(v.LABELS, "values that stand for none, such as Unknown"),
    "table": Option(v.NAME, "the table or view of a SQLite or DuckDB file"),
    "query": Option(replace(v.TEXT, metavar="SQL"), "a SELECT on such a file"),
}

DATA: Options = {
    "files": Option(v.FILES, "files, a folder, a glob, or a pattern such as 'visits-{city}.csv'", ""),
    "name": Option(v.NAME, "what to call this network", ""),
    "as": Option(choice(*READERS), "the reader; by default it follows from the flags and the file"),
    "separate": Option(
        v.ON,
        "each file is a network (the default in compare and differences, and with --test)",
        no="the files are one log (the default elsewhere)",
    ),
    "node": Option(
        v.NODE,
        "events, memberships: the node's columns, SQL, 'nearest(FILE, LAT, LON)' or 'grid(LAT, LON, KM)'",
    ),
    "trail": Option(v.COLUMNS, "events: whose visit it is, such as a user or session"),
    "time": Option(v.COLUMNS, "events, edges: when; for events, file order by default"),
    "gap": Option(v.GAP, "events, edges: a longer pause starts a new trail or contact, such as 30min"),
    "time_unit": Option(v.NAME, "events, edges: what bare numbers count, such as s, ms or excel"),
    "time_format": Option(v.TEXT, "events, edges: a strptime pattern for unusual times"),
    "day_first": Option(v.ON, "events, edges: 01/02/2020 is in February", no="it is in January"),
    "column": Option(v.COLUMN, "paths: the column that holds whole paths"),
    "columns": Option(v.COLUMNS, "paths: columns of one node each, or a range such as 1: or jan:dec"),
    "sep": Option(v.TEXT, "paths, memberships: the mark between nodes in one cell"),
    "back": Option(v.LABEL, "paths: the label of the back button"),
    "skip": Option(v.LABELS, "paths: labels to delete"),
    "source": Option(v.NODE, "edges: where a step starts, given as for --node"),
    "target": Option(v.NODE, "edges: where it ends"),
    "count": Option(v.COUNT, "edges, paths, graph: how often; found by default", no="each row counts once"),
    "directed": Option(
        v.ON,
        "edges, matrix: a row is one step, whatever the file declares",
        no="edges, matrix: a row is a step each way",
        no_flag="undirected",
    ),
    "group": Option(v.COLUMNS, "memberships: the group, such as a paper"),
    "labels": Option(v.LABELS, "matrix: the nodes of a matrix without labels"),
    "transpose": Option(v.ON, "matrix: the columns are the sources"),
    "graph": Option(v.COLUMN, "graph: which one, of several in the file"),
    "attributes": Option(v.ATTRIBUTES, "columns that describe the node; for edges NAME=OF_SOURCE,OF_TARGET"),
    **TABLE,
    "where": Option(
        v.CONDITIONS,
        "keep the rows that meet a DuckDB SQL condition; one on position or the like keeps steps",
    ),
}

NODES: Options = {
    "file": Option(
        v.FILES, "attributes, one row a node; the flags below are about the last one named", "node-table"
    ),
    "id": Option(v.COLUMN, "its column of ids; the first by default"),
    "on": Option(v.NAME, "the attribute that the ids match; the node's label by default"),
    "complete": Option(v.ON, "every row is a node, visited or not", "complete"),
    **TABLE,
    "table": replace(TABLE["table"], flag="node-database-table"),
}

LINKS: Options = {
    "file": Option(v.FILES, "the edges that steps could have taken", "links"),
    "source": Option(v.COLUMN, "its column of sources"),
    "target": Option(v.COLUMN, "its column of targets"),
    "directed": Option(
        v.ON,
        "a link goes one way, whatever the file declares",
        no="a link goes both ways",
        no_flag="links-undirected",
    ),
    **{key: option for key, option in TABLE.items() if key != "keep"},
}

NETWORKS: Options = {
    "where": Option(
        v.CONDITIONS, "keep the steps that meet a condition, on any of their columns", "where-steps"
    ),
    "where_nodes": Option(v.CONDITIONS, "keep the nodes whose label and attributes meet a condition"),
    "by": Option(v.EXPRESSIONS, "one network for each value of columns or expressions"),
    "parts": Option(v.PARTS, "one network for each named condition", "part"),
    "nodes": Option(_choices(Network.split, "nodes"), "each part keeps all nodes, or only its own"),
    "abstract": Option(v.NAME, "analyse the network of this attribute's categories", "abstract-network"),
    "loops": Option(v.OFF, "drop self-steps, and rule them out as targets", "no-loops"),
}

OUTPUT: Options = {
    "json": Option(v.STREAM, "everything as JSON, to standard output or to FILE"),
    "csv": Option(v.STREAM, "the table as CSV, to standard output or to FILE"),
    "csv_table": Option(v.NAME, "another table for the CSV: summary, pairs, runs, residuals or decay"),
    "latex": Option(v.STREAM, "the table for LaTeX's booktabs, to standard output or to FILE"),
    "latex_table": Option(v.NAME, "another table for LaTeX, as for the CSV"),
    "plot": Option(v.FILE, "the figure, as .svg, .pdf or .png"),
    "plot_kind": Option(v.NAME, "another figure, such as bayes_factor, score, matrix or map"),
    "plot_width": Option(v.WHOLE, "the figure's width in pixels"),
    "plot_title": Option(v.TEXT, "the figure's title; '' leaves out title and caption"),
    "report": Option(v.FILE, "one HTML page that works offline"),
    "title": Option(v.TEXT, "the report's title"),
    "report_edges": Option(
        v.OFF, "leave the edges explained worst, which name nodes, out of the report", "no-report-edges"
    ),
}

HYPOTHESES = Option(
    v.HYPOTHESES, "a hypothesis, such as 'hubs=toward(degree)'; repeat for more", "hypothesis"
)

_SEED = Option(v.WHOLE, "the seed of the random draws")
_ENDS = Option(v.OFF, "compare only the steps that go on, not where trails end", "no-ends")
_PERMUTATIONS = Option(v.WHOLE, "how many for p; from 199 on large data to 9,999 on small by default")
_UNIT = Option(v.NAME, "a column or SQL whose values are independent; the person by default")
_STRUCTURE = Option(_choices(rank, "structure"), "the possible targets: all nodes, or the links if any")
_AGAINST_CHANCE: Options = {
    "baseline": Option(v.TEXT, "what counts as chance, such as 'toward(visits)'; uniform() by default"),
    "structure": _STRUCTURE,
    "loops": Option(v.LOOPS, "whether self-steps count; auto drops them unless a hypothesis is about them"),
    "unit": _UNIT,
}
_ADJUSTED: Options = {
    "adjust": Option(
        v.OFF, "judge by plain adherence, whatever popularity and other hypotheses do", "no-adjust"
    ),
    **_AGAINST_CHANCE,
}
_POPULARITY = Option(v.OFF, "do not give each node its own popularity", "no-popularity")
_FITTING: Options = {
    "popularity": _POPULARITY,
    **{key: option for key, option in _AGAINST_CHANCE.items() if key != "baseline"},
    "seed": _SEED,
}


@dataclass(frozen=True)
class Method:
    verb: Callable[..., Result]
    question: str
    options: Options

    @property
    def result(self) -> type[Result]:
        """The class that the verb is annotated to return or, of a union, the first."""
        hint = get_type_hints(self.verb)["return"]
        return cast(type[Result], (*get_args(hint), hint)[0])

    @property
    def tables(self) -> list[str]:
        stored = [one.name for one in fields(self.result) if one.type == "pd.DataFrame"]
        return [*stored, *self.result.lazy_tables]

    @property
    def defaults(self) -> dict[str, Any]:
        parameters = inspect.signature(self.verb).parameters.values()
        return {one.name: one.default for one in parameters if one.default is not one.empty}

    @property
    def needs_hypotheses(self) -> bool:
        return bool({"hypotheses", "models"} & inspect.signature(self.verb).parameters.keys())

    @property
    def needs_several_networks(self) -> bool:
        return self.verb in (compare, differences)

    @property
    def takes_all_networks(self) -> bool:
        return "networks" in inspect.signature(self.verb).parameters


METHODS: Mapping[str, Method] = {
    "analyze": Method(
        analyze, "What drives the steps, at a first look? It needs no flags.", {"unit": _UNIT, "seed": _SEED}
    ),
    "rank": Method(
        rank,
        "Which hypothesis explains this network best? (HypTrails)",
        {
            "k": Option(v.NUMBERS, "the strengths of belief; inf gives the likelihood"),
            "scale": Option(_choices(rank, "scale"), "what k counts pseudo-counts for"),
            "smoothing": Option(v.NUMBER, "the pseudo-count that every possible target starts with"),
            "chips": Option(v.ON, "place whole pseudo-counts, by trial roulette"),
            "structure": _STRUCTURE,
            "model": Option(_choices(rank, "model"), "a Dirichlet for each row, or one for all (JANUS)"),
            "order": Option(v.WHOLE, "how many of the last nodes a step depends on"),
            "seed": _SEED,
        },
    ),
    "compare": Method(
        compare,
        "Which network follows each hypothesis most? (CompTrails)",
        {
            "abstract": Option(
                v.NAME, "score this attribute's categories, with each belief collapsed to them"
            ),
            "sample": Option(v.SAMPLE, "nodes a run takes: a count, or a fraction of the smallest network"),
            "sampler": Option(_choices(compare, "sampler"), "how nodes are sampled"),
            "follow": Option(_choices(compare, "follow"), "what a snowball follows"),
            "sync_edges": Option(v.OFF, "do not draw equally many steps from each network", "no-sync-edges"),
            "replace": Option(v.ON, "draw with replacement, as the CompTrails paper does"),
            "weight_rows": Option(v.ON, "average the divergence over steps rather than rows"),
            "metric": Option(_choices(compare, "metric"), "Jensen-Shannon divergence, or log evidence"),
            "k": Option(v.NUMBER, "the strength of belief for --metric hyptrails"),
            "runs": Option(v.WHOLE, "how many samples to score"),
            **_ADJUSTED,
            "structure": replace(_STRUCTURE, kind=_choices(compare, "structure")),
            "seed": _SEED,
        },
    ),
    "adherence": Method(adherence, "How closely does this network follow each hypothesis?", _ADJUSTED),
    "explain": Method(
        explain,
        "What share of the steps does each hypothesis account for?",
        {"popularity": _POPULARITY, **_AGAINST_CHANCE},
    ),
    "fit": Method(fit, "How strong is each hypothesis, other things equal?", _FITTING),
    "evaluate": Method(
        evaluate,
        "How well does each model predict steps that it has not seen?",
        {
            "models": Option(
                v.MODELS, "a model and the names of its hypotheses; by default one model has all", "model"
            ),
            "test": Option(v.NAME, "the one of several networks to score; the others each train the models"),
            "folds": Option(v.WHOLE, "how many folds, without --test"),
            **_FITTING,
        },
    ),
    "select_order": Method(
        select_order,
        "How many of the last nodes does a step depend on?",
        {
            "max_order": Option(v.WHOLE, "the highest order to try"),
            "unit": _UNIT,
            "permutations": _PERMUTATIONS,
            "seed": _SEED,
        },
    ),
    "find_subgroups": Method(
        find_subgroups,
        "Which groups of steps behave unlike the rest? (SubTrails)",
        {
            "by": Option(v.EXPRESSIONS, "the step columns or expressions that describe a subgroup"),
            "hypothesis": Option(v.TEXT, "measure against this hypothesis, not the whole network"),
            "follow": Option(v.ON, "look for those closest to the hypothesis, not furthest from it"),
            "ends": _ENDS,
            "depth": Option(v.WHOLE, "the most columns in one description"),
            "top": Option(v.WHOLE, "how many subgroups to show"),
            "bins": Option(v.WHOLE, "how many ranges a column of numbers or times is cut into"),
            "min_steps": Option(v.WHOLE, "the smallest subgroup; 30 by default, or less on a small network"),
            "structure": _STRUCTURE,
            "unit": _UNIT,
            "permutations": _PERMUTATIONS,
            "seed": _SEED,
        },
    ),
    "differences": Method(
        differences,
        "Which transitions and exits differ between these networks?",
        {
            "ends": _ENDS,
            "unit": _UNIT,
            "permutations": _PERMUTATIONS,
            "seed": _SEED,
        },
    ),
    "exits": Method(exits, "Where do trails end?", {"unit": _UNIT}),
    "preview": Method(
        diagnostics.preview,
        "Which targets does a hypothesis expect from one node, and which were taken?",
        {
            "node": Option(v.LABEL, "the node to look from; the busiest by default", "from"),
            "top": Option(v.WHOLE, "how many targets to show, of each kind"),
            "structure": _STRUCTURE,
        },
    ),
    "inspect": Method(
        diagnostics.inspect,
        "What is in this file, and how is it read?",
        {"top": Option(v.WHOLE, "how many of the busiest edges to show")},
    ),
}
