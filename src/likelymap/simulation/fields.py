"""Random fields."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft


def random_field(
    shape: tuple[int, int], scale: float, random: np.random.Generator, smoothness: float = 1.0
) -> np.ndarray:
    """A Gaussian field with a Matérn spectrum, standardised, as float32.

    ``scale`` is the correlation length in cells. A ``smoothness`` of 0.5 gives an exponential
    covariance, 0 is as rough as slope or reflectance, and 2 as smooth as interpolated climate.
    """
    # The transform joins opposite edges, so the field is cut from a larger one.
    padded = [fft.next_fast_len(size + min(size, int(4 * scale)), real=True) for size in shape]
    frequencies = fft.fftfreq(padded[0])[:, None] ** 2 + fft.rfftfreq(padded[1]) ** 2
    amplitudes = (1 + (2 * np.pi * scale) ** 2 * frequencies) ** (-(smoothness + 1) / 2)
    noise = fft.rfft2(random.standard_normal(padded, np.float32))
    field = fft.irfft2(noise * amplitudes.astype(np.float32), padded)[: shape[0], : shape[1]]
    return ((field - field.mean()) / field.std()).astype(np.float32)


def gaussian_field(
    shape: Sequence[int],
    covariance: Callable[[np.ndarray], np.ndarray],
    random: np.random.Generator,
    spacing: Sequence[float] | float = 1.0,
) -> np.ndarray:
    """A Gaussian field of mean 0, on any number of axes, with a given covariance by distance.

    It is cut from one twice as large, and is exact unless the covariance is still strong that far.

    Parameters
    ----------
    shape : sequence of int
    covariance : callable
        From an array of distances to their covariances.
    random : Generator
    spacing : float or sequence of float, default=1
        The size of a cell along each axis.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> field = gaussian_field((100, 100), lambda far: 4 * np.exp(-far), np.random.default_rng(0))
    >>> round(field.var())
    4
    """
    padded = [fft.next_fast_len(2 * size, real=True) for size in shape]
    steps = [
        step * np.minimum(np.arange(size), size - np.arange(size))
        for size, step in zip(padded, np.broadcast_to(spacing, len(shape)), strict=True)
    ]
    distances = np.sqrt(sum(axis**2 for axis in np.ix_(*steps)))
    amplitudes = np.sqrt(np.maximum(fft.rfftn(covariance(distances)).real, 0))
    field = fft.irfftn(amplitudes * fft.rfftn(random.standard_normal(padded)), padded)
    return field[tuple(map(slice, shape))].copy()
