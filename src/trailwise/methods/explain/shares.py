"""From hypotheses to their shares in a mixture, or the reason that there are none."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import hypot

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats, Mask
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note, by_subject
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.methods import inputs
from trailwise.methods.adjust.models import Models
from trailwise.methods.blocks import observations_of
from trailwise.methods.explain.product import better_product, in_doubt
from trailwise.methods.favoured import reweighted
from trailwise.methods.fit.favourites import cautions
from trailwise.methods.fit.history import about_history
from trailwise.methods.missing import Missing
from trailwise.methods.mixture.shares import Intervals, Mixture
from trailwise.methods.phrases import INTERVAL, listed, quoted, rests_on, with_interval
from trailwise.methods.specification import Specification, baseline_belief, complete_cases
from trailwise.methods.unseen import Unseen

_EFFORT = 20  # the shares are the result here, and no mere check of a verdict


def fit_shares(
    specification: Specification, hypotheses: Mapping[str, Hypothesis], popularity: bool
) -> tuple[pd.DataFrame, str, list[Note], list[int]]:
    """The table, whose last row is the baseline's, the verdict, the notes and the number of units."""
    selection, links = specification.selection(*hypotheses.values()), specification.structure == "links"
    everything = observations_of(specification.blocks.summary, links, selection.loops).given(
        selection.contexts
    )
    scored, kept = complete_cases(everything, selection.cases)
    bound_baseline = specification.bind_baseline(scored)
    baseline, baseline_steps = baseline_belief(bound_baseline, scored)
    specification.note_baseline(baseline.notes, baseline_steps)

    own_notes, references, parts = {}, set(), {}
    for name, hypothesis in hypotheses.items():
        with inputs.about(f"Hypothesis {name!r}"):
            bound = hypothesis.bind(scored)
            belief, own_notes[name] = inputs.believe(bound, scored, baseline)
        if bound.reference:
            references.add(name)
            own_notes[name].append(Note("no_share_for_reference"))
        elif np.allclose(belief.edges, baseline.edges, rtol=1e-9, atol=0):
            own_notes[name].append(Note("no_share_for_baseline"))
        else:
            parts[name] = belief
    notes = [*everything.notes, *specification.baseline_notes, *selection.cases.notes(kept, "The fit")]
    notes += specification.unit_notes
    notes += by_subject(own_notes)

    rest = inputs.free_name("baseline", hypotheses)
    table = pd.DataFrame(np.nan, [*hypotheses, rest], ["share", "share_low", "share_high"])
    model = _Model(specification, hypotheses, specification.unseen(bound_baseline), notes)
    models = None
    if popularity and parts:
        models = Models.of(specification, {name: hypotheses[name] for name in parts}, selection, _EFFORT)
    found = model.fit(parts, baseline, rest, models)
    if isinstance(found, Note):
        notes.append(Note("no_shares", reason=found))
        verdict = str(notes[-1])
    else:
        table.loc[[*parts, rest]], verdict = found
    table = table.rename_axis("hypothesis").reset_index()
    return table.assign(reference=table["hypothesis"].isin(references)), verdict, notes, model.units


