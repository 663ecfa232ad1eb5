"""How many independent points a sample is worth, for a mean and for a correlation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from likelymap.autocorrelation.bands import Bands
from likelymap.autocorrelation.correlograms import standardised
from likelymap.autocorrelation.variograms import VariogramModel
from likelymap.data.earth import Earth
from likelymap.errors import InputError
from likelymap.kernels.pairs import PRODUCT

# So many that the covariance hardly changes within one.
FINE_BANDS = 100


@dataclass(frozen=True)
class CorrelationTest:
    r: float
    effective_size: float
    f: float
    p: float
    naive_p: float  # as if the points were independent
    correlograms: pd.DataFrame | None = None  # of points; a series has its model

    @classmethod
    def of(
        cls, r: float, count: int, size: float, correlograms: pd.DataFrame | None = None
    ) -> CorrelationTest:
        """For ``count`` pairs of values that are worth ``size`` independent ones."""
        if size <= 2:
            raise InputError(
                "The two variables are worth no more than two independent points, so their "
                "correlation cannot be tested. Sample more widely, or remove their trends."
            )
        ratio = r**2 / max(1 - r**2, np.finfo(float).eps)
        p, naive_p = (float(stats.f.sf((n - 2) * ratio, 1, n - 2)) for n in (size, count))
        return cls(r, size, float((size - 2) * ratio), p, naive_p, correlograms)


def effective_size(
    positions: ArrayLike, model: VariogramModel, earth: Earth | None = None
) -> float:
    """How many independent points would fix the mean as well as these.

    Parameters
    ----------
    positions : array-like of shape (n, axes)
    model : VariogramModel
        It gives the correlations: those of a correlogram would always sum to nothing.
    earth : Earth, optional
        For distances over the ground, if the positions are from ``earth.positions``.

    Returns
    -------
    float

    Examples
    --------
    >>> twins = [[0, 0], [0, 0], [50, 0], [50, 0]]
    >>> effective_size(twins, VariogramModel("spherical", 0, 1, scale=10))
    2.0
    """
    if not model.partial_sill:
        return float(len(np.asarray(positions)))
    grouped = Bands(positions, earth, FINE_BANDS, 3 * model.practical_range)
    table = grouped.means(np.zeros(grouped.size), PRODUCT)
    correlations = 1 - model(table["distance"]) / model.sill
    return float(grouped.size**2 / (grouped.size + 2 * table["pairs"] @ correlations))


def dutilleul(
    positions: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    earth: Earth | None = None,
    bands: int = 13,
) -> CorrelationTest:
    """Dutilleul's test of a correlation, which allows for autocorrelation in both variables.

    Parameters
    ----------
    positions : array-like of shape (n, axes)
    first, second : array-like of shape (n,)
    earth : Earth, optional
        For distances over the ground, if the positions are from ``earth.positions``.
    bands : int, default=13

    Returns
    -------
    CorrelationTest
        ``r``, ``effective_size``, ``f``, ``p``, ``correlograms``, and the usual test's ``naive_p``.

    Examples
    --------
    >>> x, y = np.random.default_rng(0).random((2, 100))
    >>> test = dutilleul(np.column_stack([x, y]), x, x + y)
    >>> test.effective_size < 20, test.p > test.naive_p
    (True, True)
    """
    grouped = Bands(positions, earth, bands, np.inf)
    scores = standardised(first), standardised(second)
    table, other = (grouped.means(each, PRODUCT) for each in scores)
    morans = np.array([table.pop("mean"), other["mean"]])
    # Each correlation matrix is constant within a band, so its traces need only counts of pairs.
    count = grouped.size
    row_sums = 1 + morans @ grouped.partners()[table.index]
    totals = row_sums.sum(axis=1)
    joint_trace = (
        count
        + 2 * table["pairs"] @ morans.prod(axis=0)
        - 2 * row_sums[0] @ row_sums[1] / count
        + totals.prod() / count**2
    )
    size = float(1 + np.prod(count - totals / count) / joint_trace)
    r = float(scores[0] @ scores[1] / count)
    correlograms = table.assign(moran_first=morans[0], moran_second=morans[1])
    return CorrelationTest.of(r, count, size, correlograms)
