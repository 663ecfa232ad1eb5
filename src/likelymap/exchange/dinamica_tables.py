"""The layout that all of Dinamica EGO's CSV tables share, whatever their columns mean."""

import csv
import math
from pathlib import Path

import pandas as pd

from likelymap.errors import InputError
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
    rows: dict[int, list[str]] = {}
    for line, text in numbered_lines(path):
        try:
            fields = [field.strip() for field in next(csv.reader([text], skipinitialspace=True))]
        except csv.Error as error:
            raise refusal(path, line, f"it is not CSV ({error}). Export it again") from None
        while fields and not fields[-1]:  # Dinamica ends every line with a separator
            fields.pop()
        if fields:
            rows[line] = fields
    if not rows:
        raise InputError(f"{path} is empty. Export the table from Dinamica again.")
    first = min(rows)
    names = rows.pop(first)
    if len(set(names)) < max(2, len(names)) or _is_number(names[0]):
        problem = "start with distinct column names between commas, as in From*, To*, Rate"
        raise refusal(path, first, problem)
    for line, fields in rows.items():
        if len(fields) != len(names):
            problem = f"there are {len(fields)} values for {len(names)} columns"
            advice = "Fill every column, with commas between values and a point for decimals"
            raise refusal(path, line, f"{problem}. {advice}")
    table = pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)
    return table.apply(_typed) if rows else table


def numbered_lines(path: str | Path) -> list[tuple[int, str]]:
    """The lines that are not blank."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise refusal(path, line, "it is not UTF-8 text. Save the file as UTF-8") from None
    return [(line, part.strip()) for line, part in enumerate(text.split("\n"), 1) if part.strip()]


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
