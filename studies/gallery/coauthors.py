"""Who writes papers with whom, at five conferences."""

import pandas as pd

import trailwise as tw
from studies.gallery import charts
from studies.gallery.page import Data, Finding, Page, listed, number, scores

LARGE = 0.8  # Cohen's convention for a large d
DATA = Data(
    "coauthors",
    """
    IEEE VIS authors, 1990 to 2021: Hao, Cui, Wang and Kim, TVCG 2022; Isenberg et al., TVCG 2017. The folder
    `coauthors` holds `authorships.csv`, with a row for each paper, author, country and affiliation and a
    column for the conference, and `countries.csv`, Gavin Rehkemper's country centroids (MIT licence).
    """,
)


def fields(folder):
    authors = tw.read_memberships(
        folder / "authorships.csv", group="paper", node="author", attributes=["country", "affiliation"]
    )
    parts = authors.split("conference", nodes="own")
    countries = {
        name: part.abstract("country").with_nodes(folder / "countries.csv", id="ISO")
        for name, part in parts.items()
    }
    options = {"structure": "observed", "sampler": "snowball", "follow": "hypothesis"}
    return {
        "authors": tw.compare(parts, tw.same("country"), **options),
        "countries": tw.compare(countries, tw.near("latitude", "longitude", km=1000), **options),
        "affiliations": tw.compare(parts, tw.same("country"), abstract="affiliation", **options),
    }


def hidden_countries(folder):
    file, columns = folder / "authorships.csv", {"group": "paper", "node": "author"}
    known = tw.read_memberships(file, attributes="country", **columns).nodes.sample(frac=0.1, random_state=0)
    parts = tw.read_memberships(file, **columns).with_nodes(known).split("conference", nodes="own")
    options = {"structure": "observed", "sampler": "snowball"}
    return {
        f"snowball on the {follow}": tw.compare(parts, tw.same("country"), follow=follow, **options)
        for follow in ("steps", "hypothesis")
    }


def largest_d(result):
    return result.pairs["cohens_d"].abs().max()


def fields_findings(results):
    authors = results["authors"]
    ordered = authors.table.sort_values("score")
    first, last = ordered.iloc[0], ordered.iloc[-1]
    spans = [result.table["score"].max() - result.table["score"].min() for result in results.values()]
    return [
        Finding(
            "The fields differ.",
            f"Scores run from {number(first.score)} ({first.network}) to {number(last.score)} "
            f"({last.network}). The largest Cohen's d is {number(largest_d(authors))} (rule: over {LARGE}). "
            f"Beside popularity, {(authors.pairs['p'] < 0.05).sum()} of {len(authors.pairs)} pairs "
            "differ at p < 0.05.",
            largest_d(authors) > LARGE,
        ),
        Finding(
            "Abstraction narrows the differences.",
            f"The range of the scores is {listed(spans, 3)} for authors, countries and affiliations (rule: "
            f"the first is widest). The largest d is {listed(map(largest_d, results.values()))}.",
            max(spans[1:]) < spans[0],
        ),
    ]


def hidden_findings(results):
    steps, hypothesis = map(largest_d, results.values())
    return [
        Finding(
            "With a snowball on the steps, the fields cannot be told apart.",
            f"The largest Cohen's d is {number(steps)} (rule: under {LARGE}). On the hypothesis it is "
            f"{number(hypothesis)}.",
            steps < LARGE,
        )
    ]


def numbers(results):
    return scores(
        pd.concat(one.table.assign(analysis=name) for name, one in results.items()), "analysis", "network"
    )


FIELDS = Page(
    "coauthors",
    "Co-authors: sharing a country",
    """
    **These are not the paper's own authors.** Five visualisation conferences stand in for its fields; `Vis`
    and `VIS` are different ones.

    Do authors write with others from their own country? The belief is cut to the observed edges, and the
    snowball follows it. The networks are then abstracted: to countries, under a decay with distance whose
    scale of 1,000 km is our choice, and to affiliations, under the first hypothesis. `abstract=` changes the
    score alone, so the adherence beside the affiliations is still the authors'.
    """,
    [fields],
    lambda results: charts.stacked({name.capitalize(): one for name, one in results.items()}, FIELDS.title),
    numbers,
    fields_findings,
    DATA,
)
HIDDEN = Page(
    "fig-15",
    "Fig. 15: co-authors with most countries hidden",
    """
    **These are not the paper's own authors.** They are those of the [co-authors page](coauthors.md), where a
    random tenth keep their countries. A snowball on the steps then gathers mostly authors about whom the
    hypothesis says nothing.

    Adherence leaves out the authors of unknown country. It then rests on a hundredth of the steps, and its
    intervals are wide.
    """,
    [hidden_countries],
    lambda results: charts.stacked({name.capitalize(): one for name, one in results.items()}, HIDDEN.title),
    numbers,
    hidden_findings,
    DATA,
)
