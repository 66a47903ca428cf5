"""Files as Gephi, igraph, Pajek, R, KONECT, devices and spreadsheets write them."""

import gzip
import io

import networkx as nx
import numpy as np
import openpyxl
import pytest
from samples import edges, links, noted, refused, steps

import trailwise as tw
from trailwise.io.formats import matrices

GEXF = """<gexf xmlns="{0}" xmlns:viz="{0}/viz"><graph defaultedgetype="directed">
<attributes class="node">
<attribute id="0" title="age" type="integer"><default>9</default></attribute></attributes>
<nodes><node id="a"><attvalues><attvalue for="0" value="4"/></attvalues><viz:size value="2.5"/>
<viz:position x="1" y="-2"/><viz:color r="1" g="2" b="3"/></node>
<node id="b"><viz:color hex="#102030"/></node></nodes>
<edges>{1}</edges></graph></gexf>"""


@pytest.mark.parametrize(
    "space", ["www.gexf.net/1.1draft", "www.gexf.net/1.2", "gexf.net/1.3", "www.gephi.org/gexf"]
)
def test_gexf_as_gephi_draws_it(write, space):
    network = tw.read_graph(
        write(GEXF.format(f"http://{space}", '<edge source="a" target="b" weight="7"/>'), "x.gexf")
    )
    assert edges(network) == {("a", "b"): 7}
    assert network.nodes["age"].tolist() == [4, 9]
    assert network.nodes.loc["a", ["viz.size", "viz.position.y", "viz.color.g"]].tolist() == [2.5, -2, 2]


def test_gexf_with_weights_by_period_and_mixed_edges(write):
    periods = '<attvalue for="weight" value="2" start="2020"/><attvalue for="weight" value="5" start="2021"/>'
    lines = f'<edge source="a" target="b"><attvalues>{periods}</attvalues></edge>'
    network = tw.read_graph(
        write(GEXF.format("x", lines + '<edge source="b" target="c" type="undirected"/>'), "x.gexf")
    )
    assert edges(network) == {("a", "b"): 7, **steps("bcb")}
    assert {name: part.total for name, part in network.split("start").items()} == {"2020": 2, "2021": 5}


def test_gml_with_nested_attributes_and_exponents(write):
    nodes = 'node [ id 0 label "1e5" graphics [ x 1e+02 Line [ w 2 ] ] ] node [ id 1 label "Zoë" size NaN ]'
    lines = "edge [ source 0 target 1 weight 5e-05 ] edge [ source 1 target 0 weight 2E6 graphics [ w 1 ] ]"
    network = tw.read_graph(write(f"graph [ directed 1 {nodes} {lines} ]", "x.gml"))
    assert edges(network) == {("1e5", "Zoë"): 5e-05, ("Zoë", "1e5"): 2e6}
    assert network.nodes.loc["1e5", ["graphics.x", "graphics.Line.w"]].tolist() == [100, 2]


@pytest.mark.parametrize("form", [np.array, tuple, list, lambda xy: dict(zip("xy", xy, strict=True))])
def test_a_graph_with_a_layout(form):
    graph = nx.path_graph("abc", nx.DiGraph)
    nx.set_node_attributes(graph, {node: form(xy) for node, xy in nx.circular_layout(graph).items()}, "pos")
    network = tw.read_graph(graph)
    assert edges(network) == steps("abc") and network.nodes.filter(like="pos").notna().all(axis=None)
    assert network.nodes.filter(like="pos").shape[1] in (1, 2)


def test_pajek_vertices_are_never_passed_over(write):
    text = '*Vertices\xa02\n{} "a"\n2 "b"\n*Arcs\n1\xa02\n'
    assert edges(tw.read_graph(write(text.format("1"), "x.net"))) == steps("ab")
    with refused("vertex '7'"):
        tw.read_graph(write(text.format("7"), "x.net"))


