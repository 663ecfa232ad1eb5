"""The rows that some folds tested, with all that scores are worked out from."""

from dataclasses import dataclass, replace

import numpy as np

from likelymap.folds.folds import Folds
from likelymap.samples import Samples
from likelymap.validation.thresholds import choose_threshold, thresholds_without


@dataclass(frozen=True, eq=False)
class HeldOut:
    observed: np.ndarray
    predicted: np.ndarray
    blocks: np.ndarray  # each row's neighbourhood
    is_spatial: bool
    threshold: float  # for presences, and otherwise NaN
    fair_thresholds: np.ndarray  # each row's, chosen without its own fold

    @classmethod
    def of(
        cls, samples: Samples, folds: Folds, predicted: np.ndarray, wanted: str | float
    ) -> HeldOut:
        """``predicted`` has a row for each sample, and ``wanted`` is a threshold or its rule."""
        fold_of = folds.of_row
        tested = fold_of >= 0
        observed, predicted = samples.observed[tested], predicted[tested]
        blocks = folds.blocks[tested]
        threshold = np.nan
        fair = np.full(len(observed), np.nan)
        if samples.task.has_presences:
            threshold = choose_threshold(wanted, observed, predicted)
            if np.isnan(threshold):  # the folds test one kind of row alone
                threshold = float(np.median(predicted))
            groups = fold_of[tested] if len(folds.splits) > 1 else blocks
            fair = thresholds_without(groups, wanted, observed, predicted)
            fair[np.isnan(fair)] = threshold
        return cls(observed, predicted, blocks, not folds.is_random, threshold, fair)

    def take(self, rows: np.ndarray) -> HeldOut:
        return replace(
            self,
            observed=self.observed[rows],
            predicted=self.predicted[rows],
            blocks=self.blocks[rows],
            fair_thresholds=self.fair_thresholds[rows],
        )

    def share_flagged(self, label: int) -> float:
        """Of the presences or of the rest, each by a threshold that it had no part in."""
        is_flagged = (self.predicted >= self.fair_thresholds)[self.observed == label]
        return float(is_flagged.mean()) if len(is_flagged) else np.nan
