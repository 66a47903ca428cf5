"""Notes as data, and the agreement of the source with their wording."""

import ast
import copy
import pickle
from collections import Counter
from pathlib import Path
from string import Formatter

import pytest

import trailwise as tw
from trailwise.core import notes
from trailwise.core.notes import WORDING, Note, across_networks, by_subject

SOURCE = Path(tw.__file__).parent


@pytest.fixture
def wording(monkeypatch):
    for code, text in {
        "lost": "Lost {steps:count step} of {title}.",
        "thin": "The data is thin.",
        "hint": "Give {option:unit={column!r}} or {option:complete=True}.",
        "forms": "{share:percent}; {labels:examples}; {labels:examples 1}; {labels:list}; {share:.2f}",
    }.items():
        monkeypatch.setitem(WORDING, code, text)


def lost(steps):
    return Note("lost", steps=steps, title="the log")


def test_a_note_is_its_text_and_keeps_its_values(wording):
    note = lost(2500)
    assert note == "Lost 2,500 steps of the log."
    assert (note.code, note.values) == ("lost", {"steps": 2500, "title": "the log"})
    assert lost(1) == "Lost 1 step of the log."
    forms = Note("forms", share=0.125, labels=list("abcd"))
    assert forms == "12.5%; 'a', 'b', 'c' and more; 'a' and more; a, b, c, d; 0.12"


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda note: pickle.loads(pickle.dumps(note))])
def test_a_copy_is_still_a_note(duplicate, wording):
    twin = duplicate(lost(2).about("hubs"))
    assert (twin, twin.code) == ("hubs: Lost 2 steps of the log.", "about")
    assert twin.values["note"].values["steps"] == 2


def test_only_options_are_spelled_anew_also_in_an_inner_note(wording):
    note = Note("hint", column="user").about("unit={x}")
    assert note == "unit={x}: Give unit='user' or complete=True."
    assert note.worded(lambda option: f"<{option}>") == "unit={x}: Give <unit='user'> or <complete=True>."


def test_by_subject_gives_each_note_once(wording):
    merged = by_subject({"a": [lost(1), Note("thin"), lost(1)], "b": [lost(2), Note("thin")], "c": []})
    assert merged == [
        "a: Lost 1 step of the log. The table has the figures for each.",
        "a, b: The data is thin.",
    ]
    assert merged[0].table == [{"hypothesis": "a", "steps": "1"}, {"hypothesis": "b", "steps": "2"}]
    assert merged[1].table == []


@pytest.mark.parametrize(
    ("steps", "merged"),
    [
        ({"a": [2], "b": [2]}, ["Lost 2 steps of the log."]),
        ({"a": [2], "b": []}, ["a: Lost 2 steps of the log."]),
        ({"a": [2], "b": [3], "c": [2]}, ["a: Lost 2 steps of the log. The table has the figures for each."]),
        ({"a": [2, 3], "b": [2, 3]}, ["Lost 2 steps of the log.", "Lost 3 steps of the log."]),
    ],
)
def test_across_networks(steps, merged, wording):
    assert across_networks({network: map(lost, own) for network, own in steps.items()}) == merged


def test_across_networks_keeps_hypotheses_apart(wording):
    own = {"a": [lost(2).about("hubs")], "b": [lost(3).about("hubs")], "c": [lost(4).about("topic")]}
    assert [note.partition(": Lost")[0] for note in across_networks(own)] == ["a: hubs", "c: topic"]


def test_a_note_that_differs_by_network_and_hypothesis_has_one_table(wording):
    own = {
        name: by_subject({"hubs": [lost(n)], "topic": [lost(n + 1)]}) for name, n in {"a": 1, "b": 5}.items()
    }
    (note,) = across_networks(own)
    assert note.startswith("hubs in a: Lost 1 step")
    rows = [["a", "hubs", "1"], ["a", "topic", "2"], ["b", "hubs", "5"], ["b", "topic", "6"]]
    assert [list(row.values()) for row in note.table] == rows


def test_notes_that_change_the_reading_come_first():
    few, many = (Note("unlinked_steps_set_aside", steps=9, share=share) for share in (0.01, 0.5))
    notes = (Note("repeated_header").about("a"), few, many)
    result = tw.Result(verdict="", table=None, settings={}, notes=notes)
    assert (result.notes, result.routine_notes) == ((many, notes[0], few), 2)


def test_routine_notes_have_a_wording():
    assert WORDING.keys() >= notes.ROUTINE | notes.ROUTINE_IF_FEW
    assert all("share" in fields(WORDING[code]) for code in notes.ROUTINE_IF_FEW)


def nodes_in(folder, kind):
    for file in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, kind):
                yield f"{file.relative_to(SOURCE)}:{node.lineno}", node


@pytest.fixture(scope="module")
def calls():
    """(place, code, keywords) of each `Note(...)` in the source. The code is None unless it is a literal."""
    return [
        (place, getattr(call.args[0], "value", None), {keyword.arg for keyword in call.keywords})
        for place, call in nodes_in(SOURCE, ast.Call)
        if isinstance(call.func, ast.Name) and call.func.id == "Note"
    ]


def fields(text):
    """The values that a wording takes, also inside a specification."""
    names = set()
    for _, name, specification, _ in Formatter().parse(text):
        if name:
            names |= {name.partition(".")[0].partition("[")[0]} | fields(specification)
    return names - {"option"}


def test_every_note_names_a_wording_and_gives_its_fields(calls):
    assert [place for place, code, _ in calls if code not in WORDING] == []
    for place, code, given in calls:
        if None in given:  # `**values`, whose names are known only when it runs
            assert given - {None} < fields(WORDING[code]), place
        elif code != "varies":  # which also has the values for its table
            assert given == fields(WORDING[code]), place


def test_every_wording_is_used(calls):
    assert WORDING.keys() - {code for _, code, _ in calls} == set()


def test_no_code_is_worded_twice():
    """Read from the source, since a dict hides a repeated key."""
    tables = [
        node.value
        for _, node in nodes_in(Path(notes.__file__).parent, ast.AnnAssign)
        if ast.unparse(node.target) == "WORDING"
    ]
    assert Counter(key.value for table in tables for key in table.keys) == Counter(WORDING.keys())
