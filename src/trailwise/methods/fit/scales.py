"""Scales and half-lives that were left out, estimated from the steps for the verbs that need a number."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from trailwise.core.notes import Note
from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.decay import Decay
from trailwise.hypotheses.hypothesis import Hypothesis, substituted
from trailwise.hypotheses.rivals import counts_loops
from trailwise.methods import inputs
from trailwise.methods.blocks import blocks_of
from trailwise.methods.fit import half_lives
from trailwise.methods.fit.network_fit import estimate
from trailwise.methods.specification import Selection
from trailwise.network.network import Network


def with_scales(
    hypotheses: Mapping[str, Hypothesis], networks: Mapping[Any, inputs.AnyNetwork], structure: str
) -> tuple[dict[str, Hypothesis], list[Note]]:
    """Each decay without a scale is fitted by itself, beside popularity. Several networks share one scale."""
    hypotheses, notes = _with_half_lives(hypotheses, networks, structure)
    open_parts = [
        part
        for h in hypotheses.values()
        for part in h.walk()
        if isinstance(part, Decay) and part.needs_estimate
    ]
    if not open_parts:
        return hypotheses, notes
    counted = [blocks_of(network, [], collect=True).summary for network in networks.values()]
    links = structure != "none" and all(network.links is not None for network in counted)
    settled = dict[Hypothesis, Hypothesis]()
    for part in dict.fromkeys(open_parts):
        with inputs.about(f"Hypothesis {part!r}"):
            coefficients, weights, spreads = np.array([_coefficient(part, n, links) for n in counted]).T
        # Weighting by information is one Newton step on the networks' joint likelihood.
        if (pooled := coefficients @ weights) > 0:
            settled[part] = part.with_coefficient(pooled / weights.sum())
            notes.append(Note("scale_estimated", given=repr(part), estimated=repr(settled[part])))
        else:
            settled[part] = part.with_coefficient(1 / (spreads.mean() or 1.0))
            notes.append(Note("scale_not_estimated", given=repr(part), estimated=repr(settled[part])))
    by_id = {id(part): settled[part] for part in open_parts}
    return {name: substituted(hypothesis, by_id) for name, hypothesis in hypotheses.items()}, notes


def _with_half_lives(
    hypotheses: Mapping[str, Hypothesis], networks: Mapping[Any, inputs.AnyNetwork], structure: str
) -> tuple[dict[str, Hypothesis], list[Note]]:
    """Likewise each by itself. Spark refuses history later, by name."""
    parts, local = half_lives.open_parts(hypotheses), [n for n in networks.values() if isinstance(n, Network)]
    if not parts or len(local) < len(networks):
        return dict(hypotheses), []
    links, settled = structure != "none" and all(network.links is not None for network in local), {}
    for part in dict.fromkeys(parts):
        with inputs.about(f"Hypothesis {part!r}"):
            settled[part] = half_lives.likeliest(
                part, {}, local, links, counts_loops(local[0]), popularity=True
            )
    notes = [Note("half_life_estimated", given=repr(a), estimated=repr(b)) for a, b in settled.items()]
    return substituted(dict(hypotheses), {id(part): settled[part] for part in parts}), notes


def _coefficient(part: Decay, network: Network, links: bool) -> tuple[float, float, float]:
    """The estimate and its information, which is 0 if there is none; and the range of the term."""
    selection = Selection(False, (), CompleteCases.of([part], network))
    found = estimate(network, {repr(part): part}, links, selection, popularity=True, seed=0)
    information = sum(stage.whole.information.sum() for stage in found.stages)
    return float(found.theta[0]), float(information), float(found.problem.likelihood.ranges[0])
