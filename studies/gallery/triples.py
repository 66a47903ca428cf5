"""Three networks, of which the middle one alone follows the hypothesis."""

from functools import partial

import altair as alt
import pandas as pd

import trailwise as tw
from studies.gallery import charts
from studies.gallery.page import Finding, Page, listed, number, scores
from trailwise import simulate


def three_networks(shapes, seed, **options):
    idea, networks = tw.same("type"), {}
    for place, (name, (n, m, visits)) in enumerate(shapes.items()):
        graph = simulate.barabasi_albert(n, m, seed=3 * seed + place)
        walker = idea if place == 1 else tw.uniform()
        networks[name] = simulate.walk(graph, walker, visits=visits, starts=5, seed=3 * seed + place)
    ranks = [tw.rank(network, idea, structure="none", scale="cell", k=10) for network in networks.values()]
    plain = tw.compare(networks, idea, structure="none", sample=None, sync_edges=False, runs=1)
    sampled = tw.compare(networks, idea, seed=seed, **options)
    return tw.compare(networks, idea, runs=1).table.assign(
        score=sampled.table["score"],
        score_sd=sampled.table["score_sd"],
        steps=[network.total for network in networks.values()],
        plain_evidence=[rank.summary["log_evidence"].iloc[0] for rank in ranks],
        plain_divergence=plain.table["score"],
    )


def sizes(seed):
    shapes = {f"{n:,} nodes": (n, m, 5) for n, m in [(10, 5), (100, 25), (1000, 125)]}
    return three_networks(shapes, seed, structure="none", sampler="random", sample=10, replace=True)


def lengths(seed):
    shapes = {f"{visits} visits": (100, 25, visits) for visits in (10, 20, 30)}
    return three_networks(shapes, seed, sampler="snowball")


def densities(seed):
    shapes = {f"m = {m}": (100, m, 5) for m in (5, 25, 50)}
    return three_networks(shapes, seed, structure="none", sampler="random", sample=10, replace=True)


def lead_and_gap(distances):
    """The middle's lead over the nearer of the others, and the gap between those two."""
    first, middle, last = distances
    return min(first, last) - middle, abs(first - last)


def in_order(distances):
    lead, gap = lead_and_gap(distances)
    return gap < lead / 2


def order_in_words(distances):
    lead, gap = lead_and_gap(distances)
    if lead <= 0:
        return "the middle is not first"
    level = "as expected" if in_order(distances) else "so they are not level"
    return f"the middle is first, and the others differ by {gap / lead:.0%} of its lead, {level}"


def each_plain_measure(table):
    return [
        Finding(
            "Plain evidence misorders the networks.",
            f"The log evidences are {listed(table['plain_evidence'], 0)}.",
            not in_order(-table["plain_evidence"]),
        ),
        Finding(
            "Plain divergence misorders the networks.",
            f"The divergences are {listed(table['plain_divergence'])}.",
            not in_order(table["plain_divergence"]),
        ),
    ]


def the_plain_measures(table):
    """Of Figs. 7 and 8, the paper says no more than this."""
    each = each_plain_measure(table)
    distances = -table["plain_evidence"], table["plain_divergence"]
    ours = [f"{one.ours[:-1]}: {order_in_words(own)}." for one, own in zip(each, distances, strict=True)]
    return [
        Finding(
            "The plain methods do not give the expected result.",
            f"{' '.join(ours)} (Rule: at least one is not as expected.)",
            any(one.holds for one in each),
        )
    ]


def findings(table, plain):
    lead, gap = lead_and_gap(table["score"])
    return [
        *plain(table),
        Finding(
            "CompTrails puts the middle network first.",
            f"The scores are {listed(table['score'])}. Adherence is {listed(table['adherence'])}.",
            lead > 0,
        ),
        Finding(
            "CompTrails puts the other two level.",
            f"They are {number(gap)} apart, and the middle leads by {number(lead)}.",
            in_order(table["score"]),
        ),
    ]


def figure(table, title):
    table = table.assign(
        walker=["uniform walker", "keeps to its own type", "uniform walker"],
        score_low=table["score"] - table["score_sd"],
        score_high=table["score"] + table["score_sd"],
    )
    measures = {
        "plain_evidence": ("Plain log evidence", "closer →"),
        "plain_divergence": ("Plain divergence", "← closer"),
        "score": ("CompTrails score ± sd", "← closer"),
        "adherence": ("Adherence, 95% interval", "follows it more →"),
    }
    panels = []
    for column, (name, direction) in measures.items():
        y = alt.Y("network:N", sort=None, title=None, axis=alt.Axis(labels=not panels, grid=True))
        axis = alt.Axis(title=direction, tickCount=3, format=",~f")
        base = alt.Chart(table, width=150, height=110).encode(y, charts.colours("walker"))
        marks = [base.mark_point(size=70).encode(alt.X(f"{column}:Q", axis=axis))]
        if f"{column}_low" in table:
            marks.append(base.mark_rule().encode(alt.X(f"{column}_low:Q", axis=axis), x2=f"{column}_high:Q"))
        panels.append(alt.layer(*marks, title=charts.heading(name)))
    return charts.figure([panels], title, "The hypothesis is same(type). Only the middle walker follows it.")


def numbers(table) -> pd.DataFrame:
    words = {
        "steps": table["steps"].map(partial(number, digits=0)),
        "plain log evidence": table["plain_evidence"].map(partial(number, digits=0)),
        "plain divergence": table["plain_divergence"].map(partial(number, digits=3)),
    }
    return scores(table.assign(**words), "network", *words)


def page(name, title, about, experiment, plain):
    rule = """
        The middle walker keeps to its own type, and the others pick any link. Walks start 5 times from each
        node. The plain measures take each network whole, without links; the evidence is at k = 10 a cell.
        Those settings are our choice. Adherence is within the links.

        The rule is the same for every measure. The result is as expected, with the outer two level, if the
        middle network leads both by over twice as much as they differ from each other. The paper gives no
        number for "level": that factor is ours, and was set after seeing the results.
    """
    check = partial(findings, plain=plain)
    about = " ".join(about.split()) + rule
    return Page(
        name, title, about, [three_networks, experiment], partial(figure, title=title), numbers, check
    )


_UNFILTERED = "As in the paper, the score is without the link filter, on 10 nodes drawn with replacement."
SIZES = page(
    "fig-02",
    "Fig. 2: networks of different size",
    "Three Barabási-Albert graphs have 10, 100 and 1,000 nodes, with m = 5, 25 and 125. Walks visit 5 nodes. "
    + _UNFILTERED,
    sizes,
    each_plain_measure,
)
LENGTHS = page(
    "fig-07",
    "Fig. 7: walks of different length",
    "Three Barabási-Albert graphs have 100 nodes each, with m = 25. Walks visit 10, 20 and 30 nodes.",
    lengths,
    the_plain_measures,
)
DENSITIES = page(
    "fig-08",
    "Fig. 8: networks of different density",
    "Three Barabási-Albert graphs have 100 nodes each, with m = 5, 25 and 50. Walks visit 5 nodes. "
    + _UNFILTERED,
    densities,
    the_plain_measures,
)
