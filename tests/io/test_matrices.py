import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import edges, noted, refused
from scipy import io, sparse

import trailwise as tw

COUNTS = np.array([[0, 3, 1], [4, 0, 0], [0, 2, 5]])
FRAME = pd.DataFrame(COUNTS, index=list("abc"), columns=list("abc"))


def labelled(labels):
    return {(labels[i], labels[j]): COUNTS[i, j] for i, j in np.argwhere(COUNTS)}


FILES = {
    "x.npz": lambda file: sparse.save_npz(file, sparse.csr_array(COUNTS)),
    "dense.npz": lambda file: np.savez(file, COUNTS),
    "x.npy": lambda file: np.save(file, COUNTS),
    "x.mtx": lambda file: io.mmwrite(file, sparse.coo_array(COUNTS)),
    "x.txt": lambda file: np.savetxt(file, COUNTS),
    "x.csv": lambda file: pd.DataFrame(COUNTS).to_csv(file),
    "part-00000": lambda file: file.write_text("2\t1;2.0,2;5.0\n0\t1;3,2;1\n1\t0;4.0\n"),
}


@pytest.mark.parametrize("name", FILES)
def test_files_without_labels(tmp_path, name):
    FILES[name](tmp_path / name)
    assert edges(tw.read_matrix(tmp_path / name)) == labelled(range(3))


@pytest.mark.parametrize(
    "kind", [np.array, np.ndarray.tolist, sparse.csc_array, sparse.coo_matrix, pd.DataFrame]
)
def test_arrays(kind):
    assert edges(tw.read_matrix(kind(COUNTS))) == labelled(range(3))
    assert edges(tw.read_matrix(kind(COUNTS), labels=["z", "x", "y"])) == labelled("zxy")


def test_every_label_is_a_node():
    assert tw.read_matrix(np.diag([1, 0, 0])).size == 3


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,3,1\nb,4,0,0\nc,0,2,5\n",
        "from/to;c;a;b\na;1;0;3\nb;0;4;0\nc;5;0;2\n",
        ",a,b,c,Total\na,0,3,1,4\nb,4,0,0,4\nc,0,2,5,7\nTotal,4,5,6,15\n",
        ",All,a,b,c\nAll,15,4,5,6\na,4,0,3,1\nb,4,4,0,0\nc,7,0,2,5\n",
        '"c" "a" "b"\n"a" 1 0 3\n"b" 0 4 0\n"c" 5 0 2\n',
        "a,b,c\na,0,3,1\nb,4,0,0\nc,0,2,5\n",
        "a,b,c\n0,3,1\n4,0,0\n0,2,5\n",
        "Trips in May\n\n,A,B,C\na,-,3,1\nb,4,-,\nc,,2,5\n",
        "From,To,,\n,a,b,c\na,0,3,1\nb,4,0,0\nc,0,2,5\n",
        "c,b,a,\n1,3,0,a\n0,0,4,b\n5,2,0,c\n",
        ",a,b,c,remark\na,0,3,1,checked\nb,4,0,0,\nc,0,2,5,new\n",
    ],
)
def test_labelled_files(write, text):
    network = tw.read_matrix(write(text))
    assert edges(network) == labelled("abc") and network.size == 3


def test_labelled_tables(tmp_path):
    turned = FRAME[["c", "a", "b"]]
    turned.to_excel(tmp_path / "x.xlsx")
    turned.to_parquet(tmp_path / "x.parquet")
    rows = tw.read_matrix(FRAME).edges
    crossed = pd.crosstab(rows["source"], rows["target"], rows["count"], aggfunc="sum", margins=True).fillna(
        0
    )
    for data in (turned, pl.from_pandas(turned.reset_index()), crossed, *tmp_path.iterdir()):
        assert edges(tw.read_matrix(data)) == labelled("abc")
    assert noted(tw.read_matrix(crossed), "'All', which holds totals")


def test_labels_that_r_has_respelled(write):
    file = write('"X7","New.York","c"\n"7",0,3,1\n"New York",4,0,0\n"c",0,2,5\n')
    assert edges(tw.read_matrix(file)) == labelled(["7", "New York", "c"])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones((2, 3)), {}, r"shape \(2, 3\)"),
        (np.ones(3), {}, "shape"),
        ([[1, 2], [3]], {}, "equally long"),
        ([[0, -1], [0, 0]], {}, r"\[0, 1\] of the matrix is -1"),
        (sparse.csr_array([[0, np.nan], [0, 0]]), {}, "NaN"),
        (FRAME.replace(3, np.inf), {}, "from 'a' to 'b' is inf"),
        (COUNTS * 1j, {}, "complex"),
        (COUNTS, {"labels": ["a", "b"]}, "2 labels for 3 rows"),
        (COUNTS, {"labels": ["a", "b", "a"]}, "repeat 'a'"),
        (COUNTS, {"directed": False}, "symmetric"),
        (FRAME, {"labels": list("xyz")}, "labels of its own"),
        (FRAME.set_axis(list("xyz")), {}, "share no label"),
        ("#DIV/0!,1,2\n3,4,5\n6,7,8\n", {}, "NaN"),
        (",a,b\na,0,few\nb,1,0\n", {}, "'few'"),
    ],
)
def test_bad_input(write, data, options, message):
    with refused(message):
        tw.read_matrix(write(data) if isinstance(data, str) else data, **options)
