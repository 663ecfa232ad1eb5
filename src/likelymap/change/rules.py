"""What a step of land change follows, in a replicate and in the mean of all replicates."""

from collections.abc import Mapping
from dataclasses import dataclass

from likelymap.change.census import Pair
from likelymap.change.drivers import Drivers
from likelymap.change.patches import Patches


@dataclass(frozen=True, eq=False)
class Rules:
    drivers: Drivers
    rates: Mapping[Pair, float]
    patches: Patches
    cell_hectares: float
    prune_factor: float

    def demands(self, cell_counts: Mapping[int, float]) -> dict[Pair, int]:
        """From how many cells with layers each class now has."""
        return {pair: round(rate * cell_counts[pair[0]]) for pair, rate in self.rates.items()}
