"""What `adherence` returns."""

from __future__ import annotations

from dataclasses import dataclass

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Adherence(Result):
    """From `adherence`.

    table: hypothesis, observed, chance, predicted, adherence, adherence_low, adherence_high, misfit,
        coverage, reference and, without links, adherence_visits.
    """
