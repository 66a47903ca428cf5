"""The hypotheses that a network's columns, links and order suggest. None is chosen for fitting the steps."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Floats, Mask, is_whole
from trailwise.core.columns import is_number, is_text
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.recipes.categories import same
from trailwise.hypotheses.recipes.content import similar, words_in
from trailwise.hypotheses.recipes.history import reciprocate, repeat, revisit
from trailwise.hypotheses.recipes.numbers import close, toward
from trailwise.hypotheses.recipes.places import near
from trailwise.network.attribute import Attribute
from trailwise.network.geography import coordinate_names
from trailwise.network.network import Network

MOST_HYPOTHESES = 12
_LEAST_STEPS = 0.7  # the share that must have all the attributes, as the model leaves out the rest
_FEW_VALUES = 12  # so many whole numbers may be the codes of categories
_ALIKE = 0.6  # the R² of a term on the others, from which it repeats them
_PAIRS = 20_000  # that this is judged on
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(id|code|key|index|zip|no|nr)|unnamed.*)|.*[a-z](Id|ID|Code)")
_PLAINEST_FIRST: list[type] = [same, toward, close, similar]
_DRAWING = ("viz.", "graphics.")  # how a graph file's nodes are drawn


@dataclass(eq=False)
class Proposals:
    network: Network
    complete: Mask  # the nodes that have all the attributes taken so far
    hypotheses: dict[str, Hypothesis] = field(default_factory=dict)
    skipped: dict[str, Note] = field(default_factory=dict)  # by column or hypothesis
    values: dict[str, Floats] = field(default_factory=dict)  # of the terms taken, at some pairs of nodes

    @classmethod
    def of(cls, network: Network) -> Proposals:
        found = cls(network, np.ones(network.size, bool))
        found.hypotheses = dict(found._of_history())
        for name, hypothesis in [*found._of_links(), *found._of_attributes()]:
            if reason := found._objection(name, hypothesis):
                found.skipped[name] = reason
            else:
                found.hypotheses[name] = hypothesis
        return found

    @property
    def notes(self) -> list[Note]:
        reasons = dict.fromkeys(self.skipped.values())
        return [
            reason.about(*(name for name, own in self.skipped.items() if own == reason)) for reason in reasons
        ]

    def _of_history(self) -> Iterator[tuple[str, Hypothesis]]:
        """They fade, as only what is recent can be told from stable favourites."""
        steps = self.network.stored_steps
        if self.network.abstracted:  # it has a step once for each pair of categories
            return
        if steps.trails:
            yield "return", revisit(2)  # to estimate the half-life would take most of the time, and power
        elif steps.time is not None:
            yield "repeat", repeat("auto")
            if self.network.directed:
                yield "reply", reciprocate("auto")

    def _of_links(self) -> Iterator[tuple[str, Hypothesis]]:
        if self.network.links is not None and "degree" not in self.network.attributes:
            yield "hubs", toward("degree")

    def _of_attributes(self) -> Iterator[tuple[str, Hypothesis]]:
        """The plainest ideas first, and of each kind those that the most nodes have."""
        network = self.network
        columns = {name: one for name, one in network.attributes.items() if not name.startswith(_DRAWING)}
        place = coordinate_names(columns)
        if place and _are_degrees(columns[place[0]], 90) and _are_degrees(columns[place[1]], 360):
            yield "distance", near(*place, kernel="power")  # one far place would sway an exponential
            columns = {name: one for name, one in columns.items() if name not in place}
        ideas = []
        for name in sorted(columns, key=lambda name: -np.count_nonzero(columns[name].known)):
            if len(np.unique(columns[name].members.columns)) < 2:
                self.skipped[name] = Note("skipped_constant")
            elif _counts_steps(columns[name], network):
                self.skipped[name] = Note("skipped_step_count")
            elif own := list(_ideas(name, columns[name])):
                ideas += own
            else:
                self.skipped[name] = Note("skipped_identifier")
        yield from sorted(ideas, key=lambda idea: _PLAINEST_FIRST.index(type(idea[1])))
        if is_text(network.labels) and _shares_words(network.attribute("label")):
            yield "similar label", similar("label")

    def _objection(self, name: str, hypothesis: Hypothesis) -> Note | None:
        """Why it cannot join those taken so far. If it can, its attributes and values are recorded."""
        if len(self.hypotheses) == MOST_HYPOTHESES:
            return Note("skipped_too_many", most=MOST_HYPOTHESES)
        columns = filter(None, map(self.network.find_attribute, hypothesis.attributes))
        complete = np.all([self.complete, *(column.known for column in columns)], axis=0)
        moves = self._steps.counts
        kept = moves.values[complete[moves.rows] & complete[moves.columns]].sum()
        if kept < _LEAST_STEPS * moves.values.sum():
            return Note("skipped_incomplete")
        try:
            values = hypothesis.term(Binding(self._steps)).scorer(self._steps).at(*self._pairs)
        except TrailwiseError as error:
            return Note("skipped_error", reason=str(error))
        known = complete[self._pairs[0]] & complete[self._pairs[1]]
        if twin := _repeated(values[known], {other: own[known] for other, own in self.values.items()}):
            return Note("skipped_duplicate", of=twin)
        self.complete, self.values[name] = complete, values
        return None

    @cached_property
    def _steps(self) -> Observations:
        return Observations.of(self.network, links=False, loops=False)

    @cached_property
    def _pairs(self) -> tuple[Codes, Codes]:
        """Random pairs of different nodes, the same in every run."""
        rows, targets = np.random.default_rng(0).integers(self.network.size, size=(2, _PAIRS), dtype=np.int32)
        return rows[rows != targets], targets[rows != targets]


def _repeated(values: Floats, others: Mapping[str, Floats]) -> str | None:
    """If the other terms largely determine this one, the closest. Side by side, each would hide the other."""
    table = pd.DataFrame({**others, "": values}).replace([-np.inf, np.inf], np.nan)
    correlations = table.corr().fillna(0).to_numpy()
    own = correlations[-1, :-1]
    if others and own @ np.linalg.pinv(correlations[:-1, :-1]) @ own > _ALIKE:
        return list(others)[int(np.abs(own).argmax())]
    return None


def _ideas(name: str, column: Attribute) -> Iterator[tuple[str, Hypothesis]]:
    values, numbers = len(np.unique(column.members.columns)), column.numbers[column.known]
    recurring = values <= column.members.size / 2
    if column.is_vector:
        yield f"similar {name}", similar(name)
    elif _is_numeric(column) and values > 2 and not _IDENTIFIER.fullmatch(name):
        whole = is_whole(numbers)
        if whole and recurring and values <= _FEW_VALUES:
            yield f"same {name}", same(name)
        elif whole and numbers.min() in (0, 1) and values == len(numbers) == np.ptp(numbers) + 1:
            return  # it numbers the rows
        else:
            yield f"close {name}", close(name)
        if numbers.min() >= 0 and is_number(column.levels):
            yield f"high {name}", toward(name)
    elif recurring:
        yield f"same {name}", same(name)
    elif is_text(column.levels) and not _IDENTIFIER.fullmatch(name) and _shares_words(column):
        yield f"similar {name}", similar(name)


def _is_numeric(column: Attribute) -> bool:
    """Times count as numbers."""
    return (column.numerals or not is_text(column.levels)) and bool(np.isfinite(column.level_numbers).all())


def _are_degrees(column: Attribute, most: float) -> bool:
    return _is_numeric(column) and bool((np.abs(column.level_numbers) <= most).all())


def _shares_words(column: Attribute) -> bool:
    """Whether a quarter of the texts have a word that some of the others have, but not most."""
    rows, words = words_in(column.levels)
    lettered = pc.match_substring_regex(words, r"^\pL+$").to_numpy(zero_copy_only=False)
    pairs = pd.DataFrame({"text": rows, "word": words.to_pandas()})[lettered].drop_duplicates()
    texts = pairs.groupby("word")["text"].transform("size")
    sharing: int = pairs["text"][texts.between(2, len(column.levels) / 2)].nunique()
    return sharing >= len(column.levels) / 4


def _counts_steps(column: Attribute, network: Network) -> bool:
    """Whether it is about each node's number of arrivals or departures, which would confirm itself."""
    if not _is_numeric(column) or not is_whole(numbers := column.numbers[column.known]):
        return False
    counts = network.unfiltered_counts or network.counts
    for totals in (counts.column_sums(), counts.row_sums()):
        both = pd.DataFrame({"column": numbers, "steps": totals[column.known]})
        if 0.5 * totals.sum() < numbers.sum() < 2 * totals.sum() and both.corr().to_numpy()[0, 1] > 0.99:
            return True
    return False
