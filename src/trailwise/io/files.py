"""Which files are meant, the format of each, and their text in blocks of whole lines."""

from __future__ import annotations

import codecs
import glob
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from itertools import chain, takewhile
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from trailwise.core.errors import TrailwiseError, examples, unknown
from trailwise.core.notes import Note

BLOCK = 1 << 21  # bytes
MAX_LINE = 1 << 28
BATCH = 16  # blocks parsed at a time

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_FORMATS = {
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".feather"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "json": (".json", ".jsonl", ".ndjson"),
    "xes": (".xes",),
    "graph": (".graphml", ".gml", ".gexf", ".net", ".pajek", ".paj"),
    "matrix": (".npz", ".npy", ".mtx"),
}
_SIGNATURES = {rb"PAR1\x15": "parquet", b"SQLite format 3\0": "sqlite", rb"(?s).{8}DUCK..\0\0": "duckdb"}
_SIGNATURES |= {rb"%%?MatrixMarket\s": "matrix"}
_UNSUPPORTED = {
    rb"FN (Clarivate|Thomson|ISI)|PT [JBSPC]\r?\nAU ": "a tagged Web of Science export",
    rb"TY  - ": "a RIS export",
    rb"PMID- ": "a PubMed export",
    rb"@\w+\{.*,\s+\w+\s*=": "BibTeX",
    rb"%PDF-\d": "a PDF",
    rb"RD[XA]\d\n|X\n\0\0": "a file of R's",
    rb"\x1f\x8b": "packed with gzip, as R's files are, but not named .gz",
    rb"\$FL[23]@": "an SPSS file",
    rb"<stata_dta>": "a Stata file",
    rb"\x89HDF": "HDF5",
    rb"Obj\x01": "Avro",
    rb"\x80[\x02-\x05]": "a Python pickle",
}
_watched: ContextVar[list[Path]] = ContextVar("watched")


def names_files(data: Any) -> bool:
    several = isinstance(data, list | tuple) and len(data) > 0
    return all(isinstance(one, str | os.PathLike) for one in (data if several else [data]))


def find_files(data: Any) -> list[Path]:
    """The files behind a path, a folder, a glob or a list of these, each once."""
    return files_and_notes(data)[0]


def files_and_notes(data: Any) -> tuple[list[Path], list[Note]]:
    """`find_files`, with notes on the empty files and the subfolders that it passes over."""
    if not names_files(data):
        raise TrailwiseError(f"Give the path of a file, not this {type(data).__name__}.")
    found: list[Path] = []
    skipped: list[Path] = []
    for given in data if isinstance(data, list | tuple) else [data]:
        name = os.path.expanduser(os.fspath(given))
        matches = [name] if os.path.exists(name) else glob.glob(name, recursive=True)
        matches = [str(path) for match in matches for path in _files_in(Path(match), skipped)]
        if not matches:
            folder = os.path.dirname(name)
            beside = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
            by_lower = {other.lower(): other for other in beside[:2000]}
            nearest = get_close_matches(os.path.basename(name).lower()[:200], by_lower, n=1)
            fix = f"Did you mean {by_lower[nearest[0]]!r}?" if nearest else "Check the path."
            raise TrailwiseError(f"No file matches {name[:300]!r}. {fix}")
        found += [Path(os.path.abspath(match)) for match in sorted(matches, key=natural_order)]
    _watched.get([]).extend(found)
    found = list(dict.fromkeys(found))
    empty = dict.fromkeys(path for path in found if path.is_file() and not path.stat().st_size)
    notes = [Note("folders_skipped", folders=[path.name for path in skipped])] if skipped else []
    if 0 < len(empty) < len(found):
        return [path for path in found if path not in empty], [*notes, empty_note(list(empty))]
    return found, notes


def empty_note(paths: list[Path]) -> Note:
    return Note("files_empty", files=len(paths), names=[path.name for path in paths])


def _files_in(path: Path, skipped: list[Path]) -> list[Path]:
    """Marker files such as _SUCCESS are no data. Nor are subfolders beside files, unless named key=value."""
    if not path.is_dir():
        return [path]
    entries = [entry for entry in sorted(path.iterdir()) if entry.name[0] not in "._" or _is_partition(entry)]
    has_data = any(entry.is_file() or _is_partition(entry) for entry in entries)
    others = [e for e in entries if e.is_dir() and not _is_partition(e) and (has_data or e.is_symlink())]
    skipped += others
    return [file for entry in entries if entry not in others for file in _files_in(entry, skipped)]


def _is_partition(folder: Path) -> bool:
    return bool(re.match(r"\w[^=]*=", folder.name)) and folder.is_dir()


def partition_of(path: Path) -> dict[str, str | None]:
    """The values in the names of the folders around a file, as in device=mobile/day=2/."""
    pairs = (folder.name.split("=", 1) for folder in reversed([*takewhile(_is_partition, path.parents)]))
    return {unquote(k): None if v in ("", "__HIVE_DEFAULT_PARTITION__") else unquote(v) for k, v in pairs}


@contextmanager
def watching_files() -> Iterator[list[Path]]:
    """A list that grows by every file that a reader finds, even if reading it then fails."""
    token = _watched.set([])
    try:
        yield _watched.get()
    finally:
        _watched.reset(token)


def one_file(data: Any, what: str) -> Path:
    paths = find_files(data)
    if len(paths) > 1:
        raise TrailwiseError(f"{what} is one file, but these match: {examples(p.name for p in paths)}.")
    return paths[0]


