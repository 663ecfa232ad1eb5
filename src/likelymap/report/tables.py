"""The summary, and CSV files that are safe to open in a spreadsheet."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.numbers import looks_numeric

FORMULA_STARTS = ("=", "+", "-", "@")


def as_plain_data(value: Any) -> Any:
    """With Python's numbers in place of NumPy's, and None for what is undefined."""
    if isinstance(value, dict):
        return {key: as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(as_plain_data, value))
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def write_summary(summary: dict[str, Any], path: Path) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def write_table(table: pd.DataFrame, path: Path) -> None:
    safe = table.copy(deep=False)
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.map(_as_text)
    safe.rename(columns=_as_text).to_csv(path, index=False, lineterminator="\n")


def _as_text(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads it.

    In much of the world it starts a new cell at a semicolon.
    """
    if not isinstance(value, str):
        return value
    text = re.sub(r"\r\n?", "\n", value)  # a lone return is not quoted, and would start a row
    return ";".join(
        f"'{part}" if part.lstrip().startswith(FORMULA_STARTS) and not looks_numeric(part) else part
        for part in text.split(";")
    )
