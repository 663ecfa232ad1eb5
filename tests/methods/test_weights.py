import numpy as np
import pandas as pd
import pytest
from affine import Affine
from scipy.stats import chi2_contingency
from scipy.stats.contingency import association as scipy_association

import likelymap as lm
from likelymap.methods.binning import Bins
from likelymap.methods.lookup import Lookup
from likelymap.methods.weights.independence import association
from tests.helpers import likelymap, read_raster, read_summary, refusal, write_raster

PUBLISHED = {
    "area": "AREA_UNITS",
    "events": "NO_POINTS",
    "w_plus": "WPLUS",
    "sd_w_plus": "S_WPLUS",
    "w_minus": "WMINUS",
    "sd_w_minus": "S_WMINUS",
    "contrast": "CONTRAST",
    "sd_contrast": "S_CONTRAST",
    "studentised_contrast": "STUDC",
}
BINARY = ["binary_dist_breccia", "binary_dist_fault", "binary_fault_density", "binary_strat_no"]


@pytest.mark.parametrize(
    ("layer", "kind"),
    [("dist_breccia", "ascending"), ("fault_density", "descending"), ("strat_no", "categorical")],
)
def test_cloncurry_tables_are_the_published_ones(data, layer, kind):
    folder = data / "prospectivity"
    settings = {"textbook": True, "unit_area": 1, "ranges": kind}
    model = lm.fit(
        folder / "deposits.gpkg", folder / f"{layer}.tif", method="weights", settings=settings
    )
    ours, theirs = (
        model.estimator.weights_,
        pd.read_csv(folder / "published" / f"{layer}_{kind}.csv"),
    )
    np.testing.assert_allclose(ours[["area", "events"]], theirs[["AREA_UNITS", "NO_POINTS"]])
    sound = ~ours["abnormal"]
    assert sound.sum() >= 7
    np.testing.assert_allclose(
        ours.loc[sound, list(PUBLISHED)], theirs.loc[sound, list(PUBLISHED.values())], atol=1e-9
    )
    if kind != "categorical":  # the cut is at the largest studentised contrast
        assert np.sum(ours["weight"] == ours["weight"][0]) == theirs["STUDC"].idxmax() + 1


def test_cloncurry_posterior_is_the_published_one(data, tmp_path):
    folder = data / "prospectivity"
    layers = [folder / f"{name}.tif" for name in BINARY]
    options = ["--method", "weights", "--set", "textbook=true", "--set", "unit_area=1"]
    likelymap(
        "run",
        folder / "deposits.gpkg",
        *layers,
        "-o",
        tmp_path,
        *options,
        "--categorical",
        ",".join(BINARY),
    )
    conditions = sum(read_raster(path).astype(int) << shift for shift, path in enumerate(layers))
    published = pd.read_csv(folder / "published" / "posterior_by_condition.csv")
    published.index = published[BINARY] @ [1, 2, 4, 8]
    for name, column in (
        ("prediction", "posterior"),
        ("posterior_sd", "sd"),
        ("confidence", "confidence"),
    ):
        expected = published[column].reindex(range(31)).to_numpy()[conditions]
        np.testing.assert_allclose(read_raster(tmp_path / f"{name}.tif"), expected, rtol=1e-6)
    test = pd.read_csv(tmp_path / "independence.csv").iloc[0]
    assert test[["observed", "expected", "sd_expected", "z"]].tolist() == pytest.approx(
        [258, 390.605, 40.122, 3.305], abs=1e-3
    )


def test_defaults_expect_as_many_deposits_as_there_are(data, tmp_path):
    folder = data / "prospectivity"
    model = lm.fit(folder / "deposits.gpkg", folder, method="weights", categorical="strat_no")
    posterior = read_raster(model.map(folder, tmp_path, outputs="prediction")["prediction"])
    assert posterior.sum(dtype=float) == pytest.approx(252, rel=0.1)
    assert model.estimator.independence_["ratio"] < 0.5


def simulated(count=20_000, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"a": random.normal(size=count), "b": random.normal(size=count)})
    chance = 1 / (1 + np.exp(3 - table["a"]))
    return table, random.random(count) < chance, chance


def test_copies_of_a_layer_count_once_and_noise_hardly_at_all():
    table, found, chance = simulated()
    tripled = table.assign(copy=table["a"], twin=-table["a"])
    method = lm.WeightsOfEvidence().fit(tripled, found)
    predicted = method.predict_proba(tripled)[:, 1]
    assert predicted.mean() == pytest.approx(found.mean(), rel=1e-3)
    assert np.abs(predicted - chance).mean() < 0.01
    assert method.factors_["b"] < 0.5
    assert (
        lm.WeightsOfEvidence(textbook=True).fit(tripled, found).predict_proba(tripled)[:, 1].mean()
        > 2 * found.mean()
    )
    pairs = method.pairs_.set_index(["first", "second"])
    assert pairs["p"]["a", "copy"] <= 0.001 < 0.05 < pairs["p"]["a", "b"]


