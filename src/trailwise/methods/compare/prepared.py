"""A network ready to be sampled, with each belief abstracted, or confined to the observed edges, if asked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, offsets_of, ratio, sums_by
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.core.runtime import parallel, spans
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.weights.base import Samples, Weights
from trailwise.hypotheses.weights.forms import Grouped, Listed
from trailwise.methods import inputs
from trailwise.network.abstraction import categories

MAX_FOLLOWED = 100_000_000  # pairs of nodes with weight, for a snowball that follows the hypothesis
MAX_CATEGORY_PAIRS = 100_000_000
MOST_KEPT = 5_000_000  # edges whose probabilities are worked out before any run


@dataclass(frozen=True, eq=False)
class PreparedBelief:
    probabilities: Weights
    edges: (
        Floats | None
    )  # the probabilities at the network's edges, unless it has more than runs would look at
    unscored: Mask  # by node
    followed: Csr | None  # where a snowball goes, if not along the steps
    reference: bool


@dataclass(frozen=True, eq=False)
class Prepared:
    counts: Csr
    excluded: Codes  # the target that each node may not go to, or -1
    possible: Weights  # 1 at the possible targets
    beliefs: dict[str, PreparedBelief]
    notes: list[Note]

    @property
    def size(self) -> int:
        return self.counts.height

    @property
    def density(self) -> float:
        return self.counts.size / max(1, self.size * (self.size - int(self.excluded[0] >= 0)))

    @classmethod
    def of(
        cls,
        observations: Observations,
        hypotheses: Mapping[str, Hypothesis],
        abstract: str | None,
        observed: bool,
        follow: bool,
    ) -> Prepared:
        counts, excluded, support, notes = (
            observations.counts,
            observations.choices.excluded,
            observations.choices.links,
            list(observations.notes),
        )
        members = None if abstract is None else categories(observations.network, abstract)[0]
        if members is not None:
            counts, support = _collapse(counts, members), support and _collapse(support, members)
            excluded = np.full(members.width, -1, np.int32)
            known = members.lengths > 0
            if lost := observations.counts.values[
                ~(known[observations.counts.rows] & known[observations.counts.columns])
            ].sum():
                notes.append(Note("abstraction_dropped", steps=lost, attribute=abstract))
            if not counts.size:
                raise TrailwiseError(f"No step joins two nodes with {abstract!r}. Check the node table.")
        elif follow:
            observations = observations.for_rows(observations.choices.sources)
        support, beliefs = counts if observed else support, {}
        for name, hypothesis in hypotheses.items():
            with inputs.about(f"Hypothesis {name!r}"):
                bound = hypothesis.bind(observations)
                belief, found = inputs.believe(bound, observations)
                beliefs[name] = _prepared_belief(belief, bound.reference, counts, members, observed, follow)
            notes += [note.about(name) for note in found]
            if rows := np.count_nonzero(beliefs[name].unscored & (counts.lengths > 0)):
                notes.append(Note("rows_not_scored", rows=rows).about(name))
        possible = (
            Listed(support.with_values(np.ones(support.size)))
            if support
            else Grouped.toward(np.ones(counts.height))
        )
        return cls(counts, excluded, possible, beliefs, notes)


def _prepared_belief(
    belief: Belief, reference: bool, counts: Csr, members: Csr | None, observed: bool, follow: bool
) -> PreparedBelief:
    listed: Csr | None = None
    if members is None:
        probabilities, zero_weight = belief.probabilities, belief.zero_weight
        edges = belief.edges if observed or counts.size <= MOST_KEPT else None
    else:
        flows = _flows(belief, members)
        listed = flows.with_values(flows.values / flows.row_sums()[flows.rows])
        probabilities, edges = Listed(listed), listed.at(counts.rows, counts.columns)
        zero_weight = (
            sums_by(
                members.columns,
                (belief.observations.row_totals * ~belief.zero_weight)[members.rows],
                members.width,
            )
            == 0
        )
    if observed and edges is not None:
        listed = counts.with_values(ratio(edges, counts.row_sums(edges)[counts.rows]))
        probabilities, edges = Listed(listed), listed.values
    followed = None
    if follow and listed is not None:
        followed = listed.select((listed.values > 0) & ~zero_weight[listed.rows])
    elif follow:
        followed = belief.matrix(belief.choices.sources[~zero_weight], MAX_FOLLOWED)
    return PreparedBelief(probabilities, edges, zero_weight & observed, followed, reference)


def _collapse(matrix: Csr, members: Csr) -> Csr:
    spread = members.to_scipy()
    return Csr.from_matrix(spread.T @ matrix.to_scipy() @ spread)


def _flows(belief: Belief, members: Csr) -> Csr:
    """The steps that the belief expects from category to category."""
    from scipy.sparse import csr_array, hstack

    observations, rows, probabilities = belief.observations, belief.observations.rows, belief.probabilities
    if observations.choices.links is not None:
        return _collapse(
            observations.choices.links.with_values(
                probabilities.on(observations.choices.links)
                * observations.row_totals[observations.choices.links.rows]
            ),
            members,
        )
    if members.width**2 > MAX_CATEGORY_PAIRS:
        raise TrailwiseError(
            f"Abstracting a belief to {members.width:,} categories needs all their pairs; the limit is "
            f"{MAX_CATEGORY_PAIRS:,}. Abstract the networks themselves, and state the hypothesis about "
            "categories."
        )
    holders, sources = members.transpose(), members.take(rows).to_scipy().T

    def into(span: slice) -> csr_array:  # each category is a sample of targets
        count, targets = span.stop - span.start, holders.take(np.arange(span.start, span.stop))
        asked, offsets = np.tile(rows, count), offsets_of(np.full(count, len(rows)))
        samples = Samples(
            asked,
            observations.choices.excluded[asked],
            offsets,
            targets.columns,
            np.ones(targets.size),
            targets.offsets,
        )
        return csr_array(
            sources @ (probabilities.totals(samples).reshape(count, -1) * observations.row_totals[rows]).T
        )

    pieces = parallel(into, spans(members.width, max(1, 2**20 // len(rows))), "Abstracting")
    return Csr.from_matrix(hstack(list(pieces)))
