"""Text from a file or a pipe, as words and numbers that remember their line."""

import io
import math
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from likelymap.decoding import decode, is_binary
from likelymap.errors import InputError

GAPS = {"na", "nan"}


@dataclass(frozen=True)
class Line:
    source: str
    number: int
    text: str

    @property
    def words(self) -> list[str]:
        return self.text.split()

    def fault(self, problem: str) -> InputError:
        return InputError(f"{self.source}, line {self.number}: {problem}")

    def value(self, word: str, may_be_gap: bool = False) -> float:
        if may_be_gap and word.lower() in GAPS:
            return math.nan
        try:
            value = float(word.replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not abs(value) < 1e300 or "_" in word:
            raise self.fault(
                f"'{word[:30]}' is not a number. Write numbers with decimal points and spaces "
                "between them, and start any heading with #."
            )
        return value

    def whole(self, word: str, least: int, most: int) -> int:
        value = self.value(word)
        if not (value.is_integer() and least <= value <= most):
            raise self.fault(f"'{word[:30]}' must be a whole number from {least} to {most:,}.")
        return int(value)


@dataclass(frozen=True)
class Input:
    name: str
    content: bytes

    @classmethod
    def of(cls, path: Path, advice: str = "Check its name.") -> Input:
        if not path.is_file():
            raise InputError(f"There is no file {path}. {advice}")
        return cls(str(path), path.read_bytes())

    def lines(self) -> Iterator[Line]:
        """The lines that are neither blank nor comments."""
        return (line for line in self._all_lines() if not line.text.startswith("#"))

    def comments(self) -> Iterator[Line]:
        return (line for line in self._all_lines() if line.text.startswith("#"))

    def _all_lines(self) -> Iterator[Line]:
        text = decode(self.content, self.name)
        if is_binary(text):
            raise InputError(f"{self.name} is not text. Save it as UTF-8.")
        for number, raw in enumerate(io.StringIO(text), 1):
            # DOS editors end a file with Ctrl-Z.
            line = raw.strip().strip("\x1a")
            if line:
                yield Line(self.name, number, line)


@dataclass(frozen=True, eq=False)
class Numbers:
    source: str
    values: np.ndarray  # a row per line, or one run of them all
    lines: np.ndarray  # the line of each item along the first axis

    @classmethod
    def run(cls, source: str, lines: Iterable[Line]) -> Numbers:
        values, numbers = array("d"), array("i")
        for line in lines:
            row = [line.value(word, may_be_gap=True) for word in line.words]
            values.extend(row)
            numbers.extend([line.number] * len(row))
        return cls(source, np.array(values), np.array(numbers))

    @classmethod
    def table(cls, source: Input) -> Numbers:
        run = cls.run(source.name, source.lines())
        if not len(run.values):
            raise InputError(f"{source.name} holds no rows. Check the step that made it.")
        lines, widths = np.unique(run.lines, return_counts=True)
        usual = np.bincount(widths).argmax() if len(widths) > 2 else widths[0]
        problem = f"the row is not {usual} numbers long, as others are. Mend it."
        cls(source.name, widths, lines).refuse(widths != usual, problem)
        return cls(source.name, run.values.reshape(-1, usual), lines)

    def column(self, index: int) -> Numbers:
        return Numbers(self.source, self.values[:, index], self.lines)

    def refuse(self, is_faulty: np.ndarray | bool, problem: str) -> None:
        """Name the first line that has the problem, if any does."""
        if np.any(is_faulty):
            raise Line(self.source, self.lines[np.argmax(is_faulty)], "").fault(problem)
