"""Which files are meant, what kind each is, and their text in blocks of whole lines."""

from __future__ import annotations

import codecs
import glob
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from trailwise.core.errors import TrailwiseError, examples, unknown

BLOCK = 1 << 22
MAX_LINE = 1 << 28
BATCH = 16  # blocks parsed at a time

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_PACKERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_KINDS = {
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".feather"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "json": (".json", ".jsonl", ".ndjson"),
    "xes": (".xes",),
    "graph": (".graphml", ".gml", ".gexf", ".net", ".pajek", ".paj"),
    "matrix": (".npz", ".npy", ".mtx"),
}


def names_files(data: Any) -> bool:
    several = isinstance(data, list | tuple) and len(data) > 0
    return all(isinstance(one, str | os.PathLike) for one in (data if several else [data]))


def find_files(data: Any) -> list[Path]:
    """The files behind a path, a folder, a glob or a list of these, each once."""
    found: list[Path] = []
    for given in data if isinstance(data, list | tuple) else [data]:
        name = os.path.expanduser(os.fspath(given))
        if os.path.isdir(name):  # as Spark writes a table, with marker files beside the parts
            matches = [str(p) for p in Path(name).iterdir() if p.is_file() and p.name[0] not in "._"]
        else:
            matches = [name] if os.path.exists(name) else glob.glob(name, recursive=True)
        if not matches:
            folder = os.path.dirname(name)
            beside = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
            near = str(unknown("file", os.path.basename(name), beside[:2000]))
            hint = re.search(r"Did you mean .*?\?", near)
            raise TrailwiseError(f"No file matches {name[:300]!r}. {hint[0] if hint else 'Check the path.'}")
        found += [Path(os.path.abspath(match)) for match in sorted(matches, key=_natural)]
    return list(dict.fromkeys(found))


def one_file(data: Any, what: str) -> Path:
    paths = find_files(data)
    if len(paths) > 1:
        raise TrailwiseError(f"{what} is one file, but these match: {examples(p.name for p in paths)}.")
    return paths[0]


def _natural(name: str) -> list[Any]:
    """log-2 sorts before log-10, since file order may be time order."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]


def suffix_of(path: Path) -> str:
    packed = path.suffix.lower() in (*_PACKERS, ".zip")
    return (Path(path.stem) if packed else path).suffix.lower()


def kind_of(path: Path) -> str:
    return next((kind for kind, suffixes in _KINDS.items() if suffix_of(path) in suffixes), "text")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked."""
    suffix = path.suffix.lower()
    try:
        with ExitStack() as stack:
            if suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
                if len(names) != 1:
                    raise TrailwiseError(f"{path.name!r} holds {len(names)} files, not one. Unpack it first.")
                yield stack.enter_context(archive.open(names[0]))
            else:
                opener = import_module(_PACKERS[suffix]).open if suffix in _PACKERS else open
                yield stack.enter_context(opener(path, "rb"))
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, import_module("lzma").LZMAError) as error:
        raise damaged(path, error) from None


def damaged(path: Path, error: Exception, where: str = "") -> TrailwiseError:
    reason = (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
    return TrailwiseError(f"Cannot read {path.name!r}{where}: {reason}. Check the file, or save it again.")


def blocks(path: Path, encoding: str | None = None) -> Iterator[bytes]:
    """The text as UTF-8, in blocks that end with a line, and not inside a quoted field."""
    rest = b""
    for text in _utf8(path, encoding):
        text = rest + text if rest else text
        if b"\r" in text:
            held = text.endswith(b"\r")  # its "\n" may come with the next block
            text = text[: len(text) - held].replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\r" * held
        end = last_break(text)
        if end:
            yield text if end == len(text) else text[:end]
        rest = text[end:]
        if len(rest) > MAX_LINE:
            raise TrailwiseError(f"{path.name!r} has a line of more than {MAX_LINE >> 20} MB. Is it text?")
    if rest:
        yield rest.rstrip(b"\r") + b"\n"


def read_text(path: Path, encoding: str | None = None) -> str:
    return b"".join(blocks(path, encoding)).decode()


def last_break(text: bytes) -> int:
    """The end of the last line that does not end inside quotes."""
    end = last = text.rfind(b"\n") + 1
    if b'"' not in text:
        return last
    quotes = text.count(b'"', 0, end)
    for _ in range(1000):
        if quotes % 2 == 0:
            return end
        end, after = text.rfind(b"\n", 0, end - 1) + 1, end
        quotes -= text.count(b'"', end, after)
    return last  # a stray quote, not a long field


def _utf8(path: Path, encoding: str | None) -> Iterator[bytes]:
    decoder = _decoder(encoding) if encoding else None
    with opened(path) as file:
        try:
            while raw := file.read(BLOCK):
                while raw[-1] > 127 and (more := file.read(2)):  # end on a whole character
                    raw += more
                if decoder is None and not raw.isascii():
                    decoder = _decoder(_encoding_of(raw, path))
                yield decoder.decode(raw).removeprefix("\ufeff").encode() if decoder else raw
            yield decoder.decode(b"", True).encode() if decoder else b""
        except UnicodeError as error:
            raise TrailwiseError(
                f"{path.name!r} is not all in one encoding ({error}). "
                "Name it with encoding=, or save it as UTF-8."
            ) from None
        except (EOFError, zlib.error) as error:
            raise damaged(path, error, f" past line {_sound_lines(path):,}") from None


def _encoding_of(raw: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # The first that decodes. The library's own favourite can be Windows-1252 for sound UTF-8.
    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=100)
    if not matches:
        raise TrailwiseError(
            f"{path.name!r} is not text in UTF-8, UTF-16 or Windows-1252. Give its encoding=."
        )
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        b"1234".decode(encoding, "ignore")
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, TypeError):
        raise unknown("encoding", encoding, ["utf-8", "utf-16", "cp1252", "cp1251", "gbk", "cp932"]) from None


def _sound_lines(path: Path) -> int:
    count = 0
    try:
        with opened(path) as file:
            for _ in file:
                count += 1
    except TrailwiseError:
        pass
    return count
