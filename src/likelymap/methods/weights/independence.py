"""Whether layers are independent, as adding their weights assumes."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc, entr, ndtr

from likelymap.mapping.histograms import Histogram

SHUFFLES = 999
MOST_SHUFFLED_EVENTS = 2000
MEASURES = ("cramer", "contingency", "joint_uncertainty")


def association(crosstab: np.ndarray, shape: tuple[int, int] | None = None) -> dict[str, float]:
    """Measures of association between two layers' classes, as in Dinamica EGO's report.

    Cramer's V counts the classes that occur, unless ``shape`` gives their numbers.
    """
    crosstab = crosstab[crosstab.any(axis=1)][:, crosstab.any(axis=0)]
    total = crosstab.sum() if crosstab.size else 1
    shares = crosstab / total
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    expected = np.outer(rows, columns)
    chi_squared = total * np.sum((shares - expected) ** 2 / expected)
    freedom = min(crosstab.shape if shape is None else shape) - 1
    apart = entr(rows).sum() + entr(columns).sum()
    joint = entr(shares).sum()
    return {
        "chi_squared": float(chi_squared),
        "cramer": float(np.sqrt(chi_squared / total / freedom)) if freedom > 0 else 0.0,
        "contingency": float(np.sqrt(chi_squared / (chi_squared + total))),
        "joint_entropy": float(joint),
        "joint_uncertainty": float(max(0, 2 * (apart - joint) / apart)) if apart > 1e-12 else 0.0,
    }


def pairwise_tests(
    names: list[str], classes: np.ndarray, observed: np.ndarray, dispersions: list[float]
) -> pd.DataFrame:
    """For each pair of layers (``classes`` is layers x rows, -1 for no data): their association
    over the area, and a chi-squared test of independence at the events."""
    rows = []
    for first, second in combinations(range(len(names)), 2):
        pair = classes[[first, second]]
        known = (pair >= 0).all(axis=0)
        measures = association(_crosstab(pair[:, known & (observed == 0)]))
        # Events that share a cluster repeat a pair of classes only if they repeat both.
        dispersion = min(dispersions[first], dispersions[second])
        test = _test(pair[:, known & (observed == 1)], dispersion)
        rows.append((names[first], names[second], *test, *map(measures.get, MEASURES)))
    return pd.DataFrame(rows, columns=["first", "second", "chi_squared", "freedom", "p", *MEASURES])


def _crosstab(pairs: np.ndarray) -> np.ndarray:
    height, width = pairs.max(axis=1, initial=0) + 1
    return np.bincount(pairs[0] * width + pairs[1], minlength=height * width).reshape(height, width)


def _test(pairs: np.ndarray, dispersion: float) -> tuple[float, int, float]:
    """Small expected counts make the chi-squared distribution wrong, so those are shuffled."""
    first, second = (np.unique(row, return_inverse=True)[1] for row in pairs)
    crosstab = _crosstab(np.array([first, second]))
    freedom = (crosstab.shape[0] - 1) * (crosstab.shape[1] - 1)
    if freedom == 0:
        return 0.0, 0, 1.0
    expected = np.outer(crosstab.sum(axis=1), crosstab.sum(axis=0)) / len(first)
    chi_squared = float(np.sum((crosstab - expected) ** 2 / expected)) / dispersion  # Rao-Scott
    if expected.min() >= 5 or max(len(first), crosstab.size) > MOST_SHUFFLED_EVENTS:
        return chi_squared, freedom, float(chdtrc(freedom, chi_squared))
    shuffled = np.random.default_rng(0).permuted(np.tile(np.sort(second), (SHUFFLES, 1)), axis=1)
    table_starts = crosstab.size * np.arange(SHUFFLES)[:, None]
    places = table_starts + np.sort(first) * crosstab.shape[1] + shuffled
    tables = np.bincount(places.ravel(), minlength=SHUFFLES * crosstab.size).reshape(SHUFFLES, -1)
    by_chance = np.sum((tables - expected.ravel()) ** 2 / expected.ravel(), axis=1)
    return chi_squared, freedom, (1 + np.sum(by_chance >= chi_squared - 1e-9)) / (SHUFFLES + 1)


def overall_test(
    events: float, posterior: Histogram, deviation: Histogram, unit: float
) -> dict[str, float]:
    """The overall ratio and the test of Agterberg and Cheng (2002), on the uncorrected posterior.

    As in ArcSDM, cells with the same standard deviation are one unique condition.
    """
    expected = float(posterior.values @ posterior.areas / unit)
    spread = float(np.sqrt(np.sum((deviation.values * deviation.areas / unit) ** 2)))
    z = (expected - events) / spread if spread else 0.0
    figures = {"observed": events, "expected": expected, "sd_expected": spread}
    return figures | {"ratio": float(np.divide(events, expected)), "z": z, "p": float(ndtr(-z))}
