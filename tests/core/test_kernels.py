"""The fast ways to number and order rows, beside plain ones."""

import numpy as np
import pyarrow as pa
import pytest

from trailwise.core import distinct
from trailwise.core.integers import plain_integers
from trailwise.core.ordering import group_rows, order_in_time
from trailwise.core.runtime import working
from trailwise.network.labels import encode

SPELLINGS = {
    "close": int,
    "scattered": lambda n: int(n) * 7_000_000_011 - 2**40,
    "short": lambda n: f"u{n}",
    "long": lambda n: f"/wiki/é{'x' * (n % 11)}{n}",
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_labels_are_sorted_and_give_back_the_values(monkeypatch, spelling, threads):
    monkeypatch.setattr(distinct, "MANY", 100)
    numbers = np.random.default_rng(0).integers(0, 60_000, 80_000)
    values = [SPELLINGS[spelling](n) if n % 50 else None for n in numbers.tolist()]
    with working(threads):
        codes, labels = encode(pa.chunked_array([values[:999], values[999:]]))
    assert labels.to_pylist() == sorted(set(values) - {None})
    assert labels.take(pa.array(codes, mask=codes < 0)).to_pylist() == values


def test_texts_with_one_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(distinct, "MANY", 0)
    monkeypatch.setattr(distinct, "_hash", lambda piece, out: out.fill(1))
    assert encode(["b", "a", "b"])[0].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "text", ["007", "+7", "-0", "1e5", "7.0", "-", "9223372036854775808", "9" * 19, "9" * 20]
)
def test_only_plain_integers_become_numbers(text):
    plain = ["0", "-12", "9223372036854775807", None]
    assert plain_integers(pa.array(plain)).to_pylist() == [0, -12, 2**63 - 1, None]
    assert plain_integers(pa.array([*plain, text])) is None


@pytest.mark.parametrize(("rows", "groups"), [(50, 7), (5000, 3), (600_000, 900)])
def test_order_is_by_group_then_time_then_row(rows, groups):
    random = np.random.default_rng(rows)
    owners, times = random.integers(-1, groups, rows, np.int32), random.integers(-40, 40, rows)
    with working(2):
        order, offsets = group_rows(owners, groups)
        _, ties = order_in_time(order, offsets, times, owners)
    expected = np.lexsort((times, owners))[np.count_nonzero(owners < 0) :]
    assert np.array_equal(order, expected)
    assert ties == len(order) - len(np.unique(owners[order] * 1000 + times[order]))
