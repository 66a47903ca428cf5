"""Results for other programs: JSON and CSV."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from trailwise.methods.fit.result import Fit
from trailwise.methods.result import Result
from trailwise.output.files import PathLike, check_text, write_whole

FORMAT = 1

# A spreadsheet may also start a cell after a semicolon or a tab, depending on its locale.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def result_data(result: Result) -> dict[str, Any]:
    """Everything that a result has found, in JSON's types."""
    found = {field.name: getattr(result, field.name) for field in fields(result) if field.repr}
    if isinstance(result, Fit):  # for its figure; the residuals name nodes, and so must be asked for
        found["decay"] = result.decay
    return {"format": FORMAT, "method": result.settings.get("method"), **plain(found)}


def json_text(data: Any) -> str:
    return json.dumps(plain(data), indent=2, allow_nan=False) + "\n"


def plain(value: Any) -> Any:
    """A table becomes a list of rows, a missing value null, and an infinity "Infinity" or "-Infinity"."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        return None if math.isnan(value) else float(value)
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, Result):
        return result_data(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return plain(value.tolist())
    return None if value is pd.NA or value is pd.NaT else str(value)


def csv_text(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it. Numbers are exact."""
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = frame[name].astype(object).map(_inert, na_action="ignore")
    return safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def export(text: str, path: PathLike | None, inputs: Iterable[PathLike], for_excel: bool = False) -> str:
    """The text, which is also written to `path` if there is one."""
    if path is not None:  # without the byte order mark, Excel garbles accents
        check_text(path)
        write_whole(path, "\ufeff" + text if for_excel and not text.isascii() else text, inputs)
    return text


def _inert(value: object) -> str:
    text = str(value).replace("\r\n", "\n").replace("\r", "\n")
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)
