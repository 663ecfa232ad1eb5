"""Store a small model, fitted on simulated data, for each method that has none yet.

Run as ``python -m tests.stored_models.add``. Stored models are never rewritten.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor

import likelymap as lm
from likelymap.model.file import FORMAT_VERSION
from tests.helpers import make_site
from tests.helpers.model_files import predictions

FOLDER = Path(__file__).parent
MODELS = {
    "forest_presences": (None, "forest", {"n_estimators": 3}),
    "forest_classes": ("cover", "forest", {"n_estimators": 3}),
    "garp_presences": (None, "garp", {"runs": 3}),
    "weights_presences": (None, "weights", {}),
    "belief_presences": (None, "belief", {}),
    "maxent_presences": (None, "maxent", {"features": "lqpht"}),
    "bioclim_presences": (None, "bioclim", {}),
    "boosting_classes": ("cover", "boosting", {"max_iter": 3}),
    "ensemble_presences": (None, "ensemble", {"n_estimators": 2, "runs": 2}),
    "foreign_quantity": ("zinc", GradientBoostingRegressor(n_estimators=3), {}),
}


def add_models(scratch):
    site = make_site(scratch, count=40)
    layers = lm.open_layers(site.layers, categorical="rock")
    cells = layers.table(layers.read()[:, 30, ::5])
    cells.to_csv(FOLDER / "cells.csv", index=False)
    for name, (response, method, settings) in MODELS.items():
        path = FOLDER / f"format{FORMAT_VERSION}_{name}.likelymap"
        if not path.exists():
            records = site.records if response else site.presences
            background = None if response else 60
            model = lm.fit(
                records, layers, response, method=method, settings=settings, background=background
            )
            model.save(path)
            maps = predictions(model, cells)
            single = {key: values for key, values in maps.items() if np.ndim(values) == 1}
            pd.DataFrame(single).to_csv(path.with_suffix(".csv"), index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        add_models(Path(folder))
