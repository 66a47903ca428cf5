"""SubTrails: which steps, described by their columns, go elsewhere than the rest?"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats, Mask
from trailwise.core.errors import TrailwiseError, check_whole
from trailwise.core.notes import Note
from trailwise.core.runtime import parallel, working
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations, Structure, resolve_structure
from trailwise.methods import inputs
from trailwise.methods.basis import basis, size_of
from trailwise.methods.blocks import observations_of
from trailwise.methods.find_subgroups import outcomes
from trailwise.methods.find_subgroups.identifiers import check_searchable
from trailwise.methods.find_subgroups.outcomes import Outcome, Plan
from trailwise.methods.find_subgroups.result import Subgroups
from trailwise.methods.find_subgroups.search import overlap
from trailwise.methods.find_subgroups.selection import MaxT
from trailwise.methods.find_subgroups.units import unit_of
from trailwise.methods.find_subgroups.verdict import searched_in_words, verdict
from trailwise.methods.fit.scales import with_scales
from trailwise.network import query
from trailwise.network.network import Network, check_network
from trailwise.stats import permutation
from trailwise.stats.permutation import LEVEL

MAX_COLUMNS = 100
MAX_DEPTH = 4
MAX_TOP = 1000
MAX_BINS = 50
_BUDGET = 5e9  # operations, past which the default is fewer permutations
_COLUMNS = {"subgroup": "str", "steps": "int64", "quality": "float64", "p": "float64", "distance": "float64"}
_COLUMNS |= {"chance": "float64", "outcome": "str", "description": "str", "difference": "str"}


def find_subgroups(
    network: Network,
    by: str | Sequence[str],
    *,
    hypothesis: Hypothesis | str | None = None,
    follow: bool = False,
    ends: bool = True,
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
    """Find the subgroups of steps whose choice of targets, or of where to stop, is most unusual (SubTrails).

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
    ends : bool, default True
        Without a hypothesis, also look for subgroups that end their trails more or less often.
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
        How many to draw for `p`. By default from 60 on very large data to 9,999 on small.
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

    Notes
    -----
    **Conditions.** A category gives one for each of its 100 commonest values. Numbers and times are cut at
    round values into bins of about equal steps, or a bin a value if there are at most 12. They give each bin,
    and everything below or from each cut. Missing values are a condition of their own. `target`, its
    attributes and `count` are refused, and so are columns that look like ids, which a description would
    disclose. If one is no id, write it as an expression: `(member)`.

    **Endings** are a second search, of whether each visit ends its trail, given its node. A subgroup that
    differs only so is listed if its `p` is below 0.05. Columns that give endings away are searched for
    targets only: those that read `position`, `length`, `last` or `shortest`, and dates in a log without
    `gap`. If trails last much of such a log, so are expressions on dates.

    **Quality** uses the hypergeometric distribution, without sampling. The mean is exact, up to a normal
    approximation for large counts. The variance is exact for two targets a row; otherwise `quality` is within
    10% of full enumeration on small rows, and 5% of sampling on large ones.

    **The list** leaves out a subgroup that does not beat each description with fewer of its conditions by a
    quality of 1, shares half of their joint steps with a better one, or is the complement of a smaller one
    with which it ties. After each finding, all are scored again among steps that are in the same findings,
    and `p` is of the lower quality. So a part of a listed subgroup stays only if it differs from the other
    parts.

    **The difference** that is named has the highest excess over its standard error, by unit or by step,
    whichever is larger. If it fails Bonferroni's bar, the words add that it alone could be chance. For exits,
    the sum over all nodes competes with each node.

    **Permutations.** A column that is constant in each unit moves between whole units. One that varies moves
    within each unit, and is traded between units with about as many steps; for exits, as many trails. So the
    `p` of `position` asks what it adds to telling short trails from long ones. Directed edges without a unit
    are permuted among the steps from each source. Undirected ones move between pairs of edges that meet at a
    node and agree in all columns. If edges come from trails, keep that column and name it as `unit`. Large
    counts are drawn as random contingency tables, so time and memory go by the rows.

    **p** is the share of permutations whose best quality, standardised within each set of columns and
    outcome, reaches the subgroup's. So it need not fall as `quality` rises. A subgroup with larger units than
    its permuted copies, such as `length >= 50`, is first discounted by a design effect. That is a model,
    which errs toward a high `p`.

    **Limits.** At most 100 columns, 50 bins, a million subgroups, 50 million rows of steps and 5e11
    operations. Searching msnbc's 3.7 million steps by position, length and first takes 20 s and 0.8 GB on two
    cores.

    References
    ----------
    Lemmerich, Becker, Singer, Helic, Hotho and Strohmaier (2016). Mining subgroups with exceptional
    transition behavior. KDD.

    Examples
    --------
    >>> steps = pd.DataFrame({"source": "home", "target": ["map", "news"] * 2, "count": [40, 10, 20, 80]})
    >>> network = tw.read_edges(steps.assign(device=["phone", "phone", "desktop", "desktop"]))
    >>> best = tw.find_subgroups(network, "device").table.iloc[0]
    >>> best["subgroup"], best["difference"]
    ("device = 'phone'", 'at home, 80% go on to map, against 20% of the rest')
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
        amounts = outcomes.whole_steps(network)
        for name in names:
            check_searchable(network, name, unit)
        plan = Plan(names, unit, depth, bins, min_steps, seed)
        observations, shares, belief_notes = _expected(observations_of(network, links), *named.values())
        targets, notes = outcomes.targets(observations, shares, follow, amounts, plan)
        exits, exit_notes = outcomes.exits(network, plan) if ends and not named else (None, [])
        if not targets and not exits:
            raise TrailwiseError(
                f"There is nothing to search. {' '.join(notes)} Choose other columns, or lower min_steps."
            )
        built = [outcome for outcome in (targets, exits) if outcome]
        counts = list(parallel(lambda outcome: outcome.search.size, built, "Scoring"))
        searched = list(compress(built, counts))
        permutations = _resolve_permutations(permutations, sum(outcome.search.cost for outcome in searched))
        tests = MaxT.of([outcome.search for outcome in searched], permutations)
        table = _table(network, amounts, dict(zip(searched, tests, strict=True)), top)
    if not searched:
        notes.append(Note("no_subgroup", min_steps=min_steps))
    options = {"by": names, "follow": bool(follow), "ends": exits in searched, "depth": depth, "top": top}
    options |= {"bins": bins, "min_steps": min_steps, "structure": "links" if links else "none", "unit": unit}
    options |= {"permutations": permutations, "subgroups": sum(counts), "seed": seed}
    notes = [
        *network.notes,
        *observations.notes,
        *scale_notes,
        *belief_notes,
        *unit_notes,
        *notes,
        *exit_notes,
    ]
    sizes = [size_of(network)]
    return Subgroups(
        verdict=verdict(table, sum(counts), next(iter(named), None), follow, exits in searched),
        basis=basis(sizes, allowed=searched_in_words(sum(counts), permutations, unit)),
        sizes=sizes,
        table=table,
        settings=inputs.settings_of("find_subgroups", named, **options),
        notes=tuple(notes),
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


def _resolve_permutations(permutations: int | None, cost: float) -> int:
    """With 100 or 60, the test still rejects at 4.9%, and so loses little power."""
    fewest = next((count for count in (permutation.FEWEST, 100) if count * cost <= _BUDGET), 60)
    return permutation.resolve_permutations(
        permutations, cost, "Use fewer columns, a lower depth or a sample.", fewest
    )


def _expected(
    observations: Observations, hypothesis: Hypothesis | None = None
) -> tuple[Observations, Floats | None, list[Note]]:
    """The rows that the hypothesis tells apart, the share that it expects of each edge, and its notes."""
    if hypothesis is None:
        return observations, None, []
    observations = observations.given(hypothesis.contexts)
    belief, notes = inputs.believe(hypothesis.bind(observations), observations)
    return observations, np.array(belief.edges), [note.about(repr(hypothesis)) for note in notes]


def _table(network: Network, amounts: Floats, tests: dict[Outcome, MaxT], top: int) -> pd.DataFrame:
    """The clear subgroups come first. One that differs in both outcomes has one row, which tells both."""
    rows: dict[str, tuple[dict[str, Any], Mask]] = {}
    for outcome, test in tests.items():
        for index, row in outcome.rows(test, top).items():
            text = row["subgroup"]
            if not outcome.exits:
                inside = outcome.search.candidates[index].covers(outcome.bins)
            elif text in rows and rows[text][0]["p"] < LEVEL:
                rows[text][0]["difference"] += f"; {row['difference']}"
                continue
            else:
                inside = query.mask(network, text)
                rows = {
                    name: (other, theirs)
                    for name, (other, theirs) in rows.items()
                    if other["p"] < LEVEL or not overlap(inside, theirs, amounts)
                }
            rows[text] = row | {"steps": amounts[inside].sum()}, inside
    ranked = sorted((row for row, _ in rows.values()), key=lambda row: (row["p"] >= LEVEL, -row["quality"]))
    return pd.DataFrame(ranked[:top], columns=list(_COLUMNS)).astype(_COLUMNS)
