"""Autocorrelation and autoregression in an evenly spaced series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft, optimize, signal

from likelymap.autocorrelation.checks import checked_values
from likelymap.data.names import find_name
from likelymap.errors import InputError

LAGS = 30
AR_METHODS = ("yule-walker", "least-squares", "likelihood")
# Partial autocorrelations are sought through their arctanh, which this keeps clear of 1.
LARGEST_ARCTANH = 10
# A fit that would close less of the gap to its mean than this, over the whole series, has none.
LEAST_PULL = 0.5


@dataclass(frozen=True)
class Autoregression:
    """x[t] - mean = sum of coefficients[k - 1] * (x[t - k] - mean), plus noise of ``variance``."""

    coefficients: np.ndarray
    variance: float
    mean: float

    @property
    def order(self) -> int:
        return len(self.coefficients)

    @property
    def polynomial(self) -> np.ndarray:
        return np.append(1, -self.coefficients)

    def errors(self, series: np.ndarray) -> np.ndarray:
        """What is left of each value that has enough before it to be predicted."""
        return np.convolve(series - self.mean, self.polynomial, "valid")

    def effective_size(self, count: int) -> float:
        """How many independent values would fix the mean as well as ``count`` of these."""
        return size_for_mean(self.correlations(count))

    def correlations(self, count: int) -> np.ndarray:
        """At the first ``count`` lags, from 0."""
        # The Yule-Walker equations give the covariances up to the order, and the model the rest.
        lags = np.arange(self.order + 1)
        equations = np.zeros((len(lags), len(lags)))
        np.add.at(equations, (lags[:, None], np.abs(lags[:, None] - lags)), self.polynomial)
        first = np.linalg.solve(equations, lags == 0)
        state = signal.lfiltic([1], self.polynomial, first[::-1])
        later = signal.lfilter([1], self.polynomial, np.zeros(count), zi=state)[0]
        return np.append(first, later)[:count] / first[0]


def size_for_mean(correlations: np.ndarray) -> float:
    """The effective size of a series, from its autocorrelation at every lag that it has."""
    count = len(correlations)
    return float(count / (2 * correlations @ (1 - np.arange(count) / count) - 1))


def highest_order(count: int) -> int:
    """Of the autoregressions to choose among, as in R's ``ar``."""
    return min(int(10 * np.log10(count)), (count - 2) // 2)


def acf(values: ArrayLike, lags: int = LAGS) -> np.ndarray:
    """The autocorrelation of an evenly spaced series.

    Parameters
    ----------
    values : array-like of shape (n,)
    lags : int, default=30

    Returns
    -------
    ndarray
        At lags from 0 to ``lags``, or as far as the series goes.

    Examples
    --------
    >>> print(acf([1, -1, 1, -1], 2).round(2))
    [ 1.   -0.75  0.5 ]
    """
    series = checked_values(values)
    padded = fft.next_fast_len(2 * len(series) + 1, real=True)
    spectrum = np.fft.fft(series - series.mean(), padded)
    covariances = (np.fft.ifft(spectrum * spectrum.conj())[: len(series)] / len(series)).real
    return covariances[: lags + 1] / covariances[0]


def pacf(values: ArrayLike, lags: int = LAGS) -> np.ndarray:
    """The partial autocorrelation of an evenly spaced series.

    Parameters
    ----------
    values : array-like of shape (n,)
    lags : int, default=30

    Returns
    -------
    ndarray
        At the same lags as :func:`acf`.

    Examples
    --------
    >>> print(pacf([1, -1, 1, -1], 2).round(2))
    [ 1.   -0.75 -0.14]
    """
    return np.append(1, durbin_levinson(acf(values, lags)).diagonal())


def durbin_levinson(correlations: np.ndarray) -> np.ndarray:
    """Column k holds the Yule-Walker coefficients of order k + 1. The last of each is partial."""
    most = len(correlations) - 1
    table = np.zeros((most, most))
    unexplained = 1.0
    for order in range(most):
        shorter = table[:order, order - 1]
        partial = (
            correlations[order + 1] - np.dot(shorter, correlations[order:0:-1])
        ) / unexplained
        table[: order + 1, order] = _one_lag_longer(shorter, partial)
        unexplained *= 1 - partial**2
    return table


def _one_lag_longer(coefficients: np.ndarray, partial: float) -> np.ndarray:
    return np.append(coefficients - partial * coefficients[::-1], partial)


def fit_ar(
    values: ArrayLike, order: int | None = None, method: str = "yule-walker"
) -> Autoregression:
    """Fit an autoregression.

    Parameters
    ----------
    values : array-like of shape (n,)
    order : int, optional
        By default chosen by the AIC of the Yule-Walker fits, as by R's ``ar``.
    method : {"yule-walker", "least-squares", "likelihood"}, default="yule-walker"
        The likelihood is exact. Yule-Walker's variance is R's, which a trend inflates; the model's
        ``errors`` are what its coefficients leave. Where least squares finds no level to return to,
        as on a straight line, it fits about the sample's mean.

    Returns
    -------
    Autoregression
        With ``coefficients``, ``order``, ``mean``, and the noise's ``variance``.

    Examples
    --------
    >>> print(fit_ar([16, 8, 4, 2, 1], 1, "least-squares").coefficients.round(2))
    [0.5]
    """
    series = checked_values(values)
    method = find_name(method, AR_METHODS, "method", "fit_ar")
    count = len(series)
    mean, spread = float(series.mean()), float(series.std())
    longest = (count - 2) // 2
    if order is not None and not 0 <= order <= longest:
        raise InputError(f"With {count} values, choose an order from 0 to {longest}.")
    most = highest_order(count) if order is None else max(order, 1)
    by_order = durbin_levinson(acf(series, most))
    partials = by_order.diagonal()
    unexplained = np.append(1, np.cumprod(1 - partials**2))
    if order is None:
        order = int(np.argmin(count * np.log(unexplained) + 2 * np.arange(most + 1)))
    if method == "yule-walker":
        variance = spread**2 * unexplained[order] * count / (count - order - 1)
        return Autoregression(by_order[:order, order - 1], float(variance), mean)

    scores = (series - mean) / spread  # optimisers want numbers near 1
    if method == "least-squares":
        fitted = _by_least_squares(scores, order)
    else:
        fitted = _by_likelihood(scores, partials[:order])
    return Autoregression(
        fitted.coefficients, float(fitted.variance * spread**2), float(mean + fitted.mean * spread)
    )


def _by_least_squares(series: np.ndarray, order: int) -> Autoregression:
    recent = sliding_window_view(series, order + 1)[:, ::-1]
    design = np.column_stack([np.ones(len(recent)), recent[:, 1:]])
    solution = np.linalg.lstsq(design, recent[:, 0])[0]
    pull = 1 - solution[1:].sum()  # towards the mean
    if abs(pull) * len(series) < LEAST_PULL:
        # As on a straight line, the constant is a drift and implies no mean: take the sample's.
        coefficients = np.linalg.lstsq(recent[:, 1:], recent[:, 0])[0]
        variance = np.mean((recent[:, 0] - recent[:, 1:] @ coefficients) ** 2)
        return Autoregression(coefficients, variance, 0)
    variance = np.mean((recent[:, 0] - design @ solution) ** 2)
    return Autoregression(solution[1:], variance, solution[0] / pull)


def _by_likelihood(series: np.ndarray, start: np.ndarray) -> Autoregression:
    """Only the partial autocorrelations are searched: any within -1 and 1 are stationary."""
    rows = np.stack([series, np.ones(len(series))])

    def fit(arctanhs: np.ndarray) -> tuple[float, Autoregression]:
        # Each of the first values is predicted from the few before it, with a wider error.
        log_spreads = np.cumsum(np.log(np.cosh(arctanhs))[::-1])[::-1]
        coefficients = np.empty(0)
        early = np.empty((2, len(arctanhs)))
        for step, partial in enumerate(np.tanh(arctanhs)):
            early[:, step] = rows[:, step] - rows[:, :step] @ coefficients[::-1]
            coefficients = _one_lag_longer(coefficients, partial)
        later = signal.lfilter(np.append(1, -coefficients), [1], rows)[:, len(arctanhs) :]
        errors, level = np.hstack([early / np.exp(log_spreads), later])
        mean = errors @ level / (level @ level)
        variance = np.mean((errors - mean * level) ** 2)
        misfit = np.log(variance) / 2 + log_spreads.sum() / len(series)
        return misfit, Autoregression(coefficients, variance, mean)

    best = np.arctanh(start)
    if len(best):
        bounds = optimize.Bounds(-LARGEST_ARCTANH, LARGEST_ARCTANH)
        best = optimize.minimize(lambda trial: fit(trial)[0], best, bounds=bounds, tol=1e-12).x
    return fit(best)[1]


def running_mean(values: ArrayLike, window: int) -> np.ndarray:
    """A centred running mean.

    Parameters
    ----------
    values : array-like of shape (n,)
    window : int
        An even window has one more value behind than ahead.

    Returns
    -------
    ndarray of shape (n,)
        NaN where the window overhangs an end.

    Examples
    --------
    >>> print(running_mean([1, 2, 6, 4], 3))
    [nan  3.  4. nan]
    """
    return pd.Series(values).rolling(window, center=True).mean().to_numpy()
