"""Presence and absence as records state them: by a word, by 1 and 0, or by a count."""

import numpy as np
import pandas as pd

from likelymap.data import vocabulary
from likelymap.data.numbers import distinct_text
from likelymap.data.records import Records

# Spreadsheets save TRUE and FALSE in their own language.
TRUE_WORDS = {"true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}
FALSE_WORDS = {"false", "falsch", "faux", "falso", "onwaar"}
NOT_THERE = {"absent", "absence", "ausente", "not found", "not detected", "undetected", "not seen"}
PRESENT = {
    "yes",
    "y",
    "t",
    "present",
    "presence",
    "presente",
    "p",
    "found",
    "detected",
    *TRUE_WORDS,
}
ABSENT = {"no", "n", "f", "a", *NOT_THERE, *FALSE_WORDS}
PAIRS = [{"y", "n"}, {"t", "f"}, {"p", "a"}]
ZERO = r"0+([.,]0*)?"
UNCOUNTED = "x"  # eBird's mark for a bird that was there


def as_presences(text: pd.Series, numbers: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """1 or 0 for each row, if that is all that the chosen rows say."""
    lower = text.str.lower()
    letters = {word for word in lower[rows].unique() if len(word) == 1 and word.isalpha()}
    if letters and letters not in PAIRS:  # A and F are more likely classes than absences
        return None
    values = np.where(lower.isin(PRESENT), 1.0, np.where(lower.isin(ABSENT), 0.0, numbers))
    return values if np.isin(values[rows], (0, 1)).all() else None


def absences_by_column(records: Records) -> dict[str, np.ndarray]:
    """The columns of status or count in which some row in use is an absence, and which rows are."""
    names = list(records.table.columns)
    found = {}
    for term in (vocabulary.STATUS, vocabulary.COUNT, vocabulary.ANY_STATUS):
        for name in term.columns(names):
            positions, distinct = distinct_text(records.first_column(name))
            cells = pd.Series(distinct, dtype=str).str.lower()
            is_absent = cells.isin(ABSENT if term is vocabulary.STATUS else NOT_THERE)
            if term is not vocabulary.ANY_STATUS:
                is_absent |= cells.str.fullmatch(ZERO)
            rows = is_absent.to_numpy()[positions] & records.used
            if rows.any():
                found[name] = rows
    return found
