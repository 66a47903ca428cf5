"""Adherence in each network of a comparison, and the differences between them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.core.notes import Note, across_networks, by_subject
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.methods import inputs
from trailwise.methods.adherence.measure import Measurement, judgeable, measure
from trailwise.methods.adjust.findings import Finding, columns_of, findings, notes_of
from trailwise.methods.adjust.pairs import Differences
from trailwise.methods.blocks import Blocks
from trailwise.methods.compare.score import Scores
from trailwise.methods.specification import Loops, Specification
from trailwise.stats.intervals import differences


def specify(
    networks: Mapping[Any, Blocks], structure: str, baseline: Hypothesis, loops: Loops, unit: str | None
) -> dict[Any, Specification]:
    """A faulty option is an error, where a hypothesis that adherence cannot take only gets a reason."""
    if structure == "observed":  # adherence within the observed edges would be circular
        structure = "none" if any(blocks.summary.links is None for blocks in networks.values()) else "links"
    specifications = {}
    for name, blocks in networks.items():
        with inputs.about(f"Network {name!r}"):
            specifications[name] = Specification.of(blocks, structure, baseline, loops, unit)
            if not baseline.is_uniform:
                with inputs.about("The baseline"):
                    baseline.belief(Observations.of(blocks.summary, links=False).given(baseline.contexts))
    return specifications


@dataclass(frozen=True, eq=False)
class Adherences:
    specifications: Mapping[Any, Specification]
    measurements: Mapping[str, Mapping[Any, Measurement]]  # by hypothesis, then network
    pairs: Mapping[str, Mapping[str, Floats]]  # by hypothesis, then column
    uncounted_self_steps: Mapping[Any, float]  # as a share of the steps that the score counts
    findings: Mapping[str, Mapping[Any, Finding | Note | None]]  # by hypothesis, then network
    adjusted_pairs: Mapping[str, Differences]  # empty if the verdict is not adjusted

    @classmethod
    def of(
        cls,
        specifications: Mapping[Any, Specification],
        hypotheses: Mapping[str, Hypothesis],
        scores: Scores,
        adjust: bool,
    ) -> Adherences:
        found, uncounted = {}, {}
        adjust = adjust and all(one.baseline.is_uniform for one in specifications.values())
        adjusted: dict[str, dict[Any, Finding | Note | None]] = {
            h: dict.fromkeys(specifications) for h in hypotheses
        }
        for name, specification in specifications.items():
            found[name] = measure(specification, hypotheses, detailed=False)
            if adjust:
                for h, finding in findings(specification, judgeable(hypotheses, found[name])).items():
                    adjusted[h][name] = finding
            counted = all(map(specification.counts_loops, hypotheses.values()))
            uncounted[name] = 0.0 if counted else scores.self_step_shares[name]
        measurements = {h: {name: found[name][h] for name in specifications} for h in hypotheses}
        units = [specification.unit for specification in specifications.values()]
        pairs = {h: differences([m.estimate for m in own.values()], units) for h, own in measurements.items()}
        adjusted_pairs = {h: Differences.of([*own.values()], units) for h, own in adjusted.items() if adjust}
        return cls(specifications, measurements, pairs, uncounted, adjusted, adjusted_pairs)

    def units(self, network: Any) -> list[int]:
        return [own[network].units for own in self.measurements.values()]

    def table(self, scores: Scores) -> pd.DataFrame:
        """The score's table, with adherence's columns."""
        rows = [m.columns for own in self.measurements.values() for m in own.values()]
        columns = {name: scores.table[name].array for name in scores.table.columns}
        reference = columns.pop("reference")
        adherence = {column: np.array([row[column] for row in rows]) for column in rows[0]}
        table = pd.DataFrame(columns | adherence | {"reference": reference})
        if not self.adjusted_pairs:
            return table
        return table.join(
            pd.DataFrame([columns_of(f) for own in self.findings.values() for f in own.values()])
        )

    def pairs_table(self, scores: Scores) -> pd.DataFrame:
        by_hypothesis = {h: dict(own) for h, own in self.pairs.items()}
        for h, adjusted in self.adjusted_pairs.items():
            by_hypothesis[h] |= adjusted.columns
            if adjusted.tested:
                by_hypothesis[h]["p"] = adjusted.p
        own = list(by_hypothesis.values())
        columns = {name: scores.pairs[name].array for name in scores.pairs.columns}
        return pd.DataFrame(columns | {name: np.concatenate([one[name] for one in own]) for name in own[0]})

    def settings(self) -> dict[str, Any]:
        first, *others = self.specifications.values()
        unit = first.unit if all(other.unit == first.unit for other in others) else None
        return {
            "adjust": bool(self.adjusted_pairs),
            "baseline": repr(first.baseline),
            "loops": first.loops,
            "unit": unit,
        }

    def notes(self, scores: Scores) -> list[Note]:
        """All the notes of the comparison."""
        by_network = {}
        for name, specification in self.specifications.items():
            by_network[name] = [
                *specification.blocks.summary.notes,
                *scores.network_notes[name],
                *specification.baseline_notes,
                *specification.unit_notes,
                *by_subject({h: self._notes_on(h, name) for h in self.measurements}),
            ]
        notes, shares = across_networks(by_network), self.uncounted_self_steps.values()
        if max(shares) > inputs.MANY_SELF_STEPS:
            least, most = f"{min(shares):.0%}", f"{max(shares):.0%}"
            notes.append(
                Note("self_steps_in_score", share=most if least == most else f"from {least} to {most}")
            )
        return notes + scores.notes

    def _notes_on(self, hypothesis: str, network: Any) -> list[Note]:
        finding = self.findings[hypothesis][network]
        return [*self.measurements[hypothesis][network].all_notes, *notes_of(finding)]
