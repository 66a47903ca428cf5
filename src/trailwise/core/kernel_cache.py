"""Numba's cache of compiled code, made to fail safely: whatever goes wrong, the kernel is compiled again."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(signature, compiled)


class _CheckedFiles:
    """Stores code with its checksum, and with what it was compiled for.

    Numba writes the index before the code, and takes no lock. After a failed write, or a race between
    processes, the index can therefore point to the code of other types or of an older source.
    """

    def __init__(self, files: Any, source_stamp: object) -> None:
        self.files, self.source_stamp = files, source_stamp

    def save(self, key: object, code: object) -> None:
        packed = dumps(code)
        self.files.save(key, (self._seal(key, packed), packed))

    def load(self, key: object) -> Any:
        seal, packed = self.files.load(key) or (None, b"")
        return pickle.loads(packed) if seal == self._seal(key, packed) else None

    def flush(self) -> None:
        self.files.flush()

    def _seal(self, key: object, packed: bytes) -> object:
        return key, self.source_stamp, zlib.crc32(packed)
