"""Rasters as people have them give the clean file's cells, or a message that says why not."""

import shutil

import geopandas
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rioxarray
import shapely
import xarray
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import CRS, Transformer
from scipy.io import netcdf_file

import likelymap as lm
from likelymap.errors import InputError
from tests.helpers import TRANSFORM, UTM, name_classes, write_raster

FULL = np.arange(1, 25, dtype=np.float32).reshape(4, 6)
CLEAN = np.where(np.isin(FULL, [1, 9]), np.nan, FULL)
HEADER = "ncols 6\nnrows 4\nxllcorner 500000\nyllcorner 5299600\ncellsize 100\nNODATA_value -9999\n"
WORLD = Affine(60, 0, -180, 0, -45, 90)


def coded(code, dtype="float32"):
    return np.where(np.isnan(CLEAN), code, CLEAN.astype(float)).astype(dtype)


def text_grid(gap="-9999", header=HEADER, form="{:.0f}"):
    rows = (" ".join(gap if np.isnan(cell) else form.format(cell) for cell in row) for row in CLEAN)
    return header + "\n".join(rows) + "\n"


def on_grid_of(path, shape=(4, 6), transform=TRANSFORM, crs=UTM, **options):
    """A layer's cells beside two others, which outvote it on the grid."""
    base = path.with_name("base.tif")
    write_raster(base, np.zeros((2, *shape), np.float32), transform, crs)
    return lm.open_layers(path, base, **options).read()[0]


def write_netcdf(path, names=("heat",), times=0, lon=(-150, -90, -30, 30, 90, 150)):
    with netcdf_file(path, "w") as file:
        axes = {"time": (range(times), "days since 2000-01-01")} if times else {}
        axes |= {"lat": ([-67.5, -22.5, 22.5, 67.5], "degrees_north"), "lon": (lon, "degrees_east")}
        for axis, (values, units) in axes.items():
            file.createDimension(axis, len(values))
            variable = file.createVariable(axis, "d", (axis,))
            variable[:], variable.units = values, units
        for name in names:
            variable = file.createVariable(name, "h", tuple(axes))
            variable[:] = coded(-1, "int16")[::-1]
            variable._FillValue, variable.scale_factor, variable.add_offset = np.int16(-1), 0.5, 3.0
    return path


