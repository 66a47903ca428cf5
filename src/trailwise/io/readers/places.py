"""Nodes from raw coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arguments import checked
from trailwise.core.arrays import Floats
from trailwise.core.columns import as_text
from trailwise.core.distinct import distinct
from trailwise.core.errors import TrailwiseError, check_positive, examples
from trailwise.core.notes import Note
from trailwise.core.runtime import thread_count
from trailwise.io.numbers import numbers_in
from trailwise.io.readers.nodes import Locator, NodeCodes
from trailwise.io.roles import data_columns
from trailwise.io.sources import read_table
from trailwise.io.table import Name, Request, Table, TableOptions, find_name
from trailwise.io.typed import attribute_of, labels_in
from trailwise.io.words import LATITUDES, LONGITUDES
from trailwise.network.attribute import Attribute
from trailwise.network.geography import EARTH_KM
from trailwise.network.labels import encode, locate, only_used, recoded

_DEGREE_KM = EARTH_KM * np.pi / 180


@checked
def nearest(
    places: Any,
    lat: Name,
    lon: Name,
    km: float | None = None,
    *,
    id: Name | None = None,
    place_lat: Name | None = None,
    place_lon: Name | None = None,
    **table: Unpack[TableOptions],
) -> Locator:
    """Take the nearest of some places, by great circle, for each row's node.

    Parameters
    ----------
    places : table or file name
        One row a place. Its columns become node attributes.
    lat, lon : column
        The coordinates, in degrees, in the table that the reader reads.
    km : float, optional
        A row farther than this from every place is no visit.
    id : column, optional
        The places' ids. By default an index, a column called `id`, or the first.
    place_lat, place_lon : column, optional
        The places' coordinates. Found by name by default.
    **table
        How to read `places`, as in `read_edges`.

    Returns
    -------
    object
        To give a reader as its `node`, `source` or `target`.

    Examples
    --------
    >>> sights = {"name": ["tower", "bridge"], "lat": [47.0, 47.1], "lon": [9.0, 9.0]}
    >>> photos = {"y": [47.001, 47.05, 47.099], "x": [9.0, 9.0, 9.0]}
    >>> tw.read_events(photos, node=tw.nearest(sights, "y", "x", km=1)).edges.to_numpy().tolist()
    [['tower', 'bridge', 1]]
    """
    reach = np.inf if km is None else check_positive("km", km)
    rows = read_table(places, Request.of(table, [id, place_lat, place_lon]))
    own = (
        _column(rows, place_lat, lat, LATITUDES, "place_lat"),
        _column(rows, place_lon, lon, LONGITUDES, "place_lon"),
    )
    others = [name for name in data_columns(rows) if name not in own]
    name = rows.name(id) if id is not None else next(iter([*rows.index, *rows.called(["id"]), *others]), None)
    codes, labels = encode(np.arange(rows.size)) if name is None else labels_in(rows, name)
    points = _on_sphere(*_degrees(rows, *own))
    usable = (codes >= 0) & ~np.isnan(points).any(axis=1)
    if not usable.any():
        raise TrailwiseError(f"No place in {rows.title} has an id and coordinates.")
    points, firsts = np.unique(points[usable], axis=0, return_index=True)
    notes = list(rows.notes)
    if not usable.all():
        notes.append(Note("places_unusable", places=np.count_nonzero(~usable)))
    if hidden := np.count_nonzero(usable) - len(points):
        notes.append(Note("places_hidden", places=hidden))
    columns = rows.others([name] if name else [])
    attributes = {c: attribute_of(codes, rows[c], len(labels), rows, c) for c in columns}
    codes = codes[usable][firsts]
    return _Nearest(
        (lat, lon), reach, points, codes, labels, attributes, notes=tuple(notes), files=rows.files
    )


@checked
def grid(lat: Name, lon: Name, km: float) -> Locator:
    """Take the cell of a square grid for each row's node.

    Cells are the same for any data. Each is labelled "row:column", with its centre as `lat` and `lon`.

    Parameters
    ----------
    lat, lon : column
        The coordinates, in degrees, in the table that the reader reads.
    km : float
        The side of a cell, from 0.001 to 5,000.

    Returns
    -------
    object
        To give a reader as its `node`, `source` or `target`.

    Examples
    --------
    >>> photos = {"y": [47.0, 47.0001, 47.1], "x": [9.0, 9.0, 9.0]}
    >>> tw.read_events(photos, node=tw.grid("y", "x", km=1))
    <Network: 2 nodes, 2 edges, 2 steps, attributes 'lat', 'lon'>
    """
    if not 0.001 <= check_positive("km", km) <= 5000:
        raise TrailwiseError(f"km must be from 0.001 to 5,000, not {km!r}.")
    return _Grid((lat, lon), km / _DEGREE_KM)


@dataclass(frozen=True, eq=False)
class _Nearest(Locator):
    km: float
    points: Floats
    codes: Any
    labels: pa.Array
    attributes: dict[str, Attribute]

    def find(self, table: Table) -> NodeCodes:
        from scipy.spatial import KDTree

        points = _on_sphere(*_degrees(table, *self.columns))
        known = ~np.isnan(points).any(axis=1)
        chord = (
            2 * np.sin(min(self.km / EARTH_KM, np.pi) / 2) + 1e-12
        )  # chord = 2 sin(arc / 2) rises with the arc
        _, found = KDTree(self.points).query(
            points[known], distance_upper_bound=chord, workers=thread_count()
        )
        codes = np.full(table.size, -1, np.int32)
        codes[known] = np.append(self.codes, -1)[found]
        (codes,), labels = only_used([codes], self.labels)
        return NodeCodes(codes, labels, known & (codes < 0))

    def describe(self, labels: pa.Array) -> dict[str, Attribute]:
        places = locate(labels, self.labels)
        return {name: attribute.take(places) for name, attribute in self.attributes.items()}


@dataclass(frozen=True, eq=False)
class _Grid(Locator):
    height: float  # in degrees

    def find(self, table: Table) -> NodeCodes:
        lat, lon = _degrees(table, *self.columns)
        unknown = np.isnan(lat + lon)
        rows = np.floor(np.where(unknown, 0, lat) / self.height)
        columns = np.floor((np.where(unknown, 0, lon) + 180) % 360 / self._centre_and_width(rows)[1])
        codes, cells = distinct(
            pa.array(rows.astype(np.int64) << 32 | columns.astype(np.int64), mask=unknown)
        )
        halves = (pa.array(half).cast(pa.string()) for half in np.divmod(cells.to_numpy(), 1 << 32))
        mapping, labels = encode(pc.binary_join_element_wise(*halves, ":"))
        return NodeCodes(recoded(codes, mapping), labels)

    def describe(self, labels: pa.Array) -> dict[str, Attribute]:
        cells = pc.split_pattern(as_text(labels), ":").flatten().cast(pa.float64()).to_numpy()
        lat, width = self._centre_and_width(cells[::2])
        centres = {"lat": lat, "lon": (cells[1::2] + 0.5) * width - 180}
        return {name: Attribute.from_rows(np.arange(len(lat)), x, len(lat)) for name, x in centres.items()}

    def _centre_and_width(self, rows: Floats) -> tuple[Floats, Floats]:
        """A whole number of cells goes round the earth in each row."""
        centres = np.clip((rows + 0.5) * self.height, -90, 90)
        return centres, 360 / np.maximum(np.rint(360 / self.height * np.cos(np.radians(centres))), 1)


def _column(places: Table, given: Name | None, like: Name, words: Sequence[str], option: str) -> str:
    if given is not None:
        return places.name(given)
    same = find_name(like, places.names) if isinstance(like, str) else None
    found = same or next(iter(places.called(words)), None)
    if found is None:
        raise TrailwiseError(
            f"Name the places' coordinates with {option}=: one of {examples(places.names, 25)}."
        )
    return found


def _degrees(table: Table, lat: Name, lon: Name) -> tuple[Floats, Floats]:
    found = numbers_in(table, lat), numbers_in(table, lon)
    for values, column, limit in zip(found, (lat, lon), (90, 360), strict=True):
        if (wrong := np.abs(values) > limit).any():
            row = int(np.argmax(wrong))
            raise TrailwiseError(
                f"The column {table.name(column)!r} has {values[row]:g} in {table.where(row)}, past {limit} "
                "degrees. Check that latitude and longitude are in degrees, and in that order."
            )
    return found


def _on_sphere(lat: Floats, lon: Floats) -> Floats:
    lat, lon = np.radians(lat), np.radians(lon)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
