"""Recipes about where nodes are on the Earth."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from trailwise.core.arrays import Codes, Floats, Index, as_codes, as_floats
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.core.runtime import kernel, vector_kernel
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.decay import Decay, Distances, Kernel, WholeRows, decayed
from trailwise.hypotheses.hypothesis import shown
from trailwise.hypotheses.recipe import Recipe
from trailwise.hypotheses.weights.base import Weights, classes_of
from trailwise.network.geography import EARTH_KM

MAX_RADIATION_NODES = 50_000  # each row is sorted


class near(Decay):
    """Decay with the great-circle distance from the source.

    Parameters
    ----------
    lat, lon : str
        The node attributes with the latitude and the longitude, in degrees.
    km : float, optional
        The scale of the decay. Estimated from the steps if left out.
    kernel : {"gaussian", "exponential", "power", "inverse", "within"}, optional
        With x = distance / km: exp(-x^2 / 2), exp(-x), distance^-exponent, 1 / (1 + x), or 1 up to x = 1. By
        default it is Gaussian if `km` is given, and else exponential.
    exponent : float, optional
        Of the power kernel. Estimated from the steps if left out.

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
    km: float | None = field(default=None, metadata={"positional": True})
    kernel: Kernel | None = None
    exponent: float | None = None
    reads = ("lat", "lon")
    scale_field = unit = "km"

    def distance_name(self) -> str:
        return "distance"

    def distances(self, to: Binding) -> Distances:
        return _GreatCircles(_points(*_positions(to, self.lat, self.lon)))


