"""Records that should not train a model: fossils, and those far less certain than a cell."""

import re

import numpy as np
import pandas as pd

from likelymap.data import vocabulary
from likelymap.data.numbers import distinct_text, parse_numbers
from likelymap.data.presences import TRUE_WORDS
from likelymap.data.record_files import RecordsLike, as_records
from likelymap.data.records import Records
from likelymap.errors import InputError
from likelymap.notes import Note
from likelymap.spelling import spelled

MOST_CELLS = 5
GPS_ERROR = 30.0  # metres; records as good as a handheld GPS stay, however fine the layers
OBSCURED_WITHIN = 28_000.0  # iNaturalist moves a record within a box of 0.2 degrees
HIDDEN = {"obscured", "private", "yes", "1", *TRUE_WORDS}
FOSSIL = Note("fossil", "a fossil")
KEPT_ON_REQUEST = "kept-on-request"  # the code of the notes that say how to keep them
# For the recipes of commands that train nothing, and so have no such options.
NOTHING_TO_KEEP = {"keep_uncertain": False, "keep_fossils": False}
_UNIT = rf"\s*({'|'.join(vocabulary.METRES_IN)})\.?$"


def without_doubtful(records: Records, cell_size: float | None) -> Records:
    """``cell_size`` is in metres. With no layers there is none, and so no record is too rough."""
    if not records.recipe.get("keep_fossils"):
        records = _set_aside(records, {FOSSIL: _fossils(records)}, "keep_fossils")
    if cell_size is not None and not records.recipe.get("keep_uncertain"):
        limit = max(MOST_CELLS * cell_size, GPS_ERROR)
        obscured = Note("obscured", "at a place that was obscured")
        uncertain = Note("uncertain", f"uncertain by more than {limit:,.0f} m")
        rows = {
            obscured: _obscured(records) & (limit < OBSCURED_WITHIN),
            uncertain: _uncertainty(records) > limit,
        }
        records = _set_aside(records, rows, "keep_uncertain")
    return records


def refuse_idle_keeping(
    records: Records, has_layers: bool, group: RecordsLike | None = None
) -> None:
    """An option to keep what nothing would set aside, here or in the target group, is a mistake."""
    if not any(map(records.recipe.get, NOTHING_TO_KEEP)):
        return
    tables = [records] if group is None else [records, as_records(group)]
    names = [name for one in tables for name in one.table.columns]
    has_uncertainty = any(one.square_sides is not None for one in tables) or any(
        vocabulary.is_uncertainty(name) or vocabulary.OBSCURED.is_called(name) for name in names
    )
    cause = None
    if records.recipe.get("keep_fossils") and not vocabulary.BASIS_OF_RECORD.columns(names):
        option, cause = "keep_fossils", f"{records.name} has no column such as basisOfRecord"
    elif records.recipe.get("keep_uncertain") and not (has_uncertainty and has_layers):
        lacking = f"{records.name} has no column such as coordinateUncertaintyInMeters"
        option, cause = "keep_uncertain", lacking if has_layers else "no layers were given"
    if cause:
        raise InputError(f"{spelled(option, True)} would do nothing, as {cause}. Leave it out.")


def _set_aside(records: Records, rows: dict[Note, np.ndarray], option: str) -> Records:
    counts = []
    for reason, chosen in rows.items():
        if count := int(np.sum(chosen & records.used)):
            counts.append(f"{reason}: {count:,}")
            records = records.drop(chosen, reason)
    if not counts:
        return records
    found = "; ".join(counts)
    fix = f"To keep them, pass {spelled(option, True)}."
    if not records.used.any():
        raise InputError(f"No record of {records.name} is left ({found}). {fix}")
    text = f"Some records of {records.name} were set aside ({found}). {fix}"
    return records.note(Note(KEPT_ON_REQUEST, text))


def _fossils(records: Records) -> np.ndarray:
    rows = np.zeros(len(records), bool)
    for name in vocabulary.BASIS_OF_RECORD.columns(records.table.columns):
        positions, distinct = distinct_text(records.first_column(name))
        rows |= np.array([text.lower().startswith("fossil") for text in distinct])[positions]
    return rows


def _are_true_places(records: Records) -> bool:
    """iNaturalist gives those who may see them the private_longitude and private_latitude."""
    return any(map(vocabulary.PRIVATE.is_in, records.coordinate_columns or ()))


def _obscured(records: Records) -> np.ndarray:
    rows = np.zeros(len(records), bool)
    for name in vocabulary.OBSCURED.columns(records.table.columns):
        positions, distinct = distinct_text(records.first_column(name))
        rows |= np.array([text.lower() in HIDDEN for text in distinct])[positions]
    return rows & (not _are_true_places(records))


def _uncertainty(records: Records) -> np.ndarray:
    """The most that any column says, in metres; NaN where none says."""
    metres = np.full(len(records), np.nan)
    if records.square_sides is not None:
        metres = records.square_sides / np.sqrt(2)  # from the centre to a corner
    for name in filter(vocabulary.is_uncertainty, records.table.columns):
        if not (_are_true_places(records) and vocabulary.PUBLIC.is_in(name)):
            metres = np.fmax(metres, _metres(records.first_column(name), records.table))
    return metres


def _metres(column: pd.Series, table: pd.DataFrame) -> np.ndarray:
    """A cell may have its own unit, as in 2 km. Else it is the one in the column's name."""
    units = vocabulary.METRES_IN
    usual = next((units[word] for word in vocabulary.words(str(column.name)) if word in units), 1)
    positions, distinct = distinct_text(column)
    text = pd.Series(distinct, dtype=str).str.lower().str.lstrip("±+/-~<> ")
    scales = text.str.extract(_UNIT)[0].map(units).fillna(usual).to_numpy(float)
    # Nobody knows an uncertainty to the millimetre, so 1,000 is a thousand.
    text = text.str.replace(_UNIT, "", regex=True).str.replace(
        re.compile(r",(?=\d{3}\b)"), "", regex=True
    )
    is_unknown = np.array([text.startswith("-") for text in distinct])  # as are -1 and -9999
    metres = parse_numbers(text, table, doubted="") * scales
    return np.where(is_unknown, np.nan, metres)[positions]
