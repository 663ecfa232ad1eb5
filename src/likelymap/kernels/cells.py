"""Passes over the cells of a window: blank, gather, scatter."""

import numpy as np

from likelymap.kernels.compiling import kernel

# Cells are gathered down strips this wide, so that a run of them is a compact patch of the map.
STRIP = 32
# No measurement is this large; nodata codes near the limits of float32 and float64 are.
LARGEST_VALUE = np.float32(1e30)


@kernel
def blank_nodata(values: np.ndarray, code: float) -> None:
    """Set to NaN, in a flat float32 array, the code and whatever is too large to be a value."""
    for index in range(len(values)):
        value = values[index]
        is_data = (value != np.float32(code)) & (abs(value) < LARGEST_VALUE)
        values[index] = value if is_data else np.float32(np.nan)


@kernel
def mark_complete(window: np.ndarray, complete: np.ndarray) -> None:
    """Clear ``complete`` (rows x columns) wherever a layer of the window has no data."""
    for layer in range(window.shape[0]):
        for row in range(window.shape[1]):
            values, flags = window[layer, row], complete[row]
            for column in range(len(values)):
                flags[column] &= values[column] == values[column]


@kernel
def list_cells(wanted: np.ndarray, left: int, right: int, places: np.ndarray) -> int:
    """List the flat places of the wanted cells between two columns, strip by strip."""
    count = 0
    for strip in range(left, right, STRIP):
        for row in range(wanted.shape[0]):
            for column in range(strip, min(strip + STRIP, right)):
                places[np.uint64(count)] = row * wanted.shape[1] + column
                count += wanted[row, np.uint64(column)]
    return count


@kernel
def gather(window: np.ndarray, places: np.ndarray, cells: np.ndarray) -> None:
    """Copy the listed cells of a window (layers x flat cells) into ``cells`` (layers x listed)."""
    for layer in range(len(window)):
        source, target = window[layer], cells[layer]
        for index in range(len(places)):
            target[index] = source[places[index]]


@kernel
def scatter(values: np.ndarray, places: np.ndarray, band: np.ndarray) -> None:
    for index in range(len(places)):
        band[places[index]] = values[index]
