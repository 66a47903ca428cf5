"""What every result has. The output package is imported on first use, to keep start-up light."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import pandas as pd

from trailwise.core.errors import TrailwiseError, check_choice
from trailwise.core.interface import Public
from trailwise.core.notes import Note
from trailwise.methods.basis import Size

if TYPE_CHECKING:
    from altair.typing import ChartType
    from rich.console import RenderableType

    from trailwise.output.files import PathLike


FIGURE_WIDTH = 720
FigureKind = Literal[
    "evidence",
    "bayes_factor",
    "ranking",
    "both",
    "score",
    "adherence",
    "share",
    "shares",
    "map",
    "quality",
    "effects",
    "decay",
    "bits",
    "differences",
    "exits",
]
TableName = Literal["table", "summary", "runs", "pairs", "terms", "history", "residuals", "decay"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Public):
    """What every verb returns. Printing it shows the verdict, the main table and the notes.

    Attributes
    ----------
    verdict : str
        The finding in plain sentences, one a line.
    basis : str
        One line on the steps, the nodes, the units and what was allowed for.
    table : pandas.DataFrame
        The numbers. An empty cell always has its reason in `notes`.
    settings : dict
        Every option, with its default resolved, and the version of trailwise.
    notes : tuple of str
        What was dropped, merged, unmatched or withheld. Those that change the reading come first.
    sizes : list of dict
        For each `network`: its `definition`, and its numbers of `steps`, `nodes` and `units`.
    note_tables : dict
        For a note whose numbers differ by network or hypothesis, by its place in `notes` as text: their rows.

    Examples
    --------
    >>> result = tw.rank(tw.read_paths([list("abcab")]), "uniform()")
    >>> result.settings["method"]
    'rank'
    """

    _interface: ClassVar[tuple[str, ...]] = ("verdict", "basis", "table", "settings", "notes", "tables")
    _interface += ("sizes", "note_tables")
    _interface += ("plot", "save_plot", "report", "to_json", "to_csv", "to_latex")
    lazy_tables: ClassVar[tuple[str, ...]] = ()  # properties, which `tables` leaves out as they take time
    printed_rows: ClassVar[int] = 200

    verdict: str
    basis: str = ""
    table: pd.DataFrame
    settings: Mapping[str, Any]
    notes: tuple[str, ...] = ()
    routine_notes: int = 0  # so many of the last notes do not change the reading
    note_tables: Mapping[str, list[dict[str, str]]] = field(default_factory=dict)
    sizes: Sequence[Size] = ()
    files: tuple[str, ...] = field(default=(), repr=False)
    # Finds the edges with the most steps beyond those expected. Only the report needs them.
    worst_residuals: Callable[[], pd.DataFrame] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        """Put the notes in order, unless they are plain text, as those of a stored result are."""
        given = [note for note in dict.fromkeys(self.notes) if isinstance(note, Note)]
        if not given or len(given) < len(set(self.notes)):
            return
        notes = tuple(sorted(given, key=lambda note: note.is_routine))
        tables = {str(place): note.table for place, note in enumerate(notes) if note.table}
        routine = sum(note.is_routine for note in notes)
        vars(self).update(notes=notes, routine_notes=routine, note_tables=tables)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """`table` and the result's other tables, by name.

        Examples
        --------
        >>> result = tw.rank(tw.read_paths([list("abcab")]), "uniform()")
        >>> list(result.tables)
        ['table', 'summary']
        """
        values = {part.name: getattr(self, part.name) for part in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, pd.DataFrame)}

    def plot(
        self, kind: FigureKind | None = None, *, width: int = FIGURE_WIDTH, title: str | None = None
    ) -> ChartType:
        """Draw the result.

        Parameters
        ----------
        kind : str, optional
            The first of each verb's is its default. `rank` has "both", "evidence", "bayes_factor" and
            "ranking"; `compare` has "both", "share", "adherence" and "score"; `adherence` has the first three
            of those; `fit` has "effects", "decay" and "map"; and the others have one figure each.
        width : int, default 720
            In pixels, from 200 to 10,000. The height follows the content.
        title : str, optional
            Replaces the title. "" leaves out the title and the caption.

        Returns
        -------
        altair.TopLevelMixin
            A chart, which a notebook shows.

        Notes
        -----
        The "evidence" of `rank` is drawn against k, with chance dashed and the winner in bold; "bayes_factor"
        is the same less chance, and "ranking" is the summary. The "decay" of `fit` has up to 24 panels, and
        its "map" shows the 20 largest residuals of one network, solid if q is below 0.05. `differences` shows
        its first 15 rows.

        A reference is dashed or hollow, and an arrowhead marks an interval that runs past the axis. The
        colours are Okabe and Ito's, for colour-blind readers. Below a width of 560, panels stand above each
        other. A figure holds 40 curves or 90 rows, and its caption says when there are more. A larger
        comparison of several hypotheses becomes a heat map, of up to 60 by 60.

        Examples
        --------
        >>> result = tw.rank(tw.read_paths([list("abcab")]), "uniform()")
        >>> result.plot("ranking", title="Chance").to_dict()["title"]["text"]
        ['Chance']
        """
        from trailwise.output import figures

        return figures.chart(figures.result_spec(self, kind, width, title))

    def save_plot(
        self,
        path: PathLike,
        kind: FigureKind | None = None,
        *,
        width: int = FIGURE_WIDTH,
        title: str | None = None,
    ) -> None:
        """Write `plot()` to a file.

        Parameters
        ----------
        path : str or path
            Its ending chooses the format: .svg, .pdf or .png.
        kind : str, optional
            The first of each verb's is its default. `rank` has "both", "evidence", "bayes_factor" and
            "ranking"; `compare` has "both", "share", "adherence" and "score"; `adherence` has the first three
            of those; `fit` has "effects", "decay" and "map"; and the others have one figure each.
        width : int, default 720
            In pixels, from 200 to 10,000. The height follows the content.
        title : str, optional
            Replaces the title. "" leaves out the title and the caption.

        Notes
        -----
        PNG has 216 dots an inch. PDF and PNG use the fonts of your machine, so a script such as Chinese needs
        one installed. Saving a figure or a report reserves virtual memory that it does not use, and is
        refused under a `ulimit -v` below 96 GB.

        Examples
        --------
        >>> result = tw.rank(tw.read_paths([list("abcab")]), "uniform()")
        >>> result.save_plot("evidence.svg", width=400)
        """
        from trailwise.output import figures

        figures.save(figures.result_spec(self, kind, width, title), path, self.files)

    def report(self, path: PathLike, *, title: str | None = None, edges: bool = True) -> None:
        """Write one HTML page that works offline, with the figures, the tables and a methods paragraph.

        Parameters
        ----------
        path : str or path
            The file to write.
        title : str, optional
            By default the question that the verb answers.
        edges : bool, default True
            Whether to list and map the edges that are explained worst, which names nodes.

        Notes
        -----
        Tables hold up to 1,000 rows, and sort by any column except on a phone. An input that has changed
        since it was read gets no checksum. As in all output, control characters in labels are spelled out.

        Examples
        --------
        >>> result = tw.rank(tw.read_paths([list("abcab")]), "uniform()")
        >>> result.report("ranking.html", edges=False)
        """
        from trailwise.output.report import write_report

        write_report({"": self}, path, title, edges=edges)

    def to_json(self, path: PathLike | None = None) -> str:
        """The verdict, all tables, the settings and the notes as JSON.

        Parameters
        ----------
        path : str or path, optional
            A file to write it to as well.

        Returns
        -------
        str
            A table is a list of rows, a missing value is null, and infinity is "Infinity".

        Notes
        -----
        The keys are `format`, which is 1, `method`, and the result's attributes by their names. `exits` and
        `differences` add `node_names`: by label, the names of the nodes in the table's first 1,000 rows. A
        table without rows is loaded without columns.

        Examples
        --------
        >>> import json
        >>> result = tw.rank(tw.read_paths([list("abcab")]), "uniform()")
        >>> json.loads(result.to_json())["summary"][0]["hypothesis"]
        'uniform()'
        """
        from trailwise.output import data

        return data.export(data.json_text(data.result_data(self)), path, self.files)

    def to_csv(self, path: PathLike | None = None, *, table: TableName = "table") -> str:
        """One table as CSV.

        Parameters
        ----------
        path : str or path, optional
            A file to write it to as well.
        table : {"table", "summary", "runs", "pairs", "terms", "history", "residuals", "decay"}
            `rank` has a "summary", `compare` has "runs" and "pairs", and `fit` has the last four.

        Returns
        -------
        str
            Numbers keep every digit. Text that a spreadsheet would run as a formula gets an apostrophe.

        Notes
        -----
        A missing value is an empty cell, and infinity is `inf`. A file with characters beyond ASCII starts
        with a byte order mark, for Excel. Like JSON, it keeps the columns' order and the nodes' labels.

        Examples
        --------
        >>> result = tw.rank(tw.read_paths([list("abcab")]), "uniform()")
        >>> result.to_csv(table="summary").split(",")[:2]
        ['rank', 'hypothesis']
        """
        from trailwise.output import data

        check_choice("table", table, [*self.tables, *self.lazy_tables])
        return data.export(data.csv_text(getattr(self, table)), path, self.files, for_excel=True)

    def to_latex(self, path: PathLike | None = None, *, table: TableName | None = None) -> str:
        r"""One table for a paper, rounded and ordered as when the result is printed.

        Parameters
        ----------
        path : str or path, optional
            A file to write it to as well.
        table : str, optional
            Any that `to_csv` takes. By default the one that is printed.

        Returns
        -------
        str
            A `tabular` for the package booktabs, with all text escaped. A table that is too wide or too long
            for a page is divided into several, with up to 200 rows in all.

        Notes
        -----
        A table that is too wide or too long for a page becomes several. Rows after the first 200 are left
        out, and a line says so. Long labels wrap, and are cut after about eight lines. pdfLaTeX has no font
        for letters such as Chinese or Cyrillic, so it prints their code points. Under XeLaTeX and LuaLaTeX
        the same file gives the letters, which your font must have.

        Examples
        --------
        >>> result = tw.rank(tw.read_paths([list("abcab")]), {"R&D": "uniform()"})
        >>> print(result.to_latex().split("\\midrule")[1].strip()[:8])
        1 & R\&D
        """
        from trailwise.output import data, latex

        return data.export(latex.latex_text(self, table), path, self.files)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has no network: the residuals become a table, and the notes plain text."""
        notes, routine, residuals = self.notes, self.routine_notes, None
        try:
            residuals = self.worst_residuals and self.worst_residuals().copy
        except TrailwiseError as error:  # as when a Spark session has stopped
            notes, routine = (*notes, Note("residuals_lost", reason=str(error))), routine + 1
        stored = {"notes": tuple(map(str, notes)), "routine_notes": routine, "worst_residuals": residuals}
        return vars(self) | stored

    def __repr__(self) -> str:
        from trailwise.output.text import result_text

        return result_text(self)

    def __rich__(self) -> RenderableType:
        from trailwise.output.text import result_view

        return result_view(self)

    def _repr_html_(self) -> str:
        from trailwise.output.report import notebook_html

        return notebook_html(self)
