"""Predictions at points, from the layers under them or from their own columns."""

from dataclasses import replace

import numpy as np
import pandas as pd
from affine import Affine

from likelymap.data.cells import Cells, Places
from likelymap.data.directions import from_column
from likelymap.data.doubtful_records import NOTHING_TO_KEEP
from likelymap.data.grid import Grid
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.names import plain
from likelymap.data.numbers import as_text, is_blank, looks_numeric, parse_numbers
from likelymap.data.placing import OUTSIDE, place_records
from likelymap.data.record_files import NO_COORDINATES, UNREADABLE, RecordsLike, read_records
from likelymap.data.records import Records
from likelymap.data.sources import ArraySource
from likelymap.errors import InputError, listing
from likelymap.mapping.survey import data_finder, survey_layers
from likelymap.mapping.workers import Workers
from likelymap.model.maps import Maps
from likelymap.model.readings import direction_in, given_name
from likelymap.model.units import check_units
from likelymap.notes import Note
from likelymap.spelling import spelled
from likelymap.summary import Summary


def predict_points(
    maps: Maps, given: RecordsLike, layers: Layers | None, ignore_ranges: bool, workers: Workers
) -> tuple[Records, pd.DataFrame]:
    """The records, with a reason for each that gets no prediction, and a row for every one."""
    earth = maps.predictor.earth
    needs_places = layers is not None or earth is not None
    if not isinstance(given, Records):
        given = read_records(given, needs_places=needs_places)
    if given.polygons is not None:
        raise InputError(
            f"{given.name} holds polygons, and predictions are for points. To map the ground "
            f"inside them, give them as {spelled('area')}."
        )
    if layers is not None:
        records = place_records(given, layers.grid, data_finder(layers, workers))
        if not ignore_ranges:
            check_units(maps.summary["training_area"], layers, workers)
        under = np.where(records.used, layers.grid.cells_at(records.x, records.y), -1)
        layers = layers.judged(workers, under[under >= 0])
        records = records.note(*layers.notes)
        values, _ = survey_layers(layers, under, [], 0, workers)
    else:
        records = given
        if earth is None:
            records = given.restore(NO_COORDINATES, UNREADABLE)
        elif given.crs is None:  # only the training area can tell which system they are in
            records = place_records(given, earth.grid).restore(OUTSIDE)
        layers, values = _own_columns(maps, records)
        quantities = {
            given_name(one.name, maps.summary) for one in layers.layers if not one.is_categorical
        }
        records = records.note(*records.limit_notes(sorted(quantities)))
    reason = "no value for some layer"
    if layers.is_cut:
        reason += ", or outside the study area"
    records = records.drop(~layers.in_study_area(values), Note("no-data", reason))
    used = np.flatnonzero(records.used)
    places = None
    if earth is not None:
        places = Places.from_system(records.x[used], records.y[used], records.crs, earth)
    cells = Cells.at(layers.table(values[:, used]), places)
    met = {name: cells.table[name].cat.categories for name in layers.categorical}
    notes = [*records.notes, *maps.unseen_classes(met)]
    table = _predictions(maps, cells).set_axis(used).reindex(range(len(records)))
    table["applicable"] = table["applicable"].eq(True)
    recipe = given.recipe | NOTHING_TO_KEEP
    return replace(given, reasons=records.reasons, notes=notes, recipe=recipe), table


def _predictions(maps: Maps, cells: Cells) -> pd.DataFrame:
    names = ["prediction", "dissimilarity", "applicable"]
    if "prediction_interval" in maps.summary:
        names += ["interval_lower", "interval_upper"]
    if len(cells) == 0:
        return pd.DataFrame(columns=names, dtype=float)
    table = pd.DataFrame({output.name: output.at(cells) for output in maps.outputs(names)})[names]
    labels = {code: name for name, code in maps.summary["classes"].items()}
    if any(name != str(code) for code, name in labels.items()):  # numbers stay numbers
        table["prediction"] = pd.Categorical(table["prediction"].map(labels), labels.values())
    return table


def _own_columns(maps: Maps, records: Records) -> tuple[Layers, np.ndarray]:
    """The records' columns as layers of one row, and their values."""
    summary = maps.summary
    columns = set(map(plain, records.table.columns))
    needed = dict.fromkeys(given_name(name, summary) for name in summary["layers"])
    if missing := [name for name in needed if plain(name) not in columns]:
        raise InputError(
            f"No layers were given, and {records.name} has no column for {listing(missing, 40)}. "
            "Add the columns, or give the layers too."
        )
    grid = Grid(Affine.identity(), len(records), 1)
    rows, layers = [], []
    for name in summary["layers"]:
        row = _column(records, name, summary).astype(np.float32)
        turn, component = direction_in(summary["reading"].get(name, {}))
        layer = Layer(name, ArraySource(row[None]), grid, turn=turn, component=component)
        layers.append(replace(layer, is_categorical=name in summary["categorical"]))
        rows.append(from_column(layer, row))
    return Layers(layers, grid).for_method(maps.predictor.estimator), np.array(rows)


def _column(records: Records, name: str, summary: Summary) -> np.ndarray:
    """As in training. A class with a new name gets a new code, and so is not applicable."""
    reading = summary["reading"].get(name, {})
    column = records.column(given_name(name, summary))
    legend = dict(reading.get("classes", ()))
    if legend:
        known = set(map(plain, legend.values()))
        labels = sorted(set(as_text(column[~is_blank(column)]).map(plain)) - known)
        if not reading.get("were_words"):  # numbers are then the layer's own codes
            labels = [label for label in labels if not looks_numeric(label)]
        legend |= dict(enumerate(labels, max(legend) + 1))
    values = records.predictor(str(column.name), legend)
    # What was usual in training is real, though among few rows it may look like a code for no data.
    low, high = np.array(summary["training_area"]["ranges"].get(name, [None, None]), float)
    numbers = parse_numbers(column, records.table)
    values = np.where((low <= numbers) & (numbers <= high), numbers, values)
    return np.where(np.isin(values, reading.get("nodata", [])), np.nan, values)