class central(Decay):
    """Decay with the target's great-circle distance from a centre.

    Parameters
    ----------
    lat, lon : str
        The node attributes with the latitude and the longitude, in degrees.
    km : float, optional
        The scale of the decay. By default the nodes' median distance from the centre.
    at : (float, float), optional
        The centre's latitude and longitude. By default the nodes' median position.
    kernel : {"gaussian", "exponential", "power", "inverse", "within"}, optional
        As in `near`. By default it is Gaussian, but exponential in `fit` unless `km` is given.
    exponent : float, optional
        Of the power kernel. Estimated from the steps if left out.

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
    kernel: Kernel | None = None
    exponent: float | None = None
    reads = ("lat", "lon")
    target_only = True
    scale_field = unit = "km"

    @property
    def needs_estimate(self) -> bool:
        return self.kernel == "power" and self.exponent is None

    def check(self) -> None:
        super().check()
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

    def distance_name(self) -> str:
        return "distance from the centre"

    def distances(self, to: Binding) -> _FromCentre:
        lat, lon = _positions(to, self.lat, self.lon)
        known = ~np.isnan(lat + lon)
        at = self.at or (np.median(lat[known]), _median_longitude(lon[known]))
        centre = _points(np.array([at[0]]), np.array([at[1]]))
        return _FromCentre(at, _kilometres(_half_chords(centre, _points(lat, lon))[0]))

    def weigh(self, to: Binding) -> Weights:
        if self.kernel == "power":
            return super().weigh(to)
        distances = self.distances(to)
        km = self.km or float(np.nanmedian(distances.km))
        if km < 1e-9:
            raise TrailwiseError("Most nodes lie at the centre, so central() has no scale. Give km=.")
        to.notes.append(Note("centre", lat=distances.centre[0], lon=distances.centre[1], km=km))
        return decayed(distances, km, self.kernel or "gaussian", None, True, to.network.size)


class radiation(Recipe):
    """The radiation model: a target draws steps by its mass, less so the more mass lies nearer to the source.

    With masses m, and s the mass of the other nodes that are nearer to i than j is, the weight is
    m_j / ((m_i + s) (m_i + m_j + s)). It has no parameter.

    Parameters
    ----------
    mass : str
        The node attribute with the population or the opportunities.
    lat, lon : str
        The node attributes with the latitude and the longitude, in degrees.

    References
    ----------
    Simini, Gonzalez, Maritan and Barabasi (2012). A universal model for mobility and migration patterns.
    Nature.

    Examples
    --------
    >>> towns = {"id": ["a", "b", "c"], "people": [1, 1, 1], "lat": [0, 0, 0], "lon": [0, 1, 2]}
    >>> walk = tw.read_paths([["a", "b", "c"]]).with_nodes(towns)
    >>> tw.radiation("people", "lat", "lon").preview(walk, "a")["belief"].round(2).tolist()
    [0.75, 0.25]
    """

    mass: str
    lat: str
    lon: str
    reads = ("mass", "lat", "lon")

    def weigh(self, to: Binding) -> Weights:
        if to.network.size > MAX_RADIATION_NODES:
            raise TrailwiseError(
                f"radiation takes up to {MAX_RADIATION_NODES:,} nodes. Merge them, as by grid."
            )
        points = _points(*_positions(to, self.lat, self.lon))
        masses = np.nan_to_num(to.numbers(self.mass, low=0) + 0 * points[0])  # 0 without a position

        def rows_of(rows: Index) -> Floats:
            chords = np.nan_to_num(_half_chords(points.take(rows, axis=1), points), nan=2.0)
            return _radiation(np.round(chords, 14), as_codes(rows), masses)  # ties survive rounding

        return WholeRows(to.network.size, rows_of)


@kernel
def _radiation(distances: Floats, sources: Codes, masses: Floats) -> Floats:
    weights = np.zeros(distances.shape, np.float64)
    for row, source in enumerate(sources):
        nearer, tied, last = masses[source], 0.0, 0.0  # `nearer` is m_i + s
        for target in np.argsort(distances[row]):
            if target == source or masses[source] == 0:
                continue
            if distances[row, target] > last:
                nearer, tied, last = nearer + tied, 0.0, distances[row, target]
            weights[row, target] = masses[target] / (nearer * (nearer + masses[target]))
            tied += masses[target]
    return weights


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


def _half_chord(km: float) -> float:
    return float(np.sin(min(km / (2 * EARTH_KM), np.pi / 2)))


def _kilometres(half_chords: Floats) -> Floats:
    values = np.arcsin(np.minimum(half_chords, 1.0, out=half_chords), out=half_chords)
    return np.multiply(values, 2 * EARTH_KM, out=values)


@dataclass(frozen=True, eq=False)
class _FromCentre(Distances):
    centre: tuple[float, float]
    km: Floats

    def at(self, rows: Index, targets: Index) -> Floats:
        return self.km.take(np.broadcast_arrays(rows, targets)[1])

    def least(self) -> float:
        return float(self.km.min(where=self.km > 1e-9, initial=EARTH_KM))


@dataclass(frozen=True, eq=False)
class _GreatCircles(Distances):
    points: Floats

    def at(self, rows: Index, targets: Index) -> Floats:
        a, b = self.points.take(rows.ravel(), axis=1), self.points.take(targets.ravel(), axis=1)
        return _kilometres(_half_chords(a, b) if rows.ndim == 2 else np.sqrt(np.square(a - b).sum(axis=0)))

    def least(self) -> float:
        from scipy.spatial import KDTree

        places = np.unique(self.points.T[~np.isnan(self.points[0])], axis=0)
        return float(_kilometres(np.asarray(KDTree(places).query(places, k=2)[0])[:, 1]).min())

    @cached_property
    def _classes(self) -> Index:
        return classes_of(*self.points)

    def row_classes(self) -> Index:
        return self._classes

    def target_classes(self) -> Index:
        return self._classes

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(np.nan_to_num(self.points.T, nan=9.0))  # missing positions lie far off the sphere

    def node_order(self) -> Index:
        return np.asarray(self._tree.indices)

    def locality_within(self, reach: float) -> Index | None:
        extent = np.linalg.norm(np.nanmax(self.points, axis=1) - np.nanmin(self.points, axis=1))
        return np.argsort(self._tree.indices) if _half_chord(reach) < min(float(extent), 1.0) / 2 else None

    def support_within(self, rows: Index, reach: float) -> Index:
        end = _half_chord(reach)
        points = self.points[:, rows[~np.isnan(self.points[0, rows])]].T
        if not len(points):
            return np.zeros(0, np.int64)
        centre = points.mean(axis=0)
        radius = np.linalg.norm(points - centre, axis=1).max()
        if radius > 8 * end:  # one ball around scattered rows would hold far more than their own balls
            found = self._tree.query_ball_point(points, end * (1 + 1e-9) + 1e-15)
            return np.unique(np.concatenate(found))
        return np.array(self._tree.query_ball_point(centre, (radius + end) * (1 + 1e-9) + 1e-15), int)
