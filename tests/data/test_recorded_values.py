"""Absences, limits of detection, depths, and codes that must not be averaged."""

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from likelymap.data.response import read_response
from likelymap.errors import InputError
from likelymap.simulation.fields import random_field


def read(response=None, task=None, where=None, **columns):
    table = pd.DataFrame(columns)
    table = pd.DataFrame({"x": 1000.0 + table.index, "y": 500.0} | dict(table.items()))
    records, found = read_response(lm.read_records(table, where=where), response, task)
    return records, found.task, found.values[records.used].tolist()


def codes(records):
    return [note.code for note in records.notes]


@pytest.mark.parametrize("name", ["individualCount", "OBSERVATION COUNT", "Count"])
def test_a_count_of_0_is_an_absence_and_x_a_presence(name):
    column = {name: ["3", "0", "X", "", "12"]}
    with pytest.raises(InputError, match="absences too"):
        read(**column)
    assert read(task="presence-only", **column)[0].used.tolist() == [True, False, True, True, True]
    assert read(name, "presence-absence", **column)[2] == [1, 0, 1, 1]
    assert read(name, **column)[1:] == ("quantity", [3, 0, 12])


@pytest.mark.parametrize("response", ["occurrenceStatus", "individualCount"])
def test_status_and_count_speak_together(response):
    status, count = ["PRESENT", "ABSENT", "PRESENT", "PRESENT"], ["", "", "0", "2"]
    found = read(response, "presence-absence", occurrenceStatus=status, individualCount=count)
    assert found[2] == [1, 0, 0, 1]


def test_several_species_stop_occurrences_and_are_noted_for_the_rest():
    columns = {"COMMON NAME": ["Ash", "Elm"], "present": [1, 0], "count": [4, 9], "h": [1.5, 2]}
    for response in ("present", "count"):
        with pytest.raises(InputError, match="several species"):
            read(response, **columns)
    assert codes(read("h", **columns)[0]) == ["pooled-species"]
    assert codes(read("COMMON NAME", **columns)[0]) == []


def test_a_species_takes_in_its_subspecies():
    names = ["Lynx lynx (Linnaeus, 1758)", "Lynx lynx carpathicus", "Lynx pardinus"]
    records = read(where={"scientificName": "lynx lynx"}, scientificName=names)[0]
    assert (records.used.tolist(), codes(records)) == ([True, True, False], ["one-species"])
    records = read(where={"scientificName": names[1]}, scientificName=names)[0]
    assert records.used.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("value", ["<0.4", "1.5", "≤ 2"], [0.2, 1.5, 1]),
        ("value", ["< 0,4", "<0,4", "1,5"], [0.2, 0.2, 1.5]),
        ("Cu_ppm", [-20, 35, 41, -10, -9999], [10, 35, 41, 5]),
        ("Au", ["-0.005", "0.02", "<0.01"], [0.0025, 0.02, 0.005]),
    ],
)
def test_values_below_detection_are_half_the_limit(name, cells, expected):
    records, task, values = read(name, **{name: cells})
    assert (task, values) == ("quantity", expected)
    assert records.notes[0].startswith(f"2 values of {name}")


@pytest.mark.parametrize("name", ["temperature", "d13C", "Cu_anomaly", "change_pct", "log_zinc"])
def test_real_negatives_stay(name):
    records, _, values = read(name, **{name: [-20, -20, 25.5, 41]})
    assert (values, codes(records)) == ([-20, -20, 25.5, 41], [])


@pytest.mark.parametrize(
    ("name", "cells"),
    [("zinc", np.linspace(-1.234, 9, 60)), ("value", np.r_[[-20] * 5, np.arange(20.5, 40)])],
)
def test_negatives_in_doubt_stay_with_a_note(name, cells):
    records, _, values = read(name, **{name: cells})
    assert (values, codes(records)) == (cells.tolist(), ["negative-values"])


def test_bands_of_size_are_still_classes():
    assert read("size", size=["<5", "<5", "<5", "5-10", ">10"])[1] == "classes"


CORES = {"x": np.repeat([1.0, 2, 3], 2), "ph": [4.5, 5, 5.5, 6, 6.5, 7]}


@pytest.mark.parametrize(
    ("name", "depths"),
    [("top", ["0.0", "20"]), ("Depth (cm)", ["0-10", "10-30"]), ("horizon", ["A", "B"])],
)
def test_depths_of_one_core_are_not_pooled(name, depths):
    columns = CORES | {name: depths * 3}
    with pytest.raises(InputError, match="several depths at 3 places"):
        read("ph", **columns)
    assert read("ph", where={name: depths[0]}, **columns)[2] == [4.5, 5.5, 6.5]


def test_repeated_visits_are_not_depths():
    assert len(read("ph", **CORES, depth=[1, 2] * 3, date=["2020-05", "2020-06"] * 3)[2]) == 6
    assert len(read("ph", **CORES, snow_depth=[1, 2] * 3)[2]) == 6
    assert len(read("depth", **CORES, depth=[1.5, 2] * 3)[2]) == 6


def test_cookfarms_horizons(data):
    farm = data / "surveys" / "cookfarm_ph"
    with pytest.raises(InputError, match=r"where=\{'top': '0'\}"):
        read_response(lm.read_records(farm / "horizons.csv"), "ph")
    records, response = read_response(
        lm.read_records(farm / "horizons.csv", where={"top": "0"}), "ph"
    )
    tops = pd.read_csv(farm / "horizons.csv").query("top == 0")
    assert response.values[records.used].tolist() == tops["ph"].dropna().tolist()


@pytest.fixture(scope="module")
def survey():
    """Places, and twelve bands of a smooth field at them."""
    random = np.random.default_rng(1)
    rows, columns = random.integers(0, 100, (2, 300))
    values = random_field((100, 100), 10, random)[rows, columns]
    bands = np.digitize(values, np.linspace(values.min(), values.max(), 13)[1:-1])
    return {"x": 1000 + columns, "y": 1000 + rows}, bands


@pytest.mark.parametrize("name", ["ozone", "community_richness", "soil_depth", "value"])
def test_whole_quantities_are_not_classes(survey, name):
    places, bands = survey
    assert read(name, **places, **{name: bands + 1})[1] == "quantity"


@pytest.mark.parametrize(
    "legend",
    [[7, 2, 11, 5, 9, 1, 12, 4, 8, 3, 10, 6], [42, 11, 90, 21, 71, 95, 22, 81, 31, 52, 82, 41]],
)
def test_codes_are_not_averaged(survey, legend):
    places, bands = survey
    values = np.array(legend)[bands]
    assert read("soil", **places, soil=values)[1] == "classes"
    with pytest.raises(InputError, match=r"task='classes' or task='quantity'"):
        read("wrb", **places, wrb=values)
