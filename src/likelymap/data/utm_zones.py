"""UTM zones as records give them: 33, 33N, 33T, 55S or 55 south."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyproj import CRS
from pyproj.crs import ProjectedCRS
from pyproj.crs.coordinate_operation import UTMConversion

from likelymap.data.numbers import distinct_text

NORTH, EITHER, SOUTH = 1, 0, -1
# S is the southern hemisphere, or else the band from 32 to 40 degrees north, with these northings.
BAND_S = (3_500_000, 4_470_000)
# The zones end at 80 degrees south and at 84 north.
LEAST_IN_SOUTH, MOST_IN_NORTH = 1_100_000, 9_350_000
_ZONE = re.compile(
    r"(?:UTM|MGA|AMG)?[ _]*(?:ZONE|Z)?[ _]*(-?)(\d\d?)(?:[.,]0)?[ _-]*([A-Z]*)(?:\s*\(.*\))?"
)
_LETTERS = {"", "NORTH", "SOUTH", "NORTHERN", "SOUTHERN", *"CDEFGHJKLMNPQRSTUVWX"}


@dataclass(frozen=True, eq=False)
class Zones:
    """For each row: its zone, or 0 if it has none that can be read, and its hemisphere."""

    numbers: np.ndarray
    hemispheres: np.ndarray
    has_letters: bool


def read_zones(column: pd.Series, letters: pd.Series | None, northings: np.ndarray) -> Zones:
    """``letters`` may be a column of hemispheres or bands. Rows not in use have NaN northings."""
    positions, distinct = distinct_text(column)
    parsed = [_zone(text) for text in distinct]
    numbers = np.array([number for number, _ in parsed])[positions]
    marks = np.array([mark for _, mark in parsed], "U8")[positions]
    if letters is not None:
        positions, distinct = distinct_text(letters)
        apart = np.array([_zone(f"1 {text}")[1] for text in distinct], "U8")[positions]
        marks = np.where(marks == "", apart, marks)
    in_use = ~np.isnan(northings) & (numbers > 0)
    met = set(np.unique(marks[in_use]).tolist())
    meanings = {mark: SOUTH if mark < "N" or mark.startswith("SO") else NORTH for mark in met}
    meanings |= {"": EITHER, "S": _meaning_of_s(met, northings[in_use & (marks == "S")])}
    hemispheres = np.zeros(len(numbers), int)
    for mark, meaning in meanings.items():
        hemispheres[marks == mark] = meaning
    is_open = hemispheres == EITHER
    hemispheres[is_open & (northings < LEAST_IN_SOUTH)] = NORTH
    hemispheres[is_open & (northings > MOST_IN_NORTH)] = SOUTH
    return Zones(numbers, hemispheres, "" not in met)


def _zone(text: str) -> tuple[int, str]:
    match = _ZONE.fullmatch(text.upper())
    if match is None or not 1 <= int(match[2]) <= 60 or match[3] not in _LETTERS:
        return 0, ""
    return int(match[2]), "SOUTH" if match[1] else match[3]


def _meaning_of_s(met: set[str], northings: np.ndarray) -> int:
    if len(northings) == 0 or not BAND_S[0] <= np.median(northings) <= BAND_S[1]:
        return SOUTH
    return NORTH if met & {"R", "T"} else EITHER  # the bands on either side of it


def zone_of(crs: CRS | None) -> tuple[int, int] | None:
    """The zone and hemisphere of a UTM system, under any name, such as Australia's MGA."""
    if crs is not None and crs.is_bound:
        crs = crs.source_crs
    if crs is None or not crs.is_projected or crs.coordinate_operation is None:
        return None
    values = {one.name: float(one.value) for one in crs.coordinate_operation.params}
    zone, rest = divmod(values.get("Longitude of natural origin", 0) + 183, 6)
    form = values.get("Scale factor at natural origin"), values.get("False easting"), rest
    hemisphere = {0.0: NORTH, 10_000_000.0: SOUTH}.get(values.get("False northing", -1))
    return (int(zone), hemisphere) if form == (0.9996, 500_000, 0) and hemisphere else None


def utm_system(datum: CRS, zone: int, hemisphere: int) -> CRS:
    letter = "N" if hemisphere == NORTH else "S"
    name = f"{datum.name} / UTM zone {zone}{letter}"
    return CRS(ProjectedCRS(UTMConversion(str(zone), letter), name, geodetic_crs=datum).to_wkt())
