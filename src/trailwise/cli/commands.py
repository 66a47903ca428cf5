"""What each command does with its flags."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.text import Text

from trailwise.cli import advice, first_look, terminal, usage
from trailwise.cli.flags import Parser
from trailwise.cli.wording import error_text, note_text
from trailwise.core.errors import TrailwiseError, examples, unknown
from trailwise.core.runtime import working
from trailwise.core.version import __version__
from trailwise.methods.result import Result
from trailwise.output.cells import printable
from trailwise.study.guard import objection
from trailwise.study.options import METHODS
from trailwise.study.outputs import FILES, STDOUT, TEXTS, Task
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
    parser = Parser(command)
    if {"-h", "--help"} & set(arguments):
        parser.print_help()
        return
    operands = parser.read(arguments[1:])
    flags = parser.sections["command"][0]
    quiet = flags.get("quiet", False)
    with (
        working(flags.get("threads"), flags.get("progress", False if quiet else None)),
        nullcontext() if quiet else terminal.compile_notice(),
    ):
        if command == "demo":
            _demo(parser, operands, flags)
        elif command == "run":
            _run(parser, operands, flags)
        elif command == "analyze":
            _first_look(_study(method, parser, operands), flags)
        else:
            _analyse(command, _study(method, parser, operands), flags)


def _progress(flags: Entries, line: str) -> None:
    if not flags.get("quiet"):
        terminal.tell(line)


def _demo(parser: Parser, operands: list[str], flags: Entries) -> None:
    from trailwise.cli.demo import run_demo, write_files

    if operands:
        parser.error(f"demo makes its own data. To write it to a folder, give --files {operands[0]}")
    if "files" in flags:
        written = write_files(Path(flags["files"]).expanduser())
        _progress(flags, f"Wrote {', '.join(map(str, written))}.")
    else:
        run_demo(execute)


def _run(parser: Parser, operands: list[str], flags: Entries) -> None:
    if len(operands) != 1:
        parser.error("Give one study file, as in: trailwise run study.toml")
    study = Study.load(operands[0])
    given = parser.sections["output"][0]
    files = [key for key in FILES if given.get(key, STDOUT) != STDOUT]
    absolute = {key: os.path.abspath(os.path.expanduser(given[key])) for key in files}
    if STDOUT in given.values():  # the flag takes standard output from the study
        output, *analysis = map(_without_stdout, [study.output, *study.analysis])
        study = replace(study, output=output, analysis=analysis)
    _perform(replace(study, output=study.output | given | absolute), "run", flags, absolute.values())


def _without_stdout(entries: Entries) -> Entries:
    gone = tuple(key for key in TEXTS if entries.get(key) == STDOUT)
    return {key: value for key, value in entries.items() if not key.startswith(gone)}


def _study(method: str, parser: Parser, files: list[str]) -> Study:
    sections = parser.sections
    data, links, networks, flags = (sections[name][0] for name in ("data", "links", "networks", "command"))
    nodes = list(filter(None, sections["nodes"]))
    if not files:
        parser.error("Name the data file first, right after the command")
    if METHODS[method].needs_hypotheses and "hypotheses" not in flags:
        parser.error("Give a hypothesis, such as -H 'same(topic)' or -H 'stay=self_loop()'")
    for flag, table in [("--links", links), *(("--node-table", table) for table in nodes)]:
        if table and "file" not in table:
            parser.error(f"Options such as {examples(table)} need the table that they are about: {flag} FILE")
    several = METHODS[method].needs_several_networks or "test" in sections["analysis"][0]
    if several and (len(files) > 1 or not networks.keys() & {"by", "parts"}):
        data = {"separate": True} | data
    return Study(
        data=[{"files": files, **data}],
        nodes=[{"file": table["file"], **table} for table in nodes],
        links=links,
        networks=networks,
        hypotheses=flags.get("hypotheses", {}),
        analysis=[{"method": method, **sections["analysis"][0]}],
        output=sections["output"][0],
    )


def _analyse(command: str, study: Study, flags: Entries) -> None:
    try:
        if command == "inspect":
            guessed = advice.completed(study)
            if guessed is None:
                terminal.show(*advice.about_table(study))
                return
            study = guessed
        results = _perform(study, command, flags)
        if "save_study" in flags:
            _save(study, flags)
        if command == "inspect" and STDOUT not in study.output.values():
            terminal.write(advice.next_steps(study, list(results.values())))
    except TrailwiseError as error:
        if command == "inspect" and STDOUT not in study.output.values():
            terminal.show(*advice.columns_of(study))
        raise TrailwiseError(error_text(error, command)) from None


def _first_look(study: Study, flags: Entries) -> None:
    try:
        guessed = advice.completed(study)
        if guessed is None:
            raise TrailwiseError(f"No columns of this table look like steps. {advice.NAME_THE_COLUMNS}")
        _progress(flags, f"Reading it with: {advice.reading_flags(guessed)}")
        own = first_look.OwnFiles.of(study)
        flags = {"save_study": own.study} | flags
        study = replace(guessed, output={"report": own.report} | study.output)
        (overview,) = _perform(study, "analyze", flags).values()
        _save(first_look.to_edit(study, overview, own), flags, first_look.CAUTION)
        own.sign({study.output["report"], flags["save_study"]})
    except TrailwiseError as error:
        raise TrailwiseError(error_text(error, "analyze")) from None


def _save(study: Study, flags: Entries, comment: str = "") -> None:
    from trailwise.study.saving import save_study

    path = flags["save_study"]
    save_study(study, path, comment)
    _progress(flags, f"Wrote {path}.")
    for key in FILES:
        if reason := objection(key, study.output.get(key, STDOUT), Path(path).parent):
            _progress(flags, f"Running it will need --trust, since its {key} {reason}.")


def _perform(study: Study, command: str, flags: Entries, typed: Collection[str] = ()) -> dict[Task, Result]:
    """Run a study. Results show as text, unless data takes standard output."""
    piped = {key for part in (study.output, *study.analysis) for key in FILES if part.get(key) == STDOUT}
    shown: list[Task] = []
    tell = partial(_progress, flags)

    def show(task: Task, result: Result) -> None:
        notes = tuple(note if command == "run" else note_text(note, command) for note in result.notes)
        if not piped:
            heading = [Text(printable(task.heading), "bold underline")] if task.heading else []
            terminal.show(*([""] if shown else []), *heading, replace(result, notes=notes))
        elif "json" not in piped:  # a table has no room for them
            for note in notes:
                tell(": ".join(filter(None, ("Note", task.heading, note))))
        shown.append(task)

    trust = command != "run" or flags.get("trust", False)  # other commands make their study from flags
    reserved = [flags["save_study"]] if "save_study" in flags else []
    return run(study, trust=trust, typed=typed, reserved=reserved, tell=tell, show=show)
