"""Datums and coordinate systems as records name them."""

import re
from functools import cache

from pyproj import CRS
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import CRSError

from likelymap.data.numbers import BLANKS
from likelymap.data.vocabulary import Term, words

UNSTATED = Term(
    "unknown, unk, not recorded, not known, not given, not stated, not specified, unspecified",
    "not available, not applicable, undefined, none, other, nd, 0, utm, desconocido, inconnu",
    # These are datums of heights, which say nothing of the place.
    "msl, mean sea level, ahd, navd 88, ngvd 29, od, odn, nap, chart datum",
)
USUAL_CODES = {"wgs84": 4326, "wgs": 4326, "gps": 4326, "googleearth": 4326, "osgb": 4277}
FILLERS = Term("d, gcs, datum, of, ensemble")
MOST_WORDS = 8


def is_unstated(text: str) -> bool:
    return text.lower() in BLANKS or not words(text) or UNSTATED.is_called(text)


def read_datum(text: str) -> CRS | None:
    """The system that a cell names, by its code or its name; None if it names none.

    >>> [read_datum(text).to_epsg() for text in ("AGD 66", "North American 1927", "epsg:32633")]
    [4202, 4267, 32633]
    """
    if match := re.search(r"(?:^(?=[\d.]+$)|EPSG\b.*?|EPSG_?)(\d{4,5})(\.0)?\b", text, re.I):
        return _known(f"EPSG:{match[1]}")
    parts = _key_words(text)
    if "utm" in parts or "zone" in parts or "grid" in parts:
        whole = _known(text)
        if whole is not None and _key_words(whole.name) == parts:  # PROJ settles for any likeness
            return whole
    # Then from within a remark, as in "not recorded (forced WGS84)". "Cape" there would be chance.
    runs = [
        "".join(parts[start:end])
        for start in range(len(parts))
        for end in range(min(len(parts), start + MOST_WORDS), start, -1)
        if parts[end - 1].isdigit() or end - start == len(parts)
    ]
    for key in runs:
        if code := USUAL_CODES.get(key) or _codes_by_name().get(key):
            return CRS.from_epsg(code)
    return None


def _known(spelling: str) -> CRS | None:
    try:
        crs = CRS.from_user_input(spelling)
    except CRSError:
        return None
    return crs if crs.is_geographic or crs.is_projected else None


def _key_words(name: str) -> list[str]:
    """NAD 1927 is NAD27, and ESRI's D_North_American_1927 is North American Datum 1927."""
    return [re.sub(r"^19(\d\d)$", r"\1", word) for word in FILLERS.others_in(name)]


@cache
def _codes_by_name() -> dict[str, int]:
    entries = query_crs_info("EPSG", PJType.GEOGRAPHIC_2D_CRS)
    systems = {code: CRS.from_epsg(code) for code in sorted(int(one.code) for one in entries)}
    names = [(crs.name, code) for code, crs in systems.items()]
    names += [(crs.datum.name, code) for code, crs in systems.items() if crs.datum]
    return {"".join(_key_words(name)): code for name, code in reversed(names)}