def test_several_graphs_in_a_file(write):
    graph = '<graph id="{}" edgedefault="directed"><node id="a"/><node id="b"/>'
    graph += '<edge source="{}" target="{}"/></graph>'
    key = '<key id="w" for="all" attr.name="weight" attr.type="double"><default>2</default></key>'
    graphml = write(
        f"<graphml>{key}{graph.format('May', *'ab')}{graph.format('June', *'ba')}</graphml>", "x.graphml"
    )
    block = '*Network {}\n*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n{} 2\n*Partition kinds\n*Vertices 2\n1\n2\n'
    project = write(block.format("May", "1 2") + block.format("June", "2 1"), "x.paj")
    for file in (graphml, project):
        with refused("2 graphs: 'May', 'June'.*graph="):
            tw.read_graph(file)
        assert edges(tw.read_graph(file, graph=0)) == {("a", "b"): 2}
        assert edges(tw.read_graph(file, graph="june")) == {("b", "a"): 2}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x\t"Air"\ny\tAir\n', {("x", '"Air"'): 1, ("y", "Air"): 1}),
        ('x\t"Air"\n"Ox"_Tale\tx\n', {("x", '"Air"'): 1, ('"Ox"_Tale', "x"): 1}),
        ('x\t"Air"\nx\ty\n', {("x", '"Air"'): 1, ("x", "y"): 1}),
        ("a\tb\nb\t\\N\n", {("a", "b"): 1}),
        ('x\t"Air, hot"\nx\t"the ""end"""\n', {("x", "Air, hot"): 1, ("x", 'the "end"'): 1}),
        ('"x"\t"Air"\n"Air"\t"x"\n', {("x", "Air"): 1, ("Air", "x"): 1}),
        ("7\t8 1 1400000000\n7\t8 1 1400000009\n", {(7, 8): 2}),
        ("7 8\t3\n8\t9\t1\n", {(7, 8): 3, (8, 9): 1}),
        ("7::8::3\n8::9::1\n", {(7, 8): 3, (8, 9): 1}),
        ("std::a,std::b\n", {("std::a", "std::b"): 1}),
        ("7,8\n8,NA\n\\N,7\n", {(7, 8): 1}),
        ('"a","NA"\n"b",NA\n"c",NULL\n', {("a", "NA"): 1}),
        ('"a" "NA"\n"b" NA\n', {("a", "NA"): 1}),
        ('ZA,NA\nNA,"Korea, South"\n', {("ZA", "NA"): 1, ("NA", "Korea, South"): 1}),
    ],
)
def test_quotes_delimiters_and_gaps(write, text, expected):
    assert edges(tw.read_edges(write(text, "x.txt"), header=False)) == expected


def test_gaps_in_trails(write):
    wide = write("t1,t2,t3\n1,2,3\n2,NA,NA\n")
    assert edges(tw.read_paths(wide)) == steps([1, 2, 3])
    assert tw.read_paths(wide, missing=[]).total == 4
    assert edges(tw.read_paths(write("1 NA 2 3\n", "x.txt"), skip="NA")) == steps([1, 2, 3])
    for other in ("b", "#b"):
        assert tw.read_events(write(f'"state"\n"a"\nNA\n"{other}"\n"c"\n'), node="state").total == 1
    with refused("missing"):
        tw.read_matrix(write('"","a","b"\n"a",NA,1\n"b",2,0\n'))
    log = write('"id","state"\n1,"a"\n1,NA\n1,"b"\n1,"NA"\n')
    assert edges(tw.read_events(log, trail="id", node="state")) == steps(["b", "NA"])


@pytest.mark.parametrize(
    "text",
    ["Source,Target,Type\n1,2,Undirected\n", "% sym unweighted\n1 2\n", "# Undirected graph: x.txt\n1\t2\n"],
)
def test_a_file_that_declares_itself_undirected(write, text):
    network = tw.read_edges(file := write(text))
    assert edges(network) == steps([1, 2, 1]) and not network.directed and noted(network, "undirected")
    assert edges(one_way := tw.read_edges(file, directed=True)) == steps([1, 2])
    assert links(one_way.with_links(file)) == {(1, 2), (2, 1)}


def test_other_declarations(write):
    marked = "graph [ node [ id 1 ] node [ id 2 ] edge [ source 2 target 1 directed 1 ] ]"
    assert edges(tw.read_graph(write(marked, "x.gml"))) == steps([2, 1])
    assert edges(tw.read_edges(write("Source,Target,Type\na,b,Directed\nb,c,Undirected\n"))) == steps("abcb")
    assert not tw.read_matrix(
        write("%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 3\n", "x.mtx")
    ).directed
    with refused("read_memberships"):
        tw.read_edges(file := write("% bip unweighted\n1 1\n2 1\n"))
    assert edges(tw.read_memberships(file, group=1, node=0)) == steps([1, 2, 1])


def test_a_preamble_of_free_text(write):
    text = "Logger 3\nWGS 84\nin metres\n0,2,255,Mine\n0\n" + "".join(f"1.{n},2.0,{n}\n" for n in range(3))
    assert edges(tw.read_events(write(text, "x.plt"), node=2)) == steps([0, 1, 2])


def test_a_separator_at_the_end_of_a_list(write):
    network = tw.read_memberships(write("paper,who\n1,a; b; \n2,;\n"), group="paper", node="who", sep=";")
    assert edges(network) == steps("aba") and noted(network, "Dropped 1 row")
    assert not tw.read_memberships(write("paper,who\n1,a;b;\n"), group="paper", node="who", sep=";").notes


