"""Which layers of a vector file hold the records, and their tables as GDAL reads them."""

from functools import partial
from pathlib import Path

import pandas as pd

from likelymap.data.limits import check_table
from likelymap.data.names import find_name, plain
from likelymap.decoding import decode
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

# GDAL gives the corners of a GPX file's lines as layers of their own.
GPX_CORNERS = {"route_points", "track_points"}
# GDAL's columns for how Google Earth draws a shape.
KML_DRAWING = ["altitudeMode", "tessellate", "extrude", "drawOrder", "kml_visibility", "kml_icon"]
KML_SETTINGS = {
    "LIBKML_READ_GROUND_OVERLAY": "NO",  # or a scanned map would come as a polygon
    # Under their usual names, these would overwrite the user's own fields.
    "LIBKML_VISIBILITY_FIELD": "kml_visibility",
    "LIBKML_ICON_FIELD": "kml_icon",
}
KML_SHAPES = {"points": 0, "polygons": 2}  # and their dimensions


def read_layer(source: str, layer: str | int, path: Path, encoding: str | None) -> pd.DataFrame:
    import pyogrio

    info = pyogrio.read_info(source, layer=layer, encoding=encoding)
    check_table(path, info["features"], len(info["fields"]))
    table = pyogrio.read_dataframe(source, layer=layer, encoding=encoding)
    # One empty cell turns whole numbers and truths into floats.
    for name, kind in zip(info["fields"], info["dtypes"], strict=True):
        if kind.startswith(("int", "bool")) and table[name].dtype.kind == "f":
            table[name] = table[name].astype("boolean" if kind == "bool" else "Int64")
    # A .dbf that names no encoding is taken for this one, which keeps its bytes.
    if encoding is None and info["encoding"] == "ISO-8859-1":
        decoded = partial(_decoded, path=path)
        for name in table.select_dtypes("str"):
            table[name] = table[name].map(decoded, na_action="ignore")
        table = table.rename(columns=decoded)
    return table


def _decoded(text: str, path: Path) -> str:
    return text if text.isascii() else decode(text.encode("ISO-8859-1"), path)


def choose_layer(
    source: str, path: Path, sheet: str | None, is_area: bool, notes: list[Note]
) -> str:
    """The layer that is named, or else the only one that could be what is wanted."""
    import pyogrio

    kinds = {name: geometry for name, geometry in pyogrio.list_layers(source) if geometry}
    if sheet is not None:
        return find_name(sheet, kinds, "layer", path.name)
    if len(kinds) == 1:
        return next(iter(kinds))
    filled = [
        name
        for name in kinds
        if pyogrio.read_info(source, layer=name, force_feature_count=True)["features"]
    ]
    shown = [name for name in filled if name not in GPX_CORNERS]
    if is_area:
        usable = [name for name in shown if "Polygon" in kinds[name]] or shown
    else:
        usable = [name for name in shown if "LineString" not in kinds[name]]
    if len(usable) != 1:
        fix = "Export one" if is_area else f"Choose one with {spelled('sheet')}, or export it"
        raise InputError(
            f"{path.name} holds {len(filled)} layers with shapes: {listing(filled) or 'none'}. "
            f"{fix} to a file of its own."
        )
    if others := [name for name in shown if name not in usable]:
        text = f"The records are the {usable[0]} of {path.name}. Left out: {listing(others)}."
        notes.append(Note("vector-layer", text))
    return usable[0]


def read_folders(
    source: str, path: Path, sheet: str | None, is_area: bool, notes: list[Note]
) -> pd.DataFrame:
    """The placemarks of a KML file, with a column that names each one's folder."""
    import shapely

    folders = _filled_folders(source, path)
    table = pd.concat(folders)
    names = table.index.get_level_values(0)
    dimensions = shapely.get_dimensions(table.geometry.to_numpy())
    is_kept = (dimensions != 1) | (dimensions == 1).all()
    if sheet is not None:
        shapes = [name for name in KML_SHAPES if name not in map(plain, folders)]
        choice = find_name(sheet, [*folders, *shapes], "folder", path.name)
        is_kept &= names == choice if choice in folders else dimensions == KML_SHAPES[choice]
    elif len(folders) > 1 and {0, 2} <= set(dimensions) and not is_area:
        raise InputError(
            f"{path.name} holds both points and polygons, and either could be the records. "
            f"Choose with {spelled('sheet')}: points, polygons, or one of {listing(folders)}."
        )
    if lines := int((~is_kept & (dimensions == 1)).sum()):
        text = f"Lines cannot be records, so {lines:,} in {path.name} were left out."
        notes.append(Note("lines-left-out", text))
    table = without_empty_columns(table.drop(columns=KML_DRAWING, errors="ignore")[is_kept])
    column = "kml_folder" if "folder" in map(plain, table) else "folder"
    table[column] = names[is_kept]
    if len(read := table[column].unique()) > 1:
        text = f"{len(read)} folders of {path.name} were read: {listing(read)}."
        notes.append(Note("kml-folders", f"{text} The column '{column}' tells them apart."))
    return table.reset_index(drop=True)


def _filled_folders(source: str, path: Path) -> dict[str, pd.DataFrame]:
    import pyogrio

    earlier = {name: pyogrio.get_gdal_config_option(name) for name in KML_SETTINGS}
    pyogrio.set_gdal_config_options(KML_SETTINGS)
    try:
        names = pyogrio.list_layers(source)[:, 0]
        layers = {name: read_layer(source, place, path, None) for place, name in enumerate(names)}
    finally:
        pyogrio.set_gdal_config_options(earlier)
    if folders := {name: marks for name, marks in layers.items() if len(marks)}:
        return folders
    raise InputError(f"{path.name} holds no placemarks. Check that it is the right file.")


def without_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    """GDAL gives every field that KML or GPX could have."""
    empty = [name for name in table if name != "geometry" and table[name].isna().all()]
    return table.drop(columns=empty)
