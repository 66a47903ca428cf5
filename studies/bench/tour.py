"""Every verb, reader and output, through Python and the command, at three sizes."""

import functools
import os
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from scipy import sparse

import trailwise as tw
from studies.bench.networks import SEED, sparse_ids, unequal
from studies.bench.timing import peak_megabytes, timed
from trailwise import simulate

SIZES = (10**4, 10**6, 10**7)  # steps, on a twentieth as many nodes
HEADER = "| Work | Python, 1e4 steps | 1e6 | 1e7 | Peak at 1e7 | Command, 1e4 | 1e6 |"
LOG = "log.parquet --trail user --node page --time time --node-table pages.parquet"
SITE = f"{LOG} --links links.parquet"
IDEAS = ["same(topic)", "toward(degree)", "near(lat, lon, 2)"]
H = " ".join(f"-H '{idea}'" for idea in IDEAS)
TERMS = [*IDEAS[:2], "near(lat, lon)"]
T = " ".join(f"-H '{term}'" for term in TERMS)


def write_files(steps):
    """One set of walks, in each shape and format. Some users take many of them, one after another."""
    rng, n = np.random.default_rng(SEED), steps // 20
    words = pd.DataFrame((20_000 * rng.random((n, 4)) ** 3).astype(int)).astype(str).radd("w")
    pages = pd.DataFrame({"id": range(n), "topic": unequal(rng, 20, n), "size": rng.lognormal(size=n)})
    pages = pages.assign(lat=rng.normal(48.2, 0.05, n), lon=rng.normal(16.4, 0.08, n))
    pages["title"] = words[0].str.cat(words.iloc[:, 1:], sep=" ")
    graph = simulate.barabasi_albert(n, 5, seed=SEED).with_nodes(pages)
    walks = simulate.walk(graph, "same(topic) + toward(degree) + uniform()", visits=11, starts=2, seed=SEED)
    ids = pages["id"] = sparse_ids(np.arange(n), 8)
    links = pd.DataFrame({"source": ids[graph.links.rows], "target": ids[graph.links.columns]})
    edges = walks.edges.assign(source=ids[walks.counts.rows], target=ids[walks.counts.columns])
    visits = walks.steps
    visits["page"], trails = ids[visits["source"]], visits["trail"].max() + 1
    visits["number"] = sparse_ids(unequal(rng, trails, trails), 10)[visits["trail"]]
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        for name, table in {"pages": pages, "links": links, "edges": edges, "visits": visits}.items():
            database.register(name, table)
        database.execute(
            "CREATE TABLE log AS SELECT 'u' || number AS user, page, ['desktop', 'mobile'][number % 2 + 1] "
            "AS device, 18 + hash(number) % 60 AS age, to_timestamp(1.6e9 + trail + 60 * position + 600 * "
            "dense_rank() OVER (PARTITION BY number ORDER BY trail))::TIMESTAMP AS time "
            "FROM visits ORDER BY time"
        )
        for file in ("pages.parquet", "links.parquet", "edges.csv", "log.parquet", "log.csv", "log.jsonl"):
            database.execute(f"COPY {Path(file).stem} TO '{file}'")
        paths = "SELECT string_agg(page, ' ' ORDER BY time) FROM log GROUP BY user"
        database.execute(f"COPY ({paths}) TO 'paths.txt' (HEADER false)")
        database.execute("COPY (SELECT trail AS user, page FROM visits WHERE trail % 9 = 0) TO 'members.csv'")
    sparse.save_npz("counts.npz", walks.counts.to_scipy())


@functools.cache
def folder(steps):
    path = Path(os.environ["TRAILWISE_SCRATCH"], str(steps))
    if not path.exists():
        path.mkdir()
        with chdir(path):
            write_files(steps)
    return path


def events(file="log.parquet", **options):
    return tw.read_events(file, trail="user", node="page", time="time", **options)


def unlinked():
    return events().with_nodes("pages.parquet")


def site():
    return unlinked().with_links("links.parquet")


def compared():
    return tw.compare(site().split("device"), IDEAS)


def nothing():
    return None


def reader(call, flags):
    return nothing, lambda _: call(), f"inspect {flags}"


def recipe(text, prepare=site):
    flags = SITE if prepare is site else LOG
    return prepare, lambda network: tw.rank(network, text), f"rank {flags} -H {shlex.quote(text)}"


