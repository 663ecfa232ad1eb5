"""Find a model's layers among new ones, and make sure that they still mean the same."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.names import plain
from likelymap.data.nodata import glance_windows
from likelymap.errors import InputError, listing
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from likelymap.model.readings import as_in_training

# Two ranges barely overlap if they share less than this much of one.
LEAST_OVERLAP = 0.15
# A map with less than this share of the training area may well have narrow ranges.
SMALL_AREA = 0.25
SAMPLE = 10_000

Words = tuple[str, ...]


def match_layers(
    summary: Mapping[str, Any], given: Layers, carried: Layers | None = None
) -> Layers:
    """A model's layers under their training names, in order. ``carried`` fills what is missing."""
    names = summary["layers"]
    found = _paired(names, given.layers)
    if carried is not None and found:
        taken = {layer.name for layer in found.values()}
        unused = [name for name in given.names if name not in taken]
        aside = [f"These layers match none of the model's: {listing(unused)}."] if unused else []
        left = [name for name in names if name not in found]
        for name, layer in _paired(left, carried.layers).items():
            notes = (*layer.notes, f"{name} was carried over unchanged.", *aside)
            found[name] = replace(layer, notes=notes)
    if missing := [name for name in names if name not in found]:
        raise InputError(
            f"The model needs layers that are missing: {listing(missing, 40)}. Those given are: "
            f"{listing(given.names, 40)}. Add the missing ones, or rename files to match. "
            + "predict can also take unchanged layers from --carry-over."
            * bool(found)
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
            found[name] = replace(
                layer, notes=(*layer.notes, f"{layer.name} was taken for {name}.")
            )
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


def usual_ranges(table: pd.DataFrame) -> dict[str, list[float]]:
    """From the 1st to the 99th percentile of each numeric layer."""
    return table.select_dtypes("number").quantile([0.01, 0.99]).to_dict("list")


def frame_km2(layers: Layers) -> float:
    """Roughly, the area of the grid, sea and all."""
    return layers.earth.largest_cell * layers.grid.width * layers.grid.height / 1e6


def check_units(training: Mapping[str, Any], layers: Layers, workers: Workers) -> None:
    """Refuse layers whose values barely overlap those in training."""
    # A glance usually clears them. Only if it does not is the whole map read.
    seen = np.empty((len(layers), 0), np.float32)
    with layers.reader() as reader:
        for window in glance_windows(layers.grid.height, layers.grid.width):
            values = reader.read(window)
            seen = np.append(seen, values[:, layers.in_study_area(values)], axis=1)
            if seen.size and not _strangers(training, layers, seen):
                return
    _, (sample,) = survey_layers(layers, np.empty(0, int), [SAMPLE], 0, workers)
    refuse_other_units(training, layers, sample.values)


def refuse_other_units(training: Mapping[str, Any], layers: Layers, cells: np.ndarray) -> None:
    if found := _strangers(training, layers, cells):
        raise InputError(
            f"Some layers seem to be in other units: {'; '.join(found[:6])}. Convert them, or if "
            "the values are right, pass --ignore-ranges."
        )


def _strangers(training: Mapping[str, Any], layers: Layers, cells: np.ndarray) -> list[str]:
    is_small = frame_km2(layers) < SMALL_AREA * training["frame_km2"]
    ranges = usual_ranges(layers.table(cells[:, :: -(-cells.shape[1] // SAMPLE) or 1]))
    return [
        f"{name} ran from {low:.4g} to {high:.4g} in training, and here runs from "
        f"{ranges[name][0]:.4g} to {ranges[name][1]:.4g}"
        for name, (low, high) in training["ranges"].items()
        if name in ranges
        and low is not None
        and _barely_overlap([low, high], ranges[name], is_small)
    ]


def _barely_overlap(trained: list[float], new: list[float], is_small: bool) -> bool:
    (low, high), (new_low, new_high) = trained, new
    if not (high > low and new_high > new_low):
        return False  # a layer with one value shows no scale
    span = new_high - new_low if is_small else max(new_high - new_low, high - low)
    return min(high, new_high) - max(low, new_low) < LEAST_OVERLAP * span
