"""ESRI ASCII grids. GDAL reads a word, or the missing end of such a file, as 0."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import rasterio.shutil

from likelymap.data.archives import open_bytes, size_of
from likelymap.data.limits import LARGEST_TEXT_GRID, check_bytes
from likelymap.errors import InputError

_HEADER = re.compile(rb"(?:\s*(?:ncols|nrows|[xy]ll\w+|cellsize|d[xy]|nodata_value)\s+\S+)+", re.I)
_GAP = re.compile(rb"(?<!\S)(?:na|-?nan|null)(?!\S)", re.I)
_NUMERIC = b"0123456789.,eE+- \t\r\n\x1a"
# Beyond 1e30, so no data; and with an exponent, so GDAL reads the grid as floats.
_GAP_CODE = b"-3.0e38"
CHUNK = 1 << 22


def is_text_grid(name: str) -> bool:
    return bool(_HEADER.match(_read(name, 1000)))


def repair_text_grid(name: str) -> Path | None:
    """Check a file if it is an ASCII grid. One with NA cells comes back as a temporary GeoTIFF."""
    header = _HEADER.match(_read(name, 1000))
    if header is None:
        return None
    check_bytes(name, size_of(*_locate(name)), LARGEST_TEXT_GRID, "Convert it to GeoTIFF.")
    if not (_check_cells(name, header[0]) or _GAP.search(header[0])):
        return None
    text = Path(tempfile.mkdtemp(dir=_scratch().name), "grid.asc")
    with text.open("wb") as file:
        file.writelines(_GAP.sub(_GAP_CODE, chunk) for chunk in _chunks(name, 0))
    if system := _read(re.sub(r"\.\w+$", "", name) + ".prj"):
        text.with_suffix(".prj").write_bytes(system)
    repaired = text.with_suffix(".tif")
    rasterio.shutil.copy(text, repaired, "GTiff", compress="zstd", bigtiff="if_safer")
    text.unlink()
    return repaired


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """It is removed when Python exits."""
    return tempfile.TemporaryDirectory(prefix="likelymap-")


def _chunks(name: str, start: int) -> Iterator[bytes]:
    """The file in pieces that each end between two values."""
    with open_bytes(*_locate(name)) as file:
        file.read(start)
        rest = b""
        while chunk := file.read(CHUNK):
            chunk = rest + chunk
            end = 1 + max(map(chunk.rfind, b" \t\r\n")) or len(chunk)
            yield chunk[:end]
            rest = chunk[end:]
        yield rest


def _check_cells(name: str, header: bytes) -> bool:
    """Refuse words and a wrong number of values, and say whether there are NA cells."""
    count = 0
    line = header.count(b"\n") + 1
    has_gaps = False
    for chunk in _chunks(name, len(header)):
        if chunk.translate(None, _NUMERIC):
            chunk = _GAP.sub(_GAP_CODE, chunk)
            has_gaps = True
            if stray := chunk.translate(None, _NUMERIC)[:1]:
                line += chunk.count(b"\n", 0, chunk.index(stray))
                raise InputError(
                    f"{name} has something other than a number on line {line}. Write cells "
                    "without data as the NODATA_value of its header."
                )
        is_value = np.frombuffer(b" " + chunk, np.uint8) > ord(" ")
        count += int(np.count_nonzero(is_value[1:] > is_value[:-1]))
        line += chunk.count(b"\n")
    sizes = re.findall(rb"n(?:cols|rows)\s+(\d+)", header, re.I)
    expected = int(sizes[0]) * int(sizes[1]) if len(sizes) == 2 else count
    if count != expected:
        fault = "is cut short" if count < expected else "has too many values"
        raise InputError(
            f"{name} {fault}: it has {count:,} for {expected:,} cells. Copy or export it again."
        )
    return has_gaps


def _locate(name: str) -> tuple[Path, str | None]:
    member = re.fullmatch(r"/vsizip/(.+?\.zip)/(.+)", name, re.I)
    return (Path(member[1]), member[2]) if member else (Path(name), None)


def _read(name: str, size: int = -1) -> bytes:
    """A file's bytes, in a zip or not. Where there are none, GDAL will say why."""
    with suppress(OSError, KeyError), open_bytes(*_locate(name)) as file:
        return file.read(size)
    return b""
