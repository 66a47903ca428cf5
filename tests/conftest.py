import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from samples import write  # noqa: F401

from trailwise.cli.demo_data import demo_files

SHARED = Path(__file__).parent.parent.parent / "shared"

# A test is slow if it uses one of these fixtures, or if its id starts with one of these.
SLOW_FIXTURES = {"browser", "data"}
SLOW_TESTS = (
    "tests/cli/test_flags.py::test_a_command_gives_what_python_gives",
    "tests/cli/test_flags.py::test_help_shows_an_example_that_runs",
    "tests/cli/test_manners.py::test_a_closed_pipe",
    "tests/cli/test_manners.py::test_compiling",
    "tests/hypotheses/test_belief.py::test_random_recipes",
    "tests/hypotheses/test_belief.py::test_sweeps",
    "tests/io/test_spill.py",
    "tests/methods/test_compare.py::test_built_in_metrics",
    "tests/methods/test_subgroups.py::test_a_description_is_a_where_condition",
    "tests/output/test_figures.py",
    "tests/spark/",
)


@pytest.hookimpl(tryfirst=True)  # before -m selects by the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or item.nodeid.startswith(SLOW_TESTS):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The working folder, with the demo's files in it, and this environment's `trailwise` on the PATH."""
    for name, text in demo_files().items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not ours to ship."""
    folder = Path(os.environ.get("TRAILWISE_DATA", SHARED / "data"))
    if not folder.is_dir():
        pytest.skip("set TRAILWISE_DATA to the folder of real data")
    return folder.resolve()


@pytest.fixture(scope="session")
def baseline(data):
    """The plain SciPy version of the methods, which lies beside the data."""
    path = data.parent / "baseline.py"
    if not path.is_file():
        pytest.skip("there is no baseline.py beside the real data")
    return SimpleNamespace(**runpy.run_path(str(path)))
