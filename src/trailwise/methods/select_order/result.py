"""What `select_order` returns."""

from __future__ import annotations

from dataclasses import dataclass

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OrderSelection(Result):
    """From `select_order`. table: order, log_evidence, aic, bic, p."""

    best: int
