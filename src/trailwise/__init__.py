"""Which hypothesis explains this network best, and which network follows this hypothesis most?"""

import functools as _functools
import sys as _sys
import typing as _typing

from trailwise import simulate as simulate
from trailwise.core.errors import TrailwiseError as TrailwiseError
from trailwise.core.version import __version__ as __version__
from trailwise.hypotheses.recipe import Hypothesis as Hypothesis
from trailwise.hypotheses.recipes.basic import linked as linked
from trailwise.hypotheses.recipes.basic import observed as observed
from trailwise.hypotheses.recipes.basic import self_loop as self_loop
from trailwise.hypotheses.recipes.basic import uniform as uniform
from trailwise.hypotheses.recipes.by_step import back as back
from trailwise.hypotheses.recipes.by_step import mixed as mixed
from trailwise.hypotheses.recipes.categories import between as between
from trailwise.hypotheses.recipes.categories import different as different
from trailwise.hypotheses.recipes.categories import same as same
from trailwise.hypotheses.recipes.content import scent as scent
from trailwise.hypotheses.recipes.content import similar as similar
from trailwise.hypotheses.recipes.given import from_edges as from_edges
from trailwise.hypotheses.recipes.given import from_function as from_function
from trailwise.hypotheses.recipes.given import from_matrix as from_matrix
from trailwise.hypotheses.recipes.numbers import away_from as away_from
from trailwise.hypotheses.recipes.numbers import close as close
from trailwise.hypotheses.recipes.numbers import higher as higher
from trailwise.hypotheses.recipes.numbers import lower as lower
from trailwise.hypotheses.recipes.numbers import toward as toward
from trailwise.hypotheses.recipes.places import central as central
from trailwise.hypotheses.recipes.places import near as near
from trailwise.hypotheses.text import parse as parse
from trailwise.io.readers.edges import read_edges as _read_edges
from trailwise.io.readers.events import read_events as _read_events
from trailwise.io.readers.graphs import read_graph as _read_graph
from trailwise.io.readers.matrices import read_matrix as _read_matrix
from trailwise.io.readers.memberships import read_memberships as _read_memberships
from trailwise.io.readers.paths import read_paths as _read_paths
from trailwise.io.readers.places import grid as grid
from trailwise.io.readers.places import nearest as nearest
from trailwise.methods.adherence.result import Adherence as Adherence
from trailwise.methods.adherence.verb import adherence as _adherence
from trailwise.methods.compare.result import Comparison as Comparison
from trailwise.methods.compare.verb import compare as _compare
from trailwise.methods.explain.result import Explanation as Explanation
from trailwise.methods.explain.verb import explain as _explain
from trailwise.methods.find_subgroups.result import Subgroups as Subgroups
from trailwise.methods.find_subgroups.verb import find_subgroups as _find_subgroups
from trailwise.methods.rank.result import Ranking as Ranking
from trailwise.methods.rank.verb import rank as _rank
from trailwise.methods.result import Result as Result
from trailwise.methods.select_order.result import OrderSelection as OrderSelection
from trailwise.methods.select_order.verb import select_order as _select_order
from trailwise.network.network import Network as Network
from trailwise.study.run import run_study as run_study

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
            if _on_spark(first, among=local is _compare):
                from trailwise.spark.verbs import run

                return run(local, positional, keywords)
        return local(*positional, **keywords)

    verb.__module__ = __name__  # where pickle looks for it
    return _typing.cast(_Verb, verb)


adherence = _or_on_spark(_adherence)
compare = _or_on_spark(_compare)
explain = _or_on_spark(_explain)
select_order = _or_on_spark(_select_order)
rank = _or_on_spark(_rank)
find_subgroups = _or_on_spark(_find_subgroups)
read_edges = _or_on_spark(_read_edges)
read_events = _or_on_spark(_read_events)
read_graph = _or_on_spark(_read_graph)
read_matrix = _or_on_spark(_read_matrix)
read_memberships = _or_on_spark(_read_memberships)
read_paths = _or_on_spark(_read_paths)
