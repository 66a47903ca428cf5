"""The notes of several networks, with each thing said once."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

_VALUE = re.compile(r"(?<!\w)('[^']*'|(?:under |-)?\d(?:[\d,.]*\d)?%?)(?!\w)")
_PLURAL = re.compile(r"s\b")
_MANY = 3


def merged(notes: Mapping[Any, list[str]]) -> list[str]:
    """Notes that differ only in numbers and quoted names become one, which lists those by network."""
    alike: dict[tuple[tuple[str, ...], int], dict[str, list[str]]] = {}
    for name, own in notes.items():
        seen: Counter[tuple[str, ...]] = Counter()
        for pieces in map(_VALUE.split, dict.fromkeys(own)):
            seen[words := tuple(_PLURAL.sub("", text) for text in pieces[::2])] += 1
            alike.setdefault((words, seen[words]), {})[str(name)] = pieces
    lines = []
    for group in alike.values():
        owners: dict[str, list[str]] = {}
        for name, pieces in group.items():
            owners.setdefault("".join(pieces), []).append(name)
        if len(owners) >= _MANY:
            lines.append(_listed(group))
        else:
            lines += [n if len(of) == len(notes) else f"{', '.join(of)}: {n}" for n, of in owners.items()]
    return lines


def _listed(group: dict[str, list[str]]) -> str:
    places = list(zip(*group.values(), strict=True))
    varying = [place for place, texts in enumerate(places) if place % 2 and len(set(texts)) > 1]
    letters = {place: "XYZ"[n] if n < 3 else f"X{n}" for n, place in enumerate(varying)}
    form = "".join(letters.get(place) or max(texts, key=len) for place, texts in enumerate(places))
    values = "; ".join(f"{name} {' / '.join(pieces[p] for p in varying)}" for name, pieces in group.items())
    return f"{form} {' / '.join(letters.values())} by network: {values}."
