"""A layer of predictions as a grey image, or as characters."""

import string

import numpy as np

from likelymap.exchange.gms.files import replace_files
from likelymap.exchange.gms.parameters import Parameters
from likelymap.exchange.gms.variables import EMPTY, HIGHEST, LOWEST, MASKED, SPECIES

IMAGE = "predI.pgm"
# As bytes, an unpredicted cell and an absence would be two blacks that no eye can part.
MASKED_GREY, UNPREDICTED_GREY, LOWEST_GREY, WHITE = 0, 48, 112, 255
SYMBOLS = string.digits + string.ascii_letters


def write_image(layer: np.ndarray, parameters: Parameters) -> list[str]:
    """Plain PGM, which a script can print to a terminal."""
    greys = np.interp(np.arange(MASKED + 1), [LOWEST, HIGHEST], [LOWEST_GREY, WHITE]).round()
    greys[[EMPTY, MASKED]] = UNPREDICTED_GREY, MASKED_GREY
    header = f"P2\n{parameters.columns.count} {parameters.rows.count}\n{WHITE}\n"
    body = _drawn(layer, [f"{grey:3.0f} " for grey in greys], parameters)
    replace_files({IMAGE: header.encode() + body})
    return [
        f"{IMAGE}: grey {MASKED_GREY} masked, {UNPREDICTED_GREY} unpredicted, "
        f"{LOWEST_GREY} (absent, or the lowest class) to {WHITE} (present, or the highest)"
    ]


def character_map(layer: np.ndarray, parameters: Parameters) -> tuple[bytes, list[str]]:
    """The map and its legend."""
    response = parameters.variable(0)
    names = response.class_names
    classes = response.class_of(np.arange(MASKED + 1))
    alphabet = ".#" if response.kind == SPECIES else SYMBOLS.ljust(len(names), "+")
    symbols = [alphabet[position] for position in classes]
    symbols[EMPTY], symbols[MASKED] = "?", " "
    shown = np.unique(classes[np.setdiff1d(layer, [EMPTY, MASKED])])
    legend = [f"{alphabet[position]}  {response.name} is {names[position]}" for position in shown]
    return _drawn(layer, symbols, parameters), [*legend, "?  no rule matched; blank is masked"]


def _drawn(layer: np.ndarray, words: list[str], parameters: Parameters) -> bytes:
    rows = np.array(words, bytes)[layer].reshape(parameters.rows.count, -1)
    return b"".join(row.tobytes() + b"\n" for row in rows)
