"""Shares suppose that the hypotheses take turns. Here is what `fit` has to say against that."""

from __future__ import annotations

from math import log, sqrt

import numpy as np

from trailwise.methods.adjust.models import Models
from trailwise.methods.fit.effects import effect_columns, in_words
from trailwise.methods.fit.estimation import Estimates
from trailwise.methods.phrases import INTERVAL, listed, quoted
from trailwise.stats.intervals import t_quantile
from trailwise.stats.jackknife import Jackknife
from trailwise.stats.units import Variable, sums_by_unit


def better_product(models: Models) -> list[str]:
    """The effects, if two or more are clear, and their product fits clearly better than the mixture."""
    problem = models.estimates.problem
    terms = dict(zip(problem.hypotheses, problem.terms, strict=True))
    rows = {name: row for name, one in models.coefficients.items() if (row := one.columns())["low"] > 0}
    if len(rows) < 2 or not (bits := _clear_lead(models)):
        return []
    clauses = [in_words(n, terms[n], row | effect_columns(terms[n].effect, row)) for n, row in rows.items()]
    effects = [clauses[0].said(INTERVAL), *(clause.said() for clause in clauses[1:])]
    return [
        f"The hypotheses act together: their product fits better than any shares, by {bits:.2g} bits a step. "
        f"Other things equal, {'; '.join(effects)}."
    ]


def _clear_lead(models: Models) -> float:
    """Vuong's (1989) test over units, or 0. Without popularity, both have a parameter for each hypothesis."""
    scored, mixture = models.scored, models.plain
    product = Estimates.of(models.estimates.problem, popularity=False).hypothesis(None).belief(scored).edges
    leads = np.log(np.maximum(product, 1e-300) / np.einsum("k,ke->e", mixture.shares, mixture.beliefs))
    variables = [Variable(leads, by_edge=True), Variable(np.ones(len(leads)), by_edge=True)]
    lead = Jackknife.of(sums_by_unit(scored, models.specification.unit, variables), independent=0)
    if lead.no_interval or lead.value <= t_quantile(lead.df) * sqrt(lead.variance):
        return 0.0
    return lead.value / log(2)


def in_doubt(models: Models, claimed: list[str]) -> list[str]:
    """A hypothesis about the target alone gets a share if it happens to favour the popular nodes."""
    unclear = [
        n for n in claimed if n in models.coefficients and models.coefficients[n].columns()["low"] <= 0
    ]
    if not unclear:
        return []
    return [
        f"The share of {listed(list(map(quoted, unclear)))} may come from some nodes simply being popular: "
        "fit finds no clear pull."
    ]
