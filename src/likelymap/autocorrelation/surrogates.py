"""Stand-ins for a variable: as autocorrelated as it is, and unrelated to anything."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, special, stats

from likelymap.autocorrelation.bands import Bands
from likelymap.autocorrelation.checks import checked_positions, checked_values
from likelymap.autocorrelation.variograms import VariogramModel, fit_variogram, variogram
from likelymap.data.earth import Earth
from likelymap.data.grid import Grid
from likelymap.errors import InputError
from likelymap.options import SEED
from likelymap.simulation.fields import gaussian_field

Seed = int | np.random.Generator
WAVES = 512
POINTS_AT_ONCE = 2048
FITTED_POINTS = 5000


def field_at(positions: ArrayLike, model: VariogramModel, seed: Seed = SEED) -> np.ndarray:
    """A random field with a model's covariance, at any points on a plane or on the globe.

    It is a sum of random waves in space, so it is nearly Gaussian and needs no matrix.

    Parameters
    ----------
    positions : array-like of shape (n, axes)
    model : VariogramModel
    seed : int or Generator, default=0

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> field = field_at([[0, 0], [1, 0]], VariogramModel("gaussian", 0, 1, scale=1000))
    >>> print(abs(field[0] - field[1]) < 0.01)  # so close together, they are alike
    True
    """
    places = checked_positions(positions, allow_coincident=True)
    random = np.random.default_rng(seed)
    places = (places - places.mean(axis=0)).astype(np.float32)
    waves = (_wave_vectors(model.model, random)[: places.shape[1]] / model.scale).astype(np.float32)
    phases = random.uniform(0, 2 * np.pi, WAVES).astype(np.float32)
    batches = np.array_split(places, -(-len(places) // POINTS_AT_ONCE))
    smooth = np.concatenate([np.cos(batch @ waves + phases).sum(axis=1) for batch in batches])
    rough = random.normal(0, model.nugget**0.5, len(places))
    return smooth * (2 * model.partial_sill / WAVES) ** 0.5 + rough


def _wave_vectors(model: str, random: np.random.Generator) -> np.ndarray:
    """3 x WAVES draws from the model's spectrum in three dimensions, for a scale of 1."""
    normal = random.standard_normal((3, WAVES))
    if model == "gaussian":
        return normal * 2**0.5
    if model == "exponential":
        return normal / np.abs(random.standard_normal(WAVES))
    # The spherical covariance is the overlap of two balls, so its spectrum is a ball's, squared.
    lengths = np.linspace(0, 1000, 10_001)
    shares = np.cumsum(special.spherical_jn(1, lengths / 2) ** 2)
    drawn = np.interp(random.random(WAVES), shares / shares[-1], lengths)
    return normal / np.linalg.norm(normal, axis=0) * drawn


def point_surrogates(
    positions: ArrayLike,
    values: ArrayLike,
    earth: Earth | None = None,
    count: int = 1,
    seed: Seed = SEED,
) -> np.ndarray:
    """The same values, ranked as in random fields with their variogram.

    Parameters
    ----------
    positions : array-like of shape (n, axes)
    values : array-like of shape (n,)
    earth : Earth, optional
        For distances over the ground, if the positions are from ``earth.positions``.
    count : int, default=1
    seed : int or Generator, default=0

    Returns
    -------
    ndarray of shape (count, n)

    Examples
    --------
    >>> places = np.random.default_rng(0).random((50, 2))
    >>> sorted(point_surrogates(places, places[:, 0])[0]) == sorted(places[:, 0])
    True
    """
    places = checked_positions(positions)
    numbers = checked_values(values)
    random = np.random.default_rng(seed)
    model = _rank_model(places, numbers, earth, random)
    return np.array([_ranked_as(field_at(places, model, random), numbers) for _ in range(count)])


