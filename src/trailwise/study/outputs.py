"""What a study writes: checked before anything is computed, and then from one result or several."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import pandas as pd

from trailwise.core.errors import TrailwiseError, check_choice, check_whole
from trailwise.methods.inputs import free_name
from trailwise.methods.result import Result
from trailwise.output.data import FORMAT, json_text, result_data
from trailwise.output.files import PathLike, check_output, check_text, write_whole
from trailwise.study.options import METHODS
from trailwise.study.study import Entries

STDOUT = "-"
FILES = ("json", "csv", "plot", "report")
LACKS = {"preview": ("plot", "report"), "inspect": ("report",)}


@dataclass(frozen=True)
class Task:
    """One analysis of one network, or of all. `heading` is empty if the study can have no other."""

    analysis: str
    method: str
    network: str
    heading: str


@dataclass(frozen=True)
class Output:
    """The output keys of one section, and the tasks that they are for."""

    entries: Entries
    tasks: Sequence[Task]

    def of(self, key: str) -> list[Task]:
        return [task for task in self.tasks if key not in LACKS.get(task.method, ())]

    def figures(self) -> dict[str, Task]:
        """Several figures get a file each, with their heading after the name."""
        path = Path(self.entries["plot"])
        found: dict[str, Task] = {}
        for task in self.of("plot"):
            own = task.heading if len({task.analysis for task in self.tasks}) > 1 else task.network
            suffix = re.sub(r"[^\w.]+", "-", f"-{own}")[:100].rstrip("-") if own else ""
            taken = {Path(file).stem.casefold(): None for file in found}
            stem = path.stem + suffix
            stem += free_name(stem.casefold(), taken).removeprefix(stem.casefold()).replace(" #", "-")
            found[str(path.with_stem(stem))] = task
        return found

    def paths(self) -> Iterator[str]:
        for key in FILES:
            if key in self.entries:
                yield from self.figures() if key == "plot" else [self.entries[key]]

    def check(self) -> None:
        entries = self.entries
        for key in entries:
            if (owner := "report" if key == "title" else key.partition("_")[0]) not in entries:
                raise TrailwiseError(f"{key}= has no effect without {owner}=. Add that, or leave it out.")
        for key in {"plot", "report"} & entries.keys():
            if not self.of(key):
                raise TrailwiseError(f"{self.tasks[0].method} has no {key}. Leave it out.")
            if entries[key] == STDOUT:
                raise TrailwiseError(f"A {key} does not go to standard output. Give it a file name.")
        for task in self.tasks if "csv_table" in entries else ():
            tables = [
                part.name for part in fields(METHODS[task.method].result) if part.type == "pd.DataFrame"
            ]
            check_choice(f"table of {task.method}", entries["csv_table"], tables)
        for key in {"json", "csv"} & entries.keys():
            check_text(entries[key])
        if "report" in entries:
            from trailwise.output.figures import check_drawing

            check_drawing()
        if "plot" in entries:
            from trailwise.output.figures import KINDS, check_figure

            check_figure(entries["plot"])
            check_whole("plot_width", entries.get("plot_width", 720), 300, 3000)
            for task in self.of("plot") if "plot_kind" in entries else ():
                kinds = KINDS.get(METHODS[task.method].result, ["flows", "matrix"])
                check_choice(f"figure of {task.method}", entries["plot_kind"], list(kinds))

    def write(self, results: dict[Task, Result], inputs: Sequence[PathLike]) -> None:
        entries = self.entries
        if "json" in entries:
            _emit(entries["json"], self._json(results), inputs)
        if "csv" in entries:
            table, path = self._table(results), entries["csv"]
            whole = replace(results[self.tasks[0]], table=table)
            _emit(path, whole.to_csv(), inputs) if path == STDOUT else whole.to_csv(path)
        if "plot" in entries:
            style = {key[5:]: entries[key] for key in entries if key.startswith("plot_")}
            for path, task in self.figures().items():
                results[task].save_plot(path, **style)
        if "report" in entries:
            from trailwise.output.report import write_report

            sections = {task.heading: results[task] for task in self.of("report")}
            write_report(
                sections, entries["report"], entries.get("title"), edges=entries.get("report_edges", True)
            )

    def _json(self, results: dict[Task, Result]) -> str:
        if len(self.tasks) == 1 and not self.tasks[0].network:
            return results[self.tasks[0]].to_json()
        several = [
            {"analysis": t.analysis, "network": t.network or None, **result_data(results[t])}
            for t in self.tasks
        ]
        return json_text({"format": FORMAT, "results": several})

    def _table(self, results: dict[Task, Result]) -> pd.DataFrame:
        tables = []
        for task in self.tasks:
            table = results[task].tables[self.entries.get("csv_table", "table")]
            keys = {"analysis": task.analysis} if len({task.analysis for task in self.tasks}) > 1 else {}
            keys |= {"network": task.network} if task.network else {}
            tables.append(table.assign(**keys)[[*keys, *(name for name in table if name not in keys)]])
        return pd.concat(tables, ignore_index=True)


def check_outputs(outputs: Sequence[Output], others: Sequence[str], inputs: Sequence[PathLike]) -> None:
    """`others` are files that the caller will write."""
    for output in outputs:
        output.check()
    paths = [*(path for output in outputs for path in output.paths()), *others]
    if paths.count(STDOUT) > 1:
        raise TrailwiseError("Only one output can go to standard output. Give the other a file name.")
    taken = set()
    for path in paths:
        if path != STDOUT:
            if (target := check_output(path, inputs)) in taken:
                raise TrailwiseError(f"Two outputs are both {path!r}. Give each its own name.")
            taken.add(target)


def _emit(path: str, text: str, inputs: Sequence[PathLike]) -> None:
    if path == STDOUT:
        sys.stdout.write(text)
    else:
        write_whole(path, text, inputs)
