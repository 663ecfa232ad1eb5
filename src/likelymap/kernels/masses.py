"""Dempster's and Yager's rules, in closed form.

Over the layers, A is the product of (site + either), B of (no site + either) and U of either.
Results are rows of site, no site, either and conflict.
"""

import numpy as np

from likelymap.kernels.compiling import inlined, kernel

BATCH = 512
# Products are scaled back up after this many layers, long before they could underflow.
RESCALE_EVERY = 6


@inlined
def _finish(a: float, b: float, u: float, scale: float, is_yager: bool) -> tuple[float, ...]:
    agreed = a + b - u
    conflict = max(0.0, 1 - agreed * scale)
    if is_yager:
        return (a - u) * scale, (b - u) * scale, u * scale + conflict, conflict
    inverse = 1 / agreed if agreed > 0 else np.nan  # total conflict has no Dempster combination
    return (a - u) * inverse, (b - u) * inverse, u * inverse, conflict


@kernel
def finish_products(products: np.ndarray, is_yager: bool, results: np.ndarray) -> None:
    """``products`` is cells x (A, B, U)."""
    site, no_site, either, conflict = results[0], results[1], results[2], results[3]
    for cell in range(len(products)):
        a, b, u = products[cell, 0], products[cell, 1], products[cell, 2]
        site[cell], no_site[cell], either[cell], conflict[cell] = _finish(a, b, u, 1.0, is_yager)


@kernel
def combine_layers(masses: np.ndarray, is_yager: bool, results: np.ndarray) -> None:
    """``masses`` is layers x (site, no site, either) x cells. A layer with NaN says nothing."""
    a, b, u, scale = np.empty(BATCH), np.empty(BATCH), np.empty(BATCH), np.empty(BATCH)
    for start in range(0, masses.shape[2], BATCH):
        cells = slice(start, start + BATCH)
        size = min(BATCH, masses.shape[2] - start)
        for cell in range(size):
            a[cell] = b[cell] = u[cell] = scale[cell] = 1
        for layer in range(len(masses)):
            site, no_site, either = (
                masses[layer, 0, cells],
                masses[layer, 1, cells],
                masses[layer, 2, cells],
            )
            for cell in range(size):
                unsure = np.float64(either[cell])
                is_known = site[cell] + no_site[cell] + unsure >= 0
                a[cell] *= site[cell] + unsure if is_known else 1.0
                b[cell] *= no_site[cell] + unsure if is_known else 1.0
                u[cell] *= unsure if is_known else 1.0
            if layer % RESCALE_EVERY == RESCALE_EVERY - 1:
                for cell in range(size):
                    size_now = max(a[cell] + b[cell], 1e-300)
                    inverse = 1 / size_now
                    a[cell], b[cell], u[cell] = (
                        a[cell] * inverse,
                        b[cell] * inverse,
                        u[cell] * inverse,
                    )
                    scale[cell] *= size_now
        belief, doubt, ignorance, conflict = (
            results[0, cells],
            results[1, cells],
            results[2, cells],
            results[3, cells],
        )
        for cell in range(size):
            finished = _finish(a[cell], b[cell], u[cell], scale[cell], is_yager)
            belief[cell], doubt[cell], ignorance[cell], conflict[cell] = finished
