"""Fitting and simulating land change."""

import json

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import likelymap as lm
from likelymap.cli import app

DRIVERS = {"dist_built_1985": 100, "elevation": 2, "slope": 0.5}


def command(*arguments):
    result = CliRunner().invoke(app, ["change", *map(str, arguments), "--threads", "1"])
    assert result.exit_code == 0, (result.output, result.exception)


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1, masked=True).astype(float).filled(np.nan)


def write(path, values, west=500_000):
    height, width = values.shape
    place = {"crs": "EPSG:32633", "transform": Affine(100, 0, west, 0, -100, 5e6)}
    with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="float32", **place) as dataset:
        dataset.write(values.astype(np.float32), 1)
    return path


def plum_inputs(data):
    names = ["landuse_1985", "landuse_1991", *DRIVERS]
    return [data / "plum_island" / f"{name}.tif" for name in names]


@pytest.fixture(scope="module")
def land(tmp_path_factory):
    """Class 1 becomes 2 where it is high, and 3 on one soil; class 4 vanishes into 2."""
    folder, random = tmp_path_factory.mktemp("land"), np.random.default_rng(0)
    height, soil = random.uniform(-1, 1, (60, 60)), random.choice([3, 4, 9], (60, 60))
    before = np.ones((60, 60))
    before[:, :3], before[:2, 3:] = 2, 4
    odds = np.array([np.ones((60, 60)), np.exp(3 * height - 1), np.where(soil == 9, 1, 0.1)])
    drawn = 1 + (random.random((60, 60)) > (odds / odds.sum(axis=0)).cumsum(axis=0)).sum(axis=0)
    maps = {
        "before": before,
        "after": np.where(before == 1, drawn, 2),
        "height": height,
        "soil": soil,
        "flat": 0 * soil,
    }
    paths = [write(folder / f"{name}.tif", values) for name, values in maps.items()]
    return paths[0], paths[1], lm.open_layers(paths[2:], categorical="soil")


def test_plum_island_agrees_with_the_reference(data, tmp_path):
    increments = [f"--increment={name}={step}" for name, step in DRIVERS.items()]
    command(
        "fit",
        *plum_inputs(data),
        "--like-dinamica",
        *increments,
        "--transitions",
        "1:2,1:3,3:2",
        "-o",
        tmp_path,
    )
    for name, count in (("weights", 79), ("correlation", 9)):
        expected = pd.read_csv(data / "plum_island" / "reference" / f"{name}_1985_1991.csv")
        assert len(expected) == count
        found = pd.read_csv(tmp_path / f"{name}_report.csv")
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)

    # The polytomous form, from the reference's weights alone.
    weights = pd.read_csv(data / "plum_island" / "reference" / "weights_1985_1991.csv")
    forest, sums = read(plum_inputs(data)[0]) == 1, {2: 0, 3: 0}
    for (end, name), rows in weights.query("Transition_From == 1").groupby(
        ["Transition_To", "Variable"]
    ):
        ranks = np.digitize(
            read(data / "plum_island" / f"{name}.tif")[forest], rows["Range_Lower_Limit"]
        )
        sums[end] += rows["Weight_Coefficient"].to_numpy()[ranks - 1]
    mapped = read(tmp_path / "probability_1_to_2.tif")
    assert np.allclose(mapped[forest], np.exp(sums[2]) / (1 + np.exp(sums[2]) + np.exp(sums[3])))
    assert np.isnan(mapped[~forest]).all()


def test_plum_island_defaults_predict_the_next_period(data, tmp_path):
    inputs = plum_inputs(data)
    command("fit", *inputs, "--transitions", "1:2", "--steps", 6, "-o", tmp_path / "fit")
    chances, start = read(tmp_path / "fit" / "probability_1_to_2.tif"), read(inputs[1])
    assert np.nanmean(chances) == pytest.approx(1926 / 49_013, rel=0.1)
    scored = (start == 1) & ~np.isnan(chances)
    later = read(data / "plum_island" / "landuse_1999.tif")
    assert roc_auc_score(later[scored] == 2, chances[scored]) > 0.579
    assert (
        json.loads((tmp_path / "fit" / "summary.json").read_text())["validation"]["verdict"]
        == "skill"
    )

    options = ["--steps", 2, "--replicates", 2, "--distance", "dist_built_1985=2"]
    command("simulate", tmp_path / "fit", *inputs[1:], *options, "-o", tmp_path / "ahead")
    table = pd.read_csv(tmp_path / "ahead" / "allocation.csv")
    assert len(table) == 4 and not table["remainder"].any()
    assert table["demand"][0] == pytest.approx(47_031 * 1926 / 49_013 / 6, rel=0.05)
    built = (start == 1) & (read(tmp_path / "ahead" / "simulated.tif") == 2)
    assert built.sum() == table["demand"][:2].sum()
    assert (
        np.nansum(read(tmp_path / "ahead" / "change_probability.tif")) == table["demand"].sum() / 2
    )


