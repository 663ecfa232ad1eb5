"""Join the tiles of one export or elevation model into one layer."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import PurePath

import numpy as np
from affine import Affine

from likelymap.data.grid import Grid, same_crs
from likelymap.data.layer import Layer, with_census
from likelymap.data.names import plain
from likelymap.data.raster_files import file_stem
from likelymap.data.reader import Reader
from likelymap.data.sources import FileSource
from likelymap.data.virtual_rasters import mosaic
from likelymap.data.windows import patches
from likelymap.errors import listing
from likelymap.notes import Note

# The parts of a name that may say which tile it is: numbers, one or two letters, and these.
PLACE_WORDS = r"(north|south)?(east|west)?|left|right|top|bottom|upper|lower|middle|cent(re|er|ral)"
PART = re.compile(r"[^\W\d_]+|\d+")
SEAM = 2  # neighbours often share a cell or two, and need not agree there
MOST_OVERLAP = 0.5
LEAST_FILLED = 0.01  # of the box round the tiles

type File = list[Layer]  # its bands


def join_tiles(files: list[File]) -> list[File]:
    """Files with like names, bands and cells are one if they lie side by side."""
    alike: dict[object, list[File]] = defaultdict(list)
    for file in files:
        alike[_kind(file)].append(file)
    joined: dict[int, File | None] = {}
    for group in alike.values():
        for tiles in _by_layer(group):
            if len(tiles) > 1 and (grid := _whole_grid(tiles)):
                joined |= dict.fromkeys(map(id, tiles)) | {id(tiles[0]): _joined(tiles, grid)}
    return [kept for file in files if (kept := joined.get(id(file), file))]


def _is_described(file: File) -> bool:
    """Whether the bands have names of their own, and not the file's."""
    return not file[0].name.startswith(file_stem(file[0].origin))


def _parts(file: File) -> list[str]:
    return PART.findall(plain(file_stem(file[0].origin)))


def _may_be_place(part: str) -> bool:
    return part.isdigit() or len(part) <= 2 or bool(re.fullmatch(PLACE_WORDS, part))


def _kind(file: File) -> object:
    """What all the tiles of one layer have in common."""
    pattern = tuple("" if _may_be_place(part) else part for part in _parts(file))
    names = tuple(layer.name for layer in file) if _is_described(file) else (pattern, len(file))
    step = file[0].grid.transform
    cell = tuple(f"{size:.3g}" for size in (step.a, step.b, step.d, step.e))
    return names, cell, tuple((layer.scale, layer.offset) for layer in file)


def _by_layer(group: list[File]) -> list[list[File]]:
    """In bio1_16, bio12_16 and bio1_17, the part that varies on one ground names the layer."""
    if _is_described(group[0]):
        by_parts = [_parts(file) for file in group]
        if len(set(map(len, by_parts))) > 1:
            return [group]
    on_ground: dict[object, list[list[str]]] = defaultdict(list)
    for file in group:
        on_ground[np.round(file[0].grid.bounds, 6).tobytes()].append(_parts(file))
    telling = {
        place
        for names in on_ground.values()
        for place, parts in enumerate(zip(*names, strict=True))
        if len(set(parts)) > 1
    }
    layers: dict[object, list[File]] = defaultdict(list)
    for file in group:
        layers[tuple(_parts(file)[place] for place in sorted(telling))].append(file)
    return list(layers.values())


def _whole_grid(tiles: list[File]) -> Grid | None:
    """The grid round them all, unless they are no tiles of one layer."""
    grids = [tile[0].grid for tile in tiles]
    first = grids[0]
    if not all(grid.is_north_up and same_crs(grid.crs, first.crs) for grid in grids):
        return None
    # Each tile's left, top, right and bottom, in cells of the first.
    corners = [(grid.bounds[::3], grid.bounds[2:0:-1]) for grid in grids]
    boxes = np.round(
        [[*~first.transform @ one, *~first.transform @ other] for one, other in corners]
    )
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    corner = first.transform @ Affine.translation(left, top)
    crs = next((grid.crs for grid in grids if grid.crs), None)
    whole = Grid(corner, int(right - left), int(bottom - top), crs)
    sizes = np.array([grid.width * grid.height for grid in grids])
    if sizes.sum() < LEAST_FILLED * whole.width * whole.height or not _share_a_legend(tiles):
        return None
    starts = np.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = np.maximum(np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - starts, 0)
    for one, other in zip(*np.nonzero(np.triu(shared.min(axis=2) > SEAM, 1)), strict=True):
        width, height = shared[one, other].astype(int).tolist()
        overlap = Grid(
            first.transform @ Affine.translation(*starts[one, other]), width, height, crs
        )
        is_much = width * height > MOST_OVERLAP * min(sizes[one], sizes[other])
        if is_much or not _agree(tiles[one][0], tiles[other][0], overlap):
            return None
    return whole


