"""From paths, uploads, folders and archives to single files."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pandas as pd

from dac_core.errors import DacError, InputError
from dac_core.reports import limits
from dac_core.reports.account import Account

CUT_SHORT = "is cut short"
"""In each reason that more of the file would mend, so that an intake can tell one that is still being written."""


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory. The ending of its name tells its format."""

    name: str
    data: bytes = field(repr=False)


OneSource = str | os.PathLike[str] | Upload
Source = OneSource | Sequence[OneSource]

USUAL_CODE_PAGE = "windows-1252"
_SYSTEM_FILE = "hidden or system file"
NOT_A_FILE = "it is not a file, nor a folder that can be opened; a link to a folder is not followed"
_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class File:
    """One file, wherever it lies. It can be opened any number of times, until the next file is asked for."""

    name: str
    size: int
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    path: Path | None = None
    packed: bool = False
    code_page: str = USUAL_CODE_PAGE
    """What its text is in, unless that is Unicode."""

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        return PurePosixPath(re.sub(r"(?i)\.gz$", "", self.name)).stem

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        limits.check_size(self.size, limits.FILE_BYTES)
        try:
            with self.opener() as stream:
                yield stream
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"the file is damaged or cut short ({error})") from error
        except OSError as error:
            raise InputError(f"the file can't be opened ({error.strerror or error})") from error

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(4096)

    @cached_property
    def sample(self) -> bytes:
        """The first block that isn't ASCII, or else the head: in a large export, the first accent can lie far down."""
        with self.open() as stream:
            blocks = filterfalse(bytes.isascii, iter(partial(stream.read, limits.MEGABYTE), b""))
            return next(blocks, self.head()) + stream.read(4)

    def read(self) -> bytes:
        limits.check_size(self.size, limits.DOCUMENT_BYTES)
        data = bytearray()
        with self.open() as stream:
            while block := stream.read(limits.MEGABYTE):
                data += block
                limits.check_size(len(data), limits.DOCUMENT_BYTES)
        return bytes(data)

    def open_for_seeking(self) -> AbstractContextManager[IO[bytes]]:
        """Seeking backwards in a packed stream unpacks it again, so such a file is read whole."""
        return io.BytesIO(self.read()) if self.packed else self.opener()


def in_memory(name: str, data: bytes) -> File:
    return File(name, len(data), partial(io.BytesIO, data))


def as_sources(source: Source) -> list[Path | Upload]:
    """Check that every path exists, before any is read."""
    given = [source] if isinstance(source, str | os.PathLike | Upload) else list(source)
    sources = [one if isinstance(one, Upload) else Path(one).expanduser() for one in given]
    if not sources:
        raise InputError("No file was given.")
    for one in sources:
        if isinstance(one, Path) and not os.path.exists(one):  # noqa: PTH110 - Path.exists raises on an overlong name
            raise InputError(f"There is no file or folder called '{str(one)[:300]}'.")
    return sources


def list_files(sources: Sequence[Path | Upload], account: Account) -> Iterator[File]:
    """Every file in order, with folders and archives opened. One that can't be had raises when it is opened."""
    for source in sources:
        if isinstance(source, Upload):
            yield from _unpack(in_memory(source.name.replace("\\", "/"), source.data), account)
            continue
        for path in paths_under(source, account):
            name = path.name if path == source else path.relative_to(source).as_posix()
            if path.is_file():
                yield from _unpack(_on_disk(path, name), account)
            elif path.is_symlink() and path.is_dir() and path != source:
                account.skip("link|to another folder", path.name)
            else:
                yield _refused(name, NOT_A_FILE)


def paths_under(path: Path, account: Account, besides: Path | None = None) -> Iterator[Path]:
    """In order. A link, and a folder that can't be opened, come in place of what they hold."""
    try:
        entries = [] if path == besides else sorted(path.iterdir(), key=lambda entry: _natural_order(entry.name))
    except OSError:  # as for any file
        yield path
        return
    for entry in entries:
        if _is_system_file(entry.name):
            account.skip(_SYSTEM_FILE, entry.name)
        else:
            yield from [entry] if entry.is_symlink() else paths_under(entry, account, besides)


