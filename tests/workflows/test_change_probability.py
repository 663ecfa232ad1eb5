"""The probabilities of a simulation, against closed forms and counted replicates."""

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import likelymap as lm
from likelymap.change.expected_patches import expected_round
from likelymap.kernels.growing import ANYWHERE, EXPANDER
from likelymap.simulation.fields import random_field
from tests.helpers import read_raster, write_raster


def single_cells(probability, demand, mode=ANYWHERE, new=None, prune_factor=np.inf):
    new = np.zeros(probability.shape, np.float32) if new is None else new
    cells = np.flatnonzero(new == 0)
    ground = cells, np.ones(len(cells), np.float32), np.float32(probability).take(cells), new
    taken = np.zeros(new.shape)
    taken.flat[cells] = expected_round(*ground, mode, np.array([1, 0, 1]), demand, prune_factor)
    return taken


def test_single_cells_follow_the_race_of_exponential_waits():
    # With 1 - u for the worse half and 1 - u * u for the better, u = 0.8 takes 560 of 2,000.
    probability = np.tile(np.repeat([0.1, 0.2], 10), (100, 1))
    taken = single_cells(probability, 560)
    np.testing.assert_allclose(taken, np.where(probability > 0.15, 0.36, 0.2), rtol=2e-3)


def test_pruning_keeps_the_best_and_shares_ties():
    probability = np.tile(np.repeat([0.1, 0.2], 10), (100, 1))
    taken = single_cells(probability, 50, prune_factor=10)
    np.testing.assert_allclose(taken, np.where(probability > 0.15, 0.05, 0), rtol=1e-4)


def test_the_expander_takes_no_more_than_the_edge_in_a_round():
    new = np.zeros((5, 8), np.float32)
    new[0] = 1
    taken = single_cells(np.full(new.shape, 0.3), 20, EXPANDER, new)
    np.testing.assert_allclose(taken.sum(axis=1), [0, 8, 0, 0, 0], atol=1e-4)


@pytest.fixture(scope="module")
def frontier(tmp_path_factory):
    """Class 2 spreads into 1 from its edges and up a layer, and class 3 appears down that layer."""
    folder, random = tmp_path_factory.mktemp("frontier"), np.random.default_rng(0)
    height = random_field((70, 70), 8, random)
    before = 1 + (random_field((70, 70), 6, random) > 1)
    steps_away = ndimage.distance_transform_edt(before == 1)
    luck = random.random((2, 70, 70))
    after = np.where(luck[0] < 0.4 * np.exp(height / 2 - steps_away / 3), 2, before)
    after = np.where((after == 1) & (luck[1] < 0.05 * np.exp(-height)), 3, after)
    maps = {"before": before, "after": after, "height": height, "metres": 100 * steps_away}
    paths = [write_raster(folder / f"{name}.tif", np.float32(one)) for name, one in maps.items()]
    return paths[:2], paths[2:]


@pytest.mark.parametrize(("steps", "distances"), [(1, {}), (3, {"metres": 2})])
def test_probabilities_are_the_mean_of_many_replicates(frontier, steps, distances):
    maps, layers = frontier
    model = lm.fit_change(*maps, layers, steps=steps, threads=1)
    ahead = lm.simulate_change(
        model, maps[0], layers, distances=distances, replicates=100, threads=1
    )
    chances, shares = ahead.change_probability, ahead.replicate_share
    assert chances.sum() == pytest.approx(shares.sum(), rel=0.005)
    # They differ from 100 replicates by less than 50 others would.
    variance = np.mean(shares * (1 - shares))
    assert np.mean((chances - shares) ** 2) < variance * (1 / 100 + 1 / 50)
    np.testing.assert_allclose(sum(ahead.class_probability.values()), 1, atol=1e-5)
    for code in (2, 3):
        cells = np.sum(ahead.simulated == code)
        assert ahead.class_probability[code].sum() == pytest.approx(cells, rel=0.005)

    other = lm.simulate_change(model, maps[0], layers, distances=distances, seed=5, threads=1)
    np.testing.assert_array_equal(other.change_probability, chances)


@pytest.mark.parametrize("rates", ["1,2,1", "1,2,0.75\n1,3,0.75", "1,2,0.00001"])
def test_demand_for_all_or_none_gives_certainty(frontier, tmp_path, rates):
    maps, layers = frontier
    (tmp_path / "matrix.csv").write_text(f"From*,To*,Rate\n{rates}\n")
    model = lm.fit_change(*maps, layers, threads=1)
    ahead = lm.simulate_change(model, maps[0], layers, matrix=tmp_path / "matrix.csv", threads=1)
    # Each round's cells are counted in whole numbers.
    assert np.abs(ahead.change_probability - ahead.replicate_share).sum() < 2


def test_plum_island_ranks_as_well_as_a_hundred_replicates(data):
    maps = [data / "plum_island" / f"landuse_{year}.tif" for year in (1985, 1991, 1999)]
    names = "elevation", "slope", "dist_built_1985"
    layers = [data / "plum_island" / f"{name}.tif" for name in names]
    model = lm.fit_change(*maps[:2], layers, transitions="1:2", threads=1)
    ahead = lm.simulate_change(model, maps[1], layers, replicates=100, threads=1)
    start, later = map(read_raster, maps[1:])
    built = later[start == 1] == 2
    worked_out, counted = (
        roc_auc_score(built, values[start == 1])
        for values in (ahead.change_probability, ahead.replicate_share)
    )
    assert worked_out >= counted > 0.6
