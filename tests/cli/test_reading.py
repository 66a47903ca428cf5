"""Files become the networks that the flags describe."""

import re

import pandas as pd
import pytest

LOG = "--trail user --node page --time time"


def edges(done):
    return {(row["source"], row["target"]): row["count"] for row in done.json["table"]}


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("from,to,n\na,b,2\nb,c,1\n", "", {("a", "b"): 2, ("b", "c"): 1}),
        ("from,to,n\na,b,2\n", "--no-count --undirected", {("a", "b"): 1}),
        ("9 a b\n9 a b\n", "--source 1 --target 2 --no-header", {("a", "b"): 2}),
        ("from,to,2020\na,b,5\n", "--count 2020", {("a", "b"): 5}),
        ("a b c d\nb c\nd a b\n", "", {("a", "b"): 2, ("b", "c"): 2, ("c", "d"): 1, ("d", "a"): 1}),
        ("a b\nb c\n", "--as paths", {("a", "b"): 1, ("b", "c"): 1}),
        ("id,path\n1,a;b;<;c\n", "--column path --back '<'", {("a", "b"): 1, ("a", "c"): 1}),
        ("id,x,y,z\n1,a,b,c\n", "--columns 1:", {("a", "b"): 1, ("b", "c"): 1}),
        (",a,b\na,0,3\nb,4,0\n", "", {("a", "b"): 3, ("b", "a"): 4}),
        ("0,3\n4,0\n", "--labels x,y", {("x", "y"): 3, ("y", "x"): 4}),
        ("paper,who\n1,a\n1,b\n", "--group paper --node who", {("a", "b"): 1}),
        (
            "u,p,t\n1,b,2\n1,a,1\n1,c,9000\n",
            "--trail u --node p --time t --time-unit s --gap 1h",
            {("a", "b"): 1},
        ),
    ],
)
def test_the_reader_follows_from_flags_and_file(command, here, text, flags, expected):
    (here / "x.txt").write_text(text)
    assert edges(command(f"inspect x.txt {flags} --json")) == expected


def test_nodes_from_coordinates(command, here):
    (here / "gps.csv").write_text("who,y,x\n1,47.0,9.0\n1,0,0\n1,48.001,9.0\n")
    (here / "my places.csv").write_text("name,lat,lon\nsouth,47,9\nnorth,48,9\n")
    done = command("inspect gps.csv --trail who --node 'nearest(my places.csv, y, x, km=5)' --json")
    assert edges(done) == {("south", "north"): 1}
    assert command("inspect gps.csv --trail who --node 'grid(y, x, km=1)' --json").json["facts"]["nodes"] == 3
    assert "grid(lat, lon, km=1)" in command("inspect gps.csv --node 'grid(y, x)'", 2).err


def test_each_node_table_has_its_own_options(command, here):
    (here / "e.csv").write_text("source,target\na,b\nb,c\n")
    (here / "n.txt").write_text("a DE\nb FR\nc FR\nd IT\n")
    (here / "c.csv").write_text("lat,iso\n51,DE\n46,FR\n")
    tables = (
        "--node-table n.txt --node-names who,land --complete --node-table c.csv --node-id iso --node-on land"
    )
    found = command(f"inspect e.csv {tables} --json").json
    assert found["facts"]["nodes"] == 4
    assert {row["column"]: row["empty"] for row in found["columns"]} == {"land": 0, "lat": 1}


def test_nodes_that_only_links_name_get_attributes(command, here):
    (here / "e.csv").write_text("source,target\nharbour-jazz,castle-jazz\n")
    columns = command("inspect e.csv --node-table pages.csv --links links.tsv --json").json["columns"]
    assert {row["empty"] for row in columns} == {0}


@pytest.fixture
def cities(here):
    for city, rows in {"Rome": "1,2\n2,1\n", "Oslo [2]": "1,2\n2,3\n3,1\n"}.items():
        (here / f"visits-{city}.csv").write_text("source,target\n" + rows)
        (here / f"places-{city}.csv").write_text(f"id,{city[0]}\n1,x\n2,y\n3,z\n")


def steps_by_network(done):
    return {one["network"]: one["facts"]["steps"] for one in done.json["results"]}


def test_a_pattern_gives_a_network_a_match_with_its_own_table(command, cities):
    done = command("inspect 'visits-{city}.csv' --node-table 'places-{city}.csv' --json")
    assert steps_by_network(done) == {"Oslo [2]": 3, "Rome": 2}
    assert [one["columns"][0]["column"] for one in done.json["results"]] == ["O", "R"]
    assert "Did you mean 'city'" in command("inspect 'visits-{city}.csv' --links '{cty}.csv'", 2).err


