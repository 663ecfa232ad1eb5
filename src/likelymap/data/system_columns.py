"""Find what a table says of its coordinate system: in a column of datums or zones, or by origin."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pyproj import CRS

from likelymap.data import vocabulary
from likelymap.data.datums import is_unstated, read_datum
from likelymap.data.grid import LON_LAT
from likelymap.data.grid_references import BRITISH_NATIONAL_GRID
from likelymap.data.numbers import distinct_text
from likelymap.data.records import Records
from likelymap.data.stated_systems import StatedSystems, Statement
from likelymap.data.utm_zones import NORTH, Zones, read_zones, zone_of
from likelymap.errors import InputError, listing
from likelymap.spelling import spelled

# Zones are stretched a little to take in a whole survey.
EASTINGS = (50_000, 950_000)
MOST_DATUMS = 200
NO_ZONES = (None, None, False)

# Where they come from, in words; each row's position among them; and the datums.
type Datums = tuple[str, np.ndarray | int, list[CRS | None]]


def with_stated_systems(records: Records, given: CRS | None) -> Records:
    """In the system that is given or stated, or else waiting for the layers to settle it."""
    if records.coordinate_columns is None or not records.used.any():
        return replace(records, crs=given or records.crs)
    stated = _stated_systems(records, given)
    if stated is None:
        return replace(records, crs=given)
    if given is not None:
        stated.check_against(records.x, records.y, given)
        if not (given.is_geographic and stated.zones):
            return replace(records, crs=given)
        # Beside zones, it can only be their datum.
        statements = [replace(one, datum=one.datum or given) for one in stated.statements]
        stated = replace(stated, statements=statements)
    if stated.may_be_other_zones or not all(one.is_complete for one in stated.statements):
        return replace(records, stated=stated)
    return records.located(stated, None, NORTH)


def _stated_systems(records: Records, given: CRS | None) -> StatedSystems | None:
    used = records.used
    in_degrees = (np.abs(records.x) <= 360) & (np.abs(records.y) <= 360)
    are_metres = bool(in_degrees[used].mean() < 0.5)
    zone_column, zones, may_be_other_zones = _zones(records, given) if are_metres else NO_ZONES
    source, datum_of_row, datums = _datums(records, are_metres, given)
    if zones is None and not any(datums):
        return None
    if not any(datum.is_projected for datum in datums if datum):
        in_degrees[:] = not are_metres  # a row unlike the others has lost its decimal point
    parts = {"in_degrees": in_degrees, "datum": datum_of_row}
    if zones is not None:
        parts |= {"zone": zones.numbers, "hemisphere": zones.hemispheres}
        source = " and ".join(filter(None, [f"the column {zone_column}", source]))
    groups = pd.DataFrame(parts)[used].groupby(list(parts))
    of_row = np.full(len(records), -1)
    of_row[used] = groups.ngroup()
    statements = []
    for are_small, position, *zone in groups.size().index:
        datum = datums[position]
        # Small numbers in a projected system are metres, unless they are called degrees.
        if are_small and (records.named_as_degrees or datum is None or datum.is_geographic):
            statements.append(Statement(True, datum))
        else:
            statements.append(Statement(False, datum, *map(int, zone)))
    return StatedSystems(records.name, source, statements, of_row, zone_column, may_be_other_zones)


def _zones(records: Records, given: CRS | None) -> tuple[str | None, Zones | None, bool]:
    """The column of UTM zones, what it holds, and whether they may be zones of something else."""
    names = list(records.table.columns)
    rows = records.used
    utm_pairs = [pair for pair in vocabulary.map_pairs(names) if "utm" in vocabulary.words(pair[0])]
    is_of_others = bool(utm_pairs) and records.coordinate_columns not in utm_pairs
    are_eastings = EASTINGS[0] < np.median(records.x[rows]) < EASTINGS[1]
    if _are_grid_references(records) or is_of_others or not are_eastings:
        return NO_ZONES
    letters = next(map(records.first_column, vocabulary.ZONE_LETTER.columns(names)), None)
    for name in vocabulary.UTM_ZONE.columns(names) + vocabulary.ANY_ZONE.columns(names):
        column = records.first_column(name)
        zones = read_zones(column, letters, np.where(rows, records.y, np.nan))
        positions, distinct = distinct_text(column)
        is_blank = np.array(list(map(is_unstated, distinct)))[positions]
        numbers = zones.numbers[rows & ~is_blank]
        if len(numbers) == 0:
            continue
        if np.mean(numbers > 0) < 0.5:
            if given is None and {"utm", "zone"} <= set(vocabulary.words(name)):
                first = column[rows & ~is_blank].iloc[0]
                raise InputError(
                    f"The column {name} of {records.name} holds '{first}'. Write zones as in 33N, "
                    f"or give the coordinate system with {spelled('crs')}."
                )
            continue
        met = np.unique(numbers[numbers > 0])
        is_doubtful = vocabulary.ANY_ZONE.is_called(name) and not (zones.has_letters or utm_pairs)
        if is_doubtful and not _could_be_utm(met, given):
            continue
        if len(met) == 1:  # a zone is often written only once
            zones.numbers[is_blank] = met[0]
            zones.hemispheres[is_blank] = zones.hemispheres[rows & ~is_blank][0]
        return name, zones, is_doubtful
    return NO_ZONES


def _could_be_utm(zones: np.ndarray, given: CRS | None) -> bool:
    """Other zones are counted from 1, where UTM's has little but sea."""
    if given is not None and given.is_projected:
        usual = zone_of(given)
        return usual is not None and bool(np.all(np.abs(zones - usual[0]) <= 2))
    return bool(zones[0] > 1 or zones[-1] == 60)


