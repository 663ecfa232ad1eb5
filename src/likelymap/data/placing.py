"""Bring records into the layers' coordinates."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from pyproj import CRS, Transformer

from likelymap.data.earth import earth_of
from likelymap.data.grid import LON_LAT, Grid, same_crs
from likelymap.data.record_files import x_and_y
from likelymap.data.records import Records
from likelymap.data.stated_systems import SAME_PLACE, shift_between
from likelymap.data.training_areas import count_touching, fill_polygons
from likelymap.data.utm_zones import NORTH
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

OUTSIDE = Note("outside-layers", "outside the layers")
AT_ZERO = Note("at-zero", "at 0, 0")
# A swap is judged from at most so many records, and never from only a few.
TRIED_FOR_SWAP, FEWEST_FOR_SWAP = 200, 5

type DataFinder = Callable[[np.ndarray], np.ndarray]  # which of some cells have data


def place_records(records: Records, grid: Grid, has_data: DataFinder | None = None) -> Records:
    """The records in the grid's coordinate system, with those off the grid set aside.

    A polygon becomes one record for each of its cells.
    """
    check_coordinates(records)
    records = in_stated_system(records, grid)
    crs = _system_that_lands(records, grid)
    if has_data is not None and records.polygons is None:
        records = _check_swap_on_data(records, crs, grid, has_data)
    if grid.crs is None and records.crs is not None:
        text = "The layers were taken to be in the records' coordinate system."
        records = records.note(Note("layers-crs", text))
    elif crs is not records.crs:
        _refuse_open_datum(records, grid)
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


def in_stated_system(records: Records, grid: Grid | None = None) -> Records:
    """Settle what the columns of zones and datums leave open, by the grid if there is one."""
    stated = records.stated
    if stated is None:
        return records
    usual = grid.crs if grid else None
    readings = [records.located(stated, usual, hemisphere) for hemisphere in stated.hemispheres]
    is_doubtful = stated.may_be_other_zones
    if grid is None:
        if len(stated.zones) == 1 and (is_doubtful or len(readings) > 1):
            return replace(records, stated=None)  # within one zone, flat metres are true enough
        if is_doubtful and np.ptp(list(stated.zones)) > 2:
            return _without_zones(records, usual)
        counts = [1] * len(readings)
    else:
        counts = [_count_landing(one, one.crs, grid) for one in readings]
    if is_doubtful and grid is not None:
        other = _without_zones(records, usual)
        count = _count_landing(other, other.crs, grid)
        if max(counts) == 0 < count:
            return other
        if max(counts) < 0.8 * count:
            raise InputError(
                f"Does the column {stated.zone_column} of {records.name} hold UTM zones? If so, "
                f"{max(counts):,} records lie on the layers, and if not, {count:,}. Call it "
                "utm_zone if it does, and give it another name if not."
            )
    if (len(readings) > 1 and min(counts) > max(counts) / 2) or (is_doubtful and grid is None):
        zone = min(stated.zones)
        raise InputError(
            f"The UTM zones in the column {stated.zone_column} of {records.name} "
            f"({listing(sorted(stated.zones))}) could be north or south of the equator. Write them "
            f"as in '{zone} north' or '{zone} south'. If they are not UTM zones, rename the column."
        )
    return readings[int(np.argmax(counts))]


def _without_zones(records: Records, usual: CRS | None) -> Records:
    assert records.stated is not None
    text = f"The column {records.stated.zone_column} was not taken for UTM zones, which do not fit."
    located = records.located(records.stated.without_zones(), usual, NORTH)
    return located.note(Note("other-zones", text))


def in_system_of(records: Records, others: Records) -> Records:
    """The others in the records' coordinate system, if both are known."""
    wanted, own = records.known_crs, others.known_crs
    if same_crs(wanted, own):
        return others
    x, y = Transformer.from_crs(own, wanted, always_xy=True).transform(others.x, others.y)
    return replace(others, x=x, y=y, crs=wanted)


