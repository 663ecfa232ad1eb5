"""Google Earth's placemarks, from all of a file's folders."""

import zipfile
from pathlib import Path

import pandas as pd

from likelymap.data.archives import DAMAGE, read_whole, suffix_of, unreadable
from likelymap.data.limits import LARGEST_LOADED, check_bytes
from likelymap.data.names import find_name, plain
from likelymap.data.vector_layers import read_layer, without_empty_columns
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

SETTINGS = {
    "LIBKML_READ_GROUND_OVERLAY": "NO",  # or a scanned map would come as a polygon
    # Under their usual names, these would overwrite the user's own fields.
    "LIBKML_VISIBILITY_FIELD": "kml_visibility",
    "LIBKML_ICON_FIELD": "kml_icon",
}
# GDAL's columns for how a shape is drawn.
DRAWING = ["altitudeMode", "tessellate", "extrude", "drawOrder", "kml_visibility", "kml_icon"]
POINT, LINE, POLYGON = range(3)  # their dimensions
SHAPES = {"points": POINT, "polygons": POLYGON}


def read_placemarks(
    sources: list[str], path: Path, sheet: str | None, is_area: bool, notes: list[Note]
) -> pd.DataFrame:
    """With a column that names each one's folder. ``sheet`` is a folder, or a kind of shape."""
    import shapely

    table = _all_folders(sources, path)
    folder = table.index.get_level_values(0)
    folders = list(folder.unique())
    dimensions = shapely.get_dimensions(table.geometry.to_numpy())
    is_kept = (dimensions != LINE) | (dimensions == LINE).all()
    if lines := int((~is_kept).sum()):
        text = f"Lines cannot be records, so {lines:,} in {path.name} were left out."
        notes.append(Note("lines-left-out", text))
    if sheet is not None:
        shapes = [name for name in SHAPES if name not in map(plain, folders)]
        choice = find_name(sheet, folders + shapes, "folder", path.name)
        is_kept &= folder == choice if choice in folders else dimensions == SHAPES[choice]
    elif len(folders) > 1 and {POINT, POLYGON} <= set(dimensions) and not is_area:
        raise InputError(
            f"{path.name} holds both points and polygons, and either could be the records. "
            f"Choose with {spelled('sheet')}: points, polygons, or one of {listing(folders)}."
        )
    table = without_empty_columns(table.drop(columns=DRAWING, errors="ignore")[is_kept])
    column = "kml_folder" if "folder" in map(plain, table) else "folder"
    table[column] = folder[is_kept]
    if len(read := table[column].unique()) > 1:
        text = f"{len(read)} folders of {path.name} were read: {listing(read)}."
        notes.append(Note("kml-folders", f"{text} The column '{column}' tells them apart."))
    return table.reset_index(drop=True)


def documents_in(source: str, path: Path, member: str | None) -> list[str]:
    """GDAL's names for the KML files in a KMZ. Opened whole, it loses their typed fields."""
    try:
        with zipfile.ZipFile(read_whole(path, member)) as archive:
            parts = [part for part in archive.infolist() if suffix_of(part.filename) == ".kml"]
    except DAMAGE as error:
        raise unreadable(path, error, "Copy or export it again.") from None
    size = sum(part.file_size for part in parts)
    check_bytes(path, size, LARGEST_LOADED, "Export the records alone.")
    return [f"/vsizip/{{{source}}}/{part.filename}" for part in parts]


def _all_folders(sources: list[str], path: Path) -> pd.DataFrame:
    import pyogrio

    names, layers = [], []
    earlier = {name: pyogrio.get_gdal_config_option(name) for name in SETTINGS}
    pyogrio.set_gdal_config_options(SETTINGS)
    try:
        for source in sources:
            for place, (name, _) in enumerate(pyogrio.list_layers(source)):
                marks = read_layer(source, place, path, None)
                if len(marks):
                    names.append(name)
                    layers.append(marks)
    finally:
        pyogrio.set_gdal_config_options(earlier)
    if not layers:
        raise InputError(f"{path.name} holds no placemarks. Check that it is the right file.")
    return pd.concat(layers, keys=names)
