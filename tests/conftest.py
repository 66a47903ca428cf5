import os
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from samples import write  # noqa: F401

SHARED = Path(__file__).parent.parent.parent / "shared"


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
