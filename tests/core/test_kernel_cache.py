"""Whatever state the cache is in, a kernel gives the right answer."""

import errno
import importlib
import sys

import pytest
from numba.core import config
from numba.core.caching import IndexDataCacheFile

from trailwise.core.runtime import kernel


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives the kernel as a new process would have it."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "source.py").write_text("FACTOR = 2\ndef times(x):\n    return FACTOR * x\n")
    monkeypatch.syspath_prepend(tmp_path)

    def fresh():
        sys.modules.pop("source", None)
        return kernel(importlib.import_module("source").times)

    yield fresh
    del sys.modules["source"]


def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: data[:400] + bytes(len(data[400:900])) + data[900:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_is_written_again(fresh, tmp_path, ending, damage):
    fresh()(1)
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert fresh()(3) == 6
    again = fresh()
    assert again(3) == 6 and again.stats.cache_hits


def test_a_full_disk_leaves_no_old_code_in_use(fresh, tmp_path, monkeypatch):
    fresh()(1)
    (tmp_path / "source.py").write_text("FACTOR = 10\ndef times(x):\n    return FACTOR * x\n")
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    assert [fresh()(3), fresh()(3)] == [30, 30]


def test_code_for_other_types_is_not_taken(fresh, tmp_path):
    """Two processes that compile at once can both claim the first file."""
    both = fresh()
    both(1), both(1.0)
    first, second = sorted(tmp_path.rglob("*.nbc"))
    second.write_bytes(first.read_bytes())
    assert fresh()(0.25) == 0.5