@dataclass
class Expansion:
    """What one file has unpacked to so far, through all the archives inside it."""

    packed: int
    unpacked: int = 0
    members: int = 0

    def add(self, archive: zipfile.ZipFile) -> None:
        """zipfile never gives more bytes than a member declares, so the declared sizes can be trusted."""
        self.members += len(archive.infolist())
        self.unpacked += sum(member.file_size for member in archive.infolist())
        if self.members > limits.ARCHIVE_MEMBERS:
            raise InputError(f"the archive is over the limit of {limits.ARCHIVE_MEMBERS:,} files")
        limits.check_expansion(self.packed, self.unpacked)


def _on_disk(path: Path, name: str) -> File:
    return File(name, path.stat().st_size, lambda: path.open("rb"), path)


def _refused(name: str, reason: str) -> File:
    def refuse() -> IO[bytes]:
        raise InputError(reason)

    return File(name, 0, refuse)


def _unpack(file: File, account: Account, depth: int = 0, expansion: Expansion | None = None) -> Iterator[File]:
    if file.name.lower().endswith(".gz"):
        file = File(file.name, file.size, partial(_open_gzip, file), file.path, packed=True)
    if file.suffix != ".zip":
        yield file
        return
    try:
        if depth >= limits.ARCHIVE_DEPTH:
            raise InputError(f"archives lie inside each other past the limit of {limits.ARCHIVE_DEPTH} levels")
        with file.open(), file.open_for_seeking() as stream:
            with parsing("a zip archive"):
                archive = zipfile.ZipFile(stream)
            expansion = expansion or Expansion(file.size)
            expansion.add(archive)
            yield from _members(archive, file.name, account, depth, expansion)
    except InputError as error:
        yield _refused(file.name, str(error))


def _members(archive: zipfile.ZipFile, name: str, account: Account, depth: int, expansion: Expansion) -> Iterator[File]:
    for member in sorted(archive.infolist(), key=lambda member: _natural_order(member.filename)):
        inside = member.filename.replace("\\", "/")
        if inside.endswith("/"):
            continue
        if any(_is_system_file(part) for part in PurePosixPath(inside).parts if part != ".."):
            account.skip(_SYSTEM_FILE, inside)
        elif member.flag_bits & 1:
            yield _refused(f"{name}/{inside}", "the archive has a password; unpack it first")
        else:
            file = File(f"{name}/{inside}", member.file_size, partial(_open_member, archive, member), packed=True)
            yield from _unpack(file, account, depth + 1, expansion)


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    with parsing("packed in a usual way"):
        return archive.open(member)


def _is_system_file(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES


def _natural_order(name: str) -> list[str]:
    """Sort report2 before report10, as a file manager does."""
    return [*re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()).split("/"), "", name]


class _BoundedGzip(io.RawIOBase):
    """A gzip file doesn't reliably declare its size, so its bytes are counted as they come."""

    def __init__(self, packed: IO[bytes], packed_size: int) -> None:
        self._unpacked, self._packed_size = gzip.GzipFile(fileobj=packed), packed_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._unpacked.readinto(buffer)
        limits.check_expansion(self._packed_size, self._unpacked.tell())
        return size


@contextmanager
def _open_gzip(file: File) -> Iterator[IO[bytes]]:
    # Browsers sometimes unpack a download and leave its name as it was.
    is_packed = file.head().startswith(b"\x1f\x8b")
    with file.opener() as stream:
        yield io.BufferedReader(_BoundedGzip(stream, file.size), buffer_size=1 << 16) if is_packed else stream


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Parsers document no complete list of their errors: a damaged workbook alone can raise a dozen kinds."""
    try:
        yield
    except (DacError, MemoryError, ImportError):
        raise
    except Exception as error:
        detail = str(error).partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise InputError(f"the file is damaged, or is not {what} ({detail})") from error


def as_upload(table: pd.DataFrame) -> Upload:
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError(f"The table has several columns named {table.columns[table.columns.duplicated()][0]!r}.")
    if table.index.name is not None and table.index.name not in table:
        table = table.reset_index()
    # Parquet has no type for a column of both numbers and words.
    mixed = {name: "str" for name, kind in table.dtypes.items() if pd.api.types.is_object_dtype(kind)}
    return Upload("table.parquet", table.astype(mixed).to_parquet(index=False))
