from itertools import product

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely

import likelymap as lm
from likelymap.methods.belief.mass_charts import gain_by_zone
from likelymap.methods.belief.rules import RULES
from likelymap.simulation.fields import random_field
from likelymap.simulation.surveys import clustered_cells
from tests.helpers import likelymap, read_raster, read_summary, refusal, write_raster

SIDES = ["site", "no_site", "either"]
CELL = pd.DataFrame({"slope": [1], "water": [2], "survey": [0.0]})


def worked_example(bias=0.25, **settings):
    """Forty sites. The expected masses come from r.dst.bpn's own routines."""
    slope = np.repeat([1, 2, 3, 1, 2, 3], [24, 10, 6, 40, 30, 30])
    table = pd.DataFrame({"slope": slope, "water": np.repeat([1, 2, 1, 2], [28, 12, 50, 50])})
    table = table.astype("category").assign(survey=(slope == 3) * bias)
    return lm.DempsterShafer(no_site_bias="survey", **settings).fit(table, np.arange(140) < 40)


def test_the_manuals_method_gives_the_worked_example():
    masses = worked_example(masses="manual").masses_
    expected = [[0.96722, 0.01, 0.02278], [0.01, 0.01, 0.98], [0.01, 0.70839, 0.28161]]
    np.testing.assert_allclose(masses[SIDES][:3], expected, atol=1e-5)
    np.testing.assert_allclose(masses["p"][:4], [0.00982, 0.49015, 0.03843, 0.01141], atol=1e-5)


def test_interval_masses_of_the_worked_example():
    masses = worked_example().masses_[["site", "no_site"]][:3]
    np.testing.assert_allclose(masses, [[0.07678, 0], [0, 0], [0, 0.00549 * 0.75]], atol=1e-5)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("dempster", [0.44280, 0.55078, 0.00643]),
        ("yager", [0.02579, 0.03208, 0.94213]),
        ("pcr6", [0.49513, 0.50450, 0.00037]),
        ("cautious", [0.41333, 0.57693, 0.00974]),
    ],
)
def test_rules_on_the_worked_example(rule, expected):
    """Expected values are those of py_dempster_shafer, evidencelib and evtools-dst."""
    method = worked_example(0, masses="manual", rule=rule)
    bands = method.predict_bands(
        CELL, ["combined_masses", "conflict", "weight_of_conflict", "strongest", "weakest"]
    )
    np.testing.assert_allclose(bands["combined_masses"].iloc[0], expected, atol=2e-5)
    assert (bands["conflict"][0], bands["weight_of_conflict"][0]) == pytest.approx(
        (0.94176, 2.84314), abs=1e-4
    )
    np.testing.assert_allclose(
        pd.concat([bands["strongest"], bands["weakest"]]), [[0.96722, 1], [0.01, 2]], atol=1e-5
    )
    assert method.predict_proba(CELL)[0, 1] == pytest.approx(
        expected[0] + expected[2] / 2, abs=2e-5
    )


def random_masses(layers, cells=600):
    return np.random.default_rng(layers).dirichlet([0.4] * 3, (layers, cells)).transpose(0, 2, 1)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("layers", [1, 2, 7, 13])
def test_masses_stay_masses_in_any_order(rule, layers):
    masses = random_masses(layers)
    combined = np.array(lm.combine_masses(masses, rule))
    assert combined.min() >= 0
    np.testing.assert_allclose(combined[:3].sum(axis=0), 1, atol=1e-7)
    np.testing.assert_allclose(lm.combine_masses(masses[::-1], rule), combined, atol=1e-9)


def test_a_vacuous_or_missing_layer_changes_nothing():
    masses = random_masses(5)
    for nothing in ([0, 0, 1], [np.nan] * 3):
        more = np.concatenate([np.tile(nothing, (1, 600, 1)).transpose(0, 2, 1), masses])
        np.testing.assert_allclose(lm.combine_masses(more), lm.combine_masses(masses), atol=1e-12)


def test_pcr6_equals_its_definition():
    masses, expected = random_masses(5, 40), np.zeros((3, 40))
    for choice in product(range(3), repeat=5):
        chosen = masses[range(5), choice]
        if {0, 1} <= set(choice):
            np.add.at(expected, list(choice), chosen.prod(axis=0) * chosen / chosen.sum(axis=0))
        else:
            expected[min(choice)] += chosen.prod(axis=0)
    np.testing.assert_allclose(lm.combine_masses(masses, "pcr6")[:3], expected, atol=1e-8)


