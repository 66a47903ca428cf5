"""Every keyword has a flag, and the flag does what the keyword does."""

import inspect
import json
import re

import pytest

import trailwise as tw
from trailwise.cli import usage
from trailwise.cli.flags import Parser, groups_of, words_of
from trailwise.cli.wording import error_text, note_text, spell
from trailwise.core.notes import WORDING, Note
from trailwise.io import attach
from trailwise.io.table import TableOptions
from trailwise.methods.exits import exits
from trailwise.output.report import write_report
from trailwise.study import options
from trailwise.study.errors import in_section

LOG = "clicks.csv --trail user --node page --time time"
SITE = f"{LOG} --node-table pages.csv --links links.tsv"
IDEAS = {"topic": "same(topic)", "hubs": "toward(degree)"}
H = "-H 'topic=same(topic)' -H 'hubs=toward(degree)'"


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    given = {"self", "data", "network", "networks", "hypotheses", "results", "path"}
    return {p.name for p in parameters if p.kind is not p.VAR_KEYWORD} - given


def flagged(command, *sections):
    return {key for group in groups_of(command) if group.section in sections for _, key, _ in group.flags()}


def test_every_keyword_of_a_reader_has_a_flag():
    readers = [getattr(tw, name) for name in dir(tw) if name.startswith("read_")]
    assert len(readers) == len(options.READERS)
    table = set(TableOptions.__annotations__)
    assert flagged("rank", "data") - {"as", "separate"} == table.union(*map(keywords, readers))
    assert flagged("rank", "nodes") - {"file"} == table | keywords(attach.with_nodes)
    assert flagged("rank", "links") - {"file"} == (table - {"keep"}) | keywords(attach.with_links)


@pytest.mark.parametrize("method", options.METHODS)
def test_every_keyword_of_a_verb_has_a_flag(method):
    wanted, command = keywords(options.METHODS[method].verb), method.replace("_", "-")
    assert flagged(command, "analysis") == wanted - {"threads", "progress"}
    assert {"threads", "progress"} <= flagged(command, "command")


def test_every_keyword_of_an_output_has_a_flag():
    wanted = {f"plot_{key}" for key in keywords(tw.Result.save_plot)}
    wanted |= {f"csv_{key}" for key in keywords(tw.Result.to_csv)}
    wanted |= {f"latex_{key}" for key in keywords(tw.Result.to_latex)}
    wanted |= {key if key == "title" else f"report_{key}" for key in keywords(write_report)}
    assert flagged("rank", "output") == wanted | {"json", "csv", "latex", "plot", "report"}
    assert keywords(tw.Hypothesis.preview) == flagged("preview", "analysis")


