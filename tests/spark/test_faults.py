"""What is lost in the cluster is made again, and the same."""

import os
import pickle
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trailwise as tw


@pytest.fixture
def partitions(spark):
    return pytest.importorskip("trailwise.spark.partitions")


def own_executors(spark):
    """The processes of the executors that this session's JVM has started. Linux only."""
    found = []
    for children in Path(f"/proc/{spark.sparkContext._gateway.proc.pid}/task").glob("*/children"):
        with suppress(OSError):  # a thread that has just ended
            found += children.read_text().split()
    return [int(pid) for pid in found if b"ExecutorBackend" in Path(f"/proc/{pid}/cmdline").read_bytes()]


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux")
def test_a_random_split_survives_its_executors(spark, clicks):
    whole = clicks[1]
    parts = whole.split("random() < 0.5")
    before = [part.collect().edges for part in parts.values()]
    ranking = tw.rank(parts[True], "same(topic)", k=[1, 10])
    assert sum(edges["count"].sum() for edges in before) == clicks[0].total

    executors = own_executors(spark)
    assert len(executors) == 2
    for executor in executors:  # with them go the stored steps and the shuffle's files
        os.kill(executor, signal.SIGKILL)

    for part, edges in zip(parts.values(), before, strict=True):
        pd.testing.assert_frame_equal(part.collect().edges, edges)
    pd.testing.assert_frame_equal(tw.rank(parts[True], "same(topic)", k=[1, 10]).table, ranking.table)
    assert not {*executors} & {*own_executors(spark)}


def test_stored_items_are_released_with_their_last_user(spark, partitions):
    one = partitions.Partitions(spark.sparkContext.parallelize(range(2), 2), 2, list)
    first, second = one.keep(), one.keep().map(str)
    rdd = first.rdd
    del first
    assert second.rdd.is_cached and not rdd.is_cached


def test_many_partitions_are_merged_in_their_order(spark, partitions):
    numbers = partitions.Partitions(spark.sparkContext.parallelize(range(20), 20), 20, lambda n: [list(n)])
    assert numbers.reduce(partitions.joined) == list(range(20))


def test_an_item_is_cut_into_small_chunks_and_joined_in_any_order(partitions):
    items = [np.arange(100_000), "small"]
    chunks = [chunk for origin, item in enumerate(items) for chunk in partitions._cut(origin, item)]
    assert len(chunks) == 5 and max(len(chunk[2]) for chunk in chunks) < 3e5
    np.testing.assert_equal(partitions._loaded(chunks[::-1]), items)


def test_a_pickled_result_needs_no_cluster(clicks):
    local, spread = (pickle.dumps(tw.rank(network, "same(topic)", k=1)) for network in clicks)
    assert b"spark" not in spread
    pd.testing.assert_frame_equal(*(pickle.loads(one).worst_residuals() for one in (local, spread)))
