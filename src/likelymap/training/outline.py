"""The study area of a fit: the layers' polygons, and any buffer round the records."""

from dataclasses import replace

import numpy as np
from rasterio.windows import Window

from likelymap.data.footprint import Footprint, Mask, beyond_buffer
from likelymap.data.layers import Layers
from likelymap.data.records import Records
from likelymap.errors import InputError
from likelymap.mapping.workers import Workers

CELLS_IN_A_STRIP = 1 << 19


def with_footprint(
    layers: Layers, records: Records, buffer: float | None, workers: Workers
) -> Layers:
    """The layers with their study area worked out once, in the form that a model keeps."""
    masks: list[Mask] = [layers.outside] if layers.is_cut else []
    if buffer is not None:
        side = layers.earth.largest_cell**0.5
        if not buffer >= side:
            raise InputError(
                f"A buffer of {buffer:g} m is less than a cell, which is {side:,.0f} m across. "
                "Give it in metres."
            )
        used = records.used
        masks.append(beyond_buffer(layers.earth, records.x[used], records.y[used], buffer))
    if not masks:
        return layers

    def outside(strip: Window) -> np.ndarray:
        return np.any([mask(strip) for mask in masks], axis=0)

    grid = layers.grid
    strips = list(grid.windows(max(1, CELLS_IN_A_STRIP // grid.width), grid.width))
    footprint = Footprint.of(
        grid, workers.each("Outlining", outside, strips), layers.polygons_digest
    )
    return replace(layers, polygons=None, footprint=footprint)
