"""Fit a model, and find out how good it is and where it applies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import likelymap.defaults as defaults
from likelymap.applicability.estimator import Applicability
from likelymap.data.layers import open_layers
from likelymap.data.records import Records, read_records
from likelymap.data.response import Task, read_response
from likelymap.errors import InputError, listing
from likelymap.folds.folds import Folds
from likelymap.folds.schemes import Plan
from likelymap.mapping.workers import Progress, Workers
from likelymap.methods.choice import choose_methods
from likelymap.model.matching import frame_km2, usual_ranges
from likelymap.model.model import Model, Origin
from likelymap.model.readings import describe_readings
from likelymap.report.tables import as_plain_data
from likelymap.training.from_layers import Sampling, Training, gather_training, prepare_records
from likelymap.training.from_tables import tabled_training
from likelymap.training.study_area import with_footprint
from likelymap.validation.assessment import against_noise, assess, run_noise_test
from likelymap.validation.comparison import compare_methods
from likelymap.validation.cross_validation import CrossValidation
from likelymap.validation.prediction_intervals import calibrate_intervals
from likelymap.validation.procedure import Procedure
from likelymap.validation.surrogates import Surrogates
from likelymap.validation.thresholds import check_threshold, thresholds
from likelymap.validation.tuning import Candidates, tuning_grid
from likelymap.validation.verdict import FEWEST_DRAWS
from likelymap.validation.weaknesses import weak_points
from likelymap.version import __version__


def fit(
    records: Any,
    layers: Any = None,
    response: str | None = None,
    *,
    method: Any = defaults.METHOD,
    settings: Mapping[str, Any] | None = None,
    tune: bool | Candidates = False,
    task: str | None = None,
    use: str | Iterable[str] | None = None,
    categorical: str | Iterable[str] | None = None,
    folds: str = defaults.FOLD_SCHEME,
    fold_count: int = defaults.FOLD_COUNT,
    fold_size: float | None = None,
    group: str | None = None,
    time: str | None = None,
    select: bool = False,
    max_correlation: float | None = None,
    noise_test: int = 0,
    background: int = defaults.BACKGROUND,
    target_group: Any = None,
    effort: Any = None,
    buffer: float | None = None,
    thin: float | None = None,
    threshold: str | float = defaults.THRESHOLD,
    seed: int = defaults.SEED,
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: Any = None,
) -> Model:
    """Fit a method, validate it on held-out folds, and work out its area of applicability.

    Parameters
    ----------
    records, layers
        From :func:`read_records` and :func:`open_layers`, or anything that those take. With no
        layers, the records' own columns are the predictors.
    response
        The column to predict. Left out, the records are presences.
    method
        A method's name, or any scikit-learn estimator, which is copied and left unfitted. Those
        in a list are compared on the same folds, and the first is the model.
    settings
        The method's settings, by their Python names.
    tune
        True to choose among the method's usual settings, or a list of values for each setting to
        try. The choice is repeated in every fold.
    task
        "presence-only", "presence-absence", "classes" or "quantity", if the response misleads.
    use, categorical
        The layers to keep, and those whose values are class codes, if they were not opened so.
    folds, fold_count
        "knndm" makes folds that resemble the mapping task; "random" flatters clustered records.
        See :class:`SpatialFolds` for the others. A column of the records gives your own.
    fold_size, group, time
        The size of blocks or buffers in metres, and the columns that group and time folds use.
    select, max_correlation
        Choose layers by forward selection, and drop those more alike than this. Both are repeated
        in every fold.
    noise_test
        Repeat the whole procedure on this many sets of unrelated layers.
    background
        How many background cells to draw for presences.
    target_group, effort
        Records of other species, or a raster of survey effort, for a background that is biased as
        the presences are. With no layers, ``target_group`` is the background's table.
    buffer, thin
        In metres: keep the study area this near the records, and the records this far apart.
    threshold
        For the binary map: "max-tss", "10th-percentile" or a score.
    seed
        The same seed gives the same model.
    threads
        All available cores by default.
    progress
        Called with a task's name, the steps done and the steps in all.
    scheduler
        A Dask scheduler's address, or a ``Client``, for the noise test.
    """
    if not 0 <= seed < 1 << 32 or noise_test < 0:
        raise InputError("The seed must be from 0 to 4,294,967,295, and the noise test 0 or more.")
    if max_correlation is not None and not 0 < max_correlation < 1:
        raise InputError(
            f"The greatest correlation must lie between 0 and 1, not {max_correlation}."
        )
    workers, plan = (
        Workers(threads, progress, scheduler),
        Plan.asked(folds, fold_count, fold_size, group, time),
    )
    records, threshold = _as_records(records), check_threshold(threshold)
    others = None if target_group is None else _as_records(target_group)
    sampling = Sampling(background, others, effort, thin, seed)
    if layers is None:
        if buffer is not None:
            raise InputError("--buffer cuts layers, and none were given. Leave it out.")
        records, target = read_response(records, response, task)
    else:
        layers = open_layers(layers, use=use, categorical=categorical)
        records, target = prepare_records(records, layers, response, task)
    sampling.check(target.task)
    if threshold != defaults.THRESHOLD and target.task in (Task.QUANTITY, Task.CLASSES):
        raise InputError(
            f"--threshold is for presences, and this task is {target.task}. Leave it out."
        )
    methods = list(method) if isinstance(method, list | tuple) else [method]
    chosen = choose_methods(methods, target.task, settings or {}, seed)
    grids = [tuning_grid(name, estimator, tune, settings or ()) for name, estimator in chosen]
    if layers is None:
        training = tabled_training(records, target, use, categorical, sampling, workers)
    else:
        layers = with_footprint(layers, records, buffer, workers)
        # Rivals must all learn from the same rows.
        strictest = min(
            (one for _, one in chosen), key=lambda one: getattr(one, "allows_gaps", False)
        )
        training = gather_training(records, target, layers.for_method(strictest), sampling, workers)
    # The user's own estimator sees the table as it came, and so equals a fit made by hand.
    training = training.in_standard_order() if isinstance(methods[0], str) else training
    procedures = [
        (name, Procedure(estimator, training, select, max_correlation, grid, seed, workers))
        for (name, estimator), grid in zip(chosen, grids, strict=True)
    ]
    with threadpool_limits(1):
        model = _build(procedures, procedures[0][1].folds(plan), noise_test, threshold)
    return replace(model, origin=Origin(training.records, layers))


def _as_records(source: Any) -> Records:
    return source if isinstance(source, Records) else read_records(source)


def _build(
    procedures: Sequence[tuple[str, Procedure]],
    folds: Folds,
    noise_count: int,
    threshold: str | float,
) -> Model:
    method, procedure = procedures[0]
    training = procedure.training
    context, observed = training.context, training.observed
    validation = procedure.validate(folds.splits)
    table = training.table[list(validation.importance)]
    whole = np.flatnonzero(table.notna().all(axis=1))
    area = Applicability(validation.importance if max(validation.importance.values()) > 0 else None)
    area.fit(table.iloc[whole], folds=folds.splits.followed_by(whole))
    dissimilarity = np.full(len(table), np.nan)
    dissimilarity[whole] = area.training_dissimilarity_

    summary = _describe(method, procedure, folds, validation, area)
    surrogates = Surrogates(training.layers, training.lattice, context.x, context.y)
    null = against_noise(procedure, folds, surrogates)
    by_chance = dict(zip(training.table.columns, null.importance.tolist(), strict=True))
    summary["importance_by_chance"] = {name: by_chance[name] for name in summary["importance"]}
    null_p = null.p
    if noise_count:
        summary["noise_test"] = run_noise_test(
            procedure, folds, validation.predicted, surrogates, noise_count
        )
        null_p = summary["noise_test"]["p"] if noise_count >= FEWEST_DRAWS else null_p
    summary["validation"] = assess(procedure, folds, validation.predicted, null_p)
    summary["notes"] += weak_points(training, folds, validation.predicted)
    if len(procedures) > 1:
        summary["comparison"] = compare_methods(procedures, folds, validation.predicted)
    if context.task in (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE):
        best = summary["validation"]["scores"]["threshold"]
        summary["binary"] = thresholds(threshold, best, validation.predicted, observed)
    if context.task == Task.QUANTITY:
        summary["prediction_interval"] = calibrate_intervals(
            dissimilarity, validation.predicted, observed, folds.sites, area.threshold_
        )

    held_out = _held_out(training, folds, validation.predicted, dissimilarity)
    presences = np.flatnonzero(observed[whole] == 1) if context.task == Task.PRESENCE_ONLY else None
    return Model(
        as_plain_data(summary),
        replace(validation.predictor, layers=None),
        area,
        held_out,
        presences,
    )


def _held_out(
    training: Training, folds: Folds, predicted: np.ndarray, dissimilarity: np.ndarray
) -> pd.DataFrame:
    context, classes = training.context, training.response.classes
    table = pd.DataFrame(
        {"x": context.x, "y": context.y, "fold": folds.of_row + 1, "observed": training.observed}
    )
    if classes:
        likeliest = np.where(folds.of_row < 0, -1, predicted.argmax(axis=1))
        table["observed"] = pd.Categorical.from_codes(training.observed, classes)
        table["predicted"] = pd.Categorical.from_codes(likeliest, classes)
        table = table.join(
            pd.DataFrame(predicted, columns=[f"probability {name}" for name in classes])
        )
    else:
        table["predicted"] = predicted
    table["dissimilarity"] = dissimilarity
    return table.set_axis(training.given_order).sort_index().reset_index(drop=True)


def _describe(
    method: str,
    procedure: Procedure,
    folds: Folds,
    validation: CrossValidation,
    area: Applicability,
) -> dict[str, Any]:
    training = procedure.training
    response, records, layers = training.response, training.records, list(validation.importance)
    used = int(records.used.sum())
    notes = [*training.notes, *folds.notes, *getattr(validation.predictor.estimator, "notes_", ())]
    if response.task == Task.PRESENCE_ONLY:
        notes.insert(
            0, "With presences alone, the map is a relative score, not a probability of presence."
        )
    if unused := [name for name in training.table if name not in layers]:
        notes.append(
            f"Selection left out {listing(unused)}. It was repeated in every fold, so the scores "
            "allow for it."
        )
    fitted = validation.predictor.estimator.get_params()
    if tuned := {key.removeprefix("estimator__"): fitted.get(key) for key in procedure.grid}:
        choice = listing(f"{key}={value}" for key, value in tuned.items())
        notes.append(
            f"Tuning chose {choice}. It was repeated in every fold, so the scores allow for it."
        )
    if area.weights is None:
        notes.append("No layer helped on held-out folds, so dissimilarity weighs them all equally.")
    return {
        "task": response.task.value,
        "response": response.name,
        "classes": _class_codes(response.classes),
        "method": method,
        "layers": layers,
        "categorical": [name for name in layers if name in training.layers.categorical],
        "reading": describe_readings(map(training.layers.find, layers)),
        "records": {"read": len(records), "used": used, "dropped": records.dropped},
        "background": len(training.table) - used,
        "validation": {},
        "importance": dict(sorted(validation.importance.items(), key=lambda item: -item[1])),
        "applicability": {
            "threshold": area.threshold_,
            "share_inside": area.applicable(training.area).mean(),
            "mean_distance": area.mean_distance_,
            "quantiles": area.quantiles_,
        },
        "training_area": {
            "frame_km2": frame_km2(training.layers),
            "ranges": usual_ranges(training.area[layers]),
        },
        "tuned": tuned,
        "seed": procedure.seed,
        "version": __version__,
        "notes": notes,
    }


def _class_codes(classes: list[str]) -> dict[str, int]:
    """Each class's value on the map: its own number if all have one, else 1, 2, 3."""
    numbers = [int(name) for name in classes if name.isascii() and name.isdigit() and len(name) < 8]
    codes = numbers if len(set(numbers)) == len(classes) else range(1, len(classes) + 1)
    return dict(zip(classes, codes, strict=True))
