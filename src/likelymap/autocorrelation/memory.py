"""Whether a series has long memory, once short memory is allowed for.

FARIMA(p, d, 0) is fitted at every d and p by Whittle's likelihood. It needs neither the mean nor
d < 0.5, so a series that wanders is judged on the same scale as one that does not.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, signal, stats

from likelymap.autocorrelation.checks import checked_values
from likelymap.autocorrelation.series import (
    Autoregression,
    durbin_levinson,
    highest_order,
    size_for_mean,
)

TRIED_D = np.arange(-50, 151) / 100
WANDERING_D = 0.5
# If d could also be 0, a series still wanders when it would then be worth fewer values than this.
WANDERING_SIZE = 10
# An interval that ends below this leaves room for only slight long memory.
SLIGHT_D = 0.2
INTERVAL_DEVIANCE = 3.84  # chi-square with one degree of freedom, at 95%
# One autoregressive term is the usual rival of d, so for the interval it costs only what AIC asks.
FIRST_TERM_COST = 2.0
EXTRA_LAGS = 20_000  # for short memory to die away in


@dataclass(frozen=True)
class MemoryModel:
    """FARIMA(p, d, 0), for a series of ``count`` values."""

    d: float
    short: Autoregression
    count: int

    @cached_property
    def effective_size(self) -> float:
        """How many independent values would fix the mean as well. One, if it has no steady mean."""
        if self.d >= WANDERING_D:
            return 1.0
        reach = self.count + EXTRA_LAGS
        lags = np.arange(1, self.count + reach)
        long = np.cumprod(np.append(1, (lags - 1 + self.d) / (lags - self.d)))
        # A pure cycle never dies away, and to cut it short could make a variance negative.
        slowest = np.abs(np.roots(self.short.polynomial)).max(initial=0.5)
        damping = min(1, 1e-12 ** (1 / reach) / slowest)
        short = self.short.correlations(reach) * damping ** np.arange(reach)
        both = signal.fftconvolve(_mirrored(long), _mirrored(short), "valid")
        covariances = both[self.count : -1]
        return size_for_mean(covariances / covariances[0])

    @property
    def spectrum(self) -> np.ndarray:
        """The share of a sample's variance at each Fourier frequency but 0."""
        response = np.abs(fft.fft(self.short.polynomial, self.count)[1:]) ** 2
        power = 1 / (response * _differencing(self.count) ** self.d)
        return power / power.sum()

    def size_for_correlation(self, other: "MemoryModel") -> float:
        """Dutilleul's effective size, whose traces are sums over frequencies for a series."""
        return float(1 + 1 / (self.spectrum @ other.spectrum))

    @property
    def chance_correlation(self) -> float:
        """Two unrelated series of this kind correlate more strongly one time in twenty."""
        freedom = self.size_for_correlation(self) - 2
        t = stats.t.ppf(0.975, max(freedom, 1))
        return float(t / np.sqrt(max(freedom, 1) + t**2))


@dataclass(frozen=True)
class Memory:
    answer: Literal["yes", "no", "unclear", "wanders"]
    d: float
    interval: tuple[float, float]
    model: MemoryModel  # the simplest that fits, in which d may be 0
    size_range: tuple[float, float]  # of the effective size, over the interval for d


def assess_memory(values: ArrayLike) -> Memory:
    """Tell long memory from short, with an interval for d.

    Parameters
    ----------
    values : array-like of shape (n,)

    Returns
    -------
    Memory
        The ``answer`` is "yes", "no", "unclear" or "wanders". ``d`` and its 95% ``interval`` allow
        for autoregressive terms. The ``model``, chosen by BIC, has the ``effective_size`` for a
        mean and the ``chance_correlation``; ``size_range`` is the former's range.

    References
    ----------
    Whittle (1953); Hosking (1981).

    Examples
    --------
    >>> memory = assess_memory(lm.autocorrelation.farima(2000, 0.3, np.random.default_rng(0))[0])
    >>> memory.answer, round(memory.d, 1)
    ('yes', 0.3)
    """
    series = checked_values(values)
    count = len(series)
    deviances, tables = _fits(series)
    bic = deviances + np.log(count) * np.arange(deviances.shape[1])
    rows = _plausible_rows(bic, count)
    low, high = float(TRIED_D[rows[0]]), float(TRIED_D[rows[-1]])
    estimate = float(TRIED_D[rows[bic[rows].min(axis=1).argmin()]])

    def simplest(rows: np.ndarray) -> MemoryModel:
        costs = bic[rows] + np.log(count) * (TRIED_D[rows, None] != 0)
        best, order = np.unravel_index(costs.argmin(), costs.shape)
        short = Autoregression(tables[rows[best]][:order, order - 1], 1, 0)
        return MemoryModel(float(TRIED_D[rows[best]]), short, count)

    # A negative d makes a mean look very sure, so it is used only if nothing else fits.
    rows = rows[TRIED_D[rows] >= min(high, 0)]
    sizes = [simplest(end).effective_size for end in (rows[:1], rows[-1:])]
    wanders = estimate >= WANDERING_D and (low > 0 or max(sizes) < WANDERING_SIZE)
    model = simplest(rows[(TRIED_D[rows] >= WANDERING_D) == wanders])
    sizes.append(model.effective_size)
    answer = "wanders" if wanders else _answer(low, high)
    return Memory(answer, estimate, (low, high), model, (min(sizes), max(sizes)))


def _plausible_rows(bic: np.ndarray, count: int) -> np.ndarray:
    """The interval for d, from its profile likelihood, as positions in ``TRIED_D``."""
    discount = max(np.log(count) - FIRST_TERM_COST, 0)
    profile = np.minimum(bic[:, 0], bic[:, 1:].min(axis=1) - discount)
    is_inside = profile <= profile.min() + INTERVAL_DEVIANCE
    if is_inside[TRIED_D > 0].any() and not is_inside[TRIED_D == 0].any():
        # Beside a root near 1, d - 1 only imitates d. It is no sign that d could be 0.
        is_inside &= TRIED_D > 0
    inside = np.flatnonzero(is_inside)
    return np.arange(inside[0], inside[-1] + 1)


def _answer(low: float, high: float) -> Literal["yes", "no", "unclear"]:
    if low > 0:
        return "yes"
    return "no" if high < SLIGHT_D else "unclear"


def _fits(series: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Deviances (d x order), and for each d the coefficients of every order."""
    count = len(series)
    most = highest_order(count)
    power = np.abs(fft.rfft((series - series.mean()) / series.std())[1:]) ** 2
    differencing = _differencing(count)[: len(power)]
    deviances, tables = [], []
    for d in TRIED_D:
        covariances = fft.irfft(np.append(0, power * differencing**d), count)[: most + 1]
        covariances[0] *= 1 + 1e-9  # so that a series without noise leaves some
        tables.append(durbin_levinson(covariances / covariances[0]))
        partials = tables[-1].diagonal()
        noise = covariances[0] * np.cumprod(np.append(1, 1 - partials**2))
        # The model's log spectrum sums to this, rather than to 0, as frequency 0 is left out.
        log_spectrum = 2 * np.cumsum(np.append(-d * np.log(count), np.log(1 - partials)))
        deviances.append((count - 1) * np.log(noise) + log_spectrum)
    return np.array(deviances), tables


def _differencing(count: int) -> np.ndarray:
    """What taking differences does to the power at each Fourier frequency but 0."""
    return 4 * np.sin(np.pi * np.arange(1, count) / count) ** 2


def _mirrored(correlations: np.ndarray) -> np.ndarray:
    return np.append(correlations[:0:-1], correlations)
