"""What a layer's values stand for is judged from all its cells, and ordinary layers are let be."""

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import xarray
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.io import netcdf_file
from sklearn.linear_model import LinearRegression

import likelymap as lm
from likelymap.kernels.census import SLOTS, count_neighbours, note_ends, number_values
from tests.helpers import TRANSFORM, name_classes, write_raster


def field(seed, side=120, scale=6):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), scale)
    return ((values - values.mean()) / values.std()).astype(np.float32)


def patches(count, seed=0, side=120):
    """Polygons with codes from 1 to ``count``, in no order."""
    random = np.random.default_rng(seed)
    codes = np.zeros((side, side), np.uint8)
    codes.flat[random.choice(codes.size, 150, replace=False)] = np.arange(150) % count + 1
    return codes[tuple(ndimage.distance_transform_edt(codes == 0, return_indices=True)[1])]


def codes_of(layers):
    return [note.code for note in layers.notes]


def on_coarser_grid(path, side, factor, **options):
    base = path.with_name("base.tif")
    zeros = np.zeros((5, side // factor, side // factor), np.float32)
    write_raster(base, zeros, TRANSFORM @ Affine.scale(factor))
    return lm.open_layers(path, base, **options).read()[:-5]


def test_the_kernels_agree_with_numpy():
    band = np.random.default_rng(0).integers(-20, 40, (37, 53)).astype(np.float32)
    band[band == 3] = np.nan
    ends, counts = np.full((2, 16), np.inf, np.float32), np.zeros((2, 16), np.int64)
    note_ends(band.ravel(), ends, counts)
    distinct, expected = np.unique(band[~np.isnan(band)], return_counts=True)
    assert_array_equal(ends, [distinct[:16], -distinct[::-1][:16]])
    assert_array_equal(counts, [expected[:16], expected[::-1][:16]])

    values, pairs = np.full(99, np.nan, np.float32), np.zeros((99, 99), np.int64)
    slots = np.zeros(SLOTS, np.int64)
    assert number_values(band.ravel().repeat(70), slots, values, 0) == len(distinct)
    count_neighbours(band, 1, slots, values, pairs)
    first, second = (int(np.argmax(values == value)) for value in (5, 7))
    sides = [(band[1:], band[:-1]), (band[:, 1:], band[:, :-1])]
    touching = sum(
        np.sum((one == 5) & (other == 7) | (one == 7) & (other == 5)) for one, other in sides
    )
    assert pairs[first, second] + pairs[second, first] == touching > 0


@pytest.mark.parametrize("tag", [None, -32768])
@pytest.mark.parametrize("code", [9999, -9998, -999.9, -8888, 32767, 1e20, -10_000, -77_777, -1])
def test_a_fill_code_is_found_wherever_it_is(tmp_path, code, tag):
    heights = field(0, 700, 20) * 100 + 900
    stored = heights.copy()
    stored[400:404, 300:304], heights[400:404, 300:304] = code, np.nan
    if tag:
        stored[:9, :9], heights[:9, :9] = tag, np.nan
    path = write_raster(tmp_path / "a.tif", stored, nodata=tag, tiled=True)
    layers = lm.open_layers(path)
    assert_array_equal(layers.read()[0], heights)
    assert codes_of(layers) == ["guessed-nodata"]
    expected = pd.DataFrame(heights.reshape(70, 10, 70, 10).transpose(0, 2, 1, 3).reshape(-1, 100))
    assert_allclose(on_coarser_grid(path, 700, 10).ravel(), expected.mean(axis=1), rtol=1e-5)


def test_several_codes_and_one_within_twice_the_highest_value(tmp_path):
    rain = np.rint(field(0) * 600 + 4500).astype(np.int16)
    stored = rain.copy()
    stored[0, :4] = 9999, 32766, 32767, -9999
    found = lm.open_layers(write_raster(tmp_path / "rain.tif", stored)).read()[0]
    assert np.isnan(found[0, :4]).all()
    assert_array_equal(found.ravel()[4:], rain.ravel()[4:])


ORDINARY = {
    "population": np.exp(field(1) * 4),
    "flow": np.random.default_rng(0).pareto(0.7, (120, 120)).round().astype(np.float32),
    "rain": np.maximum(field(2) * 300, 0),
    "dist_coast": ndimage.distance_transform_edt(np.mgrid[:120, :120][1] > 30).astype(np.float32),
    "reflectance": np.clip(field(3) * 60 + 200, 0, 255).astype(np.uint8),
    "capped": np.clip(field(3) * 3000 + 7000, 0, 9999).astype(np.int16),
    "buffers": np.array([500, 1000, 2000, 5000, 10_000], np.int16)[
        np.digitize(field(4), [-1, 0, 1, 2])
    ],
    "year_built": np.where(field(5) > 0.5, np.rint(field(6) * 8 + 1990), 0).astype(np.int16),
    "tree_cover": np.where(
        field(7, scale=2) > 0, np.clip(field(8, scale=1) * 15 + 70, 1, 100), 0
    ).astype(np.uint8),
    "canopy_height": np.maximum(field(9) * 10, 0),
    "bands": np.digitize(field(10), np.linspace(-2, 2, 9)).astype(np.uint8),
    "counts": np.random.default_rng(0).poisson(0.3, (120, 120)).astype(np.uint8),
    "clay_percent": patches(40),
    "day_of_year": (field(11) * 50 + 180).clip(0, 360),
    "aspect_cos": np.cos(field(12)),
    "anomaly": np.sign(field(13).round()).astype(np.int8),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_quantities_are_let_be(tmp_path, name):
    layers = lm.open_layers(write_raster(tmp_path / f"{name}.tif", ORDINARY[name]))
    assert layers.notes == []
    assert_array_equal(layers.read()[0], ORDINARY[name])


def test_missing_value_beside_fill_value(tmp_path):
    heat = np.rint(field(0, 60) * 20).astype(np.int16)
    heat[0, :2] = -30, 25
    with netcdf_file(tmp_path / "heat.nc", "w") as file:
        for axis, units, step in (("lat", "degree_N", -1), ("lon", "degreesE", 1)):
            file.createDimension(axis, 60)
            variable = file.createVariable(axis, "d", (axis,))
            variable[:], variable.units = np.arange(60) * step + 20, units
        variable = file.createVariable("heat", "h", ("lat", "lon"))
        variable[:] = heat
        variable._FillValue, variable.missing_value = np.int16(-30), np.int16(25)
    expected = np.where(np.isin(heat, [-30, 25]), np.nan, heat)
    with xarray.open_dataset(tmp_path / "heat.nc", mask_and_scale=False) as stack:
        for layers in (lm.open_layers(tmp_path), lm.open_layers(stack)):
            assert layers.grid.is_lon_lat
            assert_array_equal(layers.read()[0], expected)


def outline(shape):
    rows, columns = np.mgrid[:120, :120]
    return {
        "strip": columns < 20,
        "thin": rows == 119,
        "scene": abs(rows - 60) + abs(columns - 60) > 70,
    }[shape]


@pytest.mark.parametrize("shape", ["strip", "thin", "scene"])
def test_a_margin_of_zeros_in_every_band(tmp_path, shape):
    """The second band has real zeros too, and keeps them."""
    bands = np.stack([field(0) * 100 + 900, np.maximum(field(1), 0), field(2)])
    margin = outline(shape)
    path = write_raster(tmp_path / "export.tif", np.where(margin, 0, bands), names=list("abc"))
    expected = np.where(margin, np.nan, bands)
    assert_array_equal(lm.open_layers(path).read(), expected)
    assert_array_equal(lm.open_layers(path, use="b").read()[0], expected[1])
    assert np.nanmin(on_coarser_grid(path, 120, 8)[0]) > 500
    assert not np.isnan(lm.open_layers(path, use="b", nodata={"b": None}).read()).any()


@pytest.mark.parametrize("shape", ["strip", "scene"])
def test_a_margin_of_zeros_in_one_band(tmp_path, shape):
    values = np.rint(field(0) * 30 + 120).clip(1, 240).astype(np.uint8)
    layers = lm.open_layers(write_raster(tmp_path / "red.tif", values * ~outline(shape)))
    assert_array_equal(layers.read()[0], np.where(outline(shape), np.nan, values))


def test_a_desert_is_dry_in_every_band(tmp_path):
    wet = np.maximum(np.mgrid[:120, :120][1] - 40 + field(0) * 3, 0).astype(np.float32)
    path = write_raster(tmp_path / "rain.tif", [wet, wet * 2, wet * (3 + field(1) / 4)])
    assert not np.isnan(lm.open_layers(path).read()).any()


@pytest.mark.parametrize("name", ["elev", "DEM_30m", "N54E010", "wc2.1_10m_elev"])
def test_sea_at_height_zero(tmp_path, name):
    heights = np.maximum(np.rint(field(0, scale=10) * 100), 0).astype(np.int16)
    heights[60, 60] = -32768
    path = write_raster(tmp_path / f"{name}.tif", heights, nodata=-32768)
    layers = lm.open_layers(path)
    assert_array_equal(np.isnan(layers.read()[0]), heights <= 0)
    assert f"'{name}': -32768" in layers.notes[0]
    # Either way, the void stays one.
    for code, expected in ((-32768, heights < 0), (0, heights <= 0)):
        assert_array_equal(np.isnan(lm.open_layers(path, nodata={name: code}).read()[0]), expected)


@pytest.mark.parametrize("method", ["maxent", "weights"])
def test_random_sites_on_land_get_no_skill_from_the_sea(tmp_path, method):
    heights = np.maximum(field(0, scale=10) * 100, 0)
    write_raster(tmp_path / "dem.tif", heights)
    write_raster(tmp_path / "slope.tif", np.hypot(*np.gradient(heights)))
    cells = np.random.default_rng(0).choice(np.flatnonzero(heights), 200, replace=False)
    x, y = lm.open_layers(tmp_path).grid.centres(cells)
    found = lm.run(pd.DataFrame({"x": x, "y": y}), tmp_path, method=method, threads=1).summary
    assert found["validation"]["verdict"] != "skill"
    assert found["cells"] == np.count_nonzero(heights)


def with_palette(path, colours):
    with rasterio.open(path, "r+") as dataset:
        dataset.write_colormap(1, dict(enumerate(map(tuple, colours))))
    return path


def test_class_layers_are_known_by_palette_name_table_or_pattern(tmp_path):
    random = np.random.default_rng(0)
    strewn = random.integers(1, 45, (120, 120)).astype(np.uint8)
    with_palette(
        write_raster(tmp_path / "a.tif", strewn), random.integers(0, 256, (45, 3)).tolist()
    )
    write_raster(tmp_path / "b.tif", patches(12) * np.float32(10))
    write_raster(tmp_path / "LandCover2020.tif", strewn)
    for name, columns in (("c", {"Rock": list("abcd") * 11}), ("d", {})):
        write_raster(tmp_path / f"{name}.tif", strewn)
        table = pd.DataFrame({"Value": range(1, 45), "Count": 9, **columns})
        pyogrio.write_dataframe(table, tmp_path / "t.dbf", driver="ESRI Shapefile")
        (tmp_path / "t.dbf").rename(tmp_path / f"{name}.tif.vat.dbf")
    ramp = [(255 - 2 * step, 255, step) for step in range(101)]
    with_palette(write_raster(tmp_path / "e.tif", ORDINARY["tree_cover"]), ramp)
    layers = lm.open_layers(tmp_path)
    assert layers.categorical == ["a", "b", "c", "d", "LandCover2020"]
    assert layers.find("c").class_names[2] == "b"
    assert lm.open_layers(layers, continuous="a,b,c,d").categorical == ["LandCover2020"]
    with pytest.raises(lm.InputError, match="cannot be both"):
        lm.open_layers(tmp_path, continuous="a", categorical="A")
    with pytest.raises(lm.InputError, match=r"names b, which .* leaves out"):
        lm.open_layers(tmp_path, use="a", categorical="b")


def test_a_class_that_the_legend_names_is_no_fill_code(tmp_path):
    path = write_raster(tmp_path / "rock.tif", np.array([1, 2, 3, 255], np.uint8)[patches(4) - 1])
    name_classes(path, ["", "chalk", "slate", "sand", *[""] * 251, "water"])
    assert np.nanmax(lm.open_layers(path).read()) == 255


def test_a_quantity_on_a_small_island_is_averaged(tmp_path):
    slope = np.full((1200, 1200), np.nan, np.float32)
    slope[840:1000, 600:1000] = np.random.default_rng(0).gamma(2, 10, (160, 400))
    found = on_coarser_grid(write_raster(tmp_path / "slope.tif", slope), 1200, 10)[0]
    assert_allclose(found, slope.reshape(120, 10, 120, 10).mean((1, 3)), rtol=1e-5)


def test_a_drawn_picture_is_classes_and_a_photograph_is_refused(tmp_path):
    colours = np.array([[230, 80, 80], [80, 200, 90], [255, 255, 255]], np.uint8)
    codes = patches(3) - 1
    path = write_raster(tmp_path / "map.tif", colours[codes].transpose(2, 0, 1))
    layers = lm.open_layers(path)
    assert (layers.names, layers.categorical) == (["map"], ["map"])
    expected = np.array([0xE65050, 0x50C85A, 0xFFFFFF])[codes]
    assert_array_equal(layers.read()[0], expected)
    assert set(np.unique(on_coarser_grid(path, 120, 4))) == set(np.unique(expected))

    alpha = np.where(outline("strip"), 0, 255).astype(np.uint8)
    write_raster(path, [*colours[codes].transpose(2, 0, 1), alpha], photometric="RGB", alpha="YES")
    assert_array_equal(lm.open_layers(path).read()[0], np.where(alpha, expected, np.nan))

    photograph = np.stack([field(seed) * 30 + 128 for seed in range(3)]).astype(np.uint8)
    write_raster(path, photograph)
    with pytest.raises(lm.InputError, match=r"map\.tif is a colour picture"):
        lm.open_layers(path).read()
    assert_array_equal(lm.open_layers(path, continuous="map_1,map_2,map_3").read(), photograph)
    write_raster(path, photograph, names=["clay", "silt", "sand"])
    assert_array_equal(lm.open_layers(path).read(), photograph)


@pytest.mark.parametrize(
    ("name", "turn", "start"),
    [("aspect", 360, 0), ("a", 360, 0), ("wind_dir", 360, -180), ("Aspect", 2 * np.pi, 0)],
)
def test_directions_are_averaged_round_the_circle(tmp_path, name, turn, start):
    angles = np.arctan2(field(0), field(1)) + np.random.default_rng(0).normal(0, 0.2, (120, 120))
    stored = ((angles * turn / (2 * np.pi) - start) % turn + start).astype(np.float32)
    found = on_coarser_grid(write_raster(tmp_path / f"{name}.tif", stored), 120, 4)[0]
    expected = np.exp(1j * angles).reshape(30, 4, 30, 4).mean((1, 3))
    assert np.abs(np.angle(np.exp(2j * np.pi * found / turn) / expected)).max() < 0.002


def test_level_ground_has_no_say_in_a_mean_direction(tmp_path):
    aspect = (np.arctan2(field(0), field(1)) % (2 * np.pi) * 180 / np.pi).astype(np.float32)
    aspect[:8, :8] = -1
    aspect[0, 0] = 100
    path = write_raster(tmp_path / "aspect.tif", aspect)
    assert_array_equal(lm.open_layers(path).read()[0], aspect)
    assert_allclose(on_coarser_grid(path, 120, 4)[0, 0, :2], [100, -1], atol=0.05)


@pytest.mark.parametrize("is_finer", [False, True])
def test_a_model_sees_a_direction_as_a_circle(tmp_path, is_finer):
    aspect = (np.arctan2(field(0), field(1)) % (2 * np.pi) * 180 / np.pi).astype(np.float32)
    stored, factor = (aspect.repeat(2, 0).repeat(2, 1), 0.5) if is_finer else (aspect, 1)
    write_raster(tmp_path / "aspect.tif", stored, TRANSFORM @ Affine.scale(factor))
    write_raster(tmp_path / "other.tif", [field(2), field(3)])
    truth = np.cos(np.radians(aspect - 30))
    cells = np.random.default_rng(0).choice(aspect.size, 100, replace=False)
    x, y = lm.open_layers(tmp_path).grid.centres(cells)
    records = pd.DataFrame({"x": x, "y": y, "moss": truth.flat[cells]})
    model = lm.fit(records, tmp_path, "moss", method=LinearRegression(), threads=1)
    assert model.summary["layers"][:2] == ["aspect_northness", "aspect_eastness"]
    assert_allclose(model.map(tmp_path, outputs="prediction")["prediction"], truth, atol=1e-3)
    table = pd.DataFrame({"aspect": [359, 1, 210], "other_1": 0, "other_2": 0})
    expected = np.cos(np.radians(table["aspect"] - 30))
    assert_allclose(model.predict(table)["prediction"], expected, atol=1e-3)


def test_real_layers_are_judged_as_their_makers_describe_them(data):
    classes = {
        "bradypus": ["biome"],
        "archaeology/bavaria": ["aspect_class"],
        "plum_island": ["landuse_1985", "landuse_1991", "landuse_1999"],
        "prospectivity": ["strat_no"],
        "cast/chile": [],
        "surveys/geochem_pb/layers": ["geomap"],
        "surveys/jura_cd/layers": ["Landuse", "Rock"],
    }
    for folder, expected in classes.items():
        layers = lm.open_layers(data / folder)
        assert layers.categorical == expected
        assert not {"guessed-nodata", "sea", "zero-margin", "direction"} & set(codes_of(layers))
    assert "16% of its cells" in lm.open_layers(data / "archaeology" / "wohld").notes[0]


def test_flats_of_zero_without_records_stop_a_layer_whose_name_says_nothing(tmp_path):
    heights = np.maximum(field(0, scale=10) * 100, 0)
    path = write_raster(tmp_path / "island.tif", heights)
    cells = np.random.default_rng(0).choice(np.flatnonzero(heights), 60, replace=False)
    sites = pd.DataFrame(dict(zip("xy", lm.open_layers(path).grid.centres(cells), strict=True)))
    with pytest.raises(lm.InputError, match=r"island is exactly 0.*'island': 0.*'island': None"):
        lm.fit(sites, path, method="bioclim")
    for code, count in ((0, np.count_nonzero(heights)), (None, heights.size)):
        layers = lm.open_layers(path, nodata={"island": code})
        assert lm.run(sites, layers, method="bioclim").summary["cells"] == count
    rain = write_raster(tmp_path / "rain.tif", heights)
    assert lm.run(sites, rain, method="bioclim").summary["cells"] == heights.size


def test_a_column_of_directions_is_a_circle_too():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(0, 360, (80, 4)), columns=["x", "y", "aspect", "rain"])
    table["moss"] = np.cos(np.radians(table["aspect"] - 30))
    model = lm.fit(table, response="moss", method=LinearRegression(), threads=1)
    assert model.summary["layers"] == ["aspect_northness", "aspect_eastness", "rain"]
    assert_allclose(model.predict(table)["prediction"], table["moss"], atol=1e-4)


def test_an_unnamed_class_round_a_clipped_map_stops_presences(tmp_path):
    codes = patches(9) * ~outline("scene")
    path = write_raster(tmp_path / "landcover.tif", codes)
    cells = np.random.default_rng(0).choice(np.flatnonzero(codes), 60, replace=False)
    sites = pd.DataFrame(dict(zip("xy", lm.open_layers(path).grid.centres(cells), strict=True)))
    with pytest.raises(lm.InputError, match="landcover is exactly 0"):
        lm.fit(sites, path, method="maxent")
    name_classes(path, ["water", *"abcdefghi"])
    assert lm.fit(sites, path, method="maxent").summary["categorical"] == ["landcover"]


def test_a_low_island_has_a_sea_too(tmp_path):
    heights = np.maximum(np.rint(field(0, scale=10) * 8), 0).astype(np.int16)
    found = lm.open_layers(write_raster(tmp_path / "elevation.tif", heights)).read()[0]
    assert_array_equal(np.isnan(found), heights == 0)
