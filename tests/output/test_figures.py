import multiprocessing
import os
import re
from dataclasses import replace
from itertools import pairwise
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import trailwise as tw
from trailwise.methods.result import FigureKind
from trailwise.output import figures
from trailwise.output.cells import displayed
from trailwise.output.charts import style

LONG = "A hypothesis with a name that goes on and on, far past what any margin could hold, number "


def drawn(spec):
    return ElementTree.fromstring(figures.svg(spec))


def words(picture):
    return ["".join(text.itertext()) for text in picture.findall(".//{*}text")]


def marks(picture, role):
    """Where each described mark stands, by its tooltip."""
    found = [mark for mark in picture.iter() if mark.get("aria-roledescription") == role]
    return {
        m.get("aria-label"): [float(n) for n in re.findall(r"-?[\d.]+", m.get("transform"))] for m in found
    }


def tips(picture, role):
    return [mark.get("aria-label") for mark in picture.iter() if mark.get("aria-roledescription") == role]


def last_panel(picture):
    """The points of the evidence at all k, which stands below any close-up."""
    panel = picture.find(".//*[@class='mark-group role-scope concat_1_group']")
    return marks(picture if panel is None else panel, "point")


@pytest.mark.parametrize("width", [350, 720])
def test_every_figure_fits_its_width_and_says_which_way_is_better(result, width):
    for kind in figures.KINDS[result.settings["method"]]:
        if kind == "map" and result.of_several:
            continue
        picture = drawn(figures.result_spec(result, kind, width))
        assert float(picture.get("width")) <= 1.06 * width
        assert kind == "map" or re.search("[←→]", "".join(words(picture)))
        assert not re.search(
            "NaN|undefined|nan", ElementTree.tostring(picture, "unicode").replace("nant", "")
        )


def test_plot_is_a_valid_altair_chart_whose_page_no_label_can_close(result):
    chart = result.plot(title="</script>")
    assert chart.to_dict(validate=True)["title"]["text"]
    assert "</script>" not in chart.to_json() and "<!--" not in chart.to_json()


def test_marks_stand_where_their_values_are():
    values = [1.0, 0.25, -0.5, np.nan]
    table = pd.DataFrame({"hypothesis": list("abcd"), "adherence": values, "reference": False})
    table = table.assign(adherence_low=table["adherence"] - 0.1, adherence_high=table["adherence"] + 0.1)
    picture = drawn(
        figures.result_spec(tw.Adherence(verdict="", table=table[::-1], settings={"method": "adherence"}))
    )
    (a, b, c) = marks(picture, "point").items()
    assert a[0] == "a. Adherence: 1.000 (95% interval: 0.900 to 1.100)"
    assert c[0] == "c. Adherence: −0.500 (95% interval: −0.600 to −0.400)"  # noqa: RUF001
    assert a[1][0] - b[1][0] == pytest.approx(b[1][0] - c[1][0]) and a[1][0] > b[1][0]
    assert a[1][1] < b[1][1] < c[1][1]
    assert "no value" in words(picture)


def test_curves_run_from_zero_to_infinity(results, odd):
    picture = drawn(figures.result_spec(results["rank"], "evidence"))
    assert {"0", "\N{INFINITY}", f"1. {odd[0]}", "constructor (reference)"} <= set(words(picture))
    own = [at for tip, at in last_panel(picture).items() if tip.startswith(odd[0])]
    assert len(own) == 6 and all(a[0] < b[0] for a, b in pairwise(own))
    assert own[-1][1] == max(y for _, y in own)  # a likelihood of 0 lies lowest


def test_a_plunge_brings_a_close_up_of_the_peaks(clicks):
    def has_close_up(k):
        return "Close-up" in str(
            figures.result_spec(tw.rank(clicks, ["same(topic)", "toward(size) ** 9"], k=k))
        )

    assert has_close_up([0, 1, 3, 10, 1e3, 1e6, 1e12]) and not has_close_up([0, 1, 3])


@pytest.mark.parametrize("k", [0, 5, np.inf, [0, np.inf], [0.001, 1e30]])
def test_any_grid_of_k_is_drawn(clicks, k):
    ranking = tw.rank(clicks, "toward(size)", k=k)
    picture = drawn(figures.result_spec(ranking, "evidence"))
    assert sum(tip.startswith("toward") for tip in marks(picture, "point")) == len(ranking.table)
    assert "chance" in words(picture)


def test_chance_is_drawn_once_where_the_uniform_hypothesis_has_it(clicks):
    def chance(hypotheses, name):
        picture = drawn(figures.result_spec(tw.rank(clicks, hypotheses, k=[0, 1, 30]), "evidence"))
        labels = {word for word in words(picture) if "chance" in word}
        return labels, {tip.removeprefix(name) for tip in marks(picture, "point") if tip.startswith(name)}

    (added, values), (own, truth) = chance("same(topic)", "chance"), chance(["uniform()"], "uniform()")
    assert (added, own) == ({"chance"}, {"1. uniform() (chance)"})
    assert values == truth and len(truth) == 3


