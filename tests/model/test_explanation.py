"""Why one place got its score."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import likelymap as lm
from tests.helpers import likelymap, read_raster, refusal

AT = 500_050 + 100 * 40, 5_299_950 - 100 * 30


def test_a_linear_models_contributions_are_its_terms(site):
    layers = lm.open_layers(site.layers, continuous="rock")
    model = lm.fit(site.records, layers, "zinc", method=LinearRegression())
    why = model.explain(site.layers, *AT)
    here = np.array([site.values[name][30, 40] for name in model.summary["layers"]])
    expected = model.estimator.coef_ * (here - model.applicability.cells_.mean(axis=1))
    np.testing.assert_allclose(
        why.layers["contribution"][model.summary["layers"]], expected, atol=1e-4
    )
    assert why.usual + why.layers["contribution"].sum() == pytest.approx(why.score, abs=1e-4)


def test_explain_gives_the_maps_score_and_the_rule_that_fired(site, tmp_path):
    lm.run(
        site.presences,
        site.layers,
        tmp_path,
        method="garp",
        settings={"runs": 1},
        categorical="rock",
        background=500,
    )
    row, column = np.argwhere(read_raster(tmp_path / "rule.tif") == 2)[0]
    command = ["explain", tmp_path / "model.likelymap", site.layers, "--at"]
    output = likelymap(*command, 500_050 + 100 * column, 5_299_950 - 100 * row).stdout
    assert f"{read_raster(tmp_path / 'prediction.tif')[row, column]:.3g}" in output.splitlines()[0]
    assert pd.read_csv(tmp_path / "rules.csv")["rule"][1] in output
    assert "no data there" in refusal(*command, 500_050, 5_299_950)
