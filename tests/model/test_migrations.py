"""Files of format 1, as the first release wrote them, open whole."""

import json
import zipfile

import pytest

import likelymap as lm
from likelymap.report import wording
from likelymap.report.methods_text import model_methods
from tests.helpers import likelymap, read_summary
from tests.helpers.model_files import STORED

RELEASED = sorted(STORED.glob("format1_*.likelymap"))


def document(path):
    return json.loads(zipfile.ZipFile(path).read("model.json"))


def without_codes(summary):
    summary = {key: value for key, value in summary.items() if key != "note_codes"}
    if "records" in summary:
        summary["records"] = {key: summary["records"][key] for key in ("read", "used", "dropped")}
    return summary


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_model_keeps_its_summary_and_is_saved_in_the_present_format(site, path, tmp_path):
    stored, model = document(path), lm.load(path)
    assert stored["format_version"] == 1
    assert without_codes(model.summary) == stored["summary"]
    model.save(tmp_path / "saved")
    assert document(tmp_path / "saved")["format_version"] == 2
    again = lm.load(tmp_path / "saved")
    assert (again.summary, again.options) == (model.summary, model.options)
    likelymap("predict", path, site.layers, "-q", "-o", tmp_path / "maps")
    assert read_summary(tmp_path / "maps")["validation"] == stored["summary"]["validation"]


def test_options_and_codes_are_recovered_from_the_summary():
    model = lm.load(STORED / "format1_bioclim_options.likelymap")
    options, summary = model.options, model.summary
    assert (options.where, options.learning.method) == (("kind=a",), ["bioclim", "maxent"])
    assert (options.threshold, options.noise_test, options.seed) == (0.2, 2, 5)
    assert options.folding.folds == "cluster"
    assert set(summary["records"]["dropped_codes"].values()) == {"where", "thinned"}
    assert "The background is where the target group" in model_methods(summary, options).paragraph


def test_a_land_change_model_says_that_it_met_no_null():
    path = STORED / "change" / "format1_weights.likelymap"
    summary = lm.load_change(path).summary
    assert without_codes(summary) == document(path)["summary"]
    assert (
        "never tested against unrelated layers" in wording.change_advice(summary["transitions"])[0]
    )
