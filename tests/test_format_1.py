"""Study files of format 1 still run, and give the results that version 0.1.0 wrote for the demo's data.

Each file in fixtures/format-1 is a record of that version, so none is ever written again.
"""

import json
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from trailwise.cli import main

STUDIES = sorted((Path(__file__).parent / "fixtures" / "format-1").glob("*.toml"))

# Patterns for the places that may differ, such as "compare/pairs/*/p" once a column changes on purpose.
FREE_TO_CHANGE = (
    "*/format",
    "*/settings/version",
    "*/verdict",  # wording
    "*/notes",
    "find-subgroups/table/[12]/p",  # about 0.95, from other random permutations
)

# Defaults that have changed since. With the old one named, as the changelog says, the numbers are the same.
OLD_DEFAULTS = {
    "adherence": ["unit"],
    "compare": ["unit"],
    "explain": ["unit"],
    "find_subgroups": ["unit"],
    "rank": ["k"],
}
SWITCHED_OFF = {"adherence": "adjust", "compare": "adjust", "explain": "popularity", "find_subgroups": "ends"}


def with_old_defaults(study, stored):
    """The study's text, with each changed default set as the stored result records it."""
    recorded = {one["settings"]["method"]: one["settings"] for one in stored.get("results", [stored])}
    text, *analyses = study.read_text().split("[[analysis]]\n")
    for analysis in analyses:
        given = tomllib.loads(analysis)
        keys = [key for key in OLD_DEFAULTS.get(given["method"], []) if key not in given]
        named = "".join(f"{key} = {json.dumps(recorded[given['method']][key])}\n" for key in keys)
        if switch := SWITCHED_OFF.get(given["method"]):
            named += f"{switch} = false\n"
        text += f"[[analysis]]\n{named}{analysis}"
    return text


def differences(stored, now, place):
    """Where `now` lacks or changes something stored. It may have further tables, columns and settings."""
    if any(fnmatchcase(place, pattern) for pattern in FREE_TO_CHANGE):
        return
    if isinstance(stored, dict) and isinstance(now, dict):
        for key, value in stored.items():
            yield from differences(value, now.get(key, "(absent)"), f"{place}/{key}")
    elif isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        for row, (value, current) in enumerate(zip(stored, now, strict=True)):
            yield from differences(value, current, f"{place}/{row}")
    elif now != (pytest.approx(stored, rel=1e-9, abs=1e-10) if isinstance(stored, float) else stored):
        yield f"{place}: {stored!r} is now {now!r}"


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.stem)
def test_the_study_gives_the_stored_result(study, scratch):
    stored = json.loads(study.with_suffix(".json").read_bytes())
    (scratch / study.name).write_text(with_old_defaults(study, stored))
    assert main(["run", study.name, "--quiet", "--json", "now.json"]) == 0
    now = json.loads(Path("now.json").read_bytes())
    assert list(differences(stored, now, study.stem)) == []


@pytest.mark.parametrize(
    ("rows", "same"),
    [
        ([{"p": 0.5 + 1e-12, "q": None, "added": 1}], True),
        ([{"p": 0.5 + 1e-8, "q": None}], False),
        ([{"p": 0.5, "q": 0.0}], False),
        ([{"p": 0.5}], False),
        ([], False),
    ],
)
def test_only_additions_and_wording_are_let_through(rows, same):
    stored = {"verdict": "So.", "table": [{"p": 0.5, "q": None}]}
    assert any(differences(stored, {"verdict": "Thus.", "table": rows}, "study")) != same
