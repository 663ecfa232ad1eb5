"""Polygons as records: one for each cell whose centre lies inside."""

from dataclasses import replace

import numpy as np
import shapely
from pyproj import CRS

from likelymap.data.grid import Grid
from likelymap.data.limits import check_table
from likelymap.data.linking import linked
from likelymap.data.records import Records
from likelymap.notes import Note

MOST_CELLS_PER_POLYGON = 5_000
# How many centres are tried for one polygon, which matters for a long thin one.
MOST_TRIES = 4_000_000


def count_touching(polygons: np.ndarray, crs: CRS | None, grid: Grid) -> int:
    return int(np.sum(shapely.area(_on_grid(polygons, crs, grid)) > 0))


def fill_polygons(records: Records, crs: CRS | None, grid: Grid) -> Records:
    """Polygons in use give way to their cells. Any other row stays as one row, so it is counted."""
    assert records.polygons is not None and records.groups is not None
    shapes = _on_grid(np.where(records.used, records.polygons, np.array(None)), crs, grid)
    areas = shapely.area(shapes) / abs(grid.transform.determinant)
    rows = np.flatnonzero(areas > 0)
    expected = np.minimum(areas[rows], MOST_CELLS_PER_POLYGON).sum()
    check_table(f"{records.name}, as cells of the layers,", int(expected), 1)
    found = [_cells_inside(shapes[row], areas[row], grid) for row in rows]
    cells = [inside for inside, _ in found]

    counts = np.ones(len(records), int)
    counts[rows] = list(map(len, cells))
    source = np.repeat(np.arange(len(records)), counts)
    filled = records.take(source)
    is_cell = np.isin(source, rows)
    filled.x[is_cell], filled.y[is_cell] = grid.centres(np.concatenate([np.empty(0, int), *cells]))
    # Polygons that overlap are one site, or a cell would be tested on what it taught.
    places = grid.cells_at(filled.x, filled.y)
    alone = -1 - np.arange(len(source))
    sites = linked(records.groups[source], np.where(filled.used & (places >= 0), places, alone))
    filled = replace(filled, groups=1 + sites, polygons=None)
    text = f"{len(rows):,} polygons gave {is_cell.sum():,} records, one for each cell."
    filled = filled.note(Note("polygon-cells", text))
    if large := sum(is_thinned for _, is_thinned in found):
        text = f"{large:,} large polygons were thinned to evenly spaced cells"
        limit = f"at most {MOST_CELLS_PER_POLYGON:,} each"
        filled = filled.note(Note("large-polygons", f"{text}, {limit}."))
    return filled


def _on_grid(polygons: np.ndarray, crs: CRS | None, grid: Grid) -> np.ndarray:
    """The part of each polygon that lies on the grid, in the grid's coordinates."""
    # Straight edges bend in another projection, so they need points along them.
    steps = np.nan_to_num(shapely.length(polygons)) / 200
    shapes = shapely.segmentize(polygons, np.where(steps > 0, steps, 1))
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    points = np.column_stack(grid.project(points[:, 0], points[:, 1], crs))
    # PROJ gives infinity for a place that the projection cannot show, which is far off the grid.
    points[np.isin(owners, owners[~np.isfinite(points).all(axis=1)])] = 0
    shapes = shapely.make_valid(shapely.set_coordinates(shapely.force_2d(shapes), points))
    frame = shapely.box(*grid.bounds)
    inside = shapely.intersection(shapes, frame)
    for turn in grid.turns[1:]:
        turned = shapely.transform(shapes, lambda points, turn=turn: np.add(points, (turn, 0)))
        inside = shapely.union(inside, shapely.intersection(turned, frame))
    return inside


def _cells_inside(shape: shapely.Geometry, area: float, grid: Grid) -> tuple[np.ndarray, bool]:
    """At least one cell, and whether some were left out."""
    west, south, east, north = shape.bounds
    corners = grid.cells_at(np.array([west, east]), np.array([north, south]))
    (top, bottom), (left, right) = np.divmod(corners, grid.width)
    frame = (bottom - top + 1) * (right - left + 1)
    step = int(np.ceil(np.sqrt(max(area / MOST_CELLS_PER_POLYGON, frame / MOST_TRIES))))
    rows, columns = np.arange(top, bottom + 1, step), np.arange(left, right + 1, step)
    cells = np.add.outer(rows * grid.width, columns).ravel()
    shapely.prepare(shape)
    cells = cells[shapely.intersects_xy(shape, *grid.centres(cells))]
    if len(cells) == 0:
        return grid.cells_at(*shapely.get_coordinates(shape.point_on_surface()).T), step > 1
    count = min(len(cells), MOST_CELLS_PER_POLYGON)
    return cells[np.arange(count) * len(cells) // count], step > 1 or count < len(cells)
