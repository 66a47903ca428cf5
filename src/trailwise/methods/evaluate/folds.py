"""Training and test steps, on one set of nodes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Csr, Index
from trailwise.core.errors import TrailwiseError
from trailwise.network import query
from trailwise.network.attribute import Attribute
from trailwise.network.network import Network
from trailwise.network.steps import Cells, Steps
from trailwise.stats.units import BLOCKS, NODE, unit_codes

Fold = tuple[Network, Network]


@dataclass(frozen=True, eq=False)
class Folds:
    scheme: str  # "units", "time", "steps" or "test"
    pairs: Iterator[Fold]

    @classmethod
    def of(cls, network: Network, unit: str, count: int, seed: int, history: bool = False) -> Folds:
        """Never by source: a model could then not be told from one that ignores where it has been.

        With `history`, units are held out only if they have no part in each other's past.
        """
        rng, steps = np.random.default_rng([seed, 2]), network.stored_steps
        by_person = steps.trails and not steps.one_person and unit == [*steps.persons, steps.unit][0]
        apart = not history or by_person
        if apart and unit not in (NODE, BLOCKS) and (codes := unit_codes(network, unit)).max() + 1 >= count:
            return cls("units", _by_label(network, rng.permutation(codes.max() + 1)[codes] % count, count))
        if steps.time is not None and (history or not steps.trails):
            cuts = np.quantile(times := steps.times(), np.arange(1, count + 1) / (count + 1), method="lower")
            if len(np.unique([*cuts, times.max()])) > count:
                return cls("time", _forward(network, np.searchsorted(cuts, times), count))
            if history and not steps.trails:
                raise TrailwiseError(
                    f"Too many steps have the same time to make {count + 1} periods. Take fewer folds, "
                    "or give test=."
                )
        if steps.trails:
            periods = query.evaluate(network, f"{count + 1} * (position - 1) // length").to_numpy()
            return cls("time", _forward(network, periods, count))
        return cls("steps", _by_step(network, count, rng))

    @classmethod
    def given(cls, training: Network, test: Network) -> Folds:
        """The test steps among the training network's nodes and links. New nodes bring their attributes."""
        known = training.size
        training, codes = training.with_labels(test.labels)
        attributes = dict(training.attributes)
        for name, attribute in training.attributes.items():
            if training.size > known and (other := test.find_attribute(name)) is not None:
                attributes[name] = _filled(name, attribute, other, codes)
        training = replace(training, attributes=attributes, unfiltered_counts=None)
        counts, steps = test.counts.recode(codes, training.size), test.stored_steps.recode(codes)
        return cls(
            "test",
            iter([(training, replace(training, counts=counts, stored_steps=steps, directed=test.directed))]),
        )


def _filled(name: str, attribute: Attribute, other: Attribute, codes: Index) -> Attribute:
    own, theirs = attribute.members, other.members.select(~attribute.known[codes][other.members.rows])
    try:
        values = pa.concat_arrays(
            [
                attribute.levels.take(own.columns),
                other.levels.take(theirs.columns).cast(attribute.levels.type),
            ]
        )
    except pa.ArrowException:
        raise TrailwiseError(
            f"The attribute {name!r} is of another type in the test network. Attach one table to both."
        ) from None
    return Attribute.from_rows(np.append(own.rows, codes[theirs.rows]), values, own.height)


def _by_label(network: Network, labels: Index, count: int) -> Iterator[Fold]:
    for fold in range(count):
        yield network.where(labels != fold), network.where(labels == fold)


def _forward(network: Network, periods: Index, count: int) -> Iterator[Fold]:
    for fold in range(1, count + 1):
        yield network.where(periods < fold), network.where(periods == fold)


def _by_step(network: Network, count: int, rng: np.random.Generator) -> Iterator[Fold]:
    """Each edge's steps are dealt out at random, and a fraction of a step goes to one fold whole."""
    counts = network.counts
    edges = counts if network.directed else counts.select(counts.rows <= counts.columns)
    ways = 1 if network.directed else 1 + (edges.rows == edges.columns)  # a loop was read as two steps
    left, fractions = np.divmod(edges.values / ways, 1)
    fraction_folds = rng.integers(count, size=edges.size)

    def with_counts(values: np.typing.NDArray[np.float64]) -> Network:
        own = Csr.from_pairs(edges.rows, edges.columns, values, counts.shape)
        own = own if network.directed else own + own.transpose()
        return replace(network, counts=own, stored_steps=Steps((Cells(own),)), singletons=None)

    for fold in range(count):
        drawn = rng.binomial(left.astype(np.int64), 1 / (count - fold))
        left -= drawn
        test = drawn + fractions * (fraction_folds == fold)
        yield with_counts(edges.values / ways - test), with_counts(test)
