"""Combine the layers' masses, and derive the maps."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from likelymap.data.names import find_name
from likelymap.errors import InputError
from likelymap.kernels.compiling import plain_array
from likelymap.kernels.masses import combine_layers

RULES = ("dempster", "yager", "cautious", "pcr6")
HYPOTHESES = ("site", "no site", "either")
USUAL_MAPS = ("belief", "plausibility", "ignorance", "conflict")
OPTIONAL_MAPS = (
    "doubt",
    "commonality",
    "weight_of_conflict",
    "strongest",
    "weakest",
    "masses",
    "combined_masses",
)
PCR6_CELLS_AT_ONCE = 2048


class Combined(NamedTuple):
    site: np.ndarray
    no_site: np.ndarray
    either: np.ndarray
    conflict: np.ndarray

    @property
    def pignistic(self) -> np.ndarray:
        return self.site + self.either / 2


def combine_masses(masses: ArrayLike, rule: str = "dempster") -> Combined:
    """Combine several layers' masses for a site, for no site and for either.

    Parameters
    ----------
    masses : array of shape (layers, 3, cells)
        Site, no site and either, which sum to 1. A layer with NaN at a cell is ignorant there.
    rule : {"dempster", "yager", "cautious", "pcr6"}, default="dempster"
        Where the conflict is total, Dempster's rule and the cautious rule give NaN.

    Returns
    -------
    site, no_site, either, conflict : ndarray of shape (cells,)
        A named tuple. The conflict is that of all layers together.

    Examples
    --------
    >>> [round(mass.item(), 3) for mass in combine_masses([[[0.6], [0], [0.4]]] * 3)]
    [0.936, 0.0, 0.064, 0.0]
    """
    rule = find_name(rule, RULES, "rule", "likelymap")
    masses = np.asarray(masses)
    if masses.ndim != 3 or masses.shape[1] != 3:
        raise InputError(f"Masses must be layers x 3 x cells, and these are {masses.shape}.")
    masses = plain_array(masses, np.float32 if masses.dtype == np.float32 else np.float64)
    results = np.empty((4, masses.shape[2]), masses.dtype)
    combine_layers(masses, rule in ("yager", "pcr6"), results)
    if rule == "cautious":
        results[:3] = _cautious(_filled(masses))
    elif rule == "pcr6":
        results[2] -= results[3]
        for start in range(0, masses.shape[2], PCR6_CELLS_AT_ONCE):
            cells = slice(start, start + PCR6_CELLS_AT_ONCE)
            results[:3, cells] += _conflict_shares(_filled(masses[:, :, cells]))
        results.clip(0, 1, out=results)
    return Combined(*results)


def _filled(masses: np.ndarray) -> np.ndarray:
    is_missing = np.isnan(masses).any(axis=1, keepdims=True)
    return np.where(is_missing, np.array([[0.0], [0.0], [1.0]]), masses)


def _cautious(masses: np.ndarray) -> np.ndarray:
    """Denoeux's rule keeps the strongest support for each side, so copies add nothing."""
    totals = masses[:, :2] + masses[:, 2:]
    u, v = np.divide(masses[:, 2:], totals, out=np.ones_like(totals), where=totals > 0).min(axis=0)
    unscaled = np.array([(1 - u) * v, (1 - v) * u, u * v])
    return unscaled / np.where(u + v > 0, unscaled.sum(axis=0), np.nan)


def _conflict_shares(masses: np.ndarray) -> np.ndarray:
    """What PCR6 gives back to each set.

    Each of the 3^layers choices of one mass per layer that holds both SITE and NO SITE shares its
    product in proportion to those masses, so is divided by their sum s. Writing 1 / s as the
    integral of exp(-t s) turns the sum over choices into a product over layers.
    """
    step = 0.25
    nodes = np.arange(-3, 11, step)  # t = exp(x - exp(-x)) makes the trapezoid rule good to 1e-9
    times = np.exp(nodes - np.exp(-nodes)) / len(masses)
    shares = np.zeros(masses.shape[1:])
    for time, width in zip(times, step * times * (1 + np.exp(-nodes)), strict=True):
        faded = masses * np.exp(-time * masses)
        site, no_site, either = faded.transpose(1, 0, 2)
        # For each layer, the others' choices: any, none of NO SITE, none of SITE, and neither.
        anything = _product_of_others(site + no_site + either)
        unopposed = _product_of_others(site + either)
        unsupported = _product_of_others(no_site + either)
        blank = _product_of_others(either)
        opposed = anything - unopposed
        conflicting = np.stack([opposed, anything - unsupported, opposed - unsupported + blank], 1)
        shares += width * np.sum(masses * faded * conflicting, axis=0)
    return shares


def _product_of_others(factors: np.ndarray) -> np.ndarray:
    ones = np.ones_like(factors[:1])
    before = np.cumprod(np.concatenate([ones, factors[:-1]]), axis=0)
    return before * np.cumprod(np.concatenate([ones, factors[:0:-1]]), axis=0)[::-1]


def discounted(masses: np.ndarray, reliability: float | np.ndarray) -> np.ndarray:
    """Move the unreliable share of site and no site (the first axis) to either."""
    kept = masses[:2] * reliability
    return np.concatenate([kept, masses[2:] + (masses[:2] - kept).sum(axis=0, keepdims=True)])


def belief_maps(
    combined: Combined,
    by_layer: Callable[[], np.ndarray],
    layers: Sequence[str],
    names: Collection[str],
) -> dict[str, np.ndarray | pd.DataFrame]:
    """The named maps. ``by_layer`` gives the masses that were combined, should a map need them."""
    site, no_site, either, conflict = combined

    def extreme(pick: Callable[..., np.ndarray]) -> pd.DataFrame:
        support = _filled(by_layer())[:, 0]
        source = pick(support, axis=0)
        mass = support[source, np.arange(len(source))]
        return pd.DataFrame({"mass for site": mass, "source layer": source + 1})

    def by_hypothesis(*columns: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(np.column_stack(columns), columns=HYPOTHESES)

    makers = {
        "prediction": lambda: combined.pignistic,
        "belief": lambda: site,
        "plausibility": lambda: np.minimum(site + either, 1),
        "ignorance": lambda: either,
        "conflict": lambda: conflict,
        "doubt": lambda: no_site,
        "commonality": lambda: by_hypothesis(site + either, no_site + either, either),
        "weight_of_conflict": lambda: -np.log(np.where(conflict < 1, 1 - conflict, np.nan)),
        "strongest": lambda: extreme(np.argmax),
        "weakest": lambda: extreme(np.argmin),
        "masses": lambda: pd.DataFrame(
            _filled(by_layer()).reshape(3 * len(layers), -1).T,
            columns=[f"{layer}: {side}" for layer in layers for side in HYPOTHESES],
        ),
        "combined_masses": lambda: by_hypothesis(site, no_site, either),
    }
    return {name: make() for name, make in makers.items() if name in names}
