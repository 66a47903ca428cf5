"""Phone calls in a students' residence: who is called next?"""

import pandas as pd

import trailwise as tw
from studies.gallery import charts
from studies.gallery.page import Data, Finding, Page, listed, number

PUBLISHED = [5.19690, 1.39802, -0.23036]


def calls(folder):
    network = tw.read_edges(
        folder / "calls.csv", source="sender", target="receiver", time="time", time_unit="s"
    )
    network = network.with_nodes(folder / "people.csv", complete=True)
    past = [tw.repeat(), tw.reciprocate()]
    return {
        "As published": tw.fit(network, [*past, tw.closure()], popularity=False),
        "With popularity and fading": tw.fit(network, [*past, tw.repeat("1d"), tw.same("floor")]),
    }


def findings(fits):
    published, fuller = fits.values()
    estimates = published.table["estimate"]
    agree = (estimates - PUBLISHED).abs().max() < 1e-4 and round(published.log_likelihood, 2) == -696.72
    return [
        Finding(
            f"The coefficients are {listed(PUBLISHED, 4)}, with a log likelihood of {number(-696.72)}.",
            f"They are {listed(estimates, 4)}, with {number(published.log_likelihood)}.",
            bool(agree),
        ),
        Finding(None, " ".join(fuller.verdict.splitlines())),
    ]


def numbers(fits):
    rows = []
    for model, fit in fits.items():
        shuffled = fit.history.set_index("hypothesis")["shuffled"].map(number)
        for row in fit.table.itertuples():
            interval = f"{number(row.estimate)} ({number(row.low)} to {number(row.high)})"
            rows.append((model, row.hypothesis, interval, shuffled.get(row.hypothesis, "")))
    return pd.DataFrame(rows, columns=["model", "hypothesis", "estimate (95% interval)", "shuffled"])


PAGE = Page(
    "calls",
    "Phone calls: repeating and replying",
    """
    Whom does a student call next? The first model is the choice model of the goldfish package's first
    vignette (Stadtfeld and Block 2017): someone called before, someone who has called, or a contact's
    contact. Its intervals here are clustered by caller. The second gives each person their own popularity,
    and asks whether a call of the last day or so counts for more. [History](../history.md) explains the
    shuffles.
    """,
    [calls],
    lambda fits: charts.stacked(fits, PAGE.title),
    numbers,
    findings,
    Data(
        "calls",
        """
        MIT's Social Evolution study (Madan et al. 2012), as abridged in the R package goldfish (GPL 3). The
        folder `calls` holds `calls.csv` (`time` in epoch seconds, `sender`, `receiver`) and `people.csv`
        (`id`, `floor`).
        """,
    ),
)
