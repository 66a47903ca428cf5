"""Tables for papers, compiled by pdfLaTeX where it is installed."""

import os
import re
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest

import trailwise as tw
from trailwise.cli import main

ASCII = "".join(map(chr, range(33, 127)))
HARD = [
    *(ASCII[start : start + 12] for start in range(0, len(ASCII), 12)),
    *("[1ex] first", "* star", r"\input{missing}", r"\end{tabular}", "^^M^^5c", "a\nb\x00", "a--b ''c''", ""),
    *(
        "Zürich Łódź Ærø façade",
        "北京 Москва 🙂 ąðþ e\u0301\u0323",
        "\ufeff\ud800",
        "path_/" * 200,
        "長" * 400,
    ),
]


@pytest.fixture
def compiled(tmp_path):
    """From LaTeX to its log, in which every letter that was set is listed."""
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex is not on PATH")

    def log_of(text, preamble=""):
        (tmp_path / "table.tex").write_text(text, "utf-8")
        start = r"\documentclass{article}\usepackage{booktabs}" + preamble
        (tmp_path / "paper.tex").write_text(start + r"\begin{document}\input{table}\end{document}")
        command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-draftmode", "paper.tex"]
        done = subprocess.run(
            command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stdout[-1000:]
        return (tmp_path / "paper.log").read_text("latin-1")

    return log_of


def with_labels(result, labels):
    table = pd.DataFrame({"subgroup": pd.Series(labels, dtype=object), "quality": -1.5, "p": 1e-9})
    return replace(result, table=table)


def test_every_table_of_every_verb_compiles_and_fits_the_page(results, compiled):
    texts = [result.to_latex(table=name) for result in results.values() for name in result.tables]
    log = compiled("".join([*texts, results["fit"].to_latex(table="residuals")]))
    assert re.findall("Overfull.*|Missing character.*", log) == []


def test_any_label_compiles(results, compiled, tmp_path):
    with_labels(results["find_subgroups"], HARD).to_latex(tmp_path / "out.tex")
    assert (
        re.findall("Overfull.*|Missing character.*", compiled((tmp_path / "out.tex").read_text("utf-8")))
        == []
    )


def test_a_label_is_set_letter_for_letter(results, compiled):
    label = r"[a]--\b{c}#$%&<|>*"
    log = compiled(with_labels(results["find_subgroups"], [label]).to_latex(), r"\showoutput")
    letters = "".join(re.findall(r"(?m)^\.+\\(?:OT1|OML|OMS|TS1)\S+ (\S+)$", log))
    # In TeX's font of symbols, the backslash, the braces and the bar have the places of n, f, g and j.
    assert "[a]--nbfcg#$%&<j>*" in letters


def test_numbers_are_those_of_the_table_and_a_value_keeps_its_interval(results):
    row, text = results["compare"].table.iloc[0], results["compare"].to_latex()
    assert r"network & hypothesis & share & 95\% interval" in text
    for name in ("share", "adherence"):
        assert f"{row[name]:.3f} & {row[name + '_low']:.3f} to {row[name + '_high']:.3f}" in text
    assert r"$-$1.500 & $<$0.001 \\" in with_labels(results["find_subgroups"], ["a"]).to_latex()


def test_a_long_table_says_what_it_leaves_out_and_an_empty_one_compiles(results, compiled):
    long, empty = (with_labels(results["find_subgroups"], ["row"] * n).to_latex() for n in (1000, 0))
    assert long.count("row &") == 200 and "first 200 of 1,000 rows" in long
    assert "Overfull" not in compiled(long + empty)
    with pytest.raises(tw.TrailwiseError, match="Did you mean 'pairs'"):
        results["compare"].to_latex(table="pair")


def test_the_command_and_a_study_write_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "steps.csv").write_text("source,target\nä,b\nb,b\nb,ä\n", "utf-8")
    assert not main(["rank", "steps.csv", "-H", "北=uniform()", "--latex"])
    printed = capsys.readouterr().out
    study = "format = 1\ndata = [{files = 'steps.csv'}]\nanalysis = [{method = 'rank'}]\n"
    study += "hypotheses = {'北' = 'uniform()'}\noutput = {latex = '%s'}"
    (tmp_path / "study.toml").write_text(study % "table.tex", "utf-8")
    result = tw.run_study("study.toml")["rank"]
    assert printed == (tmp_path / "table.tex").read_text("utf-8") == result.to_latex()
    for path, reason in [("table.sty", r"ends in \.tex"), ("../table.tex", "out of the folder")]:
        (tmp_path / "study.toml").write_text(study % path, "utf-8")
        with pytest.raises(tw.TrailwiseError, match=reason):
            tw.run_study("study.toml")
