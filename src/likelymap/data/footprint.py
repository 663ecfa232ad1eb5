"""A study area as the cells that it covers, in a form small enough for a model file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from pyproj import Transformer
from rasterio.windows import Window

from likelymap.data.earth import Earth, straight_distances
from likelymap.data.grid import Grid, same_crs

# Which cells of a window are outside.
Mask = Callable[[Window], np.ndarray]


@dataclass(frozen=True, eq=False)
class Footprint:
    """Runs of cells, numbered row by row: each starts at an even edge and ends before the next."""

    grid: Grid
    edges: np.ndarray
    polygons_digest: str | None = None  # of those that cut it, to know them again

    def __post_init__(self) -> None:
        edges = self.edges
        are_pairs = edges.ndim == 1 and edges.dtype.kind == "i" and len(edges) % 2 == 0
        cell_count = self.grid.width * self.grid.height
        if not are_pairs or np.any(np.diff(edges, prepend=0, append=cell_count) < 0):
            raise ValueError("the study area's edges are not sound")

    @classmethod
    def of(cls, grid: Grid, strips: Iterable[np.ndarray], digest: str | None) -> Footprint:
        """From which cells are outside, in strips of whole rows from the top down."""
        edges = []
        first_cell = 0
        for outside in strips:
            flips = np.diff(outside.ravel(), prepend=True, append=True)
            edges.append(first_cell + np.flatnonzero(flips))
            first_cell += outside.size
        return cls(grid, np.concatenate(edges), digest)

    def outside(self, grid: Grid, window: Window) -> np.ndarray:
        """Which cells of a window, on any grid, have their centres outside."""
        cells = grid.cells_in(window)
        if not grid.matches(self.grid):
            x, y = grid.centres(cells)
            if not same_crs(grid.crs, self.grid.crs):
                x, y = Transformer.from_crs(grid.crs, self.grid.crs, always_xy=True).transform(x, y)
            if self.grid.is_lon_lat:  # either may count longitudes from anywhere
                west = self.grid.bounds[0]
                x = west + np.nan_to_num(x - west) % 360
            cells = self.grid.cells_at(x, y)
        edges_passed = np.searchsorted(self.edges, cells, "right")
        return (edges_passed % 2 == 0).reshape(window.height, window.width)


def beyond_buffer(earth: Earth, x: np.ndarray, y: np.ndarray, metres: float) -> Mask:
    """It is measured cell by cell, and so is right at the poles and across the antimeridian."""
    from scipy.spatial import KDTree

    points = KDTree(earth.positions(x, y))
    reach = straight_distances(earth, metres)

    def outside(window: Window) -> np.ndarray:
        centres = earth.grid.centres(earth.grid.cells_in(window))
        with np.errstate(invalid="ignore"):  # the corners of a world map lie off the globe
            positions = np.nan_to_num(earth.positions(*centres))
        distances, _ = points.query(positions, distance_upper_bound=reach)
        return np.isinf(distances).reshape(window.height, window.width)

    return outside
