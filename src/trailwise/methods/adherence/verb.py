"""Adherence: how much of the way from chance to a hypothesis do the steps go?"""

from __future__ import annotations

from functools import partial

import pandas as pd

from trailwise.core.runtime import working
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.methods import inputs
from trailwise.methods.adherence import verdicts
from trailwise.methods.adherence.measure import measure
from trailwise.methods.adherence.question import Question
from trailwise.methods.adherence.result import Adherence
from trailwise.methods.preview import worst_edges
from trailwise.network.network import Network, check_network

_COLUMNS = ["hypothesis", "observed", "chance", "predicted", "adherence", "adherence_low", "adherence_high"]
_COLUMNS += ["misfit", "coverage", "reference"]


def adherence(
    network: Network,
    hypotheses: inputs.Hypotheses,
    *,
    baseline: Hypothesis | str | None = None,
    structure: str = "auto",
    loops: bool | str = "auto",
    unit: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Adherence:
    """Measure how far the steps follow each hypothesis: 0 is chance, 1 the hypothesis, below 0 avoidance.

    If a share of the steps follows the hypothesis and the rest the baseline, adherence estimates that share,
    whatever the network's size, density and volume. Intervals are 95%. Steps and targets that lack an
    attribute that the hypothesis needs are left out.

    Args:
        baseline: What counts as chance; uniform() by default. toward("visits") discounts popularity.
        structure: The possible targets: all nodes ("none") or the "links". "auto" takes links if it can.
        loops: Whether self-steps count. "auto" drops them, unless the hypothesis holds self_loop() or the
            network is an abstraction.
        unit: The step column whose values are independent of each other, for the intervals. By default the
            trail, the membership group, or else the source node.
    """
    named, network = inputs.named_hypotheses(hypotheses), check_network(network)
    question = Question.of(network, structure, baseline, loops, unit)
    with working(threads, progress):
        found = measure(question, named, alone=True)

    rows = [
        {"hypothesis": name, "reference": m.reference, **m.figures, **m.columns} for name, m in found.items()
    ]
    notes = [*network.notes, *question.notes]
    notes += verdicts.once_each({name: own.remarks for name, own in found.items()})
    stays = {name: question.stays(hypothesis) for name, hypothesis in named.items()}
    return Adherence(
        verdict=verdicts.of_adherence(found),
        table=pd.DataFrame(rows, columns=_COLUMNS + ["adherence_visits"] * (question.structure == "none")),
        settings=inputs.settings_of("adherence", named, **question.settings(list(stays.values()))),
        notes=tuple(dict.fromkeys(notes)),
        files=inputs.files_of([network, question.baseline], named.values()),
        worst_residuals=partial(
            worst_edges, {"": network}, named, question.structure, stays, question.baseline
        ),
    )
