"""How near each change on one map is to the same change on another."""

import numpy as np

from likelymap.kernels.compiling import kernel


@kernel
def count_nearest(first: np.ndarray, second: np.ndarray, reach: int) -> np.ndarray:
    """Count the cells of ``first`` by the nearest cell of equal value in ``second``. NaN is none.

    Row r is for the square window that reaches r cells each way, and the column is the squared
    distance. The last column counts cells with no match in the window.
    """
    height, width = first.shape
    no_match = 2 * reach * reach + 1
    counts = np.zeros((reach + 1, no_match + 1), np.int64)
    for row in range(height):
        for column in range(width):
            value, nearest = first[row, column], no_match
            if np.isnan(value):
                continue
            for ring in range(reach + 1):
                if ring * ring < nearest:
                    for y in range(max(row - ring, 0), min(row + ring + 1, height)):
                        stride = 1 if abs(y - row) == ring else 2 * ring
                        for x in range(column - ring, column + ring + 1, stride):
                            if 0 <= x < width and second[y, x] == value:
                                nearest = min(nearest, (y - row) ** 2 + (x - column) ** 2)
                counts[ring, nearest] += 1
    return counts
