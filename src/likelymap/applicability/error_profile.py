"""Expected error as a function of dissimilarity."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from likelymap.errors import InputError


@dataclass(frozen=True, eq=False)
class ErrorProfile:
    """Held-out error in a sliding window of rows sorted by dissimilarity, and a fitted curve.

    Parameters
    ----------
    dissimilarity, errors, fitted : ndarray
        For each window: its middle row's dissimilarity, its error, and the curve there.

    References
    ----------
    Meyer and Pebesma (2021).

    Examples
    --------
    >>> profile = ErrorProfile.fit([0.1, 0.2, 0.3], [1, -2, 3], threshold=0.5, window=1)
    >>> print(profile.predict([0.15, 0.4]))
    [1.5 3. ]
    """

    dissimilarity: np.ndarray
    errors: np.ndarray
    fitted: np.ndarray

    @classmethod
    def fit(
        cls,
        dissimilarity: ArrayLike,
        misses: ArrayLike,
        threshold: float,
        *,
        metric: str = "rmse",
        window: int | None = None,
        curve: str = "monotone",
    ) -> ErrorProfile:
        """Learn the profile from held-out rows.

        Parameters
        ----------
        dissimilarity, misses : array-like of shape (n,)
            ``misses`` are errors for "rmse" and "mae", or whether each class was wrong for "rate".
        threshold : float
            Rows that are more dissimilar are left out.
        metric : {"rmse", "mae", "rate"}, default="rmse"
        window : int, optional
            By default a fifth of the rows and at least 15, since small ones make the RMSE too low.
        curve : {"monotone", "linear"}, default="monotone"

        Returns
        -------
        ErrorProfile
        """
        if metric not in ("rmse", "mae", "rate") or curve not in ("monotone", "linear"):
            raise InputError("The metric is rmse, mae or rate, and the curve monotone or linear.")
        index = np.asarray(dissimilarity, float)
        misses = np.abs(np.asarray(misses, float))
        rows = np.flatnonzero((index <= threshold) & ~np.isnan(misses))
        rows = rows[np.argsort(index[rows], kind="stable")]
        if not window:
            window = min(len(rows), max(15, len(rows) // 5))
        if not 1 <= window <= len(rows):
            raise InputError(f"A window of {window} does not suit {len(rows)} held-out rows.")
        power = 2 if metric == "rmse" else 1
        sums = np.append(0, np.cumsum(misses[rows] ** power))
        means = np.maximum(sums[window:] - sums[:-window], 0) / window
        middles = index[rows][(window - 1) // 2 :][: len(means)]
        errors = means ** (1 / power)
        if curve == "linear" and np.ptp(middles) > 0:
            return cls(middles, errors, np.polyval(np.polyfit(middles, errors, 1), middles))
        return cls(middles, errors, isotonic_regression(means).x ** (1 / power))

    def predict(self, dissimilarity: ArrayLike) -> np.ndarray:
        """The expected error, which is level beyond the first and last windows.

        Parameters
        ----------
        dissimilarity : array-like

        Returns
        -------
        ndarray
        """
        return np.interp(np.asarray(dissimilarity), self.dissimilarity, self.fitted)
