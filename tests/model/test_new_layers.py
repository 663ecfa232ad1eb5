"""A fitted model on layers that differ from those it was trained on."""

import numpy as np
import pandas as pd
import pytest
from affine import Affine

import likelymap as lm
from likelymap.data.layer import Layer
from likelymap.model.matching import _paired
from tests.helpers import TRANSFORM, likelymap, read_raster, read_summary, refusal, write_raster


@pytest.fixture(scope="module")
def model(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("today")
    lm.run(site.presences, site.layers, folder, method="maxent", categorical="rock")
    return folder / "model.likelymap"


def future(site, folder, name="{}", **changes):
    for layer, values in (site.values | changes).items():
        if values is not None:
            write_raster(folder / "layers" / f"{name.format(layer)}.tif", values, nodata=np.nan)
    return folder / "layers"


def test_gain_and_loss_are_measured_where_both_have_data(site, model, tmp_path):
    heat = site.values["heat"][::-1].copy()
    heat[30:40] = np.nan
    likelymap("predict", model, future(site, tmp_path, heat=heat), "-o", tmp_path / "out")
    before, after = (
        read_raster(folder / "binary.tif") for folder in (model.parent, tmp_path / "out")
    )
    summary = read_summary(tmp_path / "out")
    for name, (was, now) in {"gain": (0, 1), "loss": (1, 0), "stable": (1, 1)}.items():
        assert (
            0
            < summary["range_change_km2"][name]
            == pytest.approx(np.sum((before == was) & (after == now)) / 100)
        )
    np.testing.assert_array_equal(
        read_raster(tmp_path / "out" / "range_change.tif") == 255, np.maximum(before, after) == 255
    )
    assert any("only where both have data" in note for note in summary["notes"])


def test_another_models_results_are_no_baseline(site, model, tmp_path):
    lm.run(site.presences, site.layers, tmp_path, method="bioclim")
    assert "not this model's" in refusal(
        "predict", model, site.layers, "-o", tmp_path / "out", "--baseline", tmp_path
    )


def test_other_names_are_paired_with_a_note(site, model, tmp_path):
    likelymap("predict", model, future(site, tmp_path, "wc2.1_{}_2070"), "-o", tmp_path / "out")
    np.testing.assert_array_equal(
        *(read_raster(folder / "prediction.tif") for folder in (model.parent, tmp_path / "out"))
    )
    assert "wc2.1_heat_2070 was taken for heat." in read_summary(tmp_path / "out")["notes"]


@pytest.mark.parametrize(
    ("trained", "given", "expected"),
    [
        ("bio1 bio12", "wc2.1_bio_12_2070 wc2.1_bio_1_2070", "wc2.1_bio_1_2070 wc2.1_bio_12_2070"),
        ("wc2.1_10m_bio_1 wc2.1_10m_bio_12", "bio01 bio12 bio2", "bio01 bio12"),
        ("bio1_1990 bio2_1990", "bio2_2070 bio1_2070", "bio1_2070 bio2_2070"),
        ("bio1", "bio12", ""),
        ("bio1", "bio1_2050 bio1_2070", ""),
        ("tmax1 tmax2", "tmin1 tmin2", ""),
        ("dist_road dist_river", "dist_rail dist_coast", ""),
    ],
)
def test_names_pair_only_when_one_pairing_is_possible(trained, given, expected):
    paired = _paired(trained.split(), [Layer(name, None, None) for name in given.split()])
    assert [layer.name for layer in paired.values()] == expected.split()


def test_a_missing_layer_stops_unless_it_is_carried_over(site, model, tmp_path):
    command = ["predict", model, future(site, tmp_path, rock=None), "-o", tmp_path / "out"]
    assert "missing: rock" in refusal(*command)
    likelymap(*command, "--carry-over", site.layers)
    np.testing.assert_array_equal(
        *(read_raster(folder / "prediction.tif") for folder in (model.parent, tmp_path / "out"))
    )


@pytest.mark.parametrize(("scale", "offset"), [(10, 0), (0.1, 0), (1, 273.15)])
def test_other_units_stop_with_both_ranges(site, model, tmp_path, scale, offset):
    layers = future(site, tmp_path, heat=site.values["heat"] * scale + offset)
    message = refusal("predict", model, layers, "-o", tmp_path / "out")
    for values in (site.values["heat"], site.values["heat"] * scale + offset):
        assert f"{np.nanquantile(values, 0.99):.4g}" in message
    with pytest.raises(lm.InputError, match="other units: heat"):
        lm.load(model).map(layers, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    likelymap("predict", model, layers, "-o", tmp_path / "out", "--ignore-ranges")


def test_a_warmer_future_or_a_small_corner_is_not_taken_for_other_units(site, model, tmp_path):
    likelymap(
        "predict",
        model,
        future(site, tmp_path, heat=site.values["heat"] + 2),
        "-o",
        tmp_path / "warm",
    )
    corner = {name: values[30:33, 30:33] for name, values in site.values.items()}
    likelymap("predict", model, future(site, tmp_path, **corner), "-o", tmp_path / "corner")
    assert read_summary(tmp_path / "corner")["cells"] == 9


def test_an_unseen_class_is_named(site, model, tmp_path):
    rock = np.where(site.values["rock"] == 30, 77, site.values["rock"])
    likelymap("predict", model, future(site, tmp_path, rock=rock), "-o", tmp_path / "out")
    assert any(
        "the surveyed ground lacks: 77" in note for note in read_summary(tmp_path / "out")["notes"]
    )
    assert not np.any(read_raster(tmp_path / "out" / "applicable.tif")[rock == 77] == 1)


@pytest.fixture(scope="module")
def upland(site, tmp_path_factory):
    """Heights that start near 0, so that feet overlap metres, and a model fitted on them."""
    folder = tmp_path_factory.mktemp("upland")
    heat = site.values["heat"]
    heights = (heat - np.nanmin(heat)) * 100 + 1
    write_raster(folder / "height.tif", heights)
    return heights, lm.fit(site.records, folder, "zinc", settings={"n_estimators": 5})


@pytest.mark.parametrize("ground", ["same", "half", "finer"])
@pytest.mark.parametrize("factor", [3.28084, 0.3048, 2])
def test_a_multiple_of_a_layer_on_the_same_ground_stops(upland, tmp_path, factor, ground):
    heights, model = upland
    values, transform = {
        "same": (heights, TRANSFORM),
        "half": (heights[:, : heights.shape[1] // 2], TRANSFORM),
        "finer": (heights.repeat(2, 0).repeat(2, 1), TRANSFORM @ Affine.scale(0.5)),
    }[ground]
    write_raster(tmp_path / "height.tif", values * np.float32(factor), transform)
    with pytest.raises(lm.InputError, match="other units: height"):
        model.map(tmp_path)
    assert model.map(tmp_path, ignore_ranges=True)["prediction"].shape == values.shape


def test_other_climates_and_other_ground_are_no_other_units(upland, site, tmp_path):
    heights, model = upland
    spread = np.nanstd(heights)
    patchy = spread * (1.5 + 0.3 * site.values["noise"] / np.nanstd(site.values["noise"]))
    for values in (heights + 2 * spread, heights + patchy, heights * 0.7, heights * 1.25):
        model.map(write_raster(tmp_path / "height.tif", values.astype(np.float32)))
    far = TRANSFORM @ Affine.translation(5000, 0)
    assert model.map(write_raster(tmp_path / "height.tif", heights * 2, far))["prediction"].any()


def test_bands_and_renamed_files_are_matched(site, tmp_path):
    heat, rain = site.values["heat"], site.values["rain"]
    write_raster(tmp_path / "now" / "wc2.1_10m_bio_1.tif", heat)
    write_raster(tmp_path / "now" / "wc2.1_10m_bio_12.tif", rain)
    model = lm.fit(site.records, tmp_path / "now", "zinc", settings={"n_estimators": 5})
    expected = model.map(tmp_path / "now")["prediction"]

    bands = [heat if band == 1 else rain + (band - 12) for band in range(1, 20)]
    stack = tmp_path / "wc2.1_10m_bioc_MIROC6_ssp245_2041-2060.tif"
    for form in ("wc2_{}", stack.stem + "_{}", "bio{:02}", ""):
        write_raster(stack, bands, names=[form.format(band) for band in range(1, 20)])
        np.testing.assert_array_equal(model.map(stack)["prediction"], expected)

    write_raster(tmp_path / "renamed" / "bio1.tif", heat, names=["mean temperature"])
    write_raster(tmp_path / "renamed" / "bio12.tif", rain, names=["precipitation"])
    np.testing.assert_array_equal(model.map(tmp_path / "renamed")["prediction"], expected)

    other = write_raster(tmp_path / "later.tif", bands)
    with pytest.raises(lm.InputError, match="match"):
        model.map(other)
    model.save(tmp_path / "m.likelymap")
    command = ["predict", tmp_path / "m.likelymap", other, "--match", "wc2.1_10m_bio_1=later_1"]
    command += ["--match", "wc2.1_10m_bio_12=later_12", "-o", tmp_path / "out"]
    assert "no layer 'bio2' in the model" in refusal(*command, "--match", "bio2=later_2")
    assert "twice" in refusal(*command, "--match", "wc2.1_10m_bio_1=later_2")
    match = {"wc2.1_10m_bio_1": "later_1", "wc2.1_10m_bio_12": "later_12"}
    assert (
        "later_1 was taken for wc2.1_10m_bio_1."
        in lm.predict(model, other, match=match).summary["notes"]
    )
    likelymap(*command)
    mapped = read_raster(tmp_path / "out" / "prediction.tif")
    np.testing.assert_array_equal(
        mapped[expected.notnull()], expected.to_numpy()[expected.notnull()]
    )
    assert "--match wc2.1_10m_bio_1=later_1" in str(read_summary(tmp_path / "out")["repeat"])


def test_a_fill_code_in_new_layers_is_no_value_at_points_or_on_maps(upland, tmp_path):
    heights, model = upland
    values = np.tile(heights, (40, 40))[:2100, :2100]
    values[1300, 700] = -9998
    layers = lm.open_layers(write_raster(tmp_path / "height.tif", values, tiled=True))
    x, y = layers.grid.centres(np.array([1300 * 2100 + 700, 1300 * 2100 + 701]))
    predicted = model.predict(pd.DataFrame({"x": x, "y": y}), layers)["prediction"]
    assert predicted.isna().tolist() == [True, False]


def test_warming_may_leave_a_narrow_range_but_kelvin_may_not(site, tmp_path):
    heat = 25 + site.values["heat"] / 2
    path = write_raster(tmp_path / "heat.tif", heat)
    model = lm.fit(site.records, path, "zinc", settings={"n_estimators": 5})
    assert model.map(write_raster(path, heat + 5))["applicable"].max() == 0
    for converted in (heat + 273.15, heat * 1.8 + 32, (heat + 5) * 10):
        with pytest.raises(lm.InputError, match="other units: heat"):
            model.map(write_raster(path, converted))
