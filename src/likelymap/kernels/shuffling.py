"""Permutation tests: many shuffles side by side, a column each."""

import numpy as np

from likelymap.kernels.compiling import kernel
from likelymap.kernels.drawing import mixed
from likelymap.kernels.vectors import broadcast, load, multiply_add, store

LANES = 8


@kernel
def shuffle_columns(table: np.ndarray, stream: int) -> None:
    """Shuffle each column on its own, in place (Fisher and Yates)."""
    width = table.shape[1]
    cells, partners = table.reshape(-1), np.empty(width, np.uint64)
    for row in range(1, len(table)):
        for column in range(width):
            partners[column] = int(mixed(stream, row * width + column) * (row + 1)) * width + column
        for column in range(width):
            own, other = np.uint64(row * width + column), partners[column]
            cells[own], cells[other] = cells[other], cells[own]


@kernel
def quadratic_forms(
    starts: np.ndarray, columns: np.ndarray, weights: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """z'Wz for each column z of a table of points x LANES, with W in compressed rows."""
    total = broadcast(0.0, LANES)
    for row in range(len(table)):
        around = broadcast(0.0, LANES)
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            other = load(table, columns[entry] * LANES, LANES)
            around = multiply_add(broadcast(weights[entry], LANES), other, around)
        total = multiply_add(load(table, row * LANES, LANES), around, total)
    forms = np.empty(LANES)
    store(forms, 0, total)
    return forms
