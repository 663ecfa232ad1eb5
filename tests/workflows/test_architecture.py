"""What the architecture page says of adding to the product is true."""

import sys
from pathlib import Path
from types import ModuleType

import numpy as np

from likelymap.methods.registry import METHODS
from tests.helpers import likelymap, read_raster, read_summary


def test_the_manuals_new_method_works(site, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")
    module = ModuleType("likelymap.methods.nearness")
    exec(page.split("```python")[1].split("```")[0], vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(METHODS, "nearness", "nearness.Nearness")
    likelymap("run", site.presences, site.layers, "--method", "nearness", "-o", tmp_path / "run")
    likelymap("predict", tmp_path / "run" / "model.likelymap", site.layers, "-o", tmp_path / "new")
    assert read_summary(tmp_path / "run")["validation"]["scores"]["auc"] > 0.7
    np.testing.assert_array_equal(
        *(read_raster(tmp_path / name / "prediction.tif") for name in ("run", "new"))
    )
