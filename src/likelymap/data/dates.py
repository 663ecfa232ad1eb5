"""Dates as people type them, where they can be read in only one way."""

import pandas as pd

from likelymap.data.numbers import distinct_text, looks_numeric
from likelymap.notes import Note

_YEAR, _MONTH = r"(?:1[89]|20)\d\d", r"(?:0[1-9]|1[0-2])"
# These would pass for numbers, which are in another order or have other gaps.
_FORMATS = {
    rf"{_YEAR}{_MONTH}[0-3]\d": "%Y%m%d",
    rf"{_YEAR}{_MONTH}": "%Y%m",
    rf"(?:[1-9]|{_MONTH})\.{_YEAR}": "%m.%Y",
    rf"[0-3]?\d\.(?:[1-9]|{_MONTH})\.{_YEAR}": "%d.%m.%Y",
}
# ISO 8601 lets an end leave out what it shares with its start. But 2007/11 is a month.
_END = r"\s*/\s*(?:\d[\d:TZ .+-]*|P\w+|\.\.)"
_RANGE = (
    rf"^(?:(\d{{4}}-\d\d[\d:TZ .+-]*?|\d{{8}}){_END}"
    r"|(\d{4})\s*/\s*(?:\d{4}(?:-[\d-]+)?|1[3-9]|[2-9]\d))$"
)


def parse_dates(column: pd.Series) -> pd.Series | None:
    """With NaT for what cannot be read; or None for a column of plain numbers.

    >>> parse_dates(pd.Series(["2007-11-13/15", "1990/1991"])).astype(str).tolist()
    ['2007-11-13', '1990-01-01']
    """
    positions, distinct = distinct_text(column)
    given = pd.Series(distinct, dtype=str)
    is_range = given.str.fullmatch(_RANGE)
    text = given.copy()
    text[is_range] = given[is_range].str.partition("/")[0].str.strip() if is_range.any() else ""
    filled = text[text != ""]
    forms = (form for pattern, form in _FORMATS.items() if filled.str.fullmatch(pattern).all())
    form = next(forms, "ISO8601")
    if form == "ISO8601" and filled.head(1000).map(looks_numeric).mean() > 0.5:
        # Old specimens often have only their year.
        is_year, is_date = filled.str.fullmatch(r"\d{4}"), filled.str.match(r"\d{4}-\d\d")
        if not ((is_year | is_date).all() and (is_date.any() or is_range.any())):
            return None
    dates = pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    return dates.iloc[positions].set_axis(column.index)


def range_notes(column: pd.Series) -> list[Note]:
    positions, distinct = distinct_text(column)
    count = pd.Series(distinct, dtype=str).str.fullmatch(_RANGE).to_numpy()[positions].sum()
    text = f"{count:,} dates in {column.name} are ranges, and each was taken at its start."
    return [Note("date-ranges", text)] if count else []
