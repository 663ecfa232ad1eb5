"""Shapefiles, GeoPackages and their kin."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Union

import numpy as np
import pandas as pd
from rasterio.features import geometry_mask

from likelymap.data.archives import gdal_name, is_zip, suffix_of, unreadable, zip_members
from likelymap.data.formats import (
    ENCODED_VECTORS,
    PARQUET_SUFFIXES,
    choose_member,
    tables_among,
    vectors_among,
)
from likelymap.data.formats import VECTOR_SUFFIXES as VECTOR_SUFFIXES
from likelymap.data.grid import Grid, same_crs
from likelymap.data.kml import documents_in, read_placemarks
from likelymap.data.parquet import is_geoparquet, read_parquet
from likelymap.data.vector_layers import (
    choose_layer,
    read_layer,
    without_empty_columns,
)
from likelymap.errors import InputError
from likelymap.notes import Note
from likelymap.spelling import spelled

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries

POLYGONS = ["Polygon", "MultiPolygon"]

AreaLike = Union[str, Path, "GeoDataFrame", "GeoSeries"]


def read_vectors(path: Path, *, is_area: bool = False) -> GeoDataFrame:
    """A file's shapes, where there is no option to choose among them."""
    member, _ = choose_member(path, None, [], "Unzip it and name the file you want.")
    table = read_features(path, member, [], is_area=is_area)
    if not getattr(table, "active_geometry_name", None):
        raise InputError(f"{path.name} is a table without shapes. Give a file of polygons.")
    return table


def read_features(
    path: Path,
    member: str | None,
    notes: list[Note],
    sheet: str | None = None,
    encoding: str | None = None,
    *,
    is_area: bool = False,
) -> pd.DataFrame:
    """A file whose columns have types. It is a GeoDataFrame if there are shapes."""
    from pyogrio.errors import DataLayerError, DataSourceError
    from shapely.errors import GEOSException

    suffix = suffix_of(member or path.name)
    fix = "Copy or export it again."
    try:
        if suffix in PARQUET_SUFFIXES:
            return read_parquet(path, member)
        source = _gdal_source(path, member)
        if suffix in (".kml", ".kmz"):
            sources = documents_in(source, path, member) if suffix == ".kmz" else [source]
            return read_placemarks(sources, path, sheet, is_area, notes)
        if suffix == ".dbf":
            table = read_layer(source, 0, path, encoding)
            if getattr(table, "active_geometry_name", None):
                text = f"{path.name} is part of a shapefile, whose shapes were read with it."
                notes.append(Note("dbf-shapes", text))
            return table
        layer = choose_layer(source, path, sheet, is_area, notes)
        table = read_layer(source, layer, path, encoding)
        return without_empty_columns(table) if suffix == ".gpx" else table
    except (UnicodeError, LookupError) as error:
        raise unreadable(path, error, fix if suffix in ENCODED_VECTORS else "") from None
    except (DataSourceError, DataLayerError, GEOSException) as error:
        raise unreadable(path, error, fix) from None


def is_vector_file(path: Path) -> bool:
    """Whether a file, or one in a zip, has shapes."""
    names = zip_members(path) if is_zip(path) else [path.name]
    if vectors_among(names):
        return True
    if path.suffix.lower() == ".dbf":
        return path.with_suffix(".shp").exists() or path.with_suffix(".SHP").exists()
    parquets = [name for name in tables_among(names) if suffix_of(name) in PARQUET_SUFFIXES]
    with suppress(InputError):  # reading it will say what is wrong
        return any(is_geoparquet(path, name if is_zip(path) else None) for name in parquets)
    return False


def _gdal_source(path: Path, member: str | None) -> str:
    if member is None:
        if "!" in str(path):  # pyogrio takes it for the end of an archive's name
            raise InputError(f"{path} cannot be opened with '!' in its path. Rename it, or zip it.")
        return str(path)
    index = f"{member[:-1]}x".lower()
    if suffix_of(member) == ".shp" and index not in map(str.lower, zip_members(path)):
        raise InputError(
            f"{path.name} lacks the .shx file of {member}. Zip all of the shapefile's files."
        )
    return gdal_name(path.resolve(), member)


def read_area(source: AreaLike) -> GeoSeries:
    """The polygons of a study area."""
    if isinstance(source, str | Path):
        if not Path(source).expanduser().exists():
            raise InputError(f"The study area file {source} does not exist. Check its path.")
        source = read_vectors(Path(source).expanduser(), is_area=True)
    if not hasattr(source, "geometry"):
        raise InputError("Give the study area as a file of polygons, or as a GeoDataFrame.")
    shapes = source.geometry.dropna()
    shapes = shapes[shapes.geom_type.isin(POLYGONS)]
    if shapes.empty:
        option = spelled("area")
        raise InputError(f"The study area holds no polygons. Give a file of polygons to {option}.")
    return shapes


def area_on_grid(shapes: GeoSeries, grid: Grid) -> GeoSeries:
    """The study area in the grid's coordinates."""
    # GeoJSON claims longitude and latitude whatever it holds.
    is_mislabelled = shapes.crs and shapes.crs.is_geographic and abs(shapes.total_bounds[3]) > 360
    if not is_mislabelled and not same_crs(shapes.crs, grid.crs):
        # Straight edges bend in another projection, so they need points along them.
        west, south, east, north = shapes.total_bounds
        shapes = shapes.segmentize(np.hypot(east - west, north - south) / 500).to_crs(grid.crs)
    west, south, east, north = grid.bounds
    if grid.is_lon_lat:
        shapes = pd.concat([shapes.translate(turn) for turn in grid.turns], ignore_index=True)
    shapes = shapes.cx[west:east, south:north]
    if shapes.empty:
        raise InputError("The study area lies off the layers. Check its coordinate system.")
    # Only sound polygons can be clipped, and hand-drawn edges often cross.
    parts = shapes.explode().make_valid().explode().explode()
    return parts[parts.geom_type == "Polygon"]


def outside_polygons(polygons: GeoSeries, grid: Grid) -> np.ndarray:
    """Which cells have their centres outside. A long coastline is first clipped to the grid."""
    import shapely

    near = shapely.clip_by_rect(polygons.to_numpy(), *grid.bounds)
    near = near[~shapely.is_empty(near)]
    shape = grid.height, grid.width
    return geometry_mask(near, shape, grid.transform) if len(near) else np.ones(shape, bool)
