import numpy as np
import pandas as pd
import pytest

import trailwise as tw
from trailwise.stats.units import BLOCKS


def log(users, sessions, visits, column="user"):
    """Visits a second apart, in sessions an hour apart."""
    user, session, visit = np.indices((users, sessions, visits)).reshape(3, -1)
    pages = np.random.default_rng(0).integers(0, 12, len(user))
    return pd.DataFrame({column: user, "day": 1, "page": pages, "time": 3600 * session + visit})


def read(table, **options):
    return tw.read_events(
        table, **{"node": "page", "trail": table.columns[0], "time": "time", "gap": 60} | options
    )


def adherence(network, **options):
    return tw.adherence(network, "toward(label)", **options)


@pytest.mark.parametrize(
    ("table", "options", "unit"),
    [
        (log(10, 3, 8), {}, "user"),
        (log(10, 3, 8, "badge"), {}, "badge"),
        (log(10, 3, 8, "badge"), {"trail": ["badge", "day"]}, "uncut_trail"),
        (log(10, 3, 8), {"keep": []}, "uncut_trail"),
        (log(10, 1, 24, "badge"), {}, "trail"),
        (log(9, 3, 8), {}, "trail"),
        (log(1, 1, 300), {}, BLOCKS),
        (log(4, 1, 60), {}, "source"),
    ],
)
def test_the_default_is_the_first_unit_that_has_ten(table, options, unit):
    assert adherence(read(table, **options)).settings["unit"] == unit


def test_the_uncut_trail_is_the_person():
    table = log(12, 3, 8)
    named, found = adherence(read(table), unit="user"), adherence(read(table, keep=[]))
    pd.testing.assert_frame_equal(found.table, named.table)
    assert not found.table.equals(adherence(read(table), unit="trail").table)


@pytest.mark.parametrize(
    ("column", "unit"), [("User ID", "User ID"), ("customer", "customer"), ("user_type", "source")]
)
def test_edges_take_a_column_that_plainly_names_users(column, unit):
    rows = np.random.default_rng(1).integers(0, 12, (400, 3))
    network = tw.read_edges(pd.DataFrame(rows, columns=["source", "target", column]), count=False)
    assert adherence(network).settings["unit"] == unit
    assert tw.find_subgroups(network, "source", permutations=20).settings["unit"] == (
        None if unit == "source" else unit
    )


def test_persons_that_cannot_be_the_unit_are_noted():
    gaps = log(12, 1, 24, "badge").assign(user=lambda table: table["badge"].where(table["badge"] > 0))
    for table in (log(9, 3, 8), gaps):
        result = adherence(read(table))
        assert result.settings["unit"] == "trail"
        assert "persons_unused" in [note.code for note in result.notes]
    assert "persons_unused" not in [note.code for note in adherence(read(gaps), unit="trail").notes]
