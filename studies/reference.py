"""Write docs/reference.md from the signatures and docstrings of the public names."""

import inspect
import re
import textwrap
from pathlib import Path

import trailwise as tw
from trailwise.hypotheses.recipe import Recipe

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """# Python reference

Everything here is reached as `tw.NAME`, after `import trailwise as tw`. `make reference` writes this page
from the docstrings. Long calls take `threads=` (all cores by default) and `progress=`, and a `seed` gives the
same numbers on any number of threads. `**table` stands for the [options of every table](data.md).
"""
MEMBERS = {
    tw.Network: "size total nodes edges steps step_table with_nodes with_links without_loops where "
    "split abstract plot save_plot",
    tw.Hypothesis: "preview",
    tw.Result: "tables plot save_plot report to_json to_csv",
}


def sections():
    """Each public name is in the first section that takes it."""
    left = {name: value for name, value in vars(tw).items() if name[0] != "_" and callable(value)}
    kinds = {
        "Reading": lambda value: ".io." in value.__module__,
        "Networks": lambda value: value is tw.Network,
        "Hypotheses": lambda value: ".hypotheses." in value.__module__,
        "Methods": inspect.isfunction,
        "Results": lambda value: issubclass(value, tw.Result),
        "Errors": lambda value: True,
    }
    for title, takes in kinds.items():
        names = sorted(
            (name for name in left if takes(left[name])), key=lambda n: (left[n] not in MEMBERS, n)
        )
        yield title, {name: left.pop(name) for name in names}
    functions = inspect.getmembers(tw.simulate, inspect.isfunction)
    yield "Simulation", {f"simulate.{name}": function for name, function in functions}


def entry(name, value):
    lines = [f"### {name}", ""]
    if inspect.isfunction(value) or (inspect.isclass(value) and issubclass(value, Recipe)):
        parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
        call = name + str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
        lines += ["```text", textwrap.fill(call, 100, subsequent_indent="    "), "```", ""]
    text, _, arguments = inspect.getdoc(value).partition("\nArgs:\n")
    arguments = re.sub(r"^(\w[\w, ]*):", r"- `\1`:", textwrap.dedent(arguments), flags=re.MULTILINE)
    lines += [text.strip(), "", *([arguments, ""] if arguments else [])]
    for member in MEMBERS.get(value, "").split():
        lines.append(entry(f"{name}.{member}", getattr(value, member)))
    return "\n".join(lines)


def page():
    parts = [INTRODUCTION]
    for title, values in sections():
        parts += [f"## {title}\n", *(entry(name, value) for name, value in values.items())]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
