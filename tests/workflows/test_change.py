"""Fitting and simulating land change."""

import json
import shlex
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from scipy import ndimage
from scipy.special import expit
from shapely import box
from sklearn.metrics import roc_auc_score

import likelymap as lm
from likelymap.data.cells import Cells
from likelymap.methods.contract import Method
from tests.helpers import likelymap, read_summary, refusal, write_raster

DRIVERS = {"dist_built_1985": 100, "elevation": 2, "slope": 0.5}


def command(*arguments):
    return likelymap("change", *arguments, "--threads", 1).stdout


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1, masked=True).astype(float).filled(np.nan)


def write(path, values, west=500_000):
    height, width = values.shape
    place = {"crs": "EPSG:32633", "transform": Affine(100, 0, west, 0, -100, 5e6)}
    with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="float32", **place) as dataset:
        dataset.write(values.astype(np.float32), 1)
    return path


def plum_inputs(data):
    names = ["landuse_1985", "landuse_1991", *DRIVERS]
    return [data / "plum_island" / f"{name}.tif" for name in names]


@pytest.fixture(scope="module")
def land(tmp_path_factory):
    """Class 1 becomes 2 where it is high, and 3 on one soil; class 4 vanishes into 2."""
    folder, random = tmp_path_factory.mktemp("land"), np.random.default_rng(0)
    height, soil = random.uniform(-1, 1, (60, 60)), random.choice([3, 4, 9], (60, 60))
    before = np.ones((60, 60))
    before[:, :3], before[:2, 3:] = 2, 4
    odds = np.array([np.ones((60, 60)), np.exp(3 * height - 1), np.where(soil == 9, 1, 0.1)])
    drawn = 1 + (random.random((60, 60)) > (odds / odds.sum(axis=0)).cumsum(axis=0)).sum(axis=0)
    maps = {
        "before": before,
        "after": np.where(before == 1, drawn, 2),
        "height": height,
        "soil": soil,
        "flat": 0 * soil,
    }
    paths = [write(folder / f"{name}.tif", values) for name, values in maps.items()]
    return paths[0], paths[1], lm.open_layers(paths[2:], categorical="soil")


def test_plum_island_agrees_with_the_reference(data, tmp_path):
    increments = [f"--increment={name}={step}" for name, step in DRIVERS.items()]
    command(
        "fit",
        *plum_inputs(data),
        "--like-dinamica",
        *increments,
        "--transitions",
        "1:2,1:3,3:2",
        "-o",
        tmp_path,
    )
    for name, count in (("weights", 79), ("correlation", 9)):
        expected = pd.read_csv(data / "plum_island" / "reference" / f"{name}_1985_1991.csv")
        assert len(expected) == count
        found = pd.read_csv(tmp_path / f"{name}_report.csv")
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)

    # The polytomous form, from the reference's weights alone.
    weights = pd.read_csv(data / "plum_island" / "reference" / "weights_1985_1991.csv")
    forest, sums = read(plum_inputs(data)[0]) == 1, {2: 0, 3: 0}
    for (end, name), rows in weights.query("Transition_From == 1").groupby(
        ["Transition_To", "Variable"]
    ):
        ranks = np.digitize(
            read(data / "plum_island" / f"{name}.tif")[forest], rows["Range_Lower_Limit"]
        )
        sums[end] += rows["Weight_Coefficient"].to_numpy()[ranks - 1]
    mapped = read(tmp_path / "probability_1_to_2.tif")
    assert np.allclose(mapped[forest], np.exp(sums[2]) / (1 + np.exp(sums[2]) + np.exp(sums[3])))
    assert np.isnan(mapped[~forest]).all()


