"""Text tables, with every cell kept as text."""

import csv
import statistics
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow

from likelymap.data.headers import OPENING_LINES, IsHeader, filled_rows, find_header, with_names
from likelymap.data.limits import check_table
from likelymap.data.numbers import SEPARATOR, looks_numeric
from likelymap.data.text_streams import is_binary, open_text
from likelymap.decoding import BYTE_ORDER_MARK
from likelymap.errors import InputError, RowError
from likelymap.notes import Note

SAMPLE_CHARACTERS = 20_000
BATCH_ROWS = 10_000
BATCH_CELLS = 4_000_000
# In a table of more lines than this, a column that repeats itself holds each value only once.
LONG_TABLE = 30_000
TEXT = pyarrow.large_string()
BATCH_CODES = pyarrow.dictionary(pyarrow.int16(), TEXT)
TABLE_CODES = pyarrow.dictionary(pyarrow.int32(), TEXT)


def read_text_table(
    file: IO[bytes], path: Path, is_header: IsHeader, encoding: str | None, notes: list[Note]
) -> pd.DataFrame:
    stream, line_count = open_text(file, path, encoding)
    lines = [line.strip(f" \n{BYTE_ORDER_MARK}") + "\n" for line in islice(stream, OPENING_LINES)]
    if is_binary("".join(lines)):
        raise InputError(f"{path} is not a kind of table that can be read. Export it as CSV.")
    dialect = _dialect(lines, stream)
    opening = list(csv.reader(lines, **dialect))
    names, above = find_header(opening, is_header, path, notes)
    if dialect["delimiter"] != "," and _has_row_names(lines[above - 1], names, opening[above:]):
        names = ["", *names]
    widest = max(map(len, opening))
    check_table(path, line_count - 1, widest)
    stream.seek(0)
    batches = (
        _checked(filled_rows(cells, above), len(names), dialect, path)
        for cells in _batches(stream, widest, dialect)
    )
    table = with_names(_joined(batches, line_count > LONG_TABLE), names)
    table.attrs[SEPARATOR] = dialect["delimiter"]
    return table


def _dialect(opening: list[str], rest: IO[str]) -> dict[str, Any]:
    import clevercsv  # slow to import, and a job without tables needs none of it

    lines = [line for line in opening if line.strip()]
    # Titles stand at the top, so the lower lines say most about the separator.
    lower = "".join(lines[len(lines) // 4 :])
    sample = lower[: lower.rfind("\n", 0, SAMPLE_CHARACTERS) + 1 or SAMPLE_CHARACTERS]
    try:
        found = clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|", " "])
    except clevercsv.Error as error:
        raise csv.Error(error) from None
    separator = found.delimiter if found and found.delimiter else ","
    is_quoted = separator != "\t" or _quotes_cells(lines, rest)
    quoting = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    return {"delimiter": separator, "quoting": quoting, "skipinitialspace": True}


def _quotes_cells(opening: list[str], rest: IO[str]) -> bool:
    """In tab-separated text, quotes count only if they hold a tab or a line break together.

    GBIF's downloads hold stray ones, which would swallow whole rows.
    """
    if opening[0].startswith(('"', "gbifID\t")):
        return opening[0].startswith('"')
    usual = statistics.mode(line.count("\t") for line in opening)
    return any('"' in line and line.count("\t") != usual for line in chain(opening, rest))


def _has_row_names(heading: str, names: list[str], rows: list[list[str]]) -> bool:
    """R's write.table gives their column no heading, not even an empty one."""
    body = [row for row in rows if row and row[-1]]
    is_counted = [row[0] for row in body] == [str(number + 1) for number in range(len(body))]
    return {len(row) for row in body} == {len(names) + 1} and (is_counted or heading[:1] == '"')


def _batches(stream: IO[str], width: int, dialect: dict[str, Any]) -> Iterator[pd.DataFrame]:
    if dialect["delimiter"] == " ":
        dialect = dialect | {"delimiter": r"\s+"}
    with pd.read_csv(
        stream,
        **dialect,
        header=None,
        names=range(width + 1),  # one to spare, as pandas can cut a batch's first row short
        index_col=False,
        dtype=pd.ArrowDtype(TEXT),  # much the fastest, as no cell becomes a Python string
        na_filter=False,
        skip_blank_lines=False,
        chunksize=max(2 * OPENING_LINES, min(BATCH_ROWS, BATCH_CELLS // width)),
        low_memory=False,
    ) as batches:
        yield from batches


def _checked(cells: pd.DataFrame, width: int, dialect: dict[str, Any], path: Path) -> pd.DataFrame:
    separator = dialect["delimiter"]
    if dialect["quoting"] != csv.QUOTE_NONE:
        _refuse_swallowed_rows(cells, path, separator, width)
    overlong = cells.index[(cells.iloc[:, width:] != "").any(axis=1)]
    if len(overlong):
        fix = f"Put quotes round any value that holds '{separator}'"
        raise RowError(path, overlong[0], f"has more values than there are columns. {fix}")
    return cells.iloc[:, :width]


def _refuse_swallowed_rows(cells: pd.DataFrame, path: Path, separator: str, width: int) -> None:
    """Two lone quotes, such as ditto marks, make one cell of all the rows between them."""
    for _, column in cells.items():
        for row, text in column[column.str.contains("\n", regex=False)].items():
            parts = text.replace("\n", separator).split(separator)
            if text.count("\n") < 3:  # a short remark may list numbers, but with spaces
                parts = [part for part in parts if not part.startswith(" ")]
            if text.count(separator) >= max(1, width - 1) and sum(map(looks_numeric, parts)) >= 2:
                raise InputError(
                    f'Row {row} of {path} has a lone quote ("), which swallows the rows after it. '
                    "Remove it, and any others."
                )


def _joined(batches: Iterator[pd.DataFrame], is_long: bool) -> pd.DataFrame:
    """One table. A download says the same few things a million times, so that is kept once."""
    first = next(batches)
    repeating = first.columns[first.nunique() < len(first) / 4] if is_long else []
    lines, pieces = [], defaultdict(list)
    for cells in chain([first], batches):
        lines.append(cells.index)
        for place, column in cells.items():
            kind = BATCH_CODES if place in repeating else TEXT
            pieces[place].append(pyarrow.array(column).cast(kind))
    columns = {}
    for place in first:  # each column's pieces are freed as soon as it is whole
        whole = pyarrow.chunked_array(pieces.pop(place))
        columns[place] = whole.cast(TABLE_CODES if place in repeating else TEXT).to_pandas()
    return pd.DataFrame(columns, copy=False).set_axis(lines[0].append(lines[1:]))
