"""What studies of autocorrelation share, in time or in space: the variable, and the findings."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from likelymap.autocorrelation.effective_sizes import CorrelationTest
from likelymap.data.detection_limits import parse_measurements
from likelymap.data.names import find_name
from likelymap.data.nodata import codes_in_column
from likelymap.data.numbers import is_blank, parse_numbers
from likelymap.errors import InputError, listing
from likelymap.exhibits import Exhibit
from likelymap.mapping.workers import Workers
from likelymap.notes import Note
from likelymap.options import SEED, Options
from likelymap.report.atlas import Atlas
from likelymap.report.page import Page
from likelymap.report.wording import number
from likelymap.results.provenance import Command
from likelymap.results.results import Results
from likelymap.spelling import spelled
from likelymap.summary import BaseSummary, Figure, Figures, RecordCounts, with_notes

FEWEST_VALUES = 10
Span = TypedDict("Span", {"from": str, "to": str}, total=False)


class Statistics(Span, total=False):
    variable: str
    count: int
    effective_size: Figure
    correlation: dict[str, str | float]
    lag_one: float  # from here on, of a series
    ar: dict[str, object]
    memory: dict[str, object]
    effective_size_range: list[float]
    chance_correlation: float
    long_memory: Figures
    experiment: dict[str, object]
    records: RecordCounts  # from here on, in space
    neighbours: str
    moran: Figures
    geary: Figures
    clusters: dict[str, int]
    distance_unit: str
    variogram: dict[str, object]


class StudySummary(Statistics, BaseSummary):
    finding: str
    seed: int


@dataclass(frozen=True)
class StudyOptions(Options):
    column: str | None = None
    versus: str | None = None
    log: bool = False
    surrogates: int = 0
    seed: int = SEED

    def __post_init__(self) -> None:
        if not self.surrogates:
            self.refuse(["kind"], "for surrogates", f"say how many with {spelled('surrogates')}")


@dataclass
class Findings:
    """Each part of a study adds to these."""

    summary: Statistics
    notes: list[Note]
    sentences: list[str] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    atlas: Atlas | None = None
    files: dict[str, Callable[[Path], None]] = field(default_factory=dict)

    def results(self, command: Command, seed: int, workers: Workers) -> Results[StudySummary]:
        lead = " ".join(self.sentences)
        title = f"Autocorrelation of {self.summary['variable']}"
        return Results(
            command=command,
            findings={"finding": lead, **self.summary, "seed": seed, **with_notes(self.notes)},
            page=lambda summary, views: Page(title, lead, self.atlas, self.exhibits),
            workers=workers,
            tables={name: table for part in self.exhibits for name, table in part.files.items()},
            files=self.files,
        )


def choose_columns(
    table: pd.DataFrame, place: str, options: StudyOptions, taken: Collection[str]
) -> list[str]:
    """The variable, then any second one. Unnamed, it is the only numeric column not ``taken``."""
    column, versus = options.column, options.versus
    others = [] if versus is None else [find_name(versus, table.columns, "column", place)]
    if column is None:
        numeric = [
            str(name)
            for name, cells in table.items()
            if name not in [*taken, *others] and np.isfinite(parse_numbers(cells, table)).any()
        ]
        if not numeric:
            raise InputError(f"{place} has no column of values to study. Check that it is numeric.")
        if len(numeric) > 1:
            raise InputError(
                f"Choose a column of {place} with {spelled('column')}, from: {listing(numeric)}."
            )
        column = numeric[0]
    column = find_name(column, table.columns, "column", place)
    if column in others:
        raise InputError(f"{spelled('versus')} names {column} again. Choose another column.")
    return [column, *others]


def column_numbers(table: pd.DataFrame, names: list[str], notes: list[Note]) -> pd.DataFrame:
    """With NaN for blanks and for codes that mean no data. Any other text is refused."""
    columns = {}
    for name in names:
        cells = table[name]
        numbers, limit_notes = parse_measurements(cells, table, np.ones(len(cells), bool))
        notes += limit_notes
        unread = cells[np.isnan(numbers) & ~is_blank(cells)]
        if len(unread):
            raise InputError(
                f"Row {unread.index[0]} has '{unread.iloc[0]}' for {name}, which is not a number. "
                "Correct it, or leave it empty."
            )
        for code in codes_in_column(numbers):
            notes.append(Note("guessed-nodata", f"{code:g} in {name} was taken to mean no data."))
            numbers = np.where(numbers == code, np.nan, numbers)
        known = numbers[~np.isnan(numbers)]
        if len(known) > 1 and np.ptp(known) == 0:
            raise InputError(f"{name} is constant ({known[0]:g}). Choose a column that varies.")
        columns[name] = numbers
    return pd.DataFrame(columns, table.index)


def logged(values: pd.DataFrame) -> pd.DataFrame:
    """With the first column as its natural logarithm."""
    first = values.columns[0]
    if count := int((values[first] <= 0).sum()):
        raise InputError(f"{count:,} values of {first} are 0 or less. Leave out {spelled('log')}.")
    return values.assign(**{first: np.log(values[first])}).rename(columns={first: f"log {first}"})


def add_correlation(findings: Findings, values: pd.DataFrame, test: CorrelationTest) -> None:
    """Dutilleul's test of two columns."""
    second = values.columns[1]
    figures = {key: getattr(test, key) for key in ("r", "effective_size", "f", "p", "naive_p")}
    findings.summary["correlation"] = {"versus": second, **figures}
    findings.sentences.append(
        f"Its correlation with {second} is {test.r:.2f}, which autocorrelation alone "
        f"{'does not' if test.p < 0.05 else 'could'} explain ({p_text(test.p)})."
    )
    shown = {
        "test": ["Dutilleul's", "ordinary"],
        "r": test.r,
        "sample size": [test.effective_size, len(values)],
        "p": [test.p, test.naive_p],
    }
    text = (
        "Two smooth variables often correlate by chance. For their correlation, these "
        f"{len(values):,} pairs of values are worth {number(test.effective_size)} independent ones."
    )
    findings.exhibits.append(Exhibit(f"Correlation with {second}", text, pd.DataFrame(shown)))


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def add_surrogates(findings: Findings, text: str, labels: pd.DataFrame, draws: np.ndarray) -> None:
    """``draws`` is surrogates x values. Each becomes a column, after those of the labels."""
    drawn = pd.DataFrame(draws.T, columns=[f"surrogate_{n + 1}" for n in range(len(draws))])
    table = pd.concat([labels, drawn], axis=1)
    findings.exhibits.append(Exhibit("Surrogates", text, files={"surrogates": table}))
