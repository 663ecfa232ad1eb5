"""Find the raster files that the user means, and say which files in a folder were passed over."""

import glob
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import rasterio
from rasterio.errors import NotGeoreferencedWarning

from likelymap.data.archives import gdal_name, is_zip, zip_members
from likelymap.data.layer import Layer
from likelymap.data.limits import check_layer_count
from likelymap.data.names import natural_order
from likelymap.data.raster_files import (
    ARC_HEADER,
    RASTER_SUFFIXES,
    NotALayer,
    describe_file,
    is_own_map,
)
from likelymap.data.tiles import join_tiles
from likelymap.data.vector_files import VECTOR_SUFFIXES
from likelymap.errors import InputError, listing
from likelymap.notes import Note

# GDAL would read an overview as a layer of its own.
COMPANION_SUFFIXES = {".ovr", ".msk", ".aux", ".rrd", ".xml", ".gri"}
PACKED_SUFFIXES = {".zip", ".gz", ".7z", ".rar", ".tar", ".tgz", ".bz2"}
# A file of these kinds holds a map, even if GDAL cannot open it here.
OTHER_MAP_SUFFIXES = {
    ".ecw",
    ".sid",
    ".jp2",
    ".hdf",
    ".h5",
    ".he5",
    ".grb",
    ".grib",
    ".flt",
    ".e00",
}
OTHER_MAP_SUFFIXES |= {".xyz", ".ers", ".mif", ".tab", ".dxf", ".dwg", ".las", ".laz", ".lpk"}
OTHER_MAP_SUFFIXES |= {".parquet", ".zarr", ".dem", ".hgt", ".bsq", ".bip"}
VECTORS = "vector files, which must be made into rasters"
FOLDERS = "folders and archives, which must be given by name"
UNREAD = "files that cannot be read as rasters"

type Passed = dict[str, list[str]]  # the files that were passed over, by reason


def describe_rasters(sources: Iterable[str | Path]) -> tuple[list[Layer], list[Note]]:
    """The layers in files, folders and zips, whose names may repeat; and notes on the others."""
    found: dict[str, list[Layer]] = {}
    passed: Passed = defaultdict(list)
    with warnings.catch_warnings(), rasterio.Env():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        sources = _without_results(list(sources), passed)
        for source in sources:
            is_empty = True
            for bands in _describe_source(str(source), passed):
                found[bands[0].origin] = bands
                is_empty = False
                check_layer_count(source, sum(map(len, found.values())))
            if is_empty:
                held = f" It holds {_reasons(passed, [])}." if passed else ""
                raise InputError(
                    f"There are no rasters in {source}.{held} Name the folder that holds them: "
                    "folders inside it are not searched."
                )
        layers = [layer for bands in join_tiles(list(found.values())) for layer in bands]
    reasons = _reasons(passed, [*sources, *found])
    return layers, [Note("passed-over", f"Not used as layers: {reasons}.")] if reasons else []


def _reasons(passed: Passed, used: list[str | Path]) -> str:
    given = {Path(name).resolve() for name in used}
    parts = []
    for reason, names in passed.items():
        if left := [Path(name).name for name in names if Path(name).resolve() not in given]:
            parts.append(f"{listing(left, 20)} ({reason})")
    return "; ".join(parts)


def _without_results(sources: list[str | Path], passed: Passed) -> list[str | Path]:
    """A shell's *.tif sweeps up earlier results too, which would give the answer away."""
    paths = list(map(Path, sources))
    applicable = [path for path in paths if path.name == "applicable.tif"]
    swept = {path.parent for path in applicable if path.with_name("dissimilarity.tif") in paths}
    results = [path for path in paths if path.parent in swept and is_own_map(path)]
    if 0 < len(results) < len(sources):
        passed["likelymap's own results"] += map(str, results)
        return [source for source in sources if Path(source) not in results]
    return sources


def _describe_source(source: str, passed: Passed) -> Iterator[list[Layer]]:
    path = Path(source).expanduser()
    if path.is_dir() and not _is_arc_grid(path):
        yield from _describe_collection(source, map(str, path.resolve().iterdir()), passed)
    elif is_zip(path):
        members = [gdal_name(path.resolve(), name) for name in _files_in(zip_members(path))]
        yield from _describe_collection(source, members, passed)
    elif path.exists():
        yield describe_file(str(path.resolve()))
    elif "*" in source and (matches := _matches(path)):
        yield from _describe_collection(source, matches, passed)
    elif re.match(r"/vsi|\w\w+:", source):  # also GDAL's netcdf:file.nc:variable
        yield describe_file(source)
    else:
        raise InputError(f"The layer file or folder {source} does not exist. Check its path.")


def _matches(pattern: Path) -> list[str]:
    """Brackets are part of a name where there is such a name, and else a choice of letters."""
    *folders, last = pattern.parts
    escaped = [glob.escape(part).replace("[*]", "*") for part in (*folders, last)]
    for parts in (escaped, [*escaped[:-1], last], pattern.parts):
        if found := glob.glob(str(Path(*parts))):  # noqa: PTH207
            return [str(Path(match).resolve()) for match in found]
    return []


def _is_arc_grid(path: Path) -> bool:
    """An ArcInfo binary grid is a folder."""
    return any((path / name).is_file() for name in (ARC_HEADER, ARC_HEADER.upper()))


def _files_in(members: list[str]) -> list[str]:
    """A zip's files, with an ArcInfo grid's header standing for the rest of its folder."""
    return [
        name
        for name in members
        if not name.endswith("/")
        and (not name.lower().endswith(".adf") or PurePosixPath(name.lower()).name == ARC_HEADER)
    ]


def _describe_collection(
    source: str, entries: Iterable[str], passed: Passed
) -> Iterator[list[Layer]]:
    """The rasters among a folder's files, less their companions and our own earlier maps."""
    companions: set[Path] = set()
    suffixes = {name: Path(name).suffix.lower() for name in entries}
    check_layer_count(source, sum(suffix in RASTER_SUFFIXES for suffix in suffixes.values()))
    for name in sorted(
        suffixes, key=lambda n: (suffixes[n] not in RASTER_SUFFIXES, natural_order(n))
    ):
        path, suffix = Path(name), suffixes[name]
        if path in companions and suffix in RASTER_SUFFIXES:
            passed["parts of another raster, such as a VRT"].append(name)
        if path.name.startswith(".") or suffix in COMPANION_SUFFIXES or path in companions:
            continue
        if suffix in PACKED_SUFFIXES or (path.is_dir() and not _is_arc_grid(path)):
            if _may_hold_maps(path):
                passed[FOLDERS].append(name)
            continue
        try:
            bands = describe_file(name, is_named=False)
        except NotALayer as error:
            is_vector = suffix in VECTOR_SUFFIXES - {".json"}
            reason = (
                VECTORS if is_vector else UNREAD if suffix in OTHER_MAP_SUFFIXES else str(error)
            )
            if reason:
                passed[reason].append(name)
        else:
            companions.update(bands[0].files)
            yield bands


def _may_hold_maps(path: Path) -> bool:
    """An archive may, and a folder does unless it holds other things, or our own results."""
    if not path.is_dir():
        return True
    if (path / "summary.json").exists():
        return False
    kinds = {*RASTER_SUFFIXES, *OTHER_MAP_SUFFIXES, *VECTOR_SUFFIXES, ".adf", ".gdbtable"} - {
        ".json"
    }
    return any(entry.suffix.lower() in kinds for entry in path.glob("[!.]*")) or any(
        entry.suffix.lower() in kinds for entry in path.glob("[!.]*/*")
    )
