"""How well a transition is predicted in places that were held out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from likelymap.change.census import Domain, Pair
from likelymap.change.model import Transition, log_odds
from likelymap.data.layers import Layers
from likelymap.data.response import Task
from likelymap.mapping.workers import Workers
from likelymap.methods.context import Context, StudyArea
from likelymap.methods.predictor import Predictor
from likelymap.methods.weights.weights_of_evidence import WeightsOfEvidence
from likelymap.training.from_layers import FEWEST_SITES
from likelymap.validation.cross_validation import cross_validate
from likelymap.validation.scores import pooled_scores
from likelymap.validation.verdict import judge

TASK = Task.PRESENCE_ABSENCE
LEAST_SIDE = 5
# The others depend on how common the event is, which the sample does not show.
SCORES = ("auc", "tss")


@dataclass(frozen=True, eq=False)
class Tested:
    transition: Transition
    logits: np.ndarray  # for the domain's rows; held out where the method could memorise them
    validation: dict[str, Any]
    importance: dict[str, float]


def block_folds(
    x: np.ndarray, y: np.ndarray, observed: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's block and fold. Blocks hold about equal numbers of events.

    Changed cells come in patches and the sample is dense, so kNNDM would choose random folds,
    which test a patch on its own other half.
    """
    side = max(LEAST_SIDE, count)

    def strips(values: np.ndarray, is_event: np.ndarray) -> np.ndarray:
        guides = values[is_event] if is_event.any() else values
        return np.searchsorted(np.quantile(guides, np.arange(1, side) / side), values)

    columns, rows = strips(x, observed == 1), np.zeros(len(x), int)
    for column in np.unique(columns):
        mine = columns == column
        rows[mine] = strips(y[mine], observed[mine] == 1)
    return columns * side + rows, (columns + 2 * rows) % count


def validate(
    pair: Pair,
    method: Any,
    domain: Domain,
    layers: Layers,
    workers: Workers,
    *,
    non_events: str,
    is_given: bool,
    fold_count: int,
    seed: int,
) -> Tested:
    """Weights of evidence come fitted on every cell; any other method is fitted here."""
    rows = domain.training_rows(pair, non_events)
    table = domain.table.iloc[rows].reset_index(drop=True)
    observed = (domain.ends[rows] == pair[1]).astype(int)
    x, y = layers.grid.centres(domain.cells[rows])
    attributes, area = pd.DataFrame(index=table.index), StudyArea(layers, workers)
    context = Context(
        TASK, x, y, attributes, layers.earth, np.ones(len(x), int), table[:0], area, is_whole=False
    )
    blocks, folds = block_folds(x, y, observed, fold_count)
    is_fitted = method is None or isinstance(method, WeightsOfEvidence)
    can_test = np.bincount(observed, minlength=2).min() >= FEWEST_SITES and np.ptp(folds) > 0
    held_out = None
    if can_test and not is_given:
        held_out = cross_validate(method, table, observed, context, folds, seed, workers)
    if not is_fitted:
        fitted = (
            held_out.predictor if held_out else Predictor.fit(method, table, observed, context, 2)
        )
        method = fitted.estimator
    transition = Transition(*pair, method)
    logits = transition.logits(domain.table)
    if held_out and not is_fitted:
        logits[rows] = log_odds(held_out.predicted)
    validation: dict[str, Any] = {"scheme": "none", "scores": {"auc": None}, "verdict": "unproven"}
    if can_test:
        predicted = held_out.predicted if held_out else expit(logits[rows])
        scores, verdict = (
            pooled_scores(TASK, observed, predicted),
            judge(TASK, observed, predicted, blocks),
        )
        validation = {
            "scheme": "spatial blocks" if held_out else "not held out",
            "scores": {key: scores[key] for key in SCORES},
            "verdict": verdict.word,
            "interval": {key: getattr(verdict, key) for key in ("score", "low", "high", "chance")},
        }
    return Tested(transition, logits, validation, held_out.importance if held_out else {})
