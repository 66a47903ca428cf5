"""The headline of a first look, and verdicts for its parts that claim no more than the drivers allow."""

from __future__ import annotations

from math import isfinite, isnan

from trailwise.core.errors import counted
from trailwise.methods.analyze.drivers import Drivers
from trailwise.methods.evaluate.result import Evaluation
from trailwise.methods.fit.effects import digits, effect_of, in_words, is_clear
from trailwise.methods.phrases import INTERVAL, listed, node_in_words, percents, quoted, rounded
from trailwise.methods.rank.result import Ranking
from trailwise.network.names import names_of_labels
from trailwise.network.network import Network
from trailwise.stats.units import counted_units

_MOST_DRIVERS = 3  # in the headline


def finding(drivers: Drivers, name: str, label: str = "") -> str:
    assert drivers.fit
    row, term = drivers.fit.rows[name], drivers.fit.terms[name]
    if drivers.is_clear(name):
        clause, shuffles = in_words(name, term, row), drivers.fit.shuffles.get(name)
        if shuffles and isfinite(shuffled := row["estimate"] - shuffles.excess):
            alone = digits(effect_of(term.effect, shuffled), 2)
            clause = clause._replace(interval=f"{clause.interval}; {alone} in a random order of the steps")
        return clause.said(label)
    if isnan(row["low"]):
        return "too few units to tell"
    return "may be just stable favourites" if is_clear(row) else "no clear effect"


def of_drivers(drivers: Drivers, network: Network, where: str = "") -> str:
    """One sentence. `where` names the network, if it is one of several."""
    if names := drivers.clear[:_MOST_DRIVERS]:
        clauses = [finding(drivers, name, INTERVAL if name == names[0] else "") for name in names]
        joined = f"{', '.join(clauses[:-1])}, and {clauses[-1]}" if len(clauses) > 1 else clauses[0]
        return f"Other things equal{where}, {joined}."
    if drivers.fit is None:
        return f"No hypothesis could be tested{where}; {_busiest(network)}."
    if all(isnan(row["low"]) for row in drivers.fit.rows.values()):
        units = counted_units(drivers.fit.units, drivers.fit.unit)
        return f"No hypothesis could be tested{where} on {units}; {_busiest(network)}."
    return f"None of the hypotheses clearly drives the steps{where}; {_busiest(network)}."


def _busiest(network: Network) -> str:
    moves = network.counts.without_loops()
    if not moves.size:
        return "every step stays at its node"
    place = int(moves.values.argmax())
    labels = network.labels.take([moves.rows[place], moves.columns[place]]).to_pylist()
    source, target = (node_in_words(label, names_of_labels([network], labels)) for label in labels)
    ends = f"from {source} to {target}" if network.directed else f"between {source} and {target}"
    (share,) = percents((1 if network.directed else 2) * moves.values[place] / moves.values.sum())
    return f"the busiest edge, {ends}, has {share} of the moves"


def of_tries(tried: int, clear: int, networks: int) -> str:
    if not tried:
        return "Hypotheses need a table of the nodes' attributes, their links, or steps in order of time."
    held = {0: "none holds", 1: "1 holds"}.get(clear, f"{clear:,} hold")
    among = f" in {networks:,} networks" if networks > 1 else ""
    if tried == 1:
        return f"Only 1 hypothesis could be proposed from the data{among}."
    return (
        f"Of {tried:,} hypotheses proposed from the data{among}, {held} after allowing for that many tries."
    )


def of_ranking(ranking: Ranking, drivers: Drivers) -> str:
    """The evidence takes each hypothesis alone and the steps as independent, so it only gives an order."""
    followed = [
        name
        for name in ranking.summary["hypothesis"]
        if drivers.fit and name in drivers.clear and drivers.fit.rows[name]["estimate"] > 0
    ]
    caution = "The evidence does not allow for the number tried, and popularity alone can raise it."
    if not followed:
        return f"The steps clearly follow none of these hypotheses, so their order is no finding. {caution}"
    first, *rest = map(quoted, followed)
    after = f", ahead of {listed(rest)}" if rest else ""
    return f"Of the hypotheses that hold, {first} has the most evidence by itself{after}. {caution}"


def of_evaluation(evaluation: Evaluation, drivers: Drivers) -> str:
    """Its own verdict tests the model, and may do so once a driver has been found."""
    if drivers.clear:
        return evaluation.verdict
    bits = evaluation.table.set_index("model")["bits"].map(rounded)
    return (
        f"To predict a new step, guessing needs {bits['chance']} bits, the nodes' popularity "
        f"{bits['popularity']}, and each node's own past steps (a Markov chain) {bits['Markov chain']}: "
        "fewer is better. No hypothesis is shown to add to that."
    )


def joint_intervals(tries: int) -> str:
    return f"The intervals and p-values allow for {counted(tries, 'test')} at once."
