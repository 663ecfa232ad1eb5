import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from likelymap.change.matrices import multi_step, transition_rates
from likelymap.errors import InputError
from likelymap.exchange import dinamica
from tests.helpers.mutating import mutations

KINDS = {
    ".dcf": (dinamica.read_weights, dinamica.write_weights),
    "_step.csv": (dinamica.read_matrix, dinamica.write_matrix),
    "_matrix.csv": (dinamica.read_matrix, dinamica.write_matrix),
    "_parameters.csv": (dinamica.read_patches, dinamica.write_patches),
    "_share.csv": (dinamica.read_expander_shares, dinamica.write_expander_shares),
    "_report.csv": (dinamica.read_dinamica_table, dinamica.write_dinamica_table),
}


def numbers_in(path):
    words = re.split(r"[\s,:]+", path.read_text())
    return [float(word) for word in words if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", word)]


def rates(*rows):
    return pd.DataFrame(rows, columns=["from", "to", "rate"])


def test_every_real_file_is_rewritten_with_equal_values(data, tmp_path):
    paths = [path for path in (data / "dinamica").iterdir() if path.suffix != ".md"]
    assert len(paths) >= 10
    for path in paths:
        [(read, write)] = [pair for end, pair in KINDS.items() if path.name.endswith(end)]
        table, copy = read(path), tmp_path / path.name
        write(table, copy)
        assert numbers_in(copy) == numbers_in(path)
        assert_frame_equal(read(copy), table, check_exact=True)


def test_weights_are_read_from_blocks_and_reports(data):
    blocks = dinamica.read_weights(data / "dinamica" / "yucatan_weights_3_5_crlf.dcf")
    assert blocks.iloc[1].tolist() == [2, 4, "cubo/acuacultura", 1, 2, -11.9650514878774]
    assert blocks.groupby(["from", "to", "variable"]).ngroups == 196
    path = data / "plum_island" / "reference" / "weights_1985_1991.csv"
    np.testing.assert_allclose(dinamica.read_weights(path)["weight"], pd.read_csv(path).iloc[:, 7])


@pytest.mark.parametrize("name", ["weights.csv", "weights.dcf"])
def test_awkward_names_and_open_ranges_survive(tmp_path, name):
    source = tmp_path / "open.csv"
    source.write_text(
        "From*, To*, Variable*, Range_Lower_Limit*, Weight, \n"
        '1, 2, "=río, km", -5, 1e-005, \n1, 2, "=río, km", 0.5, -2, \n',
        encoding="utf-8",
    )
    table = dinamica.read_weights(source)
    assert table["high"].tolist() == [0.5, np.inf]
    dinamica.write_weights(table[::-1], tmp_path / name)
    expected = table.assign(high=[0.5, dinamica.FARTHEST])
    assert_frame_equal(dinamica.read_weights(tmp_path / name), expected)


def test_the_old_matrix_form(tmp_path):
    (tmp_path / "old.csv").write_text("Key, Value\n1.002, 0.25\n15.01, 0.5\n")
    expected = rates((1, 2, 0.25), (15, 10, 0.5))
    assert_frame_equal(dinamica.read_matrix(tmp_path / "old.csv"), expected)


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.dcf", ":m/a 0:1 1:2\n1,2 0.5\n", 2),
        ("a.dcf", ":m/a 0:1 1:x\n1,2 0.5 1\n", 1),
        ("a.dcf", ":m/a 0:1\n1,2 0,5\n", 2),
        ("a.dcf", ":m/a 0:1\n1,2 1\n\n:m/b 0:1\n", 5),
        ("a.dcf", ":m/a 0:2 1:3\n1,2 1 1\n", 2),
        ("a_matrix.csv", "1,2,0.5\n1,3,0.1\n", 1),
        ("a_matrix.csv", "From,To,Rate\n\n1,2,0,5\n", 3),
        ("a_matrix.csv", "From,To,Rate\n1,2,0.1\n1,3,nan\n", 3),
        ("a_matrix.csv", "From,To,Rate\n1,2,0.1\n1,2,0.2\n", 3),
        ("a_matrix.csv", "From,To,Rate\n1.5,2,0.1\n", 2),
        ("a_share.csv", "From,To,Percent\n1,2,60\n", 2),
        ("a_parameters.csv", "From,To,Rate\n1,2,0.1\n", 1),
    ],
)
def test_malformed_files_are_refused_by_line(tmp_path, name, text, line):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}, line {line}:"):
        KINDS[name[1:]][0](tmp_path / name)


def test_rates_are_shares_of_the_starting_class():
    counts = pd.DataFrame(
        [(1, 1, 6), (1, 2, 2), (1, 3, 0), (2, 1, 5), (3, 3, 4)], columns=["from", "to", "cells"]
    )
    assert_frame_equal(transition_rates(counts), rates((1, 2, 0.25), (2, 1, 1.0)))


