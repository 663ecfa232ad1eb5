"""Fit, spatial folds, forest map and applicability: 1,000 records, 16 million cells x 10 layers"""

from contextlib import ExitStack
from functools import partial

import numpy as np
import pandas as pd
import rasterio
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import PredefinedSplit

import likelymap as lm
from benchmarks.inputs import simulated_layers, simulated_records
from benchmarks.measuring import best_time, header, map_profile, measured, row


def scripted(records, layers, folder):
    """A careful script with the same forest. It makes four of our six maps, and no report."""
    with ExitStack() as files:
        sources = [files.enter_context(rasterio.open(path)) for path in layers.files]
        records = pd.read_csv(records)
        places, observed = records[["x", "y"]].to_numpy(), records["response"].to_numpy()
        table = np.column_stack([np.concatenate(list(source.sample(places))) for source in sources])
        forest = RandomForestRegressor(200, max_features=1 / 3, min_samples_split=5)
        splits, importance = list(PredefinedSplit(KMeans(5).fit_predict(places)).split()), 0
        for train, test in splits:
            forest.fit(table[train], observed[train])
            importance += permutation_importance(
                forest, table[test], observed[test]
            ).importances_mean
        forest.fit(table, observed)
        factors = importance.clip(0) / table.std(axis=0)
        factors /= pdist(table * factors).mean()
        points, tree = table * factors, KDTree(table * factors)
        held_out = [KDTree(points[train]).query(points[test])[0] for train, test in splits]
        lower, upper = np.quantile(np.concatenate(held_out), [0.25, 0.75])
        profiles = [map_profile(layers.grid, kind) for kind in ["float32"] * 3 + ["uint8"]]
        targets = [
            files.enter_context(rasterio.open(folder / f"{n}.tif", "w", **one))
            for n, one in enumerate(profiles)
        ]
        for window in layers.grid.windows(512, 512):
            cells = np.column_stack([source.read(1, window=window).ravel() for source in sources])
            predicted, index = forest.predict(cells), tree.query(cells * factors)[0]
            inside = index <= upper + 1.5 * (upper - lower)
            for target, values in zip(
                targets,
                (predicted, index, np.where(inside, predicted, np.nan), inside),
                strict=True,
            ):
                target.write(
                    values.reshape(window.height, -1).astype(target.dtypes[0]), 1, window=window
                )


def run(scratch):
    header(
        "Layers",
        "`run`, CPU s",
        "`lm.run`, CPU s",
        "Script, CPU s",
        "Ratio",
        "Peak MB",
    )
    for texture in ("smooth", "rough"):
        folder, records = (
            simulated_layers(scratch / texture, texture, 4000),
            scratch / "records.csv",
        )
        layers = lm.open_layers(folder)
        simulated_records(layers, 1000)[0].to_csv(records, index=False)
        job = [
            "run",
            records,
            folder,
            "--response",
            "response",
            "-o",
            scratch / "out",
            "--overwrite",
        ]
        _, command, peak = measured(*job, "--threads", 1)
        python = best_time(
            partial(
                lm.run, records, folder, scratch / "out", "response", threads=1, overwrite=True
            ),
            1,
        )
        theirs = best_time(partial(scripted, records, layers, scratch), 1)
        row(texture, command, python, theirs, theirs / command, peak)
