"""Find a model's layers among new ones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from likelymap.data.common_grid import overlaps
from likelymap.data.footprint import Footprint
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.names import find_name, plain
from likelymap.errors import InputError, listing
from likelymap.model.readings import as_in_training, given_name
from likelymap.notes import Note
from likelymap.options import refuse_unused
from likelymap.spelling import spelled
from likelymap.summary import LayersSummary

Words = tuple[str, ...]
Links = list[tuple[str, int]]  # a name, and the place of another that it may stand for


def match_layers(summary: LayersSummary, given: Layers, carried: Layers | None = None) -> Layers:
    """A model's layers under their training names, in order. ``carried`` fills what is missing."""
    names = list(dict.fromkeys(given_name(name, summary) for name in summary["layers"]))
    for name in given.recipe.get("match", ()):
        find_name(name, names, "layer", "the model")
    found = _paired(names, given.found)
    if carried is not None and len(found) == len(names):
        refuse_unused(["carry_over"], "for layers that are missing, and none is")
    if carried is not None and found:
        taken = {layer.name for layer in found.values()}
        unused = [name for name in given.names if name not in taken]
        left = [name for name in names if name not in found]
        for name, layer in _paired(left, carried.found).items():
            notes = [*layer.notes, Note("carried-over", f"{name} was carried over unchanged.")]
            if unused:
                text = f"These layers match none of the model's: {listing(unused)}."
                notes.append(Note("unmatched-layers", text))
            found[name] = replace(layer, notes=tuple(notes))
    if missing := [name for name in names if name not in found]:
        example = spelled("match", {missing[0]: "NEW_NAME"})
        advice = f"Add them, rename their files, or pair up layers or bands, as in {example}."
        if found:
            advice += f" predict can also take unchanged layers from {spelled('carry_over')}."
        raise InputError(
            f"The model needs layers that are missing: {listing(missing, 40)}. Those given are: "
            f"{listing(given.names, 40)}. {advice}"
        )
    matched = [
        as_in_training(found[given_name(one, summary)], one, summary) for one in summary["layers"]
    ]
    notes = list(given.passed_over)
    if idle := set(given.recipe.get("nodata", ())) - {layer.given_name for layer in matched}:
        text = f"The model does not use {listing(sorted(idle))}"
        notes.append(
            Note("unused-nodata", f"{text}, so {spelled('nodata')} changed nothing there.")
        )
    return replace(given.with_layers(matched), passed_over=notes)


def _paired(names: Sequence[str], layers: Sequence[Layer]) -> dict[str, Layer]:
    """By the layers' own names or their files'; failing those, by the words in either."""
    own = [(layer.name, layer) for layer in layers]
    aliases = [(alias, layer) for layer in layers for alias in layer.hints.aliases]
    found: dict[str, Layer] = {}
    for link, candidates in product((_equal_links, _worded_links), (own, aliases)):
        left = [name for name in names if name not in found]
        free = [(other, layer) for other, layer in candidates if layer not in found.values()]
        links = link(left, [other for other, _ in free])
        for name, place in links:
            if sum(name == first or place == second for first, second in links) == 1:
                found[name] = free[place][1]
    return {name: _taken_for(name, found[name]) for name in names if name in found}


def _taken_for(name: str, layer: Layer) -> Layer:
    return layer if plain(layer.name) == plain(name) else layer.taken_for(name)


def _equal_links(names: Sequence[str], others: Sequence[str]) -> Links:
    places = defaultdict(list)
    for place, other in enumerate(others):
        places[plain(other)].append(place)
    return [(name, place) for name in names for place in places[plain(name)]]


def _worded_links(names: Sequence[str], others: Sequence[str]) -> Links:
    """Where one name's words lie in another's, as in bio1 and wc2.1_bio_1_2070."""
    theirs = list(enumerate(zip(others, _cores(others), strict=True)))
    return [
        (name, place)
        for name, core in zip(names, _cores(names), strict=True)
        for place, (other, their_core) in theirs
        if _lies_in(core, _words(other)) or _lies_in(their_core, _words(name))
    ]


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
