"""A file as people save it reads as the clean one does, or is refused with its cause."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest
from samples import LOG, edges, noted, refused

import trailwise as tw
from trailwise.io import files
from trailwise.io.formats import delimited

CLEAN = "source,target,count\nCafé,b,1.5\nb,c,2\nc,Café,1200\n"
EDGES = {("Café", "b"): 1.5, ("b", "c"): 2, ("c", "Café"): 1200}
BODY = CLEAN.partition("\n")[2]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "semicolons and decimal commas": SEMICOLONS,
    "points in thousands": SEMICOLONS.replace("1200", "1.200"),
    "commas in thousands": CLEAN.replace("1200", '"1,200"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": CLEAN.replace(",", "    "),
    "spaces and decimal commas": BODY.replace(",", " ").replace(".", ","),
    "padding": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "an accent after its letter": CLEAN.replace("é", "e\u0301", 1),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Trips in May\n\n" + CLEAN,
    "title from a spreadsheet": "Trips in May,,\nExported,2020-06-01,\n,,\n" + CLEAN,
    "groups above the header": "Ends,,\n" + CLEAN,
    "# block": "# Trips, counted\n# in May\n" + CLEAN,
    "% block and no header": "% asym\n% 3 3 3\n" + BODY.replace(",", " "),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "letter case and padding in names": " SOURCE , Target,COUNT \n" + BODY,
    "other column order": "count,target,source\n1.5,b,Café\n2,c,b\n1200,Café,c\n",
    "last delimiter": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,,1203.5\n",
    "files joined end to end": CLEAN.replace("b,c,2", "source,target,count\nb,c,2"),
    "row numbers from pandas": ",source,target,count\n0,Café,b,1.5\n1,b,c,2\n2,c,Café,1200\n",
    "row numbers from R": "source,target,count\n1,Café,b,1.5\n2,b,c,2\n3,c,Café,1200\n",
    "no header": BODY,
    "from NetworkX": "Café b {'weight': 1.5}\nb c {'weight': 2}\nc Café {'weight': np.int64(1200)}\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_as_the_clean_file(write, way):
    assert edges(tw.read_edges(write(SAVED[way]))) == EDGES


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("x.csv", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)]
)
def test_packed(write, suffix, pack):
    assert edges(tw.read_edges(write(pack(CLEAN.encode()), f"x.csv.{suffix}"))) == EDGES


IDS = ["007", "7", "1e5", "100000", "1.10", "1.1", "NA", "null", "C#", "#7", "9223372036854775809"]


@pytest.mark.parametrize("mark", ",\t; ")
@pytest.mark.parametrize("header", [["source", "target"], []])
def test_ids_stay_as_they_are(write, mark, header):
    pairs = list(zip(IDS, IDS[1:] + IDS[:1], strict=True))
    network = tw.read_edges(write("\n".join(map(mark.join, [header, *pairs]))))
    assert edges(network) == dict.fromkeys(pairs, 1)


def test_integers_of_19_digits(write):
    network = tw.read_edges(write("source,target\n1234567890123456789,1234567890123456788\n"))
    assert list(network.nodes.index) == [1234567890123456788, 1234567890123456789]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("1,2\n3,4\n", (1, 2)),
        ("Ann,Bob\nCy,Di\n", ("Ann", "Bob")),
        ("a,b\nb,1\n1,2\n", ("a", "b")),
        ("page,user\nuser,item\n", ("page", "user")),
        ("#a,#b\n#b,#c\n", ("#a", "#b")),
        ("%C3%85land\tb\nb\tc\n", ("%C3%85land", "b")),
        ("New York,San Diego\nSan Diego,El Paso\n", ("New York", "San Diego")),
        ("n1,n2\nn3,n4\n", ("n1", "n2")),
        ("a,b,,\nc,d,x,NA\ne,f,y,2\ng,h,z,3\n", ("a", "b")),
    ],
)
def test_a_first_edge_is_kept(write, text, first):
    assert edges(tw.read_edges(write(text)))[first] == 1


@pytest.mark.parametrize("text", ["u,v\n1,2\n", "From,To\na,b\n", "who1,who2\na,b\n", "node_1,node_2\na,b\n"])
def test_a_header_is_no_edge(write, text):
    assert tw.read_edges(write(text)).total == 1


def test_a_header_in_doubt_is_noted_and_can_be_settled(write):
    file = write("who,whom\nann,bob\n")
    assert noted(tw.read_edges(file), "header=True")
    assert edges(tw.read_edges(file, header=True)) == {("ann", "bob"): 1}
    assert tw.read_edges(write("source,target\na,b\n"), header=False).total == 2
    assert edges(tw.read_edges(write("x,y\nq,r\nb,a\n"), header=1, source="r", target="q")) == {("a", "b"): 1}
    assert edges(tw.read_edges(write("b,a\n"), names=["target", "source"])) == {("a", "b"): 1}


def test_quotes_in_names_swallow_no_rows(write):
    network = tw.read_edges(write('source\ttarget\n"a\tb\nb\tc\nc"\td\n'))
    assert edges(network) == {('"a', "b"): 1, ("b", "c"): 1, ('c"', "d"): 1}
    assert edges(tw.read_edges(write('source,target\n"a\nb","c, ""d"""\n'))) == {("a\nb", 'c, "d"'): 1}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 258)
    monkeypatch.setattr(delimited, "BATCH", 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_blocks_may_end_anywhere(write, small_blocks, encoding):
    pairs = [(f"é{n}", f"two\nlines {n}" if n % 7 else "x") for n in range(400)]
    text = "source,target\r\n" + "".join(f'{a},"{b}"\r\n' for a, b in pairs)
    assert edges(tw.read_edges(write(text.encode(encoding)))) == dict.fromkeys(pairs, 1)


def numbered_log(last_row, zone=""):
    """Many batches of plain integers and ISO times, and then one more row."""
    rows = [f"{n % 5 + 5},{n % 8},2024-01-01T00:{n // 60:02}:{n % 60:02}{zone}" for n in range(400)]
    return "\n".join(["user,page,time", *rows, last_row])


@pytest.mark.parametrize("zone", ["", "Z"])
def test_ids_and_times_that_are_parsed_early_keep_their_types(write, small_blocks, zone):
    network = tw.read_events(write(numbered_log(f"7,1,2024-01-02T00:00:00{zone}", zone)), **LOG)
    assert network.total == 396 and sorted(network.split("user")) == list("56789")
    assert str(network.steps["time"].min()) == "2024-01-01 00:00:00"


def test_a_late_cell_of_another_kind_turns_early_batches_back(write, small_blocks):
    network = tw.read_events(write(numbered_log("007,1,2024-01-02T00:00:00")), **LOG)
    assert network.total == 395
    network = tw.read_events(write(numbered_log("7,007,31 Dec 2023 10:00")), **LOG)
    assert edges(network)["007", "2"] == 1 and "7" in network.nodes.index
    with refused("have a UTC offset and some have none"):
        tw.read_events(write(numbered_log("7,1,2024-01-02T00:00:00", "+01:00")), **LOG)


@pytest.mark.parametrize("line", [3, 60, 333, 900])
@pytest.mark.parametrize(("row", "cause"), [("a,b,c", "has 3 fields"), ('"a,b', "opens a quote")])
def test_a_bad_row_is_named_by_file_and_line(write, small_blocks, line, row, cause):
    lines = ["# trips", "source,target", *(f"{n},{n + 1}" for n in range(898))]
    lines[line - 1] = row
    with refused(f"Line {line} of 'x.csv' {cause}"):
        tw.read_edges(write("\n".join(lines)))


def test_a_cut_off_gzip_file_is_no_shorter_table(write):
    packed = gzip.compress(b"source,target\n" + b"".join(b"%d,%d\n" % (n, 7 * n) for n in range(5000)))
    with refused(r"'x.csv.gz' past line [\d,]+"):
        tw.read_edges(write(packed[: len(packed) // 2], "x.csv.gz"))


def test_numbers_in_doubt_need_their_mark(write):
    file = write("source;target;count\na;b;1.200\n")
    with refused("may be 1.2 or 1200"):
        tw.read_edges(file)
    assert [tw.read_edges(file, decimal=mark).total for mark in ".,"] == [1.2, 1200]


@pytest.mark.parametrize("label", ["→", "é", "Ã", "€", "½", "Ж", "日", "🙂", "“", "ß"])
@pytest.mark.parametrize("top", ["", "# walks\n"])
def test_utf8_is_never_taken_for_windows_1252(write, label, top):
    assert label in tw.read_edges(write(f"{top}a {label}\r\nb {label}\r\n{label} a\r\n")).nodes.index


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("sample", [20, 21, 22, 23, 1000])
def test_a_note_names_any_encoding_but_utf8(write, monkeypatch, encoding, sample):
    monkeypatch.setattr(files, "BLOCK", sample)
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    for name, text, read in [
        ("x.csv", "source,target\n" + "é,€\n" * 9, tw.read_edges),
        ("x.jsonl", '{"source": "é", "target": "€"}\n' * 9, tw.read_edges),
        ("x.txt", "é;€\n" * 9, tw.read_paths),
        ("x.net", '*Vertices 2\n1 "é" 0 0\n2 "€"\n*Arcs\n1 2 9\n', tw.read_graph),
    ]:
        network = read(write((mark + text).encode(encoding), name))
        assert edges(network) == {("é", "€"): 9}
        named = [note.values["encoding"] for note in network.notes if note.code == "encoding"]
        assert named == ([] if "8" in encoding else [encoding.removesuffix("-be")])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_may_come_late(write, monkeypatch, encoding):
    monkeypatch.setattr(files, "BLOCK", 100)
    text = ("source,target\r\n" + "a,b\r\n" * 2000 + "é,b\r\n").encode(encoding)
    for file in (write(text), write(gzip.compress(text), "x.csv.gz")):
        network = tw.read_edges(file)
        assert edges(network) == {("a", "b"): 2000, ("é", "b"): 1}
        assert noted(network, "as cp1252") == (encoding == "cp1252")


def test_two_encodings_in_one_file(write, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 100)
    with refused("not all in one encoding"):
        tw.read_edges(write(("source,target\né,b\n" + "a,b\n" * 100).encode() + b"\xe9,b\n"))


def test_a_large_file_with_hardly_any_ascii(write):
    assert edges(tw.read_edges(write("北京市,上海市\n" * 300_000), header=False)) == {
        ("北京市", "上海市"): 300_000
    }


def test_a_named_encoding_and_delimiter(write):
    file = write("source:target\nЖд:b\n".encode("cp1251"))
    assert edges(tw.read_edges(file, encoding="cp1251", delimiter=":")) == {("Жд", "b"): 1}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows of data in 'x.csv'"),
        ("source,target\n", {}, "no rows of data in 'x.csv'"),
        (bytes(200), {}, "not plain text"),
        (CLEAN, {"source": "sourse", "target": "target"}, "Did you mean 'source'"),
        (CLEAN, {"source": 0, "target": 7}, "no column 7"),
        (CLEAN, {"heder": True}, "Did you mean 'header'"),
        (CLEAN, {"delimiter": "\n"}, "delimiter must be"),
        (CLEAN, {"decimal": "x"}, "decimal"),
        (CLEAN, {"encoding": "klingon"}, "encoding 'klingon'"),
        (CLEAN, {"encoding": "ascii"}, "one encoding"),
        (CLEAN, {"names": list("abcd")}, "4 entries"),
        (CLEAN, {"header": -1}, "header"),
    ],
)
def test_bad_input(write, content, options, message):
    with refused(message):
        tw.read_edges(write(content), **options)


def test_a_missing_file_suggests_its_neighbour(write):
    with refused("Did you mean 'trips.csv'"):
        tw.read_edges(write(CLEAN, "trips.csv").with_name("trip.csv"))
