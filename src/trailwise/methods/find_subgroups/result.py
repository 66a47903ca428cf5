"""What `find_subgroups` returns."""

from __future__ import annotations

from dataclasses import dataclass

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Subgroups(Result):
    """From `find_subgroups`. table: subgroup, steps, quality, p."""
