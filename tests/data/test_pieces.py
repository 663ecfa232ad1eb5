"""One layer in many files, many layers in one, and files that are passed over."""

import shutil
import struct

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer

import likelymap as lm
from tests.data.test_judging import codes_of, field, on_coarser_grid
from tests.data.test_layers import write_netcdf
from tests.helpers import TRANSFORM, UTM, likelymap, read_summary, write_raster

WHOLE = np.stack([field(0) * 100 + 900, field(1)])
QUARTERS = [(0, 0), (0, 70), (50, 0), (50, 70)]


def write_tiles(folder, stems, values=WHOLE[:1], overlap=0, **options):
    for stem, (top, left) in zip(stems, QUARTERS, strict=False):
        part = values[
            :, top : (120 if top else 50 + overlap), left : (120 if left else 70 + overlap)
        ]
        write_raster(
            folder / f"{stem}.tif", part, TRANSFORM @ Affine.translation(left, top), **options
        )
    return folder


@pytest.mark.parametrize("overlap", [0, 1, 10])
@pytest.mark.parametrize(
    ("stems", "name"),
    [
        ("dem_nw dem_ne dem_sw dem_se", "dem"),
        ("dem1 dem2 dem3 dem4", "dem"),
        ("srtm_38_02 srtm_39_02 srtm_38_03 srtm_39_03", "srtm"),
        ("N54E010 N54E011 N53E010 N53E011", "tiles"),
        (
            "wc2.1_bio_1_tile_16 wc2.1_bio_1_tile_17 wc2.1_bio_1_tile_26 wc2.1_bio_1_tile_27",
            "wc2.1_bio_1",
        ),
    ],
)
def test_tiles_are_joined(tmp_path, stems, name, overlap):
    folder = write_tiles(tmp_path / "tiles", stems.split(), overlap=overlap)
    for source in (folder, sorted(folder.iterdir()), shutil.make_archive(folder, "zip", folder)):
        layers = lm.open_layers(source)
        assert (layers.names, codes_of(layers)) == ([name], ["tiles"])
        assert layers.grid.transform == TRANSFORM
        assert_array_equal(layers.read(), WHOLE[:1])
    assert len(lm.open_layers(folder).files) == 4


@pytest.mark.parametrize("names", [["elev", "ndvi"], None])
def test_an_export_of_several_bands_with_a_tile_missing(tmp_path, names):
    stems = [f"export-{top:010}-{left:010}" for top, left in QUARTERS[:3]]
    values = WHOLE.copy()
    values[:, 3, 80] = -9999
    layers = lm.open_layers(write_tiles(tmp_path, stems, values, names=names))
    values[:, 3, 80] = values[:, 50:, 70:] = np.nan
    assert layers.names == (names or ["export_1", "export_2"])
    assert_array_equal(layers.read(), values)


def test_tiles_of_two_layers_in_one_folder_are_resampled_whole(tmp_path):
    for number, band in ((1, WHOLE[:1]), (12, WHOLE[1:])):
        write_tiles(tmp_path / "t", [f"bio{number}_{tile}" for tile in (16, 17, 26, 27)], band)
    assert lm.open_layers(tmp_path / "t").names == ["bio1", "bio12"]
    expected = WHOLE.reshape(2, 30, 4, 30, 4).mean((2, 4))
    assert_allclose(on_coarser_grid(tmp_path / "t", 120, 4), expected, atol=1e-3)


def test_two_years_that_overlap_in_part_are_no_tiles(tmp_path):
    write_raster(tmp_path / "ndvi_2010.tif", WHOLE[1, :, :70])
    write_raster(
        tmp_path / "ndvi_2011.tif", WHOLE[1, :, 50:] + 1, TRANSFORM @ Affine.translation(50, 0)
    )
    assert lm.open_layers(tmp_path).names == ["ndvi_2010", "ndvi_2011"]


