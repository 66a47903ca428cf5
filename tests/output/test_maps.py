"""Maps, measured in the pixels of their drawing against distances on the Earth."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import trailwise as tw
from trailwise.output import figures

SQUARE = {"a": (0, 0), "b": (0, 8), "c": (6, 8), "d": (6, 0), "e": (2, 3)}  # km to the north and the east


def ring(lat, lon, **more):
    """Steps around the square, which has its corner at this place."""
    east = 111.195 * np.cos(np.radians(lat))
    places = {
        n: (lat + y / 111.195, (lon + x / east + 180) % 360 - 180) for n, (y, x) in SQUARE.items()
    } | more
    nodes = pd.DataFrame(places.values(), columns=["lat", "lon"]).assign(id=list(places))
    return tw.read_paths([[*places, "a"]]).with_nodes(nodes, id="id")


def marks(spec, role):
    picture = ElementTree.fromstring(figures.svg(spec))
    return {m.get("aria-label"): m for m in picture.iter() if m.get("aria-roledescription") == role}


def spots(spec):
    found = marks(spec, "point").items()
    return {name: np.array(re.findall(r"-?[\d.]+", mark.get("transform")), float) for name, mark in found}


@pytest.mark.parametrize("width", [350, 720])
@pytest.mark.parametrize(("lat", "lon"), [(0, 0), (69.6, 18.9), (-16.8, 179.97)])
def test_distances_agree_with_the_scale_bar_and_north_is_up(lat, lon, width):
    spec = figures.network_spec(ring(lat, lon), "map", width=width)
    at, ((label, bar),) = spots(spec), marks(spec, "rule mark").items()
    pixels_a_km = float(bar.get("x2")) / float(re.fullmatch(r"Scale: (\d+) km", label)[1])
    for one, other in combinations(SQUARE, 2):
        north, east = np.subtract(SQUARE[other], SQUARE[one])
        assert (at[other] - at[one]) / pixels_a_km == pytest.approx([east, -north], abs=0.05)
    assert 8 * pixels_a_km > 0.6 * width
    assert float(ElementTree.fromstring(figures.svg(spec)).get("width")) <= 1.03 * width


def test_a_stray_node_stands_at_the_edge_and_shrinks_nothing():
    near, far = (
        spots(figures.network_spec(ring(34.6, 135.4, **more), "map")) for more in ({}, {"z": (35.7, 139.7)})
    )
    (stray,) = far.keys() - near.keys()
    assert re.fullmatch(r"z \(40\d km away\)", stray) and far[stray][0] > far["b"][0]
    assert all(far[name] == pytest.approx(near[name]) for name in SQUARE)


def test_nodes_without_a_place_are_counted_and_none_at_all_is_an_error():
    spec = figures.network_spec(ring(10, 10, y=(np.nan, 3), z=(4e6, 5e5)), "map")
    assert spots(spec).keys() == SQUARE.keys() and "3 edges cannot be drawn" in " ".join(
        spec["title"]["subtitle"]
    )
    with pytest.raises(tw.TrailwiseError, match="one latitude and one longitude"):
        tw.read_paths([list("ab")]).plot("map")


def test_nodes_at_one_place_are_drawn():
    nodes = pd.DataFrame({"id": list("ab"), "lat": 90.0, "lon": 0.0})
    assert "NaN" not in figures.svg(
        figures.network_spec(tw.read_paths([list("ab")]).with_nodes(nodes), "map")
    )


def test_the_map_of_a_fit_shows_a_planted_excess_and_a_planted_lack(tmp_path):
    counts = np.full((12, 12), 100) * (1 - np.eye(12))
    counts[2, 9], counts[7, 1] = 900, 2
    nodes = pd.DataFrame({"id": range(12), "lat": np.arange(12) // 4, "lon": np.arange(12) % 4})
    network = tw.read_matrix(counts).with_nodes(nodes.assign(name=list("ABCDEFGHIJKL")))
    fit = tw.fit(network, "near(lat, lon)")
    lines = {
        tip.split(":")[0]: line for tip, line in marks(figures.result_spec(fit, "map"), "line mark").items()
    }
    assert [lines[edge].get("stroke") for edge in ("C to J", "H to B")] == ["#0072b2", "#d55e00"]
    assert {edge for edge, line in lines.items() if not line.get("stroke-dasharray")} == {"C to J", "H to B"}
    for edges in (True, False):
        fit.report(tmp_path / "fit.html", edges=edges)
        assert ("C to J" in (tmp_path / "fit.html").read_text()) == edges
