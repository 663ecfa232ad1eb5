"""Choose a method's settings on folds of the training rows alone."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from likelymap.data.names import plain
from likelymap.errors import InputError
from likelymap.folds.splits import Splits
from likelymap.methods.choice import find_setting
from likelymap.methods.context import Context
from likelymap.methods.foreign import Foreign
from likelymap.methods.settings import with_settings
from likelymap.validation.cross_validation import fit_rows
from likelymap.validation.scores import loss

Candidates = Mapping[str, Sequence[Any]]


def tuning_grid(
    name: str, estimator: Any, tune: bool | Candidates, fixed: Collection[str] = ()
) -> Candidates:
    """The settings to try: those given, or for True the method's own that are not ``fixed``."""
    if isinstance(tune, Mapping):
        own, lead = (
            (estimator.estimator, "estimator__")
            if isinstance(estimator, Foreign)
            else (estimator, "")
        )
        return {lead + find_setting(key, own, name): values for key, values in tune.items()}
    grid = getattr(estimator, "tuning_grid", {}) if tune else {}
    grid = {key: values for key, values in grid.items() if key not in map(plain, fixed)}
    if tune and not grid:
        raise InputError(
            f"{name} has no usual settings left to tune. Name some with --try NAME=A,B,C."
        )
    return grid


def best_settings(
    estimator: Any,
    grid: Candidates,
    table: pd.DataFrame,
    observed: np.ndarray,
    context: Context,
    splits: Splits,
) -> Any:
    """An unfitted copy with the settings whose pooled held-out loss is least."""
    candidates = [with_settings(estimator, settings) for settings in ParameterGrid(grid)]
    return min(candidates, key=lambda one: held_out_loss(one, table, observed, context, splits))


def held_out_loss(
    estimator: Any, table: pd.DataFrame, observed: np.ndarray, context: Context, splits: Splits
) -> float:
    scores = [
        fit_rows(estimator, table, observed, context, train).scores(table.iloc[test])
        for train, test in splits
    ]
    return loss(context.task, observed[np.concatenate(splits.tests)], np.concatenate(scores))
