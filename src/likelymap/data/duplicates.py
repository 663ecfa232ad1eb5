"""Give every layer a name of its own."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from likelymap.data.judging import judged
from likelymap.data.layer import Layer
from likelymap.data.names import plain
from likelymap.data.raster_files import file_stem, full_stem, slice_number
from likelymap.data.reader import Reader
from likelymap.errors import InputError
from likelymap.notes import Note


def with_distinct_names(layers: list[Layer]) -> list[Layer]:
    """A band description that different layers share says too little, so their files name them."""
    band_counts = Counter(layer.origin for layer in layers)
    layers = _without_copies(layers)
    uses = Counter(plain(layer.name) for layer in layers)
    uses_in_file = Counter((layer.origin, plain(layer.name)) for layer in layers)
    named: dict[str, Layer] = {}
    for layer in layers:
        if uses[plain(layer.name)] > 1:
            is_telling = uses_in_file[layer.origin, plain(layer.name)] == 1
            layer = replace(
                layer, name=_longer_name(layer, band_counts[layer.origin] > 1, is_telling)
            )
        if twin := named.get(plain(layer.name)):
            raise InputError(
                f"Two layers are called '{layer.name}': {twin.origin} and {layer.origin}. "
                "Rename one, or list only the files you want."
            )
        named[plain(layer.name)] = layer
    return list(named.values())


def _longer_name(layer: Layer, has_siblings: bool, is_telling: bool) -> str:
    origin = layer.origin
    is_slice = origin.startswith("vrt://")
    if has_siblings and is_telling and not is_slice:
        return f"{file_stem(origin)}_{layer.name}"
    if has_siblings or is_slice:
        return f"{full_stem(origin)}_{slice_number(origin, layer.band)}"
    return full_stem(origin)


def _without_copies(layers: list[Layer]) -> list[Layer]:
    """One layer saved in two formats, as R users often leave it, counts once."""
    kept: list[Layer] = []
    namesakes: dict[str, list[int]] = defaultdict(list)
    for layer in layers:
        for index in namesakes[plain(layer.name)]:
            first = kept[index]
            if _is_copy(first, layer):
                text = f"{first.name} is also in {Path(layer.origin).name}, and was used once."
                notes = (*first.notes, Note("copy", text))
                kept[index] = replace(first, files=first.files + layer.files, notes=notes)
                break
        else:
            namesakes[plain(layer.name)].append(len(kept))
            kept.append(layer)
    return kept


def _is_copy(first: Layer, second: Layer) -> bool:
    if not first.grid.matches(second.grid):
        return False
    # Two formats may have two codes for no data, and one may not declare it.
    with Reader(judged([first, second], first.grid), first.grid) as reader:
        pairs = map(reader.read, first.grid.windows(256, 4096))
        return all(np.allclose(one, other, 1e-6, 0, equal_nan=True) for one, other in pairs)
