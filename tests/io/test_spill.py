"""A log that goes through the disk gives the same results, and leaves nothing there."""

import gc
import pickle
import signal
import subprocess
import sys
import tempfile

import pandas as pd
import pytest
from samples import LOG, edges, random_log, refused, slow_edges

import trailwise as tw
from trailwise.io.readers import events, spill


@pytest.fixture
def spilling(monkeypatch, tmp_path):
    """Call it to lower the threshold. It gives the folder for temporary files, and a list of those opened."""

    def spilling():
        opened, real = [], tempfile.TemporaryFile
        (folder := tmp_path / "temporary").mkdir()
        monkeypatch.setattr(spill, "MEMORY", 1000)
        monkeypatch.setattr(spill, "PART", 20_000)
        monkeypatch.setattr(tempfile, "tempdir", str(folder))
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **how: opened.append(real(**how)) or opened[-1])
        return folder, opened

    return spilling


def in_order(network):
    return network.steps.sort_values(["trail", "position"], ignore_index=True)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("gap", [None, "3h"])
def test_the_same_network_and_results(spilling, tmp_path, suffix, gap):
    log = random_log(0, rows=2000, users=150)
    log = log.assign(time=log["time"].dt.floor("h"), kind=log["page"].str.len() % 2)  # with ties
    getattr(log, f"to_{suffix}")(file := tmp_path / f"x.{suffix}", index=False)
    whole = tw.read_events(file, gap=gap, attributes="kind", **LOG)
    spilling()
    parted = tw.read_events(file, gap=gap, attributes="kind", **LOG)
    assert len(parted.stored_steps.parts) > 3 and parted.notes == whole.notes
    assert edges(parted) == slow_edges(log, gap) and parted.nodes.equals(whole.nodes)
    pd.testing.assert_frame_equal(in_order(parted), in_order(whole))
    for job in (
        lambda network: tw.rank(network.without_loops(), "same(kind)").table,
        lambda network: tw.adherence(network.where("price > 20"), "same(kind)").table,
        lambda network: tw.compare(network.split("price > 50"), "same(kind)", runs=5).table,
        lambda network: network.split("position % 6")[1].abstract("kind").edges,
    ):
        pd.testing.assert_frame_equal(job(parted), job(whole))


def test_a_trail_stays_whole_however_its_id_is_stored(spilling, tmp_path):
    log = random_log(1, rows=3000).assign(user=lambda log: log["user"].str[1:].astype(int))
    for place, kind in enumerate((int, float, str)):
        log[place::3].astype({"user": kind}).to_parquet(tmp_path / f"{place}.parquet")
    spilling()
    assert edges(tw.read_events(str(tmp_path / "*.parquet"), **LOG)) == slow_edges(log)


@pytest.mark.parametrize("ending", [None, KeyboardInterrupt, tw.TrailwiseError])
def test_temporary_files_go(spilling, monkeypatch, ending):
    (folder, opened), real = spilling(), events.Log.read

    def read(log, table):
        if ending and len(log.parts) == 2:
            assert len(opened) == 2 and not any(file.closed for file in opened)
            raise ending
        return real(log, table)

    monkeypatch.setattr(events.Log, "read", read)
    if ending:
        with pytest.raises(ending):
            tw.read_events(random_log(0, rows=2000), **LOG)
    else:
        assert tw.read_events(random_log(0, rows=2000), **LOG).total == 1980
    gc.collect()
    assert len(opened) == 2 and all(file.closed for file in opened) and not any(folder.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_nothing_is_left_by_a_process_that_is_killed(tmp_path, monkeypatch):
    script = (
        "import os, trailwise as tw; from trailwise.io.readers import spill; spill.MEMORY = 0\n"
        "network = tw.read_events({'user': [1, 1], 'page': [1, 2]}, trail='user', node='page')\n"
        "assert isinstance(network.stored_steps.parts[0].part, spill.SpilledPart)\n"
        "os.kill(os.getpid(), 9)"
    )
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert not any(tmp_path.iterdir())


def test_no_place_for_temporary_files(spilling):
    spilling()[0].rmdir()
    with refused("TMPDIR"):
        tw.read_events(random_log(0), **LOG)


def test_a_result_can_be_pickled_although_its_steps_are_on_disk(spilling, tmp_path):
    random_log(0, rows=2000, users=150).to_csv(file := tmp_path / "x.csv", index=False)
    _, opened = spilling()
    ranking = tw.rank(tw.read_events(file, **LOG), "uniform()")
    stored = pickle.loads(pickle.dumps(ranking))
    assert opened and len(stored.worst_residuals())
    pd.testing.assert_frame_equal(stored.worst_residuals(), ranking.worst_residuals())
