"""CompTrails: which network follows this hypothesis most?"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError, check_choice, check_positive, check_whole, counted, examples
from trailwise.core.runtime import working
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.methods import inputs
from trailwise.methods.adherence.question import Question, check_loops
from trailwise.methods.compare import metrics
from trailwise.methods.compare.between import Between, check_baseline
from trailwise.methods.compare.notes import merged
from trailwise.methods.compare.result import Comparison
from trailwise.methods.compare.runs import Metric, Plan, scores
from trailwise.methods.compare.sides import Side
from trailwise.methods.preview import worst_edges

MAX_RUNS = 1_000_000
MAX_NETWORKS = 1000


def compare(
    networks: inputs.Networks,
    hypotheses: inputs.Hypotheses,
    *,
    abstract: str | None = None,
    structure: str = "auto",
    sample: int | float | str | None = "auto",
    sampler: str = "auto",
    follow: str = "steps",
    sync_edges: bool = True,
    replace: bool = False,
    weight_rows: bool = False,
    metric: str | Callable[[Floats, Floats], float] = "js",
    k: float | None = None,
    runs: int = 1000,
    baseline: Hypothesis | str | None = None,
    loops: bool | str = "auto",
    unit: str | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Compare how closely several networks follow each hypothesis, by CompTrails' score and by adherence.

    Args:
        abstract: Score the network of this attribute's categories, with each belief collapsed to them.
        structure: The possible targets: all nodes ("none"), the "links", or the "observed" edges.
        sample: Nodes a run takes from every network: a count, a fraction of the smallest network, or None for
            all. "auto" is a tenth of the smallest, from 20 to 3,000.
        sampler: "random" or "snowball". "auto" is random if every network's density is at least 0.25.
        follow: Whether a snowball follows the "steps" or the "hypothesis".
        sync_edges: Draw as many steps from each network, row by row, as the poorest has.
        replace: Draw steps, and random nodes, with replacement, as the CompTrails paper does.
        weight_rows: Average the divergence over steps rather than rows.
        metric: "js" (lower is closer), "hyptrails" (higher is closer), or a function of a sample's counts and
            belief: two arrays with a row for each scored row and a column for each sampled node.
        k: The strength of belief for "hyptrails". By default the number of nodes sampled.
        baseline: What adherence counts as chance; uniform() by default.
        loops: False drops self-steps from both measures. "auto" drops them from adherence only.
        unit: The step column whose values are independent of each other, for the intervals.
    """
    nets, named = inputs.named_networks(networks), inputs.named_hypotheses(hypotheses)
    check_whole("The number of networks", len(nets), 2, MAX_NETWORKS)
    check_choice("sampler", sampler, ["auto", "random", "snowball"])
    check_choice("follow", follow, ["steps", "hypothesis"])
    structure, seed = inputs.resolve_structure(structure, nets, observed=True), inputs.resolve_seed(seed)
    runs = check_whole("runs", runs, 1, MAX_RUNS)
    if follow == "hypothesis" and (sampler == "random" or sample is None):
        raise TrailwiseError("follow='hypothesis' steers a snowball: use sampler='snowball', with a sample.")
    stays, linked = check_loops(loops) is not False, all(n.links is not None for n in nets.values())
    # Adherence within the observed edges would be circular.
    possible = structure if structure != "observed" else "links" if linked else "none"
    with working(threads, progress):
        sides: dict[Any, Side] = {}
        questions, staying = {}, {}
        for name, network in nets.items():
            with inputs.about(f"Network {name!r}"):
                questions[name] = Question.of(network, possible, baseline, loops, unit)
                scope = inputs.scope_of(network, structure, stays)
                sides[name] = Side.of(scope, named, abstract, structure == "observed", follow == "hypothesis")
                staying[name] = scope.staying
                check_baseline(questions[name], scope)
                if sync_edges and not replace and not sides[name].whole_counts:
                    raise TrailwiseError("Fractional counts need replace=True or sync_edges=False.")
        if sampler == "auto":
            dense = all(side.density >= 0.25 for side in sides.values())
            sampler = "random" if dense and follow == "steps" else "snowball"
        more, asked = [], k
        for size in (_sample_size(sample, sides), None):
            plan = Plan(size, sampler == "snowball", bool(sync_edges), bool(replace), runs, seed)
            if not sync_edges and all(map(plan.takes_all, sides.values())):  # nothing is left to chance
                plan = Plan(size, plan.snowball, False, plan.replace, 1, seed)
            score, k = _metric(metric, asked, bool(weight_rows), size or min(s.size for s in sides.values()))
            values = scores(list(sides.values()), plan, score)
            if size is None or sample != "auto" or follow != "steps" or np.isnan(values).mean() < 0.9:
                break
            more.append(
                f"Samples of {size:,} nodes rarely hold a step of each network, so all nodes are taken."
            )
        found = dict(zip(named, values, strict=True))
        table, pairs, empty = _tables(found, sides, plan)
        said = {name: [*nets[name].notes, *sides[name].notes] for name in nets}
        del sides, scope  # their beliefs are as large as the networks
        between = Between.of(questions, staying, named)

    notes = merged({name: [*said[name], *between.notes(name)] for name in nets})
    table, pairs = between.joined(table, pairs)
    if abstract is not None:
        more.append(f"The score is of the network of {abstract!r}; adherence is of the nodes' own steps.")
    options: dict[str, Any] = {"networks": list(nets), "abstract": abstract, "structure": structure}
    options |= {"sample": size, "sampler": sampler, "follow": follow, "sync_edges": plan.sync_edges}
    options |= {"replace": plan.replace, "weight_rows": bool(weight_rows)}
    options |= {"metric": metric if isinstance(metric, str) else "<function>", "k": k}
    options |= {"runs": plan.runs, "seed": seed} | between.settings()
    return Comparison(
        verdict=between.verdict(table, pairs, closer=0 if callable(metric) else -1 if metric == "js" else 1),
        table=table,
        runs=_runs(found, list(nets)),
        pairs=pairs,
        settings=inputs.settings_of("compare", named, **options),
        notes=(*notes, *between.stay_notes(), *more, *empty),
        files=inputs.files_of(nets.values(), named.values(), [q.baseline for q in questions.values()]),
        worst_residuals=partial(worst_edges, nets, named, structure, stays),
    )


