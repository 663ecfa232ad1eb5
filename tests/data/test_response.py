"""The response column decides the task."""

import pandas as pd
import pytest

import likelymap as lm
from likelymap.data.response import read_response
from likelymap.errors import InputError


@pytest.fixture
def read(tmp_path):
    def response(values, column="value", task=None, named=True):
        table = pd.DataFrame({"x": range(len(values)), "y": 5, column: values})
        table.to_csv(tmp_path / "plots.csv", index=False, sep=";")
        records = lm.read_records(tmp_path / "plots.csv")
        return read_response(records, column if named else None, task)

    return response


def test_no_response_means_presences(read):
    _, response = read(["Lynx lynx", "lynx lynx"], "species", named=False)
    assert (response.task, response.values.tolist()) == ("presence-only", [1, 1])


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("species", ["Lynx lynx", "Canis lupus"], "Lynx lynx, Canis lupus.*where="),
        ("occurrenceStatus", ["PRESENT", "ABSENT"], "absences too"),
    ],
)
def test_mixed_downloads_are_not_presences(read, column, values, message):
    with pytest.raises(InputError, match=message):
        read(values, column, named=False)


@pytest.mark.parametrize("pair", ["1 0", "1.0 0.0", "Yes no", "TRUE FALSE", "P A", "y n"])
@pytest.mark.parametrize("gap", ["", "NA", "-9999"])
def test_presences_and_absences(read, pair, gap):
    records, response = read([*pair.split(), gap])
    assert response.task == "presence-absence"
    assert response.values[records.used].tolist() == [1, 0]


def test_absences_can_be_left_out(read):
    assert read([1, 0, 1], task="presence-only")[0].dropped == {"an absence": 1}


@pytest.mark.parametrize(
    "values", [["1234.5", "0.25"], ["1.234,5", "0,25"], ["1,234.5", ".25"], ["1 234,5", "2,5E-1"]]
)
def test_quantities(read, values):
    records, response = read([*values, "NA", "-9999"])
    assert response.task == "quantity"
    assert response.values[records.used].tolist() == [1234.5, 0.25]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1.5", ">50", "2.5"], "'>50' in row 3"),
        (["n.d.", "n.d.", "2.5"], "'n.d.' in row 2"),
        (["1,500", "2,250"], "decimal comma or a thousands comma"),
        (["yes", "no"] * 5 + ["maybe"], "'maybe' in row 12"),
        (["", "NA"], "empty"),
    ],
)
def test_doubtful_values_are_quoted(read, values, message):
    with pytest.raises(InputError, match=message):
        read(values)


@pytest.mark.parametrize(
    ("values", "task", "labels"),
    [
        (["NA", "None", "EU"], None, ["NA", "None", "EU"]),
        (["bog", "bog", "Bog ", "bog.", "fen"], None, ["bog"] * 4 + ["fen"]),
        (["007", "010", "120"], None, ["007", "010", "120"]),
        (["1.1", "1.10", "2.0", "2"], "classes", ["1.1", "1.10", "2", "2"]),
        (["A", "F"], None, ["A", "F"]),
    ],
)
def test_classes(read, values, task, labels):
    _, response = read(values, task=task)
    assert [response.classes[int(value)] for value in response.values] == labels


@pytest.mark.parametrize(("column", "task"), [("landcover", "classes"), ("count", "quantity")])
def test_whole_numbers_are_a_noted_guess(read, column, task):
    records, response = read([1, 2, 3] * 10, column)
    assert response.task == task
    assert "task=" in records.notes[-1]
