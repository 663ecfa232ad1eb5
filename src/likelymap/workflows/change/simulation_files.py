"""The maps in a simulation's folder, and what a comparison can learn from them."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import RasterioError

from likelymap.change.fitted_change import FITTED_TAG, FittedChange
from likelymap.data.grid import Grid
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.opening import LayersLike, open_layers
from likelymap.errors import InputError
from likelymap.mapping.staging import SUMMARY
from likelymap.summary import checked

SIMULATED = "simulated.tif"
CHANGE_PROBABILITY = "change_probability.tif"
CLASS_PROBABILITY = "class_probability.tif"
# Tags of the class probabilities: each band's class, and the simulated map that they go with.
CODES_TAG = "BAND_CLASSES"
SIMULATED_TAG = "SIMULATED_SHA256"
# Probabilities are summed in float32.
ROUNDING = 1e-3


def map_digest(classes: np.ndarray) -> str:
    """Of its values alone, however they were stored."""
    return hashlib.sha256(np.where(np.isnan(classes), np.float32(np.inf), classes).data).hexdigest()


def fitted_change_of(layer: Layer) -> FittedChange | None:
    """What the model behind a map was fitted on, if the map says."""
    text = _tags(layer).get(FITTED_TAG)
    try:
        return checked(json.loads(text), FittedChange, FITTED_TAG) if text else None
    except ValueError as error:
        raise InputError(f"{layer.origin} has a damaged tag ({error}). Make it again.") from None


def simulated_file(source: LayersLike) -> Path | None:
    """The file that was named, or the simulated map in a simulation's folder."""
    if not isinstance(source, str | Path):
        return None
    path = Path(source)
    if (path / SIMULATED).exists():
        return path / SIMULATED
    if (path / SUMMARY).exists():
        raise InputError(f"{path} holds no {SIMULATED}. Give the results of change simulate.")
    return path if path.is_file() else None


@dataclass(frozen=True, eq=False)
class Companions:
    """The maps that were written with a simulated one. Earlier releases wrote only ``change``."""

    change: Layers | None = None
    classes: Layers | None = None

    @classmethod
    def of(cls, path: Path | None, simulated: Layers) -> Companions:
        if path is None or not path.with_name(CHANGE_PROBABILITY).exists():
            return cls()
        change = path.with_name(CHANGE_PROBABILITY)
        if not path.with_name(CLASS_PROBABILITY).exists():
            return cls(open_layers(change)) if path.name == SIMULATED else cls()
        classes = open_layers(path.with_name(CLASS_PROBABILITY))
        if _tags(classes.layers[0]).get(SIMULATED_TAG) != map_digest(simulated.read()[0]):
            return cls()  # some other map was put into the folder
        return cls(open_layers(change), classes)

    def chances(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each class and its map, read one at a time."""
        if self.classes:
            codes = json.loads(_tags(self.classes.layers[0])[CODES_TAG])
            for code, band in zip(codes, self.classes.layers, strict=True):
                yield code, self.classes.with_layers([band]).read()[0]

    def may_change(self, grid: Grid) -> np.ndarray:
        """The cells that had layers, or all of them if that is not known."""
        if self.change is None:
            return np.ones((grid.height, grid.width), bool)
        return ~np.isnan(self.change.read()[0])

    def check_start(self, before: np.ndarray, simulated: np.ndarray, name: str) -> None:
        """From another start, real change that the simulation was given would count as its hits."""
        if self.change is None:
            return
        change = self.change.read()[0]
        differs = (before != simulated) & (change == 0)
        if self.classes:
            # Cells that lack layers stay as they are, and so do those of a class that has no band.
            differs = before != simulated
            for code, chance in self.chances():
                # Any other either changes, or ends in the class that it started in.
                is_mine = (before == code) & ~np.isnan(change)
                differs[is_mine] = np.abs(chance + change - 1)[is_mine] > ROUNDING
        if count := np.count_nonzero(differs & ~np.isnan(before)):
            raise InputError(
                f"The simulation did not start from {name}: they differ in {count:,} cells. "
                "Name the map that it started from first."
            )


def _tags(layer: Layer) -> dict[str, str]:
    if layer.files:
        with suppress(RasterioError), rasterio.open(layer.origin) as dataset:
            return dataset.tags()
    return {}
