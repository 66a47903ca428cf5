"""Results, read back from their JSON."""

from __future__ import annotations

import json
from dataclasses import MISSING, fields
from typing import Any

import pandas as pd

from trailwise.core.arguments import checked
from trailwise.core.errors import TrailwiseError, check_choice
from trailwise.io.files import one_file, opened, parsing
from trailwise.methods.result import Result
from trailwise.output.cells import LABELS
from trailwise.output.data import FORMAT
from trailwise.output.files import PathLike
from trailwise.study.options import METHODS
from trailwise.study.run import heading

_INFINITE = ("Infinity", "-Infinity")


@checked
def load(path: PathLike) -> Result | dict[str, Result]:
    """Read what `to_json` or the command's `--json` wrote, ready to print, draw and report.

    Nothing in the file is run as code. JSON does not have the inputs' checksums or the edges that are
    explained worst, so a report leaves those out. Nor does it have the model of a fit, which a pickle keeps.

    Parameters
    ----------
    path : str or path
        The JSON file.

    Returns
    -------
    Result or dict of Result
        Several results are named as `run_study` names them.

    Examples
    --------
    >>> _ = tw.rank(tw.read_paths([list("abcab")]), "uniform()").to_json("ranking.json")
    >>> tw.load("ranking.json").summary["hypothesis"].tolist()
    ['uniform()']
    """
    file = one_file(path, "A result")
    with opened(file) as stream, parsing(file, ValueError, RecursionError):
        data = json.load(stream)
    try:
        if data["format"] != FORMAT:
            raise TrailwiseError(
                f"{file.name!r} has format {data['format']!r}, not {FORMAT}. Upgrade trailwise."
            )
        if "results" not in data:
            return _result(data)
        return {heading(one["analysis"], one["network"]): _result(one) for one in data["results"]}
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise TrailwiseError(
            f"{file.name!r} is no result of trailwise ({error!r}). Give a file that to_json wrote."
        ) from None


def _result(data: dict[str, Any]) -> Result:
    check_choice("method", data["method"], list(METHODS))
    method = METHODS[data["method"]]
    values: dict[str, Any] = {}
    for field in fields(method.result):
        if field.name in data:
            value = data[field.name]
            values[field.name] = _table(value) if field.name in method.tables else value
        elif not field.repr and field.default is MISSING:  # JSON never has it
            values[field.name] = None
    values["notes"] = tuple(data["notes"])
    values["settings"] = {
        key: _numbers(value) if key == "k" else value for key, value in data["settings"].items()
    }
    if "decay" in data:
        values["deferred"] = {"decay": _table(data["decay"]).copy}
    if "parts" in values:
        values["parts"] = {name: _result(part) for name, part in values["parts"].items()}
    if "order" in values:
        values["order"] = list(map(tuple, values["order"]))
    return method.result(**values)


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    columns: dict[str, Any] = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    for name, cells in columns.items():
        if _whole_with_gaps(cells):
            columns[name] = pd.array(cells, "Int64")
        elif name in LABELS:  # a split by several columns names its parts by tuples
            columns[name] = [tuple(cell) if isinstance(cell, list) else cell for cell in cells]
        elif all(cell is None or type(cell) in (int, float) for cell in _numbers(cells)):
            columns[name] = pd.to_numeric(_numbers(cells))
    return pd.DataFrame(columns)


def _whole_with_gaps(cells: list[Any]) -> bool:
    return set(map(type, cells)) == {int, type(None)}


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_numbers, value))
    return float(value) if value in _INFINITE else value
