import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from tests.helpers.model_files import STORED, predictions, rewritten, stored_cells


@pytest.fixture(scope="module")
def model(site):
    return lm.fit(
        site.records, site.layers, "cover", categorical="rock", settings={"n_estimators": 3}
    )


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.likelymap"
    model.save(path)
    return path


def test_a_model_comes_back_whole_but_for_the_records_places(model, saved, tmp_path):
    loaded = lm.load(saved)
    assert loaded.summary == model.summary
    pd.testing.assert_frame_equal(loaded.held_out, model.held_out.drop(columns=["x", "y"]))
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("path", sorted(STORED.glob("*.likelymap")), ids=lambda path: path.stem)
def test_released_models_open_and_predict_the_same(path):
    """These files are never rewritten: every later release must open them."""
    model, expected = lm.load(path), pd.read_csv(path.with_suffix(".csv"))
    maps = predictions(model, stored_cells(), list(expected))
    for name in expected:
        np.testing.assert_allclose(maps[name], expected[name], rtol=1e-5, atol=1e-6)


def test_a_newer_format_says_so(saved, tmp_path):
    def newer(name, content):
        return (
            json.dumps(json.loads(content) | {"format_version": 99}) if "json" in name else content
        )

    with pytest.raises(lm.InputError, match=r"newer format.*Upgrade"):
        lm.load(rewritten(saved, tmp_path / "newer", newer))


def test_pickled_arrays_are_refused_unopened(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    pickled = io.BytesIO()
    np.save(pickled, np.array([Trap()]), allow_pickle=True)
    with pytest.raises(lm.InputError, match="other than numbers"):
        lm.load(
            rewritten(
                saved,
                tmp_path / "trap",
                lambda name, content: pickled.getvalue() if "npy" in name else content,
            )
        )
    assert not (tmp_path / "sprung").exists()


def test_every_array_cut_short_is_refused(saved, tmp_path):
    for victim in [name for name in zipfile.ZipFile(saved).namelist() if "npy" in name]:

        def shorten(name, content, victim=victim):
            shorter = io.BytesIO()
            if name == victim:
                np.save(shorter, np.load(io.BytesIO(content))[:-1])
            return shorter.getvalue() or content

        with pytest.raises(lm.InputError, match="damaged"):
            lm.load(rewritten(saved, tmp_path / "short", shorten))
