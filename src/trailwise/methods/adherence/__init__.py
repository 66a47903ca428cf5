"""Adherence: sums by independent unit, then an estimate from those sums."""
