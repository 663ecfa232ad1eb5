"""Area of applicability and spatial folds (CPU seconds, one core)"""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import likelymap as lm
from benchmarks.inputs import TEXTURES, simulated_layers, simulated_records
from benchmarks.measuring import best_time, header, row

SIDE = 100_000  # of the area, in metres


def survey(count, layers):
    """Records in 40 clusters. Their layers are independent noise: the worst case for a search."""
    random = np.random.default_rng(0)
    centres = random.uniform(0, SIDE, (40, 2))[random.integers(40, size=count)]
    table = pd.DataFrame(random.normal(size=(count, layers))).add_prefix("layer")
    return centres + random.normal(0, SIDE / 100, (count, 2)), table


def maps(scratch, texture):
    layers = lm.open_layers(simulated_layers(scratch / texture, texture, 500))
    training = simulated_records(layers, 1000)[1]
    cells = layers.table(layers.read().reshape(len(layers), -1))
    area = lm.Applicability().fit(training)
    # SciPy gets its points ready scaled and indexed, and only its search is timed.
    points, queries = (
        ((rows - training.mean()) / training.std()).to_numpy(float) / area.mean_distance_
        for rows in (training, cells)
    )
    tree, found = KDTree(points), {}
    nearest = best_time(lambda: found.update(index=tree.query(queries)[0]), 1)
    within = best_time(
        lambda: found.update(
            density=tree.query_ball_point(queries, area.threshold_, return_length=True)
        ),
        1,
    )
    np.testing.assert_allclose(area.dissimilarity(cells), found["index"], atol=1e-5)
    np.testing.assert_allclose(area.point_density(cells), found["density"], atol=1)
    ours = best_time(lambda: area.dissimilarity(cells))
    work = f"Dissimilarity, 1,000 records x 10 {texture} layers x 250,000 cells"
    row(work, ours, 0.05, nearest, nearest / ours)
    ours = best_time(lambda: (area.dissimilarity(cells), area.point_density(cells)))
    peer = nearest + within
    row("The same with point density", ours, "0.2, and 5x SciPy", peer, peer / ours)


def large_survey():
    """The time, and this process's peak memory in MB (Linux counts it in kB)."""
    places, table = survey(100_000, 20)
    seconds = best_time(lambda: lm.Applicability().fit(table, folds=lm.SpatialFolds(places)), 1)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def run(scratch):
    header("Work", "likelymap", "Target", "SciPy's k-d tree", "Its / ours")
    for texture in TEXTURES:
        maps(scratch, texture)
    table, folds = survey(10_000, 20)[1], np.arange(10_000) % 10
    seconds = best_time(lambda: lm.Applicability().fit(table, folds=folds))
    row("Training statistics, 10,000 x 20", seconds, 0.3, "", "")
    for name, count, target in (("NNDM", 1000, 0.2), ("kNNDM", 2000, 0.3)):
        options = {"n_splits": 10} if name == "kNNDM" else {}
        splitter = lm.SpatialFolds(survey(count, 1)[0], name.lower(), **options)
        row(f"{name}, {count:,} records", best_time(splitter.get_n_splits), target, "", "")
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        seconds, peak = fresh.submit(large_survey).result()
    row("kNNDM and training statistics, 100,000 records x 20", seconds, 60, "", "")
    row("Its peak memory, MB", peak, "1,000", "", "")
