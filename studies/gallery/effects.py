"""What draws visitors from one sight to the next, estimated in eight cities."""

import pandas as pd

import trailwise as tw
from studies.gallery import charts, flickr
from studies.gallery.page import Finding, Page, number

SHOWN = "Vienna"


def effects(folder):
    cities = {}
    for city in ("Budapest", "Delhi", "Edinburgh", "Glasgow", "Osaka", "Perth", "Toronto", "Vienna"):
        photos = tw.read_events(
            folder / f"userVisits-{city[:4]}.csv.gz", trail="seqID", node="poiID", time="dateTaken"
        )
        cities[city] = photos.with_nodes(folder / f"POI-{city[:4]}.csv", complete=True)
    models = {
        kernel: {"distance": tw.near("lat", "long", kernel=kernel), "theme": tw.same("theme")}
        for kernel in ("power", "exponential")
    }
    fits = {kernel: tw.fit(cities, ideas) for kernel, ideas in models.items()}
    return fits, {city: tw.evaluate(network, models) for city, network in cities.items()}


def rows_of(fit, hypothesis):
    return fit.table[fit.table["hypothesis"] == hypothesis].set_index("network")


def bits_of(evaluations):
    return pd.DataFrame({city: one.table.set_index("model")["bits"] for city, one in evaluations.items()}).T


def spanned(values):
    return f"{number(values.min())} to {number(values.max())}"


def clear_in(rows):
    return f"{((rows['low'] > 0) | (rows['high'] < 0)).sum()} of {len(rows)} cities"


def findings(result):
    fits, evaluations = result
    distance, theme = (rows_of(fits["power"], name) for name in ("distance", "theme"))
    bits, exponents = bits_of(evaluations), distance["effect"]
    pairs = fits["power"].pairs.query("hypothesis == 'distance'")
    sentences = [
        f"Distance has a clear effect in {clear_in(distance)}. A sight's pull falls with it to a power from "
        f"{number(exponents.min())} in {exponents.idxmin()} to {number(exponents.max())} in "
        f"{exponents.idxmax()}, and {(pairs['p'] < 0.05).sum()} of {len(pairs)} pairs of cities differ at "
        "p < 0.05.",
        f"On held-out visitors the power kernel needs fewer bits than the exponential in "
        f"{(bits['power'] < bits['exponential']).sum()} of {len(bits)} cities, by "
        f"{spanned(bits['exponential'] - bits['power'])} a step. It saves "
        f"{spanned(bits['popularity'] - bits['power'])} over popularity alone, and needs fewer than a Markov "
        f"chain in {(bits['power'] < bits['Markov chain']).sum()}.",
        f"The theme has a clear effect in {clear_in(theme)}, and is worth at most "
        f"{number(theme['gain'].max())} bits a step. Beside the exponential kernel it would seem clear in "
        f"{clear_in(rows_of(fits['exponential'], 'theme'))}.",
    ]
    return [Finding(None, sentence) for sentence in sentences]


def numbers(result):
    fits, evaluations = result
    columns = {}
    for hypothesis, heading in {"distance": "exponent", "theme": "same theme, times as likely"}.items():
        columns[f"{heading} (95% interval)"] = [
            f"{number(row.effect)} ({number(row.effect_low)} to {number(row.effect_high)})"
            for row in rows_of(fits["power"], hypothesis).itertuples()
        ]
    bits = bits_of(evaluations)
    for model in ("power", "exponential", "Markov chain", "popularity", "chance"):
        columns[f"bits: {model}"] = bits[model].map(number).tolist()
    return pd.DataFrame({"city": list(evaluations), **columns})


def figure(result):
    fits, evaluations = result
    panels = {"Effects, with 95% intervals": fits["power"], f"Held-out steps in {SHOWN}": evaluations[SHOWN]}
    return charts.stacked(panels, PAGE.title)


PAGE = Page(
    "flickr-effects",
    "Flickr: how far visitors go",
    """
    How quickly does a sight's pull fall with distance, and does its theme matter beside that? No number is
    guessed: [`fit`](../fit.md) estimates the decay in each city, and gives each sight its own popularity.
    Further photos of the same sight are set aside, and the intervals are clustered by visitor and by sight.

    `evaluate` chooses between two shapes of decay. It fits each to four fifths of the visitors and scores it
    on the rest, five times over, in bits a step: lower is better. The figure and the effects in the table are
    those of the power kernel.
    """,
    [effects],
    figure,
    numbers,
    findings,
    flickr.PAGE.data,
)
