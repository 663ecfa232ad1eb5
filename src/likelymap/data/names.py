"""Names as users type them."""

import re
import unicodedata
from collections.abc import Iterable

from likelymap.errors import InputError, listing

Names = str | Iterable[str] | None


def plain(name: object) -> str:
    """A name without its case, its stray spaces, and the ways Unicode can spell one letter."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def value_key(value: object) -> str:
    """What two spellings of a cell's value share: 1 is 1.0, but the code 007 is not 7."""
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", plain(value))


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts bio2 before bio12."""
    parts = re.split(r"([0-9]+)", plain(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def find_name(wanted: str, names: Iterable[str], kind: str, place: str) -> str:
    """The one name that the user means, or an error that lists the choice."""
    names = list(names)
    matches = [name for name in names if name == wanted]
    if not matches:
        matches = [name for name in names if plain(name) == plain(wanted)]
    if len(matches) > 1:
        raise InputError(f"More than one {kind} in {place} is called '{wanted}'. Rename one.")
    if not matches:
        choice = listing(names, 40)
        raise InputError(f"There is no {kind} '{wanted}' in {place}. Choose from: {choice}.")
    return matches[0]


def split_names(names: Names) -> list[str]:
    """Names given as a list, as ``a,b,c``, or as a list of those."""
    given = [names] if isinstance(names, str) else list(names or [])
    return [part.strip() for name in given for part in name.split(",") if part.strip()]
