"""Layers' weights, from wherever the user has them."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.directions import COMPONENTS
from likelymap.data.names import find_name, plain
from likelymap.data.numbers import parse_numbers
from likelymap.errors import InputError, listing

WEIGHT_COLUMNS = {"weight", "weights", "importance", "importances_mean", "overall"}


def layer_weights(source: Any, names: list[str]) -> dict[str, float]:
    """A weight of zero or more for each layer, in the order of ``names``."""
    if source is None:
        return dict.fromkeys(names, 1.0)
    pairs = _shared_by_components(_pairs(source, names), names)
    given = {find_name(str(name), names, "layer", "the table"): weight for name, weight in pairs}
    numbers = pd.to_numeric(pd.Series(given, dtype=object), errors="coerce")
    weights = numbers.reindex(names).astype(float)
    if lacking := list(weights.index[~np.isfinite(weights)]):
        raise InputError(f"There is no weight for {listing(lacking)}. Give 0 to ignore a layer.")
    return dict(weights.clip(lower=0).items())


def _shared_by_components(
    pairs: Iterable[tuple[Hashable, float]], names: list[str]
) -> Iterable[tuple[Hashable, float]]:
    """A direction's weight goes to its northness and eastness, and together they weigh as much."""
    known = set(map(plain, names))
    for name, weight in pairs:
        parts = [f"{name}_{component}" for component in COMPONENTS]
        if plain(name) not in known and known >= set(map(plain, parts)):
            share = pd.to_numeric(weight, errors="coerce") / np.sqrt(2)
            yield from ((part, share) for part in parts)
        else:
            yield name, weight


def _rows(table: pd.DataFrame) -> Iterable[tuple[Hashable, float]]:
    """The names are the first column of words, or else the index."""
    numbers = {name: parse_numbers(column, table) for name, column in table.items()}
    words = [name for name, values in numbers.items() if np.isnan(values).all()]
    choice = [name for name in numbers if name not in words]
    first = table.columns[0]
    if len(choice) > 1 and first in choice and np.all(np.diff(numbers[first]) == 1):
        choice.remove(first)  # it only counts the rows
    named = [name for name in choice if plain(name) in WEIGHT_COLUMNS]
    if named:
        choice = named
    if len(choice) != 1:
        raise InputError(
            f"Which column holds the weights? Name it 'weight', among: {listing(table.columns)}."
        )
    names = table[words[0]] if words else table.index
    return zip(names, numbers[choice[0]], strict=True)


def _pairs(source: Any, names: list[str]) -> Iterable[tuple[Hashable, float]]:
    if isinstance(source, pd.DataFrame):
        if len(source) == 1 and source.shape[1] == len(names):  # one row, as CAST takes them
            return [(name, parse_numbers(column, source)[0]) for name, column in source.items()]
        return _rows(source)
    # What permutation_importance returns is a dict too, but not one by layer.
    if hasattr(source, "items") and not hasattr(source, "importances_mean"):
        return source.items()
    if isinstance(getattr(source, "summary", None), dict):
        return source.summary["importance"].items()
    values = getattr(source, "feature_importances_", getattr(source, "importances_mean", source))
    labels = getattr(source, "feature_names_in_", names)
    if np.shape(values) != (len(labels),):
        raise InputError(
            "Give the weights by layer, or a fitted model that has importances. For any other "
            "model, pass the result of scikit-learn's permutation_importance."
        )
    return zip(labels, values, strict=True)
