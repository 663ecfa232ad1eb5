"""Layers from xarray objects."""

import re
from typing import Any

import numpy as np

from likelymap.data.grid import Grid, read_crs
from likelymap.data.layer import Layer
from likelymap.data.nodata import glance_windows, judge_glance
from likelymap.errors import InputError

AXIS_NAMES = (("x", "y"), ("lon", "lat"), ("longitude", "latitude"))


def require_xarray() -> Any:
    try:
        import rioxarray  # noqa: F401  (it adds the .rio accessor)
        import xarray
    except ImportError:
        raise InputError("xarray objects need the extra likelymap[xarray]. Install it.") from None
    return xarray


def describe_arrays(stack: Any) -> list[Layer]:
    """One layer per variable of a Dataset, or per band of a DataArray. Only a sample is loaded."""
    require_xarray()
    x, y = next((pair for pair in AXIS_NAMES if set(pair) <= set(stack.dims)), ("", ""))
    if not x or x not in stack.coords or y not in stack.coords:
        raise InputError("The xarray object needs coordinates called x and y, or lon and lat.")
    crs = read_crs(stack.rio.crs or ("EPSG:4326" if x != "x" else None))
    stack = stack.rename({x: "x", y: "y"}) if x != "x" else stack
    for axis, direction in (("x", 1), ("y", -1)):
        steps = stack[axis].diff(axis).to_numpy()
        if len(steps) and abs(steps - steps.mean()).max() > 0.01 * abs(steps.mean()):
            raise InputError(f"The {axis} coordinates are uneven. Interpolate to a regular grid.")
        if len(steps) and steps[0] * direction < 0:
            stack = stack.isel({axis: slice(None, None, -1)})
    grid = Grid(stack.rio.transform(recalc=True), stack.sizes["x"], stack.sizes["y"], crs)
    variables = stack.data_vars.values() if hasattr(stack, "data_vars") else [stack]
    layers = [
        _describe(name, array.transpose("y", "x"), grid)
        for variable in variables
        if {"x", "y"} <= set(variable.dims)
        for name, array in _bands(variable)
    ]
    if len({layer.name for layer in layers}) < len(layers):
        raise InputError("Some layers of the xarray object share a name. Give each its own.")
    return layers


def _describe(name: str, array: Any, grid: Grid) -> Layer:
    patches = [array[window.toslices()] for window in glance_windows(*array.shape)]
    with np.errstate(over="ignore"):
        glance = np.concatenate([np.asarray(patch, np.float32).ravel() for patch in patches])
    nodata, notes, _ = judge_glance(name, glance, array.rio.nodata, array.dtype.name)
    return Layer(
        name=name,
        source=array,
        grid=grid,
        nodata=nodata,
        scale=array.attrs.get("scale_factor", 1.0),
        offset=array.attrs.get("add_offset", 0.0),
        notes=notes,
    )


def _bands(variable: Any) -> list[tuple[str, Any]]:
    others = [axis for axis in variable.dims if axis not in ("x", "y")]
    variable = variable.squeeze([axis for axis in others if variable.sizes[axis] == 1], drop=True)
    others = [axis for axis in others if axis in variable.dims]
    described = variable.attrs.get("long_name")
    if not others:
        is_numbered = re.fullmatch(r"band_\w+", str(variable.name))  # as rioxarray names them
        name = described if is_numbered and isinstance(described, str) else variable.name
        return [(str(name or described or "layer"), variable)]
    if len(others) > 1 or others[0] == "time":
        raise InputError(f"Choose one {others[0]} of the xarray object first, with .sel().")
    labels = variable[others[0]].to_numpy()
    if labels.dtype.kind not in "OU":
        is_described = isinstance(described, tuple | list) and len(described) == len(labels)
        labels = described if is_described else [f"{variable.name or 'band'}_{n}" for n in labels]
    return [(str(label), variable.isel({others[0]: index})) for index, label in enumerate(labels)]