@pytest.mark.parametrize("options", [{}, {"non_events": "stayed"}, {"method": "forest"}])
def test_rival_transitions_get_their_observed_rates(land, options):
    model = lm.fit_change(*land, threads=1, **options)
    before, after = read(land[0]), read(land[1])
    for start in (1, 4):
        table = land[2].table(land[2].read()[:, before == start])
        for transition, chances in model.probabilities(start, table).items():
            assert chances.mean() == pytest.approx(
                np.mean(after[before == start] == transition.end), abs=0.02
            )
    assert [one["validation"]["verdict"] for one in model.summary["transitions"]] == [
        "skill",
        "skill",
        "unproven",
    ]
    assert "only the earlier map has: 4" in str(model.summary["notes"])


def test_class_counts_and_files_of_weights(land, tmp_path):
    options = {"like_dinamica": True, "non_events": "stayed", "transitions": "1:3", "threads": 1}
    model = lm.fit_change(*land, tmp_path, **options)
    before, after, cells = read(land[0]), read(land[1]), land[2].read()
    soil = cells[land[2].names.index("soil")]
    counted = model.tables["weights"].query("variable == 'soil'")
    assert counted["area"].tolist() == [
        np.sum((before == 1) & (after != 2) & (soil == code)) for code in (3, 4, 9)
    ]
    table = land[2].table(cells[:, before == 1])
    for file in ({"weights": tmp_path / "weights.dcf"}, {"ranges": tmp_path / "ranges.dcf"}):
        [chances] = lm.fit_change(*land, **options, **file).probabilities(1, table).values()
        assert np.allclose(chances, read(tmp_path / "probability_1_to_3.tif")[before == 1])
    (tmp_path / "own.dcf").write_text(":map/soil    3:4    9:10\n1,3    -1    2\n")
    [chances] = (
        lm.fit_change(*land, **options, weights=tmp_path / "own.dcf")
        .probabilities(1, table)
        .values()
    )
    assert np.allclose(
        np.log(chances / (1 - chances)), table["soil"].map({3: -1, 4: 0, 9: 2}).astype(float)
    )


def test_demand_that_cannot_be_met_is_reported(land, tmp_path):
    model = lm.fit_change(*land, threads=1)
    (tmp_path / "matrix.csv").write_text("From*, To*, Rate\n1, 2, 0.75\n1, 3, 0.75\n")
    runs = [
        lm.simulate_change(model, land[0], land[2], matrix=tmp_path / "matrix.csv", threads=1)
        for _ in range(2)
    ]
    assert np.array_equal(runs[0].simulated, runs[1].simulated)
    assert runs[0].allocation["allocated"].sum() == 58 * 57
    assert runs[0].allocation["remainder"].sum() == 2 * round(0.75 * 58 * 57) - 58 * 57


def test_refusals_name_the_cause(land, tmp_path):
    before, after, layers = land
    moved = write(tmp_path / "moved.tif", read(after), west=500_050)
    for arguments, options, message in [
        ((before, moved), {}, "different grids"),
        ((before, before), {}, "No cell changed"),
        ((before, before.with_stem("height")), {}, "not a land map"),
        ((before, after), {"transitions": "2:1"}, "no events"),
        ((before, after), {"transitions": "1-2"}, "FROM:TO"),
        ((before, after), {"method": "forest", "like_dinamica": True}, "for weights"),
    ]:
        with pytest.raises(lm.InputError, match=message):
            lm.fit_change(*arguments, layers, threads=1, **options)
