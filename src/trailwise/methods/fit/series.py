"""Several networks' coefficients as series to find a course in."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from trailwise.methods.fit.uncertainty import BIAS_ERROR, Coefficient, covariance_components, moments
from trailwise.stats.trend import Series


def series_of(estimates: Sequence[Coefficient | None], units: Sequence[str]) -> list[Series]:
    """With and without their bias, which shrinks as parts grow and so can have a course of its own."""
    values, _, df, bias = moments(estimates)
    components = covariance_components(estimates, units)
    found = [Series(values, components, df)]
    if np.nan_to_num(bias).any():
        found.append(Series(values - bias, [*components, BIAS_ERROR**2 * np.outer(bias, bias)], df))
    return found
