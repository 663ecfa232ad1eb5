"""Each transition as samples, validated as any other map of presence and absence is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from likelymap.change.census import Domain, Pair
from likelymap.change.change_model import Transition, log_odds
from likelymap.data.cells import Cells, Places
from likelymap.data.response import Task
from likelymap.folds.folds import Folds
from likelymap.folds.splits import Splits
from likelymap.mapping.study_area import StudyArea
from likelymap.methods.weights.weights_of_evidence import WeightsOfEvidence
from likelymap.samples import Samples, Targets
from likelymap.summary import TransitionSummary, TransitionValidation
from likelymap.training.assembly import FEWEST_SITES
from likelymap.validation.procedure import Procedure
from likelymap.validation.validation import validate

TASK = Task.PRESENCE_ABSENCE
LEAST_SIDE = 5
# The others depend on how common the event is, which the sample does not show.
SCORES = ("auc", "tss")


@dataclass(frozen=True, eq=False)
class Tested:
    transition: Transition
    logits: np.ndarray  # for the domain's rows; held out where the method could memorise them
    summary: TransitionSummary


def block_folds(places: Places, observed: np.ndarray, count: int) -> Folds:
    """Blocks that hold about equal numbers of events, dealt into folds.

    Changed cells come in patches and the sample is dense, so kNNDM would choose random folds,
    which test a patch on its own other half.
    """
    side = max(LEAST_SIDE, count)

    def strips(values: np.ndarray, is_event: np.ndarray) -> np.ndarray:
        guides = values[is_event] if is_event.any() else values
        return np.searchsorted(np.quantile(guides, np.arange(1, side) / side), values)

    columns = strips(places.x, observed == 1)
    rows = np.zeros(len(columns), int)
    for column in np.unique(columns):
        mine = columns == column
        rows[mine] = strips(places.y[mine], observed[mine] == 1)
    splits = Splits.of_labels((columns + 2 * rows) % count)
    blocks = columns * side + rows
    return Folds("spatial blocks", splits, np.arange(len(rows)), blocks, suits_null=True)


def transition_samples(domain: Domain, rows: np.ndarray, end: int, area: StudyArea) -> Samples:
    table = domain.table.iloc[rows].reset_index(drop=True)
    return Samples(
        places=Places.of_cells(domain.cells[rows], area.layers.earth),
        sites=domain.cells[rows],
        table=table,
        attributes=pd.DataFrame(index=table.index),
        weights=np.ones(len(rows), int),
        task=TASK,
        observed=(domain.ends[rows] == end).astype(int),
        targets=Targets.of(area),
        area=area,
        is_whole=False,
    )


def fit_transition(
    pair: Pair,
    procedure: Procedure | None,
    domain: Domain,
    area: StudyArea,
    non_events: str,
    fold_count: int,
) -> Tested:
    """Weights of evidence come fitted on every cell; any other method is fitted here.

    There is no procedure if no cells are left to tell the changed ones from.
    """
    rows = domain.training_rows(pair, non_events)
    samples = transition_samples(domain, rows, pair[1], area)
    folds = block_folds(samples.places, samples.observed, fold_count)
    fewest = np.bincount(samples.observed, minlength=2).min()
    validation = None
    if procedure and fewest >= FEWEST_SITES and len(folds.splits) > 1:
        validation = validate(procedure, samples, folds)

    estimator: BaseEstimator | None = procedure.estimator if procedure else None
    learns_here = not isinstance(estimator, WeightsOfEvidence | None)
    transition = Transition(*pair, estimator)
    if procedure and learns_here:
        predictor = validation.predictor if validation else procedure.fit(samples)
        transition = Transition(*pair, predictor.estimator, earth=predictor.earth)
    places = Places.of_cells(domain.cells, area.layers.earth)
    logits = transition.logits(Cells.at(domain.table, places))
    if validation and learns_here:
        logits[rows] = log_odds(validation.predicted)

    found: TransitionValidation = {
        "scheme": "none",
        "scores": {"auc": None},
        "verdict": "unproven",
        "layers_verdict": "unproven",
    }
    importance = {}
    if validation:
        scores = validation.summary["scores"]
        found = {**validation.summary, "scores": {name: scores[name] for name in SCORES}}
        if validation.procedure.is_given:
            found["scheme"] = "not held out"
        else:
            importance = validation.ranked_importance
    cells = round(domain.units.sum())
    changed = domain.count(domain.ends == pair[1])
    summary: TransitionSummary = {
        "from": pair[0],
        "to": pair[1],
        "cells": cells,
        "changed": changed,
        "rate": changed / cells,
        "validation": found,
        "importance": importance,
    }
    return Tested(transition, logits, summary)
