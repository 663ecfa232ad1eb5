"""Sampling designs."""

import numpy as np

from likelymap.data.layers import Layers
from likelymap.errors import InputError
from likelymap.mapping.survey import CellValues, survey_layers
from likelymap.mapping.workers import Workers

DESIGNS = ("random", "regular", "clustered")
# Places tried for each member of a cluster, since some fall off the study area.
TRIES = 50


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


def random_sample(layers: Layers, count: int, seed: int, workers: Workers) -> CellValues:
    """Distinct cells, with chances in proportion to their area."""
    return survey_layers(layers, np.empty(0, int), [count], seed, workers)[1][0]


def regular_sample(layers: Layers, spacing: float, seed: int, workers: Workers) -> CellValues:
    """A square lattice from a random start, ``spacing`` cells apart."""
    grid = layers.grid
    down, across = np.random.default_rng(seed).random(2)
    rows = np.arange(down * min(spacing, grid.height), grid.height, spacing).astype(int)
    columns = np.arange(across * min(spacing, grid.width), grid.width, spacing).astype(int)
    cells = (rows[:, None] * grid.width + columns).ravel()
    values = survey_layers(layers, cells, [], seed, workers)[0]
    kept = layers.in_study_area(values)
    return CellValues(cells[kept], values[:, kept])


def clustered_sample(
    layers: Layers, count: int, clusters: int, radius: float, seed: int, workers: Workers
) -> tuple[CellValues, np.ndarray]:
    """Random parents, each with others within ``radius`` metres; and each cell's cluster."""
    if not 1 <= clusters <= count or not 0 < radius < np.inf:
        raise InputError(f"Ask for 1 to {count} clusters, and for a radius above 0.")
    grid, earth = layers.grid, layers.earth
    random = np.random.default_rng([seed, 1])
    parents = random_sample(layers, clusters, seed, workers).cells
    sizes = np.bincount(np.arange(count) % len(parents))
    cluster = np.arange(len(parents)).repeat(sizes * TRIES)
    x, y = grid.centres(parents[cluster])
    reach = radius * np.sqrt(random.random(len(x)))
    reach[np.searchsorted(cluster, np.arange(len(parents)))] = 0  # the parents themselves
    angle = 2 * np.pi * random.random(len(x))
    step = abs(grid.transform.a) / 10
    places = earth.positions(x, y)
    metres_per_x = np.linalg.norm(earth.positions(x + step, y) - places, axis=1) / step
    metres_per_y = np.linalg.norm(earth.positions(x, y + step) - places, axis=1) / step
    x = grid.wrap(x + reach * np.cos(angle) / metres_per_x)
    cells = grid.cells_at(x, y + reach * np.sin(angle) / metres_per_y)
    values = survey_layers(layers, cells, [], seed, workers)[0]
    kept = np.flatnonzero(layers.in_study_area(values))
    rank = np.arange(len(kept)) - np.searchsorted(cluster[kept], cluster[kept])
    kept = kept[rank < sizes[cluster[kept]]]
    return CellValues(cells[kept], values[:, kept]), cluster[kept]
