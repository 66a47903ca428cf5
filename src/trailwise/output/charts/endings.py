"""Where trails are lost, and where networks differ."""

from __future__ import annotations

import numpy as np
import pandas as pd

from trailwise.core.errors import counted
from trailwise.methods.differences.result import Differences
from trailwise.methods.exits import Exits, exits
from trailwise.network.network import Network
from trailwise.output.cells import with_end
from trailwise.output.charts import flows, style
from trailwise.output.charts.rows import Measure, rows_view
from trailwise.output.charts.style import BLUE, GREY, MUTED, RED, Figure
from trailwise.stats.permutation import LEVEL

_EXITS, _DIFFERENCES = 25, 15  # rows


def of_exits(result: Exits, width: int) -> Figure:
    return _exits(result.table, result.table["node"][:_EXITS].tolist(), width)


def of_network(network: Network, width: int, top: int, label: str, loops: bool | None) -> Figure:
    table = exits(network.without_loops() if loops is False else network).table
    codes = np.array([network.code(node) for node in table["node"][:top]])
    return _exits(table, list(flows.names_by(network, label, codes).values()), width)


def _exits(table: pd.DataFrame, names: list[object], width: int) -> Figure:
    shown, overall = table.head(len(names)), table["exits"].sum() / table["visits"].sum()
    counts = pd.DataFrame({"value": shown["exits"], "color": GREY})
    colors = np.select([shown["low"] > overall, shown["high"] < overall], [RED, BLUE], MUTED)
    rates = shown.assign(value=shown["rate"], color=colors)
    measures = [
        Measure("Exits", "more trails end →", counts, bars=True),
        Measure("Exit rate", "of the node's visits", rates, guides={overall: "all nodes"}, percent=True),
    ]
    caption = (
        "An exit is a trail's last visit. Rates have 95% intervals: orange is above the rate over all nodes, "
        "blue is below it, and grey may be either."
    )
    if len(shown) < len(table):
        caption += f" These are the {len(shown)} of {len(table):,} nodes with the most exits."
    return Figure("Where trails end", caption, rows_view(names, measures, width))


def of_differences(result: Differences, width: int) -> Figure:
    title = "Where the networks differ most"
    if result.table.empty:
        return Figure(title, "", style.message("No transition has enough units to compare.", width))
    table = with_end(result.table.head(_DIFFERENCES))
    table["pair"] = [f"{a} minus {b}" for a, b in zip(table["a"], table["b"], strict=True)]
    table = table.iloc[np.argsort(pd.factorize(table["pair"])[0], kind="stable")]
    clear = table["q"] < LEVEL
    colors = np.where(clear, np.where(table["difference"] > 0, BLUE, RED), MUTED)
    marks = table.assign(value=table["difference"], color=colors, hollow=~clear)
    shares = [f"{a:.1%} and {b:.1%}" for a, b in zip(table["share_a"], table["share_b"], strict=True)]
    measure = Measure(
        "Gap in the source's shares",
        "first network minus second",
        marks,
        guides={0: "alike"},
        percent=True,
        asides=shares if width >= style.NARROW else [],
    )
    labels = [f"{source} → {target}" for source, target in zip(table["source"], table["target"], strict=True)]
    caption = (
        f"With 95% intervals. A filled dot is clear at a false discovery rate of {LEVEL:.0%}. These are the "
        f"first {len(table)} of {counted(len(result.table), 'comparison')}."
    )
    return Figure(title, caption, rows_view(labels, [measure], width, table["pair"].tolist()))
