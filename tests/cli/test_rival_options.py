"""Options and settings that something else makes void, or that are given twice, are refused."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from tests.helpers import likelymap, make_site, read_summary, refusal, with_values, write_raster

QUICK = {"fold_count": 2, "categorical": "rock", "use": "heat,rain,rock"}
FOREST = ["--response", "zinc", "--set", "n_estimators=2", "--outputs", "prediction"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return make_site(tmp_path_factory.mktemp("small"), (24, 30), 48)


@pytest.fixture(scope="module")
def land(site):
    heat = site.values["heat"]
    maps = [np.where(np.isnan(heat), np.nan, 1 + (heat > cut)) for cut in (1.2, 0.4)]
    return [write_raster(site.layers.parent / f"{n}.tif", one) for n, one in enumerate(maps)]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"response": "zinc", "background": 10_000}, "background="),
        ({"response": "zinc", "threshold": "max-tss"}, "threshold="),
        ({"folds": "loo", "fold_count": 5}, "fold_count="),
        ({"folds": "cover", "fold_count": 5}, "fold_count="),
        ({"folds": "knndm", "group": "cover"}, "group="),
        ({"use": "heat", "select": True}, "select="),
        ({"scheduler": "nowhere"}, "scheduler="),
        ({"settings": {"runs": 3}, "tune": {"Runs": [1, 2]}}, "runs is in both"),
        ({"settings": {"runs": 3, "Runs": 4}}, "one name"),
    ],
)
def test_a_fit_refuses_an_option_even_at_its_default(site, options, named):
    with pytest.raises(lm.InputError, match=named):
        lm.fit(site.records, site.layers, **options)


@pytest.mark.parametrize(
    ("method", "response", "settings"),
    [
        ("weights", None, {"ranges": "quantile", "increment": 1}),
        ("weights", None, {"ranges.heat": [0], "increment.heat": 1}),
        ("weights", None, {"ranges": "dinamica", "quantiles": 3}),
        ("weights", None, {"minimum_delta": 1}),
        ("weights", None, {"cut": "contrast"}),
        ("weights", None, {"least_t": 2}),
        ("weights", None, {"ranges.rock": [15]}),
        ("weights", "found", {"unit_area": 1}),
        ("belief", None, {"ranges": [0], "classes": 3}),
        ("belief", None, {"ranges": "count", "width.rain": 1}),
        ("belief", None, {"no_site_bias": "rain", "reliability.rain": 0.5}),
        ("garp", None, {"runs": 1, "max_features": 0.5}),
        ("garp", None, {"scaling": "byte", "bins": 10}),
        ("garp", None, {"ranges.heat": [0, 1]}),
        ("garp", None, {"replace": False}),
        ("garp", None, {"abundance_classes": 3}),
        ("garp", "found", {"smoothing": 0.5}),
    ],
)
def test_the_last_of_these_settings_would_do_nothing(site, method, response, settings):
    with pytest.raises(lm.InputError, match=f"The setting {list(settings)[-1]} "):
        lm.fit(site.records, site.layers, response, method=method, settings=settings, **QUICK)


def test_an_estimator_is_held_to_the_same(site):
    with pytest.raises(lm.InputError, match="increment is for dinamica"):
        lm.fit(site.presences, site.layers, method=lm.WeightsOfEvidence("quantile", increment=1))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "weights", "settings": {"ranges.heat": [0], "quantiles": 3}},
        {
            "method": "weights",
            "settings": {"cut": "contrast"},
            "tune": {"ranges": ["auto", "ascending"]},
            "categorical": None,
        },
        {"method": ["belief", "garp"], "settings": {"runs": 2, "ranges.heat": [0, 1]}},
        {"method": lm.Garp.classic()},
    ],
)
def test_a_setting_that_some_layer_candidate_or_rival_uses_passes(site, options):
    layers = site.layers
    if "categorical" in options:
        layers = lm.open_layers(layers, continuous="rock")
    assert lm.fit(site.presences, layers, **QUICK | options).summary["layers"]


def test_background_limits_a_target_group_or_is_refused(site):
    options = {"method": "bioclim", "target_group": site.records, **QUICK}
    assert lm.fit(site.presences, site.layers, background=30, **options).summary["background"] == 30
    with pytest.raises(lm.InputError, match="background= is of no use beside a target group"):
        lm.fit(site.presences, site.layers, background=500, **options)


def test_the_usual_number_limits_a_background_table_too(site, tmp_path):
    presences = with_values(site, pd.read_csv(site.presences))
    table = with_values(site, pd.read_csv(site.records)[["x", "y"]]).sample(
        10_050, replace=True, random_state=0
    )
    options = {"method": "bioclim", "target_group": table, "fold_count": 2, "use": "heat"}
    model = lm.run(presences, None, tmp_path, background=10_000, **options)
    assert (
        model.summary["background"] == model.summary["repeat"]["settings"]["background"] == 10_000
    )


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--seed 1 --seed 2", "--seed takes one value"),
        ("--target-group a.csv --background-table b.csv", "--target-group/--background-table"),
        ("--set max_depth=1 --set Max_depth=2", "--set gives Max_depth twice"),
        ("--nodata heat=0 --nodata heat=1", "--nodata gives heat twice"),
        ("--try max_depth=1,2 --try max_depth=3,4", "--try gives max_depth twice"),
        ("--try n_estimators=1,2", "both --set and --try"),
        ("--try max_depth=1,2 --tune", "--tune is for"),
    ],
)
def test_one_thing_given_twice(site, tmp_path, words, named):
    assert named in refusal(
        "run", site.records, site.layers, *FOREST, *words.split(), "-o", tmp_path
    )


def test_the_same_value_twice_is_no_rival(site, tmp_path):
    likelymap("run", site.records, site.layers, *FOREST, *FOREST, "-o", tmp_path)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--increment heat=1 --set ranges=quantile", "increment.heat is for dinamica"),
        ("--minimum-delta 1 --set ranges=auto", "minimum_delta is for dinamica"),
        ("--increment heat=1 --set increment.heat=2", "increment.heat twice"),
        ("--increment rock=1 --categorical rock", "rock holds classes"),
        ("--like-dinamica --set quantiles=4", "quantiles is for quantile"),
        ("--fix-abnormal-weights --set empty_classes=zero", "--fix-abnormal-weights"),
        ("--set unit_area=1", "unit_area"),
    ],
)
def test_rivals_in_a_fit_of_land_change(site, land, tmp_path, words, named):
    assert named in refusal("change", "fit", *land, site.layers, *words.split(), "-o", tmp_path)


def test_a_file_of_ranges_overrules_settings_only_for_its_own_layers(site, land, tmp_path):
    lm.fit_change(*land, lm.open_layers(site.layers, use="heat"), tmp_path)
    options = {"ranges": tmp_path / "ranges.dcf", "fold_count": 2}
    lm.fit_change(*land, site.layers, settings={"increment.rain": 1}, **options)
    with pytest.raises(lm.InputError, match=r"increment\.heat is overruled by ranges="):
        lm.fit_change(*land, site.layers, settings={"increment.heat": 1}, **options)


def test_a_setting_at_its_default_stands_against_a_preset(site, land):
    model = lm.fit_change(*land, site.layers, like_dinamica=True, settings={"prior": "true"})
    assert model.transitions[0].estimator.prior == "true"


def test_too_few_permutations_are_not_dropped_in_silence(site):
    with pytest.raises(lm.InputError, match="permutations= must be 0, or at least 19"):
        lm.describe_points(site.records, column="zinc", permutations=9)


@pytest.fixture(scope="module")
def written(site):
    folder = site.layers.parent / "written"
    likelymap("run", site.records, site.layers, *FOREST, "--fold-count", 3, "-o", folder)
    return folder


@pytest.fixture
def recipe(written):
    """A run.toml to change, which still finds its inputs."""
    copy = shutil.copytree(written, written.with_name("copy"))
    yield copy / "run.toml"
    shutil.rmtree(copy)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("treshold = 0.5", "write threshold"),
        ("colour = false", "key colour"),
        ('model = "x"', "key model"),
        ('overwrite = "no"', "overwrite takes true or false"),
        ("group = true", "group takes a value"),
        ("Fold-Count = 4", "fold_count twice"),
        ("thin = [100, 200]", "--thin takes one value"),
        ("background = 50", "--background is for presences"),
    ],
)
def test_a_line_that_the_user_added_to_a_recipe(recipe, tmp_path, line, named):
    recipe.write_text(f"{line}\n{recipe.read_text()}")
    assert named in refusal("run", recipe, "-o", tmp_path)


def test_options_on_either_side_of_a_recipe_replace_its_own(recipe, tmp_path):
    said = likelymap("run", "--fold-count", 2, recipe, "-o", tmp_path).stdout
    assert read_summary(tmp_path)["validation"]["folds"] == 2
    assert "replace fold_count" in said


def test_a_recipe_of_an_earlier_release_repeats_without_what_it_ignored(recipe, tmp_path):
    recipe.write_text(f"background = 50\n{recipe.read_text()}")
    summary = read_summary(recipe.parent)
    summary["repeat"]["settings"]["background"] = 50
    recipe.with_name("summary.json").write_text(json.dumps(summary))
    assert "background changes nothing" in likelymap("run", recipe, "-o", tmp_path).stdout
    maps = [(folder / "prediction.tif").read_bytes() for folder in (recipe.parent, tmp_path)]
    assert maps[0] == maps[1]
    assert "--background is for" in refusal("run", recipe, "--background", 50, "-o", tmp_path / "x")
