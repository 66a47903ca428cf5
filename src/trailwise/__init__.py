"""Which hypothesis explains this network best, and which network follows this hypothesis most?"""

import functools as _functools
import sys as _sys
import typing as _typing

from trailwise import simulate
from trailwise.core.arguments import checked as _checked
from trailwise.core.errors import TrailwiseError
from trailwise.core.version import __version__ as __version__
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.recipe import Recipe
from trailwise.hypotheses.recipes.basic import linked, observed, self_loop, uniform
from trailwise.hypotheses.recipes.by_step import back, mixed
from trailwise.hypotheses.recipes.categories import between, different, same
from trailwise.hypotheses.recipes.content import scent, similar
from trailwise.hypotheses.recipes.given import from_edges, from_function, from_matrix
from trailwise.hypotheses.recipes.history import closure, reciprocate, repeat, revisit
from trailwise.hypotheses.recipes.numbers import away_from, close, higher, lower, toward
from trailwise.hypotheses.recipes.places import central, near, radiation
from trailwise.hypotheses.recipes.routes import cost, hops
from trailwise.hypotheses.text import parse
from trailwise.io.readers.edges import read_edges as _read_edges
from trailwise.io.readers.events import read_events as _read_events
from trailwise.io.readers.graphs import read_graph as _read_graph
from trailwise.io.readers.matrices import read_matrix as _read_matrix
from trailwise.io.readers.memberships import read_memberships as _read_memberships
from trailwise.io.readers.paths import read_paths as _read_paths
from trailwise.io.readers.places import grid, nearest
from trailwise.methods.adherence.result import Adherence
from trailwise.methods.adherence.verb import adherence as _adherence
from trailwise.methods.analyze.result import Overview
from trailwise.methods.analyze.verb import analyze as _analyze
from trailwise.methods.compare.result import Comparison
from trailwise.methods.compare.verb import compare as _compare
from trailwise.methods.differences.result import Differences
from trailwise.methods.differences.verb import differences as _differences
from trailwise.methods.evaluate.result import Evaluation
from trailwise.methods.evaluate.verb import evaluate as _evaluate
from trailwise.methods.explain.result import Explanation
from trailwise.methods.explain.verb import explain as _explain
from trailwise.methods.find_subgroups.result import Subgroups
from trailwise.methods.find_subgroups.verb import find_subgroups as _find_subgroups
from trailwise.methods.fit.result import Fit
from trailwise.methods.fit.verb import fit as _fit
from trailwise.methods.rank.result import Ranking
from trailwise.methods.rank.verb import rank as _rank
from trailwise.methods.result import Result
from trailwise.methods.select_order.result import OrderSelection
from trailwise.methods.select_order.verb import select_order as _select_order
from trailwise.network.network import Network
from trailwise.study.loading import load
from trailwise.study.run import run_study

__all__ = [
    "Adherence",
    "Comparison",
    "Differences",
    "Evaluation",
    "Explanation",
    "Fit",
    "Hypothesis",
    "Network",
    "OrderSelection",
    "Overview",
    "Ranking",
    "Recipe",
    "Result",
    "Subgroups",
    "TrailwiseError",
    "adherence",
    "analyze",
    "away_from",
    "back",
    "between",
    "central",
    "close",
    "closure",
    "compare",
    "cost",
    "differences",
    "different",
    "evaluate",
    "explain",
    "find_subgroups",
    "fit",
    "from_edges",
    "from_function",
    "from_matrix",
    "grid",
    "higher",
    "hops",
    "linked",
    "load",
    "lower",
    "mixed",
    "near",
    "nearest",
    "observed",
    "parse",
    "radiation",
    "rank",
    "read_edges",
    "read_events",
    "read_graph",
    "read_matrix",
    "read_memberships",
    "read_paths",
    "reciprocate",
    "repeat",
    "revisit",
    "run_study",
    "same",
    "scent",
    "select_order",
    "self_loop",
    "similar",
    "simulate",
    "toward",
    "uniform",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_Verb = _typing.TypeVar("_Verb", bound=_typing.Callable[..., _typing.Any])


def _on_spark(data: object, among: bool = False) -> bool:
    if among and isinstance(data, _typing.Mapping | list | tuple):
        return any(map(_on_spark, data.values() if isinstance(data, _typing.Mapping) else data))
    return type(data).__module__.startswith(("pyspark.", "trailwise.spark."))


def _or_on_spark(local: _Verb) -> _Verb:
    """The same function, but Spark data as its first argument, or among the networks there, goes to Spark."""

    @_functools.wraps(local)
    def verb(*positional: _typing.Any, **keywords: _typing.Any) -> _typing.Any:
        if "pyspark" in _sys.modules:
            first = positional[0] if positional else keywords.get(local.__code__.co_varnames[0])
            if _on_spark(first, among=local in (_analyze, _compare, _differences, _fit)):
                from trailwise.spark.verbs import run

                return run(local, positional, keywords)
        return local(*positional, **keywords)

    verb.__module__ = __name__  # where pickle looks for it
    return _checked(_typing.cast(_Verb, verb))


adherence = _or_on_spark(_adherence)
analyze = _or_on_spark(_analyze)
compare = _or_on_spark(_compare)
differences = _or_on_spark(_differences)
evaluate = _or_on_spark(_evaluate)
explain = _or_on_spark(_explain)
fit = _or_on_spark(_fit)
select_order = _or_on_spark(_select_order)
rank = _or_on_spark(_rank)
find_subgroups = _or_on_spark(_find_subgroups)
read_edges = _or_on_spark(_read_edges)
read_events = _or_on_spark(_read_events)
read_graph = _or_on_spark(_read_graph)
read_matrix = _or_on_spark(_read_matrix)
read_memberships = _or_on_spark(_read_memberships)
read_paths = _or_on_spark(_read_paths)
