"""Where the nodes are on the Earth, if their attributes say so."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

from trailwise.core.arrays import Floats, Index
from trailwise.core.errors import TrailwiseError

EARTH_KM = 6371.0088


def coordinate_names(attributes: Collection[str]) -> tuple[str, str] | None:
    """The one latitude and the one longitude, named as in lat, Longitude or stop_lng."""
    lat, lon = (
        [name for name in attributes if re.fullmatch(rf"(?i)(.*[\W_])?({words})", name)]
        for words in ("lat|latitude", "lon|long|lng|longitude")
    )
    return (lat[0], lon[0]) if len(lat) == len(lon) == 1 else None


def kilometres(lat: Floats, lon: Floats, a: Index, b: Index) -> Floats:
    """Along the great circle from the nodes `a` to the nodes `b`, by the haversine formula."""
    if (np.abs(lat) > 90).any() or (np.abs(lon) > 360).any():
        raise TrailwiseError("The column 'distance' needs the nodes' latitude and longitude in degrees.")
    phi, lam = np.radians(lat), np.radians(lon)
    north, east = (np.sin((angle[a] - angle[b]) / 2) ** 2 for angle in (phi, lam))
    half_chords = np.sqrt(north + np.cos(phi[a]) * np.cos(phi[b]) * east)
    return np.asarray(2 * EARTH_KM * np.arcsin(np.minimum(half_chords, 1)))
