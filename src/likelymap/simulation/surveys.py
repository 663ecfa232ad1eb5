"""Sampling designs."""

import numpy as np


def clustered_cells(
    valid: np.ndarray, clusters: int, size: int, radius: float, random: np.random.Generator
) -> np.ndarray:
    """Distinct valid cells: up to ``size`` within ``radius`` cells of each random centre."""
    rows, columns = np.nonzero(valid)
    chosen = []
    for centre in random.choice(len(rows), clusters, replace=False):
        near = np.flatnonzero(np.hypot(rows - rows[centre], columns - columns[centre]) <= radius)
        chosen.append(random.choice(near, min(size, len(near)), replace=False))
    picked = np.unique(np.concatenate(chosen))
    return rows[picked] * valid.shape[1] + columns[picked]
