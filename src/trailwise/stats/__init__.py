"""Uncertainty: units, the jackknife, intervals, permutations and random draws."""
