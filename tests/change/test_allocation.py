import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from likelymap.change.allocation import allocate
from likelymap.change.memory import check_room
from likelymap.change.patches import Patches, estimate_patches
from likelymap.errors import InputError

BOX = np.ones((3, 3))


def patches(share=0.0, mean=1.0, variance=0.0, isometry=1.0, transitions=((1, 2),)):
    keys = pd.DataFrame(transitions, columns=["from", "to"])
    shape = keys.assign(mean_size=mean, size_variance=variance, isometry=isometry)
    return Patches(keys.assign(share=share), shape, shape)


def step(before, probability, demand, settings, **options):
    probability = np.broadcast_to(np.float32(probability), before.shape)
    return allocate(before, {(1, 2): probability}, {(1, 2): demand}, settings, 1.0, **options)


def forest(*shape):
    return np.ones(shape, np.float32)


def test_demands_are_met_exactly_and_no_cell_changes_twice():
    random = np.random.default_rng(0)
    before = random.integers(1, 4, (12, 15)).repeat(5, 0).repeat(5, 1).astype(np.float32)
    before[:4] = np.nan
    demands = {(1, 2): 500, (1, 3): 400, (2, 3): 700, (3, 1): 0, (2, 9): 30}
    chances = {key: random.random(before.shape, np.float32) for key in demands}
    settings = patches(0.5, 6, 30, 1.5, list(demands))
    first, again, other = (
        allocate(before, chances, demands, settings, 1, seed=seed) for seed in (1, 1, 2)
    )
    for (start, end), demand in demands.items():
        assert np.sum((before == start) & (first.classes == end)) == demand
    assert np.sum(before[4:] != first.classes[4:]) == sum(demands.values())
    assert np.isnan(first.classes[:4]).all()
    assert not first.table["remainder"].any()
    np.testing.assert_array_equal(first.classes, again.classes)
    assert np.any(first.classes[4:] != other.classes[4:])


def test_what_cannot_be_placed_is_returned():
    probability = np.random.default_rng(0).choice([0, np.nan, 0.2], (30, 30))
    result = step(forest(30, 30), probability, 800, patches(0.5, 4, 4))
    np.testing.assert_array_equal(result.classes == 2, probability > 0)
    assert result.table["remainder"].item() == 800 - np.sum(probability > 0)


def test_seeds_follow_probability_and_pruning_keeps_the_best():
    probability = np.repeat([0.1, 0.3], 300)
    free = step(forest(600, 600), probability, 2000, patches(), prune_factor=np.inf).classes == 2
    assert free[:, 300:].sum() / 2000 == pytest.approx(0.75, abs=0.03)
    pruned = step(forest(600, 600), probability, 2000, patches()).classes == 2
    assert not pruned[:, :300].any()
    assert pruned[:300].sum() / 2000 == pytest.approx(0.5, abs=0.04)  # ties favour no side


def test_the_expander_weighs_cells_by_their_neighbours():
    before = forest(10, 9000)
    before[0] = before[5, 1::3] = 2  # three neighbours along the edge, and one around each dot
    changed = step(before, 0.5, 1500, patches(1), prune_factor=np.inf).classes != before
    assert not changed[[2, 3, 7, 8, 9]].any()
    assert changed[1].sum() / 1500 == pytest.approx(3 / (3 + 8 / 3), abs=0.04)


@pytest.mark.parametrize("isometry", [0.6, 1.0, 1.6])
def test_simulated_patches_have_the_sizes_and_shape_asked_for(isometry):
    before = forest(700, 700)
    before[:, :20] = 2
    after = step(before, 0.5, 12_000, patches(0, 15, 60, isometry)).classes
    labels, count = ndimage.label(after != before, BOX)
    sizes = np.bincount(labels.ravel())[1:]
    assert not labels[:, 20].any()
    assert 12_000 / count == pytest.approx(15, rel=0.06)
    assert sizes.var() == pytest.approx(60, rel=0.25)
    found = estimate_patches(before, after, [(1, 2)], 1).patcher
    assert found["isometry"].item() == pytest.approx(isometry, abs=0.15)


def test_patches_are_measured_in_hectares():
    before = forest(8, 8)
    before[:, 0] = 2
    after = before.copy()
    after[0, 1:3] = after[3, 4] = after[4, 5] = after[7, 2:8] = 2
    found = estimate_patches(before, after, [(1, 2), (2, 1)], 0.5)
    assert found.shares["share"].tolist() == [0.2, 0]
    assert found.expander.iloc[0].tolist() == [1, 2, 1, 0, 1]
    assert found.patcher.iloc[0, 2:4].tolist() == [2, 1]
    assert found.patcher.iloc[1].tolist() == [2, 1, 0.5, 0, 1]


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="whole number"):
        step(forest(3, 3), 1, -1, patches())
    with pytest.raises(InputError, match="patch tables"):
        step(forest(3, 3), 1, 1, patches(mean=np.nan))
    with pytest.raises(InputError, match="no probability map"):
        allocate(forest(3, 3), {(1, 2): forest(2, 3)}, {(1, 2): 1}, patches(), 1)
    with pytest.raises(InputError, match="GB of memory"):
        check_room(1 << 31, 1 << 30, "Simulating")
