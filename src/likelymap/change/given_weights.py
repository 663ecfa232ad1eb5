"""Ranges and weights that come from a file, as settings and weights of our own estimator."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from likelymap.change.census import Pair
from likelymap.data.names import find_name, plain
from likelymap.exchange.dinamica import read_weights
from likelymap.methods.weights.weights_of_evidence import WeightsOfEvidence

Given = dict[str, pd.DataFrame]  # for each layer: low, high, weight


def read_given(path: str | Path, names: list[str]) -> dict[Pair, Given]:
    """Dinamica calls a variable map/layer, and either part may be our layer's name."""
    given: dict[Pair, Given] = {}
    known = set(map(plain, names))
    for (start, end, variable), rows in read_weights(path).groupby(["from", "to", "variable"]):
        spellings = [variable, *variable.split("/", 1)[::-1]]
        wanted = next((name for name in spellings if plain(name) in known), variable)
        name = find_name(wanted, names, "layer", f"the layers, which {path} needs")
        given.setdefault((int(start), int(end)), {})[name] = rows
    return given


def breaks(rows: pd.DataFrame) -> list[float]:
    """A gap between two ranges becomes a range of its own."""
    return np.union1d(rows["low"], rows["high"])[1:-1].tolist()


def adopt_weights(method: WeightsOfEvidence, given: Given, intercept: float) -> None:
    """Put the file's weights in place of the counted ones. What it does not list weighs 0."""
    schema = method.schema_
    weights = []
    for name, bins in zip(schema.names, method.posterior_.bins, strict=True):
        found = np.zeros(len(bins))
        if name in given:
            low, high = given[name][["low", "high"]].to_numpy(np.float32).T
            values = np.append(low[0], bins.edges)
            if name in schema.classes:
                values = np.append(np.nan, schema.classes[name])
            row = np.searchsorted(low, values, "right") - 1
            is_listed = (row >= 0) & (values < high[row])
            found = np.where(is_listed, given[name]["weight"].to_numpy()[row], 0)
        weights.append(np.append(found, 0))
    method.posterior_ = replace(method.posterior_, weights=weights, intercept=intercept)
