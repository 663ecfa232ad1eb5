"""Directions such as aspect, in which 359° lies beside 1°."""

from collections.abc import Sequence
from dataclasses import replace
from math import tau

import numpy as np

from likelymap.data.layer import Component, Layer
from likelymap.data.layer_words import is_named_as_direction
from likelymap.data.names import plain

COMPONENTS: tuple[Component, ...] = ("northness", "eastness")
FLAT = -1  # ArcGIS's aspect of level ground
# Whole numbers that all stay below this are codes, as for flow, and no bearings.
LEAST_BEARING = 256


def turn_of(low: float, high: float) -> float | None:
    """What a full turn is in directions with this range, if they go most of the way round."""
    for turn in (tau, 360.0):
        half = turn / 2 * 1.0001
        from_north = low >= FLAT and half < high <= 2 * half
        either_way = -half <= low < -half / 2 and half / 2 < high <= half
        if from_north or either_way:
            return turn
    return None


def component_of(directions: np.ndarray, turn: float, component: Component) -> np.ndarray:
    """From 1, facing north or east, to -1. Level ground faces neither way."""
    angles = directions * (tau / turn)
    values = np.cos(angles) if component == "northness" else np.sin(angles)
    return np.where(directions == FLAT, 0, values)


def from_components(north: np.ndarray, east: np.ndarray, turn: float) -> np.ndarray:
    directions = np.arctan2(east, north) % tau * (turn / tau)
    return np.where(np.hypot(north, east) < 1e-6, FLAT, directions)


def with_components(layers: Sequence[Layer]) -> list[Layer]:
    """Each direction as two layers, which any method can take as lines."""
    names = {plain(layer.name) for layer in layers}
    found = []
    for layer in layers:
        if not layer.turn or layer.component:
            found.append(layer)
            continue
        for component in COMPONENTS:
            name = f"{layer.name}_{component}"
            if plain(name) not in names:  # the user has made it already
                found.append(replace(layer.renamed(name), component=component))
    return found


def column_turn(name: str, values: np.ndarray) -> float | None:
    """What a full turn is, if a table's column holds directions."""
    known = values[~np.isnan(values)]
    is_coded = not np.any(known % 1) and np.all(known < LEAST_BEARING)
    if is_coded or not is_named_as_direction(name):
        return None
    return turn_of(known.min(), known.max())


def from_column(layer: Layer, values: np.ndarray) -> np.ndarray:
    """A layer's values, from a table's column of what it is read from."""
    if layer.turn and layer.component:
        return component_of(values, layer.turn, layer.component).astype(np.float32)
    return values
