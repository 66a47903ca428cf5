"""The study's tables, set against its targets, and their place in the manual."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from studies.calibrate import first_look
from studies.calibrate.checks import LEANS
from studies.calibrate.claims import SIZES
from studies.calibrate.coefficients import TERMS
from studies.calibrate.endings import RATES
from studies.calibrate.figure import figure
from studies.calibrate.history import VERBS
from trailwise.output import figures

PAGE = Path(__file__).parents[2] / "docs" / "calibration.md"
NEARLY = 0.1  # within this of none or all of the steps favoured, intervals may cover more than 98%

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
    """A row for each target: the worst figure, and how many settings meet it."""
    main, misfits = tables["intervals"], np.array(tables["misfit"]["misfit"].tolist())
    inner = main[main["favoured"].between(NEARLY, 1 - NEARLY)]
    thin = tables["thin"].query("`steps a node` < 1")
    mixtures = tables["mixtures"].query("data == '2,500 trails'")
    covered, declared = (tables[name][TERMS].stack() for name in ("coefficients", "equal coefficients"))
    remembered = tables["history"][["coverage", "of the half-life"]].stack().dropna()
    middle, rises = misfits[:, LEANS.index(0)], np.diff(misfits) * np.sign(np.add(LEANS[1:], LEANS[:-1]))

    def at_most(measure, values, bound, form="{:.3f}"):
        met = ~(values > bound)  # a value that is withheld is not wrong
        worst = "all withheld" if pd.isna(values).all() else form.format(np.nanmax(values))
        return measure, f"at most {_short(form, bound)}", worst, met

    def at_least(measure, values, bound, form="{:.1%}"):
        return measure, f"at least {_short(form, bound)}", form.format(values.min()), values >= bound

    rows = [
        at_most("Bias of adherence", main["bias"].abs(), 0.02),
        at_most("Its spread over networks, as a part of the score's", tables["spread"]["ratio"], 0.1),
        at_least("Coverage of 95% intervals", main["coverage"], 0.93),
        at_most("The same, unless nearly all or no steps are favoured", inner["coverage"], 0.98, "{:.1%}"),
        at_most(
            "Differences declared under one behaviour", tables["false alarms"]["declared"], 0.06, "{:.1%}"
        ),
        at_most("Bias with fewer steps than nodes, unless withheld", thin["bias"].abs(), 0.02),
        at_most("Bias with missing attributes", tables["missing"]["bias"].abs(), 0.02),
        at_least("Share 0.5 told from 0.6", tables["power"]["declared"], 0.9),
        at_most("Misfit of `uniform()` to uniform walkers", np.abs(middle), 0.01),
        at_least("Its rise with each move to either side", rises.min(axis=1), 0.01, "{:.3f}"),
        at_most("False claims of a verdict", tables["false claims"][list(SIZES)].stack(), 0.06, "{:.1%}"),
        at_most(
            "The same, where it is adjusted", tables["false verdicts"][list(SIZES)].stack(), 0.06, "{:.1%}"
        ),
        at_most("The same, of a trend", tables["false courses"][list(SIZES)].stack(), 0.06, "{:.1%}"),
        at_most("Error of `explain` at 20,000 steps", mixtures["error"], 0.03),
        at_least("Coverage of `fit`'s intervals", covered, 0.93),
        at_most("The same", covered, 0.98, "{:.1%}"),
        at_most("Differences declared between equal coefficients", declared, 0.06, "{:.1%}"),
        at_least("Coverage of history and its half-life", remembered, 0.93),
        at_most("The same", remembered, 0.98, "{:.1%}"),
        at_most(
            "False claims that the past counts", tables["false returning"][VERBS].stack(), 0.06, "{:.1%}"
        ),
        at_most(
            "False discoveries of `differences`",
            tables["false discoveries"]["false discoveries"],
            0.05,
            "{:.1%}",
        ),
        at_least("A rise in exits from 20% to 30% found", tables["rises in exits"]["found"], 0.9),
        at_most("Claims of `analyze` on noise", tables["first looks at noise"]["any claim"], 0.06, "{:.1%}"),
    ]
    return pd.DataFrame(
        [(*row, f"{met.sum()} of {len(met)}" + ", **missed**" * (not met.all())) for *row, met in rows],
        columns=["measure", "target", "worst", "settings that meet it"],
    )


def write(tables):
    text = PAGE.read_text(encoding="utf-8")
    for name, table in {"summary": summary(tables), **tables}.items():
        before, _, after = re.split(f"<!-- (?:end of )?{name} -->", text)
        text = f"{before}<!-- {name} -->\n{markdown(table)}\n<!-- end of {name} -->{after}"
    PAGE.write_text(text, encoding="utf-8")
    figures.save(figure(tables).to_dict(), PAGE.with_suffix(".svg"))


def _short(form, bound):
    return f"{bound:.0%}" if "%" in form else f"{bound:g}"
