"""A reader is suggested only where the rows speak for it."""

import pytest
from samples import refused

import trailwise as tw
from trailwise.io.formats import delimited
from trailwise.io.sniff import sniff


@pytest.mark.parametrize(
    ("text", "reader"),
    [
        (",a,b\na,0,3\nb,4,0\n", "matrix"),
        ("from,a,b\na,0,3\nb,4,0\n", "matrix"),
        ("a,b\na,0,3\nb,4,0\n", "matrix"),
        (",1,2\n1,0,3\n2,4,0\n", "matrix"),
        (';A;B;Total\na;0;"1.200,5";1\nb;4;-;4\nTotal;4;1;5\n', "matrix"),
        ("0 1 2 3\n1 0 3 1\n2 2 0 1\n1 1 1 0\n", "matrix"),
        ("0\t1;2.0\n1\t0;4.0\n", "matrix"),
        ("b,a,\n3,0,a\n0,4,b\n", "matrix"),
        ("from,to\na,b\n", "edges"),
        ("a,b,1\nb,a,2\n", "edges"),
        ("1 2\n2 3\n3 1\n", "edges"),
        ("20 a b\n40 b c\n60 c a\n", "edges"),
        ("trip_id,start_location,end_location\n1,a,b\n", "edges"),
        ("a,b\nb,c\nc,a\n" * 9 + "a,b,c\n", "edges"),  # so that the long row is refused
        ("a b c\nb c a\nc a b\na c b\n", "paths"),
        ("1 2 3 4\n2 3\n4 1 2\n", "paths"),
        ("1\t5;7\n2\t3;4;5\n", "paths"),
        ("id,path\n1,a;b\n", "paths"),
        ("id,t1,t2,t3\n1,a,b,c\n2,b,a,\n", "paths"),
        ("user,page,time\nu,a,1\n", "events"),
        ("user,page,tags\nu,a,x|y\n", "events"),
        ("case,activity,start,end\n1,a,3,4\n1,b,4,5\n", "events"),
        ("paper,author\n1,a\n", "memberships"),
        ("0,3\n4,0\n", None),
        ("0,1,2\n1,0,3\n2,2,0\n", None),
        ("a,b\n0,3\n4,0\n", None),
        ("u1,a,1\nu1,b,2\nu2,a,3\n", None),
        ("name,colour\nann,red\nbob,red\ncy,blue\n", None),
        ("id,q1,q2\n1,yes,3\n2,no,4\n", None),
        ("1 2 3 4\n2 3 4 1\n4 1 2 3\n3 1 2 2\n1 4 1 4\n", None),
    ],
)
def test_suggestions(write, text, reader):
    assert sniff(write(text)).reader == reader


def test_only_the_first_lines_are_parsed(write, monkeypatch):
    file = write("1 2 3\n2 1\n" + "1 2 " * 300 + "\n" + "2 1 3\n" * 200_000 + "1 " * 5000)
    assert sniff(file).reader == "paths"
    monkeypatch.setattr(delimited, "_MAX_PADDED", 100_000)
    with refused("far short of 600 fields"):
        tw.read_paths(file, columns=slice(1, None))


def test_a_matrix_that_is_larger_than_the_first_lines(write):
    row = "0 1 " * 200 + "\n"
    assert [sniff(write(row * height)).reader for height in (400, 500)] == ["matrix", None]
