"""Files of format 1, as the first release wrote them, open whole."""

import json
import zipfile

import pytest

import likelymap as lm
from likelymap.report.advice import advice, change_advice
from likelymap.report.methods_text import model_methods
from tests.helpers import likelymap, read_summary
from tests.helpers.model_files import STORED

RELEASED = sorted(STORED.glob("format1_*.likelymap"))


def document(path):
    return json.loads(zipfile.ZipFile(path).read("model.json"))


def as_in_format_1(data):
    """Without the keys that format 2 added."""
    added = ("note_codes", "dropped_codes", "layers_verdict", "is_relative")
    if isinstance(data, list):
        return list(map(as_in_format_1, data))
    if isinstance(data, dict):
        return {key: as_in_format_1(value) for key, value in data.items() if key not in added}
    return data


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_model_keeps_its_summary_and_is_saved_in_the_present_format(site, path, tmp_path):
    stored, model = document(path), lm.load(path)
    assert stored["format_version"] == 1
    assert as_in_format_1(model.summary) == stored["summary"]
    model.save(tmp_path / "saved")
    assert document(tmp_path / "saved")["format_version"] == 2
    again = lm.load(tmp_path / "saved")
    assert (again.summary, again.options) == (model.summary, model.options)
    likelymap("predict", path, site.layers, "-q", "-o", tmp_path / "maps")
    assert read_summary(tmp_path / "maps")["validation"] == model.summary["validation"]
    was_proven = stored["summary"]["validation"]["null_p"] <= 0.05
    assert (model.summary["validation"]["layers_verdict"] == "proven") == was_proven
    assert "Fit it again" in advice(model.summary)[0]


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
    assert as_in_format_1(summary) == document(path)["summary"]
    assert "never tested against unrelated layers" in change_advice(summary["transitions"])[-1]
