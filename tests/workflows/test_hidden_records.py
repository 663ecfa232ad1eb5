"""Try to recover the records from what is meant to be sent, and from what is not."""

import html
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import likelymap as lm
from likelymap.methods.registry import METHODS
from tests.helpers import likelymap, read_raster, read_summary, refusal, with_values
from tests.helpers.recovery import bands, best_recovery, pictures

SETTINGS = {
    "forest": {"n_estimators": 30},
    "boosting": {"max_iter": 20},
    "garp": {"runs": 5},
    "ensemble": {"n_estimators": 10, "runs": 3},
}
QUICK = "--method", "bioclim", "--background", 300
HIDDEN = *QUICK, "--hide-records"


def halves(table, layers, x="x", y="y"):
    """Records to train on, their cells, and as many cells of records that the model never sees."""
    cells = layers.grid.cells_at(table[x].to_numpy(), table[y].to_numpy())
    is_mapped = (cells >= 0) & layers.in_study_area(layers.read()).ravel()[cells]
    table = table.assign(cell=cells)[is_mapped].drop_duplicates("cell")
    table = table.sample(len(table) // 2 * 2, random_state=0)
    return table[::2].drop(columns="cell"), table["cell"].values[::2], table["cell"].values[1::2]


def page_of(folder):
    return html.unescape((folder / "report.html").read_text(encoding="utf-8"))


def check_recovery(table, layers, folder, x="x", y="y", **options):
    """Returns the ordinary run's maps, and the cells of its records and of the unseen ones."""
    records, seen, unseen = halves(table, layers, x, y)
    model = lm.run(records, layers, folder / "hidden", outputs="all", hide_records=True, **options)
    lm.predict(model, layers, folder / "predicted", outputs="all")
    ordinary = bands(folder / "predicted")
    assert best_recovery(ordinary, seen)[0] > 0.9
    for sent in (
        bands(folder / "hidden"),
        pictures(folder / "hidden"),
        pictures(folder / "predicted"),
    ):
        found, how = best_recovery(sent, seen)
        assert found <= best_recovery(sent, unseen)[0] + 0.08, how
    for name in ("hidden", "predicted"):
        assert '"dots":[]' in page_of(folder / name)
    return ordinary, seen, unseen


@pytest.mark.parametrize("method", METHODS)
def test_no_method_gives_its_presences_away(site, tmp_path, method):
    layers = lm.open_layers(site.layers, categorical="rock")
    records = pd.read_csv(site.records).query("found == 1")[["x", "y"]]
    options = {"method": method, "settings": SETTINGS.get(method), "background": 500}
    check_recovery(records, layers, tmp_path, fold_count=3, **options)
    for name, values in bands(tmp_path / "hidden").items():
        if name in ("rule_conclusion.tif:1", "rule.tif:1", "strongest.tif:2", "why_outside.tif:2"):
            assert np.nansum(values % 1) == 0, name  # codes are never averaged
    tables = {path.stem for path in (tmp_path / "hidden").glob("*.csv")}
    assert tables <= {"response_curves", "gain", "independence", "independence_pairs"}
    for title in ("strongest rules", "Weights of heat", "<h3>Masses"):
        assert title not in page_of(tmp_path / "hidden") + page_of(tmp_path / "predicted")


@pytest.mark.parametrize("response", ["zinc", "found", "cover"])
def test_no_task_gives_its_records_away(site, tmp_path, response):
    layers = lm.open_layers(site.layers, categorical="rock")
    options = {"response": response, "settings": SETTINGS["forest"]}
    check_recovery(pd.read_csv(site.records), layers, tmp_path, **options)


def test_bavarian_enclosures_stay_hidden_though_a_forest_peaks_at_them(data, tmp_path):
    bavaria = data / "archaeology" / "bavaria"
    sites = pd.read_csv(bavaria / "sites.csv").query("type == 'Grabenwerk'")
    layers = lm.open_layers(bavaria, categorical="aspect_class")
    ordinary, seen, unseen = check_recovery(sites, layers, tmp_path, "lon", "lat", method="forest")
    prediction = {"": ordinary["prediction.tif:1"]}
    assert best_recovery(prediction, seen)[0] > best_recovery(prediction, unseen)[0] + 0.08
    # The blocks still say where sites are likely.
    scores = read_raster(tmp_path / "hidden" / "prediction.tif").ravel()
    assert np.nanmedian(scores[unseen]) > np.nanquantile(scores, 0.85)


def test_an_ordinary_report_does_give_the_records_away(site, tmp_path):
    records, seen, _ = halves(pd.read_csv(site.presences), lm.open_layers(site.layers))
    lm.run(records, site.layers, tmp_path, method="bioclim", background=300)
    levels = pictures(tmp_path)["Unlike the presences"].ravel()
    assert np.all(levels[seen] == np.nanmin(levels))
    assert best_recovery(pictures(tmp_path), seen)[0] > 0.8


def test_no_outline_shows_a_buffer(site, tmp_path):
    pd.read_csv(site.presences)[:15].to_csv(tmp_path / "few.csv", index=False)
    run = "run", tmp_path / "few.csv", site.layers, "--buffer", 500
    likelymap(*run, *QUICK, "-o", tmp_path / "run")
    likelymap(*run, *HIDDEN, "-o", tmp_path / "hidden")
    predict = "predict", tmp_path / "run" / "model.likelymap", site.layers
    likelymap(*predict, "-o", tmp_path / "cut")
    likelymap(*predict, "--everywhere", "-o", tmp_path / "whole")
    few = pd.read_csv(tmp_path / "few.csv")
    cells = lm.open_layers(site.layers).grid.cells_at(few["x"].values, few["y"].values)
    outline = np.where(np.isnan(read_raster(tmp_path / "cut" / "prediction.tif")), np.nan, 1)
    assert best_recovery({"": outline}, cells)[0] > 0.4

    land = np.isfinite(site.truth)
    land[64:, 88:] = False  # too few cells for a block
    sent = [pictures(tmp_path / name) for name in ("hidden", "cut", "whole")]
    for maps in sent:
        assert "Prediction" in maps
        for values in maps.values():
            np.testing.assert_array_equal(np.isfinite(values), land)
    np.testing.assert_array_equal(np.isfinite(bands(tmp_path / "hidden")["binary.tif:1"]), land)
    assert "cover all of the layers" in page_of(tmp_path / "cut")
    assert read_summary(tmp_path / "hidden")["binary"] == read_summary(tmp_path / "run")["binary"]


def test_a_picture_does_not_trace_the_area_of_applicability(site, results, tmp_path):
    model = results / "model.likelymap"
    lm.predict(model, site.layers, tmp_path, outputs="prediction_applicable")

    def part_filled_blocks(values):
        known = np.isfinite(values)[8:64, :88].reshape(7, 8, 11, 8).sum(axis=(1, 3))
        return np.sum(known % 64 > 0)

    assert part_filled_blocks(read_raster(tmp_path / "prediction_applicable.tif")) > 0
    assert [part_filled_blocks(one) for one in pictures(tmp_path).values()] == [0]


def test_no_text_quotes_a_record(site, tmp_path):
    """Without layers, all the ranges are the records' own."""
    table = with_values(site, pd.read_csv(site.records)[["x", "y", "zinc"]])[:40]
    table.loc[0, ["zinc", "heat"]] = 7654.25, 40.0
    table.loc[1, "rock"] = 77
    table.loc[2, "zinc"] = np.nan
    options = {"response": "zinc", "categorical": "rock", "settings": SETTINGS["forest"]}

    def told(name, **more):
        lm.run(table, None, tmp_path / name, **options, **more)
        files = [path for path in (tmp_path / name).iterdir() if path.suffix != ".likelymap"]
        text = "".join(path.read_text(encoding="utf-8") for path in files)
        curves = pd.read_csv(tmp_path / name / "response_curves.csv").groupby("layer")["value"]
        heat = read_summary(tmp_path / name)["training_area"]["ranges"].get("heat", [0, 0])
        return {
            "place": any(f"{y}" in text for y in table["y"]),
            "outlier": "7654.2" in text,
            "a dot for each": 'class="points"' in text,
            "rare class": curves.max()["rock"] == 77,
            "curve's end": curves.max()["heat"] > table["heat"].nlargest(3).min(),
            "range": heat[1] > table["heat"].nlargest(3).min(),
        }

    assert all(told("ordinary").values())
    assert not any(told("hidden", hide_records=True).values())


def test_the_folder_says_what_it_lacks_and_repeats_as_it_is(site, tmp_path):
    said = likelymap("run", site.presences, site.layers, *HIDDEN, "-o", tmp_path / "a").stdout
    for words in (
        "the model, held_out.csv, dropped.csv",
        "dissimilarity.tif",
        "without --hide-rec",
    ):
        assert words in said and words in page_of(tmp_path / "a")
    maps = "applicable", "binary", "prediction", "prediction_applicable"
    expected = {f"{name}.{end}" for name in maps for end in ("tif", "qml")}
    expected |= {"report.html", "summary.json", "run.toml", "response_curves.csv"}
    likelymap("run", tmp_path / "a" / "run.toml", "-o", tmp_path / "b")
    likelymap("run", tmp_path / "a" / "run.toml", "--overwrite")
    for name in "ab":
        assert {path.name for path in (tmp_path / name).iterdir()} == expected


def test_the_blocks_are_means_of_the_ordinary_map_in_memory_too(site):
    options = {"response": "zinc", "settings": SETTINGS["forest"]}
    ordinary = lm.run(site.records, site.layers, **options)
    hidden = lm.run(site.records, site.layers, hide_records=True, **options)
    means = ndimage.uniform_filter(np.nan_to_num(ordinary.maps()["prediction"]), 8)
    middles = np.s_[12:64:8, 4:88:8]
    np.testing.assert_allclose(hidden.maps()["prediction"][middles], means[middles], rtol=1e-5)
    assert hidden.summary["applicability"] == ordinary.summary["applicability"]
    assert hidden.model is None and list(hidden.tables) == ["response_curves"]


@pytest.mark.parametrize("name", ["Dissimilarity", "usual,mess", "dissimilarity_presences"])
def test_a_map_that_cannot_be_made_safe_is_refused(site, tmp_path, name):
    options = *HIDDEN, "--outputs", name, "-o", tmp_path / "out"
    message = refusal("run", site.presences, site.layers, *options)
    assert f"cannot make {name.lower().split(',')[-1]} safe" in message
    assert not (tmp_path / "out").exists()


def test_a_folder_that_shows_the_records_is_refused(site, results, tmp_path):
    shutil.copytree(results, tmp_path / "old")
    options = *HIDDEN, "--overwrite", "-o"
    for folder in (tmp_path / "old", tmp_path):
        assert "model.likelymap" in refusal("run", site.presences, site.layers, *options, folder)
    hidden = lm.run(site.presences, site.layers, method="bioclim", hide_records=True)
    with pytest.raises(lm.InputError, match="not be safe to send"):
        hidden.write(tmp_path / "old", overwrite=True)
    (tmp_path / "own").mkdir()
    records = shutil.copy(site.presences, tmp_path / "own")
    assert "presences.csv" in refusal("run", records, site.layers, *options, tmp_path / "own")


def test_each_run_of_a_batch_is_hidden_and_so_is_a_failure(site, tmp_path):
    table = pd.read_csv(site.presences).assign(species="ash")
    table.loc[70:, ["species", "x"]] = "elm", 123_456
    table.to_csv(tmp_path / "trees.csv", index=False)
    out = tmp_path / "out"
    run = "run", tmp_path / "trees.csv", site.layers, "--by", "species", *HIDDEN, "-o", out
    likelymap(*run)
    said = likelymap(*run, "--overwrite").stderr.replace(",", "")
    assert "123456" in said
    for name in ("runs.csv", "summary.json", "report.html"):
        assert "123456" not in (out / name).read_text(encoding="utf-8").replace(",", "")
    assert "records-hidden" in read_summary(out / "ash")["note_codes"]
    assert not (out / "ash" / "held_out.csv").exists()
    for folder in (out, out / "ash"):
        assert "hide_records = true" in (folder / "run.toml").read_text(encoding="utf-8")
