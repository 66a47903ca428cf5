"""Map and reduce over blocks of steps, each of which has all the steps from some nodes.

A method settles what rests on all the steps from a summary, and leaves the rest to `map` and `reduce`. A
local network is one block, and its own summary. `spark` has many.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from trailwise.core.arrays import Csr, Floats
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.contexts import Context
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.network.distributed import Distributed
from trailwise.network.network import Network, check_network

T = TypeVar("T")
U = TypeVar("U")


class Mapped(Protocol[T]):
    """One value for each block."""

    def map(self, function: Callable[[T], U | None]) -> Mapped[U]:
        """A value that becomes None is dropped."""

    def keep(self) -> Mapped[T]:
        """Store the values, since they will be used more than once."""

    def reduce(self, merge: Callable[[list[T]], T]) -> T: ...


class Blocks(Protocol):
    @property
    def summary(self) -> Network:
        """It has the nodes, links and step columns, and counts that are right in their sums by target."""

    @property
    def in_cluster(self) -> bool:
        """Then each `reduce` is a costly pass over the data."""

    def observe(
        self, links: bool, loops: bool, contexts: Iterable[Context] = (), unit: str | None = None
    ) -> tuple[Observations, Mapped[Observations]]:
        """The summary's observations by node, and those of each block that has some.

        The blocks can be `given` the contexts, and summed by the unit.
        """

    def in_memory(self, contexts: Iterable[Context], unit: str) -> tuple[Network, float]:
        """A local network of the steps, or of a seeded sample if they are too many; and the share taken."""

    def sum_unfiltered(self, function: Callable[[Csr], Floats]) -> Floats:
        """The sum of a function of the counts as they were before any `where` or `split`."""

    def gather(self, function: Callable[[Network], T]) -> list[T]:
        """A function's value on each share of the steps as they were read, which are not counted."""


def blocks_of(
    network: object, hypotheses: Iterable[Hypothesis], name: str = "The network", *, collect: bool = False
) -> Blocks:
    """With `collect`, the summary has all the counts."""
    if not isinstance(network, Distributed):
        return OneBlock(check_network(network, name))
    blocks: Blocks = network.blocks(CompleteCases.of(hypotheses, network.outline).target, collect=collect)
    check_network(blocks.summary, name)
    return blocks


def observations_of(network: Network, links: bool, loops: bool = True) -> Observations:
    """`Observations.of`, but some step must be left."""
    observations = Observations.of(network, links=links, loops=loops)
    if not observations.counts.size:
        sentences = ["No step is left to score.", *observations.notes]
        if links:
            sentences.append("Check that the links have the same ids, or use structure='none'.")
        raise TrailwiseError(" ".join(sentences))
    return observations


@dataclass(frozen=True, eq=False)
class OneBlock:
    summary: Network
    in_cluster = False

    def observe(
        self, links: bool, loops: bool, contexts: Iterable[Context] = (), unit: str | None = None
    ) -> tuple[Observations, Mapped[Observations]]:
        observations = observations_of(self.summary, links, loops)
        return observations, _Value(observations)

    def in_memory(self, contexts: Iterable[Context], unit: str) -> tuple[Network, float]:
        return self.summary, 1.0

    def sum_unfiltered(self, function: Callable[[Csr], Floats]) -> Floats:
        return function(self.summary.unfiltered_counts or self.summary.counts)

    def gather(self, function: Callable[[Network], T]) -> list[T]:
        return [function(self.summary)]


@dataclass(frozen=True, eq=False)
class _Value(Mapped[T]):
    value: T

    def map(self, function: Callable[[T], U | None]) -> Mapped[U]:
        value = function(self.value)
        assert value is not None, "the summary has shown that there are steps"
        return _Value(value)

    def keep(self) -> _Value[T]:
        return self

    def reduce(self, merge: Callable[[list[T]], T]) -> T:
        return self.value
