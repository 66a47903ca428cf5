"""Every public name has a complete docstring whose examples run, and `help()` shows nothing else."""

import doctest
import inspect
import pydoc
import re

import numpy as np
import pandas as pd
import pytest

import trailwise as tw
from studies import reference

NAMES = {name: value for _, values in reference.chapters() for name, value in values.items()}
CLASSES = {name: value for name, value in NAMES.items() if inspect.isclass(value)}
PUBLIC = NAMES | {
    f"{name}.{member}": value
    for name, cls in CLASSES.items()
    for member, value in reference.documented_members(cls).items()
}


def described(value, heading):
    """The names that have a meaning under a heading, without the stars of `*args` and `**options`."""
    terms = reference.terms(reference.sections(value).get(heading, ""))
    return [name.strip("* ") for term, _, meaning in terms if meaning for name in term.split(",")]


def test_all_lists_the_public_names():
    assert {*tw.__all__} - {"__version__"} == {*reference.exported(tw), "simulate"}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_is_complete(name):
    value = PUBLIC[name]
    sections, signature = reference.sections(value), reference.signature(value)
    assert sections[""], "no summary"
    assert ">>>" in sections.get("Examples", ""), "no example"
    if signature is not None:
        # The options behind a `**table` may be described one by one.
        open_ended = any(one.kind is one.VAR_KEYWORD for one in signature.parameters.values())
        named = [one.name for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
        parameters = described(value, "Parameters")
        assert parameters[: len(named)] == named
        assert (len(parameters) > len(named)) == open_ended
        if not inspect.isclass(value):
            assert ("Returns" in sections) == (signature.return_annotation not in (None, "None"))


@pytest.mark.parametrize("name", CLASSES)
def test_the_class_describes_its_attributes(name):
    cls = CLASSES[name]
    attributes = {*reference.members(cls)} - {*reference.documented_members(cls)}
    assert attributes <= {*described(cls, "Attributes"), *described(cls, "Parameters")}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__", "tw": tw, "pd": pd, "np": np}
    text = inspect.getdoc(PUBLIC[name]) or ""
    examples = doctest.DocTestParser().get_doctest(text, namespace, name, None, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    report = []
    failed, attempted = runner.run(examples, out=report.append)
    assert attempted and not failed, "".join(report) or "no example"


@pytest.mark.parametrize(
    ("cls", "shown", "hidden"),
    [
        (tw.same, "preview", {"__eq__", "__hash__", "__dataclass_fields__", "__abstractmethods__"}),
        (tw.Network, "split", {"idle", "noting", "unfiltered", "__dict__", "__weakref__"}),
        (tw.Comparison, "to_json", {"misses", "__post_init__", "__setattr__", "__dataclass_params__"}),
    ],
)
def test_help_shows_no_internals(cls, shown, hidden):
    text = pydoc.render_doc(cls, renderer=pydoc.plaintext)
    members = text[re.search(r"\|  (Method resolution order|Methods defined here):", text).start() :]
    listed = {*re.findall(r"^ \|  (\w+)(?:\(| = |$)", members, re.MULTILINE)}
    assert shown in listed
    assert not listed & hidden
    assert [name for name in listed if name.startswith("_")] == []


def test_completion_on_an_object_offers_what_its_class_does():
    network = tw.read_paths([list("abcab"), list("bcacb")])
    for value in (network, tw.same("topic"), tw.rank(network, tw.uniform())):
        assert dir(value) == dir(type(value))
        assert [name for name in dir(value) if name.startswith("_") or not hasattr(value, name)] == []


def test_a_docstring_becomes_markdown():
    def scale(x, y, *, by=2):
        """Scale a point.

        Parameters
        ----------
        x, y : float
            Where it
            lies.
        by : int, default 2
            The factor.

        Returns
        -------
        tuple
            The new point.

        Examples
        --------
        Twice as far:

        >>> scale(1, 2)
        (2, 4)
        """

    assert reference.entry("scale", scale).split("\n\n") == [
        "### scale",
        "```text\nscale(x, y, *, by=2)\n```",
        "Scale a point.",
        "- `x, y` (float): Where it lies.\n- `by` (int, default 2): The factor.",
        "Returns `tuple`: The new point.",
        "Twice as far:",
        "```pycon\n>>> scale(1, 2)\n(2, 4)\n```",
    ]
