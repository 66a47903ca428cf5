"""The evidence curves of some hypotheses, of their rivals, and of chance."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.rivals import STAYING, chance_for
from trailwise.methods import inputs
from trailwise.methods.blocks import Blocks, Mapped
from trailwise.methods.rank.model import Candidate, Evidences, Prior
from trailwise.methods.rank.standings import GRID, grow_grid


@dataclass(frozen=True, eq=False)
class Curves:
    hypotheses: dict[str, Hypothesis]
    ks: Floats
    evidence: dict[str, Floats]  # a row of log evidence and one of standard errors, with a column for each k
    chance: dict[str, Floats]  # the same of what each hypothesis's Bayes factor is against
    references: set[str]
    notes: list[Note]
    summary: Observations
    blocks: Mapped[Observations]
    candidates: dict[str, Candidate]

    @classmethod
    def of(
        cls, blocks: Blocks, given: Mapping[str, Hypothesis], prior: Prior, links: bool, ks: Floats | None
    ) -> Curves:
        """Without `ks`, the grid grows as the curves demand."""
        contexts = [context for hypothesis in given.values() for context in hypothesis.contexts]
        summary, each = blocks.observe(links, True, [*prior.contexts(), *contexts])
        prior.check(summary)
        if blocks.in_cluster and any(map(prior.varies_in_row, given.values())):
            raise TrailwiseError(
                "back() at order=1 does not run on Spark. Its steps are in no order there: use order=2."
            )
        named, notes = _with_rivals(given, summary.self_step_share)
        chance = {name: _chance(hypothesis) for name, hypothesis in named.items()}
        candidates = {}
        for name, hypothesis in (named | dict(chance.values())).items():
            with inputs.about(f"Hypothesis {name!r}"):
                candidates[name] = Candidate.of(hypothesis, summary, prior)

        # In a cluster, one pass over every k that the grid can reach costs less than two passes.
        ahead = GRID if blocks.in_cluster else GRID[:0]
        evidences = Evidences(each, candidates, prior, ahead if ks is None else ks)
        notes += [note.about(name) for name in named for note in dict.fromkeys(evidences.notes(name))]
        outweighs = prior.smoothing * (evidences.widest if prior.scale == "row" else 1)
        ks, curves = grow_grid(evidences, outweighs) if ks is None else (ks, evidences(ks))
        notes += [Note("rules_out_steps").about(name) for name in named if np.isinf(curves[name][0]).any()]
        return cls(
            named,
            ks,
            {name: curves[name] for name in named},
            {name: curves[chance[name][0]] for name in named},
            {name for name in named if candidates[name].reference},
            [*summary.notes, *notes],
            summary,
            each,
            candidates,
        )

    def table(self) -> pd.DataFrame:
        values, errors = np.hstack(list(self.evidence.values()))
        columns = {
            "hypothesis": [name for name in self.hypotheses for _ in self.ks],
            "k": np.tile(self.ks, len(self.hypotheses)),
            "log_evidence": values,
            "log_bayes_factor": values - np.hstack(list(self.chance.values()))[0],
            "se": errors,
            "reference": np.repeat([name in self.references for name in self.hypotheses], len(self.ks)),
        }
        return pd.DataFrame(columns, copy=False)


def _chance(hypothesis: Hypothesis) -> tuple[str, Hypothesis]:
    """What its Bayes factor is against, under a name that no user's hypothesis has."""
    groupings, rival = chance_for(hypothesis)
    return f"\0{[grouping.key for grouping in groupings]}", rival


def _with_rivals(
    given: Mapping[str, Hypothesis], self_steps: float
) -> tuple[dict[str, Hypothesis], list[Note]]:
    """Add the hypotheses without which the others would be flattered, and say why."""
    named, notes = dict(given), []
    if self_steps > inputs.MANY_SELF_STEPS and STAYING not in named.values():
        named[inputs.free_name(repr(STAYING), named)] = STAYING
        notes.append(Note("self_loop_ranked", share=self_steps))
    for groupings, rival in map(chance_for, given.values()):
        if groupings and not any(
            repr(rival) == repr(h) and rival.contexts == h.contexts for h in named.values()
        ):
            by = groupings[0].by
            name = inputs.free_name(f"uniform() by {by if isinstance(by, str) else 'group'}", named)
            named[name] = rival
            notes.append(Note("chance_within_groups", rival=name))
    return named, notes
