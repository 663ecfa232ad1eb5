"""Values below detection, written as <0.4 or as a negative concentration."""

import numpy as np
import pandas as pd

from likelymap.data.nodata import codes_in_column
from likelymap.data.numbers import as_text, parse_numbers
from likelymap.data.vocabulary import CONCENTRATION_WORDS, SIGNED_WORDS, is_concentration
from likelymap.errors import listing
from likelymap.notes import Note

BELOW = r"^(?:<=?|≤)\s*"
# A survey has a limit for each laboratory or batch. Real negatives take many values.
FEW_LIMITS, MOST_LIMITS = 3, 30


def parse_measurements(
    column: pd.Series, table: pd.DataFrame, rows: np.ndarray
) -> tuple[np.ndarray, list[Note]]:
    """As ``parse_numbers``, with half the limit for what is below it. ``rows`` are those in use."""
    name = str(column.name)
    is_below = np.zeros(len(column), bool)
    if not pd.api.types.is_numeric_dtype(column):
        text = as_text(column)
        is_below = text.str.contains(BELOW).to_numpy()
        column = text.str.replace(BELOW, "", regex=True) if is_below.any() else column
    numbers = parse_numbers(column, table)
    numbers = np.where(is_below & ~(numbers > 0), np.nan, numbers)
    is_value = rows & ~np.isnan(numbers)
    is_negative = is_value & (numbers < 0)
    notes: list[Note] = []
    if is_negative.any():
        is_value &= ~np.isin(numbers, codes_in_column(numbers[rows]))
        is_negative &= is_value
        are_limits, notes = _judge_negatives(name, numbers[is_value])
        is_below = is_below | (is_negative & are_limits)
    if count := int(np.sum(is_below & is_value)):
        limits = listing((f"{one:g}" for one in np.unique(np.abs(numbers[is_below & is_value]))), 5)
        said = f"{count:,} values of {name} were read as below a detection limit ({limits})"
        notes.append(Note("below-detection", f"{said}, and taken as half of it."))
    return np.where(is_below, np.abs(numbers) / 2, numbers), notes


def _judge_negatives(name: str, values: np.ndarray) -> tuple[bool, list[Note]]:
    """Whether the negative values are limits. If that is in doubt they stay, with a note."""
    negatives, others = -values[values < 0], values[values >= 0]
    if len(negatives) == 0 or SIGNED_WORDS.is_in(name):
        return False, []
    limits = np.unique(negatives)
    are_few = len(limits) <= max(FEW_LIMITS, min(MOST_LIMITS, len(negatives) / 3))
    are_round = all(
        float(f"{limit:.3g}") == float(f"{limit:.6g}") for limit in limits[:MOST_LIMITS]
    )
    # Real values pass through zero, while a limit leaves a gap above it. Laboratories differ.
    share_under = np.mean(others < limits[0]) if len(others) else 0
    has_gap = share_under < 0.5 and (len(limits) <= FEW_LIMITS or not np.any(others == 0))
    if is_concentration(name):
        if are_few and are_round and has_gap:
            return True, []
        if not (are_few or CONCENTRATION_WORDS.is_in(name)):  # U and V are also the wind's
            return False, []
    else:
        is_repeated = len(limits) <= FEW_LIMITS <= len(negatives) / len(limits)
        if not (is_repeated and share_under == 0 and len(np.unique(others)) > 10):
            return False, []
    text = (
        f"{len(negatives):,} values of {name} are negative, and were kept so. If they mean below "
        "detection, write them as in <0.5; if they mean no value, leave those cells empty."
    )
    return False, [Note("negative-values", text)]
