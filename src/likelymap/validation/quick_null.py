"""Would unrelated layers do as well? A small model, refitted on many surrogates, soon says.

The small model is an additive ridge regression. It meets the real layers on just the same terms as
the surrogates, so its rank among them is a fair test whatever method made the map.
"""

import numpy as np

from likelymap.samples import Samples
from likelymap.validation.tasks import TASKS
from likelymap.validation.unrelated_layers import Surrogates

SURROGATES = 99
# A p between these is near enough to 0.05 for the seed to decide, so more surrogates are drawn.
CLOSE_CALL = (0.025, 0.105)
FURTHER = 200
WITH_IMPORTANCE = 19
MOST_ROWS = 3000  # with fewer, the draw of the background sways the p of a small study
MOST_CLASSES = 12
RIDGE = 0.03
KNOTS = np.array([-0.8, 0.0, 0.8], np.float32)


class SmallModel:
    def __init__(self, samples: Samples, folds: np.ndarray, classes: dict[int, np.ndarray]) -> None:
        """Rows come fold by fold. ``classes`` has each class layer's commonest codes."""
        observed = samples.observed
        self._samples = samples
        self._classes = classes
        edges = [0, *np.flatnonzero(np.diff(folds)) + 1, len(folds)]
        self._folds = list(map(slice, edges[:-1], edges[1:]))
        weights = np.ones(len(observed))
        if samples.task.has_background:
            weights /= np.bincount(observed)[observed]
        self._roots = np.sqrt(weights / weights.sum()).astype(np.float32)
        targets = np.eye(observed.max() + 1)[observed] if samples.classes else observed[:, None]
        self._mean = self._roots**2 @ targets
        self._targets = (targets - self._mean) * self._roots[:, None]

    def _features(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weighted features x rows, and each one's layer. Numeric layers get a bent line."""
        numeric = [layer for layer in range(len(cells)) if layer not in self._classes]
        values = cells[numeric]
        known = ~np.isnan(values)
        sums = np.where(known, values, 0).sum(axis=1, dtype=float)
        centres = sums / np.maximum(known.sum(axis=1), 1)
        values = np.where(known, values - centres[:, None].astype(np.float32), 0)
        scores = (values / np.maximum(values.std(axis=1, keepdims=True), 1e-20)).clip(-2.5, 2.5)
        parts = [scores, *(np.abs(scores - knot) for knot in KNOTS)]
        owners = numeric * len(parts)
        for layer, codes in self._classes.items():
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
        predicted = self._held_out(features, terms)
        size = np.sqrt(np.sum(predicted**2) * np.sum(self._targets**2))
        correlation = float(np.sum(predicted * self._targets) / size) if size > 0 else 0.0
        if shuffle is None:
            return correlation, np.empty(0)
        unweighted = features / self._roots
        changes = unweighted[:, shuffle] - unweighted
        scores = predicted / self._roots[:, None] + self._mean
        shifts = [
            self._held_out(changes[owners == layer], terms[:, owners == layer])
            for layer in range(len(cells))
        ]
        losses = np.array([self._loss(scores + shift) for shift in shifts])
        return correlation, losses - self._loss(scores)

    def _held_out(self, features: np.ndarray, terms: np.ndarray) -> np.ndarray:
        pairs = zip(self._folds, terms, strict=True)
        return np.concatenate([features[:, rows].T @ own for rows, own in pairs])

    def _loss(self, scores: np.ndarray) -> float:
        samples = self._samples
        return TASKS[samples.task].loss(
            samples.observed, scores if samples.classes else scores[:, 0]
        )


def quick_null(
    samples: Samples, folds: np.ndarray, surrogates: Surrogates, seed: int
) -> tuple[float, dict[str, float]]:
    """The real layers' p, and each one's mean importance over 19 surrogates."""
    table, observed = samples.table, samples.observed
    random = np.random.default_rng(seed)
    rows = random.permutation(len(observed))
    if samples.task.has_presences:
        rarer, commoner = sorted((rows[observed[rows] == label] for label in (1, 0)), key=len)
        rows = np.append(rarer[: MOST_ROWS // 2], commoner)
    rows = rows[:MOST_ROWS][np.argsort(folds[rows[:MOST_ROWS]], kind="stable")]
    cells = np.array([column.astype(np.float32) for _, column in table.items()])
    class_layers = np.flatnonzero(table.dtypes == "category")
    classes = {int(layer): _commonest(cells[layer]) for layer in class_layers}
    model = SmallModel(samples.take(rows), folds[rows], classes)
    shuffle = random.permutation(len(rows))
    order = [surrogates.layers.names.index(name) for name in table]

    def on_a_surrogate(shuffle: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        return model.assess(surrogates.draw(random, rows)[order], shuffle)

    real, _ = model.assess(cells[:, rows])
    nulls = [on_a_surrogate(shuffle) for _ in range(WITH_IMPORTANCE)]
    importance = np.mean([rises for _, rises in nulls], axis=0)
    nulls += [on_a_surrogate() for _ in range(SURROGATES - WITH_IMPORTANCE)]
    beaten = [True, *(score >= real for score, _ in nulls)]
    if CLOSE_CALL[0] < np.mean(beaten) < CLOSE_CALL[1]:
        beaten += [on_a_surrogate()[0] >= real for _ in range(FURTHER)]
    return float(np.mean(beaten)), dict(zip(table.columns, importance.tolist(), strict=True))


def _commonest(values: np.ndarray) -> np.ndarray:
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return codes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
