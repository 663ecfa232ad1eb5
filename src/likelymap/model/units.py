"""Make sure that new layers are in the units that a model was fitted on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from likelymap.data.cells import Places
from likelymap.data.grid import read_crs
from likelymap.data.layers import Layers
from likelymap.data.windows import patches
from likelymap.errors import InputError
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from likelymap.spelling import spelled
from likelymap.summary import Probes, Range, TrainingArea

# Two ranges barely overlap if they share less than this much of one.
LEAST_OVERLAP = 0.15
# A map with less than this share of the training area may well have narrow ranges.
SMALL_AREA = 0.25
SAMPLE = 10_000
PROBES_KEPT, PROBES_READ, FEWEST_PROBES = 64, 24, 4
# A scenario may well have a third less rain. Miles to kilometres is the least change of unit.
LEAST_FACTOR = 1.55
# What is left once a conversion is allowed for, as a share of the new values' spread. A usual one
# is still recognised in another edition of the layer, or in another climate.
EXACT, ROUGH = 0.03, 0.3
USUAL_FACTORS = (1 / 0.3048, 10, 12, 25.4, 57.3, 100, 365, 1000, 10_000, 86_400)
LARGEST_WARMING = 15
DEGREES = ((1.8, 32), (1 / 1.8, -32 / 1.8))  # between Celsius and Fahrenheit


def usual_ranges(table: pd.DataFrame) -> dict[str, Range]:
    """From the 1st to the 99th percentile of each numeric layer."""
    return table.select_dtypes("number").quantile([0.01, 0.99]).to_dict("list")


def frame_km2(layers: Layers) -> float:
    """Roughly, the area of the grid, sea and all."""
    return layers.earth.largest_cell * layers.grid.width * layers.grid.height / 1e6


def keep_probes(table: pd.DataFrame, places: Places) -> Probes:
    """The numeric layers at the first of some random cells, to be compared with later."""
    crs = places.earth.grid.crs
    return {
        "crs": crs.to_string() if crs else None,
        "x": places.x[:PROBES_KEPT].tolist(),
        "y": places.y[:PROBES_KEPT].tolist(),
        "values": table.select_dtypes("number").head(PROBES_KEPT).to_dict("list"),
    }


def check_units(
    training: TrainingArea, layers: Layers, workers: Workers, cells: np.ndarray | None = None
) -> None:
    """Refuse layers that have become multiples of themselves, or barely overlap their old range.

    ``cells`` is layers x cells, if the ranges in training were taken only from such as those.
    """
    pairs = _on_same_ground(training, layers, workers)
    # Where the range is narrow, a few degrees of warming are enough to leave it.
    ranges = {
        name: usual
        for name, usual in training["ranges"].items()
        if name not in pairs or not _is_other_climate(*pairs[name])
    }
    training = {**training, "ranges": ranges}
    if cells is None:
        found = _in_other_ranges(training, layers, workers)
    else:
        found = _out_of_range(training, layers, cells)
    found = found or [
        f"{name} is {change} what it was in training, on the same ground"
        for name, pair in pairs.items()
        if (change := _conversion(*pair))
    ]
    if found:
        raise InputError(
            f"Some layers seem to be in other units: {'; '.join(found[:6])}. Convert them, or if "
            f"the values are right, pass {spelled('ignore_ranges', True)}."
        )


def _in_other_ranges(training: TrainingArea, layers: Layers, workers: Workers) -> list[str]:
    # A glance usually clears them. Only if it does not is the whole map read.
    seen = np.empty((len(layers), 0), np.float32)
    glanced = layers.judged(workers, np.empty(0, int))
    with glanced.reader() as reader:
        for window in patches(layers.grid):
            values = reader.read(window)
            seen = np.append(seen, values[:, glanced.in_study_area(values)], axis=1)
            if seen.size and not _out_of_range(training, layers, seen):
                return []
    _, (sample,) = survey_layers(layers.judged(workers), np.empty(0, int), [SAMPLE], 0, workers)
    return _out_of_range(training, layers, sample.values)


def _on_same_ground(
    training: TrainingArea, layers: Layers, workers: Workers
) -> dict[str, np.ndarray]:
    """Each layer's old and new values at the probes, if enough of them have both."""
    probes = training.get("probes")
    if probes is None:
        return {}
    grid = layers.grid
    x, y = grid.project(np.array(probes["x"]), np.array(probes["y"]), read_crs(probes["crs"]))
    cells = grid.cells_at(grid.wrap(x), y)
    chosen = np.flatnonzero(cells >= 0)[:PROBES_READ]
    if len(chosen) < FEWEST_PROBES:
        return {}
    uncut = replace(layers, polygons=None, footprint=None).judged(workers, cells[chosen])
    values, _ = survey_layers(uncut, cells[chosen], [], 0, workers)
    pairs = {}
    for name, new in zip(layers.names, values, strict=True):
        if name in probes["values"]:
            old = np.array(probes["values"][name], float)[chosen]
            pairs[name] = np.array([old, new])[:, np.isfinite(old + new)]
    return {name: pair for name, pair in pairs.items() if pair.shape[1] >= FEWEST_PROBES}


