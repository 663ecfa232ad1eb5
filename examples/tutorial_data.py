"""Write the made-up data of the tutorials: python examples/tutorial_data.py [FOLDER]

Each tutorial gets a folder. What a real study could never know is in its `truth` folder.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from pyproj import Transformer
from scipy import ndimage

from likelymap.simulation.fields import random_field
from likelymap.simulation.landscape import CELL_SIZE, simulate_landscape
from likelymap.simulation.surveys import clustered_cells

SHAPE = (100, 100)
ISLAND = simulate_landscape(SHAPE, np.random.default_rng(1))
IS_LAND = np.isfinite(ISLAND.cover)
ELEVATION, SLOPE, TEMPERATURE, RAINFALL, GEOLOGY = (
    ISLAND.layers[name] for name in ("elevation", "slope", "temperature", "rainfall", "geology")
)


def write_maps(folder, **maps):
    folder.mkdir(parents=True, exist_ok=True)
    profile = {"crs": ISLAND.grid.crs, "transform": ISLAND.grid.transform, "nodata": np.nan}
    profile |= {"height": SHAPE[0], "width": SHAPE[1], "count": 1, "dtype": "float32"}
    for name, values in maps.items():
        with rasterio.open(folder / f"{name}.tif", "w", **profile) as file:
            file.write(np.where(IS_LAND, values, np.nan).astype(np.float32), 1)


def write_records(path, cells, **columns):
    """In longitude and latitude, as a GPS gives them."""
    x, y = rasterio.transform.xy(ISLAND.grid.transform, *np.divmod(cells, SHAPE[1]))
    lon, lat = Transformer.from_crs(ISLAND.grid.crs, 4326, always_xy=True).transform(x, y)
    pd.DataFrame({"lon": lon, "lat": lat, **columns}).round(5).to_csv(path, index=False)


def draw_cells(density, count, random):
    chances = np.where(IS_LAND, density, 0).astype(float).ravel()
    return random.choice(chances.size, count, replace=False, p=chances / chances.sum())


def metres_to(is_target):
    return ndimage.distance_transform_edt(~is_target, sampling=CELL_SIZE)


def winding_lines(random):
    """Rivers, faults or roads: where a smooth field crosses zero."""
    is_above = random_field(SHAPE, 9, random, smoothness=2) > 0
    return is_above & ndimage.binary_dilation(~is_above)


def species(folder, random):
    """A plant of cool, wet ground, on an island that warms by two degrees."""

    def suitability(temperature):
        return np.exp(-(((temperature - 9.5) / 1.2) ** 2 + ((RAINFALL - 1250) / 250) ** 2) / 2)

    now = suitability(TEMPERATURE)
    write_maps(folder / "today", temperature=TEMPERATURE, rainfall=RAINFALL, slope=SLOPE)
    write_maps(folder / "2070", temperature=TEMPERATURE + 2)
    write_maps(folder / "truth", today=now, future=suitability(TEMPERATURE + 2))
    write_records(folder / "sightings.csv", draw_cells(now, 150, random))


def archaeology(folder, random):
    """Settlements on low ground near water. Where silt has buried them, few are known."""
    to_water = metres_to(winding_lines(random))
    density = np.exp(-to_water / 1200 - ELEVATION / 1500)
    is_buried = ELEVATION < 250
    write_maps(folder / "layers", elevation=ELEVATION, slope=SLOPE, dist_water=to_water)
    write_maps(folder, buried=is_buried)
    write_maps(folder / "truth", density=density)
    cells = draw_cells(density * np.where(is_buried, 0.03, 1), 300, random)
    kinds = ["settlement"] * len(cells) + ["barrow"] * 40
    cells = np.append(cells, draw_cells(ELEVATION**2, 40, random))
    write_records(folder / "sites.csv", cells, type=kinds)


def prospectivity(folder, random):
    """Deposits near faults, mostly in rock unit 3. Two of the layers describe the same faults."""
    faults = winding_lines(random)
    to_fault = metres_to(faults)
    density = np.exp(-to_fault / 500) * np.where(GEOLOGY == 3, 5, 1)
    write_maps(
        folder / "layers",
        dist_fault=to_fault,
        fault_density=ndimage.gaussian_filter(faults.astype(float), 2),
        rock=GEOLOGY,
    )
    write_maps(folder / "truth", density=density)
    write_records(folder / "deposits.csv", draw_cells(density, 80, random))


def soil(folder, random):
    """Carbon follows climate, slope and something that no layer shows. Twelve farms are cored."""
    carbon = 40 + 0.02 * (RAINFALL - 1000) - 3 * (TEMPERATURE - 12) - 0.4 * SLOPE
    carbon += 3 * random_field(SHAPE, 4, random)
    write_maps(folder / "layers", temperature=TEMPERATURE, rainfall=RAINFALL, slope=SLOPE)
    write_maps(folder / "truth", carbon=carbon)
    cells = clustered_cells(IS_LAND, 12, 12, 3, random)
    measured = carbon.ravel()[cells] + random.normal(0, 0.5, len(cells))
    write_records(folder / "cores.csv", cells, carbon=measured.round(1))


def land_change(folder, random):
    """Forest (1) is cleared for farms (2), on gentle ground near roads and other farms."""
    to_road = metres_to(winding_lines(random))
    land = np.ones(SHAPE)
    land.flat[draw_cells(1, 60, random)] = 2
    write_maps(folder / "layers", slope=SLOPE, dist_road=to_road, dist_farm=metres_to(land == 2))
    write_maps(folder, land_2000=land)
    for year in (2010, 2020):
        is_forest = IS_LAND & (land == 1)
        pressure = np.exp(-to_road / 400 - SLOPE / 10 - metres_to(land == 2) / 3000) * is_forest
        land.flat[draw_cells(pressure, round(0.08 * is_forest.sum()), random)] = 2
        write_maps(folder, **{f"land_{year}": land})


if __name__ == "__main__":
    root = Path(sys.argv[1] if len(sys.argv) > 1 else "tutorials")
    for write in (species, archaeology, prospectivity, soil, land_change):
        write(root / write.__name__.replace("_", "-"), np.random.default_rng(0))
