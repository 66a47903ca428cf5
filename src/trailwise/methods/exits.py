"""Where do trails end?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from trailwise.core.arrays import Csr, is_whole
from trailwise.core.errors import TrailwiseError, counted
from trailwise.core.notes import Note
from trailwise.methods import inputs
from trailwise.methods.basis import basis, size_of
from trailwise.methods.phrases import node_in_words, percents
from trailwise.methods.result import Result
from trailwise.network.names import names_of_labels
from trailwise.network.network import Network
from trailwise.stats.intervals import NORMAL_QUANTILE
from trailwise.stats.jackknife import LEAST_UNITS
from trailwise.stats.permutation import LEVEL
from trailwise.stats.shares import Shares
from trailwise.stats.unit_counts import count_by_unit, unit_within_sources, with_rest
from trailwise.stats.units import unit_notes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Exits(Result):
    """`table` is `Network.exits`."""

    printed_rows = 20

    node_names: Mapping[str, str] = field(default_factory=dict)  # by label, of those in the table


def exits(network: Network, *, unit: str | None = None) -> Exits:
    visits = network.with_exits()
    if visits is None:
        raise TrailwiseError(network.visits.notes[0])
    if not visits.counts.size:
        raise TrailwiseError(" ".join(["No visit has a known outcome.", *visits.notes]))
    resolved = unit_within_sources([visits], unit)
    layout = with_rest(Csr.from_codes(np.full(network.size, network.size), visits.size))
    (counts,) = count_by_unit([visits], [resolved], [np.arange(visits.size, dtype=np.int32)], layout)
    shares = Shares.of(counts)
    low, high = shares.bounds
    columns = {"visits": shares.steps, "exits": shares.taken, "rate": shares.value, "low": low, "high": high}
    table = pd.DataFrame({name: values[layout.offsets[:-1]] for name, values in columns.items()})
    table.insert(0, "node", network.labels.to_pandas())
    for name in ("visits", "exits"):
        table[name] = table[name].round(6)  # the shares of a visit among categories add up to a whole
        if is_whole(table[name].to_numpy()):
            table[name] = table[name].astype(np.int64)
    table = table[table["visits"] > 0].sort_values("exits", ascending=False, kind="stable", ignore_index=True)
    notes = [*visits.notes, *unit_notes(visits, unit, resolved)]
    if few := int(table["low"].isna().sum()):
        notes.append(Note("exits_without_interval", nodes=few, least=LEAST_UNITS))
    sizes = [size_of(network, units=[counts.unit_count])]
    names = names_of_labels([network], table["node"])
    return Exits(
        verdict=verdict(table, names),
        basis=basis(sizes, [resolved], exact=True),
        sizes=sizes,
        table=table,
        node_names=names,
        settings=inputs.settings_of("exits", {}, unit=resolved),
        notes=tuple(notes),
        files=network.files,
    )


def verdict(table: pd.DataFrame, names: Mapping[str, str], tries: int = 1) -> str:
    visits, total = table["visits"].sum(), table["exits"].sum()
    if not total:
        return f"No trail is known to end at any of these {counted(visits, 'visit')}."
    most = table["exits"][0]
    (share,), (overall,) = percents(most / total), percents(total / visits)
    tied = " (as many as at the next)" if (table["exits"] == most).sum() > 1 else ""
    busiest = node_in_words(table["node"][0], names)
    first = f"The most trails end at {busiest}{tied}: {most:,} of {total:,} ({share})."
    level = f"{overall} of all visits are a trail's last, and no node stands out above that."
    return f"{first}\n{highest_rate(table, names, tries) or level}"


def highest_rate(table: pd.DataFrame, names: Mapping[str, str], tries: int) -> str:
    """A sentence on the node whose rate stands out most, if one does. It may be one of several `tries`."""
    from scipy.special import ndtri

    mean = table["exits"].sum() / table["visits"].sum()
    # The margin is stretched as by Bonferroni, since some of many nodes are high by chance.
    stretch = -ndtri(LEVEL / 2 / tries / max(table["low"].count(), 1)) / NORMAL_QUANTILE
    at_least = table["rate"] - stretch * (table["rate"] - table["low"])
    if not (at_least > mean).any():
        return ""
    place = int(at_least.argmax())
    rate, low, high = percents(*(table[name][place] for name in ("rate", "low", "high")))
    return (
        f"At {node_in_words(table['node'][place], names)}, {rate} of the visits (95% interval {low} to "
        f"{high}) are a trail's last, against {percents(mean)[0]} over all nodes."
    )
