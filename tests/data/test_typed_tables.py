"""Tables as they are typed and exported give the clean table's values, or a refusal."""

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from likelymap.data.response import read_response
from likelymap.folds.times import periods
from tests.helpers import likelymap, read_summary, refusal


def records_of(tmp_path, text, **options):
    (tmp_path / "table.txt").write_text(text, encoding="utf-8")
    return lm.read_records(tmp_path / "table.txt", **options)


def zinc(records):
    return read_response(records, "zinc", "quantity")[1].values.tolist()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("10;20;1.022\n11;21;640", "point"),
        ("10;20;1.022\n11;21;1.640", "point"),
        ("10.5;20.5;1.022\n11.5;21.5;640", "point"),
        ("10.5,20.5,1.022\n11.5,21.5,640", [1.022, 640]),
        ("10.5;20.5;6,735\n11.5;21.5;5,612", "comma"),
        ("10,5;20,5;1.022\n11,5;21,5;640", [1022, 640]),
        ("10;20;1.022\n11;21;0.640", [1.022, 0.64]),
        ("10,20,6.735\n11,21,5.612", [6.735, 5.612]),
        ('10.5,20.5,"1,022"\n11.5,21.5,640', [1022, 640]),
    ],
)
def test_a_mark_before_three_digits(tmp_path, rows, expected):
    records = records_of(
        tmp_path, (";" if ";" in rows else ",").join(["x", "y", "zinc"]) + f"\n{rows}\n"
    )
    if isinstance(expected, list):
        assert zinc(records) == expected
    else:
        with pytest.raises(lm.InputError, match=f"decimal {expected} or a thousands {expected}"):
            zinc(records)


def test_degrees_to_three_places_are_not_doubted(tmp_path):
    assert records_of(tmp_path, "lon;lat\n9.062;50.542\n9.120;50.511\n").x.tolist() == [9.062, 9.12]


def lines(separator, notes):
    rows = [["x", "y", "note", "zinc"], *([n, n, notes.get(n, "dry"), n] for n in range(150))]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def test_ditto_marks_do_not_swallow_rows(tmp_path):
    with pytest.raises(lm.InputError, match=r"Row 7 .* lone quote"):
        records_of(tmp_path, lines(",", {5: '"', 60: '"'}))
    assert zinc(records_of(tmp_path, lines("\t", {5: '"', 60: '"'}))) == list(range(150))


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "note", ['"wet, muddy, flat,\nnear road, west"', '"Plots 3, 4, 5, 6\nwet"', '"a\tb"']
)
def test_quotes_hold_a_cell_together(tmp_path, separator, note):
    assert zinc(records_of(tmp_path, lines(separator, {130: note}))) == list(range(150))


@pytest.mark.parametrize("quote", ['"', ""])
def test_row_names_from_r(tmp_path, quote):
    text = "'x' 'y' 'zinc'\n'1' 50.5 60.5 7.5\n'2' 51.5 61.5 8.5\n"
    records = records_of(tmp_path, text.replace("'", quote))
    assert (records.x.tolist(), zinc(records)) == ([50.5, 51.5], [7.5, 8.5])


def test_where_takes_1_for_1_point_0_but_not_for_01(tmp_path):
    records = records_of(tmp_path, "x,y,n\n1,1,1\n2,2,1.0\n3,3,01\n4,4,2\n", where={"n": 1})
    assert records.used.tolist() == [True, True, False, False]


def test_a_projected_system_takes_the_map_columns(tmp_path):
    text = "lon,lat,x,y\n9.5,48.5,500050,5299950\n"
    assert records_of(tmp_path, text, crs="EPSG:32632").x.tolist() == [500050]


@pytest.mark.parametrize("code", ["-99", "-999.9", "-3.4e38"])
def test_codes_for_no_value(tmp_path, code):
    records = records_of(tmp_path, f"x,y,zinc\n1,1,5.5\n2,2,{code}\n3,3,7.5\n")
    assert read_response(records, "zinc")[0].used.tolist() == [True, False, True]
    np.testing.assert_array_equal(records.predictor("zinc", {}), [5.5, np.nan, 7.5])


@pytest.mark.parametrize(
    "dates",
    [
        ["11.2020", "03.2021", "04.2021", "01.2022"],
        ["30.11.2020", "1.3.2021", "02.03.2021", "01.01.2022"],
        ["20201130", "20210301", "20210302", "20220101"],
    ],
)
def test_dates_keep_their_order(dates):
    assert periods(pd.Series(dates), 4).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "layer,importance,sd\nheat,3,0.1\nrain,1,0.7\n",
        ",feature,gain\n0,heat,3\n1,rain,1\n",
        "heat,3\nrain,1\n",
        ",importance,by_chance\nheat,3,0.1\nrain,1,0.7\n",
    ],
)
def test_tables_of_weights(site, tmp_path, text):
    (tmp_path / "weights.csv").write_text(text)
    job = ["aoa", site.records, site.layers, "--use", "heat,rain", "-o", tmp_path / "out"]
    likelymap(*job, "--weights", tmp_path / "weights.csv")
    assert read_summary(tmp_path / "out")["applicability"]["weights"] == {"heat": 3, "rain": 1}
    (tmp_path / "weights.csv").write_text('"","%IncMSE","IncNodePurity"\nheat,3,9\nrain,1,7\n')
    assert "Which column" in refusal(*job, "--weights", tmp_path / "weights.csv", "--overwrite")


@pytest.mark.parametrize("separator", [",", "\t"])
def test_stray_separators_far_down_do_no_harm(tmp_path, separator):
    text = lines(separator, {}).removesuffix("\n") + separator * 4
    assert zinc(records_of(tmp_path, text)) == list(range(150))


def test_row_names_from_r_below_a_comment(tmp_path):
    text = '# made by R\n"x" "y"\n"a" 1.5 2.5\n"b" 3.5 4.5\n"c" 5.5 6.5\n'
    assert records_of(tmp_path, text).x.tolist() == [1.5, 3.5, 5.5]
