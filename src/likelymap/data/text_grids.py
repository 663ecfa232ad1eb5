"""ESRI ASCII grids. GDAL reads a word, or the missing end of such a file, as 0."""

import re
from contextlib import ExitStack, suppress
from pathlib import Path

import rasterio.shutil
from rasterio.io import MemoryFile

from likelymap.data.archives import open_bytes, size_of
from likelymap.data.limits import LARGEST_TEXT_GRID, check_bytes
from likelymap.errors import InputError

_HEADER = re.compile(rb"(?:\s*(?:ncols|nrows|[xy]ll\w+|cellsize|d[xy]|nodata_value)\s+\S+)+", re.I)
_GAP = re.compile(rb"(?<!\S)(?:na|-?nan|null)(?!\S)", re.I)
_NUMERIC = b"0123456789.,eE+- \t\r\n\x1a"
# Beyond 1e30, so no data; and with an exponent, so GDAL reads the grid as floats.
_GAP_CODE = b"-3.0e38"


def is_text_grid(name: str) -> bool:
    return bool(_HEADER.match(_read(name, 1000)))


def repair_text_grid(name: str) -> bytes | None:
    """Check a file if it is an ASCII grid. One with NA cells comes back as a GeoTIFF."""
    header = _HEADER.match(_read(name, 1000))
    if header is None:
        return None
    check_bytes(name, size_of(*_locate(name)), LARGEST_TEXT_GRID, "Convert it to GeoTIFF.")
    text = _read(name)
    has_gaps = bool(_GAP.search(header[0]) or text[header.end() :].translate(None, _NUMERIC))
    cells = _GAP.sub(_GAP_CODE, text[header.end() :]) if has_gaps else text[header.end() :]
    _check_cells(name, header[0], cells)
    if not has_gaps:
        return None
    with ExitStack() as stack:
        grid = MemoryFile(_GAP.sub(_GAP_CODE, header[0]) + cells, filename="grid.asc")
        stack.enter_context(grid)
        if system := _read(re.sub(r"\.\w+$", "", name) + ".prj"):
            folder = Path(grid.name).parent.name
            stack.enter_context(MemoryFile(system, dirname=folder, filename="grid.prj"))
        copy = stack.enter_context(MemoryFile(ext="tif"))
        rasterio.shutil.copy(grid.name, copy.name, driver="GTiff", compress="zstd")
        return bytes(copy.read())


def _check_cells(name: str, header: bytes, cells: bytes) -> None:
    count = 0
    for number, line in enumerate(cells.splitlines(), header.count(b"\n") + 1):
        if line.translate(None, _NUMERIC):
            raise InputError(
                f"{name} has something other than a number on line {number}. Write cells "
                "without data as the NODATA_value of its header."
            )
        count += len(line.rstrip(b"\x1a").split())
    sizes = re.findall(rb"n(?:cols|rows)\s+(\d+)", header, re.I)
    if len(sizes) == 2 and count != (expected := int(sizes[0]) * int(sizes[1])):
        fault = "is cut short" if count < expected else "has too many values"
        raise InputError(
            f"{name} {fault}: it has {count:,} for {expected:,} cells. Copy or export it again."
        )


def _locate(name: str) -> tuple[Path, str | None]:
    member = re.fullmatch(r"/vsizip/(.+?\.zip)/(.+)", name, re.I)
    return (Path(member[1]), member[2]) if member else (Path(name), None)


def _read(name: str, size: int = -1) -> bytes:
    """A file's bytes, in a zip or not. Where there are none, GDAL will say why."""
    with suppress(OSError, KeyError), open_bytes(*_locate(name)) as file:
        return file.read(size)
    return b""
