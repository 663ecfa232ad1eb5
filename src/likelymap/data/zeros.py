"""Where a layer's zeros lie, which tells a margin or a sea from ground that really measures 0.

Each function takes a thinned copy of the layer, with NaN for no data.
"""

import numpy as np

# Beside a margin, values are at least this share of their usual size. Real zeros come gradually.
CLIFF = 0.5
# The data within a margin are mostly in a few pieces, unlike woods on a plain.
FEW_PIECES = 3
# Shares of the cells with data. A smaller flat inland is more likely a polder or a salt pan.
LEAST_SEA, LEAST_INLAND_SEA = 0.005, 0.05


def is_margin(band: np.ndarray, zeros: np.ndarray, least_outer: float) -> bool:
    """Whether the ``zeros`` cut the data off, with at least such a share of them round it."""
    is_data = ~np.isnan(band) & ~zeros
    if not (_border(zeros).any() and is_data.any()):
        return False
    from scipy import ndimage

    rim = ndimage.binary_dilation(zeros) & is_data
    if not rim.any() or np.abs(band[rim]).mean() < CLIFF * np.abs(band[is_data]).mean():
        return False
    patches, _ = ndimage.label(~is_data)
    is_outer = np.isin(patches[zeros], _border(patches))
    pieces = np.sort(np.bincount(ndimage.label(is_data)[0][is_data]))
    return bool(is_outer.mean() >= least_outer and pieces[-FEW_PIECES:].sum() >= 0.9 * pieces.sum())


def flat_share(band: np.ndarray) -> float:
    """The share of the cells that are 0, if those make wide flats and are not strewn about."""
    zeros = band == 0
    inner = zeros[1:-1, 1:-1] & zeros[:-2, 1:-1] & zeros[2:, 1:-1]
    inner &= zeros[1:-1, :-2] & zeros[1:-1, 2:]
    known = np.count_nonzero(~np.isnan(band))
    least = LEAST_SEA if _border(zeros).any() else LEAST_INLAND_SEA
    is_flat = inner.sum() > max(least * known, zeros.sum() / 2)
    return float(zeros.sum() / known) if is_flat else 0.0


def _border(cells: np.ndarray) -> np.ndarray:
    return np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])
