"""What `rank` returns."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Result):
    """From `rank`.

    table: hypothesis, k, log_evidence, log_bayes_factor, se (0 unless sampled), reference.
    summary: rank, hypothesis, log_evidence, log_bayes_factor, behind, best_k, reference; best first, and
        references (hypotheses made from the steps themselves) last, without a rank.
    order: the pairs (above, below) of the partial order.
    """

    summary: pd.DataFrame
    order: list[tuple[str, str]]
