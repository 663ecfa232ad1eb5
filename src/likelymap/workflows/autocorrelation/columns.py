"""The one or two numeric columns whose autocorrelation is wanted."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from likelymap.data.names import find_name
from likelymap.data.nodata import codes_in_column
from likelymap.data.numbers import is_blank, parse_numbers
from likelymap.errors import InputError, listing


def choose_columns(
    table: pd.DataFrame, place: str, column: str | None, versus: str | None, taken: Collection[str]
) -> list[str]:
    """The variable, then any second one. Unnamed, it is the only numeric column not ``taken``."""
    others = [] if versus is None else [find_name(versus, table.columns, "column", place)]
    if column is None:
        numeric = [
            str(name)
            for name, cells in table.items()
            if name not in [*taken, *others] and np.isfinite(parse_numbers(cells, table)).any()
        ]
        if not numeric:
            raise InputError(f"{place} has no column of values to study. Check that it is numeric.")
        if len(numeric) > 1:
            raise InputError(f"Choose a column of {place} with --column, from: {listing(numeric)}.")
        column = numeric[0]
    column = find_name(column, table.columns, "column", place)
    if column in others:
        raise InputError(f"--versus names {column} again. Choose another column.")
    return [column, *others]


def column_numbers(table: pd.DataFrame, names: list[str], notes: list[str]) -> pd.DataFrame:
    """With NaN for blanks and for codes that mean no data. Any other text is refused."""
    columns = {}
    for name in names:
        cells, numbers = table[name], parse_numbers(table[name], table)
        unread = cells[np.isnan(numbers) & ~is_blank(cells)]
        if len(unread):
            raise InputError(
                f"Row {unread.index[0]} has '{unread.iloc[0]}' for {name}, which is not a number. "
                "Correct it, or leave it empty."
            )
        for code in codes_in_column(numbers):
            notes.append(f"{code:g} in {name} was taken to mean no data.")
            numbers = np.where(numbers == code, np.nan, numbers)
        known = numbers[~np.isnan(numbers)]
        if len(known) > 1 and np.ptp(known) == 0:
            raise InputError(f"{name} is constant ({known[0]:g}). Choose a column that varies.")
        columns[name] = numbers
    return pd.DataFrame(columns, table.index)


def logged(values: pd.DataFrame) -> pd.DataFrame:
    """With the first column as its natural logarithm."""
    first = values.columns[0]
    if count := int((values[first] <= 0).sum()):
        raise InputError(f"{count:,} values of {first} are 0 or less. Leave out --log.")
    return values.assign(**{first: np.log(values[first])}).rename(columns={first: f"log {first}"})
