"""The manual's code runs beside the demo's files, and prints what the manual shows."""

import json
import re

import pytest

from studies import reference
from studies.manual import BLOCK, PAGES, ROOT, run_page


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs_and_prints_what_it_shows(page, scratch):
    advice = f"run: python -m studies.manual {page.relative_to(ROOT)}, and reread the text around the changes"
    assert run_page(page) == page.read_text(encoding="utf-8"), advice


@pytest.mark.parametrize(
    ("block", "error"),
    [("```python\n1 / 0\n```\n", ZeroDivisionError), ("```sh\nfalse\ntrue\n```\n", RuntimeError)],
)
def test_a_broken_block_fails_unless_it_is_marked(block, error, scratch):
    page = scratch / "page.md"
    page.write_text(f"<!-- not run -->\n{block}")
    run_page(page)
    page.write_text(f"<!-- not run -->\n{block}\nText.\n\n{block}")
    with pytest.raises(error):
        run_page(page)


@pytest.mark.parametrize("block", ["```python\nprint(1 + 1)\n```", "```sh\necho 2\n```"])
def test_stale_output_is_replaced(block, scratch):
    page = scratch / "page.md"
    page.write_text(f"{block}\n\n```output\n3\n```\n")
    assert run_page(page) == f"{block}\n\n```output\n2\n```\n"


def test_stale_output_is_replaced_in_a_notebook(scratch):
    cells = [{"cell_type": "code", "source": [code], "outputs": ["3"]} for code in ("x = 2", "print(x)")]
    page = scratch / "page.ipynb"
    page.write_text(json.dumps({"cells": cells}))
    silent, printing = json.loads(run_page(page))["cells"]
    assert silent["outputs"] == []
    assert printing["outputs"][0]["text"] == ["2\n"]


def test_the_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: make reference"


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("docs/gallery/*.md")], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
