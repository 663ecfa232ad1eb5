"""Weaknesses of the records that the scores do not show."""

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.errors import listing
from likelymap.notes import Note
from likelymap.validation.validation import Validation

FEW_SITES = 30
FEW_SITES_OF_A_CLASS = 10
# So few values that hold so much of the squared error are what the scores measure.
OUTLIER_SHARE, OUTLIER_ERROR = 0.02, 0.8


def weaknesses(validation: Validation) -> list[Note]:
    samples = validation.samples
    sites = pd.Series(validation.folds.sites)
    notes = []
    record_count = samples.is_record.sum()
    if sites.nunique() < FEW_SITES <= record_count:
        text = f"The {record_count:,} records are at only {sites.nunique()} sites"
        notes.append(Note("few-sites", f"{text}, so every figure is rough."))
    if samples.task == Task.QUANTITY:
        notes += _outliers(samples.observed, validation.predicted)
    elif not samples.task.has_background:
        names = samples.classes or ("absence", "presence")
        counts = sites.groupby(samples.observed).nunique()
        rare = counts[counts < FEW_SITES_OF_A_CLASS]
        if len(rare):
            listed = listing(f"{names[label]} ({count})" for label, count in rare.items())
            text = "The scores say little about how well these are mapped."
            notes.append(Note("rare-classes", f"Recorded at very few sites: {listed}. {text}"))
    return notes


def _outliers(observed: np.ndarray, predicted: np.ndarray) -> list[Note]:
    squares = np.nan_to_num((observed - predicted) ** 2)
    # An outlier also spoils the predictions near it, but it is the one that lies far out.
    spread = (observed - np.median(observed)) ** 2
    worst = np.argsort(-spread)[: max(1, int(OUTLIER_SHARE * len(observed)))]
    worst = worst[spread[worst] > 0.01 * spread.sum()]
    lie_far_out = spread[worst].sum() > OUTLIER_ERROR * spread.sum()
    if not (lie_far_out and squares[worst].sum() > squares.sum() / 2):
        return []
    values = listing(f"{value:g}" for value in observed[worst])
    advice = "Check them. If they are right, map the response's logarithm."
    return [Note("outliers", f"A few extreme values make most of the error: {values}. {advice}")]
