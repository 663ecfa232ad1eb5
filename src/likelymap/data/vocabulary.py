"""What the names of records' columns mean: in Darwin Core, eBird, iNaturalist and field sheets.

Every guess from a column's name is made here, and by whole words: ozone is not a zone.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

_NAMESPACE = r"^(https?://\S+/|(dwc|gbif|dcterms):)"
_CAMEL_HUMP = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
_TRIMMINGS = r"( (in )?(dd|deg|degrees|m|meters|metres|wgs 84))+$"


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """A name's words and numbers, in lower case and without accents.

    >>> words("gbifID"), words("SCIENTIFIC NAME"), words("Espèce_2")
    (('gbif', 'id'), ('scientific', 'name'), ('espece', '2'))
    """
    letters = unicodedata.normalize("NFKD", re.sub(_NAMESPACE, "", name.strip()))
    text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(_CAMEL_HUMP, " ", text).casefold()))


def _bare(name: str) -> str:
    """``Longitude (°E)``, ``lon_dd`` and ``X_m`` without their trimmings or spaces."""
    spaced = " ".join(words(re.sub(r"[(\[].*[)\]]", "", name)))
    return re.sub(_TRIMMINGS, "", spaced).replace(" ", "")


class Term:
    """The phrases for one thing, the most trusted first. Their spacing does not matter.

    >>> zone = Term("utm zone, zone")
    >>> zone.columns(["Zone", "ozone", "UTMZone"]), zone.is_in("life_zone"), zone.is_in("ozone")
    (['UTMZone', 'Zone'], True, False)
    """

    def __init__(self, *lists: str) -> None:
        self.phrases = ["".join(phrase.split()) for one in lists for phrase in one.split(",")]

    def is_called(self, name: str) -> bool:
        """Whether the whole name is one of the phrases."""
        return _bare(name) in self.phrases

    def columns(self, names: Iterable[str]) -> list[str]:
        found = filter(self.is_called, names)
        return sorted(found, key=lambda name: self.phrases.index(_bare(name)))

    def is_in(self, name: str) -> bool:
        return self.end_in(name) > 0

    def end_in(self, name: str) -> int:
        """The number of the word that ends the last phrase in a name, or 0 if it has none."""
        parts = words(name)
        for end in range(len(parts), 0, -1):
            if any("".join(parts[start:end]) in self.phrases for start in range(end)):
                return end
        return 0

    def others_in(self, name: str) -> tuple[str, ...]:
        """A name's words, but for those that are among the phrases."""
        return tuple(word for word in words(name) if word not in self.phrases)


# Places. Some phrases are what is left of a name in a shapefile, which keeps ten letters.

LONGITUDE = Term(
    "decimal longitude, longitude, lon, long, lng, dd long, dd lon, decimal lon, longitud"
)
LATITUDE = Term("decimal latitude, latitude, lat, dd lat, decimal lat, latitud")
EASTING = Term("easting, eastings, rechtswert")
NORTHING = Term("northing, northings, hochwert")
MAP_AXES = [
    (Term("x"), Term("y")),
    (EASTING, NORTHING),
    (Term("east"), Term("north")),
    (Term("point x, x coord, coord x"), Term("point y, y coord, coord y")),
    (Term("utm x, utm e"), Term("utm y, utm n")),
]
SHORT_AXES = [(Term("x"), Term("y")), (Term("e, east"), Term("n, north"))]
# Without one of these, name.x and name.y are more likely left from joining two tables.
MAP_WORDS = Term(
    "utm, mga, amg, bng, osgb, os, nztm, gps, grid, map, coord, coords, coordinate, coordinates",
    "centroid, proj, projected, wgs, nad, etrs, gda, agd, ed",
)
COMPASS = Term("e, w, n, s")
GRID_REFERENCE = Term(
    "grid ref, grid reference, os grid ref, os grid reference, osgr, ngr, bng, os ref, os grid",
    "national grid reference, british national grid, output map ref, grid square, monad, tetrad",
    "hectad",
)
UTM_ZONE = Term(
    "utm zone, zone utm, mga zone, amg zone, grid zone, utm zone number, zona utm, huso, huso utm",
    "fuso, fuseau, utm",
)
ANY_ZONE = Term("zone, zona, zone number")  # which may as well be one of vegetation
ZONE_LETTER = Term("hemisphere, utm hemisphere, zone letter, utm band, latitude band")
DATUM = Term(
    "geodetic datum, geodetic da, horizontal datum, map datum, gps datum, utm datum, epsg",
    "epsg code, srid, crs, srs, coordinate system, coordinate reference system, datum",
)
DARWIN_CORE_LONGITUDE = Term("decimal longitude")
FROM_GBIF = Term("gbif id, dataset key, last interpreted")
FROM_EBIRD_OR_INATURALIST = Term(
    "sampling event identifier, global unique identifier, quality grade, positional accuracy",
    "public positional accuracy, coordinates obscured, iconic taxon name",
)
VERBATIM = Term("verbatim")

