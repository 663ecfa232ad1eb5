"""What every statistic asks of its input."""

import numpy as np
from numpy.typing import ArrayLike

from likelymap.errors import InputError


def checked_values(values: ArrayLike, least: int = 4, allow_constant: bool = False) -> np.ndarray:
    """One row of finite numbers that vary."""
    try:
        numbers = np.array(values, float)
    except TypeError, ValueError:
        raise InputError("The values are not all numbers. Give a numeric column.") from None
    if numbers.ndim != 1:
        raise InputError(f"The values have the shape {numbers.shape}. Give one column at a time.")
    if missing := np.count_nonzero(~np.isfinite(numbers)):
        raise InputError(f"{missing:,} of the values are missing. Fill them or leave them out.")
    if len(numbers) < least:
        raise InputError(f"There are {len(numbers)} values. Give at least {least}.")
    if not allow_constant and np.ptp(numbers) == 0:
        raise InputError(
            f"The values are constant ({numbers[0]:g}), so they have no autocorrelation. "
            "Choose a variable that varies."
        )
    return numbers


def checked_positions(positions: ArrayLike, allow_coincident: bool = False) -> np.ndarray:
    places = np.array(positions, float)
    if places.ndim != 2 or not len(places) or not np.isfinite(places).all():
        raise InputError("Give the positions as points x axes, with no coordinate missing.")
    if not allow_coincident and not np.ptp(places, axis=0).any():
        raise InputError("All the points are coincident. Check the coordinates.")
    return places


def check_same_length(values: np.ndarray, count: int) -> None:
    if len(values) != count:
        raise InputError(f"There are {len(values):,} values, not {count:,}. Give one for each row.")
