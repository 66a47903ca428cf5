import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from trailwise import TrailwiseError
from trailwise.output.data import csv_text, plain


def strict(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_json_is_valid_and_holds_every_table(result, tmp_path):
    text = result.to_json(tmp_path / "out.json")
    data = strict(text)
    assert (tmp_path / "out.json").read_text() == text
    assert (data["format"], data["method"]) == (1, result.settings["method"])
    assert (data["verdict"], data["notes"]) == (result.verdict, list(result.notes))
    assert "private-folder" not in text
    for name, table in result.tables.items():
        back = pd.DataFrame(data[name], columns=None if len(table) else table.columns)
        assert list(back) == list(table)
        for column in table.select_dtypes("float"):
            np.testing.assert_array_equal(back[column].astype(float), table[column])


def test_json_spells_out_infinities_and_gaps(results):
    data = strict(results["rank"].to_json())
    assert data["settings"]["k"][-1] == "Infinity"
    assert "-Infinity" in [row["log_evidence"] for row in data["table"]]
    assert data["summary"][-1]["rank"] is None
    assert data["order"] == [list(pair) for pair in results["rank"].order]


def test_keys_and_values_of_any_type_become_json():
    day = pd.Timestamp("2020-01-02")
    assert plain({day: [np.int8(1), np.float32("nan"), np.True_, pd.NaT, day]}) == {
        str(day): [1, None, True, None, str(day)]
    }


def test_csv_keeps_every_digit(results):
    ranking = results["rank"]
    back = pd.read_csv(io.StringIO(ranking.to_csv()))
    pd.testing.assert_frame_equal(
        back.drop(columns="hypothesis"), ranking.table.drop(columns="hypothesis"), rtol=1e-15
    )
    assert ranking.to_csv(table="summary").startswith("rank,hypothesis,")
    with pytest.raises(TrailwiseError, match="Did you mean 'summary'"):
        ranking.to_csv(table="sumary")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_expects(separator):
    labels = ["=SUM(A1)", "+a", "-a", "@a", " =a", "\t=a", "\r=a", "a;=b", 'a;"=b"', "a\n=b", "a,=b"]
    text = csv_text(pd.DataFrame({"n": 1, "=head": pd.Categorical(labels)}))
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
    assert len(cells) > len(labels)
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_harmless_cells_stay_as_they_are():
    table = pd.DataFrame({"label": ["-5", "a-b", "x = 1", None], "value": [-1.5, np.nan, 0, 1]})
    assert csv_text(table) == "label,value\n-5,-1.5\na-b,\nx = 1,0.0\n,1.0\n"


def test_text_is_not_saved_as_a_workbook(results, tmp_path):
    with pytest.raises(TrailwiseError, match="plain text"):
        results["rank"].to_csv(tmp_path / "out.xlsx")
