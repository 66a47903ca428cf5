"""Where trails are lost, and where networks differ."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trailwise.core.errors import counted
from trailwise.methods.differences.result import Differences
from trailwise.methods.exits import Exits, exits
from trailwise.network.names import node_names
from trailwise.network.network import Network
from trailwise.output.cells import displayed
from trailwise.output.charts import style
from trailwise.output.charts.rows import INTERVAL, Measure, rows_view
from trailwise.output.charts.style import BLUE, GREY, MUTED, RED, Figure, Key
from trailwise.stats.permutation import LEVEL

_EXITS, _DIFFERENCES = 25, 15  # rows


def of_exits(result: Exits, width: int) -> Figure:
    return _exits(result.table, displayed(result)["node"][:_EXITS].tolist(), width)


def of_network(network: Network, width: int, top: int, label: str | None, loops: bool | None) -> Figure:
    table = exits(network.without_loops() if loops is False else network).table
    codes = np.array([network.code(node) for node in table["node"][:top]])
    return _exits(table, node_names(network, codes, label), width)


def _exits(table: pd.DataFrame, names: Sequence[object], width: int) -> Figure:
    drawn, overall = table.head(len(names)), table["exits"].sum() / table["visits"].sum()
    counts = pd.DataFrame({"value": drawn["exits"], "color": GREY})
    colors = np.select([drawn["low"] > overall, drawn["high"] < overall], [RED, BLUE], MUTED)
    rates = drawn.assign(value=drawn["rate"], color=colors)
    key = [Key("above all nodes", RED), Key("below", BLUE), Key("not clear", MUTED), INTERVAL]
    measures = [
        Measure("Exits", "more trails end →", counts, bars=True),
        Measure("Exit rate", "of the node's visits", rates, "", {overall: "all nodes"}, key, percent=True),
    ]
    caption = "An exit is a trail's last visit."
    if len(drawn) < len(table):
        caption += f" These are the {len(drawn)} of {len(table):,} nodes with the most exits."
    return Figure("Where trails end", caption, rows_view(names, measures, width))


def of_differences(result: Differences, width: int) -> Figure:
    title = "Where the networks differ most"
    if result.table.empty:
        return Figure(title, "", style.message("No transition has enough units to compare.", width))
    table = displayed(result).head(_DIFFERENCES).copy()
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
        key=[
            Key("more in the first", BLUE),
            Key("less", RED),
            Key("may be chance", MUTED, hollow=True),
            INTERVAL,
        ],
        percent=True,
        asides=shares if width >= style.NARROW else [],
    )
    labels = [f"{source} → {target}" for source, target in zip(table["source"], table["target"], strict=True)]
    caption = (
        f"With 95% intervals. A filled dot is clear at a false discovery rate of {LEVEL:.0%}. These are the "
        f"first {len(table)} of {counted(len(result.table), 'comparison')}."
    )
    if measure.asides:
        caption += " The two shares stand on the right."
    return Figure(title, caption, rows_view(labels, [measure], width, table["pair"].tolist()))
