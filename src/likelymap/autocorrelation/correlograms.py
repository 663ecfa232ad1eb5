"""Moran's I by distance."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import likelymap.defaults as defaults
from likelymap.autocorrelation.bands import Bands
from likelymap.autocorrelation.checks import checked_values
from likelymap.data.earth import Earth
from likelymap.kernels.pairs import PRODUCT


def correlogram(
    positions: ArrayLike,
    values: ArrayLike,
    earth: Earth | None = None,
    bands: int | ArrayLike = 15,
    permutations: int = 119,
    seed: int = defaults.SEED,
    *,
    cutoff: float | None = None,
) -> pd.DataFrame:
    """``distance``, ``pairs``, ``moran``, ``low`` and ``high`` for each band that holds pairs.

    Without autocorrelation, each band's I has a 95% chance of lying from ``low`` to ``high``; they
    are NaN if there are no permutations. The other arguments are those of :func:`variogram`.
    """
    grouped, scores = Bands(positions, earth, bands, cutoff), standardised(values)
    table = grouped.means(scores, PRODUCT).rename(columns={"mean": "moran"})
    if permutations < 1:
        return table.assign(low=np.nan, high=np.nan)
    sums = grouped.shuffled_products(scores, permutations, seed)[table.index]
    # Weibull's positions count the observed value as one more permutation.
    low, high = np.quantile(sums, [0.025, 0.975], axis=1, method="weibull")
    return table.assign(low=low / table["pairs"], high=high / table["pairs"])


def standardised(values: ArrayLike) -> np.ndarray:
    """With mean 0 and variance 1, so that Moran's I is the weighted mean of products."""
    numbers = checked_values(values)
    return (numbers - numbers.mean()) / numbers.std()
