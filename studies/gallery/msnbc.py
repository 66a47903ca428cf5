"""Where the visitors of a news site leave."""

import gzip
from functools import partial
from types import SimpleNamespace

import trailwise as tw
from studies.gallery import charts
from studies.gallery.page import Data, Finding, Page


def msnbc(folder):
    file = folder / "msnbc990928.seq.gz"
    with gzip.open(file, "rt") as lines:
        names = [next(lines) for _ in range(3)][-1].split()
    site = tw.read_paths(file).with_nodes(dict(enumerate(names, 1))).abstract("value")
    views = site.split({"first views": "position = 1", "later views": "position > 1"})
    return site, tw.differences(views)


def findings(result):
    site, differences = result
    exits, alone = site.exits, site.where("length = 0").exits["exits"].sum()
    most, highest = exits.iloc[0], exits.loc[exits["rate"].idxmax()]
    ends = differences.table[differences.table["target"].isna()]
    sooner = ((ends["q"] < 0.05) & (ends["difference"] > 0)).sum()
    return [
        Finding(
            None,
            f"The most trails end at {most.node}, {most.exits:,} of {exits['exits'].sum():,}, but only "
            f"{most.rate:.0%} of its views are the last. At {highest.node}, {highest.rate:.0%} are.",
        ),
        Finding(None, f"{alone:,} trails are one view. They make no step, and count only as exits."),
        Finding(
            None,
            f"{differences.verdict.splitlines()[0]} First views are clearly more often the last in {sooner} "
            f"of {len(ends)} categories.",
        ),
    ]


def figure(result):
    exits = SimpleNamespace(plot=partial(result[0].plot, "exits"))
    return charts.stacked({"Where trails end": exits, "First views and later ones": result[1]}, PAGE.title)


def table(result):
    exits = result[0].exits
    rates = [f"{row.rate:.1%} ({row.low:.1%} to {row.high:.1%})" for row in exits.itertuples()]
    counts = {name: exits[name].map("{:,}".format) for name in ("visits", "exits")}
    return exits[["node"]].assign(**counts, **{"exit rate (95% interval)": rates})


PAGE = Page(
    "msnbc",
    "msnbc.com: where visitors leave",
    """
    A trail is one visitor's page views on one day, and a node is a category of pages. The page that loses
    the most visitors need not be the one that they are likeliest to leave, so [exits](../endings.md) are
    given as a number and as a rate. `differences` then sets a trail's first view against its later ones.
    """,
    [msnbc],
    figure,
    table,
    findings,
    Data(
        "msnbc",
        """
        MSNBC.com Anonymous Web Data: David Heckerman, UCI Machine Learning Repository. The folder `msnbc`
        holds it as `msnbc990928.seq.gz`.
        """,
    ),
)
