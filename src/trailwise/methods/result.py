"""What every result has. The output package is imported on first use, to keep start-up light."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from trailwise.core.errors import check_choice

if TYPE_CHECKING:
    from altair.typing import ChartType
    from rich.console import RenderableType

    from trailwise.output.files import PathLike


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """`verdict` is the finding in plain sentences, one a line. `settings` has every resolved default.

    An empty cell of `table` always has its reason in `notes`.
    """

    verdict: str
    table: pd.DataFrame
    settings: Mapping[str, Any]
    notes: tuple[str, ...] = ()
    files: tuple[str, ...] = field(default=(), repr=False)
    # The edges explained worst, found on demand.
    misses: Callable[[], pd.DataFrame] | None = field(default=None, repr=False)
    # How the files stood at the analysis, so that a later report gives no checksum of other data.
    _stamps: Mapping[str, tuple[int, int] | None] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_stamps", {file: _stamp(file) for file in self.files})

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """`table` and the result's other tables, by name."""
        values = {part.name: getattr(self, part.name) for part in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, pd.DataFrame)}

    @property
    def changed_files(self) -> list[str]:
        """The inputs that were edited or removed after the analysis."""
        return [file for file, stamp in self._stamps.items() if stamp is None or stamp != _stamp(file)]

    def plot(self, kind: str | None = None, *, width: int = 720, title: str | None = None) -> ChartType:
        """The result's main figure, or another `kind` of it, as an Altair chart about `width` pixels wide.

        `title=""` leaves out the title and the caption.
        """
        from trailwise.output import figures

        return figures.chart(figures.result_spec(self, kind, width, title))

    def save_plot(
        self, path: PathLike, kind: str | None = None, *, width: int = 720, title: str | None = None
    ) -> None:
        """Write `plot()` as SVG, PDF or PNG, by the path's ending."""
        from trailwise.output import figures

        figures.save(figures.result_spec(self, kind, width, title), path, self.files)

    def report(self, path: PathLike, *, title: str | None = None, edges: bool = True) -> None:
        """Write one HTML file that works offline. `edges=False` leaves out the table that names nodes."""
        from trailwise.output.report import write_report

        write_report({"": self}, path, title, edges=edges)

    def to_json(self, path: PathLike | None = None) -> str:
        """The verdict, all tables, the settings and the notes as JSON, also written to `path` if given."""
        from trailwise.output.data import json_text, result_data

        return self._written(json_text(result_data(self)), path)

    def to_csv(self, path: PathLike | None = None, *, table: str = "table") -> str:
        """One of `tables` as CSV that is safe to open in a spreadsheet, also written to `path` if given."""
        from trailwise.output.data import csv_text

        check_choice("table", table, list(self.tables))
        return self._written(csv_text(self.tables[table]), path)

    def _written(self, text: str, path: PathLike | None) -> str:
        from trailwise.output.files import check_text, write_whole

        if path is not None:  # without the byte order mark, Excel garbles accents
            check_text(path)
            write_whole(path, text if text.isascii() else "\ufeff" + text, self.files)
        return text

    def __repr__(self) -> str:
        from trailwise.output.text import result_text

        return result_text(self)

    def __rich__(self) -> RenderableType:
        from trailwise.output.text import result_view

        return result_view(self)

    def _repr_html_(self) -> str:
        from trailwise.output.report import notebook_html

        return notebook_html(self)


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
