"""How many of the last nodes does a step depend on?"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trailwise.core.arrays import is_whole
from trailwise.core.errors import TrailwiseError, check_whole
from trailwise.core.notes import Note
from trailwise.core.runtime import working
from trailwise.hypotheses.contexts import Before
from trailwise.hypotheses.observations import Observations
from trailwise.methods import inputs
from trailwise.methods.blocks import observations_of
from trailwise.methods.rank.standings import DECISIVE
from trailwise.methods.rank.verb import MAX_ORDER
from trailwise.methods.select_order.chains import Chain, fit_chains
from trailwise.methods.select_order.held_out import Halves, held_out
from trailwise.methods.select_order.result import OrderSelection
from trailwise.methods.select_order.verdict import verdict
from trailwise.methods.select_order.within_units import WithinUnits
from trailwise.network.network import Network, check_network
from trailwise.stats import permutation
from trailwise.stats.contingency import ContingencyTables
from trailwise.stats.permutation import LEVEL
from trailwise.stats.units import NODE, resolve_unit, unit_notes


def select_order(
    network: Network,
    max_order: int = 3,
    *,
    unit: str | None = None,
    permutations: int | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> OrderSelection:
    """Score Markov chains of order 1 to `max_order` on the same steps, and choose one.

    Parameters
    ----------
    network : Network
        Trails, from `read_events` or `read_paths`, with whole counts.
    max_order : int, default 3
        The highest order to try, from 2 to 20.
    unit : str, optional
        The step column or SQL expression within whose values memory must show, and which are held out whole.
        By default the person, as in `adherence`.
    permutations : int, optional
        How many to draw for each order's `p`. By default from about 199 on large data to 9,999 on small.
    seed : int or None, default 0
        None draws a fresh one, which `settings` records.
    threads : int, optional
        By default all cores. The result does not depend on it.
    progress : bool, optional
        Whether to show progress bars. By default only on a terminal.

    Returns
    -------
    OrderSelection
        Its `best` has the highest evidence among order 1 and the orders with `p` below 0.05, unless those
        only show a mix of units.

    References
    ----------
    Singer, Helic, Taraghi and Strohmaier (2014). Detecting memory and structure in human navigation patterns
    using Markov chain models of varying order. PLoS ONE.

    Examples
    --------
    Where a trail goes from c depends on where it came from.

    >>> crossing = tw.read_paths([["a", "c", "d"], ["b", "c", "e"]] * 10)
    >>> tw.select_order(crossing).best
    2
    """
    network = check_network(network)
    max_order = check_whole("max_order", max_order, 2, MAX_ORDER)
    permutations = permutation.check_permutations(permutations)
    seed = inputs.resolve_seed(seed)

    with working(threads, progress):
        nodes = observations_of(network, links=False)
        observations = nodes.given([Before(lag) for lag in range(1, max_order)])
        if not is_whole(observations.counts.values):
            raise TrailwiseError(
                "select_order permutes whole steps, but some counts are fractional. If they are weights, "
                "read the data with count=False."
            )
        chains = list(fit_chains(observations, nodes.counts.lengths))
        tests = {chain.order: chain.tables for chain in chains if chain.tables}
        permutations = _resolve_permutations(permutations, list(tests.values()))
        unadjusted = [tables.p_value(permutations, seed, order) for order, tables in tests.items()]
        p = dict(zip(tests, permutation.holm(np.array(unadjusted)), strict=True))
        significant = [order for order in p if p[order] < LEVEL]

        resolved = resolve_unit(network, unit)
        if unit is None and resolved == NODE:  # a unit must hold steps that follow each other
            resolved = "trail"
        halves = Halves.of(observations, resolved, seed)
        predicted = list(held_out(observations, chains, nodes.counts.lengths, halves))
        within = {
            order: WithinUnits.of(
                observations, chains[order - 2], chains[order - 1], halves, predicted[order - 1].predictions
            )
            for order in significant
        }

    table = pd.DataFrame([{"order": chain.order, **chain.scores} for chain in chains])
    table.insert(4, "p", [np.nan, *(p.get(chain.order, 1.0) for chain in chains[1:])])
    p_within = np.array([within[order].p if order in within else np.nan for order in table["order"]])
    table.insert(5, "p_within", permutation.holm(p_within))
    table.insert(6, "held_out_bits", [one.bits for one in predicted])
    memory = table.assign(
        gain=[one.gain for one in predicted], gain_error=[one.gain_error for one in predicted]
    )
    memory = memory.set_index("order")
    memory["log_evidence"] -= [chain.start_evidence for chain in chains]
    # A mix makes every longer past predict too, so from there on an order must show within units.
    mix = min((order for order in significant if within[order].is_mix), default=None)
    significant = [
        order for order in significant if not mix or order < mix or memory["p_within"][order] < LEVEL
    ]
    best = max([1, *significant], key=lambda order: memory["log_evidence"][order])
    notes = [*network.notes, *unit_notes(network, unit, resolved), *_chain_notes(chains)]
    if 2 in significant:
        notes += _backtracking_notes(observations, nodes)
    options = {"max_order": max_order, "permutations": permutations, "loops": network.loops, "seed": seed}
    return OrderSelection(
        verdict=verdict(memory, best, significant, mix, resolved),
        table=table,
        best=best,
        settings=inputs.settings_of("select_order", {}, **options, unit=resolved),
        notes=tuple(notes),
        files=network.files,
    )


def _resolve_permutations(permutations: int | None, tests: list[ContingencyTables]) -> int:
    """Holm's adjustment multiplies the smallest p by the number of tests, so more tests need more."""
    cost = sum(tables.cost for tables in tests)
    fewest = max(199, 100 * len(tests) - 1)
    count = permutation.resolve_permutations(permutations, cost, "Lower permutations or max_order.", fewest)
    if count < (needed := round(len(tests) / LEVEL)):
        raise TrailwiseError(
            f"With {count} permutations, none of {len(tests)} orders could reach a p below {LEVEL}. "
            f"Use at least {needed}."
        )
    return count


def _chain_notes(chains: list[Chain]) -> Iterator[Note]:
    yield Note("first_order_untested")
    if untested := [chain.order for chain in chains[1:] if not chain.tables]:
        yield Note("orders_untested", orders=untested)
    if chains[-1].start_evidence >= DECISIVE:
        yield Note("unusual_starts", order=chains[-1].order, evidence=chains[-1].start_evidence)


def _backtracking_notes(observations: Observations, nodes: Observations) -> Iterator[Note]:
    """The commonest kind of memory, if it exceeds order 1 by a tenth and by three Poisson deviations."""
    previous = observations.context[Before(1)]
    rows = np.flatnonzero((previous >= 0) & (previous != observations.choices.sources))
    previous, node, steps = previous[rows], observations.choices.sources[rows], observations.row_totals[rows]
    observed = observations.counts.at(rows, previous).sum()
    expected = steps @ (nodes.counts.at(node, previous) / np.maximum(nodes.row_totals[node], 1))
    if observed > 1.1 * expected + 3 * np.sqrt(expected):
        yield Note("backtracking", observed=observed / steps.sum(), expected=expected / steps.sum())
