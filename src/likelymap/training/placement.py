"""Training records on the layers, but for those that cannot be trusted there."""

from dataclasses import replace

from likelymap.data.doubtful_records import KEPT_ON_REQUEST, NOTHING_TO_KEEP, without_doubtful
from likelymap.data.layers import Layers
from likelymap.data.placing import check_coordinates, in_stated_system, place_records
from likelymap.data.record_files import RecordsLike, as_records
from likelymap.data.records import Records
from likelymap.mapping.survey import data_finder
from likelymap.mapping.workers import Workers


def place_for_training(records: Records, layers: Layers | None, workers: Workers) -> Records:
    if layers is None:
        check_coordinates(records)
        return without_doubtful(in_stated_system(records), None)
    placed = place_records(records, layers.grid, data_finder(layers, workers))
    return without_doubtful(placed, layers.earth.largest_cell**0.5)


def target_group(
    given: RecordsLike, records: Records, layers: Layers | None, workers: Workers
) -> Records:
    """It must share the records' bias, and so keeps what they keep. Its notes say only that."""
    group = as_records(given)
    keeping = {key: True for key in NOTHING_TO_KEEP if records.recipe.get(key)}
    group = place_for_training(replace(group, recipe=group.recipe | keeping), layers, workers)
    said = (KEPT_ON_REQUEST, "maybe-swapped")
    return replace(group, notes=[note for note in group.notes if note.code in said])
