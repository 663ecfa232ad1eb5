"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import IO

from likelymap.data.archives import DAMAGE, read_whole, unreadable
from likelymap.data.limits import LARGEST_LOADED, MOST_SHEET_CELLS, check_bytes
from likelymap.errors import InputError

FIX = "Save the records alone as CSV."
# A cell that is only formatted closes its own tag.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]{0,150}>')


def read_sheets(path: Path, member: str | None) -> dict[str, list[list[str]]]:
    """Each sheet's rows, as text."""
    from python_calamine import CalamineError, SheetTypeEnum, load_workbook

    book = read_whole(path, member)
    try:
        _check_size(book, path)
        book.seek(0)
        with load_workbook(book) as opened:
            sheets = {
                one.name: opened.get_sheet_by_name(one.name, load_merged_cells=False)
                for one in opened.sheets_metadata
                if one.typ == SheetTypeEnum.WorkSheet
            }
    except (CalamineError, *DAMAGE) as error:
        raise unreadable(path, error, "Save it again.") from None
    return {
        name: [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        for name, sheet in sheets.items()
    }


def _check_size(book: IO[bytes], path: Path) -> None:
    if not zipfile.is_zipfile(book):  # the old .xls, which is neither packed nor large
        return
    with zipfile.ZipFile(book) as archive:
        check_bytes(path, sum(part.file_size for part in archive.infolist()), LARGEST_LOADED, FIX)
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
    if isinstance(cell, float) and cell.is_integer():  # a workbook has only floats
        cell = int(cell)
    text = str(cell).removesuffix(" 00:00:00")  # a date comes with a time
    has_three_decimals = isinstance(cell, float) and text[-4:-3] == "." and "e" not in text
    return f"{text}0" if has_three_decimals else text