def test_hundreds_of_opposed_layers_do_not_underflow():
    masses = np.array([[[0.999], [0], [0.001]], [[0], [0.999], [0.001]]] * 200)
    np.testing.assert_allclose(np.ravel(lm.combine_masses(masses)), [0.5, 0.5, 0, 1], atol=1e-9)


@pytest.mark.parametrize("masses", ["interval", "manual"])
def test_bias_and_discounting_only_move_mass_to_either(masses):
    table = pd.DataFrame({"a": np.append(np.arange(60.0), np.arange(300)), "flaw": 0.0})
    sites = np.arange(360) < 60
    plain = lm.DempsterShafer(masses=masses).fit(table[["a"]], sites).masses_[SIDES]
    for setting, side in (("site_bias", "site"), ("no_site_bias", "no_site")):
        method = lm.DempsterShafer(masses=masses, **{setting: "flaw"})
        pd.testing.assert_frame_equal(method.fit(table, sites).masses_[SIDES], plain)
        biased = method.fit(table.assign(flaw=1.0), sites).masses_[SIDES]
        assert biased[side].max() <= 0.01 < plain[side].max()
        assert (biased[SIDES[:2]] <= plain[SIDES[:2]]).all(axis=None)
    halved = lm.DempsterShafer(masses=masses, reliability={"a": 0.5}).fit(table[["a"]], sites)
    np.testing.assert_allclose(halved.masses_[SIDES[:2]], plain[SIDES[:2]] / 2)


def test_aspect_is_cut_round_the_compass():
    aspect = pd.DataFrame({"aspect": [350.0, 10.0] * 20 + list(range(360))})
    chances = (
        lm.DempsterShafer()
        .fit(aspect, np.arange(400) < 40)
        .predict_proba(pd.DataFrame({"aspect": [340, 20, 30]}))[:, 1]
    )
    assert chances[0] == chances[1] > 0.9 > 0.5 > chances[2]


@pytest.mark.parametrize(("clusters", "size"), [(100, 1), (10, 20)])
def test_unrelated_layers_earn_no_belief(tmp_path, clusters, size):
    shares = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        stack = write_raster(
            tmp_path / f"{seed}.tif", [random_field((90, 90), 10, random) for _ in range(5)]
        )
        layers = lm.open_layers(stack)
        x, y = layers.grid.centres(
            clustered_cells(np.ones((90, 90), bool), clusters, size, 3, random)
        )
        method = lm.fit(
            pd.DataFrame({"x": x, "y": y}), layers, method="belief", background=3000
        ).estimator
        bands = method.predict_bands(
            layers.table(layers.read().reshape(5, -1)), ["belief", "doubt"]
        )
        shares.append(np.mean(np.maximum(*bands.values()) > 0.5))
    assert np.mean(shares) <= 0.02


def test_a_run_of_empty_classes_speaks_against_sites():
    """No class of a tenth proves anything with 12 sites, but none in half the land does."""
    table = pd.DataFrame({"height": np.append(np.linspace(0, 0.49, 12), np.arange(1000) / 1000)})
    method = lm.DempsterShafer(ranges=list(np.arange(1, 10) / 10 - 1e-4))
    masses = method.fit(table, np.arange(1012) < 12).masses_
    most_sites = 1 - 0.025 ** (1 / 12)  # Clopper-Pearson, for none of 12
    assert masses["no_site"].iloc[-1] == pytest.approx(1 - most_sites / 0.5)
    assert masses["no_site"].iloc[:5].max() == 0


def test_unsearched_land_lends_no_doubt_to_its_neighbours():
    height = np.append(np.linspace(0, 0.49, 12), np.arange(1000) / 1000)
    table = pd.DataFrame(
        {"height": height, "buried": 1.0 * ((height > 0.4995) & (height < 0.8995))}
    )
    method = lm.DempsterShafer(ranges=list(np.arange(1, 10) / 10 - 1e-4), no_site_bias="buried")
    masses = method.fit(table, np.arange(1012) < 12).masses_
    assert masses["no_site"].iloc[-1] == pytest.approx((0.025 ** (1 / 12) * 2 - 1) / 5)


