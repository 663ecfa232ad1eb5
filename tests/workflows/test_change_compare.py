import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from scipy.spatial import KDTree
from sklearn.metrics import roc_auc_score

import likelymap as lm
from likelymap.change.agreement import fuzzy_similarity, toc
from tests.helpers import TRANSFORM, likelymap, read_raster, read_summary, refusal, write_raster


def write_maps(folder, *maps):
    return [
        write_raster(folder / f"{name}.tif", np.array(values, np.uint8), nodata=255)
        for name, values in zip(("before", "observed", "simulated"), maps, strict=True)
    ]


def test_outcomes_are_counted_by_hand(tmp_path):
    maps = [[1, 1, 1, 1, 1, 1, 2, 1]], [[2, 2, 2, 3, 1, 1, 2, 255]], [[2, 1, 1, 2, 2, 1, 2, 2]]
    summary = lm.compare_change(*write_maps(tmp_path, *maps)).summary
    ours, chance, distance = summary["scores"].values()
    assert [ours[key] for key in ("hits", "misses", "wrong_hits", "false_alarms")] == [1, 2, 1, 1]
    assert ours["figure_of_merit"] == 1 / 5
    assert chance["figure_of_merit"] == pytest.approx(1.5 / (4 + 1))
    assert (distance["wrong_hits"], distance["false_alarms"]) == (1, 2)
    assert summary["verdict"] == "no better than random"
    assert "no class 3" in str(summary["notes"]) and "Left out: 1 " in str(summary["notes"])


