"""From flags to the sections of a study, and back."""

from __future__ import annotations

import argparse
import csv
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from typing import Any, NoReturn

from trailwise.cli import usage
from trailwise.core.errors import TrailwiseError
from trailwise.io.table import listed
from trailwise.study import options, values
from trailwise.study.options import METHODS, Option, Options
from trailwise.study.outputs import STDOUT, UNSUPPORTED
from trailwise.study.study import Entries

RUNNING: Options = {
    "threads": Option(values.WHOLE, "how many threads; all cores by default"),
    "progress": Option(values.ON, "show progress bars even without a terminal", no="show none"),
    "quiet": Option(values.ON, "write nothing but errors to standard error"),
}
_SAVING = {"save_study": Option(values.FILE, "save this command as a study, for trailwise run")}
_TRUST = {"trust": Option(values.ON, "let the study write any file, and its errors quote any")}
_DEMO = {"files": Option(replace(values.FILE, metavar="FOLDER"), "only write the demo's data files there")}


@dataclass(frozen=True)
class Group:
    title: str
    section: str
    options: Options
    prefix: str = ""
    defaults: Entries = field(default_factory=dict)

    def flags(self) -> Iterator[tuple[str, str, Option]]:
        """Each flag, with its key and option."""
        for key, option in self.options.items():
            name = self.prefix + key.replace("_", "-") if option.flag is None else option.flag
            if name:
                yield f"--{name}", key, option
            if name and option.no:
                yield f"--{option.no_flag or 'no-' + name}", key, Option(values.OFF, option.no)


def groups_of(command: str) -> list[Group]:
    running = Group("running", "command", RUNNING)
    if command == "demo":
        return [Group("options", "command", _DEMO), running]
    if command == "run":
        return [
            Group("output, in place of the study's", "output", options.OUTPUT),
            Group("running", "command", {**_TRUST, **RUNNING}),
        ]
    name = command.replace("-", "_")
    method = METHODS[name]
    hypotheses = {"hypotheses": options.HYPOTHESES} if method.needs_hypotheses else {}
    splitting = ("by", "parts", "nodes") if "by" in method.options else ()
    lacking = (*UNSUPPORTED[name], "title") if name in UNSUPPORTED else ()
    return [
        Group("hypotheses", "command", hypotheses),
        Group(command, "analysis", method.options, defaults=method.defaults),
        Group("reading the files", "data", options.DATA),
        Group("node tables", "nodes", options.NODES, "node-"),
        Group("links", "links", options.LINKS, "links-"),
        Group("networks", "networks", {k: o for k, o in options.NETWORKS.items() if k not in splitting}),
        Group("output", "output", {k: o for k, o in options.OUTPUT.items() if not k.startswith(lacking)}),
        Group("running", "command", {**_SAVING, **RUNNING}),
    ]


