"""Colours that people with any common colour blindness can tell apart."""

from collections.abc import Sequence

import numpy as np

# Okabe and Ito's.
DISTINCT_COLOURS = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
    "#333333",
]
NOTHING = "#dddddd"
# Nine steps along matplotlib's viridis, and its magma reversed.
VIRIDIS = [
    "#440154",
    "#472d7b",
    "#3b528b",
    "#2c728e",
    "#21918c",
    "#28ae80",
    "#5ec962",
    "#addc30",
    "#fde725",
]
MAGMA = [
    "#fcfdbf",
    "#fec488",
    "#fb8761",
    "#e55064",
    "#b5367a",
    "#812581",
    "#4f127b",
    "#1c1044",
    "#000004",
]
DOUBT = ("dissimilarity", "disagreement", "ignorance", "conflict", "error", "deviation")


def palette_for(name: str) -> list[str]:
    """Maps of doubt darken as it grows."""
    return MAGMA if any(word in name for word in DOUBT) else VIRIDIS


def class_colours(codes: Sequence[int]) -> list[str]:
    """A first code of 0, which is mostly "no" or "none", is grey."""
    if len(codes) and codes[0] == 0:
        return [NOTHING, *class_colours(range(1, len(codes)))]
    if len(codes) <= len(DISTINCT_COLOURS):
        return DISTINCT_COLOURS[: len(codes)]
    ramp = np.array([list(bytes.fromhex(colour[1:])) for colour in VIRIDIS + MAGMA[1:-2]])
    places = np.linspace(0, len(ramp) - 1, len(codes))
    mixed = np.array([np.interp(places, range(len(ramp)), part) for part in ramp.T], np.uint8)
    return ["#" + colour.tobytes().hex() for colour in mixed.T]
