"""Whether a row of a file is a header: of a table, of paths, or of a matrix."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from trailwise.io.numbers import MISSING, is_numeric, is_numeric_or_missing
from trailwise.io.table import name_key
from trailwise.io.words import ENDS, PATHS, WEIGHTS, is_heading

Row = list[str]

NUMBERED = re.compile(r"(\D*)(\d+)")


class Verdict(NamedTuple):
    header: bool
    sure: bool = True


def heads_table(top: Row, body: Sequence[Row], is_data: bool | None) -> Verdict:
    """The first test that applies decides. `is_data` is the reader's hint, such as a node's id in `top`."""
    row = _FirstRow(top, body, is_data)
    return (
        row.by_numbering() or row.by_usual_names() or row.by_recurrence() or row.by_types() or row.by_rarity()
    )


class _FirstRow:
    def __init__(self, top: Row, body: Sequence[Row], is_data: bool | None) -> None:
        self.top, self.body, self.is_data = top, body, is_data
        self.below = Counter(cell for row in body if row != top for cell in row)
        self.columns = [[row[c] for row in body if c < len(row) and row[c]] for c in range(len(top))]
        self.words = [cell for cell in top if cell and not is_numeric(cell)]
        self.only_words = len(self.words) == sum(map(bool, top))
        self.recurring = sum(word in self.below for word in self.words)
        self.has_usual_name = any(map(is_heading, self.words))

    def by_numbering(self) -> Verdict | None:
        """Numbers head columns if they are years or ages, or the labels of a matrix."""
        if not (self.recurring or self.has_usual_name) and (rising := _counts_up(self.top, self.body)):
            return rising
        if not self.words:
            return Verdict(self.top[0] == "" and len(self.top) > 2 and all(row[0] for row in self.body))
        return Verdict(True) if is_cross_table(self.top, self.body) else None

    def by_usual_names(self) -> Verdict | None:
        """Names such as "user" and "start". Pages are called so too, but then they recur below."""
        repeated = self.top in self.body
        convincing = repeated or self.is_data is False or tuple(map(name_key, self.top[:2])) in ENDS
        if has_usual_names(self.top) and (convincing or 2 * self.recurring < len(self.words)):
            return Verdict(True, sure=repeated or not self.recurring)
        return None

    def by_recurrence(self) -> Verdict | None:
        """Values recur below. A header's words do not, nor the stem of step1, step2."""
        if self.is_data or self.recurring:
            return Verdict(False)
        if self.only_words and self.below and _is_numbered(self.top, self.below):
            return Verdict(True, sure=len(self.body) > 5)
        return None

    def by_types(self) -> Verdict | None:
        """A header has words above columns of numbers, and data has numbers there."""
        pairs = zip(self.top, self.columns, strict=True)
        above_numbers = [cell for cell, column in pairs if column and all(map(is_numeric_or_missing, column))]
        named = sum(bool(cell) and not is_numeric_or_missing(cell) for cell in above_numbers)
        if self.has_usual_name:
            return Verdict(True, sure=self.only_words or named > 0)
        if named > 1 or named == len(above_numbers) == 1:
            return Verdict(True, sure=len(self.body) > 5)
        return None if self.only_words else Verdict(False, sure=not named)

    def by_rarity(self) -> Verdict:
        """A word that never recurs stands out above a column in which nearly all values do."""
        stands_out = any(
            len(column) >= 10 and sum(self.below[cell] == 1 for cell in column) < 0.02 * len(column)
            for column in self.columns
        )
        like_names = len(self.top) > 1 and all(re.fullmatch(r"[^\W\d][\w .:()/-]*|", c) for c in self.top)
        return Verdict(stands_out or (self.is_data is False and like_names), sure=False)


