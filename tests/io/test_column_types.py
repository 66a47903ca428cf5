"""Any column can be carried, split by, or be the node, and distinct values stay distinct through CSV."""

import csv
import uuid
from collections import Counter
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import edges

import trailwise as tw

IDS = [uuid.UUID(int=n << 100 | 255) for n in range(3)]
WORDS, RAW = ["a", "é", "c d"], [b"\xff", b"\xfe", b"a"]
LISTS, RECORDS = [["a"], ["a", "b"], ["c"]], [{"k": k, "v": [k]} for k in WORDS]
DAYS = [datetime(2020, month, 2) for month in (1, 2, 3)]
PANDAS = {
    **{
        kind: pd.array([1, 2, 3], kind)
        for kind in ("int8", "uint64", "Int64", "float16", "Float32", "complex")
    },
    **{kind: pd.array(WORDS, kind) for kind in ("object", "string", "string[pyarrow]", "category")},
    "sparse": pd.arrays.SparseArray([0, 1, 2]),
    "zoned": pd.DatetimeIndex(DAYS, tz="Asia/Tokyo"),
    "timedelta": pd.to_timedelta([1, 2, 3], "ns"),
    "period": pd.DatetimeIndex(DAYS).to_period("M"),
    "interval": pd.interval_range(0, 3),
    "cut": pd.cut([1, 5, 9], 3),
    "periods as categories": pd.Categorical(pd.period_range("2020Q1", periods=3, freq="Q")),
    "uuid": IDS,
    "bytes": RAW,
    "lists": LISTS,
    "tuples": [(1, "a"), (1, "b"), (2, "a")],
    "sets": [frozenset(one) for one in LISTS],
    "dicts": RECORDS,
    "mixed": [1, "b", date(2020, 1, 1)],
    "huge": [2**70, 2**70 + 1, 1],
    "decimal": [Decimal("1.5"), Decimal("1.25"), Decimal(3)],
}
POLARS = {
    **{
        str(kind): pl.Series([1, 2, 3], dtype=kind)
        for kind in (pl.UInt8, pl.Int128, pl.Float32, pl.Date, pl.Duration)
    },
    **{str(kind): pl.Series(WORDS, dtype=kind) for kind in (pl.String, pl.Categorical, pl.Enum(WORDS))},
    "huge": pl.Series([2**100, 2**100 + 1, 1], dtype=pl.Int128),
    "nested huge": pl.Series([[2**100], [1], [2]], dtype=pl.List(pl.Int128)),
    "binary": pl.Series(RAW),
    "list": pl.Series(LISTS),
    "categories": pl.Series(LISTS, dtype=pl.List(pl.Categorical)),
    "array": pl.Series([[1, 2], [1, 3], [2, 2]], dtype=pl.Array(pl.Int8, 2)),
    "struct": pl.Series(RECORDS),
    "object": pl.Series(IDS, dtype=pl.Object),
    "time": pl.Series([time(hour) for hour in range(3)]),
}
ARROW = {
    str(kind): (values, kind)
    for values, kinds in [
        (WORDS, [pa.string_view(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]),
        (WORDS, [pa.run_end_encoded(pa.int32(), pa.string())]),
        (RAW, [pa.binary(), pa.binary_view(), pa.large_binary(), pa.binary(1)]),
        ([one.bytes for one in IDS], [pa.binary(16), pa.uuid()]),
        (LISTS, [pa.list_(pa.string_view()), pa.list_view(pa.string()), pa.large_list(pa.string())]),
        ([[(k, 1)] for k in WORDS], [pa.map_(pa.string(), pa.int8())]),
        (RECORDS, [pa.struct({"k": pa.string_view(), "v": pa.list_(pa.string())})]),
        ([1, 2, 3], [pa.decimal128(5, 2), pa.decimal256(10, 0), pa.decimal256(60, 2), pa.time32("s")]),
        ([1, 2, 3], [pa.timestamp("ns"), pa.timestamp("s", "+01:00"), pa.time64("ns"), pa.duration("ms")]),
        ([day.date() for day in DAYS], [pa.date32(), pa.date64()]),
        ([timedelta(n) for n in range(3)], [pa.duration("s")]),
        ([(n, 0, 0) for n in range(3)], [pa.month_day_nano_interval()]),
    ]
    for kind in kinds
}
CASES = [
    (library, name)
    for library, own in (("pandas", PANDAS), ("polars", POLARS), ("arrow", ARROW))
    for name in own
]


def table_of(library, name, picks):
    """The column `x` has the picked ones of three values, and nothing for -1."""
    plain = {"a": ["u"] * len(picks), "b": [f"v{pick}" for pick in picks]}
    if library == "pandas":
        return pd.DataFrame(plain | {"x": pd.Series(PANDAS[name]).reindex(picks).reset_index(drop=True)})
    if library == "polars":
        return pl.DataFrame(plain | {"x": POLARS[name].gather([p if p >= 0 else None for p in picks])})
    values, kind = ARROW[name]
    cells = [values[pick] if pick >= 0 else None for pick in picks]
    return pa.table(plain | {"x": pa.chunked_array([pa.array(cells[:9], kind), pa.array(cells, kind)[9:]])})


@pytest.mark.parametrize(("library", "name"), CASES)
def test_a_column_of_any_type(library, name):
    seed = CASES.index((library, name))
    picks = np.random.default_rng(seed).choice([0, 1, 2] if seed % 2 else [-1, 0, 1, 2], 40).tolist()
    table = table_of(library, name, picks)
    network = tw.read_edges(table, source="a", target="b", count=False)
    assert network.steps["x"].isna().tolist() == [pick < 0 for pick in picks]
    assert network.where("x is not null").total == sum(pick >= 0 for pick in picks)
    parts = sorted(sorted(edges(part).items()) for part in network.split("x").values())
    assert parts == [[(("u", f"v{pick}"), picks.count(pick))] for pick in range(3)]
    walk = Counter(pair for pair in pairwise(picks) if min(pair) >= 0)
    assert sorted(edges(tw.read_events(table, node="x")).values()) == sorted(walk.values())
    described = network.with_nodes(table, id="b").nodes["x"].dropna()
    assert len(set(map(str, described)) - {"()"}) == 3


def test_ids_and_periods_are_their_text(tmp_path):
    frame = pd.DataFrame({"month": PANDAS["period"], "bin": pd.interval_range(0, 3)})
    frame.to_parquet(file := tmp_path / "x.parquet")
    for data in (frame, file):
        assert next(iter(edges(tw.read_edges(data)))) == ("2020-01", "(0, 1]")
    pq.write_table(pa.table({"id": pa.array([one.bytes for one in IDS], pa.uuid())}), file)
    for data in ({"id": IDS}, file):
        assert edges(tw.read_events(data, node="id")) == dict.fromkeys(pairwise(map(str, IDS)), 1)


FAMILIES = [
    lambda n: f"3.{n % 3 + 1}{'0' * (n // 3 % 3)}",
    lambda n: f"{n % 9}-",
    lambda n: f"({n % 9})",
    lambda n: f"1534818265.17366400{n:02}",
    lambda n: f"{2**63 + n}",
    lambda n: f"{'0' * (n % 3)}{n % 4}",
    lambda n: ["1e2", "100", "+100", "1E2", "100.0", "1,000", "1000", "$1000"][n % 8],
    lambda n: f"0.{'1' * 18}{n % 9}",
    lambda n: f"2020-01-01 00:00:00.{n:09}",
]


@pytest.mark.parametrize("seed", range(3 * len(FAMILIES)))
def test_distinct_values_stay_distinct_through_csv(tmp_path, seed):
    random = np.random.default_rng(seed)
    values = [FAMILIES[seed % len(FAMILIES)](n) for n in random.integers(0, 90, 30).tolist()]
    with open(file := tmp_path / "x.csv", "w", newline="") as text:
        writer = csv.writer(text, delimiter=",;\t"[seed // len(FAMILIES)])
        writer.writerows([("source", "target", "x"), *((f"n{n}", "z", x) for n, x in enumerate(values))])
    network = tw.read_edges(file)
    assert sorted(part.total for part in network.split("x").values()) == sorted(Counter(values).values())
    assert network.with_nodes(file, id="source").nodes["x"].nunique() == len(set(values))


def test_numbers_that_stay_text_still_compare_as_numbers(write):
    file = write("source,target,price,lat\na,b,3.5,47.1\nb,c,3.50,47.10\nc,a,12,47.2\n")
    assert tw.read_edges(file).where("price < 4").total == tw.read_edges(file, where="price < 4").total == 2
    assert tw.read_edges(file).with_nodes(file).nodes["lat"].tolist() == [47.1, 47.1, 47.2]