class Parser(argparse.ArgumentParser):
    """One command's flags. `sections` collects their values, in a list because node tables repeat."""

    def __init__(self, command: str) -> None:
        operand = {"demo": "", "run": "STUDY "}.get(command, "FILE... ")
        super().__init__(
            f"trailwise {command}",
            f"trailwise {command} {operand}[flags]",
            usage.description(command).replace("%", "%%"),
            formatter_class=partial(argparse.RawDescriptionHelpFormatter, max_help_position=32),
            allow_abbrev=False,
            add_help=False,
        )
        self.sections: dict[str, list[Entries]] = {}
        self.known = ["--help"]
        for group in groups_of(command):
            listing = self.add_argument_group(group.title)
            self.sections[group.section] = [{}]
            for flag, key, option in group.flags():
                kind, text = option.kind, option.help
                if kind.switch is None and group.defaults.get(key) is not None:
                    text += f" (default: {group.defaults[key]})"
                listing.add_argument(
                    *(["-H", flag] if key == "hypotheses" else [flag]),
                    action=_Store,
                    nargs=0 if kind.switch is not None else "?" if kind is values.STREAM else None,
                    metavar=kind.metavar,
                    help=text.replace("%", "%%"),
                    place=(group.section, key, kind),
                )
                self.known.append(flag)

    def read(self, arguments: Sequence[str]) -> list[str]:
        """Fill `sections`, and return what is no flag's."""
        if arguments and arguments[0].startswith("-"):  # then a name after --csv may be the data
            arguments = [
                f"{word}={STDOUT}" if word in ("--json", "--csv", "--latex") else word for word in arguments
            ]
        self.add_argument("operands", nargs="+").required = False
        found, rest = self.parse_known_args(arguments)
        for flag in (word.partition("=")[0] for word in rest if word.startswith("-")):
            near = [known for known in self.known if known.startswith(flag)][:1]
            near = near or get_close_matches(flag, self.known, 1)
            self.error(f"Unknown flag {flag[:100]}." + "".join(f" Did you mean {known}?" for known in near))
        after = zip(arguments, arguments[2:], strict=False)
        if rest and any(flag in ("-H", "--hypothesis") and word == rest[0] for flag, word in after):
            self.error(f"{rest[0][:100]!r} belongs to no flag. Repeat -H before each hypothesis, in quotes.")
        if rest:
            self.error(
                f"{rest[0][:100]!r} belongs to no flag. Keep the files together, put a value with spaces in "
                "quotes, and join the entries of a list with commas."
            )
        return list(found.operands or ())

    def error(self, message: str) -> NoReturn:
        stop = "" if message.endswith((".", "?")) else "."
        raise TrailwiseError(f"{message}{stop} See {self.prog} --help.")


class _Store(argparse.Action):
    def __init__(self, *arguments: Any, place: tuple[str, str, values.Kind], **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.section, self.key, self.kind = place

    def __call__(self, parser: Any, _: Any, text: Any, option_string: str | None = None) -> None:
        tables, key = parser.sections[self.section], self.key
        if self.section == "nodes" and key == "file" and key in tables[-1]:
            tables.append({})
        value = self._value(text, option_string)
        before = tables[-1].setdefault(key, value)
        if before is value:
            return
        if isinstance(before, list) and isinstance(value, list):
            before += value
        elif isinstance(before, dict) and isinstance(value, dict):
            if twice := before.keys() & value.keys():
                raise TrailwiseError(f"{option_string} has {twice.pop()!r} twice. Give each its own name.")
            before |= value
        elif before != value:
            raise TrailwiseError(f"{option_string} is given twice, as {before!r} and as {value!r}. Keep one.")

    def _value(self, text: Any, flag: str | None) -> Any:
        if self.kind.switch is not None:
            return self.kind.switch
        try:
            if text == "" and self.key != "plot_title":
                raise ValueError(text)
            return STDOUT if text is None else self.kind.read(text)
        except (ValueError, csv.Error):
            raise TrailwiseError(f"{flag} must be {self.kind.wanted}, not {text[:200]!r}.") from None
        except TrailwiseError as error:
            hint = " A file of nodes goes with --node-table." if flag == "--nodes" else ""
            raise TrailwiseError(f"{flag}: {error}{hint}") from None


def words_of(group: Group, entries: Entries, quote: Callable[[str], str] = shlex.quote) -> Iterator[str]:
    """The flags that give these entries."""
    for key, value in entries.items():
        flags = [(flag, option.kind) for flag, own, option in group.flags() if own == key]
        if switches := [flag for flag, kind in flags if kind.switch is not None and kind.switch is value]:
            yield switches[0]
        elif flags and flags[0][1].switch is None:
            flag, kind = flags[0]
            if isinstance(value, dict):
                texts = [f"{name}={_spelled(one, kind)}" for name, one in value.items()]
            else:
                repeated = kind in (values.CONDITIONS, values.EXPRESSIONS)
                texts = [_spelled(one, kind) for one in (listed(value) if repeated else [value])]
            for text in texts:
                yield f"{flag}{'=' if text.startswith('-') else ' '}{quote(text)}"


def _spelled(value: Any, kind: values.Kind) -> str:
    if isinstance(value, list):
        return ",".join(_spelled(one, kind) for one in value)
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    misread = kind.quotable and isinstance(value, str) and listed(kind.read(value)) != [value]
    return f'"{value}"' if misread else str(value)
