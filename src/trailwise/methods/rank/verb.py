"""HypTrails: which hypothesis explains this network best?"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from numbers import Real
from typing import Literal, get_args

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError, check_choice, check_positive, check_whole
from trailwise.core.runtime import working
from trailwise.hypotheses.observations import Structure, resolve_structure
from trailwise.hypotheses.rivals import counts_loops
from trailwise.methods import inputs
from trailwise.methods.basis import allowed_for, basis, size_of
from trailwise.methods.blocks import blocks_of
from trailwise.methods.fit.scales import with_scales
from trailwise.methods.rank import standings
from trailwise.methods.rank.curves import Curves
from trailwise.methods.rank.history import beside_shuffles, missing_history
from trailwise.methods.rank.model import Prior, Scale
from trailwise.methods.rank.result import Ranking
from trailwise.methods.rank.summary import Summary
from trailwise.methods.rank.verdict import verdict
from trailwise.methods.residuals import worst_residuals

MAX_ORDER = 20
MAX_KS = 1000
MAX_K = 1e100
_EACH_STEP = "the evidence treats the steps as independent"

Model = Literal["local", "global"]


def rank(
    network: inputs.AnyNetwork,
    hypotheses: inputs.Hypotheses,
    *,
    k: float | Iterable[float] | None = None,
    scale: Scale = "row",
    smoothing: float = 1,
    chips: bool = False,
    structure: Structure = "auto",
    model: Model = "local",
    order: int = 1,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Ranking:
    """Rank hypotheses by the evidence of the steps under each, as belief in it grows (HypTrails).

    Parameters
    ----------
    network : Network
        The steps.
    hypotheses : Hypothesis, str, list or dict
        One or several, or their text. A dict names them.
    k : float or list of float, optional
        The strengths of belief. By default 0, 1, 3, 10, ... until the curves have turned or flattened. `inf`
        gives the likelihood. With `k` given, the summary is the mean of each curve. Without, it lets any
        share of the steps follow a hypothesis, and allows for popularity.
    scale : {"row", "cell", "matrix"}
        What k counts: pseudo-counts a row, a cell of each row, or a cell shared over the matrix.
    smoothing : float
        The pseudo-count that every possible target has to begin with.
    chips : bool
        Place whole pseudo-counts, by trial roulette.
    structure : {"auto", "none", "links"}
        The possible targets: all nodes, or the links. "auto" takes links if there are any.
    model : {"local", "global"}
        A Dirichlet for each row, or one for the whole network (JANUS).
    order : int
        How many of the last nodes a step depends on.
    seed : int or None
        For ties between chips, and for groups given as probabilities. None draws one, and records it.
    threads : int, optional
        By default, all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, in a terminal or a notebook.

    Returns
    -------
    Ranking
        The evidence at each k, and a summary with the best first.

    Notes
    -----
    **The curves.** Each row has k pseudo-counts with `scale="row"`, and k times its possible targets with
    "cell". With "matrix", k times all possible cells are shared out by raw weight, so a silent row gets none.
    Steps to an impossible target are set aside, with a note. `self_loop()` is added where self-steps are over
    a tenth of all. In `order`, one curve is above another if it leads by 3 at some k, and trails by 3 at
    none.

    **Chips** are floored pseudo-counts, with the rest going to the largest remainders. That visits every pair
    with weight; with `scale="matrix"`, at most 50 million.

    **The global model** shares its strength out by raw weight. That is k for `scale="row"`, and otherwise k
    times the cells. In an undirected network each pair is one cell, with the mean weight of its directions.

    **The summary** is of the steps that all the hypotheses can judge, and the verdict says so if those are
    under 95%. Self-steps count only for a hypothesis with `self_loop()`, and in an abstraction. A low
    `best_concentration` means that each node also has ways of its own. At 10 million edges the summary takes
    about one CPU second a hypothesis, where a curve takes 0.2. Without links, it sums a hypothesis such as
    `near` over all pairs twice more. With `k`, `chips`, `scale="matrix"` or `model="global"`, it is instead
    the log of each curve's mean evidence over the positive k. A mean of logs would change its winner with the
    end of the grid.

    **`beyond_popularity`** multiplies belief and chance by each node's fitted popularity. That would absorb a
    hypothesis of the target alone, such as `toward(size)`, which must instead tell which nodes are busy:
    their arrivals are negative binomial about the mixture, with the likelihood tempered for heavier tails.
    Under 10 nodes it equals `log_bayes_factor`.

    References
    ----------
    Singer, Helic, Hotho and Strohmaier (2015). HypTrails: a Bayesian approach for comparing hypotheses about
    human trails on the web. WWW.

    Examples
    --------
    >>> walks = tw.simulate.walk(tw.simulate.barabasi_albert(200, 5), "same(type)")
    >>> tw.rank(walks, ["toward(degree)", "same(type)"]).summary["hypothesis"].tolist()
    ['same(type)', 'toward(degree)']
    """
    named, ks = inputs.named_hypotheses(hypotheses), _grid(k)
    prior = _prior(scale, smoothing, chips, model, order, seed)
    blocks = blocks_of(network, named.values())
    targets = resolve_structure(structure, {"": blocks.summary})
    with working(threads, progress):
        named, scale_notes = with_scales(named, {"": network}, structure)
        curves = Curves.of(blocks, named, prior, targets == "links", ks)
        if mixtures := ks is None and prior.by_row and not prior.chips:
            summary = Summary.of(curves, prior, blocks.in_cluster)
        else:
            summary = Summary(
                standings.standings(curves.evidence, curves.chance, curves.references, curves.ks), []
            )
        found = summary.standings
        cautions = beside_shuffles(blocks, curves, found, targets)
        hints = missing_history(blocks, curves, targets)

    names = [one.hypothesis for one in found if not one.reference and not one.pools]
    ranked = {name: curves.evidence[name] for name in names}
    options = {"k": curves.ks.tolist(), "scale": scale, "smoothing": prior.smoothing, "chips": prior.chips}
    options |= {"structure": targets, "loops": blocks.summary.loops, "model": model}
    with_loops = [n for n, h in curves.hypotheses.items() if not mixtures or counts_loops(blocks.summary, h)]
    options["with_loops"] = with_loops
    options["summary"] = "mixtures" if mixtures else "curves"
    sizes = [size_of(blocks.summary)]
    return Ranking(
        verdict="\n".join([verdict(found), *cautions]),
        basis=basis(sizes, allowed=_EACH_STEP if mixtures else f"{_EACH_STEP}; {allowed_for(False, named)}"),
        sizes=sizes,
        table=curves.table(),
        summary=standings.summary(found),
        order=standings.partial_order(ranked),
        settings=inputs.settings_of("rank", curves.hypotheses, **options, order=prior.order, seed=prior.seed),
        notes=(*blocks.summary.notes, *scale_notes, *curves.notes, *summary.notes, *hints),
        files=inputs.files_of([blocks.summary], named.values()),
        worst_residuals=partial(
            worst_residuals, {"": network}, curves.hypotheses, targets == "links", with_loops
        ),
    )


def _prior(scale: Scale, smoothing: float, chips: bool, model: Model, order: int, seed: int | None) -> Prior:
    check_choice("scale", scale, get_args(Scale))
    check_choice("model", model, get_args(Model))
    smoothing, order = check_positive("smoothing", smoothing), check_whole("order", order, 1, MAX_ORDER)
    return Prior(scale, smoothing, bool(chips), model == "global", order, inputs.resolve_seed(seed))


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
