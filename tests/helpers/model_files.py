"""The stored models, and edited copies of model files."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from likelymap.data.cells import Cells

STORED = Path(__file__).parents[1] / "stored_models"


def stored_cells():
    cells = pd.read_csv(STORED / "cells.csv", dtype=np.float32)
    return cells.astype({"rock": int}).astype({"rock": "category"})


def rewritten(path, target, change):
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(target, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, change(name, source.read(name)))
    return target


def predictions(model, table, outputs=None):
    """Each of a model's maps at the rows of a table."""
    cells = Cells(table)
    return {output.name: output.at(cells) for output in model.maps.outputs(outputs)}
