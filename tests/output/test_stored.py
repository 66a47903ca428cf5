"""Results that come back from JSON or from a pickle."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import trailwise as tw
from trailwise.study.diagnostics import inspect

RELEASED = sorted((Path(__file__).parents[1] / "fixtures" / "format-1").glob("*.json"))


def test_json_gives_the_result_back(result, tmp_path):
    text = result.to_json(tmp_path / "result.json")
    loaded = tw.load(tmp_path / "result.json")
    assert type(loaded) is type(result)
    assert (loaded.to_json(), str(loaded), loaded.notes) == (text, str(result), result.notes)
    assert loaded.plot().to_dict() == result.plot().to_dict()
    for name, table in result.tables.items():
        if len(table):
            pd.testing.assert_frame_equal(loaded.tables[name], table, check_dtype=False, check_exact=True)


@pytest.mark.slow
@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.stem)
def test_a_released_result_prints_draws_and_reports(file, tmp_path):
    stored, loaded = json.loads(file.read_bytes()), tw.load(file)
    results = loaded.values() if "results" in stored else [loaded]
    for data, result in zip(stored.get("results", [stored]), results, strict=True):
        again = json.loads(result.to_json())
        assert all(again[key] == data[key] for key in data.keys() - {"analysis", "network"})
        assert data["verdict"][:20] in str(result)
        if data["method"] != "preview":
            assert result.plot().to_dict()["title"]
        if data["method"] not in ("preview", "inspect"):
            result.report(tmp_path / "report.html")
            assert "We used trailwise 0.1.0" in (tmp_path / "report.html").read_text()


def test_several_results_are_named_as_a_study_names_them():
    assert list(tw.load(RELEASED[0].with_stem("manual")))[:2] == ["compare", "shares: young"]


def test_a_hypothesis_called_infinity_stays_text(clicks, tmp_path):
    tw.rank(clicks, {"Infinity": "uniform()"}, k=float("inf")).to_json(tmp_path / "r.json")
    loaded = tw.load(tmp_path / "r.json")
    assert loaded.table[["hypothesis", "k"]].to_numpy().tolist() == [["Infinity", float("inf")]]
    assert loaded.settings["k"] == [float("inf")]


def test_a_search_that_found_nothing_comes_back(clicks, tmp_path):
    empty = json.loads(tw.find_subgroups(clicks, "device", permutations=20).to_json()) | {"table": []}
    (tmp_path / "r.json").write_text(json.dumps(empty))
    tw.load(tmp_path / "r.json").report(tmp_path / "r.html")
    assert "No subgroup was found" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a,b", "Cannot read"),
        ("[1]", "no result"),
        ('{"format": 2}', "Upgrade"),
        ('{"format": 1, "method": "rnak"}', "Did you mean 'rank'"),
        ('{"format": 1, "method": "rank", "notes": [], "settings": {}}', "no result"),
    ],
)
def test_other_files_are_refused(tmp_path, text, said):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(tw.TrailwiseError, match=said):
        tw.load(tmp_path / "r.json")


def test_a_pickle_has_no_network_and_gives_the_same_report(result, tmp_path):
    stored = pickle.dumps(result)
    assert b"secret" not in stored
    assert (b"trailwise.network" in stored) == bool(getattr(result, "model", None))  # its nodes and links
    result.report(tmp_path / "before.html")
    pickle.loads(stored).report(tmp_path / "after.html")
    assert (tmp_path / "after.html").read_text() == (tmp_path / "before.html").read_text()


def test_a_pickled_inspection_draws_its_own_edges(clicks):
    stored = pickle.dumps(inspect(clicks))
    assert b"trailwise.network" not in stored and pickle.loads(stored).plot().to_dict()["title"]


def test_a_pickle_says_if_the_steps_were_gone(results):
    def gone():
        raise tw.TrailwiseError("The session has stopped.")

    stored = pickle.loads(pickle.dumps(replace(results["rank"], worst_residuals=gone)))
    assert stored.worst_residuals is None and stored.notes[-1].endswith("The session has stopped.")
