"""Which layer of a vector file holds the records, and its table as GDAL reads it."""

from functools import partial
from pathlib import Path

import pandas as pd

from likelymap.data.limits import check_table
from likelymap.data.names import find_name
from likelymap.decoding import decode
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

# GDAL gives the corners of a GPX file's lines as layers of their own.
GPX_CORNERS = {"route_points", "track_points"}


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


def without_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    """GDAL gives every field that KML or GPX could have."""
    empty = [name for name in table if name != "geometry" and table[name].isna().all()]
    return table.drop(columns=empty)
