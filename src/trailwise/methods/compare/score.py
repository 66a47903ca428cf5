"""CompTrails' score: its options, its runs, and their tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats, is_whole
from trailwise.core.errors import TrailwiseError, check_choice, check_positive, check_whole, counted
from trailwise.core.notes import Note, across_networks
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.rivals import CHANCE
from trailwise.methods import inputs
from trailwise.methods.blocks import observations_of
from trailwise.methods.compare import metrics
from trailwise.methods.compare.prepared import Prepared
from trailwise.methods.compare.runs import Metric, Plan, scores
from trailwise.network.network import Network

MAX_RUNS = 1_000_000
_DENSE = 0.25  # from this density up, random nodes have enough edges among them

Sampler = Literal["auto", "random", "snowball"]
Follow = Literal["steps", "hypothesis"]
MetricName = Literal["js", "hyptrails"]


@dataclass(frozen=True)
class ScoreOptions:
    """As `compare` documents them."""

    abstract: str | None
    structure: str
    sample: int | float | str | None
    sampler: Sampler
    follow: Follow
    sync_edges: bool
    replace: bool
    weight_rows: bool
    metric: MetricName | Callable[[Floats, Floats], float]
    k: float | None
    runs: int
    seed: int

    def __post_init__(self) -> None:
        check_choice("sampler", self.sampler, get_args(Sampler))
        check_choice("follow", self.follow, get_args(Follow))
        check_whole("runs", self.runs, 1, MAX_RUNS)
        if self.follow == "hypothesis" and (self.sampler == "random" or self.sample is None):
            raise TrailwiseError(
                "follow='hypothesis' steers a snowball: use sampler='snowball', with a sample."
            )
        if not callable(self.metric):
            check_choice("metric", self.metric, get_args(MetricName))
        if self.k is not None and self.metric != "hyptrails":
            raise TrailwiseError(
                "k is the strength of belief of metric='hyptrails'. Choose that metric, or drop k."
            )
        if self.k not in (None, 0):
            check_positive("k", self.k)
        if self.weight_rows and self.metric != "js":
            raise TrailwiseError(
                "weight_rows weighs the rows of metric='js'. Choose that metric, or drop it."
            )

    def resolved(self, networks: Mapping[Any, Prepared]) -> ScoreOptions:
        """With every "auto" settled."""
        sampler, size = self.sampler, _sample_size(self.sample, networks)
        if sampler == "auto":
            dense = all(network.density >= _DENSE for network in networks.values())
            sampler = "random" if dense and self.follow == "steps" else "snowball"
        options = replace(self, sample=size, sampler=sampler, runs=int(self.runs))
        if self.metric == "hyptrails":
            nodes = size or min(network.size for network in networks.values())
            options = replace(options, k=float(nodes if self.k is None else self.k))
        if not self.sync_edges and all(map(options.plan.takes_all, networks.values())):
            options = replace(options, runs=1)  # nothing is left to chance
        return options

    @property
    def plan(self) -> Plan:
        assert self.sample is None or isinstance(self.sample, int)
        return Plan(
            self.sample, self.sampler == "snowball", self.sync_edges, self.replace, self.runs, self.seed
        )

    @property
    def function(self) -> Metric:
        if callable(self.metric):
            return partial(metrics.custom, function=self.metric)
        if self.metric == "js":
            return partial(metrics.jensen_shannon, weight_rows=self.weight_rows)
        return partial(metrics.log_evidence, k=self.k or 0.0)

    @property
    def closer(self) -> int:
        """1 if a higher score is closer to the hypothesis, -1 if a lower is, and 0 if that is not known."""
        if callable(self.metric):
            return 0
        return -1 if self.metric == "js" else 1

    def settings(self) -> dict[str, Any]:
        return vars(self) | {"metric": "<function>" if callable(self.metric) else self.metric}


@dataclass(frozen=True, eq=False)
class Scores:
    """It does not keep the beliefs, which are as large as the networks."""

    options: ScoreOptions  # as resolved
    table: pd.DataFrame
    pairs: pd.DataFrame
    runs: pd.DataFrame
    self_step_shares: dict[Any, float]
    network_notes: dict[Any, list[Note]]
    notes: list[Note]

    @classmethod
    def of(
        cls,
        networks: Mapping[Any, Network],
        hypotheses: Mapping[str, Hypothesis],
        asked: ScoreOptions,
        loops: bool,
    ) -> Scores:
        prepared, self_steps = {}, {}
        # The score samples edges, which have no past. Chance holds the place of what varies by step.
        by_step = [name for name, hypothesis in hypotheses.items() if hypothesis.contexts]
        hypotheses = {**hypotheses, **dict.fromkeys(by_step, CHANCE)}
        for name, network in networks.items():
            with inputs.about(f"Network {name!r}"):
                observations = observations_of(network, asked.structure == "links", loops)
                self_steps[name] = observations.self_step_share
                observed, follow = asked.structure == "observed", asked.follow == "hypothesis"
                prepared[name] = Prepared.of(observations, hypotheses, asked.abstract, observed, follow)

        notes = []
        whole = all(is_whole(network.counts.values) for network in prepared.values())
        if asked.sync_edges and not asked.replace and not whole:
            notes.append(Note("fractional_counts_unsynchronised"))
            asked = replace(asked, sync_edges=False)
        options = asked.resolved(prepared)
        values = scores(list(prepared.values()), options.plan, options.function)
        if asked.sample == "auto" and asked.follow == "steps" and np.isnan(values).mean() >= 0.9:
            notes.append(Note("all_nodes_taken", nodes=options.sample))
            options = replace(asked, sample=None).resolved(prepared)
            values = scores(list(prepared.values()), options.plan, options.function)
        if asked.abstract is not None:
            notes.append(Note("score_is_abstracted", attribute=asked.abstract))

        found = dict(zip(hypotheses, values, strict=True))
        table, pairs, empty_cells = _tables(found, prepared, options.plan)
        if by_step:
            table.loc[table["hypothesis"].isin(by_step), ["score", "score_sd"]] = np.nan
            pairs.loc[pairs["hypothesis"].isin(by_step), "cohens_d"] = np.nan
            found |= {name: np.nan * found[name] for name in by_step}
            notes.append(Note("no_score_by_step").about(*by_step))
        network_notes = {name: network.notes for name, network in prepared.items()}
        return cls(
            options,
            table,
            pairs,
            _runs(found, list(networks)),
            self_steps,
            network_notes,
            notes + empty_cells,
        )


def _sample_size(sample: object, networks: Mapping[Any, Prepared]) -> int | None:
    name = min(networks, key=lambda name: networks[name].size)
    smallest = networks[name].size
    if sample is None:
        return None
    if isinstance(sample, str) and sample == "auto":
        return min(smallest, max(20, min(3000, round(smallest / 10))))
    if isinstance(sample, Real) and not isinstance(sample, Integral) and 0 < float(sample) <= 1:
        return min(smallest, max(2, round(float(sample) * smallest)))
    if not isinstance(sample, Real) or float(sample) % 1 or not min(2, smallest) <= float(sample) <= smallest:
        raise TrailwiseError(
            f"sample is {sample!r}, but the smallest network, {name!r}, has {counted(smallest, 'node')}. "
            f"Give a count from 2 to {smallest:,}, a fraction up to 1.0, 'auto', or None for no sampling."
        )
    return int(float(sample))


def _tables(
    found: Mapping[str, Floats], networks: Mapping[Any, Prepared], plan: Plan
) -> tuple[pd.DataFrame, pd.DataFrame, list[Note]]:
    """The mean and spread of each network's runs, Cohen's d between them, and why any is left out."""
    rows, pairs, notes = [], [], []
    unscored: dict[Any, list[Note]] = {name: [] for name in networks}
    if whole := [name for name, network in networks.items() if plan.takes_all(network)]:
        notes.append(Note("no_cohens_d_whole", networks=whole))
    for hypothesis, by_network in found.items():
        moments = {}
        for (name, network), values in zip(networks.items(), by_network, strict=True):
            kept = values[~np.isnan(values)]
            if not len(kept):
                unscored[name].append(Note("all_runs_empty", runs=len(values)).about(hypothesis))
            elif len(kept) < len(values):
                unscored[name].append(Note("empty_runs", runs=len(values) - len(kept)).about(hypothesis))
            moments[name] = (kept.mean(), kept.std(ddof=len(kept) > 1)) if len(kept) else (np.nan, np.nan)
            rows.append((name, hypothesis, *moments[name], network.beliefs[hypothesis].reference))
        for a, b in combinations(networks, 2):
            pooled = (
                np.nan if a in whole or b in whole else np.hypot(moments[a][1], moments[b][1]) / np.sqrt(2)
            )
            if pooled < 1e-12:
                notes.append(Note("no_cohens_d_constant").about(hypothesis))
            pairs.append(
                (hypothesis, a, b, (moments[a][0] - moments[b][0]) / pooled if pooled >= 1e-12 else np.nan)
            )
    table = pd.DataFrame(rows, columns=["network", "hypothesis", "score", "score_sd", "reference"])
    return (
        table,
        pd.DataFrame(pairs, columns=["hypothesis", "a", "b", "cohens_d"]),
        [*across_networks(unscored), *dict.fromkeys(notes)],
    )


def _runs(found: Mapping[str, Floats], networks: list[Any]) -> pd.DataFrame:
    values = np.array(list(found.values()))
    hypothesis, network, run = np.nonzero(~np.isnan(values))
    names = pd.Series(networks).array.take(network), pd.Series(list(found)).array.take(hypothesis)
    return pd.DataFrame(
        {"network": names[0], "hypothesis": names[1], "run": run, "score": values[~np.isnan(values)]}
    )