def natural_order(name: str) -> list[Any]:
    """log-2 sorts before log-10, since file order may be time order."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]


def suffix_of(path: Path) -> str:
    packed = path.suffix.lower() in (*_COMPRESSORS, ".zip")
    return (Path(path.stem) if packed else path).suffix.lower()


def format_of(path: Path) -> str:
    """By the extension, or else by the first bytes."""
    known = next((name for name, suffixes in _FORMATS.items() if suffix_of(path) in suffixes), None)
    if known or not path.is_file():
        return known or "text"
    with opened(path) as file:
        start = file.read(200).removeprefix(codecs.BOM_UTF8)
    for signature, name in _UNSUPPORTED.items():
        if re.match(signature, start.lstrip()):
            raise TrailwiseError(
                f"{path.name!r} is {name}: that format is not supported. Export it as CSV or TSV."
            )
    return next((name for signature, name in _SIGNATURES.items() if re.match(signature, start)), "text")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked."""
    with parsing(path, OSError, zipfile.BadZipFile, import_module("lzma").LZMAError), ExitStack() as stack:
        try:
            yield _unpacked(path, stack)
        except (EOFError, zlib.error) as error:
            raise _damaged(path, error, f" past line {_intact_lines(path):,}") from None


def _unpacked(path: Path, stack: ExitStack) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        opener = import_module(_COMPRESSORS[suffix]).open if suffix in _COMPRESSORS else open
        return stack.enter_context(opener(path, "rb"))
    archive = stack.enter_context(zipfile.ZipFile(path))
    names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
    if len(names) != 1:
        raise TrailwiseError(f"{path.name!r} holds {len(names)} files, not one. Unpack it first.")
    return stack.enter_context(archive.open(names[0]))


def _intact_lines(path: Path) -> int:
    count = 0
    with suppress(EOFError, zlib.error), ExitStack() as stack:
        for _ in _unpacked(path, stack):
            count += 1
    return count


@contextmanager
def parsing(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Report these errors of a library as a damaged file."""
    try:
        yield
    except TrailwiseError:
        raise
    except errors as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception, where: str = "") -> TrailwiseError:
    reason = (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
    return TrailwiseError(f"Cannot read {path.name!r}{where}: {reason}. Check the file, or save it again.")


@dataclass
class TextFile:
    path: Path
    encoding: str | None = None  # if not named, known once reading has come to the first byte past ASCII

    def __post_init__(self) -> None:
        try:
            "".encode("ascii" if self.encoding is None else self.encoding)
        except (LookupError, TypeError):
            known = ["utf-8", "utf-16", "cp1252", "cp1251", "gbk", "cp932"]
            raise unknown("encoding", self.encoding, known) from None

    @property
    def title(self) -> str:
        return repr(self.path.name)

    @property
    def notes(self) -> tuple[Note, ...]:
        name = codecs.lookup(self.encoding or "ascii").name
        utf8 = name in ("utf-8", "utf-8-sig", "ascii")
        return () if utf8 else (Note("encoding", title=self.title, encoding=name),)

    def blocks(self) -> Iterator[bytes]:
        """The text as UTF-8, in blocks that end with a line feed, and not inside a quoted field."""
        rest = b""
        try:
            for text in self._in_utf8():
                block = rest + text.removeprefix(codecs.BOM_UTF8)
                if end := last_break(block):
                    yield block[:end]
                if len(rest := block[end:]) > MAX_LINE:
                    raise TrailwiseError(
                        f"{self.title} has a line of more than {MAX_LINE >> 20} MB. Is it text?"
                    )
        except UnicodeError as error:
            raise TrailwiseError(
                f"{self.title} is not all in one encoding ({error}). "
                "Name it, as in encoding='cp1252' for Windows-1252, or save it as UTF-8."
            ) from None
        if rest:
            yield rest + b"\n"

    def read(self) -> str:
        return b"".join(self.blocks()).decode()

    def _in_utf8(self) -> Iterator[bytes]:
        """ASCII reads the same in UTF-8 and Windows-1252, so the encoding is told from what follows it."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        with opened(self.path) as file:
            raw = file.read(BLOCK)
            while raw and self.encoding is None and raw.isascii() and b"\0" not in raw:
                has_returns = b"\r" in raw or newlines.getstate()[1]
                yield newlines.decode(raw.decode("ascii")).encode() if has_returns else raw
                raw = file.read(BLOCK)
            if raw and self.encoding is None:
                raw += file.readline(MAX_LINE)
                self.encoding = _encoding_of(raw, self.title)
            blocks = chain([raw], iter(lambda: file.read(BLOCK), b""))
            for text in codecs.iterdecode(blocks, self.encoding or "ascii"):
                yield newlines.decode(text).encode()
        yield newlines.decode("", final=True).encode()


def _encoding_of(sample: bytes, title: str) -> str:
    from charset_normalizer import from_bytes

    sample += b" " * (len(sample) % 2)  # a line of UTF-16 ends one byte after its line feed
    # chunk_size=0 turns off the scoring by language, which can prefer Windows-1252 for valid UTF-8.
    match = from_bytes(
        sample, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise TrailwiseError(f"{title} is not text in UTF-8, UTF-16 or Windows-1252. Give its encoding=.")
    return match.encoding


def read_text(path: Path) -> str:
    return TextFile(path).read()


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