def test_several_files_are_one_log_except_in_compare(command, cities):
    files = "visits-Rome.csv 'visits-Oslo [2].csv'"
    assert command(f"inspect {files} --json").json["facts"]["steps"] == 5
    assert steps_by_network(command(f"inspect {files} --separate --json")) == {
        "visits-Rome": 2,
        "visits-Oslo [2]": 3,
    }
    for given in (files, "'visits-*.csv'"):
        table = command(f"compare {given} -H 'uniform()' --runs 5 --json").json["table"]
        assert {row["network"] for row in table} == {"visits-Rome", "visits-Oslo [2]"}


def test_files_of_one_name_are_told_apart_by_folder(command, here):
    for folder in ("a", "b"):
        (here / folder).mkdir()
        (here / folder / "e.csv").write_text("source,target\nx,y\n")
    assert list(steps_by_network(command("inspect a/e.csv b/e.csv --separate --json"))) == [
        "a/e.csv",
        "b/e.csv",
    ]


def test_splits_nest_and_a_condition_names_its_parts(command, clicks):
    found = steps_by_network(command(f"inspect clicks.csv {LOG} --by 'device, age < 30' --json"))
    assert found["mobile / not (age < 30)"] == clicks.where("device = 'mobile' and age >= 30").total
    assert len(found) == 4


def next_commands(done):
    return re.findall(r"^  (trailwise (?:.*\\\n)*.*)", done.out, re.MULTILINE)


@pytest.mark.parametrize(
    "given", ["clicks.csv", "links.tsv", "clicks.csv --by device --node-table pages.csv --links links.tsv"]
)
def test_inspect_ends_with_commands_that_run(command, given):
    lines = next_commands(command(f"inspect {given}"))
    assert lines
    for line in lines:
        command(line)


def test_only_inspect_guesses_the_columns_of_a_log(command, clicks):
    assert command("inspect clicks.csv --json").json["facts"]["steps"] == clicks.total
    message = command("rank clicks.csv -H 'uniform()'", 2).err
    assert all(flag in message for flag in ("--trail user", "--node page", "--time time"))


@pytest.mark.parametrize(
    ("rows", "flags"),
    [
        ("id,time,event\n1,0,a\n1,1,b\n2,0,a\n2,3,c\n", "--trail id --node event --time time"),
        ("uts,utc_time,artist,track\n61,0:01,A,x\n62,0:01,B,x\n", "--node artist,track --time uts"),
        ("id,male,jan,feb,mar,apr\n1,no,a,b,c,a\n2,yes,b,c,a,b\n3,no,c,a,b,c\n", "--columns jan:apr"),
        ("who,2,3,4,5,6,7,8\nann,a,b,a,b,a,b,a\nbo,b,a,b,a,b,a,b\n", r'--columns "\"2\":\"8\""'),
    ],
)
def test_inspect_suggests_flags_that_work(command, here, rows, flags):
    (here / "x.csv").write_text(rows)
    assert flags in command("inspect x.csv").out
    assert command(f"inspect x.csv {flags} --json").json == command("inspect x.csv --json").json


def test_a_run_of_states_is_not_guessed_for_an_analysis(command, here):
    (here / "x.csv").write_text("id,male,jan,feb,mar,apr\n1,no,a,b,c,a\n2,yes,b,c,a,b\n3,no,c,a,b,c\n")
    assert "jan:apr" in command("rank x.csv -H 'uniform()'", 2).err
    assert "male = yes" in command("inspect x.csv --columns jan:apr --by male").out


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("inspect links.tsv --nodes pages.csv", "--node-table"),
        ("rank links.tsv -H 'uniform()' 'self_loop()'", "Repeat -H"),
        ("inspect clicks.csv --trail user --node page --by page", "now 'source' and 'target'"),
    ],
)
def test_near_misses_are_told_the_way(command, line, advice):
    assert advice in " ".join(command(line, 2).err.split())


def test_a_node_table_on_the_wrong_sheet(command, here):
    with pd.ExcelWriter(here / "x.xlsx") as book:
        pd.DataFrame({"trip": [1, 2], "from": ["a", "b"], "to": ["b", "a"]}).to_excel(
            book, sheet_name="Trips"
        )
        pd.DataFrame({"name": ["a", "b"], "docks": [3, 4]}).to_excel(book, sheet_name="Stations")
    assert "--node-sheet" in command("inspect x.xlsx --node-table x.xlsx", 2).err


