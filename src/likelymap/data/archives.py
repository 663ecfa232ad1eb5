"""Opening files, also those inside zips, which are read in place."""

import gzip
import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, cast

from likelymap.data.limits import LARGEST_LOADED, LARGEST_ZIP, check_bytes
from likelymap.errors import InputError
from likelymap.spelling import spelled

# RuntimeError is for a password, or a kind of compression that Python lacks.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def unreadable(path: Path, error: Exception, fix: str = "") -> InputError:
    """With no other ``fix``, the encoding is to blame."""
    fix = fix or f"Check {spelled('encoding')}."
    return InputError(f"{path} cannot be read ({str(error).strip()}). {fix}")


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def suffix_of(member: str) -> str:
    return PurePosixPath(member).suffix.lower()


def zip_members(path: Path) -> list[str]:
    """What a zip holds, less hidden files such as those that macOS adds."""
    with _opened(path) as archive:
        members = archive.infolist()
    size = sum(member.file_size for member in members)
    check_bytes(path, size, LARGEST_ZIP, "Unzip it, and name the files that you need.")
    return [one.filename for one in members if not PurePosixPath(one.filename).name.startswith(".")]


@contextmanager
def open_bytes(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    """A file, or the named member of a zip."""
    if member is None:
        with path.open("rb") as file:
            yield file
    else:
        with _opened(path) as archive, archive.open(member) as unpacked:
            yield unpacked


@contextmanager
def open_unpacked(path: Path, member: str | None) -> Iterator[tuple[IO[bytes], float]]:
    """Like ``open_bytes``, with gzip undone too; and the size, which for gzip could be anything."""
    with open_bytes(path, member) as file:
        is_gzip = file.read(2) == b"\x1f\x8b"  # not by name: browsers unpack without renaming
        file.seek(0)
        if not is_gzip:
            yield file, size_of(path, member)
            return
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)), math.inf
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise unreadable(path, error, "Copy or download it again.") from None


def read_whole(path: Path, member: str | None) -> io.BytesIO:
    """For a library that jumps about in a file, which is slow inside a zip."""
    check_bytes(path, size_of(path, member), LARGEST_LOADED, "Save the records alone as CSV.")
    with open_bytes(path, member) as file:
        return io.BytesIO(file.read())


def size_of(path: Path, member: str | None = None) -> int:
    if member is None:
        return path.stat().st_size
    with _opened(path) as archive:
        return archive.getinfo(member).file_size


def gdal_name(archive: PurePath, member: str) -> str:
    """What GDAL calls a member of a zip, whose own path must be absolute."""
    return f"/vsizip/{archive.as_posix()}/{member}"


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except DAMAGE as error:
        raise InputError(
            f"{path} is not a whole zip file that can be opened ({error}). "
            "Copy it again, or unzip it and name its files."
        ) from None