def write_arc_grid(folder, cells):
    """ArcInfo's binary grid, as one tile of floats, after GDAL's notes on the format."""
    folder.mkdir(parents=True)
    height, width = cells.shape
    header = bytearray(308)
    header[:8] = b"GRID1.2\0"
    struct.pack_into(">i", header, 16, 2)
    struct.pack_into(">dd", header, 256, 100, 100)
    struct.pack_into(">5i", header, 288, 1, 1, width, 1, height)
    (folder / "hdr.adf").write_bytes(header)
    bounds = 500_000, 5_300_000 - 100 * height, 500_000 + 100 * width, 5_300_000
    (folder / "dblbnd.adf").write_bytes(struct.pack(">4d", *bounds))
    (folder / "sta.adf").write_bytes(struct.pack(">4d", cells.min(), cells.max(), 0, 1))
    tile = struct.pack(">H", cells.size * 2) + cells.astype(">f4").tobytes()
    for name, body in (("w001001", tile), ("w001001x", struct.pack(">ii", 50, cells.size * 2))):
        opening = bytearray(100)
        struct.pack_into(">ii", opening, 0, 9994, -1004)
        struct.pack_into(">i", opening, 24, 50 + len(body) // 2)
        (folder / f"{name}.adf").write_bytes(opening + body)


def test_arcinfo_grids_keep_their_folders_names(tmp_path):
    folder = tmp_path / "grids"
    for name, band in zip(("elev", "ndvi"), WHOLE, strict=True):
        write_arc_grid(folder / name, band[:20, :30])
    zipped = shutil.make_archive(folder, "zip", tmp_path, "grids")
    for source in (folder, zipped, [folder / "elev" / "hdr.adf", folder / "ndvi" / "w001001.adf"]):
        layers = lm.open_layers(source)
        assert layers.names == ["elev", "ndvi"]
        assert_array_equal(layers.read(), WHOLE[:, :20, :30])


def test_slices_and_variables_of_netcdf_files_are_separate_layers(tmp_path):
    from scipy.io import netcdf_file

    for number, name in enumerate(("now", "later")):
        path = write_netcdf(tmp_path / f"{name}.nc", ("heat", "rain"), times=12)
        with netcdf_file(path, "a") as file:
            file.variables["heat"][:] = np.arange(12)[:, None, None] + 20 * number
    heat = f'vrt://netcdf:"{tmp_path / "now.nc"}":heat'
    for source in ([f"{heat}?bands=1", f"{heat}?bands=7"], f"{heat}?bands=1,7"):
        layers = lm.open_layers(source)
        assert [name[-6:] for name in layers.names] == ["heat_1", "heat_7"]
        assert_array_equal(layers.read()[:, 0, 0], [3, 6])
    both = lm.open_layers(f"{heat}?bands=1", f"{heat.replace('now.nc', 'later.nc')}?bands=1")
    assert both.names == ["now_heat_1", "later_heat_1"]


def test_files_that_could_be_layers_are_named(site, tmp_path):
    folder = shutil.copytree(site.layers, tmp_path / "layers")
    shapes = geopandas.GeoSeries([shapely.box(0, 0, 1, 1)], crs=UTM)
    shapes.to_file(folder / "geology.shp")
    write_raster(folder / "soil" / "clay.tif", WHOLE[0])
    shutil.make_archive(folder / "more", "zip", folder / "soil")
    (folder / "magnetics.ecw").write_bytes(b"a format that needs a licence")
    (folder / "gravity.csv").write_text("x,y,z\n0,1,5\n1,1,6\n0,0,7\n1,0,8\n")
    (folder / "readme.txt").write_text("Layers")
    shutil.copy(site.records, folder / "samples.csv")
    lm.run(site.records, site.layers, folder / "out", "zinc", settings={"n_estimators": 5})
    shutil.copy(folder / "out" / "prediction.tif", folder / "zinc.tif")
    layers = lm.open_layers(folder)
    assert layers.names == lm.open_layers(site.layers).names
    named = {word.strip(",") for word in layers.notes[0].split()}
    assert {"geology.shp", "soil", "more.zip", "magnetics.ecw", "gravity.csv", "zinc.tif"} <= named
    assert not {"geology.dbf", "readme.txt", "samples.csv", "out"} & named
    assert "zinc.tif" not in lm.open_layers(folder, folder / "zinc.tif").notes[0]


def test_a_layer_that_halves_the_map_is_named(tmp_path):
    write_raster(tmp_path / "one" / "a.tif", WHOLE[0])
    write_raster(tmp_path / "one" / "mag.tif", np.where(np.arange(120) < 60, WHOLE[1], np.nan))
    assert "mag (50%)" in lm.open_layers(tmp_path / "one").notes[0]
    west = geopandas.GeoSeries([shapely.box(500_000, 5_288_000, 505_000, 5_300_000)], crs=UTM)
    assert lm.open_layers(tmp_path / "one", area=west).notes == []
    write_raster(tmp_path / "two" / "mag.tif", WHOLE[1, :, :60])
    write_raster(tmp_path / "two" / "z.tif", WHOLE[0])
    assert "extent of mag, which is 50% of that of z" in lm.open_layers(tmp_path / "two").notes[0]


def test_layers_that_never_meet_are_named(site, tmp_path):
    folder = shutil.copytree(site.layers, tmp_path / "layers")
    heat = site.values["heat"]
    is_west = np.arange(heat.shape[1]) < heat.shape[1] // 2
    write_raster(folder / "gravity.tif", np.where(is_west, heat, np.nan))
    write_raster(folder / "magnetics.tif", np.where(is_west, np.nan, heat))
    with pytest.raises(lm.InputError, match=r"gravity.*magnetics|magnetics.*gravity"):
        lm.fit(site.presences, folder, method="weights", threads=1)


def test_brackets_break_nothing(site, tmp_path):
    folder = tmp_path / "data [v2]"
    write_raster(folder / "heat [deg C, mean].tif", site.values["heat"])
    write_raster(folder / "rain [red].tif", site.values["rain"])
    names = ["heat [deg C, mean]", "rain [red]"]
    assert lm.open_layers(folder / "*.tif").names == names
    assert lm.open_layers(folder / "[hx]*.tif").names == names[:1]
    out = tmp_path / "out [1]"
    options = [
        "--response",
        "zinc",
        "--set",
        "n_estimators=5",
        "--use",
        names[0],
        "--use",
        names[1],
    ]
    printed = likelymap("run", site.records, folder / "*.tif", *options, "-o", out).stdout
    assert "out [1]" in printed
    likelymap("run", out / "run.toml", "-o", tmp_path / "again")
    likelymap("predict", out / "model.likelymap", folder, "-o", tmp_path / "next [2]")
    assert read_summary(tmp_path / "again")["layers"] == names


@pytest.mark.parametrize(
    ("crs", "side"), [("ESRI:54009", 300), ("ESRI:54008", 300), ("ESRI:54009", 5)]
)
def test_cells_off_the_globe_have_no_data(tmp_path, crs, side):
    """Mollweide's globe is an ellipse, and the sinusoidal one lies within two cosines."""
    grid = Affine(
        side * 1000, 0, -18e6 if side > 5 else 12e6, 0, -side * 1000, 9e6 if side > 5 else 6.8e6
    )
    path = write_raster(tmp_path / "a.tif", field(0)[:60], grid, crs)
    x, y = grid @ np.meshgrid(np.arange(120) + 0.5, np.arange(60) + 0.5)
    if crs == "ESRI:54009":
        is_off = np.hypot(x / 2, y) > 2**0.5 * 6_378_137
    else:
        lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(0 * x, y)[1]
        is_off = (
            abs(x) > Transformer.from_crs(4326, crs, always_xy=True).transform(0 * x + 180, lat)[0]
        )
    assert 0.05 < is_off.mean() < 0.95
    layers = lm.open_layers(path)
    assert_array_equal(np.isnan(layers.read()[0]), is_off)
    cells = np.random.default_rng(0).choice(np.flatnonzero(~is_off), 60)
    records = pd.DataFrame({"x": x.flat[cells], "y": y.flat[cells], "v": field(0).flat[cells]})
    found = lm.run(records, layers, response="v", settings={"n_estimators": 5}, threads=1)
    assert found.summary["cells"] == np.sum(~is_off)


def test_a_change_under_nested_vrts_is_noticed(tmp_path):
    import rasterio.shutil

    tile = write_raster(tmp_path / "tile.tif", WHOLE[0])
    rasterio.shutil.copy(tile, tmp_path / "inner.vrt", driver="VRT")
    text = (tmp_path / "inner.vrt").read_text()
    (tmp_path / "outer.vrt").write_text(text.replace("tile.tif", "inner.vrt"))
    before = lm.open_layers(tmp_path / "outer.vrt").signature
    assert before == lm.open_layers(tmp_path / "outer.vrt").signature
    write_raster(tile, WHOLE[1], compress="deflate")
    assert before != lm.open_layers(tmp_path / "outer.vrt").signature


def test_rows_beyond_the_poles_have_no_data(tmp_path):
    path = write_raster(tmp_path / "a.tif", field(0, 60), Affine(6, 0, -180, 0, -3.2, 96), 4326)
    assert np.flatnonzero(np.isnan(lm.open_layers(path).read()[0, :, 0])).tolist() == [0, 1, 58, 59]
