"""What a study from someone else can write and show."""

import ntpath
import os
import subprocess
import sys
import traceback
from types import SimpleNamespace

import pytest

import trailwise as tw
from trailwise.study import networks, patterns

STUDY = """
format = 1
hypotheses = {stay = "self_loop()"}
[[data]]
files = "steps.csv"
[[analysis]]
method = "rank"
k = 1
"""


@pytest.fixture
def study(here, monkeypatch):
    """Writes shared/study.toml. The folder above it is the home folder."""
    monkeypatch.setenv("HOME", str(here))
    (folder := here / "shared").mkdir()
    (folder / ".settings").mkdir()
    (folder / "steps.csv").write_text("source,target,kind\na,b,x\nb,b,y\n")
    (folder / "up").symlink_to(here)

    def write(more="", text=STUDY):
        (folder / "study.toml").write_text(text + more)
        return folder

    return write


@pytest.mark.parametrize("section", ["", "[output]\n"])
@pytest.mark.parametrize(
    ("key", "ending"), [("csv", "csv"), ("json", "json"), ("plot", "svg"), ("report", "html")]
)
@pytest.mark.parametrize("way", ["../mine", "~/mine", "{here}/mine", "up/mine", "link"])
def test_nothing_outside_its_folder_is_replaced(command, study, here, section, key, ending, way):
    (mine := here / f"mine.{ending}").write_text("mine")
    folder = study(f'{section}{key} = "{way.format(here=here)}.{ending}"')
    (folder / f"link.{ending}").symlink_to(mine)
    assert "leads out of the folder" in command("run shared/study.toml", 2).err
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    "line",
    ['csv = "run.sh"', 'json = "a.csv"', 'report = "a"', 'csv = "link.csv"', 'json = ".settings/a.json"'],
)
def test_inside_it_writes_only_its_own_kinds_of_file(study, line):
    folder = study(line)
    (folder / "link.csv").symlink_to("run.sh")
    before = sorted(os.listdir(folder))
    with pytest.raises(tw.TrailwiseError, match=r"ends in|hidden"):
        tw.run_study(folder / "study.toml")
    assert sorted(os.listdir(folder)) == before and not os.listdir(folder / ".settings")


def test_a_figure_named_after_its_network_is_checked_too(command, study, here):
    folder = study('plot = "out.svg"\n[networks]\nby = "kind"')
    (folder / "out-y.svg").symlink_to(here / "new.svg")
    assert "out-y.svg" in command("run shared/study.toml", 2).err
    assert not (here / "new.svg").exists()


def test_all_refused_outputs_are_named_at_once(command, study):
    study('csv = "../a.csv"\njson = "~/.profile"')
    error = command("run shared/study.toml", 2).err
    assert "../a.csv" in error and "~/.profile" in error


def test_only_the_person_who_runs_it_can_allow_more(command, study, here):
    folder = study('[output]\ncsv = "../a.txt"')
    command("run shared/study.toml --json typed.txt", 2)
    command("run shared/study.toml --csv typed.txt")
    assert (here / "typed.txt").exists() and not (here / "a.txt").exists()
    command("run shared/study.toml --trust")
    (here / "a.txt").unlink()
    tw.run_study(folder / "study.toml", trust=True)
    assert (here / "a.txt").exists()
    study("trust = true")
    assert "Unknown key" in command("run shared/study.toml", 2).err


def test_saving_a_study_says_if_it_will_need_trust(command, study):
    line = "rank shared/steps.csv -H 'uniform()' --save-study shared/saved.toml --csv"
    assert "--trust" not in command(f"{line} shared/a.csv").err
    assert "--trust" in command(f"{line} a.csv").err


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"steps.csv"', '"../private.csv"\nsource = "absent"\ntarget = "target"'),
        ('"steps.csv"', '"up/private.csv"\ncount = 2'),
        ('"steps.csv"', '"../private.csv"\n[networks]\nwhere = "source::int > 0"'),
        ('"steps.csv"', '"steps.csv"\n[[nodes]]\nfile = "~/private.csv"\nid = "absent"'),
        ('"steps.csv"', '"steps.csv"\n[links]\nfile = "../priv*"\nsource = "absent"\ntarget = "target"'),
        ('"steps.csv"', '"steps.csv"\nnode = "nearest(../private.csv, 0, 1)"'),
        ("self_loop()", "from_edges(../private.csv, weight=2)"),
        ("self_loop()", "from_edges(../private.csv)"),
    ],
)
def test_an_error_quotes_no_file_outside_its_folder(command, study, here, old, new):
    (here / "private.csv").write_text("source,target,secret\nsecret1,secret2,secret3\n")
    folder = study(text=STUDY.replace(old, new))
    with pytest.raises(tw.TrailwiseError, match="withheld") as error:
        tw.run_study(folder / "study.toml")
    assert "secret" not in "".join(traceback.format_exception(error.value))
    assert "secret" in command("run shared/study.toml --trust", 2).err


def test_paths_on_another_drive_stay_whole(monkeypatch):
    for module in (patterns, networks):
        monkeypatch.setattr(module, "os", SimpleNamespace(path=ntpath))
    assert patterns.relative(r"D:\data\a.csv", r"C:\work") == r"D:\data\a.csv"
    assert patterns.relative(r"C:\data\a.csv", r"C:\work") == r"..\data\a.csv"
    assert networks._relative(r"D:\a.csv", [r"C:\a.csv", r"D:\a.csv"]) == r"D:\a.csv"


def test_no_module_is_imported_from_its_folder(study):
    (study("[networks]\nwhere = \"kind = 'x'\"") / "duckdb.py").write_text("print('imported')")
    code = "import trailwise as tw; print(*tw.run_study('shared/study.toml'))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "rank\n"
