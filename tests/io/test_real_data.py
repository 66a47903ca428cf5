"""Counts that are published, or that were counted apart from these readers."""

import pytest

import trailwise as tw
from trailwise.io.sniff import sniff


@pytest.fixture(scope="module")
def wiki(data):
    return data / "wikispeedia"


@pytest.fixture(scope="module")
def games(wiki):
    return tw.read_paths(wiki / "paths_finished.tsv.gz", column=3, skip="<")


def trails_in(network):
    """With those of a single visit, which no step shows."""
    (part,) = network.stored_steps.parts
    while not hasattr(part, "ids"):
        part = part.part
    return len(part.ids)


def off_links(network):
    counts = network.counts
    return counts.values[network.links.find(counts.rows, counts.columns) < 0].sum()


def test_finished_games(games, wiki):
    assert (games.total, games.counts.size, games.size) == (274_899, 60_161, 4_169)
    assert trails_in(games) == 51_318
    linked = games.with_links(wiki / "links.tsv.gz")
    assert (linked.size, linked.links.size) == (4_593, 119_882)
    assert games.with_nodes(wiki / "articles.tsv", complete=True).size == 4_604
    topics = games.with_nodes(wiki / "categories.tsv.gz", names=["article", "topic"])
    assert len(topics.nodes.loc["%C3%85land", "topic"]) == 2


def test_evidence_with_links_among_visited_nodes(games, wiki):
    links = tw.read_edges(wiki / "links.tsv.gz").edges
    inside = links[links[["source", "target"]].isin(set(games.nodes.index)).all(axis=1)]
    ideas = ["linked", "uniform", "self_loop"]
    table = tw.rank(games.with_links(inside), ideas, structure="none", scale="cell", k=[5]).table
    expected = [-1142050.662, -2060967.600, -2274468.741]
    assert table.query("k == 5")["log_evidence"].tolist() == pytest.approx(expected, abs=0.001)


def test_games_of_the_comptrails_paper(games, wiki):
    chosen = games.with_links(wiki / "links.tsv.gz").where("shortest = 3 and length between 3 and 8")
    assert (chosen.steps["trail"].nunique(), chosen.total, off_links(chosen)) == (26_842, 130_003, 3_278)
    first = chosen.split("position = 1")
    assert (first[True].total, first[False].total) == (26_842, 103_161)
    halves = chosen.split("position <= (length + 1) // 2")
    assert (halves[True].total, halves[False].total) == (71_787, 58_216)


@pytest.mark.parametrize(("option", "astray"), [("skip", 5_237), ("back", 100)])
def test_unfinished_games(wiki, option, astray):
    games = tw.read_paths(wiki / "paths_unfinished.tsv.gz", column=3, **{option: "<"})
    assert off_links(games.with_links(wiki / "links.tsv.gz")) == astray
    assert trails_in(games) == 24_875


@pytest.mark.parametrize(
    ("city", "steps", "moves"),
    [
        ("Buda", 16_152, 3_074),
        ("Delh", 3_504, 250),
        ("Edin", 28_916, 3_588),
        ("Glas", 9_207, 595),
        ("Osak", 6_632, 304),
        ("Pert", 2_927, 260),
        ("Toro", 33_362, 1_837),
        ("Vien", 31_322, 2_642),
    ],
)
def test_flickr(data, city, steps, moves):
    photos = tw.read_events(
        data / f"flickr/userVisits-{city}.csv.gz", trail="seqID", node="poiID", time="dateTaken"
    )
    photos = photos.with_nodes(data / f"flickr/POI-{city}.csv")
    assert (photos.total, photos.without_loops().total) == (steps, moves)
    assert photos.nodes["long"].dtype == float and photos.nodes.notna().all().all()


def test_coauthors(data):
    authors = tw.read_memberships(
        data / "coauthors/authorships.csv", group="paper", node="author", attributes=["country"]
    )
    parts = authors.split("conference", nodes="own")
    assert {name: (part.size, part.total) for name, part in parts.items()} == {
        "InfoVis": (1_768, 10_548),
        "SciVis": (806, 5_888),
        "VAST": (1_669, 13_202),
        "VIS": (668, 4_056),
        "Vis": (2_806, 14_050),
    }
    assert (authors.attribute("country").members.lengths > 1).sum() == 305
    placed = authors.with_nodes(data / "coauthors/countries.csv", id="ISO", on="country")
    assert any("not 'TW'" in note for note in placed.notes)
    codes = tw.read_edges([("NA", "DE")]).with_nodes(
        data / "coauthors/countries.csv", id="ISO", complete=True
    )
    assert codes.nodes.loc["NA", "COUNTRY"] == ("Namibia",)
    assert (codes.attribute("COUNTRY").members.lengths > 1).sum() == 3


@pytest.mark.parametrize(
    ("name", "contacts", "nodes", "steps"),
    [
        ("highschool_2011", ".csv.gz", 126, 57_122),
        ("highschool_2012", ".csv.gz", 180, 90_094),
        ("primaryschool", ".csv.gz", 242, 251_546),
        ("workplace_InVS15", "_tij.dat.gz", 217, 156_498),
    ],
)
def test_contacts(data, name, contacts, nodes, steps):
    file = data / "contacts" / (name + contacts)
    network = tw.read_edges(file, source=1, target=2, directed=False)
    network = network.with_nodes(data / f"contacts/{name}_metadata.txt", names=["id", "group"])
    assert (network.size, network.total) == (nodes, steps)
    assert network.nodes["group"].notna().all()
    with pytest.raises(tw.TrailwiseError, match="source=1, target=2"):
        tw.read_edges(file)


def test_unknown_gender_is_no_gender(data):
    file = data / "contacts/primaryschool_metadata.txt"
    network = tw.read_edges(data / "contacts/primaryschool.csv.gz", source=1, target=2)
    gender = network.with_nodes(file, names=["id", "class", "gender"], missing="Unknown").nodes["gender"]
    assert set(gender.dropna()) == {"F", "M"} and gender.isna().sum() == file.read_text().count("Unknown")


def test_msnbc(data):
    visits = tw.read_paths(data / "msnbc/msnbc990928.seq.gz")
    assert (visits.size, visits.total, visits.counts.size) == (17, 3_708_976, 289)
    assert visits.edges.iloc[0].tolist() == [1, 1, 418_764]
    assert trails_in(visits) == 989_818
    assert sniff(data / "msnbc/msnbc990928.seq.gz").reader == "paths"


def test_permits_from_csv_and_xes(data):
    names = {"trail": "case:concept:name", "node": "concept:name", "time": "time:timestamp"}
    table = tw.read_events(data / "permits/receipt.csv.gz", **names)
    log = tw.read_events(data / "permits/receipt.xes.gz")
    assert (log.size, log.total, log.counts.size) == (27, 7_143, 99)
    assert trails_in(log) == 1_434
    columns = ["trail", "source", "target", "time:timestamp", "case:channel", "case:deadline"]
    assert log.step_table(columns).equals(table.step_table(columns))