def test_a_class_without_events():
    rock = pd.DataFrame(
        {"rock": pd.Categorical(["barren"] * 500 + ["poor"] * 400 + ["rich"] * 100)}
    )
    found = np.isin(np.arange(1000), [500, *range(900, 919)])

    def weights(**settings):
        return lm.WeightsOfEvidence(**settings).fit(rock, found).weights_["weight"].to_numpy()

    assert np.all(np.diff(weights()) > 0)
    assert weights(textbook=True)[0] == 0
    assert weights(empty_classes="fix")[0] == pytest.approx(-np.log(1 + 500 * 20))


def test_weak_classes_are_pooled():
    rock = pd.DataFrame({"rock": pd.Categorical(np.repeat(list("abcd"), 100))})
    found = np.concatenate([np.arange(100) < count for count in (2, 19, 22, 40)])
    weights = lm.WeightsOfEvidence(textbook=True, generalise=True).fit(rock, found).weights_
    assert weights["pooled"].tolist() == [False, True, True, False]
    np.testing.assert_allclose(weights["weight"][1:3], np.log(41 / 159 * 317 / 83))


def test_a_missing_layer_adds_no_weight_but_some_doubt():
    table, found, _ = simulated()
    method = lm.WeightsOfEvidence({"a": [0], "b": "quantile"}, textbook=True).fit(table, found)
    bands = method.predict_bands(pd.DataFrame({"a": [-1, 1, np.nan], "b": 0.0}))
    chances = method.predict_proba(pd.DataFrame({"a": [-1, 1, np.nan], "b": 0.0}))[:, 1]
    assert bands["contributions"]["a"][2] == 0
    shares = np.array([np.mean(table["a"] < 0), np.mean(table["a"] >= 0)])
    assert bands["posterior_sd"][2] ** 2 == pytest.approx(
        shares @ (chances[:2] - chances[2]) ** 2, rel=0.03
    )


def test_areas_are_true_on_lon_lat_grids(tmp_path):
    """Half of a hemisphere lies below 30 degrees, though only a third of its rows."""
    zone = (np.arange(90) >= 60).repeat(20).reshape(90, 20).astype(np.uint8)
    path = write_raster(tmp_path / "zone.tif", zone, Affine(1, 0, 0, 0, -1, 90), "EPSG:4326")
    records = pd.DataFrame({"lon": np.arange(20) + 0.5, "lat": np.arange(20) * 4 + 0.5})
    areas = lm.fit(records, path, method="weights", categorical="zone").estimator.weights_["area"]
    assert areas[1] / areas.sum() == pytest.approx(0.5, abs=0.003)


def test_cells_with_a_gap_are_mapped_and_a_constant_layer_says_nothing(site, tmp_path):
    values = site.values | {"flat": 0 * site.truth + 1}
    values["noise"] = np.where(np.arange(90) > 70, np.nan, values["noise"])
    stack = write_raster(
        tmp_path / "in" / "stack.tif", np.float32(list(values.values())), names=list(values)
    )
    likelymap(
        "run",
        site.presences,
        stack,
        "-o",
        tmp_path,
        "--method",
        "weights",
        "--set",
        "ranges.heat=descending",
    )
    assert read_summary(tmp_path)["records"]["used"] == 80
    np.testing.assert_array_equal(
        np.isfinite(read_raster(tmp_path / "prediction.tif")), np.isfinite(site.truth)
    )
    assert (read_raster(tmp_path / "applicable.tif")[:, 71:] == 0).all()
    weights = pd.read_csv(tmp_path / "weights.csv")
    assert weights.loc[weights["layer"] == "flat", "weight"].tolist() == pytest.approx([0])
    likelymap("predict", tmp_path / "model.likelymap", stack, "-o", tmp_path / "again")
    np.testing.assert_array_equal(
        *(read_raster(folder / "confidence.tif") for folder in (tmp_path, tmp_path / "again"))
    )


def test_what_weights_cannot_do_is_refused(site, tmp_path):
    job = ["run", site.records, site.layers, "-o", tmp_path, "--method", "weights"]
    assert "this task is quantity" in refusal(*job, "--response", "zinc")
    assert "smaller" in refusal(*job, "--set", "unit_area=50")
    assert "no layer 'snow'" in refusal(*job, "--set", "ranges.snow=1,2")


