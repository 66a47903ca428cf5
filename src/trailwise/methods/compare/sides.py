"""A network ready to be sampled, with each belief abstracted and filtered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import CHUNK, Codes, Csr, Floats, Mask, offsets_of, ratio, sums_by
from trailwise.core.errors import TrailwiseError, counted
from trailwise.core.runtime import parallel, spans
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.scope import Scope
from trailwise.hypotheses.weights.base import Samples, Weights
from trailwise.hypotheses.weights.forms import Grouped, Listed
from trailwise.methods import inputs
from trailwise.network.abstraction import categories

MAX_FOLLOWED = 100_000_000  # pairs of nodes with weight, for a snowball that follows the hypothesis
MAX_CATEGORY_PAIRS = 100_000_000
MOST_KEPT = 5_000_000  # edges whose chances are worked out before any run


@dataclass(frozen=True, eq=False)
class Filtered:
    chances: Weights
    edges: Floats | None  # the chances at the side's edges, unless it has more than runs would look at
    unscored: Mask  # by node
    followed: Csr | None  # where a snowball goes, if not along the steps
    reference: bool


@dataclass(frozen=True, eq=False)
class Side:
    counts: Csr
    own: Codes  # the target that each node may not go to, or -1
    possible: Weights  # 1 at the possible targets
    beliefs: dict[str, Filtered]
    notes: list[str]

    @property
    def size(self) -> int:
        return self.counts.height

    @property
    def density(self) -> float:
        return self.counts.size / max(1, self.size * (self.size - int(self.own[0] >= 0)))

    @property
    def whole_counts(self) -> bool:
        values = self.counts.values
        return all((values[span] == np.floor(values[span])).all() for span in spans(len(values), CHUNK))

    @classmethod
    def of(
        cls,
        scope: Scope,
        hypotheses: Mapping[str, Hypothesis],
        abstract: str | None,
        observed: bool,
        follow: bool,
    ) -> Side:
        counts, own, support, notes = scope.counts, scope.own, scope.links, list(scope.notes)
        members = None if abstract is None else categories(scope.network, abstract)[0]
        if members is not None:
            counts, own, support = (
                _collapse(counts, members),
                np.full(members.width, -1, np.int32),
                support and _collapse(support, members),
            )
            known = members.lengths > 0
            if lost := scope.counts.values[~(known[scope.counts.rows] & known[scope.counts.columns])].sum():
                notes.append(
                    f"Abstraction dropped {counted(lost, 'step')} from or to a node without {abstract!r}."
                )
            if not counts.size:
                raise TrailwiseError(f"No step joins two nodes with {abstract!r}. Check the node table.")
        elif follow:
            scope = scope.for_rows(scope.node)
        support, beliefs = counts if observed else support, {}
        for name, hypothesis in hypotheses.items():
            with inputs.about(f"Hypothesis {name!r}"):
                if hypothesis.contexts:
                    raise TrailwiseError(
                        "compare samples edges, and cannot take a hypothesis that varies by step. "
                        "Use adherence on each network, or split the networks by group."
                    )
                belief, found = inputs.believe(hypothesis, scope)
                beliefs[name] = _filtered(belief, counts, members, observed, follow)
            notes += [f"{name}: {note}" for note in found]
            if rows := np.count_nonzero(beliefs[name].unscored & (counts.lengths > 0)):
                notes.append(f"{name}: Not scored, as it is silent there: {counted(rows, 'row')}.")
        possible = (
            Listed(support.with_values(np.ones(support.size)))
            if support
            else Grouped.toward(np.ones(counts.height))
        )
        return cls(counts, own, possible, beliefs, notes)


def _filtered(belief: Belief, counts: Csr, members: Csr | None, observed: bool, follow: bool) -> Filtered:
    listed: Csr | None = None
    if members is None:
        chances, silent = belief.chances, belief.silent
        edges = belief.edges if observed or counts.size <= MOST_KEPT else None
    else:
        flows = _flows(belief, members)
        listed = flows.with_values(flows.values / flows.row_sums()[flows.rows])
        chances, edges = Listed(listed), listed.at(counts.rows, counts.columns)
        silent = (
            sums_by(members.columns, (belief.scope.steps * ~belief.silent)[members.rows], members.width) == 0
        )
    if observed and edges is not None:
        listed = counts.with_values(ratio(edges, counts.row_sums(edges)[counts.rows]))
        chances, edges = Listed(listed), listed.values
    followed = None
    if follow and listed is not None:
        followed = listed.select((listed.values > 0) & ~silent[listed.rows])
    elif follow:
        followed = belief.matrix(belief.scope.node[~silent], MAX_FOLLOWED)
    return Filtered(chances, edges, silent & observed, followed, belief.reference)


def _collapse(matrix: Csr, members: Csr) -> Csr:
    spread = members.to_scipy()
    return Csr.from_matrix(spread.T @ matrix.to_scipy() @ spread)


def _flows(belief: Belief, members: Csr) -> Csr:
    """The steps that the belief expects from category to category."""
    from scipy.sparse import csr_array, hstack

    scope, rows, chances = belief.scope, belief.scope.rows, belief.chances
    if scope.links is not None:
        return _collapse(
            scope.links.with_values(chances.on(scope.links) * scope.steps[scope.links.rows]), members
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
        ask = Samples(
            asked, scope.own[asked], offsets, targets.columns, np.ones(targets.size), targets.offsets
        )
        return csr_array(sources @ (chances.totals(ask).reshape(count, -1) * scope.steps[rows]).T)

    pieces = parallel(into, spans(members.width, max(1, 2**20 // len(rows))), "Abstracting")
    return Csr.from_matrix(hstack(list(pieces)))
