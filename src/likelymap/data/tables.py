"""Text tables and workbooks as people save them, with every cell kept as text."""

import csv
import io
import warnings
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer
import clevercsv
import pandas as pd

from likelymap.data.names import find_name
from likelymap.data.numbers import looks_numeric
from likelymap.errors import InputError, listing

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
# The header and the separator are looked for in this many lines.
OPENING_LINES = 100

IsHeader = Callable[[Sequence[str]], bool]


def read_table(
    path: Path, is_header: IsHeader, *, sheet: str | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The table, indexed by line number, and notes on what was assumed.

    ``is_header`` knows the row of column names when it sees it, so titles may stand above.
    """
    notes: list[str] = []
    try:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            cells = _read_workbook(path, is_header, sheet, notes)
        else:
            cells = _split(read_text(path, encoding), path, is_header)
    except (OSError, csv.Error, clevercsv.Error) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Close it in other programs, or save it as CSV."
        ) from None
    cells.index += 1
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        raise InputError(f"{path} is empty. Check that it is the right file.")

    opening = cells.head(OPENING_LINES).to_numpy().tolist()
    start = _header_row(opening, is_header)
    names = [name.strip().strip('"') for name in opening[start]]
    if start:
        notes.append(f"The table in {path.name} starts on row {cells.index[start]}.")
    if not is_header(names) and sum(map(looks_numeric, names)) >= 2:
        notes.append(f"{path.name} has no header, so its columns are column1, column2 and so on.")
        names, body = [""] * len(names), cells.iloc[start:]
    else:
        body = cells.iloc[start + 1 :]
    body.columns = [name or f"column{number}" for number, name in enumerate(names, 1)]
    return body.loc[:, (body != "").any().to_numpy() | [bool(name) for name in names]], notes


def read_text(path: Path, encoding: str | None = None) -> str:
    if encoding:
        try:
            return path.read_text(encoding).removeprefix("\N{BYTE ORDER MARK}")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{path} cannot be read ({error}). Check --encoding.") from None
    candidates = ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=candidates).best()
    if text is None:
        raise InputError(
            f"{path} is not text in {listing(candidates)}. Save it as CSV in UTF-8, "
            "or name its encoding with --encoding."
        )
    return str(text)


def _header_row(rows: list[list[str]], is_header: IsHeader) -> int:
    """The row that names the columns, or else the first one that is about as full as most."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    named = (index for index, row in enumerate(rows) if is_header(row))
    return next(named, next(index for index, count in enumerate(filled) if count >= usual))


def _split(text: str, path: Path, is_header: IsHeader) -> pd.DataFrame:
    stream = io.StringIO(text, newline=None)
    lines = list(islice(stream, OPENING_LINES))
    filled = [line.strip(" \n") + "\n" for line in lines if line.strip()]
    if not filled:
        return pd.DataFrame()
    # Titles stand at the top, so the lower lines say most about the separator.
    sample = "".join(filled[len(filled) // 4 :])
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|", " "])
    separator = (dialect and dialect.delimiter) or ","
    # GBIF's tab-separated downloads hold stray quotes, which would swallow whole rows.
    is_quoted = separator != "\t" or filled[0].startswith('"')
    quoting = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    rows = [
        next(csv.reader([line.strip(" \n")], delimiter=separator, skipinitialspace=True), [])
        for line in lines
    ]
    width = len(rows[_header_row(rows, is_header)])
    stream.seek(0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            cells = pd.read_csv(
                stream,
                sep=r"\s+" if separator == " " else separator,
                quoting=quoting,
                header=None,
                names=range(max(map(len, rows)) + 1),
                index_col=False,
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(
            f"{path} is not a regular table ({str(error).strip()}). Look there for a stray quote "
            "or separator."
        ) from None
    overlong = (cells.iloc[:, width:] != "").any(axis=1)
    overlong.iloc[: _header_row(rows, is_header)] = False
    if overlong.any():
        raise InputError(
            f"Row {overlong.idxmax() + 1} of {path} has more values than there are columns. "
            f"Put quotes round any value that holds '{separator}'."
        )
    return cells.iloc[:, :width]


def _read_workbook(
    path: Path, is_header: IsHeader, sheet: str | None, notes: list[str]
) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise InputError(f"{path} cannot be read ({error}). Save it again.") from None
    sheets = {name: cells.map(_cell_text).astype(str) for name, cells in sheets.items()}
    if sheet is not None:
        return sheets[find_name(sheet, sheets, "sheet", path.name)]
    names = [
        name
        for name, cells in sheets.items()
        if any(map(is_header, cells.head(OPENING_LINES).to_numpy().tolist()))
    ] or list(sheets)
    if len(names) > 1:
        raise InputError(f"{path.name} has several sheets: {listing(names)}. Choose with --sheet.")
    if len(sheets) > 1:
        notes.append(f"The records were taken from the sheet '{names[0]}' of {path.name}.")
    return sheets[names[0]]


def _cell_text(cell: object) -> str:
    """The number 1.234 gains a zero, so that its point is never taken for a thousands mark."""
    text = str(cell)
    return (
        f"{text}0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text
    )
