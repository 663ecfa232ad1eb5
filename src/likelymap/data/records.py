"""Field records: a table, a place for each row, and a reason for each row that is set aside."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from pyproj import CRS

from likelymap.data.grid import LON_LAT, read_crs
from likelymap.data.names import find_name, plain, value_key
from likelymap.data.nodata import codes_in_column
from likelymap.data.numbers import as_text, is_blank, parse_coordinates, parse_numbers
from likelymap.data.tables import read_table
from likelymap.data.vector_files import is_vector_file, read_vectors
from likelymap.errors import InputError, listing
from likelymap.notes import Note

# Pairs of column names, the most trusted first, as ``_bare`` leaves them.
DEGREE_COLUMNS = [
    (lon, lat)
    for lon in ("decimallongitude", "longitude", "lon", "long", "lng", "ddlong", "ddlon")
    for lat in ("decimallatitude", "latitude", "lat", "ddlat")
]
MAP_COLUMNS = [
    ("x", "y"),
    ("easting", "northing"),
    ("east", "north"),
    ("pointx", "pointy"),
    ("xcoord", "ycoord"),
    ("coordx", "coordy"),
    ("utmx", "utmy"),
    ("utme", "utmn"),
]
TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
FOOT_ROWS = 5
NO_COORDINATES = Note("no-coordinates", "no coordinates")

Conditions = Mapping[str, Any] | Iterable[tuple[str, Any]]


@dataclass(frozen=True, eq=False)
class Records:
    """Make them with :func:`read_records`. No row is ever removed: it gets a reason instead."""

    name: str
    table: pd.DataFrame
    x: np.ndarray
    y: np.ndarray
    crs: CRS | None
    reasons: np.ndarray  # why each row is not used; empty for a row that is
    named_as_degrees: bool = False
    file: Path | None = None
    notes: list[str] = field(default_factory=list)
    groups: np.ndarray | None = None  # for training areas, the number of each row's polygon
    polygons: np.ndarray | None = None  # until they are placed on a grid; None for a point
    coordinate_columns: tuple[str, str] | None = None
    recipe: dict[str, Any] = field(default_factory=dict)  # the options that read them again

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"Records({self.name}: {len(self):,} rows; {listing(self.table.columns)})"

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>" + self.to_geopandas().to_html(
            max_rows=10, max_cols=20
        )

    def to_geopandas(self) -> Any:
        """The rows as a GeoDataFrame of points, with the ``reason`` why any is set aside."""
        import geopandas

        points = geopandas.points_from_xy(self.x, self.y)
        return geopandas.GeoDataFrame(
            self.table.assign(reason=self.reasons), geometry=points, crs=self.crs
        )

    def plot(self, **options: Any) -> Any:
        """The records in use, drawn by GeoPandas, which takes the ``options``."""
        return self.to_geopandas()[self.used].plot(**options)

    @property
    def known_crs(self) -> CRS | None:
        """The coordinate system that the file, the user or the columns' names give."""
        return self.crs or (LON_LAT if self.named_as_degrees else None)

    @property
    def used(self) -> np.ndarray:
        return self.reasons == ""

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows are set aside for each reason."""
        return {
            str(k): int(n) for k, n in pd.Series(self.reasons[~self.used]).value_counts().items()
        }

    def column(self, name: str) -> pd.Series:
        return self.table[find_name(name, self.table.columns, "column", self.name)]

    def predictor(self, name: str, class_names: Mapping[int, str]) -> np.ndarray:
        """A column that stands for a layer, with NaN for no data. It may name classes in words."""
        column = self.column(name)
        numbers = parse_numbers(column, self.table)
        if class_names:
            codes = {plain(label): code for code, label in class_names.items()}
            named = as_text(column).map(plain).map(codes).to_numpy(float)
            numbers = np.where(np.isnan(named), numbers, named)
        if (words := np.isnan(numbers) & ~is_blank(column) & self.used).any():
            raise InputError(
                f"The predictor {column.name} of {self.name} holds '{column[words].iloc[0]}' in "
                f"row {column.index[words][0]}. Replace it with a number, or leave the cell empty."
            )
        return np.where(np.isin(numbers, codes_in_column(numbers)), np.nan, numbers)

    def drop(self, rows: np.ndarray, reason: str) -> "Records":
        """Set rows aside. A row keeps the first reason it was given."""
        reasons = self.reasons.astype(object)
        reasons[rows & self.used] = reason  # one string for all, where np.where would copy it
        return replace(self, reasons=reasons)

    def take(self, rows: np.ndarray) -> "Records":
        """Some rows, as if the others had never been read."""
        parts = {
            name: part[rows] for name, part in vars(self).items() if isinstance(part, np.ndarray)
        }
        return replace(self, table=self.table.iloc[rows], **parts)

    def note(self, text: str) -> "Records":
        return replace(self, notes=[*self.notes, text])


def read_records(
    source: Any,
    *,
    x: str | None = None,
    y: str | None = None,
    crs: Any = None,
    where: Conditions | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    needs_places: bool = True,
) -> Records:
    """Read field records.

    Parameters
    ----------
    source
        A text table, a workbook or a vector file, zipped or not; a DataFrame or a GeoDataFrame.
        Polygons are training areas: on the layers, each gives a record for every cell inside it.
    x, y
        The coordinate columns, if they do not have usual names such as lon and lat.
    crs
        The records' coordinate system. Left out, it is the file's own; failing that, the layers'
        or longitude and latitude, whichever puts the records on the layers.
    where
        Column and value pairs that a row must all match.
    sheet
        Which sheet of a workbook, layer of a vector file, or table in a zip.
    encoding
        For text that is not UTF-8, UTF-16 or Western Windows.
    needs_places
        False takes a table without coordinates too, as :meth:`Model.predict` can.
    """
    if (x is None) != (y is None):
        raise InputError("Name both coordinate columns, with --x and --y.")
    notes: list[str] = []
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    if path is None:
        if not isinstance(source, pd.DataFrame):
            raise InputError("Give the records as a file, a DataFrame or a GeoDataFrame.")
        table = source.rename(columns=str).set_axis(range(1, len(source) + 1))
    elif not path.exists():
        raise InputError(f"The records file {source} does not exist. Check its path.")
    elif is_vector_file(path):
        table = read_vectors(path, sheet, encoding)
        table.index += 1
    elif path.is_dir() or path.suffix.lower() in (".tif", ".tiff", ".asc", ".grd", ".nc"):
        raise InputError(
            f"{source} is not a table of records. Name the records first, then the layers."
        )
    else:
        table, notes = read_table(
            path,
            lambda row: coordinate_columns(row, x, y) is not None,
            sheet=sheet,
            encoding=encoding,
        )
    name = path.name if path else "the table"
    if table.empty:
        raise InputError(f"There are no records in {name}. Check that it is the right one.")

    system = read_crs(crs)
    if x is None and getattr(table, "active_geometry_name", None):
        records = _from_shapes(name, table)
    elif x is None and not needs_places and coordinate_columns(list(table), x, y) is None:
        nowhere = np.full(len(table), np.nan)
        reasons = np.full(len(table), NO_COORDINATES, object)
        records = Records(name, table, nowhere, nowhere, None, reasons)
    else:
        records = _from_columns(name, table, x, y, bool(system and system.is_projected))
    where = list(where.items() if isinstance(where, Mapping) else where or ())
    recipe = {
        "records": path.absolute() if path else type(source),
        "x": x,
        "y": y,
        "crs": crs and str(crs),
    }
    recipe |= {
        "where": [f"{column}={value}" for column, value in where],
        "sheet": sheet,
        "encoding": encoding,
    }
    records = replace(records, crs=system or records.crs, file=path, notes=notes, recipe=recipe)
    pyarrow.default_memory_pool().release_unused()
    unplaced = records.reasons
    records = replace(records, reasons=np.full(len(records), "", object))
    for column, value in where:
        records = _keep_matching(records, column, value)
    return replace(records, reasons=np.where(records.used, unplaced, records.reasons))


def _bare(name: str) -> str:
    """``Longitude (°E)``, ``lon_dd`` and ``X_m`` without their trimmings."""
    name = re.sub(r"[(\[].*[)\]]", "", plain(name))
    return re.sub(r"[^a-z0-9]", "", re.sub(r"[ _.](dd|deg|m|wgs84)$", "", name))


def coordinate_columns(
    names: Sequence[str], x: str | None, y: str | None, is_projected: bool = False
) -> tuple[str, str] | None:
    if x is not None and y is not None:
        return (x, y) if {plain(x), plain(y)} <= set(map(plain, names)) else None
    bare = {_bare(name): name for name in reversed(names)}
    known = MAP_COLUMNS + DEGREE_COLUMNS if is_projected else DEGREE_COLUMNS + MAP_COLUMNS
    pairs = (pair for pair in known if pair[0] in bare and pair[1] in bare)
    return next(((bare[first], bare[second]) for first, second in pairs), None)


def _from_columns(
    name: str, table: pd.DataFrame, x: str | None, y: str | None, is_projected: bool
) -> Records:
    columns = list(table.columns)
    pair = (
        (x, y)
        if x is not None and y is not None
        else coordinate_columns(columns, None, None, is_projected)
    )
    if pair is None and all(re.fullmatch(r"column\d+", column) for column in columns):
        numeric = [
            c for c in columns if np.isfinite(parse_coordinates(table[c].head(20), table)).all()
        ]
        pair = (numeric[0], numeric[1]) if len(numeric) == 2 else None
    if pair is None:
        raise InputError(
            f"Which columns of {name} are the coordinates? Name them with --x and --y, "
            f"from: {listing(columns, 40)}."
        )
    first, second = (table[find_name(column, columns, "column", name)] for column in pair)
    across, up = parse_coordinates(first, table), parse_coordinates(second, table)
    reasons = np.full(len(table), "", object)
    unread = np.isnan(across + up)
    is_missing = is_blank(first[unread]) | is_blank(second[unread])
    reasons[unread] = np.where(is_missing, "no coordinates", "unreadable coordinates")
    reasons[-FOOT_ROWS:][_are_totals(table.tail(FOOT_ROWS))] = "a total or a mean, not a record"
    in_degrees = (_bare(pair[0]), _bare(pair[1])) in DEGREE_COLUMNS
    attributes = pd.DataFrame(table)
    attributes.attrs = table.attrs
    records = Records(name, attributes, across, up, None, reasons, in_degrees)
    return replace(records, coordinate_columns=(str(first.name), str(second.name)))


def _are_totals(foot: pd.DataFrame) -> np.ndarray:
    """The closing rows that begin with such a word. A row of means would land on the layers."""
    labels = as_text(foot.iloc[:, 0]).map(plain).str.rstrip(":")
    is_total = labels.isin(TOTALS).to_numpy()
    # If every row says so, the column names a statistic that was recorded at each site.
    return np.logical_and.accumulate(is_total[::-1])[::-1] & ~is_total.all()


def _from_shapes(name: str, table: Any) -> Records:
    import shapely

    shapes = table.geometry.to_numpy()
    counts = shapely.get_num_coordinates(shapes)
    is_polygon = (shapely.get_dimensions(shapes) == 2) & (counts > 1)
    if np.any(unusable := (counts > 1) & ~is_polygon):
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
    reasons = np.where(np.isfinite(places).all(axis=1), "", "no coordinates").astype(object)
    attributes = pd.DataFrame(table.drop(columns=table.active_geometry_name))
    records = Records(name, attributes, places[:, 0], places[:, 1], table.crs, reasons)
    if not is_polygon.any():
        return records
    return replace(records, polygons=polygons, groups=np.arange(1, len(table) + 1))


def _keep_matching(records: Records, name: str, value: Any) -> Records:
    column = records.column(name)
    positions, distinct = pd.factorize(as_text(column))
    matches = np.array([value_key(text) == value_key(value) for text in distinct])[positions]
    if not matches.any() and re.fullmatch(r"-?\d+(\.\d+)?", str(value)):  # 1.5 also finds 1,50
        matches = parse_numbers(column, records.table) == float(value)
    if not np.any(matches & records.used):
        choice = as_text(column[records.used]).value_counts().index
        raise InputError(
            f"No record in {records.name} is left with {column.name}={value}. "
            f"Choose from: {listing(choice, 20)}."
        )
    return records.drop(~matches, f"{column.name} is not {value}")
