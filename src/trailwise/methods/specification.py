"""What `adherence`, `explain` and `compare` settle about one network: its steps, its units, and chance."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.belief import Belief, UniformBelief
from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.contexts import Context
from trailwise.hypotheses.hypothesis import Bound, Hypothesis
from trailwise.hypotheses.observations import Observations, resolve_structure
from trailwise.hypotheses.rivals import CHANCE, counts_loops
from trailwise.hypotheses.text import as_hypothesis
from trailwise.methods import inputs
from trailwise.methods.blocks import Blocks
from trailwise.methods.unseen import Unseen, sightings
from trailwise.stats.jackknife import Jackknife
from trailwise.stats.units import NODE, resolve_unit, unit_notes

Loops = bool | Literal["auto"]


def check_loops(loops: object) -> Loops:
    if isinstance(loops, bool | np.bool_):
        return bool(loops)
    if not isinstance(loops, str) or loops != "auto":
        raise TrailwiseError(f"loops must be True, False or 'auto', not {loops!r}.")
    return "auto"


def check_baseline(baseline: Hypothesis | str | None) -> Hypothesis:
    with inputs.about("The baseline"):
        return CHANCE if baseline is None else as_hypothesis(baseline)


@dataclass(frozen=True)
class Selection:
    """The steps that some hypotheses are measured on. Hypotheses with equal selections share their passes."""

    loops: bool
    contexts: tuple[Context, ...]
    cases: CompleteCases
    effort: float | None = None  # if a sample of the sources may serve: its size, in those of a verdict


@dataclass(eq=False)
class Specification:
    blocks: Blocks
    structure: str
    baseline: Hypothesis
    loops: Loops
    unit: str
    unit_notes: list[Note]
    step_notes: list[Note] = field(default_factory=list)  # on the steps that are set aside
    baseline_notes: list[Note] = field(default_factory=list)

    @classmethod
    def of(
        cls, blocks: Blocks, structure: str, baseline: Hypothesis, loops: object, unit: str | None
    ) -> Specification:
        structure = resolve_structure(structure, {"": blocks.summary})
        resolved = resolve_unit(blocks.summary, unit, blocks.gather)
        notes = unit_notes(blocks.summary, unit, resolved)
        return cls(blocks, structure, baseline, check_loops(loops), resolved, notes)

    def counts_loops(self, *hypotheses: Hypothesis) -> bool:
        network = self.blocks.summary
        if self.loops != "auto":
            return self.loops and network.loops
        return counts_loops(network, *hypotheses, self.baseline)

    def selection(self, *hypotheses: Hypothesis) -> Selection:
        models = [*hypotheses, self.baseline]
        contexts = tuple(dict.fromkeys(context for model in models for context in model.contexts))
        return Selection(
            self.counts_loops(*hypotheses), contexts, CompleteCases.of(models, self.blocks.summary)
        )

    def bind_baseline(self, complete: Observations) -> Bound:
        with inputs.about("The baseline"):
            return self.baseline.bind(complete)

    def note_baseline(self, notes: Iterable[Note], steps: Floats) -> None:
        """`steps` is what `baseline_belief` gives, summed over the blocks."""
        with inputs.about("The baseline"):
            inputs.check_covers(self.baseline, steps[:2])
        self.baseline_notes += [note.about("The baseline") for note in notes]
        if steps[2]:
            self.baseline_notes.append(Note("baseline_rules_out", steps=steps[2]))

    def unseen(self, baseline: Bound) -> Unseen | None:
        """A baseline made from the steps gives unseen nodes no weight, so they do not matter to it."""
        return None if baseline.reference else self._unseen

    @cached_property
    def _unseen(self) -> Unseen | None:
        network = self.blocks.summary
        if network.links is not None or network.complete:
            return None
        return Unseen.of(self.blocks.sum_unfiltered(sightings))

    def no_interval(self, jackknife: Jackknife) -> Note:
        if self.unit == NODE:
            return Note("no_interval_by_node", reason=jackknife.no_interval)
        return Note("no_interval_by_unit", reason=jackknife.no_interval, unit=self.unit)

    def settings(self, loops: Iterable[bool]) -> dict[str, Any]:
        """`loops` says for each hypothesis whether self-steps counted."""
        used = set(loops)
        return {
            "baseline": repr(self.baseline),
            "structure": self.structure,
            "loops": used.pop() if len(used) == 1 else "auto",
            "unit": self.unit,
        }


def complete_cases(observations: Observations, cases: CompleteCases) -> tuple[Observations, float]:
    """The steps with all that is needed, of which there must be some, and their share of all."""
    if not cases:
        return observations, 1.0
    complete = cases.of_observations(observations)
    if not complete.counts.size:
        raise TrailwiseError(
            f"Every step goes {cases.incomplete_steps}. Check the node table. {Note('fill_in_blanks')}"
        )
    return complete, float(complete.row_totals.sum() / observations.row_totals.sum())


def baseline_belief(baseline: Bound, scored: Observations) -> tuple[Belief, Floats]:
    """Its belief, and the numbers of steps that it covers, does not cover, and rules out."""
    if baseline.hypothesis.is_uniform:
        return UniformBelief.of(scored), np.array([1.0, 0.0, 0.0])
    with inputs.about("The baseline"):
        belief = baseline.belief(scored)
        return belief, np.append(belief.covered_steps, scored.counts.values[belief.edges == 0].sum())
