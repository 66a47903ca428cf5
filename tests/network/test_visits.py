"""What became of each visit, against tables worked out by hand and with pandas."""

import pickle

import numpy as np
import pandas as pd
import pytest

import trailwise as tw
from trailwise.io.readers import spill


def outcomes(network):
    """The counts by source and target, with $ for the end and ? for a move that is no step."""
    counts, names = network.with_exits().counts, [*network.nodes.index, "$", "?"]
    cells = zip(counts.rows, counts.columns, counts.values, strict=True)
    return {f"{names[i]}{names[j]}": count for i, j, count in cells}


@pytest.mark.parametrize(
    ("paths", "options", "expected"),
    [
        (["a;b", "a", "c"], {"count": [2, 3, 1]}, {"ab": 2, "b$": 2, "a$": 3, "c$": 1}),
        (["a;b;;c;a;;", "b"], {}, {"ab": 1, "ca": 1, "a$": 1, "b$": 1}),
        (["<;a;b;<;c;<;<", "<", "b"], {"back": "<"}, {"ab": 1, "b?": 1, "ac": 1, "c?": 1, "a$": 1, "b$": 1}),
        (["a;b;x", "x"], {"skip": "x"}, {"ab": 1, "b$": 1}),
        (["a;b", "b;a"], {}, {"ab": 1, "ba": 1, "a$": 1, "b$": 1}),
        (["a;b;c", "a;b;"], {}, {"ab": 2, "bc": 1, "b$": 1}),
        (pd.DataFrame({"step1": ["a", "a"], "step2": ["b", None]}), {}, {"ab": 1, "a$": 1}),
        (np.array([[1, 2], [1, 0]]), {"skip": 0}, {"12": 1, "1$": 1}),
        (np.array([[1, 2], [2, 1]]), {}, {"12": 1, "21": 1}),
    ],
)
def test_paths_end_unless_they_were_cut_off(paths, options, expected):
    assert outcomes(tw.read_paths(paths, **options)) == expected


def test_a_visit_has_the_position_and_the_past_of_its_step():
    network = tw.read_paths(["a;b;<;c;d", "b"], back="<")
    visits = network.with_exits().steps
    assert visits["position"].tolist() == [1, 2, 2, 3, 4, 1]
    assert visits.dropna().to_numpy().tolist() == network.steps.to_numpy().tolist()


def test_an_empty_cell_or_the_end_of_the_log_is_no_exit():
    rows = [(1, 0, "a"), (1, 1, "b"), (1, 2, None), (2, 0, "c"), (2, 50, None), (3, 90, "a")]
    rows += [(4, 89, "b"), (4, 95, "a"), (4, 100, "c")]
    log = pd.DataFrame(rows, columns=["user", "t", "page"])
    options = {"trail": "user", "node": "page", "time": "t"}
    assert outcomes(tw.read_events(log, **options)) == {"ab": 1, "a$": 1, "ba": 1, "ac": 1, "c$": 1}
    for timing in ({"gap": 10}, {"gap": "10s", "time_unit": "s"}, {"gap": 10, "time_unit": "min"}):
        network = tw.read_events(log, **options, **timing)
        assert outcomes(network) == {"ab": 1, "c$": 1, "a$": 1, "ba": 1}
        assert network.with_exits().notes[-1].values["visits"] == 2


def test_a_trail_ends_at_its_last_row_that_was_read_and_a_note_says_so():
    log = {"page": ["a", "b", "c"], "kind": ["view", "view", "click"]}
    network = tw.read_events(log, node="page", where="kind = 'view'")
    assert outcomes(network) == {"ab": 1, "b$": 1}
    assert [note.code for note in network.visits.notes] == ["trails_end_at_kept_rows"]
    assert outcomes(tw.read_events(log, node="page").where("kind = 'view'")) == {"ab": 1, "bc": 1}


def test_what_is_done_to_the_nodes_changes_no_exit():
    network = tw.read_paths(["a;a;b;c", "a;a", "b"])
    assert outcomes(network.without_loops()) == {"ab": 1, "a$": 1, "bc": 1, "b$": 1, "c$": 1}
    assert outcomes(network.where_nodes(["b", "a"])) == {"aa": 2, "ab": 1, "a$": 1, "b?": 1, "b$": 1}
    assert outcomes(network.with_links([("A", "a")])) == outcomes(network)
    topics = network.with_nodes({"id": ["a", "b", "b"], "topic": ["x", "x", "y"]}).abstract("topic")
    assert outcomes(topics) == {"xx": 2.5, "xy": 0.5, "x$": 2, "x?": 1, "y$": 1, "y?": 1}


@pytest.mark.parametrize("spilled", [False, True])
def test_an_exit_goes_to_the_part_of_its_own_row(spilled, monkeypatch):
    if spilled:
        monkeypatch.setattr(spill, "MEMORY", 1000)
        monkeypatch.setattr(spill, "PART", 8000)
    rng = np.random.default_rng(1)
    log = pd.DataFrame({"user": rng.integers(0, 200, 600), "t": rng.permutation(600)})
    log = log.assign(page=rng.choice(list("abc"), 600), device=rng.integers(0, 6, 600))
    network = tw.read_events(log, trail="user", node="page", time="t", gap=150)
    assert (len(network.stored_steps.parts) > 1) == spilled
    log = log.sort_values("t")
    following = log.groupby("user")[["t", "page"]].shift(-1)
    log["outcome"] = log["page"] + following["page"].where(following["t"] - log["t"] <= 150, "$")
    log = log[log["t"] <= 599 - 150]

    def expected(rows):
        return log[rows]["outcome"].value_counts().to_dict()

    for device, part in network.split("device").items():
        assert outcomes(part) == expected(log["device"] == device)
    late = network.where("t > 99").split({"low": "device < 2"})["low"]
    assert outcomes(late) == expected((log["t"] > 99) & (log["device"] < 2))
    if not spilled:
        assert outcomes(pickle.loads(pickle.dumps(late))) == outcomes(late)


def test_a_word_in_a_last_row_loses_no_other_exit(tmp_path):
    (tmp_path / "log.csv").write_text("user,page,arm\n1,a,1\n1,b,1\n2,a,other\n")
    network = tw.read_events(tmp_path / "log.csv", trail="user", node="page")
    assert outcomes(network.split("arm")[1]) == {"ab": 1, "b$": 1}


@pytest.mark.parametrize(
    ("condition", "code"),
    [
        ([True, False], "endings_lost_to_array"),
        ("position < max(position) over ()", "endings_lost_to_array"),
        ("source <> target", "endings_lost_to_target"),
    ],
)
def test_a_condition_that_cannot_place_an_exit_makes_endings_unknown(condition, code):
    network = tw.read_paths(["a;b;c"])
    for part in (network.where(condition), network.split(condition)[True]):
        assert part.where("position = 1").without_loops().with_exits() is None
        assert [note.code for note in part.visits.notes] == [code]
