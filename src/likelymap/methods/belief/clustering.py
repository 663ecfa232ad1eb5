"""How many independent sites a clustered set is worth."""

import numpy as np
from scipy.spatial import KDTree

BLOCK_COUNTS = (25, 100)


def spatial_blocks(positions: np.ndarray, observed: np.ndarray) -> list[np.ndarray]:
    """Each row's block, at a coarse and a fine scale: the nearest of some background rows."""
    background = positions[observed == 0]
    background = background[np.lexsort(background.T)]
    order = np.random.default_rng(0).permutation(len(background))
    return [KDTree(background[order[:count]]).query(positions)[1] for count in BLOCK_COUNTS]


def effective_sites(classes: np.ndarray, observed: np.ndarray, blocks: list[np.ndarray]) -> float:
    """The sites over their dispersion: how far each block's count in each class strays from what
    that class's density and the block's share of it predict. Independent sites stray by 1."""
    is_site = (observed == 1) & (classes >= 0)
    is_land = (observed == 0) & (classes >= 0)
    count = np.sum(is_site)
    size = classes.max(initial=0) + 1
    dispersion = 1.0
    for block in blocks:
        places = block * size + classes
        length = (block[classes >= 0].max(initial=0) + 1) * size
        land = np.bincount(places[is_land], minlength=length).reshape(-1, size)
        sites = np.bincount(places[is_site], minlength=length).reshape(-1, size)
        strays = sites - sites.sum(axis=0) * land / np.maximum(land.sum(axis=0), 1)
        dispersion = max(dispersion, np.sum(strays**2) / max(count, 1))
    return float(max(min(count, 1), count / dispersion))
