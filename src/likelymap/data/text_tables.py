"""Text tables, split into cells a batch of rows at a time."""

import csv
import io
import statistics
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Literal

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute

from likelymap.data.archives import open_bytes, size_of, unreadable
from likelymap.data.limits import LONGEST_LINE, MOST_ROWS, check_table
from likelymap.data.numbers import SEPARATOR, looks_numeric
from likelymap.errors import InputError, listing
from likelymap.spelling import spelled

# The header and the separator are looked for in this many lines.
OPENING_LINES = 100
SAMPLE_CHARACTERS = 20_000
BATCH_ROWS = 10_000
BATCH_CELLS = 4_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

IsHeader = Callable[[Sequence[str]], bool]


def header_row(rows: list[list[str]], is_header: IsHeader) -> int:
    """The row that names the columns, or else the first one that is about as full as most."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if len(rows[0]) > 1 and all(rows[0][1:]):  # R and pandas give the row names no heading
        filled[0] = len(rows[0])
    usual = max(1, sorted(filled)[len(filled) // 2])
    named = (index for index, row in enumerate(rows) if is_header(row))
    full = (index for index, count in enumerate(filled) if count >= usual)
    return next(chain(named, full), 0)


def find_encoding(sample: bytes, path: Path) -> str:
    text = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS).best()
    if text is None:
        raise InputError(
            f"{path} is not text in {listing(ENCODINGS)}. Save it as CSV in UTF-8, "
            f"or name its encoding with {spelled('encoding')}."
        )
    return text.encoding


def text_batches(
    path: Path, member: str | None, is_header: IsHeader, encoding: str | None
) -> Iterator[pd.DataFrame]:
    """Every row, blank or not, as text. The first batch holds at least the opening lines."""
    with open_bytes(path, member) as file:
        line_count, sample = _measure(file, path, size_of(path, member))
    with open_bytes(path, member) as file:
        try:
            stream = io.TextIOWrapper(file, encoding or find_encoding(sample, path))
        except LookupError as error:
            raise unreadable(path, error) from None
        if stream.read(1) != "\N{BYTE ORDER MARK}":
            stream.seek(0)
        yield from _split(stream, path, is_header, line_count)


def _measure(file: IO[bytes], path: Path, size: int) -> tuple[int, bytes]:
    """How many lines there are at least, and the first block that can tell encodings apart."""
    count = 0
    sample = b""
    while block := file.read(LONGEST_LINE):
        ends = block.count(b"\n") or block.count(b"\r")
        if not ends and len(block) == LONGEST_LINE:
            raise InputError(
                f"{path} has a line of over {LONGEST_LINE >> 20} MB, which is the limit. "
                "Check that it is a table."
            )
        count += ends
        check_table(path, count - 1, 1)
        if sample.isascii():
            sample = block
            # It must end between two characters, in UTF-8 and in UTF-16.
            for _ in range(1000):
                if sample[-1] > 127:
                    sample += file.read(2)
        if not sample.isascii() and count * size / file.tell() < MOST_ROWS / 4:
            break  # far from the limit, so not worth unpacking twice
    return count, sample


def _split(
    stream: IO[str], path: Path, is_header: IsHeader, line_count: int
) -> Iterator[pd.DataFrame]:
    start = stream.tell()
    lines = list(islice(iter(stream.readline, ""), OPENING_LINES))
    filled = [line.strip(" \n") + "\n" for line in lines if line.strip()]
    if not filled:
        return
    separator = _separator(filled)
    is_quoted = separator != "\t" or _quotes_cells(filled, stream)
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    split = partial(csv.reader, delimiter=separator, quoting=quoting, skipinitialspace=True)
    rows = [next(split([line.strip(" \n")]), []) for line in lines]
    header = header_row(rows, is_header)
    widest = max(map(len, rows))
    has_row_names = separator != "," and _has_row_names(lines[header], rows[header:])
    width = len(rows[header]) + 1 if has_row_names else len(rows[header])
    check_table(path, line_count - 1, widest)
    stream.seek(start)
    size = max(2 * OPENING_LINES, min(BATCH_ROWS, BATCH_CELLS // widest))
    if is_quoted:
        batches = _quoted_batches(stream, path, separator, widest + 1, size)
    else:
        batches = _tabbed_batches(stream, width, size)
    done = 0
    for cells in batches:
        cells.index = pd.RangeIndex(done, done + len(cells))
        done += len(cells)
        check_table(path, done - 1, width)
        if has_row_names and header in cells.index:
            cells.loc[header] = ["", *cells.loc[header][:-1]]
        if is_quoted:
            _refuse_swallowed_rows(cells, path, separator, width)
        overlong = (cells.iloc[:, width:] != "").any(axis=1) & (cells.index >= header)
        if overlong.any():
            raise InputError(
                f"Row {overlong.idxmax() + 1} of {path} has more values than there are columns. "
                f"Put quotes round any value that holds '{separator}'."
            )
        cells.attrs[SEPARATOR] = separator
        yield cells.iloc[:, :width]


def _has_row_names(heading: str, rows: list[list[str]]) -> bool:
    """R's write.table gives their column no heading, not even an empty one."""
    body = [row for row in rows[1:] if row and row[-1]]
    is_counted = [row[0] for row in body] == [str(number + 1) for number in range(len(body))]
    return {len(row) for row in body} == {len(rows[0]) + 1} and (is_counted or heading[:1] == '"')


