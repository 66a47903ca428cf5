"""Missing attributes. A step says nothing about a hypothesis unless the values that it reads are known."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Mask
from trailwise.core.notes import Note
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.network.network import Network


@dataclass(frozen=True)
class CompleteCases:
    """The attributes with missing values that a step's source, and its target, must have."""

    source: frozenset[str] = frozenset()
    target: frozenset[str] = frozenset()

    @classmethod
    def of(cls, hypotheses: Iterable[Hypothesis], network: Network) -> CompleteCases:
        source, target = set[str](), set[str]()
        for hypothesis in hypotheses:
            for name in hypothesis.attributes:
                attribute = network.find_attribute(name)
                # One that no node has is an error, which binding explains.
                if attribute is not None and attribute.members.size and not attribute.known.all():
                    target.add(name)
                    if _reads_at_source(hypothesis, name):
                        source.add(name)
        return cls(frozenset(source), frozenset(target))

    def __bool__(self) -> bool:
        return bool(self.target)

    @property
    def names(self) -> list[str]:
        return sorted(self.target)

    @property
    def incomplete_steps(self) -> Note:
        """Which steps are left out, as the end of a sentence."""
        if self.source:
            return Note("from_or_to_incomplete", attributes=self.names)
        return Note("to_incomplete", attributes=self.names)

    def of_observations(self, observations: Observations) -> Observations:
        """Without the steps, and the possible targets, that lack one of the attributes."""
        if not self:
            return observations

        def having(names: frozenset[str]) -> Mask:
            known = [observations.network.attribute(name).known for name in names]
            return np.asarray(np.all([np.ones(observations.choices.size, bool), *known], axis=0))

        return observations.among(having(self.source)[observations.choices.sources], having(self.target))

    def notes(self, kept: float, subject: str) -> list[Note]:
        """What `subject` leaves out, given the share of the steps that is kept."""
        if kept < 1:
            return [Note("incomplete_steps", subject=subject, share=1 - kept, which=self.incomplete_steps)]
        return [Note("incomplete_targets", subject=subject, attributes=self.names)] if self else []


def _reads_at_source(hypothesis: Hypothesis, attribute: str) -> bool:
    """`same(topic) * toward(size)` needs the topic of a step's source, but not its size."""
    if readers := [part for part in hypothesis.parts() if attribute in part.attributes]:
        return any(_reads_at_source(part, attribute) for part in readers)
    return not hypothesis.target_only
