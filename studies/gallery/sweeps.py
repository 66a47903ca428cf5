"""A small and a large network, while their walkers' bias goes from even nodes to odd ones."""

from functools import cache, partial

import altair as alt
import numpy as np
import pandas as pd

import trailwise as tw
from studies.gallery import charts
from studies.gallery.page import Finding, Page, listed, number, scores
from trailwise import simulate


def sweep(seed, small_m=5, large_m=25, merge=False, **changes):
    ideas = {"even": tw.toward("type", "even"), "odd": tw.toward("type", "odd"), "uniform": tw.uniform()}
    options = {"structure": "links", "sampler": "snowball", "sample": 20, "runs": 100} | changes
    small = simulate.barabasi_albert(200, small_m, seed=2 * seed)
    large = simulate.barabasi_albert(1000, large_m, seed=2 * seed + 1)
    tables = []
    for step in range(11):
        p, fresh = (10 - step) / 10, 100 * seed + 2 * step
        networks = {
            "200 nodes": simulate.walk(small, simulate.even_odd(p), starts=5, seed=fresh),
            "1,000 nodes": simulate.walk(large, simulate.even_odd(p), starts=25, seed=fresh + 1),
        }
        if merge:
            networks = {name: network.abstract("type") for name, network in networks.items()}
        tables.append(tw.compare(networks, ideas, seed=fresh, **options).table.assign(P=p))
    return pd.concat(tables, ignore_index=True).assign(seed=seed)


def abstracted(seed):
    return sweep(seed, merge=True, structure="none", sample=None)


def sparse(seed):
    return sweep(seed, large_m=5)


def components(seed):
    return {
        "random sampling": sweep(seed, sampler="random"),
        "no filtering": sweep(seed, structure="none"),
        "no synchronisation": sweep(seed, sample=None, sync_edges=False),
    }


_standard = cache(sweep)


def standard(table):
    """Fig. 3 with the same seed."""
    return _standard(int(table["seed"].iloc[0]))


def curves(table, hypothesis, column="score"):
    """A row for each P, ascending, and a column for each network, the small one first."""
    own = table[table["hypothesis"] == hypothesis]
    return own.pivot(index="P", columns="network", values=column)[own["network"].unique()]


def typed(table, column="score"):
    return pd.concat([curves(table, "even", column), curves(table, "odd", column)])


def gaps(table, column="score"):
    return typed(table, column).diff(axis=1).iloc[:, 1].abs()


def reach(table):
    """How far even's score moves from P = 1 to P = 0."""
    even = curves(table, "even")
    return (even.loc[0.0] - even.loc[1.0]).mean()


def bias_findings(table):
    trend = pd.concat([-curves(table, "even"), curves(table, "odd")], axis=1)
    steady = min(np.corrcoef(line, range(11))[0, 1] for line in trend.rank().to_numpy().T)
    overlap = gaps(table) <= typed(table, "score_sd").sum(axis=1)
    even, uniform = curves(table, "even").mean(axis=1), curves(table, "uniform").mean(axis=1)
    return [
        Finding(
            "Even and odd move steadily with P.",
            f"Even's score goes from {number(even[1.0])} to {number(even[0.0])}. The weakest rank "
            f"correlation of the four curves with P is {number(steady)} (rule: over 0.95).",
            steady > 0.95,
        ),
        Finding(
            "The two sizes overlap.",
            f"Their bands overlap at {overlap.sum()} of {len(overlap)} points of even and odd (rule: all). "
            f"The mean gap is {number(gaps(table).mean(), 3)}, and "
            f"{number(gaps(table, 'adherence').mean(), 3)} in adherence.",
            overlap.all(),
        ),
        Finding(
            "Uniform shows a sampling artefact.",
            f"It scores {listed(uniform[[1.0, 0.5, 0.0]])} at P = 1, 0.5 and 0: closer where the walkers "
            "are most biased than where they have no bias (rule: at both ends).",
            max(uniform[0.0], uniform[1.0]) < uniform[0.5],
        ),
    ]


def abstraction_findings(table):
    uniform, gap = curves(table, "uniform"), gaps(table)
    slopes = np.sign(uniform.diff().dropna().to_numpy())
    return [
        Finding(
            "The two sizes coincide.",
            f"For even and odd they are {number(gap.mean(), 3)} apart on average (rule: under 0.02), and "
            f"{number(gap.max(), 3)} at most.",
            gap.mean() < 0.02,
        ),
        Finding(
            "Uniform is a V.",
            f"It scores {listed(uniform.mean(axis=1)[[1.0, 0.5, 0.0]])} at P = 1, 0.5 and 0 (rule: both "
            "curves fall to one lowest point, between 0.4 and 0.6, and then rise).",
            (np.diff(slopes, axis=0) >= 0).all() and uniform.idxmin().between(0.4, 0.6).all(),
        ),
    ]