@pytest.mark.parametrize(
    ("line", "call"),
    [
        (
            f"rank {SITE} {H} --k 0,2.5 --k inf --scale cell --smoothing 0.5 --structure none",
            lambda n: tw.rank(
                n, IDEAS, k=[0, 2.5, float("inf")], scale="cell", smoothing=0.5, structure="none"
            ),
        ),
        (
            f"rank {SITE} {H} --where-steps 'age > 30' --where-steps \"device = 'mobile'\" --no-loops",
            lambda n: tw.rank(n.where("age > 30").where("device = 'mobile'").without_loops(), IDEAS),
        ),
        (
            f"rank {SITE} -H 'self_loop()' --abstract-network topic",
            lambda n: tw.rank(n.abstract("topic"), "self_loop()"),
        ),
        (
            f"compare {SITE} {H} --by device --runs 20 --sample 0.5 --replace --weight-rows --seed 3",
            lambda n: tw.compare(
                n.split("device"), IDEAS, runs=20, sample=0.5, replace=True, weight_rows=True, seed=3
            ),
        ),
        (
            f"compare {SITE} {H} --part 'a=age<=40' --part 'b = age>40' "
            "--sample none --no-sync-edges --abstract topic",
            lambda n: tw.compare(
                n.split({"a": "age<=40", "b": "age>40"}),
                IDEAS,
                sample=None,
                sync_edges=False,
                abstract="topic",
            ),
        ),
        (
            f"adherence {SITE} {H} --baseline 'toward(visits)' --loops yes --unit user",
            lambda n: tw.adherence(n, IDEAS, baseline="toward(visits)", loops=True, unit="user"),
        ),
        (f"fit {SITE} {H} --no-popularity", lambda n: tw.fit(n, IDEAS, popularity=False)),
        (
            f"fit {SITE} {H} --by device --unit trail",
            lambda n: tw.fit(n.split("device"), IDEAS, unit="trail"),
        ),
        (f"evaluate {SITE} {H} --folds 2", lambda n: tw.evaluate(n, {"model": IDEAS}, folds=2)),
        (
            f"evaluate {SITE} {H} --model topic --model 'all of it=topic,hubs' --folds 2",
            lambda n: tw.evaluate(n, {"topic": {"topic": "same(topic)"}, "all of it": IDEAS}, folds=2),
        ),
        (
            f"differences {SITE} --by device --no-ends --permutations 20",
            lambda n: tw.differences(n.split("device"), ends=False, permutations=20),
        ),
        (f"exits {SITE} --unit age", lambda n: exits(n, unit="age")),
        (f"explain {SITE} {H} --threads 1", lambda n: tw.explain(n, IDEAS)),
        (
            f"select-order {SITE} --max-order 2 --permutations 99",
            lambda n: tw.select_order(n, 2, permutations=99),
        ),
        (
            f"find-subgroups {SITE} --by 'device,least(age, 50)' --depth 1 --permutations 99",
            lambda n: tw.find_subgroups(n, ["device", "least(age, 50)"], depth=1, permutations=99),
        ),
    ],
)
def test_a_command_gives_what_python_gives(command, clicks, line, call):
    assert command(f"{line} --json").json == json.loads(call(clicks).to_json())


def test_the_test_network_is_one_of_those_read(command, here, clicks):
    parts = clicks.split("device")
    expected = json.loads(tw.evaluate(parts["desktop"], {"m": IDEAS}, test=parts["mobile"]).to_json())
    line = f"evaluate {SITE} {H} --model m=topic,hubs --by device"
    (found,) = command(f"{line} --test mobile --json --save-study s.toml").json["results"]
    assert found == expected | {"analysis": "evaluate", "network": "desktop"}
    assert command("run s.toml --json").json["results"] == [found]
    assert "'mobile'" in command(f"{line} --test mobil", 2).err
    assert "--test names one of several" in command(f"evaluate {SITE} {H} --test mobile", 2).err
    assert "'hubs'" in command(f"evaluate {SITE} {H} --model hub", 2).err


def test_a_fit_writes_its_residuals(command, clicks):
    out = command(f"fit {SITE} {H} --csv --csv-table residuals").out
    assert out == tw.fit(clicks, IDEAS).residuals.to_csv(index=False, lineterminator="\n")


def test_preview_shows_what_python_shows(command, clicks):
    rows = command(f"preview {SITE} -H 'same(topic)' --from harbour-jazz --top 3 --json").json["table"]
    expected = tw.same("topic").preview(clicks, "harbour-jazz", top=3)
    assert rows == expected.assign(hypothesis="same(topic)").to_dict("records")
    busiest = clicks.edges.groupby("source")["count"].sum().idxmax()
    assert repr(busiest) in command(f"preview {SITE} -H 'same(topic)'").out


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("near(lat, lon, km=2)", {"near(lat, lon, km=2)": "near(lat, lon, km=2)"}),
        ("close by = near(lat, lon, km=2)", {"close by": "near(lat, lon, km=2)"}),
        ("it's near (2 km)=near(a, b, km=2)", {"it's near (2 km)": "near(a, b, km=2)"}),
        ("(same(a) + near(a, b, km=2))", {"(same(a) + near(a, b, km=2))": "(same(a) + near(a, b, km=2))"}),
    ],
)
def test_a_hypothesis_may_have_a_name(typed, named):
    parser = Parser("rank")
    parser.read(["-H", typed])
    assert parser.sections["command"][0]["hypotheses"] == named


