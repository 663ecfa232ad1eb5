"""With no layers, what only numbers or places a record is no predictor."""

import numpy as np
import pandas as pd
import pytest
from pyproj import Transformer

import likelymap as lm

QUICK = {"method": "forest", "settings": {"n_estimators": 10}}


@pytest.fixture
def table():
    """Presences first, and then absences, which nothing but their order tells apart."""
    random = np.random.default_rng(0)
    lon, lat = random.uniform(9, 10, 80), random.uniform(48, 49, 80)
    columns = {"lon": lon, "lat": lat, "seen": [1] * 40 + [0] * 40}
    return pd.DataFrame(
        columns | {"noise": random.random(80), "height": random.integers(0, 900, 80)}
    )


def test_numbers_and_coordinates_are_left_out_and_named(table):
    random = np.random.default_rng(1)
    east, north = Transformer.from_crs(4326, 3035, always_xy=True).transform(table.lon, table.lat)
    extra = {
        "SampleID": random.integers(1, 10**6, 80),
        "lfd": np.arange(80),
        "bag": np.cumsum(random.integers(1, 9, 80)),
        "tag": random.permutation(80) + 100,
        "fold_random": random.integers(1, 6, 80),
        "UTM_E": random.random(80),
        "UTM_N": random.random(80),
        "a": east.round(),
        "b": north.round(),
    }
    summary = lm.fit(table.assign(**extra), None, "seen", **QUICK).summary
    assert summary["layers"] == ["height", "noise"]
    note = summary["notes"][summary["note_codes"].index("not-predictors")]
    assert all(f" {name}" in note for name in extra)
    assert summary["validation"]["scores"]["auc"] < 0.75


def test_a_column_that_is_named_is_used_or_refused(table):
    table["unit_id"] = [1, 2, 3, 4] * 20
    assert lm.fit(table, None, "seen", use="lat,noise", **QUICK).summary["layers"] == [
        "lat",
        "noise",
    ]
    assert (
        "unit_id" in lm.fit(table, None, "seen", categorical="unit_id", **QUICK).summary["layers"]
    )
    for options in ({"use": "noise", "categorical": "unit_id"}, {"use": "noise,seen"}):
        with pytest.raises(lm.InputError, match=r"(?i)leave it out"):
            lm.fit(table, None, "seen", **options, **QUICK)


def test_a_predictor_below_detection_is_half_the_limit(table):
    copper = np.where(table["height"] < 500, 0.2, table["height"])
    expected = lm.fit(table.assign(Cu_ppm=copper), None, "seen", **QUICK)
    for below in ("<0.4", "-0.4"):
        given = table.assign(Cu_ppm=np.where(copper < 1, below, copper.astype(str)))
        model = lm.fit(given, None, "seen", **QUICK)
        assert "below-detection" in model.summary["note_codes"]
        assert model.held_out.equals(expected.held_out)
        assert model.predict(given[:3]).equals(expected.predict(given.assign(Cu_ppm=copper)[:3]))
