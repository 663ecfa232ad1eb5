"""Which cells of a column hold the same value, for ``where=`` and ``by=``."""

import numpy as np
import pandas as pd

from likelymap.data.names import plain, value_key
from likelymap.data.numbers import distinct_text
from likelymap.data.species import species_names, species_part
from likelymap.data.vocabulary import SPECIES


def as_species(column: pd.Series) -> pd.Series:
    """Each cell's species, whatever its subspecies, authority or spelling."""
    positions, distinct = distinct_text(column)
    names = species_names(text_counts(positions, distinct), str(column.name))
    return pd.Series(np.array([names[text] for text in distinct], object)[positions], column.index)


def holds_value(column: pd.Series, value: object) -> np.ndarray:
    """A species takes in its subspecies and spellings, but a subspecies stands only for itself."""
    positions, distinct = distinct_text(column)
    name, wanted = str(column.name), str(value).strip()
    matches = np.array([value_key(text) == value_key(wanted) for text in distinct])
    if SPECIES.is_called(name) and plain(species_part(wanted, name)) == plain(wanted):
        names = species_names({wanted: 0} | text_counts(positions, distinct), name)
        matches |= [names[text] == names[wanted] for text in distinct]
    return matches[positions]


def text_counts(positions: np.ndarray, distinct: list[str]) -> dict[str, int]:
    return dict(zip(distinct, np.bincount(positions).tolist(), strict=True))
