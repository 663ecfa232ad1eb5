"""Field records: a table, a place for each row, and a reason for each row that is set aside."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
import pyarrow
from pyproj import CRS

from likelymap.data.grid import LON_LAT, CrsLike, read_crs
from likelymap.data.names import find_name, plain, value_key
from likelymap.data.nodata import codes_in_column
from likelymap.data.numbers import as_text, is_blank, parse_coordinates, parse_numbers
from likelymap.data.tables import read_table
from likelymap.data.vector_files import is_vector_file, read_vectors
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.recipes import Recipe
from likelymap.spelling import spelled

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes

# Pairs of column names, the most trusted first, as ``_bare`` leaves them.
DEGREE_COLUMNS = [
    (lon, lat)
    for lon in ("decimallongitude", "longitude", "lon", "long", "lng", "ddlong", "ddlon")
    for lat in ("decimallatitude", "latitude", "lat", "ddlat")
]
GIS_COLUMNS = [("pointx", "pointy"), ("xcoord", "ycoord"), ("coordx", "coordy")]
UTM_COLUMNS = [("utmx", "utmy"), ("utme", "utmn")]
MAP_COLUMNS = [("x", "y"), ("easting", "northing"), ("east", "north"), *GIS_COLUMNS, *UTM_COLUMNS]
TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
FOOT_ROWS = 5
NO_COORDINATES = Note("no-coordinates", "no coordinates")
UNREADABLE = Note("unreadable-coordinates", "unreadable coordinates")
TOTAL = Note("total", "a total or a mean, not a record")

Conditions = Mapping[str, object] | Iterable[tuple[str, object]]


@dataclass(frozen=True, eq=False)
class Records:
    """Field records, from :func:`read_records`. No row is ever removed: it gets a reason instead.

    Attributes
    ----------
    table : pandas.DataFrame
        Every row and column that was read.
    x, y : numpy.ndarray
        Each row's place in ``crs``, or NaN.
    reasons : numpy.ndarray
        Why each row is not used, as text with a ``code``; empty for a row that is used.

    Examples
    --------
    >>> records = lm.read_records(pd.DataFrame({"lon": [9.1, None], "lat": [47.8, 47.9]}))
    >>> records.to_geopandas()["reason"].tolist()
    ['', 'no coordinates']
    """

    name: str
    table: pd.DataFrame
    x: np.ndarray
    y: np.ndarray
    crs: CRS | None
    reasons: np.ndarray
    named_as_degrees: bool = False
    file: Path | None = None
    notes: list[Note] = field(default_factory=list)
    groups: np.ndarray | None = None  # for training areas, the number of each row's polygon
    polygons: np.ndarray | None = None  # until they are placed on a grid; None for a point
    coordinate_columns: tuple[str, str] | None = None
    recipe: Recipe = field(default_factory=dict)  # the options that read them again

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"Records({self.name}: {len(self):,} rows; {listing(self.table.columns)})"

    def _repr_html_(self) -> str:
        table = self.to_geopandas().to_html(max_rows=10, max_cols=20)
        return f"<p>{escape(repr(self))}</p>{table}"

    def to_geopandas(self) -> "GeoDataFrame":
        """All the rows as points.

        Returns
        -------
        geopandas.GeoDataFrame
            The table, with the ``reason`` why any row is set aside.
        """
        import geopandas

        table = self.table.assign(reason=self.reasons)
        points = geopandas.points_from_xy(self.x, self.y)
        return geopandas.GeoDataFrame(table, geometry=points, crs=self.crs)

    def plot(self, **options: object) -> "Axes":
        """Draw the records that are in use.

        Parameters
        ----------
        **options : dict
            For ``GeoDataFrame.plot``, such as ``column`` and ``ax``.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return self.to_geopandas()[self.used].plot(**options)

    @property
    def known_crs(self) -> CRS | None:
        """The coordinate system that the file, the user or the columns' names give."""
        return self.crs or (LON_LAT if self.named_as_degrees else None)

    @property
    def used(self) -> np.ndarray:
        """Whether each row is in use."""
        return self.reasons == ""

    @property
    def dropped(self) -> dict[Note, int]:
        """How many rows are set aside for each reason."""
        return dict(Counter(self.reasons[~self.used]).most_common())

    def column(self, name: str) -> pd.Series:
        """The column that a name means, whatever its case and spacing.

        Parameters
        ----------
        name : str

        Returns
        -------
        pandas.Series
        """
        return self.table[find_name(name, self.table.columns, "column", self.name)]

    def predictor(self, name: str, class_names: Mapping[int, str]) -> np.ndarray:
        """A column that stands for a layer, with NaN for no data. It may name classes in words.

        Parameters
        ----------
        name : str
        class_names : dict of str, by code

        Returns
        -------
        numpy.ndarray
        """
        column = self.column(name)
        numbers = parse_numbers(column, self.table)
        if class_names:
            codes = {plain(label): code for code, label in class_names.items()}
            named = as_text(column).map(plain).map(codes).to_numpy(float)
            numbers = np.where(np.isnan(named), numbers, named)
        words = np.isnan(numbers) & ~is_blank(column) & self.used
        if words.any():
            raise InputError(
                f"The predictor {column.name} of {self.name} holds '{column[words].iloc[0]}' in "
                f"row {column.index[words][0]}. Replace it with a number, or leave the cell empty."
            )
        return np.where(np.isin(numbers, codes_in_column(numbers)), np.nan, numbers)

    def drop(self, rows: np.ndarray, reason: Note) -> "Records":
        """Set rows aside. A row keeps the first reason it was given.

        Parameters
        ----------
        rows : numpy.ndarray of bool
        reason : Note

        Returns
        -------
        Records
        """
        reasons = self.reasons.astype(object)
        reasons[rows & self.used] = reason  # np.where and np.full would make it a plain str
        return replace(self, reasons=reasons)

    def take(self, rows: np.ndarray) -> "Records":
        """Some rows, as if the others had never been read.

        Parameters
        ----------
        rows : numpy.ndarray of int

        Returns
        -------
        Records
        """
        arrays = {key: one[rows] for key, one in vars(self).items() if isinstance(one, np.ndarray)}
        return replace(self, table=self.table.iloc[rows], **arrays)

    def note(self, *notes: Note) -> "Records":
        """The same records, with more notes on what was assumed.

        Parameters
        ----------
        *notes : Note

        Returns
        -------
        Records
        """
        return replace(self, notes=[*self.notes, *notes])

    def restore(self, *reasons: Note, where: np.ndarray | bool = True) -> "Records":
        """Take back the rows that were set aside for some reasons.

        Parameters
        ----------
        *reasons : Note
        where : numpy.ndarray of bool, optional

        Returns
        -------
        Records
        """
        kept = self.reasons.copy()
        kept[pd.Series(kept, dtype=object).isin(reasons).to_numpy() & where] = ""
        return replace(self, reasons=kept)


