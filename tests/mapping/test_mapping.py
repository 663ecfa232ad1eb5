import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from rasterio.windows import Window

import likelymap as lm
from likelymap.data.reader import Reader
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from tests.helpers import read_raster, write_raster

QUICK = {"settings": {"n_estimators": 10}, "categorical": "rock"}


def all_maps(model, layers, folder, **options):
    return {name: read_raster(path) for name, path in model.map(layers, folder, **options).items()}


@pytest.mark.parametrize("response", [None, "zinc", "cover"])
def test_windows_threads_and_order_do_not_change_the_maps(site, tmp_path, monkeypatch, response):
    records = pd.read_csv(site.records if response else site.presences)
    options = QUICK if response else QUICK | {"background": 400}
    model = lm.fit(records, site.layers, response, threads=1, **options)
    expected = all_maps(model, site.layers, tmp_path / "plain", threads=1)

    monkeypatch.setattr(lm.Layers, "windows", lambda layers: list(layers.grid.windows(17, 41)))
    backwards = sorted(site.layers.iterdir(), reverse=True)
    other = lm.fit(
        records.sample(frac=1, random_state=0), backwards, response, threads=3, **options
    )
    np.testing.assert_equal(all_maps(other, site.layers, tmp_path / "other", threads=3), expected)
    assert other.summary == model.summary


def test_cells_are_drawn_by_true_area(tmp_path):
    """From the equator to the pole, half the area lies below 30 degrees."""
    globe = Affine(0.25, 0, 0, 0, -0.25, 90)
    layers = lm.open_layers(
        write_raster(tmp_path / "a.tif", np.ones((360, 600)), globe, "EPSG:4326")
    )
    for size in (20_000, 10**6):  # the second asks for more cells than there are
        _, (sample,) = survey_layers(layers, np.array([], int), [size], 0, Workers(2))
        assert len(np.unique(sample.cells)) == len(sample.cells) >= 20_000
        assert np.mean(layers.grid.centres(sample.cells)[1] < 30) == pytest.approx(0.5, abs=0.012)


def test_survey_fetches_each_cell_once_across_windows(tmp_path):
    numbers = np.arange(700 * 600, dtype=np.float32).reshape(700, 600)
    layers = lm.open_layers(write_raster(tmp_path / "a.tif", numbers, tiled=True))
    assert Window(512, 512, 88, 188) in layers.windows()
    cells = np.append(np.random.default_rng(0).integers(numbers.size, size=5000), -1)
    values, (sample,) = survey_layers(layers, cells, [100], 0, Workers(2))
    np.testing.assert_array_equal(values[0], np.where(cells < 0, np.nan, cells))
    np.testing.assert_array_equal(sample.values[0], sample.cells)


def test_an_unseen_class_is_outside_the_area(site, tmp_path):
    model = lm.fit(site.records, site.layers, "zinc", **QUICK)
    rock = np.where(site.values["rock"] == 30, 99, site.values["rock"])
    stack = write_raster(
        tmp_path / "new.tif", list((site.values | {"rock": rock}).values()), names=list(site.values)
    )
    maps = all_maps(model, stack, tmp_path)
    assert np.isfinite(maps["prediction"][rock == 99]).all()
    assert (maps["applicable"][rock == 99] == 0).all()
    assert (maps["applicable"][rock == 10] == 1).mean() > 0.8


def test_outputs_limit_the_maps_and_nothing_is_replaced_unasked(site, tmp_path):
    model = lm.fit(site.records, site.layers, "zinc", **QUICK)
    model.map(site.layers, tmp_path, outputs=["prediction"])
    assert {path.name for path in tmp_path.iterdir()} == {"prediction.tif", "prediction.qml"}
    with pytest.raises(lm.InputError, match="already holds prediction"):
        model.map(site.layers, tmp_path)
    with pytest.raises(lm.InputError, match="no map 'belief'"):
        model.map(site.layers, tmp_path, outputs=["belief"])


def test_sampling_reads_only_the_blocks_that_hold_records(tmp_path, monkeypatch):
    numbers = np.arange(1000 * 900, dtype=np.float32).reshape(1000, 900)
    layers, read = lm.open_layers(write_raster(tmp_path / "a.tif", numbers, tiled=True)), []
    monkeypatch.setattr(
        Reader,
        "read",
        lambda reader, window, real=Reader.read: read.append(window) or real(reader, window),
    )
    cells = np.array([899_999, 5, 300, 6])
    np.testing.assert_array_equal(survey_layers(layers, cells, [], 0, Workers(1))[0][0], cells)
    assert read == [Window(0, 0, 256, 256), Window(256, 0, 256, 256), Window(768, 768, 132, 232)]


@pytest.mark.parametrize("layout", [{"tiled": True}, {}], ids=["tiled", "striped"])
def test_maps_are_cloud_optimised_and_empty_windows_take_no_room(
    site, tmp_path, monkeypatch, layout
):
    monkeypatch.setattr("likelymap.data.windows.WINDOW_BYTES", 1 << 20)
    for name, values in site.values.items():
        spread = np.full((1100, 1300), np.nan, np.float32)
        spread[600:670, 700:790] = values
        write_raster(tmp_path / "layers" / f"{name}.tif", spread, **layout)
    model = lm.fit(site.records, site.layers, "zinc", **QUICK)
    expected = all_maps(model, site.layers, tmp_path / "small")
    for name, path in model.map(tmp_path / "layers", tmp_path / "large").items():
        with rasterio.open(path) as dataset:
            assert dataset.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert dataset.overviews(1) == [4, 8, 16]
            assert dataset.get_tag_item("BLOCK_SIZE_0_0", "TIFF", 1) is None
            assert dataset.read(1, masked=True).count() == np.sum(
                np.isfinite(expected[name]) & (expected[name] != 255)
            )
            np.testing.assert_array_equal(dataset.read(1)[600:670, 700:790], expected[name])
