"""Read records from tables and vector files, and find their coordinates."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow
from pyproj import CRS

from likelymap.data import vocabulary
from likelymap.data.formats import refuse_needless
from likelymap.data.grid import CrsLike, read_crs
from likelymap.data.grid_references import is_grid_reference, parse_grid_references
from likelymap.data.names import find_name, plain
from likelymap.data.numbers import (
    as_text,
    is_blank,
    looks_numeric,
    parse_coordinates,
    parse_numbers,
)
from likelymap.data.records import Records
from likelymap.data.system_columns import with_stated_systems
from likelymap.data.tables import read_table
from likelymap.data.values import holds_value
from likelymap.data.vector_files import is_vector_file
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled_together

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
FOOT_ROWS = 5
NO_COORDINATES = Note("no-coordinates", "no coordinates")
UNREADABLE = Note("unreadable-coordinates", "unreadable coordinates")
TOTAL = Note("total", "a total or a mean, not a record")

Conditions = Mapping[str, object] | Iterable[tuple[str, object]]


type RecordsLike = Records | str | Path | pd.DataFrame  # a GeoDataFrame is a DataFrame


def as_records(source: RecordsLike) -> Records:
    return source if isinstance(source, Records) else read_records(source)


def read_records(
    source: str | Path | pd.DataFrame,
    *,
    x: str | None = None,
    y: str | None = None,
    crs: CrsLike | None = None,
    where: Conditions | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    keep_uncertain: bool = False,
    keep_fossils: bool = False,
    needs_places: bool = True,
) -> Records:
    """Read field records.

    Parameters
    ----------
    source : str, Path, DataFrame or GeoDataFrame
        A text table, a workbook or a vector file, zipped or not; or a table in memory.
        Polygons are training areas: on the layers, each gives a record for every cell inside it.
    x, y : str, optional
        The coordinate columns, if they do not have usual names such as lon and lat. For a column
        of British grid references, name it as both.
    crs : str, int or pyproj.CRS, optional
        The records' coordinate system. Left out, it is the file's own, or that of its columns of
        datums and UTM zones; failing that, the layers' or longitude and latitude, whichever puts
        the records on the layers.
    where : dict or list of pairs, optional
        Column and value pairs that a row must all match.
    sheet : str, optional
        Which sheet of a workbook, layer of a vector file, or table in a zip.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Western Windows.
    keep_uncertain, keep_fossils : bool, default=False
        Train on records whose place is uncertain by more than five cells, or on fossils, too.
    needs_places : bool, default=True
        False takes a table without coordinates too, as :meth:`Model.predict` can.

    Returns
    -------
    Records

    Examples
    --------
    >>> lm.read_records("samples.csv")
    Records(samples.csv: 60 rows; x, y, zinc)
    >>> sites = pd.DataFrame({"x": [1, 2, 3], "y": [4, 5, 6], "type": ["barrow", "fort", "fort"]})
    >>> lm.read_records(sites, where={"type": "barrow"}).dropped
    {'type is not barrow': 2}
    """
    if (x is None) != (y is None):
        raise InputError(f"Name both coordinate columns, with {x_and_y()}.")
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    name = path.name if path else "the table"
    table, notes = _read_rows(source, x, y, sheet, encoding)
    if table.empty:
        raise InputError(f"There are no records in {name}. Check that it is the right one.")

    system = read_crs(crs)
    named = None if x is None or y is None else (x, y)
    records = _located(name, table, named, system, needs_places)
    pyarrow.default_memory_pool().release_unused()

    conditions = list(where.items() if isinstance(where, Mapping) else where or ())
    recipe = {
        "records": path.absolute() if path else type(source),
        "x": x,
        "y": y,
        "crs": str(crs) if crs else None,
        "where": [f"{column}={value}" for column, value in conditions],
        "sheet": sheet,
        "encoding": encoding,
        "keep_uncertain": keep_uncertain,
        "keep_fossils": keep_fossils,
    }
    records = replace(records, file=path, notes=notes, recipe=recipe)
    return with_stated_systems(_filtered(records, conditions), system)


def _located(
    name: str,
    table: pd.DataFrame,
    named: tuple[str, str] | None,
    crs: CRS | None,
    needs_places: bool,
) -> Records:
    if named is None and getattr(table, "active_geometry_name", None):
        return _from_shapes(name, table)
    if pair := named or _guess_columns(table, crs is not None and crs.is_projected):
        return _from_columns(name, table, pair)
    if needs_places:
        if column := _column_of_grid_references(table):
            return _from_columns(name, table, (column, column))
        raise InputError(
            f"Which columns of {name} are the coordinates? Name them with {x_and_y()}, "
            f"from: {listing(table.columns, 40)}."
        )
    records = _with_places(name, table, *np.full((2, len(table)), np.nan))
    records.reasons[_closing_totals(table)] = TOTAL
    return records


def _filtered(records: Records, conditions: list[tuple[str, Any]]) -> Records:
    """A row that is not asked for has that as its reason, whatever its coordinates."""
    asked = replace(records, reasons=np.full(len(records), "", object))
    for column, value in conditions:
        asked = _keep_matching(asked, column, value)
    return replace(records, reasons=np.where(asked.used, records.reasons, asked.reasons))


def x_and_y() -> str:
    return spelled_together("x", "y")


def _read_rows(
    source: object, x: str | None, y: str | None, sheet: str | None, encoding: str | None
) -> tuple[pd.DataFrame, list[Note]]:
    """The table, with its rows numbered as the user sees them."""
    if isinstance(source, pd.DataFrame):
        refuse_needless(None, sheet, encoding)
        return source.rename(columns=str).set_axis(range(1, len(source) + 1)), []
    if not isinstance(source, str | Path):
        raise InputError("Give the records as a file, a DataFrame or a GeoDataFrame.")
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"The records file {source} does not exist. Check its path.")
    is_folder = path.is_dir() and not is_vector_file(path)
    if is_folder or path.suffix.lower() in (".tif", ".tiff", ".asc", ".grd", ".nc"):
        raise InputError(
            f"{source} is not a table of records. Name the records first, then the layers."
        )
    return read_table(
        path, lambda row: bool(coordinate_columns(row, x, y)), sheet=sheet, encoding=encoding
    )


def coordinate_columns(
    names: Sequence[str], x: str | None, y: str | None, is_projected: bool = False
) -> tuple[str, str] | None:
    """A column of grid references is both."""
    if x is not None and y is not None:
        return (x, y) if {plain(x), plain(y)} <= set(map(plain, names)) else None
    pair = vocabulary.coordinate_pair(names, is_projected)
    references = vocabulary.GRID_REFERENCE.columns(names)
    if pair is None and references:
        pair = references[0], references[0]
    # A title above the header may give the place of the whole site, as in "Grid ref:, SP1234".
    following = [after for name, after in pairwise(names) if name in (pair or ())]
    is_title = bool(following) and all(
        looks_numeric(one) or is_grid_reference(one) for one in following
    )
    return None if is_title and len(following) == len(set(pair or ())) else pair


def _column_of_grid_references(table: pd.DataFrame) -> str | None:
    """The only one that holds them, whatever it is called."""
    found = []
    for name, column in table.head(200).items():
        eastings, _, sides = parse_grid_references(column[~is_blank(column)])
        is_fine = sides <= 2000
        # Codes such as NZ01 and SP0012 count up, and so would all lie along one edge of a square.
        if (
            len(sides)
            and is_fine.mean() > 0.8
            and len(set(eastings[is_fine])) > min(3, len(sides) / 3)
        ):
            found.append(str(name))
    return found[0] if len(found) == 1 else None


def _guess_columns(table: pd.DataFrame, is_projected: bool) -> tuple[str, str] | None:
    """By their names; or, in a table with no header, the only two that hold numbers."""
    names = list(table.columns)
    if not all(re.fullmatch(r"column\d+", name) for name in names):
        return coordinate_columns(names, None, None, is_projected)
    top = table.head(20)
    numeric = [name for name in names if np.isfinite(parse_coordinates(top[name], table)).all()]
    return (numeric[0], numeric[1]) if len(numeric) == 2 else None


def _with_places(name: str, table: pd.DataFrame, x: np.ndarray, y: np.ndarray) -> Records:
    records = Records(name, table, x, y, None, np.full(len(table), "", object))
    return records.drop(~np.isfinite(x) | ~np.isfinite(y), NO_COORDINATES)


def _from_columns(name: str, table: pd.DataFrame, pair: tuple[str, str]) -> Records:
    first, second = (table[find_name(column, table.columns, "column", name)] for column in pair)
    sides = None
    if first.name == second.name:
        x, y, sides = parse_grid_references(first)
    else:
        x, y = parse_coordinates(first, table), parse_coordinates(second, table)
    reasons = np.full(len(table), "", object)
    unread = np.flatnonzero(np.isnan(x + y))
    reasons[unread] = UNREADABLE
    reasons[unread[is_blank(first.iloc[unread]) | is_blank(second.iloc[unread])]] = NO_COORDINATES
    reasons[_closing_totals(table)] = TOTAL
    in_degrees = vocabulary.are_degrees(str(first.name), str(second.name))
    attributes = pd.DataFrame(table)
    attributes.attrs = table.attrs
    columns = str(first.name), str(second.name)
    records = Records(name, attributes, x, y, None, reasons, in_degrees)
    return replace(records, coordinate_columns=columns, square_sides=sides)


def _closing_totals(table: pd.DataFrame) -> np.ndarray:
    """The last rows that begin with such a word. A row of means would land on the layers."""
    foot = np.arange(len(table))[-FOOT_ROWS:]
    labels = as_text(table.iloc[foot, 0]).map(plain).str.rstrip(":")
    is_total = labels.isin(TOTALS).to_numpy()
    # If every row says so, the column names a statistic that was recorded at each site.
    return foot[np.logical_and.accumulate(is_total[::-1])[::-1] & ~is_total.all()]


def _from_shapes(name: str, table: GeoDataFrame) -> Records:
    import shapely

    shapes = table.geometry.to_numpy()
    counts = shapely.get_num_coordinates(shapes)
    is_polygon = (shapely.get_dimensions(shapes) == 2) & (counts > 1)
    unusable = (counts > 1) & ~is_polygon
    if unusable.any():
        row = int(np.argmax(unusable))
        raise InputError(
            f"Row {row + 1} of {name} is a {shapes[row].geom_type}, and records must be single "
            "points or polygons. Convert it to points, or buffer it."
        )
    places = np.full((len(table), 2), np.nan)
    places[counts == 1] = shapely.get_coordinates(shapes[counts == 1])
    polygons = np.full(len(table), None, object)
    polygons[is_polygon] = shapely.make_valid(shapes[is_polygon])  # hand-drawn edges often cross
    places[is_polygon] = shapely.get_coordinates(shapely.point_on_surface(polygons[is_polygon]))
    attributes = pd.DataFrame(table.drop(columns=table.active_geometry_name))
    records = replace(_with_places(name, attributes, *places.T), crs=table.crs)
    if not is_polygon.any():
        return records
    return replace(records, polygons=polygons, groups=np.arange(1, len(table) + 1))


def _keep_matching(records: Records, name: str, value: object) -> Records:
    column = records.column(name)
    matches = holds_value(column, value)
    if not matches.any() and re.fullmatch(r"-?\d+(\.\d+)?", str(value)):  # 1.5 also finds 1,50
        matches = parse_numbers(column, records.table) == float(str(value))
    if not np.any(matches & records.used):
        choice = as_text(column[records.used]).value_counts().index
        raise InputError(
            f"No record in {records.name} is left with {column.name}={value}. "
            f"Choose from: {listing(choice, 20)}."
        )
    return records.drop(~matches, Note("where", f"{column.name} is not {value}"))
