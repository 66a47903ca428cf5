"""What `help()` and tab completion show of a public class."""

from abc import ABCMeta
from typing import ClassVar


class _ShowsInterface(ABCMeta):
    def __dir__(cls) -> list[str]:
        return sorted({name for base in cls.__mro__ for name in vars(base).get("_interface", ())})


class Public(metaclass=_ShowsInterface):
    """Lists only the names in `_interface`, its own and its parents'.

    The other attributes are shared between trailwise's packages, and may change in any release.
    """

    _interface: ClassVar[tuple[str, ...]] = ()

    def __dir__(self) -> list[str]:
        return dir(type(self))