def test_one_great_cemetery_does_not_silence_the_other_sites(tmp_path):
    random = np.random.default_rng(0)
    height = random_field((90, 90), 5, random)
    layers = lm.open_layers(write_raster(tmp_path / "height.tif", height))
    scattered = random.choice(np.flatnonzero(height < 0), 60, replace=False)
    rows, columns = np.indices(height.shape)
    row, column = np.unravel_index(height[10:-10, 10:-10].argmin(), (70, 70))
    cemetery = np.flatnonzero(np.hypot(rows - row - 10, columns - column - 10) < 8)
    x, y = layers.grid.centres(np.union1d(scattered, cemetery))
    model = lm.fit(pd.DataFrame({"x": x, "y": y}), layers, method="belief", background=3000)
    doubt = model.estimator.predict_bands(pd.DataFrame({"height": [1.5]}), ["doubt"])["doubt"]
    assert doubt[0] > 0.4


def test_clustered_mounds_are_ranked_as_by_weights(data, tmp_path):
    folder = data / "archaeology" / "kazanlak"
    with rasterio.open(folder / "dem.tif") as dem:
        height, transform, crs = dem.read(1).astype(np.float32), dem.transform, dem.crs
    rows, columns = np.indices(height.shape)
    centres = shapely.points(*(transform @ (columns.ravel() + 0.5, rows.ravel() + 0.5)))
    values = {"height": height, "slope": np.hypot(*np.gradient(height))}
    for name in ("rivers", "streams"):
        water = shapely.STRtree(shapely.from_wkb(pyogrio.raw.read(folder / f"{name}.gpkg")[2]))
        _, metres = water.query_nearest(centres, return_distance=True, all_matches=False)
        values[name] = metres.reshape(height.shape)
    layers = write_raster(tmp_path / "all.tif", list(values.values()), transform, crs, list(values))
    belief, weights = (
        lm.fit(folder / "mounds.gpkg", layers, method=method) for method in ("belief", "weights")
    )
    own, rival = (model.summary["validation"]["scores"]["auc"] for model in (belief, weights))
    assert own > rival - 0.03
    cells = pd.DataFrame({name: layer.ravel() for name, layer in values.items()})
    assert belief.estimator.predict_bands(cells)["plausibility"].min() < 0.7


def test_gain_depends_on_ranks_alone_and_keeps_ties_together():
    scores = np.repeat([3.0, 2, 1, 3, 2, 1], [5, 4, 1, 8, 20, 72])
    held_out = pd.DataFrame({"observed": np.arange(110) < 10, "predicted": scores})
    gains = gain_by_zone(held_out)
    assert list(gains["zone"]) == ["best 8%", "best 28%", "best 100%"]
    np.testing.assert_allclose(gains["gain"], [1 - 0.08 / 0.5, 1 - 0.28 / 0.9, 0], atol=1e-12)
    skewed = gain_by_zone(held_out.assign(predicted=10 ** (50 * scores - 200)))
    pd.testing.assert_frame_equal(*(one.drop(columns="score_from") for one in (gains, skewed)))


def test_neolithic_settlements(data, tmp_path):
    bavaria = data / "archaeology" / "bavaria"
    options = [
        "--where",
        "type=Siedlung",
        "--where",
        "epoch=Neolithic",
        "--categorical",
        "aspect_class",
    ]
    likelymap("run", bavaria / "sites.csv", bavaria, "-o", tmp_path, "--method", "belief", *options)
    validation = read_summary(tmp_path)["validation"]
    assert validation["scheme"] == "knndm"
    assert validation["scores"]["auc"] >= 0.74
    belief, plausibility, ignorance, prediction = (
        read_raster(tmp_path / f"{name}.tif")
        for name in ("belief", "plausibility", "ignorance", "prediction")
    )
    assert not np.any(belief > plausibility)
    np.testing.assert_allclose(prediction, belief + ignorance / 2, atol=1e-6)
    assert pd.read_csv(tmp_path / "gain.csv")["gain"][0] > 0.5


