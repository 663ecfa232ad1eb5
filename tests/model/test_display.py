"""How models and their maps show in notebooks and in QGIS."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
from matplotlib import pyplot

import likelymap as lm
from tests.helpers import read_raster, read_summary


def test_things_show_themselves_in_a_notebook(site, results):
    pyplot.switch_backend("agg")
    layers, model = lm.open_layers(site.layers), lm.load(results / "model.likelymap")
    records = lm.read_records(pd.read_csv(site.records).assign(**{"<i>": "<b>"}))
    assert "90 x 70" in layers._repr_html_()
    assert "<b>" not in records._repr_html_() and "<i>" not in records._repr_html_()
    assert f"{model.scores.loc['kappa', 'held_out']:.3g}" in model._repr_html_()
    assert model.importance.index[0] == "heat"
    np.testing.assert_array_equal(
        records.plot().collections[0].get_offsets(), np.c_[records.x, records.y]
    )
    np.testing.assert_array_equal(
        layers.plot().axes[0].images[0].get_array().filled(np.nan), site.values["heat"]
    )
    expected = read_raster(results / "prediction.tif")
    np.testing.assert_array_equal(
        model.plot(layers).axes[0].images[0].get_array().filled(np.nan), expected
    )
    maps = model.map(layers)
    np.testing.assert_array_equal(maps["prediction"], expected)
    assert (maps.rio.crs, maps.rio.transform()) == (layers.grid.crs, layers.grid.transform)
    assert list(maps["probability_band"]) == list(model.summary["classes"])
    pyplot.close("all")


def test_maps_come_with_styles_and_a_users_own_style_stays(site, results, tmp_path):
    entries = ElementTree.parse(results / "prediction.qml").iter("paletteEntry")
    assert {entry.get("label"): int(entry.get("value")) for entry in entries} == read_summary(
        results
    )["classes"]
    stops = [
        float(item.get("value"))
        for item in ElementTree.parse(results / "dissimilarity.qml").iter("item")
    ]
    assert stops[0] <= np.nanmedian(read_raster(results / "dissimilarity.tif")) <= stops[-1]
    (tmp_path / "prediction.qml").write_text("<qgis/>")
    lm.load(results / "model.likelymap").map(site.layers, tmp_path, overwrite=True)
    assert (tmp_path / "prediction.qml").read_text() == "<qgis/>"
