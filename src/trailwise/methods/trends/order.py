"""Whether the names of networks put them in an order, and how a sentence or an axis names them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats, Mask
from trailwise.network.network import Network
from trailwise.stats.trend import LEAST_PARTS, Index

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T].+)?)?")
_DAY = re.compile(r"-\d\d-\d\d")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CALENDAR = "year|quarter|month|week|day|hour|minute|dayofweek|weekday|isodow|dow"
_FIELD = re.compile(rf"""({_CALENDAR})\([^(]*(\([^()]*\))?\)|(?:extract|date_part)\('?(\w+)[^()]*\)""", re.I)
_HOUR = re.compile(r"%\s*24\W*$|'%H'")
_PERIODS = {
    24: re.compile(r"^hour$|hour_?of_?day", re.I),
    7: re.compile(r"^(iso)?dow$|weekday|day_?of_?week|'%[uw]'", re.I),
}
_PREPOSITIONS = dict.fromkeys(("year", "quarter", "month", "week"), "in") | {"day": "on", "weekday": "on"}
_PREPOSITIONS |= dict.fromkeys(("hour", "minute", "position", "age"), "at")
_CODES = re.compile(
    r"(\b|_)(id|code|key|zip|postcode|label|name|type|kind|class|category|group|cluster|community|segment"
    r"|variant|arm|condition|fold|user|person|trail|session|source|target|first|last|region|store|site)$"
    r"|(?-i:[a-z]I[dD]$)|(user|zip|post)(id|code)$|hash\(|random\(|%\s*\d+\W*$",
    re.I,
)


@dataclass(frozen=True, eq=False)
class Order:
    """It rests on the names as text, which is all that a study or JSON keeps of them."""

    by: str  # the column or expression that made the parts, or "" if that is not known
    labels: list[str]
    places: Floats  # on an axis: the number, the second or the day of the week
    numeric: bool
    period: int | None  # after which the places wrap round

    @classmethod
    def of(cls, networks: Mapping[Any, Network]) -> Order | None:
        splits = {
            str(one.part_of[0]) if one.part_of and str(one.part_of[1]) == str(name) else ""
            for name, one in networks.items()
        }
        return cls.of_names(networks, splits.pop() if len(splits) == 1 else "")

    @classmethod
    def of_names(cls, names: Iterable[Any], by: str) -> Order | None:
        labels, period = [str(name) for name in names], None
        if field := _FIELD.fullmatch(by):
            by = (field[1] or field[3]).lower()
        elif _HOUR.search(by):
            by = "hour"
        if numeric := all(map(_NUMBER.fullmatch, labels)):
            places = [float(label) for label in labels]
            labels = [label.removesuffix(".0") for label in labels]
            period = next((n for n, name in _PERIODS.items() if name.search(by) and np.ptp(places) < n), None)
            if not period and _CODES.search(by):
                return None
        elif all(label.casefold() in _WEEKDAYS for label in labels):
            places, period = [_WEEKDAYS.index(label.casefold()) for label in labels], 7
        else:
            places, labels = _seconds(labels), _shortened(labels)
        if len(set(places)) < max(len(labels), LEAST_PARTS):
            return None
        return cls(by, labels, np.array(places, float), numeric, period)

    def sequence(self, known: Mask) -> tuple[Index, bool]:
        """These parts in order, and whether they close a cycle. An open one starts after its longest gap."""
        parts = np.flatnonzero(known)[np.argsort(self.places[known])]
        if not self.period or not len(parts):
            return parts, False
        gaps = np.diff(self.places[parts], prepend=self.places[parts[-1]] - self.period)
        if gaps.max() <= self.period / 4:
            return parts, True
        return np.roll(parts, -int(np.argmax(gaps))), False

    def at(self, parts: Sequence[int] | Index) -> str:
        """Such as "in year 2008", "at hours 6 through 8" or "where age // 10 is 3"."""
        span = " through ".join(dict.fromkeys(self.labels[part] for part in (parts[0], parts[-1])))
        if not self.numeric or not self.by:
            days = self.period or _DAY.search(span)
            return f"{'at' if ':' in span else 'on' if days else 'in'} {span}"
        if not self.by.isidentifier():
            return f"where {self.by} is {span}"
        word = self.by.casefold()
        name = f"{self.by}s" if len(parts) > 1 and word in _PREPOSITIONS else self.by
        return f"{_PREPOSITIONS.get(word, 'at')} {name} {span}"


def _seconds(labels: list[str]) -> list[float]:
    """Of months, dates and times in ISO form; none if any label is something else."""
    if not all(map(_DATE.fullmatch, labels)):
        return []
    try:
        times = [datetime.fromisoformat(f"{label}-01" if len(label) == 7 else label) for label in labels]
    except ValueError:  # such as the season 2019-20
        return []
    return [time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in times]


def _shortened(times: list[str]) -> list[str]:
    """Without the seconds, time, day and month, as far as all are at their start."""
    for start in (r"(?<=:\d\d):00(\+00:00)?$", r"[ T]00:00$", "-01$", "-01$"):
        if all(re.search(start, time) for time in times):
            times = [re.sub(start, "", time) for time in times]
    return times
