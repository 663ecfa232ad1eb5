"""Describe the bands of a raster file, without reading them."""

import re
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from likelymap.data.grid import LON_LAT, Grid, read_crs
from likelymap.data.layer import Hints, Layer, with_census
from likelymap.data.legends import read_legends
from likelymap.data.limits import check_layer_count
from likelymap.data.names import plain
from likelymap.data.nodata import missing_values
from likelymap.data.pictures import as_picture, has_class_palette, is_in_colour
from likelymap.data.sources import FileSource
from likelymap.data.text_grids import repair_text_grid
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import by_interface, spelled

# Marks the maps that we write, so that a folder's old results never become its layers.
OWN_TAG = "LIKELYMAP"
# In a folder, one of these that does not open is an error; any other file may just not be a raster.
RASTER_SUFFIXES = {".tif", ".tiff", ".asc", ".grd", ".img", ".nc", ".vrt", ".bil", ".rst", ".sdat"}
ARC_HEADER = "hdr.adf"
DEGREES_EAST = re.compile(r"degrees?_?e(ast)?", re.IGNORECASE)  # all of CF's spellings
# WorldClim's files of future climate, and the bands in each.
WORLDCLIM_STACKS = {"bio": 19, "tmin": 12, "tmax": 12, "prec": 12}


class NotALayer(Exception):
    """Of a file that was only found in a folder. It says why, if the file could have been one."""


def describe_file(name: str, is_named: bool = True) -> list[Layer]:
    """A file that the user did not name may be no raster, or a map of our own."""
    is_expected = Path(name).suffix.lower() in {*RASTER_SUFFIXES, ".adf"} or Path(name).is_dir()
    may_be_other = not is_named and not is_expected
    with ExitStack() as stack:
        try:
            repaired = repair_text_grid(name)
            dataset = stack.enter_context(rasterio.open(repaired or name))
        except RasterioError as error:
            if may_be_other:
                raise NotALayer from None
            raise InputError(
                f"{name} cannot be read as a raster ({error}). "
                "Copy or export it again, as a GeoTIFF."
            ) from None
        if not is_named and OWN_TAG in dataset.tags():
            raise NotALayer("maps that likelymap made, which are used only if given by name")
        if may_be_other and dataset.driver == "XYZ":
            raise NotALayer("tables of points on a grid, which are used only if given by name")
        if may_be_other and dataset.transform.is_identity:
            raise NotALayer("files that do not say where they are, or that hold several rasters")
        _refuse_unusable(dataset, name)
        bands = _describe_bands(dataset, name)
        if repaired:
            source = FileSource(name, stand_in=str(repaired))
            bands = [replace(bands[0], source=source, files=(Path(name), repaired))]
        bands = with_census(bands, dataset.dtypes)
        return as_picture(bands, file_stem(name)) if is_in_colour(dataset) else bands


def _describe_bands(dataset: DatasetReader, source: str) -> list[Layer]:
    # NetCDF files seldom name a system, but their axes have units.
    in_degrees = any(map(DEGREES_EAST.fullmatch, dataset.tags().values()))
    crs = read_crs(dataset.crs) or (LON_LAT if in_degrees else None)
    grid = Grid(dataset.transform, dataset.width, dataset.height, crs)
    bands = [band for band in dataset.indexes if dataset.colorinterp[band - 1] != ColorInterp.alpha]
    legends = read_legends(dataset)
    files = tuple(_files_of(dataset, {}))
    stem = file_stem(source)
    layers = []
    for band in bands:
        index = band - 1
        name = (dataset.descriptions[index] or "").strip()
        is_default = dataset.driver == "GPKG" and name == "Height"  # whatever the band holds
        if not name or is_default or re.fullmatch(r"(band|layer|lyr)[ _.]?\d*", plain(name)):
            name = f"{stem}_{slice_number(source, band)}" if len(bands) > 1 else stem
        tag = dataset.nodatavals[index]
        declared = [*([] if tag is None else [tag]), *missing_values(dataset.tags(band))]
        has_mask = MaskFlags.per_dataset in dataset.mask_flag_enums[index]
        hints = Hints(
            aliases=(stem,) if len(bands) == 1 else _worldclim_names(stem, name, band, len(bands)),
            has_palette=has_class_palette(dataset, band),
            has_table=band in legends,
            is_exact=OWN_TAG in dataset.tags(),
        )
        layer = Layer(
            name=name,
            source=FileSource(source, band, has_mask),
            grid=grid,
            files=files,
            nodata=tuple(dict.fromkeys(map(float, declared))),
            scale=dataset.scales[index],
            offset=dataset.offsets[index],
            is_categorical=bool(legends.get(band)),
            class_names=legends.get(band, {}),
            block=dataset.block_shapes[index],
            hints=hints,
        )
        # GDAL masks by an alpha band only if that is the second or fourth, of 8 or 16 bits.
        if len(bands) < dataset.count and MaskFlags.all_valid in dataset.mask_flag_enums[index]:
            option = by_interface(f"--nodata {name}=0", spelled("nodata", {name: 0}))
            text = f"{name} has a kind of alpha band that GDAL does not apply."
            note = Note("alpha", f"{text} If its transparent cells hold 0, pass {option}.")
            layer = replace(layer, notes=(note,))
        layers.append(layer)
    return layers


