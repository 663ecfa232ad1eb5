"""Any file of records as a table, zipped or not, with titles and blank rows left out."""

import csv
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from likelymap.data.archives import open_unpacked, unreadable
from likelymap.data.formats import (
    TYPED_SUFFIXES,
    WORKBOOK_SUFFIXES,
    choose_member,
    format_of,
    refuse_needless,
)
from likelymap.data.names import find_name
from likelymap.data.numbers import SEPARATOR, as_text, looks_numeric
from likelymap.data.text_tables import OPENING_LINES, read_cells
from likelymap.data.vector_files import read_features
from likelymap.data.workbooks import read_sheets
from likelymap.errors import InputError, RowError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

type IsHeader = Callable[[Sequence[str]], bool]
type Rows = list[list[str]]


def read_table(
    path: Path, is_header: IsHeader, *, sheet: str | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, list[Note]]:
    """The table, with its rows numbered as the user sees them, and notes on what was assumed.

    ``is_header`` knows the row of column names when it sees it, so titles may stand above.
    """
    notes: list[Note] = []
    member, sheet = choose_member(path, sheet, notes)
    refuse_needless(member or path.name, sheet, encoding)
    suffix = format_of(member or path.name)
    try:
        if suffix in TYPED_SUFFIXES:
            table = read_features(path, member, notes, sheet, encoding)
            return table.set_axis(range(1, len(table) + 1)), notes
        if suffix in WORKBOOK_SUFFIXES:
            rows = _choose_sheet(read_sheets(path, member), sheet, is_header, path, notes)
            cells, opening = pd.DataFrame(rows, dtype=str), rows[:OPENING_LINES]
        else:
            with open_unpacked(path, member) as (file, size):
                cells, opening = read_cells(file, size, path, encoding)
    except (UnicodeError, LookupError) as error:
        raise unreadable(path, error) from None
    except (OSError, csv.Error) as error:
        raise unreadable(path, error, "Close it in other programs, or save it as CSV.") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise unreadable(path, error, "Look there for a stray quote or separator.") from None
    names, above = _find_header(opening, is_header, path, notes)
    return _body(cells.iloc[above:], names, path), notes


def _choose_sheet(
    sheets: dict[str, Rows], sheet: str | None, is_header: IsHeader, path: Path, notes: list[Note]
) -> Rows:
    """The one that is named, or else the one with a header."""
    if sheet is not None:
        return sheets[find_name(sheet, sheets, "sheet", path.name)]
    known = [name for name, rows in sheets.items() if any(map(is_header, rows[:OPENING_LINES]))]
    names = known or list(sheets)
    if len(names) != 1:
        fix = f"Choose with {spelled('sheet')}."
        raise InputError(f"{path.name} has several sheets: {listing(names)}. {fix}")
    if len(sheets) > 1:
        text = f"The records were taken from the sheet '{names[0]}' of {path.name}."
        notes.append(Note("sheet", text))
    return sheets[names[0]]


def _find_header(
    opening: Rows, is_header: IsHeader, path: Path, notes: list[Note]
) -> tuple[list[str], int]:
    """The columns' names, and how many rows stand above the values."""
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


def _body(cells: pd.DataFrame, names: list[str], path: Path) -> pd.DataFrame:
    """The rows that hold something. A column with no name gets a number, unless it is empty."""
    cells = cells.set_axis(cells.index + 1)
    overlong = cells.index[(cells.iloc[:, len(names) :] != "").any(axis=1)]
    if len(overlong):
        fix = f"Put quotes round any value that holds '{cells.attrs[SEPARATOR]}'"
        raise RowError(path, overlong[0], f"has more values than there are columns. {fix}")
    kept = [place for place, name in enumerate(names) if name or as_text(cells[place]).any()]
    body = cells[kept][(cells != "").any(axis=1)]
    return body.set_axis([names[place] or f"column{place + 1}" for place in kept], axis=1)
