"""Shapefiles, GeoPackages and their kin."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.grid import Grid, same_crs
from likelymap.data.names import find_name
from likelymap.errors import InputError, listing

VECTOR_SUFFIXES = {
    ".shp",
    ".gpkg",
    ".geojson",
    ".json",
    ".kml",
    ".kmz",
    ".gml",
    ".fgb",
    ".gpx",
    ".gdb",
    ".sqlite",
    ".zip",
}


def read_vectors(path: Path, sheet: str | None = None) -> Any:
    """A GeoDataFrame of the file's only layer, or of the one named."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        source = _inside_zip(path) if path.suffix.lower() == ".zip" else str(path)
        names = [name for name, geometry in pyogrio.list_layers(source) if geometry]
        if sheet is not None:
            names = [find_name(sheet, names, "layer", path.name)]
        if len(names) != 1:
            raise InputError(
                f"{path.name} holds {len(names)} layers with shapes: {listing(names)}. "
                "Choose one with --sheet, or export it to a file of its own."
            )
        return pyogrio.read_dataframe(source, layer=names[0])
    except (DataSourceError, DataLayerError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read ({error}). Copy or export it again.") from None


def _inside_zip(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
    members = [name for name in names if Path(name).suffix.lower() in VECTOR_SUFFIXES]
    if len(members) != 1:
        raise InputError(
            f"{path.name} should hold one vector file, but holds: {listing(members or names)}. "
            "Unzip it and name the file you want."
        )
    if members[0].lower().endswith(".shp") and f"{members[0][:-1]}x".lower() not in map(
        str.lower, names
    ):
        raise InputError(
            f"{path.name} lacks the .shx file of {members[0]}. Zip all of the shapefile's files."
        )
    return f"/vsizip/{path.resolve()}/{members[0]}"


def read_area(source: Any) -> Any:
    """The polygons of a study area, from a file or a GeoDataFrame, as a GeoSeries."""
    if isinstance(source, str | Path):
        if not Path(source).exists():
            raise InputError(f"The study area file {source} does not exist. Check its path.")
        source = read_vectors(Path(source))
    if not hasattr(source, "geometry"):
        raise InputError("Give the study area as a file of polygons, or as a GeoDataFrame.")
    shapes = source.geometry.dropna()
    shapes = shapes[shapes.geom_type.isin(["Polygon", "MultiPolygon"])]
    if shapes.empty:
        raise InputError("The study area holds no polygons. Give a file of polygons to --area.")
    return shapes


def area_on_grid(shapes: Any, grid: Grid) -> Any:
    """The study area in the grid's coordinates."""
    if not same_crs(shapes.crs, grid.crs):
        # Straight edges bend in another projection, so they need points along them.
        west, south, east, north = shapes.total_bounds
        shapes = shapes.segmentize(np.hypot(east - west, north - south) / 500).to_crs(grid.crs)
    west, south, east, north = grid.bounds
    if grid.is_lon_lat:  # the grid may count longitudes from 0, and the polygons from -180
        turned = [shapes.translate(turn) for turn in (0, -360, 360)]
        shapes = pd.concat(turned, ignore_index=True)
    shapes = shapes.cx[west:east, south:north]
    if shapes.empty:
        raise InputError("The study area lies off the layers. Check its coordinate system.")
    return shapes