# How far a record can be trusted

PLACE_WORDS = Term(
    "coordinate, coordinates, coord, position, positional, location, locational, gps, horizontal",
    "spatial, georeference, xy",
)
DOUBT_WORDS = Term("uncertainty, accuracy, precision, error")
UNCERTAINTY = Term("coordinate uncertainty in meters, coordinate uncertainty, accuracy")
METRES_IN = {"m": 1, "meters": 1, "metres": 1, "km": 1000, "ft": 0.3048, "feet": 0.3048}
OBSCURED = Term("coordinates obscured, obscured, geoprivacy, taxon geoprivacy")
PRIVATE, PUBLIC = Term("private"), Term("public")
BASIS_OF_RECORD = Term("basis of record, basis of rec, record basis")

# What was recorded

_SCIENTIFIC_NAMES = (
    "accepted scientific name, scientific name, scientific, sci name, latin name, binomial",
    "nombre cientifico, nom scientifique, wissenschaftlicher name",
)
SCIENTIFIC_NAME = Term(*_SCIENTIFIC_NAMES)
SPECIES = Term(
    "species, taxon species name",
    *_SCIENTIFIC_NAMES,
    "species name, taxon, taxon name, genus species, sp, spp, especie, espece, artname",
    "common name, vernacular name, english name, species code, sp code, species id, sp id",
    "specific epithet",
)
OCCURRENCE_STATUS = Term("occurrence status")
STATUS = Term(
    "occurrence status, presence, present, pa, occurrence, pres abs, presence absence",
    "present absent, species observed, detected, detection, occ, occupied, presencia",
)
ANY_STATUS = Term("status, found, observed, result")  # only a word such as "absent" counts there
COUNT = Term(
    "individual count, observation count, organism quantity, count, counts, abundance, how many",
    "individuals, number of individuals, no of individuals, n individuals, num individuals",
    "number seen, number observed, total count",
)
_DATES = "datetime, timestamp, date, event date, observation date, observed on, sample date"
DATE = Term(_DATES, "year")
TIME = Term(_DATES, "time, year, yr, month, day, step, t")
DEPTH = Term("depth, horizon, hzdept, hzdepb, hzname, tiefe, profundidad, profondeur")
TOP = Term("top, upper, from")
BESIDE_DEPTH = Term(
    "top, upper, from, min, minimum, start, bottom, bot, lower, to, max, maximum, end, mid",
    "sample, sampling, soil, core, layer, interval, range, class, name, in, of, cm, mm, m, meters",
    "metres, ft, inches",
)

# What is not a predictor

