"""What `compare` returns."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """From `compare`.

    table: network, hypothesis, score, score_sd, adherence, adherence_low, adherence_high, reference.
    runs: network, hypothesis, run, score.
    pairs: hypothesis, a, b, cohens_d, difference, low, high, p; each as a minus b.
    """

    runs: pd.DataFrame
    pairs: pd.DataFrame