def test_plum_island_defaults_predict_the_next_period(data, tmp_path):
    inputs = plum_inputs(data)
    command("fit", *inputs, "--transitions", "1:2", "--steps", 6, "-o", tmp_path / "fit")
    chances, start = read(tmp_path / "fit" / "probability_1_to_2.tif"), read(inputs[1])
    assert np.nanmean(chances) == pytest.approx(1926 / 49_013, rel=0.1)
    scored = (start == 1) & ~np.isnan(chances)
    later = read(data / "plum_island" / "landuse_1999.tif")
    assert roc_auc_score(later[scored] == 2, chances[scored]) > 0.579
    assert (
        json.loads((tmp_path / "fit" / "summary.json").read_text())["validation"]["verdict"]
        == "skill"
    )

    options = ["--steps", 2, "--replicates", 2, "--distance", "dist_built_1985=2"]
    command("simulate", tmp_path / "fit", *inputs[1:], *options, "-o", tmp_path / "ahead")
    table = pd.read_csv(tmp_path / "ahead" / "allocation.csv")
    assert len(table) == 4 and not table["remainder"].any()
    assert table["demand"][0] == pytest.approx(47_031 * 1926 / 49_013 / 6, rel=0.05)
    built = (start == 1) & (read(tmp_path / "ahead" / "simulated.tif") == 2)
    assert built.sum() == table["demand"][:2].sum()
    expected = table["demand"].sum() / 2
    assert np.nansum(read(tmp_path / "ahead" / "replicate_share.tif")) == expected
    assert np.nansum(read(tmp_path / "ahead" / "change_probability.tif")) == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"non_events": "stayed"}, {"method": "forest"}])
def test_rival_transitions_get_their_observed_rates(land, options):
    model = lm.fit_change(*land, threads=1, **options)
    before, after = read(land[0]), read(land[1])
    for start in (1, 4):
        table = land[2].table(land[2].read()[:, before == start])
        for transition, chances in model.probabilities(start, Cells(table)).items():
            assert chances.mean() == pytest.approx(
                np.mean(after[before == start] == transition.end), abs=0.02
            )
    assert [one["validation"]["verdict"] for one in model.summary["transitions"]] == [
        "skill",
        "skill",
        "unproven",
    ]
    cells = model.tables["counts"].query("`from` == 4")["cells"].sum()
    assert f"only the earlier map has: 4 ({cells:,} cells)" in str(model.summary["notes"])


def test_class_counts_and_files_of_weights(land, tmp_path):
    options = {"like_dinamica": True, "non_events": "stayed", "transitions": "1:3", "threads": 1}
    model = lm.fit_change(*land, tmp_path, **options)
    before, after, cells = read(land[0]), read(land[1]), land[2].read()
    soil = cells[land[2].names.index("soil")]
    counted = model.tables["weights"].query("variable == 'soil'")
    assert counted["area"].tolist() == [
        np.sum((before == 1) & (after != 2) & (soil == code)) for code in (3, 4, 9)
    ]
    table = land[2].table(cells[:, before == 1])
    for file in ({"weights": tmp_path / "weights.dcf"}, {"ranges": tmp_path / "ranges.dcf"}):
        [chances] = lm.fit_change(*land, **options, **file).probabilities(1, Cells(table)).values()
        assert np.allclose(chances, read(tmp_path / "probability_1_to_3.tif")[before == 1])
    (tmp_path / "own.dcf").write_text(":map/soil    3:4    9:10\n1,3    -1    2\n")
    [chances] = (
        lm.fit_change(*land, **options, weights=tmp_path / "own.dcf")
        .probabilities(1, Cells(table))
        .values()
    )
    assert np.allclose(
        np.log(chances / (1 - chances)), table["soil"].map({3: -1, 4: 0, 9: 2}).astype(float)
    )


def test_demand_that_cannot_be_met_is_reported(land, tmp_path):
    model = lm.fit_change(*land, threads=1)
    (tmp_path / "matrix.csv").write_text("From*, To*, Rate\n1, 2, 0.75\n1, 3, 0.75\n")
    runs = [
        lm.simulate_change(model, land[0], land[2], matrix=tmp_path / "matrix.csv", threads=1)
        for _ in range(2)
    ]
    assert np.array_equal(runs[0].simulated, runs[1].simulated)
    assert runs[0].allocation["allocated"].sum() == 58 * 57
    assert runs[0].allocation["remainder"].sum() == 2 * round(0.75 * 58 * 57) - 58 * 57


