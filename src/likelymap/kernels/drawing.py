"""Random draws of cells that do not depend on how the map is cut into windows."""

import numpy as np

from likelymap.kernels.compiling import inlined, kernel


@inlined
def mixed(stream: int, counter: int) -> float:
    """A uniform number from 0 to 1 that two whole numbers fix (SplitMix64)."""
    bits = np.uint64(stream) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@kernel
def draw_cells(
    complete: np.ndarray,
    shares: np.ndarray,
    first_cell: int,
    grid_width: int,
    stream: int,
    limit: float,
    places: np.ndarray,
    tickets: np.ndarray,
) -> int:
    """List the complete cells whose ticket is below ``limit``, and return how many there are.

    A ticket is a uniform number fixed by the cell's place on the grid, divided by the cell's area
    as a share of the largest. The chance of a ticket below any limit up to 1 is then in
    proportion to area.
    """
    count = 0
    for row in range(complete.shape[0]):
        for column in range(complete.shape[1]):
            uniform = mixed(stream, first_cell + row * grid_width + column)
            if uniform < limit * shares[row, column] and complete[row, column]:
                places[count] = row * complete.shape[1] + column
                tickets[count] = uniform / shares[row, column]
                count += 1
    return count
