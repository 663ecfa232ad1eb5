"""Regular cycles in a series, such as seasons."""

import numpy as np
from scipy import fft, ndimage, optimize

from likelymap.autocorrelation.series import acf

# A slower wave cannot be told from wandering.
FEWEST_TURNS = 4
NEIGHBOURS = 21  # frequencies, among which a cycle must stand out


def strongest_cycle(series: np.ndarray) -> tuple[float, np.ndarray]:
    """The period and the values of the sine wave that stands out most, whether or not by chance."""
    count = len(series)
    lag_one = max(acf(series, 1)[1], 0)

    def whitened(columns: np.ndarray) -> np.ndarray:
        """Otherwise a trend would pull on the wave."""
        steps = columns[1:] - lag_one * columns[:-1]
        return steps - steps.mean(axis=0)

    target = whitened(series)

    def fit(turns: float) -> tuple[float, np.ndarray]:
        angles = 2 * np.pi * turns * np.arange(count) / count
        waves = np.column_stack([np.cos(angles), np.sin(angles)])
        sizes = np.linalg.lstsq(whitened(waves), target, rcond=1e-3)[0]
        wave = waves @ sizes
        return float(np.sum((target - whitened(wave)) ** 2)), wave

    power = np.abs(fft.rfft(target, count)) ** 2
    usual = ndimage.median_filter(power, NEIGHBOURS, mode="mirror") + 1e-12 * power.max()
    peak = FEWEST_TURNS + np.argmax((power / usual)[FEWEST_TURNS:])
    bounds = peak - 0.6, min(peak + 0.6, count / 2)
    turns = optimize.minimize_scalar(lambda turns: fit(turns)[0], bounds=bounds).x
    return float(count / turns), fit(turns)[1]
