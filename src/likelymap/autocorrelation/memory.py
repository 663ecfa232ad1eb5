"""Whether a series has long memory, once short memory is allowed for.

FARIMA(p, d, 0) is fitted at every d and p by Whittle's likelihood. It needs neither the mean nor
d < 0.5, so a series that wanders is judged on the same scale as one that does not.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, signal, stats

from likelymap.autocorrelation.checks import checked_values
from likelymap.autocorrelation.cycles import strongest_cycle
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
MOST_CYCLES = 6  # all the harmonics of a year of months
FEWEST_FOR_CYCLES = 24
# To BIC, a wave's size and phase are a parameter each, and its period is worth three (Quinn 1989).
CYCLE_PARAMETERS = 5

Answer = Literal["yes", "no", "unclear", "trend", "wanders"]


@dataclass(frozen=True, eq=False)
class MemoryModel:
    """FARIMA(p, d, 0), for a series of ``count`` values."""

    d: float
    short: Autoregression
    count: int
    cycles: np.ndarray | None = None  # their sum, in standard deviations of the rest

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
        power /= power.sum()
        if self.cycles is not None:
            power += np.abs(fft.fft(self.cycles)[1:] / self.count) ** 2
        return power / power.sum()

    def size_for_correlation(self, other: MemoryModel) -> float:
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
    answer: Answer
    d: float
    interval: tuple[float, float]
    model: MemoryModel  # the simplest that fits, in which d may be 0
    size_range: tuple[float, float]  # of the effective size, over the interval for d
    periods: list[float]  # in steps, of the cycles that were taken out first


class Fits(NamedTuple):
    series: np.ndarray
    bic: np.ndarray  # d x order, with no charge for d
    tables: list[np.ndarray]  # for each d, the coefficients of every order


def assess_memory(values: ArrayLike) -> Memory:
    """Tell long memory from short, with an interval for d.

    Parameters
    ----------
    values : array-like of shape (n,)

    Returns
    -------
    Memory
        The ``answer`` is "yes", "no", "unclear", "trend" (a straight one explains it as well) or
        "wanders". ``d`` and its 95% ``interval`` allow for autoregressive terms, and for cycles of
        the ``periods`` found. The ``model``, chosen by BIC, has the ``effective_size`` for a mean
        and the ``chance_correlation``; ``size_range`` is the former's range.

    References
    ----------
    Whittle (1953); Hosking (1981).

    Examples
    --------
    >>> memory = assess_memory(lm.autocorrelation.farima(2000, 0.3, np.random.default_rng(0))[0])
    >>> memory.answer, round(memory.d, 1)
    ('yes', 0.3)
    """
    whole = checked_values(values)
    count = len(whole)
    fits, periods = _without_cycles(whole)
    series, bic, tables = fits
    cycles = (whole - series) / series.std() if periods else None
    rows = _plausible_rows(bic, count)
    low, high = float(TRIED_D[rows[0]]), float(TRIED_D[rows[-1]])
    estimate = float(TRIED_D[rows[bic[rows].min(axis=1).argmin()]])

    def simplest(rows: np.ndarray) -> MemoryModel:
        costs = bic[rows] + np.log(count) * (TRIED_D[rows, None] != 0)
        best, order = np.unravel_index(costs.argmin(), costs.shape)
        short = Autoregression(tables[rows[best]][:order, order - 1], 1, 0)
        return MemoryModel(float(TRIED_D[rows[best]]), short, count, cycles)

    # A negative d makes a mean look very sure, so it is used only if nothing else fits.
    rows = rows[TRIED_D[rows] >= min(high, 0)]
    sizes = [simplest(end).effective_size for end in (rows[:1], rows[-1:])]
    wanders = estimate >= WANDERING_D and (low > 0 or max(sizes) < WANDERING_SIZE)
    model = simplest(rows[(TRIED_D[rows] >= WANDERING_D) == wanders])
    sizes.append(model.effective_size)
    answer = "wanders" if wanders else _answer(fits, low, high)
    return Memory(answer, estimate, (low, high), model, (min(sizes), max(sizes)), periods)


def _without_cycles(series: np.ndarray) -> tuple[Fits, list[float]]:
    """Seasons never fade, so they would pass for long memory."""
    fits = _fits(series)
    periods: list[float] = []
    while len(series) >= FEWEST_FOR_CYCLES and len(periods) < MOST_CYCLES:
        period, wave = strongest_cycle(fits.series)
        rest = fits.series - wave
        if rest.std() < 1e-3 * series.std():  # only rounding would be left to judge
            break
        simpler = _fits(rest)
        if simpler.bic.min() + CYCLE_PARAMETERS * np.log(len(series)) >= fits.bic.min():
            break
        fits = simpler
        periods.append(period)
    return fits, periods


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


def _answer(fits: Fits, low: float, high: float) -> Answer:
    if low <= 0:
        return "no" if high < SLIGHT_D else "unclear"
    # A slope and d are one parameter each, so the two are compared as they are.
    about_line = _fits(signal.detrend(fits.series)).bic[TRIED_D == 0]
    return "trend" if about_line.min() < fits.bic.min() else "yes"


def _fits(series: np.ndarray) -> Fits:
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
        deviances.append((count - 1) * np.log(noise * series.var()) + log_spectrum)
    return Fits(series, np.array(deviances) + np.log(count) * np.arange(most + 1), tables)


def _differencing(count: int) -> np.ndarray:
    """What taking differences does to the power at each Fourier frequency but 0."""
    return 4 * np.sin(np.pi * np.arange(1, count) / count) ** 2


def _mirrored(correlations: np.ndarray) -> np.ndarray:
    return np.append(correlations[:0:-1], correlations)