MIXED = "user,event,page\n" + "u,view,a\nu,scroll,a\nu,view,b\nu,click,b\nu,view,c\n"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--where \"event = 'view'\"", {("a", "b"): 1, ("b", "c"): 1}),
        ("--where \"position between 2 and 5 and event = 'view'\"", {("b", "c"): 1}),
        ("--where-steps \"event = 'view'\"", {("a", "a"): 1, ("b", "b"): 1}),
        ("--where \"event = 'view'\" --where-nodes \"label > 'a'\"", {("b", "c"): 1}),
    ],
)
def test_where_chooses_rows_first(command, here, flags, expected):
    (here / "x.csv").write_text(MIXED)
    assert edges(command(f"inspect x.csv --trail user --node page {flags} --json")) == expected


def test_where_on_a_column_with_a_reserved_name(command, here):
    (here / "x.csv").write_text(MIXED.replace("event", "source"))
    done = command("inspect x.csv --trail user --node page --where \"input_source = 'view'\" --json")
    assert edges(done) == {("a", "b"): 1, ("b", "c"): 1}


def rows(header, line):
    return header + "\n" + "".join(line(n) + "\n" for n in range(24))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            rows("user,trip_id,place", lambda n: f"u{n // 12},t{n // 4},{n % 3}"),
            "--trail trip_id --node place",
        ),
        (rows("user,trip_no,place", lambda n: f"u{n // 12},{n // 4 % 3},{n % 3}"), "--trail user,trip_no"),
        (rows("session,user,page,url", lambda n: f",u{n // 12},,/{n % 3}"), "--trail user --node url"),
        (rows("user,time,lat,lon", lambda n: f"u,{n},47.{n % 3},9"), '--node "grid(lat, lon, km=1)"'),
        (rows("user,page,role", lambda n: f"u{n // 12},p{n % 4},r{n % 2}"), '-H "same(role)"'),
        (
            rows("user,event,url", lambda n: f"u,{'page_view' if n % 2 else 'x'},/{n % 3}?a={n}"),
            "url_path(url)",
        ),
        (rows("from,to,from_role,to_role", lambda n: f"{n % 4},{n % 3},r{n % 2},r{n % 3 % 2}"), "same(role)"),
        (
            rows(
                "start,end,start_lat,end_lat,start_lng,end_lng",
                lambda n: f"{n % 4},{n % 3},47.{n % 4},47.{n % 3},9.{n % 4},9.{n % 3}",
            ),
            "nearby=near(lat, lng)",
        ),
        (rows("from,to,num_riders,year", lambda n: f"{n % 5},{n // 5},{n},2020"), "--count num_riders"),
        ("a\tb\tlink\t12\nb\tc\tlink\t30\nc\ta\tlink\t7\n", "--count 3"),
        ("a b x 1400000000\nb c x 1400000009\nc a x 1400000011\n", "--target 1 -H"),
        ("from,to\n,a,b,Exits\na,0,1,1\nb,2,0,2\n", "--as matrix"),
        (rows("user,seq,page", lambda n: f"u{n // 6},{n % 6},p{n % 4}"), "--trail user --node page"),
        (rows("from,to,Data,mass", lambda n: f"{n % 5},{n // 5},{n * n},{n % 5}"), "--count Data"),
        (
            rows("9 0 0 r0 r0", lambda n: f"{1400000000 + n} {n % 4} {n % 3} r{n % 2} r{n % 3 % 2}"),
            "same(group)",
        ),
        ("% bip\n1 1\n2 1\n", "--group 1 --node 0"),
    ],
)
def test_what_inspect_sees(command, here, text, wanted):
    (here / "my log.csv").write_text(text)
    done = command("inspect 'my log.csv'")
    assert wanted in done.out and "would take the counts" not in done.out
    for line in next_commands(done):
        assert "'" not in re.sub(r'"[^"]*"', "", line) and "\\" not in line  # as cmd.exe takes it
        command(line)


def test_inspect_shows_the_columns_when_there_are_no_steps(command, here):
    (here / "x.csv").write_text("user,page,colour\nu,a,red\nv,b,blue\n")
    done = command("inspect x.csv", 2)
    assert "colour" in done.out and "no steps" in done.err
