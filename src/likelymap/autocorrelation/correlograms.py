"""Moran's I by distance."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from likelymap.autocorrelation.bands import Bands
from likelymap.autocorrelation.checks import checked_values
from likelymap.data.earth import Earth
from likelymap.kernels.pairs import PRODUCT
from likelymap.options import SEED


def correlogram(
    positions: ArrayLike,
    values: ArrayLike,
    earth: Earth | None = None,
    bands: int | ArrayLike = 15,
    permutations: int = 119,
    seed: int = SEED,
    *,
    cutoff: float | None = None,
) -> pd.DataFrame:
    """Moran's I of pairs of points, by the distance between them.

    Parameters
    ----------
    positions : array-like of shape (n, axes)
    values : array-like of shape (n,)
    earth : Earth, optional
        For distances over the ground, if the positions are from ``earth.positions``.
    bands : int or array-like, default=15
        A number of equal bands out to ``cutoff``, or the bands' edges.
    permutations : int, default=119
    seed : int, default=0
    cutoff : float, optional
        By default a third of the diagonal of the bounding box.

    Returns
    -------
    DataFrame
        ``distance``, ``pairs`` and ``moran`` for each band that holds pairs. Without
        autocorrelation, I has a 95% chance of lying from ``low`` to ``high``, which are NaN if
        there are no permutations.

    Examples
    --------
    >>> line = [[0, 0], [1, 0], [2, 0], [3, 0]]
    >>> correlogram(line, [0, 1, 0, 1], bands=[0, 1, 2], permutations=0)["moran"].tolist()
    [-1.0, 1.0]
    """
    grouped = Bands(positions, earth, bands, cutoff)
    scores = standardised(values)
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
