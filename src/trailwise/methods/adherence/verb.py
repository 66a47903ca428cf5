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
