"""Reading an event log into counts: `read_events` beside a hand-written DuckDB window query."""

import multiprocessing
import tempfile
import weakref
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import trailwise as tw
from studies.bench.networks import SEED, sparse_ids, unequal
from studies.bench.timing import Race, peak_megabytes, race, timed

BATCH = 2_000_000


def make_log(path, events, *, nodes=100_000, fanout=20, per_trail=10, text=False, shuffled=False, seed=0):
    """Write a log of user, page, time and device, as Parquet or CSV by the extension of `path`.

    Users walk a graph with `fanout` links a node. A few users make many events, and a few pages are hubs.
    Events are interleaved, in time order or in none. Times are distinct, so the steps are defined without a
    rule for ties. Ids are sparse numbers, or with `text` like "u123".
    """
    random, path = np.random.default_rng(seed), Path(path)
    users = max(events // per_trail, 1)
    here, links = random.integers(0, nodes, users), unequal(random, nodes, (nodes, fanout))
    parquet = path.with_suffix(".tmp") if path.suffix == ".csv" else path
    writer = None
    for start in range(0, events, BATCH):
        size = min(BATCH, events - start)
        user = unequal(random, users, size)
        page = page_ids(_walk(here, links, user, random.integers(0, fanout, size)))
        table = pa.table(
            {
                "user": _prefixed("u", sparse_ids(user, 10)) if text else sparse_ids(user, 10),
                "page": _prefixed("/wiki/page-", page) if text else page,
                "time": (1_600_000_000 + np.arange(start, start + size)).astype("M8[s]"),
                "device": pa.array(["phone", "tablet", "desktop"]).take(user % 3),
            }
        )
        writer = writer or pq.ParquetWriter(parquet, table.schema)
        writer.write_table(table.take(random.permutation(size)) if shuffled else table)
    writer.close()
    if parquet != path:
        with duckdb.connect() as database:
            database.execute("SET enable_progress_bar = false")
            database.read_parquet(str(parquet)).write_csv(str(path))
        parquet.unlink()
    return path


def page_ids(pages):
    return sparse_ids(pages, 8)


@numba.njit
def _walk(here, links, users, choices):
    pages = np.empty(len(users), np.int64)
    for event, user in enumerate(users):
        pages[event] = here[user] = links[here[user], choices[event]]
    return pages


def _prefixed(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def ours(path, **options):
    """The network, with the log's other columns on its steps unless `keep=[]` is given."""
    return tw.read_events(path, trail="user", node="page", time="time", **options)


def window_query(path):
    """The table of source, target and count."""
    query = f"""
        SELECT page AS source, next AS target, count(*) AS count
        FROM (
            SELECT page, lead(page) OVER (PARTITION BY "user" ORDER BY time) AS next
            FROM read_{Path(path).suffix[1:]}(?)
        )
        WHERE next IS NOT NULL
        GROUP BY ALL
    """
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        return database.sql(query, params=[str(path)]).to_arrow_table()


def agree(network, table):
    """Whether both found the same edges and counts."""
    theirs = table.sort_by([("source", "ascending"), ("target", "ascending")])
    edges = network.edges
    return all(np.array_equal(edges[name].to_numpy(), theirs[name].to_numpy()) for name in edges)


def log_race(suffix, events, shape):
    folder = tempfile.TemporaryDirectory()
    log = make_log(Path(folder.name, "log" + suffix), events, nodes=events // 100, seed=SEED, **shape)
    pair = Race(lambda: ours(log), lambda: window_query(log), agree)
    weakref.finalize(pair, folder.cleanup)
    return pair


for kind, suffix in (("Parquet", ".parquet"), ("CSV", ".csv")):
    for name, target, events, shape in (
        ("1e6 events", None, 10**6, {}),
        ("1e7 events", 2, 10**7, {}),
        ("1e7 events with text ids", 2, 10**7, {"text": True}),
        ("1e7 shuffled events", 2, 10**7, {"shuffled": True, "per_trail": 1000}),
    ):
        race(f"read_events: {name}, {kind}", "a DuckDB window query", target, suffix, events, shape)(log_race)


def past_memory(events=10**8, nodes=10**6, by="device", log=None):
    """{stage: (seconds, peak megabytes)} of one fresh process that reads a Parquet log and analyses it.

    The log has 20 edges a node. It is made in the folder for temporary files, unless `log` is given.
    """
    with tempfile.TemporaryDirectory() as folder:
        log = log or make_log(Path(folder, "log.parquet"), events, nodes=nodes, seed=SEED)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(_stages, log, by).result()


def _stages(log, by):
    figures = {}

    def stage(name, job):
        seconds, result = timed(job)
        figures[name] = seconds, peak_megabytes()
        return result

    def read():
        network = ours(log)
        return network.with_nodes({"id": network.labels, "topic": np.arange(network.size) % 50})

    network = stage("read_events", read)
    stage("rank", lambda: tw.rank(network, "same(topic)"))
    stage("adherence", lambda: tw.adherence(network, "same(topic)"))
    parts = stage("split", lambda: network.split(by))
    stage("compare", lambda: tw.compare(parts, "same(topic)"))
    return figures


def past_memory_rows(_):
    return "\n".join(
        f"| `{name}` | {s:.3g} s | {peak:,.0f} MB |" for name, (s, peak) in past_memory().items()
    )
