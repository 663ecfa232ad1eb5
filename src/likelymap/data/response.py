"""What was observed at the records, and so which of the four tasks this is."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pandas as pd

from likelymap.data import vocabulary
from likelymap.data.detection_limits import BELOW, parse_measurements
from likelymap.data.names import Names, find_name, natural_order, plain, split_names
from likelymap.data.nodata import codes_in_column
from likelymap.data.numbers import as_text, is_blank
from likelymap.data.pooling import check_depths, check_species
from likelymap.data.presences import ABSENT, PRESENT, UNCOUNTED, absences_by_column, as_presences
from likelymap.data.records import Records
from likelymap.data.whole_numbers import MOST_CLASSES, are_codes
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

ABSENCE = Note("absence", "an absence")


class Task(StrEnum):
    PRESENCE_ONLY = "presence-only"
    PRESENCE_ABSENCE = "presence-absence"
    CLASSES = "classes"
    QUANTITY = "quantity"

    @property
    def has_background(self) -> bool:
        """Rows of 0 are places that were available, and not records."""
        return self == Task.PRESENCE_ONLY

    @property
    def has_presences(self) -> bool:
        return self in (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE)


@dataclass(frozen=True, eq=False)
class Response:
    task: Task
    name: str | None
    values: np.ndarray  # per record: the quantity, 1 or 0, or the position of its class
    classes: list[str] = field(default_factory=list)


def read_response(
    records: Records,
    name: str | None,
    task: str | None = None,
    predictors: Names = None,
    is_mapped: bool = True,
) -> tuple[Records, Response]:
    """Read the response of the rows in use, and set aside those that have none.

    Where one map is to be made, rows of several species or depths are refused; else only noted.
    """
    asked = None if task is None else Task(find_name(task, map(str, Task), "task", "likelymap"))
    if name is None:
        records = check_species(_without_absences(records, asked), None, is_mapped)
        return records, Response(Task.PRESENCE_ONLY, None, np.ones(len(records)))
    records, response = read_column(records, name, asked)
    name = str(response.name)
    is_occurrence = vocabulary.COUNT.is_called(name) or (
        response.task.has_presences and vocabulary.is_status(name)
    )
    records = check_species(records, name, is_mapped and is_occurrence)
    if not response.task.has_background:  # presences count once for each cell anyway
        records = check_depths(records, [name, *split_names(predictors)], is_mapped)
    return records, response


def _without_absences(records: Records, asked: Task | None) -> Records:
    """A download often holds absences, which must not pass as presences."""
    if asked not in (None, Task.PRESENCE_ONLY):
        option = spelled("response")
        raise InputError(f"The task {asked} needs a column to predict. Name it with {option}.")
    for name, rows in absences_by_column(records).items():
        if asked is None:
            use = spelled("response", name)
            if vocabulary.COUNT.is_called(name):
                use += f" with {spelled('task', 'presence-absence')}"
            raise InputError(
                f"{records.name} holds absences too, in its column {name} ({rows.sum():,} rows). "
                f"Pass {use} to use them, or {spelled('task', 'presence-only')} to set them aside."
            )
        records = records.drop(rows, ABSENCE)
    if not records.used.any():
        raise InputError(f"Every record of {records.name} is an absence. Add presences.")
    return records


def read_column(records: Records, name: str, asked: Task | None = None) -> tuple[Records, Response]:
    """What one column says, and so the task, unless one is ``asked`` for."""
    column = records.column(name)
    name = str(column.name)
    text = as_text(column)
    numbers, limit_notes = parse_measurements(
        column.where(records.used), records.table, records.used
    )
    blank = is_blank(column)
    no_value = Note("no-response", f"no value for {name}")
    for code in codes_in_column(numbers[records.used]):
        reason = Note("nodata-response", f"{name} is {code:.7g}, a code for no value")
        records = records.drop(numbers == code, reason)
    if blank[records.used].all():
        raise InputError(f"The column {name} is empty for every usable record. Choose another.")

    filled = records.used & ~blank
    is_count = vocabulary.COUNT.is_called(name) or vocabulary.names_classes(name) is False
    uncounted = filled & (text.str.lower() == UNCOUNTED).to_numpy() & is_count
    found = numbers
    if asked is not None and asked.has_presences and is_count:
        found = np.sign(numbers)
    presences = as_presences(text.mask(uncounted, ""), np.where(uncounted, 1, found), filled)
    if asked is None and presences is not None:
        asked = Task.PRESENCE_ABSENCE
    if asked is not None and asked.has_presences:
        if presences is None:
            raise InputError(
                f"For the task {asked}, the column {name} must hold only 1 and 0, or yes and no, "
                "or be one of counts with a name such as count."
            )
        if np.any(uncounted | (filled & (numbers != presences) & (numbers > 0))):
            records = records.note(Note("counts", f"In {name}, all but 0 was taken as present."))
        return _presences(records, name, np.where(blank, np.nan, presences), asked, no_value)

    if asked != Task.CLASSES:
        records = records.drop(uncounted, Note("uncounted", "present, but not counted"))
    words = records.used & ~blank & (np.isnan(numbers) | text.str.contains(BELOW).to_numpy())
    number_count = np.sum(records.used & ~blank & ~words)
    is_text = words.sum() > number_count and not _are_limits(text[words])
    if (asked == Task.CLASSES and words.any()) or (asked is None and is_text):
        # Among words, NA may be a class (North America); only an empty cell is no value.
        records = records.drop((text == "").to_numpy(), no_value)
        if asked is None:
            _refuse_stray_answers(records, name, text[records.used & ~blank])
        if kept := sorted(set(text[records.used & blank])):
            taken = f"In {name}, {listing(kept)} was taken as a class."
            advice = "If it means no value, leave those cells empty."
            records = records.note(Note("blank-class", f"{taken} {advice}"))
        return _classes(records, name, text)
    if (unread := words & np.isnan(numbers)).any():
        raise InputError(
            f"The column {name} of {records.name} holds values that are not numbers: "
            f"{_quoted(text[unread])}. Replace each with a number, or with a limit as in <0.5, or "
            "leave the cell empty to drop the record. If the values are classes, pass "
            f"{spelled('task', 'classes')}."
        )
    records = records.drop(blank, no_value)
    if asked is None and not any(note.code == "below-detection" for note in limit_notes):
        is_padded = bool(text[records.used].str.fullmatch(r"0\d+").any())
        is_coded, notes = are_codes(records, name, numbers[records.used], is_padded)
        records = records.note(*notes)
        asked = Task.CLASSES if is_coded else Task.QUANTITY
    if asked == Task.CLASSES:  # codes keep their spelling: 007 is not 7, nor 1.10 1.1
        return _classes(records, name, text.str.replace(r"[.,]0+$", "", regex=True))
    return records.note(*limit_notes), Response(Task.QUANTITY, name, numbers)


def _presences(
    records: Records, name: str, values: np.ndarray, task: Task, no_value: Note
) -> tuple[Records, Response]:
    """In Darwin Core the status and the count speak together, and either may be blank."""
    statuses = vocabulary.OCCURRENCE_STATUS.columns(records.table.columns)
    if statuses and (name in statuses or vocabulary.COUNT.is_called(name)):
        is_present = (
            as_text(records.first_column(statuses[0])).str.lower() == "present"
        ).to_numpy()
        values = np.where(np.isnan(values) & is_present, 1, values)
        for other, rows in absences_by_column(records).items():
            if count := int(np.sum(rows & (values != 0))):
                text = f"{count:,} more records were taken as absences, going by {other}."
                records = records.note(Note("more-absences", text))
            values = np.where(rows, 0, values)
    records = records.drop(np.isnan(values), no_value)
    if task == Task.PRESENCE_ONLY:
        records = records.drop(values == 0, ABSENCE)
    return records, Response(task, name, values)


def _quoted(cells: pd.Series) -> str:
    return listing((f"'{value}' in row {row}" for row, value in cells.items()), 4)


def _are_limits(words: pd.Series) -> bool:
    """Whether the words are mostly measurements with trimmings, such as <0.5 or 12 mg."""
    is_limit = words.str.fullmatch(r"[<>≤≥]=?\s*[\d.,]+|(?i:n\.?d\.?|b\.?d\.?l?\.?|<\s*lo[dq])")
    has_unit = words.str.fullmatch(r"-?[\d.,]+\s*[^\d\s]\D*") & (words.nunique() > 20)
    return bool((is_limit | has_unit).mean() > 0.9)


def _refuse_stray_answers(records: Records, name: str, text: pd.Series) -> None:
    """One "maybe" must not turn yes and no into three classes."""
    is_answer = text.str.lower().isin({word for word in PRESENT | ABSENT if len(word) > 1})
    if 0.8 < is_answer.mean() < 1:
        raise InputError(
            f"The column {name} of {records.name} says yes or no, except for "
            f"{_quoted(text[~is_answer])}. Correct or empty those cells. If they are a class of "
            f"their own, pass {spelled('task', 'classes')}."
        )


def _class_key(label: str) -> str:
    return plain(label).rstrip(".")


def _classes(records: Records, name: str, text: pd.Series) -> tuple[Records, Response]:
    spellings: dict[str, str] = {}  # Forest and forest are one class, spelt the commoner way
    counts = text[records.used].value_counts()
    for label in sorted(counts.index, key=lambda label: (-counts[label], label)):
        spellings.setdefault(_class_key(label), label)
    if len(spellings) > MOST_CLASSES:
        raise InputError(
            f"The column {name} has {len(spellings):,} different values, such as "
            f"{listing(counts.index[:3])}, and the limit is {MOST_CLASSES} classes. "
            "Choose another column, or merge classes."
        )
    keys = sorted(spellings, key=natural_order)
    positions = text.map({label: keys.index(_class_key(label)) for label in counts.index})
    classes = [spellings[key] for key in keys]
    return records, Response(Task.CLASSES, name, positions.to_numpy(float), classes)
