import numpy as np
import pandas as pd
import pytest
from samples import edges, noted, refused, steps

import trailwise as tw

PLACES = pd.DataFrame({"name": list("abc"), "Latitude": [47, 48, 0], "Longitude": [9, 9, 179.999]})


def km(lat, lon, other_lat, other_lon):
    a, b, turn = np.radians(lat), np.radians(other_lat), np.radians(lon - other_lon)
    return 12_742 * np.arcsin(
        np.sqrt(np.sin((a - b) / 2) ** 2 + np.cos(a) * np.cos(b) * np.sin(turn / 2) ** 2)
    )


def points(seed, count):
    random = np.random.default_rng(seed)
    return pd.DataFrame({"lat": random.uniform(-85, 85, count), "lon": random.uniform(-180, 180, count)})


def test_the_nearest_place_is_so_by_great_circle():
    photos, places = points(0, 300), points(1, 40)
    apart = km(*photos.to_numpy().T[:, :, None], *places.to_numpy().T)
    network = tw.read_events(photos, node=tw.nearest(places, "lat", "lon"))
    assert edges(network) == steps(apart.argmin(axis=1))


def test_a_row_near_no_place_is_no_visit():
    photos = {"y": [47.001, 30, 48, 0], "x": [9, 9, 9.001, -179.999]}
    network = tw.read_events(photos, node=tw.nearest(PLACES, "y", "x", km=1))
    assert edges(network) == steps("abc") and noted(network, "1 event near no place")
    assert network.nodes["Latitude"].tolist() == [47, 48, 0]


def test_trips_between_places():
    trips = [(47, 9, 48, 9), (47, 9, 30, 9)]
    network = tw.read_edges(trips, source=tw.nearest(PLACES, 0, 1, 5), target=tw.nearest(PLACES, 2, 3, 5))
    assert edges(network) == steps("ab") and noted(network, "near no place")


@pytest.mark.parametrize("size", [0.5, 50])
def test_a_point_lies_in_its_cell(size):
    network = tw.read_events(points(2, 500), node=tw.grid("lat", "lon", size))
    visits = network.steps
    centres = network.nodes.loc[visits["source"]].to_numpy()
    assert 0.6 * size < km(visits["lat"].to_numpy(), visits["lon"].to_numpy(), *centres.T).max() < 0.73 * size


def test_bad_coordinates():
    with refused("120 in row 1, past 90"):
        tw.read_events({"y": [120, 0], "x": [0, 0]}, node=tw.grid("y", "x", 1))
    with refused("km"):
        tw.grid("y", "x", 0)
    with refused("place_lat="):
        tw.nearest({"name": ["a"], "north": [1], "east": [2]}, "y", "x")