@pytest.mark.parametrize(
    ("start", "name"), [("\ufeffFN Clarivate Analytics\nVR 1.0\n", "Web of Science"), ("TY  - JOUR\n", "RIS")]
)
def test_an_unsupported_format_is_named(write, start, name):
    for read in (tw.read_edges, tw.read_paths, tw.read_matrix):
        with refused(f"{name}.*not supported"):
            read(write(start, "x.txt"))


@pytest.fixture
def book(tmp_path):
    def book(*rows, **cells):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        for place, value in cells.items():
            workbook.active[place] = value
        workbook.active["XFC1000000"].number_format = "0.0"  # a style alone fills no cell
        workbook.save(tmp_path / "x.xlsx")
        return tmp_path / "x.xlsx"

    return book


def test_a_workbook_keeps_every_digit_and_its_errors(book):
    rows = [("a", "1.10", 4e-10), ("b", "0", 0.123456789012), ("c", "a", 0), ("#N/A", "a", 1)]
    network = tw.read_edges(book(["from", "to", "weight"], *rows))
    assert edges(network) == {("a", "1.10"): 4e-10, ("b", "0"): 0.123456789012}
    with refused("from 'b' to 'a' is missing"):
        tw.read_matrix(book([], [None, None, "a", "b"], [None, "a", 0, 1], [None, "b", "#DIV/0!", 0]))


@pytest.mark.parametrize(
    "titles", [["Exit stop", "Entry stop ->"], ["Exit stop", "Entry stop", None, "MONDAY"]]
)
def test_a_matrix_under_the_titles_of_its_axes(book, titles):
    rows = [[None, "AA", 12, "Exits"], ["AA", 1, 2.5, 3.5], [12, 4, 0, 4], ["Entries", 5, 2.5, 7.5]]
    network = tw.read_matrix(file := book(titles, *rows), transpose=True)
    assert edges(network) == {("AA", "AA"): 1, ("12", "AA"): 2.5, ("AA", "12"): 4}
    assert noted(tw.read_matrix(file), "transpose=True") and not noted(network, "transpose")


def test_small_files_that_would_take_much_memory(write, book, monkeypatch):
    with refused("column XFD and row 1,048,576"):
        tw.read_edges(book(["a", "b"], XFD1048576=1))
    with refused("declares 100,000,000 nodes"):
        tw.read_matrix(
            write(f"%%MatrixMarket matrix coordinate real general\n{10**8} {10**8} 1\n1 2 3\n", "x.mtx")
        )
    with refused("too short"):
        tw.read_matrix(write("%%MatrixMarket matrix array real general\n90000 90000\n1\n", "x.mtx"))
    with refused("declares 99,999,999 nodes"):
        tw.read_matrix(write("0\t99999998;1\n", "x.txt"))
    with refused("declares 10,000,000 vertices"):
        tw.read_graph(write("*Vertices 10000000\n*Arcs\n1 2\n", "x.net"))
    monkeypatch.setattr(matrices, "_UNPACKED", 1 << 20)
    np.save(plain := io.BytesIO(), zeros := np.zeros((1000, 1000)))
    np.savez_compressed(packed := io.BytesIO(), zeros)
    for file in (write(gzip.compress(plain.getvalue()), "x.npy.gz"), write(packed.getvalue(), "x.npz")):
        with refused("sparse matrix"):
            tw.read_matrix(file)


@pytest.mark.parametrize("name", ["g.txt", "g.edges", "g"])
def test_matrix_market_is_known_by_its_first_line(write, name):
    file = write("%%MatrixMarket matrix coordinate integer symmetric\n3 3 2\n2 1 5\n3 2 4\n", name)
    assert tw.read_matrix(file).total == 18 and matrices.is_symmetric(file)
    with refused("read_matrix"):
        tw.read_edges(file)


def test_pajek_relations_are_a_column(write):
    text = '*Vertices 2\n1 "a"\n2 "b"\n*Arcs :1 "likes"\n1 2 3\n*Edges :2 "works with"\n1 2 4\n'
    parts = tw.read_graph(write(text + "*Arcs\n1: 2 1 5\n3: 1 2\n", "x.net")).split("relation")
    assert {name: edges(part) for name, part in parts.items()} == {
        "likes": {("a", "b"): 3, ("b", "a"): 5},
        "works with": {("a", "b"): 4, ("b", "a"): 4},
        "3": {("a", "b"): 1},
    }


@pytest.mark.parametrize("default", ["directed", "undirected"])
def test_graphml_mixes_directions(write, default):
    text = f"""<graphml><key id="w" for="edge" attr.name="weight" attr.type="int"/>
    <graph edgedefault="{default}"><node id="a"/><node id="b"/><node id="c"/>
    <edge source="a" target="b" directed="true"/>
    <edge source="b" target="c" directed="false"><data key="w">3</data></edge></graph></graphml>"""
    assert edges(tw.read_graph(write(text, "x.graphml"))) == {("a", "b"): 1, ("b", "c"): 3, ("c", "b"): 3}
