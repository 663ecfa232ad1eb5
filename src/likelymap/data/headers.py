"""The row of column names, in text tables and sheets alike."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from likelymap.data.numbers import as_text, looks_numeric
from likelymap.errors import InputError
from likelymap.notes import Note

# The header and the separator are looked for in this many lines.
OPENING_LINES = 100

IsHeader = Callable[[Sequence[str]], bool]


def find_header(
    opening: list[list[str]], is_header: IsHeader, path: Path, notes: list[Note]
) -> tuple[list[str], int]:
    """The columns' names, and how many rows stand above the values.

    The header is the row that ``is_header`` knows, or else the first that is as full as most.
    """
    rows = [[cell.strip().strip('"') for cell in row] for row in opening]
    filled = {place: sum(map(bool, row)) for place, row in enumerate(rows) if any(row)}
    if not filled:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    if len(rows[0]) > 1 and all(rows[0][1:]):  # R and pandas give the row names no heading
        filled[0] = len(rows[0])
    usual = statistics.median_high(filled.values())
    known = [place for place in filled if is_header(rows[place])]
    start = min(known or [place for place in filled if filled[place] >= usual])
    if start > min(filled):
        notes.append(Note("first-row", f"The table in {path.name} starts on row {start + 1}."))
    if known or sum(map(looks_numeric, rows[start])) < 2:
        return rows[start], start + 1
    text = f"{path.name} has no header, so its columns are column1, column2 and so on."
    notes.append(Note("no-header", text))
    return [""] * len(rows[start]), start


def filled_rows(cells: pd.DataFrame, above: int) -> pd.DataFrame:
    """The rows of values, numbered from 1 as the user sees them."""
    rows = cells.loc[above:]
    if (rows[0] == "").any():  # else none is blank, and a download is spared the search
        rows = rows[(rows != "").any(axis=1)]
    return rows.set_axis(rows.index + 1)


def with_names(cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A column without a name gets a number, unless it is empty too."""
    kept = [place for place, name in enumerate(names) if name or as_text(cells[place]).any()]
    return cells[kept].set_axis([names[place] or f"column{place + 1}" for place in kept], axis=1)
