"""The published findings that the gallery's simulations reproduce, and the pages that report them."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest

from studies.gallery import PAGES
from studies.gallery.page import Finding, Page
from studies.gallery.writing import listing, write_page

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
FIRST = "CompTrails puts the middle network first."
LEVEL = "CompTrails puts the other two level."
PLAIN = "The plain methods do not give the expected result."
CURVES = "The order of the evidence curves ranks the hypotheses."
HOLDING = {
    "fig-02": [
        "Plain evidence misorders the networks.",
        "Plain divergence misorders the networks.",
        FIRST,
        LEVEL,
    ],
    "fig-03": [
        "Even and odd move steadily with P.",
        "The two sizes overlap.",
        "Uniform shows a sampling artefact.",
    ],
    "fig-04": ["The two sizes coincide.", "Uniform is a V."],
    "fig-07": [PLAIN, FIRST, LEVEL],
    "fig-08": [PLAIN, FIRST, LEVEL],
    "fig-09": ["A gap between the densities remains."],
    "figs-10-12": [
        "Fig. 10: random sampling widens the spread.",
        "Fig. 11: without filtering, the biases are hard to tell apart.",
    ],
    "figs-13-14": [
        "Fig. 13: the spread shrinks with more nodes.",
        "Fig. 14: the mean steadies with more runs.",
    ],
    "tutorial-prior": ["The belief 0.7 and 0.3 gives a Beta prior at each k.", CURVES],
    "tutorial-listening": [CURVES],
}


@cache
def result_of(name):
    """From the code as the page shows it, alone in its namespace."""
    namespace = {}
    exec(listing(PAGES[name]), namespace)
    return namespace["result"]


def rows_under(heading, name):
    """The cells of the table under a heading of the page, without its header."""
    text = (ROOT / f"docs/gallery/{name}.md").read_text(encoding="utf-8")
    table = text.split(f"## {heading}\n\n")[1].split("\n\n")[0]
    return [tuple(row[2:-2].split(" | ")) for row in table.splitlines()[2:]]


@pytest.mark.parametrize(("name", "published"), [(name, one) for name in HOLDING for one in HOLDING[name]])
def test_the_published_finding_holds(name, published):
    finding = next(one for one in PAGES[name].findings(result_of(name)) if one.published == published)
    assert finding.holds, finding.ours


@pytest.mark.parametrize("name", ["fig-02", "fig-07", "fig-08"])
def test_adherence_recovers_the_walkers(name):
    assert result_of(name)["adherence"].tolist() == pytest.approx([0, 1, 0], abs=0.2)


@pytest.mark.parametrize("name", PAGES)
def test_the_page_shows_its_code_and_claims_only_what_is_tested(name):
    text = (ROOT / f"docs/gallery/{name}.md").read_text(encoding="utf-8")
    assert listing(PAGES[name]) in text, "run make gallery"
    assert "not been looked into" not in text
    if not PAGES[name].data:
        assert re.findall(r"^\| (.+?) \| .+ \| holds ", text, re.MULTILINE) == HOLDING[name]


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if page.data])
def test_the_code_for_real_data_runs_as_shown(name, data, monkeypatch):
    """It gives the findings, verdicts and numbers that the page shows."""
    monkeypatch.chdir(data)
    page, result = PAGES[name], result_of(name)
    verdicts = {True: "holds", None: "nothing to check"}
    findings = [
        (one.published or "None.", one.ours, verdicts.get(one.holds)) for one in page.findings(result)
    ]
    assert rows_under("Findings", name) == findings
    assert rows_under("Numbers", name) == [tuple(map(str, row)) for row in page.table(result).to_numpy()]


@pytest.mark.parametrize(("met", "verdict"), [(8, "| holds"), (7, "| **does not hold**")])
def test_a_finding_needs_enough_seeds(met, verdict, tmp_path):
    def experiment(seed):
        return seed

    like, table = PAGES["fig-07"], result_of("fig-07")
    page = Page(
        "trial",
        "Trial",
        "About.",
        [experiment],
        lambda seed: like.figure(table),
        lambda seed: like.table(table),
        lambda seed: [Finding("It is so.", "Perhaps.", seed < met, lambda: "The reason.")],
    )
    write_page(page, tmp_path, tmp_path)
    text = (tmp_path / "trial.md").read_text(encoding="utf-8")
    assert f"{verdict} (met by {met} of 10 seeds" in text
    assert ("The reason." in text) == (met == 7)


def test_the_command_builds_simulated_pages_without_data(tmp_path):
    command = [sys.executable, "-m", "studies.gallery", "tutorial-prior", "flickr"]
    folders = ["--data", tmp_path / "none", "--out", tmp_path]
    done = subprocess.run([*command, *folders], cwd=ROOT, capture_output=True, text=True, check=True)
    assert re.search(r"flickr +skipped", done.stdout)
    assert "(tutorial-prior.md)" in (tmp_path / "README.md").read_text(encoding="utf-8")
    assert "k = 100" in "".join(ElementTree.parse(tmp_path / "tutorial-prior.svg").getroot().itertext())