@pytest.mark.parametrize(
    "entries",
    [
        {"node": ["artist, first", "track"], "trail": ["7", 2], "time": ["2020"], "day_first": False},
        {"node": "a,b", "column": "3", "header": 0, "count": False, "skip": ["-x", "a,b"], "sep": " "},
        {"source": "grid(a, b, 1)", "attributes": {"lat": ["a", "b"]}, "directed": False, "header": True},
    ],
)
def test_entries_come_back_from_their_flags(entries):
    import shlex

    group = next(group for group in groups_of("rank") if group.section == "data")
    parser = Parser("rank")
    parser.read(shlex.split(" ".join(words_of(group, entries))))
    assert parser.sections["data"] == [entries]


@pytest.mark.parametrize("name", usage.QUESTIONS)
def test_help_shows_an_example_that_runs(command, here, name):
    assert usage.example(name) in command(f"{name} --help").out
    assert name in command("").out
    command(f"rank {SITE} {H} --save-study study.toml")
    command(usage.example(name))


@pytest.mark.parametrize(
    ("option", "flag"),
    [
        ("complete=True", "--complete"),
        ("unit=", "--unit"),
        ("count=False", "--no-count"),
        ("loops=False", "--loops no"),
        ("sample=None", "--sample none"),
        ("node=['a b', '7']", """--node 'a b,"7"'"""),
        ("without_loops()", "--no-loops"),
        ("with_nodes(complete=True)", "--node-table and --complete"),
        ("directed=True", "--directed"),
        ("km=2", "km=2"),
    ],
)
def test_an_option_is_spelled_as_its_flag(option, flag):
    assert spell(option, "compare") == flag


def test_every_option_that_a_note_names_has_a_flag():
    named = {*re.findall(r"\{option:([^{}]*)\}", " ".join(WORDING.values()))}
    commands = [method.replace("_", "-") for method in options.METHODS]
    assert named
    assert [one for one in named if all(spell(one, command) == one for command in commands)] == []


def test_an_error_names_a_flag_once(command):
    assert command(f"rank {LOG} -H 'toward(degree)'", 2).err.count("--links") == 1
    assert command(f"rank {LOG} -H 'same(topic)'", 2).err.count("--node-table") == 1


def test_only_the_options_of_a_note_are_spelled():
    note = Note("third_column_counts").about("order=2")
    assert note_text(note, "rank") == note.replace("count=False", "--no-count") != note
    assert note_text("Give count=False.", "rank") == "Give count=False."


@pytest.mark.parametrize(
    ("section", "message", "worded"),
    [
        ("analysis", "Use structure='none', or with_links.", "Use --structure none, or --links."),
        ("data", "Give count=False, or count=2 or node=.", "Give --no-count, or --count 2 or --node."),
        ("nodes", "Give names=, or id='a b'.", "Give --node-names, or --node-id 'a b'."),
        ("data", "Node table: Give names=.", "Node table: Give --names."),
        ("hypotheses", "Give source= or header=False.", None),
        ("analysis", "Say which node each row stands for with labels=.", None),
        ("analysis", "Cannot evaluate 'count=3' in near(a, k=2).\n  k=2\n  ^", None),
    ],
)
def test_errors_name_the_flags_of_their_section_and_leave_the_users_text(section, message, worded):
    with pytest.raises(tw.TrailwiseError) as caught, in_section("data"), in_section(section):
        raise tw.TrailwiseError(message)
    assert error_text(caught.value, "compare") == (worded or message)


def test_the_command_takes_every_width_that_python_does(command, here):
    command(f"inspect {LOG} --plot f.svg --plot-width 200")
    assert "from 200 to 10,000" in command(f"inspect {LOG} --plot f.svg --plot-width 199", 2).err
