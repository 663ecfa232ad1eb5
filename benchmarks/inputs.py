"""Layers and records to measure on."""

from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from affine import Affine

import likelymap as lm
from likelymap.simulation.fields import random_field

DATA = Path(__file__).parents[2] / "shared" / "data"
# Correlation length in cells and Matérn smoothness. Independent layers are the worst case.
TEXTURES = {"smooth": (100, 1.5), "rough": (100, 0.0)}
REAL = {"Bavaria": "archaeology/bavaria", "Chile": "cast/chile/predictors.tif"}


def write_layer(path, values, **options):
    height, width = values.shape
    profile = {"crs": "EPSG:32632", "transform": Affine(30, 0, 400_000, 0, -30, 5_500_000)}
    profile |= {"tiled": True, "nodata": np.nan, "dtype": values.dtype} | options
    with rasterio.open(path, "w", "GTiff", width, height, 1, **profile) as dataset:
        dataset.write(values, 1)


def simulated_layers(folder, texture, size, count=10, **options):
    folder.mkdir(parents=True)
    random = np.random.default_rng(7)
    scale, smoothness = TEXTURES[texture]
    for number in range(count):
        field = random_field((size, size), scale, random, smoothness)
        write_layer(folder / f"layer{number}.tif", field, **options)
    return folder


def layer_sets(scratch, size):
    """Smooth, rough and, where the data are at hand, real layers."""
    for texture in TEXTURES:
        yield texture, lm.open_layers(simulated_layers(scratch / texture, texture, size))
    for name, path in REAL.items():
        if (DATA / path).exists():
            yield name, lm.open_layers(DATA / path)


def simulated_records(layers, count):
    """Random cells, with a noisy response that depends on four layers, and their table."""
    random = np.random.default_rng(11)
    values = layers.read().reshape(len(layers), -1)
    valid = np.flatnonzero(np.isfinite(values).all(axis=0))
    cells = random.choice(valid, count, replace=count > len(valid))
    table = pd.DataFrame(values[:, cells].T, columns=layers.names)
    a, b, c, d = ((table - table.mean()) / table.std()).to_numpy().T[:4]
    response = np.sin(2 * a) + b * c + d / 2 + random.normal(0, 0.3, count)
    x, y = layers.grid.centres(cells)
    return pd.DataFrame({"x": x, "y": y, "response": response}), table
