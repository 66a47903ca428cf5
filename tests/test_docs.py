"""The manual's code runs: each page's Python and shell blocks, top to bottom, beside the demo files."""

import re
import subprocess
import textwrap
from pathlib import Path

import pytest

from studies import reference

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(
    r"^(?P<skip> *<!-- not run -->\s*\n)?(?P<indent> *)```(?P<language>\w*)(?P<info>[^\n]*)\n"
    r"(?P<code>.*?)^(?P=indent)```",
    re.MULTILINE | re.DOTALL,
)


def blocks_of(text):
    """(language, line, code, file name) of each block to run, or to save because it has a `title="name"`."""
    for block in BLOCK.finditer(text):
        title = re.search(r'title="(.+?)"', block["info"])
        if not block["skip"] and (title or block["language"] in ("python", "sh")):
            line = text.count("\n", 0, block.start("code"))
            yield block["language"], line, textwrap.dedent(block["code"]), title and title[1]


def run_page(page):
    namespace = {"__name__": "__main__"}
    for language, line, code, file in blocks_of(page.read_text(encoding="utf-8")):
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile("\n" * line + code, str(page), "exec"), namespace)
        else:
            shell = ["bash", "-e", "-o", "pipefail", "-c", code]
            done = subprocess.run(
                shell, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=600
            )
            assert done.returncode == 0, f"{page.name}, line {line + 1}:\n{code}\n{done.stderr}"


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs(page, scratch):
    run_page(page)


@pytest.mark.parametrize(
    ("block", "error"),
    [("```python\n1 / 0\n```\n", ZeroDivisionError), ("```sh\nfalse\ntrue\n```\n", AssertionError)],
)
def test_a_broken_block_fails_unless_it_is_marked(block, error, scratch):
    page = scratch / "page.md"
    page.write_text(f"<!-- not run -->\n{block}")
    run_page(page)
    page.write_text(f"<!-- not run -->\n{block}\nText.\n\n{block}")
    with pytest.raises(error):
        run_page(page)


def test_the_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: make reference"


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
