"""CompTrails: which network follows this hypothesis most?"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Literal

from trailwise.core.arrays import Floats
from trailwise.core.errors import check_whole
from trailwise.core.notes import Note
from trailwise.core.runtime import working
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import resolve_structure
from trailwise.methods import inputs
from trailwise.methods.basis import allowed_for, basis, size_of
from trailwise.methods.blocks import blocks_of
from trailwise.methods.by_construction import qualified
from trailwise.methods.compare.adherences import Adherences, specify
from trailwise.methods.compare.result import Comparison
from trailwise.methods.compare.score import Follow, MetricName, Sampler, ScoreOptions, Scores
from trailwise.methods.compare.verdict import verdict
from trailwise.methods.fit.history import about_history
from trailwise.methods.fit.scales import with_scales
from trailwise.methods.residuals import worst_residuals
from trailwise.methods.specification import Loops, check_baseline, check_loops
from trailwise.methods.trends.order import Order
from trailwise.stats.permutation import LEVEL

MAX_NETWORKS = 1000


def compare(
    networks: inputs.Networks,
    hypotheses: inputs.Hypotheses,
    *,
    abstract: str | None = None,
    structure: Literal["auto", "none", "links", "observed"] = "auto",
    sample: int | float | Literal["auto"] | None = "auto",
    sampler: Sampler = "auto",
    follow: Follow = "steps",
    sync_edges: bool = True,
    replace: bool = False,
    weight_rows: bool = False,
    metric: MetricName | Callable[[Floats, Floats], float] = "js",
    k: float | None = None,
    runs: int = 1000,
    adjust: bool = True,
    baseline: Hypothesis | str | None = None,
    loops: Loops = "auto",
    unit: str | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Compare how closely several networks follow each hypothesis, by CompTrails' score and by adherence.

    Parameters
    ----------
    networks : dict or list of Network
        Two or more, such as the parts of a `split`. A dict names them. Three or more that are named by
        numbers or dates have an order: the verdict tells the course across them, and the figure is a line.
    hypotheses : Hypothesis, str, list or dict
        One or several, or their text. A dict names them.
    abstract : str, optional
        Score the network of this attribute's categories, with each belief collapsed to them.
    structure : {"auto", "none", "links", "observed"}
        The possible targets: all nodes, the links, or the observed edges. "auto" takes any links.
    sample : int, float, "auto" or None
        The nodes that a run takes from every network: a count, a fraction of the smallest network, or None
        for all. "auto" is a tenth of the smallest, from 20 to 3,000, or all if such samples hold no steps.
    sampler : {"auto", "random", "snowball"}
        "auto" is random if every network's density is at least 0.25.
    follow : {"steps", "hypothesis"}
        What a snowball follows.
    sync_edges : bool
        Draw as many steps from each network, row by row, as the poorest has.
    replace : bool
        Draw steps, and random nodes, with replacement, as the CompTrails paper does.
    weight_rows : bool
        Average the divergence over steps rather than rows.
    metric : {"js", "hyptrails"} or callable
        The Jensen-Shannon divergence (lower is closer), the log evidence (higher is closer), or a function of
        a sample's counts and belief: two arrays with a row for each scored row and a column for each node.
    k : float, optional
        The strength of belief for "hyptrails". By default the number of nodes sampled.
    runs : int
        The number of samples.
    adjust : bool
        Whether the verdict must survive each node's popularity and the other hypotheses, both in `fit` and as
        a share of a mixture. A `baseline` takes the place of that.
    baseline : Hypothesis or str, optional
        What adherence counts as chance: `uniform()` by default.
    loops : bool or "auto"
        False drops self-steps from both measures. "auto" drops them from adherence only.
    unit : str, optional
        The step column or SQL expression whose values are independent of each other, as in `adherence`.
    seed : int or None
        For the samples. None draws one, and records it.
    threads : int, optional
        By default, all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, in a terminal or a notebook.

    Returns
    -------
    Comparison
        Each network's score and adherence, and the differences between each two.

    Notes
    -----
    **Differences.** Each bound of a difference in adherence joins the two margins that face it (Newcombe's
    method). Units with the same label in both networks are paired. `p` is adjusted by Holm's method over a
    hypothesis's pairs. A note says where the score orders two networks otherwise than adherence.

    **Abstraction** sums the steps by category, and collapses each belief to b_AB ∝ Σ n_i b_ij over i in A and
    j in B. A node with several values counts in each. Adherence is still of the nodes' own steps: for that
    between categories, or for a hypothesis about them, pass networks made by `Network.abstract`.

    **Filtering.** Under "observed", silent rows are counted but not scored, or missing metadata would improve
    the score. Any other row that this cut or the sampling leaves without belief gets the worst score.

    **Nodes.** The belief is renormalised among those sampled. A snowball takes a random seed, its
    out-neighbours, theirs, and then a new seed; of a layer that does not fit, it takes a uniform part.
    Following the hypothesis helps where few nodes have metadata. Otherwise all hypotheses share each run's
    samples.

    **Edges.** Each sample's rows are sorted by their steps, ties at random, and matched by rank. Fractional
    counts are not synchronised, unless `replace=True`, which rounds each row's total down.

    **The score** "js" is in bits, from 0 to 1. A run with no row to score is left out and counted. `cohens_d`
    is left out where every run takes the whole of one of the two networks.

    **Trends** are tested by a random-effects meta-regression on the parts' order, whatever their spacing. It
    allows for units that are in several parts, and both the share and the coefficient must show the course. A
    rise or fall needs a clear slope and a clear difference between the ends; "not steadily" means that some
    pair clearly differs the other way. A turn needs a clear slope on each side, allowing for every place
    where it could have been. A wave needs parts round the clock or the week, with no gap over a quarter of
    it. Where one part is too noisy to quote, the verdict averages its neighbours. Parts without an interval
    are left out. `settings["ordered_by"]` has the column or expression that made the parts. `hour`,
    `hour(time)`, `time // 3600 % 24`, `weekday` and `dayofweek(time)` wrap round. A name that ends in a word
    such as id, code, group, cluster or variant has no order, nor has a hash or any other remainder; `cluster
    + 0` has.

    **Limits.** `mixed`, `back`, `scent(goal=)` and history vary by step, while samples are of edges: they get
    a verdict, but no score. At most 1,000 networks, a million runs, and 10,000 categories for `abstract`
    without links.

    References
    ----------
    Koopmann, Becker, Lemmerich and Hotho (2024). CompTrails: comparing hypotheses across behavioral networks.
    Data Mining and Knowledge Discovery.

    Examples
    --------
    >>> graph = tw.simulate.barabasi_albert(200, 5)
    >>> walks = {name: tw.simulate.walk(graph, name) for name in ("same(type)", "uniform()")}
    >>> tw.compare(walks, "same(type)").table["adherence"].round(1).abs().tolist()
    [1.0, 0.0]
    """
    named, baseline = inputs.named_hypotheses(hypotheses), check_baseline(baseline)
    check_whole("The number of networks", len(networks := inputs.named_networks(networks)), 2, MAX_NETWORKS)
    blocks = {name: blocks_of(one, [], f"Network {name!r}", collect=True) for name, one in networks.items()}
    counted = {name: one.summary for name, one in blocks.items()}
    options = ScoreOptions(
        abstract=abstract,
        structure=resolve_structure(structure, counted, observed=True),
        sample=sample,
        sampler=sampler,
        follow=follow,
        sync_edges=bool(sync_edges),
        replace=bool(replace),
        weight_rows=bool(weight_rows),
        metric=metric,
        k=k,
        runs=runs,
        seed=inputs.resolve_seed(seed),
    )
    scored_loops = check_loops(loops) is not False
    specifications = specify(blocks, options.structure, baseline, loops, unit)
    with working(threads, progress):
        named, scale_notes = with_scales(named, counted, structure)
        scores = Scores.of(counted, named, options, scored_loops)
        adherences = Adherences.of(specifications, named, scores, bool(adjust))

    settings = {"networks": list(networks)} | scores.options.settings() | adherences.settings()
    with_loops = [n for n, h in named.items() if any(one.counts_loops(h) for one in specifications.values())]
    settings["with_loops"] = with_loops
    if order := Order.of(counted):
        settings["ordered_by"] = order.by
    sizes = [size_of(network, name, adherences.units(name)) for name, network in counted.items()]
    units = [one.unit for one in specifications.values()]
    said, on_score = verdict(adherences, scores, order, about_history(named))
    pairs = adherences.pairs_table(scores)
    if not (pairs["p"] < LEVEL).any() and all(one.visits.origin is not None for one in counted.values()):
        on_score.append(Note("endings_not_compared"))
    return Comparison(
        verdict=qualified(said, counted.values()),
        basis=basis(sizes, units, allowed_for(bool(adherences.adjusted_pairs), named, baseline)),
        sizes=sizes,
        table=adherences.table(scores),
        runs=scores.runs,
        pairs=pairs,
        settings=inputs.settings_of("compare", named, **settings),
        notes=(*adherences.notes(scores), *on_score, *scale_notes),
        files=inputs.files_of(counted.values(), named.values(), [baseline]),
        worst_residuals=partial(worst_residuals, counted, named, options.structure == "links", with_loops),
    )
