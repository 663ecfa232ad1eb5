"""Would unrelated layers do as well? A small model, refitted on many surrogates, can say in a
blink.

The small model is an additive ridge regression. It meets the real layers on just the same terms as
the surrogates, so its rank among them is a fair test whatever method made the map.
"""

from dataclasses import dataclass

import numpy as np

from likelymap.data.response import Task
from likelymap.validation.scores import loss
from likelymap.validation.surrogates import Surrogates

SURROGATES = 99
# A p between these is near enough to 0.05 for the seed to decide, so more surrogates are drawn.
CLOSE_CALL, FURTHER = (0.025, 0.105), 200
WITH_IMPORTANCE = 19
MOST_ROWS = 3000  # with fewer, the draw of the background sways the p of a small study
MOST_CLASSES = 12
RIDGE = 0.03
KNOTS = np.array([-0.8, 0.0, 0.8], np.float32)


@dataclass(frozen=True)
class QuickNull:
    p: float
    importance: np.ndarray  # per layer, its mean over 19 surrogates


class SmallModel:
    def __init__(
        self, task: Task, observed: np.ndarray, folds: np.ndarray, classes: list[np.ndarray | None]
    ) -> None:
        """Rows come fold by fold. ``classes`` has a class layer's commonest codes."""
        self._task, self._observed, self._classes = task, observed, classes
        edges = [0, *np.flatnonzero(np.diff(folds)) + 1, len(folds)]
        self._folds = list(map(slice, edges[:-1], edges[1:]))
        weights = (
            1 / np.bincount(observed)[observed]
            if task == Task.PRESENCE_ONLY
            else np.ones(len(observed))
        )
        self._roots = np.sqrt(weights / weights.sum()).astype(np.float32)
        targets = (
            np.eye(observed.max() + 1)[observed]
            if task == Task.CLASSES
            else observed[:, None] * 1.0
        )
        self._mean = self._roots**2 @ targets
        self._targets = (targets - self._mean) * self._roots[:, None]

    def _features(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weighted features x rows, and each one's layer. Numeric layers get a bent line."""
        numeric = [layer for layer, codes in enumerate(self._classes) if codes is None]
        values = cells[numeric]
        known = ~np.isnan(values)
        centres = np.where(known, values, 0).sum(axis=1, dtype=float) / np.maximum(
            known.sum(axis=1), 1
        )
        values = np.where(known, values - centres[:, None].astype(np.float32), 0)
        scores = (values / np.maximum(values.std(axis=1, keepdims=True), 1e-20)).clip(-2.5, 2.5)
        parts, owners = (
            [scores, *(np.abs(scores - knot) for knot in KNOTS)],
            numeric * (1 + len(KNOTS)),
        )
        for layer, codes in enumerate(self._classes):
            if codes is not None:
                parts.append(cells[layer] == codes[:, None])
                owners += [layer] * len(codes)
        features = np.concatenate(parts, dtype=np.float32)
        return (features - (features @ self._roots**2)[:, None]) * self._roots, np.array(owners)

    def assess(
        self, cells: np.ndarray, shuffle: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        """The correlation of held-out predictions with the response, and on request importances."""
        features, owners = self._features(cells)
        grams = np.array([features[:, rows] @ features[:, rows].T for rows in self._folds], float)
        sums = np.array([features[:, rows] @ self._targets[rows] for rows in self._folds])
        systems = grams.sum(axis=0) - grams + RIDGE * np.eye(len(features))
        terms = np.linalg.solve(systems, sums.sum(axis=0) - sums)
        predicted = np.concatenate(
            [features[:, rows].T @ part for rows, part in zip(self._folds, terms, strict=True)]
        )
        size = np.sqrt(np.sum(predicted**2) * np.sum(self._targets**2))
        correlation = float(np.sum(predicted * self._targets) / size) if size > 0 else 0.0
        if shuffle is None:
            return correlation, np.empty(0)
        plain = features / self._roots
        changes, scores = plain[:, shuffle] - plain, predicted / self._roots[:, None] + self._mean
        losses = []
        for layer in (-1, *range(len(cells))):
            own = changes[owners == layer]
            shift = np.concatenate(
                [
                    own[:, rows].T @ part[owners == layer]
                    for rows, part in zip(self._folds, terms, strict=True)
                ]
            )
            shuffled = scores + shift
            losses.append(
                loss(
                    self._task,
                    self._observed,
                    shuffled if self._task == Task.CLASSES else shuffled[:, 0],
                )
            )
        return correlation, np.array(losses[1:]) - losses[0]


def quick_null(
    task: Task,
    cells: np.ndarray,
    is_class: list[bool],
    observed: np.ndarray,
    folds: np.ndarray,
    surrogates: Surrogates,
    order: list[int],
    seed: int,
) -> QuickNull:
    """``cells`` is the real layers x rows, and ``order`` picks those layers from a surrogate."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(observed))
    if task in (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE):
        rarer, commoner = sorted((rows[observed[rows] == label] for label in (1, 0)), key=len)
        rows = np.append(rarer[: MOST_ROWS // 2], commoner)
    rows = rows[:MOST_ROWS][np.argsort(folds[rows[:MOST_ROWS]], kind="stable")]
    classes = [
        _commonest(values) if flag else None for values, flag in zip(cells, is_class, strict=True)
    ]
    model, shuffle = (
        SmallModel(task, observed[rows], folds[rows], classes),
        random.permutation(len(rows)),
    )
    real, _ = model.assess(cells[:, rows])
    nulls = [
        model.assess(
            surrogates.draw(random, rows)[order], shuffle if number < WITH_IMPORTANCE else None
        )
        for number in range(SURROGATES)
    ]
    beaten = [True, *(score >= real for score, _ in nulls)]
    if CLOSE_CALL[0] < np.mean(beaten) < CLOSE_CALL[1]:
        beaten += [
            model.assess(surrogates.draw(random, rows)[order])[0] >= real for _ in range(FURTHER)
        ]
    p = float(np.mean(beaten))
    return QuickNull(p, np.mean([rises for _, rises in nulls[:WITH_IMPORTANCE]], axis=0))


def _commonest(values: np.ndarray) -> np.ndarray:
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return codes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
