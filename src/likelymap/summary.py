"""What summary.json holds, as the manual lists it. Importing this costs next to nothing."""

import copy
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import msgspec

from likelymap.notes import Note
from likelymap.version import __version__

# A model file may have been edited, so these types say all that its figures can be.
LARGEST = 1e150  # its square is still a float
MOST_STEPS = 10_000
Whole = Annotated[int, msgspec.Meta(ge=-(1 << 53), le=1 << 53)]
Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 53)]
Number = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]
Size = Annotated[float, msgspec.Meta(ge=0, le=LARGEST)]
Positive = Annotated[float, msgspec.Meta(ge=1 / LARGEST, le=LARGEST)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1 + 1e-6)]  # a sum of shares may be rounded up
Figure = Number | None  # None where it is undefined
Figures = dict[str, Figure]
Range = Annotated[list[Figure], msgspec.Meta(min_length=2, max_length=2)]
Legend = list[tuple[Whole, str]]
VerdictWord = Literal["skill", "unproven", "no skill"]
LayersVerdict = Literal["proven", "unproven"]
ThresholdRule = Literal["max-tss", "10th-percentile", "given"]


class Repeat(TypedDict):
    command: str | None  # None if some input was never a file
    settings: dict[str, Any]
    versions: dict[str, str]
    sha256: dict[str, str]
    results_crc32: NotRequired[dict[str, str]]  # of the files, once they are written


class Notes(TypedDict):
    notes: list[str]
    note_codes: list[str]
    version: str


class BaseSummary(Notes):
    """What every workflow's summary has."""

    repeat: NotRequired[Repeat]


class RecordCounts(TypedDict):
    read: Count
    used: Count
    dropped: dict[str, Count]
    dropped_codes: dict[str, str]


class Reading(TypedDict, total=False):
    classes: Legend
    were_words: bool  # in a table, so that their codes mean nothing
    nodata: list[float]
    overruled: list[float]
    direction: Literal["itself", "northness", "eastness"]  # what is read of one
    is_in_radians: bool
    has_sea: bool


class Probes(TypedDict):
    """The layers' values at a few random cells."""

    crs: str | None
    x: list[Number]
    y: list[Number]
    values: dict[str, list[Figure]]


class TrainingArea(TypedDict):
    frame_km2: Positive
    ranges: dict[str, Range]
    probes: NotRequired[Probes]  # format 1 lacks them, and so do models of a table's columns


class LayersSummary(BaseSummary):
    """What it takes to find a model's layers among others, and read them alike."""

    method: str
    layers: Annotated[list[str], msgspec.Meta(min_length=1)]
    categorical: list[str]
    reading: dict[str, Reading]
    training_area: TrainingArea
    seed: Count


class DecidingInterval(TypedDict):
    score: Literal["auc", "kappa", "r2"]
    low: Figure
    high: Figure
    chance: Share


class VerdictSummary(TypedDict):
    scheme: str
    scores: Figures
    verdict: VerdictWord  # does the map beat chance here?
    layers_verdict: LayersVerdict  # do the layers beat unrelated ones?
    interval: DecidingInterval
    null_p: Share
    null_score: NotRequired[Figure]  # the median of unrelated layers; format 1 lacks it
    strict_score: NotRequired[Figure]  # on strict folds, if that is less


class ValidationSummary(VerdictSummary):
    folds: Count
    intervals: dict[str, Range]
    random_folds: Figures
    beyond_range: Figures
    distances: dict[str, list[Size]]
    residual_correlogram: dict[str, list[Number]]


class AreaSummary(TypedDict):
    threshold: Figure
    share_inside: Share | None
    mean_distance: Figure
    quantiles: Figures


class Binary(TypedDict):
    rule: ThresholdRule
    threshold: Number
    thresholds: Figures
    omission: Share
    flagged: Share
    # The scores whose areas are the ends of the interval; format 1 lacks them.
    interval_cuts: NotRequired[Range]
    km2: NotRequired[Figure]
    km2_interval: NotRequired[Range]


class PredictionInterval(TypedDict):
    cover: Share
    base: Size
    slope: Size
    rise: Number
    start: Number
    most: Size
    is_never_negative: bool


class Rival(TypedDict):
    method: str
    scores: Figures
    interval: Range
    difference: Figure
    difference_interval: Range


class NoiseTest(TypedDict):
    p: Share
    score: Literal["auc", "kappa", "r2"]
    null: list[Figure]


class Summary(LayersSummary):
    """Of a model, and of the maps or points that were made with it."""

    task: str
    response: str | None
    classes: dict[str, Whole]
    is_relative: bool  # a score for presence that is no probability
    records: RecordCounts
    background: Count
    validation: ValidationSummary
    importance: dict[str, Number]
    importance_by_chance: Figures
    applicability: AreaSummary
    tuned: dict[str, Any]
    binary: NotRequired[Binary]
    prediction_interval: NotRequired[PredictionInterval]
    comparison: NotRequired[list[Rival]]
    noise_test: NotRequired[NoiseTest]
    demo: NotRequired[Figures]
    cells: NotRequired[Count]
    points: NotRequired[RecordCounts]
    range_change_km2: NotRequired[dict[str, float]]
    resumed: NotRequired[bool]


class TransitionValidation(TypedDict):
    """As ``VerdictSummary``. It has only the first four if too few cells changed to validate."""

    scheme: str
    scores: Figures
    verdict: VerdictWord
    layers_verdict: LayersVerdict
    interval: NotRequired[DecidingInterval]
    null_p: NotRequired[Share]
    null_score: NotRequired[Figure]
    strict_score: NotRequired[Figure]


TransitionSummary = TypedDict(
    "TransitionSummary",
    {
        "from": Whole,
        "to": Whole,
        "cells": Count,
        "changed": Count,
        "rate": Share,
        "validation": TransitionValidation,
        "importance": dict[str, Number],
    },
)


class ChangeArea(TypedDict):
    thresholds: Figures
    share_inside: Share


class ChangeSummary(LayersSummary):
    """Of a land-change model."""

    task: str
    before: str
    after: str
    land_classes: Legend
    steps: Annotated[int, msgspec.Meta(ge=1, le=MOST_STEPS)]
    non_events: str
    transitions: Annotated[list[TransitionSummary], msgspec.Meta(min_length=1)]
    validation: TransitionValidation
    applicability: NotRequired[ChangeArea]


def with_notes(notes: Iterable[Note]) -> Notes:
    """The keys that every summary ends with. A note that comes twice is kept once."""
    codes = {str(note): note.code for note in notes}
    return {"notes": list(codes), "note_codes": list(codes.values()), "version": __version__}


def add_notes[Noted: Notes](summary: Noted, notes: Iterable[Note]) -> Noted:
    merged = with_notes([*notes_of(summary), *notes])
    result = copy.copy(summary)
    result["notes"] = merged["notes"]
    result["note_codes"] = merged["note_codes"]
    return result


def notes_of(summary: Notes) -> list[Note]:
    return [Note(*pair) for pair in zip(summary["note_codes"], summary["notes"], strict=True)]


def checked[Checked](data: object, kind: type[Checked], name: str) -> Checked:
    """Plain data as that type. Raises ValueError, naming the part that does not fit."""
    try:
        json.dumps(data, allow_nan=False)
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        place = name + place.rstrip("`")
        if missing := re.search(r"missing required field `(.+)`", problem):
            raise ValueError(f"it lacks {place}.{missing[1]}") from None
        raise ValueError(f"{place}: {problem}") from None
