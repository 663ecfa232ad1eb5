"""Shapefiles, GeoPackages and their kin."""

from pathlib import Path
from typing import TYPE_CHECKING, Union

import numpy as np
import pandas as pd

from likelymap.data.archives import gdal_name, is_zip, suffix_of, unreadable, zip_members
from likelymap.data.grid import Grid, same_crs
from likelymap.data.limits import check_table
from likelymap.data.names import find_name
from likelymap.data.tables import tables_among
from likelymap.errors import InputError, listing
from likelymap.spelling import spelled

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries

POLYGONS = ["Polygon", "MultiPolygon"]
TEXT_SUFFIXES = {".geojson", ".json", ".kml", ".gml", ".gpx"}
VECTOR_SUFFIXES = {".shp", ".gpkg", ".kmz", ".fgb", ".gdb", ".sqlite", *TEXT_SUFFIXES}

AreaLike = Union[str, Path, "GeoDataFrame", "GeoSeries"]


def read_vectors(
    path: Path, sheet: str | None = None, encoding: str | None = None, *, is_area: bool = False
) -> GeoDataFrame:
    """A GeoDataFrame of the file's only layer, or of the one named."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError
    from shapely.errors import GEOSException

    if "!" in str(path) and not is_zip(path):  # pyogrio takes it for the end of an archive's name
        raise InputError(f"{path} cannot be opened with '!' in its path. Rename it, or zip it.")
    try:
        source = _inside_zip(path) if is_zip(path) else str(path)
        kinds = {name: geometry for name, geometry in pyogrio.list_layers(source) if geometry}
        names = [name for name in kinds if is_area and "Polygon" in kinds[name]] or list(kinds)
        if sheet is not None:
            names = [find_name(sheet, names, "layer", path.name)]
        if len(names) != 1:
            fix = "Export one" if is_area else f"Choose one with {spelled('sheet')}, or export it"
            raise InputError(
                f"{path.name} holds {len(names)} layers with shapes: {listing(names)}. "
                f"{fix} to a file of its own."
            )
        info = pyogrio.read_info(source, layer=names[0], encoding=encoding)
        check_table(path, info["features"], len(info["fields"]))
        table = pyogrio.read_dataframe(source, layer=names[0], encoding=encoding)
        # One empty cell turns whole numbers and truths into floats.
        for name, kind in zip(info["fields"], info["dtypes"], strict=True):
            if kind.startswith(("int", "bool")) and table[name].dtype.kind == "f":
                table[name] = table[name].astype("boolean" if kind == "bool" else "Int64")
        return table
    except (UnicodeError, LookupError) as error:
        raise unreadable(path, error) from None
    except (DataSourceError, DataLayerError, GEOSException) as error:
        raise unreadable(path, error, "Copy or export it again.") from None


def is_vector_file(path: Path) -> bool:
    return bool(_vectors_in(path)) if is_zip(path) else path.suffix.lower() in VECTOR_SUFFIXES


def _vectors_in(path: Path) -> list[str]:
    names = zip_members(path)
    # Beside a table, a .json file describes it.
    suffixes = VECTOR_SUFFIXES - {".json"} if tables_among(names) else VECTOR_SUFFIXES
    return [name for name in names if suffix_of(name) in suffixes]


def _inside_zip(path: Path) -> str:
    names = zip_members(path)
    members = _vectors_in(path)
    if len(members) != 1:
        raise InputError(
            f"{path.name} should hold one vector file, but holds: {listing(members or names)}. "
            "Unzip it and name the file you want."
        )
    (member,) = members
    if suffix_of(member) == ".shp" and f"{member[:-1]}x".lower() not in map(str.lower, names):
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
    return shapes
