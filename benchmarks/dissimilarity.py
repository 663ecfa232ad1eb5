"""Dissimilarity index, in memory (million cells per CPU second)"""

import faiss
import numpy as np
from pykdtree.kdtree import KDTree

import likelymap as lm
from benchmarks.inputs import layer_sets, simulated_records
from benchmarks.measuring import best_time, header, row

PEER_CELLS = 50_000


def compare(name, layers, count, weighting):
    _, training = simulated_records(layers, count)
    values = layers.read().reshape(len(layers), -1)
    table = layers.table(np.ascontiguousarray(values[:, np.isfinite(values).all(axis=0)]))
    if len(table) < PEER_CELLS:
        return
    weights = 1 / np.arange(1, len(layers) + 1) if weighting == "1/rank" else np.ones(len(layers))
    area = lm.Applicability(dict(zip(layers.names, weights, strict=True))).fit(training)
    ours = len(table) / best_time(lambda: area.dissimilarity(table)) / 1e6

    # The peers get their points ready scaled and indexed, and only their search is timed.
    points, queries = (
        np.ascontiguousarray((rows - training.mean()) / training.std() * weights, np.float32)
        for rows in (training, table[:PEER_CELLS])
    )
    flat, tree = faiss.IndexFlatL2(len(layers)), KDTree(points)
    flat.add(points)
    peers = [
        PEER_CELLS / best_time(lambda search=search: search(queries, 1), 2) / 1e6
        for search in (flat.search, tree.query)
    ]
    exact = tree.query(queries)[0] / area.mean_distance_
    np.testing.assert_allclose(area.dissimilarity(table[:PEER_CELLS]), exact, atol=1e-5)
    row(name, weighting, f"{count:,}", ours, *peers, ours / max(peers))


def run(scratch):
    header("Layers", "Weights", "Records", "likelymap", "faiss flat", "pykdtree", "Ratio")
    for name, layers in layer_sets(scratch, 700):
        for weighting in ("equal", "1/rank"):
            for count in (1000, 10_000):
                compare(name, layers, count, weighting)
