"""From a network and hypotheses to what the likelihood needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trailwise.core.arrays import Codes, Floats, Index, as_codes, as_floats
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.contexts import STEP
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.terms import Term, target_values
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.spells import TooManySpells
from trailwise.methods import inputs
from trailwise.methods.fit.by_step import alternatives_of
from trailwise.methods.fit.likelihood import Likelihood
from trailwise.methods.fit.sampling import sampled_alternatives


@dataclass(frozen=True, eq=False)
class Problem:
    """Coefficients are numbered as the `hypotheses` are: those of pairs, then those of the target alone."""

    observations: Observations
    hypotheses: dict[str, Hypothesis]
    terms: list[Term]
    pair_values: list[Weights]
    edge_values: Floats  # of the terms of pairs, at the observed edges
    rows: Codes  # those with steps
    likelihood: Likelihood
    weight: float  # of a count in the likelihood
    sampled: bool
    seed: int
    notes: list[Note]

    @classmethod
    def of(cls, observations: Observations, hypotheses: Mapping[str, Hypothesis], seed: int) -> Problem:
        """The observations must be complete cases, with the hypotheses' contexts."""
        ordered = dict(sorted(hypotheses.items(), key=lambda item: item[1].target_only))
        terms, notes = _terms(observations, ordered)
        pairs, size = sum(not h.target_only for h in ordered.values()), observations.choices.size
        values = [term.scorer(observations) for term in terms]
        features = np.array([target_values(x, size) for x in values[pairs:]]).reshape(-1, size)
        observations, edge_values = _with_values(observations, values[:pairs], list(ordered), notes)

        counts, possible = observations.counts, observations.choices.ones.value > 0
        rows = as_codes(np.flatnonzero(counts.lengths))
        weight = observations.count_weight
        exact = alternatives_of(observations.choices, rows, values[:pairs])
        if exact is None and STEP in observations.context:  # sampled targets would miss the few with a past
            raise TooManySpells(0.5)
        features[:, ~possible] = features[:, possible].mean(axis=1, keepdims=True)
        likelihood = Likelihood(
            exact or sampled_alternatives(observations, rows, values[:pairs], seed),
            weight * observations.row_totals[rows],
            weight * counts.column_sums(),
            weight * np.einsum("ke,e->k", edge_values, counts.values),
            features - features.mean(axis=1, keepdims=True),
            possible,
        )
        fields = values[:pairs], edge_values, rows, likelihood, weight, exact is None, seed, notes
        return cls(observations, ordered, terms, *fields)

    @cached_property
    def steps(self) -> float:
        """As the likelihood counts them."""
        return float(self.likelihood.steps.sum())

    def names(self, terms: Index) -> list[str]:
        return [list(self.hypotheses)[term] for term in terms.tolist()]

    def at_edges(self, by_row: Floats) -> Floats:
        """Values for `rows`, repeated for each of their edges."""
        return as_floats(np.repeat(by_row, self.observations.counts.lengths[self.rows]))


def _terms(observations: Observations, hypotheses: Mapping[str, Hypothesis]) -> tuple[list[Term], list[Note]]:
    terms, notes = [], list[Note]()
    for name, hypothesis in hypotheses.items():
        binding = Binding(observations)
        with inputs.about(f"Hypothesis {name!r}"):
            terms.append(hypothesis.term(binding))
            if binding.reference:
                raise TrailwiseError(
                    "It is made from the steps being fitted, so it would confirm itself. Leave it out: with "
                    "popularity=True, each node's own popularity is part of the model."
                )
        notes += [note.about(name) for note in binding.all_notes()]
    return terms, notes


def _with_values(
    observations: Observations, values: Sequence[Weights], names: Sequence[str], notes: list[Note]
) -> tuple[Observations, Floats]:
    """Only the edges at which every term has a value, and those values."""
    counts = observations.counts
    at_edges = np.empty((len(values), counts.size))
    for place, term in enumerate(values):
        at_edges[place] = term.on(counts)
    if np.isfinite(at_edges.sum()):
        return observations, at_edges
    known = np.isfinite(at_edges)
    for name, own in zip(names, known, strict=False):
        if not own.all():
            notes.append(Note("steps_without_distance", steps=counts.values[~own].sum()).about(name))
    if not (kept := np.asarray(known.all(axis=0))).any():
        raise TrailwiseError("No step has a value for every hypothesis. Check their tables and the links.")
    return replace(observations, counts=counts.select(kept)), np.ascontiguousarray(at_edges[:, kept])
