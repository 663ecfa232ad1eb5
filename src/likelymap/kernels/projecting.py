"""Cells times a matrix, summed in one fixed order, so that a cell's result never varies."""

import numpy as np

from likelymap.kernels.compiling import kernel
from likelymap.kernels.vectors import broadcast, load, multiply_add, store

LANES = 128
NUMERIC = -2


@kernel
def project(
    cells: np.ndarray,
    layers: np.ndarray,
    classes: np.ndarray,
    centres: np.ndarray,
    matrix: np.ndarray,
    columns: np.ndarray,
    projected: np.ndarray,
) -> None:
    """Row i of the matrix takes layer ``layers[i]``: its value, or whether it is ``classes[i]``.

    Values are centred in float64 first, so float32 is enough for the rest. ``columns`` is room for
    the matrix's rows x LANES.
    """
    count = cells.shape[1]
    tail = np.empty(LANES, np.float32)
    for start in range(0, count, LANES):
        size = min(LANES, count - start)
        for row in range(len(matrix)):
            values, target = cells[layers[row], start : start + size], columns[row]
            centre, wanted = centres[layers[row]], classes[row]
            if wanted == NUMERIC:
                for cell in range(size):
                    target[cell] = values[cell] - centre
            else:
                for cell in range(size):  # the product passes on a NaN
                    target[cell] = (values[cell] == wanted) + 0 * values[cell]
        for axis in range(len(projected)):
            total = broadcast(np.float32(0), LANES)
            for row in range(len(matrix)):
                factor = broadcast(matrix[row, axis], LANES)
                total = multiply_add(load(columns, row * LANES, LANES), factor, total)
            if size == LANES:
                store(projected, axis * count + start, total)
            else:
                store(tail, 0, total)
                for cell in range(size):
                    projected[axis, start + cell] = tail[cell]
