"""Explain: what share of the steps does each hypothesis account for, beside the others?"""

from __future__ import annotations

from functools import partial, reduce
from operator import add

from trailwise.core.errors import check_whole
from trailwise.core.runtime import working
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Structure
from trailwise.methods import inputs
from trailwise.methods.basis import allowed_for, basis, size_of
from trailwise.methods.blocks import OneBlock
from trailwise.methods.explain.result import Explanation
from trailwise.methods.explain.shares import fit_shares
from trailwise.methods.fit.scales import with_scales
from trailwise.methods.residuals import worst_residuals
from trailwise.methods.specification import Loops, Specification, check_baseline
from trailwise.network.network import Network, check_network

MAX_HYPOTHESES = 100


def explain(
    network: Network,
    hypotheses: inputs.Hypotheses,
    *,
    popularity: bool = True,
    baseline: Hypothesis | str | None = None,
    structure: Structure = "auto",
    loops: Loops = "auto",
    unit: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Explanation:
    """Fit the steps as a mixture of the hypotheses and the baseline, and give the share of each.

    Parameters
    ----------
    network : Network
        The steps.
    hypotheses : Hypothesis, str, list or dict
        One or several, or their text. A dict names them.
    popularity : bool
        Whether each node has its own popularity, so that no hypothesis about pairs of nodes takes credit for
        that. The verdict then also says if a product of the hypotheses fits better. A `baseline` replaces it.
    baseline : Hypothesis or str, optional
        What counts as chance: `uniform()` by default.
    structure : {"auto", "none", "links"}
        The possible targets: all nodes, or the links. "auto" takes links if there are any.
    loops : bool or "auto"
        Whether self-steps count. With "auto" they count for all hypotheses if one holds `self_loop()`.
    unit : str, optional
        The step column or SQL expression whose values are independent of each other, as in `adherence`.
    threads : int, optional
        By default, all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, in a terminal or a notebook.

    Returns
    -------
    Explanation
        The share of each hypothesis and of the baseline, with 95% intervals.

    Notes
    -----
    The intervals are a one-step jackknife over units, cut at 0 and 1. A reference, or a hypothesis equal to
    the baseline, gets no share. The steps are those that all hypotheses can judge; on a large network, a
    sample 20 times that of the verdict of `adherence`. It takes at most 100 hypotheses, and holds one number
    for each hypothesis and edge.

    Popularity has a gamma distribution of estimated shape, and is fitted by EM. It leaves open the share of a
    hypothesis about the target alone, which therefore comes from the mixture without popularity, out of what
    the others leave. The verdict names any hypothesis that has a share but no clear coefficient in `fit`.
    Where two or more have one, their product is set against the mixture by Vuong's test over units.

    Examples
    --------
    >>> graph = tw.simulate.barabasi_albert(200, 5)
    >>> truth = "0.5 * same(type) + 0.3 * toward(degree) + 0.2 * uniform()"
    >>> walks = tw.simulate.walk(graph, truth, walks=20000)
    >>> tw.explain(walks, ["same(type)", "toward(degree)"]).table["share"].round(1).tolist()
    [0.5, 0.3, 0.2]
    """
    named, baseline = inputs.named_hypotheses(hypotheses), check_baseline(baseline)
    check_whole("The number of hypotheses", len(named), 1, MAX_HYPOTHESES)
    specification = Specification.of(OneBlock(check_network(network)), structure, baseline, loops, unit)
    popularity = bool(popularity) and baseline.is_uniform
    with working(threads, progress):
        named, scale_notes = with_scales(named, {"": network}, structure)
        table, verdict, notes, units = fit_shares(specification, named, popularity)

    with_loops, residuals = specification.counts_loops(*named.values()), None
    parts = zip(table["share"].tolist(), [*named.values(), baseline], strict=True)
    if (terms := [share * part for share, part in parts if share > 0]) and baseline.is_uniform:
        links = specification.structure == "links"
        residuals = partial(
            worst_residuals,
            {"": network},
            {"mixture": reduce(add, terms)},
            links,
            ["mixture"] if with_loops else [],
        )
    sizes = [size_of(network, units=units)]
    return Explanation(
        verdict=verdict,
        basis=basis(sizes, [specification.unit], allowed_for(popularity, named, baseline)),
        sizes=sizes,
        table=table,
        settings=inputs.settings_of(
            "explain", named, popularity=popularity, **specification.settings([with_loops])
        ),
        notes=tuple(dict.fromkeys([*network.notes, *scale_notes, *notes])),
        files=inputs.files_of([network, baseline], named.values()),
        worst_residuals=residuals,
    )
