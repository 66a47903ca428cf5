"""Study files: what they can say, that they move, and how they fail."""

import json
import os
import shutil

import pytest

import trailwise as tw

LOG = "clicks.csv --trail user --node page --time time"
SITE = f"{LOG} --node-table pages.csv --links links.tsv"
STUDY = """
format = 1

[data]
files = "clicks.csv"
trail = "user"
node = "page"
time = "time"

[[nodes]]
file = "pages.csv"

[links]
file = "links.tsv"

[networks.parts]
young = "age < 40"
old = "age >= 40"

[hypotheses]
topic = "same(topic)"
hubs = "toward(degree)"

[[analysis]]
method = "compare"
hypotheses = ["hubs"]
runs = 10
csv = "pairs.csv"
csv_table = "pairs"

[[analysis]]
method = "rank"
name = "ranking"
k = [1, inf]

[output]
json = "all.json"
"""


def test_a_study_gives_what_python_gives_from_any_folder(here, clicks, monkeypatch, tmp_path_factory):
    (here / "study.toml").write_text(STUDY)
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    results = tw.run_study(here / "study.toml")
    parts, ideas = (
        clicks.split({"young": "age < 40", "old": "age >= 40"}),
        {"topic": "same(topic)", "hubs": "toward(degree)"},
    )
    assert list(results) == ["compare", "ranking: young", "ranking: old"]
    assert results["compare"].to_json() == tw.compare(parts, {"hubs": ideas["hubs"]}, runs=10).to_json()
    assert results["ranking: old"].to_json() == tw.rank(parts["old"], ideas, k=[1, float("inf")]).to_json()
    assert (here / "pairs.csv").read_text() == results["compare"].to_csv(table="pairs")
    assert len(json.loads((here / "all.json").read_text())["results"]) == 3
    assert os.getcwd() == str(elsewhere) and not os.listdir()


def test_write_false_writes_nothing(here):
    (here / "study.toml").write_text(STUDY)
    before = set(os.listdir())
    assert len(tw.run_study("study.toml", write=False)) == 3
    assert set(os.listdir()) == before


def test_each_data_section_has_its_own_reader(command, here):
    (here / "study.toml").write_text(
        'format = 1\n[[data]]\nfiles = "links.tsv"\n[[data]]\nname = "walks"\n'
        'files = "clicks.csv"\nnode = "page"\ntrail = "user"\n[analysis]\nmethod = "inspect"\n'
    )
    results = command("run study.toml --json").json["results"]
    assert [(one["network"], "trails" in one["facts"]) for one in results] == [
        ("links", False),
        ("walks", True),
    ]


@pytest.mark.parametrize(
    "line",
    [
        f"rank {SITE} -H 'a=from_edges(links.tsv) + same(topic)' -H 'from_edges(weights)' --k 1,inf",
        f"compare {SITE} -H 'same(topic)' --part 'a=age < 40' --part 'b=age >= 40' --runs 10 --sample none",
        f"adherence {SITE} -H 'same(topic)' --baseline 'from_edges(links.tsv)' --by device --no-loops",
        f"explain {SITE} -H 'same(topic)' --where 'age < 40'",
        f"select-order {LOG} --max-order 2 --permutations 99",
        f"find-subgroups {LOG} --by device --permutations 99 --hypothesis 'from_edges(weights)'",
        f"preview {SITE} -H 'same(topic)' --from harbour-jazz",
        "inspect clicks.csv",
        "inspect '{name}.tsv' --attributes 'end=source,target'",
        "inspect pages.csv --node 'nearest(pages.csv, lat, lon)' --trail topic",
    ],
)
def test_a_saved_study_moves_with_its_data_and_gives_the_same(
    command, here, line, monkeypatch, tmp_path_factory
):
    (here / "deep/er").mkdir(parents=True)
    shutil.copy("links.tsv", "weights")
    first = command(f"{line} --json --save-study deep/er/study.toml").json
    monkeypatch.chdir(tmp_path_factory.mktemp("moved"))
    shutil.move(here, "project")
    again = command("run project/deep/er/study.toml").out
    again = again.replace("../../", "").replace('\\"weights\\"', "weights")
    assert json.loads(again) == first


def test_flags_of_run_name_files_from_where_it_is_typed(command, here):
    (here / "sub").mkdir()
    command(f"rank {SITE} -H 'same(topic)' --json --save-study sub/study.toml")
    assert command("run sub/study.toml --csv").out.startswith("hypothesis,k")
    command("run sub/study.toml --csv out.csv")
    assert (here / "out.csv").exists()
    assert "one of the inputs" in command("run sub/study.toml --csv sub/study.toml", 2).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_as_windows_saves_it(here, encoding):
    (here / "study.toml").write_bytes(
        STUDY.replace("young", '"jünger"').replace("\n", "\r\n").encode(encoding)
    )
    assert "ranking: jünger" in tw.run_study("study.toml", write=False)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("format = 1", "", "format = 1"),
        ("format = 1", "format = 2", "Its format is 2"),
        ("[links]", "[link]", "Did you mean 'links'?"),
        ("[links]", "[[links]]", "one section"),
        ("trail =", "trial =", "Did you mean 'trail'?"),
        ("runs = 10", "rnus = 10", "Did you mean 'runs'?"),
        ("runs = 10", 'runs = "10"', "must be a whole number"),
        ("runs = 10", 'where_nodes = "age > 3"', "It belongs in [networks]"),
        ("runs = 10", "runs = ", "line 27"),
        ('"compare"', '"compar"', "Did you mean 'compare'?"),
        ('method = "rank"', "", "lacks the key 'method'"),
        ('files = "clicks.csv"', "", "lacks the key 'files'"),
        ('["hubs"]', '["hub"]', "Did you mean 'hubs'?"),
        ('"same(topic)"', "3", "must be text"),
        ('"same(topic)"', '"sam(topic)"', "Did you mean 'same'?"),
        ('"all.json"', '"pairs.csv"', "Two outputs"),
        ('"all.json"', '"study.toml"', "one of the inputs"),
    ],
)
def test_a_mistake_is_named(here, old, new, said):
    (here / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(tw.TrailwiseError) as error:
        tw.run_study("study.toml", trust=True)
    assert said in str(error.value)


def test_a_saved_study_finds_its_cost_table_and_never_writes_over_it(command, here, clicks):
    pairs = clicks.edges.assign(count=lambda edges: 1 + edges.index % 7)
    pairs.to_csv("minutes.csv", index=False)
    (here / "inner").mkdir()
    line = "clicks.csv --trail user --node page --time time -H 'far=cost(\"minutes.csv\")'"
    for verb in ("fit", "evaluate --model m=far --folds 2"):
        name, _, flags = verb.partition(" ")
        direct = command(f"{name} {line} {flags} --json --save-study inner/s.toml").json
        assert "../minutes.csv" in (here / "inner/s.toml").read_text()
        assert command("run inner/s.toml --json").json["table"] == direct["table"]
        assert "input" in command(f"{name} {line} --csv minutes.csv", 2).err
