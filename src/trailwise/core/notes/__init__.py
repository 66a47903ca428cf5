"""Notes: what a reader of a result should know, as a code and its values.

The wording of every code is in this package, as a format string. Besides Python's own, a field takes these
specifications:

    {steps:count step}          2,500 steps
    {share:percent}             12.5%
    {labels:examples}           'a', 'b', 'c' and more    ({labels:examples 8} shows up to eight)
    {names:list}                a, b, c
    {option:complete=True}      the option as Python writes it, or as `Note.worded` is told to spell it
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from string import Formatter
from typing import Any

from trailwise.core.errors import counted, examples, percent
from trailwise.core.notes import analysis, endings, fitting, reading, search
from trailwise.core.notes.routine import FEW, ROUTINE, ROUTINE_IF_FEW

WORDING = reading.WORDING | endings.WORDING | analysis.WORDING | fitting.WORDING | search.WORDING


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

    @property
    def is_routine(self) -> bool:
        if self.code == "varies":
            return all(note.is_routine for note in self.values["notes"].values())
        if self.code == "about":
            return bool(self.values["note"].is_routine)
        return self.code in ROUTINE or (self.code in ROUTINE_IF_FEW and self.values["share"] < FEW)

    @property
    def table(self) -> list[dict[str, str]]:
        """If it stands for several notes: a row for each, with the values in which they differ."""
        rows = _rows(self)
        varying = [column for column in rows[0] if len({row.get(column) for row in rows}) > 1]
        return [{column: row.get(column, "") for column in varying} for row in rows] if varying else []

    def about(self, *subjects: object) -> Note:
        """The note after the names of the hypotheses, networks or files that it concerns."""
        return Note("about", subjects=tuple(map(str, subjects)), note=self)


def by_subject(notes: Mapping[Any, Iterable[Note]]) -> list[Note]:
    """Each kind of note once, after the names of the hypotheses that have it."""
    return [_merged(own, "hypothesis") for own in _by_kind(notes)]


def across_networks(notes: Mapping[Any, Iterable[Note]]) -> list[Note]:
    """Each kind of note once, after the names of the networks that have it, unless that is all of them."""
    merged = []
    for own in _by_kind(notes):
        first, *others = dict.fromkeys(own.values())
        merged.append(first if len(own) == len(notes) and not others else _merged(own, "network"))
    return merged


def _by_kind(notes: Mapping[Any, Iterable[Note]]) -> list[dict[Any, Note]]:
    """The notes that say the same but for their values, by their subject."""
    variants: dict[object, dict[Any, Note]] = {}
    for subject, own in notes.items():
        kinds = []
        for note in dict.fromkeys(own):
            kinds.append(kind := _kind(note))
            variants.setdefault((kind, kinds.count(kind)), {})[subject] = note
    return list(variants.values())


def _kind(note: Note) -> object:
    inner = [_kind(value) for value in note.values.values() if isinstance(value, Note)]
    return note.code, note.values.get("subjects"), *inner


def _merged(notes: Mapping[Any, Note], heading: str) -> Note:
    """One note for all. If they differ, it gives the first, and has a `table`."""
    subject, first = next(iter(notes.items()))
    if len(set(notes.values())) == 1 and first.code != "varies":
        return first.about(*notes)
    if first.code == "varies":
        subject, first = f"{first.values['subject']} in {subject}", first.values["note"]
    return Note("varies", note=first, subject=subject, heading=heading, notes=notes)


def _rows(note: Note) -> list[dict[str, str]]:
    if note.code != "varies":
        return [_fields(note)]
    heading, notes = note.values["heading"], note.values["notes"]
    return [{heading: str(name)} | row for name, own in notes.items() for row in _rows(own)]


def _fields(note: Note) -> dict[str, str]:
    """Each value as the note words it but for its noun, those of the notes inside it too."""
    wording, fields = _Wording(str), dict[str, str]()
    for _, name, specification, conversion in wording.parse(WORDING[note.code]):
        if name and name != "option":
            value = note.values[name]
            if isinstance(value, Note):
                fields |= _fields(value)
            else:
                bare = ",.15g" if (specification or "").startswith("count") else specification or ""
                fields[name] = wording.format_field(wording.convert_field(value, conversion), bare)
    return fields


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
