"""All that depends on the task: its scores, its loss, and its wording."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from likelymap.data.response import Task
from likelymap.validation import scores
from likelymap.validation.held_out import HeldOut

Measure = Callable[[np.ndarray, np.ndarray], float]  # of the observed and the predicted


@dataclass(frozen=True, kw_only=True)
class TaskRules:
    scores: Callable[[HeldOut], dict[str, float]]
    deciding: Literal["auc", "kappa", "r2"]  # the score that the verdict rests on
    measure: Measure  # that score alone
    chance: float
    confidence: float = 0.975  # the one-sided level of the lead over chance that skill needs
    loss: Measure  # what importance, selection and tuning go by
    error: Literal["rmse", "rate"] | None  # what a map of the expected error shows
    # Wording, in which {response}, {records}, {background} and {classes} are filled in.
    subject: str
    band: str
    modelled: str
    loss_rose: str
    others: str = ""  # what the rows of 0 are

    def deciding_score(self, held_out: HeldOut) -> float:
        return self.measure(held_out.observed, held_out.predicted)


TASKS = {
    Task.PRESENCE_ONLY: TaskRules(
        scores=scores.background_scores,
        deciding="auc",
        measure=scores.auc,
        chance=0.5,
        loss=scores.ranking_loss,
        error=None,
        subject="Relative score for presence",
        band="relative score",
        modelled="relative suitability from {records} presence records and {background} "
        "background points",
        loss_rose="lowered the AUC",
        others="background",
    ),
    Task.PRESENCE_ABSENCE: TaskRules(
        scores=scores.absence_scores,
        deciding="auc",
        measure=scores.auc,
        chance=0.5,
        loss=scores.ranking_loss,
        error="rate",
        subject="Probability of presence ({response})",
        band="probability of presence",
        modelled="the probability of presence ({response}) from {records} records of presence or "
        "absence",
        loss_rose="lowered the AUC",
        others="absences",
    ),
    Task.CLASSES: TaskRules(
        scores=scores.class_scores,
        deciding="kappa",
        measure=scores.kappa,
        chance=0.0,
        loss=scores.brier,
        error="rate",
        subject="Likeliest class of {response}",
        band="{response}",
        modelled="{classes} classes of {response} from {records} records",
        loss_rose="raised the Brier score",
    ),
    Task.QUANTITY: TaskRules(
        scores=scores.quantity_scores,
        deciding="r2",
        measure=scores.r2,
        chance=0.0,
        # About one standard error. It is enough, since a useless map's R² lies well below 0.
        confidence=0.84,
        loss=scores.squared_error,
        error="rmse",
        subject="Predicted {response}",
        band="{response}",
        modelled="{response} from {records} records",
        loss_rose="raised the mean squared error",
    ),
}


def misses(
    task: Task, observed: np.ndarray, predicted: np.ndarray, threshold: float = 0.5
) -> np.ndarray:
    """Each row's error: its size for a quantity, and otherwise 1 for the wrong answer."""
    if task == Task.CLASSES:
        return (predicted != observed).astype(float)
    if task == Task.QUANTITY:
        return np.abs(predicted - observed)
    return np.where(np.isnan(predicted), np.nan, (predicted >= threshold) != observed)
