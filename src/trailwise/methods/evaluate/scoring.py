"""One fold: every model and its rivals, fitted to the training steps and scored on the test steps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from trailwise.core.arrays import Codes, Floats, ratio
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.rivals import CHANCE
from trailwise.methods import inputs
from trailwise.methods.fit.half_lives import with_half_lives
from trailwise.methods.fit.history import Corrected
from trailwise.methods.fit.network_fit import estimate, selected_steps
from trailwise.methods.specification import Selection
from trailwise.network.network import Network
from trailwise.stats.dirichlet import likeliest_concentration
from trailwise.stats.units import UnitSums, Variable, sums_by_unit

_MOST_CELLS = 20_000_000  # for the hit rate, which needs each row's likeliest target


@dataclass(frozen=True, eq=False)
class Scores:
    """Sums over the test steps, with an entry for each of the `names`. They add up over folds."""

    names: list[str]
    bits: UnitSums  # and a last variable of ones
    common: Floats  # the sum of min(observed, expected) over the edges
    hits: Floats
    hit_steps: float
    unscored: float  # steps that some model rules out
    notes: list[Note]

    def __add__(self, other: Scores) -> Scores:
        return replace(
            self,
            bits=self.bits + other.bits,
            common=self.common + other.common,
            hits=self.hits + other.hits,
            hit_steps=self.hit_steps + other.hit_steps,
            unscored=self.unscored + other.unscored,
        )


@dataclass(frozen=True, eq=False)
class Scorer:
    models: Mapping[str, Mapping[str, Hypothesis]]
    links: bool
    selection: Selection  # the same for all models
    popularity: bool
    unit: str
    seed: int

    def __call__(self, training: Network, test: Network) -> Scores:
        fitted, notes = self._fitted(training)
        seen, scored = (
            selected_steps(network, self.links, self.selection)[0] for network in (training, test)
        )
        memory, taken = seen.by_node(), scored.by_node()
        counts, rows = scored.counts, _rows_for_hits(scored, self.seed)
        sources = scored.choices.sources
        probabilities, common, hits = [], [], []
        for hypothesis in fitted.values():
            belief = hypothesis.belief(scored)
            chain = _Chain(
                memory, likeliest_concentration(memory.counts, hypothesis.belief(seen).mean_over(memory))
            )
            probabilities += [belief.edges, chain.at(sources[counts.rows], counts.columns, belief.edges)]
            mean, edges = belief.mean_over(taken), taken.counts
            for p in (mean, chain.at(edges.rows, edges.columns, mean)):
                common.append(np.minimum(p * taken.row_totals[edges.rows], edges.values).sum())
            hits += _hits(belief, chain, rows)
        possible = np.all([p > 0 for p in probabilities], axis=0)
        bits = [-np.log2(p, where=possible, out=np.zeros(counts.size)) for p in probabilities]
        sums = sums_by_unit(scored, self.unit, [Variable(x, by_edge=True) for x in (*bits, possible)])
        names = [name for own in fitted for name in (own, chain_name(own))]
        steps = float(scored.row_totals[rows].sum()), float(counts.values[~possible].sum())
        return Scores(names, sums, np.array(common), np.array(hits), *steps, notes)

    def _fitted(self, training: Network) -> tuple[dict[str, Hypothesis], list[Note]]:
        fitted, notes = dict[str, Hypothesis](), list[Note]()
        for name, hypotheses in {**self.models, "popularity": {}}.items():
            with inputs.about(f"Model {name!r}"):
                if any(part.is_fitted for h in hypotheses.values() for part in h.walk()):
                    raise TrailwiseError("A fitted model may have seen the test steps. Give its hypotheses.")
                popular = self.popularity or not hypotheses
                estimates = estimate(
                    replace(training, unfiltered_counts=None),
                    with_half_lives(hypotheses, [training], self.links, self.selection.loops, popular),
                    self.links,
                    self.selection,
                    popular,
                    self.seed,
                )
                model = Corrected.of(estimates)
            fitted[name] = model.hypothesis(None)
            notes += [note.about(name) for note in (*estimates.notes, *model.notes)]
        return fitted | {"chance": CHANCE}, notes


def chain_name(prior: str) -> str:
    return "Markov chain" if prior == "chance" else f"chain with {prior}"


@dataclass(frozen=True, eq=False)
class _Chain:
    """(t_ij + c p_ij) / (n_i + c), from the training counts t and a model's p."""

    training: Observations  # by node
    concentration: float

    def at(self, sources: Codes, targets: Codes, prior: Floats) -> Floats:
        numerators = self.training.counts.at(sources, targets) + self.concentration * prior
        return np.asarray(numerators / (self.training.row_totals[sources] + self.concentration))


def _rows_for_hits(scored: Observations, seed: int) -> Codes:
    rows = np.random.default_rng([seed, 3]).permutation(scored.rows)
    return scored.leading_rows(rows, _MOST_CELLS)


def _hits(belief: Belief, chain: _Chain, rows: Codes) -> list[float]:
    """The steps that take the likeliest target, under the belief and its chain. Ties share the credit."""
    hits, counts = [0.0, 0.0], belief.observations.counts
    for found, cells in belief.blocks(rows):
        taken = counts.take(found).on(cells)
        remembered = (
            chain.training.counts.take(belief.choices.sources[found]).on(cells)
            + chain.concentration * cells.values
        )
        filled = cells.lengths > 0
        for place, values in enumerate((cells.values, remembered)):
            highest = np.maximum.reduceat(values, cells.offsets[:-1][filled])
            best = values >= np.repeat(highest * (1 - 1e-9), cells.lengths[filled])
            hits[place] += ratio(cells.row_sums(taken * best), cells.row_sums(best.astype(float))).sum()
    return hits
