"""Map of a 100-tree forest on 2,000 records, file to file (million cells per CPU second)"""

from contextlib import ExitStack

import numpy as np
import pandas as pd
import rasterio
from sklearn.ensemble import RandomForestRegressor

import likelymap as lm
from benchmarks.inputs import layer_sets, simulated_records
from benchmarks.measuring import best_time, header, map_profile, row, wall_time


def block_loop(forest, layers, path, profile):
    """What a careful scikit-learn user writes, with the same compression."""
    with ExitStack() as files:
        names = dict.fromkeys(layer.origin for layer in layers.layers)
        sources = [files.enter_context(rasterio.open(name)) for name in names]
        target = files.enter_context(rasterio.open(path, "w", **profile))
        for window in layers.grid.windows(512, 512):
            parts = [
                source.read(window=window, masked=True, out_dtype="float32") for source in sources
            ]
            block = np.concatenate([part.filled(np.nan) for part in parts])
            valid = np.isfinite(block).all(axis=0)
            result = np.full(valid.shape, np.nan, np.float32)
            if valid.any():
                rows = np.ascontiguousarray(block[:, valid].T)
                result[valid] = forest.predict(pd.DataFrame(rows, columns=layers.names, copy=False))
            target.write(result, 1, window=window)


def compare(name, layers, scratch):
    records, _ = simulated_records(layers, 2000)
    forest = RandomForestRegressor(100, max_features=1 / 3, random_state=0)
    model = lm.fit(records, layers, "response", method=forest)

    def ours(threads):
        model.map(layers, scratch, outputs=["prediction"], threads=threads, overwrite=True)

    our_time = best_time(lambda: ours(1))
    with rasterio.open(scratch / "prediction.tif") as result:
        profile, predicted = map_profile(layers.grid), result.read(1)
    their_time = best_time(
        lambda: block_loop(model.estimator, layers, scratch / "peer.tif", profile), 1
    )
    with rasterio.open(scratch / "peer.tif") as result:
        np.testing.assert_array_equal(predicted, result.read(1))
    cells = np.isfinite(predicted).sum() / 1e6
    two_threads = wall_time(lambda: ours(1)) / wall_time(lambda: ours(2))
    row(name, cells, cells / our_time, cells / their_time, their_time / our_time, two_threads)


def run(scratch):
    header("Layers", "Million cells", "likelymap", "scikit-learn", "Ratio", "Two threads / one")
    for name, layers in layer_sets(scratch, 2560):
        compare(name, layers, scratch)
