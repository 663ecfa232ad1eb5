"""Fractional differencing: FARIMA(0, d, 0) series, and estimates of d.

The best prediction of such a series from its finite past (Hosking 1981) is a convolution, once
each value is weighted by its place. So exact draws take one FFT.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, optimize, signal, special

from likelymap.autocorrelation.checks import checked_values
from likelymap.errors import InputError

SMALLEST_D, LARGEST_D = 1e-6, 0.49995
# The likelihood weighs this many past values one by one, as R's fracdiff does by default.
NEAR_PAST = 100
# Above this, the estimate says that the series trends or wanders, not how long its memory is.
NEAR_BOUND = 0.47


@dataclass(frozen=True)
class LongMemory:
    d: float
    sd: float  # of the innovations
    coefficients: np.ndarray  # of any autoregressive terms

    @property
    def hurst(self) -> float:
        return self.d + 0.5

    @property
    def is_at_bound(self) -> bool:
        return self.d > NEAR_BOUND


def _filter(rows: np.ndarray, d: float, power: float) -> np.ndarray:
    """Apply (1 - B) ** power to each row, given only the finite past of a series of order d."""
    steps = np.arange(1, rows.shape[-1])
    terms = np.cumprod(np.append(1, (steps - 1 - power) / steps))
    weights = np.cumprod(np.append(1, (steps - d) / steps))
    return signal.fftconvolve(rows * weights, terms[None], axes=1)[:, : len(terms)] / weights


def _error_spreads(count: int, d: float) -> np.ndarray:
    """The sd of each value given those before it, for innovations of sd 1."""
    first = special.gamma(1 - 2 * d) / special.gamma(1 - d) ** 2
    return np.sqrt(np.cumprod(np.append(first, 1 - (d / (np.arange(1, count) - d)) ** 2)))


def farima(length: int, d: float, random: np.random.Generator, count: int = 1) -> np.ndarray:
    """Exact draws of FARIMA(0, d, 0), with innovations of sd 1.

    Parameters
    ----------
    length : int
    d : float
        Between -0.5 and 0.5. At 0 the values are independent.
    random : Generator
    count : int, default=1

    Returns
    -------
    ndarray of shape (count, length)

    References
    ----------
    Hosking (1981).

    Examples
    --------
    >>> farima(100, 0.3, np.random.default_rng(0), count=2).shape
    (2, 100)
    """
    if not -0.5 < d < 0.5:
        raise InputError(f"d must lie between -0.5 and 0.5, not at {d}.")
    return _filter(random.standard_normal((count, length)) * _error_spreads(length, d), d, -d)


def _prediction_errors(rows: np.ndarray, d: float) -> np.ndarray:
    """Exact at first. Later, the far past counts only by its mean (Haslett and Raftery 1989)."""
    steps = np.arange(1, NEAR_PAST + 1)
    later = np.arange(NEAR_PAST, rows.shape[1])
    terms = np.cumprod(np.append(1, (steps - 1 - d) / steps))
    near = signal.fftconvolve(rows, terms[None], axes=1)[:, later]
    far_sums = (rows.cumsum(axis=1) - rows)[:, later - NEAR_PAST]
    far_weight = NEAR_PAST * terms[-1] / d * (1 - (NEAR_PAST / (later + 1)) ** d)
    far = far_weight * far_sums / np.maximum(later - NEAR_PAST, 1)
    return np.hstack([_filter(rows[:, :NEAR_PAST], d, d), near + far])


def fit_long_memory(values: ArrayLike, order: int = 0) -> LongMemory:
    """Estimate d, from 0 to 0.5, by approximate maximum likelihood.

    Parameters
    ----------
    values : array-like of shape (n,)
    order : int, default=0
        The number of autoregressive terms.

    Returns
    -------
    LongMemory
        With ``d``, ``hurst``, ``is_at_bound``, ``coefficients`` and the innovations' ``sd``.

    References
    ----------
    Haslett and Raftery (1989).

    Examples
    --------
    >>> round(fit_long_memory(farima(2000, 0.3, np.random.default_rng(0))[0]).d, 1)
    0.3
    """
    series = checked_values(values, least=2 * order + 4)
    rows = np.stack([series - series.mean(), np.ones(len(series))])

    def fit(d: float) -> tuple[float, LongMemory]:
        spreads = _error_spreads(len(series), d)
        errors, level = _prediction_errors(rows, d) / spreads
        errors = errors - level * (errors @ level) / (level @ level)
        if order:  # an autoregression would take any level that is left for memory
            errors -= errors.mean()
        recent = np.lib.stride_tricks.sliding_window_view(errors, order + 1)[:, ::-1]
        coefficients = np.linalg.lstsq(recent[:, 1:], recent[:, 0])[0]
        sd = float(np.sqrt(np.mean((recent[:, 0] - recent[:, 1:] @ coefficients) ** 2)))
        return np.log(sd) + np.log(spreads).mean(), LongMemory(float(d), sd, coefficients)

    best = optimize.minimize_scalar(lambda d: fit(d)[0], bounds=(SMALLEST_D, LARGEST_D)).x
    return fit(best)[1]


def periodogram_d(values: ArrayLike, smoothed: bool = False) -> float:
    """Estimate d by log-periodogram regression (Geweke and Porter-Hudak), with no bound at 0.5.

    Parameters
    ----------
    values : array-like of shape (n,)
    smoothed : bool, default=False
        Use Parzen's lag window first (Reisen).

    Returns
    -------
    float
        NaN if the slow waves have no power.

    Examples
    --------
    >>> round(periodogram_d(np.random.default_rng(0).normal(size=5000).cumsum()))  # a walk
    1
    """
    series = checked_values(values)
    count = len(series)
    power = np.abs(fft.rfft(series - series.mean(), 2 * count)) ** 2
    if smoothed:
        share = np.minimum(np.abs(fft.fftfreq(2 * count)) * 2 * count / int(count**0.9), 1)
        window = np.where(share <= 0.5, 1 - 6 * share**2 * (1 - share), 2 * (1 - share) ** 3)
        power = fft.rfft(fft.irfft(power) * window).real
    waves = np.arange(1, int(count**0.5) + 1)
    waves = waves[power[2 * waves] > 1e-20 * power.max()]
    if len(waves) < 2:
        return np.nan
    slowness = -2 * np.log(2 * np.sin(np.pi * waves / count))
    return float(np.polyfit(slowness, np.log(power[2 * waves]), 1)[0])
