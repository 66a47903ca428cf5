"""How closely the rows of a count matrix keep to a prior: their Dirichlet concentration."""

import numpy as np

from trailwise.core.arrays import Csr, Floats
from trailwise.stats.rising import log_rising

_CONCENTRATIONS = 10.0 ** np.arange(-2, 8.1, 0.25)


def likeliest_concentration(counts: Csr, prior: Floats) -> float:
    """The c with the most evidence, for pseudo-counts of c times the `prior` at each cell."""
    steps = counts.row_sums()[counts.lengths > 0]
    cells = log_rising(1e-30, prior, counts.values, _CONCENTRATIONS)
    rows = log_rising(1e-30, np.ones(len(steps)), steps, _CONCENTRATIONS)
    return float(_CONCENTRATIONS[np.argmax(cells - rows)])


def predictive_concentration(counts: Floats, totals: Floats, prior: Floats) -> tuple[float, float]:
    """The c under which some steps are likeliest, as (count + c prior) / (total + c), given the counts of
    other steps along their edges and from their sources. Also the bits a step that it saves over the prior.
    """
    ones = np.ones(len(prior))
    above = log_rising(counts + 1e-30, prior, ones, _CONCENTRATIONS)
    below = log_rising(totals + 1e-30, ones, ones, _CONCENTRATIONS)
    logs = above - below
    return float(_CONCENTRATIONS[logs.argmax()]), float(
        (logs.max() - logs[-1]) / np.log(2) / max(len(prior), 1)
    )
