"""SubTrails: which steps, described by their columns, go elsewhere than the rest?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError, check_whole, counted
from trailwise.core.runtime import working
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.scope import Scope
from trailwise.methods import inputs
from trailwise.methods.find_subgroups.candidates import Candidates
from trailwise.methods.find_subgroups.conditions import MAX_VALUES, Column, column_of
from trailwise.methods.find_subgroups.identifiers import check_searchable
from trailwise.methods.find_subgroups.quality import Scorer
from trailwise.methods.find_subgroups.result import Subgroups
from trailwise.methods.find_subgroups.search import Search
from trailwise.methods.find_subgroups.units import check_size, shuffle_of
from trailwise.network import query
from trailwise.network.network import Network, check_network
from trailwise.network.steps import counts_in
from trailwise.stats import permutation
from trailwise.stats.permutation import LEVEL

MAX_COLUMNS = 100
MAX_DEPTH = 4
MAX_TOP = 1000
MAX_BINS = 50


def find_subgroups(
    network: Network,
    by: str | Sequence[str],
    *,
    hypothesis: Hypothesis | str | None = None,
    follow: bool = False,
    depth: int = 2,
    top: int = 10,
    bins: int = 5,
    min_steps: int | None = None,
    structure: str = "auto",
    unit: str | None = None,
    permutations: int | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Subgroups:
    """Find the subgroups of steps whose choice of targets is most unusual.

    Args:
        by: The step columns or SQL expressions that describe a subgroup.
        hypothesis: Measure the distance from its belief, not from the whole network.
        follow: Look for the subgroups closest to the hypothesis, not furthest from it.
        depth: The most columns in one description.
        bins: How many ranges a column of numbers or times is cut into.
        min_steps: The smallest subgroup. By default 30, or less on a small network.
        structure: The hypothesis's possible targets, as in `rank`.
        unit: The column whose values are independent of each other. By default the trail or membership group.
        permutations: For `p`. By default from 199 on large data to 9,999 on small.
    """
    network, names = check_network(network), _names(by)
    depth, top = check_whole("depth", depth, 1, MAX_DEPTH), check_whole("top", top, 1, MAX_TOP)
    bins, permutations = check_whole("bins", bins, 2, MAX_BINS), permutation.check_permutations(permutations)
    least = (
        int(np.clip(network.total // 20, 2, 30))
        if min_steps is None
        else check_whole("min_steps", min_steps, 1)
    )
    named = {} if hypothesis is None else inputs.named_hypotheses(hypothesis)
    if follow and not named:
        raise TrailwiseError("follow looks for the subgroups closest to a hypothesis. Give one.")
    if len(named) > 1:
        raise TrailwiseError(f"Give one hypothesis to measure subgroups against, not {len(named)}.")
    structure, seed = inputs.resolve_structure(structure, {"": network}), inputs.resolve_seed(seed)
    structure = structure if named else "none"
    unit = network.stored_steps.unit if unit is None else query.need_column(network, unit)
    check_size(network.stored_steps.size)
    with working(threads, progress):
        amounts = np.concatenate([counts_in(part) for part in network.stored_steps.parts])
        if (amounts % 1).any():
            raise TrailwiseError(
                "find_subgroups draws whole steps, but some counts are fractional. Round them."
            )
        columns, notes = _columns(network, names, unit, amounts, bins, least)
        candidates = Candidates(columns, depth)
        scope, believed, said = _believed(inputs.scope_of(network, structure), *named.values())
        step_bins = np.array([column.bins for column in columns])
        shuffle, scorer = shuffle_of(scope, unit, amounts, step_bins), Scorer(scope.counts, believed)
        search = Search(candidates, shuffle, scorer, least, -1 if follow else 1)
        fix = "Use fewer columns, a lower depth or a sample."
        permutations = permutation.how_many(permutations, search.cost, fix)
        chosen = search.best(top)
        p = search.p_values(chosen, permutations, seed)

    found, scores, quality = [candidates[index] for index in chosen], search.scores, search.quality
    table = pd.DataFrame(
        {
            "subgroup": pd.array([str(subgroup) for subgroup in found], dtype="str"),
            "steps": np.array([amounts[subgroup.meets(step_bins)].sum() for subgroup in found], np.int64),
            "quality": quality[chosen],
            "p": p,
            "distance": scores.distance[chosen] / scores.steps[chosen] / 2,
            "chance": scores.mean[chosen] / scores.steps[chosen] / 2,
        }
    )
    if not chosen:
        notes.append(
            f"No subgroup of {counted(least, 'step')} or more shares a source with other steps that differ."
        )
    options: dict[str, Any] = {"by": names, "follow": bool(follow), "depth": depth, "top": top, "bins": bins}
    options |= {"min_steps": least, "structure": structure, "unit": unit, "permutations": permutations}
    options |= {"subgroups": int(np.isfinite(quality).sum()), "seed": seed}
    sign_of = "follows {} more closely than" if follow else "departs from {} more than"
    differs = f"{sign_of.format(*named)} the other steps" if named else "goes elsewhere than the other steps"
    lines = _verdict(table, differs, options["subgroups"])
    if not follow and (clear := np.flatnonzero(table["p"] < LEVEL)).size:
        lines.insert(1, _largest_excess(scope, search, chosen[clear[0]]))
    return Subgroups(
        verdict="\n".join(lines),
        table=table,
        settings=inputs.settings_of("find_subgroups", named, **options),
        notes=(*network.notes, *scope.notes, *said, *notes),
        files=inputs.files_of([network], named.values()),
    )


def _names(by: str | Sequence[str]) -> list[str]:
    names = list(by) if isinstance(by, list | tuple | pd.Index) else [by]
    if not names or not all(isinstance(name, str) for name in names):
        raise TrailwiseError("by takes step columns or SQL expressions, such as ['device', 'position'].")
    if len(names) > MAX_COLUMNS:
        raise TrailwiseError(f"by names {len(names):,} columns; the limit is {MAX_COLUMNS}. Choose fewer.")
    return list(dict.fromkeys(map(str, names)))


def _columns(
    network: Network, names: list[str], unit: str | None, amounts: Floats, bins: int, least: int
) -> tuple[list[Column], list[str]]:
    """The columns that divide the steps, and what to say about them."""
    columns, notes = {}, []
    for name in names:
        check_searchable(network, name, unit)
    for name in names:
        column = column_of(network, name, amounts, bins, least)
        if not column.conditions:
            notes.append(
                f"{column.name!r} does not set apart any {counted(least, 'step')} or more from the rest."
            )
            continue
        if column.distinct > MAX_VALUES:
            notes.append(
                f"{column.name!r} has {column.distinct:,} values: the {MAX_VALUES} commonest are searched."
            )
        if column.name == "last" and network.stored_steps.trails:
            notes.append(
                "A trail's final step goes to its 'last' by definition, which favours those subgroups."
            )
        columns[column.name] = column
    if not columns:
        raise TrailwiseError(
            f"There is nothing to search. {' '.join(notes)} Choose other columns, or lower min_steps."
        )
    return list(columns.values()), notes


def _believed(scope: Scope, hypothesis: Hypothesis | None = None) -> tuple[Scope, Floats | None, list[str]]:
    """The rows that the hypothesis tells apart, its belief in each of their edges, and its notes."""
    if hypothesis is None:
        return scope, None, []
    scope = scope.given(hypothesis.contexts)
    belief, notes = inputs.believe(hypothesis, scope)
    return scope, np.array(belief.edges), [f"{hypothesis!r}: {note}" for note in notes]


def _verdict(table: pd.DataFrame, differs: str, searched: int) -> list[str]:
    clear = table[table["p"] < LEVEL]
    if table.empty:
        return ["There is no subgroup to compare with the other steps."]
    if clear.empty:
        return [
            f"No subgroup clearly {differs}: the best of {searched:,}, {table['subgroup'][0]}, "
            f"has p = {table['p'][0]:.2g}."
        ]
    best = clear.iloc[0]
    lines = [
        f"The subgroup {best['subgroup']} ({counted(best['steps'], 'step')}) {differs}, with a quality of "
        f"{best['quality']:,.1f} and p = {best['p']:.2g}, which allows for the {searched:,} searched."
    ]
    return lines + [f"In all, {len(clear)} of those listed have p below {LEVEL}."] * (len(clear) > 1)


def _largest_excess(scope: Scope, search: Search, index: int) -> str:
    counts, taken, shares = scope.counts, search.taken(index), search.scorer.shares
    steps = counts.row_sums(taken)[counts.rows]
    edge = int((taken - steps * shares).argmax())
    source, target = scope.network.labels.take(
        [scope.node[counts.rows[edge]], counts.columns[edge]]
    ).to_pylist()
    return (
        f"From node {source!r}, {taken[edge] / steps[edge]:.1%} of its steps go to {target!r}, against "
        f"{shares[edge]:.1%} {'of all steps' if search.scorer.own_shares else 'under the hypothesis'}."
    )
