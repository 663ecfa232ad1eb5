"""Codes for "no data" that nobody declared."""

import numpy as np

# Masked wherever they are far from the real values, even if a first look did not meet them.
NOTORIOUS_CODES = (-9999.0, -32768.0)
COMMON_CODES = (*NOTORIOUS_CODES, -999.0, -32767.0, -99999.0, -999999.0, -(2.0**31))
LARGEST_OF_TYPE = {"uint8": 255.0, "int16": 32767.0, "uint16": 65535.0, "int32": 2.0**31}


def undeclared_codes(values: np.ndarray, storage: str = "") -> list[float]:
    """The well-known codes among the values that lie far from all the others.

    Far means that nothing else comes even halfway to the code: -9999 is a real depth in an ocean
    that also has -6000.
    """
    largest = [LARGEST_OF_TYPE[storage]] if storage in LARGEST_OF_TYPE else []
    is_code = np.isin(values, [*COMMON_CODES, *largest])
    others = values[~is_code]
    found = [float(code) for code in np.unique(values[is_code]) if is_far(code, others)]
    # A mask of 0 and 255 means both of its values.
    return [code for code in found if code != 255 or len(np.unique(others)) > 1]


def is_far(code: float, others: np.ndarray) -> bool:
    return not np.any(others / code > 0.5)
