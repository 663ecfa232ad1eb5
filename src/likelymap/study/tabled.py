"""Training from a table that holds its own predictor values, such as Maxent's samples-with-data."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from affine import Affine
from scipy.spatial import KDTree

from likelymap.data.earth import Earth
from likelymap.data.grid import LON_LAT, Grid
from likelymap.data.lattice import Lattice
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.names import plain, split_names
from likelymap.data.nodata import undeclared_codes
from likelymap.data.numbers import is_blank, parse_numbers
from likelymap.data.records import Records
from likelymap.data.response import Response, Task
from likelymap.errors import InputError, listing
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from likelymap.study.training import AREA_SAMPLE, Located, Sampling, Training, assemble

SIDE = 300
NUMBERING = {"id", "fid", "objectid", "siteid", "site_id", "row", "index", "fold", "column1"}

Names = str | Iterable[str] | None


def tabled_training(
    records: Records,
    response: Response,
    use: Names,
    categorical: Names,
    sampling: Sampling,
    workers: Workers,
) -> Training:
    """Folds and the null need a landscape, so each place is given the values of the nearest row."""
    if (response.task == Task.PRESENCE_ONLY) != (sampling.target_group is not None):
        raise InputError(
            "No layers were given. Name them after the records. If the table holds their values "
            "already, pass --response, or for presences --background-table with the same columns."
        )
    names = [str(records.column(name).name) for name in split_names(use)]
    names = names or _predictor_columns(records, response, sampling.target_group)
    classes = {records.column(name).name for name in split_names(categorical)}
    sites = _located(records, names)
    records = records.drop(np.isnan(sites.values).any(axis=0), "no value for some predictor")
    if not records.used.any():
        raise InputError(
            f"No row of {records.name} has all of {listing(names)}. Choose with --use."
        )
    given = sampling.target_group or records
    others = _located(given, names)
    is_kept = given.used & ~np.isnan(others.values).any(axis=0) & (given is not records)
    background = Located(*(part[..., is_kept] for part in vars(others).values()))

    x, y, values = (
        np.concatenate([getattr(sites, part)[..., records.used], getattr(background, part)], -1)
        for part in ("x", "y", "values")
    )
    grid = _grid_around(x, y, records.crs or (LON_LAT if records.named_as_degrees else None))
    earth = Earth(grid)
    centres = earth.positions(*grid.centres(np.arange(grid.width * grid.height)))
    nearest = KDTree(earth.positions(x, y)).query(centres)[1].reshape(grid.height, grid.width)
    layers = Layers(
        [
            Layer(name, row[nearest], grid, is_categorical=name in classes)
            for name, row in zip(names, values, strict=True)
        ]
    )
    lattice = Lattice(layers.grid, len(layers))
    _, (area,) = survey_layers(
        layers, np.empty(0, int), [AREA_SAMPLE], sampling.seed, workers, lattice
    )
    records = records.note(
        f"With no layers, the predictors are the columns {listing(names, 40)} (choose with --use), "
        "and the scores are for the box round the records."
    )
    sites = replace(sites, x=grid.wrap(sites.x))
    background = replace(background, x=grid.wrap(background.x))
    return assemble(records, response, sites, background, area, layers, lattice, sampling, workers)


def _predictor_columns(records: Records, response: Response, other: Records | None) -> list[str]:
    """The columns of numbers, but for the response, the coordinates and row numbers."""
    names = []
    for name, column in records.table[records.used].items():
        if name == response.name or plain(name) in NUMBERING:
            continue
        if other is not None and plain(name) not in map(plain, other.table.columns):
            continue
        numbers = parse_numbers(column, records.table)
        is_place = any(
            np.array_equal(numbers, axis[records.used]) for axis in (records.x, records.y)
        )
        if np.isfinite(numbers).mean() > 0.5 and not is_place:
            names.append(str(name))
    if not names:
        raise InputError(
            f"No layers were given, and {records.name} has no other columns of numbers to predict "
            "from. Name the layers after the records."
        )
    return names


def _located(records: Records, names: list[str]) -> Located:
    rows = []
    for column in map(records.column, names):
        numbers = parse_numbers(column, records.table)
        if (words := np.isnan(numbers) & ~is_blank(column) & records.used).any():
            raise InputError(
                f"The predictor {column.name} of {records.name} holds '{column[words].iloc[0]}' in "
                f"row {column.index[words][0]}. Replace it with a number, or leave the cell empty."
            )
        rows.append(
            np.where(
                np.isin(numbers, undeclared_codes(numbers[~np.isnan(numbers)])), np.nan, numbers
            )
        )
    places = pd.factorize(records.x + 1j * records.y)[0]
    return Located(records.x, records.y, np.array(rows, np.float32), places)


def _grid_around(x: np.ndarray, y: np.ndarray, crs: Any) -> Grid:
    if getattr(crs, "is_geographic", False) and np.ptp(x % 360) < np.ptp(x) - 1:
        x = x % 360  # they lie across the antimeridian
    step = max(np.ptp(x), np.ptp(y), 1e-6) / SIDE
    corner = Affine(step, 0, x.min() - step / 2, 0, -step, y.max() + step / 2)
    return Grid(corner, int(np.ptp(x) / step) + 2, int(np.ptp(y) / step) + 2, crs)
