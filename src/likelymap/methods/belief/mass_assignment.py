"""From a layer's class shares and site counts to masses: (site, no site, either) x classes."""

import numpy as np
from scipy import special

LEAST_MASS, MOST_SUPPORT = 0.01, 0.98
NORMAL_FROM = 30


def interval_masses(
    shares: np.ndarray, sites: np.ndarray, effective: float, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Masses from the Clopper-Pearson interval of each class's share of the sites, and p-values.

    The mass for SITE is a lower bound on Kvamme's gain. The sites count as ``effective`` ones.
    """
    hits = sites / sites.sum() * effective
    misses = np.maximum(effective - hits, 0)
    low = np.where(hits > 0, special.betaincinv(hits, misses + 1, alpha / 2), 0)
    high = np.where(misses > 0, special.betaincinv(hits + 1, misses, 1 - alpha / 2), 1)
    site = np.where(shares > 0, 1 - shares / np.maximum(low, shares.clip(1e-300)), 0)
    no_site = 1 - high / np.maximum(high, shares)
    more = np.where(hits > 0, special.betainc(hits, misses + 1, shares), 1)
    fewer = np.where(misses > 0, special.betaincc(hits + 1, misses, shares), 1)
    return np.array([site, no_site, 1 - site - no_site]), np.minimum(1, 2 * np.minimum(more, fewer))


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
