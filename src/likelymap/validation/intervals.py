"""95% intervals of scores, by a jackknife that leaves out one neighbourhood at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from likelymap.summary import Range
from likelymap.validation.held_out import HeldOut

# The jackknife holds the fits still. With spatial folds they vary too, and the folds can only
# resemble the mapping task. In simulated studies this much brings the cover over 90%.
SPATIAL_WIDENING = 1.5
BOUNDS = {
    **dict.fromkeys(("auc", "omission", "accuracy", "share"), (0.0, 1.0)),
    **dict.fromkeys(("boyce", "tss", "kappa"), (-1.0, 1.0)),
}
TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Jackknife:
    without: np.ndarray  # a figure with each neighbourhood left out; NaN where it is undefined
    widening: float = 1

    @property
    def error(self) -> float:
        defined = self.without[np.isfinite(self.without)]
        return np.sqrt((len(self.without) - 1) * defined.var()) if len(defined) else np.nan

    def margin(self, level: float = 0.975) -> float:
        return float(self.widening * stdtrit(len(self.without) - 1, level) * self.error)

    def interval(self, name: str, score: float, least_margin: float = 0) -> Range:
        """On a scale where the score's error does not depend on its size."""
        margin = Jackknife(_evened(name, self.without), self.widening).margin()
        margins = np.maximum(margin, least_margin) * np.array([-1, 1])
        low, high = np.sort(_restored(name, _evened(name, np.array(score)) + margins))
        return [float(np.minimum(low, score)), float(np.maximum(high, score))]


def parts_without_each(blocks: np.ndarray) -> list[np.ndarray]:
    masks = [blocks != block for block in np.unique(blocks)]
    return masks if len(masks) > 1 else [np.arange(len(blocks)) % 2 == half for half in (0, 1)]


def widening(held_out: HeldOut) -> float:
    return SPATIAL_WIDENING if held_out.is_spatial else 1


def score_intervals(
    scores: Callable[[HeldOut], dict[str, float]], tests: Sequence[HeldOut]
) -> dict[str, Range]:
    """Each score's interval, which takes in those of all the tests."""
    each = [_intervals(scores, held_out) for held_out in tests]
    ends = {name: np.array([one[name] for one in each]) for name in each[0]}
    return {
        name: [float(np.fmin.reduce(both[:, 0])), float(np.fmax.reduce(both[:, 1]))]
        for name, both in ends.items()
    }


def _intervals(
    scores: Callable[[HeldOut], dict[str, float]], held_out: HeldOut
) -> dict[str, Range]:
    without = [scores(held_out.take(rows)) for rows in parts_without_each(held_out.blocks)]
    # A share of so many rows is never surer than independent rows would make it, even at 0 or 1.
    counts = {"omission": np.sum(held_out.observed == 1), "accuracy": len(held_out.observed)}
    intervals = {}
    for name, score in scores(held_out).items():
        if name != "threshold":
            jackknife = Jackknife(np.array([one[name] for one in without]), widening(held_out))
            least = ndtri(0.975) / np.sqrt(4 * max(counts[name], 1)) if name in counts else 0
            intervals[name] = jackknife.interval(name, score, least)
    return intervals


def _evened(name: str, values: np.ndarray) -> np.ndarray:
    if name in BOUNDS:
        low, high = BOUNDS[name]
        return np.arcsin(np.sqrt(np.clip((values - low) / (high - low), 0, 1)))
    return np.log(np.maximum(1 - values if name == "r2" else values, TINY))


def _restored(name: str, values: np.ndarray) -> np.ndarray:
    if name in BOUNDS:
        low, high = BOUNDS[name]
        return low + (high - low) * np.sin(values.clip(0, np.pi / 2)) ** 2
    sizes = np.exp(np.minimum(values, -np.log(TINY)))
    return 1 - sizes if name == "r2" else sizes
