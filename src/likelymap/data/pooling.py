"""Records that must not pass as one set: several species, or several depths of one core."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from likelymap.data import vocabulary
from likelymap.data.names import plain, value_key
from likelymap.data.numbers import BLANKS, as_text, distinct_text, is_blank, parse_numbers
from likelymap.data.records import Records
from likelymap.data.species import species_names
from likelymap.data.values import text_counts
from likelymap.errors import InputError, listing
from likelymap.notes import Note
from likelymap.spelling import by_interface, spelled

# Where fewer rows than this share their place with another depth, a note is enough.
SHARE_IN_CORES = 0.05


def check_species(records: Records, response: str | None, must_be_one: bool) -> Records:
    """Presences and counts are of one species. Heights, say, may well be of several."""
    names = vocabulary.SPECIES.columns(records.table.columns)
    named = ((name, counts) for name in names if (counts := _filled_counts(records, name)))
    name, counts = next(named, ("", {}))
    if len(set(map(plain, counts))) < 2 or response in names:
        return records
    totals: Counter[str] = Counter()
    species_of = species_names(counts, name)
    for spelling, count in counts.items():
        totals[species_of[spelling]] += count
    species = [one for one, _ in totals.most_common()]
    if len(species) == 1:
        text = f"These were taken as one species: {listing(sorted(counts), 6)}."
        return records.note(Note("one-species", text))
    fix = f"Choose one with {_where(name, species[0])}"
    if not must_be_one:
        text = f"The records are of {len(species):,} species, which were pooled. {fix}."
        return records.note(Note("pooled-species", text))
    each = by_interface(spelled("by", name), f"run_each(by={name!r})")
    raise InputError(
        f"{records.name} holds several species: {listing(species)}. {fix}, or map each with "
        f"{each}. To map them as one, remove {listing(names)} from the file."
    )


def _filled_counts(records: Records, name: str) -> dict[str, int]:
    counts = text_counts(*distinct_text(records.first_column(name)[records.used]))
    return {text: count for text, count in counts.items() if text.lower() not in BLANKS}


def check_depths(records: Records, modelled: Collection[str], must_be_one: bool) -> Records:
    """A map has one value at a place. ``modelled`` columns are the response and predictors."""
    names = [name for name in records.table.columns if _holds_depths(records, name)]
    if not names or set(map(plain, names)) & set(map(plain, modelled)):
        return records
    # A top is the same in more cores than a bottom is.
    name = min(names, key=lambda one: not vocabulary.TOP.is_in(one))
    cells = records.first_column(name)
    rows = records.used & ~is_blank(cells)
    depths = as_text(cells[rows]).astype("category").map(value_key).astype(str).to_numpy()
    visits = pd.DataFrame({"x": records.x[rows], "y": records.y[rows]})
    for time in vocabulary.DATE.columns(records.table.columns)[:1]:  # water is deeper on some days
        visits["time"] = distinct_text(records.first_column(time)[rows])[0]
    cores = visits.groupby(list(visits)).ngroup().to_numpy()
    table = pd.DataFrame({"core": cores, "depth": depths})
    in_cores = table.groupby("core")["depth"].transform("nunique") > 1
    if not in_cores.any():
        return records
    counts = table.drop_duplicates()["depth"].value_counts()
    cause = f"several depths at {table['core'][in_cores].nunique():,} places, in its column {name}"
    fix = "Keep one row for each place in the file."
    if counts.iloc[0] > table["core"].nunique() / 10:
        choice = listing((f"{depth} ({count:,} places)" for depth, count in counts.items()), 5)
        fix = f"Choose one, as with {_where(name, str(counts.index[0]))}, from: {choice}."
    if must_be_one and in_cores.mean() >= SHARE_IN_CORES:
        raise InputError(f"{records.name} has {cause}, and a map shows one depth. {fix}")
    return records.note(
        Note("pooled-depths", f"{records.name} has {cause}, which were pooled. {fix}")
    )


def _holds_depths(records: Records, name: str) -> bool:
    if vocabulary.is_depth(name):
        return True
    if not vocabulary.is_top(name):
        return False
    # Unlike other tops, such as a first year or an upper bound, a core's starts at the surface.
    tops = parse_numbers(records.first_column(name), records.table, doubted="")
    return bool(np.mean(tops == 0) > 0.02)


def _where(name: str, value: str) -> str:
    return spelled("where", {name: value})