def test_refusals_name_the_cause(land, tmp_path):
    before, after, layers = land
    moved = write(tmp_path / "moved.tif", read(after), west=500_050)
    for arguments, options, message in [
        ((before, moved), {}, "different grids"),
        ((before, before), {}, "No cell changed"),
        ((before, before.with_stem("height")), {}, "not a land map"),
        ((before, after), {"transitions": "2:1"}, "no events"),
        ((before, after), {"transitions": "1-2"}, "FROM:TO"),
        ((before, after), {"method": "forest", "like_dinamica": True}, "for weights"),
    ]:
        with pytest.raises(lm.InputError, match=message):
            lm.fit_change(*arguments, layers, threads=1, **options)


def fit_command(land, folder, *options):
    """Fit 1 to 2 on height, and return the folder's report of weights if it has one."""
    height = land[0].with_stem("height")
    command("fit", *land[:2], height, "--transitions", "1:2", "-o", folder, *options)
    report = folder / "weights_report.csv"
    return pd.read_csv(report) if report.exists() else None


def test_deltas_and_tolerance_angle_bound_the_ranges(land):
    def areas(**settings):
        settings = {"increment": 0.01, **settings}
        model = lm.fit_change(*land, transitions="1:2", settings=settings, threads=1)
        return model.tables["weights"].query("variable == 'height'")["area"].to_numpy()

    # A step of height holds about 17 cells, and no bend reaches 180 degrees.
    assert areas(tolerance_angle=180).tolist() == [58 * 57]
    assert np.abs(areas(tolerance_angle=180, maximum_delta=500)[:-1] - 520).max() < 20
    assert np.abs(areas(tolerance_angle=0, minimum_delta=300)[:-1] - 320).max() <= 20


def test_abnormal_weights_are_fixed_for_ranges_from_a_file(land, tmp_path):
    before, after, height = map(read, [*land[:2], land[0].with_stem("height")])
    lowest = height[(before == 1) & (after == 2)].min() - 1e-6
    (tmp_path / "ranges.dcf").write_text(f":height/layer_0 -1:{lowest} {lowest}:1\n1,2 0 0\n")
    options = "--like-dinamica", "--fix-abnormal-weights", "--ranges", tmp_path / "ranges.dcf"
    report = fit_command(land, tmp_path / "fitted", *options)
    empty, events = (before == 1) & (height < lowest), np.sum((before == 1) & (after == 2))
    assert report["Executed_Transitions"].tolist() == [0, events]
    assert report["Weight_Coefficient"][0] == pytest.approx(-np.log(empty.sum() * events + 1))
    mapped = read(tmp_path / "fitted" / "probability_1_to_2.tif")[empty]
    assert np.allclose(mapped, 1 / (empty.sum() * events + 2))


def test_weights_that_dinamica_fitted_are_mapped(data, tmp_path):
    file = data / "dinamica" / "yucatan_weights_5_6.dcf"
    lines = [line.split() for line in file.read_text().splitlines() if line.strip()]
    random, total = np.random.default_rng(0), np.zeros((20, 20))
    (tmp_path / "layers").mkdir()
    for (name, *ranges), (pair, *weights) in zip(lines[::2], lines[1::2], strict=True):
        if pair != "2,4":
            continue
        drawn = random.integers(len(ranges), size=total.shape)
        lows = np.array([float(one.split(":")[0]) for one in ranges])
        write(tmp_path / "layers" / f"{name.split('/')[-1]}.tif", lows[drawn])
        total += np.array(weights, float)[drawn]
    before = write(tmp_path / "before.tif", np.full(total.shape, 2))
    after = write(tmp_path / "after.tif", random.choice([2, 4], total.shape))
    options = "--weights", file, "--like-dinamica", "-o", tmp_path / "fitted"
    command("fit", before, after, tmp_path / "layers", *options)
    assert np.allclose(read(tmp_path / "fitted" / "probability_2_to_4.tif"), expit(total))


