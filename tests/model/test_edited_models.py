"""An edited model file gives a result or a refusal in every command that takes one.

Each model has thousands of single edits. Set MUTATIONS to try more of them than the usual few.
"""

import os
import random

import numpy as np
import pytest

import likelymap as lm
from tests.helpers import likelymap, make_site, refusal, write_raster
from tests.helpers.model_edits import ModelEdits

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # absurd numbers overflow

COUNT = int(os.environ.get("MUTATIONS", "12"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("small"), (24, 30), 48)
    heat = site.values["heat"]
    for date, cut in enumerate((1, 0.3, 0)):
        land = np.where(np.isnan(heat), np.nan, 1 + (heat + site.values["noise"] / 2 > cut))
        write_raster(site.layers.with_name(f"{date}.tif"), land)
    return site


@pytest.fixture(scope="module")
def models(site):
    layers = lm.open_layers(site.layers, use="heat,rock", categorical="rock")
    small = {"settings": {"n_estimators": 2}}
    home = site.layers.parent
    fitted = {
        "quantity": lm.fit(site.records, layers, "zinc", buffer=500, noise_test=2, **small),
        "classes": lm.fit(site.records, layers, "cover", **small),
        "absences": lm.fit(site.records, layers, "found", method=["belief", "bioclim"]),
        "change": lm.fit_change(home / "0.tif", home / "1.tif", layers),
    }
    for name, model in fitted.items():
        model.save(home / f"{name}.likelymap")
    return {name: ModelEdits(home / f"{name}.likelymap") for name in fitted}


def commands(name, path, site, folder):
    into = ["--threads", 1, "--overwrite", "-o"]
    if name == "change":
        start, end = (site.layers.with_name(f"{date}.tif") for date in (1, 2))
        return [
            ["change", "simulate", path, start, site.layers, *into, folder / "ahead"],
            ["change", "compare", start, end, folder / "ahead", *into, folder / "compared"],
            ["inspect", path],
        ]
    return [
        ["predict", path, site.layers, "--outputs", "prediction,applicable", *into, folder / "map"],
        ["predict", path, site.records, site.layers, *into, folder / "points"],
        ["explain", path, site.layers, "--at", 501_550, 5_298_550],
        ["aoa", path, site.layers, "--outputs", "why_outside", *into, folder / "area"],
        ["inspect", path, site.layers],
    ]


@pytest.mark.parametrize("name", ["quantity", "classes", "absences", "change"])
def test_no_edit_ends_in_a_traceback(site, models, tmp_path, name):
    edits = list(models[name].edits)
    worked = 0
    for edit in random.Random(0).sample(edits, min(COUNT, len(edits))):
        print(edit)  # for a failure's report
        path = models[name].write(edit, tmp_path / "edited.likelymap")
        for command in commands(name, path, site, tmp_path):
            if likelymap(*command, status=(0, 2)).exit_code:
                break
        else:
            worked += 1
    assert 0 < worked < COUNT


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("quantity", "summary.training_area.frame_km2: zero"),
        ("quantity", "summary.records.used: negative"),
        ("quantity", "summary.validation.scores.rmse: missing"),
        ("quantity", "summary.importance_by_chance: empty"),
        ("quantity", "applicability.schema.classes.rock.0: text"),
        ("quantity", "applicability.cells: negatives"),
        ("quantity", "applicability.matrix: gaps"),
        ("classes", "summary.classes: empty"),
        ("classes", "summary.classes.bog: missing"),
        ("absences", "summary.comparison.1.scores: empty"),
        ("absences", "held_out.1.values: zeros"),
        ("absences", "held_out.0.values: zero"),
        ("absences", "method.fitted.tables.0: zeros"),
        ("change", "summary.steps: huge"),
        ("change", "summary.categorical: empty"),
        ("change", "transitions.0.3: huge"),
        ("change", "transitions.0.1: zero"),
        ("change", "tables.shares.2.values: huge"),
    ],
)
def test_an_edit_that_leaves_no_right_result_is_put_down_to_the_file(
    site, models, tmp_path, name, edit
):
    path = models[name].write(edit, tmp_path / "edited.likelymap")
    first, *_, last = commands(name, path, site, tmp_path)
    assert "is damaged" in refusal(*first)
    assert "is damaged" in refusal(*last)
