"""Adherence: how much of the way from chance to a hypothesis do the steps go?"""

from __future__ import annotations

from functools import partial

import pandas as pd

from trailwise.core.notes import by_subject
from trailwise.core.runtime import working
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Structure
from trailwise.methods import inputs
from trailwise.methods.adherence.measure import judgeable, measure
from trailwise.methods.adherence.result import Adherence
from trailwise.methods.adherence.verdict import verdict
from trailwise.methods.adjust.findings import (
    COLUMNS,
    columns_of,
    findings,
    notes_of,
)
from trailwise.methods.basis import allowed_for, basis, size_of
from trailwise.methods.blocks import blocks_of
from trailwise.methods.fit.history import about_history
from trailwise.methods.fit.scales import with_scales
from trailwise.methods.residuals import worst_residuals
from trailwise.methods.specification import Loops, Specification, check_baseline

_COLUMNS = ["hypothesis", "observed", "chance", "predicted", "adherence", "adherence_low", "adherence_high"]
_COLUMNS += ["misfit", "coverage", "reference"]


def adherence(
    network: inputs.AnyNetwork,
    hypotheses: inputs.Hypotheses,
    *,
    adjust: bool = True,
    baseline: Hypothesis | str | None = None,
    structure: Structure = "auto",
    loops: Loops = "auto",
    unit: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Adherence:
    """Measure how far the steps follow each hypothesis: 0 is chance, 1 the hypothesis, below 0 avoidance.

    If a share of the steps follows the hypothesis and the rest the baseline, adherence estimates that share,
    whatever the network's size, density and volume. Steps and targets that lack an attribute that the
    hypothesis reads are left out.

    Parameters
    ----------
    network : Network
        The steps.
    hypotheses : Hypothesis, str, list or dict
        One or several, or their text. A dict names them.
    adjust : bool
        Whether the verdict must survive each node's popularity and the other hypotheses, both in `fit` and as
        a share of a mixture. A `baseline` takes the place of that.
    baseline : Hypothesis or str, optional
        What counts as chance: `uniform()` by default. `toward("visits")` discounts popularity.
    structure : {"auto", "none", "links"}
        The possible targets: all nodes, or the links. "auto" takes links if there are any.
    loops : bool or "auto"
        Whether self-steps count. "auto" drops them, unless the hypothesis holds `self_loop()` or the network
        is an abstraction.
    unit : str, optional
        The step column or SQL expression whose values are independent of each other, for the intervals. By
        default the first that has at least 10 of: the person, the trail or membership group, blocks of time
        in a long trail, the source node.
    threads : int, optional
        By default, all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, in a terminal or a notebook.

    Returns
    -------
    Adherence
        Each hypothesis's adherence, with its 95% interval.

    Notes
    -----
    **The measure.** With u the belief of the baseline and b that of `hypothesis * baseline`, a target is
    favoured if b > u. A step weighs by its row's `predicted` less `chance`, so where loyal trails dwell on
    rows with more of that room, adherence lies above their share of the steps. Against `toward(visits)`,
    `same(a)` with `loops=True` gives Newman's assortativity. Self-steps flatter `same` and `near`:
    Edinburgh's photo trails adhere to `same(theme)` at 0.86 with them and -0.12 without.

    **The verdict's two models** use the steps that all of their hypotheses can judge.

    - Alternatives are not adjusted for each other: two hypotheses about pairs, or two about the target, that
      read a common attribute, and a hypothesis that holds another. So several scales of `near` are each
      judged alone, while `central` is judged beside `near`.
    - A hypothesis about the target alone must tell the popular nodes from the others. With few nodes that
      takes a strong effect.
    - With `loops=True`, `self_loop()` joins the models, so that reloads earn `same` and `near` nothing.
    - Past 500,000 pairs of a source and a possible target, they use a fixed sample of the sources, with a
      note. It keeps about 30,000 edges or more, 300 sources, and 4 links into the average node.
    - Where they cannot judge a hypothesis, the verdict gives its adherence and makes no claim.
    - The share goes one Newton step past 0 and 1, so that it can be tested. Where each node has only a few
      steps and links, it can be off by about 0.01 beyond its interval.
    - They take up to about five times as long as `adjust=False`, and up to fifteen times within
      millions of links.

    **Missing attributes.** A node that lacks one is no possible target. An attribute that is read of the
    target alone may be missing at the source, and `from_function` handles missing values itself. Leaving
    steps out can raise the value: a node with few favoured targets has a say only when one of them is known.
    A shift of over 0.02 is corrected, with a note, and the interval holds with and without it. For a
    hypothesis about targets alone, it also allows for which nodes happen to be known.

    **Unseen nodes** are estimated from those seen once or twice. Adherence, misfit and shares are withheld if
    nodes are probably missing and there are under 3 steps a node, or if they would shift the value by over
    0.02 and over half its standard error. A smaller shift stretches the interval. The baseline
    `toward(visits)` is not affected, nor is the adjusted verdict, to which an unseen node is just unpopular.
    There is also no adherence for a hypothesis that equals the baseline on every step.

    **Units.** A person's column must have a value on every step. Blocks of time are fiftieths of the trails,
    if one has 100 steps or more. If no unit has 10 values, it is the trail or group, else the source. There
    is no interval if one unit outweighs all the others.

    **The interval** is Korn and Graubard's for `observed`, mapped to adherence: the exact binomial one, for
    as many trials as would give the jackknife's variance over units. An undirected edge belongs to both of
    its nodes, so there the variance is the squared residual sums by node less those by pair, and no less than
    the latter. The degrees of freedom are (Σw)² / Σw² - 1 for the units' denominators w, and (Σw²)² / Σw⁴ for
    the variance between units, which the heaviest decide. A rare outcome can come from a few units that the
    sample lacks, so the bound that faces 0.5 has at most 4p(1 - p)(Σw)² / Σw², where p is `observed`. Neither
    rule takes them below 3.

    **Misfit** estimates Σ_j (p_ij - b_ij)² / u_ij for each row, with t_ij (t_ij - 1) / (n_i (n_i - 1)) for
    p_ij², which has no small-sample bias. Rows are averaged with weight n_i - 1, and divided by the same
    average of Σ_j (b_ij - u_ij)² / u_ij, unless b equals u. It has no interval, and noise can take it below
    0. It is withheld if under 20 steps repeat an edge, counts are fractional, the baseline rules out some
    steps, or adherence was corrected for missing attributes.

    Examples
    --------
    >>> graph = tw.simulate.barabasi_albert(200, 5)
    >>> walks = tw.simulate.walk(graph, "0.6 * same(type) + 0.4 * uniform()", walks=5000)
    >>> tw.adherence(walks, "same(type)").table["adherence"].round(1).tolist()
    [0.6]
    """
    named, baseline = inputs.named_hypotheses(hypotheses), check_baseline(baseline)
    blocks = blocks_of(network, [baseline, *named.values()])
    specification = Specification.of(blocks, structure, baseline, loops, unit)
    with working(threads, progress):
        named, scale_notes = with_scales(named, {"": network}, structure)
        found = measure(specification, named, detailed=True)
        adjust = adjust and baseline.is_uniform
        adjusted = findings(specification, judgeable(named, found)) if adjust else {}

    links = specification.structure == "links"
    rows = [
        {
            "hypothesis": name,
            "reference": m.reference,
            **m.details,
            **m.columns,
            **columns_of(adjusted.get(name)),
        }
        for name, m in found.items()
    ]
    columns = _COLUMNS if links else [*_COLUMNS, "adherence_visits"]
    notes = [*blocks.summary.notes, *scale_notes, *specification.step_notes, *specification.baseline_notes]
    notes += specification.unit_notes
    notes += by_subject({name: [*m.all_notes, *notes_of(adjusted.get(name))] for name, m in found.items()})
    counted = {name: specification.counts_loops(hypothesis) for name, hypothesis in named.items()}
    with_loops = [name for name in named if counted[name]]
    sizes = [size_of(blocks.summary, units=(one.units for one in found.values()))]
    return Adherence(
        verdict=verdict(found, adjusted, about_history(named)),
        basis=basis(sizes, [specification.unit], allowed_for(bool(adjust), named, baseline)),
        sizes=sizes,
        table=pd.DataFrame(rows, columns=[*columns, *COLUMNS] if adjust else columns),
        settings=inputs.settings_of(
            "adherence",
            named,
            adjust=bool(adjust),
            **specification.settings(counted.values()),
            with_loops=with_loops,
        ),
        notes=tuple(dict.fromkeys(notes)),
        files=inputs.files_of([blocks.summary, baseline], named.values()),
        worst_residuals=partial(worst_residuals, {"": network}, named, links, with_loops, baseline),
    )