def test_a_forest_drives_a_simulation_with_patches_from_files(land, tmp_path):
    fitted, height = tmp_path / "fitted", land[0].with_stem("height")
    assert fit_command(land, fitted, "--method", "forest") is None
    before, chances = read(land[0]), read(fitted / "probability_1_to_2.tif")
    assert np.corrcoef(chances[before == 1], read(height)[before == 1])[0, 1] > 0.7

    def simulate(share, patches):
        tables = {
            "--matrix": "From*,To*,Rate\n1,2,0.024",
            "--expander-shares": f"From*,To*,Percent\n1,2,{share}",
            "--patches": f"From*,To*,Mean,Variance,Isometry\n{patches}",
        }
        options = ["-o", tmp_path / "ahead", "--overwrite"]
        for option, text in tables.items():
            options += [option, path := tmp_path / f"{option[2:]}.csv"]
            path.write_text(text)
        printed = command("simulate", fitted, land[0], height, *options)
        return read(tmp_path / "ahead" / "simulated.tif"), printed

    def patch_count(cells):
        return ndimage.label(cells, np.ones((3, 3)))[1]

    simulated, _ = simulate(0, "1,2,20,0,1")
    assert np.sum(simulated != before) == 79
    assert patch_count(simulated != before) in (3, 4)  # of 20 cells, unless two meet
    simulated, printed = simulate(1, "3,1,20,0,1")
    assert patch_count(simulated == 2) == 1
    assert "lacks 1:2, so it adds single cells" in printed


def test_a_simulation_that_cannot_fit_is_refused_before_reading(land, tmp_path, monkeypatch):
    lm.fit_change(*land, transitions="1:2", threads=1).save(tmp_path / "model.likelymap")
    place = {"crs": "EPSG:32633", "transform": Affine(1, 0, 500_000, 0, -1, 5e6)}
    sparse = {"tiled": True, "blockxsize": 2048, "blockysize": 2048, "sparse_ok": True}
    huge = tmp_path / "huge.tif"
    rasterio.open(huge, "w", "GTiff", 70_000, 70_000, 1, dtype="uint8", **place, **sparse).close()
    monkeypatch.delattr(lm.Layers, "read")
    arguments = tmp_path, huge, *land[2].files, "-o", tmp_path / "ahead"
    assert "not 4,900,000,000. Use coarser" in refusal("change", "simulate", *arguments)


def test_strips_and_a_study_area_leave_the_counts_exact(land, monkeypatch):
    monkeypatch.setattr("likelymap.change.stack.CELLS_AT_ONCE", 420)
    half = gpd.GeoSeries([box(500_000, 4_997_000, 506_000, 5e6)], crs="EPSG:32633").to_frame(
        "geometry"
    )
    model = lm.fit_change(*land[:2], lm.open_layers(land[2], area=half), transitions="1:2")
    before, after = (read(path)[:30] for path in land[:2])
    counted = model.tables["weights"].query("variable == 'height'")
    assert counted["area"].sum() == np.sum(before == 1)
    assert counted["events"].sum() == np.sum((before == 1) & (after == 2))
    assert model.tables["counts"]["cells"].sum() == before.size


def test_patches_on_a_large_map_are_measured_where_the_change_is(tmp_path, monkeypatch):
    monkeypatch.setattr("likelymap.change.patch_survey.SIDE", 10)
    monkeypatch.setattr("likelymap.change.patch_survey.MOST_CELLS", 200)
    before, after = np.ones((2, 55, 55))
    after[22:25, 32:35] = after[51:54, 51:54] = 2
    after[12:14, 42:44] = 3
    maps = {"before": before, "after": after, "east": np.indices(before.shape)[1]}
    paths = [write(tmp_path / f"{name}.tif", values) for name, values in maps.items()]
    patcher = lm.fit_change(*paths, threads=1).tables["patcher"]
    assert patcher["mean_size"].tolist() == [9, 4]


def test_a_later_land_map_among_the_layers_is_left_out(data):
    folder = data / "plum_island"
    maps = folder / "landuse_1985.tif", folder / "landuse_1991.tif"
    summary = lm.fit_change(*maps, folder, transitions="1:2").summary
    assert summary["layers"] == ["dist_built_1985", "elevation", "slope"]
    assert any("later land maps" in note and "landuse_1999" in note for note in summary["notes"])
    earlier = lm.fit_change(maps[1], folder / "landuse_1999.tif", folder, transitions="1:2")
    assert "landuse_1985" in earlier.summary["layers"]


