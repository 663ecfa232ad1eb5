"""Open rasters as layers, with what the user says of them."""

# Public signatures name types that are never imported here, and must still be open to inspection.
from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from likelymap.data.duplicates import with_distinct_names
from likelymap.data.labelled_arrays import describe_arrays
from likelymap.data.layer import Layer, Meaning
from likelymap.data.layers import Layers
from likelymap.data.names import Names, find_name, plain, split_names
from likelymap.data.raster_search import describe_rasters
from likelymap.data.vector_files import AreaLike, read_area
from likelymap.errors import InputError, listing
from likelymap.recipes import Recipe
from likelymap.spelling import spelled

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

LayersLike = Union[Layers, Layer, str, Path, Sequence[Layer | str | Path], "Dataset", "DataArray"]


def open_layers(
    *sources: LayersLike,
    use: Names = None,
    categorical: Names = None,
    continuous: Names = None,
    nodata: Mapping[str, float | None] | None = None,
    area: AreaLike | None = None,
    match: Mapping[str, str] | None = None,
) -> Layers:
    """Open rasters as named layers on one grid.

    Parameters
    ----------
    *sources : str, Path, list, xarray.Dataset, xarray.DataArray or Layers
        Files, folders or zips (or a list of them), or one xarray object. A layer is named by its
        band description, else by its file.
    use : str or list of str, optional
        The layers to keep; all of them by default.
    categorical : str or list of str, optional
        Layers whose values are class codes, if their files and cells do not show it.
    continuous : str or list of str, optional
        Layers that are plain quantities, though they look like classes, directions or a picture.
    nodata : dict, optional
        For a layer's name, the value that means no data, in place of any guess; a declared code
        that cannot be real stays masked. ``None`` if every value is real.
    area : str, Path or GeoDataFrame, optional
        Polygons. Cells whose centres lie outside count as no data.
    match : dict, optional
        For the name of a model's layer, the layer here that stands for it.

    Returns
    -------
    Layers

    Examples
    --------
    >>> lm.open_layers("layers", use=["heat", "rock"], categorical="rock")
    Layers(heat, rock; 40 x 30 cells)
    """
    given: list[LayersLike] = []
    for source in sources:
        given += source if isinstance(source, list | tuple) else [source]
    found = _found_in(given)
    kept = list(dict.fromkeys(_named(found, use))) or found.names
    classes, quantities = _named(found, categorical), _named(found, continuous)
    nodata = nodata or {}
    codes = dict(zip(_named(found, list(nodata), False), nodata.values(), strict=True))
    _refuse_left_out(kept, categorical=classes, continuous=quantities, nodata=list(codes))
    meanings = dict.fromkeys(classes, Meaning.CLASSES) | dict.fromkeys(quantities, Meaning.QUANTITY)
    layers = {layer.name: _with_told(layer, meanings, codes) for layer in found.found}

    recipe: Recipe = {"layers": list(map(as_place, given))} | found.recipe
    for option, names in (("categorical", classes), ("continuous", quantities)):
        recipe[option] = [name for name in recipe.get(option, []) + names if name in kept]
    if both := set(recipe["categorical"]) & set(recipe["continuous"]):
        raise InputError(
            f"{listing(both)} cannot be both {spelled('categorical')} and {spelled('continuous')}. "
            "Leave one out."
        )
    codes = recipe.get("nodata", {}) | codes
    recipe["nodata"] = {name: code for name, code in codes.items() if name in kept}
    if use:
        recipe["use"] = kept
        found = replace(found, passed_over=())
    if area is not None:
        recipe["area"] = as_place(area)
        found = replace(found, polygons=read_area(area), footprint=None)
    found = found.with_layers([layers[name] for name in kept])
    if match:
        recipe["match"] = recipe.get("match", {}) | dict(match)
        found = found.with_layers(_renamed(found, match))
    return replace(found, recipe=recipe)


def _named(layers: Layers, names: Names, may_be_listed: bool = True) -> list[str]:
    """The layers' own spellings. A name with a comma in it need not be a list."""
    given = [names] if isinstance(names, str) else list(names or ())
    own = set(map(plain, layers.names))
    wanted = []
    for name in given:
        wanted += split_names(name) if may_be_listed and plain(name) not in own else [name]
    return [find_name(name, layers.names, "layer", "the layers") for name in wanted]


def _refuse_left_out(kept: list[str], **named: list[str]) -> None:
    for option, names in named.items():
        if idle := [name for name in names if name not in kept]:
            raise InputError(
                f"{spelled(option)} names {listing(idle)}, which {spelled('use')} leaves out. "
                "Name it in both, or in neither."
            )


def _with_told(
    layer: Layer, meanings: Mapping[str, Meaning], codes: Mapping[str, float | None]
) -> Layer:
    told = replace(layer.told, meaning=meanings.get(layer.name, layer.told.meaning))
    if layer.name in codes:
        code = codes[layer.name]
        told = replace(told, nodata=() if code is None else (code,))
    return replace(layer, told=told)


def _renamed(layers: Layers, match: Mapping[str, str]) -> list[Layer]:
    """The matched layers take the place of any that had those names."""
    own = _named(layers, list(match.values()), False)
    taken = set(map(plain, [*match, *own]))
    renamed = []
    for name, other in zip(match, own, strict=True):
        layer = layers.found[layers.names.index(other)]
        renamed.append(layer.taken_for(name).renamed(name))
    return [layer for layer in layers.found if plain(layer.name) not in taken] + renamed


def _found_in(given: list[Any]) -> Layers:
    if len(given) == 1 and isinstance(given[0], Layers):
        return given[0]
    if len(given) == 1 and hasattr(given[0], "dims"):
        return Layers(describe_arrays(given[0]))
    files = [source for source in given if isinstance(source, str | Path)]
    derived = [source for source in given if isinstance(source, Layer)]
    if not given or len(files) + len(derived) < len(given):
        raise InputError("Give the layers as files, folders or zips, or as one xarray object.")
    described, notes = describe_rasters(files)
    return Layers(with_distinct_names(described + derived), passed_over=notes)


def as_place(source: object) -> Path | str | type:
    """A file's full path, a name that only GDAL knows, or the type of something in memory."""
    if not isinstance(source, str | Path):
        return type(source)
    path = Path(source).expanduser()
    return path.absolute() if path.exists() or "*" in str(path) else source