def _share_a_legend(tiles: list[File]) -> bool:
    legends = {tuple(tile[0].class_names.items()) for tile in tiles}
    return all(
        dict(one).get(code, name) == name
        for one, other in combinations(legends, 2)
        for code, name in other
    )


def _agree(one: Layer, other: Layer, overlap: Grid) -> bool:
    """Two years or variables may overlap in part, but only tiles hold the same values there."""
    with Reader([replace(layer, has_few_values=True) for layer in (one, other)], overlap) as reader:
        values = np.hstack([reader.read(patch).reshape(2, -1) for patch in patches(overlap)])
    first, second = values[:, ~np.isnan(values).any(axis=0)]
    return bool(2 * np.isclose(first, second, rtol=0.001).sum() >= len(first))


def _joined(tiles: list[File], grid: Grid) -> File:
    first = tiles[0]
    stem = _common_name(tiles)
    text = mosaic(zip(*tiles, strict=True), grid)
    files = tuple(dict.fromkeys(path for tile in tiles for path in tile[0].files))
    names = listing((file_stem(tile[0].origin) for tile in tiles), 4)
    bands = []
    for number, pieces in enumerate(zip(*tiles, strict=True), 1):
        layer = pieces[0]
        name = layer.name
        if not _is_described(first):
            name = stem + name.removeprefix(file_stem(layer.origin))
        note = Note("tiles", f"{name} was joined from {len(tiles)} tiles: {names}.")
        origin = str(PurePath(layer.origin).with_name(stem + PurePath(layer.origin).suffix))
        legend = {code: word for piece in pieces for code, word in piece.class_names.items()}
        whole = replace(
            layer,
            name=name,
            source=FileSource(origin, number, stand_in=text),
            grid=grid,
            files=files,
            nodata=tuple(dict.fromkeys(code for piece in pieces for code in piece.nodata[1:])),
            is_categorical=bool(legend),
            class_names=legend,
            block=(256, 256),
            notes=(*layer.notes, note),
            hints=replace(
                layer.hints, aliases=(stem, *layer.hints.aliases)[: 2 * (len(first) == 1)]
            ),
        )
        bands.append(whole)
    assert first[0].census
    return with_census(bands, first[0].census.storage)


def _common_name(tiles: list[File]) -> str:
    """The first tile's name without what says where it is, or else the name of its folder."""
    stems = [file_stem(tile[0].origin) for tile in tiles]
    pieces = [re.split(r"([-_ .]+)", stem) for stem in stems]
    words = pieces[0]
    varies = [len({tuple(one[at : at + 1]) for one in pieces}) > 1 for at in range(len(words))]
    # In export-0000-0000 and export-0000-0256, the first number is a place as well.
    shapes = {
        re.sub(r"\d", "0", word) for word, is_place in zip(words, varies, strict=True) if is_place
    }
    kept: list[str] = []
    for at in range(0, len(words), 2):
        word = words[at]
        if varies[at]:
            start = re.match(r"[^\W\d_]{3,}(?=\d)", word)  # as in dem1 and dem2
            word = start[0] if start and all(start[0] in stem for stem in stems) else ""
        elif len(word) > 1 and re.sub(r"\d", "0", word) in shapes:
            word = ""
        if word and plain(word) not in ("tile", "part"):
            kept.append((words[at - 1] if kept else "") + word)
    return "".join(kept) or PurePath(tiles[0][0].origin).parent.stem or stems[0]