def field_surrogate(layer: ArrayLike, grid: Grid, seed: Seed = SEED) -> np.ndarray:
    """A layer's values, ranked as in a random field with their variogram.

    Parameters
    ----------
    layer : array-like of shape (rows, columns)
        NaN stays in place.
    grid : Grid
    seed : int or Generator, default=0

    Returns
    -------
    ndarray of shape (rows, columns)

    Examples
    --------
    >>> from affine import Affine
    >>> grid = Grid(Affine(1000, 0, 0, 0, -1000, 0), 10, 10, None)
    >>> sorted(field_surrogate(np.arange(100).reshape(10, 10), grid).flat) == list(range(100))
    True
    """
    result = np.array(layer, float)
    random = np.random.default_rng(seed)
    earth = Earth(grid)
    if result.shape != (grid.height, grid.width):
        raise InputError(f"The layer must have the grid's {grid.height} x {grid.width} cells.")
    known = np.isfinite(result)
    values = checked_values(result[known])
    places = earth.positions(*grid.centres(np.flatnonzero(known)))
    model = _rank_model(places, values, earth, random)
    if earth.is_flat:
        corners = earth.positions(*grid.coordinates(np.array([0, 1, 0]), np.array([0, 0, 1])))
        spacing = np.linalg.norm(corners[1:] - corners[0], axis=1)
        field = gaussian_field(result.shape, model.covariance, random, spacing)[known]
    else:
        field = field_at(places, model, random)
    result[known] = _ranked_as(field, values)
    return result


def spectral_surrogate(
    values: ArrayLike, seed: Seed = SEED, *, keep_histogram: bool = False
) -> np.ndarray:
    """The same Fourier amplitudes with new phases.

    Parameters
    ----------
    values : array-like
        A series, a layer or a stack of layers. Layers share their new phases, which keeps their
        cross-correlations. NaN stays in place.
    seed : int or Generator, default=0
    keep_histogram : bool, default=False
        Deal out the original values by the surrogate's ranks.

    Returns
    -------
    ndarray
        Shaped like ``values``.

    Examples
    --------
    >>> print(np.sort(spectral_surrogate([1, 3, 2, 5, 4], keep_histogram=True)))
    [1. 2. 3. 4. 5.]
    """
    original = np.array(values, float)
    layers = original if original.ndim == 3 else original[None]
    shape = layers.shape[1:]
    # White noise has random phases with just the symmetry that keeps the result real.
    turns = np.exp(1j * np.angle(fft.rfftn(np.random.default_rng(seed).standard_normal(shape))))
    for layer in layers:
        known = np.isfinite(layer)
        own = checked_values(layer[known])
        # Gaps take the mean, which adds no pattern. The variance that this costs is put back.
        filled = np.where(known, layer - own.mean(), 0)
        turned = fft.irfftn(fft.rfftn(filled) * turns, shape)[known]
        rescaled = own.mean() + (turned - turned.mean()) * own.std() / turned.std()
        layer[known] = _ranked_as(turned, own) if keep_histogram else rescaled
    return original


def _rank_model(
    places: np.ndarray, values: np.ndarray, earth: Earth | None, random: np.random.Generator
) -> VariogramModel:
    """The variogram of the values' normal scores, since only the field's ranks are used."""
    chosen = random.choice(len(values), min(len(values), FITTED_POINTS), replace=False)
    scores = special.ndtri(stats.rankdata(values[chosen]) / (len(chosen) + 1))
    # Equal bands would lump the nearest pairs together, and leave the roughness to a guess.
    reach = Bands(places[chosen], earth, 1).edges[-1]
    edges = reach * np.append(0, np.geomspace(min(2 / len(chosen) ** 0.5, 1 / 15), 1, 15))
    return fit_variogram(variogram(places[chosen], scores, earth, bands=edges))


def _ranked_as(field: np.ndarray, values: np.ndarray) -> np.ndarray:
    dealt = np.empty_like(values)
    dealt[np.argsort(field)] = np.sort(values)
    return dealt
