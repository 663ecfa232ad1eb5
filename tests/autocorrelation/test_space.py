"""Space: R's values on the Meuse data, brute force, null models, and the command."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from pyproj import CRS, Geod
from pytest import approx
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import likelymap as lm
from likelymap.data.earth import SPHERE_RADIUS, Earth
from likelymap.data.grid import LON_LAT, Grid
from likelymap.simulation.fields import random_field
from tests.helpers import TRANSFORM, UTM, likelymap, read_raster, read_summary, refusal

tools = lm.autocorrelation
FLAT = Grid(TRANSFORM, 90, 70, CRS(UTM))
GLOBE = Grid(Affine(0.5, 0, 160, 0, -0.5, 70), 90, 70, LON_LAT)


@pytest.fixture(scope="module")
def folder(data):
    return data / "autocorrelation"


@pytest.fixture(scope="module")
def reference(folder):
    return json.loads((folder / "meuse_reference.json").read_text())


@pytest.fixture(scope="module")
def meuse(folder):
    table = pd.read_csv(folder / "meuse_points.csv")
    return table[["x", "y"]].to_numpy(), np.log(table["zinc"]), table


@pytest.mark.parametrize("name", ["knn6", "band400"])
def test_indices_match_spdep(folder, reference, meuse, name):
    places, zinc, table = meuse
    listed = pd.read_csv(folder / "meuse_weights.csv").query("weights == @name")
    weights = sparse.csr_array((listed["w"], (listed["i"], listed["j"])))
    own = (
        tools.nearest_weights(places, 6) if name == "knn6" else tools.distance_weights(places, 400)
    )
    assert abs(own - weights).max() < 1e-12
    for key, test in {
        "moran_randomisation": tools.moran(zinc, weights),
        "moran_normality": tools.moran(zinc, weights, assume_normal=True),
        "geary_randomisation": tools.geary(zinc, weights),
        "geary_normality": tools.geary(zinc, weights, assume_normal=True),
        "moran_of_residuals_on_sqrt_dist": tools.residual_moran(
            zinc, table["dist"] ** 0.5, weights
        ),
    }.items():
        expected = [np.ravel(value)[0] for value in reference["global"][name][key].values()]
        found = [test.statistic, test.expectation, test.variance, test.z, test.p]
        assert found == approx(expected, rel=1e-7, abs=0)
    expected = pd.read_csv(folder / "meuse_local_moran.csv").query("weights == @name")
    local = tools.local_moran(zinc, weights)
    assert local.iloc[:, :5].to_numpy() == approx(expected.iloc[:, 2:].to_numpy())


def test_variograms_match_gstat(folder, reference, meuse):
    places, zinc, table = meuse
    root = table["dist"] ** 0.5
    found = {
        "log_zinc": tools.variogram(places, zinc),
        "log_zinc_cressie": tools.variogram(places, zinc, robust=True),
        "residual_sqrt_dist": tools.variogram(
            places, zinc - np.polyval(np.polyfit(root, zinc, 1), root)
        ),
    }
    for case, expected in pd.read_csv(folder / "meuse_variogram.csv").groupby("case"):
        assert found[case].to_numpy() == approx(expected[["dist", "np", "gamma"]].to_numpy())
    for known in reference["variogram_fits"]:
        name = {"Sph": "spherical", "Exp": "exponential"}[known["model"]]
        model = tools.fit_variogram(found[known["case"]], name)
        expected = [known[key] for key in ("nugget", "partial_sill", "range", "weighted_sse")]
        assert [model.nugget, model.partial_sill, model.scale, model.misfit] == approx(
            expected, 0.01
        )
        assert model.has_sill


@pytest.mark.parametrize("other", ["elev", "dist"])
def test_dutilleul_matches_spatialpack(reference, meuse, other):
    places, zinc, table = meuse
    test, known = tools.dutilleul(places, zinc, table[other]), reference["dutilleul"][other]
    expected = [known[key] for key in ("r", "effective_n", "F", "p", "naive_p")]
    assert [test.r, test.effective_size, test.f, test.p, test.naive_p] == approx(expected, 1e-6, 0)
    assert test.correlograms["pairs"].tolist() == known["class_pairs"]
    assert test.correlograms["moran_second"].tolist() == approx(known["moran_y"])
    found = tools.correlogram(places, zinc, bands=13, cutoff=np.inf)
    assert found["moran"].tolist() == approx(known["moran_x"])


def test_bands_on_the_globe_match_brute_force():
    random = np.random.default_rng(1)
    lon, lat, values = (
        random.uniform(150, 220, 301),
        random.uniform(40, 89, 301),
        random.random(301),
    )
    lon[:3], lat[:3] = lon[3], lat[3]
    first, second = np.triu_indices(301, 1)
    sphere = Geod(a=SPHERE_RADIUS, b=SPHERE_RADIUS)
    distances = sphere.inv(lon[first], lat[first], lon[second], lat[second])[2]
    edges, earth = np.linspace(0, 4e6, 11), tools.earth_under(lon, lat)
    pairs = pd.DataFrame({"distance": distances, "half": (values[first] - values[second]) ** 2 / 2})
    expected = pairs.groupby(pd.cut(distances, edges, include_lowest=True), observed=True)
    found = tools.variogram(earth.positions(lon, lat), values, earth, bands=edges)
    assert found["pairs"].tolist() == expected.size().tolist()
    assert found["semivariance"].tolist() == approx(expected["half"].mean().tolist())
    assert found["distance"].tolist() == approx(expected["distance"].mean().tolist(), rel=1e-4)


def test_permutations_match_enumeration_and_theory():
    values, weights = np.array([1, 1, 0, 1, 0, 0]), np.eye(6, k=1) + np.eye(6, k=-1)
    orders = np.array(list(itertools.permutations(values - 0.5)))
    products = np.einsum("pi,ij,pj->p", orders, weights, orders)
    for index in (tools.moran, tools.geary):
        found = index(values, weights, 20_000).p_permutation
        assert found == approx(np.mean(products >= products[0]), abs=0.012)
    random = np.random.default_rng(2)
    places, values = random.random((300, 2)), random.normal(size=300)
    band = tools.correlogram(places, values, bands=1, permutations=3000, cutoff=0.05).iloc[0]
    test = tools.moran(values, tools.distance_weights(places, 0.05))
    assert band["moran"] == approx(test.statistic)
    expected = test.expectation + np.array([-1.96, 1.96]) * test.variance**0.5
    assert [band["low"], band["high"]] == approx(expected, rel=0.1)


@pytest.mark.parametrize("name", ["spherical", "exponential", "gaussian"])
def test_fields_and_effective_size_follow_the_model(name):
    model, random = tools.VariogramModel(name, 0.2, 0.8, 4), np.random.default_rng(3)
    places = np.indices((30, 30)).reshape(2, -1).T * [1.0, 2.0]
    expected = 900**2 / model.covariance(cdist(places, places)).sum()
    assert tools.effective_size(places, model) == approx(expected, rel=0.01)
    for draw in (
        lambda: tools.gaussian_field((30, 30), model.covariance, random, (1, 2)),
        lambda: tools.field_at(places, model, random).reshape(30, 30),
    ):
        fields = np.array([draw() for _ in range(60)])
        steps = [fields[:, 1:] - fields[:, :-1], fields[:, :, 2:] - fields[:, :, :-2]]
        assert [np.mean(step**2) / 2 for step in steps] == approx(model([1, 4]), rel=0.06)


def test_spectral_surrogates_keep_amplitudes_and_cross_correlation():
    random = np.random.default_rng(4)
    layers = np.array([random_field((40, 51), 2, random) for _ in range(2)], float).cumsum(axis=0)
    found = tools.spectral_surrogate(layers)
    assert np.abs(np.fft.fft2(found)) == approx(np.abs(np.fft.fft2(layers)), abs=1e-6)
    assert np.corrcoef(found.reshape(2, -1)) == approx(np.corrcoef(layers.reshape(2, -1)))
    assert abs(np.corrcoef(found[0].ravel(), layers[0].ravel())[0, 1]) < 0.4


@pytest.mark.parametrize("grid", [FLAT, GLOBE])
def test_surrogates_keep_mask_histogram_and_smoothness(grid):
    layer = np.exp(random_field((70, 90), 4, np.random.default_rng(5), 0.5).astype(float))
    layer[:30, :40] = np.nan
    for found in (
        tools.field_surrogate(layer, grid),
        tools.spectral_surrogate(layer, keep_histogram=True),
    ):
        assert np.array_equal(np.isnan(found), np.isnan(layer))
        assert np.array_equal(np.sort(found, None), np.sort(layer, None), equal_nan=True)
        roughness = [np.nanstd(np.diff(np.log(each), axis=0)) for each in (found, layer)]
        assert roughness[0] == approx(roughness[1], rel=0.35)


@pytest.mark.parametrize("grid", [FLAT, GLOBE])
def test_shifts_stay_on_land_and_keep_clusters(grid):
    random, earth = np.random.default_rng(6), Earth(grid)
    land = random_field((70, 90), 10, random, 2) > 0
    centres = np.divmod(random.choice(np.flatnonzero(land), 10), 90)
    x, y = grid.coordinates(*(np.repeat(axis, 8) + random.random(80) for axis in centres))
    before, kept = pdist(earth.positions(x, y)), []
    is_close = pdist(np.repeat(np.arange(10), 8)[:, None]) == 0
    shifted = tools.shift_points(x, y, land, grid, 40)
    for moved in zip(*shifted, strict=True):
        cells = grid.cells_at(*moved)
        assert cells.min() >= 0 and land.flat[cells].all()
        kept.append(np.isclose(pdist(earth.positions(*moved)), before)[is_close].mean())
    assert np.mean(kept) > 0.9
    assert len(np.unique(grid.cells_at(shifted[0][:, 0], shifted[1][:, 0]))) > 35


def test_command_on_meuse(folder, tmp_path):
    options = "--column zinc --log --neighbours 6 --surrogates 2 --crs EPSG:28992".split()  # noqa: SIM905
    likelymap(
        "autocorrelation", folder / "meuse_points.csv", "-o", tmp_path, *options, "--versus=elev"
    )
    summary = read_summary(tmp_path)
    assert summary["moran"]["statistic"] == approx(0.51996476052)
    assert summary["variogram"]["practical_range"] == approx(897, abs=1)
    assert summary["correlation"]["effective_size"] == approx(43.122564737153)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(summary["files"])


def test_command_on_rasters(site, tmp_path):
    line = "autocorrelation", site.layers / "heat.tif", "--versus", site.layers / "rain.tif"
    for threads in (1, 2):
        options = "--sample", 1000, "--surrogates", 2, "--threads", threads
        likelymap(*line, *options, "-o", tmp_path / str(threads))
    summary = read_summary(tmp_path / "1")
    assert summary == read_summary(tmp_path / "2")
    assert summary["count"] == 1000 and summary["correlation"]["effective_size"] < 200
    found = read_raster(tmp_path / "1" / "surrogates.tif", 2)
    assert np.array_equal(np.sort(found, None), np.sort(site.values["heat"], None), equal_nan=True)
    assert "--column" in refusal("autocorrelation", site.layers, "-o", tmp_path)


def test_faults_in_points_are_named(tmp_path):
    places, file = np.random.default_rng(7).uniform(10, 20, (100, 2)), tmp_path / "points.csv"
    places[:12] = places[0]
    table = pd.DataFrame({"lon": places[:, 0], "lat": places[:, 1], "height": places[:, 0]})
    line = "autocorrelation", file, "-o", tmp_path / "out"
    for changes, words in (({"height": 1}, "constant"), ({"lon": 1, "lat": 2}, "coincident")):
        table.assign(**changes).to_csv(file, index=False)
        assert words in refusal(*line)
    table.to_csv(file, index=False)
    assert "series" in refusal(*line, "--experiment")
    printed = likelymap(*line).stdout
    assert "12 points are coincident" in printed and "no sill" in printed


def test_command_shifts_points_within_a_mask(site, tmp_path):
    mask = site.layers / "heat.tif"
    options = "--column", "zinc", "--surrogates", 5, "--shift-within", mask
    likelymap("autocorrelation", site.records, *options, "-o", tmp_path)
    moved = pd.read_csv(tmp_path / "surrogates.csv")
    cells = FLAT.cells_at(moved["x"].to_numpy(), moved["y"].to_numpy())
    assert len(cells) == 5 * 200 and cells.min() >= 0
    assert np.isfinite(site.values["heat"].flat[cells]).all()
    lm.describe_points(site.records, tmp_path, column="zinc", overwrite=True)
    assert not (tmp_path / "surrogates.csv").exists()