def check_coordinates(records: Records) -> None:
    if not records.used.any():
        form = "plain numbers" if records.square_sides is None else "British grid references"
        raise InputError(
            f"No row of {records.name} has coordinates that can be read. Write them as "
            f"{form}, or name the right columns with {x_and_y()}."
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
    counts = [_count_landing(records, crs, grid) for crs in readings]
    if records.polygons is not None:  # one can reach the layers though its middle is off them
        touching = [count_touching(records.polygons[used], crs, grid) for crs in readings]
        counts = list(map(max, counts, touching, strict=True))
    swapped = max(_count_landing(_exchanged(records), crs, grid) for crs in readings)
    if swapped > 2 * max(counts):
        raise InputError(_look_swapped(records, "lie on the layers", max(counts), swapped))
    if max(counts) == 0:
        raise InputError(_none_landed(records, grid))
    if min(counts) > 0 and len(readings) > 1 and not grid.is_lon_lat:
        raise InputError(
            f"The coordinates in {records.name} lie on the layers both as degrees and as map "
            f"units. Say which with {spelled('crs')}, as in {spelled('crs', 'EPSG:4326')} for "
            "longitude and latitude."
        )
    return readings[int(np.argmax(counts))]


def _cells_under(records: Records, crs: CRS | None, grid: Grid) -> np.ndarray:
    """Of the records in use; -1 off the grid."""
    x, y = grid.project(records.x[records.used], records.y[records.used], crs)
    return grid.cells_at(grid.wrap(x), y)


def _count_landing(records: Records, crs: CRS | None, grid: Grid) -> int:
    return int(np.sum(_cells_under(records, crs, grid) >= 0))


def _exchanged(records: Records) -> Records:
    return replace(records, x=records.y, y=records.x)


def _look_swapped(records: Records, lie: str, count: int, swapped: int) -> str:
    return (
        f"The coordinates in {records.name} look swapped: {count:,} records {lie} as they are, and "
        f"{swapped:,} with x and y exchanged. Name the longitude or easting with {spelled('x')}, "
        f"and the latitude or northing with {spelled('y')}."
    )


def _check_swap_on_data(
    records: Records, crs: CRS | None, grid: Grid, has_data: DataFinder
) -> Records:
    """On layers of the world, swapped records are still on the grid, but mostly at sea."""
    rows = np.flatnonzero(records.used)
    tried = records.take(rows[:: -(-len(rows) // TRIED_FOR_SWAP)])
    exchanged = _cells_under(_exchanged(tried), crs, grid)
    needed = max(FEWEST_FOR_SWAP, len(tried) / 2)
    if np.sum(exchanged >= 0) < needed:
        return records
    count = int(has_data(_cells_under(tried, crs, grid)).sum())
    if count >= 0.8 * len(tried):
        return records
    swapped = int(has_data(exchanged).sum())
    if swapped < max(needed, 1.25 * count):
        return records
    text = _look_swapped(records, f"of {len(tried):,} have data", count, swapped)
    # Records on small islands can look the same, so naming the columns has the last word.
    is_open = records.coordinate_columns is not None and not records.recipe.get("x")
    if count == 0 or (is_open and swapped > 2 * count):
        raise InputError(text + (" Do so too if they are right as they are." if count else ""))
    return records.note(Note("maybe-swapped", text.replace("look", "may be", 1)))


def _refuse_open_datum(records: Records, grid: Grid) -> None:
    """Degrees from a GPS are on WGS 84, and those from an old map on the layers' datum."""
    if not records.named_as_degrees or grid.crs is None or not grid.is_lon_lat:
        return
    shift = shift_between(records.x[records.used], records.y[records.used], grid.crs, LON_LAT)
    if shift > max(SAME_PLACE, earth_of(grid).largest_cell ** 0.5 / 2):
        own = ":".join(grid.crs.to_authority() or [grid.crs.name])
        raise InputError(
            f"{records.name} states no datum, and the layers' ({grid.crs.name}) is {shift:,.0f} m "
            f"from that of a GPS. Pass {spelled('crs', 'EPSG:4326')} if the records are from a GPS "
            f"or a web map, or {spelled('crs', own)} if they are on the layers' datum."
        )


def _none_landed(records: Records, grid: Grid) -> str:
    x, y = records.x[records.used], records.y[records.used]
    west, south, east, north = grid.bounds
    system = grid.crs.name if grid.crs else "no stated coordinate system"
    stated = "".join(f" {note}" for note in records.notes if note.code == "stated-crs")
    return (
        f"No record of {records.name} lies on the layers. The records span x {x.min():.8g} to "
        f"{x.max():.8g} and y {y.min():.8g} to {y.max():.8g}; the layers span x {west:.8g} to "
        f"{east:.8g} and y {south:.8g} to {north:.8g} ({system}). Give the records' coordinate "
        f"system with {spelled('crs')}, and check that no decimal point or minus sign was lost."
        f"{stated}"
    )
