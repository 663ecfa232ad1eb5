"""An island with terrain, climate and geology, and a species that lives on it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affine import Affine
from pyproj import CRS

from likelymap.data.grid import Grid
from likelymap.mapping.output import Output
from likelymap.mapping.writer import create_map
from likelymap.simulation.fields import random_field

CELL_SIZE = 250.0


@dataclass(frozen=True)
class Landscape:
    grid: Grid
    layers: dict[str, np.ndarray]  # NaN at sea
    cover: np.ndarray  # the species' true ground cover, in percent

    def write(self, folder: Path) -> Path:
        """Write the layers as the named bands of one GeoTIFF, and return its path."""
        folder.mkdir(parents=True, exist_ok=True)
        with create_map(folder, Output("layers", list(self.layers)), self.grid) as draft:
            draft.write(np.stack(list(self.layers.values())))
        return folder / "layers.tif"


def simulate_landscape(shape: tuple[int, int], random: np.random.Generator) -> Landscape:
    """The species likes mild, wet, gentle ground on one rock, and something that no layer shows."""
    size = max(shape)

    def field(share: float, smoothness: float) -> np.ndarray:
        return random_field(shape, share * size, random, smoothness)

    down, across = np.meshgrid(*(np.linspace(-1, 1, count) for count in shape), indexing="ij")
    height = 1 - (across**2 + down**2) ** 1.5 + 0.3 * field(0.06, 1.0)
    elevation = 1300 * np.maximum(height, 0) ** 1.5
    slope = np.degrees(np.arctan(np.hypot(*np.gradient(elevation, CELL_SIZE))))
    temperature = 15 - 0.005 * elevation + 1.5 * down + 0.4 * field(0.1, 2.0)
    rainfall = 900 + 0.25 * elevation - 300 * across + 130 * field(0.08, 2.0)
    geology = np.digitize(field(0.05, 1.5), [-0.7, 0.0, 0.7]) + 1
    layers = {
        "elevation": elevation,
        "slope": slope,
        "temperature": temperature,
        "rainfall": rainfall,
        "geology": geology,
        "soil_depth": 80 * np.exp(0.3 * field(0.04, 0.7)),
    }
    niche = np.exp(-(((temperature - 11.5) / 3) ** 2) / 2 - ((rainfall - 1200) / 330) ** 2 / 2)
    cover = 80 * niche * np.exp(-slope / 40) * np.where(geology == 2, 0.7, 1)
    cover *= np.exp(0.12 * field(0.03, 1.0))
    at_sea = np.where(height > 0, 0, np.nan)
    layers = {name: (layer + at_sea).astype(np.float32) for name, layer in layers.items()}
    transform = Affine(CELL_SIZE, 0, 400_000, 0, -CELL_SIZE, 5_000_000)
    grid = Grid(transform, shape[1], shape[0], CRS.from_epsg(32626))
    return Landscape(grid, layers, (np.minimum(cover, 100) + at_sea).astype(np.float32))
