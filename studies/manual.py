"""Run the manual's code beside the demo's files, and write what it prints into the pages.

Python and shell blocks run from top to bottom, unless `<!-- not run -->` stands above them. A block with
`title="name"` is saved as that file. An `output` block holds what the block before it printed.
"""

import argparse
import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pandas as pd

from trailwise.cli.demo_data import demo_files

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("docs/*.ipynb")]
BLOCK = re.compile(
    r"^(?P<skip><!-- not run -->\n)?```(?P<language>\w*)(?: title=\"(?P<file>.+)\")?\n(?P<code>(?s:.*?))^```",
    re.MULTILINE,
)
WIDTH = 110


def run_python(code, page, namespace):
    any_terminal = pd.option_context("display.max_columns", 20, "display.width", WIDTH)
    with any_terminal, contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(code, str(page), "exec"), namespace)
    return printed.getvalue()


def run_shell(code):
    shell = ["bash", "-e", "-o", "pipefail", "-c", code]
    done = subprocess.run(shell, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=600)
    if done.returncode:
        raise RuntimeError(f"{code}\n{done.stderr}")
    return done.stdout


def wrapped(printed):
    return "".join(textwrap.fill(line, WIDTH, break_on_hyphens=False) + "\n" for line in printed.splitlines())


def run_markdown(page):
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    printed = ""

    def run(block):
        nonlocal printed
        if block["skip"]:
            printed = ""
        elif block["file"]:
            Path(block["file"]).write_text(block["code"], encoding="utf-8")
        elif block["language"] == "python":
            lines_above = "\n" * text.count("\n", 0, block.start("code"))  # for the traceback
            printed = run_python(lines_above + block["code"], page, namespace)
        elif block["language"] == "sh":
            printed = run_shell(block["code"])
        elif block["language"] == "output":
            return f"```output\n{wrapped(printed)}```"
        return block[0]

    return BLOCK.sub(run, text)


def run_notebook(page):
    notebook = json.loads(page.read_text(encoding="utf-8"))
    namespace = {"__name__": "__main__"}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            lines = wrapped(run_python("".join(cell["source"]), page, namespace)).splitlines(keepends=True)
            cell["outputs"] = [{"name": "stdout", "output_type": "stream", "text": lines}] if lines else []
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def run_page(page):
    """The text of the page with today's output. Its code runs in the working folder."""
    return run_notebook(page) if page.suffix == ".ipynb" else run_markdown(page)


def rewrite(page):
    """Write the page's output anew, and each figure that it shows and that its code saves."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, text in demo_files().items():
            Path(name).write_text(text)
        text = run_page(page)
        page.write_text(text, encoding="utf-8")
        for figure in map(Path, re.findall(r"!\[.*?\]\((.+?)\)", text)):
            if Path(figure.name).exists():
                shutil.copy(figure.name, page.parent / figure)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, help="by default, all")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for page in parser.parse_args().pages:
        rewrite(page.resolve())
