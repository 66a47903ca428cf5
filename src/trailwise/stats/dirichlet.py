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
