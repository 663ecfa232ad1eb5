"""Colours that people with any common colour blindness can tell apart."""

import re
from collections.abc import Sequence

import numpy as np


def _colours(codes: str) -> list[str]:
    return [f"#{code}" for code in codes.split()]


# Okabe and Ito's.
DISTINCT_COLOURS = _colours("0072b2 e69f00 009e73 cc79a7 56b4e9 d55e00 f0e442 333333")
NOTHING = "#dddddd"
# Nine steps along matplotlib's viridis, and its magma reversed.
VIRIDIS = _colours("440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725")
MAGMA = _colours("fcfdbf fec488 fb8761 e55064 b5367a 812581 4f127b 1c1044 000004")
DOUBT = re.compile("dissimilarity|disagreement|ignorance|conflict|error|deviation|_sd|_width")


def palette_for(name: str) -> list[str]:
    """Maps of doubt darken as it grows."""
    return MAGMA if DOUBT.search(name) else VIRIDIS


def class_colours(codes: Sequence[int]) -> list[str]:
    """A first code of 0, which is mostly "no" or "none", is grey."""
    if len(codes) and codes[0] == 0:
        return [NOTHING, *distinct_colours(len(codes) - 1)]
    return distinct_colours(len(codes))


def distinct_colours(count: int) -> list[str]:
    if count <= len(DISTINCT_COLOURS):
        return DISTINCT_COLOURS[:count]
    return mixed_colours(VIRIDIS + MAGMA[1:-2], np.linspace(0, 1, count))


def mixed_colours(palette: Sequence[str], shares: np.ndarray) -> list[str]:
    """The colours at these shares of the way along a palette."""
    ramp = np.array([list(bytes.fromhex(colour[1:])) for colour in palette])
    stops = np.linspace(0, 1, len(ramp))
    mixed = np.array([np.interp(shares, stops, part) for part in ramp.T], np.uint8)
    return ["#" + colour.tobytes().hex() for colour in mixed.T]
