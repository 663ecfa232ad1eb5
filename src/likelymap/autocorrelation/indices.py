"""Moran's I and Geary's C, with the moments of Cliff and Ord."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, sparse, stats

import likelymap.defaults as defaults
from likelymap.autocorrelation.checks import check_same_length, checked_values
from likelymap.autocorrelation.correlograms import standardised
from likelymap.autocorrelation.neighbours import checked_weights
from likelymap.kernels.shuffling import LANES, quadratic_forms, shuffle_columns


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
    weights: Any,
    permutations: int = 999,
    seed: int = defaults.SEED,
    *,
    assume_normal: bool = False,
) -> IndexTest:
    """Moran's I. Its variance is that under randomisation, unless ``assume_normal``."""
    scores = standardised(values)
    n, matrix = len(scores), checked_weights(weights, len(scores))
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
    weights: Any,
    permutations: int = 999,
    seed: int = defaults.SEED,
    *,
    assume_normal: bool = False,
) -> IndexTest:
    """Geary's C, which is below 1 when neighbours are alike. Arguments are as for ``moran``."""
    scores = standardised(values)
    n, matrix = len(scores), checked_weights(weights, len(scores))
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


def residual_moran(values: ArrayLike, predictors: ArrayLike, weights: Any) -> IndexTest:
    """Moran's I of the residuals of a linear regression, allowing for what was fitted."""
    response = checked_values(values)
    n, matrix = len(response), checked_weights(weights, len(response))
    columns = [standardised(column) for column in np.atleast_2d(np.transpose(predictors))]
    check_same_length(columns[0], n)
    basis = linalg.orth(np.column_stack([np.ones(n), *columns]))
    residuals = standardised(response - basis @ (basis.T @ response))
    s0, s1, _ = _weight_sums(matrix)
    lagged = (matrix + matrix.T) @ basis / 2
    fitted, freedom = basis.T @ lagged, n - basis.shape[1]
    expectation = -n / s0 * np.trace(fitted) / freedom
    traces = s1 - 4 * np.sum(lagged**2) + 2 * np.sum(fitted**2) + np.trace(fitted) ** 2
    variance = (n / s0) ** 2 * traces / (freedom * (freedom + 2)) - expectation**2
    return _test(residuals @ (matrix @ residuals) / s0, expectation, variance)


def local_moran(values: ArrayLike, weights: Any) -> pd.DataFrame:
    """Each point's I, tested with its own value held fixed and the others shuffled.

    ``p`` is two-sided, and ``p_adjusted`` controls the false discovery rate. Where that is below
    0.05, ``cluster`` names the point and then its neighbours, as in "high among low".
    """
    scores = standardised(values)
    n, matrix = len(scores), checked_weights(weights, len(scores))
    around, totals, squares = matrix @ scores, matrix.sum(1), matrix.power(2).sum(1)
    expectation = -(scores**2) * totals / (n - 1)
    variance = (
        scores**2 * n / (n - 2) * (squares - totals**2 / (n - 1)) * (1 - scores**2 / (n - 1))
    ).clip(0)
    excess = scores * around - expectation
    z = np.divide(excess, np.sqrt(variance), out=np.zeros(n), where=variance > 1e-12 * scores**2)
    p = 2 * stats.norm.sf(np.abs(z))
    adjusted = stats.false_discovery_control(p)
    names = np.array(["low among low", "low among high", "high among low", "high among high"])
    return pd.DataFrame(
        {
            "moran": scores * around,
            "expectation": expectation,
            "variance": variance,
            "z": z,
            "p": p,
            "p_adjusted": adjusted,
            "cluster": np.where(adjusted < 0.05, names[2 * (scores > 0) + (around > 0)], "none"),
        }
    )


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
