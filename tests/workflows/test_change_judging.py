"""What the verdict of a comparison rests on: the whole simulation, patches, and a new period."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from affine import Affine
from scipy import ndimage

import likelymap as lm
from likelymap.change.leads import Blocks, is_clear
from likelymap.data.grid import Grid
from likelymap.simulation.fields import random_field
from tests.helpers import TRANSFORM, likelymap, read_raster, read_summary, write_raster


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Land at four dates, cleared where a layer is high, and a model of the second period."""
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    height = random_field((80, 80), 5, random)
    maps = [1 + (random.random((80, 80)) < 0.02)]
    for _ in range(3):
        maps.append(np.where(random.random((80, 80)) < 0.04 * np.exp(1.5 * height), 2, maps[-1]))
    dates = [write_raster(folder / f"{n}.tif", np.uint8(one)) for n, one in enumerate(maps)]
    layer = write_raster(folder / "height.tif", np.float32(height))
    lm.fit_change(*dates[1:3], layer, folder / "fitted", threads=1)
    return dates, layer, folder / "fitted"


def test_no_seed_changes_the_verdict_or_its_figures(study, tmp_path):
    dates, layer, fitted = study
    found = []
    for seed in range(3):
        ahead = tmp_path / str(seed)
        lm.simulate_change(fitted, dates[2], layer, ahead, seed=seed, threads=1)
        given = ahead / "simulated.tif" if seed else ahead
        summary = lm.compare_change(*dates[2:], given, seed=seed).summary
        merits = [scores["figure_of_merit"] for scores in summary["scores"].values()]
        found.append([merits, *(summary[key] for key in ("verdict", "leads", "toc", "changed"))])
        assert (summary["judged"], summary["fitted_period"]) == ("simulation", False)
    assert found[0] == found[1] == found[2]
    assert found[0][1] == "better than both"


def test_expected_hits_are_the_mean_of_the_replicates(study, tmp_path):
    dates, layer, fitted = study
    ahead = lm.simulate_change(fitted, dates[2], layer, tmp_path, replicates=100, threads=1)
    cleared = read_raster(dates[2]) != read_raster(dates[3])
    hits = lm.compare_change(*dates[2:], tmp_path).summary["scores"]["simulated"]["hits"]
    assert hits == pytest.approx(ahead.replicate_share[cleared].sum(), rel=0.05)


def test_another_map_in_the_folder_is_judged_alone(study, tmp_path):
    dates, layer, fitted = study
    lm.simulate_change(fitted, dates[2], layer, tmp_path, threads=1)
    shutil.copy(dates[3], tmp_path / "simulated.tif")
    summary = lm.compare_change(*dates[2:], tmp_path).summary
    assert summary["scores"]["simulated"]["figure_of_merit"] == 1
    assert (summary["judged"], summary["fitted_period"]) == ("one map", None)
    assert {"one-map", "unknown-period"} <= set(summary["note_codes"])


def test_a_start_that_differs_in_one_cell_is_refused(study, tmp_path):
    dates, layer, fitted = study
    ahead = lm.simulate_change(fitted, dates[2], layer, tmp_path / "ahead", threads=1)
    other = read_raster(dates[2])
    other.flat[np.argmax((other == 1) & (ahead.simulated == 2))] = 2
    with pytest.raises(lm.InputError, match="differ in 1 cell"):
        lm.compare_change(write_raster(tmp_path / "other.tif", other), dates[3], tmp_path / "ahead")


