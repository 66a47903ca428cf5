"""A network on Spark as blocks of steps, over which the methods map and reduce as they do locally."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from trailwise.core.arrays import Csr, Floats
from trailwise.hypotheses.contexts import STEP, Before, Context, Groups
from trailwise.hypotheses.observations import Observations
from trailwise.methods.blocks import observations_of
from trailwise.network.network import Network
from trailwise.network.steps import before
from trailwise.spark.partitions import Partitions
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
        columns = [column for context in contexts for column in self._columns_for(context)]
        if columns and unit == NODE and not self.summary.directed:
            raise refusal("adherence to mixed on an undirected network", "Split it, and ask of each part")
        if unit is not None:
            check_expression("unit=", unit)
            known = self.summary.stored_steps.columns
            columns += [unit] if unit in known else known
        blocks = self.network.by_source(columns).map(partial(_observed, links, loops))
        return observations_of(self.summary, links, loops), blocks

    def sum_unfiltered(self, function: Callable[[Csr], Floats]) -> Floats:
        return (self.network.unfiltered or self.network).sum_over_shards(function)

    def gather(self, function: Callable[[Network], T]) -> list[T]:
        outline = self.network.outline
        values = self.network.shards.map(lambda shard: [function(shard.within(outline))])
        return values.reduce(lambda lists: [value for some in lists for value in some])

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
        return list(steps.columns)


def _observed(links: bool, loops: bool, block: Network) -> Observations | None:
    observations = Observations.of(block, links=links, loops=loops)
    return observations if observations.counts.size else None
