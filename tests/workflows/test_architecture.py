"""What the architecture page says of adding to the product is true."""

import ast
import graphlib
import inspect
import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import likelymap as lm
from likelymap.mapping.output import Output
from likelymap.methods.registry import METHODS
from likelymap.model.maps import Maps
from tests.helpers import likelymap, read_raster, read_summary, with_values

SOURCE = Path(lm.__file__).parent
PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")


def test_the_manuals_new_method_works(site, tmp_path, monkeypatch):
    module = ModuleType("likelymap.methods.nearness")
    exec(PAGE.split("```python")[1].split("```")[0], vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(METHODS, "nearness", "nearness.Nearness")
    likelymap("run", site.presences, site.layers, "--method", "nearness", "-o", tmp_path / "run")
    likelymap("predict", tmp_path / "run" / "model.likelymap", site.layers, "-o", tmp_path / "new")
    assert read_summary(tmp_path / "run")["validation"]["scores"]["auc"] > 0.7
    np.testing.assert_array_equal(
        *(read_raster(tmp_path / name / "prediction.tif") for name in ("run", "new"))
    )


def test_the_manuals_derived_layer_works(site, monkeypatch):
    monkeypatch.chdir(site.layers.parent)
    monkeypatch.setattr(lm.Layers, "windows", lambda layers: list(layers.grid.windows(16, 30)))
    example = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", example)
    exec(PAGE.split("```python")[2].split("```")[0], vars(example))
    dryness = site.values["heat"] - site.values["rain"]
    records = with_values(site, pd.read_csv(site.records)).eval("dry = heat - rain")
    model = lm.fit(records, example.layers, "dry", use="dryness", method=LinearRegression())
    mapped = model.map(example.layers, threads=2)["prediction"]
    np.testing.assert_allclose(mapped, dryness, atol=1e-5)


def test_one_output_gives_a_file_a_style_and_a_picture(site, results, tmp_path, monkeypatch):
    warm = Output(
        "warm",
        ["warm ground"],
        lambda cells: cells.table["heat"] > 0,
        storage="uint8",
        legend={0: "cool", 1: "warm"},
        caption="Where it is warm.",
    )
    offered = Maps._offered
    monkeypatch.setattr(Maps, "_offered", lambda *given: [*offered(*given), warm])
    command = ["predict", results / "model.likelymap", site.layers, "--outputs", "warm"]
    likelymap(*command, "-o", tmp_path)
    np.testing.assert_array_equal(read_raster(tmp_path / "warm.tif") == 1, site.values["heat"] > 0)
    assert 'label="cool"' in (tmp_path / "warm.qml").read_text(encoding="utf-8")
    assert "Where it is warm." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_no_import_runs_in_a_circle_or_up_to_the_root():
    graph = {}
    for path in SOURCE.rglob("*.py"):
        name = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        imported = graph[name.removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.update([node.module, *(f"{node.module}.{one.name}" for one in node.names)])
    assert [name for name, imported in graph.items() if "likelymap" in imported] == []
    graphlib.TopologicalSorter(graph).prepare()  # raises CycleError


def public_things():
    for module in (lm, lm.autocorrelation):
        for name in module.__all__:
            thing = getattr(module, name)
            if not inspect.ismodule(thing):
                yield name, thing
            for own, method in inspect.getmembers(thing if inspect.isclass(thing) else None):
                is_ours = getattr(method, "__module__", None) or ""
                if callable(method) and is_ours.startswith("likelymap") and own[0] != "_":
                    yield f"{name}.{own}", method


PUBLIC = dict(public_things())


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_has_a_full_docstring(name):
    thing = PUBLIC[name]
    text = inspect.getdoc(thing)
    if "." not in name:
        assert ">>>" in text and "SKIP" not in text
    if inspect.isclass(thing):
        return
    signature = inspect.signature(thing)
    for parameter in signature.parameters.keys() - {"self", "cls"}:
        assert re.search(rf"^[\w*, ]*\b{parameter}\b[\w*, ]* : \S", text, re.MULTILINE), parameter
    if signature.return_annotation not in (None, "None"):
        assert "Returns\n-------" in text
