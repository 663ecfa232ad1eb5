"""Maxent's features. There are thousands, so they are summed by structure, never tabulated."""

from dataclasses import dataclass

import numpy as np

from likelymap.kernels.terms import CLASS, HINGE, LINEAR, PRODUCT, THRESHOLD

KNOTS = np.linspace(0, 1, 50).astype(np.float32)
MOST_PRODUCT_LAYERS = 60
# Against the number of presences. Linear, quadratic and product features share the richest's row.
PENALTIES: dict[str, tuple[list[float], list[float]]] = {
    "l": ([0, 10, 30, 100], [1, 1, 0.2, 0.05]),
    "q": ([0, 10, 17, 30, 100], [1.3, 0.8, 0.5, 0.25, 0.05]),
    "p": ([0, 10, 17, 30, 100], [2.6, 1.6, 0.9, 0.55, 0.05]),
    "h": ([0, 1], [0.5, 0.5]),
    "t": ([0, 100], [2, 1]),
    "c": ([0, 10, 17], [0.65, 0.5, 0.25]),
}


def usual_features(presences: int) -> str:
    for fewer_than, letters in ((10, "l"), (15, "lq"), (80, "lqh")):
        if presences < fewer_than:
            return letters
    return "lqph"


@dataclass(frozen=True, eq=False)
class Features:
    """On numeric layers scaled from 0 to 1, and class layers' positions."""

    letters: str
    terms: np.ndarray  # kind, layer, second layer
    knots: np.ndarray
    slopes: np.ndarray

    @classmethod
    def of(cls, letters: str, numeric: list[int], class_counts: dict[int, int]) -> Features:
        rows: list[tuple[float, ...]] = []
        for index, layer in enumerate(numeric):
            if "l" in letters:
                rows.append((LINEAR, layer, 0, 0, 1))
            if "q" in letters:
                rows.append((PRODUCT, layer, layer, 0, 1))
            if "p" in letters:
                partners = numeric[index + 1 : MOST_PRODUCT_LAYERS]
                rows += [(PRODUCT, layer, other, 0, 1) for other in partners]
            if "h" in letters:
                rows += [(HINGE, layer, 0, knot, 1 / (1 - knot)) for knot in KNOTS[:-1].tolist()]
                rows += [(HINGE, layer, 0, knot, -1 / knot) for knot in KNOTS[1:].tolist()]
            if "t" in letters:
                rows += [(THRESHOLD, layer, 0, knot, 1) for knot in KNOTS[1:-1].tolist()]
        for layer, count in class_counts.items():
            rows += [(CLASS, layer, 0, position, 1) for position in range(count)]
        table = np.array(rows).reshape(-1, 5)
        knots, slopes = table[:, 3:].T.astype(np.float32)
        return cls(letters, table[:, :3].astype(np.int32), knots, slopes)

    def columns(self, scaled: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Some features x rows."""
        table = np.empty((len(chosen), scaled.shape[1]), np.float32)
        for row, feature in zip(table, chosen, strict=True):
            kind, layer, other = self.terms[feature]
            knot = self.knots[feature]
            values = scaled[layer]
            if kind == HINGE:
                np.maximum((values - knot) * self.slopes[feature], 0, out=row)
            elif kind in (THRESHOLD, CLASS):
                row[:] = values >= knot if kind == THRESHOLD else values == knot
            else:
                row[:] = values * scaled[other] if kind == PRODUCT else values
        return table

    def penalties(self, presences: Moments, multiplier: float) -> np.ndarray:
        count = presences.count
        kinds = self.terms[:, 0]
        weights = np.full(count, 1 / count)
        means = presences.means(weights)
        variances = np.maximum(presences.means(weights, 2) - means**2, 0)
        spreads = np.sqrt(variances * count / max(1, count - 1))
        spreads = np.where(kinds == HINGE, np.maximum(spreads, count**-0.5), spreads)
        smooth = next((letter for letter in "pq" if letter in self.letters), "l")
        letters = (smooth, smooth, "h", "t", "c")  # for each kind
        rates = np.array([np.interp(count, *PENALTIES[letter]) for letter in letters])
        penalties = np.maximum(rates[kinds] * spreads / count**0.5, 0.001)
        return multiplier * np.where((kinds == THRESHOLD) & (spreads < 1e-6), 1, penalties)


class Moments:
    """Weighted sums of every feature over some rows, from sums between the knots."""

    def __init__(self, features: Features, scaled: np.ndarray) -> None:
        self._features = features
        self._scaled = scaled.astype(float)
        self.count = scaled.shape[1]
        kinds, layers, _ = features.terms.T
        is_class = np.isin(np.arange(len(scaled)), layers[kinds == CLASS])[:, None]
        last_knots = np.searchsorted(KNOTS, scaled, "right") - 1
        bins = np.where(is_class, scaled.astype(int), last_knots).clip(0)
        self._width = max(len(KNOTS), bins.max() + 1, int(features.knots.max(initial=0)) + 1)
        self._slots = (bins + self._width * np.arange(len(scaled))[:, None]).ravel()
        knot_numbers = np.searchsorted(KNOTS, features.knots)
        self._places = np.where(kinds == CLASS, features.knots, knot_numbers).astype(int)

    def means(self, weights: np.ndarray, power: int = 1) -> np.ndarray:
        features, scaled, places = self._features, self._scaled, self._places
        kinds, layers, others = features.terms.T
        knots, slopes = features.knots.astype(float), features.slopes.astype(float)
        weighted = np.broadcast_to(weights, scaled.shape)
        sides, within = [], []
        for order in range(power + 1):
            weighted = weighted * scaled if order else weighted
            by_slot = np.bincount(self._slots, weighted.ravel(), len(scaled) * self._width)
            sums = by_slot.reshape(len(scaled), -1)
            above = sums[:, ::-1].cumsum(axis=1)[:, ::-1][layers, places]
            total = sums.sum(axis=1)[layers]
            sides.append(np.where(slopes > 0, above, total - above))
            within.append(sums[layers, places])
        if power == 1:
            hinges = slopes * (sides[1] - knots * sides[0])
        else:
            hinges = slopes**2 * (sides[2] - 2 * knots * sides[1] + knots**2 * sides[0])
        products = (weighted @ (scaled if power == 1 else scaled**2).T)[layers, others]
        return np.choose(kinds, [total, products, hinges, sides[0], within[0]])