def test_land_without_layers_dilutes_neither_the_rate_nor_the_baselines(tmp_path):
    random = np.random.default_rng(0)
    maps = [np.ones((60, 80), np.uint8)]
    for _ in range(2):  # a tenth of the western half's forest goes, anywhere
        maps.append(maps[-1].copy())
        forest = np.flatnonzero((maps[-1] == 1) & (np.arange(80) < 40))
        maps[-1].flat[random.choice(forest, len(forest) // 10, replace=False)] = 2
    dates = [write_raster(tmp_path / f"{n}.tif", one) for n, one in enumerate(maps)]
    noise = np.where(np.arange(80) < 40, random.random((60, 80)), np.nan)
    layer = write_raster(tmp_path / "noise.tif", np.float32(noise))
    model = lm.fit_change(*dates[:2], layer, threads=1)
    lm.simulate_change(model, dates[1], layer, tmp_path / "ahead", threads=1)
    summary = lm.compare_change(*dates[1:], tmp_path / "ahead").summary
    assert summary["changed"] == {"observed": 216, "simulated": 216}
    assert summary["scores"]["random"]["hits"] == pytest.approx(21.6)
    assert summary["verdict"] == "no better than random"


def test_unrelated_patches_seldom_lead_clearly():
    random, grid = np.random.default_rng(0), Grid(TRANSFORM, 100, 100)

    def patches():
        field = ndimage.gaussian_filter(random.normal(size=(100, 100)), 3, mode="wrap")
        return field > np.quantile(field, 0.9)

    by_blocks = by_cells = 0
    for _ in range(200):
        blocks = Blocks.of(patches(), grid)
        lead = blocks.lead(blocks.totals(patches()), 0.1 * blocks.sizes)
        by_blocks += is_clear(lead)
        by_cells += lead["hits"] > 2 * np.sqrt(0.1 * blocks.sizes.sum())
    assert by_blocks <= 5 and by_cells > 30


def test_one_patch_is_no_evidence(tmp_path):
    before, after = np.ones((2, 40, 40), np.uint8)
    after[5:20, 5:20] = 2
    maps = write_raster(tmp_path / "0.tif", before), write_raster(tmp_path / "1.tif", after)
    summary = lm.compare_change(*maps, maps[1]).summary
    assert summary["verdict"] == "no better than random"
    assert "few-patches" in summary["note_codes"]


def test_the_fitted_period_is_no_test_under_any_name(study, tmp_path):
    dates, layer, fitted = study
    lm.simulate_change(fitted, dates[1], layer, tmp_path / "ahead", threads=1)
    later = write_raster(tmp_path / "truth.tif", np.float32(read_raster(dates[2])))
    alone = shutil.copy(tmp_path / "ahead" / "simulated.tif", tmp_path / "mine.tif")
    for simulated in (tmp_path / "ahead", alone):
        command = "change", "compare", dates[1], later, simulated, "-o", tmp_path / "out"
        assert likelymap(*command, "--overwrite").stdout.startswith("This is no test")
        assert read_summary(tmp_path / "out")["verdict"] == "no test"
        page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
        assert "still later date" in page and "better than" not in page


@pytest.mark.parametrize("has_sample", [True, False])
@pytest.mark.parametrize(
    ("start", "end", "is_fitted"),
    [(1, 2, True), (0, 2, True), (1, 3, True), (0, 1, False), (2, 3, False)],
)
def test_periods_that_overlap_the_fitted_one(study, tmp_path, start, end, is_fitted, has_sample):
    dates, layer, fitted = study
    model = lm.load_change(fitted)
    if not has_sample:  # as in the first model files
        model = replace(model, changed_cells=None)
    lm.simulate_change(model, dates[start], layer, tmp_path, threads=1)
    summary = lm.compare_change(dates[start], dates[end], tmp_path).summary
    assert summary["fitted_period"] is is_fitted
    assert (summary["verdict"] == "no test") is is_fitted


def test_clipped_maps_of_the_fitted_period_are_recognised(study, tmp_path):
    dates, layer, fitted = study
    corner = TRANSFORM @ Affine.translation(30, 20)
    start, end = (
        write_raster(tmp_path / path.name, read_raster(path)[20:, 30:], corner)
        for path in dates[1:3]
    )
    lm.simulate_change(fitted, start, layer, tmp_path / "ahead", threads=1)
    assert lm.compare_change(start, end, tmp_path / "ahead").summary["verdict"] == "no test"


def test_probability_maps_tell_their_fitted_period(study, tmp_path):
    dates, layer, fitted = study
    summary = lm.compare_change(*dates[1:3], dates[2], probability=fitted).summary
    assert summary["verdict"] == "no test"

    lm.simulate_change(lm.fit_change(*dates[:2], layer), dates[1], layer, tmp_path, threads=1)
    summary = lm.compare_change(*dates[1:3], tmp_path, probability=fitted).summary
    assert summary["verdict"] != "no test" and "fitted-probability" in summary["note_codes"]

    with rasterio.open(
        tmp_path / "class_probability.tif", "r+", IGNORE_COG_LAYOUT_BREAK="YES"
    ) as file:
        file.update_tags(FITTED_CHANGE="[]")
    with pytest.raises(lm.InputError, match="damaged tag"):
        lm.compare_change(*dates[1:3], tmp_path)
