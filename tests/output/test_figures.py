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


@pytest.mark.parametrize("width", [350, 720])
def test_every_figure_fits_its_width_and_says_which_way_is_better(result, width):
    for kind in figures.KINDS[result.settings["method"]]:
        picture = drawn(figures.result_spec(result, kind, width))
        assert float(picture.get("width")) <= 1.06 * width
        assert re.search("[←→]", "".join(words(picture)))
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
    assert [a[0], c[0]] == ["a: 1.000 (0.900 to 1.100)", "c: −0.500 (−0.600 to −0.400)"]  # noqa: RUF001
    assert a[1][0] - b[1][0] == pytest.approx(b[1][0] - c[1][0]) and a[1][0] > b[1][0]
    assert a[1][1] < b[1][1] < c[1][1]
    assert "no value" in words(picture)


def test_curves_run_from_zero_to_infinity(results, odd):
    picture = drawn(figures.result_spec(results["rank"]))
    assert {"0", "\N{INFINITY}", f"1. {odd[0]}", "constructor (reference)"} <= set(words(picture))
    panel = picture.find(".//*[@class='mark-group role-scope concat_0_group']")
    own = [
        at
        for tip, at in marks(picture if panel is None else panel, "point").items()
        if tip.startswith(odd[0])
    ]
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
    assert len(marks(drawn(figures.result_spec(ranking)), "point")) == len(ranking.table)


def test_thirty_long_labels_stay_apart_and_distinct(clicks):
    ranking = tw.rank(
        clicks, {f"{LONG}{n}": tw.toward("size") ** (n / 10) for n in range(1, 31)}, k=[0, 1, 5]
    )
    picture = drawn(figures.result_spec(ranking))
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
    tips = [
        mark.get("aria-label") for mark in picture.iter() if mark.get("aria-roledescription") == "rect mark"
    ]
    assert len(tips) == 119 and tips[-1] == "29, d: 2.000"


def test_no_subgroup_is_said_in_words(results):
    empty = replace(results["find_subgroups"], table=results["find_subgroups"].table[:0])
    assert "No subgroup was found." in words(drawn(figures.result_spec(empty)))


def test_labels_move_no_further_than_they_must():
    assert style.spread([50, 10, 50, 99], [10] * 4, 200) == [45, 10, 55, 99]
    assert style.spread([0, 0, 100], [10] * 3, 100) == [5, 15, 95]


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
    picture = drawn(figures.network_spec(network, top=2, label="name"))
    tips = {
        mark.get("aria-label") for mark in picture.iter() if mark.get("aria-roledescription") == "area mark"
    }
    assert tips == {"Alpha to b: 6 steps", "b to c: 3 steps"}
    assert re.search("2 heaviest of 3 edges, with 90% .* 90 self-steps", " ".join(words(picture)))
    assert "a to a: 90" in figures.svg(figures.network_spec(network, "matrix", loops=True))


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
