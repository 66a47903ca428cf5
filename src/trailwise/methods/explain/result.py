"""What `explain` returns."""

from __future__ import annotations

from dataclasses import dataclass

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(Result):
    """From `explain`. table: hypothesis, share, share_low, share_high; the baseline has a row too."""
