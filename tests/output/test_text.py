import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from rich.console import Console

from trailwise.output.cells import displayed, numerals, readable
from trailwise.output.text import table_view


def shown(thing, width=80):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    console.print(thing)
    return console.file.getvalue()


@pytest.mark.parametrize("width", [44, 80, 200])
def test_no_number_is_cut_at_any_width(result, width):
    text = shown(result, width)
    assert max(map(cell_len, text.splitlines())) <= width
    printed = displayed(result).head(result.printed_rows)
    numbers = [cell for column in readable(printed) if column.numbers for cell in column.cells]
    assert numbers and all(cell in text for cell in numbers)


def test_the_verdict_comes_first_and_the_notes_last(results):
    ranking = results["rank"]
    words = " ".join(str(ranking).split())
    assert words.startswith(ranking.verdict[:40]) and words.endswith(ranking.notes[-1][-20:])
    assert "constructor (reference)" in words


def test_labels_stay_text_in_a_terminal(results, odd):
    text = shown(results["compare"], 200) + shown(table_view(pd.DataFrame({"[/b]": [*odd, ":smile:"]})))
    assert "\x1b" not in text
    assert all(label in text for label in [*odd[:4], "a\\x1b[31mb", "[/b]", ":smile:"])


def test_any_table_can_be_shown():
    table = pd.DataFrame({"tags": [("a", "b"), *[None] * 200], "size": [1234, *[5] * 200]})
    lines = [line.split() for line in shown(table_view(table)).splitlines()]
    assert lines[0] == ["tags", "size"]
    assert lines[2:] == [
        ["('a',", "'b')", "1,234"],
        *[["\N{EN DASH}", "5"]] * 199,
        ["and", "1", "more", "row"],
    ]
    assert not shown(table_view(pd.DataFrame())).strip()


@pytest.mark.parametrize(
    ("values", "name", "expected"),
    [
        ([-1234567.89, -np.inf, -1e-12], "log_evidence", ["-1,234,567.9", "-inf", "0.0"]),
        ([1, 0], "adherence", ["1.000", "0.000"]),
        ([0, 0.0002, 0.05], "p", ["<0.001", "<0.001", "0.050"]),
        ([0.000218, 0.004], "belief", ["0.000218", "0.004"]),
        ([0, 0.5, 3e4, np.inf], "k", ["0", "0.5", "30,000", "inf"]),
    ],
)
def test_numbers_read_well(values, name, expected):
    assert numerals(values, name) == expected


def test_the_terminal_form_loads_no_chart_or_template_library():
    code = "import sys, trailwise.output.text; print({'altair', 'jinja2', 'vl_convert'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
