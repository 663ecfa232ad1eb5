"""A method on a training table with its folds: all that can be refitted to test it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.folds.folds import TARGETS, Folds, Rows, split_rows
from likelymap.folds.schemes import Plan
from likelymap.folds.splits import Splits
from likelymap.mapping.workers import Workers
from likelymap.methods.context import Context
from likelymap.methods.settings import without_layers
from likelymap.training.from_layers import Training
from likelymap.validation.cross_validation import CrossValidation, cross_validate, fit_rows
from likelymap.validation.selection import auxiliary_layers, helpful_layers, uncorrelated_layers
from likelymap.validation.surrogates import Surrogates
from likelymap.validation.tuning import Candidates, best_settings
from likelymap.validation.verdict import DECIDING

INNER_FOLDS = 3
BEYOND_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Procedure:
    estimator: Any
    training: Training
    select: bool
    max_correlation: float | None
    grid: Candidates  # the settings to tune
    seed: int
    workers: Workers

    def folds(self, plan: Plan) -> Folds:
        training = self.training
        rows = Rows.of(training.observed, training.context, training.area_positions[:TARGETS])
        return split_rows(plan, replace(rows, table=training.table, area=training.area), self.seed)

    def _choose(
        self, table: pd.DataFrame, observed: np.ndarray, context: Context
    ) -> tuple[Any, list[str]]:
        estimator, offered = self.estimator, set(table)
        if self.max_correlation is not None:
            kept = auxiliary_layers(estimator, table)
            kept += uncorrelated_layers(table.drop(columns=kept), self.max_correlation)
            table = table[[name for name in table if name in kept]]
            estimator = without_layers(estimator, offered - set(table))
        if self.select or self.grid:
            rows = Rows.of(observed, context, self.training.area_positions[:TARGETS])
            splits = split_rows(Plan(count=INNER_FOLDS), rows, self.seed).splits
        if self.select:
            table = table[helpful_layers(estimator, table, observed, context, splits)]
            estimator = without_layers(estimator, offered - set(table))
        if self.grid:
            estimator = best_settings(estimator, self.grid, table, observed, context, splits)
        return estimator, list(table.columns)

    @property
    def _chooser(self) -> Any:
        return self._choose if self.select or self.grid or self.max_correlation else None

    def validate(self, splits: Splits) -> CrossValidation:
        training = self.training
        parts = training.table, training.observed, training.context
        return cross_validate(
            self.estimator, *parts, splits, self.seed, self.workers, self._chooser
        )

    def held_out(self, splits: Splits, task: str) -> tuple[np.ndarray, np.ndarray]:
        """Only the observations and held-out predictions of the tested rows."""
        table, observed, context = (
            self.training.table,
            self.training.observed,
            self.training.context,
        )

        def work(fold: int) -> np.ndarray:
            predictor = fit_rows(
                self.estimator, table, observed, context, splits.train(fold), self._chooser
            )
            return predictor.scores(table.iloc[splits.tests[fold]])

        predicted = np.concatenate(list(self.workers.each(task, work, range(len(splits)))))
        return observed[np.concatenate(splits.tests)], predicted

    def most_distant_split(self) -> Splits:
        """Hold out a fifth of the records at one end of their main axis: the more remote end."""
        context, observed = self.training.context, self.training.observed
        is_record = (
            observed == 1 if context.task == Task.PRESENCE_ONLY else np.ones(len(observed), bool)
        )
        positions = context.positions - context.positions[is_record].mean(axis=0)
        along = positions @ np.linalg.eigh(positions[is_record].T @ positions[is_record])[1][:, -1]
        cuts = [np.quantile(side * along[is_record], 1 - BEYOND_SHARE) for side in (1, -1)]
        ends = [side * along >= cut for side, cut in zip((1, -1), cuts, strict=True)]
        end = max(
            ends, key=lambda rows: abs(along[rows & is_record].mean()) * np.any(is_record & ~rows)
        )
        return Splits.of_labels(np.where(end, 0, np.nan))

    def noise_scores(self, splits: Splits, surrogates: Surrogates, count: int) -> list[float]:
        """The deciding score of the whole procedure on each of so many surrogates."""
        training, measure = self.training, DECIDING[self.training.context.task][1]

        def work(random: np.random.Generator) -> float:
            table = surrogates.table(random)[training.table.columns]
            unrelated = replace(
                training, table=table, context=training.context.for_table(table, training.observed)
            )
            return measure(
                *replace(self, training=unrelated, workers=Workers(1)).held_out(splits, "")
            )

        return list(
            self.workers.spread(
                "Noise test", work, np.random.default_rng([self.seed, 1]).spawn(count)
            )
        )
