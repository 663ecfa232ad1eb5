"""What a model of land change has to beat: chance, and nearness to the new class alone."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy import ndimage

from likelymap.change.forecast import Forecast
from likelymap.data.grid import Grid


def distance_to(cells: np.ndarray, grid: Grid) -> np.ndarray:
    """In cell heights, to the nearest true cell. With none, all are as far as any can be."""
    _, south, _, north = grid.bounds
    narrowing = np.cos(np.radians((south + north) / 2)) if grid.is_lon_lat else 1
    width = abs(narrowing * grid.transform.a / grid.transform.e)
    if not cells.any():
        return np.full(cells.shape, np.hypot(grid.height, width * grid.width), np.float32)
    return ndimage.distance_transform_edt(~cells, (1, width)).astype(np.float32)


def distance_to_new_class(
    before: np.ndarray, transitions: Iterable[tuple[int, int]], grid: Grid
) -> np.ndarray:
    """From each cell to the nearest class that it may become; NaN if it may become none."""
    distances = np.full_like(before, np.nan)
    transitions = list(transitions)
    for start in {start for start, _ in transitions}:
        targets = np.isin(before, [end for other, end in transitions if other == start])
        np.copyto(distances, distance_to(targets, grid), where=before == start)
    return distances


def baseline(
    before: np.ndarray,
    observed: np.ndarray,
    may_change: np.ndarray,
    quantities: pd.Series,
    random: np.random.Generator,
    cost: Callable[[int], np.ndarray] | None = None,
) -> Forecast:
    """Change as many cells as ``quantities`` gives for each (from, to), largest first.

    They are those that ``may_change`` where the new class's ``cost`` is least. Cells that tie share
    what is left equally, so only the example map depends on ``random``.
    """
    changes, hits = np.zeros((2, before.size), np.float32)
    example = before.copy()
    tickets = random.random(before.size, np.float32)
    for (start, end), count in quantities.sort_values(ascending=False, kind="stable").items():
        cells = np.flatnonzero((before == start) & may_change)
        costs = cost(end).take(cells) if cost else np.zeros(len(cells), np.float32)
        earlier = changes[cells]
        taken = _cheapest(costs, 1 - earlier, count)
        changes[cells] += taken
        hits[cells] += taken * (observed.take(cells) == end)
        example.flat[cells[(earlier <= tickets[cells]) & (tickets[cells] < changes[cells])]] = end
        del costs, earlier, taken  # the next distances need their memory
    return Forecast(changes.reshape(before.shape), hits.reshape(before.shape), quantities, example)


def _cheapest(costs: np.ndarray, free: np.ndarray, count: float) -> np.ndarray:
    """How much of each cell is taken, out of the part that is ``free``, to make up the count."""
    ranks, _ = pd.factorize(costs, sort=True)
    offered = np.bincount(ranks, free)
    used = np.clip(count - (offered.cumsum() - offered), 0, offered)
    return free * np.divide(used, offered, out=np.zeros_like(used), where=offered > 0)[ranks]
