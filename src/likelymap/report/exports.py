"""The summary, and CSV files that are safe to open in a spreadsheet."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS

from likelymap.data.names import plain
from likelymap.data.numbers import looks_numeric
from likelymap.data.records import Records
from likelymap.summary import Notes

FORMULA_STARTS = ("=", "+", "-", "@")


def as_plain_data(value: Any) -> Any:
    """A copy with Python's numbers in place of NumPy's, and None for what is undefined."""
    if isinstance(value, dict):
        return {key: as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(as_plain_data, value))
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def write_summary(summary: Notes, path: Path) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def write_table(table: pd.DataFrame, path: Path) -> None:
    safe = table.copy(deep=False)
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.map(_as_text)
    safe.rename(columns=_as_text).to_csv(path, index=False, lineterminator="\n")


def write_points(table: pd.DataFrame, crs: CRS | None, path: Path) -> None:
    import geopandas

    points = geopandas.points_from_xy(table["x"], table["y"])
    geopandas.GeoDataFrame(table, geometry=points, crs=crs).to_file(path, geometry_type="Point")


def with_columns(records: Records, added: pd.DataFrame) -> pd.DataFrame:
    """The records' own table and more columns. One of theirs that has such a name is renamed."""
    table = records.table.reset_index(drop=True)
    if records.coordinate_columns is None and np.isfinite(records.x).any():  # as in a point file
        added = pd.DataFrame({"x": records.x, "y": records.y}).join(added)
    for own in [name for name in table if plain(name) in added]:
        spare = f"{own}_given"
        while spare in table:
            spare += "_"
        table = table.rename(columns={own: spare})
    return table.join(added)


def _as_text(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads it.

    In much of the world it starts a new cell at a semicolon.
    """
    if not isinstance(value, str):
        return value
    text = re.sub(r"\r\n?", "\n", value)  # a lone return is not quoted, and would start a row
    return ";".join(
        f"'{part}" if part.lstrip().startswith(FORMULA_STARTS) and not looks_numeric(part) else part
        for part in text.split(";")
    )