def test_a_simulation_says_how_to_repeat_it(land, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lm.fit_change(*land, "fitted", threads=1)
    (tmp_path / "matrix.csv").write_text("From*,To*,Rate\n1,2,0.05\n")
    layers = lm.open_layers(land[2], use=land[2].names, nodata={"soil": 4})
    options = {"steps": 2, "replicates": 2, "distances": {"Flat": 2}, "prune_factor": np.inf}
    options |= {"matrix": "matrix.csv", "patches": "fitted/patcher_patches.csv", "seed": 3}
    ahead = lm.simulate_change("fitted", land[0], layers, "ahead", ignore_ranges=True, **options)
    assert ahead.summary.items() <= read_summary(tmp_path / "ahead").items()
    assert "unlike-distance" in ahead.summary["note_codes"]
    checked = {name.split("/")[-1] for name in ahead.summary["repeat"]["sha256"]}
    tables = {"model.likelymap", "matrix.csv", "patcher_patches.csv"}
    assert checked == tables | {"before.tif", "height.tif", "soil.tif", "flat.tif"}

    monkeypatch.chdir("ahead")
    likelymap(*shlex.split(ahead.summary["repeat"]["command"])[1:])
    for name in ("simulated", "change_probability", "replicate_share"):
        np.testing.assert_array_equal(read(f"{name}.tif"), getattr(ahead, name))
        np.testing.assert_array_equal(read(f"again/{name}.tif"), getattr(ahead, name))
    in_memory = lm.simulate_change(lm.load_change("../fitted"), land[0], land[2], "other")
    assert in_memory.summary["repeat"]["command"] is None


@dataclass(eq=False, repr=False)
class Nearness(Method):
    """Change is likely only near the middle of the change that it saw."""

    needs_places = True

    def _learn(self, cells, observed, context):
        self.middle_ = context.places.positions[observed == 1].mean(axis=0)

    def _scores_at(self, cells, places):
        metres = np.linalg.norm(places.positions - self.middle_, axis=1)
        return expit((1000 - metres) / 100)[:, None]

    def _state(self):
        return {"middle": self.middle_}

    def _restore(self, state):
        self.middle_ = state["middle"]


def test_a_method_that_needs_places_is_fitted_mapped_saved_and_simulated(tmp_path, monkeypatch):
    monkeypatch.setattr("likelymap.methods.state.stored_name", lambda method: "nearness")
    monkeypatch.setattr("likelymap.methods.state.method_class", lambda name: Nearness)
    rows, columns = np.indices((60, 60))
    distance = np.hypot(rows - 20, columns - 40)
    noise = np.random.default_rng(0).random((60, 60))
    maps = {"before": np.ones((60, 60)), "after": 1 + (distance < 10), "noise": noise}
    paths = [write(tmp_path / f"{name}.tif", values) for name, values in maps.items()]
    model = lm.fit_change(*paths, tmp_path / "fitted", method=Nearness(), threads=1)
    assert model.summary["validation"]["scores"]["auc"] > 0.9
    chances = read(tmp_path / "fitted" / "probability_1_to_2.tif")
    assert chances[distance < 8].min() > 0.5 > chances[distance > 12].max()

    # The same projection with no false easting, on a grid that starts 10 cells further east.
    crs = "+proj=tmerc +lon_0=15 +k=0.9996 +datum=WGS84"
    east = Affine(100, 0, 1000, 0, -100, 5e6)
    start, layer = (
        write_raster(tmp_path / "east" / f"{name}.tif", maps[name], east, crs)
        for name in ("before", "noise")
    )
    for source in (model, tmp_path / "fitted"):
        simulated = lm.simulate_change(source, start, layer, prune_factor=1).simulated
        assert np.argwhere(simulated == 2).mean(axis=0) == pytest.approx([20, 30], abs=3)
