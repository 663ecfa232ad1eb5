"""Whether a response of whole numbers holds class codes or a quantity."""

import numpy as np
from scipy.spatial import KDTree

from likelymap.data.records import Records
from likelymap.data.vocabulary import names_classes
from likelymap.errors import InputError
from likelymap.notes import Note
from likelymap.spelling import spelled

FEW_CODES, USUAL_CODES, MOST_CLASSES = 10, 50, 100
JUDGED_PLACES = 20_000


def are_codes(
    records: Records, name: str, numbers: np.ndarray, is_padded: bool
) -> tuple[bool, list[Note]]:
    """The column's name decides, or else its values. ``numbers`` are those of the rows in use."""
    distinct = np.unique(numbers)
    if np.any(distinct != np.rint(distinct)):
        return False, []
    hint = True if is_padded else names_classes(name)
    if len(distinct) > USUAL_CODES and not (hint and 2 * len(distinct) <= len(numbers)):
        return False, []
    as_classes, as_quantity = spelled("task", "classes"), spelled("task", "quantity")
    is_tally = distinct[0] == 0 and len(distinct) > 5
    if hint is None and len(distinct) <= min(FEW_CODES, len(numbers) / 5) and not is_tally:
        hint = True
    if (hint is None and _look_like_codes(records, numbers)) or len(distinct) > MOST_CLASSES:
        raise InputError(
            f"The column {name} of {records.name} holds {len(distinct):,} different whole numbers, "
            f"which may be codes or a quantity. Say which, with {as_classes} or {as_quantity}."
        )
    taken, other = ("class codes", as_quantity) if hint else ("a quantity", as_classes)
    text = f"{name} holds {len(distinct)} whole numbers, which were taken as {taken}."
    return bool(hint), [Note("guessed-task", f"{text} If that is wrong, pass {other}.")]


def _look_like_codes(records: Records, numbers: np.ndarray) -> bool:
    distinct, ranks, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    if len(numbers) < 5 * len(distinct) or len(distinct) < 3 or distinct[0] < 0:
        return False
    # A quantity's histogram has a hump or a tail. This is about 2 for counts in no order.
    raggedness = (
        np.sum(np.diff(counts) ** 2) / (len(counts) * counts.var()) if np.ptp(counts) else 2
    )
    are_patchy, are_ordered = _among_neighbours(records, ranks, counts)
    if are_ordered or raggedness < 0.5:
        return False
    steps = np.diff(distinct)
    is_numbering = distinct[0] == 1 and steps.max() == 1 and raggedness > 1.2
    # A legend such as 11, 21, 22, 41 leaves gaps. So does rounding, but mostly to fives.
    has_gaps = np.mean(steps) > 3 * steps.min() and np.mean(distinct % 5 == 0) < 0.5
    return bool(are_patchy or is_numbering or (has_gaps and np.mean(counts == 1) < 0.2))


def _among_neighbours(records: Records, ranks: np.ndarray, counts: np.ndarray) -> tuple[bool, bool]:
    """Whether neighbours are often equal; and whether, if they differ, they differ only a little.

    The commonest value is left out: it is often a count of 0, and would swamp the rest.
    """
    places = np.column_stack([records.x, records.y])[records.used]
    rows = np.flatnonzero((ranks != counts.argmax()) & np.isfinite(places).all(axis=1))
    rows = rows[np.unique(places[rows], axis=0, return_index=True)[1]][:JUDGED_PLACES]
    if len(rows) < 20:
        return False, False
    ranks = ranks[rows]
    gaps = np.abs(ranks - ranks[KDTree(places[rows]).query(places[rows], 2)[1][:, 1]])
    shares = np.bincount(ranks) / len(ranks)
    chance = np.sum(shares**2)
    equal = np.mean(gaps == 0)
    are_patchy = equal > max(2 * chance, chance + 5 * np.sqrt(chance / len(ranks)), 0.15)
    if not gaps.any():
        return bool(are_patchy), False
    levels = np.arange(len(shares))
    gap_by_chance = shares @ np.abs(np.subtract.outer(levels, levels)) @ shares / (1 - chance)
    return bool(are_patchy), bool(gaps[gaps > 0].mean() < 0.7 * gap_by_chance)
