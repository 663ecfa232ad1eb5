"""The variogram, and models fitted to it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize

from likelymap.autocorrelation.bands import Bands
from likelymap.autocorrelation.checks import checked_values
from likelymap.data.earth import Earth
from likelymap.data.names import find_name
from likelymap.errors import InputError
from likelymap.kernels.pairs import ROOT_DIFFERENCE, SQUARED_DIFFERENCE

# Each model's rise from 0 to 1, and its practical range in units of its scale.
MODELS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "spherical": (lambda steps: 1.5 * np.minimum(steps, 1) - 0.5 * np.minimum(steps, 1) ** 3, 1.0),
    "exponential": (lambda steps: -np.expm1(-steps), 3.0),
    "gaussian": (lambda steps: -np.expm1(-(steps**2)), 3**0.5),
}
LEAST_BANDS = 3
# Ranges are sought up to this many times the distance of the last band.
LONGEST_RANGE = 10


@dataclass(frozen=True)
class VariogramModel:
    """The semivariance ``nugget + partial_sill * rise(distance / scale)``. Call it on distances.

    Parameters
    ----------
    model : {"spherical", "exponential", "gaussian"}
    nugget, partial_sill, scale : float
    reach : float, default=inf
        The distance of the last band that it was fitted to.
    misfit : float, default=0
        The fit's weighted sum of squares.

    Examples
    --------
    >>> model = VariogramModel("spherical", nugget=1, partial_sill=4, scale=100)
    >>> print(model([50, 200]), model.covariance([0, 50, 200]))
    [3.75 5.  ] [5.   1.25 0.  ]
    """

    model: str
    nugget: float
    partial_sill: float
    scale: float
    reach: float = np.inf
    misfit: float = 0.0

    @property
    def sill(self) -> float:
        """The semivariance at which it levels off."""
        return self.nugget + self.partial_sill

    @property
    def practical_range(self) -> float:
        """Where 95% of the rise is done (all of it, if spherical). 0 if there is no rise."""
        return self.scale * MODELS[self.model][1] if self.partial_sill else 0.0

    @property
    def has_sill(self) -> bool:
        """Whether it levels off within the bands. If not, the range is an extrapolation."""
        return self.practical_range <= self.reach

    def __call__(self, distances: ArrayLike) -> np.ndarray:
        rise = MODELS[self.model][0](np.asarray(distances, float) / self.scale)
        return self.nugget + self.partial_sill * rise

    def covariance(self, distances: ArrayLike) -> np.ndarray:
        """The covariance of two values, which includes the nugget only at a distance of 0.

        Parameters
        ----------
        distances : array-like

        Returns
        -------
        ndarray
        """
        return np.where(np.equal(distances, 0), self.sill, self.sill - self(distances))


def variogram(
    positions: ArrayLike,
    values: ArrayLike,
    earth: Earth | None = None,
    *,
    bands: int | ArrayLike = 15,
    cutoff: float | None = None,
    robust: bool = False,
) -> pd.DataFrame:
    """The semivariance of pairs of points, by the distance between them.

    Parameters
    ----------
    positions : array-like of shape (n, axes)
    values : array-like of shape (n,)
    earth : Earth, optional
        For distances over the ground, if the positions are from ``earth.positions``.
    bands : int or array-like, default=15
        A number of equal bands out to ``cutoff``, or the bands' edges.
    cutoff : float, optional
        By default a third of the diagonal of the bounding box.
    robust : bool, default=False
        Use Cressie's form, which outliers sway less.

    Returns
    -------
    DataFrame
        ``distance``, ``pairs`` and ``semivariance`` for each band that holds pairs.

    Examples
    --------
    >>> line = [[0, 0], [1, 0], [2, 0], [3, 0]]
    >>> variogram(line, [0, 2, 4, 6], bands=[0, 1, 2])["semivariance"].tolist()
    [2.0, 8.0]
    """
    grouped = Bands(positions, earth, bands, cutoff)
    term = ROOT_DIFFERENCE if robust else SQUARED_DIFFERENCE
    table = grouped.means(checked_values(values, allow_constant=True), term)
    mean = table.pop("mean")
    doubled = mean**4 / (0.457 + 0.494 / table["pairs"]) if robust else mean
    return table.assign(semivariance=doubled / 2)


def fit_variogram(table: pd.DataFrame, model: str | None = None) -> VariogramModel:
    """Fit a model to a variogram, with weights pairs / distance squared.

    Parameters
    ----------
    table : DataFrame
        From :func:`variogram`.
    model : {"spherical", "exponential", "gaussian"}, optional
        By default, whichever fits best.

    Returns
    -------
    VariogramModel

    Examples
    --------
    >>> table = pd.DataFrame({"distance": [10, 30, 50, 70, 90], "pairs": 100})
    >>> table["semivariance"] = VariogramModel("spherical", 1, 4, 60)(table["distance"])
    >>> round(fit_variogram(table).practical_range)
    60
    """
    table = table[table["distance"] > 0]  # a band of coincident points would have infinite weight
    if len(table) < LEAST_BANDS:
        raise InputError(
            f"Only {len(table)} distance bands hold pairs of points, and a variogram model needs "
            f"{LEAST_BANDS}. Give more points, or a longer cutoff."
        )
    names = [find_name(model, MODELS, "variogram model", "likelymap")] if model else MODELS
    return min((_fit(table, name) for name in names), key=lambda fitted: fitted.misfit)


def _fit(table: pd.DataFrame, model: str) -> VariogramModel:
    """Given the scale, the rest is linear. So only the scale is searched, and needs no guess."""
    distances, semivariances = table["distance"].to_numpy(), table["semivariance"].to_numpy()
    roots = np.sqrt(table["pairs"].to_numpy()) / distances
    rise, stretch = MODELS[model]
    weight = roots.max()  # units must not sway the solver
    size = semivariances.max() if semivariances.any() else 1.0
    target = roots / weight * semivariances / size

    def solve(log_scale: float) -> tuple[np.ndarray, float]:
        design = np.column_stack([roots, roots * rise(distances / np.exp(log_scale))]) / weight
        return optimize.nnls(design, target)

    trials = np.log(np.geomspace(distances.min(), LONGEST_RANGE * distances.max(), 40) / stretch)
    best = int(np.argmin([solve(trial)[1] for trial in trials]))
    bounds = trials[max(best - 1, 0)], trials[min(best + 1, len(trials) - 1)]
    found = optimize.minimize_scalar(lambda trial: solve(trial)[1], bounds=bounds).x
    parts, residual = solve(found)
    nugget, partial_sill = (size * parts).tolist()
    misfit = float(residual * weight * size) ** 2
    reach = float(distances.max())
    return VariogramModel(model, nugget, partial_sill, float(np.exp(found)), reach, misfit)
