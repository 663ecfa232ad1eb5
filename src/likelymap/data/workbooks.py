"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from pathlib import Path
from typing import IO

import pandas as pd

from likelymap.data.archives import DAMAGE, open_bytes, size_of, unreadable
from likelymap.data.limits import LARGEST_WORKBOOK, MOST_SHEET_CELLS, check_bytes
from likelymap.data.names import find_name
from likelymap.data.text_tables import OPENING_LINES, IsHeader
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
FIX = "Save the records alone as CSV."
# A cell that is only formatted closes its own tag.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]{0,150}>')


def read_workbook(
    path: Path, member: str | None, is_header: IsHeader, sheet: str | None, notes: list[Note]
) -> pd.DataFrame:
    """The sheet that is named, or else the one with a header, as text."""
    from python_calamine import CalamineError

    check_bytes(path, size_of(path, member), LARGEST_WORKBOOK, FIX)
    with open_bytes(path, member) as file:
        book = io.BytesIO(file.read())
    try:
        _check_size(book, path)
        book.seek(0)
        sheets = pd.read_excel(
            book, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (CalamineError, *DAMAGE) as error:
        raise unreadable(path, error, "Save it again.") from None
    sheets = {name: cells.map(_cell_text).astype(str) for name, cells in sheets.items()}
    if sheet is not None:
        return sheets[find_name(sheet, sheets, "sheet", path.name)]
    tops = {name: cells.head(OPENING_LINES).to_numpy().tolist() for name, cells in sheets.items()}
    names = [name for name, rows in tops.items() if any(map(is_header, rows))] or list(sheets)
    if len(names) > 1:
        fix = f"Choose with {spelled('sheet')}."
        raise InputError(f"{path.name} has several sheets: {listing(names)}. {fix}")
    if len(sheets) > 1:
        text = f"The records were taken from the sheet '{names[0]}' of {path.name}."
        notes.append(Note("sheet", text))
    return sheets[names[0]]


def _check_size(book: IO[bytes], path: Path) -> None:
    if not zipfile.is_zipfile(book):  # the old .xls, which is neither packed nor large
        return
    with zipfile.ZipFile(book) as archive:
        check_bytes(path, sum(part.file_size for part in archive.infolist()), LARGEST_WORKBOOK, FIX)
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    _check_reach(sheet, path)


def _check_reach(sheet: IO[bytes], path: Path) -> None:
    """One stray value far down and to the right would take all the memory there is."""
    rows = columns = 0
    block = b""
    while more := sheet.read(1 << 22):
        block = block[-200:] + more
        cells = _FILLED_CELL.findall(block)
        for letters in {letters for letters, _ in cells}:
            number = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
            columns = max(columns, number)
        rows = int(cells[-1][1]) if cells else rows
        if rows * columns > MOST_SHEET_CELLS:
            raise InputError(
                f"A sheet of {path} spans over {MOST_SHEET_CELLS:,} cells, which is the limit. "
                f"Delete any stray values far from the table. {FIX}"
            )


def _cell_text(cell: object) -> str:
    """The number 1.234 gains a zero, so that its point is never taken for a thousands mark."""
    text = str(cell).removesuffix(" 00:00:00")  # a date comes with a time
    has_three_decimals = isinstance(cell, float) and text[-4:-3] == "." and "e" not in text
    return f"{text}0" if has_three_decimals else text
