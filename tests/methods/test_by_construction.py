"""What holds by construction earns no verdict."""

import numpy as np
import pandas as pd
import pytest

import trailwise as tw

PAGES = pd.DataFrame({"id": range(12), "topic": list("abc") * 4, "text": [f"word{n} x" for n in range(12)]})


@pytest.fixture(scope="module")
def aimless():
    random = np.random.default_rng(0)
    paths = [random.integers(0, 12, random.integers(3, 7)).tolist() for _ in range(600)]
    return tw.read_paths(paths).with_nodes(PAGES)


def verdict(networks):
    return tw.compare(networks, "same(topic)", runs=2).verdict


@pytest.mark.parametrize(
    "by", ["target_topic", "source_topic = Target_Topic", {"low": '"target" < 6', "high": "target >= 6"}]
)
def test_parts_by_the_own_target_get_no_verdict(aimless, by):
    assert verdict(aimless.split(by)).startswith("No verdict: steps were put in these networks by their own")


def test_where_is_recorded_as_split_is(aimless):
    assert verdict([aimless.where("target < 6"), aimless]).startswith("No verdict")


@pytest.mark.parametrize("by", ["length > 3", "last < 6"])
def test_parts_by_the_ending_get_a_caution(aimless, by):
    assert "by how their trail ends" in verdict(aimless.split(by)).splitlines()[-1]


@pytest.mark.parametrize(
    "by", ["source_topic", "position = 1 and source_topic != 'target'", "length(trail::text)"]
)
def test_other_parts_and_shared_conditions_get_neither(aimless, by):
    assert "put in these" not in verdict(aimless.where("target != 3 and length > 2").split(by))


def test_groups_by_the_own_target_make_a_reference(aimless):
    cheat = tw.mixed("source_topic = target_topic", {True: "same(topic)", False: "different(topic)"})
    result = tw.rank(aimless, {"cheat": cheat, "topic": "same(topic)"})
    assert result.summary.set_index("hypothesis")["reference"]["cheat"]
    assert result.verdict.startswith("No hypothesis explains")
    assert any("own target" in note for note in result.notes)


def test_aimless_walkers_have_no_scent_of_their_last_node(aimless):
    row = tw.adherence(aimless, tw.scent("text", goal="last")).table.iloc[0]
    assert row["adherence_low"] < 0 < row["adherence_high"]


def test_a_stay_within_a_category_is_no_return():
    paths = [[0, 3, 6, 9], [0, 1, 2], [1, 2, 0]]  # a, a, a, a and two that go on
    topics = tw.read_paths(paths * 5).with_nodes(PAGES).abstract("topic")
    assert tw.adherence(topics, "back()").table["observed"][0] == 0
