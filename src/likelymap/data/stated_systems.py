"""The coordinate systems that a table states for its rows, by datum, UTM zone or origin."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from likelymap.data.grid import LON_LAT, Coordinates, same_crs
from likelymap.data.utm_zones import EITHER, NORTH, SOUTH, utm_system, zone_of
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

# Modern datums, such as WGS 84, NAD83 and ETRS89, differ by less than this many metres.
SAME_PLACE = 5.0
NO_SYSTEM = Note("no-system", "no UTM zone or coordinate system that can be read")


@dataclass(frozen=True)
class Statement:
    """What some rows say of their coordinates."""

    in_degrees: bool
    datum: CRS | None  # or a whole projected system
    zone: int = 0
    hemisphere: int = EITHER

    @property
    def is_complete(self) -> bool:
        if self.in_degrees or self.datum is None:
            return self.in_degrees
        return self.datum.is_projected or bool(self.zone and self.hemisphere)


class Located(NamedTuple):
    """Rows in one system, and the note that says how they came there."""

    x: np.ndarray
    y: np.ndarray
    crs: CRS | None
    notes: list[Note]
    unplaced: np.ndarray  # rows that lack what the others state


@dataclass(frozen=True, eq=False)
class StatedSystems:
    """What is left unsaid, such as the hemisphere, is taken from ``crs=`` or from the layers."""

    file: str
    source: str  # in words, as in "the column utm_zone"
    statements: list[Statement]
    of_row: np.ndarray  # the position of each row's statement; -1 for a row that is not used
    zone_column: str | None = None
    may_be_other_zones: bool = False  # such as those of vegetation

    def take(self, rows: np.ndarray) -> StatedSystems:
        return replace(self, of_row=self.of_row[rows])

    def without_zones(self) -> StatedSystems:
        statements = [Statement(one.in_degrees, one.datum) for one in self.statements]
        return replace(self, statements=statements, zone_column=None, may_be_other_zones=False)

    @property
    def zones(self) -> set[int]:
        return {one.zone for one in self.statements} - {0}

    @property
    def hemispheres(self) -> list[int]:
        """Those to try, for rows that could be in either."""
        is_open = any(one.zone and one.hemisphere == EITHER for one in self.statements)
        return [NORTH, SOUTH] if is_open else [NORTH]

    def locate(
        self, x: np.ndarray, y: np.ndarray, usual: CRS | None, hemisphere: int = NORTH
    ) -> Located:
        """In the rows' one system, or in longitude and latitude if they have several."""
        systems: dict[CRS, np.ndarray] = {}
        unplaced = np.zeros(len(x), bool)
        unstated = 0
        for position, statement in enumerate(self.statements):
            rows = self.of_row == position
            crs = None
            if rows.any() and (statement.zone or statement.is_complete or not self.zone_column):
                crs = self._system(statement, x[rows], y[rows], usual, hemisphere)
            if crs is None:
                unplaced |= rows
            else:
                systems[crs] = systems.get(crs, False) | rows
                unstated += rows.sum() if statement.in_degrees and not statement.datum else 0
        if not systems or (
            self.zone_column is None and not any(one.datum for one in self.statements)
        ):
            return Located(x, y, None, [], np.zeros(len(x), bool))
        names = [f"{crs.name} ({rows.sum():,} records)" for crs, rows in systems.items()]
        text = f"Going by {self.source}, the coordinates were read as {listing(names)}."
        if unstated:
            text += f" {unstated:,} of them state no datum."
        notes = [Note("stated-crs", text)]
        if len(systems) == 1:
            return Located(x, y, next(iter(systems)), notes, unplaced)
        lon, lat = np.full((2, len(x)), np.nan)
        for crs, rows in systems.items():
            lon[rows], lat[rows] = _lon_lat(x[rows], y[rows], crs)
        at_zero = (x == 0) & (y == 0)  # which must still be known for what it is
        lon[at_zero] = lat[at_zero] = 0
        return Located(lon, lat, LON_LAT, notes, unplaced)

    def check_against(self, x: np.ndarray, y: np.ndarray, given: CRS) -> None:
        """Refuse a ``crs=`` that puts the records elsewhere than the table does."""
        _, hemisphere = zone_of(given) or (0, NORTH)
        for position, statement in enumerate(self.statements):
            rows = self.of_row == position
            theirs = given
            if given.is_geographic and statement.zone:
                theirs = utm_system(given, statement.zone, statement.hemisphere or hemisphere)
            elif statement.datum is None and not statement.zone:
                continue
            crs = self._system(statement, x[rows], y[rows], theirs, hemisphere)
            if crs is not None and not shift_between(x[rows], y[rows], crs, theirs) < SAME_PLACE:
                raise InputError(
                    f"Going by {self.source}, {self.file} has coordinates in {crs.name}, and "
                    f"{spelled('crs')} says {given.name}. Leave out {spelled('crs')}, or if the "
                    "file is wrong, correct it."
                )

    def _system(
        self, stated: Statement, x: np.ndarray, y: np.ndarray, usual: CRS | None, hemisphere: int
    ) -> CRS | None:
        datum = stated.datum
        if stated.in_degrees:
            return datum.geodetic_crs if datum else LON_LAT
        if datum is not None and datum.is_projected:
            return datum
        usual_zone = zone_of(usual)
        zone = (stated.zone, stated.hemisphere or hemisphere) if stated.zone else usual_zone
        usual_datum = usual.geodetic_crs if usual else None
        if zone is not None:
            datum = datum or (usual_datum if usual_zone else None) or LON_LAT
            is_usual = zone == usual_zone and same_crs(datum, usual_datum)
            return usual if is_usual else utm_system(datum, *zone)
        if usual is None or usual_datum is None or not usual.is_projected:
            return None
        if datum is None:
            return usual
        # A national grid has one datum, and a GPS receiver says WGS 84 whichever grid it shows.
        lon, lat = _lon_lat(x[:1], y[:1], usual)
        if min(shift_between(lon, lat, datum, one) for one in (usual_datum, LON_LAT)) < SAME_PLACE:
            return usual
        raise InputError(
            f"Going by {self.source}, the eastings and northings of {self.file} are on the datum "
            f"{datum.name}, unlike {usual.name}. Give their own system with {spelled('crs')}, or "
            "correct the column."
        )


def shift_between(x: np.ndarray, y: np.ndarray, first: CRS, second: CRS) -> float:
    """How many metres apart two systems put the same coordinates; NaN if one has no such place."""
    step = max(1, len(x) // 100)
    ends = [_lon_lat(x[::step], y[::step], crs) for crs in (first, second)]
    geod = LON_LAT.get_geod()
    assert geod is not None
    distances = np.asarray(geod.inv(*ends[0], *ends[1])[2])
    return float(np.median(distances[np.isfinite(distances)])) if any(distances >= 0) else np.nan


def _lon_lat(x: np.ndarray, y: np.ndarray, crs: CRS) -> Coordinates:
    try:
        return Transformer.from_crs(crs, LON_LAT, always_xy=True).transform(x, y)
    except ProjError:  # a site grid has no place on the globe
        return np.full(len(x), np.nan), np.full(len(y), np.nan)
