"""Field records: a table, a place for each row, and a reason for each row that is set aside."""

# Public signatures name types that are never imported here, and must still be open to inspection.
from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pyproj import CRS

from likelymap.data.detection_limits import parse_measurements
from likelymap.data.grid import LON_LAT
from likelymap.data.names import find_name, plain
from likelymap.data.nodata import codes_in_column
from likelymap.data.numbers import as_text, is_blank
from likelymap.data.stated_systems import NO_SYSTEM, StatedSystems
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.recipes import Recipe

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes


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
    square_sides: np.ndarray | None = None  # in metres, if the places are grid references
    stated: StatedSystems | None = None  # until the layers settle what the table leaves open
    recipe: Recipe = field(default_factory=dict)  # the options that read them again

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"Records({self.name}: {len(self):,} rows; {listing(self.table.columns)})"

    def _repr_html_(self) -> str:
        table = self.to_geopandas().to_html(max_rows=10, max_cols=20)
        return f"<p>{escape(repr(self))}</p>{table}"

    def to_geopandas(self) -> GeoDataFrame:
        """All the rows as points.

        Returns
        -------
        geopandas.GeoDataFrame
            The table, with the ``reason`` why any row is set aside.
        """
        import geopandas

        table = self.table.assign(reason=self.reasons)
        x, y, crs = self.x, self.y, self.crs
        if self.stated and not self.stated.may_be_other_zones and len(self.stated.hemispheres) == 1:
            x, y, crs, *_ = self.stated.locate(x, y, None)
        return geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(x, y), crs=crs)

    def plot(self, **options: object) -> Axes:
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

    def first_column(self, name: str) -> pd.Series:
        """The first column of exactly this name. One that nobody asked for may well be there twice.

        Parameters
        ----------
        name : str

        Returns
        -------
        pandas.Series
        """
        return self.table.iloc[:, list(self.table.columns).index(name)]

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
        numbers, _ = parse_measurements(column, self.table, self.used)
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

    def limit_notes(self, names: Iterable[str]) -> list[Note]:
        """What :meth:`predictor` makes of values below detection in some columns.

        Parameters
        ----------
        names : list of str

        Returns
        -------
        list of Note
        """
        found = (parse_measurements(self.column(name), self.table, self.used) for name in names)
        return [note for _, notes in found for note in notes]

    def drop(self, rows: np.ndarray, reason: Note) -> Records:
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

    def take(self, rows: np.ndarray) -> Records:
        """Some rows, as if the others had never been read.

        Parameters
        ----------
        rows : numpy.ndarray of int

        Returns
        -------
        Records
        """
        arrays = {key: one[rows] for key, one in vars(self).items() if isinstance(one, np.ndarray)}
        stated = self.stated and self.stated.take(rows)
        return replace(self, table=self.table.iloc[rows], stated=stated, **arrays)

    def located(self, stated: StatedSystems, usual: CRS | None, hemisphere: int) -> Records:
        """The records in one coordinate system, going by what their table states.

        Parameters
        ----------
        stated : StatedSystems
        usual : pyproj.CRS or None
            The layers' system, for what the table leaves unsaid.
        hemisphere : int
            1 for north or -1 for south, for UTM zones that could be in either.

        Returns
        -------
        Records
        """
        x, y, crs, notes, unplaced = stated.locate(self.x, self.y, usual, hemisphere)
        records = replace(self, x=x, y=y, crs=crs, stated=None)
        return records.drop(unplaced, NO_SYSTEM).note(*notes)

    def note(self, *notes: Note) -> Records:
        """The same records, with more notes on what was assumed.

        Parameters
        ----------
        *notes : Note

        Returns
        -------
        Records
        """
        return replace(self, notes=[*self.notes, *notes])

    def restore(self, *reasons: Note, where: np.ndarray | bool = True) -> Records:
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
