"""Would unrelated layers do as well? A small model, refitted on many surrogates, soon says.

It meets the real layers on just the same terms as the surrogates, so its rank among them is a fair
test whatever method made the map.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likelymap.samples import Samples
from likelymap.validation.small_model import SmallModel, Trial
from likelymap.validation.unrelated_layers import Surrogates

SURROGATES = 99
# A p between these is near enough to 0.05 for the seed to decide, so more surrogates are drawn.
CLOSE_CALL = (0.025, 0.105)
FURTHER = 200
WITH_IMPORTANCE = 19
MOST_ROWS = 3000  # with fewer, the draw of the background sways the p of a small study


class Null(NamedTuple):
    p: float
    score: float  # the median on surrogates
    importance: dict[str, float]  # each layer's mean on them


def quick_null(
    samples: Samples,
    folds: np.ndarray,
    surrogates: Surrogates,
    seed: int,
    fixed: Sequence[str] = (),
) -> Null:
    """The ``fixed`` layers stay in place, so that the others are tested on what they add."""
    observed = samples.observed
    random = np.random.default_rng(seed)
    rows = random.permutation(len(observed))
    if samples.task.has_presences:
        rarer, commoner = sorted((rows[observed[rows] == label] for label in (1, 0)), key=len)
        rows = np.append(rarer[: MOST_ROWS // 2], commoner)
    rows = rows[:MOST_ROWS][np.argsort(folds[rows[:MOST_ROWS]], kind="stable")]
    taken = samples.take(rows)
    model = SmallModel(taken, folds[rows])
    shuffle = random.permutation(len(rows))
    order = [surrogates.layers.names.index(name) for name in taken.table]
    cells = np.array([column.astype(np.float32) for _, column in taken.table.items()])
    is_fixed = taken.table.columns.isin(fixed)[:, None]

    def on_a_surrogate(shuffle: np.ndarray | None = None) -> Trial:
        return model.assess(
            np.where(is_fixed, cells, surrogates.draw(random, rows)[order]), shuffle
        )

    def p_among(nulls: list[Trial]) -> float:
        return float(np.mean([True, *(null.correlation >= real.correlation for null in nulls)]))

    real = model.assess(cells)
    nulls = [on_a_surrogate(shuffle) for _ in range(WITH_IMPORTANCE)]
    importance = np.mean([null.importance for null in nulls], axis=0).tolist()
    nulls += [on_a_surrogate() for _ in range(SURROGATES - WITH_IMPORTANCE)]
    if CLOSE_CALL[0] < p_among(nulls) < CLOSE_CALL[1]:
        nulls += [on_a_surrogate() for _ in range(FURTHER)]
    score = float(np.median([null.score for null in nulls]))
    return Null(p_among(nulls), score, dict(zip(taken.table, importance, strict=True)))