EVENTS = "--trail user --node page --time time"
# By name: what Python has at hand, the call that is timed, and the command, which starts from the files.
JOBS = {
    "`read_events`, Parquet": reader(events, f"log.parquet {EVENTS}"),
    "`read_events`, CSV with `gap`": reader(
        lambda: events("log.csv", gap="5min"), f"log.csv {EVENTS} --gap 5min"
    ),
    "`read_events`, JSON Lines": reader(lambda: events("log.jsonl"), f"log.jsonl {EVENTS}"),
    "`read_paths`": reader(lambda: tw.read_paths("paths.txt"), "paths.txt --as paths"),
    "`read_edges`": reader(lambda: tw.read_edges("edges.csv"), "edges.csv"),
    "`read_memberships`": reader(
        lambda: tw.read_memberships("members.csv", group="user", node="page"),
        "members.csv --group user --node page",
    ),
    "`read_matrix`": reader(lambda: tw.read_matrix("counts.npz"), "counts.npz"),
    "`with_nodes`, `with_links`": (
        events,
        lambda network: network.with_nodes("pages.parquet").with_links("links.parquet"),
        f"inspect {SITE}",
    ),
    "`where`, `split`": (
        site,
        lambda network: network.where("age < 50").split("device"),
        f"inspect {SITE} --where 'age < 50' --by device",
    ),
    "`abstract`": (
        site,
        lambda network: network.abstract("topic"),
        f"inspect {SITE} --abstract-network topic",
    ),
    "`rank`, three hypotheses": (site, lambda network: tw.rank(network, IDEAS), f"rank {SITE} {H}"),
    "`rank`, order 2": (
        site,
        lambda n: tw.rank(n, "back() + uniform()", order=2),
        f"rank {SITE} -H 'back() + uniform()' --order 2",
    ),
    "`rank`, global": (site, lambda n: tw.rank(n, IDEAS, model="global"), f"rank {SITE} {H} --model global"),
    "`rank`, chips": (site, lambda n: tw.rank(n, IDEAS, chips=True), f"rank {SITE} {H} --chips"),
    "`rank` of `mixed`": recipe("mixed(device, {desktop: same(topic), mobile: toward(degree)})"),
    "`rank` of `similar`": recipe("similar(title)"),
    "`rank` of `scent(goal=)`": recipe("scent(title, goal=last)"),
    "`rank` of `pagerank`, `core`": recipe("toward(pagerank) * away_from(core)"),
    "`rank` of `close`, `central`": recipe("close(size, 1) * central(lat, lon)"),
    "`rank` of `similar`, no links": recipe("similar(title)", unlinked),
    "`rank` of `near` within 50 m, no links": recipe("near(lat, lon, 0.05, kernel=within)", unlinked),
    "`compare`, three hypotheses": (
        lambda: site().split("device"),
        lambda parts: tw.compare(parts, IDEAS),
        f"compare {SITE} --by device {H}",
    ),
    "`adherence`, three hypotheses": (
        site,
        lambda network: tw.adherence(network, IDEAS),
        f"adherence {SITE} {H}",
    ),
    "`explain`, three hypotheses": (site, lambda network: tw.explain(network, IDEAS), f"explain {SITE} {H}"),
    "`fit`, three hypotheses": (site, lambda network: tw.fit(network, TERMS), f"fit {SITE} {T}"),
    "`fit` and its `residuals`": (
        site,
        lambda network: tw.fit(network, TERMS).residuals,
        f"fit {SITE} {T} --csv out.csv --csv-table residuals",
    ),
    "`evaluate`, five folds": (site, lambda network: tw.evaluate(network, TERMS), f"evaluate {SITE} {T}"),
    "`select_order`": (site, tw.select_order, f"select-order {SITE}"),
    "`find_subgroups`": (
        site,
        lambda network: tw.find_subgroups(network, ["device", "age"]),
        f"find-subgroups {SITE} --by device,age",
    ),
    "`differences`": (
        lambda: events().split("device"),
        tw.differences,
        f"differences log.parquet {EVENTS} --by device",
    ),
    "`exits`": (events, lambda network: network.exits, f"exits log.parquet {EVENTS}"),
    "`preview`": (
        site,
        lambda network: tw.same("topic").preview(network, 0),
        f"preview {SITE} -H 'same(topic)'",
    ),
    "figure of `compare`, as PDF": (
        compared,
        lambda result: result.save_plot("out.pdf"),
        f"compare {SITE} --by device {H} --plot out.pdf",
    ),
    "report of `compare`": (
        compared,
        lambda result: result.report("out.html"),
        f"compare {SITE} --by device {H} --report out.html",
    ),
}


def command(line, **options):
    subprocess.run(
        [sys.executable, "-m", "trailwise", *shlex.split(line)], check=True, capture_output=True, **options
    )


def seconds(time):
    return f"{time:.2g} s" if time < 10 else f"{time:.0f} s"


def run(name):
    """Each time is of one call on inputs that it has not seen, after a warm-up at the smallest size."""
    prepare, call, line = JOBS[name]
    inside, outside = [], []
    for steps in (SIZES[0], *SIZES):
        with chdir(folder(steps)):
            given = prepare()
            peak_megabytes()
            inside.append(timed(functools.partial(call, given))[0])
            peak = peak_megabytes()
            if steps < SIZES[-1]:
                outside.append(timed(functools.partial(command, line))[0])
    cells = [*(seconds(s) for s in inside[1:]), f"{peak:,.0f} MB", *(seconds(s) for s in outside[1:])]
    return f"| {name} | {' | '.join(cells)} |"
