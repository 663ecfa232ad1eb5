"""Codes for "no data" that nobody declared."""

import re
from collections.abc import Mapping

import numpy as np

LARGEST_VALUE = 1e30
# These stay codes even beside one that the user gives.
NOTORIOUS_CODES = (-9999.0, -32768.0)
# The digits of -99, -999.9, 9998, -8888 and so on.
CODE_DIGITS = re.compile(r"9+|99+[78]|999+\d|(\d)\1{3,}")
# MODIS counts its codes down from the top of the type.
TYPE_LIMITS = {"int8": 2**7, "uint8": 2**8, "int16": 2**15, "uint16": 2**16}
WIDE_LIMITS = (2**15, 2**16, 2**31, 2**32)
NEAR_LIMIT = 7
# A value stands apart if the gap to the next is twice as wide as so many more steps together.
NEXT_VALUES = 8
# Any value is a code if so many cells hold it, so many times the others' range away.
REPEATED = 10
VERY_FAR = 5


def fill_codes(
    values: np.ndarray, counts: np.ndarray, storage: str, is_smooth: bool
) -> list[float]:
    """The codes among a layer's lowest and highest different values, which come in order.

    ``is_smooth`` says that it has too many values, or too fine ones, to be classes or years.
    """
    codes = _known_codes(values, storage)
    is_left = ~np.isin(values, codes)
    values, counts = values[is_left], counts[is_left]
    if len(values) <= NEXT_VALUES:
        return codes
    if (
        values[0] == -1
        and values[1] >= 0
        and counts[0] >= REPEATED
        and _stands_apart(-1, values[1:])
    ):
        return [*codes, -1.0]
    for end, others in ((0, values[1:]), (-1, values[:-1])):
        gap = np.abs(others - values[end]).min()
        is_far = gap > VERY_FAR * np.ptp(others) and counts[end] >= REPEATED
        if is_far and (is_smooth or values[end] < 0):
            codes.append(float(values[end]))
    return codes


def codes_in_column(numbers: np.ndarray) -> list[float]:
    """The values in a table's column that stand for no value."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    is_usual = np.abs(distinct) < LARGEST_VALUE
    usual = distinct[is_usual]
    # Among few measurements, one can lie well beyond the rest and happen to be 999.
    codes = [code for code in _known_codes(usual) if not 0 < code < 9990]
    others = usual[~np.isin(usual, codes)]
    return sorted([code for code in codes if is_far(code, others)] + distinct[~is_usual].tolist())


def missing_values(attributes: Mapping[str, object]) -> list[float]:
    """NetCDF's other declared codes, of which GDAL and rioxarray know only the first."""
    said = " ".join(str(attributes.get(key, "")) for key in ("_FillValue", "missing_value"))
    return list(map(float, re.findall(r"(?<![\w.])-?\d+\.?\d*(?:e[-+]?\d+)?", said.lower())))


def is_far(code: float, others: np.ndarray) -> bool:
    """Nothing comes even halfway to it: -9999 is a real depth in an ocean that also has -6000."""
    return code != 0 and not np.any(others / code > 0.5)


def _known_codes(values: np.ndarray, storage: str = "") -> list[float]:
    """Those at either end that look like codes, and lie well away from the rest."""
    start, end = 0, len(values)
    while start < end and values[start] < 0 and _looks_like_code(values[start], storage):
        start += 1
    while start < end and values[end - 1] > 0 and _looks_like_code(values[end - 1], storage):
        end -= 1
    others = values[start:end]
    suspects = np.append(values[:start], values[end:]).tolist()
    if len(others) <= 1:  # a mask of 0 and 255 means both of its values
        suspects = [code for code in suspects if not 0 < code < 2**8]
    return [code for code in suspects if is_far(code, others) or _stands_apart(code, others)]


def _looks_like_code(value: float, storage: str) -> bool:
    size = abs(float(value))
    limits = (*WIDE_LIMITS, TYPE_LIMITS.get(storage, 2**15))
    if any(0 <= limit - size <= NEAR_LIMIT for limit in limits) and size.is_integer():
        return True
    is_power_of_ten = f"{size:.6e}".startswith("1.000000")
    if is_power_of_ten and not -1000 < value < 1e9:
        return True
    digits = f"{size:.7g}".replace(".", "")
    return (value <= -99 or value >= 999) and bool(CODE_DIGITS.fullmatch(digits))


def _stands_apart(code: float, others: np.ndarray) -> bool:
    distances = np.sort(np.abs(others - code))[:NEXT_VALUES]
    return len(distances) == NEXT_VALUES and bool(distances[0] > 2 * np.ptp(distances))
