"""Some land-change work needs whole maps in memory. It is refused early if they cannot fit."""

import numpy as np

from likelymap.errors import InputError

MOST_CELLS = (1 << 32) - 1


def check_room(cell_count: int, bytes_per_cell: int, work: str) -> None:
    """Refuse ``work`` ("Simulating", say) if the system will not grant that much memory."""
    advice = "Use coarser cells, or split the area."
    if cell_count > MOST_CELLS:
        raise InputError(f"{work} takes at most {MOST_CELLS:,} cells, not {cell_count:,}. {advice}")
    try:
        np.empty(cell_count * bytes_per_cell, np.uint8)  # never touched, so it costs nothing
    except MemoryError:
        raise InputError(
            f"{work} {cell_count:,} cells needs {cell_count * bytes_per_cell / 1e9:,.1f} GB of "
            f"memory ({bytes_per_cell} bytes a cell), more than this computer has. {advice}"
        ) from None
