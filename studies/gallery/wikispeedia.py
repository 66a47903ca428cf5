"""Games in which players click from one Wikipedia article to another."""

import numpy as np

import trailwise as tw
from studies.gallery.page import Data, Finding, Page, adherences, listed, number, scores

DATA = Data(
    "wikispeedia",
    """
    Wikispeedia: West and Leskovec, WWW 2012; West, Pineau and Precup, IJCAI 2009;
    <https://snap.stanford.edu/data/wikispeedia.html>. The folder `wikispeedia` holds `paths_finished.tsv.gz`
    and `links.tsv.gz`. The paths used here are pathpy's copy, in SNAP's layout.
    """,
)


def read_games(folder):
    games = tw.read_paths(folder / "paths_finished.tsv.gz", column=3, sep=";", skip="<")
    return games.with_links(folder / "links.tsv.gz")


def out_and_in(folder):
    games = read_games(folder).where("shortest = 3 and length between 3 and 8")
    halves = games.split({"out": "position <= (length + 1) // 2", "in": "position > (length + 1) // 2"})
    return tw.compare(
        halves, tw.toward("degree"), structure="links", sampler="snowball", sample=460, runs=1000
    )


def evidence_curves(folder):
    games, ideas = (
        read_games(folder),
        {"links": tw.linked(), "uniform": tw.uniform(), "staying": tw.self_loop()},
    )
    ranking = tw.rank(games, ideas, structure="none", scale="cell", k=range(6))
    return ranking, tw.adherence(games, ideas, structure="none")


def halves_findings(result):
    out, back = result.table.itertuples()
    return [
        Finding(
            "The way out fits the degree hypothesis better than the way in, with a score of 0.49.",
            f"Out scores {number(out.score)} ± {number(out.score_sd)} and in {number(back.score)} ± "
            f"{number(back.score_sd)} (rule: out is lower; the score itself need not match). Adherence is "
            f"{listed([out.adherence, back.adherence])}.",
            out.score < back.score,
        )
    ]


def evidence_findings(result):
    curves = result[0].table.pivot(index="hypothesis", columns="k", values="log_evidence")
    ordered = curves.loc[["links", "uniform", "staying"], 1:]
    return [
        Finding(
            "The curves are in the order links, uniform, staying.",
            f"They end at {listed(ordered[5] / 1e6)} million (rule: this order at every k above 0).",
            (np.diff(ordered, axis=0) < 0).all(),
        )
    ]


def evidence_numbers(result):
    ranking, adherence = result
    last = ranking.table.query("k == 5").merge(adherence.table, on="hypothesis")
    words = {"log evidence, k = 5": [number(value, 0) for value in last["log_evidence"]]}
    return last[["hypothesis"]].assign(**words, **{"adherence (95% interval)": adherences(last)})


HALVES = Page(
    "wikispeedia",
    "Wikispeedia: the way out and the way in",
    """
    Do players make for hubs in the first half of a game, and not in the second? The games are those that were
    finished in 3 to 8 clicks and have a shortest route of 3, with back clicks deleted. Each is cut at its
    middle, and an odd click goes to the way out.
    """,
    [read_games, out_and_in],
    lambda result: result.plot(title=HALVES.title),
    lambda result: scores(result.table, "network"),
    halves_findings,
    DATA,
)
EVIDENCE = Page(
    "tutorial-wikispeedia",
    "Tutorial: evidence curves for Wikispeedia",
    """
    All finished games, with back clicks deleted, under three hypotheses: players follow links, click on any
    article, or stay where they are. The nodes include the articles that are linked but never visited.
    Adherence measures a departure from uniform, and so has no value for uniform itself.
    """,
    [read_games, evidence_curves],
    lambda result: result[0].plot("evidence", title=EVIDENCE.title),
    evidence_numbers,
    evidence_findings,
    DATA,
)
