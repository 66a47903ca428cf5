"""SubTrails: which steps, described by their columns, go elsewhere than the rest?"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats, is_whole
from trailwise.core.errors import TrailwiseError, check_whole
from trailwise.core.notes import Note
from trailwise.core.runtime import working
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations, Structure, resolve_structure
from trailwise.methods import inputs
from trailwise.methods.blocks import observations_of
from trailwise.methods.find_subgroups.candidates import Candidates
from trailwise.methods.find_subgroups.conditions import MAX_VALUES, Column, column_of
from trailwise.methods.find_subgroups.identifiers import check_searchable
from trailwise.methods.find_subgroups.quality import QualityMeasure
from trailwise.methods.find_subgroups.result import Subgroups
from trailwise.methods.find_subgroups.search import Search
from trailwise.methods.find_subgroups.units import check_size, shuffle_of, unit_of
from trailwise.methods.find_subgroups.verdict import verdict
from trailwise.methods.fit.scales import with_scales
from trailwise.network.network import Network, check_network
from trailwise.network.steps import counts_in
from trailwise.stats import permutation
from trailwise.stats.shuffles import Bins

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
    structure: Structure = "auto",
    unit: str | None = None,
    permutations: int | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Subgroups:
    """Find the subgroups of steps whose choice of targets is most unusual (SubTrails).

    Parameters
    ----------
    network : Network
        Its counts must be whole.
    by : str or sequence of str
        The step columns or SQL expressions that describe a subgroup.
    hypothesis : Hypothesis or str, optional
        Measure the distance from its belief, not from the whole network.
    follow : bool, default False
        Look for the subgroups closest to the hypothesis, not furthest from it.
    depth : int, default 2
        The most columns in one description, up to 4.
    top : int, default 10
        How many subgroups to list.
    bins : int, default 5
        How many ranges a column of numbers or times is cut into.
    min_steps : int, optional
        The smallest subgroup. By default 30, or a twentieth of the steps if that is less.
    structure : {"auto", "none", "links"}, default "auto"
        The hypothesis's possible targets, as in `rank`.
    unit : str, optional
        The step column or expression whose values are independent. By default as in `adherence`.
    permutations : int, optional
        How many to draw for `p`. By default from 199 on large data to 9,999 on small.
    seed : int or None, default 0
        None draws a fresh one, which `settings` records.
    threads : int, optional
        By default all cores. The result does not depend on it.
    progress : bool, optional
        Whether to show progress bars. By default only on a terminal.

    Returns
    -------
    Subgroups
        The best subgroups, each with a `p` that allows for the search.

    References
    ----------
    Lemmerich, Becker, Singer, Helic, Hotho and Strohmaier (2016). Mining subgroups with exceptional
    transition behavior. KDD.

    Examples
    --------
    >>> steps = pd.DataFrame({"source": "home", "target": ["map", "news"] * 2, "count": [40, 10, 20, 80]})
    >>> network = tw.read_edges(steps.assign(device=["phone", "phone", "desktop", "desktop"]))
    >>> tw.find_subgroups(network, "device").table["subgroup"].tolist()
    ["device = 'phone'"]
    """
    network = check_network(network)
    names = _names(by)
    named = _named_hypothesis(hypothesis, follow)
    links = resolve_structure(structure, {"": network}) == "links" and bool(named)
    depth = check_whole("depth", depth, 1, MAX_DEPTH)
    top = check_whole("top", top, 1, MAX_TOP)
    bins = check_whole("bins", bins, 2, MAX_BINS)
    default_steps = int(np.clip(network.total // 20, 2, 30))
    min_steps = default_steps if min_steps is None else check_whole("min_steps", min_steps, 1)
    unit, unit_notes = unit_of(network, unit)
    permutations = permutation.check_permutations(permutations)
    seed = inputs.resolve_seed(seed)

    with working(threads, progress):
        named, scale_notes = with_scales(named, {"": network}, structure)
        amounts = _whole_steps(network)
        columns, notes = _columns(network, names, unit, amounts, bins, min_steps)
        candidates = Candidates(columns, depth)
        observations, shares, belief_notes = _expected(observations_of(network, links), *named.values())
        step_bins = np.array([column.bins for column in columns])
        shuffle = shuffle_of(observations, unit, amounts, step_bins)
        search = Search(candidates, shuffle, QualityMeasure(observations.counts, shares), min_steps, follow)
        fix = "Use fewer columns, a lower depth or a sample."
        permutations = permutation.resolve_permutations(permutations, search.cost, fix)
        chosen = search.best(top)
        table = _table(search, chosen, search.p_values(chosen, permutations, seed), step_bins, amounts)
    if not chosen:
        notes.append(Note("no_subgroup", min_steps=min_steps))
    options = {"by": names, "follow": bool(follow), "depth": depth, "top": top, "bins": bins}
    options |= {"min_steps": min_steps, "structure": "links" if links else "none", "unit": unit}
    options |= {"permutations": permutations, "subgroups": search.size, "seed": seed}
    return Subgroups(
        verdict=verdict(table, chosen, search, observations, next(iter(named), None)),
        table=table,
        settings=inputs.settings_of("find_subgroups", named, **options),
        notes=(*network.notes, *observations.notes, *scale_notes, *belief_notes, *unit_notes, *notes),
        files=inputs.files_of([network], named.values()),
    )


def _names(by: str | Sequence[str]) -> list[str]:
    names = list(by) if isinstance(by, list | tuple | pd.Index) else [by]
    if not names or not all(isinstance(name, str) for name in names):
        raise TrailwiseError("by takes step columns or SQL expressions, such as ['device', 'position'].")
    if len(names) > MAX_COLUMNS:
        raise TrailwiseError(f"by names {len(names):,} columns; the limit is {MAX_COLUMNS}. Choose fewer.")
    return list(dict.fromkeys(map(str, names)))


def _named_hypothesis(hypothesis: Hypothesis | str | None, follow: bool) -> dict[str, Hypothesis]:
    named = {} if hypothesis is None else inputs.named_hypotheses(hypothesis)
    if follow and not named:
        raise TrailwiseError("follow looks for the subgroups closest to a hypothesis. Give one.")
    if len(named) > 1:
        raise TrailwiseError(f"Give one hypothesis to measure subgroups against, not {len(named)}.")
    return named


def _whole_steps(network: Network) -> Floats:
    """The count of each row of `network.steps`."""
    check_size(network.stored_steps.size)
    amounts = np.concatenate([counts_in(part) for part in network.stored_steps.parts])
    if not is_whole(amounts):
        raise TrailwiseError(
            "find_subgroups draws whole steps, but some counts are fractional. If they are weights, "
            "read the data with count=False."
        )
    return amounts


def _columns(
    network: Network, names: list[str], unit: str | None, amounts: Floats, bins: int, min_steps: int
) -> tuple[list[Column], list[Note]]:
    """The columns that divide the steps, and the notes about them."""
    columns, notes = {}, []
    for name in names:
        check_searchable(network, name, unit)
    for name in names:
        column = column_of(network, name, amounts, bins, min_steps)
        if not column.conditions:
            notes.append(Note("useless_column", column=column.name, min_steps=min_steps))
            continue
        if column.distinct > MAX_VALUES:
            notes.append(
                Note("commonest_values", column=column.name, values=column.distinct, kept=MAX_VALUES)
            )
        if column.name == "last" and network.stored_steps.trails:
            notes.append(Note("last_is_target"))
        columns[column.name] = column
    if not columns:
        raise TrailwiseError(
            f"There is nothing to search. {' '.join(notes)} Choose other columns, or lower min_steps."
        )
    return list(columns.values()), notes


def _expected(
    observations: Observations, hypothesis: Hypothesis | None = None
) -> tuple[Observations, Floats | None, list[Note]]:
    """The rows that the hypothesis tells apart, the share that it expects of each edge, and its notes."""
    if hypothesis is None:
        return observations, None, []
    observations = observations.given(hypothesis.contexts)
    belief, notes = inputs.believe(hypothesis.bind(observations), observations)
    return observations, np.array(belief.edges), [note.about(repr(hypothesis)) for note in notes]


def _table(search: Search, chosen: list[int], p: Floats, bins: Bins, amounts: Floats) -> pd.DataFrame:
    subgroups = [search.candidates[index] for index in chosen]
    distances = search.distances
    return pd.DataFrame(
        {
            "subgroup": pd.Series([str(subgroup) for subgroup in subgroups], dtype="str"),
            "steps": np.array([amounts[subgroup.covers(bins)].sum() for subgroup in subgroups], np.int64),
            "quality": search.quality[chosen],
            "p": p,
            "distance": distances.observed[chosen] / distances.steps[chosen] / 2,  # total variation
            "chance": distances.mean[chosen] / distances.steps[chosen] / 2,
        }
    )
