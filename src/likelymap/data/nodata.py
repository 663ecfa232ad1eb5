"""Codes for "no data" that nobody declared."""

import numpy as np
from rasterio.windows import Window

from likelymap.notes import Note
from likelymap.spelling import by_interface, spelled

# Masked wherever they are far from the real values, even if a first look did not meet them.
NOTORIOUS_CODES = (-9999.0, -32768.0)
WHOLE_CODES = (-99.0, -999.0, -32767.0, -99999.0, -999999.0, -(2.0**31))
COMMON_CODES = (*NOTORIOUS_CODES, *WHOLE_CODES, -99.9, -99.99, -999.9, -9999.9)
LARGEST_OF_TYPE = {"uint8": 255.0, "int16": 32767.0, "uint16": 65535.0, "int32": 2.0**31}
GLANCE = 256
LARGEST_VALUE = 1e30


def glance_windows(height: int, width: int) -> list[Window]:
    """Five patches to judge a layer by, or all of it if it is small."""
    whole = Window(0, 0, width, height)
    if height * width <= 5 * GLANCE**2:
        return [whole]
    patches = []
    for down, across in ((0, 0), (0.25, 0.75), (0.5, 0.5), (0.75, 0.25), (1, 1)):
        left = int(across * (width - 1)) // GLANCE * GLANCE
        top = int(down * (height - 1)) // GLANCE * GLANCE
        patches.append(Window(left, top, GLANCE, GLANCE // 4).intersection(whole))
    return patches


def judge_glance(
    name: str, glance: np.ndarray, tag: float | None, storage: str
) -> tuple[tuple[float, ...], tuple[Note, ...], np.ndarray]:
    """A layer's codes for no data, notes on those that were guessed, and the real values seen."""
    declared = [] if tag is None else [float(tag)]
    with np.errstate(over="ignore"):
        glance = glance[~np.isin(glance, np.array(declared, np.float32))]
    # Reading blanks these anyway, but resampling has to be told beforehand.
    huge = np.unique(glance[np.abs(glance) >= LARGEST_VALUE])[:2].tolist()
    values = glance[np.abs(glance) < LARGEST_VALUE]
    # The top of an integer type is suspect only in a file that declares no other code.
    guessed = undeclared_codes(values, "" if declared else storage)
    values = values[~np.isin(values, guessed)]
    unmet = [code for code in NOTORIOUS_CODES if not declared and is_far(code, values)]
    notes = tuple(_guess_note(name, code) for code in guessed)
    return tuple(dict.fromkeys([*declared, *guessed, *unmet, *huge])), notes, values


def _guess_note(name: str, code: float) -> Note:
    option = by_interface(f"--nodata {name}=none", spelled("nodata", {name: None}))
    text = f"{name} holds {code:.7g}, far from its other values, which was taken as no data."
    return Note("guessed-nodata", f"{text} If it is a real value, pass {option}.")


def undeclared_codes(values: np.ndarray, storage: str = "") -> list[float]:
    """The well-known codes among the values that lie far from all the others.

    Far means that nothing else comes even halfway to the code: -9999 is a real depth in an ocean
    that also has -6000.
    """
    largest = [LARGEST_OF_TYPE[storage]] if storage in LARGEST_OF_TYPE else []
    is_code = np.isin(values, np.array([*COMMON_CODES, *largest], values.dtype))
    others = values[~is_code]
    found = [float(code) for code in np.unique(values[is_code]) if is_far(code, others)]
    # A mask of 0 and 255 means both of its values.
    return [code for code in found if code != 255 or len(np.unique(others)) > 1]


def codes_in_column(numbers: np.ndarray) -> list[float]:
    """The values in a table's column that stand for no value."""
    usual = numbers[np.abs(numbers) < LARGEST_VALUE]
    rounded = usual.astype(np.float32)  # as -999.9 may have been stored
    codes = usual[np.isin(rounded, undeclared_codes(rounded))]
    return np.union1d(codes, numbers[np.abs(numbers) >= LARGEST_VALUE]).tolist()


def is_far(code: float, others: np.ndarray) -> bool:
    return not np.any(others / code > 0.5)
