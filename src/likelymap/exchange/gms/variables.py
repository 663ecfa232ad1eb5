"""A variable's values as bytes, and bytes as values and classes."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from likelymap.exchange.gms.lines import Numbers

EMPTY, LOWEST, HIGHEST, MASKED = 0, 1, 254, 255
STEPS = HIGHEST - LOWEST
SPECIES, CATEGORICAL, ORDERED, REAL = KINDS = ("s", "c", "o", "r")
CLASS_KINDS = (CATEGORICAL, ORDERED)
ABUNDANCE_CLASSES = 4
_PRINTF = re.compile(r"%[-+0]?\d{0,2}(\.\d{1,2})?l?[dieEfgG]")


def has_value(cells: np.ndarray) -> np.ndarray:
    return (cells != EMPTY) & (cells != MASKED)


@dataclass(frozen=True)
class Variable:
    index: int
    name: str
    least: float
    greatest: float
    kind: str
    units: str = ""
    printf: str = "%g"

    @property
    def file_name(self) -> str:
        return f"layer{self.index:02d}"

    def checked(self, numbers: Numbers, missing: float | None) -> np.ndarray:
        """The values, with NaN where they are missing."""
        values = np.where(numbers.values == missing, np.nan, numbers.values)
        least, greatest = (0, np.inf) if self.kind == SPECIES else (self.least, self.greatest)
        numbers.refuse(
            (values < least) | (values > greatest),
            f"{self.name} is outside {least:g} to {greatest:g}. Correct the value, or the "
            "Variable or Missingval line of the parameters.",
        )
        if self.kind in CLASS_KINDS:
            numbers.refuse(
                values % 1 > 0, f"{self.name} is a class, and needs whole numbers. Or use type r."
            )
        return values

    def to_bytes(self, values: np.ndarray) -> np.ndarray:
        if self.kind == SPECIES:
            steps = np.where(values > 0, STEPS, 0)
        else:  # the tolerance keeps rounding from dropping a value to the step below
            span = self._span if self._span else 1
            steps = np.floor(STEPS * (values - self.least) / span + 1e-9)
        return np.where(np.isnan(values), EMPTY, LOWEST + steps.clip(0, STEPS)).astype(np.uint8)

    def to_column(self, cells: np.ndarray) -> np.ndarray | pd.Categorical:
        """The middle of each byte's step, or the code of its class."""
        if self.kind == REAL:
            return self.least + self._span * np.minimum((cells - 0.5) / STEPS, 1)
        first = 0 if self.kind == SPECIES else int(self.least)
        return pd.Categorical(self.class_of(cells) + first, ordered=self.kind == ORDERED)

    @property
    def class_bytes(self) -> np.ndarray:
        """The byte that stands for each class. A real variable is cut into equal ranges."""
        if self.kind == SPECIES:
            return np.array([LOWEST, HIGHEST], np.uint8)
        if self.kind == REAL:
            return np.linspace(LOWEST, HIGHEST, 2 * ABUNDANCE_CLASSES + 1)[1::2].astype(np.uint8)
        return self.to_bytes(np.arange(self.least, self.greatest + 1))

    def class_of(self, cells: np.ndarray) -> np.ndarray:
        every = np.arange(MASKED + 1)
        if self.kind == REAL:
            table = (every - LOWEST) * ABUNDANCE_CLASSES // STEPS
            return table.clip(0, ABUNDANCE_CLASSES - 1)[cells]
        return np.abs(every[:, None] - self.class_bytes).argmin(axis=1)[cells]

    @property
    def class_names(self) -> list[str]:
        if self.kind == SPECIES:
            return ["absent", "present"]
        if self.kind == REAL:
            edges = np.linspace(self.least, self.greatest, ABUNDANCE_CLASSES + 1)
            return [f"{edges[at]:g} to {edges[at + 1]:g}" for at in range(ABUNDANCE_CLASSES)]
        return [str(code) for code in range(int(self.least), int(self.greatest) + 1)]

    def printed(self, value: float) -> str:
        """Only a format for one number is obeyed: any other is the user's text, not ours to run."""
        form = self.printf if _PRINTF.fullmatch(self.printf) else "%g"
        return (form % value).strip()

    @property
    def _span(self) -> float:
        return self.greatest - self.least
