"""`fit` of history: beside a logit on a table of steps by nodes, and itself on a tenth of the events."""

from functools import cache

import numpy as np
import pandas as pd

import trailwise as tw
from studies.bench.networks import SEED, unequal
from studies.bench.timing import Race, race
from trailwise.hypotheses import history

IDEAS = ["repeat()", "reciprocate()", "same(kind)"]


def copied(earlier):
    """The event that each is a copy of in the end, where `earlier` has its own place for an original."""
    while not np.array_equal(further := earlier[earlier], earlier):
        earlier = further
    return earlier


def calls(nodes, events):
    """Among very unequal callers, half of the calls repeat an earlier one, and a tenth answer one."""
    rng, places = np.random.default_rng(SEED), np.arange(events)
    sources, targets = unequal(rng, nodes, (2, events))
    targets = np.where(rng.random(events) < 0.3, (targets - targets % 10 + sources % 10) % nodes, targets)
    targets = np.where(sources == targets, (targets + 1) % nodes, targets)
    first = copied(np.where(rng.random(events) < 0.6, places * rng.random(events) ** 0.3, places).astype(int))
    answers = (first < places) & (rng.random(events) < 1 / 6)
    ends = np.where(answers, [targets[first], sources[first]], [sources[first], targets[first]])
    return pd.DataFrame({"source": ends[0], "target": ends[1], "time": places})


def timed(nodes, events):
    kinds = pd.DataFrame({"id": range(nodes), "kind": np.arange(nodes) % 10})
    return tw.read_edges(calls(nodes, events), time="time").with_nodes(kinds, complete=True)


def one_trail(nodes, events):
    """A listener whose every other play is of a track heard lately."""
    rng, places = np.random.default_rng(SEED), np.arange(events)
    earlier = np.where(rng.random(events) < 0.5, np.maximum(places - rng.zipf(1.5, events) - 1, 0), places)
    return tw.read_events(pd.DataFrame({"track": unequal(rng, nodes, events)[copied(earlier)]}), node="track")


def anew(network, ideas, **options):
    """A network keeps its history, which must be timed too."""
    history._known.clear()
    return tw.fit(network, ideas, **options)


@race("fit of history: 300 nodes, 20,000 events, `popularity=False`", "xlogit, on a ready table", 100)
def beside_logit():
    from xlogit import MultinomialLogit

    network, events = timed(300, 20_000), calls(300, 20_000)

    @cache
    def table():
        called, nodes, rows, chosen = np.zeros((300, 300)), np.arange(300), [], []
        for source, target in events[["source", "target"]].to_numpy():
            others = nodes != source
            rows.append(
                np.column_stack([called[source], called[:, source], nodes % 10 == source % 10])[others]
            )
            chosen.append(nodes[others] == target)
            called[source, target] = 1
        ids, alternatives = np.divmod(np.arange(len(events) * 299), 299)
        return np.concatenate(rows), np.concatenate(chosen), alternatives, ids

    def theirs():
        x, chosen, alternatives, ids = table()
        model = MultinomialLogit()
        model.fit(x, chosen, IDEAS, alternatives, ids, robust=True, verbose=0)
        return model.coeff_

    def agree(result, estimates):
        return np.allclose(result.table["estimate"], estimates, rtol=0, atol=1e-4)

    return Race(lambda: anew(network, IDEAS, popularity=False), theirs, agree, table)


TENTH = "a tenth of the events"
_IN_PROPORTION = 1 / 15  # ten times the time, and half as much again for caches that overflow


@race("fit of history: 1e5 nodes, 1e7 events, in 2 GB", TENTH, _IN_PROPORTION, timed, 10**5, 10**7, IDEAS)
@race("fit of history: 1e4 nodes, 1e6 events", TENTH, _IN_PROPORTION, timed, 10**4, 10**6, IDEAS)
@race(
    "fit of `revisit()`: one trail of 1e6 steps", TENTH, _IN_PROPORTION, one_trail, 10**5, 10**6, "revisit()"
)
@race(
    "fit of `revisit(5)`: one trail of 1e6 steps",
    TENTH,
    _IN_PROPORTION,
    one_trail,
    10**5,
    10**6,
    "revisit(5)",
)
def in_proportion(world, nodes, events, ideas):
    large, small = world(nodes, events), cache(lambda: world(nodes, events // 10))
    return Race(lambda: anew(large, ideas), lambda: anew(small(), ideas), None, small)