def _sample_size(sample: object, sides: Mapping[Any, Side]) -> int | None:
    name = min(sides, key=lambda name: sides[name].size)
    smallest = sides[name].size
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


def _metric(metric: Any, k: float | None, weight_rows: bool, nodes: int) -> tuple[Metric, float | None]:
    if not callable(metric):
        check_choice("metric", metric, ["js", "hyptrails"])
    if k is not None and metric != "hyptrails":
        raise TrailwiseError(
            "k is the strength of belief of metric='hyptrails'. Choose that metric, or drop k."
        )
    if weight_rows and metric != "js":
        raise TrailwiseError("weight_rows weighs the rows of metric='js'. Choose that metric, or drop it.")
    if metric == "hyptrails":
        k = float(nodes) if k is None else 0.0 if k == 0 else check_positive("k", k)
        return partial(metrics.log_evidence, k=k), k
    if metric == "js":
        return partial(metrics.jensen_shannon, weight_rows=weight_rows), None
    return partial(metrics.custom, function=metric), None


def _tables(
    found: Mapping[str, Floats], sides: Mapping[Any, Side], plan: Plan
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The mean and spread of each network's runs, Cohen's d between them, and why any is left out."""
    rows, pairs, notes = [], [], []
    unscored: dict[Any, list[str]] = {name: [] for name in sides}
    if whole := [name for name, side in sides.items() if plan.takes_all(side)]:
        notes.append(f"Cohen's d is left out for {examples(whole, 5)}: every run takes the whole network.")
    for hypothesis, by_network in found.items():
        spread = {}
        for (name, side), values in zip(sides.items(), by_network, strict=True):
            kept = values[~np.isnan(values)]
            if len(kept) < len(values):
                fix = "" if len(kept) else " Sample more nodes, or all with sample=None."
                empty = counted(len(values) - len(kept), "run")
                unscored[name].append(f"{hypothesis}: Left out {empty} with no row to score.{fix}")
            spread[name] = (kept.mean(), kept.std(ddof=len(kept) > 1)) if len(kept) else (np.nan, np.nan)
            rows.append((name, hypothesis, *spread[name], side.beliefs[hypothesis].reference))
        for a, b in combinations(sides, 2):
            pooled = np.nan if a in whole or b in whole else np.hypot(spread[a][1], spread[b][1]) / np.sqrt(2)
            if pooled < 1e-12:
                notes.append(f"{hypothesis}: Cohen's d is left out where the runs do not vary.")
            pairs.append(
                (hypothesis, a, b, (spread[a][0] - spread[b][0]) / pooled if pooled >= 1e-12 else np.nan)
            )
    table = pd.DataFrame(rows, columns=["network", "hypothesis", "score", "score_sd", "reference"])
    return (
        table,
        pd.DataFrame(pairs, columns=["hypothesis", "a", "b", "cohens_d"]),
        [*merged(unscored), *dict.fromkeys(notes)],
    )


def _runs(found: Mapping[str, Floats], networks: list[Any]) -> pd.DataFrame:
    values = np.array(list(found.values()))
    hypothesis, network, run = np.nonzero(~np.isnan(values))
    names = pd.Series(networks).array.take(network), pd.Series(list(found)).array.take(hypothesis)
    return pd.DataFrame(
        {"network": names[0], "hypothesis": names[1], "run": run, "score": values[~np.isnan(values)]}
    )
