"""Choose layers: drop near-copies, and add those that help when held out (Meyer et al. 2018)."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from likelymap.data.names import plain

# With more pairs than this, the search starts from single layers.
MOST_PAIRS = 200


def uncorrelated_layers(table: pd.DataFrame, limit: float) -> list[str]:
    """Drop layers until no two have a rank correlation above the limit.

    Of the closest pair, the one that is more like all the others goes. Class layers stay.
    """
    likeness = table.select_dtypes("number").rank().corr().abs().fillna(0)
    likeness = likeness.mask(np.eye(len(likeness), dtype=bool), 0)
    kept = list(table.columns)
    while len(likeness) > 1 and likeness.max(axis=None) > limit:
        dropped = likeness.mean()[sorted(likeness.stack().idxmax(), reverse=True)].idxmax()
        likeness = likeness.drop(index=dropped, columns=dropped)
        kept.remove(dropped)
    return kept


def select_forward(
    names: Sequence[str], loss_of: Callable[[list[str]], float]
) -> tuple[list[str], pd.DataFrame]:
    """Keep the best pair, then add the best layer for as long as the loss falls.

    Returns the layers, and every set tried. The winner's loss is optimistic: it chose the winner.
    """
    size = 2 if len(names) >= 2 and len(names) * (len(names) - 1) / 2 <= MOST_PAIRS else 1
    candidates = [list(start) for start in combinations(names, size)]
    best = candidates[0]
    least = np.inf
    tried = []
    while candidates:
        losses = list(map(loss_of, candidates))
        tried += list(zip(candidates, losses, strict=True))
        if not min(losses) < least:
            break
        best = candidates[int(np.argmin(losses))]
        least = min(losses)
        candidates = [[*best, name] for name in names if name not in best]
    return best, pd.DataFrame(tried, columns=["layers", "loss"])


def auxiliary_layers(estimator: BaseEstimator, table: pd.DataFrame) -> list[str]:
    """Those that are no predictors, such as bias maps, and so are never selected away."""
    wanted = set(map(plain, getattr(estimator, "auxiliary_layers", ())))
    return [name for name in table if plain(name) in wanted]
