"""Does the held-out error hold inside the area of applicability? Example 1 of CAST's vignette.

python virtual_species.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio

import likelymap as lm
from likelymap.simulation.landscape import simulate_landscape

CLIMATE = ["elevation", "temperature", "rainfall", "soil_depth"]


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


def compare(survey, layers, folder, **folds):
    """Fit and map, then score the map against the truth."""
    model = lm.fit(survey / "samples.csv", layers, "response", **folds)
    model.map(layers, folder, outputs=["prediction", "dissimilarity", "applicable"], overwrite=True)
    # Each cell's prediction is paired with that same cell's truth. The vignette paired predictions
    # outside the area with the truth inside it.
    squared = (read(folder / "prediction.tif") - read(survey / "response.tif")) ** 2
    inside = (read(folder / "applicable.tif") == 1)[np.isfinite(squared)]
    squared, held_out = squared[np.isfinite(squared)], model.held_out
    return {
        "share inside": inside.mean(),
        "held-out RMSE": np.sqrt(np.mean((held_out["predicted"] - held_out["observed"]) ** 2)),
        "RMSE inside": np.sqrt(squared[inside].mean()),
        "RMSE outside": np.sqrt(squared[~inside].mean()),
    }


def main(folder):
    island = simulate_landscape((120, 150), np.random.default_rng(0))
    layers = lm.open_layers(island.write(folder), use=CLIMATE)
    spread, clustered = folder / "spread", folder / "clustered"
    lm.simulate(layers, spread, count=20, overwrite=True)
    lm.simulate(layers, clustered, design="clustered", count=75, radius=500, overwrite=True)
    random = {"folds": "random", "fold_count": 10}
    by_cluster = {"folds": "group", "group": "cluster", "fold_count": 10}
    cases = {
        "spread, random folds": compare(spread, layers, folder / "1", **random),
        "clustered, random folds": compare(clustered, layers, folder / "2", **random),
        "clustered, cluster folds": compare(clustered, layers, folder / "3", **by_cluster),
    }
    return pd.DataFrame(cases).T


if __name__ == "__main__":
    print(main(Path(sys.argv[1])).round(3).to_string())
