"""What each command does with its flags."""

from __future__ import annotations

import inspect
import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from rich.text import Text

from trailwise.cli import advice, terminal, usage
from trailwise.cli.flags import Parser
from trailwise.cli.wording import in_flags
from trailwise.core.errors import TrailwiseError, examples, unknown
from trailwise.core.runtime import working
from trailwise.core.version import __version__
from trailwise.methods.result import Result
from trailwise.output.cells import printable
from trailwise.study.options import METHODS
from trailwise.study.outputs import FILES, STDOUT, Task
from trailwise.study.run import run
from trailwise.study.study import Entries, Study


def execute(arguments: list[str]) -> None:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    if not arguments or arguments[0] in ("-h", "--help", "--version"):
        print(f"trailwise {__version__}" if arguments[:1] == ["--version"] else usage.overview())
        return
    command, method = arguments[0].replace("_", "-"), arguments[0].replace("-", "_")
    if command not in usage.QUESTIONS:
        raise unknown("command", arguments[0], usage.QUESTIONS)
    if {"-h", "--help"} & set(arguments):
        keywords = inspect.signature(METHODS[method].verb).parameters if method in METHODS else {}
        defaults = {key: one.default for key, one in keywords.items() if one.default is not one.empty}
        print(Parser(command, usage.description(command), defaults).format_help(), end="")
        return
    parser = Parser(command, "", {})
    operands = parser.read(arguments[1:])
    own = parser.sections["command"][0]
    quiet = own.get("quiet", False)
    with (
        working(own.get("threads"), own.get("progress", False if quiet else None)),
        nullcontext() if quiet else terminal.compile_notice(),
    ):
        if command == "demo":
            _demo(parser, operands, own)
        elif command == "run":
            _run(parser, operands, own)
        else:
            _analyse(command, _study(method, parser, operands), own)


def _demo(parser: Parser, operands: list[str], own: Entries) -> None:
    from trailwise.cli.demo import run_demo, write_files

    if operands:
        parser.error(f"demo makes its own data. To write it to a folder, give --files {operands[0]}")
    if "files" in own:
        written = write_files(Path(own["files"]).expanduser())
        if not own.get("quiet"):
            terminal.tell(f"Wrote {', '.join(map(str, written))}.")
    else:
        run_demo()


def _run(parser: Parser, operands: list[str], own: Entries) -> None:
    if len(operands) != 1:
        parser.error("Give one study file, as in: trailwise run study.toml")
    study, given = Study.load(operands[0]), parser.sections["output"][0]
    typed = {
        key: os.path.abspath(os.path.expanduser(given[key]))
        for key in FILES
        if given.get(key, STDOUT) != STDOUT
    }
    if STDOUT in given.values():  # the flag takes standard output from the study
        study = replace(study, output=_silenced(study.output), analysis=list(map(_silenced, study.analysis)))
    _perform(replace(study, output=study.output | given | typed), "run", own)


def _silenced(entries: Entries) -> Entries:
    gone = tuple(key for key in ("json", "csv") if entries.get(key) == STDOUT)
    return {key: value for key, value in entries.items() if not key.startswith(gone)}


def _study(method: str, parser: Parser, files: list[str]) -> Study:
    sections = parser.sections
    (data,), (links,), (networks,), (own,) = (
        sections[name] for name in ("data", "links", "networks", "command")
    )
    nodes = list(filter(None, sections["nodes"]))
    if not files:
        parser.error("Name the data file first, right after the command")
    if METHODS[method].hypotheses and "hypotheses" not in own:
        parser.error("Give a hypothesis, such as -H 'same(topic)' or -H 'stay=self_loop()'")
    for flag, table in [("--links", links), *(("--node-table", table) for table in nodes)]:
        if table and "file" not in table:
            parser.error(f"Options such as {examples(table)} need the table that they are about: {flag} FILE")
    if method == "compare" and (len(files) > 1 or not networks.keys() & {"by", "parts"}):
        data = {"separate": True} | data
    return Study(
        data=[{"files": files, **data}],
        nodes=[{"file": table["file"], **table} for table in nodes],
        links=links,
        networks=networks,
        hypotheses=own.get("hypotheses", {}),
        analysis=[{"method": method, **sections["analysis"][0]}],
        output=sections["output"][0],
    )


def _analyse(command: str, study: Study, own: Entries) -> None:
    try:
        if command == "inspect":
            guessed = advice.completed(study)
            if guessed is None:
                terminal.show(*advice.about_table(study))
                return
            study = guessed
        results = _perform(study, command, own)
        if "save_study" in own:
            from trailwise.study.saving import save_study

            save_study(study, own["save_study"])
            if not own.get("quiet"):
                terminal.tell(f"Wrote {own['save_study']}.")
        if command == "inspect" and STDOUT not in study.output.values():
            terminal.write(advice.next_steps(study, list(results.values())))
    except TrailwiseError as error:
        raise TrailwiseError(in_flags(str(error), command)) from None


def _perform(study: Study, command: str, own: Entries) -> dict[Task, Result]:
    """Run a study. Results show as text, unless data takes standard output."""
    piped = {key for part in (study.output, *study.analysis) for key in FILES if part.get(key) == STDOUT}
    shown: list[Task] = []

    def tell(line: str) -> None:
        if not own.get("quiet"):
            terminal.tell(line)

    def show(task: Task, result: Result) -> None:
        notes = tuple(note if command == "run" else in_flags(note, command) for note in result.notes)
        if not piped:
            heading = [Text(printable(task.heading), "bold underline")] if task.heading else []
            terminal.show(*([""] if shown else []), *heading, replace(result, notes=notes))
        elif "csv" in piped:  # a table has no room for them
            for note in notes:
                tell(": ".join(filter(None, ("Note", task.heading, note))))
        shown.append(task)

    return run(study, reserved=[own["save_study"]] if "save_study" in own else [], tell=tell, show=show)
