"""Errors, outputs, and how the process behaves."""

import io
import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

LOG = "clicks.csv --trail user --node page --time time"
RANK = f"rank {LOG} --node-table pages.csv -H 'same(topic)'"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("rnak clicks.csv", "Did you mean 'rank'?"),
        ("rank", "Name the data file"),
        (f"rank {LOG}", "-H 'same(topic)'"),
        (f"{RANK} --strcture none", "Did you mean --structure?"),
        (f"{RANK} --abstract topic", "Did you mean --abstract-network?"),
        (f"{RANK} --scale rows", "Did you mean 'row'?"),
        (f"{RANK} --k ten", "--k must be numbers"),
        (f"{RANK} --k", "--k: expected one argument"),
        (f"{RANK} --k 1 2", "'2' belongs to no flag"),
        (f"{RANK} --k -1", "k must be a number from 0"),
        (f"{RANK} --threads 0", "threads must be"),
        (f"{RANK} --gap 1h --gap 2h", "--gap is given twice"),
        (f"{RANK} -H 'a=uniform()' -H 'a=linked()'", "'a' twice"),
        (f"{RANK} -H 'same(topic'", "^"),
        (f"{RANK} -H 'same(tpoic)'", "Did you mean 'topic'?"),
        (f"{RANK} -H 'toward(degree)'", "--links"),
        (f"{RANK} --source user", "--source is for edges"),
        (f"{RANK} --links-undirected", "--links FILE"),
        (f"{RANK} --where 'age > 200'", "No row of 'clicks.csv' meets"),
        (f"{RANK} --where 'position > 200'", "No step meets"),
        (f"{RANK} --nodes own", "--by"),
        (f"{RANK} --part 'age<=3'", "--part must be"),
        (f"compare {LOG} -H 'uniform()'", "--by"),
        (f"find-subgroups {LOG}", "--by"),
        ("rank click.csv -H 'uniform()'", "Did you mean 'clicks.csv'?"),
        ("rank 'x-{a}.csv' -H 'uniform()'", "No file matches the pattern"),
        ("rank clicks.csv --group user -H 'uniform()'", "--node"),
        ("run", "one study file"),
        ("run clicks.csv", "not valid TOML"),
        ("demo out", "--files out"),
    ],
)
def test_bad_input_gets_a_message_and_status_2(command, line, said):
    done = command(line, 2)
    assert said in done.err
    assert not done.out


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--csv clicks.csv", "one of the inputs"),
        ("--json ./pages.csv", "one of the inputs"),
        ("--save-study pages.csv", "one of the inputs"),
        ("-H 'from_edges(links.tsv)' --report links.tsv", "one of the inputs"),
        ("--report nowhere/out.html", "no folder"),
        ("--plot out.gif", ".svg, .pdf or .png"),
        ("--plot out.svg --plot-kind pie", "bayes_factor"),
        ("--csv --csv-table pairs", "summary"),
        ("--csv-table summary", "without --csv"),
        ("--csv out --json ./out", "Two outputs"),
        ("--csv --json", "Only one output"),
    ],
)
def test_outputs_are_checked_before_any_data_is_read(command, here, flags, said):
    before, done = contents(here), command(f"{RANK} {flags}", 2)
    assert done.err.startswith("Error") and said in done.err
    assert contents(here) == before


def test_a_data_file_after_csv_is_not_taken_for_the_output(command, here):
    before = contents(here)
    assert command("inspect --csv links.tsv").out.startswith("source,target,count\n")
    assert contents(here) == before


def test_data_goes_to_standard_output_and_the_rest_to_standard_error(command):
    done = command(f"{RANK} --by device --no-loops --k 1,2 --csv --csv-table summary")
    assert list(pd.read_csv(io.StringIO(done.out))["network"]) == ["desktop", "mobile"]
    assert "Read clicks.csv as events: 120 nodes" in done.err
    assert not command(f"{RANK} --json --quiet").err


def test_files_are_written_beside_the_text(command, here):
    done = command(
        f"{RANK} --by device --json r.json --csv r.csv --plot r.svg --report r.html --title Clicks"
    )
    results = json.loads((here / "r.json").read_text())["results"]
    assert [one["network"] for one in results] == ["desktop", "mobile"]
    assert all(one["verdict"][:30] in done.out for one in results)
    assert len(pd.read_csv("r.csv")) == sum(len(one["table"]) for one in results)
    assert (here / "r-desktop.svg").read_text() != (here / "r-mobile.svg").read_text()
    assert all(word in (here / "r.html").read_text() for word in ("Clicks", "desktop", "mobile"))


def test_labels_stay_text_in_headings_errors_and_file_names(command, here):
    (here / "e.csv").write_text("source,target,g\na,b,[red]\x1b[2J\na,b,../up\na,b,..:up\n")
    done = command("inspect e.csv --by g --plot f.svg")
    assert "[red]" in done.out and "\x1b" not in done.out + done.err
    assert len(list(here.glob("f-*.svg"))) == 3


def test_the_demo_finds_the_habits_that_were_planted(command):
    text = " ".join(command("demo").out.split())
    assert '"both" explains the steps best' in text
    assert 'follow "topic" more where device is desktop' in text
    assert 'follow "hubs" more where device is mobile' in text


def test_the_demo_writes_its_files_over_no_others(command, here):
    command("demo --files new/folder")
    assert contents(here / "new/folder") == contents(here)
    command("demo --files .")
    (here / "clicks.csv").unlink()
    (here / "links.tsv").write_text("mine")
    before = contents(here)
    assert "links.tsv" in command("demo --files .", 2).err
    assert contents(here) == before


def start(line, **options):
    arguments = [sys.executable, "-m", "trailwise", *line.split()]
    return subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
def test_compiling_is_announced_and_ctrl_c_stops_it_cleanly(here, tmp_path_factory):
    before, empty = contents(here), {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
    line = f"compare {LOG} --by device -H uniform() --runs 1000000 --csv out.csv"
    with start(line, env=os.environ | empty) as process:
        assert process.stderr.readline().startswith("Compiling")
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert (process.returncode, out, err.splitlines()[-1]) == (130, "", "Interrupted.")
    assert "Traceback" not in err
    assert contents(here) == before


def test_a_closed_pipe_is_no_error(here):
    with start("inspect links.tsv --top 2000 --json --quiet") as process:
        process.stdout.close()
        assert not process.stderr.read()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize(("full", "status"), [("stdout", 2), ("stderr", 0)])
def test_a_full_disk_ends_in_no_traceback(here, full, status):
    with open("/dev/full", "w") as device:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, full: device}
        arguments = [sys.executable, "-m", "trailwise", "inspect", "links.tsv", "--json"]
        done = subprocess.run(arguments, text=True, check=False, **streams)
    assert done.returncode == status
    assert done.stderr.endswith("No space left on device.\n") if status else json.loads(done.stdout)["table"]
