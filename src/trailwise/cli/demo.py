"""`trailwise demo`: both questions, answered on data whose truth is known."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from shlex import split
from tempfile import TemporaryDirectory

from rich.text import Text

from trailwise.cli import terminal, usage
from trailwise.cli.demo_data import HABITS, demo_files
from trailwise.core.errors import TrailwiseError
from trailwise.output.files import write_whole, writing


def write_files(folder: Path) -> list[Path]:
    """A file that is there already must be the demo's own, or nothing is written."""
    files = {folder / name: text.encode() for name, text in demo_files().items()}
    with writing(folder):
        for path, content in files.items():
            if path.exists() and (path.stat().st_size != len(content) or path.read_bytes() != content):
                raise TrailwiseError(
                    f"{str(path)!r} is there already, and is not the demo's. Choose another folder."
                )
        folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        write_whole(path, content)
    return list(files)


def run_demo(execute: Callable[[list[str]], None]) -> None:
    (on_topic, *_), (_, to_hubs, *_) = HABITS["desktop"], HABITS["mobile"]
    terminal.show(
        f"Made-up readers click through a city guide. On a desktop, {on_topic:.0%} of their clicks keep to "
        f"the topic by design. On a mobile, {to_hubs:.0%} go to hubs: pages with many links."
    )
    data, site, ideas = usage.EXAMPLES["rank"]
    more_ideas = [f"{ideas} -H 'nearby=near(lat, lon, km=2)'", "-H 'both=same(topic) + toward(degree)'"]
    steps = {"rank": [data, site, *more_ideas], "compare": [f"{data} --by device", site, ideas]}
    with TemporaryDirectory(prefix="trailwise-") as folder, chdir(folder):
        write_files(Path())
        for command, lines in steps.items():
            question = Text(usage.QUESTIONS[command], "bold underline")
            terminal.show("", question, Text(usage.command_line(command, lines), "dim"), "")
            execute([command, *split(" ".join(lines)), "--quiet"])
    terminal.show("", "To run these commands yourself, write the data with: trailwise demo --files .")
