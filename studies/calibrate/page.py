"""The study's tables, and their place in the manual."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from studies.calibrate import first_look
from studies.calibrate.claims import SIZES
from studies.calibrate.coefficients import TERMS
from studies.calibrate.endings import RATES
from studies.calibrate.figure import DRAWN, figure
from studies.calibrate.history import VERBS
from studies.calibrate.targets import TARGETS
from trailwise.output import figures

PAGE = Path(__file__).parents[2] / "docs" / "calibration.md"

_RATES = ["favoured", "coverage", "of the share", "given", "tested", "declared", "withheld", *SIZES, *TERMS]
_FORMATS = dict.fromkeys([*_RATES, *RATES], "{:.1%}") | dict.fromkeys(["bias", "unguarded"], "{:+z.3f}")
_FORMATS |= dict.fromkeys([*VERBS, *first_look.RATES, "of the half-life"], "{:.1%}")
_FORMATS |= {"hidden": "{:.0%}", "share": "{:g}", "steps a node": "{:.1f}", "nodes": "{:,}"}


def markdown(table):
    def cell(column, value):
        if isinstance(value, np.ndarray):
            return ", ".join(f"{x:z.3f}" for x in value)
        if isinstance(value, str) or pd.isna(value):
            return value if isinstance(value, str) else ""
        return _FORMATS.get(column, "{:.3f}").format(value)

    table = table.drop(columns="points", errors="ignore")
    rows = [[name.capitalize() for name in table], ["---"] * table.shape[1]]
    rows += [[cell(*item) for item in row.items()] for row in table.to_dict("records")]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def summary(tables):
    """A row for each target that these tables speak to."""
    return pd.DataFrame([target.row(tables[target.table]) for target in TARGETS if target.table in tables])


def write(tables):
    """Replace these tables and their rows of the summary. The others stay."""
    text = PAGE.read_text(encoding="utf-8")
    lines = [*_parts(text, "summary")[1].strip().splitlines(), *markdown(summary(tables)).splitlines()[2:]]
    rows = {line.split(" | ")[0]: line for line in lines[2:]}
    merged = [*lines[:2], *filter(None, (rows.get(f"| {target.measure}") for target in TARGETS))]
    blocks = {"summary": "\n".join(merged)} | {name: markdown(table) for name, table in tables.items()}
    for name, block in blocks.items():
        before, _, after = _parts(text, name)
        text = f"{before}<!-- {name} -->\n{block}\n<!-- end of {name} -->{after}"
    PAGE.write_text(text, encoding="utf-8")
    if tables.keys() >= set(DRAWN):
        figures.save(figure(tables).to_dict(), PAGE.with_suffix(".svg"))


def _parts(text, name):
    return re.split(f"<!-- (?:end of )?{name} -->", text)
