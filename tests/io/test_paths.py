import numpy as np
import pandas as pd
import pytest
from samples import edges, noted, refused, steps

import trailwise as tw

WALKS = ["abc", "bc", "cabb", "a"]
LISTS = [list(walk) for walk in WALKS]


@pytest.mark.parametrize(
    "data",
    [
        LISTS,
        tuple(map(tuple, LISTS)),
        dict(enumerate(LISTS)),
        pd.Series(LISTS),
        pd.DataFrame({"id": range(4), "visits": LISTS}),
        [" > ".join(walk) for walk in WALKS],
        np.array([[*walk, *[None] * (4 - len(walk))] for walk in WALKS]),
    ],
)
def test_from_python(data):
    assert edges(tw.read_paths(data)) == steps(*WALKS)


@pytest.mark.parametrize("mark", [" ", "\t", ",", ", ", ";", "|", ">", " > ", "->", " → "])
@pytest.mark.parametrize("top", ["", "# walks\n", "path\n"])
def test_one_path_a_line(write, mark, top):
    text = top + "".join(mark.join(walk) + "\r\n" for walk in WALKS)
    if top == "path\n" and mark.strip(" ") in ("\t", ",", ";", "|"):
        text = top + "".join(f'"{mark.join(walk)}"\n' for walk in WALKS)
    assert edges(tw.read_paths(write(text, "x.txt"))) == steps(*WALKS)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,path,count\n1,a;b;c,2\n2,b;c,1\n", {}),
        ("""path,n\n"['a', 'b', 'c']",2\n"['b', 'c']",1\n""", {}),
        ("7\ta;b;c\t2\n8\tb;c\t1\n", {"column": 1, "count": 2}),
        ("id,step1,step2,step3,freq\n1,a,b,c,2\n2,b,c,,1\n", {}),
        ("freq,t10,t9,t8\n2,c,b,a\n1,,c,b\n", {}),
        ("id,x,y,z\n1,a,b,c\n2,b,c\n3,a,b,c\n", {"columns": slice(1, None)}),
        ("x,y,z,often\na,b,c,2\nb,c,,1\n", {"columns": ["x", "y", "z"], "count": "often"}),
        ("a,b,c,2\nb,c,1\n", {"count": -1}),
        ("2 a b c\n1 b c\n", {"count": 0}),
        ("abc\nbc\n", {"sep": "", "count": [2, 1]}),
    ],
)
def test_tables_of_paths_and_counts(write, text, options):
    assert edges(tw.read_paths(write(text), **options)) == steps("abc", "abc", "bc")


def test_other_columns_ride_along(write):
    network = tw.read_paths(write("path,age\na;b;c,20\nc;a,60\n"))
    assert edges(network.where("age > 30")) == steps("ca")


def test_back_and_skip():
    paths = [list("abc<<d"), list("<a<b")]
    assert edges(tw.read_paths(paths, back="<")) == steps("abc", "ad", "ab")
    assert edges(tw.read_paths(paths, skip="<")) == steps("abcd", "ab")
    assert list(tw.read_paths(paths, skip=["<", "c"]).nodes.index) == ["a", "b", "d"]
    assert noted(tw.read_paths(paths), "back='<'")


def test_an_empty_cell_breaks_a_path_and_padding_does_not(write):
    network = tw.read_paths(write("s1,s2,s3,s4,s5\na,b,,c,d\nb,a,,,\n"))
    assert edges(network) == steps("ab", "cd", "ba") and noted(network, "break at 1 empty")
    assert edges(tw.read_paths(np.array([[1, 2, np.nan], [2, 1, 2]]))) == {(1, 2): 2, (2, 1): 1}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (7, {}, "this int"),
        ([1, 2, 3], {}, "list of nodes"),
        ([["a"], ["b"]], {}, "no steps"),
        (LISTS, {"count": [1, 2]}, "each of the 4 paths"),
        (LISTS, {"count": [1, 2, -3, 4]}, "is -3"),
        (LISTS, {"column": 0, "columns": [1]}, "not both"),
        (pd.DataFrame({"who": ["a"], "what": ["b"]}), {}, "column= for whole paths"),
        ("id,path,count\n", {}, "no rows"),
        ("7\ta;b;c\n8\tb;c\n", {}, "column=1"),
        ("a,b,c,2\nb,c,1\n", {}, "count=-1"),
    ],
)
def test_bad_input(write, data, options, message):
    with refused(message):
        tw.read_paths(write(data) if isinstance(data, str) else data, **options)


def test_a_header_of_years_is_no_path(write):
    rows = 'country,1800,1805,1810\n"Congo, Rep.",a,b,c\nPeru,b,b,a\nChad,c,a,a\nFiji,a,b,c\nIran,a,b,c\n'
    for options in ({}, {"columns": slice(1, None)}, {"columns": [1800, 1805, 1810]}):
        assert edges(tw.read_paths(write(rows), **options)) == steps("abc", "bba", "caa", "abc", "abc")
    assert tw.read_edges(write("1,2,3\n4,5,1\n5,6,2\n")).total == 6
    assert tw.read_edges(write("1,2,3\n4,5,7\n5,6,7\n"), count=2).total == 17


def test_numbers_that_name_columns(write):
    frame = pd.DataFrame([list("xyabc")], columns=["id", "sex", 3, 4, 5])
    for data in (frame, write(frame.to_csv(index=False))):
        for columns in ([3, 4], slice(3, None)):
            with refused('name of one column and the position of another.*"3".*"4"'):
                tw.read_paths(data, columns=columns)
        assert edges(tw.read_paths(data, columns=["3", "4"])) == steps("ab")
        assert edges(tw.read_paths(data, columns=[3, 4, 5])) == steps("abc")
    ranged = pd.DataFrame([list("abc")], columns=range(1, 4))
    assert edges(tw.read_paths(ranged, columns=[2, 3])) == steps("bc")


def test_a_slice_of_names_includes_its_end():
    frame = pd.DataFrame([list("xabcy")], columns=["id", "jan", "feb", "mar", "sex"])
    assert edges(tw.read_paths(frame, columns=slice("jan", "mar"))) == steps("abc")
    assert edges(tw.read_paths(frame, columns=slice("mar", "id", -1))) == steps("cbax")
    with refused("Unknown column 'apr'"):
        tw.read_paths(frame, columns=slice("jan", "apr"))


def test_a_table_of_only_counts_has_no_paths(write):
    with refused("Say where the paths are"):
        tw.read_paths(write("count\n0\n3\n1\n"))
