"""Response curves: partial dependence of the prediction on each layer."""

import numpy as np
import pandas as pd

from likelymap.methods.predictor import Predictor
from likelymap.methods.schema import Schema

ROWS = 200
STEPS = 25
MOST_CLASSES = 30


def response_curves(
    predictor: Predictor, schema: Schema, cells: np.ndarray, classes: list[str]
) -> pd.DataFrame:
    """A row for each layer and value, with the prediction or each class's probability.

    ``cells`` are the training rows. A curve spans the middle 98% of its layer's values.
    """
    sample = cells[:, np.random.default_rng(0).permutation(cells.shape[1])[:ROWS]]
    curves = []
    for layer, name in enumerate(schema.names):
        if name in schema.classes:
            counts = np.bincount(cells[layer].astype(int))
            steps = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
            values = np.array(schema.classes[name])[steps]
        else:
            low, high = np.quantile(cells[layer], [0.01, 0.99])
            steps = values = np.unique(np.linspace(low, high, STEPS))
        varied = np.tile(sample, len(steps)).astype(np.float32)
        varied[layer] = np.repeat(steps, sample.shape[1])
        scores = predictor.scores(schema.table(varied)).reshape(len(steps), sample.shape[1], -1)
        curve = pd.DataFrame(
            scores.mean(axis=1), columns=[f"probability {one}" for one in classes] or ["prediction"]
        )
        curves.append(pd.DataFrame({"layer": name, "value": values}).join(curve))
    return pd.concat(curves, ignore_index=True)
