import hashlib
import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

import trailwise as tw
from trailwise.methods.exits import exits
from trailwise.output.cells import displayed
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
    assert "rome/edges.csv" in page and 'from_edges("oslo/edges.csv")' in page and ">/home/a</td>" in page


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
    page = result._repr_html_()
    assert "<table" in page and "<b>" not in page and "</script" not in page and "\x1b" not in page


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


@pytest.mark.slow
def test_a_hypothesis_is_not_known_by_its_text(clicks):
    network = clicks.with_nodes(pd.DataFrame({"id": clicks.nodes.index, "mixed(radiation(": [1, 2] * 4}))
    alike = tw.same("mixed(radiation(")
    assert "MixedTrails" not in methods(tw.rank(network, alike, k=1))[0]
    assert "Simini" not in methods(tw.fit(network, alike))[0]
    assert "Simini" in methods(tw.fit(network, "radiation(size, lat, lon)"))[0]


def test_the_methods_name_the_hypotheses_that_a_rule_applied_to(clicks, results):
    both = {"stay": "self_loop()", "topic": "same(topic)"}
    assert "Self-steps were excluded, except for “stay”." in methods(tw.adherence(clicks, both))[0]
    assert "Self-steps were excluded from adherence." in methods(results["compare"])[0]
    assert "Self-steps" not in methods(tw.compare(clicks.split("device"), "self_loop()", runs=2))[0]
    of_pairs, of_targets = (methods(tw.fit(clicks, one))[0] for one in ("same(topic)", "toward(size)"))
    assert "fixed effect" in of_pairs and "random effect" not in of_pairs
    assert "random effect" in of_targets and "fixed effect" not in of_targets


def test_the_worst_edges_have_the_self_steps_of_the_verdict():
    network = tw.read_matrix(np.array([[90, 9, 1], [1, 90, 9], [9, 1, 90]]))
    given = {"any": "uniform()", "some stay": "0.1 * self_loop() + uniform()"}

    def with_self_steps(result):
        worst = result.worst_residuals()
        assert set(given) <= set(worst["hypothesis"])
        return set(worst.loc[worst["source"] == worst["target"], "hypothesis"])

    assert with_self_steps(tw.rank(network, given)) == {"some stay"}
    assert with_self_steps(tw.compare([network, network], given, runs=2)) == {"some stay"}
    assert with_self_steps(tw.rank(network, given, k=1)) == set(given)  # then the ranking counts them


def test_tables_of_edges_have_names_and_an_undirected_pair_once():
    edges = pd.DataFrame({"source": [0, 0, 1, 2], "target": [1, 2, 2, 3], "count": [90, 5, 5, 50]})
    names = pd.DataFrame({"id": range(4), "name": ["Ash", "Birch", "Cedar", "Dogwood"], "size": [1, 2, 4, 3]})
    network = tw.read_edges(edges, directed=False).with_nodes(names)
    fit = tw.fit(network, "close(size)", popularity=False)
    for table in (tw.rank(network, "uniform()").worst_residuals(), displayed(fit, "residuals")):
        pairs = [frozenset(ends) for ends in table[["source", "target"]].to_numpy()]
        assert len(set(pairs)) == len(pairs) and {"Ash", "Birch"} in pairs
    assert set(fit.residuals["source"]) == {0, 1, 2, 3}
    assert network._repr_html_().count("Birch") == 2


def test_stored_exits_and_differences_keep_their_names(tmp_path):
    names = {"id": [1, 2], "title": ["Home", "Cart"]}
    old, new = (tw.read_paths(["1;2", "1"], count=[n, 100 - n]).with_nodes(names) for n in (80, 50))
    for result in (exits(old), tw.differences({"old": old, "new": new})):
        result.to_json(tmp_path / "r.json")
        loaded = tw.load(tmp_path / "r.json")
        assert set(displayed(loaded).get("target", ["(end)"])) <= {"Cart", "(end)"}
        assert {"Home", "Cart"} == set(displayed(loaded).iloc[:, 0]) and "Home" in str(
            loaded.plot().to_dict()
        )


def test_sections_are_named_by_their_question(results, tmp_path):
    named = dict.fromkeys(["select_order", "select_order #2: mobile", "Memory"], results["select_order"])
    write_report(named, tmp_path / "r.html")
    question = "How much memory do the trails have?"
    found = re.findall('class="chapter">(.*) <span>(.*)</span>', (tmp_path / "r.html").read_text())
    assert found == [(question, ""), (question, "mobile"), ("Memory", question)]


def test_a_report_has_the_size_and_definition_of_each_part(clicks, tmp_path):
    parts = clicks.where("position > 1").split({"early": "position < 4", "late": "position >= 4"})
    result = tw.fit(parts, "same(topic)")
    page = page_of(result, tmp_path)
    steps = (clicks.steps["position"] >= 4).sum()
    assert re.search(f">late<.*>position > 1 and position >= 4</td><[^>]*>{steps}<", page)
    assert result.basis in page and result.basis in html.unescape(result._repr_html_())


def test_routine_notes_fold_away_and_a_note_has_its_table(results, tmp_path):
    result = replace(
        results["select_order"],
        notes=("Mind this.", "Nothing new."),
        routine_notes=1,
        note_tables={"0": [{"network": "<i>", "steps": "1,234"}]},
    )
    for page in (page_of(result, tmp_path), html.unescape(result._repr_html_())):
        places = [
            page.index(part) for part in ("Mind this.", "1,234", "<details><summary>Routine", "Nothing new.")
        ]
        assert places == sorted(places)


def test_every_column_of_numbers_is_explained(report):
    sheets = r'(?s)tabindex="0">(.*?)</div>(.*?)(?=<div class="sheet|<h3)'
    for table, after in re.findall(sheets, report.read_text()):
        headings = re.findall('<th scope="col" class="number">([^<]*?) ?<', table)
        assert set(headings) <= set(re.findall("<dt>(.*?)</dt>", after))
    assert headings


def test_a_network_has_a_notebook_form(clicks, odd):
    page = clicks.where("position > 1")._repr_html_()
    assert "8 nodes" in page and "position &gt; 1" in page and page.count("<tr>") == 6
    assert "<b>" not in page and "secret" not in page
    assert "0 steps" in clicks.where("position > 99")._repr_html_()


def test_the_worst_edges_of_adherence_leave_out_unknown_nodes():
    counts = np.array([[0, 9, 4, 50], [9, 0, 1, 50], [1, 1, 0, 50], [5, 5, 5, 0]])
    network = tw.read_matrix(counts).with_nodes(pd.DataFrame({"id": [0, 1, 2], "kind": ["a", "a", "b"]}))
    assert 3 in tw.rank(network, "same(kind)").worst_residuals()["target"].tolist()
    worst = tw.adherence(network, "same(kind)").worst_residuals()
    assert worst[["source", "target", "count"]].to_numpy().tolist() == [[0, 2, 4], [1, 2, 1]]
