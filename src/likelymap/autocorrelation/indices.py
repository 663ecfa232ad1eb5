"""Moran's I and Geary's C, with the moments of Cliff and Ord."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, sparse, stats

from likelymap.autocorrelation.checks import check_same_length, checked_values
from likelymap.autocorrelation.correlograms import standardised
from likelymap.autocorrelation.neighbours import Weights, checked_weights
from likelymap.kernels.shuffling import LANES, quadratic_forms, shuffle_columns
from likelymap.options import SEED


@dataclass(frozen=True)
class IndexTest:
    """``z`` is positive, and both one-sided p are small, when neighbours are alike."""

    statistic: float
    expectation: float
    variance: float
    z: float
    p: float  # by the normal approximation
    p_permutation: float | None = None


def moran(
    values: ArrayLike,
    weights: Weights,
    permutations: int = 999,
    seed: int = SEED,
    *,
    assume_normal: bool = False,
) -> IndexTest:
    """Moran's I, which is above 0 when neighbours are alike.

    Parameters
    ----------
    values : array-like of shape (n,)
    weights : array-like or sparse array of shape (n, n)
    permutations : int, default=999
    seed : int, default=0
    assume_normal : bool, default=False
        Take the variance under normality, not under randomisation.

    Returns
    -------
    IndexTest
        ``statistic``, ``expectation``, ``variance``, ``z``, and one-sided ``p``, ``p_permutation``.

    Examples
    --------
    >>> chain = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> round(moran([0, 0, 0, 1, 1, 1], chain).statistic, 2)  # 4 pairs alike and 1 not, of 5
    0.6
    """
    scores = standardised(values)
    n = len(scores)
    matrix = checked_weights(weights, n)
    s0, s1, s2 = _weight_sums(matrix)
    if assume_normal:
        square = (n**2 * s1 - n * s2 + 3 * s0**2) / (n**2 - 1)
    else:
        square = (
            n * ((n**2 - 3 * n + 3) * s1 - n * s2 + 3 * s0**2)
            - np.mean(scores**4) * ((n**2 - n) * s1 - 2 * n * s2 + 6 * s0**2)
        ) / ((n - 1) * (n - 2) * (n - 3))
    expectation = -1 / (n - 1)
    test = _test(scores @ (matrix @ scores) / s0, expectation, square / s0**2 - expectation**2)
    return replace(test, p_permutation=_permutation_p(matrix, scores, permutations, seed))


def geary(
    values: ArrayLike,
    weights: Weights,
    permutations: int = 999,
    seed: int = SEED,
    *,
    assume_normal: bool = False,
) -> IndexTest:
    """Geary's C, which is below 1 when neighbours are alike.

    Parameters
    ----------
    values : array-like of shape (n,)
    weights : array-like or sparse array of shape (n, n)
    permutations : int, default=999
    seed : int, default=0
    assume_normal : bool, default=False
        Take the variance under normality, not under randomisation.

    Returns
    -------
    IndexTest
        As from :func:`moran`.

    Examples
    --------
    >>> chain = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> round(geary([0, 0, 0, 1, 1, 1], chain).statistic, 2)
    0.33
    """
    scores = standardised(values)
    n = len(scores)
    matrix = checked_weights(weights, n)
    s0, s1, s2 = _weight_sums(matrix)
    if assume_normal:
        variance = ((2 * s1 + s2) * (n - 1) - 4 * s0**2) / (2 * (n + 1) * s0**2)
    else:
        kurtosis = np.mean(scores**4)
        variance = (
            (n - 1) * s1 * (n**2 - 3 * n + 3 - (n - 1) * kurtosis)
            - (n - 1) * s2 * (n**2 + 3 * n - 6 - (n**2 - n + 2) * kurtosis) / 4
            + s0**2 * (n**2 - 3 - (n - 1) ** 2 * kurtosis)
        ) / (n * (n - 2) * (n - 3) * s0**2)
    # z' likeness z is minus the weighted sum of squared differences.
    likeness = sparse.csr_array(2 * matrix - sparse.diags_array(matrix.sum(0) + matrix.sum(1)))
    statistic = -scores @ (likeness @ scores) * (n - 1) / (2 * n * s0)
    test = _test(statistic, 1, variance, sign=-1)
    return replace(test, p_permutation=_permutation_p(likeness, scores, permutations, seed))


def residual_moran(values: ArrayLike, predictors: ArrayLike, weights: Weights) -> IndexTest:
    """Moran's I of the residuals of a linear regression, allowing for what was fitted.

    Parameters
    ----------
    values : array-like of shape (n,)
    predictors : array-like of shape (n,) or (n, predictors)
    weights : array-like or sparse array of shape (n, n)

    Returns
    -------
    IndexTest
        As from :func:`moran`, without permutations.

    Examples
    --------
    >>> chain = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> residual_moran([1, 0, 3, 2, 5, 4], range(6), chain).z < 0  # a zigzag about a trend
    True
    """
    response = checked_values(values)
    n = len(response)
    matrix = checked_weights(weights, n)
    columns = [standardised(column) for column in np.atleast_2d(np.transpose(predictors))]
    check_same_length(columns[0], n)
    basis = linalg.orth(np.column_stack([np.ones(n), *columns]))
    residuals = standardised(response - basis @ (basis.T @ response))
    s0, s1, _ = _weight_sums(matrix)
    lagged = (matrix + matrix.T) @ basis / 2
    fitted = basis.T @ lagged
    freedom = n - basis.shape[1]
    expectation = -n / s0 * np.trace(fitted) / freedom
    traces = s1 - 4 * np.sum(lagged**2) + 2 * np.sum(fitted**2) + np.trace(fitted) ** 2
    variance = (n / s0) ** 2 * traces / (freedom * (freedom + 2)) - expectation**2
    return _test(residuals @ (matrix @ residuals) / s0, expectation, variance)


def local_moran(values: ArrayLike, weights: Weights) -> pd.DataFrame:
    """Each point's I, tested with its own value held fixed and the others shuffled.

    Parameters
    ----------
    values : array-like of shape (n,)
    weights : array-like or sparse array of shape (n, n)

    Returns
    -------
    DataFrame
        ``moran``, ``expectation``, ``variance``, ``z``, two-sided ``p``, and ``p_adjusted``, which
        controls the false discovery rate. Where that is below 0.05, ``cluster`` names the point and
        then its neighbours, as in "high among low".

    Examples
    --------
    >>> chain = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> local_moran([0, 0, 0, 1, 1, 1], chain)["moran"].astype(int).tolist()
    [1, 2, 0, 0, 2, 1]
    """
    scores = standardised(values)
    n = len(scores)
    matrix = checked_weights(weights, n)
    around = matrix @ scores
    totals = matrix.sum(1)
    squares = matrix.power(2).sum(1)
    expectation = -(scores**2) * totals / (n - 1)
    variance = (
        scores**2 * n / (n - 2) * (squares - totals**2 / (n - 1)) * (1 - scores**2 / (n - 1))
    ).clip(0)
    excess = scores * around - expectation
    z = np.divide(excess, np.sqrt(variance), out=np.zeros(n), where=variance > 1e-12 * scores**2)
    p = 2 * stats.norm.sf(np.abs(z))
    adjusted = stats.false_discovery_control(p)
    names = np.array(["low among low", "low among high", "high among low", "high among high"])
    cluster = np.where(adjusted < 0.05, names[2 * (scores > 0) + (around > 0)], "none")
    moments = {"moran": scores * around, "expectation": expectation, "variance": variance}
    return pd.DataFrame(moments).assign(z=z, p=p, p_adjusted=adjusted, cluster=cluster)


def _weight_sums(matrix: sparse.csr_array) -> tuple[float, float, float]:
    both_ways = matrix + matrix.T
    return matrix.sum(), both_ways.power(2).sum() / 2, np.sum(both_ways.sum(1) ** 2)


def _test(statistic: float, expectation: float, variance: float, sign: int = 1) -> IndexTest:
    z = sign * (statistic - expectation) / variance**0.5 if variance > 0 else 0.0
    return IndexTest(*map(float, (statistic, expectation, variance, z, stats.norm.sf(z))))


def _permutation_p(
    matrix: sparse.csr_array, scores: np.ndarray, permutations: int, seed: int
) -> float | None:
    """How often z' matrix z is at least as large with the values shuffled."""
    if permutations < 1:
        return None
    rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
    table = np.repeat(scores[:, None], LANES, axis=1)
    # Ties, which are common in counts and classes, must not be split by rounding.
    observed = quadratic_forms(*rows, table)[0] - 1e-11 * np.abs(matrix.data).sum()
    forms = []
    for stream in np.random.default_rng(seed).integers(1 << 62, size=-(-permutations // LANES)):
        shuffle_columns(table, stream)
        forms.append(quadratic_forms(*rows, table))
    return float(1 + np.sum(np.concatenate(forms)[:permutations] >= observed)) / (permutations + 1)
