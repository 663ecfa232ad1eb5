"""Find the raster files that the user means, and describe their bands."""

import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader, MemoryFile
from rasterio.windows import Window

from likelymap.data.grid import Grid, read_crs
from likelymap.data.layer import Layer
from likelymap.data.names import natural_order, plain
from likelymap.data.nodata import NOTORIOUS_CODES, is_far, undeclared_codes
from likelymap.errors import InputError, listing

# Marks the maps that we write, so that a folder's old results never become its layers.
OWN_TAG = "LIKELYMAP"
# In a folder, one of these that does not open is an error; any other file may just not be a raster.
RASTER_SUFFIXES = {".tif", ".tiff", ".asc", ".grd", ".img", ".nc", ".vrt", ".bil", ".rst", ".sdat"}
# GDAL would read a regular table of points as a raster, and an overview as a layer of its own.
SKIPPED_SUFFIXES = {".csv", ".tsv", ".ovr", ".msk", ".aux", ".rrd", ".xml", ".pdf", ".zip", ".gri"}
FEW_VALUES = 64
GLANCE = 256


def describe_rasters(sources: Iterable[str | Path]) -> list[Layer]:
    """The layers in files, folders and zips, each under a name of its own."""
    found: dict[str, list[Layer]] = {}
    with warnings.catch_warnings(), rasterio.Env():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        for source in sources:
            files = list(_describe_source(str(source)))
            if not files:
                raise InputError(
                    f"There are no rasters in {source}. Name the folder that holds them: "
                    "folders inside it are not searched."
                )
            found.update((bands[0].source, bands) for bands in files)
    return _with_distinct_names([layer for bands in found.values() for layer in bands], found)


def _describe_source(source: str) -> Iterator[list[Layer]]:
    path = Path(source).expanduser()
    if path.is_dir() and not _is_raster_folder(path):
        inside = path.resolve().iterdir()
        yield from _describe_collection(
            [str(entry) for entry in inside if entry.is_file() or _is_raster_folder(entry)]
        )
    elif path.is_file() and path.suffix.lower() == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                members = [name for name in archive.namelist() if not name.endswith("/")]
        except zipfile.BadZipFile:
            raise InputError(f"{source} is not a whole zip file. Copy it again.") from None
        yield from _describe_collection([f"/vsizip/{path.resolve()}/{name}" for name in members])
    elif path.exists() or re.match(r"/vsi|\w\w+:", source):  # also GDAL's netcdf:file.nc:variable
        with _open(str(path.resolve()) if path.exists() else source) as dataset:
            yield _describe_bands(dataset)
    else:
        raise InputError(f"The layer file or folder {source} does not exist. Check its path.")


def _is_raster_folder(path: Path) -> bool:
    """An ArcInfo binary grid is a folder."""
    return (path / "hdr.adf").is_file()


def _describe_collection(names: list[str]) -> Iterator[list[Layer]]:
    """The rasters among a folder's files, less their companions and our own earlier maps."""
    companions: set[Path] = set()
    suffixes = {name: Path(name).suffix.lower() for name in names}
    for name in sorted(names, key=lambda n: (suffixes[n] not in RASTER_SUFFIXES, natural_order(n))):
        is_hidden = Path(name).name.startswith(".")
        if is_hidden or suffixes[name] in SKIPPED_SUFFIXES or Path(name) in companions:
            continue
        is_expected = suffixes[name] in RASTER_SUFFIXES
        try:
            dataset = _open(name)
        except InputError:
            if is_expected:
                raise
            continue
        with dataset:
            companions.update(map(Path, dataset.files))
            is_other = dataset.transform.is_identity or dataset.driver == "XYZ"
            if OWN_TAG not in dataset.tags() and (is_expected or not is_other):
                yield _describe_bands(dataset)


def _open(name: str) -> DatasetReader:
    try:
        return rasterio.open(name)
    except RasterioError as error:
        raise InputError(
            f"{name} cannot be read as a raster ({error}). Copy or export it again, as a GeoTIFF."
        ) from None


