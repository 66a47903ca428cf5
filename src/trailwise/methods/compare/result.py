"""What `compare` returns."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """How closely each network follows each hypothesis, from `compare`.

    Attributes
    ----------
    table : pandas.DataFrame
        `network`, `hypothesis`, `score`, `score_sd`, `adherence`, `adherence_low`, `adherence_high` and
        `reference`. With `adjust`, the adjusted columns of `Adherence` too.
    runs : pandas.DataFrame
        The score of each sample: `network`, `hypothesis`, `run` and `score`.
    pairs : pandas.DataFrame
        Network `a` minus network `b`: `hypothesis`, `a`, `b`, `cohens_d` of the scores, and the `difference`
        in adherence with its `low` and `high`; the verdict's `p`; and, with `adjust`, `share_difference` and
        `estimate_difference`, each with its bounds.

    Examples
    --------
    >>> slow, fast = tw.read_paths([list("aabbcca")] * 20), tw.read_paths([list("abcaab")] * 20)
    >>> comparison = tw.compare({"slow": slow, "fast": fast}, "self_loop()", runs=10)
    >>> comparison.pairs[["a", "b"]].to_numpy().tolist()
    [['slow', 'fast']]
    """

    _interface = ("runs", "pairs")

    runs: pd.DataFrame
    pairs: pd.DataFrame
