"""Measures of agreement between simulated and observed change.

Class maps are float32 arrays, with NaN for no data in the same cells of each.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from likelymap.kernels.nearby import count_nearest
from likelymap.validation.scores import roc_curve

# A cell's outcome is its position here.
OUTCOMES = ("correct_rejections", "hits", "misses", "wrong_hits", "false_alarms")
# The widest window reaches this many cells each way.
REACH = 10
# The distance, in cells, at which exponential decay has halved a match.
HALF_DISTANCE = 2


def outcomes(before: np.ndarray, observed: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    """Each cell's position in OUTCOMES, or NaN."""
    did, said = observed != before, simulated != before
    cases = [np.isnan(before), did & (simulated == observed), did & ~said, did, said]
    return np.select(cases, list(np.array([np.nan, 1, 2, 3, 4], np.float32)), np.float32(0))


def figure_of_merit(counts: Mapping[str, float]) -> float | None:
    """Hits as a share of all change, observed or simulated; None if there is none."""
    union = sum(counts[name] for name in OUTCOMES[1:])
    return counts["hits"] / union if union else None


def count_transitions(before: np.ndarray, after: np.ndarray) -> pd.Series:
    """Cells by (from, to), with those that stayed."""
    known = ~np.isnan(before)
    return pd.DataFrame({"from": before[known], "to": after[known]}, dtype=int).value_counts()


def fuzzy_similarity(
    before: np.ndarray, observed: np.ndarray, simulated: np.ndarray
) -> pd.DataFrame:
    """Reciprocal similarity of the changes: ``window`` (cells wide), ``exponential, constant``.

    Each is the smaller of the two directions' means. A direction with no change scores 1.
    """
    first, second = (np.where(each != before, each, np.nan) for each in (observed, simulated))
    means = []
    for pair in ((first, second), (second, first)):
        counts = count_nearest(*pair, REACH)
        distances = np.sqrt(np.arange(counts.shape[1] - 1))
        scores = np.column_stack([2 ** (-distances / HALF_DISTANCE), np.ones_like(distances)])
        changed = counts[0].sum()
        means.append(counts[:, :-1] @ scores / changed if changed else np.ones((REACH + 1, 2)))
    table = pd.DataFrame(np.minimum(*means), columns=["exponential", "constant"])
    table.insert(0, "window", 2 * np.arange(REACH + 1) + 1)
    return table


@dataclass(frozen=True, eq=False)
class Toc:
    """The total operating characteristic: at each falling threshold, cells flagged and hits."""

    table: pd.DataFrame  # threshold, flagged, hits; the curve starts from (0, 0), which has no row
    auc: float


def toc(changed: np.ndarray, scores: np.ndarray) -> Toc:
    """Cells with equal scores enter together. Some cells must have changed, and some not."""
    cuts, false_alarms, hits = roc_curve(changed, scores)
    events = np.count_nonzero(changed)
    flagged = hits * events + false_alarms * (len(changed) - events)
    table = pd.DataFrame({"flagged": flagged, "hits": hits * events}).round().astype(int)
    table.insert(0, "threshold", cuts)
    return Toc(table[1:], float(np.trapezoid(hits, false_alarms)))
