"""Each option has a field, a command-line entry and help, and is spelt as the caller spells it."""

import ast
import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import likelymap as lm
from likelymap.cli import app
from likelymap.options import FitOptions
from tests.helpers import likelymap, refusal

SOURCE = Path(lm.__file__).parent
QUICK = {"settings": {"n_estimators": 2}}


def names(kind):
    for field in fields(kind):
        yield from names(field.default) if is_dataclass(field.default) else [field.name]


@pytest.mark.parametrize("name", list(names(FitOptions)))
def test_every_option_is_on_the_command_line_and_in_the_help(name):
    assert name in [parameter.name for parameter in get_command(app).commands["run"].params]
    documented = lm.read_records.__doc__ if name == "where" else lm.fit.__doc__
    assert re.search(rf"^ *(\w+, )*{name}(, \w+)* : ", documented, re.MULTILINE)


def test_a_misspelt_or_mistyped_option_is_refused(site):
    with pytest.raises(TypeError, match=r"fold_cuont.*fold_count"):
        lm.fit(site.records, site.layers, "zinc", fold_cuont=3)
    with pytest.raises(lm.InputError, match="select"):
        lm.fit(site.records, site.layers, "zinc", select="please")


def test_a_model_keeps_its_options_however_they_were_typed(site, tmp_path):
    options = {"fold_count": np.int64(3), "thin": 150, "tune": {"max_depth": (2, None)}, "seed": 4}
    model = lm.fit(site.records, site.layers, "ZINC", use=("rain", "heat"), **options, **QUICK)
    model.save(tmp_path / "model")
    kept = lm.load(tmp_path / "model").options
    assert kept == model.options
    assert (kept.columns.response, kept.columns.use) == ("zinc", ["heat", "rain"])
    assert (kept.folding.fold_count, kept.sampling.thin, kept.seed) == (3, 150, 4)
    assert (kept.learning.method, kept.learning.tune) == (["forest"], {"max_depth": [2, None]})


def test_notes_and_refusals_spell_options_as_the_caller_does(site, tmp_path):
    notes = lm.fit(site.records, site.layers, "zinc", **QUICK).summary["notes"]
    assert any("pass open_layers(continuous=['rock'])" in note for note in notes)
    with pytest.raises(lm.InputError, match="threshold= is for presences"):
        lm.fit(site.records, site.layers, "zinc", threshold=0.3)

    command = ["run", site.records, site.layers, "--response", "zinc", "--set", "n_estimators=2"]
    assert "pass --continuous rock" in likelymap(*command, "-o", tmp_path / "one").stdout
    assert "--threshold is for" in refusal(*command, "--threshold", 0.3, "-o", tmp_path / "two")
    # These runs are on other threads.
    likelymap(*command, "--by", "found", "--threads", 2, "-o", tmp_path / "each")
    assert "pass --continuous rock" in (tmp_path / "each/1/summary.json").read_text(
        encoding="utf-8"
    )


def test_no_message_outside_the_command_line_spells_a_flag():
    flags = []
    for path in SOURCE.rglob("*.py"):
        if path.relative_to(SOURCE).parts[0] in ("cli", "spelling.py"):
            continue
        tree = ast.parse(path.read_text(encoding="utf-8"))
        allowed = set()
        for node in ast.walk(tree):
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if is_docstring or getattr(getattr(node, "func", None), "id", "") == "by_interface":
                allowed.update(ast.walk(node))
        texts = (node for node in ast.walk(tree) if isinstance(node, ast.Constant))
        for text in (node.value for node in texts if node not in allowed):
            if isinstance(text, str) and re.search(r"(^|[\s(])--[a-z]", text):
                flags.append((path.name, text))
    assert flags == []


def test_every_note_and_reason_has_a_code(site):
    records = pd.read_csv(site.records).assign(kind=["a", "b"] * 100)
    records.loc[0, "x"] = np.nan
    kept = lm.read_records(records, where={"kind": "a"})
    summary = lm.fit(kept, site.layers, "zinc", thin=300, **QUICK).summary
    assert len(summary["note_codes"]) == len(summary["notes"]) > 1
    codes = summary["records"]["dropped_codes"]
    assert list(codes) == list(summary["records"]["dropped"])
    assert set(codes.values()) == {"where", "thinned", "no-coordinates"}


def test_nothing_and_false_both_switch_a_step_off(site, tmp_path):
    table = pd.read_csv(site.records).assign(side=lambda table: table["x"] // 2000)
    numbered = table.rename(columns={"side": 7})
    off = {"tune": None, "select": None, "noise_test": False, "group": 7}
    found = lm.run(numbered, site.layers, tmp_path, "zinc", **off, **QUICK)
    expected = lm.fit(numbered, site.layers, "zinc", group="7", **QUICK)
    assert found.options == expected.options
    assert found.held_out.equals(expected.held_out)


def test_a_message_names_the_function_that_takes_the_option(site):
    table = pd.read_csv(site.records).rename(columns={"x": "a", "y": "b"})
    with pytest.raises(lm.InputError, match=r"read_records\(x=..., y=...\)"):
        lm.fit(table, site.layers, "zinc")
