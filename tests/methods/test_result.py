import pandas as pd
import pytest

import trailwise as tw


@pytest.fixture
def ranking(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,a\na,b\n")
    return tw.rank(tw.read_edges(tmp_path / "edges.csv"), {"Zürich": "uniform()"}, k=[0, 1])


def test_tables_are_listed_by_name(ranking):
    assert list(ranking.tables) == ["table", "summary"] and ranking.tables["summary"] is ranking.summary


@pytest.mark.parametrize("writer", ["to_csv", "to_json", "report", "save_plot"])
def test_no_writer_overwrites_an_input(ranking, tmp_path, writer):
    before = (tmp_path / "edges.csv").read_bytes()
    with pytest.raises(tw.TrailwiseError, match="one of the inputs"):
        getattr(ranking, writer)(tmp_path / "edges.csv")
    assert (tmp_path / "edges.csv").read_bytes() == before


def test_a_csv_file_with_accents_tells_excel_its_encoding(ranking, tmp_path):
    text = ranking.to_csv(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == text.encode("utf-8-sig")
    assert pd.read_csv(tmp_path / "out.csv")["hypothesis"][0] == "Zürich"


def test_showing_a_result_leaves_it_as_it_was(ranking, tmp_path):
    before = ranking.to_json()
    ranking.report(tmp_path / "report.html")
    assert str(ranking) and ranking.plot() and ranking.to_csv()
    assert ranking.to_json() == before
