"""Bring records into the layers' coordinates."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pyproj import CRS, Transformer

from likelymap.data.grid import LON_LAT, Grid, same_crs
from likelymap.data.record_files import x_and_y
from likelymap.data.records import Records
from likelymap.data.training_areas import count_touching, fill_polygons
from likelymap.errors import InputError
from likelymap.notes import Note
from likelymap.spelling import spelled

OUTSIDE = Note("outside-layers", "outside the layers")
AT_ZERO = Note("at-zero", "at 0, 0")


def place_records(records: Records, grid: Grid) -> Records:
    """The records in the grid's coordinate system, with those off the grid set aside.

    A polygon becomes one record for each of its cells.
    """
    check_coordinates(records)
    crs = _system_that_lands(records, grid)
    if grid.crs is None and records.crs is not None:
        text = "The layers were taken to be in the records' coordinate system."
        records = records.note(Note("layers-crs", text))
    elif crs is not records.crs:
        taken = "longitude and latitude" if crs and crs.is_geographic else "those of the layers"
        text = f"The records' coordinates were taken to be {taken}."
        records = records.note(Note("records-crs", text))
    if grid.is_lon_lat or (crs is not None and crs.is_geographic):
        is_point = pd.isna(records.polygons)
        records = records.drop((records.x == 0) & (records.y == 0) & is_point, AT_ZERO)
    x, y = grid.project(records.x, records.y, crs)
    placed = replace(records, x=grid.wrap(x), y=y, crs=grid.crs)
    if placed.polygons is not None:
        placed = fill_polygons(placed, crs, grid)
    return placed.drop(grid.cells_at(placed.x, placed.y) < 0, OUTSIDE)


def in_system_of(records: Records, others: Records) -> Records:
    """The others in the records' coordinate system, if both are known."""
    wanted, own = records.known_crs, others.known_crs
    if same_crs(wanted, own):
        return others
    x, y = Transformer.from_crs(own, wanted, always_xy=True).transform(others.x, others.y)
    return replace(others, x=x, y=y, crs=wanted)


def check_coordinates(records: Records) -> None:
    if not records.used.any():
        raise InputError(
            f"No row of {records.name} has coordinates that can be read. Write them as plain "
            f"numbers, or name the right columns with {x_and_y()}."
        )


def _readings(records: Records, grid: Grid) -> list[CRS | None]:
    """The coordinate systems that the records could be in, the likeliest first."""
    beyond_the_globe = np.median(np.abs(records.y[records.used])) > 360
    # GeoJSON claims longitude and latitude whatever it holds.
    is_claimed = not records.recipe.get("crs") and beyond_the_globe
    if records.crs is not None and not (records.crs.is_geographic and is_claimed):
        return [records.crs]
    if grid.crs is None or beyond_the_globe:
        return [grid.crs]
    return [LON_LAT] if records.named_as_degrees and not grid.is_lon_lat else [grid.crs, LON_LAT]


def _system_that_lands(records: Records, grid: Grid) -> CRS | None:
    """The reading that puts most records on the grid. Doubt is refused."""
    readings = _readings(records, grid)
    used = records.used

    def count_landing(x: np.ndarray, y: np.ndarray, crs: CRS | None) -> int:
        x, y = grid.project(x, y, crs)
        return int(np.sum(grid.cells_at(grid.wrap(x), y)[used] >= 0))

    counts = [count_landing(records.x, records.y, crs) for crs in readings]
    if records.polygons is not None:  # one can reach the layers though its middle is off them
        touching = [count_touching(records.polygons[used], crs, grid) for crs in readings]
        counts = list(map(max, counts, touching, strict=True))
    swapped = max(count_landing(records.y, records.x, crs) for crs in readings)
    if swapped > 2 * max(counts):
        raise InputError(
            f"The coordinates in {records.name} look swapped: {max(counts):,} records lie on the "
            f"layers as they are, and {swapped:,} with x and y exchanged. Name the longitude or "
            f"easting with {spelled('x')}, and the latitude or northing with {spelled('y')}."
        )
    if max(counts) == 0:
        raise InputError(_none_landed(records, grid))
    if min(counts) > 0 and len(readings) > 1 and not grid.is_lon_lat:
        raise InputError(
            f"The coordinates in {records.name} lie on the layers both as degrees and as map "
            f"units. Say which with {spelled('crs')}, as in {spelled('crs', 'EPSG:4326')} for "
            "longitude and latitude."
        )
    return readings[int(np.argmax(counts))]


def _none_landed(records: Records, grid: Grid) -> str:
    x, y = records.x[records.used], records.y[records.used]
    west, south, east, north = grid.bounds
    system = grid.crs.name if grid.crs else "no stated coordinate system"
    return (
        f"No record of {records.name} lies on the layers. The records span x {x.min():.8g} to "
        f"{x.max():.8g} and y {y.min():.8g} to {y.max():.8g}; the layers span x {west:.8g} to "
        f"{east:.8g} and y {south:.8g} to {north:.8g} ({system}). Give the records' coordinate "
        f"system with {spelled('crs')}, and check that no decimal point or minus sign was lost."
    )
