"""How many of the last nodes does a step depend on?"""

from __future__ import annotations

from itertools import islice

import numpy as np

from trailwise.core.errors import check_whole
from trailwise.core.notes import Note
from trailwise.core.runtime import parallel, working
from trailwise.methods import inputs
from trailwise.methods.basis import basis, size_of
from trailwise.methods.memory import Memory
from trailwise.methods.rank.standings import DECISIVE
from trailwise.methods.rank.verb import MAX_ORDER
from trailwise.methods.select_order.chains import Band, bands_of
from trailwise.methods.select_order.held_out import Halves, Prediction, held_out
from trailwise.methods.select_order.result import OrderSelection
from trailwise.methods.select_order.scores import scores_of
from trailwise.methods.select_order.significance import p_values
from trailwise.methods.select_order.verdict import verdict
from trailwise.methods.select_order.within_units import WithinUnits
from trailwise.network.network import Network, check_network
from trailwise.stats import permutation
from trailwise.stats.permutation import LEVEL
from trailwise.stats.units import NODE, resolve_unit, unit_notes

_COLUMNS = [
    "log_evidence",
    "aic",
    "bic",
    "p",
    "p_within",
    "held_out_bits",
    "log_likelihood",
    "contexts",
    "parameters",
]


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
        How many to draw for each order's `p`. By default from 9,999 on small data down to about 199, and on
        large data a few, which give the mean and variance of a normal approximation.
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

    Notes
    -----
    Links are not used, and AIC and BIC do not decide `best`. Early steps use the context that they have. A
    first click that differs from later ones is no memory, so `p` compares only full contexts, and `best`
    leaves out any evidence that an order gains by telling the starts apart.

    **Permutations.** On tiny data every arrangement is listed, and `p` is exact. An order at which none
    changes the likelihood has a `p` of 1, and does not count as tested. From about half a million steps in
    sparse contexts, the gain is a sum over thousands of independent contexts, and the default is a normal
    approximation. Four permutations give its mean and variance, or 20 where those leave `p` between 0.0001
    and 0.2, and a t-test allows for their error. It is used only if the gain varies as much as a chi-square
    of 2,000 degrees of freedom, and gives no `p` under 0.0001. A number for `permutations` turns it off.

    **Within units**, the steps are set against rearrangements that any chain of the order below makes equally
    likely. `p_within` is the smaller of 1.25 times the p of a test by the learned chain, and 5 times that of
    a test of going back. It is empty if units repeat no context. The steps are a mix if the gain within units
    is clearly less than the chain expects, and under half of it. That order then does not count for `best`,
    nor does a higher one that is not clear within units. The unit is the trail where `adherence` would take
    the source.

    **Held-out bits** come from a chain learned on the other half of the units, with the order below as its
    prior, whose strength is chosen on the held-out steps. The verdict names `back` or `revisit` where that
    saves at least half as many bits as the best order does. To weigh such a habit, `rank` takes `order=2`:
    its sources are then the last two nodes, of which a first-order hypothesis reads the last.

    **Limits.** Permutations of over 5e11 operations in all are refused, and so are under 20 for each order
    tested. The steps are held in memory at about 140 bytes each, and a path with a count once. Reading
    msnbc's 3.7 million steps and testing to order 4 take 6 CPU seconds.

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
        amounts = inputs.whole_steps(network, "select_order permutes")
        bands = bands_of(network, amounts, max_order)
        scores, tables = scores_of(bands)
        p, permutations, test_notes = p_values(tables, permutations, seed)
        del tables
        significant = [order for order in p if p[order] < LEVEL]

        resolved = resolve_unit(network, unit)
        if unit is None and resolved == NODE:  # a unit must hold steps that follow each other
            resolved = "trail"
        halves = Halves.of(network, amounts, resolved, seed)
        predictions = list(parallel(lambda band: Prediction(band, halves), bands))
        predicted, within = [], {}
        for order, bits in zip(scores.index, held_out(predictions, halves, amounts), strict=False):
            predicted.append(bits)
            if order in significant:
                within[order] = WithinUnits.of(predictions, halves)
        backtracking = _backtracking_notes(bands) if 2 in significant else []
        history = Memory.of(network, links=network.links is not None) if significant else None

    scores["p"] = [np.nan, *(p.get(order, 1.0) for order in scores.index[1:])]
    p_within = np.array([within[order].p if order in within else np.nan for order in scores.index])
    scores["p_within"] = permutation.holm(p_within)
    scores[["held_out_bits", "gain", "gain_error"]] = predicted
    memory = scores.assign(log_evidence=scores["log_evidence"] - scores["start_evidence"])
    # A mix makes every longer past predict too, so from there on an order must show within units.
    mix = min((order for order in significant if within[order].is_mix), default=None)
    significant = [
        order for order in significant if not mix or order < mix or memory["p_within"][order] < LEVEL
    ]
    best = max([1, *significant], key=lambda order: memory["log_evidence"][order])
    notes = [*network.notes, *unit_notes(network, unit, resolved), *test_notes]
    if (start_evidence := scores["start_evidence"][max_order]) >= DECISIVE:
        notes.append(Note("unusual_starts", order=max_order, evidence=float(start_evidence)))
    if 2 in significant:
        notes += backtracking
    options = {"max_order": max_order, "permutations": permutations, "loops": network.loops, "seed": seed}
    sizes = [size_of(network)]
    return OrderSelection(
        verdict=verdict(memory, best, significant, mix, resolved, history),
        basis=basis(sizes, allowed=f"memory had to show within each {resolved}"),
        sizes=sizes,
        table=scores[_COLUMNS].reset_index(),
        best=best,
        settings=inputs.settings_of("select_order", {}, **options, unit=resolved),
        notes=tuple(notes),
        files=network.files,
    )


def _backtracking_notes(bands: list[Band]) -> list[Note]:
    """The commonest kind of memory, if it exceeds order 1 by a tenth and by three Poisson deviations."""

    def sums(band: Band) -> list[float]:
        first, second = islice(band.chains(), 2)
        rows = np.flatnonzero((second.earliest >= 0) & (second.earliest != first.earliest[second.parent]))
        previous, node, steps = second.earliest[rows], second.parent[rows], second.counts.row_sums()[rows]
        shares = first.counts.at(node, previous) / first.counts.row_sums()[node]
        return [steps.sum(), second.counts.at(rows, previous).sum(), (steps * shares).sum()]

    steps, observed, expected = np.sum(list(parallel(sums, bands)), axis=0)
    if observed > 1.1 * expected + 3 * np.sqrt(expected):
        return [Note("backtracking", observed=observed / steps, expected=expected / steps)]
    return []