@dataclass(frozen=True, eq=False)
class _Model:
    specification: Specification
    hypotheses: Mapping[str, Hypothesis]
    unseen: Unseen | None
    notes: list[Note]
    units: list[int] = field(default_factory=list)

    def fit(
        self, parts: Mapping[str, Belief], baseline: Belief, rest: str, models: Models | None
    ) -> tuple[Floats, str] | Note:
        """A row of the share and its bounds for each part and the baseline, and the verdict; or why not."""
        if not parts:
            return Note("no_hypothesis_left")
        if self.unseen and self.unseen.too_thin:
            return self.unseen.too_thin
        beliefs, names = list(parts.values()), [*parts, rest]
        mixture = _mixture(beliefs, baseline)
        if ruled_out := baseline.observations.counts.values[baseline.edges == 0].sum():
            self.notes.append(Note("ruled_out_steps_set_aside", steps=ruled_out))
        intervals = mixture.intervals(baseline.observations, self.specification.unit)
        self.units.append(intervals.jackknife.units)
        errors = np.nan_to_num(intervals.high - intervals.low) / 4
        popular = models.of_pairs if models else []
        for name, bias, error in zip(names, self._biases(beliefs, baseline, mixture), errors, strict=True):
            # Beside popularity, a node that was never seen is just an unpopular one.
            beside_popularity = name in popular or (popular and name == rest)
            if not beside_popularity and (reason := Unseen.too_biased(bias, error)):
                return reason
        if intervals.jackknife.no_interval:
            self.notes.append(self.specification.no_interval(intervals.jackknife))
        rows, groups = _rows(mixture, intervals), intervals.confounded
        if models and popular:
            intervals = models.popular.intervals(models.scored, self.specification.unit)
            of_pairs = np.isin(list(parts), popular)
            rows = _merged(rows, _rows(models.popular, intervals), of_pairs)
            groups += [own for own in intervals.confounded if np.append(of_pairs, False)[own].any()]
            self.notes.extend(models.notes)
        confounded = list(dict.fromkeys(_confounded(names, groups)))
        self.notes.extend(confounded)
        rows = self._for_all_steps(parts, rows)
        lines = [_headline(names, rows, bool(popular)), *confounded]
        claimed = [name for name, low in zip(parts, rows[:-1, 1], strict=True) if low > 0]
        if models:
            lines = [*better_product(models), *lines, *in_doubt(models, claimed)]
        history = [name for name in about_history(self.hypotheses) if name in claimed]
        lines += cautions({name: models.shuffles.get(name) if models else None for name in history})
        return rows, "\n".join([*lines, *rests_on({rest: baseline.observations.judged_share})])

    def _biases(self, beliefs: list[Belief], baseline: Belief, mixture: Mixture) -> Floats:
        """How far the nodes that were never seen might move each share."""
        if not self.unseen:
            return np.zeros(len(mixture.shares))
        wider = reweighted(baseline, self.unseen.weights)
        return _mixture([replace(one, baseline=wider) for one in beliefs], wider).shares - mixture.shares

    def _for_all_steps(self, parts: Mapping[str, Belief], complete: Floats) -> Floats:
        """From the shares of the complete steps. What a hypothesis loses goes to the baseline."""
        rows, each = complete.copy(), []
        for place, (name, belief) in enumerate(parts.items()):
            each.append(
                missing := Missing.of_belief(belief, rows[place, 0], self.hypotheses[name].target_only)
            )
            rows[place] = missing.corrected(*rows[place])
            self.notes.extend(note.about(name) for note in missing.notes)
        left = Missing(-sum(one.shift for one in each), hypot(*(one.error for one in each)))
        rows[-1] = left.corrected(*rows[-1])
        rows[-1, 0] = complete[-1, 0] - sum(one.correction for one in each)
        return np.clip(rows, 0, 1)


def _mixture(beliefs: list[Belief], baseline: Belief) -> Mixture:
    possible = baseline.edges > 0  # hypotheses act on top of the baseline
    if not possible.any():
        raise TrailwiseError("The baseline rules out every step. Choose another.")
    edges = np.array([belief.edges for belief in [*beliefs, baseline]])
    return Mixture.fit(edges, baseline.observations.counts.values * possible)


def _rows(mixture: Mixture, intervals: Intervals) -> Floats:
    return np.column_stack([mixture.shares, intervals.low, intervals.high])


def _confounded(names: list[str], groups: list[list[int]]) -> list[Note]:
    return [
        Note("confounded", hypotheses=listed([quoted(names[part]) for part in group])) for group in groups
    ]


def _merged(plain: Floats, popular: Floats, of_pairs: Mask) -> Floats:
    """The hypotheses about the target keep their plain shares, out of what the others leave to popularity."""
    if of_pairs.all():
        return popular
    rows, of_targets = popular.copy(), np.append(~of_pairs, False)
    left, taken = 1 - popular[:-1][of_pairs, 0].sum(), plain[of_targets, 0].sum()
    rows[of_targets] = plain[of_targets]
    if taken > left:
        rows[of_targets, :2] *= left / taken
    margin = np.abs(plain[-1] - plain[-1, 0]).max()
    rows[-1] = max(left - taken, 0) + np.array([0, -margin, margin])
    return np.clip(rows, 0, 1)


def _headline(names: list[str], rows: Floats, popularity: bool) -> str:
    first, *others = np.argsort(-rows[:-1, 0], kind="stable").tolist()
    share, low, high = rows[first]
    amount = with_interval(share, low, high, INTERVAL)
    said = f"{quoted(names[first])} accounts for a share of {amount} of the steps"
    shares = [said, *(f"{quoted(names[part])} for {with_interval(*rows[part])}" for part in others)]
    rest = "chance and popularity" if popularity else "the baseline"
    return f"{listed(shares)}. That leaves {with_interval(*rows[-1])} to {rest}."
