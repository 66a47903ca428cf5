"""What users see of a public class."""

from abc import ABCMeta
from inspect import isfunction
from typing import ClassVar

from trailwise.core.arguments import checked


class _ShowsInterface(ABCMeta):
    def __dir__(cls) -> list[str]:
        return sorted({name for base in cls.__mro__ for name in vars(base).get("_interface", ())})


class Public(metaclass=_ShowsInterface):
    """Lists only the names in `_interface`, its own and its parents', and checks those methods' arguments.

    The other attributes are shared between trailwise's packages, and may change in any release.
    """

    _interface: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        for name in dir(cls):
            if isfunction(method := vars(cls).get(name)):
                setattr(cls, name, checked(method))

    def __dir__(self) -> list[str]:
        return dir(type(self))