def test_the_multi_step_matrix_is_dinamicas(data):
    single, multiple = (
        dinamica.read_matrix(data / "dinamica" / f"lapig_{kind}_step.csv")
        for kind in ("single", "multi")
    )
    assert_frame_equal(multi_step(single, 5), multiple, rtol=0, atol=1e-14)


def test_roots_with_repeated_or_complex_eigenvalues():
    assert multi_step(rates((1, 3, 0.19), (2, 3, 0.19)), 2)["rate"].tolist() == pytest.approx(
        [0.1, 0.1]
    )
    # Two steps of a cycle that moves a tenth of each class on.
    cycle = [(i, (i + k) % 3, rate) for i in range(3) for k, rate in ((1, 0.18), (2, 0.01))]
    assert_frame_equal(multi_step(rates(*cycle), 2), rates((0, 1, 0.1), (1, 2, 0.1), (2, 0, 0.1)))


@pytest.mark.parametrize("rows", [[(1, 2, 0.9), (2, 1, 0.8)], [(1, 2, 1.0)]])
def test_a_matrix_without_a_root_is_refused(rows):
    with pytest.raises(InputError, match=r"real root.*class 1"):
        multi_step(rates(*rows), 2)


def test_moved_columns_are_read_by_name_and_a_bare_header_is_refused(tmp_path):
    path = tmp_path / "matrix.csv"
    path.write_text("To*, From*, Rate\n2, 1, 0.5\n")
    assert_frame_equal(dinamica.read_matrix(path), rates((1, 2, 0.5)))
    path.write_text("From*, To*, Rate\n")
    with pytest.raises(InputError, match="no rows"):
        dinamica.read_matrix(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.dcf", ":map/slope 0:2.5 2.5:9\n1,2 -0.5 1\n\n:map/soil 1:2\n1,3 0.5\n"),
        ("a_step.csv", "Key, Value\n1.002, 0.5\n2.001, 0.25\n"),
        ("a_matrix.csv", "From*, To*, Rate,\n1, 2, 0.5,\n2, 1, 0.25,\n"),
        ("a_parameters.csv", "From*,To*,Mean,Variance,Isometry\n1,2,3.5,9,1\n2,1,1,0,2\n"),
        ("a_weights.csv", "From*,To*,Variable*,Low*,Weight\n1,2,a/b,0,-1\n1,2,a/b,5,0.5\n"),
    ],
    ids=lambda value: value[:16],
)
def test_a_mutated_file_is_read_whole_or_refused_by_name(tmp_path, name, text):
    kinds = KINDS | {"_weights.csv": KINDS[".dcf"]}
    read, path, outcomes = kinds[name[1:]][0], tmp_path / name, set()
    for content in mutations(text, 80):
        path.write_bytes(content)
        try:
            table = read(path)
        except InputError as error:
            assert name in str(error)
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert len(table) and table.notna().all(axis=None), content
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    "text",
    [
        "From*;To*;Rate\n1;2;0,125\n15;10;2,5E-05\n",
        "From*; To*; Rate; \n1; 2; 0.125; \n15; 10; 0.000025; \n",
        "sep=;\nKey;Value\n1,002;0,125\n15,01;0,000025\n",
        '"From*","To*","Rate"," "\n"1"," 2"," 0.125"," "\n"15"," 10"," 2.5e-005"," "\n',
    ],
)
def test_a_matrix_saved_by_a_spreadsheet(tmp_path, text):
    (tmp_path / "matrix.csv").write_text(text)
    expected = rates((1, 2, 0.125), (15, 10, 0.000025))
    assert_frame_equal(dinamica.read_matrix(tmp_path / "matrix.csv"), expected)


@pytest.mark.parametrize("name", ["weights.csv", "weights.csv.gz", "weights.csv.zip"])
def test_weights_with_semicolons_keep_commas_in_names(tmp_path, name):
    row = [1, 2, "río, km", -1.5, 1250.5, -0.75]
    table = pd.DataFrame([row], columns=list(dinamica.WEIGHTS.values()))
    table.to_csv(tmp_path / name, sep=";", decimal=",", index=False, encoding="cp1252")
    assert dinamica.read_weights(tmp_path / name).to_numpy().tolist() == [row]


def test_a_comma_that_could_mark_thousands_is_refused(tmp_path):
    (tmp_path / "patches.csv").write_text("From*;To*;Mean;Variance;Isometry\n1;2;1,500;3;1\n")
    with pytest.raises(InputError, match=r"patches\.csv.*decimal comma or a thousands comma"):
        dinamica.read_patches(tmp_path / "patches.csv")