def test_fuzzy_similarity_equals_a_search_of_all_pairs():
    random = np.random.default_rng(0)
    before = np.ones((30, 40), np.float32)
    maps = random.choice(np.float32([1, 2, 3]), (2, 30, 40), p=[0.97, 0.02, 0.01])

    def one_way(first, second, window):
        offsets = np.abs(np.argwhere(first > 1)[:, None] - np.argwhere(second > 1))
        match = (first[first > 1][:, None] == second[second > 1]) & (offsets.max(2) <= window // 2)
        credit = (match * 2 ** (-np.linalg.norm(offsets, axis=2) / 2)).max(axis=1)
        return credit.mean(), match.any(axis=1).mean()

    for window, *found in fuzzy_similarity(before, *maps).to_numpy():
        expected = np.minimum(one_way(*maps, window), one_way(*maps[::-1], window))
        np.testing.assert_allclose(found, expected)


def test_toc_takes_ties_together():
    random = np.random.default_rng(0)
    scores = random.integers(0, 9, 500).astype(float)
    changed = random.random(500) < scores / 20
    curve = toc(changed, scores)
    assert curve.auc == pytest.approx(roc_auc_score(changed, scores))
    for threshold, flagged, hits in curve.table.to_numpy():
        assert (flagged, hits) == (np.sum(scores >= threshold), changed[scores >= threshold].sum())


def test_plum_island_baselines_match_the_reference(data, tmp_path):
    before, after = (read_raster(data / "plum_island" / f"landuse_{y}.tif") for y in (1985, 1991))
    built = np.where((before == 1) & (after == 2), 2, before)
    nearness = -read_raster(data / "plum_island" / "dist_built_1985.tif")
    probability = write_raster(tmp_path / "probability_1_to_2.tif", nearness)
    maps = write_maps(tmp_path, before, built, built)
    summary = lm.compare_change(*maps, probability=probability).summary
    assert summary["scores"]["simulated"]["figure_of_merit"] == 1
    assert summary["verdict"] == "better than both"
    assert summary["scores"]["random"]["figure_of_merit"] == pytest.approx(0.0200, abs=5e-5)
    [area] = summary["toc"]
    assert (area["cells"], area["changed"]) == (49_013, 1926)
    assert area["auc"] == pytest.approx(0.6310, abs=5e-5)
    distances, _ = KDTree(np.argwhere(before == 2)).query(np.argwhere(before == 1))
    assert area["distance_auc"] == pytest.approx(roc_auc_score(built[before == 1], -distances))


def test_the_command_takes_a_simulation_folder(tmp_path):
    before, observed, _ = write_maps(tmp_path, [[1, 1, 1, 2]], [[2, 1, 1, 2]], [[2, 1, 1, 2]])
    chances = np.float32([[0.9, 0.2, 0.1, 0]])
    write_raster(tmp_path / "change_probability.tif", chances)
    first = write_raster(tmp_path / "fit" / "probability_1_to_2.tif", 1 - chances)
    second = write_raster(tmp_path / "fit" / "other.tif", chances, names=["<i>mine"])
    output = tmp_path / "out"
    command = "change", "compare", before, observed, tmp_path, "-o", output
    assert "not place change clearly" in likelymap(*command, "--probability", first, second).stdout
    assert [area["auc"] for area in read_summary(output)["toc"]] == [1, 0, 1]
    assert pd.read_csv(output / "figure_of_merit.csv")["figure_of_merit"].tolist() == pytest.approx(
        [1, 0.2, 0]
    )
    page = (output / "report.html").read_text(encoding="utf-8")
    assert page.count('<div class="plot">') == 4 and "data:image/png" in page and "<i>" not in page
    assert "--overwrite" in refusal(*command)
    assert "fourth" in refusal(*command, first)


@pytest.mark.parametrize(
    ("observed", "simulated", "merit"), [(1, 1, None), (2, 1, 0), (1, 2, 0), (3, 3, 1)]
)
def test_maps_with_little_or_no_change_are_explained(tmp_path, observed, simulated, merit):
    maps = write_maps(tmp_path, [[1, 1, 2]], [[observed, 1, 2]], [[simulated, 1, 2]])
    likelymap("change", "compare", *maps, "-o", tmp_path / "out")
    summary = read_summary(tmp_path / "out")
    assert summary["scores"]["simulated"]["figure_of_merit"] == merit
    assert ("no class 3" if merit else "shows no change") in str(summary["notes"])


def test_unfit_maps_are_refused(tmp_path):
    before, observed, simulated = write_maps(tmp_path, [[1, 2]], [[2, 2]], [[1, 2, 2]])
    command = "change", "compare", "-o", tmp_path / "out", before, observed, simulated
    assert "3 x 1 cells, not 2 x 1" in refusal(*command)
    write_raster(simulated, np.uint8([[1, 2]]), TRANSFORM @ Affine.translation(1, 0))
    assert "corners" in refusal(*command)
    write_raster(simulated, np.float32([[0.1, 0.7]]))
    assert "not a class map" in refusal(*command)
    write_raster(simulated, np.uint8([[255, 255]]), nodata=255)
    assert "No cell has data" in refusal(*command)
    assert not (tmp_path / "out").exists()


def test_a_comparison_says_how_to_repeat_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    maps = np.random.default_rng(0).choice([1, 2], (3, 20, 20), p=[0.8, 0.2])
    before, observed, _ = write_maps(Path("ahead"), *maps)
    chances = np.random.default_rng(1).random((20, 20), np.float32)
    for name in ("ahead/change_probability", "fit/probability_1_to_2", "other"):
        write_raster(f"{name}.tif", chances)
    options = {"probability": ["fit", "other.tif"], "seed": 4, "threads": 1}
    summary = lm.compare_change(before, observed, "ahead", "out", **options).summary
    assert len(summary["toc"]) == 3 and len(summary["repeat"]["sha256"]) == 6

    monkeypatch.chdir("out")
    likelymap(*shlex.split(summary["repeat"]["command"])[1:])
    for table in Path().glob("*.csv"):
        assert table.read_bytes() == ("again" / table).read_bytes()
    assert read_summary(Path("again"))["scores"] == summary["scores"]


def test_python_callers_are_told_their_own_keywords(tmp_path):
    maps = write_maps(tmp_path, [[1, 1, 2]], [[2, 1, 2]], [[2, 1, 2]])
    assert "Pass probability= for" in str(lm.compare_change(*maps).summary["notes"])
    with pytest.raises(lm.InputError, match="Choose another with output="):
        lm.compare_change(*maps, output=maps[0])
    assert "Choose another with -o" in refusal("change", "compare", *maps, "-o", maps[0])
