"""The parts of the HypTrails tutorial that need no data."""

import altair as alt
import numpy as np
import pandas as pd
from scipy import integrate, stats

import trailwise as tw
from studies.gallery import charts
from studies.gallery.page import Finding, Page, adherences, listed, number, scores
from trailwise import simulate

SHARES = np.linspace(0, 1, 201)


def two_states(seed):
    idea = tw.from_matrix(np.array([[0.7, 0.3], [0.7, 0.3]]))
    reverse = tw.from_matrix(np.array([[0.3, 0.7], [0.3, 0.7]]))
    ideas = {"0.7 and 0.3": idea, "uniform": tw.uniform(), "0.3 and 0.7": reverse}
    network = simulate.walk(simulate.nodes(2), idea, walks=50, visits=11, seed=seed)
    return network, tw.rank(network, ideas, k=[0, 10, 100]), tw.adherence(network, ideas, loops=True)


def prior(k):
    """Of the chance of a step to state 0."""
    return stats.beta(1 + 0.7 * k, 1 + 0.3 * k)


def integrated(network, k):
    """The log evidence, from the drawn prior and the likelihood alone."""
    counts = network.edges.pivot(index="source", columns="target", values="count").to_numpy()
    density = prior(k).pdf(SHARES)
    return sum(
        np.log(integrate.simpson(density * SHARES**a * (1 - SHARES) ** b, x=SHARES)) for a, b in counts
    )


def evidence(ranking):
    return ranking.table.pivot(index="hypothesis", columns="k", values="log_evidence")


def prior_findings(result):
    network, ranking, _ = result
    curves, ks = evidence(ranking), [0, 10, 100]
    error = max(abs(integrated(network, k) - curves.loc["0.7 and 0.3", k]) for k in ks)
    ordered = curves.loc[["0.7 and 0.3", "uniform", "0.3 and 0.7"], [10, 100]]
    return [
        Finding(
            "The belief 0.7 and 0.3 gives a Beta prior at each k.",
            f"Its sd is {listed([prior(k).std() for k in ks], 3)} at k = 0, 10 and 100. Integrating the "
            f"likelihood over the drawn curves gives `rank`'s log evidence with an error of {error:.0e} "
            "(rule: under 0.001).",
            error < 0.001,
        ),
        Finding(
            "The order of the evidence curves ranks the hypotheses.",
            f"At k = 100 the true belief, uniform and the reverse have {listed(ordered[100], 1)} (rule: "
            "this order, at k = 10 too).",
            (ordered.diff().dropna() < 0).all(axis=None),
        ),
    ]


def prior_figure(result):
    curves = pd.concat(
        pd.DataFrame({"x": SHARES, "y": prior(k).pdf(SHARES), "k": f"k = {k}"}) for k in (0, 10, 100)
    )
    priors = (
        alt.Chart(curves, width=290, height=220, title=charts.heading("The prior"))
        .mark_line(aria=False)
        .encode(
            alt.X("x:Q", title="Chance of a step to state 0"),
            alt.Y("y:Q", title="Density"),
            charts.colours("k"),
        )
    )
    ranks = (
        alt.Chart(
            result[1].table.query("hypothesis != 'self_loop()'"),
            width=290,
            height=220,
            title=charts.heading("The evidence"),
        )
        .mark_line(point=True, aria=False)
        .encode(
            alt.X("k:O", title="Strength of belief k", axis=alt.Axis(labelAngle=0)),
            alt.Y("log_evidence:Q", title="Log evidence", scale=alt.Scale(zero=False)),
            charts.colours("hypothesis"),
        )
    )
    return charts.figure([[alt.hconcat(priors, ranks).resolve_scale(color="independent")]], PRIOR.title)


def prior_numbers(result):
    _, ranking, adherence = result
    curves = evidence(ranking).loc[adherence.table["hypothesis"]].map(number, digits=1)
    curves.columns = [f"log evidence, k = {k:g}" for k in curves]
    return curves.assign(**{"adherence (95% interval)": adherences(adherence.table)}).reset_index()


def listening(seed):
    track = np.arange(2000)
    released = np.random.default_rng(seed).integers(1990, 2015, size=200)
    tracks = pd.DataFrame(
        {"id": track, "artist": track // 40, "album": track // 10, "date": released[track // 10]}
    )
    ideas = {f"same {what}": tw.same(what) for what in ("artist", "album", "date")}
    listeners = {
        name.replace("same", "by"): simulate.walk(
            simulate.nodes(tracks),
            0.7 * idea + 0.3 * tw.uniform(),
            walks=1000,
            visits=21,
            loops=False,
            seed=3 * seed + i,
        )
        for i, (name, idea) in enumerate(ideas.items())
    }
    ks = [0, *np.logspace(0, 6, 7)]
    rankings = {
        name: tw.rank(network, ideas | {"uniform": tw.uniform()}, k=ks) for name, network in listeners.items()
    }
    return rankings, tw.compare(listeners, ideas, runs=100, seed=seed)


def listening_findings(result):
    orders = {name: ranking.summary["hypothesis"].tolist() for name, ranking in result[0].items()}
    return [
        Finding(
            "The order of the evidence curves ranks the hypotheses.",
            " ".join(f"Listeners {name}: {', '.join(order)}." for name, order in orders.items())
            + " (Rule: each group's own habit comes first.)",
            all(order[0] == name.replace("by", "same") for name, order in orders.items()),
        )
    ]


PRIOR = Page(
    "tutorial-prior",
    "Tutorial: a prior for two states",
    """
    From either of two states, the hypothesis believes in state 0 with 0.7 and in state 1 with 0.3. With
    strength k, that is the prior Beta(1 + 0.7 k, 1 + 0.3 k): flat at k = 0, and ever narrower around 0.7. The
    steps are simulated from that belief. `scale="cell"` would count k for each of the two cells, and so
    double it.
    """,
    [two_states],
    prior_figure,
    prior_numbers,
    prior_findings,
)
LISTENING = Page(
    "tutorial-listening",
    "Tutorial: listening histories",
    """
    **These histories are simulated.** They are not the tutorial's, and say nothing about how people listen.
    The page checks that the curves put a known habit first.

    There are 50 artists with 4 albums of 10 tracks, and each album has a year as its date. Three groups of
    listeners keep to the artist, the album or the date on 70% of their steps, and else play any other track.
    An album has one artist and one date, so keeping to it follows the other two hypotheses as well.
    """,
    [listening],
    lambda result: charts.stacked(
        {f"Listeners {name}": one for name, one in result[0].items()}, LISTENING.title
    ),
    lambda result: scores(result[1].table, "hypothesis", "network"),
    listening_findings,
)
