"""Recipes about where nodes are on the Earth."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np

from trailwise.core.arrays import Floats, Index, as_floats
from trailwise.core.errors import TrailwiseError, check_choice, check_positive
from trailwise.core.notes import Note
from trailwise.core.runtime import vector_kernel
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.hypothesis import shown
from trailwise.hypotheses.recipe import Recipe
from trailwise.hypotheses.recipes.numbers import GAUSSIAN_END
from trailwise.hypotheses.weights.base import Weights, classes_of
from trailwise.hypotheses.weights.forms import Grouped

EARTH_KM = 6371.0088
Kernel = Literal["gaussian", "exponential", "inverse", "within"]
# The distance, as a multiple of km, beyond which the weight is exactly 0 in floating point.
_ENDS = {"gaussian": GAUSSIAN_END, "exponential": 746.0, "inverse": np.inf, "within": 1.0}


class near(Recipe):
    """Decay with the great-circle distance from the source.

    Parameters
    ----------
    lat, lon : str
        The node attributes with the latitude and the longitude, in degrees.
    km : float
        The scale of the decay.
    kernel : {"gaussian", "exponential", "inverse", "within"}
        With x = distance / km: exp(-x^2 / 2), exp(-x), 1 / (1 + x), or 1 up to x = 1.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "lat": [0, 0, 0], "lon": [0, 0.01, 1]})
    >>> beliefs = tw.near("lat", "lon", 5, kernel="within").preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'b': 0.5, 'a': 0.5}
    """

    lat: str
    lon: str
    km: float
    kernel: Kernel = "gaussian"
    reads = ("lat", "lon")

    def check(self) -> None:
        check_positive("km", self.km)
        check_choice("kernel", self.kernel, list(_ENDS))

    def weigh(self, to: Binding) -> Weights:
        return _Near(_points(*_positions(to, self.lat, self.lon)), self.km, self.kernel)


class central(Recipe):
    """Decay with the target's great-circle distance from a centre.

    Parameters
    ----------
    lat, lon : str
        The node attributes with the latitude and the longitude, in degrees.
    km : float, optional
        The scale of the decay. By default the nodes' median distance from the centre.
    at : (float, float), optional
        The centre's latitude and longitude. By default the nodes' median position.
    kernel : {"gaussian", "exponential", "inverse", "within"}
        With x = distance / km: exp(-x^2 / 2), exp(-x), 1 / (1 + x), or 1 up to x = 1.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "lat": [0, 0, 0], "lon": [0, 0.01, 1]})
    >>> beliefs = tw.central("lat", "lon", 5, at=(0, 1), kernel="within").preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'c': 1.0, 'b': 0.0}
    """

    lat: str
    lon: str
    km: float | None = None
    at: tuple[float, float] | None = None
    kernel: Kernel = "gaussian"
    reads = ("lat", "lon")
    target_only = True

    def check(self) -> None:
        check_choice("kernel", self.kernel, list(_ENDS))
        if self.km is not None:
            check_positive("km", self.km)
        if self.at is not None:
            at = tuple(self.at) if isinstance(self.at, tuple | list | np.ndarray) else ()
            if (
                len(at) != 2
                or not all(isinstance(x, Real) for x in at)
                or not (abs(at[0]) <= 90 and abs(at[1]) <= 180)
            ):
                raise TrailwiseError(
                    f"at must be (latitude, longitude) in degrees, not {shown(at or self.at)}."
                )
            self.settle(at=at)

    def weigh(self, to: Binding) -> Weights:
        lat, lon = _positions(to, self.lat, self.lon)
        known = ~np.isnan(lat + lon)
        at = self.at or (np.median(lat[known]), _median_longitude(lon[known]))
        centre = _points(np.array([at[0]]), np.array([at[1]]))
        distances = _kilometres(_half_chords(centre, _points(lat, lon))[0])
        km = self.km or float(np.median(distances[known]))
        if km < 1e-9:
            raise TrailwiseError("Most nodes lie at the centre, so central() has no scale. Give km=.")
        to.notes.append(Note("centre", lat=at[0], lon=at[1], km=km))
        return Grouped.toward(_decay(distances, km, self.kernel))


def _positions(to: Binding, lat: str, lon: str) -> tuple[Floats, Floats]:
    fix = "Give degrees, latitude first."
    if re.search("lon|lng", lat.lower()) and "lat" not in lat.lower() and "lat" in lon.lower():
        raise TrailwiseError(f"The latitude is given as {lat!r} and the longitude as {lon!r}. Swap them.")
    latitudes, longitudes = to.numbers(lat, -90, 90, fix), to.numbers(lon, -180, 360, fix)
    if np.isnan(latitudes + longitudes).all():
        raise TrailwiseError(f"No node has both {lat!r} and {lon!r}. Check the node table.")
    return latitudes, longitudes


def _median_longitude(lon: Floats) -> float:
    """Counted from the side that keeps the places together, since they may straddle the date line."""
    west, east = (lon + 180) % 360 - 180, lon % 360
    return float((np.median(east if np.ptp(east) < min(180, np.ptp(west)) else west) + 180) % 360 - 180)


def _points(lat: Floats, lon: Floats) -> Floats:
    """x, y and z on a sphere of diameter 1, whose straight distances are the sines of half the angles."""
    phi, lam = np.radians(lat), np.radians(lon)
    return as_floats(
        [np.cos(phi) * np.cos(lam) / 2, np.cos(phi) * np.sin(lam) / 2, np.sin(phi) / 2 + 0 * lam]
    )


@vector_kernel
def _half_chords(a: Floats, b: Floats) -> Floats:
    chords = np.empty((a.shape[1], b.shape[1]), np.float64)
    for i in range(a.shape[1]):
        x, y, z = a[0, i], a[1, i], a[2, i]
        for j in range(b.shape[1]):
            chords[i, j] = np.sqrt((b[0, j] - x) ** 2 + (b[1, j] - y) ** 2 + (b[2, j] - z) ** 2)
    return chords


def _kilometres(half_chords: Floats) -> Floats:
    values = np.arcsin(np.minimum(half_chords, 1.0, out=half_chords), out=half_chords)
    return np.multiply(values, 2 * EARTH_KM, out=values)


def _decay(x: Floats, km: float, kernel: str) -> Floats:
    """Overwrites the distances, to stay in the cache."""
    if kernel == "within":
        return np.asarray(x <= km, dtype=float)
    with np.errstate(over="ignore"):
        if kernel == "gaussian":
            x *= 0.5**0.5 / km
            np.exp(np.negative(np.square(x, out=x), out=x), out=x)
        elif kernel == "exponential":
            np.exp(np.multiply(x, -1 / km, out=x), out=x)
        else:
            np.divide(km, np.add(x, km, out=x), out=x)
    return np.fmax(x, 0.0, out=x)  # fmax turns a missing position's NaN into 0


@dataclass(frozen=True, eq=False)
class _Near(Weights):
    points: Floats
    km: float
    kernel: str

    @property
    def binary(self) -> bool:  # type: ignore[override]
        return self.kernel == "within"

    def at(self, rows: Index, targets: Index) -> Floats:
        a, b = self.points.take(rows.ravel(), axis=1), self.points.take(targets.ravel(), axis=1)
        chords = _half_chords(a, b) if rows.ndim == 2 else np.sqrt(np.square(a - b).sum(axis=0))
        return _decay(_kilometres(chords), self.km, self.kernel)

    @cached_property
    def _classes(self) -> Index:
        return classes_of(*self.points)

    def row_classes(self) -> Index:
        return self._classes

    def target_classes(self) -> Index:
        return self._classes

    @cached_property
    def _end(self) -> float:
        """The straight distance beyond which the weight is 0."""
        return float(np.sin(min(_ENDS[self.kernel] * self.km / (2 * EARTH_KM), np.pi / 2)))

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(np.nan_to_num(self.points.T, nan=9.0))  # missing positions lie far off the sphere

    def locality(self) -> Index | None:
        extent = np.linalg.norm(np.nanmax(self.points, axis=1) - np.nanmin(self.points, axis=1))
        return np.argsort(self._tree.indices) if self._end < min(float(extent), 1.0) / 2 else None

    def support(self, rows: Index) -> Index:
        points = self.points[:, rows[~np.isnan(self.points[0, rows])]].T
        if not len(points):
            return np.zeros(0, np.int64)
        centre = points.mean(axis=0)
        radius = np.linalg.norm(points - centre, axis=1).max()
        if radius > 8 * self._end:  # one ball around scattered rows would hold far more than their own balls
            found = self._tree.query_ball_point(points, self._end * (1 + 1e-9) + 1e-15)
            return np.unique(np.concatenate(found))
        return np.array(self._tree.query_ball_point(centre, (radius + self._end) * (1 + 1e-9) + 1e-15), int)
