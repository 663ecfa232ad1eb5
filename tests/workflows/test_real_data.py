"""The main job on real files, as a user would run it."""

import numpy as np
import pandas as pd

from tests.helpers import likelymap, read_raster, read_summary


def test_sloth(data, tmp_path):
    sloth = data / "bradypus"
    likelymap("run", sloth / "bradypus.csv", sloth, "-o", tmp_path)
    summary = read_summary(tmp_path)
    assert (summary["task"], summary["records"]["read"], summary["records"]["used"]) == (
        "presence-only",
        116,
        94,
    )
    assert summary["validation"]["verdict"] == "skill"
    assert summary["validation"]["scores"]["auc"] > 0.75
    assert summary["categorical"] == ["biome"]
    prediction, cells = (
        read_raster(tmp_path / "prediction.tif"),
        pd.read_csv(sloth / "presence_cells.csv"),
    )
    assert np.isfinite(prediction).sum() == 9766
    to_presences = read_raster(tmp_path / "dissimilarity_presences.tif")
    np.testing.assert_array_equal(to_presences[cells["row"], cells["col"]], 0)


def test_iron_age_enclosures(data, tmp_path):
    bavaria = data / "archaeology" / "bavaria"
    options = ["--where", "type=Viereckschanze", "--categorical", "aspect_class"]
    likelymap("run", bavaria / "sites.csv", bavaria, "-o", tmp_path, *options)
    summary = read_summary(tmp_path)
    records = summary["records"]
    assert records["read"] == 22_836 == records["used"] + sum(records["dropped"].values())
    assert records["dropped"]["type is not Viereckschanze"] == 22_836 - 396
    assert summary["validation"]["scores"]["auc"] > 0.7


def test_cookfarm_soil_moisture_has_no_skill(data, tmp_path):
    farm = data / "cast" / "cookfarm"
    options = ["--response", "VW", "--use", "DEM,NDRE.Sd,TWI,Bt", "-o", tmp_path]
    result = likelymap("run", farm / "train.csv", farm / "predictors_2012-03-25.grd", *options)
    assert read_summary(tmp_path)["validation"]["verdict"] == "no skill"
    assert "no skill" in result.stdout.splitlines()[0]
    assert "no skill" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert np.isfinite(read_raster(tmp_path / "prediction.tif")).sum() == 3865
