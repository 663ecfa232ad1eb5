"""A damaged model file either works or is refused. Set MUTATIONS to try more of them."""

import copy
import io
import json
import os
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from likelymap.change.change_model import load_change
from likelymap.exchange.gms.rule_file import Rules
from tests.helpers import refusal, write_raster
from tests.helpers.gms import fit, survey
from tests.helpers.model_files import STORED, predictions, rewritten, stored_cells

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # absurd numbers overflow

COUNT = int(os.environ.get("MUTATIONS", "30"))
VALUES = [None, True, "", "x", 0, -1, 0.5, 10**12, 10**400, -1e308, np.nan, [], [[1]], {}, {"x": 1}]
RESHAPINGS = [
    *(lambda array, part=part: array[part] for part in np.s_[:0, :1, 1:, ::-1, 0, None]),
    *(lambda array, part=part: array[..., part] for part in np.s_[:0, :1, 1:, None]),
    *(lambda array, kind=kind: array.astype(kind) for kind in ("?", "i1", "u8", "f2", ">f8")),
    np.transpose,
    np.zeros_like,
    lambda array: np.concatenate([array, array]),
]


def places(node):
    """Each container and key in a document, but only the start of a long list."""
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 4)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutated_document(content, chance):
    document = json.loads(content)
    spots = list(places(document))
    (node, key), (other, its_key) = chance.choices(spots, k=2)
    if chance.random() < 0.25:
        del node[key]
    else:
        node[key] = copy.deepcopy(chance.choice([*VALUES, other[its_key]]))
    return json.dumps(document)


def mutated_array(content, chance):
    array, stream = np.load(io.BytesIO(content)), io.BytesIO()
    if array.size and chance.random() < 0.5:
        odd = [np.nan, np.inf, -1, 0, 1, 64, 255, 2**31 - 1, -(2**31), 1e18, array.max() + 1.0]
        value = np.array(chance.choice(odd)).astype(array.dtype)
        array.flat[chance.randrange(array.size)] = value
    elif len(array):
        array = chance.choice(RESHAPINGS)(array)
    np.save(stream, np.array(array, order="C"))
    return stream.getvalue()


def mutants(path, target):
    chance = random.Random(path.name)
    with zipfile.ZipFile(path) as archive:
        arrays = [name for name in archive.namelist() if name.endswith(".npy")]
    for _ in range(COUNT):
        victim = chance.choice(["model.json", chance.choice(arrays)])

        def change(name, content, victim=victim):
            mutate = mutated_array if name in arrays else mutated_document
            return mutate(content, chance) if name == victim else content

        yield rewritten(path, target, change)


def check(path, target, use):
    use(path)
    refused = COUNT
    for mutant in mutants(path, target):
        with suppress(lm.InputError):
            use(mutant)
            refused -= 1
    assert 0 < refused < COUNT


@pytest.mark.parametrize("path", sorted(STORED.glob("*.likelymap")), ids=lambda path: path.stem)
def test_stored_models(path, tmp_path):
    cells = stored_cells()

    def use(path):
        predictions(lm.load(path), cells, "all")

    check(path, tmp_path / "mutant", use)


def test_a_land_change_model(tmp_path):
    chance = np.random.default_rng(0)
    height, soil, luck = chance.random((3, 30, 30))
    maps = {"a": 1 + (luck < 0.1), "b": 1 + (luck < 0.1 + height / 2), "height": height}
    before, after, *drivers = (
        write_raster(tmp_path / f"{name}.tif", values.astype(np.float32))
        for name, values in (maps | {"soil": soil.round()}).items()
    )
    layers = lm.open_layers(drivers, categorical="soil")
    lm.fit_change(before, after, layers, threads=1).save(tmp_path / "model")

    def use(path):
        lm.simulate_change(load_change(path), after, layers, steps=1, threads=1)

    check(tmp_path / "model", tmp_path / "mutant", use)


def test_gms_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey(lambda x, y: x // 10, "cover 0 2 c")
    fit()
    layers = np.tile(np.arange(256, dtype=np.uint8), (2, 1))

    def use(path):
        rules = Rules.load(path)
        rules.conclude(rules.predictors, layers)
        assert isinstance(rules.table, pd.DataFrame)

    check(Path("rules"), tmp_path / "mutant", use)


@pytest.mark.parametrize(
    "keys",
    ["notes", "training_area", "records.used", "validation.interval.chance", "binary.rule"],
)
def test_predict_names_what_the_summary_lacks(site, tmp_path, keys):
    def without(name, content):
        if name != "model.json":
            return content
        document = json.loads(content)
        node, (*parents, last) = document["summary"], keys.split(".")
        for key in parents:
            node = node[key]
        del node[last]
        return json.dumps(document)

    path = rewritten(STORED / "format1_forest_presences.likelymap", tmp_path / "model", without)
    message = refusal("predict", path, site.layers, "-o", tmp_path / "out")
    assert "damaged" in message
    assert keys in message
