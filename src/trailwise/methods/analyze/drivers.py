"""The one test behind every claim of a first look: a joint fit, corrected for the number tried."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf, isinf, isnan

import numpy as np

from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.methods.fit.effects import effect_columns, is_clear
from trailwise.methods.fit.network_fit import NetworkFit
from trailwise.methods.specification import Specification
from trailwise.stats.permutation import LEVEL


@dataclass(frozen=True, eq=False)
class Drivers:
    fit: NetworkFit | None  # unless no hypothesis could be fitted
    hypotheses: dict[str, Hypothesis]  # those in the fit
    notes: list[Note]  # on the others

    @classmethod
    def of(
        cls, specification: Specification, proposed: Mapping[str, Hypothesis], tries: int, seed: int
    ) -> Drivers:
        """All at once if that works. Otherwise those that failed join the model in turn, if they can."""
        reasons: dict[str, Note] = {}

        def fitted(some: Mapping[str, Hypothesis], newest: str = "") -> NetworkFit | None:
            try:
                return NetworkFit.of(specification, some, True, seed) if some else None
            except TrailwiseError as error:
                reasons[newest] = Note("skipped_error", reason=str(error))
                return None

        fit = fitted(proposed)
        kept = {name: proposed[name] for name in _estimated(fit)}
        if len(kept) < len(proposed):
            fit = None
            for name in [name for name in proposed if name not in kept]:
                larger = fitted(kept | {name: proposed[name]}, name)
                if len(_estimated(larger)) > len(kept):
                    fit, kept[name] = larger, proposed[name]
            fit = fit or fitted(kept)
        notes = [reasons.get(n, Note("skipped_no_estimate")).about(n) for n in proposed if n not in kept]
        return cls(_corrected(fit, tries), kept, notes) if fit else cls(None, {}, notes)

    def p(self, name: str) -> float:
        """History must also go beyond what shuffles of the steps give."""
        assert self.fit
        shuffles = self.fit.shuffles.get(name)
        return float(np.maximum(self.fit.rows[name]["p"], shuffles.p if shuffles else 0))

    @property
    def strongest_first(self) -> list[str]:
        """The clear ones, and then the rest. Each by the bits that the model loses without it."""
        rows = self.fit.rows if self.fit else {}
        return sorted(rows, key=lambda name: (not self.is_clear(name), -np.nan_to_num(rows[name]["gain"])))

    @property
    def clear(self) -> list[str]:
        return list(filter(self.is_clear, self.strongest_first))

    def is_clear(self, name: str) -> bool:
        return self.fit is not None and is_clear(self.fit.rows[name]) and self.p(name) < LEVEL

    @property
    def beyond_favourites(self) -> dict[str, Hypothesis]:
        """For `rank` and `evaluate`, which would credit stable favourites to history. With its half-life."""
        if self.fit is None:
            return {}
        settled = self.hypotheses | {name: one.recipe for name, one in self.fit.half_lives.items()}
        return {
            name: one for name, one in settled.items() if name not in self.fit.shuffles or self.is_clear(name)
        }


def _estimated(fit: NetworkFit | None) -> list[str]:
    return [name for name, row in fit.rows.items() if not isnan(row["estimate"])] if fit else []


def _corrected(fit: NetworkFit, tries: int) -> NetworkFit:
    """Bonferroni's correction, of the intervals too: no figure or sentence then shows more than the p do."""
    rows = {}
    for name, row in fit.rows.items():
        own = row | fit.coefficients[name].columns(tries)
        if isinf(own["estimate"]) and not own["p"] < LEVEL:
            own |= {"low": -inf, "high": inf}
        rows[name] = own | effect_columns(fit.terms[name].effect, own)
    shuffles = {name: replace(one, p=min(tries * one.p, 1)) for name, one in fit.shuffles.items()}
    return replace(fit, rows=rows, shuffles=shuffles)
