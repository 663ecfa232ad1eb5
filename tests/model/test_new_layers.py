"""A fitted model on layers that differ from those it was trained on."""

import numpy as np
import pytest

import likelymap as lm
from likelymap.data.layer import Layer
from likelymap.model.matching import _paired
from tests.helpers import likelymap, read_raster, read_summary, refusal, write_raster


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
