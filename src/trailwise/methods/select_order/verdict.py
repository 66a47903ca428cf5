"""The choice of an order, in sentences."""

import pandas as pd

from trailwise.core.errors import counted
from trailwise.methods.memory import Memory
from trailwise.methods.rank.verb import MAX_ORDER
from trailwise.stats.permutation import LEVEL
from trailwise.stats.units import BLOCKS

_NO_GAIN = 0.001  # bits a step


def verdict(
    table: pd.DataFrame,
    best: int,
    significant: list[int],
    mix: int | None,
    unit: str,
    history: Memory | None = None,
) -> str:
    """`table` is indexed by order, and its evidence leaves out what comes from trails' starts."""
    evidence, p, shown = table["log_evidence"], table["p"], table["p_within"] < LEVEL
    units = {"trail": "trails", BLOCKS: "blocks of time"}.get(unit, f"units ({unit})")
    unsure = f"That is not clear within single {units}, so a mix of different ones could be the cause."
    if best == 1:
        lines = [_first_order(table)]
    else:
        claim = (
            f"a step depends on the last {best} nodes"
            if shown[best]
            else f"the last {best} nodes predict a step"
        )
        lines = [
            f"Order {best} is best: {claim} (p = {p[best]:.2g}), with a log Bayes factor of "
            f"{evidence[best] - evidence[1]:,.1f} over order 1."
        ]
        if not shown[best]:
            lines.append(unsure)
    if mix:
        lines.append(
            f"The steps are a mix of {units} that differ: order {mix} gains over all of them together "
            f"(p = {p[mix]:.2g}), but not within them. find_subgroups may tell the kinds apart."
        )
    elif not significant:
        lines.append(f"Orders up to {len(table)} show no clear sign of memory.")
    if longer := min((order for order in significant if order > best), default=None):
        claim = "There is memory" if shown[longer] else "The likelihood rises"
        lines.append(
            f"{claim} at order {longer} (p = {p[longer]:.2g}), but too little to pay for "
            f"{counted(table['parameters'][longer], 'parameter')} on these steps."
        )
        if not shown[longer] and unsure not in lines:
            lines.append(unsure)
    if history and history.bits > (gain := table["gain"].max()) / 2:
        lines.append(
            f"{history.recipe} may account for that: it saves about {history.bits:.2f} bits a step over "
            f"order 1, where the best order saves {max(gain, 0):.2f}. Give it to fit, which tells returning "
            "from stable favourites."
        )
    elif best == len(table) < MAX_ORDER:
        lines.append("It is the highest order tried: raise max_order to look further.")
    return "\n".join(lines)


def _first_order(table: pd.DataFrame) -> str:
    gains = table["gain"][table["gain"] > (2 * table["gain_error"]).clip(lower=_NO_GAIN)]
    if not len(gains):
        return "Order 1 is best: no higher order clearly predicts held-out steps better."
    clear = gains[table["p"] < LEVEL]  # the others may gain merely by smoothing order 1 a second time
    if not len(clear):
        return "Order 1 is best."
    order = clear.index[clear > clear.max() - _NO_GAIN][0]
    gain = f"{clear[order]:.3f} bits a step"
    return f"Order 1 is chosen, but order {order} predicts held-out steps better, by {gain}."
