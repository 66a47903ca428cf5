"""HypTrails: which hypothesis explains this network best?"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError, check_choice, check_positive, check_whole
from trailwise.core.runtime import working
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.recipes.basic import self_loop, uniform
from trailwise.hypotheses.recipes.by_step import mixed
from trailwise.methods import inputs
from trailwise.methods.preview import worst_edges
from trailwise.methods.rank import standings
from trailwise.methods.rank.model import Model
from trailwise.methods.rank.result import Ranking
from trailwise.network.network import Network, check_network

MAX_ORDER = 20
MAX_KS = 1000
MAX_K = 1e100


def rank(
    network: Network,
    hypotheses: inputs.Hypotheses,
    *,
    k: float | Iterable[float] | None = None,
    scale: str = "row",
    smoothing: float = 1,
    chips: bool = False,
    structure: str = "auto",
    model: str = "local",
    order: int = 1,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Ranking:
    """Rank hypotheses by the evidence of the steps under each, as belief in it grows.

    Args:
        k: The strengths of belief. By default 0, 1, 3, 10, ... until the curves have turned or flattened.
            `inf` gives the likelihood.
        scale: What k counts: pseudo-counts a "row", a "cell" of each row, or a cell shared over the "matrix".
        smoothing: The pseudo-count that every possible target has to begin with.
        chips: Place whole pseudo-counts, by trial roulette.
        structure: The possible targets: all nodes ("none") or the "links". "auto" takes any links.
        model: "local" has a Dirichlet for each row, and "global" one for the whole network (JANUS).
        order: How many of the last nodes a step depends on.
        seed: For ties between chips, and for groups given as probabilities.
    """
    with working(threads, progress):
        return ranking(Model, network, hypotheses, k, scale, smoothing, chips, structure, model, order, seed)


def ranking(
    make_model: Callable[..., Model],
    network: Network,
    hypotheses: inputs.Hypotheses,
    k: float | Iterable[float] | None,
    scale: str,
    smoothing: float,
    chips: bool,
    structure: str,
    model: str,
    order: int,
    seed: int | None,
) -> Ranking:
    """`rank`, with the evidence left to a model that may work it out elsewhere."""
    named, network, ks = inputs.named_hypotheses(hypotheses), check_network(network), _grid(k)
    check_choice("scale", scale, ["row", "cell", "matrix"])
    check_choice("model", model, ["local", "global"])
    structure, seed = inputs.resolve_structure(structure, {"": network}), inputs.resolve_seed(seed)
    smoothing, order = check_positive("smoothing", smoothing), check_whole("order", order, 1, MAX_ORDER)
    scope = inputs.scope_of(network, structure)
    fitter = make_model(scope, scale, smoothing, bool(chips), model == "global", order, seed)
    fitter.check()
    notes = [*network.notes, *scope.notes, *_add_rivals(named, fitter)]
    chance = {name: _chance(hypothesis) for name, hypothesis in named.items()}
    fits = fitter.fit_all({**named, **dict(chance.values())}, ks)

    def evaluate(ks: Floats) -> standings.Curves:
        return {name: np.array(fit.evidence(ks)) for name, fit in fits.items()}

    outweighs = smoothing * (fitter.widest() if scale == "row" else 1)
    ks, curves = standings.grow_grid(evaluate, outweighs) if ks is None else (ks, evaluate(ks))
    against = {name: curves[chance[name][0]] for name in named}
    curves = {name: curves[name] for name in named}
    references = {name for name in named if fits[name].reference}
    notes += [f"{name}: {note}" for name in named for note in dict.fromkeys(fits[name].notes)]
    notes += [
        f"{n}: It rules out some steps, so its likelihood is 0."
        for n in named
        if np.isinf(curves[n][0]).any()
    ]
    found = standings.standings(curves, against, references, ks)
    values, errors = np.hstack(list(curves.values()))
    table = {
        "hypothesis": [name for name in named for _ in ks],
        "k": np.tile(ks, len(named)),
        "log_evidence": values,
        "log_bayes_factor": values - np.hstack(list(against.values()))[0],
        "se": errors,
        "reference": np.repeat([name in references for name in named], len(ks)),
    }
    options = {"k": ks.tolist(), "scale": scale, "smoothing": smoothing, "chips": bool(chips)}
    options |= {"structure": structure, "loops": scope.loops, "model": model, "order": order, "seed": seed}
    return Ranking(
        verdict=standings.verdict(found),
        table=pd.DataFrame(table, copy=False),
        summary=standings.summary(found),
        order=standings.partial_order({x.hypothesis: curves[x.hypothesis] for x in found if not x.reference}),
        settings=inputs.settings_of("rank", named, **options),
        notes=tuple(notes),
        files=inputs.files_of([network], named.values()),
        worst_residuals=partial(worst_edges, {"": network}, named, structure),
    )


def _grid(k: float | Iterable[float] | None) -> Floats | None:
    if k is None:
        return None
    values = list(k) if isinstance(k, Iterable) and not isinstance(k, str) else [k]
    for value in values:
        if not isinstance(value, Real) or not (0 <= float(value) <= MAX_K or value == np.inf):
            raise TrailwiseError(f"k must be a number from 0 to {MAX_K:g}, or inf, not {value!r}.")
    if not 0 < len(values) <= MAX_KS:
        raise TrailwiseError(f"Give from 1 to {MAX_KS:,} values of k, not {len(values):,}.")
    return np.unique(np.array(values, dtype=float))


def _chance(hypothesis: Hypothesis) -> tuple[str, Hypothesis]:
    """What a Bayes factor is against: uniform() in the same groups, as splitting alone earns evidence."""
    rival: Hypothesis = uniform()
    groupings = {part.context(): part for part in hypothesis.walk() if isinstance(part, mixed)}
    for part in reversed(groupings.values()):
        rival = mixed(part.groups, dict.fromkeys(part.hypotheses, rival))
    return f"\0{[context.key for context in groupings]}", rival


def _add_rivals(named: dict[str, Hypothesis], model: Model) -> list[str]:
    """Add the hypotheses without which the others would be flattered, and say why."""
    notes, stays = [], model.nodes.staying
    if stays > 0.1 and self_loop() not in named.values():
        named[inputs.free_name("self_loop()", named)] = self_loop()
        notes.append(
            f"{stays:.0%} of the steps are self-steps, which flatter same and near, so self_loop() is "
            "ranked too. without_loops() (--no-loops) drops them."
        )
    groupings = {key: rival for key, rival in map(_chance, named.values()) if isinstance(rival, mixed)}
    for rival in groupings.values():
        if not any(repr(rival) == repr(h) and rival.contexts == h.contexts for h in named.values()):
            name = f"uniform() by {rival.groups if isinstance(rival.groups, str) else 'group'}"
            named[name := inputs.free_name(name, named)] = rival
            notes.append(
                f"Splitting alone earns evidence, so mixed hypotheses have Bayes factors against {name}."
            )
    return notes
