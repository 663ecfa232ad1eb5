"""What a fit found: its summary, and its table of held-out predictions."""

import numpy as np
import pandas as pd

from likelymap.applicability.area_maps import AreaMaps
from likelymap.applicability.estimator import Applicability
from likelymap.data.records import Records
from likelymap.data.response import Task
from likelymap.errors import listing
from likelymap.model.readings import describe_readings
from likelymap.model.units import frame_km2, keep_probes, usual_ranges
from likelymap.notes import Note
from likelymap.options import FitOptions
from likelymap.report.exports import as_plain_data
from likelymap.summary import Rival, Summary, with_notes
from likelymap.training.from_records import record_counts
from likelymap.validation.assessment import assess
from likelymap.validation.binary import describe_binary
from likelymap.validation.prediction_intervals import calibrate_intervals
from likelymap.validation.tuning import INNER
from likelymap.validation.validation import Validation
from likelymap.validation.weaknesses import weaknesses

RELATIVE = Note(
    "relative-score",
    "With presences alone, the map is a relative score, not a probability of presence.",
)
CHOSEN_SCALE = Note(
    "relative-score",
    "As this method was set, the map is a relative score, not a probability of presence.",
)
UNWEIGHTED = Note(
    "unweighted", "No layer helped on held-out folds, so dissimilarity weighs them all equally."
)
ALLOWED_FOR = "It was repeated in every fold, so the scores allow for it."


def summarise(
    validation: Validation,
    records: Records,
    options: FitOptions,
    area: Applicability,
    dissimilarity: np.ndarray,
    comparison: list[Rival] | None,
) -> Summary:
    samples = validation.samples
    used = validation.predictor.layers
    layers = samples.study_area.layers
    cells = samples.study_area.sample.table
    fitted = validation.predictor.estimator.get_params()
    tuned = {key.removeprefix(INNER): fitted.get(key) for key in validation.procedure.candidates}
    importance = validation.ranked_importance
    notes = _notes(validation, records, tuned)
    if area.weights is None:
        notes.append(UNWEIGHTED)
    summary: Summary = {
        "task": samples.task.value,
        "response": samples.response,
        "classes": _class_codes(samples.classes),
        "is_relative": validation.predictor.is_relative,
        "method": validation.procedure.name,
        "layers": used,
        "categorical": [name for name in used if name in layers.categorical],
        "reading": describe_readings(map(layers.find, used)),
        "records": record_counts(records),
        "background": int(np.sum(~samples.is_record)),
        "validation": assess(validation),
        "importance": importance,
        "importance_by_chance": {
            name: validation.importance_by_chance[name] for name in importance
        },
        "applicability": AreaMaps(area).summary(area.applicable(cells).mean()),
        "training_area": {"frame_km2": frame_km2(layers), "ranges": usual_ranges(cells[used])},
        "tuned": tuned,
        "seed": options.seed,
        **with_notes(notes + weaknesses(validation)),
    }
    if layers.recipe:  # a table's columns have no ground of their own
        summary["training_area"]["probes"] = keep_probes(
            cells[used], samples.study_area.sample.places
        )
    if validation.noise_test:
        summary["noise_test"] = validation.noise_test
    if comparison:
        summary["comparison"] = comparison
    if samples.task.has_presences:
        summary["binary"] = describe_binary(validation, options.threshold)
    if samples.task == Task.QUANTITY:
        predicted = validation.predicted
        sites = validation.folds.sites
        summary["prediction_interval"] = calibrate_intervals(
            dissimilarity, predicted, samples.observed, sites, area.threshold_
        )
    return as_plain_data(summary)


def _notes(validation: Validation, records: Records, tuned: dict[str, object]) -> list[Note]:
    samples, predictor = validation.samples, validation.predictor
    notes = []
    if predictor.is_relative:
        notes.append(RELATIVE if samples.task.has_background else CHOSEN_SCALE)
    notes += [*records.notes, *validation.folds.notes]
    # The user's own estimator may give plain text.
    for note in getattr(predictor.estimator, "notes_", ()):
        notes.append(note if isinstance(note, Note) else Note("method", note))
    if unused := listing(name for name in samples.table if name not in predictor.layers):
        notes.append(Note("selection", f"Selection left out {unused}. {ALLOWED_FOR}"))
    if choice := listing(f"{key}={value}" for key, value in tuned.items()):
        notes.append(Note("tuning", f"Tuning chose {choice}. {ALLOWED_FOR}"))
    if predictor.earth is not None:
        text = "This method needs the records' places, so its model file holds them."
        notes.append(Note("places-in-file", text))
    return notes


def _class_codes(classes: tuple[str, ...]) -> dict[str, int]:
    """Each class's value on the map: its own number if all have one, else 1, 2, 3."""
    numbers = [int(name) for name in classes if name.isascii() and name.isdigit() and len(name) < 8]
    codes = numbers if len(set(numbers)) == len(classes) else range(1, len(classes) + 1)
    return dict(zip(classes, codes, strict=True))


def held_out_table(validation: Validation, dissimilarity: np.ndarray) -> pd.DataFrame:
    samples = validation.samples
    predicted = validation.predicted
    folds = validation.folds.of_row
    table = pd.DataFrame({"x": samples.places.x, "y": samples.places.y, "fold": folds + 1})
    if classes := list(samples.classes):
        likeliest = np.where(folds < 0, -1, predicted.argmax(axis=1))
        table["observed"] = pd.Categorical.from_codes(samples.observed, classes)
        table["predicted"] = pd.Categorical.from_codes(likeliest, classes)
        table[[f"probability {name}" for name in classes]] = predicted
    else:
        table["observed"] = samples.observed
        table["predicted"] = predicted
    return table.assign(dissimilarity=dissimilarity)
