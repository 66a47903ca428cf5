import shutil
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import trailwise as tw
from studies.bench.cluster import local_cluster

READING = {"trail": "user", "node": "page", "time": "time", "gap": "30min"}


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if not find_spec("pyspark") or not shutil.which("java"):
        pytest.skip("needs Java and PySpark")
    short_lived = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    with local_cluster(tmp_path_factory.mktemp("cluster"), short_lived, attempts=4) as session:
        yield session


@pytest.fixture(scope="session")
def pages():
    """Some lack a topic, and some a size."""
    random = np.random.default_rng(1)
    table = pd.DataFrame({"page": [f"p{n}" for n in range(60)], "topic": random.choice(list("abcd"), 60)})
    table["size"], table["x"] = random.lognormal(size=60), random.normal(size=60)
    table.loc[::11, "topic"], table.loc[::7, "size"] = None, np.nan
    return table


@pytest.fixture(scope="session")
def links(pages):
    sources, targets = np.nonzero(np.random.default_rng(2).random((60, 60)) < 0.6)
    return pd.DataFrame(
        {"source": pages["page"].to_numpy()[sources], "target": pages["page"].to_numpy()[targets]}
    )


@pytest.fixture(scope="session")
def log(pages):
    """Users who often stay or keep to a topic, with ties in time, pauses and empty cells of each kind."""
    random, size = np.random.default_rng(3), 6000
    users, here, visited = random.integers(0, 150, size), random.integers(0, 60, 150), []
    alike = [
        np.flatnonzero((pages["topic"] == topic) | (pages.index == n))
        for n, topic in enumerate(pages["topic"])
    ]
    for user, draw in zip(users, random.random(size), strict=True):
        if draw > 0.2:
            here[user] = random.choice(alike[here[user]] if draw < 0.5 + user % 2 / 5 else 60)
        visited.append(f"p{here[user]}")
    table = pd.DataFrame({"user": [f"u{user}" for user in users], "page": visited})
    table["time"] = pd.Timestamp("2024-05-01", tz="UTC") + pd.to_timedelta(np.arange(size) // 12, "min")
    table["device"], table["cohort"] = np.where(users % 2, "phone", "desk"), users % 23
    for column in ("user", "page", "time"):
        table.loc[random.choice(size, 30), column] = None
    table.loc[[5, 50], "page"] = ""
    return table


@pytest.fixture(scope="session")
def clicks(spark, log, pages):
    """The same network, locally and on Spark."""
    return [tw.read_events(data, **READING).with_nodes(pages) for data in (log, spark.createDataFrame(log))]


@pytest.fixture(scope="session")
def linked_clicks(clicks, links):
    return [network.with_links(links) for network in clicks]


@pytest.fixture(scope="session")
def same_network():
    def check(local, spread):
        assert "Spark" in repr(spread) and "Spark" not in repr(local)
        pd.testing.assert_frame_equal(spread.nodes, local.nodes)
        pd.testing.assert_frame_equal(spread.collect().edges, local.edges, rtol=1e-12)
        assert spread.total == pytest.approx(local.total, rel=1e-12)
        assert (spread.outline.directed, spread.outline.loops) == (local.directed, local.loops)

    return check


@pytest.fixture(scope="session")
def same_result():
    def check(verb, networks, *arguments, **options):
        local, spread = (verb(network, *arguments, **options) for network in networks)
        for name, table in local.tables.items():
            pd.testing.assert_frame_equal(spread.tables[name], table, rtol=1e-9, atol=1e-8)
        assert (spread.verdict, spread.notes, spread.settings) == (local.verdict, local.notes, local.settings)
        return local, spread

    return check
