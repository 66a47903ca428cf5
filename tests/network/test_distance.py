"""The step column `distance`."""

import numpy as np
import pytest
from twin import km_between

import trailwise as tw

PLACES = {"a": (51.5, -0.1), "b": (48.9, 2.4), "c": (-33.9, 179.9), "d": (-33.9, -179.9)}


def trips(lat="lat", lon="lon", **columns):
    steps = {"source": list("aaccb"), "target": list("badea"), **columns}
    north, east = zip(*PLACES.values(), strict=True)
    return tw.read_edges(steps, count=False).with_nodes({"id": list(PLACES), lat: north, lon: east})


@pytest.mark.parametrize("names", [("lat", "long"), ("Latitude", "Longitude"), ("stop_lat", "stop_lng")])
def test_it_is_the_great_circle_and_missing_without_a_position(names):
    steps = trips(*names).step_table(["source", "target", "distance"])
    expected = [km_between(PLACES[a], PLACES[b]) if b in PLACES else np.nan for a, b, _ in steps.to_numpy()]
    np.testing.assert_allclose(steps["distance"], expected, rtol=1e-12)


def test_it_serves_where_split_and_unit():
    network = trips()
    assert network.where("distance > 100").total == 2
    assert {name: part.total for name, part in network.split("distance < 20").items()} == {False: 2, True: 2}
    known = network.where("distance >= 0")
    assert tw.adherence(known, "self_loop()", unit="distance").settings["unit"] == "distance"


def test_parts_by_distance_count_as_chosen_by_their_targets():
    assert trips().where("distance > 100").chosen_by == {("target", "distance > 100")}
    with pytest.raises(tw.TrailwiseError, match="compared on"):
        tw.find_subgroups(trips(), "distance")


def test_a_column_of_the_input_wins():
    part = trips(Distance=[1, 2, 3, 4, 5]).where("distance >= 3")
    assert (part.total, part.chosen_by) == (3, frozenset())


def test_it_needs_one_pair_of_coordinates_in_degrees():
    with pytest.raises(tw.TrailwiseError, match="named like lat"):
        trips("flat", "lon").where("distance > 1")
    with pytest.raises(tw.TrailwiseError, match="in degrees"):
        trips("lon", "lat").where("distance > 1")