def heads_paths(rows: Sequence[Row]) -> bool:
    """Whether these lines start a table of paths. Any words can be a path, so this takes clear evidence."""
    for place, row in enumerate(rows[:3]):
        cells = [cell for cell in row if cell]
        below = {word for r in rows[place + 1 :] for cell in r for word in (cell, *re.split(r"[ >]", cell))}
        named = any(name_key(cell) in (*PATHS, *WEIGHTS, "frequency") for cell in cells)
        usual = len(cells) > 1 and all(map(is_heading, cells))
        headed = (named or usual or _is_numbered(cells, below)) if below else named and usual
        if headed and not below.intersection(cells):
            return True
    even = [row for row in rows[1:] if len(row) == len(rows[0])]
    return len(even) > len(rows) / 2 and _counts_up(rows[0], even) == Verdict(True, sure=True)


def heads_matrix(top: Sequence[str | None], side: Sequence[str | None]) -> bool:
    """Whether a matrix's first row holds labels, given its first column too."""
    across, down = top[1:], side[1:]
    if are_words(across) or len(side) == len(top) + 1:
        return True
    if top[0] is None and all(across) and all(down) and set(across) & set(down):
        return True
    return len(top) == len(side) and (are_words(down) or (are_words(top[:1]) and set(across) == set(down)))


def are_words(cells: Sequence[str | None]) -> bool:
    """Whether at least half of the values are not numbers."""
    filled = [cell for cell in cells if cell and cell.casefold() not in MISSING]
    return 2 * sum(not is_numeric(cell) for cell in filled) >= len(filled) > 0


def is_cross_table(top: Row, body: Sequence[Row]) -> bool:
    """Whether these rows start a matrix: the same labels across and down, and numbers between."""
    return _labels_lead(top, body) or _labels_lead(top[::-1], [row[::-1] for row in body])


def _labels_lead(top: Row, body: Sequence[Row]) -> bool:
    cornerless = all(len(row) == len(top) + 1 for row in body)
    if len(body) < 2 or not top or (is_numeric(top[0]) and not cornerless):
        return False
    across = {_letters(cell) for cell in top[not cornerless :]}
    down = [_letters(row[0]) for row in body]
    shared = {label for label in down if label and (label in across or f"x{label}" in across)}  # R's X1
    cells = [cell for row in body[:20] for cell in row[1:20] if cell]
    alike = len(shared) >= max(2, min(len(across), len(down)) / 2) and len(set(down)) >= 0.9 * len(down)
    return alike and sum(map(is_numeric_or_missing, cells)) >= 0.7 * len(cells)


def _letters(label: str) -> str:
    return re.sub(r"\W", ".", label.casefold().removesuffix(".0"))


def _is_numbered(top: Row, later: Iterable[str]) -> bool:
    """Whether cells count up like step1, step2, with a stem that no later word has."""
    stems = Counter(found[1] for cell in top if (found := NUMBERED.fullmatch(cell)))
    repeated = tuple(stem for stem, count in stems.items() if count > 1 and re.search(r"\w", stem))
    return bool(repeated) and not any(word.startswith(repeated) for word in later)


def _counts_up(top: Row, body: Sequence[Row]) -> Verdict | None:
    """Whether a row heads columns with years or ages, which do not come again below."""
    places = [c for c, cell in enumerate(top) if is_numeric(cell)]
    if len(places) < 3 or not all(re.fullmatch("[0-9]{1,9}", top[c]) for c in places):
        return None
    rises = {int(top[b]) - int(top[a]) for a, b in pairwise(places)}
    if len(rises) > 1 or rises.pop() <= 0:
        return None
    cells = [row[c] for row in body if row != top for c in places if c < len(row) and row[c]]
    values = set(cells)
    if not values or values.intersection(top):
        return None
    if not any(map(is_numeric, values)):
        return Verdict(True)
    states = len(places) > 3 and 3 * len(values) <= len(cells)  # 1,2,3 may well start a list of edges
    return Verdict(True, sure=len(places) >= 8) if states else None


def has_usual_names(row: Row) -> bool:
    """Whether at least two cells, and half of them, are words that head columns."""
    cells = [cell for cell in row[:50] if cell]
    return sum(map(is_heading, cells)) >= max(2, len(cells) / 2)
