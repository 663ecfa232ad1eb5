"""Find the raster files that the user means, and describe their bands."""

import glob
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from likelymap.data.archives import gdal_name, is_zip, zip_members
from likelymap.data.grid import LON_LAT, Grid, read_crs
from likelymap.data.layer import Layer
from likelymap.data.legends import read_legends
from likelymap.data.limits import check_layer_count
from likelymap.data.names import natural_order, plain
from likelymap.data.nodata import glance_windows, judge_glance
from likelymap.data.sources import FileSource
from likelymap.data.text_grids import repair_text_grid
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import by_interface, spelled

# Marks the maps that we write, so that a folder's old results never become its layers.
OWN_TAG = "LIKELYMAP"
# In a folder, one of these that does not open is an error; any other file may just not be a raster.
RASTER_SUFFIXES = {".tif", ".tiff", ".asc", ".grd", ".img", ".nc", ".vrt", ".bil", ".rst", ".sdat"}
# GDAL would read a regular table of points as a raster, and an overview as a layer of its own.
SKIPPED_SUFFIXES = {".csv", ".tsv", ".ovr", ".msk", ".aux", ".rrd", ".xml", ".pdf", ".zip", ".gri"}
FEW_VALUES = 64


def describe_rasters(sources: Iterable[str | Path]) -> list[Layer]:
    """The layers in files, folders and zips. Their names may repeat."""
    found: dict[str, list[Layer]] = {}
    with warnings.catch_warnings(), rasterio.Env():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        for source in _without_results(list(sources)):
            is_empty = True
            for bands in _describe_source(str(source)):
                found[bands[0].origin] = bands
                is_empty = False
                check_layer_count(source, sum(map(len, found.values())))
            if is_empty:
                raise InputError(
                    f"There are no rasters in {source}. Name the folder that holds them: "
                    "folders inside it are not searched."
                )
    return [layer for bands in found.values() for layer in bands]


def _without_results(sources: list[str | Path]) -> list[str | Path]:
    """A shell's *.tif sweeps up earlier results too, which would give the answer away."""
    paths = list(map(Path, sources))
    applicable = [path for path in paths if path.name == "applicable.tif"]
    swept = {path.parent for path in applicable if path.with_name("dissimilarity.tif") in paths}
    results = {path for path in paths if path.parent in swept and is_own_map(path)}
    return [source for source in sources if Path(source) not in results] or sources


def _describe_source(source: str) -> Iterator[list[Layer]]:
    path = Path(source).expanduser()
    is_pattern = "*" in source and not path.exists()
    matches = glob.glob(str(path)) if is_pattern else []  # noqa: PTH207
    if path.is_dir() and not _is_raster_folder(path):
        inside = path.resolve().iterdir()
        names = [str(entry) for entry in inside if entry.is_file() or _is_raster_folder(entry)]
        yield from _describe_collection(source, names)
    elif is_zip(path):
        members = [name for name in zip_members(path) if not name.endswith("/")]
        yield from _describe_collection(source, [gdal_name(path.resolve(), one) for one in members])
    elif matches:
        yield from _describe_collection(source, [str(Path(match).resolve()) for match in matches])
    elif path.exists() or re.match(r"/vsi|\w\w+:", source):  # also GDAL's netcdf:file.nc:variable
        yield _describe_file(str(path.resolve()) if path.exists() else source)
    else:
        raise InputError(f"The layer file or folder {source} does not exist. Check its path.")


def _is_raster_folder(path: Path) -> bool:
    """An ArcInfo binary grid is a folder."""
    return (path / "hdr.adf").is_file()


def _describe_collection(source: str, names: list[str]) -> Iterator[list[Layer]]:
    """The rasters among a folder's files, less their companions and our own earlier maps."""
    companions: set[Path] = set()
    suffixes = {name: Path(name).suffix.lower() for name in names}
    check_layer_count(source, sum(suffix in RASTER_SUFFIXES for suffix in suffixes.values()))
    for name in sorted(names, key=lambda n: (suffixes[n] not in RASTER_SUFFIXES, natural_order(n))):
        is_hidden = Path(name).name.startswith(".")
        if is_hidden or suffixes[name] in SKIPPED_SUFFIXES or Path(name) in companions:
            continue
        if bands := _describe_file(name, is_named=False):
            companions.update(bands[0].files)
            yield bands


