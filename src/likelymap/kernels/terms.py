"""Sums of simple terms in the layers, and the lasso's inner step."""

import numpy as np

from likelymap.kernels.compiling import kernel
from likelymap.kernels.vectors import (
    broadcast,
    equal,
    load,
    maximum,
    minimum,
    multiply_add,
    select,
    store,
)

LANES = 64
LINEAR, PRODUCT, HINGE, THRESHOLD, CLASS = range(5)


@kernel
def sum_terms(
    cells: np.ndarray, scales: np.ndarray, terms: np.ndarray, numbers: np.ndarray, sums: np.ndarray
) -> None:
    """``scales`` has each layer's origin, factor, and the least and greatest scaled value.

    ``terms`` has each term's kind and two layers; ``numbers`` its coefficient, knot and slope.
    ``sums`` is padded to whole lanes.
    """
    block = np.zeros((len(cells), LANES), np.float32)
    zero = broadcast(np.float32(0), LANES)
    for start in range(0, cells.shape[1], LANES):
        for layer in range(len(cells)):
            source = cells[layer, start : start + LANES]
            origin, factor, least, greatest = scales[layer]
            for lane in range(len(source)):
                block[layer, lane] = min(max((source[lane] - origin) * factor, least), greatest)
        total = zero
        for term in range(len(terms)):
            kind, knot = terms[term, 0], broadcast(numbers[term, 1], LANES)
            values, one = (
                load(block, terms[term, 1] * LANES, LANES),
                broadcast(np.float32(1), LANES),
            )
            if kind == HINGE:
                values = maximum((values - knot) * broadcast(numbers[term, 2], LANES), zero)
            elif kind == PRODUCT:
                values = values * load(block, terms[term, 2] * LANES, LANES)
            elif kind == THRESHOLD:
                values = select(equal(minimum(values, knot), knot), one, zero)
            elif kind == CLASS:
                values = select(equal(values, knot), one, zero)
            total = multiply_add(values, broadcast(numbers[term, 0], LANES), total)
        store(sums, start, total)


@kernel
def descend_lasso(
    curvature: np.ndarray, slopes: np.ndarray, penalties: np.ndarray, terms: np.ndarray
) -> None:
    """Move ``terms`` to the minimum of a quadratic, given at their start, plus the penalties."""
    slopes = slopes.copy()
    for _ in range(300):
        gained = 0.0
        for term in range(len(terms)):
            own = curvature[term, term]
            pull = own * terms[term] - slopes[term]
            step = np.sign(pull) * max(abs(pull) - penalties[term], 0) / own - terms[term]
            if step != 0:
                terms[term] += step
                gained += own * step * step
                row = curvature[term]
                for other in range(len(terms)):
                    slopes[other] += step * row[other]
        if gained < 1e-8:
            return
