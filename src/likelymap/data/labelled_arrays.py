"""Layers from xarray objects."""

from typing import Any

from likelymap.data.grid import Grid, read_crs
from likelymap.data.layer import Layer
from likelymap.errors import InputError

AXIS_NAMES = (("x", "y"), ("lon", "lat"), ("longitude", "latitude"))


def describe_arrays(stack: Any) -> list[Layer]:
    """One layer per variable of a Dataset, or per band of a DataArray. Nothing is loaded."""
    try:
        import rioxarray  # noqa: F401  (it adds the .rio accessor)
    except ImportError:
        raise InputError("Reading xarray objects needs the extra likelymap[xarray].") from None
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
    return [
        Layer(
            name=name,
            source=array.transpose("y", "x"),
            grid=grid,
            nodata=() if array.rio.nodata is None else (float(array.rio.nodata),),
            scale=array.attrs.get("scale_factor", 1.0),
            offset=array.attrs.get("add_offset", 0.0),
        )
        for variable in variables
        if {"x", "y"} <= set(variable.dims)
        for name, array in _bands(variable)
    ]


def _bands(variable: Any) -> list[tuple[str, Any]]:
    others = [axis for axis in variable.dims if axis not in ("x", "y")]
    variable = variable.squeeze([axis for axis in others if variable.sizes[axis] == 1], drop=True)
    others = [axis for axis in others if axis in variable.dims]
    described = variable.attrs.get("long_name")
    if not others:
        return [(str(variable.name or described or "layer"), variable)]
    if len(others) > 1 or others[0] == "time":
        raise InputError(f"Choose one {others[0]} of the xarray object first, with .sel().")
    labels = variable[others[0]].to_numpy()
    if labels.dtype.kind not in "OU":
        is_described = isinstance(described, tuple | list) and len(described) == len(labels)
        labels = described if is_described else [f"{variable.name or 'band'}_{n}" for n in labels]
    return [(str(label), variable.isel({others[0]: index})) for index, label in enumerate(labels)]
