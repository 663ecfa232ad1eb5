"""Which of a table's columns are predictors, when there are no layers."""

from collections.abc import Collection

import numpy as np

from likelymap.data import vocabulary
from likelymap.data.detection_limits import parse_measurements
from likelymap.data.names import plain, split_names
from likelymap.data.numbers import parse_numbers
from likelymap.data.records import Records
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.options import FitOptions
from likelymap.spelling import spelled

# Among fewer rows, a real quantity could look like either by chance.
FEWEST_NUMBERED, FEWEST_PLACED = 10, 20
JUDGED_ROWS = 5000


def choose_predictors(
    records: Records, other: Records, response: str | None, options: FitOptions
) -> tuple[list[str], list[str], list[Note]]:
    """The predictors, those among them that hold classes, and notes on what was left out.

    ``other`` is the table of background, or else the records again.
    """
    names, classes = (
        [str(records.column(name).name) for name in split_names(given)]
        for given in (options.columns.use, options.columns.categorical)
    )
    if response in names + classes:
        raise InputError(f"{response} is the response, so it cannot be a predictor. Leave it out.")
    if names and (unused := listing(name for name in classes if name not in names)):
        raise InputError(
            f"{spelled('categorical')} names {unused}, and {spelled('use')} does not. Add it "
            "there, or leave it out."
        )
    notes: list[Note] = []
    if not names:
        folding = [one for one in (options.folding.folds, options.folding.group) if one is not None]
        names, notes = _usual_predictors(
            records, other, response, classes, set(map(plain, folding))
        )
    if places := listing(sorted(vocabulary.place_columns(list(records.table)) & set(names))):
        text = f"The predictors {places} tell where the records are, and the model file holds them."
        notes.append(Note("places-in-file", text))
    return names, classes, notes


def _usual_predictors(
    records: Records, other: Records, response: str | None, classes: list[str], folds: set[str]
) -> tuple[list[str], list[Note]]:
    """The columns of classes and numbers that both tables have."""
    used = records.used
    numbers = {}
    for name, column in records.table[used].items():
        if name != response and (name in classes or name not in (records.coordinate_columns or ())):
            values, _ = parse_measurements(column, records.table, used[used])
            if name in classes or np.isfinite(values).mean() > 0.5:
                numbers[str(name)] = values
    free = {name: values for name, values in numbers.items() if name not in classes}
    places = vocabulary.place_columns(list(records.table)) | _like_coordinates(records, free)
    left_out = {
        "as coordinates": [name for name in free if name in places],
        "as identifiers or running numbers": [
            name
            for name in free
            if name not in places and (plain(name) in folds or _is_numbering(records, name))
        ],
    }
    said = "; ".join(f"{listing(names, 40)} {why}" for why, names in left_out.items() if names)
    advice = f"To use one, name it in {spelled('use')}, or as classes in {spelled('categorical')}."
    notes = (
        [Note("not-predictors", f"Left out of the predictors: {said}. {advice}")] if said else []
    )
    names = [name for name in numbers if not any(name in some for some in left_out.values())]
    theirs = set(map(plain, other.table.columns))
    shared = [name for name in names if plain(name) in theirs]
    if not shared:
        raise InputError(
            f"No layers were given, and {records.name} has no other columns of numbers to predict "
            f"from{f' (left out: {said})' if said else ''}. Name the layers after the records."
        )
    if lacking := listing(sorted(set(names) - set(shared))):
        notes.append(
            Note("columns-lacking", f"Left out, since {other.name} lacks them: {lacking}.")
        )
    return shared, notes


def _is_numbering(records: Records, name: str) -> bool:
    """Judged from all the rows, since a filter leaves gaps. A sorted file would leak through it."""
    if vocabulary.is_identifier(name):
        return True
    values = parse_numbers(records.column(name), records.table, doubted="")
    values = values[np.isfinite(values)]
    if len(values) < FEWEST_NUMBERED or np.any(values % 1):
        return False
    if vocabulary.FOLD.is_in(name):  # unlike a geologist's distance to a fold
        return bool(values.max() <= len(values))
    distinct = np.unique(values)
    steps = np.diff(values)
    if np.mean(np.abs(steps) == 1) > 0.8 and len(distinct) >= FEWEST_NUMBERED:
        return True  # even if it starts again for the absences
    if len(distinct) == len(values):
        is_shuffled = np.ptp(values) < 1.1 * len(values)
        return bool(is_shuffled or (len(values) >= FEWEST_PLACED and np.all(steps > 0)))
    are_visits = values[0] <= 1 and np.isin(steps, (0, 1)).all()  # as in 1, 1, 2, 2, 3, 3
    return bool(are_visits and len(distinct) >= FEWEST_PLACED)


def _like_coordinates(records: Records, numbers: dict[str, np.ndarray]) -> set[str]:
    """Copies of x or y, and pairs that are x and y in another system, whatever they are called."""
    axes = np.array([records.x, records.y])[:, records.used]
    copies = {
        name
        for name, values in numbers.items()
        for axis in axes
        if np.nanmax(np.abs(values - axis)) <= 0.01 * axis.std()
    }
    if axes.shape[1] < FEWEST_PLACED or not axes.std(axis=1).all():
        return copies
    step = -(-axes.shape[1] // JUDGED_ROWS)
    x, y = ((axis[::step] - axis.mean()) / axis.std() for axis in axes)
    surface = np.column_stack([np.ones(len(x)), x, y, x * x, x * y, y * y])
    along: tuple[set[str], set[str]] = set(), set()
    for name, values in numbers.items():
        rows = np.isfinite(values[::step])
        known = values[::step][rows]
        if len(known) < FEWEST_PLACED or np.ptp(known) == 0:
            continue
        known = (known - known.mean()) / known.std()
        misses = known - surface[rows] @ np.linalg.lstsq(surface[rows], known)[0]
        for names, axis in zip(along, (x, y), strict=True):
            if misses.std() < 0.005 and np.mean(known * axis[rows]) > 0.9:
                names.add(name)
    return copies | (_both(*along))


def _both(across: Collection[str], up: Collection[str]) -> set[str]:
    """One such column alone may be a smooth gradient, such as a climate's."""
    names = {*across, *up}
    return names if across and up and len(names) > 1 else set()
