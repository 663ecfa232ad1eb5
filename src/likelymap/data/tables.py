"""Any file of records as a table, zipped or not."""

import csv
import warnings
from pathlib import Path

import pandas as pd

from likelymap.data.archives import open_unpacked, unreadable
from likelymap.data.formats import (
    PARQUET_SUFFIXES,
    VECTOR_SUFFIXES,
    WORKBOOK_SUFFIXES,
    choose_member,
    format_of,
    refuse_needless,
)
from likelymap.data.headers import IsHeader
from likelymap.data.text_tables import read_text_table
from likelymap.data.vector_files import read_features
from likelymap.data.workbooks import read_workbook
from likelymap.errors import InputError
from likelymap.notes import Note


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
        if suffix in {".dbf", *VECTOR_SUFFIXES, *PARQUET_SUFFIXES}:
            table = read_features(path, member, notes, sheet, encoding)
            return table.set_axis(range(1, len(table) + 1)), notes
        if suffix in WORKBOOK_SUFFIXES:
            return read_workbook(path, member, is_header, sheet, notes), notes
        with (
            open_unpacked(path, member) as file,
            warnings.catch_warnings(action="error", category=pd.errors.ParserWarning),
        ):
            return read_text_table(file, path, is_header, encoding, notes), notes
    except UnicodeError as error:
        raise unreadable(path, error) from None
    except (OSError, csv.Error) as error:
        raise unreadable(path, error, "Close it in other programs, or save it as CSV.") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(
            f"{path} is not a regular table ({str(error).strip()}). Look there for a stray quote "
            "or separator."
        ) from None
