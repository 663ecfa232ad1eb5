"""From a layer's class shares and site counts to masses: (site, no site, either) x classes."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from likelymap.methods.belief.classes import Classes
from likelymap.methods.belief.clustering import Clustering
from likelymap.methods.tallies import shares_of

LEAST_MASS, MOST_SUPPORT = 0.01, 0.98
NORMAL_FROM = 30
# Clusters span neighbouring classes, so for pooled ones the dispersion is taken in this few.
COARSE_CLASSES = 3
# However clustered the sites, a layer keeps enough of its support to rank places. All layers
# together keep too little in that way to make a belief.
LEAST_KEPT, LEAST_KEPT_IN_ALL = 0.1, 0.4


@dataclass(frozen=True, eq=False)
class SiteShares:
    """Each class's share of the sites, and how many independent sites stand behind it."""

    shares: np.ndarray
    effective: float
    effective_pooled: float

    @classmethod
    def as_counted(cls, sites: np.ndarray) -> SiteShares:
        return cls(shares_of(sites), sites.sum(), sites.sum())

    @classmethod
    def declustered(
        cls, classes: Classes, of_row: np.ndarray, clustering: Clustering
    ) -> SiteShares:
        size = len(classes.names)
        effective = pooled = clustering.effective_sites(of_row)
        if classes.reaches:
            coarse = np.where(of_row >= 0, of_row * COARSE_CLASSES // size, -1)
            pooled = min(effective, clustering.effective_sites(coarse))
        return cls(shares_of(clustering.by_class(of_row, size)), effective, pooled)

    def times(self, factor: int) -> SiteShares:
        return SiteShares(self.shares, factor * self.effective, factor * self.effective_pooled)


def interval_masses(
    classes: Classes, areas: np.ndarray, sites: SiteShares, alpha: float, trust: np.ndarray
) -> np.ndarray:
    """Masses from intervals on the shares of the sites. ``trust`` scales SITE and NO SITE."""
    support, _ = _pooled_support(classes, areas, sites, alpha, trust)
    return np.vstack([support, 1 - support.sum(axis=0)])


def surviving_share(
    classes: Classes,
    areas: np.ndarray,
    counted: SiteShares,
    declustered: SiteShares,
    alpha: float,
    layer_count: int,
) -> tuple[float, np.ndarray]:
    """How much of a layer's support is left once clustering is allowed for; and p-values then.

    Discounting the whole layer by this keeps its classes in their order. Taking the declustered
    support itself would tie every class that falls short of significance.
    """
    trust = np.ones((2, len(areas)))
    sizes = areas + counted.shares  # a small class matters if it holds many sites

    def at_level(level: float) -> tuple[float, np.ndarray]:
        claimed, _ = _pooled_support(classes, areas, counted, level, trust)
        proven, p = _pooled_support(classes, areas, declustered, level, trust)
        total = np.sum(claimed @ sizes)
        return (float(np.sum(np.minimum(proven, claimed) @ sizes) / total) if total else np.nan), p

    share, p = at_level(alpha)
    # Among many layers, some match a few clusters by luck, and their support would add up.
    strict_share, _ = at_level(alpha / layer_count)
    return float(np.fmin(share, strict_share)), p


def shares_kept(surviving: np.ndarray) -> np.ndarray:
    """From each layer's surviving share, which is NaN if it claimed no support.

    Each is drawn halfway, by ratio, to the greatest. Few clusters fix these shares only roughly,
    and taken as they are they would let one layer decide the map.
    """
    least = min(LEAST_KEPT, LEAST_KEPT_IN_ALL / len(surviving))
    best = np.fmax.reduce(surviving, initial=least)
    return np.nan_to_num(np.sqrt(np.maximum(surviving, least) * best), nan=1)


def _pooled_support(
    classes: Classes, areas: np.ndarray, sites: SiteShares, alpha: float, trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The most that a class earns alone or with its neighbours, up to what its own share shows.

    One narrow class can seldom prove a lack of sites, though a run of empty ones does.
    """
    shown = _gains(areas, sites.shares, sites.shares)
    support, p = _interval_support(areas, sites.shares, sites.effective, alpha)
    support *= trust
    for reach in classes.reaches:
        run_sites, run_areas, doubted_sites, doubted_areas = (
            np.minimum(classes.pooled(part, reach), 1)
            for part in (sites.shares, areas, *((1 - trust) * [sites.shares, areas]))
        )
        run_support, run_p = _interval_support(run_areas, run_sites, sites.effective_pooled, alpha)
        run_support = np.minimum(run_support, shown)
        p = np.where(run_support.any(axis=0), np.minimum(p, run_p), p)
        # A neighbour's bias taints what it lends.
        run_doubt = [doubted_sites, doubted_areas] / np.maximum([run_sites, run_areas], 1e-300)
        support = np.maximum(support, run_support * np.minimum(trust, 1 - run_doubt))
    return support, p


def _interval_support(
    areas: np.ndarray, sites: np.ndarray, effective: float, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """SITE and NO SITE from the Clopper-Pearson interval of each share of the sites; and p."""
    hits = sites * effective
    misses = np.maximum(effective - hits, 0)
    low = np.where(hits > 0, special.betaincinv(hits, misses + 1, alpha / 2), 0)
    high = np.where(misses > 0, special.betaincinv(hits + 1, misses, 1 - alpha / 2), 1)
    more = np.where(hits > 0, special.betainc(hits, misses + 1, areas), 1)
    fewer = np.where(misses > 0, special.betaincc(hits + 1, misses, areas), 1)
    return _gains(areas, low, high), np.minimum(1, 2 * np.minimum(more, fewer))


def _gains(areas: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Kvamme's gain at the lowest share of the sites, and its mirror image at the highest."""
    site = np.where(areas > 0, 1 - areas / np.maximum(low, areas.clip(1e-300)), 0)
    no_site = np.where(areas > 0, 1 - high / np.maximum(high, areas.clip(1e-300)), 0)
    return np.array([site, no_site])


def manual_masses(
    shares: np.ndarray, sites: np.ndarray, alpha: float, trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Masses as r.dst.bpn computes them, and p-values. ``trust`` scales SITE and NO SITE."""
    count = sites.sum()
    excess = sites / count - shares
    spread = np.sqrt(shares * (1 - shares) / count)
    z = np.divide(np.abs(excess), spread, out=np.zeros(len(shares)), where=spread > 0)
    p = 2 * (special.ndtr(-z) if count >= NORMAL_FROM else special.stdtr(max(1, count - 1), -z))
    support = np.minimum(1 - _penalty(p, alpha), MOST_SUPPORT)
    masses = np.maximum(support * [excess > 0, excess < 0] * trust, LEAST_MASS)

    expected = np.floor(count * shares + 1e-9)
    tested = expected > 0
    chi_squared = np.sum((sites - expected)[tested] ** 2 / expected[tested])
    half = (tested.sum() - 1) / 2
    doubt = np.float64(1)
    if half > 0:  # The original takes the density where it means the tail, and so does this.
        logged = special.xlogy(half - 1, chi_squared / 2) - chi_squared / 2 - special.gammaln(half)
        with np.errstate(over="ignore"):
            doubt = np.minimum(np.exp(logged) / 2, 1)
    site, no_site = np.maximum(masses - [[_penalty(doubt, alpha)], [doubt]], LEAST_MASS)
    return np.array([site, no_site, 1 - site - no_site]), p


def _penalty(p: np.ndarray | np.float64, alpha: float) -> np.ndarray:
    return np.where(p <= alpha, p, p ** (1 - 2 * p))
