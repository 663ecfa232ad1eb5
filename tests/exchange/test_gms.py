import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from likelymap.errors import InputError
from likelymap.exchange.gms.arc_grids import ArcGrid
from likelymap.exchange.gms.coverages import rasterize_points
from likelymap.exchange.gms.lines import Input
from likelymap.exchange.gms.parameters import read_parameters
from tests.helpers import refusal
from tests.helpers.gms import fit, gms, survey, write
from tests.helpers.mutating import mutations

EXAMPLES = Path(__file__).parents[2] / "examples" / "gms"
GRID = "Columns 0 3 1\nRows 2 0 1\n"
ARC = "ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\nNODATA_value -9\n0 5 10\n-9 2 1\n"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def layer(name):
    return list(Path(name).read_bytes())


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_the_example_scripts_recover_the_simulated_density():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*command):
        subprocess.run(command, env=os.environ | {"PATH": path}, check=True)

    run(sys.executable, EXAMPLES / "simulate.py")
    for script, folder, shape in (("do", "Example", (20, 20)), ("do2", "Example2", (100, 140))):
        run("sh", EXAMPLES / script)
        greys, truth = np.loadtxt("predI.pgm", skiprows=3), np.loadtxt(f"{folder}/truth", int)
        assert greys.shape == shape
        assert np.array_equal(greys == 0, truth < 0)
        expected = np.array([112, 159, 207, 255])[truth[truth >= 0]]
        assert np.mean(greys[truth >= 0] == expected) > 0.8


def test_points_in_a_cell_combine_by_type():
    write(
        parameters=GRID + "Missingval -9\nVariable 0 a 0 1 s\nVariable 1 b 0 3 c\n"
        "Variable 2 c 0 10 r\nVariable 3 d 0 5 o\n",
        data="0.5 1.5 0 1 0 2\n0.5 1.5 1 3 5 2\n0.5 1.5 0 1 10 5\n3 0 0 2 -9 NA\n9 9 1 0 0 0\n",
    )
    assert "1 lie off" in gms("rasteriz", "-file", "data", "-all").stderr
    assert layer("layer00") == [254, 0, 0, 0, 0, 1]
    assert layer("layer01") == [85, 0, 0, 0, 0, 169]
    assert layer("layer02") == [127, 0, 0, 0, 0, 0]
    assert layer("layer03") == [102, 0, 0, 0, 0, 0]


def test_the_working_directory_overrides_the_data_directory():
    Path("my data").mkdir()
    Path("my data/parameters").write_text(GRID + "Variable 0 a 0 1 s\n")
    write(paramete="Datadir my data\r\nRows 0 2 1\r\n")
    assert gms("rasteriz", "--quiet", input="0.5 1.5\n").output == ""
    assert layer("layer00") == [0, 0, 0, 254, 0, 0]


def test_an_arc_grid_is_described_and_placed_by_its_coordinates():
    described = gms("rasteriz", "-layer", 2, input=ARC).stdout
    assert "Min is 0.0, max is 10.0" in described
    assert GRID in described
    write(parameters=described + "Variable 0 a 0 10 r\n")
    gms("rasteriz", "-layer", 3, input=ARC)
    assert layer("layer00") == [1, 127, 254, 0, 51, 26]
    write(paramete="Rows 0 2 1")
    gms("rasteriz", "-layer", 3, input=ARC)
    assert layer("layer00") == [0, 51, 26, 1, 127, 254]


@pytest.mark.parametrize(
    ("flags", "rows", "presences"),
    [
        ([], 2500, 1250),
        (["-prop", "-resamples", 300], 300, 100),
        (["-noreplace"], 190, 95),
        (["-noreplace", "-prop"], 285, 95),
    ],
)
def test_no_record_is_in_both_train_and_test(flags, rows, presences):
    survey(lambda x, y: int(x >= 20))
    gms("presampl", *flags)
    train, test = np.loadtxt("train"), np.loadtxt("test")
    assert not set(map(tuple, train[:, :2])) & set(map(tuple, test[:, :2]))
    for table in (train, test):
        assert (len(table), np.sum(table[:, 2] == 254)) == (rows, presences)
        assert np.array_equal(table[:, 2] == 254, table[:, 0] > 20)
    gms("presampl", *flags)
    assert np.array_equal(train, np.loadtxt("train"))


