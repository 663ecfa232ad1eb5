"""The parameters file: the grid, the variables and the sampling flags."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from likelymap.errors import InputError, listing
from likelymap.exchange.gms.lines import Input, Line
from likelymap.exchange.gms.variables import CLASS_KINDS, KINDS, STEPS, Variable

FILE_NAMES = ("parameters", "paramete")
MOST_CELLS = 25_000_000
MOST_RESAMPLES = 1_000_000
LAST_VARIABLE = 99
# In cells. Extents are typed with few decimals, and rarely divide exactly.
TOLERANCE = 0.01
# For each keyword: what follows it, and the fewest and most words that makes.
FORMS = {
    "Columns": ("first last step", 3, 3),
    "Rows": ("first last step", 3, 3),
    "Variable": ("number name min max type units format", 5, 7),
    "Variables": ("1,2,5", 1, math.inf),
    "Datadir": ("folder", 1, math.inf),
    "Missingval": ("value", 1, 1),
    "Resamples": ("count", 1, 1),
    "Replaceflag": ("0 or 1", 1, 1),
    "Propflag": ("0 or 1", 1, 1),
}


@dataclass(frozen=True)
class Axis:
    first: float
    step: float  # negative where coordinates fall along the axis
    count: int

    @property
    def last(self) -> float:
        return self.first + self.step * self.count

    def cells(self, coordinates: np.ndarray) -> np.ndarray:
        """Each coordinate's cell, or -1 outside. The far edge belongs to the last cell."""
        along = np.round((coordinates - self.first) / self.step, 6)
        is_inside = (along >= 0) & (along <= self.count)
        return np.where(is_inside, np.minimum(along, self.count - 1), -1).astype(int)

    def centres(self, cells: np.ndarray) -> np.ndarray:
        return self.first + (cells + 0.5) * self.step


def check_size(columns: float, rows: float, line: Line) -> None:
    if columns * rows > MOST_CELLS:
        raise line.fault(
            f"the grid is past the limit of {MOST_CELLS:,} cells. "
            "Use larger cells, or likelymap run, which has no limit."
        )


@dataclass
class Parameters:
    folder: Path | None
    columns: Axis
    rows: Axis
    variables: dict[int, Variable] = field(default_factory=dict)
    chosen: list[int] = field(default_factory=list)
    missing: float | None = None
    resamples: int = 2500
    replace: bool = True
    proportional: bool = False

    @property
    def size(self) -> int:
        return self.columns.count * self.rows.count

    @property
    def predictors(self) -> list[Variable]:
        indexes = sorted(set(self.chosen if self.chosen else self.variables) - {0})
        if not indexes:
            raise InputError("The parameters name no predictor. Add a line for Variable 1.")
        return [self.variables[index] for index in indexes]

    def variable(self, index: int) -> Variable:
        if index not in self.variables:
            raise InputError(f"The parameters have no line for Variable {index}. Add one.")
        return self.variables[index]


def read_parameters(folder: Path | None = None) -> Parameters:
    """The data directory's parameters, added to or overridden by the working directory's."""
    entries = _entries(Path())
    folder = data_folder(folder)
    if folder is not None:
        entries = _entries(folder) | entries
    for keyword in ("Columns", "Rows"):
        if keyword not in entries:
            where = f", here or in {folder}," if folder else " here"
            raise InputError(
                f"No file called parameters{where} has a {keyword} line. Add one, or name the "
                "data directory with -data."
            )
    found = Parameters(folder, _axis(entries["Columns"]), _axis(entries["Rows"]))
    check_size(found.columns.count, found.rows.count, entries["Rows"])

    for key in sorted(key for key in entries if key.startswith("Variable ")):
        variable = _variable(entries[key])
        if any(variable.name == other.name for other in found.variables.values()):
            raise entries[key].fault(f"two variables are called {variable.name}. Rename one.")
        found.variables[variable.index] = variable
    if line := entries.get("Variables"):
        words = line.text.replace(",", " ").split()[1:]
        found.chosen = [line.whole(word, 0, LAST_VARIABLE) for word in words]
        if unknown := sorted(set(found.chosen) - set(found.variables)):
            raise line.fault(f"there is no Variable {listing(unknown)}. Add it, or drop it here.")
    if line := entries.get("Missingval"):
        found.missing = line.value(line.words[1])
    if line := entries.get("Resamples"):
        found.resamples = line.whole(line.words[1], 2, MOST_RESAMPLES)
    if line := entries.get("Replaceflag"):
        found.replace = bool(line.whole(line.words[1], 0, 1))
    if line := entries.get("Propflag"):
        found.proportional = bool(line.whole(line.words[1], 0, 1))
    return found


def data_folder(given: Path | None) -> Path | None:
    """The one that was given, or else the one that the working directory's parameters name."""
    if given is not None:
        if not given.is_dir():
            raise InputError(f"There is no folder {given}. Correct -data.")
        return given
    line = _entries(Path()).get("Datadir")
    if line is None:
        return None
    folder = Path(line.text.split(maxsplit=1)[1].strip('"'))
    if not folder.is_dir():
        raise line.fault(f"there is no folder {folder}. Correct Datadir.")
    return folder


def _entries(folder: Path) -> dict[str, Line]:
    """The last line for each keyword and each variable."""
    entries: dict[str, Line] = {}
    for path in filter(Path.is_file, (folder / name for name in FILE_NAMES)):
        for line in Input.of(path).lines():
            key = line.words[0].capitalize()
            rest = line.words[1:]
            if key not in FORMS:
                raise line.fault(f"'{line.words[0][:30]}' is not one of {listing(FORMS)}.")
            form, fewest, most = FORMS[key]
            if not fewest <= len(rest) <= most:
                raise line.fault(f"write this line as: {key} {form}")
            if key == "Variable":
                key += f" {line.whole(rest[0], 0, LAST_VARIABLE):02d}"
                if key in entries and entries[key].source == line.source:
                    raise line.fault(f"Variable {rest[0]} is given twice. Renumber one.")
            entries[key] = line
    return entries


def _axis(line: Line) -> Axis:
    first, last, step = map(line.value, line.words[1:])
    count = abs((last - first) / step) + TOLERANCE if step else 0
    if count < 1:
        raise line.fault("this makes no cells. Give the two edges, and then the size of a cell.")
    check_size(count, 1, line)
    return Axis(first, math.copysign(step, last - first), int(count))


def _variable(line: Line) -> Variable:
    _, index, name, low, high, kind, *printing = line.words
    least, greatest = line.value(low), line.value(high)
    kind = kind.lower()
    if kind not in KINDS:
        raise line.fault(f"the type '{kind[:30]}' is not one of {listing(KINDS)}.")
    if not -1e15 < least <= greatest < 1e15:
        raise line.fault("min must come before max, and both must lie between -1e15 and 1e15.")
    if kind in CLASS_KINDS and (least % 1 or greatest % 1 or greatest - least > STEPS):
        raise line.fault(f"classes need whole numbers at most {STEPS} apart. Renumber them.")
    return Variable(int(line.value(index)), name, least, greatest, kind, *printing)
