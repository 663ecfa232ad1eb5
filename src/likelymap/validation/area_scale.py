"""A model's scores over the study area, by which the scores of different fits can be compared.

With presences alone, each fit has a scale of its own. Folds hold very unequal shares of the
background, so pooled raw scores would mostly tell which fold a row is in.
"""

from dataclasses import dataclass

import numpy as np

from likelymap.methods.predictor import Predictor
from likelymap.samples import Samples

MOST_CELLS = 5000
# Many folds share this many cells between them, down to the least for one.
CELLS_IN_ALL, FEWEST_CELLS = 50_000, 500


@dataclass(frozen=True, eq=False)
class AreaScale:
    scores: np.ndarray  # of random cells, rising

    @classmethod
    def of(cls, predictor: Predictor, samples: Samples, fold_count: int) -> AreaScale:
        count = np.clip(CELLS_IN_ALL // fold_count, FEWEST_CELLS, MOST_CELLS)
        return cls(np.sort(predictor.scores(samples.study_area.sample.take(slice(count)))))

    def ranks(self, scores: np.ndarray) -> np.ndarray:
        """The share of the area that scores less, with ties counting half."""
        below = np.searchsorted(self.scores, scores, "left")
        up_to = np.searchsorted(self.scores, scores, "right")
        return np.where(np.isfinite(scores), (below + up_to) / (2 * len(self.scores)), np.nan)

    def scores_at(self, ranks: np.ndarray) -> np.ndarray:
        own = (np.arange(len(self.scores)) + 0.5) / len(self.scores)
        return np.interp(ranks, own, self.scores)

    def share_from(self, threshold: float) -> float:
        return float(np.mean(self.scores >= threshold))
