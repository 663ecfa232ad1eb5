"""Find a model's layers among new ones, and make sure that they still mean the same."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from likelymap.data.common_grid import overlaps
from likelymap.data.footprint import Footprint
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.names import plain
from likelymap.data.nodata import glance_windows
from likelymap.errors import InputError, listing
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from likelymap.model.readings import as_in_training
from likelymap.notes import Note
from likelymap.spelling import spelled
from likelymap.summary import LayersSummary, Range, TrainingArea

# Two ranges barely overlap if they share less than this much of one.
LEAST_OVERLAP = 0.15
# A map with less than this share of the training area may well have narrow ranges.
SMALL_AREA = 0.25
SAMPLE = 10_000

Words = tuple[str, ...]


def match_layers(summary: LayersSummary, given: Layers, carried: Layers | None = None) -> Layers:
    """A model's layers under their training names, in order. ``carried`` fills what is missing."""
    names = summary["layers"]
    found = _paired(names, given.layers)
    if carried is not None and found:
        taken = {layer.name for layer in found.values()}
        unused = [name for name in given.names if name not in taken]
        left = [name for name in names if name not in found]
        for name, layer in _paired(left, carried.layers).items():
            notes = [*layer.notes, Note("carried-over", f"{name} was carried over unchanged.")]
            if unused:
                text = f"These layers match none of the model's: {listing(unused)}."
                notes.append(Note("unmatched-layers", text))
            found[name] = replace(layer, notes=tuple(notes))
    if missing := [name for name in names if name not in found]:
        advice = "Add the missing ones, or rename files to match."
        if found:
            advice += f" predict can also take unchanged layers from {spelled('carry_over')}."
        raise InputError(
            f"The model needs layers that are missing: {listing(missing, 40)}. Those given are: "
            f"{listing(given.names, 40)}. {advice}"
        )
    return given.with_layers([as_in_training(found[name], name, summary) for name in names])


def _paired(names: Sequence[str], layers: Sequence[Layer]) -> dict[str, Layer]:
    """By name; failing that, where one name's words lie in just one other's, as in bio1 and
    wc2.1_bio_1_2070."""
    by_name = {plain(layer.name): layer for layer in layers}
    found = {name: by_name.pop(plain(name)) for name in names if plain(name) in by_name}
    left = [name for name in names if name not in found]
    links = [
        (name, other)
        for name, core in zip(left, _cores(left), strict=True)
        for other, their_core in zip(by_name, _cores(list(by_name)), strict=True)
        if _lies_in(core, _words(other)) or _lies_in(their_core, _words(name))
    ]
    for name, other in links:
        if sum(name == first or other == second for first, second in links) == 1:
            layer = by_name[other]
            note = Note("paired-layer", f"{layer.name} was taken for {name}.")
            found[name] = replace(layer, notes=(*layer.notes, note))
    return found


def _words(name: str) -> Words:
    return tuple(word.lstrip("0") for word in re.findall(r"[^\W\d_]+|\d+", plain(name)))


def _cores(names: Sequence[str]) -> list[Words]:
    """Each name without the words that all begin or end with. A number keeps the word before it."""
    cores = list(map(_words, names))

    def all_share(place: int) -> bool:
        return min(map(len, cores)) > 1 and len({core[place] for core in cores}) == 1

    if len(cores) < 2:
        return cores
    while all_share(-1):
        cores = [core[:-1] for core in cores]
    while all_share(0) and all(any(map(str.isalpha, core[1:])) for core in cores):
        cores = [core[1:] for core in cores]
    return cores


def _lies_in(part: Words, whole: Words) -> bool:
    starts = range(len(whole) - len(part) + 1)
    return any(map(str.isalpha, part)) and any(whole[at : at + len(part)] == part for at in starts)


def within_footprint(layers: Layers, footprint: Footprint) -> tuple[Layers, list[Note]]:
    """The layers cut to a run's study area, unless they have no data there."""
    cut = replace(layers, polygons=None, footprint=footprint)
    if not (overlaps(footprint.grid, cut.grid) and _has_data(cut)):
        text = "These layers lie outside the run's study area, and are mapped whole."
        return layers, [Note("other-area", text)]
    text = (
        f"The map keeps to the run's study area. Give another with {spelled('area')}, or map all "
        f"of the layers with {spelled('everywhere', True)}."
    )
    return cut, [Note("run-area", text)]


def _has_data(layers: Layers) -> bool:
    with layers.reader() as reader:
        touched = (window for window in layers.windows() if not layers.outside(window).all())
        return any(layers.in_study_area(reader.read(window)).any() for window in touched)


def usual_ranges(table: pd.DataFrame) -> dict[str, Range]:
    """From the 1st to the 99th percentile of each numeric layer."""
    return table.select_dtypes("number").quantile([0.01, 0.99]).to_dict("list")


def frame_km2(layers: Layers) -> float:
    """Roughly, the area of the grid, sea and all."""
    return layers.earth.largest_cell * layers.grid.width * layers.grid.height / 1e6


def check_units(training: TrainingArea, layers: Layers, workers: Workers) -> None:
    """Refuse layers whose values barely overlap those in training."""
    # A glance usually clears them. Only if it does not is the whole map read.
    seen = np.empty((len(layers), 0), np.float32)
    with layers.reader() as reader:
        for window in glance_windows(layers.grid.height, layers.grid.width):
            values = reader.read(window)
            seen = np.append(seen, values[:, layers.in_study_area(values)], axis=1)
            if seen.size and not _other_units(training, layers, seen):
                return
    _, (sample,) = survey_layers(layers, np.empty(0, int), [SAMPLE], 0, workers)
    refuse_other_units(training, layers, sample.values)


def refuse_other_units(training: TrainingArea, layers: Layers, cells: np.ndarray) -> None:
    if found := _other_units(training, layers, cells):
        raise InputError(
            f"Some layers seem to be in other units: {'; '.join(found[:6])}. Convert them, or if "
            f"the values are right, pass {spelled('ignore_ranges', True)}."
        )


def _other_units(training: TrainingArea, layers: Layers, cells: np.ndarray) -> list[str]:
    is_small = frame_km2(layers) < SMALL_AREA * training["frame_km2"]
    step = max(1, -(-cells.shape[1] // SAMPLE))
    ranges = usual_ranges(layers.table(cells[:, ::step]))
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