_NUMBERED = "site, plot, sample, station, point, record, row, transect, quadrat, core, profile, obs"
_NUMBERED += ", observation, source, object, survey, catalog, serial, lab, cell, location, hole"
IDENTIFIER = Term(
    _NUMBERED,
    "index, no, nr, num, number, col, column 1, unnamed 0, field 1, cat, fold, waypoint",
    *(
        f"{thing} {number}"
        for thing in _NUMBERED.split(",")
        for number in ("id", "no", "nr", "num", "number", "code", "index", "name")
    ),
)
IDENTIFIER_WORDS = Term("id, ids, fid, oid, gid, uid, uuid, objectid, key, identifier")
FOLD = Term("fold, folds")

# Classes and quantities

_KINDS = "class, classes, type, types, code, codes, category, categories, label"
_SUBJECTS = (
    "soil, soils, land, land use, land cover, lulc, habitat, zone, unit, series, community, crop, "
    "vegetation, veg, geology, lithology, rock, formation, biome, ecoregion, forest, group, cluster"
)
CLASS_WORDS = Term(
    _KINDS,
    "land use, land cover, lulc",
    *(f"{subject} {kind}" for subject in _SUBJECTS.split(",") for kind in _KINDS.split(",")),
)
CLASS_SUBJECTS = Term(_SUBJECTS)  # soil holds codes, but soil_zinc does not
NUMBER_WORDS = Term("n, no, nr, num, number")
QUANTITY_WORDS = Term(
    "count, counts, abundance, abund, richness, rich, density, dens, total, individuals, indiv",
    "quantity, diversity, depth, thickness, height, length, weight, mass, biomass, yield",
    "temperature, temp, moisture, rainfall, ph, percent, pct, ppm, ppb, cm, mm, kg, days, years",
)
CONCENTRATION_WORDS = Term(
    "ppm, ppb, mg kg, ug kg, μg kg, mg l, ug l, μg l, ug g, μg g, ng g, ng l, g kg, gpt, conc",
    "concentration, assay, antimony, arsenic, barium, cadmium, chromium, cobalt, copper, gold",
    "iron, lead, lithium, manganese, mercury, molybdenum, nickel, selenium, silver, thorium, tin",
    "tungsten, uranium, vanadium, zinc, nitrate, phosphate, phosphorus, sulphate, sulfate",
)
ELEMENTS = Term(
    "ag, al, as, au, ba, be, bi, br, ca, cd, ce, cl, co, cr, cs, cu, fe, ga, ge, hf, hg, la, li",
    "mg, mn, mo, na, nb, nd, ni, pb, pd, pt, rb, re, sb, sc, se, si, sn, sr, ta, te, th, ti, tl",
    "zn, zr, b, k, p, s, u, v, w",
)
# Without these, the cl of cl_mt_td_1 would be chlorine.
BESIDE_ELEMENT = Term(
    "o, pct, percent, wt, g, t, total, tot, available, avail, soil, sed, icp, ms, oes, aes, aas",
    "xrf, inaa, fa, ar, value",
)
SIGNED_WORDS = Term(
    "anomaly, anom, change, delta, δ, diff, difference, residual, resid, trend, flux, balance",
    "log, ln, clr, alr, ilr, score, z, scaled, centred, centered, std, isotope, permil, epsilon",
    "temperature, temp, elevation, elev, altitude, alt, height",
)


def coordinate_pair(names: Sequence[str], is_projected: bool = False) -> tuple[str, str] | None:
    """The columns of x and y: the usual names, else the only pair such as site_lon and site_lat."""
    degrees = [(LONGITUDE, LATITUDE)]
    for across, up in MAP_AXES + degrees if is_projected else degrees + MAP_AXES:
        if (first := across.columns(names)) and (second := up.columns(names)):
            return first[0], second[0]
    kinds = [_pairs(names, LONGITUDE, LATITUDE), map_pairs(names)]
    pairs = next(filter(None, reversed(kinds) if is_projected else kinds), [])
    return pairs[0] if len(pairs) == 1 else None


