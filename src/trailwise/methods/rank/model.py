"""From hypotheses to their evidence. Each row has its own Dirichlet, so the blocks' log evidences add."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from trailwise.core.arrays import Floats, as_codes
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.contexts import Before, Context, Groups
from trailwise.hypotheses.hypothesis import Bound, Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.methods import inputs
from trailwise.methods.blocks import Mapped
from trailwise.methods.rank import evidence
from trailwise.methods.rank.evidence import Evidence
from trailwise.methods.rank.roulette import Roulette
from trailwise.methods.rank.sequence import belief_of, in_contexts
from trailwise.methods.rank.soft import SoftGroups

Scale = Literal["row", "cell", "matrix"]


@dataclass(frozen=True)
class Prior:
    """How a belief becomes pseudo-counts: the options of `rank`."""

    scale: Scale
    smoothing: float
    chips: bool
    is_global: bool  # one Dirichlet for the whole network
    order: int
    seed: int

    @property
    def by_row(self) -> bool:
        """Whether a row's pseudo-counts depend on that row alone."""
        return not self.is_global and self.scale != "matrix"

    def contexts(self, *more: Context) -> tuple[Context, ...]:
        """Rows are told apart by the last `order` nodes, and by these."""
        contexts = tuple(dict.fromkeys([*map(Before, range(1, self.order)), *more]))
        if contexts and not self.by_row:
            raise TrailwiseError(
                "Groups, goals, history and orders above 1 need a prior for each row: use model='local', "
                "with scale='row' or 'cell'."
            )
        return contexts

    def varies_in_row(self, hypothesis: Hypothesis) -> bool:
        """Whether steps of one row of the chain can have different beliefs. Each group has its own chain."""
        return any(not isinstance(c, Groups) and c not in self.contexts() for c in hypothesis.contexts)

    def check(self, observations: Observations) -> None:
        """Refuse what no hypothesis could be ranked under."""
        if self.is_global and self.chips:
            raise TrailwiseError("The global model has no trial roulette: use chips=False.")
        links, pairs = observations.choices.links, self.is_global and not observations.network.directed
        if pairs and links is not None and (links.find(links.columns, links.rows) < 0).any():
            raise TrailwiseError(
                "The network is undirected but its links are not: attach them with directed=False."
            )


@dataclass(frozen=True, eq=False)
class Candidate:
    """A bound hypothesis or, where steps are in groups with some probability, one for each group."""

    parts: list[Bound]
    soft_groups: Groups | None

    @classmethod
    def of(cls, hypothesis: Hypothesis, summary: Observations, prior: Prior) -> Candidate:
        prior.contexts(*hypothesis.contexts)
        context = hypothesis.context()
        soft = context if isinstance(context, Groups) and context.soft else None
        if prior.chips and (soft or prior.varies_in_row(hypothesis)):
            raise TrailwiseError(
                "Chips cannot be placed by goals, history or probabilities: use chips=False, or "
                "order=2 for back()."
            )
        parts = [part.bind(summary) for part in (hypothesis.parts() if soft else [hypothesis])]
        if soft and soft.by_target(summary.network):
            parts = [replace(part, reference=True, notes=(Note("groups_by_target"),)) for part in parts]
        return cls(parts, soft)

    @property
    def reference(self) -> bool:
        return any(part.reference for part in self.parts)


@dataclass(frozen=True, eq=False)
class _Fit:
    evidence: Evidence
    covered_steps: Floats  # a row for each of the candidate's parts
    notes: list[tuple[Note, ...]]

    @classmethod
    def of(cls, evidence: Evidence, *beliefs: Belief) -> _Fit:
        return cls(evidence, np.array([b.covered_steps for b in beliefs]), [b.notes for b in beliefs])


