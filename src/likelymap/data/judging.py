"""Decide what a layer's stored values stand for, from its census, its file, and what was said."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from rasterio.windows import Window

from likelymap.data.census import Census, Findings
from likelymap.data.directions import FLAT, LEAST_BEARING, turn_of
from likelymap.data.grid import Grid
from likelymap.data.layer import Layer, Meaning, Told
from likelymap.data.layer_words import (
    is_named_as_classes,
    is_named_as_direction,
    is_named_as_heights,
    is_named_as_measure,
    says_what_it_is,
)
from likelymap.data.names import plain
from likelymap.data.nodata import NOTORIOUS_CODES
from likelymap.data.sources import FileSource, block_cache
from likelymap.data.virtual_rasters import without_zero_margin
from likelymap.data.windows import part_under
from likelymap.errors import InputError, listing
from likelymap.spelling import by_interface, spelled

if TYPE_CHECKING:
    from likelymap.mapping.workers import Workers

NEVER_AVERAGED = 64  # so few whole numbers may be class codes
# On the real maps tried, unordered classes had at least 0.63 and 0.78. Quantities with as few
# values fell short in one or the other.
LEAST_PATCHINESS = 0.55
LEAST_DISORDER = 0.62
FEWEST_HEIGHTS = 10  # fewer are bands of height, and 0 is the lowest
DOUBTFUL_FLAT = 0.15
NO_DATA_LABELS = ("nodata", "no data", "fill", "missing", "background", "unclassified")


def judged(
    layers: Sequence[Layer],
    grid: Grid,
    windows: Sequence[Window] | None = None,
    workers: Workers | None = None,
) -> list[Layer]:
    """The layers, each judged from all its cells under the grid, or under some ``windows``."""

    def take(census: Census) -> list[Findings]:
        parts = list(windows or [grid.whole])
        if not census.grid.matches(grid):
            parts = [part_under(census.grid, grid.part(window)) for window in parts]
        with block_cache():
            return census.findings(parts)

    waiting = list(dict.fromkeys(layer.census for layer in layers if layer.census))
    taken = (
        workers.each("Judging layers", take, waiting) if workers and waiting else map(take, waiting)
    )
    found = {
        source: findings
        for bands, census in zip(taken, waiting, strict=True)
        for source, findings in zip(census.sources, bands, strict=True)
    }
    return [_judge(layer, found[layer.source] if layer.census else None) for layer in layers]


def _judge(layer: Layer, found: Findings | None) -> Layer:
    """Without findings, only what was said of the layer counts."""
    told = layer.told
    if found is None and told == Told():
        return layer
    if found is not None:
        layer = _unpacked(replace(layer, census=None, findings=found), found)
    layer = _with_meaning(layer, told.meaning)
    if found is not None and not layer.hints.is_exact:
        layer = _with_guessed_nodata(layer, found)
    return replace(_with_told_nodata(layer), told=Told())


def _unpacked(layer: Layer, found: Findings) -> Layer:
    """Packed values are whole, and xarray keeps the attributes after the user unpacks them."""
    if layer.hints.packing is None:
        return layer
    scale, offset = layer.hints.packing
    done = "applied" if found.is_whole else "not applied, since its values are not whole numbers"
    text = (
        f"The scale {scale:g} and offset {offset:g} in the attributes of {layer.name} were {done}."
    )
    layer = layer.noted("scale", text)
    return replace(layer, scale=scale, offset=offset) if found.is_whole else layer


def _with_meaning(layer: Layer, meaning: Meaning | None) -> Layer:
    found, name = layer.findings, layer.given_name
    if found is not None and found.is_whole and found.values is not None:
        layer = replace(layer, has_few_values=0 < len(found.values) <= NEVER_AVERAGED)
    if meaning is None and layer.hints.is_picture:
        raise InputError(
            f"{layer.origin} is a colour picture, and its reds, greens and blues measure nothing. "
            "Give the raster of values or classes that it was drawn from, or leave it out. For a "
            f"photograph whose bands you want, name them, as in {spelled('continuous', [name])}."
        )
    if meaning is None and found is not None and not layer.is_categorical:
        otherwise = f"If it is a plain quantity, pass {spelled('continuous', [name])}."
        if _is_direction(layer, found):
            meaning = Meaning.DIRECTION
            text = f"{name} was taken as a direction, which goes round a circle. {otherwise}"
            layer = layer.noted("direction", text)
        elif reason := _sign_of_classes(layer, found):
            meaning = Meaning.CLASSES
            text = f"{name} was taken as a class layer, since {reason}. {otherwise}"
            layer = layer.noted("guessed-classes", text)
    if meaning is None:
        return layer
    turn = None
    if meaning == Meaning.DIRECTION:
        turn = (found and turn_of(*_range(layer, found))) or layer.told.turn or layer.turn
    is_classes = meaning == Meaning.CLASSES
    class_names = layer.class_names if is_classes else {}
    return replace(layer, is_categorical=is_classes, class_names=class_names, turn=turn)


def _range(layer: Layer, found: Findings) -> tuple[float, float]:
    return found.low * layer.scale + layer.offset, found.high * layer.scale + layer.offset


def _is_direction(layer: Layer, found: Findings) -> bool:
    low, high = _range(layer, found)
    is_coded = layer.has_few_values and layer.scale == 1 and high < LEAST_BEARING
    if turn_of(low, high) is None or is_coded:
        return False
    return is_named_as_direction(layer.name) or (found.has_seams and layer.scale == 1)


def _sign_of_classes(layer: Layer, found: Findings) -> str | None:
    if found.values is None or not found.is_whole or (layer.scale, layer.offset) != (1, 0):
        return None
    if len(found.values) < 2 or max(-found.low, found.high) > 1 << 24:
        return None
    if layer.hints.has_palette:
        return "its file gives each value a colour of its own"
    if len(found.values) > 2 and is_named_as_classes(layer.name):
        return "its name says so"
    is_patchy = found.patchiness >= LEAST_PATCHINESS or layer.hints.has_table
    if is_patchy and found.disorder >= LEAST_DISORDER and not is_named_as_measure(layer.name):
        return f"its {len(found.values)} codes border on each other in no order"
    return None


def _with_guessed_nodata(layer: Layer, found: Findings) -> Layer:
    told, name = layer.told, layer.given_name
    codes = [code for code in found.codes if not _is_meant(layer, code)]
    is_plain = not layer.is_categorical and 0 not in codes and 0 not in layer.nodata
    is_heights = is_named_as_heights(name, layer.name, *layer.hints.aliases) and layer.offset == 0
    is_heights &= found.values is None or len(found.values) >= FEWEST_HEIGHTS
    has_sea = is_plain and (told.had_sea or (is_heights and found.flat_zeros > 0))
    has_margin = is_plain and found.has_margin and not found.shares_margin
    zeros = [0.0] if has_sea or has_margin else []
    stays = [*found.far_declared, *codes]
    layer = replace(layer, nodata=(*layer.nodata, *codes, *zeros, *found.huge))
    if told.nodata is not None:
        return layer
    if guessed := [f"{code:.7g}" for code in codes if code not in told.trained_real]:
        text = f"{name} holds {listing(guessed)}, far from its other values, which was taken as"
        advice = _advice(name, found.far_declared)
        layer = layer.noted("guessed-nodata", f"{text} no data. If it is a real value, {advice}")
    if 0 in told.trained_real:
        return layer
    otherwise = f"If those zeros are real, {_advice(name, stays)}"
    layer = replace(layer, has_sea=has_sea)
    if has_sea and not found.has_margin:
        share = f"in {found.flat_zeros:.0%} of its cells, in wide flats" if found.flat_zeros else ""
        text = f"{name} is exactly 0 {share or 'at sea in training'}. Such cells were taken as sea"
        layer = layer.noted("sea", f"{text}, with no data. {otherwise}")
    elif zeros and not found.shares_margin:
        text = f"{name} has a margin of zeros round its values, which was taken as no data."
        layer = layer.noted("zero-margin", f"{text} {otherwise}")
    source = layer.source
    if found.shares_margin and isinstance(source, FileSource):
        text = f"{name} has a margin that is 0 in every band, which was taken as no data."
        layer = layer.noted("zero-margin", f"{text} {otherwise}")
        return replace(layer, source=without_zero_margin(source, layer.grid))
    return layer


def refuse_doubtful_sea(layers: Sequence[Layer], at_presences: np.ndarray) -> None:
    """Telling land from sea would pass for skill, and only the user knows what such zeros are."""
    for layer, values in zip(layers, at_presences, strict=True):
        found, name = layer.findings, layer.given_name
        if found is None or layer.overruled is not None or layer.turn:
            continue
        if layer.is_categorical:  # the ground round a clipped map is often a class 0 with no name
            corners = found.is_zero[[0, 0, -1, -1], [0, -1, 0, -1]]
            is_doubtful = corners.all() and found.high > 1 and 0 not in layer.class_names
        else:
            may_be_heights = 10 < found.high < 9000 and not layer.has_few_values
            is_doubtful = may_be_heights and not says_what_it_is(name)
        is_avoided = 0 not in layer.nodata and np.mean(values == 0) < found.flat_zeros / 20
        if is_doubtful and found.flat_zeros >= DOUBTFUL_FLAT and is_avoided:
            raise InputError(
                f"{name} is exactly 0 in {found.flat_zeros:.0%} of its cells, in wide flats with "
                f"hardly a record. If that is sea, or no data, {_advice(name, [0])} If those zeros "
                f"are real, {_advice(name, [*found.far_declared, *found.codes])}"
            )


def _is_meant(layer: Layer, code: float) -> bool:
    if layer.turn and code == FLAT:
        return True
    label = plain(layer.class_names.get(int(code), ""))
    return bool(label) and not any(word in label for word in NO_DATA_LABELS)


def _advice(name: str, staying: list[float] | tuple[float, ...]) -> str:
    """How to overrule a guess, and still mask the code that is not in doubt."""
    code = next(filter(np.isfinite, staying), None)
    said = "none" if code is None else f"{code:.9g}"
    return f"pass {by_interface(spelled('nodata', {name: said}), spelled('nodata', {name: code}))}."


def _with_told_nodata(layer: Layer) -> Layer:
    told, found = layer.told, layer.findings
    if told.nodata is not None:
        kept: list[float] = []
        if told.nodata and found:  # a code for the sea must not make real heights of the voids
            kept = [code for code in found.codes if code in NOTORIOUS_CODES]
            kept += [*found.far_declared, *found.huge]
        overruled = [code for code in layer.nodata if code not in (*told.nodata, *kept)]
        if found and found.shares_margin and 0 not in told.nodata:
            overruled.append(0)
        return replace(layer, nodata=(*told.nodata, *kept), overruled=tuple(overruled))
    own = [code for code in layer.nodata if code not in told.trained_real]
    return replace(layer, nodata=tuple(dict.fromkeys([*own, *told.trained_nodata])))
