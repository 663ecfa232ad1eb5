"""References on the British National Grid, such as SP 123 456."""

import re

import numpy as np
import pandas as pd

from likelymap.data.numbers import distinct_text

BRITISH_NATIONAL_GRID = 27700
SQUARE_LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"  # five by five, in rows from the north-west
TETRAD_LETTERS = "ABCDEFGHIJKLMNPQRSTUVWXYZ"  # five by five, in columns from the south-west
_REFERENCE = re.compile(r"([HJNOST])([A-HJ-Z])\s*(\d+)(?:[\s,]+(\d+))?\s*([NS][EW]|[A-NP-Z])?")
_UNREAD = (np.nan, np.nan, np.nan)


def parse_grid_references(column: pd.Series) -> np.ndarray:
    """Three rows, in metres: the easting and northing of each square's centre, and its side.

    >>> parse_grid_references(pd.Series(["sp 123 456", "SP14Q"])).T.tolist()
    [[412350.0, 245650.0, 100.0], [417000.0, 241000.0, 2000.0]]
    """
    positions, distinct = distinct_text(column)
    return np.array([_square(text) for text in distinct]).reshape(-1, 3)[positions].T


def is_grid_reference(text: str) -> bool:
    return _square(text) is not _UNREAD


def _square(text: str) -> tuple[float, float, float]:
    match = _REFERENCE.fullmatch(text.strip().upper())
    if match is None:
        return _UNREAD
    major, minor, first, second, part = match.groups("")
    digits = first + second
    count, odd = divmod(len(digits), 2)
    if odd or count > 5 or (second and len(first) != count) or (part and count != 1):
        return _UNREAD
    major_row, major_column = divmod(SQUARE_LETTERS.index(major), 5)
    minor_row, minor_column = divmod(SQUARE_LETTERS.index(minor), 5)
    side = 10 ** (5 - count)
    # The grid starts at the south-west corner of SV.
    east = 100_000 * (5 * (major_column - 2) + minor_column) + side * int(digits[:count])
    north = 100_000 * (19 - 5 * major_row - minor_row) + side * int(digits[count:])
    across = up = 0
    if len(part) == 2:
        side = 5000
        across, up = part[1] == "E", part[0] == "N"
    elif part:
        side = 2000
        across, up = divmod(TETRAD_LETTERS.index(part), 5)
    return east + (across + 0.5) * side, north + (up + 0.5) * side, side
