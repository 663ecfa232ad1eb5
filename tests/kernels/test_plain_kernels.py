"""The kernels other than trees and nearest points, each against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, sparse
from scipy.spatial.distance import cdist

from likelymap.applicability.predictor_space import PredictorSpace
from likelymap.autocorrelation.bands import Bands
from likelymap.kernels import cells, growing, masses, pairs, projecting, shuffling, terms
from likelymap.kernels.drawing import draw_cells
from likelymap.kernels.looking_up import BATCH
from likelymap.kernels.nearby import count_nearest
from likelymap.methods.binning import Bins
from likelymap.methods.garp import genes
from likelymap.methods.garp.rule_lists import RuleLists
from likelymap.methods.garp.scaling import Scaling
from likelymap.methods.lookup import Lookup
from likelymap.methods.schema import Schema


@pytest.fixture
def random():
    return np.random.default_rng(0)


def around(lanes):
    return pytest.mark.parametrize("size", [0, 1, lanes - 1, lanes, lanes + 1, 2 * lanes + 3])


def tied(random, *shape, gaps=0.1):
    values = random.integers(4, size=shape)
    return np.where(random.random(shape) < gaps, np.nan, values).astype(np.float32)


def uniforms(stream, counters):
    """SplitMix64."""
    bits = np.uint64(stream) + counters.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ bits >> 31) >> 11) / 2**53


@around(cells.STRIP)
def test_passes_over_a_window(random, size):
    window = tied(random, 3, 5 * size)
    window[0, ::7], window[1, ::9] = -np.inf, 3e38
    expected = np.where((window == 2) | (np.abs(window) > 1e30), np.nan, window)
    cells.blank_nodata(window.reshape(-1), 2.0)
    assert_array_equal(window, expected)
    cells.count_known(window, known := np.zeros(5 * size, np.uint16))
    assert_array_equal(known, np.isfinite(window).sum(0))

    wanted, places = (known > 1).reshape(5, size), np.empty(5 * size + 1, np.uint32)
    places = places[: cells.list_cells(wanted, 0, size, places)]
    strips = np.nonzero(wanted)[1] // cells.STRIP
    assert_array_equal(places, np.flatnonzero(wanted)[np.argsort(strips, kind="stable")])
    cells.gather(window, places, listed := np.empty((3, len(places)), np.float32))
    assert_array_equal(listed, window[:, places])
    cells.scatter(listed[0], places, band := np.full(5 * size, 9, np.float32))
    assert_array_equal(band, np.where(known > 1, window[0], 9))

    codes = known.astype(np.uint8).reshape(5, size)
    for areas in map(random.random, [(1, 1), (5, 1), (5, size)]):
        cells.sum_by_code(codes, areas, sums := np.zeros(4))
        assert_allclose(sums, [((codes == code) * areas).sum() for code in range(4)])


@around(8)
def test_drawing_and_shuffling(random, size):
    complete, shares = random.random((4, size)) < 0.8, random.uniform(0.1, 1, (4, size))
    places, tickets = np.empty(4 * size, np.int64), np.empty(4 * size)
    count = draw_cells(complete, shares, 7, 50, 3, 0.6, places, tickets)
    expected = uniforms(3, 7 + 50 * np.arange(4)[:, None] + np.arange(size)) / shares
    assert_array_equal(places[:count], np.flatnonzero(complete & (expected < 0.6)))
    assert_array_equal(tickets[:count], expected.ravel()[places[:count]])

    table, columns = random.normal(size=(size, shuffling.LANES)), np.arange(shuffling.LANES)
    expected = table.copy()
    for row in range(1, size):
        other = (uniforms(5, row * len(columns) + columns) * (row + 1)).astype(int), columns
        expected[row], expected[other] = expected[other], expected[row].copy()
    shuffling.shuffle_columns(table, 5)
    assert_array_equal(table, expected)
    weights = sparse.csr_array(tied(random, size, size, gaps=0).astype(float))
    forms = shuffling.quadratic_forms(weights.indptr, weights.indices, weights.data, table)
    assert_allclose(forms, np.diag(table.T @ weights.toarray() @ table))


@around(BATCH)
def test_looking_up(random, size):
    bins = [Bins.at(edges) for edges in ([], [1, 2], np.arange(16) / 4, np.arange(300) / 100)]
    values, labels, lookup = tied(random, 4, size), random.integers(2, size=size), Lookup(bins)
    rows = [
        np.where(np.isnan(layer), len(one), np.digitize(layer, one.edges))
        for one, layer in zip(bins, values, strict=True)
    ]
    for counts, found in zip(lookup.count(values, labels), rows, strict=True):
        assert_array_equal(counts.ravel(), np.bincount(2 * found + labels, minlength=counts.size))
    for outputs in (1, 3, 5):
        tables = [random.random((len(one) + 1, outputs)) for one in bins]
        picked = [table[found] for table, found in zip(tables, rows, strict=True)]
        for ours, plain in (lookup.sum, np.sum), (lookup.product, np.prod), (lookup.least, np.min):
            assert_allclose(ours(values, tables), plain(picked, axis=0))


@around(masses.BATCH)
@pytest.mark.parametrize("is_yager", [False, True])
def test_masses(random, size, is_yager):
    given = random.dirichlet([1, 1, 1], (13, size)).transpose(0, 2, 1).copy()
    given[2, :, ::5] = np.nan
    given[:2, :, 3:4] = np.eye(3)[:2, :, None]  # total conflict
    site, no_site, either = given.transpose(1, 0, 2)
    a, b, u = products = np.nanprod([site + either, no_site + either, either], axis=1)
    agreed = a + b - u
    parts = np.array([a - u, b - u, u + is_yager * (1 - agreed)])
    expected = [*parts / (1 if is_yager else np.where(agreed > 0, agreed, np.nan)), 1 - agreed]
    for kernel, source in (masses.combine_layers, given), (masses.finish_products, products.T):
        kernel(source.copy(), is_yager, results := np.empty((4, size)))
        assert_allclose(results, expected, atol=1e-12)


@around(projecting.LANES)
def test_projecting(random, size):
    values, matrix = tied(random, 2, size), random.normal(size=(4, 3))
    space = PredictorSpace(Schema(["a", "b"], {"b": [7, 8, 9]}), np.array([1.5, 0]), matrix)
    columns = np.vstack([values[0] - 1.5, values[1] == np.arange(3)[:, None]]) + 0 * values[1]
    assert_allclose(space.project(values), matrix.T @ columns, atol=1e-5)


@around(terms.LANES)
def test_summing_terms(random, size):
    values, scales = tied(random, 2, size, gaps=0), np.float32([[1, 0.5, 0, 0.75], [0, 1, -9, 9]])
    a, b = np.clip((values[0] - 1) / 2, 0, 0.75), values[1]
    kinds = np.int32([[kind, kind == terms.CLASS, 1] for kind in range(5)])
    numbers = np.float32([[2, 0, 0], [3, 0, 0], [5, 0.5, -2], [7, 0.5, 0], [11, 2, 0]])
    sums = np.empty(size + -size % terms.LANES, np.float32)
    terms.sum_terms(values, scales, kinds, numbers, sums)
    features = [a, a * b, np.maximum(1 - 2 * a, 0), a >= 0.5, b == 2]
    assert_allclose(sums[:size], numbers[:, 0] @ features)


@around(8)
def test_the_lasso_meets_the_conditions_for_a_minimum(random, size):
    design, slopes, found = (
        random.normal(size=(200, size)),
        random.normal(size=size),
        np.zeros(size),
    )
    curvature = design.T @ design / 200
    terms.descend_lasso(curvature, slopes, np.full(size, 0.5), found)
    pull = -slopes - curvature @ found
    assert_allclose(pull, np.where(found, 0.5 * np.sign(found), pull.clip(-0.5, 0.5)), atol=1e-3)


@pytest.mark.parametrize("size", [4, pairs.TILE - 1, pairs.TILE, pairs.TILE + 1, 100])
def test_pairs(random, size):
    places, values = random.integers(9, size=(size, 2)) * 1.0, random.normal(size=size)
    distances, bands = cdist(places, places), Bands(places, None, [0, 2, 5, 9])
    inside = (np.digitize(distances, [2, 5, 9], True) == np.arange(3)[:, None, None]) * (
        1 - np.eye(size)
    )
    counts, gaps = inside.sum((1, 2)), np.abs(values[:, None] - values)
    for kind, term in enumerate([gaps**2, gaps**0.5, np.outer(values, values)]):
        found = bands.means(values, kind).reindex(range(3), fill_value=0)
        assert_array_equal(found["pairs"], counts / 2)
        assert_allclose(found["mean"] * counts, (inside * term).sum((1, 2)))
        assert_allclose(found["distance"] * counts, (inside * distances).sum((1, 2)))
    assert_array_equal(np.sort(bands.partners()), np.sort(inside.sum(2)))
    assert Bands(places, None, 1, np.inf).edges[-1] == pytest.approx(distances.max())
    table = random.normal(size=(size, pairs.SHUFFLES)).astype(np.float32)
    assert_allclose(
        pairs.sum_shuffled_products(*bands._layout, table[bands._order]),
        (table * (inside @ table)).sum(1) / 2,
        atol=1e-3,
    )


@around(4)
def test_counting_the_nearest_equal_cell(random, size):
    first, second = tied(random, 2, 6, size, gaps=0.5)
    expected, (rows, columns) = np.zeros((3, 10), int), np.indices(first.shape)
    for row, column in np.argwhere(np.isfinite(first)):
        steps = np.abs([rows - row, columns - column])[:, second == first[row, column]]
        for reach in range(3):
            expected[reach, (steps**2).sum(0)[steps.max(0) <= reach].min(initial=9)] += 1
    assert_array_equal(count_nearest(first, second, 2), expected)


@around(8)
@pytest.mark.parametrize("mode", [growing.EXPANDER, growing.PATCHER, growing.ANYWHERE])
def test_seeds_of_patches(random, size, mode):
    before, chances = tied(random, 2, 7, size)
    after = np.where(random.random(before.shape) < 0.1, np.float32(0), before)
    beside = ndimage.correlate((after == 1) * 1, np.ones((3, 3)), mode="constant")
    scores = (chances * [np.minimum(beside, 4) / 4, beside == 0, 1][mode]).ravel()
    free = np.flatnonzero((before == 0).ravel() & (scores > 0))
    found, ground = np.empty(before.size + 1, np.int64), (before, after, chances)
    found = found[: growing.list_candidates(*ground, np.float32(0), np.float32(1), mode, 9, found)]
    growing.draw_turns(found, 9)
    assert_array_equal(found & growing.LOW_HALF, free)
    waits = (found >> 32).astype(np.uint32).view(np.float32)
    assert_allclose(waits, -np.log(1 - uniforms(9, free)) / scores[free], 1e-6)


@pytest.mark.parametrize("size", [1, 7, 8, 9])
def test_a_patch_without_a_limit_fills_all_that_it_can_reach(random, size):
    before, chances = tied(random, 2, 9, size, gaps=0.2) // np.float32([3, 1])[:, None, None]
    before[0, 0], chances[0, 0] = 0, 1
    reached = ndimage.label((before == 0) & (chances > 0), np.ones((3, 3)))[0] == 1
    after, touching = before.copy(), np.zeros(before.shape, np.uint8)
    ground = before, after, chances, np.float32(0), np.float32(5), growing.ANYWHERE, 1
    counts = growing.grow_patches(*ground, np.array([0]), np.array([99]), 1.5, 99, touching)
    assert_array_equal(after, np.where(reached, 5, before))
    places = np.argwhere(reached)
    assert counts == (len(places), (cdist(places, places, "chebyshev") == 1).sum() / 2)
    assert not touching.any()


@around(64)
def test_matching_rules(random, size):
    a, b = values = tied(random, 2, size, gaps=0) - np.float32([[0], [1]])  # class -1 is unseen
    scaling = Scaling(
        Schema(["a", "b"], {"b": [7, 8, 9]}),
        [Bins.at([1, 2, 3]), Bins.at([0.5, 1.5])],
        [np.arange(0), np.arange(3)],
        np.float32([[0, 2, 1, -1], [0, 2, 1, 0]]),
    )
    rules = np.array(
        [
            [genes.RANGE, 0, 1, 2, 0, 0b101],
            [genes.NEGATED, 0, 0, 2, -1, -1],
            [genes.LOGIT, 0, 0, 3, -1, -1],
        ]
    )
    lists = RuleLists(scaling, np.array([0, 3]), rules, np.tile([1, 0.5, 1, -1, 0, 0], (3, 1)))
    standard = a.clip(0, 2) - 1
    meets = np.array(
        [np.isin(a, [1, 2]) & np.isin(b, [0, 2]), a >= 3, standard - standard**2 > -0.5]
    )
    first = np.select(meets, [1, 2, 3])
    assert_array_equal(lists.sum_first(values, np.array([[1], [2], [3]]))[0], first)
    matched, decided = lists.counts(values, np.ones((1, size), bool))
    assert_array_equal(matched[:, 0], meets.sum(1))
    assert_array_equal(decided[:, 0], np.bincount(first, minlength=4)[1:])
