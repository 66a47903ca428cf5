"""What a hypothesis takes from all the steps, which the driver works out on a digest for the workers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from trailwise.core.arrays import as_codes
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.recipes.by_step import Before, Groups
from trailwise.hypotheses.scope import Context, Scope
from trailwise.network.attribute import Attribute
from trailwise.network.network import Network
from trailwise.network.steps import before
from trailwise.spark.network import SparkNetwork, check_expression, refusal


def columns_for(contexts: Iterable[Context], outline: Network) -> list[str]:
    """The step columns that tell these contexts apart."""
    columns: list[str] = []
    for context in contexts:
        if isinstance(context, Before):
            columns += [before(context.lag)] * outline.stored_steps.trails
        elif not isinstance(context, Groups):
            raise refusal("scent(goal=)", "Read a sample of the trails locally, or state a need=")
        elif context.soft:
            raise refusal("mixed with probabilities", "Put each step in its likeliest group")
        else:
            check_expression("mixed", context.by)
            columns += outline.stored_steps.columns
    return columns


def as_given(scope: Scope, contexts: Iterable[Context]) -> Scope:
    """A digest's scope on which a hypothesis with these contexts binds, although its weights mean nothing."""
    return replace(scope, context=dict.fromkeys(contexts, np.zeros(scope.height, np.int32)))


def bound(hypothesis: Hypothesis, scope: Scope) -> Binding:
    """What it notes and reads on a digest. One row shows that."""
    binding = Binding(as_given(scope, hypothesis.contexts).for_rows(scope.rows[:1]))
    with np.errstate(over="ignore", invalid="ignore"):
        hypothesis.bind(binding)
    return binding


def digest_for(network: SparkNetwork, incomplete: Iterable[str]) -> Network:
    """A digest that also keeps apart the steps from nodes without these attributes."""
    classes = np.zeros(network.size, np.int64)
    for name in sorted(incomplete):
        classes = pd.factorize(2 * classes + network.attribute(name).known)[0]
    return network.digest_by(as_codes(classes)) if classes.any() else network.digest


def visits_of(scope: Scope) -> dict[str, Attribute]:
    """The arrivals in a digest, as an attribute that stands in for those of a block."""
    if scope.network.find_attribute("visits") is not None:
        return {}
    return {"visits": Attribute.from_rows(np.arange(scope.size), scope.counts.column_sums(), scope.size)}


def knowing(attributes: dict[str, Attribute], block: Network) -> Network:
    return replace(block, attributes={**block.attributes, **attributes})
