"""Which transitions and exits differ between networks?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import combinations
from math import nan
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, Floats, Mask
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note, across_networks
from trailwise.core.runtime import parallel, working
from trailwise.methods import inputs
from trailwise.methods.basis import basis, size_of
from trailwise.methods.by_construction import qualified, set_apart_by
from trailwise.methods.differences.result import Differences
from trailwise.methods.differences.verdict import verdict
from trailwise.methods.differences.wholes import Wholes
from trailwise.network.labels import unite
from trailwise.network.names import names_of_labels
from trailwise.network.network import Network, check_network
from trailwise.stats import permutation
from trailwise.stats.jackknife import LEAST_UNITS
from trailwise.stats.shares import Shares, share_differences
from trailwise.stats.unit_counts import (
    count_by_unit,
    unit_within_sources,
    with_rest,
)
from trailwise.stats.units import BLOCKS, PERIOD, unit_notes

MAX_NETWORKS = 50
_COLUMNS = ["source", "target", "a", "b", "share_a", "share_b", "difference", "low", "high", "q"]


def differences(
    networks: Mapping[Any, Network] | Sequence[Network],
    *,
    ends: bool = True,
    unit: str | None = None,
    permutations: int | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Differences:
    """Find the transitions and exits whose share of their source's visits differs between networks.

    Parameters
    ----------
    networks : dict or list of Network
        From 2 to 50. Each two are compared, and nodes match by label.
    ends : bool, default True
        Whether the end of a trail is one more target, where endings are known. With False, shares are of the
        steps that go on.
    unit : str, optional
        The step column or SQL expression whose values are independent. By default the person, else the trail
        or group, else periods of time for timed edges, else each step. A unit may be in several networks.
    permutations : int, optional
        How many to draw for `p`. By default from 199 on large data to 9,999 on small.
    seed : int or None, default 0
        None draws a fresh one, which `settings` records. Only `p` depends on it.
    threads : int, optional
        By default all cores. The result does not depend on it.
    progress : bool, optional
        Whether to show progress bars. By default only on a terminal.

    Returns
    -------
    Differences

    Notes
    -----
    A row needs 5 units that take its transition, and 5 at its source in both networks. The verdict names the
    first two sources, and their exits if those differ at least half as much as any target. Networks that were
    told apart by the step's own target get no verdict. Those told apart by `length`, `last` or `shortest` are
    compared without exits, and with a caution. If one network's endings are unknown, none has exits.

    A person is matched across files, but trails of separate files never are. A few long trails are cut into
    fiftieths, and timed edges into 25 periods of equal steps for each network. Neighbouring periods are not
    quite independent, which can make `p` too small, so with those the verdict does not use it.

    The interval of a difference joins two Wilson intervals with Student's t, allowing for shared units. A
    row's p is the larger of a clustered score test's, which holds in rare cells, and a jackknife t test's,
    which holds beside one heavy unit. Both have a continuity correction. Exits and transitions each get half
    of the false discovery rate, so that the few exits do not drown.

    For `p`, a unit in one network trades places with units of similar activity, and one in several trades its
    own networks. That is exact where units were assigned at random, and cautious where persons have most of
    their steps in one network. Past 500,000 repeats of paths or edges it takes a sample. It can be large when
    one row of many is clear.

    References
    ----------
    Benjamini and Hochberg (1995). Controlling the false discovery rate: a practical and powerful approach to
    multiple testing. Journal of the Royal Statistical Society B.

    Examples
    --------
    >>> paths = ["/checkout;/paid", "/checkout"]
    >>> arms = {"A": tw.read_paths(paths, count=[810, 190]), "B": tw.read_paths(paths, count=[440, 560])}
    >>> tw.differences(arms).verdict.splitlines()[0]
    'At /checkout, 56% leave in B and 19% in A (37 points, 33 to 41).'
    """
    given = {
        name: check_network(network, f"Network {name!r}")
        for name, network in inputs.named_networks(networks, verb="differences").items()
    }
    if len(given) > MAX_NETWORKS:
        raise TrailwiseError(
            f"differences compares each two networks, and takes at most {MAX_NETWORKS}, not {len(given):,}. "
            "Split into fewer parts, or use find_subgroups."
        )
    permutations = permutation.check_permutations(permutations)
    seed = inputs.resolve_seed(seed)

    with working(threads, progress):
        compared, ends, notes = _with_exits(given) if ends else (given, False, [])
        units = _units(compared, unit)
        codes, labels = unite([network.labels for network in given.values()])
        codes = [np.append(own, np.arange(2, dtype=np.int32) + len(labels)) for own in codes]
        layout = _common_cells([*compared.values()], codes, len(labels))
        counts = count_by_unit([*compared.values()], [*units.values()], codes, layout)
        shares = list(parallel(Shares.of, counts, "Summing by unit"))
        table, tested = _table(dict(zip(given, shares, strict=True)), layout, labels)
        if table.empty:
            p, permutations = nan, None
        else:
            wholes = Wholes.of(shares, seed)
            permutations = permutation.resolve_permutations(permutations, wholes.cost, "Lower permutations.")
            p = wholes.p_value(permutations, seed)
            if wholes.sampled < 1:
                notes.append(Note("wholes_sampled", share=wholes.sampled))

    own_notes = {name: [*one.notes, *unit_notes(one, unit, units[name])] for name, one in compared.items()}
    notes = [*across_networks(own_notes), *notes]
    every = sum(_steps_and_exits(one.counts, given[name].size) for name, one in compared.items())
    if len(table) and tested < (1 - 1e-9) * every:
        notes.append(Note("cells_untested", share=1 - tested / every, least=LEAST_UNITS))
    kinds = set(units.values())
    common = next(iter(kinds)) if len(kinds) == 1 else None
    # Neighbouring periods are a little alike. That harms no single row, but adds up over thousands.
    doubtful = unit is None and bool(kinds & {PERIOD, BLOCKS})
    if doubtful and len(table):
        notes.append(Note("periods_not_independent"))
    sizes = [size_of(given[name], name, [own.unit_count]) for name, own in zip(given, counts, strict=True)]
    options = {"ends": ends, "unit": common, "permutations": permutations, "seed": seed}
    names = names_of_labels(given.values(), [*table["source"].unique(), *table["target"].unique()])
    return Differences(
        verdict=qualified(verdict(table, None if doubtful else p, given, names), given.values()),
        basis=basis(sizes, kinds, "the end of a trail counts as a target" if ends else "", exact=True),
        sizes=sizes,
        table=table,
        p=p,
        node_names=names,
        settings=inputs.settings_of("differences", {}, networks=[*map(str, given)], **options),
        notes=tuple(notes),
        files=inputs.files_of(given.values()),
    )


def _with_exits(networks: dict[Any, Network]) -> tuple[dict[Any, Network], bool, list[Note]]:
    """The networks to compare and whether they have exits, which they do all or none."""
    if not any(network.stored_steps.trails for network in networks.values()):
        return networks, False, []
    if "ending" in set_apart_by(networks.values()):
        return networks, False, [Note("exits_not_compared", reason=Note("exits_chosen"))]
    visits = {}
    for name, network in networks.items():
        own = network.with_exits()
        if own is None or not own.counts.size:
            reason = network.visits.notes[0] if own is None else Note("no_outcome_known").about(name)
            return networks, False, [Note("exits_not_compared", reason=reason)]
        visits[name] = own
    return visits, True, []


def _units(networks: Mapping[Any, Network], asked: str | None) -> dict[Any, str]:
    """Networks with the same columns settle theirs together, or a small arm's sessions could be its units."""
    alike: dict[tuple[str, ...], list[Any]] = {}
    for name, network in networks.items():
        alike.setdefault(network.stored_steps.columns, []).append(name)
    units: dict[Any, str] = {}
    for names in alike.values():
        with inputs.about(f"Network {names[0]!r}"):
            units |= dict.fromkeys(names, unit_within_sources([networks[name] for name in names], asked))
    return {name: units[name] for name in networks}


