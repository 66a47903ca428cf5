"""A fitted model as a hypothesis: w(i, j) = popularity_j exp(sum of coefficient * term)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, Floats, Index, as_codes
from trailwise.core.notes import Note
from trailwise.core.runtime import spans
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.terms import Scorer, target_values
from trailwise.hypotheses.weights.algebra import product
from trailwise.hypotheses.weights.base import Samples, Weights, classes_of, joint_classes
from trailwise.hypotheses.weights.forms import Grouped
from trailwise.hypotheses.weights.spells import Timed, classes_without_past, layers_of, totals_in_pieces
from trailwise.network.labels import locate
from trailwise.network.network import Network

_SAFE_LOG = 300.0  # weights within exp(+-this) can be multiplied and summed
_MOST_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Arrivals:
    """By node, the steps to it from others: in a network, and before any `where` or `split` made that."""

    own: Floats
    unfiltered: Floats

    @classmethod
    def of(cls, network: Network) -> Arrivals:
        def arrivals(counts: Csr) -> Floats:
            nodes = np.arange(network.size, dtype=np.int32)
            return counts.column_sums() - counts.at(nodes, nodes)

        own = arrivals(network.counts)
        return cls(own, own if network.unfiltered_counts is None else arrivals(network.unfiltered_counts))

    def overlap(self, other: Arrivals, codes: Codes) -> bool:
        """Whether the two share steps, where `codes` places the other's nodes among these.

        They do if they are parts of one network, and have more steps together than it has.
        """
        if not np.allclose(np.append(self.unfiltered, 0)[codes], other.unfiltered, rtol=1e-9, atol=1e-9):
            return False
        return bool((np.append(self.own, 0)[codes] + other.own > other.unfiltered * (1 + 1e-9) + 1e-9).any())


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Hypothesis):
    terms: tuple[tuple[float, Hypothesis], ...]
    labels: pa.Array
    log_popularity: Floats  # of each of those nodes, beyond what the terms give it
    loops: bool  # whether it was fitted with self-steps
    training: Arrivals | None
    is_fitted = True

    def parts(self) -> tuple[Hypothesis, ...]:
        return tuple(part for _, part in self.terms)

    def learn(self, to: Binding) -> Scorer:
        network = to.network
        same_nodes = network.labels.equals(self.labels)
        codes = np.arange(network.size, dtype=np.int32) if same_nodes else locate(network.labels, self.labels)
        if self.log_popularity.any() and (unknown := np.count_nonzero(codes < 0)):
            to.notes.append(Note("nodes_not_fitted", nodes=unknown))
        if self.training and self.training.overlap(Arrivals.of(network), codes):
            to.reference = True
        popularity = np.append(self.log_popularity, 0.0)[codes]
        for name in self.attributes:
            if (attribute := network.find_attribute(name)) is not None:
                popularity[~attribute.known] = -np.inf
        terms = [(coefficient, part.target_only, part.term(to).scorer) for coefficient, part in self.terms]

        def score(scored: Observations) -> Weights:
            logs = popularity + sum(
                b * target_values(f(scored), network.size) for b, alone, f in terms if alone
            )
            by_target = np.nan_to_num(np.exp(logs - np.nanmax(logs)))
            weights: Weights = Grouped.toward(by_target).lift(scored.choices.sources)
            if pairs := [(coefficient, scorer(scored)) for coefficient, alone, scorer in terms if not alone]:
                weights = product(
                    _LogLinear(pairs, scored.choices if scored.context else None).shifted_for(scored), weights
                )
            return (
                _WithoutLoops(weights, scored.choices.sources)
                if scored.choices.loops > self.loops
                else weights
            )

        return score

    def __repr__(self) -> str:
        return f"<fit of {', '.join(repr(part) for part in self.parts()) or 'popularity'}>"


@dataclass(frozen=True, eq=False)
class _LogLinear(Weights):
    terms: Sequence[tuple[float, Weights]]
    in_context: ChoiceSets | None = None  # if the rows are not the nodes
    shifts: Floats | None = None  # by row, taken off the logarithms

    @property
    def direct_totals(self) -> bool:  # type: ignore[override]
        return bool(self.in_context) and self.shifts is None and any(x.sparse for _, x in self.terms)

    def totals(self, samples: Samples) -> Floats:
        if not self.direct_totals:
            return super().totals(samples)
        past = next((x for _, x in self.terms if isinstance(x, Timed)), None)
        return totals_in_pieces(self._corrected_totals, samples, past)

    def _corrected_totals(self, samples: Samples) -> Floats:
        """The totals without the sparse terms, which many rows share, and what those terms add."""
        assert self.in_context
        beta, terms = np.array([b for b, _ in self.terms]), [x for _, x in self.terms]
        classes = classes_without_past(terms, samples.rows, samples.sample_of)[0]
        layers = layers_of(terms, samples, classes)
        firsts, base_of = np.unique(classes_of(classes, samples.excluded), True, True)[1:]
        base = [(b, x) for b, x in self.terms if not x.sparse] or [(0.0, self.in_context.ones)]
        totals = _LogLinear(base).totals(samples.of_rows(firsts))[base_of]
        for layer in layers:
            totals += layer.spells.forward(layer.weights(beta)[1] * layer.spells.mass)
        return totals

    def logs(self, rows: Index, targets: Index) -> Floats:
        return np.asarray(sum(coefficient * x.at(rows, targets) for coefficient, x in self.terms))

    def at(self, rows: Index, targets: Index) -> Floats:
        logs = self.logs(rows, targets)
        if self.shifts is not None:  # only an impossible target can lie above its row's shift
            logs = np.minimum(logs - self.shifts[rows], _SAFE_LOG)
        return np.fmax(np.exp(logs, out=logs), 0.0, out=logs)  # fmax turns a missing value's NaN into 0

    def shifted_for(self, scored: Observations) -> _LogLinear:
        """So that the weights of a remote node do not all underflow, which would make its belief uniform."""
        counts, choices = scored.counts, scored.choices
        extreme = counts.rows[np.abs(self.logs(counts.rows, counts.columns)) > _SAFE_LOG]
        unused = scored.rows[counts.lengths[scored.rows] == 0]  # as in a prediction or a walk
        if len(unused) * choices.size <= _MOST_CELLS:
            extreme = np.append(extreme, unused)
        if not len(rows := as_codes(np.unique(extreme))):
            return self
        shifts, nodes = np.zeros(choices.height), np.arange(choices.size, dtype=np.int32)
        for span in spans(len(rows), max(1, 2**20 // choices.size)):
            some = rows[span, None]
            possible = (nodes != choices.excluded[some]) & (choices.ones.value > 0)
            if choices.links is not None:
                possible &= choices.links.at(choices.sources[some], nodes[None, :]) > 0
            shifts[rows[span]] = np.fmax.reduce(
                np.where(possible, self.logs(some, nodes[None, :]), -np.inf), axis=1
            )
        needed = np.isfinite(shifts) & (np.abs(shifts) > 30)
        return replace(self, shifts=np.where(needed, shifts, 0)) if needed.any() else self

    def row_classes(self) -> Index | None:
        shifts = [] if self.shifts is None else [self.shifts]
        return joint_classes([*(x.row_classes() for _, x in self.terms), *shifts])

    def target_classes(self) -> Index | None:
        return joint_classes(x.target_classes() for _, x in self.terms)


@dataclass(frozen=True, eq=False)
class _WithoutLoops(Weights):
    """A model that was fitted to moves alone says nothing in favour of staying."""

    inner: Weights
    sources: Codes

    def at(self, rows: Index, targets: Index) -> Floats:
        return np.where(self.sources[rows] == targets, 0.0, self.inner.at(rows, targets))

    def totals(self, samples: Samples) -> Floats:
        return self.inner.totals(replace(samples, excluded=self.sources[samples.rows]))
