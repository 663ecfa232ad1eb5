"""Text split into cells, which stay text."""

import csv
import io
import statistics
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow

from likelymap.data.limits import (
    LARGEST_ZIP,
    LONGEST_LINE,
    MOST_ROWS,
    check_bytes,
    check_table,
)
from likelymap.data.numbers import SEPARATOR, looks_numeric
from likelymap.decoding import BYTE_ORDER_MARK, guess_encoding, is_binary
from likelymap.errors import InputError

# The header and the separator are looked for in this many lines.
OPENING_LINES = 100
SAMPLE_CHARACTERS = 20_000
BATCH_ROWS = 30_000
BATCH_CELLS = 10_000_000
# For stray separators at the end of a row. With none, pandas can cut a long row short in silence.
SPARE_COLUMNS = 8
TEXT = pyarrow.large_string()
BATCH_CODES = pyarrow.dictionary(pyarrow.int16(), TEXT)
TABLE_CODES = pyarrow.dictionary(pyarrow.int32(), TEXT)


def read_cells(
    file: IO[bytes], size: float, path: Path, encoding: str | None
) -> tuple[pd.DataFrame, list[list[str]]]:
    """Every row, padded to one width; and the opening rows as they were written."""
    line_count, sample = _measure(file, size, path)
    file.seek(0)
    stream = io.TextIOWrapper(file, encoding or guess_encoding(sample))
    lines = [line.strip(f" \n{BYTE_ORDER_MARK}") + "\n" for line in islice(stream, OPENING_LINES)]
    if is_binary("".join(lines)):
        raise InputError(f"{path} is not a kind of table that can be read. Export it as CSV.")
    dialect = _dialect(lines, stream)
    opening = list(csv.reader(lines, **dialect))
    for place, row in enumerate(opening):
        if dialect["delimiter"] != "," and _has_row_names(lines[place], opening[place:]):
            row.insert(0, "")
            break
    width = max(map(len, opening), default=0)
    check_table(path, line_count - 1, width)
    stream.seek(0)
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        cells = _joined(_batches(stream, dialect, width), path)
    if dialect["quoting"] != csv.QUOTE_NONE:
        _refuse_swallowed_rows(cells, path, dialect["delimiter"], width)
    cells.attrs[SEPARATOR] = dialect["delimiter"]
    return cells, opening


def _measure(file: IO[bytes], size: float, path: Path) -> tuple[int, bytes]:
    """How many lines there are at least, and the first block that can tell encodings apart."""
    count, sample = 0, bytearray()
    while block := file.read(LONGEST_LINE):
        ends = block.count(b"\n") or block.count(b"\r")
        if not ends and len(block) == LONGEST_LINE:
            raise InputError(
                f"{path} has a line of over {LONGEST_LINE >> 20} MB, which is the limit. "
                "Check that it is a table."
            )
        count += ends
        check_table(path, count - 1, 1)
        check_bytes(path, file.tell(), LARGEST_ZIP, "Keep only the rows that you need.")
        if sample.isascii():
            sample = bytearray(block)
            # After two ASCII bytes it ends between characters, in both UTF-8 and UTF-16.
            for _ in range(10_000):
                if not sample[-2:].isascii():
                    sample += file.read(2)
        if not sample.isascii() and 0 < count * size / file.tell() < MOST_ROWS / 4:
            break  # far from the limit, so not worth unpacking twice
    return count, bytes(sample)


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


def _has_row_names(heading: str, rows: list[list[str]]) -> bool:
    """R's write.table gives their column no heading, not even an empty one."""
    body = [row for row in rows[1:] if row and row[-1]]
    if not body or {len(row) for row in body} != {len(rows[0]) + 1}:
        return False
    return heading[0] == '"' or [row[0] for row in body] == [str(n + 1) for n in range(len(body))]


def _batches(stream: IO[str], dialect: dict[str, Any], width: int) -> Iterator[pd.DataFrame]:
    return pd.read_csv(
        stream,
        **(dialect | {"delimiter": r"\s+"} if dialect["delimiter"] == " " else dialect),
        names=range(width + SPARE_COLUMNS),
        index_col=False,
        dtype=pd.ArrowDtype(TEXT),  # much the fastest, as no cell becomes a Python string
        na_filter=False,
        skip_blank_lines=False,
        chunksize=min(BATCH_ROWS, BATCH_CELLS // (width + SPARE_COLUMNS)),
        low_memory=False,
    )


def _joined(batches: Iterator[pd.DataFrame], path: Path) -> pd.DataFrame:
    """One table. A download says the same few things a million times, so that is kept once."""
    pieces: dict[int, list[pyarrow.Array]] = defaultdict(list)
    repeating = set()
    for number, cells in enumerate(batches):
        check_table(path, cells.index.stop - 1, cells.shape[1] - SPARE_COLUMNS)
        if number == 0 and len(cells) == BATCH_ROWS:
            repeating = set(cells.columns[cells.nunique() < BATCH_ROWS / 4])
        for place, column in cells.items():
            kind = BATCH_CODES if place in repeating else TEXT
            pieces[place].append(pyarrow.array(column).cast(kind))
    columns = {}
    for place in list(pieces):  # each column's pieces are freed as soon as it is whole
        whole = pyarrow.chunked_array(pieces.pop(place))
        columns[place] = whole.cast(TABLE_CODES if place in repeating else TEXT).to_pandas()
    return pd.DataFrame(columns, copy=False)


def _refuse_swallowed_rows(cells: pd.DataFrame, path: Path, separator: str, width: int) -> None:
    """Two lone quotes, such as ditto marks, make one cell of all the rows between them."""
    for _, column in cells.items():
        for row, text in column[column.str.contains("\n", regex=False)].items():
            parts = text.replace("\n", separator).split(separator)
            if text.count("\n") < 3:  # a short remark may list numbers, but with spaces
                parts = [part for part in parts if not part.startswith(" ")]
            if text.count(separator) >= max(1, width - 1) and sum(map(looks_numeric, parts)) >= 2:
                raise InputError(
                    f'Row {row + 1} of {path} has a lone quote ("), which swallows the rows '
                    "after it. Remove it, and any others."
                )
