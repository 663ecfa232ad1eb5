"""Samples from a table that holds its own layer values, such as Maxent's samples-with-data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from affine import Affine
from pyproj import CRS
from scipy.spatial import KDTree

from likelymap.data.bounds import unbroken
from likelymap.data.cells import Cells, Places
from likelymap.data.directions import column_turn, from_column
from likelymap.data.earth import earth_of
from likelymap.data.grid import Grid
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.names import natural_order, plain
from likelymap.data.numbers import as_text, is_blank, looks_numeric
from likelymap.data.placing import in_system_of
from likelymap.data.records import Records
from likelymap.data.response import Response
from likelymap.data.sources import ArraySource
from likelymap.errors import InputError, listing
from likelymap.mapping.study_area import AREA_SAMPLE, survey_area
from likelymap.mapping.workers import Workers
from likelymap.notes import Note
from likelymap.options import FitOptions
from likelymap.samples import Samples
from likelymap.spelling import by_interface, spelled
from likelymap.training.assembly import assemble
from likelymap.training.placement import target_group
from likelymap.training.predictor_columns import choose_predictors

SIDE = 300

Legends = Mapping[str, dict[int, str]]  # for each class column; empty if it holds codes


def samples_from_table(
    records: Records,
    response: Response,
    options: FitOptions,
    workers: Workers,
    keeps_directions: bool,
) -> tuple[Records, Samples]:
    """The records come back with their notes, and with a reason for each that is not used."""
    sampling = options.sampling
    if response.task.has_background != (sampling.target_group is not None):
        raise InputError(
            "No layers were given. Name them after the records. If the table holds their values "
            f"already, pass {spelled('response')}, or for presences "
            f"{by_interface('--background-table', 'target_group=')} with the same columns."
        )
    others = records
    if sampling.target_group is not None:
        others = in_system_of(records, target_group(sampling.target_group, records, None, workers))
        records = records.note(*others.notes)
    names, classes, notes = choose_predictors(records, others, response.name, options)
    records = records.note(*notes, *records.limit_notes(one for one in names if one not in classes))
    legends = {name: _legend(name, records, others) for name in classes}
    at_records = _values(records, names, legends)
    reason = Note("no-data", "no value for some predictor")
    records = records.drop(np.isnan(at_records).any(axis=0), reason)
    used = records.used
    if not used.any():
        raise InputError(
            f"No row of {records.name} has all of {listing(names)}. Choose with {spelled('use')}."
        )
    kept = np.empty(0, int)
    at_background = at_records[:, :0]
    if sampling.target_group is not None:
        at_others = _values(others, names, legends)
        kept = np.flatnonzero(others.used & ~np.isnan(at_others).any(axis=0))
        if "background" in sampling.given:
            kept = np.random.default_rng(options.seed).permutation(kept)[: sampling.background]
            kept.sort()
        at_background = at_others[:, kept]
    if len(kept):
        _check_units(names, classes, at_records[:, used], at_background)

    x = np.append(records.x[used], others.x[kept])
    y = np.append(records.y[used], others.y[kept])
    places = Places(x, y, earth_of(_grid_around(x, y, records.known_crs)))
    layers = _landscape(places, np.hstack([at_records[:, used], at_background]), names, legends)
    if not keeps_directions:
        layers = layers.with_components()
        at_records, at_background = (
            _as_layers(layers, names, one) for one in (at_records, at_background)
        )
    if directions := listing({layer.given_name: None for layer in layers.layers if layer.turn}):
        text = f"Taken as directions, which go round a circle: {directions}. If not, rename them."
        records = records.note(Note("direction", text))
    area, _, _ = survey_area(layers, np.empty(0, int), options.seed, workers)
    background = Places(layers.grid.wrap(others.x[kept]), others.y[kept], layers.earth)
    scope = "the box round the records"
    if len(kept):
        # Much of the box may be sea, and folds that were matched to it would be far too coarse.
        drawn = np.random.default_rng(options.seed).permutation(
            np.lexsort((background.x, background.y))
        )
        drawn = drawn[:AREA_SAMPLE]
        area = area.with_sample(
            Cells.at(layers.table(at_background[:, drawn]), background.take(drawn))
        )
        scope = "the places of the background"
    text = (
        f"With no layers, the predictors are the columns {listing(names, 40)} (choose with "
        f"{spelled('use')}), and the scores are for {scope}."
    )
    records = records.note(Note("columns-as-layers", text))
    spots = pd.factorize(records.x + 1j * records.y)[0]
    values = np.hstack([at_records, at_background])
    return assemble(records, response, spots, background, values, area, options)


def _landscape(places: Places, values: np.ndarray, names: list[str], legends: Legends) -> Layers:
    """Folds and the null need layers, so each cell is given the values of the nearest row."""
    grid = places.earth.grid
    centres = Places.of_cells(np.arange(grid.width * grid.height), places.earth)
    nearest = KDTree(places.positions).query(centres.positions)[1].reshape(grid.height, grid.width)
    layers = []
    for name, row in zip(names, values, strict=True):
        source = ArraySource(row[nearest])
        legend = legends.get(name, {})
        layer = Layer(name, source, grid, is_categorical=name in legends, class_names=legend)
        layers.append(layer if name in legends else replace(layer, turn=column_turn(name, row)))
    return Layers(layers)


def _as_layers(layers: Layers, names: list[str], columns: np.ndarray) -> np.ndarray:
    rows = [from_column(one, columns[names.index(one.given_name)]) for one in layers.layers]
    return np.array(rows)


def _check_units(
    names: list[str], classes: list[str], sites: np.ndarray, background: np.ndarray
) -> None:
    """Presences lie within the background's range. If most do not, the score would be perfect."""
    for name, own, others in zip(names, sites, background, strict=True):
        if name not in classes and np.mean((own < others.min()) | (own > others.max())) > 0.5:
            raise InputError(
                f"{name} runs from {own.min():.4g} to {own.max():.4g} at the presences, and from "
                f"{others.min():.4g} to {others.max():.4g} in the background. Give both the same "
                f"units, or leave it out with {spelled('use')}."
            )


def _legend(name: str, *tables: Records) -> dict[int, str]:
    """Codes from 1 for a class column's words; none if it holds codes already."""
    cells = pd.concat([as_text(records.column(name)[records.used]) for records in tables])
    if all(map(looks_numeric, cells[~is_blank(cells)].unique())):
        return {}
    spellings = {plain(label): label for label in sorted(set(cells) - {""})}
    return dict(enumerate(sorted(spellings.values(), key=natural_order), 1))


def _values(records: Records, names: list[str], legends: Legends) -> np.ndarray:
    return np.array([records.predictor(name, legends.get(name, {})) for name in names], np.float32)


def _grid_around(x: np.ndarray, y: np.ndarray, crs: CRS | None) -> Grid:
    x = unbroken(x, crs)
    step = max(np.ptp(x), np.ptp(y), 1e-6) / SIDE
    corner = Affine(step, 0, x.min() - step / 2, 0, -step, y.max() + step / 2)
    return Grid(corner, int(np.ptp(x) / step) + 2, int(np.ptp(y) / step) + 2, crs)
