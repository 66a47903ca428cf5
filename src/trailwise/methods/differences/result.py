"""What `differences` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Differences(Result):
    """The transitions and exits in which networks differ, from `differences`.

    Attributes
    ----------
    table : pandas.DataFrame
        One row for each `source` and `target` that could be tested between the networks `a` and `b`. The
        target is missing for the end of a trail. `share_a` and `share_b` are its shares of the source's
        visits, `difference` is the first minus the second, `low` and `high` are its 95% interval, and `q` is
        the false discovery rate. Rows with `q` below 0.05 come first, ordered by the bound nearer to 0.
    p : float
        For the networks as wholes, from permuting units. NaN if the table is empty.

    Examples
    --------
    >>> old, new = (tw.read_paths(["a;b", "a"], count=[stay, 100 - stay]) for stay in (80, 50))
    >>> table = tw.differences({"old": old, "new": new}).table
    >>> table[table["target"].isna()][["source", "share_a", "share_b"]].to_numpy().tolist()
    [['a', 0.2, 0.5], ['b', 1.0, 1.0]]
    """

    _interface = ("p",)
    printed_rows = 20

    p: float
    node_names: Mapping[str, str] = field(default_factory=dict)  # by label, of those in the table
