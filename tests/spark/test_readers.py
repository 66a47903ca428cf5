import numpy as np
import pandas as pd
import pytest

import trailwise as tw

READING = {"trail": "user", "node": "page", "time": "time", "gap": "30min"}


def test_events_give_the_same_network_and_notes(clicks, linked_clicks, same_network):
    same_network(*clicks)
    for local, spread in (clicks, linked_clicks):
        assert spread.notes == local.notes
    for word in ("trail id", "without a time", "file order", "empty node", "No link"):
        assert word in " ".join(linked_clicks[1].notes)


def test_ties_keep_the_order_of_files_of_any_size(spark, log, tmp_path, monkeypatch, same_network):
    """Spark reads the largest file first. Small parts also make the shards merge in the cluster."""
    monkeypatch.setattr("trailwise.spark.rows.PART", 70_000)
    log = log.assign(time=log["time"].dt.floor("D"))
    for number, rows in enumerate(np.split(np.arange(len(log)), [300, 1500])):
        log.iloc[rows].to_parquet(tmp_path / f"{number}.parquet", coerce_timestamps="us", index=False)
    spread = tw.read_events(spark.read.parquet(str(tmp_path)), **READING)
    assert spread.stored.shards.width > 2
    same_network(tw.read_events(tmp_path, **READING), spread)


def test_ties_in_shuffled_rows_follow_the_other_columns(spark, log, same_network):
    log = log.assign(time=log["time"].dt.floor("h"), number=np.arange(len(log)))
    shuffled = spark.createDataFrame(log.sample(frac=1, random_state=0)).repartition(3)
    spread = tw.read_events(shuffled, keep="number", **READING)
    same_network(tw.read_events(log, **READING), spread)
    assert "no order" in " ".join(spread.notes) and "file order" not in " ".join(spread.notes)
    with pytest.raises(tw.TrailwiseError, match="without time="):
        tw.read_events(shuffled, trail="user", node="page")


def test_labels_and_dates_mean_the_same_in_every_shard(spark, same_network):
    """Only one user has a node that is no integer, and a date that must be day-first."""
    rows = [
        (str(user), str((user + n) % 9), f"0{n + 1}/01/2020", "k") for user in range(20) for n in range(4)
    ]
    rows += [
        ("e\u0301", "007", "13/01/2020", "a"),
        ("\xe9", "7", "01/02/2020", "b"),
        ("\xe9", "NA", "02/02/2020", None),
    ]
    log = pd.DataFrame(rows, columns=["who.is", "Page", "day", "kind"])
    options = {"trail": 0, "node": "page", "time": 2, "attributes": "kind"}
    local, spread = (tw.read_events(data, **options) for data in (log, spark.createDataFrame(log)))
    same_network(local, spread)
    assert spread.notes == local.notes and "007" in spread.nodes.index


@pytest.mark.parametrize("directed", [True, False])
def test_edges_give_the_same_network_and_notes(spark, directed, same_network):
    random = np.random.default_rng(4)
    rows = pd.DataFrame({"trips": random.integers(0, 9, 900) / 4, "from": random.integers(0, 30, 900)})
    rows["to"], rows["year"] = random.integers(0, 30, 900).astype(float), random.integers(2000, 2003, 900)
    rows.loc[:2, "to"] = np.nan
    rows["a"], rows["b"] = rows["from"] % 3, rows["to"] % 3
    options = {"directed": directed, "attributes": {"zone": ("a", "b")}}
    local, spread = (tw.read_edges(data, **options) for data in (rows, spark.createDataFrame(rows)))
    same_network(local, spread)
    assert spread.notes == tuple(note.replace(", first in row 1", "") for note in local.notes)
    by = {"even": "year = 2001", "lopsided": "source < target"}
    parts = local.split(by), spread.split(by)
    assert [part.outline.directed for part in parts[1].values()] == [directed, True]
    same_network(parts[0]["even"], parts[1]["even"])


def test_where_split_and_without_loops(linked_clicks, same_network):
    condition = "position <= 3 AND hour(time) < 5 AND shortest = 1 AND trail LIKE '%#1' OR source = 'p7'"
    local, spread = (n.without_loops().where(condition).split("nullif(cohort % 3, 0)") for n in linked_clicks)
    assert list(spread) == list(local) == [1, 2]
    same_network(local[2], spread[2])
    assert spread[2].notes == local[2].notes


def test_a_fault_in_a_worker_is_a_plain_error(spark, clicks):
    with pytest.raises(tw.TrailwiseError, match=r"^Unknown step column 'devise'\. Did you mean 'device'"):
        clicks[1].where("devise = 'phone'")
    with pytest.raises(tw.TrailwiseError, match=r"^The value in 'Spark DataFrame', column 'count', is -1"):
        tw.read_edges(spark.createDataFrame(pd.DataFrame({"a": [1, 2], "b": [2, 1], "count": [1, -1]})))


def test_numbered_files_are_in_their_order(spark, tmp_path):
    for number, page in ((2, "a"), (10, "b")):
        (tmp_path / f"log-{number}.csv").write_text(f"user,page\nu,{page}\n")
    network = tw.read_events(spark.read.csv(str(tmp_path), header=True), trail="user", node="page")
    assert network.collect().edges.to_numpy().tolist() == [["a", "b", 1]]


def test_splits_by_local_hours_by_lists_and_with_steps_left_out(spark):
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        rows = ", ".join(
            f"(1, {n}, timestamp '2024-07-01 {9 + n}:00:00', named_struct('k', 1))" for n in range(4)
        )
        frame = spark.sql(f"SELECT * FROM VALUES {rows} AS log(user, page, time, extra)")
        network = tw.read_events(frame, trail="user", node="page", time="time")
        assert list(network.split(["hour(time)", "extra.k"])) == [(9, 1), (10, 1), (11, 1)]
        parts = network.split({"a": "position <= 2", "b": "position = 2"})
        assert "The split puts 1 row of steps in no part." in parts["a"].notes
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    with pytest.raises(tw.TrailwiseError, match="where= does not run on Spark"):
        tw.read_events(frame, trail="user", node="page", where="page > 0")