@dataclass(eq=False)
class _BlockModel:
    prior: Prior
    by_node: Observations

    def given(self, *more: Context) -> Observations:
        return in_contexts(self.by_node, self.prior.contexts(*more))

    def fit(self, candidate: Candidate) -> _Fit:
        prior, first = self.prior, candidate.parts[0]
        if not prior.by_row:
            return self._fit_all_rows(first)
        if first.hypothesis.is_uniform and not prior.chips and not candidate.soft_groups:
            return _Fit(
                evidence.chance(self.given(), prior.scale, prior.smoothing), np.array([[1.0, 0.0]]), [()]
            )
        return self._fit_each_row(candidate)

    def _fit_all_rows(self, bound: Bound) -> _Fit:
        prior, rows = self.prior, as_codes(np.flatnonzero(self.by_node.choices.sizes))
        belief = bound.belief(self.by_node.for_rows(rows))
        inputs.check_covers(bound.hypothesis, belief.covered_steps)  # or there is no weight to share out
        if prior.is_global:
            return _Fit.of(evidence.whole_network(belief, prior.scale, prior.smoothing), belief)
        if prior.chips:
            concentrations = evidence.matrix_concentrations(belief)
            return _Fit.of(Roulette(belief, concentrations, True, prior.smoothing, prior.seed), belief)
        return _Fit.of(evidence.matrix(belief, prior.smoothing), belief)

    def _fit_each_row(self, candidate: Candidate) -> _Fit:
        prior, contexts = self.prior, [c for part in candidate.parts for c in part.hypothesis.contexts]
        beliefs = [belief_of(part, self.given(*contexts)) for part in candidate.parts]
        chain = self.given(*(context for context in contexts if isinstance(context, Groups)))
        concentrations = evidence.row_concentrations(chain, prior.scale)
        if prior.chips:
            return _Fit.of(Roulette(beliefs[0], concentrations, False, prior.smoothing, prior.seed), *beliefs)
        if candidate.soft_groups is None and beliefs[0].observations is chain:
            return _Fit.of(evidence.local(chain, beliefs[0].edges, concentrations, prior.smoothing), *beliefs)
        if candidate.soft_groups is None:
            return _Fit.of(evidence.by_step(beliefs[0], chain, concentrations, prior.smoothing), *beliefs)
        # The sum over all ways to assign the steps to groups needs one belief a row.
        edges = [belief.mean_over(chain) for belief in beliefs]
        memberships = candidate.soft_groups.probabilities(chain.network)
        soft = SoftGroups.of(chain, memberships, edges, concentrations, prior.smoothing, prior.seed)
        return _Fit.of(soft, *beliefs)


@dataclass(frozen=True, eq=False)
class _Totals:
    """What a pass over some blocks gives, by candidate."""

    curves: dict[str, Floats]  # a row of log evidence and one of its variance, with a column for each k
    covered_steps: dict[str, Floats]
    notes: dict[str, list[tuple[Note, ...]]]
    widest: float  # the most possible targets that share one Dirichlet with some step

    @classmethod
    def merged(cls, some: list[_Totals]) -> _Totals:
        curves = {name: np.sum([one.curves[name] for one in some], axis=0) for name in some[0].curves}
        covered = {name: np.sum([one.covered_steps[name] for one in some], axis=0) for name in curves}
        return cls(curves, covered, some[0].notes, max(one.widest for one in some))


class Evidences:
    """The candidates' evidence on all blocks. The first pass works out `ks`, and later ones any others."""

    def __init__(
        self, blocks: Mapped[Observations], candidates: Mapping[str, Candidate], prior: Prior, ks: Floats
    ) -> None:
        self._candidates, self._ks = candidates, ks
        self._fits = blocks.map(partial(_fit_block, candidates, prior))
        self._first = self._pass(ks)
        self.widest = self._first.widest

    def __call__(self, ks: Floats) -> dict[str, Floats]:
        """For each candidate, a row of log evidence and one of standard errors."""
        if set(ks) <= set(self._ks):
            curves = {name: c[:, np.searchsorted(self._ks, ks)] for name, c in self._first.curves.items()}
        else:
            curves = self._pass(ks).curves
        return {name: np.array([values, np.sqrt(variances)]) for name, (values, variances) in curves.items()}

    def notes(self, name: str) -> list[Note]:
        parts = self._candidates[name].parts, self._first.notes[name], self._first.covered_steps[name]
        with inputs.about(f"Hypothesis {name!r}"):
            return [note for part in zip(*parts, strict=True) for note in inputs.belief_notes(*part)]

    def _pass(self, ks: Floats) -> _Totals:
        return self._fits.map(partial(_evaluate, ks)).reduce(_Totals.merged)


def _fit_block(
    candidates: Mapping[str, Candidate], prior: Prior, block: Observations
) -> tuple[dict[str, _Fit], float]:
    model, fits, sizes = _BlockModel(prior, block), {}, block.choices.sizes
    model.given()  # its errors are no hypothesis's fault
    for name, candidate in candidates.items():
        with inputs.about(f"Hypothesis {name!r}"):
            fits[name] = model.fit(candidate)
    return fits, float(sizes.sum() if prior.is_global else sizes[block.rows].max())


def _evaluate(ks: Floats, block: tuple[dict[str, _Fit], float]) -> _Totals:
    fits, widest = block
    curves = {name: np.array(fit.evidence(ks)) if len(ks) else np.empty((2, 0)) for name, fit in fits.items()}
    for curve in curves.values():
        curve[1] **= 2
    covered = {name: fit.covered_steps for name, fit in fits.items()}
    return _Totals(curves, covered, {name: fit.notes for name, fit in fits.items()}, widest)
