"""An evenly spaced series from a table, with every gap and uneven step named."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from likelymap.autocorrelation.series import LAGS
from likelymap.data.dates import parse_dates, range_notes
from likelymap.data.formats import refuse_needless
from likelymap.data.names import find_name, plain, value_key
from likelymap.data.numbers import as_text, is_blank, looks_numeric, parse_numbers
from likelymap.data.record_files import Conditions, coordinate_columns
from likelymap.data.tables import read_table
from likelymap.data.vocabulary import TIME
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import by_interface, spelled
from likelymap.workflows.autocorrelation.study import StudyOptions, choose_columns, column_numbers

# Months as decimal years to two places are this far, in steps, from being even.
STEP_TOLERANCE = 0.15
EPOCH = pd.Timestamp(0).as_unit("s")
DAY = pd.Timedelta(days=1).as_unit("s")


@dataclass(frozen=True)
class SeriesOptions(StudyOptions):
    where: Conditions | None = None
    sheet: str | None = None
    encoding: str | None = None
    time: str | None = None
    start: object = None
    end: object = None
    interpolate: bool = False
    lags: int = LAGS
    window: int | None = None
    experiment: bool = False
    repeats: int = 500
    held_out: int | None = None
    kind: str = "farima"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.experiment:
            cure = f"add {spelled('experiment', True)}"
            self.refuse(["repeats", "held_out"], "for the experiment", cure)


@dataclass(frozen=True)
class Timeline:
    """Times as numbers: as given, or as "days" or "months" since 1970."""

    name: str
    steps: np.ndarray
    unit: str = "numbers"

    @property
    def moments(self) -> pd.Index:
        if self.unit == "numbers":
            return pd.Index(self.steps)
        if self.unit == "months":
            return pd.DatetimeIndex(np.rint(self.steps).astype("datetime64[M]"))
        return pd.DatetimeIndex(np.rint(self.steps * 86_400).astype("datetime64[s]"))

    @property
    def labels(self) -> list[str]:
        if self.unit == "numbers":
            return [f"{step:.12g}" for step in self.steps]
        return [text[:-3] if self.unit == "months" else text for text in self.moments.astype(str)]


def open_table(
    source: str | Path | ArrayLike, options: SeriesOptions
) -> tuple[pd.DataFrame, list[Note]]:
    """A file or a DataFrame as a table, and notes. Any columns named help to find the header."""
    if not isinstance(source, str | Path):
        refuse_needless(None, options.sheet, options.encoding)
        table = pd.DataFrame(source)
        if isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
            table = table.rename_axis("datetime")
        table = table.reset_index() if table.index.name else table
        return table.rename(columns=str).set_axis(range(1, len(table) + 1)), []
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {source}. Check its path.")
    known = {plain(name) for name in (options.column, options.time) if name}

    def is_header(row: Sequence[str]) -> bool:
        is_named = not known.isdisjoint(map(plain, row)) if known else bool(TIME.columns(row))
        return is_named or has_coordinates(row)

    table, notes = read_table(path, is_header, sheet=options.sheet, encoding=options.encoding)
    if table.shape[1] == 1 and looks_numeric(table.columns[0]) and len(table):
        table.loc[table.index[0] - 1] = table.columns[0]
        table = table.sort_index().set_axis(["column1"], axis=1)
        notes.append(Note("no-header", f"{path.name} has no header, so its column is column1."))
    return table, notes


def has_coordinates(names: Sequence[str]) -> bool:
    return coordinate_columns(names, None, None) is not None


def read_series(
    table: pd.DataFrame, place: str, options: SeriesOptions, notes: list[Note]
) -> tuple[Timeline, pd.DataFrame]:
    """Even times in order, and the values at them."""
    where = dict(options.where or {})
    matched = [find_name(name, table.columns, "column", place) for name in where]
    for name, wanted in zip(matched, where.values(), strict=True):
        cells = as_text(table[name])
        table = table[cells.map(value_key) == value_key(wanted)]
        if table.empty:
            raise InputError(f"No row has {name}={wanted}. Choose from: {listing(cells.unique())}.")
    if table.empty:
        raise InputError(f"There are no values in {place}. Check that it is the right one.")
    studied = {plain(options.column), plain(options.versus)}
    offered = TIME.columns(name for name in table.columns if plain(name) not in studied)
    time = options.time or next(iter(offered), None)
    if time is None:
        # Counting by line keeps an empty line as a gap.
        rows = np.arange(1, len(table) + 1) if where else table.index.to_numpy()
        times = Timeline("row", rows.astype(float))
        text = f"The rows were taken as even steps in order. To check that, give {spelled('time')}."
        notes.append(Note("rows-as-steps", text))
    else:
        times = _read_times(table, find_name(time, table.columns, "column", place))
        notes += range_notes(table[times.name])
    names = choose_columns(table, place, options, [times.name, *matched])
    inside = _within(times, options.start, options.end)
    values = column_numbers(table[inside], names, notes).set_axis(times.steps[inside]).sort_index()
    return _evened(times, values, options.interpolate, notes)


def _read_times(table: pd.DataFrame, name: str) -> Timeline:
    cells = table[name]
    dates = parse_dates(cells)
    if dates is None:
        times = Timeline(name, parse_numbers(cells, table))
    else:
        months = (12 * (dates.dt.year - 1970) + dates.dt.month - 1).astype(float)
        # Months differ in length, so their firsts, middles and ends are counted in months.
        is_monthly = dates.dt.day.max() - dates.dt.day.min() <= 3 and months.nunique() > 2
        steps = months if is_monthly else (dates - EPOCH) / DAY
        times = Timeline(name, steps.to_numpy(), "months" if is_monthly else "days")
    unread = cells[np.isnan(times.steps)]
    if len(unread):
        found = "nothing" if is_blank(unread)[0] else f"'{unread.iloc[0]}'"
        raise InputError(
            f"Row {unread.index[0]} has {found} for {name}. Give a number or a date like "
            "2024-03-31 there, or remove the row."
        )
    return times


def _span_options() -> str:
    return by_interface("--from and --to", "start= and end=")


def _within(times: Timeline, start: object, end: object) -> np.ndarray:
    moments = times.moments
    inside = np.ones(len(moments), bool)
    is_date = times.unit != "numbers"
    try:
        if start is not None:
            inside &= moments >= (
                pd.Period(str(start)).start_time if is_date else float(str(start))
            )
        if end is not None:
            inside &= moments <= (pd.Period(str(end)).end_time if is_date else float(str(end)))
    except ValueError:
        raise InputError(f"Write {_span_options()} like the times, as {times.labels[0]}.") from None
    return inside


def _evened(
    times: Timeline, values: pd.DataFrame, interpolate: bool, notes: list[Note]
) -> tuple[Timeline, pd.DataFrame]:
    def labels(steps: ArrayLike) -> str:
        return listing(Timeline(times.name, np.asarray(steps), times.unit).labels, 5)

    if values.index.has_duplicates:
        raise InputError(
            f"The column {times.name} has {labels(values.index[values.index.duplicated()][:1])} "
            f"more than once. Keep one series with {spelled('where')}, or name a finer time with "
            f"{spelled('time')}."
        )
    known = values.dropna()
    if len(known) < 4:
        raise InputError(
            f"Only {len(known)} times have values. Check the column, {_span_options()}."
        )
    steps = known.index.to_numpy()
    if ends := len(values) - len(values.loc[steps[0] : steps[-1]]):
        text = f"Rows without a value at the ends of the series were left out: {ends:,}."
        notes.append(Note("empty-ends", text))
    step = np.quantile(np.diff(values.index), 0.5, method="lower")
    strides = np.diff(steps) / step
    is_uneven = (np.abs(strides - np.rint(strides)) > STEP_TOLERANCE) | (strides < 0.5)
    if is_uneven.any():
        fault = f"uneven steps, after {labels(steps[:-1][is_uneven])}"
    elif gaps := np.count_nonzero(strides > 1.5):
        fault = f"{gaps:,} gaps" if gaps > 1 else "a gap"
        fault += f", after {labels(steps[:-1][strides > 1.5])}"
    else:
        return Timeline(times.name, steps, times.unit), known
    fault = f"The series has {fault} (by {times.name})."
    count = round(strides.sum()) + 1
    advice = f"choose a part with {_span_options()}"
    if count > 2 * len(steps):
        raise InputError(f"{fault} Most of it is missing, so {advice}.")
    if not interpolate:
        option = spelled("interpolate", True)
        raise InputError(f"{fault} Lags need even steps: {advice}, or pass {option}.")
    text = f"Its {len(steps):,} values were interpolated to {count:,} even steps"
    notes.append(Note("interpolated", f"{fault} {text}, which adds some autocorrelation."))
    even = np.linspace(steps[0], steps[-1], count)
    filled = {name: np.interp(even, steps, cells) for name, cells in known.items()}
    return Timeline(times.name, even, times.unit), pd.DataFrame(filled)
