"""Every format of a table gives the same network."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import LOG, edges, noted, random_log, refused, slow_edges, steps

import trailwise as tw

FILES = {
    "x.csv": lambda log, file: log.to_csv(file, index=False),
    "indexed.csv": lambda log, file: log.to_csv(file),
    "german.csv": lambda log, file: log.to_csv(
        file, index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S", encoding="cp1252"
    ),
    "x.tsv.gz": lambda log, file: log.to_csv(file, index=False, sep="\t"),
    "x.parquet": lambda log, file: log.to_parquet(file, row_group_size=70),
    "x.feather": lambda log, file: log.to_feather(file),
    "x.jsonl": lambda log, file: log.to_json(file, orient="records", lines=True, date_format="iso"),
    "x.json": lambda log, file: log.to_json(file, orient="records", date_format="iso", indent=1),
    "x.xlsx": lambda log, file: log.to_excel(file, index=False, startrow=2, startcol=1),
}
FRAMES = {
    "pandas": lambda log: log,
    "categories": lambda log: log.astype({"user": "category", "page": "category"}),
    "index": lambda log: log.set_index(["user", "time"]),
    "polars": pl.from_pandas,
    "lazy": lambda log: pl.from_pandas(log).cast({"page": pl.Categorical}).lazy(),
    "arrow": pa.Table.from_pandas,
    "columns": lambda log: log.to_dict("list"),
    "records": lambda log: log.to_dict("records"),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", [*FILES, *FRAMES])
def test_the_format_does_not_matter(tmp_path, way, seed):
    log = random_log(seed)
    if way in FILES:
        FILES[way](log, tmp_path / way)
    network = tw.read_events(tmp_path / way if way in FILES else FRAMES[way](log), gap="30min", **LOG)
    assert edges(network) == slow_edges(log, "30min")
    condition = "price > 50 and time < '2020-02-14 03:00'"
    assert edges(network.where(condition)) == edges(tw.read_events(log, gap="30min", **LOG).where(condition))
    assert 0 < network.where(condition).total < network.total


def test_several_files_are_one_log(tmp_path):
    log = random_log(0)
    log[:100].to_csv(tmp_path / "day-1.csv", index=False)
    log[100:200].rename(columns=str.upper).iloc[:, ::-1].to_csv(tmp_path / "day-2.csv", index=False, sep=";")
    log[200:].to_parquet(tmp_path / "day-3.parquet")
    for given in (tmp_path, str(tmp_path / "day-*"), sorted(tmp_path.iterdir())):
        assert edges(tw.read_events(given, **LOG)) == slow_edges(log)


def test_files_follow_each_other_by_number(write, tmp_path):
    for number, page in ((10, "c"), (2, "b"), (1, "a")):
        write(f"user,page\nu,{page}\n", f"log-{number}.csv")
    assert edges(tw.read_events(str(tmp_path / "log-*.csv"), node="page")) == steps("abc")
    write("user,other\nu,x\n", "log-11.csv")
    with refused("'log-11.csv' lacks the column 'page'"):
        tw.read_events(tmp_path, node="page")


def test_sheets(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "x.xlsx") as book:
        pd.DataFrame({"About": ["Our trips"]}).to_excel(book, sheet_name="Cover", index=False)
        pd.DataFrame({"from": [1], "to": [2]}).to_excel(book, sheet_name="May", index=False)
        pd.DataFrame({"from": ["007"], "to": [7]}).to_excel(book, sheet_name="June", index=False)
    assert edges(tw.read_edges(file)) == {(1, 2): 1} and noted(tw.read_edges(file), "sheet 'May'")
    assert (
        edges(tw.read_edges(file, sheet="june")) == edges(tw.read_edges(file, sheet=2)) == {("007", "7"): 1}
    )
    with refused("Did you mean 'June'"):
        tw.read_edges(file, sheet="Juni")


def test_json_with_nested_keys_mixed_types_and_a_remark(write):
    text = '// May\n{"at": {"id": 9223372036854775809}}\n{"at": {"id": "007"}}\n{"at": {"id": 7}}\n'
    text = text.replace('{"at": {"id"', '{"user": 1, "at": {"id"')
    network = tw.read_events(write(text, "x.jsonl"), node="at.id")
    assert edges(network) == steps(["9223372036854775809", "007", "7"])


def test_xes(write):
    def trace(name, *events):
        rows = "".join(
            f'<event><string key="concept:name" value="{activity}"/>'
            f'<date key="time:timestamp" value="2020-01-01T{time}"/></event>'
            for activity, time in events
        )
        return f'<trace><string key="concept:name" value="{name}"/><int key="age" value="7"/>{rows}</trace>'

    first, second = [("b", "09:00:00Z"), ("a", "10:00:00+02:00")], [("c", "11:00:00Z"), ("d", "12:00:00Z")]
    defaults = '<global scope="event"><string key="concept:name" value="none"/></global>'
    log = (
        f'<log xmlns="http://www.xes-standard.org/">{defaults}{trace("x", *first)}{trace("x", *second)}</log>'
    )
    network = tw.read_events(write(log, "x.xes"))
    assert edges(network) == edges(network.where('"case:age" = 7')) == steps("ab", "cd")


@pytest.mark.parametrize("suffix", ["parquet", "feather", "xlsx", "jsonl", "xes", "csv.gz", "zip"])
@pytest.mark.parametrize("content", ["", "{<not this"])
def test_a_damaged_file_is_named(write, suffix, content):
    with refused(f"'x.{suffix}'"):
        tw.read_events(write(content, f"x.{suffix}"), **LOG)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (7, "this int"),
        ([("a", "b"), ("a",)], "from 1 to 2 values"),
        ({"source": [1], "target": [1, 2]}, "from 1 to 2 values"),
        (pd.DataFrame({"source": [], "target": []}), "no rows"),
        (pd.DataFrame({"source": [1234567890123456789.0], "target": [1]}), "stored as floats"),
    ],
)
def test_what_is_no_table(data, message):
    with refused(message):
        tw.read_edges(data)


def test_input_and_network_stay_apart():
    table = pd.DataFrame({"source": [2, 1], "target": [1, 2], "count": [3.0, 4.0], "age": [30, 40]})
    copy, network = table.copy(), tw.read_edges(table)
    assert table.equals(copy)
    before = network.steps
    table.iloc[:, :] = np.zeros((2, 4), int)
    assert network.steps.equals(before)