def _common_cells(networks: Sequence[Network], codes: Sequence[Codes], size: int) -> Csr:
    """The layout of the cells that may have enough units. Column `size` is the end of a trail."""
    each = []
    for network, own in zip(networks, codes, strict=True):
        counts = network.counts
        if counts.values.min() < 1:  # a small weight may stand for many steps
            counts = counts.with_values(np.full(counts.size, LEAST_UNITS))
        each.append(counts.recode(own[: network.size], size + 2))
    total = reduce(Csr.__add__, each)
    return with_rest(total.select((total.values >= LEAST_UNITS) & (total.columns <= size)))


def _table(shares: Mapping[Any, Shares], layout: Csr, labels: pa.Array) -> tuple[pd.DataFrame, float]:
    """The result's table, and how many steps and exits are in its rows."""
    pairs, tested = [], np.zeros(layout.size, bool)
    for (first, a), (second, b) in combinations(enumerate(shares.values()), 2):
        cells, columns = share_differences(a, b)
        own = layout.columns[cells] <= len(labels)
        pairs.append(pd.DataFrame({"cell": cells, "a": first, "b": second, **columns})[own])
        tested[cells[own]] = True
    table = pd.concat(pairs, ignore_index=True)
    table["q"] = _q_values(table["p"].to_numpy(), layout.columns[table["cell"]] == len(labels))
    clear, at_least = table["q"] < permutation.LEVEL, np.maximum(table["low"], -table["high"]).round(9)
    table = table.take(np.lexsort((-at_least, np.where(clear, 0, table["q"])))).reset_index(drop=True)
    cells, names = table["cell"].to_numpy(), pd.Series(list(shares))
    nodes = pa.concat_arrays([labels, pa.nulls(1, labels.type)])
    table["source"] = labels.take(layout.rows[cells]).to_pandas()
    with_gaps = {pa.int64(): pd.Int64Dtype()}  # or ids would turn into floats
    table["target"] = nodes.take(layout.columns[cells]).to_pandas(types_mapper=with_gaps.get)
    for side in ("a", "b"):
        table[side] = names.take(table[side].to_numpy()).reset_index(drop=True)
    return table[_COLUMNS], sum(float(one.taken[tested].sum()) for one in shares.values())


def _steps_and_exits(counts: Csr, end: int) -> float:
    """Without the moves that are no steps, which have no row in any case."""
    return float(counts.values[counts.columns <= end].sum())


def _q_values(p: Floats, exits: Mask) -> Floats:
    """Exits and transitions each get half of the rate, so that the few exits do not drown among the many."""
    q, families = np.empty(len(p)), [family for family in (exits, ~exits) if family.any()]
    for family in families:
        q[family] = permutation.false_discovery_rates(p[family], len(families) * int(family.sum()))
    return q