def _are_grid_references(records: Records) -> bool:
    return records.square_sides is not None


def _datums(records: Records, are_metres: bool, given: CRS | None) -> Datums:
    assert records.coordinate_columns is not None
    names = list(records.table.columns)
    x_name = records.coordinate_columns[0]
    if _are_grid_references(records):
        return f"the grid references in {x_name}", 0, [CRS.from_epsg(BRITISH_NATIONAL_GRID)]
    is_download = records.named_as_degrees and not are_metres
    is_verbatim = vocabulary.VERBATIM.is_in(f"{x_name} {records.name}")
    if is_download and vocabulary.FROM_GBIF.columns(names) and not is_verbatim:
        # GBIF has converted them, though a column may still name the collector's datum.
        return "the rules of GBIF", 0, [LON_LAT]
    if any(map(str.isdigit, x_name)) and (in_name := read_datum(x_name)):
        return f"the name {x_name}", 0, [in_name]
    # Where a table has both degrees and metres, a projection says nothing of the degrees.
    has_both = vocabulary.coordinate_pair(names, is_projected=True) != records.coordinate_columns
    has_both = has_both or bool(vocabulary.GRID_REFERENCE.columns(names))
    for name in vocabulary.DATUM.columns(names):
        positions, datums = _datum_column(records, name, given)
        if has_both and records.named_as_degrees:
            datums = [None if datum and datum.is_projected else datum for datum in datums]
        if any(datums):
            return f"the column {name}", positions, datums
    if is_download and given is None:
        if vocabulary.DARWIN_CORE_LONGITUDE.is_called(x_name):
            return "the custom of Darwin Core", 0, [LON_LAT]
        if vocabulary.FROM_EBIRD_OR_INATURALIST.columns(names):
            return "the rules of eBird and iNaturalist", 0, [LON_LAT]
    return "", 0, [None]


def _datum_column(
    records: Records, name: str, given: CRS | None
) -> tuple[np.ndarray, list[CRS | None]]:
    """With no datums at all if it holds dates, as a column called Datum does in German."""
    positions, distinct = distinct_text(records.first_column(name))
    in_use = np.flatnonzero(np.bincount(positions[records.used], minlength=len(distinct))).tolist()
    stated = {place: distinct[place] for place in in_use if not is_unstated(distinct[place])}
    if len(stated) > MOST_DATUMS:
        return positions, []
    datums = {place: read_datum(text) for place, text in stated.items()}
    unknown = [stated[place] for place, datum in datums.items() if datum is None]
    if vocabulary.words(name) == ("datum",):
        # A year is also the code of some projection.
        are_named = any(
            datum and (datum.is_geographic or not stated[place][0].isdigit())
            for place, datum in datums.items()
        )
        have_digits = all(any(map(str.isdigit, text)) for text in stated.values())
        if not are_named and have_digits and _look_like_dates(list(stated.values())):
            return positions, []
    if unknown and given is None:
        raise InputError(
            f"The column {name} of {records.name} names a datum that is not known: "
            f"{listing(unknown, 4)}. Write its EPSG code there, as in EPSG:4267, or give the "
            f"coordinate system with {spelled('crs')}. If it holds no datums, rename it."
        )
    return positions, [datums.get(place) for place in range(len(distinct))]


def _look_like_dates(values: list[str]) -> bool:
    return len(values) > 3 or all(text[0].isdigit() for text in values)
