"""What `rank` returns."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Result):
    """The evidence for each hypothesis, from `rank`.

    A reference is a hypothesis that is made from the steps being scored, such as `observed()`.

    Attributes
    ----------
    table : pandas.DataFrame
        The curves: `hypothesis`, `k`, `log_evidence`, `log_bayes_factor`, `se` (0 unless sampled) and
        `reference`.
    summary : pandas.DataFrame
        `rank`, `hypothesis`, `log_evidence`, `log_bayes_factor`, `behind`, `best_k` and `reference`. The best
        comes first, and references last, without a rank. Unless `k` is given, also `best_share`,
        `best_concentration` and `beyond_popularity`.
    order : list of tuple
        The pairs (above, below) of the curves' partial order.

    Examples
    --------
    >>> walks = tw.read_paths([list("aaabbbccca"), list("bbbaaacccb")] * 10)
    >>> ranking = tw.rank(walks, {"stay": "self_loop()", "chance": "uniform()"}, k=1)
    >>> ranking.summary["hypothesis"].tolist()
    ['stay', 'chance']
    """

    _interface = ("summary", "order")

    summary: pd.DataFrame
    order: list[tuple[str, str]]
