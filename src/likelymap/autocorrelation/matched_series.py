"""Random series that resemble a given one."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import signal

from likelymap.autocorrelation.checks import checked_values
from likelymap.autocorrelation.long_memory import farima, fit_long_memory
from likelymap.autocorrelation.series import fit_ar
from likelymap.autocorrelation.surrogates import spectral_surrogate
from likelymap.data.names import find_name
from likelymap.errors import InputError
from likelymap.options import SEED
from likelymap.simulation.fields import gaussian_field

SERIES_KINDS = ("independent", "moving-average", "ar", "walk", "farima", "fgn", "spectral")


def default_window(length: int) -> int:
    """Stockwell's 30 years, or a fifth of a shorter series."""
    return int(np.clip(length // 5, 2, 30))


def simulate_series(
    values: ArrayLike,
    kind: str = "farima",
    count: int = 1,
    seed: int | np.random.Generator = SEED,
    *,
    window: int | None = None,
    order: int | None = None,
) -> np.ndarray:
    """Random series, with parameters fitted to a given one.

    Parameters
    ----------
    values : array-like of shape (n,)
    kind : str, default="farima"
        "independent", "moving-average", "ar", "walk", "farima", "fgn" (fractional Gaussian noise)
        or "spectral". A walk starts at the first value. The two fractional kinds, whose level can
        stray far, are centred on the mean.
    count : int, default=1
    seed : int or Generator, default=0
    window, order : int, optional
        Of the moving average (a fifth of the series, at most 30), and of "ar" (by AIC).

    Returns
    -------
    ndarray of shape (count, n)

    References
    ----------
    Stockwell (2007), *Niche Modeling*, chapter 8.

    Examples
    --------
    >>> print(simulate_series([1, 3, 2, 5, 4], count=2).mean(axis=1).round(2))
    [3. 3.]
    """
    series = checked_values(values)
    random = np.random.default_rng(seed)
    length = len(series)
    mean = series.mean()
    sd = series.std(ddof=1)
    if count < 1 or (window is not None and window < 1):
        raise InputError("The count and the window must be at least 1.")
    match find_name(kind, SERIES_KINDS, "kind of series", "likelymap"):
        case "independent":
            return random.normal(mean, sd, (count, length))
        case "moving-average":
            window = default_window(length) if window is None else window
            noise = random.normal(0, sd / window**0.5, (count, length + window - 1))
            return mean + signal.fftconvolve(noise, np.ones((1, window)), "valid", axes=1)
        case "ar":
            model = fit_ar(series, order)
            # The run-in lets even a root close to 1 forget that it started from nothing.
            noise = random.normal(0, model.variance**0.5, (count, 4 * length))
            return mean + signal.lfilter([1], model.polynomial, noise)[:, -length:]
        case "walk":
            steps = random.normal(0, np.diff(series).std(ddof=1), (count, length))
            return series[0] + steps.cumsum(axis=1) - steps[:, :1]
        case "farima":
            memory = fit_long_memory(series)
            draws = memory.sd * farima(length, memory.d, random, count)
        case "fgn":
            hurst = fit_long_memory(series).hurst
            # A sample shows only this share of the variance; the rest is in its level.
            shown = (length - length ** (2 * hurst - 1)) / (length - 1)
            draws = sd / shown**0.5 * fractional_noise(length, hurst, random, count)
        case _:
            return np.array([spectral_surrogate(series, random) for _ in range(count)])
    return mean + draws - draws.mean(axis=1, keepdims=True)


def fractional_noise(
    length: int, hurst: float, random: np.random.Generator, count: int = 1
) -> np.ndarray:
    """Exact draws of fractional Gaussian noise of variance 1.

    Parameters
    ----------
    length : int
    hurst : float
        Between 0 and 1. At 0.5 the values are independent.
    random : Generator
    count : int, default=1

    Returns
    -------
    ndarray of shape (count, length)

    Examples
    --------
    >>> print(fractional_noise(5000, 0.6, np.random.default_rng(0)).var().round(1))
    1.0
    """
    if not 0 < hurst < 1:
        raise InputError(f"The Hurst exponent must lie between 0 and 1, not at {hurst}.")

    def covariance(lags: np.ndarray) -> np.ndarray:
        before, at, after = (np.abs(lags + step) ** (2 * hurst) for step in (-1, 0, 1))
        return (before + after) / 2 - at

    return np.array([gaussian_field([length], covariance, random) for _ in range(count)])
