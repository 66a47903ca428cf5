"""The first check of a public function's arguments: their names, and the plain types that they declare."""

from __future__ import annotations

import functools
import inspect
import reprlib
from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeVar, cast

import numpy as np

from trailwise.core.errors import TrailwiseError, unknown

F = TypeVar("F", bound=Callable[..., Any])

_PLAIN: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "bool": ("True, False", lambda value: isinstance(value, Integral | np.bool_) and value in (0, 1)),
    "str": ("a string", lambda value: isinstance(value, str)),
    "int": ("a whole number", lambda value: isinstance(value, Integral)),
    "Name": ("a name, a position", lambda value: isinstance(value, str | Integral)),
    "None": ("None", lambda value: value is None),
}
_HINTS = {"by": "To divide a network, use network.split(by)."}


class CallError(TrailwiseError, TypeError):
    """Arguments that do not fit the signature."""


def check_type(option: str, value: object, annotation: object) -> None:
    """Hold a value to a plain annotation, or "no" would pass for True. Others have their own checks."""
    kinds = (annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)).split(" | ")
    if set(kinds) <= {"int", "None"} or not set(kinds) <= _PLAIN.keys():
        return
    if not any(_PLAIN[kind][1](value) for kind in kinds):
        wanted = " or ".join(", ".join(_PLAIN[kind][0] for kind in kinds).rsplit(", ", 1))
        raise TrailwiseError(f"{option} must be {wanted}, not {reprlib.repr(value)}.")


def checked(function: F) -> F:
    """The function, with its arguments checked against its signature."""
    signature = functools.cache(lambda: inspect.signature(function))

    @functools.wraps(function)
    def call(*positional: Any, **keywords: Any) -> Any:
        parameters = signature().parameters
        if not any(one.kind is one.VAR_KEYWORD for one in parameters.values()):
            for name in keywords.keys() - parameters.keys():
                known = [name for name in parameters if name != "self"]
                raise CallError(*unknown("option", name, known, _HINTS.get(name, "")).args)
        try:
            given = signature().bind(*positional, **keywords).arguments
        except TypeError as error:
            raise CallError(f"Wrong arguments for {function.__name__}: {error}. See its help().") from None
        for name, value in given.items():
            check_type(name, value, parameters[name].annotation)
        return function(*positional, **keywords)

    return cast(F, call)
