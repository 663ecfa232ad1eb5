"""The layout that all of Dinamica EGO's CSV tables share, whatever their columns mean."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from likelymap.data.numbers import SEPARATOR, as_text, parse_numbers
from likelymap.data.tables import read_table
from likelymap.decoding import decode
from likelymap.errors import InputError, RowError
from likelymap.report.exports import write_table


def read_dinamica_table(path: str | Path) -> pd.DataFrame:
    """Read any of Dinamica's tables, such as a weights or correlation report.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    DataFrame
        Columns keep the file's names, with the ``*`` that marks a key.

    Examples
    --------
    >>> _ = Path("areas.csv").write_text("Class*, Hectares,\\n1, 2.5,")
    >>> read_dinamica_table("areas.csv").to_dict("records")
    [{'Class*': 1, 'Hectares': 2.5}]
    """
    return numbered_table(path).reset_index(drop=True)


def write_dinamica_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write any table for Dinamica, at full precision.

    Parameters
    ----------
    table : DataFrame
        End each key column's name with ``*``.
    path : str or Path

    Examples
    --------
    >>> write_dinamica_table(pd.DataFrame({"Class*": [1], "Hectares": [2.5]}), "areas.csv")
    >>> Path("areas.csv").read_text().split()
    ['Class*,Hectares', '1,2.5']
    """
    flags = table.select_dtypes(bool).columns
    write_table(table.astype(dict.fromkeys(flags, int)), Path(path))


def numbered_table(path: str | Path) -> pd.DataFrame:
    """A table whose index is each row's line in the file, for messages."""
    if not Path(path).is_file():
        raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
    try:
        table, notes = read_table(Path(path), _names_a_key)
    except RowError as error:
        raise refusal(path, error.row, f"it {error.problem}") from None
    has_no_header = any(note.code == "no-header" for note in notes)
    if has_no_header or table.shape[1] < 2 or table.columns.has_duplicates:
        raise refusal(path, 1, "start with distinct column names, as in From*, To*, Rate")
    cells = pd.DataFrame({name: as_text(column) for name, column in table.items()})
    short = cells.index[cells.iloc[:, -1] == ""]
    if len(short):
        raise refusal(path, short[0], f"there is no {cells.columns[-1]}. Fill every column")
    if table.attrs.get(SEPARATOR) not in (None, ","):
        cells.attrs = table.attrs
        cells = cells.assign(**{name: _with_points(name, cells, path) for name in cells})
    return cells.astype(object).apply(_typed) if len(cells) else cells


def _names_a_key(row: Sequence[str]) -> bool:
    """So that a title may stand above the header."""
    return len(row) > 1 and (row[0].endswith("*") or row[0].lower() in ("from", "to", "key"))


def _with_points(name: str, cells: pd.DataFrame, path: str | Path) -> pd.Series:
    """A spreadsheet that saves semicolons also writes decimal commas."""
    try:
        numbers = parse_numbers(cells[name], cells)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return cells[name].where(np.isnan(numbers) | cells[name].str.isdecimal(), numbers.astype(str))


def numbered_lines(path: str | Path) -> list[tuple[int, str]]:
    """The lines that are not blank."""
    try:
        lines = decode(Path(path).read_bytes(), path).split("\n")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return [(line, text.strip()) for line, text in enumerate(lines, 1) if text.strip()]


def refusal(path: str | Path, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}.")


def _typed(column: pd.Series) -> pd.Series:
    if not all(map(_is_number, column)):
        # The apostrophe is what keeps a spreadsheet from running a name as a formula.
        return column.astype(str).str.replace(r"^'(?=[=+\-@])", "", regex=True)
    is_whole = all(text.removeprefix("-").isdecimal() and len(text) < 19 for text in column)
    return column.map(int if is_whole else float)


def _is_number(text: str) -> bool:
    try:
        return not math.isnan(float(text)) and "_" not in text
    except ValueError:
        return False
