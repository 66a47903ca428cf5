"""What the two models find about each hypothesis in one network."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from math import inf, nan

import numpy as np
from numpy.typing import ArrayLike

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.rivals import STAYING, are_alternatives, is_about_loops
from trailwise.methods import inputs
from trailwise.methods.adjust.models import Models
from trailwise.methods.blocks import OneBlock
from trailwise.methods.fit.favourites import Shuffles
from trailwise.methods.fit.uncertainty import Coefficient
from trailwise.methods.missing import Missing
from trailwise.methods.specification import Specification

COLUMNS = ("share", "share_low", "share_high", "estimate", "low", "high", "p")


@dataclass(frozen=True, eq=False)
class Finding:
    share: Coefficient
    coefficient: Coefficient
    judged: float  # the share of all the network's steps that it and its rivals can judge
    notes: list[Note]
    shuffles: Shuffles | None = None  # of a hypothesis about history

    @property
    def columns(self) -> dict[str, float]:
        share, fit = self.share.columns(), self.coefficient.columns()
        p = float(joint_p(share["estimate"], share["p"], fit["estimate"], fit["p"]))
        p = max(p, self.shuffles.p) if self.shuffles else p
        values = [one[column] for one in (share, fit) for column in ("estimate", "low", "high")]
        return dict(zip(COLUMNS, [*values, p], strict=True))


Findings = Mapping[str, Finding | Note]  # a note says why there is none


def columns_of(finding: Finding | Note | None) -> dict[str, float]:
    return finding.columns if isinstance(finding, Finding) else dict.fromkeys(COLUMNS, nan)


def joint_p(one: ArrayLike, one_p: ArrayLike, other: ArrayLike, other_p: ArrayLike) -> Floats:
    """The intersection-union test that both have one sign: the larger p, or 1 if the signs differ."""
    return np.asarray(np.maximum(np.maximum(one_p, other_p), np.sign(one) != np.sign(other)))


def notes_of(finding: Finding | Note | None) -> list[Note]:
    if isinstance(finding, Note):
        return [Note("not_adjusted", reason=finding)]
    return finding.notes if finding else []


def findings(specification: Specification, judged: Mapping[str, Hypothesis]) -> Findings:
    """Each hypothesis is judged beside all the others that are no alternatives to it."""
    if not judged:
        return {}
    contexts = [context for hypothesis in judged.values() for context in hypothesis.contexts]
    network, share = specification.blocks.in_memory(contexts, specification.unit)
    specification = replace(specification, blocks=OneBlock(network))
    candidates = dict(judged)
    # Self-steps flatter `same` and `near`. In an abstraction they are steps between different nodes.
    if not specification.blocks.summary.abstracted and STAYING not in list(judged.values()):
        candidates[inputs.free_name(repr(STAYING), judged)] = STAYING

    def beside(name: str, loops: bool) -> tuple[str, ...]:
        return tuple(
            other
            for other, rival in candidates.items()
            if other == name
            or (not are_alternatives(judged[name], rival) and (loops or not is_about_loops(rival)))
        )

    alike: dict[tuple[tuple[str, ...], bool], list[str]] = {}
    for name, hypothesis in judged.items():
        loops = specification.counts_loops(hypothesis)
        alike.setdefault((beside(name, loops), loops), []).append(name)
    found: dict[str, Finding | Note] = {}
    for (together, loops), names in alike.items():
        some = {name: candidates[name] for name in together}
        selection = replace(specification.selection(*some.values()), loops=loops)
        try:
            found |= _of_models(Models.of(specification, some, selection), names)
        except TrailwiseError as error:
            found |= dict.fromkeys(names, Note("failed", error=str(error)))
    for finding in found.values():
        if share < 1 and isinstance(finding, Finding):
            finding.notes.append(Note("sampled_from_cluster", share=share))
    return {name: found[name] for name in judged}


def _of_models(models: Models, names: list[str]) -> dict[str, Finding | Note]:
    specification, found = models.specification, dict[str, Finding | Note]()
    errors_of = cache(lambda mixture: mixture.errors(models.scored, specification.unit))
    for name in names:
        if (coefficient := models.coefficients.get(name)) is None:
            found[name] = Note("no_coefficient")
            continue
        mixture, part = models.mixture_of(name)
        errors = errors_of(mixture)
        # If no step ever goes against it, the likelihood has no maximum past the bound.
        value = (mixture.shares if coefficient.value == inf else mixture.unbounded_shares)[part]
        missing = Missing.of_belief(models.beliefs[part], value, models.hypotheses[name].target_only)
        share = Coefficient(
            float(value + missing.correction),
            errors.jackknives[part],
            missing.stretch**2 * float(errors.variances[part]) + missing.error**2,
            bias=missing.correction or -missing.shift,  # the interval holds with and without the shift
        )
        if lacking := [one.jackknife for one in (share, coefficient) if one.jackknife.no_interval]:
            found[name] = specification.no_interval(lacking[0])
        elif errors.unidentified[part]:
            found[name] = Note("share_unidentified")
        else:
            notes = [*models.notes, *_left_out(models, name)]
            found[name] = Finding(
                share, coefficient, models.scored.judged_share, notes, models.shuffles.get(name)
            )
    return found


def _left_out(models: Models, name: str) -> list[Note]:
    """Rivals may need attributes that the hypothesis itself does not."""
    if models.selection.cases == models.specification.selection(models.hypotheses[name]).cases:
        return []
    return [note for note in models.estimates.step_notes if note.code == "incomplete_steps"]
