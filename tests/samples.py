"""What the tests of tables, readers and networks share."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import trailwise as tw

LOG = {"trail": "user", "node": "page", "time": "time"}


@pytest.fixture
def write(tmp_path):
    def write(content, name="x.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def edges(network):
    return {(source, target): count for source, target, count in network.edges.itertuples(index=False)}


def links(network):
    return set(edges(tw.Network.from_counts(network.labels, network.links)))


def steps(*walks):
    """The edges of walks such as "abc"."""
    return dict(Counter(pair for walk in walks for pair in pairwise(walk)))


def noted(network, text):
    return any(text in note for note in network.notes)


def refused(match):
    return pytest.raises(tw.TrailwiseError, match=match)


def random_log(seed, rows=300, users=20, pages=("Home", "Café", "a, b", "007", "7", "NA", 'the "end"')):
    """In no order, with distinct times."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "user": [f"u{number}" for number in random.integers(0, users, rows)],
            "page": random.choice(pages, rows),
            "time": pd.Timestamp("2020-02-14") + pd.to_timedelta(random.permutation(rows) * 61, "s"),
            "price": random.integers(0, 400, rows) / 4 + 0.1,
        }
    )


def slow_edges(log, gap=None):
    """The readable twin of `read_events`."""
    found, last = Counter(), {}
    for row in sorted(log.itertuples(), key=lambda row: row.time):
        before, last[row.user] = last.get(row.user), row
        if before is not None and (gap is None or row.time - before.time <= pd.Timedelta(gap)):
            found[before.page, row.page] += 1
    return dict(found)