@pytest.mark.slow
def test_a_winner_whose_curve_ends_lowest_is_named_first_and_in_bold():
    walks = tw.simulate.walk(tw.simulate.barabasi_albert(60, 5), "0.4 * same(type) + 0.6 * uniform()")
    ranking = tw.rank(walks, {"type": "same(type)", "weak": "toward(degree) ** 0.1"})
    last = ranking.table[ranking.table["k"] == ranking.table["k"].max()]
    assert last.loc[last["log_evidence"].idxmin(), "hypothesis"] == ranking.summary["hypothesis"][0] == "type"
    picture = drawn(figures.result_spec(ranking))
    assert tips(picture, "rect mark")[0].startswith("type. Log Bayes factor")
    labels = {text.text: text for text in picture.findall(".//{*}text")}
    heights = [float(re.findall(r"[\d.]+", labels[n].get("transform"))[1]) for n in ("1. type", "2. weak")]
    assert heights[0] < heights[1] and labels["1. type"].get("font-weight") == "bold"


@pytest.mark.parametrize("verb", ["adherence", "compare"])
def test_the_measure_of_the_verdict_comes_first(clicks, verb):
    data, options = (clicks.split("device"), {"runs": 3}) if verb == "compare" else (clicks, {})
    for adjust, first, stored in [(True, "Share", "share"), (False, "Adherence", "adherence")]:
        result = getattr(tw, verb)(data, "same(topic)", adjust=adjust, **options)
        tip = next(iter(marks(drawn(figures.result_spec(result)), "point")))
        assert f". {first}" in tip and f"{result.table[stored].max():.3f} (95%" in tip
        assert displayed(result).select_dtypes("float").columns[0] == stored
        assert result.table.select_dtypes("float").columns[0] in ("score", "observed")
    with pytest.raises(tw.TrailwiseError, match="not adjusted"):
        result.plot("share")


def test_a_baseline_is_called_what_it_is(clicks):
    def said(result):
        return " ".join([*words(drawn(figures.result_spec(result))), *map(str, displayed(result).columns)])

    beyond = said(tw.adherence(clicks, "same(topic)", baseline="toward(size)"))
    assert "beyond toward(size)" in beyond and "chance" not in beyond
    for options, name in [
        ({}, "chance and popularity"),
        ({"popularity": False}, "chance"),
        ({"baseline": "toward(size)"}, "toward(size)"),
    ]:
        result = tw.explain(clicks, "same(topic)", **options)
        assert displayed(result)["hypothesis"].iloc[-1] == f"baseline: {name}" and name in said(result)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("compare", "avoided"),
        ("fit", "not clear"),
        ("evaluate", "built-in rival"),
        ("find_subgroups", "p < 0.05"),
        ("differences", "may be chance"),
        ("exits", "above all nodes"),
    ],
)
def test_a_figure_without_its_caption_keeps_its_key(results, name, key):
    assert key in words(drawn(figures.result_spec(results[name], title="")))


def test_thirty_long_labels_stay_apart_and_distinct(clicks):
    ranking = tw.rank(
        clicks, {f"{LONG}{n}": tw.toward("size") ** (n / 10) for n in range(1, 31)}, k=[0, 1, 5]
    )
    picture = drawn(figures.result_spec(ranking, "evidence"))
    labels = [text for text in picture.findall(".//{*}text") if re.match(r"\d+\. A hyp.*…", text.text or "")][
        :30
    ]
    heights = sorted(float(re.findall(r"[\d.]+", text.get("transform"))[1]) for text in labels)
    assert {text.text.split()[-1] for text in labels} == {str(n) for n in range(1, 31)}
    assert min(np.diff(heights)) >= style.LINE and float(picture.get("width")) <= 740


def test_many_networks_and_hypotheses_make_a_heat_map(results):
    table = pd.MultiIndex.from_product([range(30), list("abcd")], names=["network", "hypothesis"]).to_frame(
        index=False
    )
    table = table.assign(score=0.5, score_sd=0.1, adherence=np.linspace(-2, 2, 120), reference=False)
    table.loc[5, "adherence"] = np.nan
    picture = drawn(figures.result_spec(replace(results["compare"], table=table)))
    cells = tips(picture, "rect mark")
    assert len(cells) == 119 and cells[-1] == "29, d. Adherence: 2.000"


def test_no_subgroup_is_said_in_words(results):
    empty = replace(results["find_subgroups"], table=results["find_subgroups"].table[:0])
    assert "No subgroup was found." in words(drawn(figures.result_spec(empty)))