def _quotes_cells(opening: list[str], rest: IO[str]) -> bool:
    """In tab-separated text, quotes count only if they hold a tab or a line break together.

    GBIF's downloads hold stray ones, which would swallow whole rows.
    """
    if opening[0].startswith(('"', "gbifID\t")):
        return opening[0].startswith('"')
    usual = statistics.mode(line.count("\t") for line in opening)
    return any('"' in line and line.count("\t") != usual for line in chain(opening, rest))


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


def _separator(lines: list[str]) -> str:
    import clevercsv  # slow to import, and a job without tables needs none of it

    # Titles stand at the top, so the lower lines say most about the separator.
    lower = "".join(lines[len(lines) // 4 :])
    sample = lower[: lower.rfind("\n", 0, SAMPLE_CHARACTERS) + 1 or SAMPLE_CHARACTERS]
    try:
        dialect = clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|", " "])
    except clevercsv.Error as error:
        raise csv.Error(error) from None
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _quoted_batches(
    stream: IO[str], path: Path, separator: str, width: int, size: int
) -> Iterator[pd.DataFrame]:
    """Callers leave a spare column, as pandas can cut a batch's first row short in silence."""
    try:
        with pd.read_csv(
            stream,
            sep=r"\s+" if separator == " " else separator,
            header=None,
            names=range(width),
            index_col=False,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=size,
            low_memory=False,
        ) as batches:
            while True:
                with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                    cells = next(batches, None)
                if cells is None:
                    return
                yield cells
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(
            f"{path} is not a regular table ({str(error).strip()}). Look there for a stray quote "
            "or separator."
        ) from None


def _tabbed_batches(stream: IO[str], width: int, size: int) -> Iterator[pd.DataFrame]:
    """Without quotes a row is a line and a cell ends at a tab, so no cell need become a Python
    string. A last column holds whatever lies beyond ``width``."""
    compute = pyarrow.compute
    while lines := list(islice(stream, size)):
        text = compute.ascii_rtrim(pyarrow.array(lines, pyarrow.large_string()), "\t\n")
        rows = compute.split_pattern(text, "\t", max_splits=width)
        trimmed = compute.ascii_ltrim(rows.values, " ")
        cells = pyarrow.concat_arrays([trimmed, pyarrow.array([""], text.type)])
        blank = len(cells) - 1
        starts = rows.offsets.to_numpy()
        places = (starts[:-1] + column for column in range(width + 1))
        columns = [cells.take(np.where(at < starts[1:], at, blank)).to_pandas() for at in places]
        yield pd.DataFrame(dict(enumerate(columns)), copy=False)
