"""Belief and weights on simulated sites, scattered or clustered"""

import numpy as np
import pandas as pd
import rasterio
from sklearn.metrics import roc_auc_score

import likelymap as lm
from benchmarks.measuring import header, row
from likelymap.simulation.fields import random_field

METHODS = ("belief", "weights")
REPEATS = 30
SIDE = 120
LAYERS = 6
RADIUS = 4  # of a cluster, in cells
# The most sites in each cluster
REGISTERS = {
    "150 scattered": [1] * 150,
    "40 clusters of 8": [8] * 40,
    "10 clusters of 30": [30] * 10,
    "One of 200, and 40 of 4": [200] + [4] * 40,
}


def landscape(path, random):
    """Layers from rough to smooth."""
    values = [random_field((SIDE, SIDE), scale, random) for scale in np.geomspace(3, 30, LAYERS)]
    place = {"crs": "EPSG:32635", "transform": rasterio.Affine(100, 0, 5e5, 0, -100, 4.7e6)}
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, LAYERS, dtype="float32", **place) as file:
        file.write(np.array(values))
    return lm.open_layers(path)


def register(layers, sizes, density, random):
    """Clusters round centres that are drawn in proportion to the density."""
    rows, columns = np.indices((SIDE, SIDE)).reshape(2, -1)
    cells = []
    for size in sizes:
        centre = random.choice(len(rows), p=density / density.sum())
        radius = 0 if size == 1 else max(RADIUS, size**0.5 * 0.6)
        near = np.flatnonzero(np.hypot(rows - rows[centre], columns - columns[centre]) <= radius)
        cells += list(random.choice(near, min(size, len(near)), replace=False))
    x, y = layers.grid.centres(np.unique(cells))
    return pd.DataFrame({"x": x, "y": y})


def trial(path, sizes, random):
    layers = landscape(path, random)
    values = layers.read().reshape(LAYERS, -1).astype(float)
    table = layers.table(values)

    def fitted(density):
        sites = register(layers, sizes, density, random)
        # Validation is not measured here, so it is the cheapest kind.
        options = {"background": 3000, "folds": "random", "fold_count": 2}
        return [lm.fit(sites, layers, method=one, **options).estimator for one in METHODS]

    belief, weights = fitted(np.ones(len(table)))
    believed = np.maximum(*belief.predict_bands(table, ["belief", "doubt"]).values()) > 0.5
    tested = weights.weights_.query("not abnormal")
    figures = [believed.mean(), tested["significant"].mean()]

    density = np.exp(values[1] - values[3])
    observed = np.repeat([1, 0], len(table))
    shares = np.append(density, np.ones(len(table)))
    for method in fitted(density):
        scores = np.tile(method.predict_proba(table)[:, 1], 2)
        figures.append(roc_auc_score(observed, scores, sample_weight=shares))
    return figures


def run(scratch):
    header(
        "Sites",
        "Unrelated layers: area with belief or doubt over 0.5",
        "Significant contrasts",
        "Two layers matter: AUC of belief",
        "Of weights",
    )
    random = np.random.default_rng(1)
    for number, (name, sizes) in enumerate(REGISTERS.items()):
        paths = [scratch / f"{number}_{repeat}.tif" for repeat in range(REPEATS)]
        *false, belief, weights = np.mean([trial(path, sizes, random) for path in paths], axis=0)
        row(name, *(f"{share:.1%}" for share in false), f"{belief:.3f}", f"{weights:.3f}")
