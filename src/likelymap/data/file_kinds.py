"""Tell layers, records, polygons and models apart, for a command that takes any of them."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path

import pandas as pd

from likelymap.data.archives import gdal_name, is_zip, suffix_of, zip_members
from likelymap.data.formats import TABLE_SUFFIXES, format_of, tables_among
from likelymap.data.raster_files import RASTER_SUFFIXES
from likelymap.data.raster_search import describe_rasters
from likelymap.data.records import Records
from likelymap.data.text_grids import is_text_grid
from likelymap.data.vector_files import POLYGONS, is_vector_file, read_vectors
from likelymap.errors import InputError


class Kind(StrEnum):
    LAYERS = "layers"
    RECORDS = "records"
    POLYGONS = "polygons"
    MODEL = "model"


def kind_of(source: object) -> Kind:
    """Whatever is nothing else is left to GDAL, as layers."""
    if isinstance(source, Records | pd.DataFrame):
        shapes = getattr(source, "geom_type", ())
        return Kind.POLYGONS if any("Polygon" in str(kind) for kind in shapes) else Kind.RECORDS
    if not isinstance(source, str | Path):
        return Kind.LAYERS
    path = Path(source).expanduser()
    if path.suffix.lower() == ".likelymap":
        return Kind.MODEL
    if is_zip(path):
        members = zip_members(path)
        tables = tables_among(members)
        has_rasters = any(suffix_of(name) in RASTER_SUFFIXES for name in members)
        if has_rasters or any(is_text_grid(gdal_name(path.resolve(), name)) for name in tables):
            return Kind.LAYERS
        is_table = bool(tables)
    else:
        is_table = format_of(path.name) in TABLE_SUFFIXES and not is_text_grid(str(path))
    if is_vector_file(path):
        return _kind_of_vector_file(path)
    return Kind.RECORDS if is_table else Kind.LAYERS


def _kind_of_vector_file(path: Path) -> Kind:
    """A GeoPackage may hold rasters instead. If it opens as neither, reading says why."""
    with suppress(InputError):
        has_polygons = read_vectors(path).geom_type.isin(POLYGONS).any()
        return Kind.POLYGONS if has_polygons else Kind.RECORDS
    with suppress(InputError):
        describe_rasters([path])
        return Kind.LAYERS
    return Kind.RECORDS
