"""Reasons to trust the absence of sites less, or the sites themselves."""

import numpy as np

from likelymap.data.names import find_name
from likelymap.data.numbers import is_blank, parse_numbers
from likelymap.errors import InputError
from likelymap.methods.context import Context


def checked_bias(name: str, values: np.ndarray) -> np.ndarray:
    """No data counts as no bias."""
    values = np.nan_to_num(values, nan=0)
    if len(values) and not 0 <= values.min() <= values.max() <= 1:
        raise InputError(
            f"The bias {name} runs from {values.min():g} to {values.max():g}, and a bias must lie "
            "between 0 (none) and 1 (total). Rescale it."
        )
    return values


def attribute_bias(name: str, context: Context | None) -> np.ndarray:
    """A column of the records."""
    if context is None:
        raise InputError(f"The site bias {name} is not a column of the table. Add it.")
    table = context.attributes
    column = table[find_name(name, table.columns, "column", "the records")]
    values = parse_numbers(column, table)
    if np.any(unread := np.isnan(values) & ~is_blank(column)):
        raise InputError(
            f"The bias {name} holds '{column[unread].iloc[0]}', and takes numbers from 0 to 1."
        )
    return checked_bias(name, values)


def mean_by_class(
    classes: np.ndarray, values: np.ndarray, count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """0 for a class with no rows. Rows in no class (-1) are ignored."""
    weights = np.ones(len(values)) if weights is None else weights
    sums, totals = (
        np.bincount(classes + 1, part, count + 1)[1:] for part in (weights * values, weights)
    )
    return np.divide(sums, totals, out=np.zeros(count), where=totals > 0)
