"""What a simulation or a baseline says will change, as far as it takes to score that."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from likelymap.change.agreement import count_transitions


@dataclass(frozen=True, eq=False)
class Forecast:
    """Its maps are probabilities, which for a single simulated map are 0 or 1."""

    changes: np.ndarray  # that a cell changes
    hits: np.ndarray  # that it changes, and to the class that was observed
    quantities: pd.Series  # the cells expected to change, by (from, to)
    example: np.ndarray  # one map of classes that it could give

    @classmethod
    def of_map(cls, before: np.ndarray, observed: np.ndarray, simulated: np.ndarray) -> Forecast:
        changes = (simulated != before) & ~np.isnan(before)
        quantities = count_transitions(before[changes], simulated[changes])
        return cls(changes, changes & (simulated == observed), quantities, simulated)

    @classmethod
    def of_chances(
        cls,
        before: np.ndarray,
        observed: np.ndarray,
        chances: Iterable[tuple[int, np.ndarray]],
        example: np.ndarray,
    ) -> Forecast:
        """``chances`` gives classes, each with a map of how likely a cell is to end in it."""
        changes, hits = np.zeros((2, *before.shape), np.float32)
        gained = {}
        for code, chance in chances:
            gains = (chance > 0) & (before != code) & ~np.isnan(before)
            changes[gains] += chance[gains]
            np.copyto(hits, chance, where=gains & (observed == code))
            gained[code] = (
                pd.Series(chance[gains], dtype=float).groupby(before[gains].astype(int)).sum()
            )
        return cls(changes, hits, pd.concat(gained, names=["to", "from"]).swaplevel(), example)

    def count_outcomes(self, before: np.ndarray, observed: np.ndarray) -> dict[str, float]:
        """The mean number of cells with each outcome."""
        is_known = ~np.isnan(before)
        did = is_known & (observed != before)
        stayed = is_known & ~did
        hits, foreseen, false_alarms = (
            float(part.sum(dtype=float))
            for part in (self.hits, self.changes[did], self.changes[stayed])
        )
        counts = {
            "correct_rejections": np.count_nonzero(stayed) - false_alarms,
            "hits": hits,
            "misses": np.count_nonzero(did) - foreseen,
            "wrong_hits": foreseen - hits,
            "false_alarms": false_alarms,
        }
        return {
            name: int(count) if count % 1 == 0 else float(count) for name, count in counts.items()
        }
