"""Response curves: partial dependence of the prediction on each layer."""

import numpy as np
import pandas as pd

from likelymap.data.cells import Cells
from likelymap.model.maps import Maps

ROWS = 200
STEPS = 25
MOST_CLASSES = 30


def response_curves(maps: Maps) -> pd.DataFrame:
    """A curve spans the middle 98% of its layer's values. Each training row keeps its place."""
    area = maps.area_maps.area
    places = maps.training_places
    schema = area.space_.schema
    training = area.cells_
    rows = np.random.default_rng(0).permutation(training.shape[1])[:ROWS]
    columns = [f"probability {name}" for name in maps.summary["classes"]] or ["prediction"]
    curves = []
    for layer, name in enumerate(schema.names):
        if name in schema.classes:
            counts = np.bincount(training[layer].astype(int))
            steps = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
            values = np.array(schema.classes[name])[steps]
        else:
            low, high = np.quantile(training[layer], [0.01, 0.99])
            steps = values = np.unique(np.linspace(low, high, STEPS))
        repeated = np.tile(rows, len(steps))
        varied = training[:, repeated].astype(np.float32)
        varied[layer] = np.repeat(steps, len(rows))
        cells = Cells.at(schema.table(varied), places.take(repeated) if places else None)
        scores = maps.predictor.scores(cells).reshape(len(steps), len(rows), -1)
        curve = pd.DataFrame(scores.mean(axis=1), columns=columns)
        curves.append(pd.DataFrame({"layer": name, "value": values}).join(curve))
    return pd.concat(curves, ignore_index=True)
