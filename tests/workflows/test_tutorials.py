"""The manual's commands run as written, and what it says of them is true."""

import re
import runpy
import shlex
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

from tests.helpers import likelymap, read_raster, read_summary

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Type a tutorial's commands, and stay in the folder where they end."""

    def follow(name):
        monkeypatch.chdir(tmp_path)
        text = (ROOT / "docs" / "tutorials" / f"{name}.md").read_text(encoding="utf-8")
        script = "".join(re.findall(r"```sh\n(.*?)```", text, flags=re.S)).replace("\\\n", "")
        for program, *arguments in map(shlex.split, script.splitlines()):
            if program == "python":
                monkeypatch.setattr(sys, "argv", arguments)
                runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
            elif program == "cd":
                monkeypatch.chdir(*arguments)
            else:
                assert program == "likelymap"
                likelymap(*arguments)

    return follow


def validation(folder):
    return read_summary(Path(folder))["validation"]


def correlation(first, second):
    maps = pd.DataFrame({path: read_raster(path).ravel() for path in (first, second)})
    return maps.corr("spearman").iloc[0, 1]


def test_the_species_moves_uphill_and_loses_range(follow):
    follow("species")
    importance = read_summary(Path("now"))["importance"]
    assert validation("now")["verdict"] == "skill"
    assert validation("now")["layers_verdict"] == "proven"
    assert max(importance, key=importance.get) == "temperature"
    assert correlation("now/prediction.tif", "truth/today.tif") > 0.85
    assert correlation("future/prediction.tif", "truth/future.tif") > 0.85

    change, warmth = read_raster("future/range_change.tif"), read_raster("today/temperature.tif")
    gained, lost = change == 1, change == 2
    true_gain = read_raster("truth/future.tif") - read_raster("truth/today.tif")
    assert lost.sum() > gained.sum() > 0 > np.nansum(true_gain)
    assert np.mean(true_gain[gained] > 0) > 0.9 and np.mean(true_gain[lost] < 0) > 0.9
    assert warmth[gained].mean() < warmth[lost].mean() - 2

    is_new = read_raster("2070/temperature.tif") > np.nanmax(warmth) + 0.5
    assert np.mean(read_raster("future/applicable.tif")[is_new] == 0) > 0.95


def test_buried_ground_turns_from_unlikely_to_unknown(follow):
    follow("archaeology")
    assert validation("plain")["verdict"] == validation("fair")["verdict"] == "skill"
    assert validation("fair")["layers_verdict"] == "proven"
    buried = read_raster("buried.tif")

    def mean(path, is_buried=1):
        return read_raster(path)[buried == is_buried].mean()

    assert mean("truth/density.tif") > mean("truth/density.tif", is_buried=0)
    assert mean("plain/prediction.tif") < mean("plain/prediction.tif", is_buried=0) - 0.1
    for name in ("ignorance", "plausibility"):
        assert mean(f"fair/{name}.tif") > mean(f"plain/{name}.tif") + 0.15


def test_weights_find_the_host_rock_and_count_the_faults_once(follow):
    follow("prospectivity")
    assert validation("targets")["verdict"] == "skill"
    assert correlation("targets/prediction.tif", "truth/density.tif") > 0.85
    weights = pd.read_csv("targets/weights.csv", index_col=["layer", "class"])["weight"]
    assert weights["rock"].idxmax() == "3"
    assert weights["dist_fault"].iloc[0] > 0 > weights["dist_fault"].iloc[-1]

    assert pd.read_csv("targets/independence.csv")["ratio"].item() < 0.7
    pairs = pd.read_csv("targets/independence_pairs.csv", index_col=["first", "second"])
    assert set(pairs["cramer"].idxmax()) == {"dist_fault", "fault_density"}
    cells_in_a_unit = 0.05 / 0.25**2
    corrected, textbook = (
        np.nansum(read_raster(f"{folder}/prediction.tif")) / cells_in_a_unit
        for folder in ("targets", "textbook")
    )
    assert corrected == pytest.approx(80, rel=0.05)
    assert textbook > 1.5 * 80


def test_spatial_folds_tell_the_soil_maps_true_error(follow):
    follow("soil")
    errors = read_raster("carbon/prediction.tif") - read_raster("truth/carbon.tif")
    assert validation("carbon")["verdict"] == "skill"
    assert round(np.sqrt(np.nanmean(errors**2))) == 5
    assert 5 < validation("carbon")["scores"]["rmse"] < 6
    assert round(validation("flattered")["scores"]["rmse"]) == 3
    assert len(pd.read_csv("next/next_sites.csv")) == 5


def test_clearing_beats_chance_and_its_risk_map_beats_distance(follow):
    follow("land-change")
    assert validation("fitted")["verdict"] == "skill"
    assert validation("fitted")["layers_verdict"] == "proven"
    rate = pd.read_csv("fitted/matrix_multi_step.csv")["Rate"].item()
    assert rate == pytest.approx(1 - 0.92**0.1, rel=0.01)
    checked = read_summary(Path("checked"))
    merit = {name: scores["figure_of_merit"] for name, scores in checked["scores"].items()}
    assert checked["verdict"] == "no better than distance"
    assert merit["simulated"] > 3 * merit["random"]
    curve = next(curve for curve in checked["toc"] if curve["map"] == "probability_1_to_2")
    assert curve["auc"] > curve["distance_auc"] + 0.05

    before, now = read_raster("land_2010.tif"), read_raster("land_2020.tif")
    assert np.mean((before == now)[np.isfinite(now)]) > 0.9
    risk = read_raster("ahead/change_probability.tif")
    assert risk[now == 1].mean() == pytest.approx(0.08, rel=0.05)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(page)):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
