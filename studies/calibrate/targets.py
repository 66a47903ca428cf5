"""What each table of the study has to show."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from studies.calibrate.checks import LEANS
from studies.calibrate.claims import SIZES
from studies.calibrate.coefficients import TERMS
from studies.calibrate.history import VERBS

NEARLY = 0.1  # within this of none or all of the steps favoured, intervals may cover more than 98%
RATE, AMOUNT = "{:.1%}", "{:.3f}"


@dataclass(frozen=True)
class Target:
    measure: str
    table: str
    values: Callable
    at_most: float | None = None
    at_least: float | None = None
    form: str = RATE

    def row(self, table):
        """The target, the worst figure, and how many settings meet it. What is withheld is not wrong."""
        values = np.ravel(self.values(table)).astype(float)
        upper = self.at_least is None
        bound = self.at_most if upper else self.at_least
        met = ~(values > bound if upper else values < bound)
        worst = np.nanmax if upper else np.nanmin
        return {
            "measure": self.measure,
            "target": ("at most " if upper else "at least ")
            + format(bound, ".0%" if "%" in self.form else "g"),
            "worst": "all withheld" if pd.isna(values).all() else self.form.format(worst(values)),
            "settings that meet it": f"{met.sum()} of {len(met)}" + ", **missed**" * (not met.all()),
        }


def _columns(*names):
    return lambda table: table[list(names)].stack().dropna()


def _bias(table):
    return table["bias"].abs()


def _inner_coverage(table):
    return table["coverage"][table["favoured"].between(NEARLY, 1 - NEARLY)]


def _misfit_of_uniform(table):
    return np.abs(np.array(table["misfit"].tolist())[:, LEANS.index(0)])


def _least_rise(table):
    return (np.diff(table["misfit"].tolist()) * np.sign(np.add(LEANS[1:], LEANS[:-1]))).min(axis=1)


def _thin_bias(table):
    return _bias(table.query("`steps a node` < 1"))


def _mixture_error(table):
    return table.query("data == '2,500 trails'")["error"]


_COVERAGE, _DECLARED, _BY_SIZE = _columns("coverage"), _columns("declared"), _columns(*SIZES)
_REMEMBERED = _columns("coverage", "of the half-life")
TARGETS = [
    Target("Bias of adherence", "intervals", _bias, 0.02, form=AMOUNT),
    Target(
        "Its spread over networks, as a part of the score's", "spread", _columns("ratio"), 0.1, form=AMOUNT
    ),
    Target("Coverage of 95% intervals", "intervals", _COVERAGE, at_least=0.93),
    Target("The same, unless nearly all or no steps are favoured", "intervals", _inner_coverage, 0.98),
    Target("Differences declared under one behaviour", "false alarms", _DECLARED, 0.06),
    Target("Bias with fewer steps than nodes, unless withheld", "thin", _thin_bias, 0.02, form=AMOUNT),
    Target("Bias with missing attributes", "missing", _bias, 0.02, form=AMOUNT),
    Target("Share 0.5 told from 0.6", "power", _DECLARED, at_least=0.9),
    Target("Misfit of `uniform()` to uniform walkers", "misfit", _misfit_of_uniform, 0.01, form=AMOUNT),
    Target("Its rise with each move to either side", "misfit", _least_rise, at_least=0.01, form=AMOUNT),
    Target("False claims of a verdict", "false claims", _BY_SIZE, 0.06),
    Target("The same, where it is adjusted", "false verdicts", _BY_SIZE, 0.06),
    Target("The same, of a trend", "false courses", _BY_SIZE, 0.06),
    Target("Error of `explain` at 20,000 steps", "mixtures", _mixture_error, 0.03, form=AMOUNT),
    Target("Coverage of `fit`'s intervals", "coefficients", _columns(*TERMS), at_least=0.93),
    Target("Coverage of `fit`'s intervals, at the highest", "coefficients", _columns(*TERMS), 0.98),
    Target("Differences declared between equal coefficients", "equal coefficients", _columns(*TERMS), 0.06),
    Target("Coverage of history and its half-life", "history", _REMEMBERED, at_least=0.93),
    Target("Coverage of history, at the highest", "history", _REMEMBERED, 0.98),
    Target("False claims that the past counts", "false returning", _columns(*VERBS), 0.06),
    Target("False discoveries of `differences`", "false discoveries", _columns("false discoveries"), 0.05),
    Target("A rise in exits from 20% to 30% found", "rises in exits", _columns("found"), at_least=0.9),
    Target("Claims of `analyze` on noise", "first looks at noise", _columns("any claim"), 0.06),
]
