"""Folds in time."""

import numpy as np
import pandas as pd

from likelymap.data.dates import parse_dates
from likelymap.data.numbers import as_text
from likelymap.errors import InputError
from likelymap.folds.splits import Splits


def periods(times: pd.Series, count: int) -> np.ndarray:
    """Each row's period from 0: runs of about equally many distinct times, in order."""
    text = as_text(times)
    dates = parse_dates(times)
    moments = pd.to_numeric(text, errors="coerce") if dates is None else dates
    if moments.isna().any():
        raise InputError(
            f"The time '{text[moments.isna()].iloc[0]}' is neither a number nor a date like "
            "2024-03-31. Rewrite it so."
        )
    ranks = pd.factorize(moments, sort=True)[0]
    if ranks.max() + 1 < count:
        raise InputError(
            f"{ranks.max() + 1} different times cannot make {count} periods. Ask for fewer folds."
        )
    return ranks * count // (ranks.max() + 1)


def apart_in_both(places: np.ndarray, times: np.ndarray) -> Splits:
    """Test each set of places in each period, training on other places at other times."""
    pairs = np.unique(np.column_stack([places, times]), axis=0)
    tests = [np.flatnonzero((places == place) & (times == time)) for place, time in pairs]
    left_out = [np.flatnonzero((places == place) ^ (times == time)) for place, time in pairs]
    return Splits(len(places), tests, left_out)


def forward(times: np.ndarray) -> Splits:
    """Test each period but the first, training only on earlier ones."""
    later = range(1, times.max() + 1)
    tests = [np.flatnonzero(times == time) for time in later]
    return Splits(len(times), tests, [np.flatnonzero(times > time) for time in later])