def map_pairs(names: Sequence[str]) -> list[tuple[str, str]]:
    on_map = list(filter(MAP_WORDS.is_in, names))
    short = [pair for across, up in SHORT_AXES for pair in _pairs(on_map, across, up)]
    return _pairs(names, EASTING, NORTHING) + short


def _pairs(names: Sequence[str], across: Term, up: Term) -> list[tuple[str, str]]:
    """Names that differ only in their word for the axis."""

    def by_other_words(axis: Term) -> dict[tuple[str, ...], str]:
        return {
            COMPASS.others_in(" ".join(others)): name
            for name in names
            if (others := axis.others_in(name)) != words(name) and not DOUBT_WORDS.is_in(name)
        }

    firsts, seconds = by_other_words(across), by_other_words(up)
    return [(name, seconds[others]) for others, name in firsts.items() if others in seconds]


def are_degrees(x: str, y: str) -> bool:
    return LONGITUDE.is_in(x) and LATITUDE.is_in(y)


def place_columns(names: Sequence[str]) -> set[str]:
    """All that tell where a record is, or how well that is known."""
    pairs = _pairs(names, LONGITUDE, LATITUDE) + map_pairs(names)
    terms = [LONGITUDE, LATITUDE, EASTING, NORTHING, UTM_ZONE, DATUM]
    for across, up in MAP_AXES:
        pairs += zip(across.columns(names), up.columns(names), strict=False)
    alone = {name for term in terms for name in term.columns(names)}
    return alone.union(*pairs, filter(is_uncertainty, names))


def is_uncertainty(name: str) -> bool:
    """Of the place. A bare "uncertainty" may as well be that of an assay or of a date."""
    others = DOUBT_WORDS.others_in(name)
    has_only_a_unit = bool(others) and set(others) <= {"in", *METRES_IN}
    is_doubt = DOUBT_WORDS.is_in(name) and (PLACE_WORDS.is_in(name) or has_only_a_unit)
    return is_doubt or UNCERTAINTY.is_called(name)


def is_status(name: str) -> bool:
    return STATUS.is_called(name) or ANY_STATUS.is_called(name)


def is_depth(name: str) -> bool:
    """Of a sample, unlike snow_depth."""
    return DEPTH.is_called(" ".join(BESIDE_DEPTH.others_in(name)))


def is_top(name: str) -> bool:
    return TOP.is_in(name) and not BESIDE_DEPTH.others_in(name)


def is_identifier(name: str) -> bool:
    return IDENTIFIER.is_called(name) or IDENTIFIER_WORDS.is_in(name)


def is_concentration(name: str) -> bool:
    """As are Cu_ppm, zinc, SiO2 and K_pct, but not log_zinc."""
    first, *rest = words(name) or [""]
    is_element = ELEMENTS.is_called(first) and all(
        word.isdigit() or BESIDE_ELEMENT.is_called(word) for word in rest
    )
    return (is_element or CONCENTRATION_WORDS.is_in(name)) and not SIGNED_WORDS.is_in(name)


def names_classes(name: str) -> bool | None:
    """Whether whole numbers under this name are codes; None if it gives no hint.

    >>> list(map(names_classes, ["soil", "depth_class", "soil_depth", "n_classes", "ozone"]))
    [True, True, False, False, None]
    """
    parts = words(name)
    if len(parts) > 1 and NUMBER_WORDS.is_called(parts[0]):
        return False
    # The last word says what a thing is, and those before it say of what.
    as_class, as_quantity = CLASS_WORDS.end_in(name), QUANTITY_WORDS.end_in(name)
    if as_class or as_quantity:
        return as_class > as_quantity
    subject = [word for word in NUMBER_WORDS.others_in(name) if not word.isdigit()]
    if subject and CLASS_SUBJECTS.end_in(" ".join(subject)) == len(subject):
        return True
    return False if NUMBER_WORDS.is_in(name) else None