RecordsLike: TypeAlias = Records | str | Path | pd.DataFrame  # a GeoDataFrame is a DataFrame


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
    needs_places: bool = True,
) -> Records:
    """Read field records.

    Parameters
    ----------
    source : str, Path, DataFrame or GeoDataFrame
        A text table, a workbook or a vector file, zipped or not; or a table in memory.
        Polygons are training areas: on the layers, each gives a record for every cell inside it.
    x, y : str, optional
        The coordinate columns, if they do not have usual names such as lon and lat.
    crs : str, int or pyproj.CRS, optional
        The records' coordinate system. Left out, it is the file's own; failing that, the layers'
        or longitude and latitude, whichever puts the records on the layers.
    where : dict or list of pairs, optional
        Column and value pairs that a row must all match.
    sheet : str, optional
        Which sheet of a workbook, layer of a vector file, or table in a zip.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Western Windows.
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
    if x is not None and y is not None:
        records = _from_columns(name, table, (x, y))
    elif getattr(table, "active_geometry_name", None):
        records = _from_shapes(name, table)
    elif pair := _guess_columns(table, system is not None and system.is_projected):
        records = _from_columns(name, table, pair)
    elif needs_places:
        raise InputError(
            f"Which columns of {name} are the coordinates? Name them with {x_and_y()}, "
            f"from: {listing(table.columns, 40)}."
        )
    else:
        records = _with_places(name, table, *np.full((2, len(table)), np.nan))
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
    }
    # A row that is not asked for has that as its reason, whatever its coordinates.
    asked = replace(records, reasons=np.full(len(records), "", object))
    for column, value in conditions:
        asked = _keep_matching(asked, column, value)
    reasons = np.where(asked.used, records.reasons, asked.reasons)
    crs = system or records.crs
    return replace(records, crs=crs, reasons=reasons, file=path, notes=notes, recipe=recipe)


def x_and_y() -> str:
    return f"{spelled('x')} and {spelled('y')}"


def _read_rows(
    source: object, x: str | None, y: str | None, sheet: str | None, encoding: str | None
) -> tuple[pd.DataFrame, list[Note]]:
    """The table, with its rows numbered as the user sees them."""
    if isinstance(source, pd.DataFrame):
        return source.rename(columns=str).set_axis(range(1, len(source) + 1)), []
    if not isinstance(source, str | Path):
        raise InputError("Give the records as a file, a DataFrame or a GeoDataFrame.")
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"The records file {source} does not exist. Check its path.")
    if is_vector_file(path):
        table = read_vectors(path, sheet, encoding)
        table.index += 1
        return table, []
    if path.is_dir() or path.suffix.lower() in (".tif", ".tiff", ".asc", ".grd", ".nc"):
        raise InputError(
            f"{source} is not a table of records. Name the records first, then the layers."
        )
    return read_table(
        path, lambda row: bool(coordinate_columns(row, x, y)), sheet=sheet, encoding=encoding
    )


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
    for first, second in known:
        if first in bare and second in bare:
            return bare[first], bare[second]
    return None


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
    x, y = parse_coordinates(first, table), parse_coordinates(second, table)
    reasons = np.full(len(table), "", object)
    unread = np.flatnonzero(np.isnan(x + y))
    reasons[unread] = UNREADABLE
    reasons[unread[is_blank(first.iloc[unread]) | is_blank(second.iloc[unread])]] = NO_COORDINATES
    reasons[-FOOT_ROWS:][_are_totals(table.tail(FOOT_ROWS))] = TOTAL
    in_degrees = (_bare(pair[0]), _bare(pair[1])) in DEGREE_COLUMNS
    attributes = pd.DataFrame(table)
    attributes.attrs = table.attrs
    columns = str(first.name), str(second.name)
    return Records(name, attributes, x, y, None, reasons, in_degrees, coordinate_columns=columns)


def _are_totals(foot: pd.DataFrame) -> np.ndarray:
    """The closing rows that begin with such a word. A row of means would land on the layers."""
    labels = as_text(foot.iloc[:, 0]).map(plain).str.rstrip(":")
    is_total = labels.isin(TOTALS).to_numpy()
    # If every row says so, the column names a statistic that was recorded at each site.
    return np.logical_and.accumulate(is_total[::-1])[::-1] & ~is_total.all()


def _from_shapes(name: str, table: "GeoDataFrame") -> Records:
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
    positions, distinct = pd.factorize(as_text(column))
    matches = np.array([value_key(text) == value_key(value) for text in distinct])[positions]
    if not matches.any() and re.fullmatch(r"-?\d+(\.\d+)?", str(value)):  # 1.5 also finds 1,50
        matches = parse_numbers(column, records.table) == float(str(value))
    if not np.any(matches & records.used):
        choice = as_text(column[records.used]).value_counts().index
        raise InputError(
            f"No record in {records.name} is left with {column.name}={value}. "
            f"Choose from: {listing(choice, 20)}."
        )
    return records.drop(~matches, Note("where", f"{column.name} is not {value}"))