def _describe_file(name: str, is_named: bool = True) -> list[Layer]:
    """A file that the user did not name may be no raster, or a map of our own: it gives nothing."""
    may_be_other = not is_named and Path(name).suffix.lower() not in RASTER_SUFFIXES
    with ExitStack() as stack:
        try:
            repaired = repair_text_grid(name)
            dataset = stack.enter_context(rasterio.open(repaired or name))
        except RasterioError as error:
            if may_be_other:
                return []
            raise InputError(
                f"{name} cannot be read as a raster ({error}). "
                "Copy or export it again, as a GeoTIFF."
            ) from None
        is_other = dataset.transform.is_identity or dataset.driver == "XYZ"
        if (not is_named and OWN_TAG in dataset.tags()) or (may_be_other and is_other):
            return []
        bands = _describe_bands(dataset, name)
    if repaired:
        source = FileSource(name, repaired=repaired)
        return [replace(bands[0], source=source, files=(Path(name), repaired))]
    return bands


def _describe_bands(dataset: DatasetReader, source: str) -> list[Layer]:
    _refuse_unusable(dataset)
    # NetCDF files seldom name a system, but their axes have units.
    in_degrees = "degrees_east" in dataset.tags().values()
    crs = read_crs(dataset.crs) or (LON_LAT if in_degrees else None)
    grid = Grid(dataset.transform, dataset.width, dataset.height, crs)
    bands = [band for band in dataset.indexes if dataset.colorinterp[band - 1] != ColorInterp.alpha]
    legends = read_legends(dataset)
    layers = []
    for band, glance in zip(bands, _glance(dataset, bands), strict=True):
        index = band - 1
        name = (dataset.descriptions[index] or "").strip()
        if not name or re.fullmatch(r"(band|layer|lyr)[ _.]?\d*", plain(name)):
            name = f"{file_stem(source)}_{band}" if len(bands) > 1 else file_stem(source)
        tag = dataset.nodatavals[index]
        nodata, notes, values = judge_glance(name, glance, tag, dataset.dtypes[index])
        # GDAL masks by an alpha band only if that is the second or fourth, of 8 or 16 bits.
        if len(bands) < dataset.count and MaskFlags.all_valid in dataset.mask_flag_enums[index]:
            option = by_interface(f"--nodata {name}=0", spelled("nodata", {name: 0}))
            text = f"{name} has a kind of alpha band that GDAL does not apply."
            notes += (Note("alpha", f"{text} If its transparent cells hold 0, pass {option}."),)
        is_whole = bool(np.all(values == np.rint(values)))
        has_mask = MaskFlags.per_dataset in dataset.mask_flag_enums[index]
        layer = Layer(
            name=name,
            source=FileSource(source, band, has_mask),
            grid=grid,
            files=tuple(map(Path, dataset.files)),
            nodata=nodata,
            scale=dataset.scales[index],
            offset=dataset.offsets[index],
            is_categorical=band in legends,
            class_names=legends.get(band, {}),
            has_few_values=is_whole and len(np.unique(values)) <= FEW_VALUES,
            block=dataset.block_shapes[index],
            notes=notes,
        )
        layers.append(layer)
    return layers


def _refuse_unusable(dataset: DatasetReader) -> None:
    if dataset.count == 0:
        raise InputError(
            f"{dataset.name} holds several variables. Give those you want in its place, "
            f"from: {listing(dataset.subdatasets)}."
        )
    if dataset.count > 1 and "NETCDF_DIM_EXTRA" in dataset.tags():
        raise InputError(
            f"{dataset.name} holds {dataset.count} times or levels. Choose one, such as the "
            f"first, by giving vrt://{dataset.name}?bands=1 in its place."
        )
    check_layer_count(dataset.name, dataset.count)
    if dataset.transform.is_identity:
        raise InputError(
            f"{dataset.name} does not say where it is, or its cells are uneven. Georeference it "
            "on a regular grid (in QGIS: Raster > Projections > Warp)."
        )


def _glance(dataset: DatasetReader, bands: list[int]) -> np.ndarray:
    """A sample of each band's values."""
    try:
        patches = [
            [dataset.read(band, window=window, out_dtype="float32").ravel() for band in bands]
            for window in glance_windows(*dataset.shape)
        ]
    except RasterioError as error:
        raise damaged_raster(dataset.name, error) from None
    return np.concatenate(patches, axis=1)


def damaged_raster(name: str, error: Exception) -> InputError:
    cause = error.__cause__ or error
    return InputError(f"{name} is damaged or cut short ({cause}). Copy or export it again.")


def file_stem(source: str) -> str:
    """A file's bare name, or the variable of ``netcdf:file.nc:variable``."""
    last = PurePosixPath(source.replace("\\", "/").split("?")[0]).name
    return last.rsplit(":", 1)[1] if ":" in last else PurePosixPath(last).stem


def is_own_map(path: Path) -> bool:
    """Whether likelymap wrote this raster."""
    try:
        with rasterio.open(path) as dataset:
            return OWN_TAG in dataset.tags()
    except RasterioError:
        return False
