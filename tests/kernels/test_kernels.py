"""Every kernel against a plain statement of what it computes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

from likelymap.kernels.nearest import (
    build_tree,
    count_within,
    nearest_distances,
    nearest_rows,
    summed_distances,
)
from likelymap.kernels.trees import BATCH, pack_trees
from likelymap.mapping.histograms import MOST_VALUES, Histogram
from likelymap.methods.foreign_trees import convert_trees
from tests.helpers.rules import garp_rules


@pytest.mark.parametrize("cells", [1, 63, BATCH - 1, BATCH, BATCH + 1, 3 * BATCH + 77])
@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_trees_equal_scikit_learn_to_the_last_bit(kind, cells):
    random = np.random.default_rng(cells)
    table = random.normal(size=(3000, 4)).astype(np.float32)
    table[:, 0] = table[:, 0].round()
    forest = kind(7, random_state=0).fit(table, random.normal(size=len(table)))
    queries = random.normal(size=(cells, 4)).astype(np.float32)
    expected = forest.predict(queries)
    np.testing.assert_array_equal(convert_trees(forest).predict(queries.T)[:, 0], expected)


def test_values_on_and_beside_a_threshold_go_the_same_way():
    random = np.random.default_rng(0)
    table = random.normal(size=(600, 1)).astype(np.float32)
    forest = RandomForestRegressor(5, random_state=0).fit(table, random.normal(size=600))
    cuts = np.concatenate([tree.tree_.threshold for tree in forest]).astype(np.float32)
    queries = np.concatenate([cuts, np.nextafter(cuts, 9), np.nextafter(cuts, -9)])[:, None]
    expected = forest.predict(queries)
    np.testing.assert_array_equal(convert_trees(forest).predict(queries.T)[:, 0], expected)


@pytest.mark.parametrize("classes", [3, 4, 9])
def test_class_probabilities_equal_scikit_learn(classes):
    random = np.random.default_rng(classes)
    table = random.normal(size=(400, 3)).astype(np.float32)
    forest = RandomForestClassifier(6, min_samples_leaf=3, random_state=0)
    forest.fit(table, random.integers(classes, size=400))
    np.testing.assert_allclose(convert_trees(forest).predict(table.T), forest.predict_proba(table))


def test_trees_without_a_split():
    forest = RandomForestRegressor(3).fit([[0], [1]], [4, 4])
    assert convert_trees(forest).predict(np.zeros((1, 5))).tolist() == [[4]] * 5


@pytest.mark.parametrize("children", [[[0, 1]], [[1, 1]], [[1, 99]], [[1, -1]], [[1, 3], [2, 5]]])
def test_links_that_are_not_trees_never_reach_the_kernel(children):
    count = len(children)
    splits = np.zeros(count, int), np.zeros(count, np.float32)
    with pytest.raises(ValueError, match="tree"):
        pack_trees(np.array([0]), np.array(children), *splits, np.zeros((count + 1, 1)))


@pytest.mark.parametrize("count", [1, 2, 64, 65, 129, 700])
@pytest.mark.parametrize("axes", [1, 3, 11])
def test_nearest_and_summed_distances(count, axes):
    random = np.random.default_rng(count * axes)
    points = random.normal(size=(count, axes)).round(1).astype(np.float32)  # many ties
    queries = np.vstack([random.normal(0, 2, (333, axes)).astype(np.float32), points])
    tree, distances = build_tree(points.T), cdist(queries, points)
    np.testing.assert_allclose(nearest_distances(tree, queries.T), distances.min(1), 1e-6)
    np.testing.assert_allclose(summed_distances(tree, queries.T), distances.sum(1), 1e-6)


def test_nearest_skips_its_own_group_and_passes_on_nan():
    random = np.random.default_rng(1)
    points, groups = random.normal(size=(500, 4)).astype(np.float32), random.integers(3, size=500)
    distances = np.where(groups[:, None] == groups, np.inf, cdist(points, points))
    queries = points.copy()
    queries[::7, 2] = distances[::7] = np.nan
    found = nearest_distances(build_tree(points.T), queries.T, (groups, groups))
    np.testing.assert_allclose(found, distances.min(1), 1e-6)


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 257])
def test_nearest_rows_and_counts_within_a_radius(count):
    random = np.random.default_rng(count)
    points, queries = (random.integers(9, size=(size, 2)) * 1.0 for size in (130, count))
    tree, distances = build_tree(points.T), cdist(queries, points)
    nearest = distances[np.arange(count), nearest_rows(tree, queries.T)]
    np.testing.assert_array_equal(nearest, distances.min(1))
    np.testing.assert_array_equal(count_within(tree, queries.T, 2), (distances < 2).sum(1))


def test_histogram_sums_area_by_value():
    histogram = Histogram.of(
        np.array([2, -1, np.nan, 2, 0, -0.0, 5]), np.array([1, 2, 4, 8, 16, 32, 0])
    )
    assert histogram.values.tolist() == [-1, 0, 2]
    assert histogram.areas.tolist() == [2, 48, 9]


def test_histogram_of_many_values_is_coarser_whatever_the_order():
    values = np.random.default_rng(0).normal(500, 100, 300_000)
    whole = Histogram.of(values, np.ones(len(values)))
    parts = [Histogram.of(part, np.ones(len(part))) for part in np.split(np.sort(values), 3)]
    np.testing.assert_array_equal(whole.areas, (parts[2] + parts[0] + parts[1]).areas)
    assert MOST_VALUES / 2 <= len(whole.values) <= MOST_VALUES
    assert np.average(whole.values, weights=whole.areas) == pytest.approx(values.mean(), 1e-4)


ON_GENERIC_CPU = """
import pytest
from tests.helpers.rules import garp_rules
files = ["tests/kernels/test_kernels.py", "tests/kernels/test_plain_kernels.py"]
assert pytest.main([*files, "-k", "not wide_vectors", "-p", "no:cacheprovider"]) == 0
print(ascii(garp_rules()))
"""


def test_kernels_on_a_cpu_without_wide_vectors(tmp_path):
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    result = subprocess.run(
        [sys.executable, "-c", ON_GENERIC_CPU],
        cwd=Path(__file__).parents[2],
        env=os.environ | generic,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.splitlines()[-1] == ascii(garp_rules())
