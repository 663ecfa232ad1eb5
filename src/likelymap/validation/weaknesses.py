"""Weaknesses of the records that the scores do not show."""

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.errors import listing
from likelymap.folds.folds import Folds
from likelymap.training.from_layers import Training

FEW_SITES = 30
FEW_SITES_OF_A_CLASS = 10
# So few values that hold so much of the squared error are what the scores measure.
OUTLIER_SHARE, OUTLIER_ERROR = 0.02, 0.8


def weak_points(training: Training, folds: Folds, predicted: np.ndarray) -> list[str]:
    task, observed, notes = training.context.task, training.observed, []
    used, site_count = int(training.records.used.sum()), len(np.unique(folds.sites))
    if site_count < FEW_SITES <= used:
        notes.append(
            f"The {used:,} records are at only {site_count} sites, so every figure is rough."
        )
    if task in (Task.PRESENCE_ABSENCE, Task.CLASSES):
        names = training.response.classes or ["absence", "presence"]
        counts = pd.Series(folds.sites).groupby(observed).nunique()
        if rare := [
            f"{names[label]} ({n})" for label, n in counts.items() if n < FEW_SITES_OF_A_CLASS
        ]:
            notes.append(
                f"Recorded at very few sites: {listing(rare)}. The scores say little about how "
                "well these are mapped."
            )
    if task == Task.QUANTITY:
        squares = np.nan_to_num((observed - predicted) ** 2)
        # An outlier also spoils the predictions near it, but it is the one that lies far out.
        spread = (observed - np.median(observed)) ** 2
        worst = np.argsort(-spread)[: max(1, int(OUTLIER_SHARE * len(observed)))]
        worst = worst[spread[worst] > 0.01 * spread.sum()]
        if (
            spread[worst].sum() > OUTLIER_ERROR * spread.sum()
            and squares[worst].sum() > squares.sum() / 2
        ):
            values = listing(f"{value:g}" for value in observed[worst])
            notes.append(
                f"A few extreme values make most of the error: {values}. Check them. "
                "If they are right, map the response's logarithm."
            )
    return notes
