"""Response curves: partial dependence of the prediction on each layer."""

import numpy as np
import pandas as pd

from likelymap.data.cells import Cells
from likelymap.model.maps import Maps

ROWS = 200
STEPS = 25
MOST_CLASSES = 30
FEWEST_ROWS = 5  # to hide records: beyond each end of a curve, and in each class


def response_curves(maps: Maps, hides_records: bool = False) -> pd.DataFrame:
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
            if hides_records:
                steps = steps[counts[steps] >= FEWEST_ROWS]
            values = np.array(schema.classes[name])[steps]
        elif hides_records:
            steps = values = _round_steps(training[layer])
        else:
            low, high = np.quantile(training[layer], [0.01, 0.99])
            steps = values = np.unique(np.linspace(low, high, STEPS))
        if len(steps) == 0:
            continue
        repeated = np.tile(rows, len(steps))
        varied = training[:, repeated].astype(np.float32)
        varied[layer] = np.repeat(steps, len(rows))
        cells = Cells.at(schema.table(varied), places.take(repeated) if places else None)
        scores = maps.predictor.scores(cells).reshape(len(steps), len(rows), -1)
        curve = pd.DataFrame(scores.mean(axis=1), columns=columns)
        curves.append(pd.DataFrame({"layer": name, "value": values}).join(curve))
    if not curves:
        return pd.DataFrame(columns=["layer", "value", *columns], dtype=float)
    return pd.concat(curves, ignore_index=True)


def _round_steps(values: np.ndarray) -> np.ndarray:
    """Round numbers well within the values, since an exact end would be some record's own.

    >>> _round_steps(np.arange(30) * 1.7).tolist()[:3]
    [10.0, 12.0, 14.0]
    """
    share = np.clip(FEWEST_ROWS / len(values), 0.01, 0.5)
    low, high = np.quantile(values.astype(float), [share, 1 - share])
    if not high > low:
        return np.empty(0)
    least = (high - low) / STEPS
    power = 10 ** np.floor(np.log10(least))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= least)
    return step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