def _files_of(dataset: DatasetReader, found: dict[Path, None]) -> dict[Path, None]:
    """GDAL lists a VRT's own sources, but not those of a VRT among them."""
    for name in dataset.files:
        is_nested = (
            name != dataset.name and name.lower().endswith(".vrt") and Path(name) not in found
        )
        found[Path(name)] = None
        if is_nested:
            with suppress(RasterioError), rasterio.open(name) as inner:
                _files_of(inner, found)
    return found


def _worldclim_names(stem: str, name: str, band: int, count: int) -> tuple[str, ...]:
    """Its stacks have their bands in order, under names that do not say what they are."""
    said = plain(f"{stem} {name}")
    if "wc2" not in said or not re.search(rf"\D0?{band}$", name):
        return ()
    kinds = [kind for kind, size in WORLDCLIM_STACKS.items() if size == count]
    return tuple(f"{kind}{band}" for kind in kinds if kind in said or len(kinds) == 1)


def _refuse_unusable(dataset: DatasetReader, source: str) -> None:
    if dataset.count == 0:
        raise InputError(
            f"{dataset.name} holds several variables. Give those you want in its place, "
            f"from: {listing(dataset.subdatasets)}."
        )
    if dataset.count > 1 and "NETCDF_DIM_EXTRA" in dataset.tags() and not _chosen_bands(source):
        raise InputError(
            f"{dataset.name} holds {dataset.count} times or levels. Choose some, such as the "
            f"first two, by giving vrt://{dataset.name}?bands=1,2 in its place."
        )
    check_layer_count(dataset.name, dataset.count)
    if dataset.transform.is_identity:
        raise InputError(
            f"{dataset.name} does not say where it is, or its cells are uneven. Georeference it "
            "on a regular grid (in QGIS: Raster > Projections > Warp)."
        )


def _chosen_bands(source: str) -> list[int]:
    chosen = re.search(r"^vrt://.*[?&]bands=([\d,]+)", source)
    return [int(band) for band in chosen[1].split(",") if band] if chosen else []


def slice_number(source: str, band: int) -> int:
    """A band's number in the file itself, though ``vrt://file?bands=7`` calls it the first."""
    chosen = _chosen_bands(source)
    return chosen[band - 1] if chosen else band


def _parts_of_name(source: str) -> tuple[str, str]:
    """A file's bare name, and the variable of ``netcdf:file.nc:variable``."""
    if source.startswith("vrt://"):
        source = source.rsplit("?", 1)[0]
    path = PurePosixPath(
        source.replace("\\", "/").split("?")[0] if "://" in source else source.replace("\\", "/")
    )
    if path.suffix.lower() == ".adf":  # one of the files in an ArcInfo grid's folder
        path = path.parent
    if variable := re.fullmatch(r'(?:.*:)?"?([^:"]+)\.\w+"?:([^:]+)', path.name):
        return variable[1], variable[2]
    return path.stem, ""


def file_stem(source: str) -> str:
    """A file's bare name, or the variable of ``netcdf:file.nc:variable``."""
    stem, variable = _parts_of_name(source)
    return variable or stem


def full_stem(source: str) -> str:
    """As ``file_stem``, but with both the file and its variable."""
    return "_".join(filter(None, _parts_of_name(source)))


def is_own_map(path: Path) -> bool:
    """Whether likelymap wrote this raster."""
    try:
        with rasterio.open(path) as dataset:
            return OWN_TAG in dataset.tags()
    except RasterioError:
        return False
