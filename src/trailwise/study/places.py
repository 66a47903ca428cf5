"""`nearest(...)` and `grid(...)`, written as text where a node's column would be."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from trailwise.core.errors import TrailwiseError
from trailwise.io.readers.places import grid, nearest
from trailwise.study.options import TABLE

_CALL = re.compile(r"\s*(nearest|grid)\s*\((.*)\)\s*", re.DOTALL)
_ARGUMENT = re.compile(r"""\s*(?:(\w+)\s*=\s*)?("[^"]*"|'[^']*'|[^,"']+)\s*(?:,|$)""")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, str]  # each as it was written

    @classmethod
    def parse(cls, text: str) -> Call:
        found = _CALL.fullmatch(text) if len(text) < 5000 else None
        try:
            if not found or _ARGUMENT.sub("", found[2]).strip():
                raise TypeError("a bracket or a quote is not closed")
            given = [(key, value.strip()) for key, value in _ARGUMENT.findall(found[2])]
            signature = inspect.signature(nearest if found[1] == "nearest" else grid)
            bound = signature.bind(*(v for k, v in given if not k), **{k: v for k, v in given if k}).arguments
        except TypeError as error:
            raise TrailwiseError(
                f"Cannot read {text[:200]!r}: {error}. Write nearest(places.csv, lat, lon, km=0.2) "
                "or grid(lat, lon, km=1)."
            ) from None
        table = bound.pop("table", {})
        return cls(found[1], bound | table)

    def with_file(self, rename: Callable[[str], str]) -> Call:
        if "places" not in self.arguments:
            return self
        file = rename(_unquoted(self.arguments["places"]))
        quoted = f"'{file}'" if '"' in file else f'"{file}"'
        return replace(self, arguments=self.arguments | {"places": quoted})

    def locator(self) -> Any:
        arguments = {key: _value(key, text) for key, text in self.arguments.items()}
        return nearest(**arguments) if self.name == "nearest" else grid(**arguments)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{key}={text}' for key, text in self.arguments.items())})"


def _unquoted(text: str) -> str:
    return text[1:-1] if text[0] in "'\"" else text


def _value(key: str, text: str) -> Any:
    try:
        if key in TABLE:
            return TABLE[key].kind.read(_unquoted(text))
        return float(text) if key == "km" else int(text) if text.isdigit() else _unquoted(text)
    except ValueError:
        wanted = TABLE[key].kind.wanted if key in TABLE else "a number"
        raise TrailwiseError(f"{key} cannot be {text!r}. Give {wanted}.") from None
