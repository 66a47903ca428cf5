"""Explain: what share of the steps does each hypothesis account for, beside the others?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce
from operator import add, or_

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError, check_whole, counted
from trailwise.core.runtime import working
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.recipes.basic import uniform
from trailwise.methods import inputs
from trailwise.methods.adherence.known import Needs, drift, known_share
from trailwise.methods.adherence.leaning import reweighted
from trailwise.methods.adherence.question import Question, Shifts
from trailwise.methods.adherence.verdicts import once_each, with_interval
from trailwise.methods.explain.mixture import Mixture
from trailwise.methods.explain.result import Explanation
from trailwise.methods.preview import worst_edges
from trailwise.network.network import Network, check_network

MAX_HYPOTHESES = 100


def explain(
    network: Network,
    hypotheses: inputs.Hypotheses,
    *,
    baseline: Hypothesis | str | None = None,
    structure: str = "auto",
    loops: bool | str = "auto",
    unit: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Explanation:
    """Fit the steps as a mixture of the hypotheses and the baseline, and give each share with a 95% interval.

    The options are those of `adherence`. With loops="auto", self-steps count for all hypotheses if one of
    them holds self_loop().
    """
    named, network = inputs.named_hypotheses(hypotheses), check_network(network)
    check_whole("The number of hypotheses", len(named), 1, MAX_HYPOTHESES)
    question = Question.of(network, structure, baseline, loops, unit)
    rest = inputs.free_name("baseline", named)
    stays = question.stays(*named.values())
    with working(threads, progress):
        scope = question.scope(stays, [context for h in named.values() for context in h.contexts])
        needs = reduce(or_, (question.needs(scope, *item) for item in named.items()))
        chance = question.chance(scope, needs)
        remarks, references, parts = {}, set(), {}
        for name, hypothesis in named.items():
            with inputs.about(f"Hypothesis {name!r}"):
                belief, found = inputs.believe(hypothesis, chance.scope, chance)
            if belief.reference:
                references.add(name)
                found.append("No share: it would take nearly all.")
            elif np.allclose(belief.edges, chance.edges, rtol=1e-9, atol=0):
                found.append("No share: it equals the baseline on every step.")
            else:
                parts[name] = belief
            remarks[name] = found
        notes = [*network.notes, *question.notes, *needs.left_out(known_share(chance.scope), "The fit")]
        notes += once_each(remarks)
        shares, verdict = _shares(question, needs, parts, chance, rest, notes)

    table = shares.reindex([*named, rest]).rename_axis("hypothesis").reset_index()
    table["reference"] = [name in references for name in table["hypothesis"]]
    fitted = [(float(shares["share"].get(name, 0)), h) for name, h in {**named, rest: uniform()}.items()]
    terms = [share * hypothesis for share, hypothesis in fitted if share > 0]
    worst = partial(_worst_edges, question, terms, stays)
    return Explanation(
        verdict=verdict,
        table=table,
        settings=inputs.settings_of("explain", named, **question.settings([stays])),
        notes=tuple(dict.fromkeys(notes)),
        files=inputs.files_of([network, question.baseline], named.values()),
        worst_residuals=worst if terms and question.baseline == uniform() else None,
    )


def _shares(
    question: Question, needs: Needs, parts: Mapping[str, Belief], chance: Belief, rest: str, notes: list[str]
) -> tuple[pd.DataFrame, str]:
    """The shares by name, with their bounds, and the verdict."""
    names, missed = [*parts, rest], question.unseen(chance)
    table = pd.DataFrame(np.nan, names, ["share", "share_low", "share_high"])

    def withheld(why: str) -> tuple[pd.DataFrame, str]:
        notes.append(f"No shares. {why}")
        return table, notes[-1]

    if not parts:
        return withheld("No hypothesis is left to set against the baseline.")
    if missed and missed.thin:
        return withheld(missed.thin)
    mixture = _fit([*parts.values(), chance], notes)
    doubt = mixture.doubt(chance.scope, question.unit)
    unseen, unknown = np.zeros((2, len(names)))
    if missed:
        wider = reweighted(chance, missed.stands_for)
        again = _fit([*(replace(belief, baseline=wider) for belief in parts.values()), wider], [])
        unseen = again.shares - mixture.shares
    for part, belief in enumerate(parts.values() if needs else ()):
        unknown[part] = drift(chance.scope, belief.favour(), mixture.shares[part])
    for *shifts, width in zip(unseen, unknown, np.nan_to_num(doubt.high - doubt.low), strict=True):
        if why := Shifts(*shifts).too_far(width / 4, needs):
            return withheld(why)
    notes += [question.no_interval(doubt.knife)] if doubt.knife.shortage else []
    table.loc[:] = np.column_stack([mixture.shares, doubt.low, doubt.high])
    alike = [
        f"The steps cannot tell apart {' and '.join(names[part] for part in group)}." for group in doubt.twins
    ]
    notes += alike
    return table, "\n".join([_headline(names, table.to_numpy()), *alike])


def _fit(beliefs: list[Belief], notes: list[str]) -> Mixture:
    edges, counts = np.array([belief.edges for belief in beliefs]), beliefs[0].scope.counts.values
    possible = edges[-1] > 0  # hypotheses act on top of the baseline
    if not possible.any():
        raise TrailwiseError("The baseline rules out every step. Choose another.")
    if aside := counts[~possible].sum():
        notes.append(f"Set aside {counted(aside, 'step')} that the baseline rules out.")
    return Mixture.fit(edges, counts * possible)


def _headline(names: list[str], rows: Floats) -> str:
    order = np.argsort(-rows[:-1, 0], kind="stable")
    shares = [f"{names[part]} {with_interval(*rows[part])}" for part in order]
    return f"Shares of the steps: {', '.join(shares)}; {with_interval(*rows[-1])} is left to the baseline."


def _worst_edges(question: Question, terms: list[Hypothesis], stays: bool) -> pd.DataFrame:
    return worst_edges({"": question.network}, {"mixture": reduce(add, terms)}, question.structure, stays)
