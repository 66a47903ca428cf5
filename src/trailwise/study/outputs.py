"""What a study writes: checked before anything is computed, and then from one result or several."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from trailwise.core.errors import TrailwiseError, check_choice
from trailwise.methods.inputs import free_name
from trailwise.methods.result import Result
from trailwise.output.data import FORMAT, csv_text, export, json_text, result_data
from trailwise.output.files import PathLike, check_output, check_text
from trailwise.study.options import METHODS
from trailwise.study.study import Entries

STDOUT = "-"
TEXTS = ("json", "csv", "latex")  # which may go to standard output
FILES = (*TEXTS, "plot", "report")
UNSUPPORTED = {"preview": ("plot", "report"), "inspect": ("report",)}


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

    def tasks_with(self, key: str) -> list[Task]:
        return [task for task in self.tasks if key not in UNSUPPORTED.get(task.method, ())]

    def figures(self) -> dict[str, Task]:
        """Several figures get a file each, with their heading after the name."""
        path = Path(self.entries["plot"])
        if not path.name:
            raise TrailwiseError(f"plot is the folder {str(path)!r}. Add a file name.")
        found: dict[str, Task] = {}
        for task in self.tasks_with("plot"):
            own = task.heading if len({task.analysis for task in self.tasks}) > 1 else task.network
            suffix = re.sub(r"[^\w.]+", "-", f"-{own}")[:100].rstrip("-") if own else ""
            taken = {Path(file).stem.casefold(): None for file in found}
            stem = path.stem + suffix
            stem += free_name(stem.casefold(), taken).removeprefix(stem.casefold()).replace(" #", "-")
            found[str(path.with_stem(stem))] = task
        return found

    def paths(self) -> Iterator[tuple[str, str]]:
        """Each file, after its key."""
        for key in FILES:
            if key in self.entries:
                yield from (
                    (key, path) for path in (self.figures() if key == "plot" else [self.entries[key]])
                )

    def check(self) -> None:
        entries = self.entries
        for key in entries:
            if (owner := "report" if key == "title" else key.partition("_")[0]) not in entries:
                raise TrailwiseError(f"{key}= has no effect without {owner}=. Add that, or leave it out.")
        for key in {"plot", "report"} & entries.keys():
            if not self.tasks_with(key):
                raise TrailwiseError(f"{self.tasks[0].method} has no {key}. Leave it out.")
            if entries[key] == STDOUT:
                raise TrailwiseError(f"A {key} does not go to standard output. Give it a file name.")
        for key in {"csv_table", "latex_table"} & entries.keys():
            for task in self.tasks:
                check_choice(f"table of {task.method}", entries[key], METHODS[task.method].tables)
        for key in entries.keys() & TEXTS:
            check_text(entries[key])
        if entries.keys() & {"plot", "report"}:
            self._check_figures()

    def _check_figures(self) -> None:
        from trailwise.output import figures

        figures.check_drawing()
        if "plot" in self.entries:
            figures.check_figure(self.entries["plot"])
        if "plot_width" in self.entries:
            figures.check_width(self.entries["plot_width"], "plot_width")
        if "plot_kind" in self.entries:
            for task in self.tasks_with("plot"):
                kinds = figures.KINDS.get(task.method, figures.NETWORK_KINDS)
                check_choice(f"figure of {task.method}", self.entries["plot_kind"], list(kinds))

    def write(self, results: dict[Task, Result], inputs: Sequence[PathLike]) -> None:
        entries = self.entries
        if "json" in entries:
            _emit(entries["json"], self._json(results), inputs)
        if "csv" in entries:
            _emit(entries["csv"], csv_text(self._table(results)), inputs, for_excel=True)
        if "latex" in entries:
            from trailwise.output.latex import latex_text

            tables = [
                latex_text(results[task], entries.get("latex_table"), task.heading) for task in self.tasks
            ]
            _emit(entries["latex"], "\\bigskip\n".join(tables), inputs)
        if "plot" in entries:
            style = {key.removeprefix("plot_"): entries[key] for key in entries if key.startswith("plot_")}
            for path, task in self.figures().items():
                results[task].save_plot(path, **style)
        if "report" in entries:
            from trailwise.output.report import write_report

            sections = {task.heading: results[task] for task in self.tasks_with("report")}
            edges = entries.get("report_edges", True)
            write_report(sections, entries["report"], entries.get("title"), edges=edges)

    def _json(self, results: dict[Task, Result]) -> str:
        if len(self.tasks) == 1 and not self.tasks[0].network:
            return results[self.tasks[0]].to_json()
        several = [
            {"analysis": t.analysis, "network": t.network or None, **result_data(results[t])}
            for t in self.tasks
        ]
        return json_text({"format": FORMAT, "results": several})

    def _table(self, results: dict[Task, Result]) -> pd.DataFrame:
        tables: list[pd.DataFrame] = []
        for task in self.tasks:
            table = getattr(results[task], self.entries.get("csv_table", "table"))
            keys = {"analysis": task.analysis} if len({task.analysis for task in self.tasks}) > 1 else {}
            if task.network:
                keys["network"] = task.network
            tables.append(table.assign(**keys)[[*keys, *(name for name in table if name not in keys)]])
        return pd.concat(tables, ignore_index=True)


def check_outputs(outputs: Sequence[Output], others: Sequence[str], inputs: Sequence[PathLike]) -> None:
    """`others` are files that the caller will write."""
    for output in outputs:
        output.check()
    paths = [*(path for output in outputs for _, path in output.paths()), *others]
    if paths.count(STDOUT) > 1:
        raise TrailwiseError("Only one output can go to standard output. Give the other a file name.")
    taken = set()
    for path in paths:
        if path != STDOUT:
            if (target := check_output(path, inputs)) in taken:
                raise TrailwiseError(f"Two outputs are both {path!r}. Give each its own name.")
            taken.add(target)


def _emit(path: str, text: str, inputs: Sequence[PathLike], for_excel: bool = False) -> None:
    if path == STDOUT:
        sys.stdout.write(text)
    else:
        export(text, path, inputs, for_excel)