def test_presence_and_absence():
    survey(lambda x, y: int(x >= 20))
    predicted, notes = fit()
    assert f"from {len(np.unique(np.loadtxt('train'), axis=0))} distinct" in notes
    assert np.all(predicted[0] == 255)
    assert np.mean(predicted[1:] == np.where(np.arange(30) >= 20, 254, 1)) > 0.95

    test = np.loadtxt("test")
    said = predicted[(20 - test[:, 1]).astype(int), test[:, 0].astype(int)]
    report = gms("verify", input=Path("test").read_text()).stdout
    assert f"Overall accuracy: {np.mean(said == test[:, 2]):.3f}" in report
    assert f"Unpredicted: {np.sum(said == 0)}\n" in report
    assert "flatters" not in report
    assert "flatters" in gms("verify", "-file", "train").stdout
    rules = gms("translat").stdout
    assert "h%s{0}" in rules
    assert "THEN bird is present" in rules
    for edge in re.findall(r"is (?:below |from )?([\d.]+) (\S+)", rules):
        assert edge[1] in ("\\1%d", "THEN", "AND")


def test_presences_alone_are_set_against_background():
    survey(lambda x, y: 1 if x >= 24 and y % 2 else -9)
    predicted, notes = fit("-prop")
    assert "-prop or Propflag changes nothing" in notes
    assert np.mean(predicted[1:, 24:] == 254) > 0.8
    assert np.mean(predicted[1:, :20] == 254) < 0.05
    assert "background" in gms("verify", "-file", "test").stdout


def test_abundance_is_cut_into_four_ranges():
    survey(lambda x, y: x + 0.5, "count 0 30 r")
    predicted, _ = fit()
    expected = np.array([32, 95, 159, 222])[np.digitize(np.arange(30) + 0.5, [7.6, 15, 22.5])]
    assert np.mean(predicted[1:] == expected) > 0.85


def test_a_single_presence_works_with_a_warning():
    survey(lambda x, y: 1 if (x, y) == (25, 9) else -9)
    predicted, notes = fit()
    assert predicted[10, 25] == 254
    assert "single record" in notes
    assert "No row is present" in gms("verify", "-file", "test").stdout


def test_images_keep_unpredicted_absent_and_masked_apart():
    write(parameters=GRID + "Variable 0 a 0 1 s\n")
    cells = bytes([0, 1, 254, 255, 10, 26])
    assert gms("image", input=cells).stdout == "?.#\n ..\n"
    gms("image", "-pnm", input=cells)
    assert Path("predI.pgm").read_text().split()[:8] == [
        *("P2", "3", "2", "255"),
        *("48", "112", "255", "0"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "Colums 0 3 1",
        "Columns 0 3 0",
        "Columns 0 3",
        "Rows 0 1e200 1e-200",
        "Rows 0 9000000 1",
        "Variable 1 b 5 1 r",
        "Variable 1 b 0 1 x",
        "Variable 1 b 0 900 c",
        "Variable 1 a 0 1 r",
        "Variable 0 b 0 1 r",
        "Variables 4",
        "Resamples nan",
        "Propflag 2",
        "Datadir nowhere",
    ],
)
def test_faulty_parameters_are_refused_by_line(line):
    write(parameters=f"{GRID}Variable 0 a 0 1 s\n{line}\n")
    assert "parameters, line 4:" in refusal("gms", "presampl")


@pytest.mark.parametrize("row", ["1 1", "1 1 0,5", "1 1 11", "1 1 inf", "NA 1 1"])
def test_a_faulty_point_leaves_the_old_layer(row):
    write(parameters=GRID + "Variable 0 a 0 10 r\n", data=f"1 1 1\n\n{row}\n2 1 1\n", layer00="old")
    assert "data, line 3:" in refusal("gms", "rasteriz", "-file", "data")
    assert Path("layer00").read_text() == "old"


