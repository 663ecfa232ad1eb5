"""Fit a model, and find out how good it is and where it applies."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from likelymap.applicability.estimator import Applicability
from likelymap.data.earth import ground_distances
from likelymap.data.layers import Layers
from likelymap.data.opening import LayersLike, open_layers
from likelymap.data.record_files import RecordsLike, as_records
from likelymap.data.records import Records
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.folds.folds import make_folds
from likelymap.mapping.workers import Progress, Scheduler, Workers
from likelymap.methods.choice import choose_methods
from likelymap.methods.schema import Schema
from likelymap.methods.unused_settings import refuse_unused_settings, settings_made_with
from likelymap.model.findings import held_out_table, summarise
from likelymap.model.model import Model, Origin
from likelymap.options import FitOptions, SamplingOptions, from_keywords, refuse_unused
from likelymap.recipes import as_plain_setting
from likelymap.samples import Samples
from likelymap.spelling import spelling_as
from likelymap.training.assembly import in_standard_order
from likelymap.training.from_layers import prepare_records, samples_from_layers
from likelymap.training.from_tables import samples_from_table
from likelymap.training.outline import with_footprint
from likelymap.validation.comparison import compare_methods
from likelymap.validation.procedure import Procedure
from likelymap.validation.thresholds import check_threshold
from likelymap.validation.tuning import tuning_candidates
from likelymap.validation.validation import Validation, validate


def fit(
    records: RecordsLike,
    layers: LayersLike | None = None,
    response: str | None = None,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: Scheduler = None,
    **options: Any,
) -> Model:
    """Fit a method, validate it on held-out folds, and work out its area of applicability.

    Parameters
    ----------
    records : Records, or what :func:`read_records` takes
        What was observed, and where.
    layers : Layers, or what :func:`open_layers` takes, optional
        Left out, the records' own columns are the predictors.
    response : str, optional
        The column to predict. Left out, the records are presences.
    threads : int, optional
        All available cores by default.
    progress : callable, optional
        Called with a task's name, the steps done and the steps in all.
    scheduler : str or distributed.Client, optional
        A Dask cluster, for the noise test.
    **options : dict
        Any of those below.

    Returns
    -------
    Model

    Other Parameters
    ----------------
    task : str, optional
        "presence-only", "presence-absence", "classes" or "quantity", if the response misleads.
    use, categorical : str or list of str, optional
        The layers to keep, and those whose values are class codes, if they were not opened so.
    background : int, default=10000
        How many background cells to draw for presences.
    target_group : Records, or what :func:`read_records` takes, optional
        Other species' records, for a background that is biased as the presences are. With no
        layers, it is the background's table.
    effort : Layers, or what :func:`open_layers` takes, optional
        Survey effort, to the same end.
    buffer, thin : float, optional
        In metres: keep the study area this near the records, and the records this far apart.
    folds : str, default="knndm"
        Folds that resemble the mapping task; "random" flatters clustered records. See
        :class:`SpatialFolds` for the others. A column of the records gives your own.
    fold_count : int, default=5
        How many folds.
    fold_size : float, optional
        Of blocks or buffers, in metres.
    group, time : str, optional
        The columns that group and time folds use.
    method : str, estimator or list, default="auto"
        A method's name, or any scikit-learn estimator, which is copied and left unfitted. Those
        in a list are compared on the same folds, and the first is the model.
    settings : dict, optional
        The method's settings, by their Python names.
    tune : bool or dict, default=False
        True to choose among the method's usual settings, or a list of values for each setting to
        try. Like the next two, it is repeated in every fold.
    select : bool, default=False
        Choose layers by forward selection.
    max_correlation : float, optional
        Drop layers that are more alike than this.
    noise_test : int, default=0
        Repeat the whole procedure on this many sets of unrelated layers.
    threshold : str or float, default="max-tss"
        For the binary map: also "10th-percentile", or a score.
    seed : int, default=0
        The same seed gives the same model.

    References
    ----------
    Linnenbrink et al. (2024) for the folds, Meyer and Pebesma (2021) for the area of
    applicability, and Meyer et al. (2018) for forward selection.

    Examples
    --------
    >>> lm.fit("samples.csv", "layers", "zinc", categorical="rock", settings={"n_estimators": 20})
    Model(forest, quantity: skill)
    """
    chosen = from_keywords(FitOptions, options | {"response": response})
    if scheduler is not None and not chosen.noise_test:
        refuse_unused(["scheduler"], "for the noise test and for maps, and there are neither")
    return fit_model(records, layers, chosen, Workers(threads, progress, scheduler))


@spelling_as(renamed={"use": "use", "categorical": "categorical"})
def fit_model(
    given: RecordsLike, layers: LayersLike | None, options: FitOptions, workers: Workers
) -> Model:
    records = as_records(given)
    columns = options.columns
    threshold = check_threshold(options.threshold)
    opened = None
    if layers is not None:
        opened = open_layers(layers, use=columns.use, categorical=columns.categorical)
    records, response = prepare_records(records, opened, options, workers)
    _refuse_unused_options(options, response.task, opened)
    procedure, *rivals = _procedures(options, response.task, workers)
    # Rivals must all learn from the same rows and columns.
    estimators = [one.estimator for one in (procedure, *rivals)]
    keeps_directions = all(getattr(one, "takes_directions", False) for one in estimators)
    if opened is None:
        records, samples = samples_from_table(records, response, options, workers, keeps_directions)
    else:
        strictest = min(estimators, key=lambda one: getattr(one, "allows_gaps", False))
        cut = opened.judged(workers).for_method(strictest)
        if not keeps_directions:
            cut = cut.with_components()
        cut = with_footprint(cut, records, options.sampling.buffer, workers)
        records, samples = samples_from_layers(records, response, cut, options, workers)
    _refuse_unused_on(samples, options, [procedure, *rivals])
    options = replace(options, threshold=threshold)
    # The user's own estimator sees the table as it came, and so equals a fit made by hand.
    given_order = np.arange(len(samples))
    if isinstance(options.learning.methods[0], str):
        samples, given_order = in_standard_order(samples)
    kept = _as_kept(options, records, samples, [one.name for one in (procedure, *rivals)])

    with threadpool_limits(1):
        folds = make_folds(samples, options.folding, options.seed)
        validation = validate(procedure, samples, folds, options.noise_test, options.threshold)
        is_surveyed = opened is not None and not options.sampling.is_random
        area, complete = _applicability(validation, is_surveyed)
        dissimilarity = np.full(len(samples), np.nan)
        dissimilarity[complete] = area.training_dissimilarity_
        comparison = compare_methods(validation, rivals, options.threshold) if rivals else None
        summary = summarise(validation, records, options, area, dissimilarity, comparison)
    held_out = held_out_table(validation, dissimilarity).set_axis(given_order)
    predictor = validation.predictor
    return Model(
        summary,
        kept,
        predictor,
        area,
        held_out.sort_index().reset_index(drop=True),
        np.flatnonzero(samples.is_record[complete]) if samples.task.has_background else None,
        samples.places.take(complete) if predictor.earth else None,
        samples.study_area.layers.footprint,
        Origin(records, opened),
    )


def _refuse_unused_options(options: FitOptions, task: Task, layers: Layers | None) -> None:
    sampling = options.sampling
    if layers is None:
        sampling.refuse(["buffer", "effort"], "for layers, and none were given")
    if not task.has_background:
        reason = f"for presences alone, and this task is {task}"
        sampling.refuse(["background", "target_group", "effort"], reason)
    if not task.has_presences:
        options.refuse(["threshold"], f"for presences, and this task is {task}")


def _refuse_unused_on(samples: Samples, options: FitOptions, procedures: list[Procedure]) -> None:
    """Those that only the rows and their layers show to be of no use."""
    sampling, learning = options.sampling, options.learning
    count = np.count_nonzero(~samples.is_record)
    # Fewer than were asked for, and than the usual limit would have left, must be all there are.
    if sampling.target_group is not None and count < min(
        sampling.background, SamplingOptions.background
    ):
        reason = f"of no use beside a target group, which brings its own {count:,} places"
        sampling.refuse(["background"], reason, "ask for fewer than that")
    schema = Schema.of(samples.table)
    if len(schema.names) == 1:
        learning.refuse(["select", "max_correlation"], "for choosing layers, and there is only one")
    rivals = [(one.estimator, one.candidates) for one in procedures]
    settings = settings_made_with(learning.methods) | (learning.settings or {})
    refuse_unused_settings(rivals, settings, schema, samples.task)


def _procedures(options: FitOptions, task: Task, workers: Workers) -> list[Procedure]:
    learning, seed = options.learning, options.seed
    return [
        Procedure(name, method, seed, workers, learning, tuning_candidates(name, method, learning))
        for name, method in choose_methods(learning.methods, task, learning.settings or {}, seed)
    ]


def _as_kept(
    options: FitOptions, records: Records, samples: Samples, methods: list[str]
) -> FitOptions:
    """As plain data with no paths, which is the same however the options were spelt."""
    sampling, table = options.sampling, samples.table
    kept = as_plain_setting(options)
    kept["columns"] = {
        "response": samples.response,
        "task": samples.task.value,
        "use": list(table),
        "categorical": list(table.select_dtypes("category")),
    }
    for name in ("target_group", "effort"):
        kept["sampling"][name] = None if getattr(sampling, name) is None else True
    for name in ("group", "time"):
        if kept["folding"][name] is not None:
            kept["folding"][name] = str(kept["folding"][name])  # a DataFrame may number its columns
    kept["learning"] |= {
        "method": methods,
        "settings": kept["learning"]["settings"] or None,
        "tune": kept["learning"]["tune"] or False,
        "select": kept["learning"]["select"] or False,
    }
    kept["noise_test"] = int(options.noise_test)
    kept["where"] = records.recipe.get("where", [])
    try:
        return msgspec.convert(kept, FitOptions, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"An option is of the wrong kind: {error}.") from None


def _applicability(validation: Validation, is_surveyed: bool) -> tuple[Applicability, np.ndarray]:
    """It is fitted on the rows that have every layer, which come back too.

    Background counts only near the records, unless it ``is_surveyed``: where nobody looked, a lack
    of presences has tested nothing.
    """
    samples, importance = validation.samples, validation.fits.importance
    table: pd.DataFrame = samples.table[list(importance)]
    counts = table.notna().all(axis=1).to_numpy()
    if samples.task.has_background and not is_surveyed:
        counts = counts & _is_within(samples, validation.folds.reach)
    complete = np.flatnonzero(counts)
    area = Applicability(importance if max(importance.values()) > 0 else None)
    area.fit(table.iloc[complete], folds=validation.folds.splits.followed_by(complete))
    return area, complete


def _is_within(samples: Samples, reach: float) -> np.ndarray:
    places = samples.places
    to_record, _ = KDTree(places.positions[samples.is_record]).query(places.positions)
    return ground_distances(places.earth, to_record) <= reach
