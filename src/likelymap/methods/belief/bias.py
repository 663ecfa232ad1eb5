"""Reasons to trust the absence of sites less, or the sites themselves."""

import numpy as np
import pandas as pd

from likelymap.data.names import find_name, plain
from likelymap.data.numbers import is_blank, parse_numbers
from likelymap.errors import InputError
from likelymap.methods.belief.classes import Classes
from likelymap.methods.lookup import look_up
from likelymap.methods.tallies import TrainingRows


def checked_bias(name: str, values: np.ndarray) -> np.ndarray:
    """No data counts as no bias."""
    values = np.nan_to_num(values, nan=0)
    if len(values) and not 0 <= values.min() <= values.max() <= 1:
        raise InputError(
            f"The bias {name} runs from {values.min():g} to {values.max():g}, and a bias must lie "
            "between 0 (none) and 1 (total). Rescale it."
        )
    return values


def trust_in_sites(biases: list[str], training: TrainingRows) -> tuple[np.ndarray, list[str]]:
    """How far each row is trusted, and which columns of the table said so."""
    names = training.schema.names
    trust = np.ones(len(training.observed))
    used = []
    for name in biases:
        if training.context is not None:
            values = _numbers_in(training.context.attributes, name)
        elif plain(name) in map(plain, names):
            layer = list(map(plain, names)).index(plain(name))
            used.append(names[layer])
            values = np.where(training.observed == 1, training.cells[layer], 0)
        else:
            raise InputError(f"The site bias {name} is not a column of the table. Add it.")
        trust *= 1 - checked_bias(name, values)
    return trust, used


def _numbers_in(records: pd.DataFrame, name: str) -> np.ndarray:
    column = records[find_name(name, records.columns, "column", "the records")]
    values = parse_numbers(column, records)
    unread = column[np.isnan(values) & ~is_blank(column)]
    if len(unread):
        raise InputError(
            f"The bias {name} holds '{unread.iloc[0]}', and takes numbers from 0 to 1."
        )
    return values


def land_bias(
    name: str, layer: int, classes: Classes, of_row: np.ndarray, training: TrainingRows
) -> np.ndarray:
    """A bias's mean in each class of a layer: over every cell, or in a fold over its background."""
    bias = training.schema.names.index(name)
    count = len(classes.names)
    if training.rasters is None or not training.is_whole:
        land = training.observed == 0
        return mean_by_class(of_row[land], checked_bias(name, training.cells[bias])[land], count)
    checked_bias(name, training.rasters.histograms[name].values)
    schema = training.schema

    def class_and_bias(table: pd.DataFrame) -> list[np.ndarray]:
        """One number holds both: the class, plus half the bias."""
        cells = schema.cells(table)
        of_cell = look_up(classes.bins, np.append(classes.of_bin, np.nan), cells[layer])
        return [of_cell + cells[bias] / 2]

    (both,) = training.rasters.tabulate(class_and_bias)
    return mean_by_class(both.values.astype(int), 2 * (both.values % 1), count, both.areas)


def mean_by_class(
    classes: np.ndarray, values: np.ndarray, count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """0 for a class with no rows. Rows in no class (-1) are ignored."""
    weights = np.ones(len(values)) if weights is None else weights
    sums = np.bincount(classes + 1, weights * values, count + 1)[1:]
    totals = np.bincount(classes + 1, weights, count + 1)[1:]
    return np.divide(sums, totals, out=np.zeros(count), where=totals > 0)
