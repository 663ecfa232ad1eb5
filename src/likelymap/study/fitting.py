"""Fit a model, and find out how good it is and where it applies."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from likelymap import __version__, defaults
from likelymap.applicability.estimator import Applicability
from likelymap.data.layers import Layers, open_layers
from likelymap.data.records import Records, read_records
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.mapping.engine import Progress, Workers
from likelymap.methods.registry import choose_method
from likelymap.study.model import Model
from likelymap.study.training import Training, gather_training, prepare_records
from likelymap.validation.cross_validation import CrossValidation, cross_validate
from likelymap.validation.folds import Folds, make_folds
from likelymap.validation.scores import pooled_scores
from likelymap.validation.verdict import judge

# The cells that stand for the map when folds are matched to it.
FOLD_TARGETS = 2000


def fit(
    records: Any,
    layers: Any,
    response: str | None = None,
    *,
    method: Any = defaults.METHOD,
    settings: Mapping[str, Any] | None = None,
    task: str | None = None,
    categorical: str | Iterable[str] | None = None,
    folds: str = defaults.FOLD_SCHEME,
    fold_count: int = defaults.FOLD_COUNT,
    background: int = defaults.BACKGROUND,
    seed: int = defaults.SEED,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Fit a method, validate it on held-out folds, and work out its area of applicability.

    Parameters
    ----------
    records, layers
        From :func:`read_records` and :func:`open_layers`, or anything that those take.
    response
        The column to predict. Left out, the records are presences.
    method
        A method's name, or any scikit-learn estimator, which is copied and left unfitted.
    settings
        The method's settings, by their Python names.
    task
        "presence-only", "presence-absence", "classes" or "quantity", if the response misleads.
    categorical
        Layers whose values are class codes, if they were not opened as such.
    folds, fold_count
        "knndm" makes folds that resemble the mapping task; "random" flatters clustered records.
    background
        How many background cells to draw for presences.
    seed
        The same seed gives the same model.
    threads
        All available cores by default.
    progress
        Called with a task's name, the steps done and the steps in all.
    """
    if not 0 <= seed < 1 << 32:
        raise InputError(f"The seed must be from 0 to 4,294,967,295, not {seed}.")
    workers = Workers(threads, progress)
    layers = open_layers(layers, categorical=categorical)
    records = records if isinstance(records, Records) else read_records(records)
    records, target = prepare_records(records, layers, response, task)
    name, estimator = choose_method(method, target.task, settings or {}, seed)
    layers = layers.for_method(estimator)
    given = gather_training(records, target, layers, background, seed, workers)
    # The user's own estimator sees the table as it came, and so equals a fit made by hand.
    training, rows = (
        given.in_standard_order()
        if isinstance(method, str)
        else (given, np.arange(len(given.table)))
    )
    table, observed, context = training.table, training.observed, training.context

    with threadpool_limits(1):
        targets = training.area_positions[:FOLD_TARGETS]
        dealt = make_folds(folds, fold_count, observed, context, targets, seed)
        validation = cross_validate(
            estimator, table, observed, context, dealt.of_row, seed, workers
        )
        helped = max(validation.importance.values()) > 0
        whole = table.notna().all(axis=1).to_numpy()
        area = Applicability(validation.importance if helped else None)
        area.fit(table[whole], folds=dealt.of_row[whole])

    summary = _summarise(name, training, layers, dealt, validation, area, seed)
    held_out = _held_out(training, dealt, validation.predicted).set_axis(rows).sort_index()
    presences = np.flatnonzero(observed[whole] == 1) if target.task == Task.PRESENCE_ONLY else None
    return Model(summary, validation.predictor, area, held_out.reset_index(drop=True), presences)


def _held_out(training: Training, folds: Folds, predicted: np.ndarray) -> pd.DataFrame:
    context, classes = training.context, training.response.classes
    table = pd.DataFrame(
        {"x": context.x, "y": context.y, "fold": folds.of_row + 1, "observed": training.observed}
    )
    if not classes:
        return table.assign(predicted=predicted)
    table["observed"] = pd.Categorical.from_codes(training.observed, classes)
    table["predicted"] = pd.Categorical.from_codes(predicted.argmax(axis=1), classes)
    return table.join(pd.DataFrame(predicted, columns=[f"probability {name}" for name in classes]))


def _summarise(
    method: str,
    training: Training,
    layers: Layers,
    folds: Folds,
    validation: CrossValidation,
    area: Applicability,
    seed: int,
) -> dict[str, Any]:
    response, records = training.response, training.records
    scores = pooled_scores(response.task, training.observed, validation.predicted)
    verdict = judge(response.task, training.observed, validation.predicted, folds.blocks)
    used = int(records.used.sum())
    notes = [*training.notes, *folds.notes, *getattr(validation.predictor.estimator, "notes_", ())]
    if response.task == Task.PRESENCE_ONLY:
        notes.insert(0, "With presences alone, the map is a relative score, not a probability.")
    if area.weights is None:
        notes.append("No layer helped on held-out folds, so dissimilarity weighs them all equally.")
    return {
        "task": response.task.value,
        "response": response.name,
        "classes": _class_codes(response.classes),
        "method": method,
        "layers": list(training.table.columns),
        "categorical": [name for name in training.table if name in layers.categorical],
        "records": {"read": len(records), "used": used, "dropped": records.dropped},
        "background": len(training.table) - used,
        "validation": {
            "scheme": folds.scheme,
            "folds": int(folds.of_row.max()) + 1,
            "scores": {key: None if np.isnan(score) else score for key, score in scores.items()},
            "verdict": verdict.word,
            "interval": {key: getattr(verdict, key) for key in ("score", "low", "high", "chance")},
            "median_distance": {"held_out": folds.held_out_distance, "map": folds.map_distance},
        },
        "importance": dict(sorted(validation.importance.items(), key=lambda item: -item[1])),
        "applicability": {
            "threshold": area.threshold_,
            "share_inside": float(area.applicable(training.area).mean()),
        },
        "seed": seed,
        "version": __version__,
        "notes": notes,
    }


def _class_codes(classes: list[str]) -> dict[str, int]:
    """Each class's value on the map: its own number if all have one, else 1, 2, 3."""
    numbers = [int(name) for name in classes if name.isascii() and name.isdigit() and len(name) < 8]
    codes = numbers if len(set(numbers)) == len(classes) else range(1, len(classes) + 1)
    return dict(zip(classes, codes, strict=True))