def wider_gap(table):
    gap, before = gaps(table).mean(), gaps(standard(table)).mean()
    ours = f"The mean gap between the networks is {number(gap, 3)}, against {number(before, 3)} in Fig. 3"
    return f"{ours} (rule: wider).", gap > before


def density_findings(table):
    ours, holds = wider_gap(table)
    ours += f" In adherence it is {number(gaps(table, 'adherence').mean(), 3)}."
    return [Finding("A gap between the densities remains.", ours, holds)]


def component_findings(tables):
    random, unfiltered, unsynchronised = tables.values()
    before = standard(random)
    spread, usual = (typed(table, "score_sd").mean(axis=None) for table in (random, before))
    return [
        Finding(
            "Fig. 10: random sampling widens the spread.",
            f"The mean sd of even and odd is {number(spread, 3)}, against {number(usual, 3)} in Fig. 3 "
            "(rule: wider).",
            spread > usual,
        ),
        Finding(
            "Fig. 11: without filtering, the biases are hard to tell apart.",
            f"From P = 1 to 0, even's score moves by {number(reach(unfiltered))}, against "
            f"{number(reach(before))} in Fig. 3 (rule: under half as far).",
            reach(unfiltered) < reach(before) / 2,
        ),
        Finding(
            "Fig. 12: without synchronisation, the sizes diverge.",
            *wider_gap(unsynchronised),
            partial(why_the_sizes_agree, unsynchronised),
        ),
    ]


def why_the_sizes_agree(table):
    by_row = curves(table, "even").mean()
    by_cell = by_row / [200, 1000]
    return (
        "The published gap comes mostly from the authors' code, which averages the divergence over cells, so "
        "that it shrinks with the number of nodes. trailwise averages it over rows. Even's mean score is "
        f"{listed(by_row)} for the two networks, and divided by the cells of a row it is "
        f"{listed(by_cell, 4)}. "
        "By row the two are matched before any synchronisation: the large network has five times the starts, "
        "and about five times the links a node."
    )


def panels(table, prefix="", adherence=True):
    x = alt.X(
        "P:Q",
        title="P, the chance of an even node",
        scale=alt.Scale(reverse=True),
        axis=alt.Axis(tickCount=5),
    )
    shown = [(name, "score", [0, 1]) for name in ("even", "odd", "uniform")]
    return [
        charts.band(table[table["hypothesis"] == name], x, measure, limits, width=165, height=150).properties(
            title=charts.heading(f"{prefix}{name}")
        )
        for name, measure, limits in [*shown, *[("even", "adherence", alt.Undefined)] * adherence]
    ]


def numbers(table, *labels):
    some = table[table["P"].isin([1, 0.8, 0.5, 0.2, 0]) & (table["hypothesis"] == "even")]
    return scores(some, *labels, "hypothesis", "P", "network")


def page(name, title, about, code, findings):
    return Page(
        name, title, about, code, lambda table: charts.figure([panels(table)], title), numbers, findings
    )


BIAS = page(
    "fig-03",
    "Fig. 3: from even to odd",
    """
    Two Barabási-Albert graphs have 200 and 1,000 nodes, with m = 5 and 25. Walks visit 5 nodes, and start 5
    and 25 times from each. The walker wants an even node with probability P and else an odd one, and takes
    any neighbour of that type, or any at all if there is none. Each of 100 runs takes a snowball of 20 nodes.

    A snowball follows the steps. At P = 1 it gathers even nodes, among which the walker has no preference, so
    uniform looks right. We take that to be the published artefact. [Fig. 4](fig-04.md) has no sampling, and
    shows the true shape.

    Below 0, adherence measures avoidance. Its floor depends on each graph's share of links to even nodes, so
    the two networks part a little there.
    """,
    [sweep],
    bias_findings,
)
ABSTRACTION = page(
    "fig-04",
    "Fig. 4: abstracted to the two types",
    "The walks of [Fig. 3](fig-03.md), merged into two nodes by `Network.abstract`, with no sampling.",
    [sweep, abstracted],
    abstraction_findings,
)
DENSITY_GAP = page(
    "fig-09",
    "Fig. 9: the same m, different densities",
    "As [Fig. 3](fig-03.md), but with m = 5 for both graphs, so that the large one is five times as sparse.",
    [sweep, sparse],
    density_findings,
)
COMPONENTS = Page(
    "figs-10-12",
    "Figs. 10 to 12: one component at a time",
    """
    As [Fig. 3](fig-03.md), with one change each: random nodes instead of a snowball; all nodes as possible
    targets instead of the links; and whole networks, with neither nodes nor edges synchronised. The last has
    nothing left to chance, and so no spread.
    """,
    [sweep, components],
    lambda tables: charts.figure(
        [panels(table, f"{name}: ") for name, table in tables.items()], COMPONENTS.title
    ),
    lambda tables: numbers(
        pd.concat(table.assign(change=name) for name, table in tables.items()).query("P in (1, 0.5, 0)"),
        "change",
    ),
    component_findings,
)
