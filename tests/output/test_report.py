import hashlib
import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

import trailwise as tw
from trailwise.output.prose import methods
from trailwise.output.report import write_report


def page_of(result, folder, **options):
    result.report(folder / "report.html", **options)
    return html.unescape((folder / "report.html").read_text("utf-8"))


def test_a_report_has_its_parts_in_order(results, tmp_path):
    ranking = results["rank"]
    page = page_of(ranking, tmp_path)
    checksum = hashlib.sha256(Path(ranking.files[0]).read_bytes()).hexdigest()
    parts = [
        ranking.verdict,
        "<svg",
        "<table",
        "explained worst",
        ranking.notes[0],
        "Singer, P.",
        "<dt>seed",
        checksum,
    ]
    places = [page.index(part) for part in [*parts, f"Made with trailwise {tw.__version__}"]]
    assert places == sorted(places)
    assert "explained worst" not in page_of(ranking, tmp_path, edges=False)


def test_a_report_holds_no_trail_id_and_no_path(report):
    page = report.read_text("utf-8")
    assert page.count("clicks.csv <span>") == 1
    assert "secret" not in page and "private-folder" not in page


def test_files_that_name_a_hypothesis_or_a_network_lose_their_folders(tmp_path):
    networks = {}
    for city in ("rome", "oslo"):
        (path := tmp_path / "ann's home" / city / "edges.csv").parent.mkdir(parents=True)
        path.write_text("source,target\n/home/a,b\nb,c\nc,/home/a\n/home/a,c\n")
        networks[path] = tw.read_edges(path)
    given = tw.from_edges(f"{path.parent}/../oslo/edges.csv")
    result = tw.compare(
        networks, [given, tw.from_edges(path.parent / "*.csv"), "uniform()"], runs=2, baseline=given
    )
    page = page_of(result, tmp_path)
    assert tmp_path.name not in page and "s home" not in page
    assert "rome/edges.csv" in page and 'from_edges("oslo/edges.csv")' in page and "<td>/home/a</td>" in page


def test_an_input_edited_since_gets_no_checksum(tmp_path):
    (path := tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\n")
    ranking = tw.rank(tw.read_edges(path), "uniform()", k=1)
    path.write_text("other data")
    page = page_of(ranking, tmp_path)
    assert "sha256:" not in page and "has changed" in page


def test_the_same_result_gives_the_same_bytes(results, tmp_path):
    assert page_of(results["compare"], tmp_path) == page_of(results["compare"], tmp_path)


def test_a_report_on_a_million_nodes_is_small(tmp_path):
    size = 1_000_000
    sources = np.arange(size)
    counts = coo_array((1.0 + sources % 3, (sources, (sources * 7 + 1) % size)), shape=(size, size))
    network = tw.read_matrix(counts).with_nodes(pd.DataFrame({"id": sources[::2], "group": sources[::2] % 5}))
    ranking = tw.rank(network, ["same(group)", "uniform()"], k=[0, 1, 1000])
    assert network.size == size and "explained worst" in page_of(ranking, tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 500_000


def test_a_report_needs_results_by_name(results, tmp_path):
    with pytest.raises(tw.TrailwiseError, match="dict of results"):
        write_report([results["rank"]], tmp_path / "report.html")


def test_a_notebook_shows_labels_as_text(result):
    shown = result._repr_html_()
    assert "<table>" in shown and "<b>" not in shown and "</script" not in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    ("verb", "options", "said", "unsaid", "cited"),
    [
        ("rank", {"k": [1, 5]}, ["first-order", "k = 1 and 5", "each source node"], ["roulette"], ["Singer"]),
        ("rank", {"k": 2, "chips": True, "order": 2}, ["roulette", "order 2"], ["mean over"], ["Singer"]),
        (
            "rank",
            {"model": "global", "scale": "cell"},
            ["JANUS", "each possible edge"],
            ["Markov"],
            ["Espín-Noboa", "Singer"],
        ),
        (
            "compare",
            {"runs": 3, "sample": 5, "seed": 7},
            ["each of 3 runs", "5 nodes", "without replacement", "seed 7"],
            ["snowball"],
            ["Holm", "Koopmann", "Korn", "McFadden"],
        ),
        (
            "compare",
            {"runs": 3, "sampler": "snowball", "replace": True, "loops": False},
            ["snowball", "with replacement", "both measures"],
            ["without"],
            ["Holm", "Koopmann", "Korn", "McFadden"],
        ),
        (
            "compare",
            {"sample": None, "sync_edges": False, "metric": "hyptrails", "k": 4},
            ["scored whole", "k = 4"],
            ["Jensen"],
            ["Holm", "Koopmann", "Korn", "McFadden", "Singer"],
        ),
        (
            "adherence",
            {"baseline": "toward(size)", "loops": True},
            ["choice by toward(size)", "over the values of the column “user”"],
            ["Self-steps", "seed"],
            ["Korn", "Singer"],
        ),
    ],
)
def test_the_methods_paragraph_follows_the_settings(clicks, verb, options, said, unsaid, cited):
    data = clicks.split("device") if verb == "compare" else clicks
    paragraph, sources = methods(getattr(tw, verb)(data, "same(topic)", **options))
    assert [words for words in said + unsaid if words in paragraph] == said
    assert [source.split(",")[0] for source in sources] == cited


def test_groups_subgroups_and_orders_cite_their_own_papers(clicks, results):
    grouped = tw.mixed("position = 1", {True: tw.same("topic"), False: tw.uniform()})
    assert "MixedTrails:" in methods(tw.rank(clicks, grouped, k=1))[1][0]
    assert "Mining subgroups" in methods(results["find_subgroups"])[1][0]
    assert "Detecting memory" in methods(results["select_order"])[1][1]


def test_the_worst_edges_of_adherence_leave_out_unknown_nodes():
    counts = np.array([[0, 9, 4, 50], [9, 0, 1, 50], [1, 1, 0, 50], [5, 5, 5, 0]])
    network = tw.read_matrix(counts).with_nodes(pd.DataFrame({"id": [0, 1, 2], "kind": ["a", "a", "b"]}))
    assert 3 in tw.rank(network, "same(kind)").worst_residuals()["target"].tolist()
    worst = tw.adherence(network, "same(kind)").worst_residuals()
    assert worst[["source", "target", "count"]].to_numpy().tolist() == [[0, 2, 4], [1, 2, 1]]
