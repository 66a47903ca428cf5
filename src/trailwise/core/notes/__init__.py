"""Notes: what a reader of a result should know, as a code and its values.

The wording of every code is in this package, as a format string. Besides Python's own, a field takes these
specifications:

    {steps:count step}          2,500 steps
    {share:percent}             12.5%
    {labels:examples}           'a', 'b', 'c', ...    ({labels:examples 8} shows up to eight)
    {names:list}                a, b, c
    {option:complete=True}      the option as Python writes it, or as `Note.worded` is told to spell it
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from string import Formatter
from typing import Any

from trailwise.core.errors import counted, examples, percent
from trailwise.core.notes import analysis, fitting, reading, search

WORDING = reading.WORDING | analysis.WORDING | fitting.WORDING | search.WORDING
_LISTED_APART = 2  # up to this many variants of a note are given in full


class Note(str):
    """A string that keeps its `code` and `values`, so that no code needs to look at its words."""

    code: str
    values: Mapping[str, Any]

    def __new__(cls, code: str, /, **values: Any) -> Note:
        note = super().__new__(cls, _Wording(str).format(WORDING[code], **values))
        note.code, note.values = code, values
        return note

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.code,), dict(self.values)

    def worded(self, spell: Callable[[str], str]) -> str:
        """The text, with each option that it names passed through `spell`."""
        return _Wording(spell).format(WORDING[self.code], **self.values)

    def about(self, *subjects: object) -> Note:
        """The note after the names of the hypotheses, networks or files that it concerns."""
        return Note("about", subjects=tuple(map(str, subjects)), note=self)


def by_subject(notes: Mapping[Any, Iterable[Note]]) -> list[Note]:
    """Each distinct note once, after the names of all the subjects that have it."""
    return [note.about(*subjects) for note, subjects in _subjects_of(notes).items()]


def across_networks(notes: Mapping[Any, Iterable[Note]]) -> list[Note]:
    """The notes of several networks. Many that differ only in their values become one, which lists those."""
    variants: dict[object, dict[Any, Note]] = {}
    for network, own in notes.items():
        kinds = []
        for note in dict.fromkeys(own):
            kinds.append(kind := _kind(note))
            variants.setdefault((kind, kinds.count(kind)), {})[network] = note
    merged = []
    for by_network in variants.values():
        subjects = _subjects_of({network: [note] for network, note in by_network.items()})
        if len(subjects) > _LISTED_APART:
            merged.append(_likewise(by_network))
        else:
            merged += [n if len(names) == len(notes) else n.about(*names) for n, names in subjects.items()]
    return merged


def _subjects_of(notes: Mapping[Any, Iterable[Note]]) -> dict[Note, list[Any]]:
    subjects: dict[Note, list[Any]] = {}
    for subject, own in notes.items():
        for note in dict.fromkeys(own):
            subjects.setdefault(note, []).append(subject)
    return subjects


def _kind(note: Note) -> object:
    """Equal for notes that say the same of the same hypothesis, whatever their numbers."""
    inner = [_kind(value) for value in note.values.values() if isinstance(value, Note)]
    return note.code, note.values.get("subjects"), *inner


def _fields(note: Note) -> dict[str, str]:
    """Each value as the note words it, those of the notes inside it too."""
    wording, fields = _Wording(str), dict[str, str]()
    for _, name, specification, conversion in wording.parse(WORDING[note.code]):
        if name and name != "option":
            value = note.values[name]
            if isinstance(value, Note):
                fields |= _fields(value)
            else:
                fields[name] = wording.format_field(
                    wording.convert_field(value, conversion), specification or ""
                )
    return fields


def _likewise(by_network: Mapping[Any, Note]) -> Note:
    """The first network's note in full, and of the others the values that vary."""
    fields = {network: _fields(note) for network, note in by_network.items()}
    first, *others = by_network
    varying = [name for name, text in fields[first].items() if any(fields[n][name] != text for n in others)]
    listed = [f"{network} ({'; '.join(fields[network][name] for name in varying)})" for network in others]
    return Note("likewise", note=by_network[first].about(first), others=listed)


class _Wording(Formatter):
    def __init__(self, spell: Callable[[str], str]) -> None:
        self.spell = spell

    def get_value(self, key: Any, args: Any, kwargs: Mapping[str, Any]) -> Any:
        return self if key == "option" else kwargs[key]

    def format_field(self, value: Any, specification: str) -> str:
        kind, _, argument = specification.partition(" ")
        if isinstance(value, _Wording):
            return self.spell(specification)
        if isinstance(value, Note):
            return value.worded(self.spell)
        if kind == "count":
            return counted(value, argument)
        if kind == "percent":
            return percent(value)
        if kind == "examples":
            return examples(value, int(argument or 3))
        if kind == "list":
            return ", ".join(self.format_field(item, "") for item in value)
        return format(value, specification)
