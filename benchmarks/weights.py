"""Weights of evidence in memory (CPU seconds, one core)"""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pyogrio
import rasterio
import shapely

import likelymap as lm
from benchmarks.inputs import DATA
from benchmarks.measuring import best_time, header, row

CLASSES = 20


def run(scratch, side=4000):
    header("Work", "likelymap", "landschaft", "Its / ours")
    random = np.random.default_rng(0)
    classes = random.integers(CLASSES, size=(side, side), dtype=np.uint8)
    events = random.random(classes.shape) < np.linspace(0.001, 0.02, CLASSES)[classes]
    title = f"Weights and posterior, {side} x {side} cells in {CLASSES} classes"
    ours = best_time(lambda: our_posterior(classes, events))
    if find_spec("landschaft"):
        peer = peer_posterior(classes, events)
        # With prior odds of 1 on both sides, the maps must be the same.
        np.testing.assert_allclose(our_posterior(classes, events), peer().ravel(), atol=1e-6)
        theirs = best_time(peer)
        row(title, ours, theirs, theirs / ours)
    else:
        row(title, ours, "not installed", "")
    if (folder := DATA / "prospectivity").is_dir():
        row("Cumulative weights, Cloncurry's dist_breccia", best_time(cumulative(folder)), "", "")


def our_posterior(classes, events):
    table = pd.DataFrame({"rock": pd.Categorical.from_codes(classes.ravel(), range(CLASSES))})
    method = lm.WeightsOfEvidence(textbook=True, prior="even")
    return method.fit(table, events.ravel()).predict_proba(table)[:, 1]


def peer_posterior(classes, events):
    from landschaft import simulate

    before, layers = np.ones_like(classes), {"rock": classes}
    after = before + events

    def work():
        method = simulate.WeightsOfEvidence({"rock": "categorical"}, transitions=[(1, 2)])
        method.fit(before, after, layers, n_threads=1)
        return np.asarray(method.probability(before, layers, n_threads=1))

    return work


def cumulative(folder):
    """Every cell is a row, and each of the layer's 642 values is tried as the cut."""
    with rasterio.open(folder / "dist_breccia.tif") as dataset:
        distances = dataset.read(1, out_dtype="float32")
        points = shapely.from_wkb(pyogrio.raw.read(folder / "deposits.gpkg")[2])
        cells = rasterio.transform.rowcol(dataset.transform, *shapely.get_coordinates(points).T)
    events = np.zeros(distances.shape, bool)
    events[cells] = True
    table = pd.DataFrame({"dist_breccia": distances.ravel()})
    method = lm.WeightsOfEvidence("ascending", textbook=True)
    assert len(method.fit(table, events.ravel()).weights_) == len(np.unique(distances))
    return lambda: method.fit(table, events.ravel())