@pytest.mark.parametrize(
    ("old", "new", "line"), [("2 1\n", "2\n", 8), ("5", "x", 7), ("nrows 2", "nrows 9000000", 2)]
)
def test_a_faulty_arc_grid_is_refused_by_line(old, new, line):
    write(grid=ARC.replace(old, new))
    assert f"grid, line {line}:" in refusal("gms", "rasteriz", "-layer", 2, "-file", "grid")


def test_faulty_working_files_are_refused_by_name():
    survey(lambda x, y: int(x >= 20))
    assert "Make it with explain" in refusal("gms", "predict")
    write(train="0 0 1 1 1\n0 0 254 300 1\n", rules="IF", layer01="short")
    assert "train, line 2:" in refusal("gms", "initial")
    assert "rules is damaged" in refusal("gms", "translat")
    assert "layer01 holds 5 bytes" in refusal("gms", "presampl")


def rescale():
    write(parameters=Path("parameters").read_text().replace("0 300 r", "0 600 r"))


@pytest.mark.parametrize(
    "step", [["verify", "-file", "test"], ["initial"], ["explain"], ["presampl"], ["predict"]]
)
def test_bytes_that_were_made_under_another_range_are_refused(step):
    survey(lambda x, y: int(x >= 20))
    fit("-resamples", 100)
    rescale()
    message = refusal("gms", *step)
    assert "was scaled from 0 to 300, and the parameters now scale it from 0 to 600" in message


def test_files_of_other_programs_note_no_range_and_still_work():
    survey(lambda x, y: int(x >= 20))
    fit("-resamples", 100)
    rows = re.sub(r"#.*\n", "", Path("test").read_text())
    assert gms("verify", input=rows).stdout == gms("verify", "-file", "test").stdout
    rescale()
    assert "does not say which" in gms("verify", input=rows).stdout
    Path("layer01").write_bytes(bytes((1 + byte) // 2 for byte in layer("layer01")))
    gms("presampl")
    accuracy = re.search(r"Overall accuracy: (\S+)", gms("verify", "-file", "test").stdout)
    assert float(accuracy[1]) > 0.9


def test_the_light_steps_do_without_scikit_learn():
    modules = ", ".join(f"likelymap.exchange.gms.{name}" for name in ("arc_grids", "images"))
    code = (
        "import sys, likelymap.cli; assert 'numpy' not in sys.modules;"
        f"import {modules}; assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["parameters", "data", "grid"])
def test_a_mutated_file_makes_a_whole_layer_or_is_refused(name):
    files = {
        "parameters": f"{GRID}Missingval -9\nVariable 0 a 0 10 r m %.1f\nVariable 1 b 1 3 c\n",
        "data": "0.5 0.5 1 2\n1.5 1.5 -9 3\n2.5 0.5 7.5 1\n",
        "grid": ARC,
    }
    write(**files)
    outcomes = set()
    for content in mutations(files[name], 200):
        Path(name).write_bytes(content)
        try:
            parameters = read_parameters()
            if name == "grid":
                ArcGrid.read(Input.of(Path(name))).rasterize(parameters, parameters.variable(0))
            else:
                rasterize_points(Input.of(Path("data")), parameters, [parameters.variable(0)])
        except InputError:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert Path("layer00").stat().st_size == parameters.size, content
    assert outcomes == {"read", "refused"}


def test_a_grid_past_the_limit_is_refused_from_its_header_alone():
    write(
        parameters="Columns 0 5001 1\nRows 0 5000 1\n",
        grid="ncols 5001\nnrows 5000\ncellsize 1\nthis line is never parsed\n",
    )
    for arguments in (["presampl"], ["rasteriz", "-layer", 2, "-file", "grid"]):
        assert "line 2: the grid is past the limit of 25,000,000" in refusal("gms", *arguments)
