"""What the quotes in delimited text mean."""

from __future__ import annotations

import re
from typing import Literal

from trailwise.io.numbers import GAPS, is_numeric

# "all": every text has them, as R writes, so a bare NA is a gap. "none": they are part of the values.
Quoting = Literal["all", "some", "none"]

_SAMPLE = 1 << 18  # bytes
_BARE = {"", "TRUE", "FALSE", "true", "false", "Inf", "-Inf", *GAPS}


def quoting_of(block: bytes, delimiter: str) -> Quoting | None:
    """From the lines at the first quote; None if there is no quote."""
    if (first := block.find(b'"')) < 0:
        return None
    start = block.rfind(b"\n", 0, max(first - _SAMPLE // 2, 0)) + 1
    text = block[start : block.find(b"\n", first + _SAMPLE) + 1 or None].decode()
    mark = re.escape(delimiter)
    field = re.compile(rf'(?<![^{mark}\n]) *"((?:[^"]|"")*+)" *(?![^{mark}\n])')
    quoted = field.findall(text)
    cells = [cell.strip() for cell in re.split(rf"[{mark}\n]", field.sub("", text))]
    words = {cell for cell in set(cells) - _BARE if not is_numeric(cell)}
    if not words:
        return "all"
    # Tab-separated files rarely quote. A writer that does leaves no stray quote, and treats all words alike.
    stray = sum('"' in cell for cell in cells)
    needless = 2 * len(quoted) <= text.count("\n") and any(re.fullmatch(r"\w+", cell) for cell in quoted)
    literal = 10 * stray > len(quoted) or needless or not words.isdisjoint(quoted)
    escaped = '\\"' in text or any('""' in cell for cell in quoted)
    return "none" if delimiter == "\t" and literal and not escaped else "some"


def with_gaps_emptied(text: str, delimiter: str) -> str:
    mark, gaps = re.escape(delimiter), "|".join(map(re.escape, GAPS))
    return re.sub(rf'("[^"]*")|(?<![^{mark}\n])(?:{gaps})(?![^{mark}\n])', lambda x: x[1] or '""', text)
