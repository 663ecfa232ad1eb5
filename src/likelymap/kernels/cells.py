"""Passes over the cells of a window: blank, gather, scatter."""

import numpy as np

from likelymap.kernels.compiling import kernel
from likelymap.kernels.vectors import broadcast, equal, less, load, maximum, select, store

# Cells are gathered down strips this wide, so that a run of them is a compact patch of the map.
STRIP = 32
LANES = 64
# No measurement is this large; nodata codes near the limits of float32 and float64 are.
LARGEST_VALUE = np.float32(1e30)


@kernel
def blank_nodata(values: np.ndarray, code: float) -> None:
    """Set to NaN, in a flat float32 array, the code and whatever is too large to be a value."""
    whole = len(values) - len(values) % LANES
    for start in range(0, whole, LANES):  # most have nothing to blank, and need not be written
        part = load(values, start, LANES)
        sizes = maximum(part, broadcast(np.float32(0), LANES) - part)
        is_data = less(sizes, broadcast(LARGEST_VALUE, LANES)) & ~equal(
            part, broadcast(np.float32(code), LANES)
        )
        if ~is_data:
            store(values, start, select(is_data, part, broadcast(np.float32(np.nan), LANES)))
    for index in range(whole, len(values)):
        value = values[index]
        is_data = (value != np.float32(code)) & (abs(value) < LARGEST_VALUE)
        values[index] = value if is_data else np.float32(np.nan)


@kernel
def count_known(cells: np.ndarray, counts: np.ndarray) -> None:
    """Add to ``counts`` the number of layers that have data at each cell."""
    for layer in range(len(cells)):
        values = cells[layer]
        for cell in range(len(values)):
            counts[cell] += values[cell] == values[cell]


@kernel
def sum_by_code(codes: np.ndarray, areas: np.ndarray, sums: np.ndarray) -> None:
    """Add each cell's area to its code's sum. ``areas`` broadcasts to the codes' shape."""
    for row in range(len(codes)):
        line, sizes, start = codes[row], areas[min(row, len(areas) - 1)], 0
        for column in range(1, len(line) + 1):
            if len(sizes) > 1:
                sums[line[column - 1]] += sizes[column - 1]
            elif column == len(line) or line[column] != line[start]:  # a run of equal cells ends
                sums[line[start]] += (column - start) * sizes[0]
                start = column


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
    is_run, start = np.zeros(len(places), np.bool_), 0  # where a whole vector of neighbours starts
    for index in range(1, len(places)):
        if places[index] != places[index - 1] + 1:
            start = index
        elif index - start == STRIP - 1:
            is_run[start], start = True, index + 1
    for layer in range(len(window)):
        source, target, index = window[layer], cells[layer], 0
        while index < len(places):
            if index + STRIP <= len(places) and is_run[index]:
                store(target, index, load(source, places[index], STRIP))
                index += STRIP
            else:
                target[index] = source[places[index]]
                index += 1


@kernel
def scatter(values: np.ndarray, places: np.ndarray, band: np.ndarray) -> None:
    for index in range(len(places)):
        band[places[index]] = values[index]
