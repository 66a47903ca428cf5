"""The choice of an order, in sentences."""

import pandas as pd

from trailwise.core.errors import counted
from trailwise.methods.memory import Memory
from trailwise.methods.rank.verb import MAX_ORDER
from trailwise.stats.permutation import LEVEL
from trailwise.stats.units import units_in_words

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
    units = units_in_words(unit)
    longer = min((order for order in significant if order > best), default=None)
    lines = []
    if best > 1:
        claim = (
            f"A step depends on the last {best} nodes, not on the last one alone"
            if shown[best]
            else f"The last {best} nodes predict a step better than the last one alone"
        )
        factor = evidence[best] - evidence[1]
        lines.append(f"{claim} (order {best}: p = {p[best]:.2g}, log Bayes factor {factor:,.1f}).")
    if longer:
        claim = (
            f"There is memory of the last {longer} nodes"
            if shown[longer]
            else f"A step goes with the last {longer} nodes more than chance would have it"
        )
        lines.append(
            f"{claim} (p = {p[longer]:.2g}), but the steps are too few to learn the "
            f"{counted(table['parameters'][longer], 'parameter')} of such a chain, so order {best} is chosen."
        )
    if any(not shown[order] for order in (best, longer) if order and order > 1):
        lines.append(
            f"That is not clear within single {units}, so a mix of different ones could be the cause."
        )
    if mix:
        lines.append(
            f"The steps are a mix of {units} that differ. The last {mix} nodes tell them apart (p = "
            f"{p[mix]:.2g}), but add little within any one of them. find_subgroups may show the kinds."
        )
    if best == 1:
        lines += _better_than_first(table)
    if not lines:
        lines.append(
            f"No clear sign of memory: up to the last {len(table)} nodes, none before the last one clearly "
            "helps to predict a step, so order 1 is chosen."
        )
    if history and history.bits > (gain := table["gain"].max()) / 2:
        lines.append(
            f"{history.recipe} may account for that: it saves about {history.bits:.2f} bits a step over "
            f"order 1, where the best order saves {max(gain, 0):.2f}. Give it to fit, which tells returning "
            "from stable favourites."
        )
    elif best == len(table) < MAX_ORDER:
        lines.append("That is the highest order tried: raise max_order to look further.")
    return "\n".join(lines)


def _better_than_first(table: pd.DataFrame) -> list[str]:
    gains = table["gain"][table["gain"] > (2 * table["gain_error"]).clip(lower=_NO_GAIN)]
    clear = gains[table["p"] < LEVEL]  # the others may gain merely by smoothing order 1 a second time
    if not len(clear):
        return []
    order = clear.index[clear > clear.max() - _NO_GAIN][0]
    return [
        f"On held-out steps, order {order} predicts better than order 1, by {clear[order]:.3f} bits a step."
    ]
