"""Transition matrices, as tables of ``from, to, rate`` without the diagonal or zero rates."""

import numpy as np
import pandas as pd
from scipy.linalg import fractional_matrix_power

from likelymap.errors import InputError

# Anything smaller is what rounding leaves of zero.
ROUNDING = 1e-12


def transition_rates(counts: pd.DataFrame) -> pd.DataFrame:
    """The share of each class that became each other class.

    ``counts`` has ``from, to, cells``, and must include the cells that stayed as they were.
    """
    cells = counts.groupby(["from", "to"], as_index=False)[["cells"]].sum()
    rates = cells.assign(rate=cells["cells"] / cells.groupby("from")["cells"].transform("sum"))
    is_change = (rates["from"] != rates["to"]) & (rates["cells"] > 0)
    return rates.loc[is_change, ["from", "to", "rate"]].reset_index(drop=True)


def multi_step(rates: pd.DataFrame, steps: int) -> pd.DataFrame:
    """The rates for one of ``steps`` equal steps: the matrix's principal root.

    As in Dinamica, the root's negative rates are left out and the others are not rescaled. The
    root can hold transitions that ``rates`` does not. A class with no row stays as it is.
    """
    if steps < 1 or steps != int(steps):
        raise InputError(f"The number of steps must be a whole number of 1 or more, not {steps}.")
    rates = rates.loc[rates["from"] != rates["to"], ["from", "to", "rate"]].reset_index(drop=True)
    classes = np.union1d(rates["from"], rates["to"])
    matrix = np.zeros((len(classes), len(classes)))
    matrix[classes.searchsorted(rates["from"]), classes.searchsorted(rates["to"])] = rates["rate"]
    staying = 1 - matrix.sum(axis=1)
    if np.any(staying < -ROUNDING):
        raise InputError(
            f"The rates out of class {classes[staying.argmin()]} add up to more than 1. "
            "Give each as a share of the class, from 0 to 1."
        )
    if steps == 1 or rates.empty:
        return rates
    np.fill_diagonal(matrix, staying)
    eigenvalues = np.linalg.eigvals(matrix)
    # Complex pairs do have a real root. With a zero, a class would vanish in the first step.
    if np.any((np.abs(eigenvalues.imag) < ROUNDING) & (eigenvalues.real < ROUNDING)):
        raise InputError(
            f"The change cannot be split into {steps} equal steps, because its matrix has no "
            f"usable real root: only {max(0, staying.min()):.0%} of class "
            f"{classes[staying.argmin()]} stays as it is. Use one step for the whole period, or "
            "merge that class with a similar one."
        )
    root = fractional_matrix_power(matrix, 1 / steps).real
    np.fill_diagonal(root, 0)
    start, end = np.nonzero(root > ROUNDING)
    return pd.DataFrame({"from": classes[start], "to": classes[end], "rate": root[start, end]})
