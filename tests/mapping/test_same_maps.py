"""Window size, threads, and the order of layers and rows change no map, whatever the options."""

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from likelymap.methods.registry import METHODS
from tests.helpers import with_values, write_raster

SETTINGS = {
    "forest": {"n_estimators": 3},
    "boosting": {"max_iter": 3},
    "garp": {"runs": 3},
    "ensemble": {"n_estimators": 2, "runs": 2},
}


@pytest.fixture
def check(site, monkeypatch):
    def check(records, method="forest", has_layers=True, outputs="all", **options):
        options |= {"categorical": "rock", "fold_count": 3}
        if "response" not in options:
            options["background"] = 150
        options |= {"method": method, "settings": SETTINGS.get(method)}

        def maps(records, layers, threads, **options):
            model = lm.fit(records, layers if has_layers else None, threads=threads, **options)
            return model.map(layers, outputs=outputs, threads=threads), model.summary

        def shuffled(table):
            is_table = isinstance(table, pd.DataFrame)
            return table.sample(frac=1, random_state=0).iloc[:, ::-1] if is_table else table

        expected, summary = maps(records, site.layers, 1, **options)
        monkeypatch.setattr(lm.Layers, "windows", lambda layers: list(layers.grid.windows(37, 41)))
        backwards = sorted(site.layers.iterdir(), reverse=True)
        others = {name: shuffled(value) for name, value in options.items()}
        found, other_summary = maps(shuffled(records), backwards, 3, **others)
        assert list(found) == list(expected)
        for name in expected:
            np.testing.assert_array_equal(found[name], expected[name], name)
        if not has_layers:  # a note lists the columns in their order
            del summary["notes"][0], other_summary["notes"][0]
        assert other_summary == summary

    return check


@pytest.mark.parametrize("method", METHODS)
def test_every_method(site, check, method):
    check(pd.read_csv(site.presences), method)


@pytest.mark.parametrize("option", ["thin", "buffer", "effort", "target_group"])
def test_every_way_to_choose_rows(site, check, tmp_path, option):
    values = {
        "thin": 300,
        "buffer": 600,
        "effort": write_raster(tmp_path / "effort.tif", np.abs(site.values["noise"])),
        "target_group": pd.read_csv(site.records)[["x", "y"]],
    }
    check(pd.read_csv(site.presences), **{option: values[option]})


@pytest.mark.parametrize("outputs", ["usual", "expected_error"])
def test_a_table_with_no_layers(site, check, outputs):
    table = with_values(site, pd.read_csv(site.records)[["x", "y", "zinc"]])
    check(table, has_layers=False, outputs=outputs, response="zinc")