def test_wohld_graves_avoid_a_sea_that_is_kept_as_ground(data, tmp_path):
    wohld = data / "archaeology" / "wohld"
    options = ["--method", "belief", "--outputs", "usual,doubt", "--nodata", "elevation_m=none"]
    likelymap("run", wohld / "sites.csv", wohld, "-o", tmp_path, *options)
    sea = read_raster(wohld / "elevation_m.tif") == 0
    assert read_raster(tmp_path / "doubt.tif")[sea].min() > 0.3
    assert read_raster(tmp_path / "belief.tif")[sea].max() == 0


@pytest.fixture
def biased(site, tmp_path):
    """The layers with a survey map, which is blank where there is no bias."""
    survey = np.where(site.values["rain"] > 0, 0.8, np.nan).astype(np.float32)
    pd.read_csv(site.presences).assign(unsure=0.5).to_csv(tmp_path / "sites.csv", index=False)
    files = [tmp_path / "sites.csv", site.layers, write_raster(tmp_path / "survey.tif", survey)]
    return ["run", *files, "-o", tmp_path / "out", "--method", "belief", "--categorical", "rock"]


def test_bias_maps_are_averaged_over_every_cell(site, biased, tmp_path):
    likelymap(*biased, "--set", "no_site_bias=survey", "--set", "site_bias=unsure")
    masses = pd.read_csv(tmp_path / "out" / "masses.csv")
    expected = [
        0.8 * np.mean(site.values["rain"][site.values["rock"] == code] > 0) for code in (10, 20, 30)
    ]
    np.testing.assert_allclose(
        masses.loc[masses["layer"] == "rock", "no_site_bias"], expected, 1e-5
    )
    assert set(masses["layer"]) == set(site.values)
    assert set(masses.loc[masses["sites"] > 0, "site_bias"]) == {0.5}
    assert read_summary(tmp_path / "out")["applicability"]["share_inside"] > 0.9


def test_bad_bias_and_too_many_classes_are_named(biased):
    assert "bias heat runs from -" in refusal(*biased, "--set", "no_site_bias=heat")
    assert "bias x runs from" in refusal(*biased, "--set", "site_bias=x")
    assert "heat has 200 classes for 80 sites" in refusal(
        *biased, "--set", "classes.heat=200", "--set", "ranges=count"
    )


def test_a_belief_curve_combines_with_evidence_from_sites(site, tmp_path):
    likelymap("run", site.presences, site.layers, "-o", tmp_path / "sites", "--method", "belief")
    (tmp_path / "curve.csv").write_text("rain;site\n-1;0\n1;0,8\n")
    curve = f"{site.layers / 'rain.tif'}={tmp_path / 'curve.csv'}"
    likelymap(
        "combine",
        tmp_path / "sites",
        "--curve",
        curve,
        "--reliability",
        "rain=0.5",
        "-o",
        tmp_path / "both",
    )
    belief, either = (
        read_raster(tmp_path / "sites" / f"{name}.tif") for name in ("belief", "ignorance")
    )
    own = np.clip(0.2 * (site.values["rain"] + 1), 0, 0.4)
    conflict = own * (1 - belief - either)
    np.testing.assert_allclose(read_raster(tmp_path / "both" / "conflict.tif"), conflict, atol=1e-6)
    np.testing.assert_allclose(
        read_raster(tmp_path / "both" / "belief.tif"),
        (belief + either * own) / (1 - conflict),
        atol=1e-6,
    )


def test_total_conflict_is_counted_and_bad_masses_are_named(tmp_path):
    sure = write_raster(tmp_path / "sure.tif", [[[1.0, 1, 1]], [[0, 0, 0]], [[0, 0, 0]]])
    other = write_raster(
        tmp_path / "other.tif", [[[0, 0.2, np.nan]], [[1, 0.3, np.nan]], [[0, 0.5, np.nan]]]
    )
    assert "total conflict" in likelymap("combine", sure, other, "-o", tmp_path / "out").stdout
    assert read_summary(tmp_path / "out")["total_conflict"] == 1
    np.testing.assert_allclose(read_raster(tmp_path / "out" / "belief.tif"), [[np.nan, 1, 1]])
    np.testing.assert_allclose(
        read_raster(tmp_path / "out" / "conflict.tif"), [[1, 0.3, 0]], atol=1e-7
    )
    heavy = write_raster(tmp_path / "heavy.tif", np.full((3, 1, 3), 0.5))
    assert "heavy has the masses 0.5, 0.5, 0.5" in refusal(
        "combine", sure, heavy, "-o", tmp_path / "no"
    )
