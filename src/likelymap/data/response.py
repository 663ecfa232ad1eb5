"""What was observed at the records, and so which of the four tasks this is."""

import re
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pandas as pd

from likelymap.data.names import find_name, natural_order, plain
from likelymap.data.nodata import codes_in_column
from likelymap.data.numbers import as_text, is_blank, parse_numbers
from likelymap.data.records import Records
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import by_interface, spelled

# Spreadsheets save TRUE and FALSE in their own language.
TRUE_WORDS = {"true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}
PRESENT = {"yes", "y", "t", "present", "presence", "p", *TRUE_WORDS}
ABSENT = {"no", "n", "false", "f", "absent", "absence", "a", "falsch", "faux", "falso", "onwaar"}
PAIRS = [{"y", "n"}, {"t", "f"}, {"p", "a"}]
SPECIES_COLUMNS = ("species", "scientificname", "scientific_name", "taxon")
STATUS_COLUMNS = ("occurrencestatus", "presence", "present", "pa", "occurrence", "pres_abs")
CLASS_NAMES = r"class|type|code|categ|land.?(use|cover)|lulc|habitat|zone|unit|label"
COUNT_NAMES = r"count|abund|rich|number|^n_|^num|dens|total|indiv"
MOST_CLASSES = 100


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
    records: Records, name: str | None, task: str | None = None
) -> tuple[Records, Response]:
    """Read the response of the rows in use, and set aside those that have none."""
    asked = None if task is None else Task(find_name(task, map(str, Task), "task", "likelymap"))
    if name is None:
        if asked not in (None, Task.PRESENCE_ONLY):
            option = spelled("response")
            raise InputError(f"The task {asked} needs a column to predict. Name it with {option}.")
        _refuse_mixed_presences(records)
        return records, Response(Task.PRESENCE_ONLY, None, np.ones(len(records)))

    column = records.column(name)
    name = str(column.name)
    text = as_text(column)
    numbers = parse_numbers(column.where(records.used), records.table)
    blank = is_blank(column)
    no_value = Note("no-response", f"no value for {name}")
    for code in codes_in_column(numbers[records.used]):
        reason = Note("nodata-response", f"{name} is {code:.7g}, a code for no value")
        records = records.drop(numbers == code, reason)
    if blank[records.used].all():
        raise InputError(f"The column {name} is empty for every usable record. Choose another.")
    words = records.used & ~blank & np.isnan(numbers)
    presences = _as_presences(text, numbers, records.used & ~blank)
    if asked is None and presences is not None:
        asked = Task.PRESENCE_ABSENCE
    if asked in (Task.PRESENCE_ABSENCE, Task.PRESENCE_ONLY):
        if presences is None:
            raise InputError(
                f"For the task {asked}, the column {name} must hold only 1 and 0, or yes and no."
            )
        records = records.drop(blank, no_value)
        if asked == Task.PRESENCE_ONLY:
            records = records.drop(presences == 0, Note("absence", "an absence"))
        return records, Response(asked, name, presences)

    number_count = np.sum(records.used & ~np.isnan(numbers))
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
    if words.any():
        raise InputError(
            f"The column {name} of {records.name} holds values that are not numbers: "
            f"{_quoted(text[words])}. Replace each with a number, or leave the cell empty to drop "
            f"the record. If the values are classes, pass {spelled('task', 'classes')}."
        )
    records = records.drop(blank, no_value)
    if asked is None:
        is_padded = bool(text[records.used].str.fullmatch(r"0\d+").any())
        records, asked = _classes_or_quantity(records, name, numbers[records.used], is_padded)
    if asked == Task.CLASSES:  # codes keep their spelling: 007 is not 7, nor 1.10 1.1
        return _classes(records, name, text.str.replace(r"[.,]0+$", "", regex=True))
    return records, Response(Task.QUANTITY, name, numbers)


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


def _as_presences(text: pd.Series, numbers: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """1 or 0 for each row, if that is all that the chosen rows say."""
    lower = text.str.lower()
    letters = {word for word in lower[rows].unique() if len(word) == 1 and word.isalpha()}
    if letters and letters not in PAIRS:  # A and F are more likely classes than absences
        return None
    values = np.where(lower.isin(PRESENT), 1.0, np.where(lower.isin(ABSENT), 0.0, numbers))
    return values if np.isin(values[rows], (0, 1)).all() else None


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


def _classes_or_quantity(
    records: Records, name: str, numbers: np.ndarray, is_padded: bool
) -> tuple[Records, Task]:
    """Whole numbers can be codes or counts. The column's name and their spread decide."""
    distinct = np.unique(numbers)
    if np.any(distinct != np.rint(distinct)) or len(distinct) > 50:
        return records, Task.QUANTITY
    if is_padded or re.search(CLASS_NAMES, plain(name)):
        task = Task.CLASSES
    elif re.search(COUNT_NAMES, plain(name)):
        task = Task.QUANTITY
    else:
        is_tally = distinct[0] == 0 and len(distinct) > 5
        are_repeated = len(distinct) <= min(10, len(numbers) / 5)
        task = Task.CLASSES if are_repeated and not is_tally else Task.QUANTITY
    taken = "class codes" if task == Task.CLASSES else "a quantity"
    other = spelled("task", "quantity" if task == Task.CLASSES else "classes")
    text = f"{name} holds {len(distinct)} whole numbers, which were taken as {taken}."
    return records.note(Note("guessed-task", f"{text} If that is wrong, pass {other}.")), task


def _refuse_mixed_presences(records: Records) -> None:
    """A download often holds several species, or absences, and must not pass as one's presences."""
    columns = {plain(name): name for name in records.table.columns}
    status_columns = [columns[key] for key in STATUS_COLUMNS if key in columns]
    species_columns = [columns[key] for key in SPECIES_COLUMNS if key in columns]
    for name in status_columns:
        values = as_text(records.column(name)[records.used]).str.lower()
        if values.isin(ABSENT | {"0", "0.0"}).any():
            use = by_interface(f"--response {name}", spelled("response", name))
            raise InputError(
                f"{records.name} holds absences too, in its column {name}. Pass {use} to use "
                f"them, and add {spelled('task', 'presence-only')} not to."
            )
    if species_columns:
        name = species_columns[0]
        values = as_text(records.column(name)[records.used])
        species = values[values != ""].value_counts().index
        if len(set(map(plain, species))) > 1:
            first = species[0]
            one = by_interface(f'--where "{name}={first}"', spelled("where", {name: first}))
            raise InputError(
                f"{records.name} holds several species: {listing(species)}. Choose one with "
                f"{one}, or remove that column to map them as one."
            )
