"""A network on Spark as blocks of steps, over which the methods map and reduce as they do locally."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from trailwise.core.arrays import Csr, Floats
from trailwise.hypotheses.contexts import STEP, Before, Context, Groups
from trailwise.hypotheses.observations import Observations
from trailwise.methods.blocks import observations_of
from trailwise.network import query
from trailwise.network.network import Network
from trailwise.network.steps import before
from trailwise.spark.partitions import Partitions, joined
from trailwise.spark.refusals import check_expression, refusal
from trailwise.stats.units import NODE

if TYPE_CHECKING:
    from trailwise.spark.network import SparkNetwork

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class SparkBlocks:
    network: SparkNetwork
    summary: Network
    in_cluster = True

    def observe(
        self, links: bool, loops: bool, contexts: Iterable[Context] = (), unit: str | None = None
    ) -> tuple[Observations, Partitions[Observations]]:
        contexts = list(contexts)
        if unit == NODE and not self.summary.directed and any(isinstance(c, Groups) for c in contexts):
            raise refusal("adherence to mixed on an undirected network", "Split it, and ask of each part")
        blocks = self.network.stored.by_source(self.network.outline, self._columns(contexts, unit))
        return observations_of(self.summary, links, loops), blocks.map(partial(_observed, links, loops))

    def in_memory(self, contexts: Iterable[Context], unit: str) -> tuple[Network, float]:
        return self.network.sample(self._columns(contexts, unit))

    def sum_unfiltered(self, function: Callable[[Csr], Floats]) -> Floats:
        return (self.network.unfiltered or self.network).sum_over_shards(function)

    def gather(self, function: Callable[[Network], T]) -> list[T]:
        outline = self.network.outline
        values = self.network.stored.shards.map(lambda shard: [function(shard.within(outline))])
        return values.reduce(joined)

    def _columns(self, contexts: Iterable[Context], unit: str | None) -> list[str]:
        """The step columns, beyond a step's ends, that the contexts and the unit need."""
        columns = [column for context in contexts for column in self._columns_for(context)]
        if unit is not None:
            check_expression("unit=", unit)
            columns += self._read_by(unit)
        return [column for column in dict.fromkeys(columns) if column not in ("source", "target")]

    def _read_by(self, expression: Any) -> list[str]:
        read = query.columns_read(self.summary, expression)
        if "shortest" in read:
            read |= {"first", "last"}
        return [column for column in self.summary.stored_steps.columns if column in read]

    def _columns_for(self, context: Context) -> list[str]:
        """The step columns that tell a context's rows apart."""
        steps = self.summary.stored_steps
        if isinstance(context, Before):
            return [before(context.lag)] if steps.trails else []
        if context == STEP:
            raise refusal(
                "History (revisit, repeat, reciprocate or closure)",
                "Read a sample of whole persons locally, from frame.where(...).toArrow()",
            )
        if not isinstance(context, Groups):
            raise refusal("scent(goal=)", "Read a sample of the trails locally, or state a need=")
        if context.soft:
            raise refusal("mixed with probabilities", "Put each step in its likeliest group")
        check_expression("mixed", context.by)
        return self._read_by(context.by)


def _observed(links: bool, loops: bool, block: Network) -> Observations | None:
    observations = Observations.of(block, links=links, loops=loops)
    return observations if observations.counts.size else None