def test_association_agrees_with_scipy():
    crosstab = np.random.default_rng(0).integers(1, 50, (3, 5))
    ours = association(crosstab)
    assert ours["chi_squared"] == pytest.approx(chi2_contingency(crosstab).statistic)
    assert ours["cramer"] == pytest.approx(scipy_association(crosstab, "cramer"))
    assert ours["contingency"] == pytest.approx(scipy_association(crosstab, "pearson"))
    assert association(np.eye(3))["joint_uncertainty"] == pytest.approx(1)


@pytest.mark.parametrize("edges", [0, 1, 15, 16, 17, 255, 256, 5000])
def test_lookups_equal_plain_indexing(edges):
    random = np.random.default_rng(edges)
    bins = [Bins.at(random.normal(size=edges)), Bins.at([-1, 0, 2])]
    cells = random.normal(size=(2, 2051)).round(1).astype(np.float32)
    cells[0, :edges][:50], cells[:, ::9] = bins[0].edges[:50], np.nan
    rows = [
        np.where(np.isnan(values), len(one), np.digitize(values, one.edges))
        for one, values in zip(bins, cells, strict=True)
    ]
    labels, lookup = random.integers(2, size=2051), Lookup(bins)
    np.testing.assert_array_equal(
        lookup.count(cells, labels)[0][:, 1], np.bincount(rows[0], labels, len(bins[0]) + 1)
    )
    for shape in ((), (3,), (5,)):
        tables = [random.random((len(one) + 1, *shape)) for one in bins]
        np.testing.assert_array_equal(
            lookup.sum(cells, tables), tables[0][rows[0]] + tables[1][rows[1]]
        )
        np.testing.assert_array_equal(
            lookup.product(cells, tables), tables[0][rows[0]] * tables[1][rows[1]]
        )


def test_a_rare_value_in_a_long_table_has_its_own_cut():
    depth, found = np.arange(300_000) % 2 * 10.0, np.arange(300_000) % 7 == 0
    depth[1] = 5
    method = lm.WeightsOfEvidence("ascending").fit(pd.DataFrame({"depth": depth}), found)
    assert method.weights_["area"].tolist() == [150_000, 150_001, 300_000]


def test_the_corrected_map_sums_to_the_events_even_where_they_are_common(tmp_path):
    random = np.random.default_rng(0)
    classes = random.choice(3, (100, 100), p=[0.7, 0.2, 0.1])
    layers = lm.open_layers(
        write_raster(tmp_path / "rock.tif", classes.astype(np.uint8)), categorical="rock"
    )
    x, y = layers.grid.centres(
        np.flatnonzero(random.random(classes.shape) < np.array([0.01, 0.1, 0.6])[classes])
    )
    paths = lm.fit(pd.DataFrame({"x": x, "y": y}), layers, method="weights").map(
        layers, tmp_path / "out"
    )
    assert read_raster(paths["prediction"]).sum() == pytest.approx(len(x), rel=0.02)


def clustered_fit(path, seed, copies, **settings):
    """Sixty events at random, each recorded in ``copies`` neighbouring cells, on two ramps."""
    rows, columns = np.indices((120, 120), dtype=np.float32)
    layers = lm.open_layers(write_raster(path, [rows, columns]))
    corners = 2 * np.random.default_rng(seed).integers(60, size=(60, 2)) @ [120, 1]
    x, y = layers.grid.centres(np.unique(corners[:, None] + [0, 1, 120, 121][:copies]))
    method = lm.WeightsOfEvidence([30, 60, 90], **settings)
    options = {"background": 3000, "folds": "random", "fold_count": 2}
    return lm.fit(pd.DataFrame({"x": x, "y": y}), layers, method=method, **options).estimator


def test_an_event_recorded_four_times_is_no_surer_than_once(tmp_path):
    once, often = (
        [clustered_fit(tmp_path / "ramps.tif", seed, copies) for seed in range(5)]
        for copies in (1, 4)
    )
    truth = (1 / 15 + 1 / 45) ** 0.5  # of the contrast of a quarter of the area, with 60 events
    for fits in (once, often):
        spreads = pd.concat(one.weights_ for one in fits)["sd_contrast"]
        assert spreads.mean() == pytest.approx(truth, rel=0.2)
        assert np.median([one.pairs_["p"].item() for one in fits]) > 0.1
    textbook = clustered_fit(tmp_path / "ramps.tif", 0, 4, textbook=True)
    assert textbook.weights_["sd_contrast"].mean() == pytest.approx(truth / 2, rel=0.2)
