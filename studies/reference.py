"""Write docs/reference.md from the signatures and numpydoc docstrings of the public names."""

import inspect
import re
import textwrap
from pathlib import Path

import trailwise as tw
from trailwise.output.report import write_report

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """# Python reference

Everything here is reached as `tw.NAME`, after `import trailwise as tw`. The examples also use pandas as `pd`
and NumPy as `np`. `make reference` writes this page from the docstrings. Long calls take `threads=` (all
cores by default) and `progress=`, and a `seed` gives the same numbers on any number of threads. `**table`
stands for the [options of every table](data.md).
"""
LISTS = ("Parameters", "Attributes", "Returns", "Raises", "See Also")  # sections of terms and their meanings


def exported(module):
    return {name: value for name, value in vars(module).items() if name[0] != "_" and callable(value)}


def chapters():
    """Each public name, in the first chapter that takes it."""
    left = exported(tw) | {"output.report.write_report": write_report}
    kinds = {
        "Reading": lambda value: ".io." in inspect.unwrap(value).__module__,
        "Networks": lambda value: value is tw.Network,
        "Hypotheses": lambda value: ".hypotheses." in value.__module__,
        "Methods": lambda value: inspect.isfunction(value) and value is not write_report,
        "Results": lambda value: value is write_report or issubclass(value, tw.Result),
        "Errors": lambda value: True,
    }
    for title, takes in kinds.items():
        names = sorted(name for name, value in left.items() if takes(value))
        names.sort(key=lambda name: not documented_members(left[name]))
        yield title, {name: left.pop(name) for name in names}
    yield "Simulation", {f"simulate.{name}": value for name, value in exported(tw.simulate).items()}


def members(value):
    """The names that `dir()` shows of a class, but for those that a public or built-in parent shows too."""
    if not inspect.isclass(value):
        return []
    parents = [one for one in value.__mro__[1:] if one in exported(tw).values() or one is Exception]
    return [name for name in dir(value) if name[0] != "_" and not any(name in dir(one) for one in parents)]


def documented_members(value):
    """The methods and properties among them. A plain attribute is described in its class's docstring."""
    found = {name: inspect.getattr_static(value, name, None) for name in members(value)}
    return {
        name: getattr(value, name)
        for name, member in found.items()
        if inspect.isroutine(member) or isinstance(member, property)
    }


def signature(value):
    """How users call it, without `self`. None for a property, or a class that only trailwise builds."""
    is_recipe = inspect.isclass(value) and ".hypotheses.recipes." in value.__module__
    if not (is_recipe or inspect.isfunction(value) or inspect.ismethod(value)):
        return None
    whole = inspect.signature(value)
    return whole.replace(parameters=[one for one in whole.parameters.values() if one.name != "self"])


def sections(value):
    """The text under each heading of a docstring, and under "" what comes before the first."""
    summary, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(value) or "", flags=re.MULTILINE)
    return {"": summary.strip()} | {rest[at]: rest[at + 1].strip("\n") for at in range(0, len(rest), 2)}


def terms(section):
    """(term, type, meaning) for each `term : type` line and the indented lines below it."""
    for head, body in re.findall(r"^(\S.*)((?:\n .*|\n$)*)", section, flags=re.MULTILINE):
        term, _, kind = head.partition(" : ")
        yield term.replace("\\*", "*"), kind, " ".join(body.split())


def markdown(heading, text):
    if heading == "Examples":  # the manual's tests leave `pycon` alone, since these run as doctests
        paragraphs = [f"```pycon\n{one}\n```" if one.startswith(">>>") else one for one in text.split("\n\n")]
        return "\n\n".join(paragraphs).replace("\n```\n\n```pycon\n", "\n\n")
    if heading not in LISTS:
        text = re.sub(r"^\.\. \[\w+\]", "-", text, flags=re.MULTILINE)
        return f"{heading}:\n\n{text}" if heading else text
    items = []
    for term, kind, meaning in terms(text):
        label = f"`{term}` ({kind})" if kind else f"`{term}`"
        items.append(f"{label}: {meaning}" if meaning else label)
    if heading == "Returns" and len(items) == 1:
        return f"Returns {items[0]}"
    listed = "\n".join(f"- {item}" for item in items)
    return listed if heading == "Parameters" else f"{heading}:\n\n{listed}"


def entry(name, value):
    blocks = [f"### {name}"]
    if (called := signature(value)) is not None:
        bare = inspect.Signature([one.replace(annotation=one.empty) for one in called.parameters.values()])
        blocks.append(f"```text\n{textwrap.fill(f'{name}{bare}', 100, subsequent_indent='    ')}\n```")
    references_last = sorted(sections(value).items(), key=lambda section: section[0] == "References")
    blocks += [markdown(heading, text) for heading, text in references_last]
    blocks += [entry(f"{name}.{member}", one) for member, one in documented_members(value).items()]
    return "\n\n".join(blocks)


def page():
    blocks = [INTRODUCTION.strip()]
    for title, values in chapters():
        blocks += [f"## {title}", *(entry(name, value) for name, value in values.items())]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
