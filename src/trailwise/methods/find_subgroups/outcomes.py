"""What subgroups are compared on: the targets of their steps, or whether their visits end the trail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, Floats, as_codes
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.observations import Observations
from trailwise.methods import inputs
from trailwise.methods.find_subgroups.candidates import Candidates
from trailwise.methods.find_subgroups.conditions import MAX_VALUES, Column, column_of
from trailwise.methods.find_subgroups.contrast import difference
from trailwise.methods.find_subgroups.search import Search
from trailwise.methods.find_subgroups.selection import MaxT, select
from trailwise.methods.find_subgroups.units import check_size, shuffle_of
from trailwise.network import query
from trailwise.network.network import Network
from trailwise.network.steps import codes_in
from trailwise.stats.permutation import LEVEL
from trailwise.stats.shuffles import Bins
from trailwise.stats.units import BLOCKS


@dataclass(frozen=True)
class Plan:
    """The options that both searches share."""

    names: Sequence[str]
    unit: str | None
    depth: int
    bins: int
    min_steps: int
    seed: int


@dataclass(frozen=True, eq=False)
class Outcome:
    search: Search
    observations: Observations
    bins: Bins  # of each row of the observations' steps
    exits: bool

    def rows(self, test: MaxT, top: int) -> dict[int, dict[str, Any]]:
        """Those of the result's table, by candidate. Of exits, only the clear ones."""
        search = self.search
        found: dict[int, dict[str, Any]] = {}
        for index, p in select(test, top, only_clear=self.exits).items():
            subgroup, distances = search.candidates[index], search.distances
            said = difference(search, self.observations, index, list(found), self.exits) if p < LEVEL else ""
            found[index] = {
                "subgroup": str(subgroup),
                "quality": search.quality[index],
                "p": p,
                "distance": distances.observed[index] / distances.steps[index] / 2,  # total variation
                "chance": distances.mean[index] / distances.steps[index] / 2,
                "outcome": "exit" if self.exits else "target",
                "description": subgroup.words,
                "difference": said,
            }
        return found


def whole_steps(network: Network) -> Floats:
    check_size(network.stored_steps.size)
    return inputs.whole_steps(network, "find_subgroups draws")


def targets(
    observations: Observations, shares: Floats | None, follow: bool, amounts: Floats, plan: Plan
) -> tuple[Outcome | None, list[Note]]:
    """None if no column divides the steps."""
    network = observations.network
    columns, notes = _columns(network, plan.names, amounts, plan)
    if any(column.name == "last" for column in columns) and network.stored_steps.trails:
        notes.append(Note("last_is_target"))
    if not columns:
        return None, notes
    edges = np.concatenate([as_codes(places) for _, places in observations.edges_of_steps()])
    return _outcome(observations, edges, amounts, columns, plan, shares, follow), notes


def exits(network: Network, plan: Plan) -> tuple[Outcome | None, list[Note]]:
    """Each visit has two outcomes: 0 if it ends its trail, and 1. None if there are no exits to compare."""
    if not network.stored_steps.trails or plan.unit == BLOCKS:  # blocks of time stand in for too few trails
        return None, []
    visits = network.with_exits()
    if visits is None or not visits.counts.size:
        reason = network.visits.notes[0] if visits is None else Note("no_outcome_known")
        return None, [Note("exits_not_compared", reason=reason)]
    telling = [name for name in plan.names if _tells_ending(network, name)]
    notes = [Note("columns_tell_exits", columns=telling)] if telling else []
    try:
        amounts = whole_steps(visits)
        columns = _columns(visits, [name for name in plan.names if name not in telling], amounts, plan)[0]
        if not columns:
            return None, notes
        parts = visits.stored_steps.parts
        sources, ends = (
            np.concatenate([codes_in(part, end) for part in parts]) for end in ("source", "target")
        )
        moves = visits.counts
        counts = Csr.from_pairs(
            moves.rows, as_codes(moves.columns != network.size), moves.values, (visits.size, 2)
        )
        edges = as_codes(counts.find(sources, as_codes(ends != network.size)))
        observations = Observations(visits, ChoiceSets.of(visits.size, None, True), counts)
        outcome = _outcome(observations, edges, amounts, columns, plan, exits=True)
    except TrailwiseError as error:  # a trail's last row may lack its unit, or hold another type of value
        return None, [Note("exits_not_compared", reason=str(error))]
    return outcome, [*notes, *(note for note in visits.notes if note not in network.notes)]


def _tells_ending(network: Network, by: str) -> bool:
    read = query.columns_read(network, by)
    if "position" in read or query.outcome_read(network, by):
        return True
    # Without a gap, the log's end cuts the trails under way. If they are short, only a full date shows it.
    long = any(note.code == "trails_outlast_log" for note in network.visits.notes)
    if network.visits.until is not None or not (long or query.find_column(network, by)):
        return False
    kinds = (query.column(network, network.stored_steps.parts[0], name).type for name in read)
    return any(pa.types.is_timestamp(kind) or pa.types.is_date(kind) for kind in kinds)


def _outcome(
    observations: Observations,
    edges: Codes,
    amounts: Floats,
    columns: list[Column],
    plan: Plan,
    shares: Floats | None = None,
    follow: bool = False,
    exits: bool = False,
) -> Outcome:
    candidates, bins = Candidates(columns, plan.depth), np.array([column.bins for column in columns])
    shuffle = shuffle_of(observations, edges, plan.unit, amounts, bins, exits)
    search = Search(candidates, shuffle, observations.counts, shares, plan.min_steps, follow, plan.seed)
    return Outcome(search, observations, bins, exits)


def _columns(
    network: Network, names: Sequence[str], amounts: Floats, plan: Plan
) -> tuple[list[Column], list[Note]]:
    """The columns that divide the steps, and the notes about them."""
    columns, notes = {}, []
    for name in names:
        column = column_of(network, name, amounts, plan.bins, plan.min_steps)
        if not column.conditions:
            notes.append(Note("useless_column", column=column.name, min_steps=plan.min_steps))
            continue
        if column.distinct > MAX_VALUES:
            notes.append(
                Note("commonest_values", column=column.name, values=column.distinct, kept=MAX_VALUES)
            )
        columns[column.name] = column
    return list(columns.values()), notes
