"""Autocorrelation and autoregression in an evenly spaced series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from statsmodels.tsa import stattools
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.arima_process import arma_acf

from likelymap.autocorrelation.checks import checked_values
from likelymap.data.names import find_name
from likelymap.errors import InputError

LAGS = 30
AR_METHODS = ("yule-walker", "least-squares", "likelihood")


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

    def effective_size(self, count: int) -> float:
        """How many independent values would fix the mean as well as ``count`` of these."""
        correlations = arma_acf(self.polynomial, [1], count)
        return float(count / (2 * correlations @ (1 - np.arange(count) / count) - 1))


def acf(values: ArrayLike, lags: int = LAGS) -> np.ndarray:
    """The autocorrelation at lags from 0 to ``lags``, or as far as the series goes."""
    series = checked_values(values)
    return stattools.acf(series, nlags=min(lags, len(series) - 1))


def pacf(values: ArrayLike, lags: int = LAGS) -> np.ndarray:
    """The partial autocorrelation at the same lags as :func:`acf`."""
    correlations = acf(values, lags)
    return stattools.levinson_durbin(correlations, len(correlations) - 1, isacov=True)[2]


def fit_ar(
    values: ArrayLike, order: int | None = None, method: str = "yule-walker"
) -> Autoregression:
    """Fit by "yule-walker", "least-squares" or exact "likelihood".

    Left out, the order is chosen by the AIC of the Yule-Walker fits, as by R's ``ar``.
    """
    series, method = checked_values(values), find_name(method, AR_METHODS, "method", "fit_ar")
    count, mean, spread = len(series), float(series.mean()), float(series.std())
    longest = (count - 2) // 2
    if order is not None and not 0 <= order <= longest:
        raise InputError(f"With {count} values, choose an order from 0 to {longest}.")
    most = min(int(10 * np.log10(count)), longest) if order is None else max(order, 1)
    _, _, partial, _, by_order = stattools.levinson_durbin(acf(series, most), most, isacov=True)
    unexplained = np.append(1, np.cumprod(1 - partial[1:] ** 2))
    if order is None:
        order = int(np.argmin(count * np.log(unexplained) + 2 * np.arange(most + 1)))
    if method == "yule-walker":
        variance = spread**2 * unexplained[order] * count / (count - order - 1)
        return Autoregression(by_order[1 : order + 1, order], float(variance), mean)

    scores = (series - mean) / spread  # optimisers want numbers near 1
    if method == "least-squares":
        fitted = AutoReg(scores, order).fit()
        constant, *coefficients = fitted.params
        level, variance = constant / (1 - sum(coefficients)), fitted.sigma2
    else:
        level, *coefficients, variance = ARIMA(scores, order=(order, 0, 0)).fit().params
    return Autoregression(
        np.array(coefficients), float(variance * spread**2), float(mean + level * spread)
    )


def running_mean(values: ArrayLike, window: int) -> np.ndarray:
    """Centred, and NaN where it overhangs an end. An even window has one more value behind."""
    return pd.Series(values).rolling(window, center=True).mean().to_numpy()
