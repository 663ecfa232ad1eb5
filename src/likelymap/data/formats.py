"""Which files hold tables or shapes, and which file in a zip is meant."""

import re
from pathlib import Path, PurePosixPath

from likelymap.data.archives import is_zip, suffix_of, zip_members
from likelymap.data.names import find_name, plain
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import spelled

TEXT_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".swd"}
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
PARQUET_SUFFIXES = {".parquet", ".geoparquet", ".pq"}
TABLE_SUFFIXES = {".dbf", *TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES}
# These say what their encoding is, or have only one.
ENCODED_VECTORS = {".gpkg", ".fgb", ".gdb", ".sqlite", ".kml", ".kmz", ".gml", ".gpx"}
VECTOR_SUFFIXES = {".shp", ".geojson", ".json", *ENCODED_VECTORS}
# These name their columns and give each a type, so no header is looked for.
TYPED_SUFFIXES = {".dbf", *PARQUET_SUFFIXES, *VECTOR_SUFFIXES}
# The records in a Darwin Core archive, or in a download from eBird.
_OCCURRENCES = re.compile(r"occurrence\.txt|ebd_(?!.*sampling).*\.txt(\.gz)?", re.IGNORECASE)


def format_of(name: str) -> str:
    """A file's suffix. That of gzipped text is the text's own."""
    inner = suffix_of(name.lower().removesuffix(".gz"))
    return inner if inner in TEXT_SUFFIXES else suffix_of(name)


def tables_among(members: list[str]) -> list[str]:
    """A download's occurrences, or else the tables, with .txt or .dbf only if that is all."""
    tables = [name for name in members if format_of(name) in TABLE_SUFFIXES]
    occurrences = [name for name in tables if _OCCURRENCES.fullmatch(PurePosixPath(name).name)]
    others = [name for name in tables if format_of(name) not in (".txt", ".dbf")]
    return occurrences or others or [name for name in tables if format_of(name) == ".dbf"] or tables


def vectors_among(members: list[str]) -> list[str]:
    # Beside a table, a .json file describes it.
    suffixes = VECTOR_SUFFIXES - {".json"} if tables_among(members) else VECTOR_SUFFIXES
    return [name for name in members if suffix_of(name) in suffixes]


def choose_member(
    path: Path, sheet: str | None, notes: list[Note], fix: str = ""
) -> tuple[str | None, str | None]:
    """The file to read if ``path`` is a zip, and the sheet that is still to be chosen."""
    if not is_zip(path):
        return None, sheet
    members = [name for name in zip_members(path) if not name.endswith("/")]
    likely = vectors_among(members) or tables_among(members)
    if not likely:
        raise InputError(
            f"{path.name} holds no table or vector file, but: {listing(members) or 'nothing'}. "
            "Name the records first, then the layers."
        )
    readable = [name for name in members if format_of(name) in TABLE_SUFFIXES | VECTOR_SUFFIXES]
    if sheet is not None and (len(likely) > 1 or plain(sheet) in map(plain, readable)):
        return find_name(sheet, readable, "file", path.name), None
    if len(likely) > 1:
        fix = fix or f"Choose with {spelled('sheet')}."
        raise InputError(f"{path.name} holds several tables: {listing(likely)}. {fix}")
    if len({name.split(".")[0] for name in members}) > 1:  # a shapefile's parts are one
        notes.append(Note("zip-member", f"The records were taken from {likely[0]} in {path.name}."))
    return likely[0], sheet


def options_for(source: object) -> set[str]:
    """Which of ``sheet`` and ``encoding`` mean something for a file or a table in memory."""
    if not isinstance(source, str | Path):
        return set()
    path = Path(source).expanduser()
    if not is_zip(path):
        return _options_for_name(path.name)
    members = zip_members(path)
    likely = vectors_among(members) or tables_among(members)
    options = set().union(*map(_options_for_name, likely))
    return options | {"sheet"} if len(likely) > 1 else options


def _options_for_name(name: str) -> set[str]:
    suffix = format_of(name)
    if suffix in PARQUET_SUFFIXES:
        return set()
    if suffix in WORKBOOK_SUFFIXES | ENCODED_VECTORS:
        return {"sheet"}
    return {"sheet", "encoding"} if suffix in VECTOR_SUFFIXES else {"encoding"}


def refuse_needless(name: str | None, sheet: str | None, encoding: str | None) -> None:
    """``name`` is a file's, or None for a table in memory."""
    taken = _options_for_name(name) if name else set()
    for option, value, cause in (
        ("sheet", sheet, "has no sheets or layers"),
        ("encoding", encoding, "needs no encoding to be named"),
    ):
        if value is not None and option not in taken:
            subject = name or "A table in memory"
            raise InputError(f"{subject} {cause}. Leave out {spelled(option, value)}.")