def _is_other_climate(old: np.ndarray, new: np.ndarray) -> bool:
    """The same pattern on about the same scale, shifted, and not by as much as to kelvin."""
    if not (np.ptp(old) > 0 and 0.4 < new.std() / old.std() < 2.5):
        return False
    shift = abs(np.median(new - old))
    is_kelvin = any(abs(shift / zero - 1) < 0.1 for zero in (273.15, 2731.5))
    is_modest = shift < max(LARGEST_WARMING, np.median(np.abs(old)))
    return bool(is_modest and not is_kelvin and np.corrcoef(old, new)[0, 1] > 0.5)


def _conversion(old: np.ndarray, new: np.ndarray) -> str | None:
    """In words, if one explains the new values far better than a shift, such as warming, does."""
    is_telling = (old != 0) & (new != 0)  # 0 is a multiple of itself, in any climate
    old, new = old[is_telling], new[is_telling]
    if len(np.unique(old)) < FEWEST_PROBES:
        return None

    def spread(values: np.ndarray) -> float:
        return float(np.quantile(np.abs(values - np.median(values)), 0.75))

    def misfit(factor: float, offset: float = 0) -> float:
        left = np.quantile(np.abs(new - factor * old - offset), 0.75)
        return float(left / spread(new)) if left < 0.5 * spread(new - old) else np.inf

    factor = float(np.median(new / old))
    size = max(factor, 1 / factor) if factor > 0 else 0
    is_usual = any(abs(size / usual - 1) < 0.1 for usual in USUAL_FACTORS)
    if size >= LEAST_FACTOR and misfit(factor) < (ROUGH if is_usual else EXACT):
        return f"{factor:.3g} times"
    for factor, offset in DEGREES:
        if misfit(factor, offset) < ROUGH:
            return f"{offset:.3g} plus {factor:.3g} times"
    return None


def _out_of_range(training: TrainingArea, layers: Layers, cells: np.ndarray) -> list[str]:
    is_small = frame_km2(layers) < SMALL_AREA * training["frame_km2"]
    step = max(1, -(-cells.shape[1] // SAMPLE))
    ranges = usual_ranges(pd.DataFrame(cells[:, ::step].T, columns=layers.names))
    found = []
    for name, usual in training["ranges"].items():
        trained, new = np.array([usual, ranges.get(name, usual)], float)
        if _barely_overlap(trained, new, is_small):
            found.append(
                f"{name} ran from {trained[0]:.4g} to {trained[1]:.4g} in training, and here runs "
                f"from {new[0]:.4g} to {new[1]:.4g}"
            )
    return found


def _barely_overlap(trained: np.ndarray, new: np.ndarray, is_small: bool) -> bool:
    (low, high), (new_low, new_high) = trained, new
    if not (high > low and new_high > new_low):
        return False  # a layer with one value shows no scale
    span = new_high - new_low if is_small else max(new_high - new_low, high - low)
    return min(high, new_high) - max(low, new_low) < LEAST_OVERLAP * span
