"""Users' words stay words: in the terminal, and in the names and contents of files."""

import csv
import tomllib
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from likelymap.cli.console import _progress_bar
from likelymap.mapping.styles import write_style
from likelymap.report.exports import write_table
from likelymap.workflows.batch import folder_names

FORMULAS = ["=1+1", " =1+1", "@SUM(A1)", "-a", "+a", "\t=1+1", "a\r=1+1", "a;=1+1"]


def test_the_progress_bar_takes_no_markup(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with _progress_bar() as show:
        show("Each [/b] :smile: \x1b[2J", 1, 2)
    assert "Each [/b] :smile: ?[2J" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [object, "string", "category"])
def test_no_cell_of_a_table_is_a_formula(tmp_path, kind):
    table = pd.DataFrame({"=name": FORMULAS, "number": "-1.5"}, FORMULAS).astype(kind)
    write_table(table, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert numbers == ("number", *["-1.5"] * len(FORMULAS))
    assert all(part.lstrip()[0] in "'a" for name in names for part in name.split(";"))


def test_a_style_stays_xml(tmp_path):
    tags = {"CLASS_1": '"/><b>&\n', "CLASS_2": "a\x0bb"}
    write_style(tmp_path / "a.qml", "prediction", tags, np.ones((3, 3)), True)
    entries = ElementTree.parse(tmp_path / "a.qml").iter("paletteEntry")
    assert [entry.get("label") for entry in entries] == ['"/><b>&\n', "a?b"]


def test_folder_names_suit_any_system(tmp_path):
    names = folder_names(["..", "a/b", "A\\b", "c:", "aux", "COM¹", "\0", "𠮷" * 99, "𠮷" * 98])
    for name in names:
        (tmp_path / name).mkdir()
        assert name.replace("_", "").isalnum()
    assert len({name.lower() for name in names} - {"aux", "com¹"}) == 9


def test_a_recipe_keeps_a_columns_name(site, tmp_path):
    name = 'z"\\ $\\nope$ [/b] #'
    pd.read_csv(site.records).rename(columns={"zinc": name}).to_csv(tmp_path / "a.csv", index=False)
    lm.run(tmp_path / "a.csv", site.layers, tmp_path / "out", name, settings={"n_estimators": 2})
    assert tomllib.loads((tmp_path / "out" / "run.toml").read_text("utf-8"))["response"] == name
