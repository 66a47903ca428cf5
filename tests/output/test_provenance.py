import hashlib
import os
import pickle

import pytest

import trailwise as tw
from trailwise.output.provenance import checksums

EDGES = "source,target\na,b\nb,a\n"
WALKS = tw.read_paths([list("abab")])
READINGS = {
    "edges.csv": (EDGES, lambda file: (tw.read_edges(file), "uniform()")),
    "paths.txt": ("a b a\nb a b\n", lambda file: (tw.read_paths(file, sep=" "), "uniform()")),
    "matrix.txt": ("0 1\n1 0\n", lambda file: (tw.read_matrix(file), "uniform()")),
    "graph.net": ("*Vertices 2\n1 a\n2 b\n*Arcs\n1 2\n", lambda file: (tw.read_graph(file), "uniform()")),
    "nodes.csv": ("id,kind\na,x\nb,y\n", lambda file: (WALKS.with_nodes(file), "uniform()")),
    "links.csv": (EDGES, lambda file: (WALKS.with_links(file), "uniform()")),
    "weights.csv": (EDGES, lambda file: (WALKS, tw.from_edges(file))),
}


@pytest.mark.parametrize("name", READINGS)
def test_a_checksum_is_of_the_file_as_it_was_read(tmp_path, name):
    text, read = READINGS[name]
    (file := tmp_path / name).write_text(text)
    given = read(file)
    digest = hashlib.sha256(text.encode()).hexdigest()
    assert checksums([tw.rank(*given)]) == [(name, f"{len(text)} bytes", f"sha256:{digest}")]

    before = file.stat()  # between reading and analysis, and hidden as well as a copy can
    file.write_text(text.swapcase())
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "changed or gone since it was read" in checksums([tw.rank(*given)])[0][2]


def test_a_file_that_changed_between_two_readings_has_none(tmp_path):
    (file := tmp_path / "edges.csv").write_text(EDGES)
    earlier = tw.from_edges(file)
    file.write_text(EDGES + "a,a\n")
    assert [row[2][:11] for row in checksums([tw.rank(tw.read_edges(file), earlier)])] == ["No checksum"]


def test_a_pickle_keeps_how_the_file_stood(tmp_path):
    (file := tmp_path / "edges.csv").write_text(EDGES)
    stored = pickle.dumps(tw.rank(tw.read_edges(file), "uniform()"))
    assert checksums([pickle.loads(stored)])[0][2].startswith("sha256:")
    file.write_text(EDGES + "a,a\n")
    assert checksums([pickle.loads(stored)])[0][2].startswith("No checksum")
    file.unlink()
    assert checksums([pickle.loads(stored)])[0][2].startswith("No checksum")
