"""Text tables and workbooks as people save them, zipped or not, with every cell kept as text."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path, PurePosixPath

import pandas as pd
import pyarrow

from likelymap.data.archives import is_zip, suffix_of, unreadable, zip_members
from likelymap.data.names import find_name
from likelymap.data.numbers import SEPARATOR, looks_numeric
from likelymap.data.text_tables import (
    OPENING_LINES,
    IsHeader,
    find_encoding,
    header_row,
    text_batches,
)
from likelymap.data.workbooks import WORKBOOK_SUFFIXES, read_workbook
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".swd", *WORKBOOK_SUFFIXES}
# In a table of more rows than this, a column with fewer different values holds each only once.
FEW_VALUES = 30_000


def read_table(
    path: Path, is_header: IsHeader, *, sheet: str | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, list[Note]]:
    """The table, indexed by line number, and notes on what was assumed.

    ``is_header`` knows the row of column names when it sees it, so titles may stand above.
    """
    notes: list[Note] = []
    member = None
    if is_zip(path):
        member, sheet = _table_in_zip(path, sheet, notes)
    try:
        if suffix_of(member or path.name) in WORKBOOK_SUFFIXES:
            batches = iter([read_workbook(path, member, is_header, sheet, notes)])
        else:
            batches = text_batches(path, member, is_header, encoding)
        return _under_header(_filled_rows(batches), path, is_header, notes), notes
    except UnicodeError as error:
        raise unreadable(path, error) from None
    except (OSError, csv.Error) as error:
        raise unreadable(path, error, "Close it in other programs, or save it as CSV.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    content = path.read_bytes()
    try:
        text = content.decode(encoding or find_encoding(content, path))
    except (LookupError, UnicodeError) as error:
        raise unreadable(path, error) from None
    return text.removeprefix("\N{BYTE ORDER MARK}")


def tables_among(members: list[str]) -> list[str]:
    """A Darwin Core archive's occurrences, or else the tables, with .txt only if that is all."""
    tables = [name for name in members if suffix_of(name) in TABLE_SUFFIXES]
    occurrences = [name for name in tables if PurePosixPath(name).name.lower() == "occurrence.txt"]
    return occurrences or [name for name in tables if suffix_of(name) != ".txt"] or tables


def _table_in_zip(path: Path, sheet: str | None, notes: list[Note]) -> tuple[str, str | None]:
    """The member to read, and the sheet that is still to be chosen."""
    members = zip_members(path)
    tables = tables_among(members)
    if not tables:
        raise InputError(
            f"{path.name} holds no table or vector file, but: {listing(members) or 'nothing'}. "
            "Name the records first, then the layers."
        )
    if len(tables) > 1:
        if sheet is None:
            fix = f"Choose with {spelled('sheet')}."
            raise InputError(f"{path.name} holds several tables: {listing(tables)}. {fix}")
        return find_name(sheet, tables, "table", path.name), None
    if len(members) > 1:
        notes.append(Note("zip-member", f"The records were taken from {tables[0]} in {path.name}."))
    return tables[0], sheet


def _filled_rows(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for cells in batches:
        cells.index += 1
        is_filled = (cells != "").any(axis=1)
        if is_filled.any():
            yield cells if is_filled.all() else cells[is_filled]


def _under_header(
    batches: Iterator[pd.DataFrame], path: Path, is_header: IsHeader, notes: list[Note]
) -> pd.DataFrame:
    cells = next(batches, None)
    if cells is None:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    opening = cells.head(OPENING_LINES).to_numpy().tolist()
    start = header_row(opening, is_header)
    names = [name.strip().strip('"') for name in opening[start]]
    if start:
        text = f"The table in {path.name} starts on row {cells.index[start]}."
        notes.append(Note("first-row", text))
    if not is_header(names) and sum(map(looks_numeric, names)) >= 2:
        text = f"{path.name} has no header, so its columns are column1, column2 and so on."
        notes.append(Note("no-header", text))
        names = [""] * len(names)
    else:
        start += 1
    body = _joined(chain([cells.iloc[start:]], batches))
    kept = [place for place, name in enumerate(names) if name or (body[place] != "").any()]
    body = pd.DataFrame({place: body[place] for place in kept}, copy=False)
    body.columns = [names[place] or f"column{place + 1}" for place in kept]
    body.attrs[SEPARATOR] = cells.attrs.get(SEPARATOR)
    return body


def _joined(batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table. A download says the same few things a million times, so that is kept once."""
    lines, pieces = [], []
    for cells in batches:
        lines.append(cells.index)
        pieces.append([_packed(column) for _, column in cells.items()])
    waiting = list(zip(*pieces, strict=True))[::-1]
    del pieces  # so that each column's pieces are freed as soon as it is whole
    columns = {place: _whole(waiting.pop()) for place in range(len(waiting))}
    return pd.DataFrame(columns, copy=False).set_axis(lines[0].append(lines[1:]))


def _packed(column: pd.Series) -> pyarrow.Array:
    text = pyarrow.chunked_array([pyarrow.array(column, pyarrow.large_string())]).combine_chunks()
    coded = text.dictionary_encode()
    if len(coded.dictionary) > min(FEW_VALUES, len(text) / 2):
        # Among the batches' short-lived arrays, it would keep their memory from being given back.
        return pyarrow.concat_arrays([text], pyarrow.system_memory_pool())
    code = pyarrow.int8() if len(coded.dictionary) < 128 else pyarrow.int16()
    return coded.cast(pyarrow.dictionary(code, text.type))


def _whole(pieces: tuple[pyarrow.Array, ...]) -> pd.Series:
    text = pyarrow.large_string()
    coded = pyarrow.dictionary(pyarrow.int32(), text)
    if sum(map(len, pieces)) > FEW_VALUES and pieces[0].type != text:
        column = pyarrow.chunked_array([one.dictionary_encode().cast(coded) for one in pieces])
        column = column.unify_dictionaries()
        if len(column.chunk(0).dictionary) <= FEW_VALUES:
            return column.to_pandas()
    return pyarrow.chunked_array([piece.cast(text) for piece in pieces]).to_pandas()
