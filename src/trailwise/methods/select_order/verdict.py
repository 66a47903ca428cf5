"""The choice of an order, in sentences."""

import pandas as pd

from trailwise.core.errors import counted
from trailwise.methods.rank.verb import MAX_ORDER


def verdict(table: pd.DataFrame, best: int, significant: list[int]) -> str:
    """`table` is indexed by order, and its evidence leaves out what comes from trails' starts."""
    evidence, p = table["log_evidence"], table["p"]
    if best == 1:
        lines = ["Order 1 is best: the current node is enough to predict the next."]
    else:
        lines = [
            f"Order {best} is best: a step depends on the last {counted(best, 'node')} (p = {p[best]:.2g}), "
            f"with a log Bayes factor of {evidence[best] - evidence[1]:,.1f} over order 1."
        ]
    if not significant:
        lines.append(f"Orders up to {len(table)} show no clear sign of memory.")
    if longer := [order for order in significant if order > best]:
        lines.append(
            f"There is memory at order {longer[0]} (p = {p[longer[0]]:.2g}), but too little to pay for "
            f"{counted(table['parameters'][longer[0]], 'parameter')} on these steps."
        )
    if best == len(table) < MAX_ORDER:
        lines.append("It is the highest order tried: raise max_order to look further.")
    return "\n".join(lines)