def _describe_bands(dataset: DatasetReader) -> list[Layer]:
    _refuse_unusable(dataset)
    grid = Grid(dataset.transform, dataset.width, dataset.height, read_crs(dataset.crs))
    bands = [band for band in dataset.indexes if dataset.colorinterp[band - 1] != ColorInterp.alpha]
    legends = _legends(dataset)
    layers = []
    for band, glance in zip(bands, _glance(dataset, bands), strict=True):
        index = band - 1
        name = (dataset.descriptions[index] or "").strip()
        if not name or re.fullmatch(r"(band|layer|lyr)[ _.]?\d*", plain(name)):
            name = _file_name(dataset.name, band, len(bands))
        declared = [] if dataset.nodatavals[index] is None else [dataset.nodatavals[index]]
        with np.errstate(over="ignore"):
            values = glance[
                (np.abs(glance) < 1e30) & ~np.isin(glance, np.array(declared, np.float32))
            ]
        storage = dataset.dtypes[index]
        # The top of an integer type is suspect only in a file that declares no other code.
        guessed = undeclared_codes(values, "" if declared else storage)
        values = values[~np.isin(values, guessed)]
        unmet = [code for code in NOTORIOUS_CODES if not declared and is_far(code, values)]
        is_whole = bool(np.all(values == np.rint(values)))
        layers.append(
            Layer(
                name=name,
                source=dataset.name,
                grid=grid,
                band=band,
                files=tuple(map(Path, dataset.files)),
                nodata=tuple(dict.fromkeys([*declared, *guessed, *unmet])),
                has_mask=MaskFlags.per_dataset in dataset.mask_flag_enums[index],
                scale=dataset.scales[index],
                offset=dataset.offsets[index],
                is_categorical=band in legends,
                class_names=legends.get(band, {}),
                has_few_values=is_whole and len(np.unique(values)) <= FEW_VALUES,
                is_striped=dataset.block_shapes[index][1] >= dataset.width,
                notes=tuple(
                    f"{name} holds {code:.0f}, far from its other values, which was taken as no "
                    f"data. If it is a real value, pass --nodata {name}=none."
                    for code in guessed
                ),
            )
        )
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
    if dataset.transform.is_identity:
        raise InputError(
            f"{dataset.name} does not say where it is, or its cells are uneven. Georeference it "
            "on a regular grid (in QGIS: Raster > Projections > Warp)."
        )
    if dataset.driver == "AAIGrid" and Path(dataset.name).is_file():
        _check_text_grid(Path(dataset.name), dataset.width * dataset.height)


def _check_text_grid(path: Path, cell_count: int) -> None:
    """GDAL reads a word, or the missing end of a file, as 0."""
    count = 0
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not count and re.match(
                rb"\s*(ncols|nrows|[xy]ll|cellsize|d[xy]|nodata)", line.lower()
            ):
                continue
            if re.search(rb"[^\d\s.,eE+\x1a-]", line.lower().replace(b"nan", b"")):
                raise InputError(
                    f"{path} has something other than a number on line {number}. Write cells "
                    "without data as the NODATA_value of its header."
                )
            count += len(line.split())
    if count < cell_count:
        raise InputError(
            f"{path} is cut short: it has {count:,} of {cell_count:,} cells. Copy it again."
        )


def _glance(dataset: DatasetReader, bands: list[int]) -> np.ndarray:
    """Each band's values in five patches, or all of them if the raster is small."""
    height, width = dataset.shape
    windows = [Window(0, 0, width, height)]
    if height * width > 5 * GLANCE**2:
        windows = [
            Window(
                int(across * (width - 1)) // GLANCE * GLANCE,
                int(down * (height - 1)) // GLANCE * GLANCE,
                GLANCE,
                GLANCE // 4,
            )
            for down, across in ((0, 0), (0.25, 0.75), (0.5, 0.5), (0.75, 0.25), (1, 1))
        ]
    try:
        patches = [
            [dataset.read(band, window=window, out_dtype="float32").ravel() for band in bands]
            for window in windows
        ]
    except RasterioError as error:
        raise damaged_raster(dataset.name, error) from None
    return np.concatenate(patches, axis=1)


def damaged_raster(name: str, error: Exception) -> InputError:
    return InputError(
        f"{name} is damaged or cut short ({error.__cause__ or error}). Copy or export it again."
    )


def _legends(dataset: DatasetReader) -> dict[int, dict[int, str]]:
    """The bands whose file names their classes, with those names. Only a VRT copy shows them."""
    with MemoryFile(ext="vrt") as copy:
        rasterio.shutil.copy(dataset, copy.name, driver="VRT")
        description = ElementTree.fromstring(copy.read().decode(errors="replace"))
    legends = {}
    for number, band in enumerate(description.findall("VRTRasterBand"), 1):
        names = {code: name.text for code, name in enumerate(band.iter("Category")) if name.text}
        kinds = [field.findtext("Type") for field in band.iter("FieldDefn")]
        if not names and "2" in kinds[1:]:  # an attribute table with a column of text
            rows = ([cell.text or "" for cell in row] for row in band.iter("Row"))
            names = {int(row[0]): row[kinds.index("2", 1)] for row in rows if row[0].isdigit()}
        if names:
            legends[number] = names
    return legends


def _file_name(source: str, band: int, band_count: int) -> str:
    last = PurePosixPath(source.replace("\\", "/").split("?")[0]).name
    stem = last.rsplit(":", 1)[1] if ":" in last else PurePosixPath(last).stem
    return stem if band_count == 1 else f"{stem}_{band}"


def _with_distinct_names(layers: list[Layer], files: dict[str, list[Layer]]) -> list[Layer]:
    """A band description that several layers share says nothing, so their files name them."""
    counts = Counter(plain(layer.name) for layer in layers)
    named: dict[str, Layer] = {}
    for layer in layers:
        if counts[plain(layer.name)] > 1:
            layer = replace(
                layer, name=_file_name(layer.source, layer.band, len(files[layer.source]))
            )
        if twin := named.get(plain(layer.name)):
            raise InputError(
                f"Two layers are called '{layer.name}': {twin.source} and {layer.source}. "
                "Rename one, or list only the files you want."
            )
        named[plain(layer.name)] = layer
    return list(named.values())


def is_own_map(path: Path) -> bool:
    """Whether likelymap wrote this raster."""
    try:
        with rasterio.open(path) as dataset:
            return OWN_TAG in dataset.tags()
    except RasterioError:
        return False
