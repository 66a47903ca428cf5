"""The finding of a subgroup search, in sentences."""

from __future__ import annotations

import pandas as pd

from trailwise.core.errors import counted
from trailwise.methods.phrases import quoted
from trailwise.stats.permutation import LEVEL
from trailwise.stats.units import STEP, units_in_words

_NAMED = 3  # subgroups


def verdict(table: pd.DataFrame, size: int, hypothesis: str | None, follow: bool, ends: bool) -> str:
    """`size` subgroups were searched, and `hypothesis` is a name."""
    if not size:
        return "There is no subgroup to compare with the other steps."
    if hypothesis is None:
        differs = "goes elsewhere than the rest" + (", or leaves more or less often" if ends else "")
    elif follow:
        differs = f"follows {quoted(hypothesis)} more closely than the rest"
    else:
        differs = f"departs from {quoted(hypothesis)} more than the rest"
    clear = table[table["p"] < LEVEL]
    if table.empty:
        return f"No subgroup clearly {differs}, of the {size:,} searched."
    if clear.empty:
        return (
            f"No subgroup clearly {differs}: the best of {size:,}, where {table['description'][0]}, "
            f"has p = {table['p'][0]:.2g}."
        )
    lines = []
    for row in clear.head(_NAMED).to_dict("records"):
        basis = f"({counted(row['steps'], 'step')}, p = {row['p']:.2g})"
        if hypothesis is None:
            lines.append(
                f"Where {row['description']}, behaviour clearly differs {basis}: {row['difference']}."
            )
        else:
            lines.append(f"The subgroup where {row['description']} {differs} {basis}: {row['difference']}.")
    if len(clear) > _NAMED:
        lines.append(f"The table has {len(clear) - _NAMED:,} more with p below {LEVEL}.")
    return "\n".join(lines)


def searched_in_words(size: int, permutations: int, unit: str | None) -> str:
    """For the line under the verdict."""
    units = units_in_words(unit or STEP)
    return (
        f"each p treats {units} as independent, allows for the {counted(size, 'subgroup')} searched, "
        f"and cannot fall below {1 / (permutations + 1):.2g}"
    )
