"""Layers from xarray objects."""

import re
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from likelymap.data.grid import Grid, read_crs
from likelymap.data.layer import Hints, Layer, with_census
from likelymap.data.nodata import missing_values
from likelymap.data.sources import ArraySource
from likelymap.errors import InputError, listing
from likelymap.notes import Note

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

AXIS_NAMES = (("x", "y"), ("lon", "lat"), ("longitude", "latitude"))
PER_BAND = {"long_name": "long_name", "scales": "scale_factor", "offsets": "add_offset"}


def require_xarray() -> ModuleType:
    try:
        import rioxarray  # noqa: F401  (it adds the .rio accessor)
        import xarray
    except ImportError:
        raise InputError("xarray objects need the extra likelymap[xarray]. Install it.") from None
    return xarray


def describe_arrays(stack: Dataset | DataArray) -> list[Layer]:
    """One layer per variable of a Dataset, or per band of a DataArray. Nothing is loaded."""
    require_xarray()
    from xarray import DataArray

    x, y = next((pair for pair in AXIS_NAMES if set(pair) <= set(stack.dims)), ("", ""))
    if not x or x not in stack.coords or y not in stack.coords:
        raise InputError("The xarray object needs coordinates called x and y, or lon and lat.")
    crs = read_crs(stack.rio.crs or ("EPSG:4326" if x != "x" else None))
    if x != "x":
        stack = stack.rename({x: "x", y: "y"})
    for axis, direction in (("x", 1), ("y", -1)):
        steps = stack[axis].diff(axis).to_numpy()
        if len(steps) and abs(steps - steps.mean()).max() > 0.01 * abs(steps.mean()):
            raise InputError(f"The {axis} coordinates are uneven. Interpolate to a regular grid.")
        if len(steps) and steps[0] * direction < 0:
            stack = stack.isel({axis: slice(None, None, -1)})
    grid = Grid(stack.rio.transform(recalc=True), stack.sizes["x"], stack.sizes["y"], crs)
    variables = [stack] if isinstance(stack, DataArray) else stack.data_vars.values()
    layers = [
        replace(_describe(name, array.transpose("y", "x"), grid), axes=(x, y))
        for variable in variables
        if {"x", "y"} <= set(variable.dims) and variable.dtype.kind in "biuf"
        for name, array in _bands(variable)
    ]
    if not layers:
        raise InputError("The xarray object holds no grid of numbers. Code any classes as numbers.")
    if words := [one.name for one in variables if one.ndim > 1 and one.dtype.kind not in "biuf"]:
        note = Note("not-numbers", f"Left out, since they hold no numbers: {listing(words)}.")
        layers = [replace(layer, notes=(*layer.notes, note)) for layer in layers]
    if len({layer.name for layer in layers}) < len(layers):
        raise InputError("Some layers of the xarray object share a name. Give each its own.")
    return layers


def _describe(name: str, array: DataArray, grid: Grid) -> Layer:
    tag = array.rio.nodata
    declared = [*([] if tag is None else [float(tag)]), *missing_values(array.attrs)]
    packing = array.attrs.get("scale_factor", 1.0), array.attrs.get("add_offset", 0.0)
    hints = Hints(packing=None if packing == (1, 0) else packing)
    layer = Layer(
        name, ArraySource(array), grid, nodata=tuple(dict.fromkeys(declared)), hints=hints
    )
    if array.chunks:  # a chunk is worked out whole, however little of it is asked for
        layer = replace(layer, block=(array.chunks[0][0], array.chunks[1][0]))
    return with_census([layer], [array.dtype.name])[0]


def _bands(variable: DataArray) -> list[tuple[str, DataArray]]:
    others = [axis for axis in variable.dims if axis not in ("x", "y")]
    variable = variable.squeeze([axis for axis in others if variable.sizes[axis] == 1])
    others = [axis for axis in others if axis in variable.dims]
    if not others:
        variable = _own_attributes(variable, variable, 0)
        described = variable.attrs.get("long_name")
        is_numbered = re.fullmatch(r"band_\w+", str(variable.name))  # as rioxarray names them
        name = described if is_numbered and described else variable.name
        return [(str(name or described or "layer"), variable)]
    if len(others) > 1 or others[0] == "time":
        raise InputError(f"Choose one {others[0]} of the xarray object first, with .sel().")
    labels = variable[others[0]].to_numpy()
    bands = []
    is_described = isinstance(variable.attrs.get("long_name"), tuple | list)
    for index, label in enumerate(labels):
        band = _own_attributes(variable.isel({others[0]: index}), variable, index)
        if labels.dtype.kind not in "OU":
            described = band.attrs.get("long_name") if is_described else None
            label = described or f"{variable.name or 'band'}_{label}"
        bands.append((str(label), band))
    return bands


def _own_attributes(band: DataArray, stack: DataArray, index: int) -> DataArray:
    """rioxarray lists them for all of a file's bands, even once some are selected or reordered."""
    numbers = np.ravel(stack.coords["band"]) if "band" in stack.coords else np.zeros(0)
    count = stack.size // band.size
    own = {}
    for key, single in PER_BAND.items():
        listed = band.attrs.get(key)
        if isinstance(listed, tuple | list):
            if len(numbers) == count and set(numbers.tolist()) <= set(range(1, len(listed) + 1)):
                own[single] = listed[int(numbers[index]) - 1]
            elif len(listed) == count:
                own[single] = listed[index]
            elif key == single:
                own[single] = None
    return band.assign_attrs(own)
