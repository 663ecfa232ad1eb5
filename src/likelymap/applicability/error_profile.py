"""Expected error as a function of dissimilarity."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from likelymap.errors import InputError


@dataclass(frozen=True, eq=False)
class ErrorProfile:
    """Held-out error in a sliding window of rows sorted by dissimilarity, and a curve through
    it."""

    dissimilarity: np.ndarray  # of each window's middle row
    errors: np.ndarray
    fitted: np.ndarray

    @classmethod
    def fit(
        cls,
        dissimilarity: np.ndarray,
        misses: np.ndarray,
        threshold: float,
        *,
        metric: str = "rmse",
        window: int | None = None,
        curve: str = "monotone",
    ) -> "ErrorProfile":
        """``misses`` are errors for "rmse" and "mae", or whether each class was wrong for "rate".

        The window is a fifth of the rows by default, since small ones make the RMSE too low. The
        ``curve`` is "monotone" or "linear".
        """
        if metric not in ("rmse", "mae", "rate") or curve not in ("monotone", "linear"):
            raise InputError("The metric is rmse, mae or rate, and the curve monotone or linear.")
        index, misses = np.asarray(dissimilarity, float), np.abs(np.asarray(misses, float))
        rows = np.flatnonzero((index <= threshold) & ~np.isnan(misses))
        rows = rows[np.argsort(index[rows], kind="stable")]
        window = window or min(len(rows), max(15, len(rows) // 5))
        if not 1 <= window <= len(rows):
            raise InputError(f"A window of {window} does not suit {len(rows)} held-out rows.")
        power = 2 if metric == "rmse" else 1
        sums = np.append(0, np.cumsum(misses[rows] ** power))
        means = np.maximum(sums[window:] - sums[:-window], 0) / window
        middles, errors = index[rows][(window - 1) // 2 :][: len(means)], means ** (1 / power)
        if curve == "linear" and np.ptp(middles) > 0:
            return cls(middles, errors, np.polyval(np.polyfit(middles, errors, 1), middles))
        return cls(middles, errors, isotonic_regression(means).x ** (1 / power))

    def predict(self, dissimilarity: np.ndarray) -> np.ndarray:
        """Level beyond the first and last windows."""
        return np.interp(dissimilarity, self.dissimilarity, self.fitted)