TEXT_GRIDS = {
    "plain": text_grid(),
    "centres": text_grid()
    .replace("corner 500000", "center 500050")
    .replace("corner 5299600", "center 5299650"),
    "dx and dy": text_grid().replace("cellsize 100", "dx 100\ndy 100"),
    "decimal commas": text_grid(form="{:.1f}").replace(".", ","),
    "NA": text_grid("NA"),
    "nan": text_grid("nan"),
    "NA declared": text_grid("NA", HEADER.replace("-9999", "NA")).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("form", TEXT_GRIDS)
@pytest.mark.parametrize("suffix", ["asc", "txt"])
def test_text_grids_in_a_folder_and_a_zip(tmp_path, form, suffix):
    folder = tmp_path / "layers"
    folder.mkdir()
    (folder / f"heat.{suffix}").write_bytes(TEXT_GRIDS[form].encode())
    (folder / "heat.prj").write_text(CRS(UTM).to_wkt("WKT1_ESRI"))
    (folder / "readme.txt").write_text("Heat, in degrees.")
    for source in (folder, shutil.make_archive(folder, "zip", tmp_path, "layers")):
        layers = lm.open_layers(source)
        assert (layers.names, layers.grid.transform) == (["heat"], TRANSFORM)
        assert layers.grid.crs.to_epsg() == 32632
        assert_array_equal(layers.read()[0], CLEAN)
    assert_array_equal(on_grid_of(folder / f"heat.{suffix}", (3, 5)), CLEAN[:3, :5])


@pytest.mark.parametrize(
    ("text", "message"), [(text_grid()[:-4], "cut short"), (text_grid("sea"), "line 7")]
)
def test_broken_text_grids(tmp_path, text, message):
    (tmp_path / "heat.asc").write_text(text)
    with pytest.raises(InputError, match=rf"heat\.asc.*{message}"):
        lm.open_layers(tmp_path)


@pytest.mark.parametrize("driver", ["RRASTER", "GSBG", "GS7BG"])
def test_grd_from_r_or_surfer_alone_and_beside_its_tif(tmp_path, driver):
    tif = write_raster(tmp_path / "heat.tif", coded(-9999), nodata=-9999)
    with rasterio.open(tif) as given:
        profile = given.meta | {"driver": driver}
        with rasterio.open(tmp_path / "heat.grd", "w", **profile) as copied:
            copied.write(given.read())
    for source in (tmp_path / "heat.grd", tmp_path):
        assert_array_equal(lm.open_layers(source).read(), [CLEAN])


def test_real_grd_shares_the_grid_of_its_tif(data):
    folder = data / "cast" / "bioclim"
    layers = lm.open_layers(folder / "bioclim.grd", folder / "predictors.tif")
    assert not any("Resampled" in note for note in layers.notes)
    assert layers.names == lm.open_layers(folder / "bioclim.grd").names


@pytest.mark.parametrize(
    ("code", "dtype", "tag", "is_noted"),
    [
        (np.finfo("float32").min, "float32", -3.4e38, False),
        (-3.4e38, "float32", -9999, False),
        (-3.4e38, "float32", None, False),
        (np.nan, "float32", -9999, False),
        (np.finfo("float64").min, "float64", np.finfo("float64").min, False),
        (-9999.9, "float64", -9999.9, False),
        (2**31 - 1, "int32", 2**31 - 1, False),
        (2**31 - 1, "int32", None, True),
        (-9999, "float32", None, True),
        (-32768, "int16", None, True),
        (255, "uint8", None, True),
    ],
)
def test_nodata_is_blank_and_never_blended(tmp_path, code, dtype, tag, is_noted):
    layers = lm.open_layers(write_raster(tmp_path / "heat.tif", coded(code, dtype), nodata=tag))
    assert_array_equal(layers.read()[0], CLEAN)
    assert any("nodata={'heat': None}" in note for note in layers.notes) == is_noted

    fine = (np.random.default_rng(0).permutation(96).reshape(8, 12) + 1).astype(dtype)
    expected = fine.astype(float)
    fine[::2, ::2], expected[::2, ::2] = code, np.nan
    path = write_raster(tmp_path / "fine.tif", fine, TRANSFORM @ Affine.scale(0.5), nodata=tag)
    assert_allclose(on_grid_of(path), np.nanmean(expected.reshape(4, 2, 6, 2), (1, 3)), rtol=1e-6)


def test_a_real_depth_is_kept_and_a_guess_can_be_overruled(tmp_path):
    depths = np.array([[-9999, -8000], [-20, -3000]], np.int16)
    assert_array_equal(lm.open_layers(write_raster(tmp_path / "sea.tif", depths)).read()[0], depths)
    path = write_raster(tmp_path / "heat.tif", coded(-9999))
    assert_array_equal(lm.open_layers(path, nodata={"heat": None}).read()[0], coded(-9999))


def test_scale_offset_and_mask_band(tmp_path):
    path = write_raster(tmp_path / "heat.tif", FULL.astype("uint16"))
    with rasterio.open(path, "r+") as dataset:
        dataset.scales, dataset.offsets = [0.1], [-273.15]
        dataset.write_mask(np.isfinite(CLEAN))
    assert_allclose(lm.open_layers(path).read()[0], CLEAN * 0.1 - 273.15, rtol=1e-6)
    assert_allclose(on_grid_of(path, (3, 5)), CLEAN[:3, :5] * 0.1 - 273.15, rtol=1e-6)


def test_mixed_types_and_rounded_origins_are_read_as_they_are(tmp_path):
    write_raster(tmp_path / "a.tif", FULL.astype("uint8"))
    spelling = CRS(UTM).to_wkt("WKT1_ESRI")
    write_raster(tmp_path / "b.tif", FULL / 8, Affine.translation(1e-4, 0) @ TRANSFORM, spelling)
    layers = lm.open_layers(tmp_path)
    assert_array_equal(layers.read(), [FULL, FULL / 8])
    assert layers.notes == []


def test_netcdf(tmp_path):
    one = lm.open_layers(write_netcdf(tmp_path / "one.nc"))
    assert one.grid.transform == WORLD
    assert one.grid.is_lon_lat
    two = write_netcdf(tmp_path / "two.nc", ("heat", "rain"))
    with pytest.raises(InputError, match=r"several variables.*two\.nc.?:rain"):
        lm.open_layers(two)
    timed = write_netcdf(tmp_path / "timed.nc", times=3)
    with pytest.raises(InputError, match="3 times"):
        lm.open_layers(timed)
    for source in (one, f"netcdf:{two}:rain", f"vrt://{timed}?bands=1"):
        assert_array_equal(lm.open_layers(source).read()[0], CLEAN * 0.5 + 3)
    with pytest.raises(InputError, match="uneven"):
        lm.open_layers(write_netcdf(tmp_path / "uneven.nc", lon=(0, 1, 2, 10, 30, 90)))


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_unusable_files(tmp_path):
    write_raster(tmp_path / "scan.tif", FULL, None, None)
    (tmp_path / "broken.tif").write_text("not a raster")
    for name, message in (("scan", "where it is"), ("broken", "cannot be read"), ("gone", "exist")):
        with pytest.raises(InputError, match=rf"{name}\.tif.*{message}"):
            lm.open_layers(tmp_path / f"{name}.tif")


def test_south_up(tmp_path):
    south_up = Affine(100, 0, 500_000, 0, 100, 5_299_600)
    layers = lm.open_layers(write_raster(tmp_path / "heat.tif", CLEAN[::-1] / 8, south_up))
    assert layers.grid.transform == TRANSFORM
    assert_array_equal(layers.read()[0], CLEAN / 8)


@pytest.mark.parametrize(("west", "base_west"), [(0, -180), (-180, 0), (-180, 120)])
def test_longitudes_wrap(tmp_path, west, base_west):
    path = write_raster(tmp_path / "heat.tif", FULL / 8, Affine(60, 0, west, 0, -45, 90), 4326)
    cells = on_grid_of(path, (4, 4), Affine(60, 0, base_west, 0, -45, 90), 4326)
    assert_allclose(cells, np.roll(FULL / 8, (west - base_west) // 60, axis=1)[:, :4])


@pytest.mark.parametrize(("crs", "west"), [(UTM, 500_000), ("EPSG:32660", 729_000)])
def test_a_plane_survives_reprojection(tmp_path, crs, west):
    """The second grid lies across the antimeridian."""
    target = Affine(1000, 0, west - 20_000, 0, -1000, 5_300_000)
    centres = target @ np.meshgrid(np.arange(40) + 0.5, np.arange(4) + 0.5)
    lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(*centres)[1]
    plane = np.repeat(50 - (np.arange(20, dtype="float32")[:, None] + 0.5) / 4, 1440, axis=1)
    path = write_raster(tmp_path / "lat.tif", plane, Affine(0.25, 0, -180, 0, -0.25, 50), 4326)
    assert_allclose(on_grid_of(path, (4, 40), target, crs), lat, atol=1e-4)


@pytest.mark.parametrize("categorical", [None, "rock"])
def test_classes_are_never_averaged(tmp_path, categorical):
    codes = np.random.default_rng(0).choice([10, 30, 70], (4, 6)).astype("int16")
    fine = np.kron(codes, np.ones((3, 3), "int16"))
    fine[1::3, 1::3] = 50
    path = write_raster(tmp_path / "rock.tif", fine, TRANSFORM @ Affine.scale(1 / 3))
    assert_array_equal(on_grid_of(path, categorical=categorical), codes)
    write_raster(path, codes[:2, :3], TRANSFORM @ Affine.scale(2))
    expected = np.kron(codes[:2, :3], np.ones((2, 2)))
    assert_array_equal(on_grid_of(path, categorical=categorical), expected)


def test_a_smaller_layer_is_padded_with_nodata_and_noted(tmp_path):
    path = write_raster(tmp_path / "heat.tif", FULL[:2].astype("uint8"))
    assert_array_equal(on_grid_of(path), np.where(FULL <= 12, FULL, np.nan))
    assert "Resampled" in lm.open_layers(tmp_path).notes[0]
    write_raster(path, FULL, Affine.translation(9000, 0) @ TRANSFORM)
    with pytest.raises(InputError, match="heat does not overlap"):
        lm.open_layers(tmp_path).read()


def test_only_named_classes_make_a_class_layer(tmp_path):
    for name in ("heat", "rock"):
        write_raster(tmp_path / f"{name}.tif", (FULL % 2).astype("uint8"))
    name_classes(tmp_path / "rock.tif", ["chalk", "slate"])
    layers = lm.open_layers(tmp_path)
    assert layers.find("rock").class_names == {0: "chalk", 1: "slate"}
    assert layers.notes == ["Taken as class layers: rock."]


def test_duplicate_names(tmp_path):
    for number, name in enumerate(("june", "july")):
        write_raster(tmp_path / "one" / f"{name}.tif", FULL + number, names=["mean"])
        write_raster(tmp_path / "two" / f"{name}.tif", [FULL + number] * 2, names=["low", "high"])
        write_raster(tmp_path / name / "heat.tif", FULL + number)
    assert lm.open_layers(tmp_path / "one").names == ["july", "june"]
    assert lm.open_layers(tmp_path / "two").names[:2] == ["july_low", "july_high"]
    with pytest.raises(InputError, match="Two layers are called 'heat'"):
        lm.open_layers(tmp_path / "june", tmp_path / "july")


def test_area(tmp_path):
    path = write_raster(tmp_path / "heat.tif", FULL)
    area = geopandas.GeoSeries([shapely.box(499_000, 5_299_000, 500_310, 5_299_810)], crs=UTM)
    area.to_crs(4326).to_file(tmp_path / "area.gpkg")
    cells = lm.open_layers(path, area=tmp_path / "area.gpkg").read()[0]
    assert cells[np.isfinite(cells)].tolist() == [13, 14, 15, 19, 20, 21]
    with pytest.raises(InputError, match="off the layers"):
        lm.open_layers(path, area=area.translate(50_000)).read()


def test_area_on_longitudes_from_zero(tmp_path):
    path = write_raster(tmp_path / "heat.tif", FULL, Affine(60, 0, 0, 0, -45, 90), 4326)
    area = geopandas.GeoSeries([shapely.box(-60, 0, 60, 45)], crs=4326)
    cells = lm.open_layers(path, area=area).read()[0]
    assert cells[np.isfinite(cells)].tolist() == [7, 12]


@pytest.mark.parametrize("options", [{}, {"masked": True}, {"band_as_variable": True}])
def test_xarray_from_rioxarray(tmp_path, options):
    path = write_raster(tmp_path / "a.tif", [coded(-1)] * 2, names=["heat", "rain"], nodata=-1)
    layers = lm.open_layers(rioxarray.open_rasterio(path, **options))
    assert (layers.names, layers.grid.transform) == (["heat", "rain"], TRANSFORM)
    assert_array_equal(layers.read(), [CLEAN, CLEAN])


def test_xarray_south_up_transposed_with_an_undeclared_code():
    axes = {"lon": np.arange(-150, 180, 60), "lat": np.arange(-67.5, 90, 45)}
    stack = xarray.Dataset({"heat": (("lon", "lat"), coded(-9999)[::-1].T)}, axes)
    layers = lm.open_layers(stack)
    assert (layers.grid.transform, layers.grid.crs) == (WORLD, CRS(4326))
    assert_array_equal(layers.read()[0], CLEAN)
    with pytest.raises(InputError, match="Choose one time"):
        lm.open_layers(stack.expand_dims(time=2))


def test_an_area_with_holes_and_crossed_edges_is_the_same_in_any_window(tmp_path):
    path = write_raster(tmp_path / "heat.tif", np.ones((40, 40), np.float32))
    ring = shapely.Point(501_013, 5_298_007).buffer(900) - shapely.Point(501_000, 5_298_000).buffer(
        333
    )
    corners = [
        (502_111, 5_296_520),
        (503_900, 5_299_517),
        (503_900, 5_296_520),
        (502_111, 5_299_517),
    ]
    area = geopandas.GeoSeries([ring, shapely.Polygon(corners)], crs=UTM)
    layers = lm.open_layers(path, area=area)
    x, y = layers.grid.centres(np.arange(1600).reshape(40, 40))
    expected = ~shapely.contains_xy(area.make_valid().union_all(), x, y)
    for window in (layers.grid.whole, *layers.grid.windows(7, 9)):
        assert_array_equal(layers.outside(window), expected[window.toslices()])