@pytest.mark.parametrize(("ending", "start"), [("svg", b"<svg"), ("pdf", b"%PDF"), ("PNG", b"\x89PNG")])
def test_the_ending_gives_the_format(results, tmp_path, ending, start):
    results["compare"].save_plot(tmp_path / f"figure.{ending}")
    assert (tmp_path / f"figure.{ending}").read_bytes().startswith(start)


def test_an_unknown_format_or_kind_writes_nothing(results, tmp_path):
    with pytest.raises(tw.TrailwiseError, match=r"\.svg, \.pdf or \.png"):
        results["rank"].save_plot(tmp_path / "figure.jpg")
    with pytest.raises(tw.TrailwiseError, match="Did you mean 'ranking'"):
        results["rank"].save_plot(tmp_path / "figure.svg", "rank")
    assert not list(tmp_path.iterdir())


def test_flows_show_the_heaviest_moves_and_count_the_rest():
    edges = pd.DataFrame({"source": list("aabc"), "target": list("abca"), "count": [90, 6, 3, 1]})
    network = tw.read_edges(edges, count="count").with_nodes(pd.DataFrame({"id": ["a"], "name": ["Alpha"]}))
    picture = drawn(figures.network_spec(network, top=2))
    assert set(tips(picture, "area mark")) == {"Alpha to b: 6 steps", "b to c: 3 steps"}
    assert re.search("2 heaviest of 3 edges, with 90% .* 90 self-steps", " ".join(words(picture)))
    assert "a to a. Steps: 90" in figures.svg(
        figures.network_spec(network, "matrix", loops=True, label="label")
    )


def test_a_category_is_no_name_and_namesakes_keep_their_label():
    network = tw.read_paths([list("abcde")])
    nodes = pd.DataFrame({"id": list("abcde"), "city_name": list("XXXYY"), "stopName": list("PPQRS")})
    assert "a to b: 1 step" in figures.svg(figures.network_spec(network.with_nodes(nodes.iloc[:, :2])))
    assert "P (b) to Q: 1 step" in figures.svg(figures.network_spec(network.with_nodes(nodes)))


@pytest.mark.parametrize("loops", [True, False])
def test_lift_is_1_where_targets_are_chosen_by_popularity_alone(loops):
    counts = np.outer([10.0, 20, 40, 90], [50, 4, 2, 1]) * (1 if loops else 1 - np.eye(4))

    def cells():
        picture = drawn(figures.network_spec(tw.read_matrix(counts), "lift", loops=True))
        return dict(tip.split(". Observed over expected: ") for tip in tips(picture, "rect mark"))

    assert [*cells().values()] == ["1.0"] * (16 if loops else 12)
    counts[1, 2] = 900
    expected = counts[1].sum() * counts[:, 2].sum() / counts.sum()
    assert cells()["1 to 2"] == f"{900 / expected:.1f}" if loops else float(cells()["1 to 2"]) > 2


@pytest.mark.parametrize(
    ("kind", "role"), [("flows", "area"), ("matrix", "rect"), ("lift", "rect"), ("map", "line")]
)
def test_an_undirected_pair_stands_once(kind, role):
    edges = pd.DataFrame({"source": list("aab"), "target": list("bcc"), "count": [30, 20, 10]})
    places = pd.DataFrame({"id": list("abc"), "lat": [1, 2, 3], "lon": [1, 3, 2]})
    network = tw.read_edges(edges, directed=False).with_nodes(places)
    found = tips(drawn(figures.network_spec(network, kind)), f"{role} mark")
    assert sorted(tip[:7] for tip in found) == ["a and b", "a and c", "b and c"]


@pytest.mark.parametrize("kind", ["flows", "matrix"])
def test_a_network_keeps_its_labels_as_text(clicks, odd, tmp_path, kind):
    clicks.save_plot(tmp_path / "flows.svg", kind, top=60)
    assert {*odd[:4], *odd[5:]} <= set(words(ElementTree.parse(tmp_path / "flows.svg").getroot()))
    assert clicks.plot(kind).to_dict(validate=True)["layer"]


def test_a_limit_on_virtual_memory_is_an_error_and_no_crash(results, tmp_path, monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda _: (8 << 30, 8 << 30))
    with pytest.raises(tw.TrailwiseError, match="ulimit -v"):
        results["rank"].report(tmp_path / "out.html")
    assert not list(tmp_path.iterdir())


def test_the_type_of_kind_lists_every_figure():
    assert {*get_args(FigureKind)} == {kind for kinds in figures.KINDS.values() for kind in kinds}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("ending", ["svg", "png", "pdf"])
def test_a_forked_worker_draws_after_its_parent_has(results, tmp_path, ending):
    results["adherence"].save_plot(first := tmp_path / f"parent.{ending}")
    second = first.with_stem("worker")
    worker = multiprocessing.get_context("fork").Process(target=results["adherence"].save_plot, args=[second])
    worker.start()
    worker.join(60)
    worker.kill()
    assert second.stat().st_size == pytest.approx(first.stat().st_size, rel=0.01)
