"""Samples from records and the layers under them."""

import numpy as np

from likelymap.data.cells import Places
from likelymap.data.doubtful_records import refuse_idle_keeping
from likelymap.data.layers import Layers
from likelymap.data.records import Records
from likelymap.data.response import Response, read_response
from likelymap.errors import InputError
from likelymap.mapping.study_area import survey_area
from likelymap.mapping.survey import CellValues
from likelymap.mapping.workers import Workers
from likelymap.notes import Note
from likelymap.options import FitOptions
from likelymap.samples import Samples
from likelymap.training.assembly import assemble
from likelymap.training.background import effort_cells, target_group_cells
from likelymap.training.placement import place_for_training, target_group


def prepare_records(
    records: Records, layers: Layers | None, options: FitOptions, workers: Workers
) -> tuple[Records, Response]:
    """The records on the layers, and their response, before any background is drawn."""
    columns, group = options.columns, options.sampling.target_group
    if columns.response is not None:
        records.column(columns.response)  # a misspelt name is the likelier mistake, so comes first
    refuse_idle_keeping(records, layers is not None, group)
    records = place_for_training(records, layers, workers)
    predictors = columns.use if layers is None else None
    return read_response(records, columns.response, columns.task, predictors)


def samples_from_layers(
    records: Records, response: Response, layers: Layers, options: FitOptions, workers: Workers
) -> tuple[Records, Samples]:
    """The records come back with their notes, and with a reason for each that is not used."""
    sampling, seed = options.sampling, options.seed
    cells = np.where(records.used, layers.grid.cells_at(records.x, records.y), -1)
    records = records.note(*layers.notes)
    chosen = np.empty(0, int)
    random_count = 0
    if sampling.target_group is not None:
        group = target_group(sampling.target_group, records, layers, workers)
        chosen = target_group_cells(group, layers, cells[cells >= 0], seed)
        text = f"The background is where the target group {group.name} was recorded."
        records = records.note(Note("background", text), *group.notes)
    elif sampling.effort is not None:
        chosen, is_unsought = effort_cells(
            sampling.effort, layers, cells, sampling.background, seed, workers
        )
        reason = Note("no-effort", "where the survey effort is 0 or missing")
        note = Note("background", "The background was drawn in proportion to the survey effort.")
        records = records.drop(is_unsought, reason).note(note)
    elif response.task.has_background:
        random_count = sampling.background

    area, found, drawn = survey_area(layers, np.append(cells, chosen), seed, workers, random_count)
    at_records, at_chosen = np.split(found, [len(cells)], axis=1)
    if not sampling.is_random:
        inside = np.flatnonzero(layers.in_study_area(at_chosen))
        if sampling.target_group is not None:
            if len(inside) and np.isin(chosen[inside], cells).all():
                raise InputError(
                    f"The target group {group.name} has no places besides the presences' own. "
                    "Give the records of other species that were sought in the same way."
                )
            inside = inside[: sampling.background]
        drawn = CellValues(chosen[inside], at_chosen[:, inside])
    background = Places.of_cells(drawn.cells, layers.earth)
    values = np.concatenate([at_records, drawn.values], axis=1)
    return assemble(records, response, cells, background, values, area, options)
