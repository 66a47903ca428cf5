"""Data whose truth is known: graphs, and seeded walkers that follow a hypothesis."""

from trailwise.simulate.graphs import barabasi_albert, nodes
from trailwise.simulate.walkers import even_odd, walk

__all__ = ["barabasi_albert", "even_odd", "nodes", "walk"]


def __dir__() -> list[str]:
    return __all__
