"""Views of raster files, as the text of a VRT, which GDAL opens as it would a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from likelymap.data.directions import FLAT, component_of
from likelymap.data.grid import Grid
from likelymap.data.layer import Component, Layer
from likelymap.data.sources import FileSource, open_raster

FLOAT32_LIMIT = float(np.finfo(np.float32).max)


def blanked_band(layer: Layer, file: FileSource) -> str:
    """One band with NaN for every kind of no data, which resampling must not blend in."""
    rules = [("UseMaskBand", "true")] if file.has_mask else []
    codes = [float(code) for code in layer.nodata]
    if any(abs(code) > FLOAT32_LIMIT for code in codes):
        # GDAL cannot match such a code, only what it becomes once it is a float32.
        codes = [code for code in codes if abs(code) <= FLOAT32_LIMIT]
        codes += [np.nan, -np.inf, np.inf, -FLOAT32_LIMIT, FLOAT32_LIMIT]
    rules += [("NODATA", repr(code)) for code in codes or [np.nan]]
    for tag, value in rules:  # a VRT source takes one rule, so several are nested
        root = _dataset(layer.grid)
        _add_source(_add_band(root), file, {tag: value})
        file = FileSource(_text(root))
    return file.name


def component_band(layer: Layer, file: FileSource, component: Component) -> str:
    """A direction's northness or eastness, which can be averaged as the direction cannot."""
    assert layer.turn
    knots = np.union1d(
        np.linspace(-layer.turn, layer.turn, 1441), FLAT + np.array([-1e-3, 0, 1e-3])
    )
    values = component_of(knots, layer.turn, component)
    stored = (knots - layer.offset) / layer.scale
    table = ",".join(f"{knot:.9g}:{value:.7f}" for knot, value in zip(stored, values, strict=True))
    root = _dataset(layer.grid)
    blanked = FileSource(blanked_band(layer, file))
    _add_source(_add_band(root), blanked, {"NODATA": "nan", "LUT": table})
    return _text(root)


def without_zero_margin(file: FileSource, grid: Grid) -> FileSource:
    """The same band, masked where every band of its file is 0."""
    with open_raster(file.readable) as dataset:
        bands = dataset.indexes
    root = _dataset(grid)
    SubElement(SubElement(root, "Metadata"), "MDI", key="NODATA_VALUES").text = "0 " * len(bands)
    for band in bands:
        _add_source(_add_band(root, nodata=None), replace(file, band=band), _mask_rule(file))
    return replace(file, stand_in=_text(root), has_mask=True)


def colour_codes(bands: Sequence[FileSource], grid: Grid) -> str:
    """Red, green and blue as one number, which a float32 just holds."""
    root = _dataset(grid)
    band = _add_band(root, nodata=None)
    band.set("subClass", "VRTDerivedRasterBand")
    SubElement(band, "PixelFunctionType").text = "sum"
    for file, weight in zip(bands, (1 << 16, 1 << 8, 1), strict=True):
        _add_source(band, file, {"ScaleRatio": str(weight)})
    if bands[0].has_mask:
        mask = SubElement(SubElement(root, "MaskBand"), "VRTRasterBand", dataType="Byte")
        _add_source(mask, bands[0], {}).find("SourceBand").text = "mask,1"  # type: ignore[union-attr]
    return _text(root)


def mosaic(bands: Iterable[Sequence[Layer]], grid: Grid) -> str:
    """Each band's tiles side by side on a grid, with NaN where none has data."""
    root = _dataset(grid)
    for tiles in bands:
        band = _add_band(root)
        for tile in tiles:
            assert isinstance(tile.source, FileSource)
            rules = _mask_rule(tile.source) or {"NODATA": repr((*tile.nodata, np.nan)[0])}
            source = _add_source(band, tile.source, rules)
            width, height = tile.grid.width, tile.grid.height
            to_cells = ~grid.transform @ tile.grid.transform
            (left, top), (right, bottom) = np.round([to_cells @ (0, 0), to_cells @ (width, height)])
            _add_box(source, "SrcRect", 0, 0, width, height)
            _add_box(source, "DstRect", left, top, right - left, bottom - top)
    return _text(root)


def _mask_rule(file: FileSource) -> dict[str, str]:
    return {"UseMaskBand": "true"} if file.has_mask else {}


def _dataset(grid: Grid) -> Element:
    root = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    terms = (repr(float(term)) for term in grid.transform.to_gdal())
    SubElement(root, "GeoTransform").text = ",".join(terms)
    return root


def _add_band(root: Element, nodata: str | None = "nan") -> Element:
    number = len(root.findall("VRTRasterBand")) + 1
    band = SubElement(root, "VRTRasterBand", dataType="Float32", band=str(number))
    if nodata:
        SubElement(band, "NoDataValue").text = nodata
    return band


def _add_source(band: Element, file: FileSource, rules: Mapping[str, str]) -> Element:
    source = SubElement(band, "ComplexSource")
    SubElement(source, "SourceFilename", shared="0").text = file.readable
    SubElement(source, "SourceBand").text = str(file.band)
    for tag, value in rules.items():
        SubElement(source, tag).text = value
    return source


def _add_box(source: Element, tag: str, *box: float) -> None:
    names = ("xOff", "yOff", "xSize", "ySize")
    SubElement(source, tag, {name: str(int(size)) for name, size in zip(names, box, strict=True)})


def _text(root: Element) -> str:
    return tostring(root, encoding="unicode")
