"""The largest differences, in words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from trailwise.core.errors import counted
from trailwise.methods.contrast import place_of
from trailwise.methods.phrases import node_in_words, percents
from trailwise.network.network import Network
from trailwise.stats.jackknife import LEAST_UNITS
from trailwise.stats.permutation import LEVEL

_NAMED = 2  # sources
_NOT_CONVERSION = (
    "Each step was tested by itself. Small gaps can add up along a path, so the share of trails that reach a "
    "goal may still differ."
)


def verdict(
    table: pd.DataFrame, p: float | None, networks: Mapping[Any, Network], names: Mapping[str, str]
) -> str:
    """`p` is None if it is not to be trusted."""
    if table.empty:
        return (
            f"No verdict: no transition can be compared. That takes {LEAST_UNITS} units that make it, and "
            f"{LEAST_UNITS} at its source in each of two networks."
        )
    clear = table[table["q"] < LEVEL]
    kinds = "transitions and exits" if table["target"].isna().any() else "transitions"
    tested = f"{counted(len(table), 'comparison')} of {kinds}"
    if clear.empty and p is None:
        return f"No clear difference in {tested}."
    if clear.empty and p is not None and p < LEVEL:
        return f"The networks differ as wholes (p = {p:.2g}), but none of {tested} is clear by itself."
    if clear.empty:
        said = f"No clear difference in {tested}, or in the networks as wholes (p = {p:.2g})."
        return f"{said}\n{_NOT_CONVERSION}" if table["target"].isna().any() else said
    lines = [_sentence(row, networks, names) for row in _headlines(clear)]
    lines.append(
        f"{len(clear):,} of {tested} {'is' if len(clear) == 1 else 'are'} clear, at a false discovery rate "
        f"of {LEVEL:.0%}. Brackets hold the gap in percentage points and its 95% interval."
    )
    return "\n".join(lines)


def _headlines(clear: pd.DataFrame) -> list[Any]:
    """A row for each of the first sources: its exits, if they differ at least half as much as any target."""
    rows = []
    for source in clear["source"].unique()[:_NAMED]:
        own = clear[clear["source"] == source]
        gaps = own["difference"].abs()
        exits = own[own["target"].isna() & (2 * gaps >= gaps.iloc[0])]
        rows.append(next((exits if len(exits) else own).itertuples()))
    return rows


def _sentence(row: Any, networks: Mapping[Any, Network], names: Mapping[str, str]) -> str:
    sides = [(row.share_a, place_of(row.a, networks[row.a])), (row.share_b, place_of(row.b, networks[row.b]))]
    (more, higher), (less, lower) = sides if row.difference > 0 else sides[::-1]
    low, high = (row.low, row.high) if row.difference > 0 else (-row.high, -row.low)
    more, less, *points = percents(more, less, more - less, low, high)
    gap, low, high = (text.removesuffix("%") for text in points)
    if pd.isna(row.target):
        what = "leave"
    else:
        what = "stay put" if row.target == row.source else f"go on to {node_in_words(row.target, names)}"
    source = node_in_words(row.source, names)
    return f"At {source}, {more} {what} {higher} and {less} {lower} ({gap} points, {low} to {high})."
