"""Rasters, vector files and xarray objects as other programs hand them over."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import rioxarray
from numpy.testing import assert_allclose

import likelymap as lm
from likelymap.data.response import read_response
from tests.helpers import write_raster

QUICK = {"method": "forest", "settings": {"n_estimators": 3}}
INTEGER, REAL, TEXT = range(3)


@pytest.mark.parametrize(
    ("fields", "rows", "expected"),
    [
        (
            [("Histogram", REAL, 1), ("Class_Names", TEXT, 2)],
            [(0, ""), (70, "a"), (30, "b")],
            {1: "a", 2: "b"},
        ),
        (
            [("OID", INTEGER, 0), ("Value", INTEGER, 0), ("Kind", TEXT, 0)],
            [(0, -1, "a"), (1, 2, "b")],
            {-1: "a", 2: "b"},
        ),
        (
            [("V", INTEGER, 5), ("Group", TEXT, 0), ("Rock", TEXT, 0)],
            [(1, "soft", "a"), (2, "soft", "b")],
            {1: "a", 2: "b"},
        ),
        (
            [("Min", REAL, 3), ("Max", REAL, 4), ("Class", TEXT, 2)],
            [(0, 1, "low"), (1, 9, "high")],
            {},
        ),
    ],
)
def test_attribute_tables(tmp_path, fields, rows, expected):
    path = write_raster(tmp_path / "rock.tif", np.array([[1, 2], [2, 1]], np.int16))
    heads = "".join(
        f'<FieldDefn index="{n}"><Name>{name}</Name><Type>{kind}</Type>'
        f"<Usage>{usage}</Usage></FieldDefn>"
        for n, (name, kind, usage) in enumerate(fields)
    )
    body = "".join(
        f'<Row index="{n}">{"".join(f"<F>{cell}</F>" for cell in row)}</Row>'
        for n, row in enumerate(rows)
    )
    Path(f"{path}.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1"><GDALRasterAttributeTable>{heads}{body}'
        "</GDALRasterAttributeTable></PAMRasterBand></PAMDataset>"
    )
    layer = lm.open_layers(path).layers[0]
    assert (layer.class_names, layer.is_categorical) == (expected, bool(expected))


def test_a_pattern_does_not_sweep_up_results(site, tmp_path):
    write_raster(tmp_path / "heat.tif", site.values["heat"])
    lm.run(site.records, tmp_path, tmp_path, "zinc", **QUICK)
    for given in (tmp_path / "*.tif", tmp_path / "*", list(tmp_path.glob("*.tif"))):
        assert lm.open_layers(given).names == ["heat"]
    assert lm.open_layers(tmp_path / "heat.tif", tmp_path / "prediction.tif").names == [
        "heat",
        "zinc",
    ]


@pytest.mark.filterwarnings("ignore:Scales differ")
def test_bands_keep_their_names_and_scales_when_selected(tmp_path):
    stored = np.arange(48, dtype=np.int16).reshape(3, 4, 4)
    path = write_raster(tmp_path / "stack.tif", stored, names=("a", "b", "c"))
    with rasterio.open(path, "r+") as dataset:
        dataset.scales = (0.5, 0.25, 2)
    with rioxarray.open_rasterio(path) as stack:
        for bands, names in (([2, 1, 3], "bac"), ([1, 3], "ac"), (2, "b")):
            layers = lm.open_layers(stack.sel(band=bands))
            assert layers.names == list(names)
            assert_allclose(layers.read(), lm.open_layers(path, use=list(names)).read())
        packed = stack.sel(band=1).assign_attrs(scale_factor=0.5)
        assert_allclose(
            lm.open_layers(packed.copy(data=packed.data * 0.5)).read()[0], stored[0] / 2
        )


def test_maps_line_up_with_the_xarray_that_they_came_from(site):
    with rioxarray.open_rasterio(site.layers / "heat.tif") as heat:
        heat = heat.squeeze(drop=True).load().rename("heat")
    model = lm.fit(site.records, heat, "zinc", **QUICK)
    degrees = {
        "x": np.linspace(9.01, 9.9, 90, dtype="f4"),
        "y": np.linspace(47.01, 47.7, 70, dtype="f4"),
    }
    elsewhere = heat.assign_coords(degrees).rio.write_crs(4326).rename(x="lon", y="lat")
    assert (model.map(elsewhere)["prediction"] - elsewhere).shape == (70, 90)


def test_a_geopackage_keeps_its_types(tmp_path):
    columns = {
        "zinc": np.array([5.5, -999.9, 7.5], np.float32),
        "plot": pd.array([1, None, 3], "Int64"),
        "checked": pd.array([True, True, None], "boolean"),
    }
    points = gpd.points_from_xy([1, 2, 3], [1, 2, 3])
    gpd.GeoDataFrame(columns, geometry=points, crs=4326).to_file(tmp_path / "plots.gpkg")
    records = lm.read_records(tmp_path / "plots.gpkg", where={"checked": "true"})
    assert records.table["plot"].dtype == "Int64"
    assert read_response(records, "zinc")[0].used.tolist() == [True, False, False]
