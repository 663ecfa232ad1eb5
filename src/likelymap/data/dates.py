"""Dates as people type them, where they can be read in only one way."""

import pandas as pd

from likelymap.data.numbers import as_text, looks_numeric

_YEAR, _MONTH = r"(?:1[89]|20)\d\d", r"(?:0[1-9]|1[0-2])"
# These would pass for numbers, which are in another order or have other gaps.
_FORMATS = {
    rf"{_YEAR}{_MONTH}[0-3]\d": "%Y%m%d",
    rf"{_YEAR}{_MONTH}": "%Y%m",
    rf"(?:[1-9]|{_MONTH})\.{_YEAR}": "%m.%Y",
    rf"[0-3]?\d\.(?:[1-9]|{_MONTH})\.{_YEAR}": "%d.%m.%Y",
}


def parse_dates(column: pd.Series) -> pd.Series | None:
    """With NaT for what cannot be read; or None for a column of plain numbers."""
    text = as_text(column)
    filled = pd.Series(text[text != ""].unique(), dtype=str)
    for pattern, form in _FORMATS.items():
        if filled.str.fullmatch(pattern).all():
            return pd.to_datetime(text, format=form, errors="coerce")
    if filled.head(1000).map(looks_numeric).mean() > 0.5:
        return None
    return pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
