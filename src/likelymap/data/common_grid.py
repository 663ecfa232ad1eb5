"""The one grid that a set of layers is read on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from affine import Affine

from likelymap.data.grid import Grid
from likelymap.data.layer import Layer
from likelymap.data.names import natural_order
from likelymap.errors import InputError
from likelymap.spelling import spelled


def common_grid(layers: Sequence[Layer]) -> Grid:
    """The grid that most layers are on; among equals, the finest."""
    groups: list[list[Layer]] = []
    for layer in sorted(layers, key=lambda each: natural_order(each.name)):
        for group in groups:
            if group[0].grid.matches(layer.grid):
                group.append(layer)
                break
        else:
            groups.append([layer])
    chosen = min(groups, key=lambda group: (-_votes(group), _cell_size(group[0].grid)))
    crs = next((layer.grid.crs for layer in (*chosen, *layers) if layer.grid.crs), None)
    grid = _north_up(replace(chosen[0].grid, crs=crs))
    for group in groups:
        if not overlaps(group[0].grid, grid):
            raise InputError(
                f"The layer {group[0].name} does not overlap {chosen[0].name}. Check that both "
                f"have the right coordinate system, or leave one out with {spelled('use')}. "
                "If they are tiles of one layer, give them names like dem_1 and dem_2."
            )
    return grid


def _votes(layers: Sequence[Layer]) -> int:
    """A direction has one, though it may be read as two components."""
    return sum(layer.component != "eastness" for layer in layers)


def ground_area(grid: Grid) -> float:
    """Roughly, in square metres."""
    return _cell_size(grid) ** 2 / grid.stretch * grid.width * grid.height


def _cell_size(grid: Grid) -> float:
    """Roughly, in metres: only to tell a fine grid from a coarse one."""
    unit = grid.crs.axis_info[0].unit_conversion_factor if grid.crs else 1
    return float(abs(grid.transform.determinant) ** 0.5 * (111_000 if grid.is_lon_lat else unit))


def _north_up(grid: Grid) -> Grid:
    if grid.is_north_up:
        return grid
    step = grid.transform
    west, south, east, north = grid.bounds
    across, down = np.hypot(step.a, step.d), np.hypot(step.b, step.e)
    shape = round((east - west) / across), round((north - south) / down)
    return Grid(Affine(across, 0, west, 0, -down, north), *shape, grid.crs)


def overlaps(other: Grid, grid: Grid) -> bool:
    west, south, east, north = grid.bounds_in(other.crs)
    if not np.isfinite([west, south, east, north]).all() or west > east:
        return True  # no box describes it there, so only reading will tell
    left, bottom, right, top = other.bounds
    meets_in_x = any(left < east + turn and right > west + turn for turn in other.turns)
    return meets_in_x and bottom < north and top > south
