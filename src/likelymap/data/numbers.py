"""Numbers and angles as people type them."""

import re

import numpy as np
import pandas as pd

from likelymap.errors import InputError

BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "-", "\N{EN DASH}", "\N{EM DASH}", "."}
SEPARATOR = "separator"  # among the ``attrs`` of a table that was read from text
_MINUS_SIGNS = "[\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}]"
# Not NFKC, which would read a footnote mark or a power as one more digit.
_FULL_WIDTH = {ord(sign) + 0xFEE0: sign for sign in "0123456789.,+-"}
_DIGIT_GROUP_GAP = r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))"
_PART = r"(\d+(?:[.,]\d+)?)"
_ANGLE = re.compile(
    rf"([NSEW]?)\s*([+-]?){_PART}(?:[^\w.,]+{_PART})?(?:[^\w.,]+{_PART})?[^\w.,]*([NSEW]?)"
)


def as_text(column: pd.Series) -> pd.Series:
    """Cells without the spaces and quotes round them; empty where there is no value."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object)
    return column.where(column.notna(), "").astype(str).str.strip().str.strip('"')


def distinct_text(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the column's different texts, which in a download are few."""
    if column.dtype == object:  # a GeoJSON's cells can be lists, which cannot be counted
        column = as_text(column)
    positions, distinct = pd.factorize(column, use_na_sentinel=False)
    merged, texts = pd.factorize(as_text(pd.Series(distinct)))
    return merged[positions], texts.tolist()


def is_blank(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return column.isna().to_numpy()
    return as_text(column).str.lower().isin(BLANKS).to_numpy()


def looks_numeric(text: str) -> bool:
    return bool(re.fullmatch(r"[+-]?[\d.,]*\d(e[+-]?\d+)?", text.strip(), re.IGNORECASE))


def decimal_marks(text: pd.Series) -> set[str]:
    """The marks that some value proves to be decimal: 1,5 does, but 1,500 could be either."""
    proven = set()
    for mark, other in (".,", ",."):
        decimal = text.str.fullmatch(rf"[+-]?[\d{other}]*[{mark}]\d+([eE][+-]?\d+)?")
        grouped = text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")
        if (decimal & ~grouped).any():
            proven.add(mark)
        if text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}}){{2,}}").any():
            proven.add(other)
    return proven


def parse_numbers(column: pd.Series, table: pd.DataFrame, doubted: str = ",.") -> np.ndarray:
    """A column's numbers, with NaN for all else.

    The rest of the table settles 1,500 and 1.500. If it cannot, a ``doubted`` mark is refused.
    """
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    if column.dtype == object:  # a GeoJSON's cells can be lists, which cannot be counted
        column = as_text(column)
    positions, distinct = pd.factorize(column, use_na_sentinel=False)
    text = as_text(pd.Series(distinct))
    if not text.str.fullmatch(r"[\d.+eE-]*").all():
        text = text.str.translate(_FULL_WIDTH)
        text = text.str.replace(_MINUS_SIGNS, "-", regex=True).str.lstrip("'")
        text = text.str.replace(re.compile(_DIGIT_GROUP_GAP), "", regex=True)
    marks = _column_marks(text, table, column.name, doubted)
    if len(marks) == 1:
        group = "," if marks == {"."} else "."
        grouped = text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{group}]\d{{3}})+([.,]\d+)?")
        text = text.where(~grouped, text.str.replace(group, ""))
    text = text.str.replace(",", ".")
    is_number = text.str.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?0?\d{1,2})?")
    numbers = text.where(is_number, "nan").to_numpy(object).astype(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)[positions]


def _column_marks(text: pd.Series, table: pd.DataFrame, name: object, doubted: str) -> set[str]:
    """The decimal marks that a column's values prove, or else its table. Doubt is refused."""
    own = decimal_marks(text[text.str.contains(",") | (text.index < 1000)])
    marks = own or decimal_marks(as_text(pd.Series(table.head(200).to_numpy().ravel())))
    separator = table.attrs.get(SEPARATOR)
    # Semicolons go with decimal commas, though pasted coordinates may have points.
    is_continental = separator == ";"
    if "," in doubted and (len(marks) != 1 or (is_continental and not own and marks == {"."})):
        _refuse_either_way(text, name, ",", "comma")
    if "." in doubted and not own and marks != {","} and separator != ",":
        has_hundreds = text.str.fullmatch(r"[+-]?[1-9]\d\d").any()  # as in 640 beside 1.022
        if has_hundreds or (is_continental and not marks):
            _refuse_either_way(text, name, ".", "point")
    return marks


def _refuse_either_way(text: pd.Series, name: object, mark: str, word: str) -> None:
    either = text[text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")]
    if len(either):
        raise InputError(
            f"In the column {name}, '{either.iloc[0]}' could have a decimal {word} or a "
            f"thousands {word}. Save the numbers with decimal points and no thousands marks, "
            "and with commas between the columns."
        )


def parse_coordinates(column: pd.Series, table: pd.DataFrame) -> np.ndarray:
    """Like ``parse_numbers``, but degrees, minutes, seconds and hemispheres are read too."""
    # 50.542 is far likelier degrees, and if it were not, it would lie off the layers.
    numbers = parse_numbers(column, table, doubted=",")
    unread = np.isnan(numbers)
    positions, distinct = pd.factorize(as_text(column[unread]))
    numbers[unread] = np.array([_parse_angle(text) for text in distinct])[positions]
    return numbers


def _parse_angle(text: str) -> float:
    text = re.sub(_MINUS_SIGNS, "-", text.replace("\N{MASCULINE ORDINAL INDICATOR}", "°"))
    match = _ANGLE.fullmatch(text.upper())
    if match is None or (match[1] and match[6]):
        return np.nan
    parts = [(part or "0").replace(",", ".") for part in match.group(3, 4, 5)]
    degrees, minutes, seconds = map(float, parts)
    if degrees > 360 or minutes >= 60 or seconds > 60:
        return np.nan
    is_negative = match[2] == "-" or text.endswith("-") or match[1] + match[6] in ("S", "W")
    angle = degrees + minutes / 60 + seconds / 3600
    return -angle if is_negative else angle
